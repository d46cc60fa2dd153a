//! The default joint model, against known truth.

mod api;
mod calibration;
mod groups;
mod real_studies;
mod sharing;
mod simulate;
