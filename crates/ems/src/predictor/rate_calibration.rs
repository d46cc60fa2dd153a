//! The increasing map from a prior weight to the probability of being causal.
//!
//! The likelihood compares variants within a gene, so it does not limit a gene's total weight. The
//! largest weights are at genes whose total is large, and overstate the probability.

use std::collections::BTreeMap;

use locuskit_numeric::log_space::logistic;
use ndarray::{Array1, Array2, Axis, array};
use serde::{Deserialize, Serialize};

use crate::linear_algebra::invert_matrix;

/// The centre of the spline and its two knots, in ln(uncalibrated rate): 0.001, 0.01 and 0.1.
const KNOTS: [f64; 3] = [-6.9, -4.6, -2.3];
/// The prior standard deviation of each coefficient.
const PRIOR_SD: [f64; 4] = [1.0, 0.15, 0.2, 0.3];
const MIN_SLOPE: f64 = 0.1;
const BINS_PER_UNIT: f64 = 8.0;
const ITERATION_COUNT: usize = 50;

/// The log odds are ln(rate) plus a linear spline in it, with these coefficients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RateCalibration([f64; 4]);

/// Some pairs with one uncalibrated rate.
pub(crate) struct RateObservation {
    pub log_rate: f64,
    pub pair_count: f64,
    pub causal_count: f64,
}

#[inline]
fn compute_spline_terms(log_rate: f64) -> [f64; 4] {
    [1.0, log_rate - KNOTS[0], (log_rate - KNOTS[1]).max(0.0), (log_rate - KNOTS[2]).max(0.0)]
}

impl RateCalibration {
    #[inline]
    pub fn compute_probability(&self, log_rate: f64) -> f64 {
        let ([a, b, c, d], terms) = (self.0, compute_spline_terms(log_rate));
        logistic(log_rate + a + b * terms[1] + c * terms[2] + d * terms[3])
    }

    /// Logistic regression by damped Newton steps, under a Gaussian prior centred on `self`.
    pub fn refit(&self, observations: impl Iterator<Item = RateObservation>) -> Self {
        let mut bins = BTreeMap::<i32, [f64; 2]>::new();
        for RateObservation { log_rate, pair_count, causal_count } in observations {
            let bin = bins.entry((log_rate * BINS_PER_UNIT).round() as i32).or_default();
            *bin = [bin[0] + pair_count, bin[1] + causal_count];
        }
        let precision = Array1::from_iter(PRIOR_SD.map(|sd| sd.powi(-2)));
        let mut fitted = *self;
        for _ in 0..ITERATION_COUNT {
            let mut gradient =
                (Array1::from_iter(self.0) - Array1::from_iter(fitted.0)) * &precision;
            let mut information = Array2::from_diag(&precision);
            for (&bin, &[pair_count, causal_count]) in &bins {
                let log_rate = f64::from(bin) / BINS_PER_UNIT;
                let (p, terms) =
                    (fitted.compute_probability(log_rate), array![compute_spline_terms(log_rate)]);
                gradient.scaled_add(causal_count - pair_count * p, &terms.index_axis(Axis(0), 0));
                information.scaled_add(pair_count * p * (1.0 - p), &(&terms.t() * &terms));
            }
            let Some(covariance) = invert_matrix(information) else { break };
            let step = covariance.dot(&gradient);
            let damping = step.fold(0.25, |max: f64, x| max.max(x.abs())) / 0.25;
            fitted.0 = std::array::from_fn(|k| fitted.0[k] + step[k] / damping);
        }
        let mut slope = 1.0;
        for coefficient in &mut fitted.0[1..] {
            *coefficient = coefficient.max(MIN_SLOPE - slope);
            slope += *coefficient;
        }
        fitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refit_recovers_saturating_probabilities() {
        let truth = |log_rate: f64| 0.3 * logistic(0.8 * log_rate);
        let log_rates = || (-20..4).map(|step| f64::from(step) / 2.0);
        let observe = |log_rate| RateObservation {
            log_rate,
            pair_count: 1e5,
            causal_count: 1e5 * truth(log_rate),
        };
        let fitted = RateCalibration::default().refit(log_rates().map(observe));
        for log_rate in log_rates() {
            let ratio = fitted.compute_probability(log_rate) / truth(log_rate);
            assert!((0.8..1.25).contains(&ratio), "{log_rate}: {ratio}");
        }
    }
}
