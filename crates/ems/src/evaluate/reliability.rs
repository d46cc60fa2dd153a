//! The reliability diagram of the EMS: predicted against observed numbers of causal pairs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each variant's expected number of signals under the prior `weights`, given each signal's α under
/// a uniform prior: the sum over signals of α w / Σ α w.
pub fn compute_expected_causal_counts(alphas: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    let mut expected = vec![0.0; weights.len()];
    for alpha in alphas {
        let products = || alpha.iter().zip(weights).map(|(alpha, weight)| alpha * weight);
        let normaliser: f64 = products().sum();
        for (sum, product) in expected.iter_mut().zip(products()) {
            *sum += product / normaliser;
        }
    }
    expected
}

/// Predicted and observed numbers of causal pairs, by the power of ten of the prediction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reliability(BTreeMap<i32, ReliabilityBin>);

/// The pairs whose EMS has the same ⌊log₁₀⌋.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReliabilityBin {
    /// The number of pairs.
    pub pairs: f64,
    /// The sum of their EMS.
    pub predicted: f64,
    /// The number that are causal.
    pub observed: f64,
}

impl Reliability {
    /// Adds `pairs` pairs that have this `ems`, of which `observed` are causal.
    pub fn add(&mut self, ems: f64, pairs: f64, observed: f64) {
        let bin = self.0.entry(ems.log10().floor() as i32).or_default();
        bin.pairs += pairs;
        bin.predicted += pairs * ems;
        bin.observed += observed;
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (power, other_bin) in other.iter_bins() {
            let bin = self.0.entry(power).or_default();
            bin.pairs += other_bin.pairs;
            bin.predicted += other_bin.predicted;
            bin.observed += other_bin.observed;
        }
    }

    /// Scales the pair counts and predictions to `total_pairs`, for a sample that includes every
    /// causal pair.
    pub fn extrapolate(&mut self, total_pairs: f64) {
        let factor = total_pairs / self.0.values().map(|bin| bin.pairs).sum::<f64>();
        for bin in self.0.values_mut() {
            bin.pairs *= factor;
            bin.predicted *= factor;
        }
    }

    /// Each ⌊log₁₀ EMS⌋ that occurs, in ascending order, and its bin.
    pub fn iter_bins(&self) -> impl Iterator<Item = (i32, ReliabilityBin)> {
        self.0.iter().map(|(&power, &bin)| (power, bin))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extrapolation_scales_predicted_but_not_observed_counts() {
        let expected =
            compute_expected_causal_counts(&[vec![0.5, 0.5], vec![0.0, 1.0]], &[0.25, 0.75]);
        assert_eq!(expected, [0.25, 1.75]);
        let [mut merged, mut other_bin] = [(); 2].map(|()| Reliability::default());
        merged.add(0.25, 1.0, expected[0]);
        other_bin.add(0.75, 1.0, expected[1]);
        merged.merge(&other_bin);
        merged.extrapolate(8.0);
        let bin = ReliabilityBin { pairs: 8.0, predicted: 4.0, observed: 2.0 };
        assert_eq!(Vec::from_iter(merged.iter_bins()), [(-1, bin)]);
    }
}
