#![doc = include_str!("../README.md")]

mod column_cache;
mod covariates;
mod credible_set;
pub mod dense;
mod duplicates;
mod error;
mod genotypes;
pub mod interrupt;
mod ld;
pub mod ld_qc;
mod matrix;
pub mod noise_model;
mod padding;
mod reindexed;
mod study;

pub use column_cache::CachedLd;
pub use covariates::Covariates;
pub use credible_set::compute_credible_set;
pub use duplicates::are_duplicate_scores;
pub use error::{Error, ParameterError};
pub use genotypes::{Associations, GenotypeWindow, Genotypes};
pub use ld::Ld;
pub use matrix::{LdEntry, LdMatrix};
pub use reindexed::{ReindexedLd, VariantLink};
pub use study::{LdOrigin, Study};
