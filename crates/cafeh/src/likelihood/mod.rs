//! The likelihood of the default model, on the candidate variants of a locus.
//!
//! Study t has scores zₜ and a Gram matrix Gₜ, both in units of its noise, and Λ is the inverse of
//! the studies' noise correlation. The log likelihood of effects b is
//! Σₜᵤ Λₜᵤ (bₜ′zᵤ − bₜ′(Gₜ + Gᵤ)bᵤ / 4), plus the [gains](panel) of studies with a reference panel.

pub(crate) mod candidates;
mod enrichment;
mod gram;
mod groups;
mod imputation;
mod overlap;
mod panel;
pub(crate) mod proposals;
mod regression;
mod stepwise;

use ndarray::Array2;

use self::candidates::{CandidateLimits, Candidates, select_candidates};
use self::gram::{Gram, compute_reference_ld, create_gram, stabilise_grams};
use self::groups::{LdGroup, group_by_ld};
use self::panel::{PanelFit, PanelGains};
use self::proposals::Proposals;
use self::regression::GroupRegression;
use self::stepwise::Stepwise;
use crate::noise::{NoiseSample, PooledNoise};
use crate::prior::VariantCounts;
use crate::rows::{row, row_mut};
use crate::studies::JointInput;

/// A lead of the stepwise regression.
pub(crate) struct InitialSignal {
    /// An index into the candidates.
    pub(crate) variant: usize,
    /// Each study's score, given the other leads.
    pub(crate) scores: Vec<f32>,
}

/// One locus, reduced to its candidate variants.
pub(crate) struct Likelihood {
    /// Each candidate's index in the locus, ascending.
    pub(crate) variants: Vec<usize>,
    /// The same indices, for vector instructions.
    pub(crate) positions: Vec<f32>,
    /// z, as studies × candidates.
    pub(crate) scores: Array2<f32>,
    /// Λz.
    pub(crate) weighted_scores: Array2<f32>,
    pub(crate) grams: Vec<Gram>,
    /// Each study's index into `grams`.
    pub(crate) gram_indices: Vec<usize>,
    /// The candidates' correlations for the prior, where they differ from the first Gram matrix.
    reference_ld: Option<Array2<f32>>,
    /// `None` if the studies' noise is independent.
    pub(crate) correlation: Option<Array2<f64>>,
    /// Λ, likewise.
    pub(crate) precision: Option<Array2<f32>>,
    /// By study.
    pub(crate) panel_gains: Vec<Vec<PanelGains>>,
    /// Each study's noise standard deviation, on the scale of its input.
    pub(crate) deviations: Vec<f64>,
    pub(crate) noise_sample: NoiseSample,
    /// The log of each candidate's QTL prior over the uniform prior.
    pub(crate) log_enrichment: Vec<f32>,
    /// The reciprocal of the mean enrichment around each candidate. It multiplies the enrichment of
    /// a child near its parent, so that the prior on variants places children and adds none.
    pub(crate) local_scales: Vec<f32>,
    pub(crate) variant_counts: VariantCounts,
    pub(crate) proposals: Proposals,
    pub(crate) initial_signals: Vec<InitialSignal>,
}

/// What [`Likelihood::new`] needs beside the studies.
pub(crate) struct LikelihoodOptions<'a> {
    pub(crate) noise: &'a PooledNoise,
    pub(crate) limits: CandidateLimits,
    pub(crate) max_lead_count: usize,
    /// Variants that must be candidates.
    pub(crate) required: &'a [usize],
}

/// The regressions over the whole locus, and the noise that they leave.
struct LocusRegression<'a> {
    stepwise: Stepwise<'a>,
    /// By study, like the next two fields: its index into the groups.
    gram_indices: Vec<usize>,
    panel_fits: Vec<Option<PanelFit>>,
    deviations: Vec<f64>,
    noise_sample: NoiseSample,
    correlation: Option<Array2<f64>>,
    precision: Option<Array2<f32>>,
}

impl<'a> LocusRegression<'a> {
    fn new(
        input: &JointInput<'_>,
        groups: &'a [LdGroup<'a>],
        options: &LikelihoodOptions<'_>,
    ) -> Self {
        let (studies, design) = (&input.studies, &input.design);
        let mut gram_indices = vec![0; studies.len()];
        for (index, group) in groups.iter().enumerate() {
            for &study in &group.members {
                gram_indices[study] = index;
            }
        }
        let fit_panel = |study: usize| PanelFit::new(&groups[gram_indices[study]], study, studies);
        let panel_fits = Vec::from_iter((0..studies.len()).map(fit_panel));
        let get_panel = |study: usize| panel_fits[study].as_ref().map(|fit| fit.panel);
        let regressions =
            groups.iter().map(|g| GroupRegression::new(g, &g.members, studies, get_panel));
        let stepwise = Stepwise::run(regressions.collect(), options.max_lead_count);

        let mut deviations = vec![1.0; studies.len()];
        for study in stepwise.groups.iter().flat_map(|group| &group.studies) {
            let variance = panel_fits[study.index]
                .as_ref()
                .map_or(study.compute_variance(), |fit| fit.variance);
            deviations[study.index] = variance.sqrt();
        }
        let (noise_sample, correlation) = if let Some(known) = input.noise_correlation {
            (NoiseSample::default(), Some(known.clone()))
        } else {
            let sample = overlap::sample_noise(&stepwise, &design.ids, &gram_indices);
            let estimate = options.noise.estimate_at_locus(&design.ids, &design.kinds, &sample);
            (sample, estimate)
        };
        let has_data =
            Vec::from_iter(gram_indices.iter().map(|&g| groups[g].is_typed.contains(&true)));
        let precision = correlation.as_ref().map(|c| overlap::compute_precision(c, &has_data));
        Self {
            stepwise,
            gram_indices,
            panel_fits,
            deviations,
            noise_sample,
            correlation,
            precision,
        }
    }

    fn select_candidates(
        &self,
        log_enrichment: &[f32],
        options: &LikelihoodOptions<'_>,
    ) -> Candidates {
        let stepwise = &self.stepwise;
        let background = match &self.precision {
            Some(precision) => overlap::scan_decorrelated(stepwise, precision, &self.gram_indices),
            None => stepwise.runner_up.log_weights.clone(),
        };
        let panel_leads = self.panel_fits.iter().flatten().flat_map(|fit| &fit.signals);
        let required =
            panel_leads.map(|signal| signal.variant).chain(options.required.iter().copied());
        select_candidates(stepwise, background, log_enrichment, required, options.limits)
    }

    /// Studies × `variants`, in units of each study's noise.
    fn select_scores(&self, variants: &[usize]) -> Array2<f32> {
        let mut scores = Array2::zeros((self.deviations.len(), variants.len()));
        for study in self.stepwise.groups.iter().flat_map(|group| &group.studies) {
            for (score, &variant) in row_mut(&mut scores, study.index).iter_mut().zip(variants) {
                *score = study.scores[variant] / self.deviations[study.index] as f32;
            }
        }
        scores
    }
}

impl Likelihood {
    pub(crate) fn new(input: &JointInput<'_>, options: &LikelihoodOptions<'_>) -> Self {
        let groups = group_by_ld(&input.studies);
        let regression = LocusRegression::new(input, &groups, options);
        let mut log_enrichment =
            enrichment::compute_log_enrichment(input.prior, input.n_variants());
        if input.prior.is_some() {
            enrichment::neutralise_near_gwas(
                &mut log_enrichment,
                &regression.stepwise,
                &input.design.kinds,
            );
        }
        let candidates = regression.select_candidates(&log_enrichment, options);
        let (variants, mut scores) =
            (&candidates.variants, regression.select_scores(&candidates.variants));
        let LocusRegression {
            stepwise,
            gram_indices,
            panel_fits,
            deviations,
            noise_sample,
            correlation,
            precision,
        } = regression;

        let matrices = Vec::from_iter(groups.iter().map(|group| group.select_ld(variants)));
        let leads = stepwise.leads.iter().chain([&stepwise.runner_up]);
        let leads =
            Vec::from_iter(leads.filter_map(|lead| variants.binary_search(&lead.variant).ok()));
        let reference_ld = compute_reference_ld(&groups[0], variants, &matrices);
        let create_gram = |(group, matrix): (&LdGroup<'_>, _)| {
            let study = group.members[0];
            let deviation = deviations[study] * input.studies[study].scale();
            create_gram(group, variants, &leads, matrix, &mut scores, deviation)
        };
        let mut grams = Vec::from_iter(groups.iter().zip(matrices).map(create_gram));
        let compute_gains = |(study, fit): (usize, &Option<PanelFit>)| {
            let (scores, gram) = (row(&scores, study), &grams[gram_indices[study]].matrix);
            fit.as_ref().map_or_default(|fit| fit.compute_gains(variants, scores, gram))
        };
        let panel_gains = panel_fits.iter().enumerate().map(compute_gains).collect();
        let weighted_scores = precision.as_ref().map_or_else(
            || scores.clone(),
            |precision| {
                let get_quality = |study: usize, j: usize| grams[gram_indices[study]].diagonal[j];
                overlap::weight_scores(precision, scores.view(), get_quality)
            },
        );
        if let Some(precision) = &precision {
            stabilise_grams(&mut grams, &groups, precision);
        }
        Self {
            panel_gains,
            weighted_scores,
            log_enrichment: variants.iter().map(|&variant| log_enrichment[variant]).collect(),
            local_scales: enrichment::compute_local_scales(&log_enrichment, variants),
            variant_counts: VariantCounts {
                total: input.n_variants(),
                bands: stepwise.count_neighbours(),
            },
            proposals: Proposals::new(&stepwise, &candidates, &deviations),
            initial_signals: list_initial_signals(&stepwise, variants, &deviations),
            positions: variants.iter().map(|&variant| variant as f32).collect(),
            variants: candidates.variants,
            scores,
            grams,
            gram_indices,
            reference_ld,
            correlation,
            precision,
            deviations,
            noise_sample,
        }
    }

    pub(crate) fn study_count(&self) -> usize {
        self.gram_indices.len()
    }

    pub(crate) fn get_gram(&self, study: usize) -> &Gram {
        &self.grams[self.gram_indices[study]]
    }

    /// Whether a study has any data on a candidate. If not, as when it is monomorphic there, its
    /// activity follows from the prior alone, so no result counts it.
    pub(crate) fn is_observed(&self, study: usize, variant: usize) -> bool {
        self.get_gram(study).is_observed[variant]
    }

    /// A candidate's correlations with the others, for the prior and for orienting effects.
    pub(crate) fn get_ld(&self, variant: usize) -> &[f32] {
        row(self.reference_ld.as_ref().unwrap_or(&self.grams[0].matrix), variant)
    }

    /// Λₜₜ.
    pub(crate) fn get_own_precision(&self, study: usize) -> f32 {
        self.precision.as_ref().map_or(1.0, |precision| precision[[study, study]])
    }
}

fn list_initial_signals(
    stepwise: &Stepwise<'_>,
    variants: &[usize],
    deviations: &[f64],
) -> Vec<InitialSignal> {
    let create_signal = |lead: usize| {
        let mut scores = vec![0.0; deviations.len()];
        for group in &stepwise.groups {
            let Some(direction) = group.compute_direction(lead) else { continue };
            for study in &group.studies {
                scores[study.index] =
                    direction.compute_score(study) / deviations[study.index] as f32;
            }
        }
        Some(InitialSignal { variant: variants.binary_search(&lead).ok()?, scores })
    };
    stepwise.leads.iter().filter_map(|lead| create_signal(lead.variant)).collect()
}
