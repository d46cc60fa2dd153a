//! The posterior that the chains sample: a locus's prior and likelihood.

use locuskit_numeric::vector;

use super::state::{Signal, State};
use crate::Kind;
use crate::likelihood::Likelihood;
use crate::prior::effects::EffectPrior;
use crate::prior::pattern::Pattern;
use crate::prior::{LocusPrior, Proximity};
use crate::rows::row;

pub(crate) struct Target<'a> {
    pub(crate) likelihood: &'a Likelihood,
    pub(crate) prior: LocusPrior<'a>,
    /// By study.
    pub(crate) effect_priors: Vec<EffectPrior>,
    pub(crate) max_signal_count: usize,
    /// Each candidate's prior over the uniform prior, for a signal that is active in a QTL study.
    enrichment: Vec<f64>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(
        likelihood: &'a Likelihood,
        prior: LocusPrior<'a>,
        max_signal_count: usize,
    ) -> Self {
        let studies = prior.design.kinds.iter().zip(&prior.design.ids);
        let weights =
            studies.map(|(&kind, &id)| prior.hyperparameters.get_effect_weights(kind, id));
        let create_effect_prior = |(study, weights)| {
            EffectPrior::new(weights).truncate(vector::max_abs(row(&likelihood.scores, study)))
        };
        Self {
            likelihood,
            effect_priors: weights.enumerate().map(create_effect_prior).collect(),
            prior,
            max_signal_count,
            enrichment: likelihood.log_enrichment.iter().map(|&log| f64::from(log).exp()).collect(),
        }
    }

    pub(crate) fn get_kind(&self, study: usize) -> Kind {
        self.prior.design.kinds[study]
    }

    /// Deactivates each signal in the studies that do not [observe](Likelihood::is_observed) it.
    pub(crate) fn remove_unobserved_effects(&self, state: &mut State) {
        for index in 0..state.len() {
            let Signal { variant, pattern, .. } = state.signals[index];
            for study in pattern.iter_active().filter(|&t| !self.likelihood.is_observed(t, variant))
            {
                state.set_class(index, study, self.get_kind(study), None);
            }
        }
    }

    /// The correlation of two signals' variants.
    pub(crate) fn get_r(&self, state: &State, a: usize, b: usize) -> f32 {
        self.likelihood.get_ld(state.signals[a].variant)[state.signals[b].variant]
    }

    pub(crate) fn get_proximity(&self, state: &State, a: usize, b: usize) -> Proximity {
        let [first, second] = [a, b].map(|k| self.likelihood.variants[state.signals[k].variant]);
        Proximity::new(self.get_r(state, a, b), first.abs_diff(second))
    }

    fn get_enrichment(&self, state: &State, signal: usize) -> f64 {
        let signal = &state.signals[signal];
        if signal.pattern.count(Kind::Qtl) > 0 { self.enrichment[signal.variant] } else { 1.0 }
    }

    /// A signal's weight as a child of `parent`, or as a root, before its enrichment.
    /// `rate` is that of its pattern.
    fn compute_placed_weight(
        &self,
        state: &State,
        signal: usize,
        rate: f64,
        parent: Option<usize>,
    ) -> f64 {
        let child = &state.signals[signal];
        let Some(parent) = parent else {
            return self.prior.compute_root_weight(&child.pattern, rate);
        };
        let (proximity, parent) =
            (self.get_proximity(state, parent, signal), &state.signals[parent]);
        let [min_scale, max_scale] = get_local_scale_limits(&child.pattern, &parent.pattern);
        let scales = &self.likelihood.local_scales;
        let scale = scales[child.variant].min(scales[parent.variant]).clamp(min_scale, max_scale);
        self.prior
            .compute_child_weights(&child.pattern, rate, &parent.pattern)
            .get(proximity, scale.into())
    }

    /// A signal's prior weight, without its signs.
    pub(super) fn compute_weight(&self, state: &State, signal: usize) -> f64 {
        let Signal { pattern, parent, .. } = &state.signals[signal];
        self.compute_placed_weight(state, signal, self.prior.compute_rate(pattern), *parent)
            * self.get_enrichment(state, signal)
    }

    /// Sets `weights` to those of a childless signal with each eligible root as its parent, and at
    /// its own index to its weight as a root.
    pub(super) fn compute_parent_weights(
        &self,
        state: &State,
        signal: usize,
        weights: &mut Vec<f64>,
        is_eligible: impl Fn(usize) -> bool,
    ) {
        let pattern = &state.signals[signal].pattern;
        let (rate, enrichment) =
            (self.prior.compute_rate(pattern), self.get_enrichment(state, signal));
        weights.clear();
        for (index, other) in state.signals.iter().enumerate() {
            let weight = if index == signal {
                self.compute_placed_weight(state, signal, rate, None)
            } else if other.parent.is_none() && is_eligible(index) {
                self.compute_placed_weight(state, signal, rate, Some(index))
            } else {
                0.0
            };
            weights.push(weight * enrichment);
        }
    }

    /// The terms of the log prior that depend on `signal`: its own, and those of its children.
    pub(super) fn compute_local_log_prior(&self, state: &State, signal: usize) -> f64 {
        let signals = state.iter_children(signal).chain([signal]);
        signals.map(|index| self.compute_weight(state, index).ln()).sum::<f64>()
            + self.prior.compute_log_sign_probability(&state.signals[signal].pattern)
    }
}

/// The limits of a child's [local scale](Likelihood::local_scales). The prior on variants does not
/// apply to a GWAS child, and a GWAS parent cannot raise it for a QTL child.
pub(super) fn get_local_scale_limits(child: &Pattern, parent: &Pattern) -> [f32; 2] {
    match [child, parent].map(Pattern::get_primary_kind) {
        [Kind::Gwas, _] => [1.0, 1.0],
        [Kind::Qtl, Kind::Gwas] => [0.0, 1.0],
        [Kind::Qtl, Kind::Qtl] => [0.0, f32::MAX],
    }
}
