//! The errors of reweighting.

/// Why a posterior cannot be reweighted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ReweightError {
    /// `coverage` is not in (0, 1).
    #[error("coverage must be above 0 and below 1, not {0}")]
    InvalidCoverage(f64),
    /// `min_purity` is not in [0, 1].
    #[error("min_purity must be from 0 to 1, not {0}")]
    InvalidMinPurity(f64),
    /// `max_ratio` is NaN or below 1.
    #[error("max_ratio, the largest ratio of prior weights, must be at least 1, not {0}")]
    InvalidMaxRatio(f64),
    /// The prior and the posterior differ in their number of variants.
    #[error("the prior has {prior} variants, but the posterior has {posterior}")]
    LengthMismatch {
        /// The prior's length.
        prior: usize,
        /// The posterior's length.
        posterior: usize,
    },
}
