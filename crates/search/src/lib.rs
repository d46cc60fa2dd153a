#![doc = include_str!("../README.md")]

mod enumerate;
mod error;
mod extensions;
mod fit;
mod params;
mod posterior_mass;
mod scanner;
mod shotgun;
mod stepwise;

pub use error::Error;
pub use fit::SearchFit;
pub use locuskit_core_types as core_types;
pub use locuskit_kernels::ld_qc::{LdQc, LdQcReport, LdVerdict, ScreenedStudy, SolverInput};
pub use locuskit_kernels::{
    Associations, Covariates, Error as DataError, Genotypes, Ld, LdMatrix, LdOrigin,
    ParameterError, Study,
};
pub use ndarray;
pub use params::SearchParams;
