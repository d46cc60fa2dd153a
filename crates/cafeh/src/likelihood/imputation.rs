//! Variants that a study lacks.
//!
//! The data of typed variants O depend on an untyped variant j only through its projection on
//! them. So j is replaced by that projection, whose score is R_jO R_OO⁻¹ z_O and whose squared
//! length q = R_jO R_OO⁻¹ R_Oj is the share of the usual information that it carries.

use locuskit_kernels::dense::compute_row_products;
use locuskit_numeric::order::argmax;
use locuskit_numeric::vector;
use ndarray::{Array2, Axis};

use super::groups::LdGroup;
use crate::rows::{row, row_mut};

/// The maximum number of typed variants that the others are projected on, beside the leads' tags.
const MAX_ANCHORS: usize = 96;
/// A panel's errors grow with that number.
const MAX_PANEL_ANCHORS: usize = 16;
/// The number of further typed variants that are chosen to tag each lead.
const TAGS_PER_LEAD: usize = 4;

/// With a panel, a projection with a smaller q is shrunk in proportion. It is then largely made of
/// chance correlations, through which a large enough effect could explain any association.
const RELIABLE_QUALITY: f32 = 0.9;

/// A pivoted Cholesky factor of a Gram matrix, whose pivots are the anchors.
struct Projection<'a> {
    gram: &'a Array2<f32>,
    anchors: Vec<usize>,
    /// Anchors × candidates.
    loadings: Array2<f32>,
    /// q.
    quality: Vec<f32>,
}

impl Projection<'_> {
    /// The variance of a variant that the anchors leave.
    fn get_remainder(&self, variant: usize) -> f32 {
        self.gram[[variant, variant]] - self.quality[variant]
    }

    /// The covariances of a variant with the others that the anchors leave.
    fn compute_residual_row(&self, variant: usize) -> Vec<f32> {
        let mut values = row(self.gram, variant).to_vec();
        for index in 0..self.anchors.len() {
            vector::axpy(-self.loadings[[index, variant]], row(&self.loadings, index), &mut values);
        }
        values
    }

    fn add_anchor(&mut self, anchor: usize) {
        let (mut loadings, norm) =
            (self.compute_residual_row(anchor), self.get_remainder(anchor).sqrt());
        for (loading, quality) in loadings.iter_mut().zip(&mut self.quality) {
            // The bound holds for any valid LD.
            let limit = (1.0 - *quality).max(0.0).sqrt();
            *loading = (*loading / norm).clamp(-limit, limit);
            *quality += *loading * *loading;
        }
        loadings[anchor] = norm;
        self.loadings.push_row(loadings[..].into()).expect("a value for each candidate");
        self.anchors.push(anchor);
    }
}

/// Replaces the untyped candidates with their projections, in the group's `gram` matrix and in its
/// members' rows of `scores`. The `leads` are the candidates that matter most.
pub(super) fn impute(
    group: &LdGroup<'_>,
    variants: &[usize],
    leads: &[usize],
    gram: &mut Array2<f32>,
    scores: &mut Array2<f32>,
) {
    let (mut typed, untyped): (Vec<usize>, Vec<usize>) =
        (0..variants.len()).partition(|&j| group.is_typed[variants[j]]);
    if untyped.iter().all(|&j| gram[[j, j]] == 0.0) {
        return;
    }
    // The strongest variants come first, so that their perfect proxies get their scores exactly.
    let get_strength = |j| group.members.iter().map(|&t| scores[[t, j]].abs()).fold(0.0, f32::max);
    let strengths = Vec::from_iter((0..variants.len()).map(get_strength));
    typed.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));

    let (max_count, resolution) =
        (if group.is_panel() { MAX_PANEL_ANCHORS } else { MAX_ANCHORS }, group.get_resolution());
    let (loadings, quality) = (Array2::zeros((0, variants.len())), vec![0.0; variants.len()]);
    let mut projection = Projection { gram, anchors: Vec::new(), loadings, quality };
    for &anchor in &typed {
        if projection.get_remainder(anchor) >= resolution && projection.anchors.len() < max_count {
            projection.add_anchor(anchor);
        }
    }
    for &lead in std::iter::repeat_n(leads, TAGS_PER_LEAD).flatten() {
        let covariances = projection.compute_residual_row(lead);
        let get_gain = |&j: &usize| match projection.get_remainder(j) {
            remainder if remainder >= resolution => covariances[j].powi(2) / remainder,
            _ => 0.0,
        };
        let best = argmax(typed.iter().map(get_gain)).map(|index| typed[index]);
        if let Some(anchor) = best.filter(|anchor| get_gain(anchor) >= 0.2 * resolution) {
            projection.add_anchor(anchor);
        }
    }
    let Projection { anchors, mut loadings, mut quality, .. } = projection;
    if group.is_panel() {
        for &j in &untyped {
            let reliability = (quality[j] / RELIABLE_QUALITY).min(1.0);
            loadings.column_mut(j).mapv_inplace(|loading| loading * reliability);
            quality[j] *= reliability * reliability;
        }
    }

    for &study in &group.members {
        let (scores, mut imputed) = (row_mut(scores, study), vec![0.0; variants.len()]);
        for (index, &anchor) in anchors.iter().enumerate() {
            let loadings = row(&loadings, index);
            vector::axpy(
                (scores[anchor] - imputed[anchor]) / loadings[anchor],
                loadings,
                &mut imputed,
            );
        }
        for &j in &untyped {
            scores[j] = imputed[j];
        }
    }
    let by_variant = loadings.t().as_standard_layout().into_owned();
    let projected =
        compute_row_products(by_variant.select(Axis(0), &untyped).view(), by_variant.view());
    for (index, &j) in untyped.iter().enumerate() {
        row_mut(gram, j).copy_from_slice(row(&projected, index));
    }
    for &i in &typed {
        let values = row_mut(gram, i);
        for (index, &j) in untyped.iter().enumerate() {
            values[j] = projected[[index, i]];
        }
    }
}

/// A panel's error grows with the signal, and must not lift an untyped variant above all typed ones.
pub(super) fn limit_untyped_scores(
    group: &LdGroup<'_>,
    variants: &[usize],
    gram: &Array2<f32>,
    scores: &mut Array2<f32>,
) {
    let (typed, untyped): (Vec<usize>, Vec<usize>) =
        (0..variants.len()).partition(|&j| group.is_typed[variants[j]]);
    let deviations = gram.diag().mapv(|information| information.max(1e-12).sqrt());
    for &study in &group.members {
        let scores = row_mut(scores, study);
        let max_z = typed.iter().map(|&j| scores[j].abs() / deviations[j]).fold(0.0, f32::max);
        for &j in &untyped {
            scores[j] = scores[j].clamp(-max_z * deviations[j], max_z * deviations[j]);
        }
    }
}
