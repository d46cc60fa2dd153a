#![doc = include_str!("../README.md")]

mod cohort;
mod eqtls;
mod error;
mod genome;
mod genotypes;
mod gwas;
mod haplotypes;
mod params;
mod random;
mod tissues;

pub use cohort::{CausalVariants, CohortParts, SimulatedCohort};
pub use eqtls::SimulatedEqtl;
pub use error::ParamsError;
pub use genome::{SimulatedGene, SimulatedTrack};
pub use genotypes::SimulatedGenotypes;
pub use gwas::{Association, Gwas, GwasSignal};
pub use params::CohortParams;
pub use tissues::SimulatedTissue;
