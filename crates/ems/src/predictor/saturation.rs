//! The upper bound on the weights of a prior with tracks.
//!
//! The log prior adds the evidence of each track. Where many coincide, as at the summit of an
//! active promoter, they partly measure the same thing, and their sum overstates the prior.

use serde::{Deserialize, Serialize};

/// The bound on one variant's weight, as a fraction of an average locus's total weight.
pub(crate) const MAX_LOCUS_FRACTION: f64 = 0.5;

/// The increasing map from a weight u to `factor` × u / (1 + u / `bound`).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saturation {
    pub bound: f64,
    /// It restores a mean weight of 1.
    pub factor: f64,
}

impl Saturation {
    #[inline]
    pub fn apply(&self, weight: f64) -> f64 {
        self.factor * weight / (1.0 + weight / self.bound)
    }
}
