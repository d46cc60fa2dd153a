//! The gain of a prior on a credible set, which needs no labels.

use serde::Serialize;

/// ln(Σ α w / mean w): the log Bayes factor of the prior `weights` against a uniform one, given a
/// signal whose probabilities under the uniform prior are `alpha`.
pub fn compute_gain(alpha: &[f64], weights: &[f64]) -> f64 {
    let weighted_sum: f64 = alpha.iter().zip(weights).map(|(alpha, weight)| alpha * weight).sum();
    let mean = weights.iter().sum::<f64>() / weights.len() as f64;
    (weighted_sum / alpha.iter().sum::<f64>() / mean).ln()
}

/// A sample mean and its standard error; NaN if there are too few values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct MeanEstimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub se: f64,
}

impl MeanEstimate {
    /// The mean of `values`, which are assumed independent.
    pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let n = values.len() as f64;
        let mean = values.iter().sum::<f64>() / n;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, se: (squares / (n - 1.0) / n).sqrt() }
    }
}

/// The mean held-out gains of a prior and of the distance-only baseline, on the same credible sets
/// and folds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gain {
    /// The prior's gain.
    pub prior: MeanEstimate,
    /// The gain of distance alone.
    pub distance: MeanEstimate,
    /// Their paired difference.
    pub over_distance: MeanEstimate,
}

impl Gain {
    /// From each set's gain under the prior, and under distance alone.
    pub fn new(prior: &[f64], distance: &[f64]) -> Self {
        Self {
            prior: MeanEstimate::from_values(prior.iter().copied()),
            distance: MeanEstimate::from_values(distance.iter().copied()),
            over_distance: MeanEstimate::from_values(
                prior.iter().zip(distance).map(|(a, b)| a - b),
            ),
        }
    }
}

impl std::fmt::Display for Gain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { prior, distance, over_distance } = self;
        write!(
            f,
            "held-out gain {:.2}, against {:.2} for distance alone",
            prior.mean, distance.mean
        )?;
        match over_distance.se.is_nan() {
            true => Ok(()),
            false => {
                write!(f, " ({:+.3}, standard error {:.3})", over_distance.mean, over_distance.se)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gain_is_a_log_bayes_factor() {
        assert!(
            (compute_gain(&[1.0, 0.0, 0.0, 0.0], &[5.0, 1.0, 1.0, 1.0]) - 2.5_f64.ln()).abs()
                < 1e-12
        );
        assert_eq!(compute_gain(&[0.5, 0.25, 0.25], &[7.0; 3]), 0.0);
        assert_eq!(MeanEstimate::from_values([1.0, 3.0]), MeanEstimate { mean: 2.0, se: 1.0 });
    }
}
