//! The crate through its public interface, against answers that were computed independently.

mod exact;
mod ld_qc;
mod naive;
mod noise_model;
mod panel;
mod population;
