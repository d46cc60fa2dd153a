//! Updates of which signals are active in one study, with that study's effects integrated out.

use rand::RngExt;

use super::chain::Chain;
use super::random::{
    OUTCOMES, is_accepted, sample_class, sample_index, sample_signed_class, weigh_outcomes,
};
use crate::prior::effects::{EffectClass, Sign};
use crate::prior::hyperparameters::LD_BANDS;

/// Stands for any class while the prior of an activity pattern is computed.
const ANY_CLASS: EffectClass = EffectClass { sign: Sign::Positive, magnitude: 0 };

impl Chain<'_> {
    /// Updates every study's activities and effects.
    pub(super) fn update_activities(&mut self) {
        let (target, count) = (self.target, self.state.len());
        if count == 0 {
            return;
        }
        self.conditional.synchronise(&self.state);
        self.weights.clear();
        self.weights.extend((0..count).map(|signal| target.compute_weight(&self.state, signal)));
        let blocks = self.list_blocks();
        self.totals.load_activities(&self.state);
        for study in 0..target.likelihood.study_count() {
            self.conditional.load(&self.state, study, |_| true);
            for signal in 0..count {
                self.update_activity(signal, study);
            }
            if !blocks.is_empty() {
                let block = &blocks[self.rng.random_range(0..blocks.len())];
                self.invert_block(block, study);
            }
            self.conditional.sample_effects(&mut self.state, &mut self.rng);
        }
        self.totals.add_sharing();
    }

    /// The sets of signals whose activities may have to change together: linked pairs and families.
    fn list_blocks(&self) -> Vec<Vec<usize>> {
        let (state, mut blocks) = (&self.state, Vec::new());
        for first in 0..state.len() {
            let is_linked =
                |&second: &usize| self.target.get_r(state, first, second).powi(2) >= LD_BANDS[0];
            blocks.extend((0..first).filter(is_linked).map(|second| vec![first, second]));
            if state.has_children(first) {
                blocks.push(state.iter_children(first).chain([first]).collect());
            }
        }
        blocks
    }

    /// Sets `proposed_weights` of `signals` to their prior weights in the current state, and returns
    /// the ratio of their product to that of `weights`.
    fn propose_weights(&mut self, is_affected: impl Fn(usize, Option<usize>) -> bool) -> f64 {
        let mut ratio = 1.0;
        self.proposed_weights.clear();
        for (index, (signal, &old)) in self.state.signals.iter().zip(&self.weights).enumerate() {
            let mut weight = old;
            if is_affected(index, signal.parent) {
                weight = self.target.compute_weight(&self.state, index);
                ratio *= weight / old;
            }
            self.proposed_weights.push(weight);
        }
        ratio.min(1e250)
    }

    /// The Gibbs update of one signal's class in one study.
    fn update_activity(&mut self, signal: usize, study: usize) {
        let (kind, old) = (self.target.get_kind(study), self.state.get_class(signal, study));
        let pattern = &self.state.signals[signal].pattern;
        let mut sign_counts = pattern.count_signs(kind);
        if let Some(class) = old {
            sign_counts[class.sign as usize] -= 1;
        }
        // The prior weight of the opposite activity, relative to the current one.
        let ratio = if old.is_some() && pattern.len() == 1 {
            0.0
        } else {
            self.state.set_class(signal, study, kind, old.xor(Some(ANY_CLASS)));
            self.propose_weights(|index, parent| index == signal || parent == Some(signal))
        };
        let (inactive, active) = if old.is_some() { (ratio, 0.5) } else { (1.0, 0.5 * ratio) };
        let ([positive, negative], kind_prior) = (sign_counts, self.target.prior.get_kind(kind));
        let prior = [
            inactive * kind_prior.compute_sign_factor(sign_counts),
            active * kind_prior.compute_sign_factor([positive + 1, negative]),
            active * kind_prior.compute_sign_factor([positive, negative + 1]),
        ];
        let evidence =
            self.target.effect_priors[study].evaluate(self.conditional.get_likelihood(signal));
        let (weights, _) =
            weigh_outcomes(prior, &evidence, self.conditional.compute_panel_gain(signal));
        let total: f64 = weights.iter().sum();
        let new = match total > 0.0 {
            true => OUTCOMES[sample_index(&weights, &mut self.rng)]
                .map(|sign| sample_class(&evidence, sign, &mut self.rng)),
            false => old,
        };
        self.set_class(signal, study, new);
        self.totals.add_draw(signal, study, new.is_some(), 1.0 - (weights[0] / total) as f32);
        if new.is_some() != old.is_some() {
            std::mem::swap(&mut self.weights, &mut self.proposed_weights);
        }
    }

    /// Proposes to invert the activity of every signal of `block` in one study. The active ones are
    /// removed first, so that an effect can move between linked signals.
    fn invert_block(&mut self, block: &[usize], study: usize) {
        let (target, kind) = (self.target, self.target.get_kind(study));
        let is_last =
            |&k: &usize| self.state.is_active(k, study) && self.state.signals[k].pattern.len() == 1;
        if block.iter().any(is_last) {
            return;
        }
        let mut old = std::mem::take(&mut self.saved_classes);
        old.clear();
        old.extend(block.iter().map(|&signal| (signal, self.state.get_class(signal, study))));
        if self.rng.random() {
            old.reverse();
        }
        let mut log_ratio = 0.0;
        for is_removal in [true, false] {
            for &(signal, _) in old.iter().filter(|(_, class)| class.is_some() == is_removal) {
                let (log_bf, evidence) = self.evaluate(signal, study);
                let new = (!is_removal).then(|| sample_signed_class(&evidence, &mut self.rng));
                let compute_sign_factor = |chain: &Self| {
                    let counts = chain.state.signals[signal].pattern.count_signs(kind);
                    target.prior.get_kind(kind).compute_sign_factor(counts)
                };
                let old_factor = compute_sign_factor(self);
                self.set_class(signal, study, new);
                log_ratio += (compute_sign_factor(self) / old_factor).ln()
                    + if is_removal { -log_bf } else { log_bf };
            }
        }
        let ratio = self.propose_weights(|index, parent| {
            block.iter().any(|&k| k == index || Some(k) == parent)
        });
        if is_accepted(log_ratio + ratio.ln(), &mut self.rng) {
            std::mem::swap(&mut self.weights, &mut self.proposed_weights);
            for &(signal, class) in &old {
                self.totals.set_activity(signal, study, class.is_none());
            }
        } else {
            for &(signal, class) in &old {
                self.set_class(signal, study, class);
            }
        }
        self.saved_classes = old;
    }
}
