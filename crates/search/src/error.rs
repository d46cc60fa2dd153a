//! Errors in the search's parameters or input.

/// Why a locus cannot be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A parameter is out of range.
    #[error(transparent)]
    Parameter(#[from] locuskit_kernels::ParameterError),
    /// The study or the prior is invalid.
    #[error(transparent)]
    Data(#[from] locuskit_kernels::Error),
    /// No variant has both a statistic and a prior above 0.
    #[error("no variant can be causal: each lacks a z-score or has a prior of 0")]
    NoVariants,
    /// The FINEMAP-style prior depends on the sample size.
    #[error("the FINEMAP-style search needs the sample size, or a prior variance")]
    NoSampleSize,
    /// Enumeration would take too long.
    #[error(
        "enumeration would score {sets:.1e} sets, and the limit is {limit:.0e}; allow fewer \
         causal variants, or use the FINEMAP-style search"
    )]
    TooManySets {
        /// The number of sets.
        sets: f64,
        /// The maximum number of sets.
        limit: f64,
    },
}
