//! How precisely each variant was measured: its sample size and its imputation quality.
//!
//! With a fraction f of the samples and an imputation r² of q, a variant's z-score has the mean
//! √(f q) Z, where Z is the score that all samples would give without error. So z / √(f q) is Z
//! plus an error.

use std::borrow::Cow;

use locuskit_numeric::order::{median, quantile};

/// Variants whose fractions of the samples differ by much less than this lack the same cohorts.
const SAME_COHORT_SCALE: f32 = 0.02;
/// The SD of the factor by which imputation attenuates a score, as a fraction of the error rate.
const ATTENUATION_SD: f64 = 0.5;
/// A smaller fraction or quality is raised to this, which keeps the errors finite.
const MIN_FRACTION: f64 = 1e-3;
/// Inferred sample sizes above this fraction of the upper quartile count as complete, since rounding
/// and departures from Hardy–Weinberg proportions vary them by about as much.
const INFERRED_SIZE_TOLERANCE: f64 = 0.85;

/// The median of the positive `sample_sizes`; `None` if there are none. NaN marks an unknown size.
pub fn compute_median_sample_size(sample_sizes: &[f64]) -> Option<f64> {
    median(sample_sizes.iter().copied().filter(|&size| size > 0.0))
}

/// Each variant's fraction of the largest sample size, and its imputation quality.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VariantPrecision {
    /// Empty if every fraction is 1.
    fractions: Vec<f32>,
    /// Empty if every quality is 1.
    qualities: Vec<f32>,
}

fn collect_unless_all_one(values: impl Iterator<Item = f64>) -> Vec<f32> {
    let clamp =
        |value: f64| if value.is_nan() { 1.0 } else { value.clamp(MIN_FRACTION, 1.0) as f32 };
    let values = Vec::from_iter(values.map(clamp));
    if values.iter().all(|&value| value == 1.0) { Vec::new() } else { values }
}

impl VariantPrecision {
    /// From each variant's sample size and imputation r². Either may be empty. A size that is NaN
    /// or 0 is taken as the median, and a quality that is NaN as 1.
    pub fn new(sample_sizes: &[f64], qualities: &[f64]) -> Self {
        let median = compute_median_sample_size(sample_sizes).unwrap_or(f64::NAN);
        let max = sample_sizes.iter().copied().fold(0.0, f64::max);
        let fractions = sample_sizes.iter().map(|&n| if n > 0.0 { n } else { median } / max);
        Self {
            fractions: collect_unless_all_one(fractions),
            qualities: collect_unless_all_one(qualities.iter().copied()),
        }
    }

    /// From standard errors, whose inverse squares are proportional to n × MAF × (1 − MAF) and to
    /// the imputation quality. `n` is the study's sample size, where known.
    pub fn from_standard_errors(z: &[f64], se: &[f64], maf: &[f64], n: Option<f64>) -> Self {
        // A variant's own effect lowers the residual variance, and with it the standard error.
        let sizes = z.iter().zip(se).zip(maf).map(|((z, se), maf)| {
            (se * se * (1.0 + n.map_or(0.0, |n| z * z / n)) * maf * (1.0 - maf)).recip()
        });
        let sizes =
            Vec::from_iter(sizes.map(|size| if size.is_finite() { size } else { f64::NAN }));
        let reference = quantile(sizes.iter().copied().filter(|size| *size > 0.0), 0.75);
        let fractions = sizes.iter().map(|size| size / reference.unwrap_or(f64::NAN));
        let fractions = fractions.map(|f| if f > INFERRED_SIZE_TOLERANCE { 1.0 } else { f });
        Self { fractions: collect_unless_all_one(fractions), qualities: Vec::new() }
    }

    /// Whether all variants are measured equally, and without error.
    pub fn is_uniform(&self) -> bool {
        self.fractions.is_empty() && self.qualities.is_empty()
    }

    pub(super) fn get_fraction(&self, variant: usize) -> f32 {
        self.fractions.get(variant).copied().unwrap_or(1.0)
    }

    /// f q.
    pub(crate) fn get_information(&self, variant: usize) -> f32 {
        self.get_fraction(variant) * self.qualities.get(variant).copied().unwrap_or(1.0)
    }

    /// Each z / √(f q).
    pub(crate) fn rescale_scores(&self, scores: &[f32]) -> Vec<f32> {
        scores.iter().enumerate().map(|(j, score)| score / self.get_information(j).sqrt()).collect()
    }

    /// `z` at the median precision, and NaN under half of that, for a test that assumes equal precision.
    pub(crate) fn rescale_to_median<'z>(&self, z: &'z [f64]) -> Cow<'z, [f64]> {
        if self.is_uniform() {
            return z.into();
        }
        let information = (0..z.len()).map(|j| f64::from(self.get_information(j)));
        let median = median(information.clone()).unwrap_or(1.0);
        let rescale = |(z, own): (&f64, f64)| {
            if 2.0 * own < median { f64::NAN } else { z * (median / own).sqrt() }
        };
        z.iter().zip(information).map(rescale).collect()
    }

    /// The variance of the error that imputation at `error_rate` adds to a rescaled score with this
    /// `mean`. The rate is the mean of 1 − r² over the variants, beyond their known quality.
    pub(super) fn compute_imputation_variance(
        &self,
        variant: usize,
        mean: f64,
        error_rate: f64,
    ) -> f64 {
        error_rate / f64::from(self.get_fraction(variant))
            + (ATTENUATION_SD * error_rate * mean).powi(2)
    }

    /// The variance of the error of each of the `rescaled` scores; empty if there is no error.
    pub(crate) fn compute_error_variances(&self, rescaled: &[f32], error_rate: f64) -> Vec<f32> {
        if self.is_uniform() && error_rate == 0.0 {
            return Vec::new();
        }
        let compute_variance = |(j, &score): (usize, &f32)| {
            let imputation = self.compute_imputation_variance(j, score.into(), error_rate);
            self.get_information(j).recip() - 1.0 + imputation as f32
        };
        rescaled.iter().enumerate().map(compute_variance).collect()
    }

    /// The covariance of two variants' errors, whose correlation is `r`. Variants with the same
    /// sample size lack the same cohorts, so their errors are as correlated as they are.
    pub(super) fn compute_error_covariance(&self, first: usize, second: usize, r: f32) -> f32 {
        if first == second {
            return self.get_information(first).recip() - 1.0;
        }
        let (f, g) = (self.get_fraction(first), self.get_fraction(second));
        if f == 1.0 || g == 1.0 {
            return 0.0;
        }
        let similarity = (-(f - g).abs() / SAME_COHORT_SCALE).exp();
        r * similarity * ((f.recip() - 1.0) * (g.recip() - 1.0)).sqrt()
    }
}
