//! The distribution of a correlation with normal noise.

use locuskit_numeric::tails::z_from_log_p;

use crate::incomplete_beta::BetaDistribution;

/// Student's t distribution, through that of 1 − r².
pub struct NullDistribution {
    degrees: f64,
    unexplained: BetaDistribution,
}

impl NullDistribution {
    /// `n` is the sample size, less one for each covariate.
    pub fn new(n: f64) -> Self {
        Self { degrees: n - 2.0, unexplained: BetaDistribution::new((n - 2.0) / 2.0, 0.5) }
    }

    /// The natural log of the two-sided p-value of `t`; NaN for NaN.
    pub fn compute_log_p(&self, t: f64) -> f64 {
        if t.is_nan() {
            t
        } else {
            self.unexplained.compute_log_cdf(-(t * t / self.degrees).ln_1p())
        }
    }

    /// The χ² statistic, on one degree of freedom, that has the p-value of the correlation `r`.
    pub fn convert_to_chi_square(&self, r: f64) -> f64 {
        let log_unexplained = (1.0 - r * r).max(f32::EPSILON.into()).ln();
        z_from_log_p(self.unexplained.compute_log_cdf(log_unexplained)).powi(2)
    }
}
