//! The variants that the sampler considers. Every other variant has a negligible probability, and
//! leaving it out spares its LD.

use locuskit_numeric::order::select_top_indices;
use locuskit_numeric::vector::{self, FINITE_LOG_ZERO};

use super::stepwise::{Lead, Scan, Stepwise};
use crate::prior::hyperparameters::LD_BANDS;

/// The maximum number of LD entries over all groups, at four bytes each.
const MAX_LD_ENTRIES: usize = 1 << 27;
/// A study has its own view of a lead's location from this χ².
const MIN_CHI_SQUARE: f32 = 9.0;
/// The r² with a lead from which an untyped variant may replace it.
const MIN_UNTYPED_R2: f32 = 0.5;

/// How many variants are selected.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CandidateLimits {
    /// A locus of up to this many variants is used whole.
    pub(crate) whole_locus: usize,
    /// How far a variant's log weight may be below that of a lead's whole signal.
    pub(crate) log_ratio: f32,
    /// The maximum number of variants for each other reason to select them.
    pub(crate) quota: usize,
}

pub(super) struct Candidates {
    /// Ascending.
    pub(super) variants: Vec<usize>,
    /// The distribution from which the variant of a new signal is proposed, up to a factor.
    pub(super) proposal_weights: Vec<f32>,
}

struct Selection {
    limits: CandidateLimits,
    /// Decides which variants stay if there are too many; [`FINITE_LOG_ZERO`] if not selected.
    priorities: Vec<f32>,
    proposal_weights: Vec<f32>,
}

impl Selection {
    fn add(&mut self, variant: usize, priority: f32) {
        self.priorities[variant] = self.priorities[variant].max(priority);
    }

    /// Adds the variants with the `count` largest `values`, of those at or above `min_value`.
    fn add_top(&mut self, values: &[f32], min_value: f32, count: usize) {
        let eligible = Vec::from_iter((0..values.len()).filter(|&j| values[j] >= min_value));
        let values = Vec::from_iter(eligible.iter().map(|&j| values[j]));
        for index in select_top_indices(&values, count) {
            self.add(eligible[index], -0.5 * self.limits.log_ratio);
        }
    }

    /// Adds the neighbours of `lead` that have an appreciable share of a scan's weight.
    fn add_signal(&mut self, lead: &Lead, log_weights: &[f32]) {
        let log_null = (log_weights.len() as f32).ln();
        let log_sum = vector::log_sum_exp(log_weights) as f32;
        // A signal with much evidence is never removed, so it is rarely proposed.
        let share = (1.0 + (log_sum - log_null).abs() / 4.0).powi(-2);
        for (variant, (&log_weight, &r2)) in log_weights.iter().zip(&lead.r2).enumerate() {
            let log_ratio = log_weight - log_sum.max(log_null);
            if log_ratio > -self.limits.log_ratio && r2 >= LD_BANDS[0] {
                self.add(variant, log_ratio);
                self.proposal_weights[variant] += share * (log_weight - log_sum).exp();
            }
        }
    }

    /// Adds the variants that could replace `lead`, given the other leads: in all studies, or in one.
    fn add_alternatives(&mut self, stepwise: &Stepwise<'_>, lead: &Lead, log_enrichment: &[f32]) {
        let neighbours = Vec::from_iter((0..lead.r2.len()).filter(|&j| lead.r2[j] >= LD_BANDS[0]));
        let study_count = stepwise.groups.iter().map(|group| group.studies.len()).sum();
        let mut scan = Scan::new(neighbours.len(), study_count);
        let mut study_log_ratios = vec![FINITE_LOG_ZERO; lead.r2.len()];
        let gather = |values: &[f32]| Vec::from_iter(neighbours.iter().map(|&j| values[j]));
        for group in &stepwise.groups {
            let direction = group.compute_direction(lead.variant);
            let loadings =
                direction.as_ref().map_or(vec![0.0; neighbours.len()], |d| gather(&d.loadings));
            let mut information = gather(&group.information);
            for (information, loading) in information.iter_mut().zip(&loadings) {
                *information += loading * loading;
            }
            for study in &group.studies {
                let score =
                    direction.as_ref().map_or(0.0, |direction| direction.compute_score(study));
                let (mut residuals, variance) =
                    (gather(&study.residuals), study.compute_variance());
                vector::axpy(score, &loadings, &mut residuals);
                scan.add_study(&residuals, &information, variance);
                if score * score < MIN_CHI_SQUARE * variance as f32 {
                    continue;
                }
                let (scale, resolution) = (0.5 / variance as f32, group.group.get_resolution());
                for ((&variant, residual), information) in
                    neighbours.iter().zip(residuals).zip(&information)
                {
                    let square = residual * residual / information.max(resolution);
                    let log_ratio = &mut study_log_ratios[variant];
                    *log_ratio = log_ratio.max((square - score * score) * scale);
                }
            }
        }
        let mut log_weights = vec![FINITE_LOG_ZERO; lead.r2.len()];
        for (&variant, log_weight) in neighbours.iter().zip(scan.finish()) {
            log_weights[variant] = log_weight + log_enrichment[variant];
        }
        self.add_signal(lead, &log_weights);
        self.add_top(&study_log_ratios, -0.5 * self.limits.log_ratio, self.limits.quota);
    }

    /// In each group that lacks variants, adds the closest untyped variants of `lead`, and the
    /// closest typed ones, from which those are imputed.
    fn add_tags(&mut self, stepwise: &Stepwise<'_>, lead: &Lead) {
        for (group, column) in stepwise.groups.iter().zip(&lead.columns) {
            let is_typed = &group.group.is_typed;
            let mask_r2 = |expected: bool| {
                let pairs = column.iter().zip(is_typed);
                Vec::from_iter(pairs.map(|(r, &is_typed)| r * r * f32::from(is_typed == expected)))
            };
            let untyped_r2 = mask_r2(false);
            if untyped_r2.iter().any(|&r2| r2 >= LD_BANDS[0]) {
                self.add_top(&untyped_r2, MIN_UNTYPED_R2, 2 * self.limits.quota);
                self.add_top(&mask_r2(true), LD_BANDS[0], self.limits.quota / 3);
            }
        }
    }
}

/// Selects the candidates. `background` is the scan of the residuals, and `required` are variants
/// that must be selected.
pub(super) fn select_candidates(
    stepwise: &Stepwise<'_>,
    mut background: Vec<f32>,
    log_enrichment: &[f32],
    required: impl Iterator<Item = usize>,
    limits: CandidateLimits,
) -> Candidates {
    let variant_count = background.len();
    let priority =
        if variant_count <= limits.whole_locus { -limits.log_ratio } else { FINITE_LOG_ZERO };
    // A signal in a GWAS alone has the uniform prior, so a variant may only gain from this one.
    let log_enrichment = &Vec::from_iter(log_enrichment.iter().map(|log| log.max(0.0)));
    vector::axpy(1.0, log_enrichment, &mut background);
    let mut proposal_weights = background.clone();
    vector::softmax(&mut proposal_weights);
    let mut selection =
        Selection { limits, priorities: vec![priority; variant_count], proposal_weights };
    selection.add_top(&background, FINITE_LOG_ZERO, limits.quota);
    for lead in stepwise.leads.iter().chain([&stepwise.runner_up]) {
        selection.add_signal(lead, &lead.log_weights);
    }
    for lead in &stepwise.leads {
        selection.add_alternatives(stepwise, lead, log_enrichment);
        selection.add_tags(stepwise, lead);
    }
    for variant in stepwise.leads.iter().map(|lead| lead.variant).chain(required) {
        selection.add(variant, 1.0);
    }
    let max_count = (MAX_LD_ENTRIES / stepwise.groups.len()).isqrt();
    let mut variants = select_top_indices(&selection.priorities, max_count);
    variants.retain(|&variant| selection.priorities[variant] > FINITE_LOG_ZERO);
    variants.sort_unstable();
    let proposal_weights = variants.iter().map(|&j| selection.proposal_weights[j]).collect();
    Candidates { variants, proposal_weights }
}
