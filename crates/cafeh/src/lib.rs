#![doc = include_str!("../README.md")]

mod design;
mod error;
mod fit;
mod learn;
mod likelihood;
mod model;
mod noise;
mod params;
mod prior;
pub mod published;
mod rows;
mod sampler;
mod studies;
mod summary;

/// The default model's hyperparameters, and the constants that they refer to.
pub mod hyperparameters {
    pub use crate::prior::HALF_SATURATION;
    pub use crate::prior::effects::{MAGNITUDE_COUNT, MAGNITUDES, RELATIVE_DEVIATION};
    pub use crate::prior::hyperparameters::*;
    pub use crate::prior::kind::DISCORDANCE;
}

pub use design::{Kind, MAX_STUDIES};
pub use error::Error;
pub use fit::{Component, Diagnostics, Draw, DrawnSignal, Fit, Sweep};
pub use learn::{Learned, LocusStatistics};
pub use locuskit_core_types as core_types;
pub use locuskit_kernels::ld_qc::{LdQc, LdQcReport, LdVerdict, ScreenedStudy, SolverInput};
pub use locuskit_kernels::{
    Associations, Covariates, Error as DataError, Genotypes, Ld, LdMatrix, LdOrigin,
    ParameterError, Study,
};
pub use model::Cafeh;
pub use ndarray;
pub use params::{CafehParams, Inference};
pub use prior::hyperparameters::{Hyperparameters, Rates};
pub use prior::pattern::{ActivityPattern, ActivityPrior};
pub use studies::Studies;
