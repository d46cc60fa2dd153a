//! The input of a meta-analysis.

/// One study's effect estimate and its sampling variance. For correlated studies, it is a
/// combination of their estimates that is independent of the other combinations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StudyEffect {
    pub beta: f64,
    pub variance: f64,
    /// The expectation of `beta` if every study has the effect 1; it is 1 for a single study.
    pub loading: f64,
}

impl StudyEffect {
    pub fn compute_squared_residual(&self, mean: f64) -> f64 {
        (self.beta - self.loading * mean).powi(2)
    }
}
