//! The correlation of noise between studies with overlapping samples.

use locuskit_kernels::dense::{Cholesky, compute_row_products};
use locuskit_numeric::vector;
use ndarray::{Array2, ArrayView2};

use super::stepwise::{Scan, Stepwise};
use crate::noise::NoiseSample;
use crate::prior::hyperparameters::LD_BANDS;
use crate::rows::{row, row_mut};

/// The number of variants on which the correlation is measured.
const SAMPLE_VARIANT_COUNT: usize = 128;
/// The largest mean squared difference between the correlations of two studies with shared donors,
/// as a share of the mean r².
const MAX_LD_DIFFERENCE: f32 = 0.1;

/// The residuals' correlations, on evenly spaced variants among those that most studies have.
pub(super) fn sample_noise(
    stepwise: &Stepwise<'_>,
    ids: &[usize],
    gram_indices: &[usize],
) -> NoiseSample {
    if ids.len() < 2 {
        return NoiseSample::default();
    }
    let mut typed_counts = vec![0; stepwise.runner_up.r2.len()];
    for group in &stepwise.groups {
        for (count, &is_typed) in typed_counts.iter_mut().zip(&group.group.is_typed) {
            *count += usize::from(is_typed) * group.studies.len();
        }
    }
    let max_count = typed_counts.iter().copied().max().unwrap_or(0);
    let common =
        Vec::from_iter((0..typed_counts.len()).filter(|&j| 3 * typed_counts[j] > 2 * max_count));
    let count = common.len().min(SAMPLE_VARIANT_COUNT);
    let variants = Vec::from_iter((0..count).map(|index| common[index * common.len() / count]));
    let mut residuals = Array2::from_elem((ids.len(), count), f32::NAN);
    for group in &stepwise.groups {
        for study in &group.studies {
            let scale = study.compute_variance().sqrt().recip() as f32;
            for (residual, &variant) in residuals.row_mut(study.index).iter_mut().zip(&variants) {
                if group.group.is_typed[variant] {
                    *residual = study.residuals[variant] * scale;
                }
            }
        }
    }
    let groups = stepwise.groups.iter().map(|regression| regression.group);
    let fullest =
        groups.max_by_key(|group| variants.iter().filter(|&&j| group.is_typed[j]).count());
    let ld = fullest.expect("there are studies").ld.submatrix(&variants);
    let is_similar = compare_ld(stepwise);
    let can_overlap = |t: usize, u: usize| is_similar[[gram_indices[t], gram_indices[u]]];
    NoiseSample::new(ids, &residuals, &ld).unwrap_or_default().retain_pairs(can_overlap)
}

/// For each pair of groups, whether their LD with the leads is as similar as shared donors make it.
/// Otherwise a correlation of their residuals is an artefact, and the likelihood's cross term, which
/// assumes nearly equal LD, would reward effects without bound.
fn compare_ld(stepwise: &Stepwise<'_>) -> Array2<bool> {
    let mut pairs = Vec::new();
    for lead in stepwise.leads.iter().chain([&stepwise.runner_up]) {
        let linked = (0..lead.r2.len()).filter(|&j| j != lead.variant && lead.r2[j] >= LD_BANDS[1]);
        pairs.extend(linked.map(|variant| (lead, variant)));
    }
    let select_ld =
        |group: usize| Vec::from_iter(pairs.iter().map(|(lead, j)| lead.columns[group][*j]));
    let ld = Vec::from_iter((0..stepwise.groups.len()).map(select_ld));
    Array2::from_shape_fn([ld.len(); 2], |(a, b)| {
        // A correlation is 0 where the group lacks either variant.
        let common = ld[a].iter().zip(&ld[b]).filter(|(r, s)| **r != 0.0 && **s != 0.0);
        let add = |[difference, total]: [f32; 2], (r, s): (&f32, &f32)| {
            [difference + (r - s).powi(2), total + (r * r).max(s * s)]
        };
        let [difference, total] = common.fold([0.0; 2], add);
        difference <= MAX_LD_DIFFERENCE * total
    })
}

/// The inverse of `correlation`, once the studies that have no data are made independent.
pub(super) fn compute_precision(correlation: &Array2<f64>, has_data: &[bool]) -> Array2<f32> {
    let masked = Array2::from_shape_fn(correlation.dim(), |(t, u)| {
        if t == u || (has_data[t] && has_data[u]) { correlation[[t, u]] } else { 0.0 }
    });
    let factor = Cholesky::new(masked.view()).expect("the correlations are positive definite");
    factor.inverse().as_standard_layout().mapv(|value| value as f32)
}

/// `precision` times `scores` (studies × variants). A score carries the share `get_quality` of the
/// usual information; the noise that it lacks is taken at its expectation given the other studies.
pub(super) fn weight_scores(
    precision: &Array2<f32>,
    scores: ArrayView2<'_, f32>,
    get_quality: impl Fn(usize, usize) -> f32,
) -> Array2<f32> {
    let multiply = |scores: ArrayView2<'_, f32>| {
        compute_row_products(precision.view(), scores.t().as_standard_layout().view())
    };
    let (weighted, mut filled, mut is_complete) = (multiply(scores), scores.to_owned(), true);
    for ((study, variant), score) in filled.indexed_iter_mut() {
        let missing_share = 1.0 - get_quality(study, variant);
        if missing_share > 0.5 {
            *score +=
                missing_share * (*score - weighted[[study, variant]] / precision[[study, study]]);
            is_complete = false;
        }
    }
    if is_complete { weighted } else { multiply(filled.view()) }
}

/// The scan of the residuals, each given the other studies' noise.
pub(super) fn scan_decorrelated(
    stepwise: &Stepwise<'_>,
    precision: &Array2<f32>,
    gram_indices: &[usize],
) -> Vec<f32> {
    let variant_count = stepwise.runner_up.r2.len();
    let mut residuals = Array2::zeros((gram_indices.len(), variant_count));
    for study in stepwise.groups.iter().flat_map(|group| &group.studies) {
        let scale = study.compute_variance().sqrt().recip() as f32;
        vector::axpy(scale, &study.residuals, row_mut(&mut residuals, study.index));
    }
    let get_group = |study: usize| &stepwise.groups[gram_indices[study]];
    let get_quality =
        |study: usize, variant: usize| f32::from(get_group(study).group.is_typed[variant]);
    let weighted = weight_scores(precision, residuals.view(), get_quality);
    let mut scan = Scan::new(variant_count, gram_indices.len());
    for (study, &variance) in precision.diag().iter().enumerate() {
        scan.add_study(row(&weighted, study), &get_group(study).information, variance.into());
    }
    scan.finish()
}
