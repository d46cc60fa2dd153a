//! Each group's Gram matrix on the candidates.

use locuskit_kernels::LdOrigin;
use locuskit_numeric::vector;
use ndarray::{Array2, Zip};

use super::groups::LdGroup;
use super::imputation;
use crate::rows::{row, row_mut};

/// The ridge ε of a panel's LD, which is R + εI. Without it, two variants in perfect LD whose
/// scores differ would get large effects of opposite sign.
const PANEL_RIDGE: f32 = 0.03;
/// The ridge of a matrix from the study's own samples, which allows for rounding and missing calls.
const MATRIX_RIDGE: f32 = 0.001;
/// A ridge rewards dividing an effect b between perfect proxies by εb²/4, which is kept under this.
const MAX_RIDGE_REWARD: f32 = 3.0;

/// A group's Gram matrix on the candidates.
pub(crate) struct Gram {
    pub(crate) matrix: Array2<f32>,
    pub(crate) diagonal: Vec<f32>,
    /// By candidate: false if the group has neither its statistics nor its LD.
    pub(crate) is_observed: Vec<bool>,
}

/// Each pair's correlation in the first group that has one; `None` if the `first` group has them
/// all and its Gram matrix is its LD.
pub(super) fn compute_reference_ld(
    first: &LdGroup<'_>,
    variants: &[usize],
    matrices: &[Array2<f32>],
) -> Option<Array2<f32>> {
    let mut reference = (first.errors.is_some() || variants.iter().any(|&j| !first.is_typed[j]))
        .then(|| matrices[0].clone())?;
    for matrix in &matrices[1..] {
        if !reference.diag().iter().any(|&r| r == 0.0) {
            break;
        }
        Zip::from(&mut reference)
            .and(matrix)
            .for_each(|r, &other| *r = if *r == 0.0 { other } else { *r });
    }
    Some(reference)
}

/// Also imputes the `scores` of the group's untyped variants. `matrix` is their LD, and
/// `deviation` is that of the first member's noise, on the scale of its z-scores.
pub(super) fn create_gram(
    group: &LdGroup<'_>,
    variants: &[usize],
    leads: &[usize],
    mut matrix: Array2<f32>,
    scores: &mut Array2<f32>,
    deviation: f64,
) -> Gram {
    let is_observed = matrix.diag().iter().map(|&r| r > 0.0).collect();
    imputation::impute(group, variants, leads, &mut matrix, scores);
    let pooled =
        group.errors.and_then(|e| e.compute_likelihood(variants, matrix.view(), deviation.powi(2)));
    if let Some(pooled) = pooled {
        row_mut(scores, group.members[0]).copy_from_slice(&pooled.scores);
        matrix = pooled.gram.as_standard_layout().into_owned();
    }
    if group.is_panel() {
        imputation::limit_untyped_scores(group, variants, &matrix, scores);
    }
    let max_score =
        group.members.iter().map(|&t| vector::max_abs(row(scores, t))).fold(1.0, f32::max);
    let ridge = match group.origin {
        LdOrigin::OwnGenotypes => 0.0,
        LdOrigin::InSample => MATRIX_RIDGE,
        LdOrigin::Panel { .. } => PANEL_RIDGE,
    };
    let factor = 1.0 + ridge.min(4.0 * MAX_RIDGE_REWARD / (max_score * max_score));
    matrix.diag_mut().mapv_inplace(|value| value * factor);
    Gram { diagonal: matrix.diag().to_vec(), matrix, is_observed }
}

/// Where a study has less information on a variant than another study, the likelihood's cross terms
/// exceed what its own term allows, and an effect there could grow without bound. Adding the
/// shortfall, times the share of its noise that the other studies explain, prevents that.
pub(super) fn stabilise_grams(grams: &mut [Gram], groups: &[LdGroup<'_>], precision: &Array2<f32>) {
    let get_max = |variant: usize| {
        grams.iter().map(|gram| gram.diagonal[variant]).fold(0.0, f32::max).min(1.0)
    };
    let max_diagonal = Vec::from_iter((0..grams[0].diagonal.len()).map(get_max));
    for (gram, group) in grams.iter_mut().zip(groups) {
        let shares = group.members.iter().map(|&study| 1.0 - precision[[study, study]].recip());
        let share = shares.fold(0.0, f32::max);
        for (variant, (value, max_value)) in gram.diagonal.iter_mut().zip(&max_diagonal).enumerate()
        {
            *value += share * (max_value - *value).max(0.0);
            gram.matrix[[variant, variant]] = *value;
        }
    }
}
