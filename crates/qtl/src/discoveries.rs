//! Storey's q-values over a study's groups, and the calls that more permutations could change.

use crate::{GroupTest, QtlSettings};

/// A call is uncertain if its log p-value is within this many standard errors of the boundary.
const UNCERTAIN_STANDARD_ERRORS: f64 = 3.0;

/// The groups of one study that are significant at a false discovery rate.
#[derive(Clone, Debug, PartialEq)]
pub struct Discoveries {
    /// Each group's q-value; NaN for a group without a test.
    pub q_values: Vec<f64>,
    /// The estimated proportion of groups without a QTL.
    pub null_proportion: f64,
    /// The number of groups with a q-value of at most `fdr`.
    pub count: usize,
    /// The adjusted p-value at which the q-value reaches `fdr`, given `count`.
    boundary: f64,
}

impl Discoveries {
    /// `p_values` has NaN for a group without a test. The proportion of nulls is the estimate of
    /// Storey, Taylor and Siegmund (2004), which is never 0.
    pub fn new(p_values: &[f64], settings: &QtlSettings) -> Self {
        let mut order = Vec::from_iter((0..p_values.len()).filter(|&i| !p_values[i].is_nan()));
        order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
        let (test_count, lambda) = (order.len() as f64, settings.qvalue_lambda);
        let above_count = order.iter().filter(|&&i| p_values[i] >= lambda).count();
        let null_count = ((above_count + 1) as f64 / (1.0 - lambda)).min(test_count);
        let (mut q_values, mut smallest) = (vec![f64::NAN; p_values.len()], 1.0_f64);
        for (rank, &index) in order.iter().enumerate().rev() {
            smallest = smallest.min(null_count * p_values[index] / (rank + 1) as f64);
            q_values[index] = smallest;
        }
        let count = q_values.iter().filter(|&&q| q <= settings.fdr).count();
        let boundary = (settings.fdr * count.max(1) as f64 / null_count).min(1.0);
        Self { q_values, null_proportion: null_count / test_count, count, boundary }
    }

    /// As [`new`](Self::new), from each group's test.
    pub fn from_tests<'a>(
        tests: impl Iterator<Item = Option<&'a GroupTest>>,
        settings: &QtlSettings,
    ) -> Self {
        let p_values = tests.map(|test| test.map_or(f64::NAN, |test| test.log_p_beta.exp()));
        Self::new(&Vec::from_iter(p_values), settings)
    }

    /// Whether the Monte Carlo error of `test` could put it on the other side of the boundary.
    pub fn is_uncertain(&self, test: &GroupTest) -> bool {
        // The standard error of a log tail probability, in a fitted extreme-value distribution.
        let log_boundary = self.boundary.ln();
        let standard_error = (1.0 - 0.7 * log_boundary) / (test.permutation_count as f64).sqrt();
        (test.log_p_beta - log_boundary).abs() < UNCERTAIN_STANDARD_ERRORS * standard_error
    }

    /// The nominal p-value below which a variant of this group is significant.
    pub fn compute_nominal_threshold(&self, test: &GroupTest) -> Option<f64> {
        Some(test.approximation?.compute_nominal_threshold(self.boundary))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn q_values_match_hand_calculation() {
        let p_values = [0.04, f64::NAN, 0.001, 0.9, 0.03, 0.2, 0.01];
        // One p-value is above 0.5, so (1 + 1) / 0.5 = 4 of the 6 groups are estimated to be null.
        let storey = [0.04, f64::NAN, 0.004, 0.6, 0.04, 0.16, 0.02];
        for (qvalue_lambda, factor, count) in [(0.5, 1.0, 4), (0.0, 1.5, 2)] {
            let settings = QtlSettings { qvalue_lambda, ..QtlSettings::default() };
            let discoveries = Discoveries::new(&p_values, &settings);
            assert_eq!(discoveries.count, count);
            for (found, expected) in discoveries.q_values.iter().zip(storey) {
                let is_equal = (found - factor * expected).abs() < 1e-12;
                assert!(is_equal || found.is_nan() && expected.is_nan(), "{found} {expected}");
            }
        }
    }
}
