//! The birth and death of a signal.
//!
//! A new signal is offered to one study after another, with that study's effects integrated out.
//! The product of the studies' marginal likelihood ratios is the importance weight of the result,
//! with correlated noise too. A death takes the same steps in reverse.

use rand::RngExt;

use super::chain::Chain;
use super::random::{
    Generator, OUTCOMES, is_accepted, sample_class, sample_index, sample_order, weigh_outcomes,
};
use super::state::State;
use crate::Kind;
use crate::prior::effects::{EffectClass, EffectEvidence};
use crate::prior::pattern::Pattern;

/// A death is rejected early from this log Bayes factor, beyond which none would be accepted.
const MAX_LOG_BF: f64 = 60.0;

/// The proposal of a new signal's activity: a Pólya urn over the [`OUTCOMES`] for each class of
/// studies. A class is a kind, divided by the activity of another signal if there is a template.
struct Urns {
    template: Option<Pattern>,
    counts: [[f64; 3]; 4],
}

impl Urns {
    /// Selects the template among the first `count` signals.
    fn sample(state: &State, count: usize, rng: &mut Generator) -> Self {
        let index = rng.random_range(0..=count + count / 2);
        Self {
            template: (index < count).then(|| state.signals[index].pattern),
            counts: [[0.0; 3]; 4],
        }
    }

    fn get_counts(&mut self, kind: Kind, study: usize) -> &mut [f64; 3] {
        let is_in_template =
            self.template.as_ref().is_some_and(|template| template.contains(study));
        &mut self.counts[2 * kind as usize + usize::from(is_in_template)]
    }

    fn compute_probabilities(&mut self, kind: Kind, study: usize) -> [f64; 3] {
        // A template is useful only if the signal follows it closely.
        let weight = if self.template.is_some() { 0.15 } else { 0.6 };
        let [inactive, positive, negative] = *self.get_counts(kind, study);
        let active =
            (positive + negative + weight) / (inactive + positive + negative + 2.0 * weight);
        let share = (positive + 0.5) / (positive + negative + 1.0);
        [1.0 - active, active * share, active * (1.0 - share)]
    }
}

/// A new signal's [`OUTCOMES`] in one study.
struct Outcomes {
    evidence: EffectEvidence,
    /// Under the urn.
    probabilities: [f64; 3],
    /// Proportional to the posterior.
    weights: [f64; 3],
    /// The log Bayes factor, averaged over the outcomes.
    log_bf: f64,
}

fn get_outcome(class: Option<EffectClass>) -> usize {
    class.map_or(0, |class| 1 + class.sign as usize)
}

impl Chain<'_> {
    pub(super) fn propose_birth_or_death(&mut self) {
        if self.rng.random() { self.propose_birth() } else { self.propose_death() }
    }

    /// The log of the ratio of the last signal's prior to the probability of proposing its variant
    /// and then selecting it. Its parent is summed over, and `weights` holds those terms.
    pub(super) fn compute_birth_log_ratio(&mut self) -> f64 {
        let variant = self.state.signals[self.state.len() - 1].variant;
        self.compute_last_log_prior()
            - (self.proposals.shared.get(variant) * self.state.len() as f64).ln()
    }

    /// Loads `study`, where `signal` is inactive, and weighs its outcomes under the `urns`.
    fn weigh_study(&mut self, signal: usize, study: usize, urns: &mut Urns) -> Outcomes {
        self.conditional.load(&self.state, study, |index| index == signal);
        let evidence =
            self.target.effect_priors[study].evaluate(self.conditional.get_likelihood(signal));
        let probabilities = urns.compute_probabilities(self.target.get_kind(study), study);
        let (weights, log_unit) =
            weigh_outcomes(probabilities, &evidence, self.conditional.compute_panel_gain(signal));
        let log_bf = weights.iter().sum::<f64>().ln() + log_unit;
        Outcomes { evidence, probabilities, weights, log_bf }
    }

    fn propose_birth(&mut self) {
        let (target, variant) = (self.target, self.proposals.shared.sample(&mut self.rng));
        if self.state.len() >= target.max_signal_count || self.state.is_occupied(variant) {
            return;
        }
        self.saved.clone_from(&self.state);
        let (signal, mut log_ratio) = (self.state.push(variant), 0.0);
        let mut urns = Urns::sample(&self.state, signal, &mut self.rng);
        self.conditional.synchronise(&self.state);
        for study in sample_order(target.likelihood.study_count(), &mut self.rng) {
            let Outcomes { evidence, probabilities, weights, log_bf } =
                self.weigh_study(signal, study, &mut urns);
            let outcome = sample_index(&weights, &mut self.rng);
            log_ratio += log_bf - probabilities[outcome].ln();
            urns.get_counts(target.get_kind(study), study)[outcome] += 1.0;
            if let Some(sign) = OUTCOMES[outcome] {
                let class = Some(sample_class(&evidence, sign, &mut self.rng));
                self.set_class(signal, study, class);
                self.conditional.sample_effects(&mut self.state, &mut self.rng);
            }
        }
        let is_empty = self.state.signals[signal].pattern.is_empty();
        if !is_empty && is_accepted(log_ratio + self.compute_birth_log_ratio(), &mut self.rng) {
            self.insert_last();
        } else {
            self.restore();
        }
    }

    fn propose_death(&mut self) {
        let target = self.target;
        let Some(signal) = self.select_childless(|_| true) else { return };
        let mut urns = Urns::sample(&self.state, signal, &mut self.rng);
        for study in 0..target.likelihood.study_count() {
            urns.get_counts(target.get_kind(study), study)
                [get_outcome(self.state.get_class(signal, study))] += 1.0;
        }
        let (mut log_ratio, mut log_bf) = (self.compute_birth_log_ratio(), 0.0);
        self.conditional.synchronise(&self.state);
        for study in sample_order(target.likelihood.study_count(), &mut self.rng) {
            let (kind, old) = (target.get_kind(study), self.state.get_class(signal, study));
            self.state.set_class(signal, study, kind, None);
            urns.get_counts(kind, study)[get_outcome(old)] -= 1.0;
            let outcomes = self.weigh_study(signal, study, &mut urns);
            log_bf += outcomes.log_bf;
            log_ratio -= outcomes.probabilities[get_outcome(old)].ln();
            if log_bf > MAX_LOG_BF {
                return self.restore();
            }
            if old.is_some() {
                self.conditional.sample_effects(&mut self.state, &mut self.rng);
            }
        }
        if is_accepted(-log_ratio - log_bf, &mut self.rng) {
            self.state.pop()
        } else {
            self.restore()
        }
    }
}
