//! The monotone map from a forest's output to a probability.

use locuskit_numeric::log_space::logistic;
use serde::{Deserialize, Serialize};

/// A piecewise linear, increasing map from a forest's output to log odds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    /// In ascending order.
    knots: Vec<CalibrationKnot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct CalibrationKnot {
    output: f64,
    log_odds: f64,
}

/// A block of the pool-adjacent-violators algorithm: consecutive outputs with one probability.
#[derive(Clone, Copy)]
struct IsotonicPool {
    positives: f64,
    negatives: f64,
    sum_of_outputs: f64,
}

impl Calibration {
    /// The isotonic regression of labels on `held_out` outputs. The paper's f₊n₊ / (f₊n₊ + f₋n₋) is
    /// computed in each pool, where each sampled negative has weight `negative_weight`.
    pub fn new(mut held_out: Vec<(f32, bool)>, negative_weight: f64) -> Self {
        held_out.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Pseudo-observations keep the odds finite: a positive at the lowest output and a negative
        // at the highest.
        let (lowest, highest) = (held_out[0].0, held_out[held_out.len() - 1].0);
        held_out.insert(0, (lowest, true));
        held_out.push((highest, false));

        let mut pools: Vec<IsotonicPool> = Vec::new();
        for ties in held_out.chunk_by(|a, b| a.0 == b.0) {
            let positives = ties.iter().filter(|(_, positive)| *positive).count() as f64;
            let size = ties.len() as f64;
            let mut pool = IsotonicPool {
                positives,
                negatives: size - positives,
                sum_of_outputs: size * f64::from(ties[0].0),
            };
            while let Some(below) = pools.pop_if(|below| {
                below.positives * pool.negatives >= pool.positives * below.negatives
            }) {
                pool.positives += below.positives;
                pool.negatives += below.negatives;
                pool.sum_of_outputs += below.sum_of_outputs;
            }
            pools.push(pool);
        }
        let knot = |pool: IsotonicPool| {
            let odds = pool.positives / (pool.negatives * negative_weight);
            CalibrationKnot {
                output: pool.sum_of_outputs / (pool.positives + pool.negatives),
                log_odds: odds.ln(),
            }
        };
        Self { knots: pools.into_iter().map(knot).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.knots.is_empty()
    }

    pub fn predict_probability(&self, output: f64) -> f64 {
        let above = self.knots.partition_point(|knot| knot.output <= output);
        let (low, high) =
            (self.knots[above.max(1) - 1], self.knots[above.min(self.knots.len() - 1)]);
        let fraction = if high.output > low.output {
            (output - low.output) / (high.output - low.output)
        } else {
            0.0
        };
        logistic(low.log_odds + fraction * (high.log_odds - low.log_odds))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn known_curve_is_recovered_from_sampled_negatives() {
        let truth = |output: f64| 0.002 + 0.2 * output.powi(3);
        let mut rng = ChaCha8Rng::seed_from_u64(5);
        let mut held_out = Vec::new();
        for _ in 0..1_000_000 {
            let output: f32 = rng.random();
            let positive = rng.random_bool(truth(output.into()));
            if positive || rng.random_bool(0.1) {
                held_out.push((output, positive));
            }
        }
        let calibration = Calibration::new(held_out, 10.0);
        for output in [0.3, 0.5, 0.7, 0.9] {
            assert!((calibration.predict_probability(output) / truth(output) - 1.0).abs() < 0.15);
        }
        let curve: Vec<f64> =
            (0..=1000).map(|i| calibration.predict_probability(f64::from(i) / 1e3)).collect();
        assert!(curve.is_sorted() && curve[0] > 0.0 && curve[1000] < 1.0);
    }

    #[test]
    fn perfect_separation_gives_finite_odds() {
        let held_out = [vec![(0.0, false); 50], vec![(1.0, true); 20]].concat();
        let calibration = Calibration::new(held_out, 100.0);
        assert!((calibration.predict_probability(0.0) - 1.0 / 5001.0).abs() < 1e-12);
        assert!((calibration.predict_probability(1.0) - 20.0 / 120.0).abs() < 1e-12);
    }
}
