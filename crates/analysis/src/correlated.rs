//! Studies with shared samples, whose estimates have correlated errors (Lin and Sullivan 2009).
//!
//! With covariance Σ = UΛUᵀ, the rotated estimates Uᵀβ are independent, with variances Λ and means
//! μUᵀ1. Heterogeneity adds τ² to each variance, as it does without the rotation, so the estimators
//! for independent studies apply.

use locuskit_kernels::dense::{Cholesky, compute_eigendecomposition};
use ndarray::{Array1, Array2};

use crate::study_effect::StudyEffect;

/// The most correlated studies whose m-values are summed over all subsets. Those of more studies
/// take them as independent.
pub const MAX_CORRELATED_M_VALUES: usize = 10;
/// Correlations are shrunk until their smallest eigenvalue exceeds this.
const MIN_EIGENVALUE: f64 = 0.02;
const SHRINKAGE_STEP: f64 = 0.98;

/// The correlation of the studies' errors. Each matrix is studies × studies.
#[derive(Clone, Debug, PartialEq)]
pub struct NoiseCorrelation {
    /// The correlation of the z-scores at a variant without an effect.
    pub null_correlation: Array2<f64>,
    /// The number of shared samples over √(n₁n₂), where `null_correlation` is that of the traits
    /// themselves and so includes each variant's own effects; otherwise 0.
    pub overlap: Array2<f64>,
    /// Each study's sample size, where it has an `overlap`; otherwise infinite.
    pub sample_sizes: Vec<f64>,
}

impl NoiseCorrelation {
    /// From the correlation of z-scores at variants without an effect.
    pub fn new(null_correlation: Array2<f64>) -> Self {
        let count = null_correlation.nrows();
        let (overlap, sample_sizes) = (Array2::zeros((count, count)), vec![f64::INFINITY; count]);
        Self { null_correlation, overlap, sample_sizes }
    }

    /// The correlations of the studies `indices` at a variant with these estimates. `None` if they
    /// are independent.
    fn compute_at_variant(
        &self,
        studies: &[StudyEffect],
        indices: &[usize],
    ) -> Option<Array2<f64>> {
        // The correlation of the variant with each trait.
        let r = Vec::from_iter(studies.iter().zip(indices).map(|(study, &index)| {
            study.beta / (study.beta.powi(2) + study.variance * self.sample_sizes[index]).sqrt()
        }));
        let mut matrix = Array2::from_shape_fn([indices.len(); 2], |(a, b)| {
            let pair = [indices[a], indices[b]];
            let (total, overlap) = (self.null_correlation[pair], self.overlap[pair]);
            match (a == b, overlap > 0.0) {
                (true, _) => 0.0,
                (false, false) => total,
                (false, true) => {
                    let scale = ((1.0 - r[a] * r[a]) * (1.0 - r[b] * r[b])).sqrt();
                    ((total - overlap * r[a] * r[b]) / scale.max(f64::EPSILON)).clamp(-1.0, 1.0)
                }
            }
        });
        if matrix.iter().all(|&value| value == 0.0) || matrix.iter().any(|value| !value.is_finite())
        {
            return None;
        }
        matrix.diag_mut().fill(1.0 - MIN_EIGENVALUE);
        while Cholesky::new(matrix.view()).is_err() {
            matrix *= SHRINKAGE_STEP;
            matrix.diag_mut().fill(1.0 - MIN_EIGENVALUE);
        }
        matrix.diag_mut().fill(1.0);
        Some(matrix)
    }
}

/// Correlated estimates, along the eigenvectors of their covariance.
pub(crate) struct RotatedStudies {
    pub effects: Vec<StudyEffect>,
    /// Studies × effects.
    eigenvectors: Array2<f64>,
}

impl RotatedStudies {
    /// `indices` are those of `studies` in `noise`. `None` if they are independent.
    pub fn new(
        studies: &[StudyEffect],
        indices: &[usize],
        noise: &NoiseCorrelation,
    ) -> Option<Self> {
        let mut covariance = noise.compute_at_variant(studies, indices)?;
        let se = Vec::from_iter(studies.iter().map(|study| study.variance.sqrt()));
        for ((a, b), value) in covariance.indexed_iter_mut() {
            *value *= se[a] * se[b];
        }
        let (eigenvalues, eigenvectors) = compute_eigendecomposition(covariance.view());
        // The exact eigenvalues are above this; rounding can put a computed one below it.
        let min_variance =
            MIN_EIGENVALUE * studies.iter().map(|s| s.variance).fold(f64::MAX, f64::min);
        let effects = (eigenvectors.columns().into_iter().zip(eigenvalues))
            .map(|(vector, variance)| StudyEffect {
                beta: vector.iter().zip(studies).map(|(weight, study)| weight * study.beta).sum(),
                variance: variance.max(min_variance),
                loading: vector.sum(),
            })
            .collect();
        Some(Self { effects, eigenvectors })
    }

    /// Each study's m-value. The subset S has the Bayes factor exp(σ²U² / 2(1 + σ²W)) / √(1 + σ²W),
    /// with U = 1ₛᵀΣ⁻¹β and W = 1ₛᵀΣ⁻¹1ₛ, and the prior 1 / C(K, |S|) up to a constant.
    pub fn compute_m_values(&self, prior_sd: f64) -> Vec<f64> {
        let (count, prior_variance) = (self.effects.len(), prior_sd * prior_sd);
        let scaled =
            &self.eigenvectors / &Array1::from_iter(self.effects.iter().map(|e| e.variance));
        let precision = scaled.dot(&self.eigenvectors.t());
        let scores = scaled.dot(&Array1::from_iter(self.effects.iter().map(|effect| effect.beta)));
        let mut priors = vec![1.0];
        for size in 0..count {
            priors.push(priors[size] * (size + 1) as f64 / (count - size) as f64);
        }

        // The bits of an index are a subset. Each is built from the one without its lowest study.
        let mut sums = vec![(0.0, 0.0); 1 << count];
        for subset in 1..sums.len() {
            let (study, rest) = (subset.trailing_zeros() as usize, subset & (subset - 1));
            let cross: f64 = iter_members(rest).map(|other| precision[[study, other]]).sum();
            let (score, information) = sums[rest];
            sums[subset] =
                (score + scores[study], information + precision[[study, study]] + 2.0 * cross);
        }
        let get_exponent = |&(score, information): &(f64, f64)| {
            0.5 * score * score / (information + prior_variance.recip())
        };
        let max_exponent = sums.iter().map(get_exponent).fold(0.0, f64::max);
        let (mut masses, mut total) = (vec![0.0; count], 0.0);
        for (subset, sum) in sums.iter().enumerate() {
            let mass = priors[subset.count_ones() as usize]
                * (get_exponent(sum) - max_exponent).exp()
                / (1.0 + prior_variance * sum.1).sqrt();
            total += mass;
            for study in iter_members(subset) {
                masses[study] += mass;
            }
        }
        masses.iter().map(|mass| mass / total).collect()
    }
}

/// The indices of the bits that are set.
fn iter_members(subset: usize) -> impl Iterator<Item = usize> {
    let remainders = std::iter::successors(Some(subset), |rest| Some(rest & rest.checked_sub(1)?));
    remainders.take_while(|&rest| rest > 0).map(|rest| rest.trailing_zeros() as usize)
}
