//! The birth and death of a signal that is specific to one study. It evaluates only that
//! study, so it is much cheaper than the general birth.

use std::f64::consts::LN_2;

use rand::RngExt;

use super::chain::Chain;
use super::random::{is_accepted, sample_signed_class};

impl Chain<'_> {
    pub(super) fn propose_specific_birth_or_death(&mut self) {
        if self.rng.random() {
            self.propose_specific_birth()
        } else {
            self.propose_specific_death()
        }
    }

    /// The log acceptance ratio of the birth of the last signal, whose log Bayes factor is `log_bf`.
    fn compute_specific_log_ratio(&mut self, study: usize, log_bf: f64) -> f64 {
        let (count, variant_count) = (self.state.len(), self.odd.len());
        let probability = self
            .proposals
            .specific
            .get(study * variant_count + self.state.signals[count - 1].variant);
        log_bf + LN_2 + self.compute_last_log_prior() - (probability * count as f64).ln()
    }

    fn propose_specific_birth(&mut self) {
        let index = self.proposals.specific.sample(&mut self.rng);
        let (study, variant) = (index / self.odd.len(), index % self.odd.len());
        if self.state.len() >= self.target.max_signal_count || self.state.is_occupied(variant) {
            return;
        }
        let signal = self.state.push(variant);
        self.conditional.synchronise(&self.state);
        self.conditional.load(&self.state, study, |index| index == signal);
        let (log_bf, evidence) = self.evaluate(signal, study);
        let class = sample_signed_class(&evidence, &mut self.rng);
        self.set_class(signal, study, Some(class));
        if is_accepted(self.compute_specific_log_ratio(study, log_bf), &mut self.rng) {
            self.conditional.sample_effects(&mut self.state, &mut self.rng);
            self.insert_last();
        } else {
            self.state.pop();
        }
    }

    fn propose_specific_death(&mut self) {
        let Some(signal) = self.select_childless(|pattern| pattern.len() == 1) else { return };
        let study = self.state.signals[signal].pattern.iter_active().sum();
        self.conditional.synchronise(&self.state);
        self.conditional.load(&self.state, study, |_| false);
        let (log_bf, _) = self.evaluate(signal, study);
        if is_accepted(-self.compute_specific_log_ratio(study, log_bf), &mut self.rng) {
            self.set_class(signal, study, None);
            self.conditional.sample_effects(&mut self.state, &mut self.rng);
            self.state.pop();
        } else {
            self.restore();
        }
    }
}
