//! A polygenic background: a small effect at every variant.
//!
//! Effects of variance v make z ~ N(R b, R + v R²) (Cui et al. 2024). The score test of v is the
//! mean square of the residuals z − R b, and that mean square is also the factor by which v
//! inflates the variance of a typical score, or of the difference between two.

use locuskit_numeric::vector::dot;

use super::PanelNoise;
use super::selection::ForwardSelection;
use super::signals::select_leads;
use crate::Ld;

/// The conditional z² from which a variant is a signal, and no part of the background.
const MIN_SIGNAL_CHI_SQUARE: f64 = 11.0;
/// The number of columns of R from which the mean LD score is estimated.
const LD_SCORE_COLUMNS: usize = 12;
/// No more columns are read once the shrinkage factor is known to be above this.
const SATURATED_FACTOR: f64 = 0.98;
/// The prior standard deviation of v.
const EFFECT_VARIANCE_SD: f64 = 0.05;
/// Selecting the signals removes the background's largest scores too, so a small excess of the mean
/// square understates it. The inflation is 1 plus this times the square root of that excess, which
/// was fitted to simulations with v of 0 and 0.02.
const EXCESS_SCALE: f64 = 1.2;
/// Fewer variants cannot show a background.
const MIN_VARIANT_COUNT: usize = 50;
/// Under this sample size, the effects of a polygenic trait are too small to inflate the scores.
const MIN_SAMPLE_SIZE: f64 = 5_000.0;

/// The variance, at least 1, of the scores that no signal explains. `n` is the sample size.
pub(crate) fn estimate_inflation(
    scores: &[f32],
    n: Option<f64>,
    ld: &dyn Ld,
    noise: PanelNoise,
) -> f64 {
    if scores.len() < MIN_VARIANT_COUNT || n.is_some_and(|n| n < MIN_SAMPLE_SIZE) {
        return 1.0;
    }
    let mut selection = ForwardSelection::new(scores, &[]);
    let (_, explained) = select_leads(&mut selection, ld, noise, MIN_SIGNAL_CHI_SQUARE);
    let ForwardSelection { residual, variance, .. } = &selection;
    let typed = Vec::from_iter((0..scores.len()).filter(|&j| !residual[j].is_nan()));
    let (mut observed, mut expected) = (0.0, 0.0);
    for &j in &typed {
        let variance = f64::from(variance[j].max(0.0));
        observed += f64::from(residual[j]).powi(2);
        expected += variance * noise.compute_variance(explained * variance);
    }
    let ratio = observed / expected;
    if !(ratio > 1.0 && ratio.is_finite()) {
        return 1.0;
    }

    1.0 + EXCESS_SCALE * (ratio - 1.0).sqrt() * estimate_shrinkage_factor(ld, &typed)
}

/// The weight of the observed mean square against a prior mean of 1. That mean square has mean
/// 1 + v × the LD score, so few variants say little about v.
fn estimate_shrinkage_factor(ld: &dyn Ld, typed: &[usize]) -> f64 {
    let compute_factor = |ld_score: f64| {
        let sampling_variance = 2.0 * ld_score / ld.n_variants() as f64;
        let prior_variance = (EFFECT_VARIANCE_SD * ld_score).powi(2);
        prior_variance / (prior_variance + sampling_variance)
    };
    let column_count = LD_SCORE_COLUMNS.min(typed.len());
    let (mut column, mut square_sum) = (vec![0.0; ld.n_variants()], 0.0);
    for index in 0..column_count {
        ld.column(typed[(2 * index + 1) * typed.len() / (2 * column_count)], &mut column);
        square_sum += dot(&column, &column);
        // The remaining columns can only raise the factor.
        if compute_factor(square_sum / column_count as f64) > SATURATED_FACTOR {
            return compute_factor(square_sum / (index + 1) as f64);
        }
    }
    compute_factor(square_sum / column_count as f64)
}
