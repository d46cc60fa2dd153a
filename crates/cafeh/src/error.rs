//! Errors in the joint models' parameters or input.

use locuskit_kernels::ParameterError;

/// Why a locus could not be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is out of range.
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    /// The list of studies is empty.
    #[error("there are no studies to fit")]
    NoStudies,
    /// The list of variants is empty.
    #[error("there are no variants to fit")]
    NoVariants,
    /// There are more studies than a fit can hold.
    #[error("{found} studies are more than the limit of {limit}")]
    TooManyStudies {
        /// The number of studies given.
        found: usize,
        /// The maximum number of studies.
        limit: usize,
    },
    /// The studies, the prior or the starting fit are inconsistent with each other.
    #[error(transparent)]
    Data(#[from] locuskit_kernels::Error),
    /// One study is invalid.
    #[error("study {}: {source}", index + 1)]
    Study {
        /// The study's index, from 0.
        index: usize,
        /// The error in its data.
        source: locuskit_kernels::Error,
    },
    /// The given noise correlation is not a correlation matrix.
    #[error(
        "the noise correlation must be symmetric, with a diagonal of 1 and eigenvalues above {min_eigenvalue}"
    )]
    NoiseCorrelation {
        /// The lower limit of its eigenvalues.
        min_eigenvalue: f64,
    },
    /// The effects grew without bound.
    #[error("the fit diverged: the LD cannot be that of these statistics")]
    Diverged,
}
