//! One Markov chain. Its moves are in the sibling modules.

use rand::SeedableRng;

use super::conditional::StudyConditional;
use super::random::Generator;
use super::state::State;
use super::target::Target;
use super::totals::Totals;
use crate::likelihood::proposals::Proposals;
use crate::prior::effects::{EffectClass, EffectEvidence};

/// A sum of rows times coefficients.
pub(super) type Terms<'a> = Vec<(f32, &'a [f32])>;

pub(super) struct Chain<'a> {
    pub(super) target: &'a Target<'a>,
    pub(super) proposals: &'a Proposals,
    pub(super) state: State,
    pub(super) totals: Totals<'a>,
    pub(super) rng: Generator,
    pub(super) conditional: StudyConditional<'a>,
    /// The state before the current proposal.
    pub(super) saved: State,

    // Buffers that the moves reuse.
    pub(super) saved_classes: Vec<(usize, Option<EffectClass>)>,
    /// By signal.
    pub(super) weights: Vec<f64>,
    pub(super) proposed_weights: Vec<f64>,
    /// By candidate.
    pub(super) odd: Vec<f32>,
    pub(super) even: Vec<f32>,
    pub(super) information: Vec<f32>,
    pub(super) basis: Vec<f32>,
    pub(super) weighted_effects: Vec<f32>,
    pub(super) gram_sums: Vec<f32>,
    pub(super) terms: Terms<'a>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(target: &'a Target<'a>, state: State) -> Self {
        let variant_count = target.likelihood.variants.len();
        Self {
            target,
            proposals: &target.likelihood.proposals,
            saved: state.clone(),
            state,
            totals: Totals::new(target.likelihood),
            rng: Generator::seed_from_u64(0),
            conditional: StudyConditional::new(target.likelihood),
            saved_classes: Vec::new(),
            weights: Vec::new(),
            proposed_weights: Vec::new(),
            odd: vec![0.0; variant_count],
            even: vec![0.0; variant_count],
            information: vec![0.0; variant_count],
            basis: Vec::new(),
            weighted_effects: Vec::new(),
            gram_sums: Vec::new(),
            terms: Vec::new(),
        }
    }

    /// Sets a signal's class in the loaded `study`.
    pub(super) fn set_class(&mut self, signal: usize, study: usize, class: Option<EffectClass>) {
        self.state.set_class(signal, study, self.target.get_kind(study), class);
        self.conditional.set_class(signal, class);
    }

    /// The log Bayes factor of a signal's activity in the loaded `study`, and its terms.
    pub(super) fn evaluate(&self, signal: usize, study: usize) -> (f64, EffectEvidence) {
        let evidence =
            self.target.effect_priors[study].evaluate(self.conditional.get_likelihood(signal));
        (evidence.compute_log_bf() + self.conditional.compute_panel_gain(signal), evidence)
    }

    /// The log probability of `variant` under the proposal in `even`. It is finite, so that a chain
    /// can leave a state that the proposal does not reach.
    pub(super) fn get_log_proposal(&self, variant: usize) -> f64 {
        f64::from(self.even[variant]).max(1e-18).ln()
    }

    /// Rejects the current proposal.
    pub(super) fn restore(&mut self) {
        std::mem::swap(&mut self.state, &mut self.saved);
    }
}
