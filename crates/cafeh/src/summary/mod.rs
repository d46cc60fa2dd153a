//! The results of a fit, all from the samples of one posterior.

mod clusters;

use locuskit_core_types::{Effect, Posterior};
use locuskit_kernels::compute_credible_set;
use locuskit_kernels::noise_model::CredibleSetParams;
use locuskit_numeric::order::argmax;
use locuskit_numeric::{vector, vectorised};
use ndarray::Array2;

use self::clusters::{Cluster, find_clusters};
use crate::prior::effects::EffectLikelihood;
use crate::rows::row;
use crate::sampler::Samples;
use crate::sampler::conditional::StudyConditional;
use crate::sampler::state::State;
use crate::sampler::target::Target;
use crate::studies::JointInput;
use crate::{CafehParams, Component, Draw, DrawnSignal, Fit};

/// A study's signal gets a credible set if it is at least this likely to be active.
const MIN_ACTIVITY_FOR_SET: f64 = 0.9;
/// The number of draws over which a component's effects are averaged.
const EFFECT_DRAW_COUNT: usize = 12;

pub(crate) struct Summariser<'a> {
    pub(crate) input: &'a JointInput<'a>,
    pub(crate) params: &'a CafehParams,
    pub(crate) target: &'a Target<'a>,
    pub(crate) samples: &'a Samples,
}

/// The draws in which a cluster has a signal, with that signal.
fn iter_matches<'a>(
    cluster: &'a Cluster,
    draws: &'a [State],
) -> impl Iterator<Item = (&'a State, usize)> + Clone {
    draws.iter().zip(&cluster.signals).filter_map(|(state, signal)| Some((state, (*signal)?)))
}

impl Summariser<'_> {
    pub(crate) fn create_fit(&self) -> Fit {
        let (likelihood, samples) = (self.target.likelihood, self.samples);
        let (mut posteriors, mut all_clusters) = (Vec::new(), Vec::new());
        for study in 0..likelihood.study_count() {
            let mut clusters =
                find_clusters(likelihood, &samples.draws, study, row(&samples.pip, study));
            clusters.sort_by_cached_key(|cluster| {
                std::cmp::Reverse(self.compute_strength(cluster).to_bits())
            });
            posteriors.push(self.create_posterior(study, &clusters));
            all_clusters.extend(clusters);
        }
        let p_any = samples.p_any.mapv(f64::from);
        Fit {
            posteriors,
            components: self.create_components(all_clusters),
            p_top: self.compute_top_shares() * &p_any,
            p_any,
            noise_correlation: likelihood
                .correlation
                .clone()
                .unwrap_or_else(|| Array2::eye(likelihood.study_count())),
            sweeps: samples.sweep_count,
            converged: samples.is_converged,
            diagnostics: Some(samples.diagnostics),
        }
    }

    pub(crate) fn create_draws(&self) -> Vec<Draw> {
        let likelihood = self.target.likelihood;
        let create_draw = |(index, state): (usize, &State)| {
            let create_signal = |signal: usize| DrawnSignal {
                variant: likelihood.variants[state.signals[signal].variant],
                effects: (state.get_effects(signal).iter().enumerate())
                    .map(|(study, &effect)| f64::from(effect) * self.get_unit(study))
                    .collect(),
            };
            let chain = index % self.samples.diagnostics.chain_count;
            Draw { chain, signals: (0..state.len()).map(create_signal).collect() }
        };
        self.samples.draws.iter().enumerate().map(create_draw).collect()
    }

    /// The z-score, on the scale of the input, that the sampler's effect of 1 stands for.
    fn get_unit(&self, study: usize) -> f64 {
        self.target.likelihood.deviations[study] * self.input.studies[study].scale()
    }

    /// The posterior mean of a cluster's absolute effect.
    fn compute_strength(&self, cluster: &Cluster) -> f32 {
        let matches = iter_matches(cluster, &self.samples.draws);
        let effects = matches.map(|(state, signal)| state.get_effects(signal)[cluster.study].abs());
        effects.sum::<f32>() / self.samples.draws.len() as f32
    }

    /// Values of candidates, as a vector over the locus that is 0 elsewhere.
    fn expand(&self, values: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut expanded = vec![0.0; self.input.n_variants()];
        for (candidate, value) in values {
            expanded[self.target.likelihood.variants[candidate]] = value;
        }
        expanded
    }

    fn compute_alpha(&self, cluster: &Cluster) -> Vec<f64> {
        self.expand(cluster.alpha.iter().copied().enumerate())
    }

    /// Each cluster's mean contribution to the study's scores.
    fn compute_fitted(&self, cluster: &Cluster) -> Vec<f32> {
        let (draws, gram) = (&self.samples.draws, self.target.likelihood.get_gram(cluster.study));
        let [mut means, mut fitted] = [(); 2].map(|()| vec![0.0; gram.diagonal.len()]);
        for (state, signal) in iter_matches(cluster, draws) {
            means[state.signals[signal].variant] +=
                state.get_effects(signal)[cluster.study] / draws.len() as f32;
        }
        for (variant, &mean) in means.iter().enumerate().filter(|(_, mean)| **mean != 0.0) {
            vector::axpy(mean, row(&gram.matrix, variant), &mut fitted);
        }
        fitted
    }

    fn create_posterior(&self, study: usize, clusters: &[Cluster]) -> Posterior {
        let (likelihood, CafehParams { coverage, min_purity, .. }) =
            (self.target.likelihood, self.params);
        let fitted = Vec::from_iter(clusters.iter().map(|cluster| self.compute_fitted(cluster)));
        let mut residuals = row(&likelihood.scores, study).to_vec();
        for fitted in &fitted {
            vector::axpy(-1.0, fitted, &mut residuals);
        }
        let create_effect = |(cluster, fitted): (&Cluster, &Vec<f32>)| {
            let compute_log_bf = |variant: usize| {
                let score = f64::from(residuals[variant] + fitted[variant]);
                let information = f64::from(likelihood.get_gram(study).diagonal[variant]).max(0.0);
                let evidence = self.target.effect_priors[study]
                    .evaluate(EffectLikelihood { score, information });
                (variant, evidence.compute_log_bf())
            };
            let (alpha, lbf) = (
                self.compute_alpha(cluster),
                self.expand((0..residuals.len()).map(compute_log_bf)),
            );
            // A signal that may be inactive needs more of its variants to reach the coverage.
            let level = (coverage / cluster.activity).min(coverage.midpoint(1.0));
            let set = (cluster.activity >= MIN_ACTIVITY_FOR_SET)
                .then(|| {
                    compute_credible_set(&alpha, level, *min_purity, self.input.studies[study].ld)
                })
                .flatten();
            Effect { alpha, lbf, set }
        };
        let pip =
            self.expand(row(&self.samples.pip, study).iter().map(|&pip| pip.into()).enumerate());
        let mut posterior =
            Posterior { pip, effects: clusters.iter().zip(&fitted).map(create_effect).collect() };
        let set_params =
            CredibleSetParams { prior: None, coverage: *coverage, min_purity: *min_purity };
        self.input.studies[study].add_unlinked_candidates(set_params, &mut posterior);
        posterior
    }

    /// For each pair of studies: of the draws in which they share a signal, the share in which it
    /// is the strongest of both.
    fn compute_top_shares(&self) -> Array2<f64> {
        let (draws, study_count) = (&self.samples.draws, self.target.likelihood.study_count());
        // Studies × draws: a bit for each active signal, and the bit of the strongest.
        let [mut masks, mut tops] = [(); 2].map(|()| vec![0_u64; study_count * draws.len()]);
        for (draw, state) in draws.iter().enumerate() {
            for study in 0..study_count {
                let index = study * draws.len() + draw;
                masks[index] =
                    (0..state.len()).map(|k| u64::from(state.is_active(k, study)) << k).sum();
                let sizes = (0..state.len()).map(|signal| state.get_effects(signal)[study].abs());
                tops[index] = masks[index] & 1 << argmax(sizes).unwrap_or(0);
            }
        }
        let mut shares = Array2::zeros([study_count; 2]);
        for (t, u) in (0..study_count).flat_map(|t| (0..=t).map(move |u| (t, u))) {
            let [shared_count, top_count] = [&masks, &tops].map(|bits| {
                let [a, b] = [t, u].map(|study| &bits[study * draws.len()..][..draws.len()]);
                vectorised!(_simd => a.iter().zip(b).map(|(a, b)| u64::from(a & b != 0)).sum::<u64>())
            });
            let share = top_count as f64 / shared_count.max(1) as f64;
            (shares[[t, u]], shares[[u, t]]) = (share, share);
        }
        shares
    }

    /// One component for each set of clusters that are the same signal in most draws.
    fn create_components(&self, mut clusters: Vec<Cluster>) -> Vec<Component> {
        clusters.sort_by_cached_key(|cluster| self.compute_strength(cluster).to_bits());
        let mut components = Vec::new();
        while let Some(anchor) = clusters.pop() {
            clusters.retain(|other| {
                let pairs = other.signals.iter().zip(&anchor.signals);
                let same_count = pairs.filter(|(a, b)| a.is_some() && a == b).count();
                2 * same_count < other.signals.iter().flatten().count()
            });
            components.push(self.create_component(&anchor));
        }
        components.truncate(self.params.max_components);
        components
    }

    /// The component that is, in each draw, the signal of the `anchor` cluster.
    fn create_component(&self, anchor: &Cluster) -> Component {
        let (target, study_count) = (self.target, self.target.likelihood.study_count());
        let matches = iter_matches(anchor, &self.samples.draws);
        let match_count = matches.clone().count();
        let [mut activity, mut effect, mut square, mut log_bf] =
            [(); 4].map(|()| vec![0.0; study_count]);
        for study in
            matches.clone().flat_map(|(state, signal)| state.signals[signal].pattern.iter_active())
        {
            activity[study] += 1.0;
        }
        let (mut conditional, stride) =
            (StudyConditional::new(target.likelihood), match_count.div_ceil(EFFECT_DRAW_COUNT));
        let weight = (match_count.div_ceil(stride) as f64).recip();
        for (state, signal) in matches.step_by(stride) {
            // The signal's effects move to the lead variant, so that correlated studies see them there.
            let mut state = state.clone();
            if target.likelihood.get_ld(anchor.lead)[state.signals[signal].variant] < 0.0 {
                state.negate(signal);
            }
            state.signals[signal].variant = anchor.lead;
            conditional.synchronise(&state);
            for study in 0..study_count {
                conditional.load(&state, study, |index| index == signal);
                let likelihood = conditional.get_likelihood(signal);
                let evidence = target.effect_priors[study].evaluate(likelihood);
                let (posterior, unit) =
                    (evidence.compute_posterior(likelihood), self.get_unit(study));
                effect[study] += weight * unit * posterior.mean;
                square[study] +=
                    weight * unit * unit * (posterior.mean.powi(2) + posterior.variance);
                log_bf[study] +=
                    weight * (evidence.compute_log_bf() + conditional.compute_panel_gain(signal));
            }
        }
        Component {
            alpha: self.compute_alpha(anchor),
            activity: activity
                .iter()
                .map(|count| count / match_count as f64 * anchor.activity)
                .collect(),
            effect_se: square
                .iter()
                .zip(&effect)
                .map(|(square, mean)| (square - mean * mean).max(0.0).sqrt())
                .collect(),
            effect,
            log_bf,
        }
    }
}
