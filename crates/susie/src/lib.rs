#![doc = include_str!("../README.md")]

mod brent;
mod error;
mod fit;
mod ibss;
mod likelihood;
mod params;
mod prior_variance;

pub use error::Error;
pub use fit::SusieFit;
pub use locuskit_core_types as core_types;
pub use locuskit_kernels::ld_qc::{
    LdQc, LdQcReport, LdVerdict, ScreenedStudy, SolverInput, discordant_variants, mismatch,
};
pub use locuskit_kernels::{
    Associations, Covariates, Error as DataError, Genotypes, Ld, LdMatrix, LdOrigin,
    ParameterError, Study,
};
pub use ndarray;
pub use params::{Susie, SusieParams};
