//! The likelihood of one study's effects, given the other studies' effects.
//!
//! Each signal's effect has a normal prior, which is a point mass at 0 while it is inactive. The
//! scores and the information matrix have those priors integrated out, so changing one of them is
//! an update of rank one.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::random::Generator;
use super::state::State;
use crate::likelihood::Likelihood;
use crate::prior::effects::{EffectClass, EffectLikelihood, Moments};
use crate::rows::{dot, row};

/// An effect stays within this many prior standard deviations of its class's mean, so that LD which
/// contradicts the scores cannot make a chain diverge.
const MAX_DEVIATIONS: f64 = 8.0;

#[derive(Clone, Copy)]
struct Member {
    signal: usize,
    variant: usize,
    prior: Moments,
}

pub(crate) struct StudyConditional<'a> {
    likelihood: &'a Likelihood,
    study: usize,
    members: Vec<Member>,
    /// By signal: its index in `members`, if it is one.
    positions: Vec<usize>,
    scores: Vec<f64>,
    /// Members × members.
    information: Vec<f64>,
    column: Vec<f64>,
    /// If [needed](Self::needs_fitted), Gₜbₜ at each signal's variant, as signals × studies.
    fitted: Vec<f32>,
}

impl<'a> StudyConditional<'a> {
    pub(crate) fn new(likelihood: &'a Likelihood) -> Self {
        let [scores, information, column] = Default::default();
        let (members, positions, fitted) = Default::default();
        Self { likelihood, study: 0, members, positions, scores, information, column, fitted }
    }

    /// Whether studies with correlated noise may differ in their LD.
    fn needs_fitted(&self) -> bool {
        self.likelihood.precision.is_some() && self.likelihood.grams.len() > 1
    }

    /// Must be called before [`load`](Self::load) whenever the state's signals have changed.
    pub(crate) fn synchronise(&mut self, state: &State) {
        self.positions.resize(state.len(), 0);
        if self.needs_fitted() {
            self.fitted.resize(state.len() * self.likelihood.study_count(), 0.0);
            for study in 0..self.likelihood.study_count() {
                self.synchronise_study(state, study);
            }
        }
    }

    /// Must be called whenever a study's effects have changed.
    pub(super) fn synchronise_study(&mut self, state: &State, study: usize) {
        if !self.needs_fitted() {
            return;
        }
        let (gram, study_count) =
            (&self.likelihood.get_gram(study).matrix, self.likelihood.study_count());
        for fitted in self.fitted.chunks_exact_mut(study_count) {
            fitted[study] = 0.0;
        }
        for source in (0..state.len()).filter(|&source| state.is_active(source, study)) {
            let (effect, ld) =
                (state.get_effects(source)[study], row(gram, state.signals[source].variant));
            for (fitted, signal) in self.fitted.chunks_exact_mut(study_count).zip(&state.signals) {
                fitted[study] += effect * ld[signal.variant];
            }
        }
    }

    /// Selects a study, its active signals and the signals that satisfy `is_included`. No effect is
    /// integrated out yet.
    pub(super) fn load_raw(
        &mut self,
        state: &State,
        study: usize,
        is_included: impl Fn(usize) -> bool,
    ) {
        let likelihood = self.likelihood;
        self.study = study;
        self.members.clear();
        for signal in (0..state.len()).filter(|&k| state.is_active(k, study) || is_included(k)) {
            self.positions[signal] = self.members.len();
            let variant = state.signals[signal].variant;
            self.members.push(Member { signal, variant, prior: Moments::default() });
        }
        let (gram, own_precision) =
            (&likelihood.get_gram(study).matrix, likelihood.get_own_precision(study));
        let scores = row(&likelihood.weighted_scores, study);
        self.scores.clear();
        self.information.clear();
        for member in &self.members {
            let ld = row(gram, member.variant);
            self.information
                .extend(self.members.iter().map(|m| f64::from(own_precision * ld[m.variant])));
            self.scores.push(scores[member.variant].into());
        }
        let Some(precision) = &likelihood.precision else { return };
        let precision = row(precision, study);
        let sum_other_studies =
            |values: &[f32]| dot(precision, values) - own_precision * values[study];
        // The cross term has the mean of two studies' Gram matrices.
        let own_share = if self.needs_fitted() { 0.5 } else { 1.0 };
        for (index, signal) in state.signals.iter().enumerate() {
            let (weighted, ld) =
                (sum_other_studies(state.get_effects(index)), row(gram, signal.variant));
            for (score, member) in self.scores.iter_mut().zip(&self.members) {
                *score -= f64::from(own_share * weighted * ld[member.variant]);
            }
        }
        if !self.needs_fitted() {
            return;
        }
        for (score, member) in self.scores.iter_mut().zip(&self.members) {
            let fitted = &self.fitted[member.signal * precision.len()..][..precision.len()];
            *score -= f64::from(0.5 * sum_other_studies(fitted));
        }
    }

    /// [`load_raw`](Self::load_raw), with the active effects integrated over their classes.
    pub(crate) fn load(
        &mut self,
        state: &State,
        study: usize,
        is_included: impl Fn(usize) -> bool,
    ) {
        self.load_raw(state, study, is_included);
        for position in 0..self.members.len() {
            let signal = self.members[position].signal;
            self.set_class(signal, state.get_class(signal, study));
        }
    }

    pub(super) fn set_class(&mut self, signal: usize, class: Option<EffectClass>) {
        self.set_prior(signal, class.map_or_default(EffectClass::get_moments));
    }

    /// Holds a signal's effect at a value.
    pub(super) fn fix_effect(&mut self, signal: usize, effect: f32) {
        self.set_prior(signal, Moments { mean: effect.into(), variance: 0.0 });
    }

    fn set_prior(&mut self, signal: usize, prior: Moments) {
        let (position, count) = (self.positions[signal], self.members.len());
        let old = std::mem::replace(&mut self.members[position].prior, prior);
        if old == prior {
            return;
        }
        self.column.clear();
        self.column.extend_from_slice(&self.information[position * count..][..count]);
        let (shift, spread) = (prior.mean - old.mean, prior.variance - old.variance);
        let own = self.column[position].max(0.0);
        let gain = spread / (1.0 + spread * own).max(1e-12);
        let step = shift + gain * (self.scores[position] - shift * own);
        let rows = self.information.chunks_exact_mut(count).zip(&mut self.scores);
        for ((values, score), &factor) in rows.zip(&self.column) {
            *score -= step * factor;
            for (value, other) in values.iter_mut().zip(&self.column) {
                *value -= gain * factor * other;
            }
        }
    }

    /// The likelihood of a signal's effect, with the other effects integrated out. It is flat if the
    /// other signals leave no information, which LD that is not positive definite can cause.
    pub(crate) fn get_likelihood(&self, signal: usize) -> EffectLikelihood {
        let position = self.positions[signal];
        let (prior, own) =
            (self.members[position].prior, self.information[position * (self.members.len() + 1)]);
        let scale = (1.0 - prior.variance * own).recip();
        let information = own * scale;
        let score = self.scores[position] * scale + prior.mean * information;
        if (1e-6..1e6).contains(&information) && score.abs() < 1e7 {
            EffectLikelihood { score, information }
        } else {
            EffectLikelihood { score: 0.0, information: 0.0 }
        }
    }

    /// The log likelihood that a panel study gains from the activity of `signal`.
    pub(crate) fn compute_panel_gain(&self, signal: usize) -> f64 {
        let gains = &self.likelihood.panel_gains[self.study];
        if gains.is_empty() {
            return 0.0;
        }
        let others =
            self.members.iter().filter(|m| m.signal != signal && m.prior != Moments::default());
        let (others, own) =
            (others.map(|m| m.variant), self.members[self.positions[signal]].variant);
        let differences = gains.iter().map(|gains| {
            let before = gains.compute_gain(others.clone());
            f64::from(gains.combine(before, gains.gains[own]) - before)
        });
        differences.sum()
    }

    /// Samples the study's active effects jointly. The next use needs a new [`load`](Self::load).
    pub(super) fn sample_effects(&mut self, state: &mut State, rng: &mut Generator) {
        let mut remaining_count = self.members.iter().filter(|m| m.prior.variance > 0.0).count();
        for position in 0..self.members.len() {
            let Member { signal, prior, .. } = self.members[position];
            if prior.variance == 0.0 {
                continue;
            }
            let own = self.information[position * (self.members.len() + 1)];
            let deviation = (prior.variance * (1.0 - prior.variance * own).clamp(0.0, 1.0)).sqrt();
            let noise: f64 = rng.sample(StandardNormal);
            let effect = prior.mean + prior.variance * self.scores[position] + deviation * noise;
            let is_plausible =
                (effect - prior.mean).powi(2) < MAX_DEVIATIONS * MAX_DEVIATIONS * prior.variance;
            let effect = if is_plausible { effect } else { prior.mean } as f32;
            state.set_effect(signal, self.study, effect);
            remaining_count -= 1;
            if remaining_count > 0 {
                self.fix_effect(signal, effect);
            }
        }
        self.synchronise_study(state, self.study);
    }
}
