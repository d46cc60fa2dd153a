//! The parameters of reweighting.

/// The parameters of reweighting. [`check`](Self::check) validates them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReweightParams {
    pub(crate) coverage: f64,
    pub(crate) min_purity: f64,
    pub(crate) max_ratio: Option<f64>,
}

impl Default for ReweightParams {
    fn default() -> Self {
        Self { coverage: 0.95, min_purity: 0.0, max_ratio: None }
    }
}

impl ReweightParams {
    /// The coverage of the new credible sets; 0.95 by default.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// A new set is dropped if the upper bound of its purity is below this. By default (0) no set
    /// is dropped, and a low purity shows that the prior moved probability to weakly linked
    /// variants.
    pub fn min_purity(self, min_purity: f64) -> Self {
        Self { min_purity, ..self }
    }

    /// Raises a locus's prior weights to a power below 1, if needed, so that the largest is at most
    /// this many times the smallest. There is no cap by default.
    pub fn max_ratio(self, max_ratio: Option<f64>) -> Self {
        Self { max_ratio, ..self }
    }
}
