//! Errors in SuSiE's parameters or input.

/// A parameter or an input that SuSiE cannot use.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A parameter is out of range.
    #[error(transparent)]
    Parameter(#[from] locuskit_kernels::ParameterError),
    /// No variant has both a statistic and a prior above 0.
    #[error("no variant has both a statistic and a prior above 0")]
    NoVariants,
    /// The study or the prior is invalid.
    #[error(transparent)]
    Data(#[from] locuskit_kernels::Error),
}
