//! z-scores that stay calibrated for skewed, heavy-tailed and discrete traits.
//!
//! A t statistic is normal only if many samples contribute to it or the residuals are normal. With
//! a rare variant, one extreme sample can make it large. So where the residuals are not normal:
//!
//! 1. A continuous trait's residuals are winsorized, as in Huber's M-estimator.
//! 2. A large score is lowered to the value that has the same likelihood ratio under the residuals'
//!    own distribution, by exponential tilting: the saddlepoint approximation of Bi et al. (2020).
//!
//! Both apply to what the significant variants leave unexplained, so the scores of a signal keep
//! the linear relation to LD that the solvers assume.

use std::f64::consts::TAU;

use locuskit_numeric::log_space::softplus;
use locuskit_numeric::order::{argmax, median};
use locuskit_numeric::vector::{axpy, dot};

use super::GenotypeWindow;
use super::tilting::TiltedDistribution;
use crate::Covariates;
use crate::padding::pad_to_f32;

/// Residuals are normal up to this Jarque–Bera statistic, which has p = 0.05.
const MAX_NORMAL_STATISTIC: f64 = 6.0;
/// The conditional z² from which a second variant is removed before that test.
const MIN_SECOND_LEAD_CHI_SQUARE: f64 = 20.0;
/// Where only the lead variants' carriers are outliers, the trait may well be normal. A calibrated
/// z² then gains up to this.
const MAX_ALLOWANCE: f64 = 7.0;
/// The prior odds of normal against heavy-tailed residuals, which set that allowance.
const NORMAL_PRIOR_ODDS: f64 = 3.0;
/// From this Jarque–Bera statistic the residuals are not normal, and there is no allowance.
const MAX_ALLOWANCE_STATISTIC: f64 = 15.0;
/// Residuals are winsorized only if their excess kurtosis, or twice their skewness, is above this.
const MIN_WINSORIZED_DEPARTURE: f64 = 0.75;
/// They are winsorized at this many robust standard deviations from their median.
const WINSORIZING_LIMIT: f64 = 3.0;
/// A trait is discrete, and is not winsorized, if this fraction of its values are equal.
const MIN_DISCRETE_FRACTION: f64 = 0.25;
/// Smaller scores are left as they are.
const MIN_CALIBRATED_SCORE: f32 = 3.0;
/// The calibrated score from which a variant is significant.
const MIN_SIGNAL_SCORE: f64 = 5.3;
const MAX_SIGNALS: usize = 5;
/// A score is left as it is if tilting would change it by less than about this fraction.
const NEGLIGIBLE_CHANGE: f64 = 0.005;

/// The skewness and excess kurtosis of centred values.
#[derive(Clone, Copy)]
struct Shape {
    skewness: f64,
    kurtosis: f64,
}

impl Shape {
    fn new(values: &[f32]) -> Self {
        let mut moments = [0.0; 3];
        for value in values.iter().map(|&value| f64::from(value)) {
            let square = value * value;
            moments =
                [moments[0] + square, moments[1] + square * value, moments[2] + square * square];
        }
        let [second, third, fourth] = moments.map(|sum| sum / values.len() as f64);
        Self { skewness: third / second.powf(1.5), kurtosis: fourth / (second * second) - 3.0 }
    }

    /// The Jarque–Bera statistic. Light tails make no score large, so a negative kurtosis is 0.
    fn compute_statistic(self, sample_count: usize) -> f64 {
        sample_count as f64 * (self.skewness.powi(2) / 6.0 + self.kurtosis.max(0.0).powi(2) / 24.0)
    }
}

/// The log likelihood ratio of a normal distribution against Student's t with 4 degrees of freedom,
/// for the centred `values`. Each has its maximum-likelihood scale.
fn compute_normal_log_ratio(values: &[f32]) -> f64 {
    const SCALE_ITERATIONS: usize = 4;
    let count = values.len() as f64;
    let variance = dot(values, values) / count;
    let squares = || values.iter().map(|&value| f64::from(value).powi(2) / variance);
    // The squared scale of t is a weighted mean of the squares. The start is that for normal values.
    let mut scale = 0.7;
    for _ in 0..SCALE_ITERATIONS {
        let (mut weighted_sum, mut weight_sum) = (0.0, 0.0);
        for square in squares() {
            let weight = (4.0 + square / scale).recip();
            (weighted_sum, weight_sum) = (weighted_sum + weight * square, weight_sum + weight);
        }
        scale = weighted_sum / weight_sum;
    }
    let log_tails: f64 = squares().map(|square| (square / (4.0 * scale)).ln_1p()).sum();
    let student = count * (0.375 / scale.sqrt()).ln() - 2.5 * log_tails;
    -0.5 * count * (1.0 + TAU.ln()) - student
}

fn is_discrete(y: &[f64]) -> bool {
    let mut sorted = y.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
        .chunk_by(|a, b| a == b)
        .any(|run| run.len() as f64 >= MIN_DISCRETE_FRACTION * y.len() as f64)
}

/// Replaces `residuals` with Huber's pseudo-residuals, whose regression is one step of his estimator.
fn winsorize(residuals: &mut [f32]) {
    let values = || residuals.iter().map(|&value| f64::from(value));
    let centre = median(values()).unwrap_or(0.0);
    let robust_sd = 1.4826 * median(values().map(|value| (value - centre).abs())).unwrap_or(0.0);
    let sd = (dot(residuals, residuals) / residuals.len() as f64).sqrt();
    let limit = WINSORIZING_LIMIT * robust_sd.max(0.25 * sd);
    let inlier_count = values().filter(|value| (value - centre).abs() <= limit).count();
    let scale = residuals.len() as f64 / inlier_count.max(1) as f64;
    for residual in residuals {
        *residual = ((f64::from(*residual) - centre).clamp(-limit, limit) * scale) as f32;
    }
}

/// The scores of one vector of residuals, with what calibrates them.
struct ResidualScores<'a> {
    window: &'a GenotypeWindow<'a>,
    /// Each variant's correlation with the residuals, times √n.
    scores: Vec<f32>,
    shape: Shape,
    /// The residuals, scaled to variance 1.
    residuals: Vec<f32>,
    /// Their sum of squares before that.
    square_sum: f64,
    distribution: Option<TiltedDistribution>,
    means: &'a [f64],
    /// The amount that is added to a calibrated z².
    allowance: f64,
}

impl<'a> ResidualScores<'a> {
    /// `None` if the padded `residuals` are only rounding error.
    fn new(
        window: &'a GenotypeWindow<'a>,
        mut residuals: Vec<f32>,
        means: &'a [f64],
        allowance: f64,
    ) -> Option<Self> {
        let (count, square_sum) =
            (window.genotypes.covariates.n_samples(), dot(&residuals, &residuals));
        if square_sum < 1e-8 {
            return None;
        }
        let sd = (square_sum / count as f64).sqrt() as f32;
        for residual in &mut residuals {
            *residual /= sd;
        }
        let mut scores = vec![0.0; means.len()];
        window.correlate(&residuals, &mut scores);
        residuals.truncate(count);
        let shape = Shape::new(&residuals);
        Some(Self {
            window,
            scores,
            shape,
            residuals,
            square_sum,
            distribution: None,
            means,
            allowance,
        })
    }

    /// Each variant's correlation with the fit of `regression` plus its calibrated residuals.
    fn into_correlations(mut self, regression: &SignalRegression<'_>) -> Vec<f32> {
        let mut products = vec![0.0; self.scores.len()];
        if !regression.basis.is_empty() {
            self.window.correlate(&regression.fitted, &mut products);
        }
        // Variants with equal scores and means are duplicates, and are calibrated once.
        let (mut last_key, mut magnitude) = (None, 0.0);
        for variant in self.list_large_scores() {
            let score = self.scores[variant];
            let key = Some((score, self.means[variant]));
            if key != last_key {
                (last_key, magnitude) = (key, self.calibrate(variant) as f32);
            }
            self.scores[variant] = magnitude.copysign(score);
        }
        let sd = (self.square_sum / self.residuals.len() as f64).sqrt() as f32;
        axpy(sd, &self.scores, &mut products);
        let norm = (dot(&regression.fitted, &regression.fitted) + self.square_sum).sqrt() as f32;
        products.into_iter().map(|product| product / norm).collect()
    }

    /// The magnitude of a variant's calibrated score.
    fn calibrate(&mut self, variant: usize) -> f64 {
        let (score, sample_count) = (f64::from(self.scores[variant]), self.residuals.len());
        // The first terms of the Cornish–Fisher expansion, for a variant with this allele count.
        let allele_count = sample_count as f64 * self.means[variant].min(2.0 - self.means[variant]);
        let ratio = score * score / allele_count;
        let change = self.shape.skewness.abs() * ratio.sqrt() / 6.0
            + self.shape.kurtosis.abs() * ratio / 24.0;
        if change < NEGLIGIBLE_CHANGE && allele_count > 0.0 {
            return score.abs();
        }
        let genotypes = self.window.decode_residuals(&[variant]);
        let genotypes = &genotypes.as_slice().expect("standard layout")[..sample_count];
        let distribution =
            self.distribution.get_or_insert_with(|| TiltedDistribution::new(&self.residuals));
        (distribution.compute_normal_equivalent(genotypes, score).powi(2) + self.allowance)
            .sqrt()
            .min(score.abs())
    }

    /// The variants whose scores need calibration, the largest first.
    fn list_large_scores(&self) -> Vec<usize> {
        let magnitude = |j: usize| self.scores[j].abs();
        let mut variants =
            Vec::from_iter((0..self.scores.len()).filter(|&j| magnitude(j) > MIN_CALIBRATED_SCORE));
        variants.sort_by(|&a, &b| magnitude(b).total_cmp(&magnitude(a)));
        variants
    }

    /// The significant variant with the largest calibrated score.
    fn find_signal(&mut self) -> Option<usize> {
        let (mut best, mut best_score) = (None, MIN_SIGNAL_SCORE);
        for variant in self.list_large_scores() {
            if f64::from(self.scores[variant].abs()) <= best_score {
                break;
            }
            let score = self.calibrate(variant);
            if score > best_score {
                (best, best_score) = (Some(variant), score);
            }
        }
        best
    }
}

/// How the scores of a trait whose residuals are not normal are calibrated.
#[derive(Clone, Copy)]
struct CalibrationRule {
    is_winsorized: bool,
    /// The amount that is added to a calibrated z².
    allowance: f64,
}

impl CalibrationRule {
    /// `None` if the trait `y` is normal. `unit` is `y` without covariates. `residuals` is also
    /// without the lead variants.
    fn choose(y: &[f64], unit: &[f32], residuals: &[f32]) -> Option<Self> {
        let shape = Shape::new(residuals);
        let statistic = shape.compute_statistic(y.len());
        let is_normal = statistic <= MAX_NORMAL_STATISTIC || statistic.is_nan();
        if is_normal && Shape::new(unit).compute_statistic(y.len()) <= MAX_NORMAL_STATISTIC {
            return None;
        }
        let is_winsorized = !is_normal
            && shape.kurtosis.max(2.0 * shape.skewness.abs()) > MIN_WINSORIZED_DEPARTURE
            && !is_discrete(y);
        // Outliers that a variant explains count against it only if the noise has heavy tails. So its
        // Bayes factor is that for heavy tails, times 1 + the odds that the residuals are normal.
        let allowance = if statistic < MAX_ALLOWANCE_STATISTIC {
            let log_odds = NORMAL_PRIOR_ODDS.ln() + compute_normal_log_ratio(residuals);
            (2.0 * softplus(log_odds)).min(MAX_ALLOWANCE)
        } else {
            0.0
        };
        Some(Self { is_winsorized, allowance })
    }
}

/// The robust regression of a trait on its significant variants. Vectors over samples are padded.
struct SignalRegression<'a> {
    covariates: &'a Covariates,
    /// The trait without covariates, with norm 1.
    unit: &'a [f32],
    is_winsorized: bool,
    /// An orthonormal basis of the variants.
    basis: Vec<Vec<f32>>,
    /// The trait's projection on it.
    fitted: Vec<f32>,
}

impl SignalRegression<'_> {
    fn add_variant(&mut self, mut genotypes: Vec<f32>) {
        for earlier in &self.basis {
            axpy(-dot(earlier, &genotypes) as f32, earlier, &mut genotypes);
        }
        let norm = dot(&genotypes, &genotypes).sqrt() as f32;
        self.basis.push(genotypes.into_iter().map(|value| value / norm).collect());
    }

    /// Updates `fitted`, and returns the residuals.
    fn refit(&mut self) -> Vec<f32> {
        let mut residuals = vec![0.0; self.unit.len()];
        // Each pass is one step of the M-estimator.
        for _ in 0..if self.is_winsorized && !self.basis.is_empty() { 3 } else { 1 } {
            residuals.copy_from_slice(self.unit);
            axpy(-1.0, &self.fitted, &mut residuals);
            if self.is_winsorized {
                winsorize(&mut residuals[..self.covariates.n_samples()]);
                self.covariates.project(&mut residuals);
            }
            for vector in &self.basis {
                let coefficient = dot(vector, &residuals) as f32;
                axpy(coefficient, vector, &mut self.fitted);
                axpy(-coefficient, vector, &mut residuals);
            }
        }
        residuals
    }
}

impl GenotypeWindow<'_> {
    fn decode_variant(&self, variant: usize) -> Vec<f32> {
        self.decode_residuals(&[variant]).into_raw_vec_and_offset().0
    }

    /// The padded trait `unit` without its lead variant and, if that leaves outliers, without a
    /// significant second one: a rare variant's true effect makes outliers too.
    fn remove_leads(&self, unit: &[f32], correlations: &[f32]) -> Option<Vec<f32>> {
        let (count, mut residuals) = (self.genotypes.covariates.n_samples(), unit.to_vec());
        let lead = argmax(correlations.iter().map(|r| r.abs()))?;
        axpy(-correlations[lead], &self.decode_variant(lead), &mut residuals);
        if Shape::new(&residuals[..count]).compute_statistic(count) > MAX_NORMAL_STATISTIC {
            let mut products = vec![0.0; correlations.len()];
            self.correlate(&residuals, &mut products);
            let second = argmax(products.iter().map(|product| product.abs()))?;
            let variance = dot(&residuals, &residuals) / count as f64;
            if f64::from(products[second]).powi(2) > MIN_SECOND_LEAD_CHI_SQUARE * variance {
                axpy(-products[second], &self.decode_variant(second), &mut residuals);
            }
        }
        Some(residuals)
    }

    /// Each variant's calibrated correlation with the trait `y`; `None` if its residuals are normal.
    /// `unit` is `y` without covariates, with norm 1, and `correlations` are the variants' with it.
    pub(super) fn calibrate_correlations(
        &self,
        y: &[f64],
        unit: &[f64],
        correlations: &[f32],
    ) -> Option<Vec<f32>> {
        let (count, unit) = (y.len(), pad_to_f32(unit));
        let residuals = self.remove_leads(&unit, correlations)?;
        let CalibrationRule { is_winsorized, allowance } =
            CalibrationRule::choose(y, &unit[..count], &residuals[..count])?;

        let mut regression = SignalRegression {
            covariates: &self.genotypes.covariates,
            unit: &unit,
            is_winsorized,
            basis: Vec::new(),
            fitted: vec![0.0; unit.len()],
        };
        let means = self.means();
        loop {
            let mut scores = ResidualScores::new(self, regression.refit(), &means, allowance)?;
            if regression.basis.len() < MAX_SIGNALS
                && let Some(signal) = scores.find_signal()
            {
                regression.add_variant(self.decode_variant(signal));
            } else {
                return Some(scores.into_correlations(&regression));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::{StandardNormal, StudentT};

    use super::*;

    #[test]
    fn normal_log_ratio_matches_best_scale_on_grid() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let normal: Vec<f32> = (0..200).map(|_| rng.sample(StandardNormal)).collect();
        let heavy: Vec<f32> = (0..200).map(|_| rng.sample(StudentT::new(4.0).unwrap())).collect();
        for (values, is_normal) in [(normal, true), (heavy, false)] {
            let maximise = |density: fn(f64) -> f64| {
                let compute_at = |scale: f64| -> f64 {
                    values.iter().map(|&x| (density(f64::from(x) / scale) / scale).ln()).sum()
                };
                (250..1000).map(|step| compute_at(f64::from(step) / 500.0)).fold(f64::MIN, f64::max)
            };
            let expected = maximise(|x| (-0.5 * x * x).exp() / TAU.sqrt())
                - maximise(|x| 12.0 / (4.0 + x * x).powf(2.5));
            let actual = compute_normal_log_ratio(&values);
            assert!((actual - expected).abs() < 0.05, "{actual}, not {expected}");
            assert_eq!(actual > 0.0, is_normal);
        }
    }
}
