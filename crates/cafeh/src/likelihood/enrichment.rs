//! The prior on variants, as each variant's enrichment over the uniform prior.

use locuskit_core_types::Prior;
use locuskit_numeric::vector;

use super::stepwise::Stepwise;
use crate::Kind;
use crate::prior::hyperparameters::{DISTANCE_RANGES, LD_BANDS};

/// The log enrichment of a variant whose prior weight is 0.
const MIN_LOG_ENRICHMENT: f32 = -80.0;
/// The number of variants on each side over which the enrichment is averaged.
const LOCAL_RADIUS: usize = DISTANCE_RANGES[1];
/// Keeps a scale finite where every prior weight is 0.
const MAX_LOCAL_SCALE: f64 = 1e6;
/// A GWAS has a signal at a lead from this χ².
const MIN_GWAS_CHI_SQUARE: f32 = 16.0;

pub(super) fn compute_log_enrichment(prior: Option<&Prior>, variant_count: usize) -> Vec<f32> {
    let compute_log = |p: &f64| ((p * variant_count as f64).ln() as f32).max(MIN_LOG_ENRICHMENT);
    prior.map_or(vec![0.0; variant_count], |prior| {
        prior.probabilities().iter().map(compute_log).collect()
    })
}

/// Lowers the enrichment around each GWAS signal until its mean over that signal is at most 1. The
/// prior describes QTLs: it may choose among the variants of a GWAS signal, but a GWAS signal in a
/// promoter is no evidence that a QTL is there.
pub(super) fn neutralise_near_gwas(
    log_enrichment: &mut [f32],
    stepwise: &Stepwise<'_>,
    kinds: &[Kind],
) {
    let mut reductions = vec![0.0_f32; log_enrichment.len()];
    for (lead, group) in
        stepwise.leads.iter().flat_map(|l| stepwise.groups.iter().map(move |g| (l, g)))
    {
        let Some(direction) = group.compute_direction(lead.variant) else { continue };
        for study in group.studies.iter().filter(|study| kinds[study.index] == Kind::Gwas) {
            let (score, variance) =
                (direction.compute_score(study), study.compute_variance() as f32);
            if score * score < MIN_GWAS_CHI_SQUARE * variance {
                continue;
            }
            let mut log_weights =
                Vec::from_iter(study.residuals.iter().zip(&direction.loadings).map(
                    |(residual, loading)| 0.5 * (residual + score * loading).powi(2) / variance,
                ));
            let log_sum = vector::log_sum_exp(&log_weights);
            vector::axpy(1.0, log_enrichment, &mut log_weights);
            let log_mean = (vector::log_sum_exp(&log_weights) - log_sum) as f32;
            for (reduction, _) in
                reductions.iter_mut().zip(&lead.r2).filter(|(_, r2)| **r2 >= LD_BANDS[0])
            {
                *reduction = reduction.max(log_mean);
            }
        }
    }
    vector::axpy(-1.0, &reductions, log_enrichment);
}

/// For each of `variants`, the reciprocal of the mean enrichment within [`LOCAL_RADIUS`] of it.
pub(super) fn compute_local_scales(log_enrichment: &[f32], variants: &[usize]) -> Vec<f32> {
    let mut enrichment = log_enrichment.to_vec();
    vector::exp_relative(&mut enrichment, 0.0);
    let compute_scale = |&variant: &usize| {
        let end = enrichment.len().min(variant + LOCAL_RADIUS + 1);
        let window = &enrichment[variant.saturating_sub(LOCAL_RADIUS)..end];
        (window.len() as f64 / vector::sum(window)).min(MAX_LOCAL_SCALE) as f32
    };
    variants.iter().map(compute_scale).collect()
}
