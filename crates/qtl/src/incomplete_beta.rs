//! The beta distribution function as a natural log, which does not underflow.

use statrs::function::beta::ln_beta;

const MAX_FRACTION_TERMS: usize = 10_000;

/// The distribution Beta(`a`, `b`).
#[derive(Clone, Copy, Debug)]
pub(crate) struct BetaDistribution {
    a: f64,
    b: f64,
    log_normaliser: f64,
}

impl BetaDistribution {
    pub fn new(a: f64, b: f64) -> Self {
        Self { a, b, log_normaliser: ln_beta(a, b) }
    }

    /// log P(X ≤ x), from log x.
    pub fn compute_log_cdf(&self, log_x: f64) -> f64 {
        let Self { a, b, log_normaliser } = *self;
        let (x, complement) = (log_x.exp(), -log_x.exp_m1());
        let log_factor = a * log_x + b * complement.ln() - log_normaliser;
        if x < (a + 1.0) / (a + b + 2.0) {
            log_factor - (a * evaluate_fraction(a, b, x)).ln()
        } else {
            (-log_factor.exp() / (b * evaluate_fraction(b, a, complement))).ln_1p()
        }
    }
}

/// 1 + d₁/(1 + d₂/(1 + …)) of Abramowitz and Stegun 26.5.8, by the recurrence of its convergents.
fn evaluate_fraction(a: f64, b: f64, x: f64) -> f64 {
    // The last two numerators and the last denominator but one, over the last denominator.
    let (mut previous_numerator, mut previous_denominator, mut value) = (1.0, 0.0, 1.0);
    for index in 0..MAX_FRACTION_TERMS {
        let (m, shifted) = (index as f64, a + 2.0 * index as f64);
        let odd = -(a + m) * (a + b + m) * x / (shifted * (shifted + 1.0));
        let even = (m + 1.0) * (b - m - 1.0) * x / ((shifted + 1.0) * (shifted + 2.0));
        let (numerator, denominator) =
            (value + odd * previous_numerator, 1.0 + odd * previous_denominator);
        let scale = 1.0 / (denominator + even);
        let next = (numerator + even * value) * scale;
        if (next - value).abs() <= 1e-10 * next.abs() {
            return next;
        }
        (previous_numerator, previous_denominator, value) =
            (numerator * scale, denominator * scale, next);
    }
    value
}

#[cfg(test)]
mod tests {
    use statrs::function::beta::beta_reg;

    use super::*;

    #[test]
    fn log_cdf_matches_statrs_and_a_closed_form_beyond_underflow() {
        for (a, b) in [(0.5, 0.5), (1.05, 900.0), (208.5, 0.5), (1.5, 0.5), (20_000.0, 0.5)] {
            for x in [1e-9, 1e-3, 0.3, 0.9, 0.999, 0.99999, 1.0] {
                let found = BetaDistribution::new(a, b).compute_log_cdf(f64::ln(x)).exp();
                let expected = beta_reg(a, b, x);
                assert!((found - expected).abs() <= 1e-7 * expected + 1e-300, "{a} {b} {x}");
            }
        }
        // For b = 1, the distribution function is xᵃ.
        assert!((BetaDistribution::new(3.0, 1.0).compute_log_cdf(-900.0) + 2_700.0).abs() < 1e-9);
    }
}
