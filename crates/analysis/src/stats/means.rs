//! Means and t-tests.

use super::{Finding, GroupSummary};

/// The running mean and variance of a sample (Welford 1962). NaN values are skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    n: u64,
    mean: f64,
    sum_of_squares: f64,
}

impl Moments {
    /// Adds a value, unless it is NaN.
    pub fn add(&mut self, value: f64) {
        if !value.is_nan() {
            self.n += 1;
            let delta = value - self.mean;
            self.mean += delta / self.n as f64;
            self.sum_of_squares += delta * (value - self.mean);
        }
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.n
    }

    /// Their mean; NaN if there are none.
    pub fn mean(&self) -> f64 {
        if self.n == 0 { f64::NAN } else { self.mean }
    }

    /// Their sample variance; NaN if there are fewer than two.
    pub fn variance(&self) -> f64 {
        self.sum_of_squares / self.degrees()
    }

    fn degrees(&self) -> f64 {
        self.n.saturating_sub(1) as f64
    }

    fn variance_of_mean(&self) -> f64 {
        self.variance() / self.n as f64
    }

    pub(super) fn group(&self) -> GroupSummary {
        GroupSummary { n: self.n, mean: self.mean() }
    }

    /// The mean, with the t interval unless the values are all equal.
    pub fn estimate_mean(&self) -> Option<Finding> {
        let interval = self.run_paired_t_test().map_or([f64::NAN; 2], |t| [t.lower, t.upper]);
        (self.n > 0).then(|| Finding::new("mean", self.mean, interval, self.group()))
    }

    /// The paired t-test, where the values are the pairs' differences.
    pub fn run_paired_t_test(&self) -> Option<Finding> {
        let se = self.variance_of_mean().sqrt();
        Finding::from_t_test("paired_t", "difference", self.mean, se, self.degrees(), self.group())
    }

    /// Welch's t-test of this mean minus that of `other`.
    pub fn run_welch_t_test(&self, other: &Self) -> Option<Finding> {
        let (a, b) = (self.variance_of_mean(), other.variance_of_mean());
        let degrees = (a + b).powi(2) / (a * a / self.degrees() + b * b / other.degrees());
        let (difference, se) = (self.mean - other.mean, (a + b).sqrt());
        let finding =
            Finding::from_t_test("welch_t", "difference", difference, se, degrees, self.group())?;
        Some(finding.with_second_group(other.group()))
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        for value in values {
            moments.add(value);
        }
        moments
    }
}
