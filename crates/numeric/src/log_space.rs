//! Arithmetic on natural logs and log odds, in `f64`.

/// A term whose log is this far below the maximum is skipped: it is under 1e-13 of the sum.
const NEGLIGIBLE_LOG_RATIO: f64 = -30.0;

/// A streaming accumulator of log Σ exp(x). NaN terms are skipped.
#[derive(Clone, Copy, Debug)]
pub struct LogSum {
    max: f64,
    /// Σ exp(x − max).
    scaled: f64,
}

impl LogSum {
    /// The sum of no terms, whose log is −∞.
    pub const EMPTY: Self = Self { max: f64::NEG_INFINITY, scaled: 0.0 };

    /// Adds exp(`log`).
    #[inline]
    pub fn add(&mut self, log: f64) {
        if log > self.max {
            *self = Self { max: log, scaled: self.scaled * (self.max - log).exp() + 1.0 };
        } else if log - self.max > NEGLIGIBLE_LOG_RATIO {
            self.scaled += (log - self.max).exp();
        }
    }

    /// The log of the sum.
    #[inline]
    pub fn log(self) -> f64 {
        self.max + self.scaled.ln()
    }
}

/// log Σ exp(x); −∞ for no terms.
#[inline]
pub fn log_sum_exp(logs: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = LogSum::EMPTY;
    for log in logs {
        sum.add(log);
    }
    sum.log()
}

/// log(eᵃ + eᵇ).
#[inline]
pub fn log_add(a: f64, b: f64) -> f64 {
    if a.min(b) == f64::NEG_INFINITY { a.max(b) } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

/// log(p / (1 − p)).
#[inline]
pub fn logit(p: f64) -> f64 {
    (p / (1.0 - p)).ln()
}

/// 1 / (1 + e⁻ˣ).
#[inline]
pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// log(1 + eˣ).
#[inline]
pub fn softplus(x: f64) -> f64 {
    log_add(x, 0.0)
}

/// log(eˣ − 1), for x ≥ 0.
#[inline]
pub fn log_expm1(x: f64) -> f64 {
    x + (-(-x).exp_m1()).ln()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn log_sum_exp_matches_direct_sum_at_any_offset(
            logs in prop::collection::vec(-50.0..50.0_f64, 1..100),
            offset in -1e4..1e4_f64,
        ) {
            let expected = logs.iter().map(|log| log.exp()).sum::<f64>().ln() + offset;
            prop_assert!((log_sum_exp(logs.iter().map(|log| log + offset)) - expected).abs() < 1e-9);
        }
    }

    #[test]
    fn zero_terms_sum_to_negative_infinity() {
        assert_eq!(log_sum_exp([]), f64::NEG_INFINITY);
        assert_eq!(log_sum_exp([f64::NEG_INFINITY; 2]), f64::NEG_INFINITY);
        assert_eq!(log_add(f64::NEG_INFINITY, f64::NEG_INFINITY), f64::NEG_INFINITY);
    }
}
