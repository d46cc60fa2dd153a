//! The replacement of one signal by two in the same studies, and the reverse.
//!
//! A variant that tags two causal variants can be the strongest of all. Neither of the two improves
//! much on it alone, so a birth followed by a relocation would seldom find them.

use std::f64::consts::LN_2;

use rand::RngExt;

use super::chain::Chain;
use super::random::{is_accepted, sample_order, sample_signed_class, sample_variant};
use crate::prior::pattern::Pattern;

/// The smallest |r| between a signal and the first variant of a pair that replaces it.
const MIN_CORRELATION: f32 = 0.2;

impl Chain<'_> {
    pub(super) fn propose_division_or_fusion(&mut self) {
        if self.rng.random() { self.propose_division() } else { self.propose_fusion() }
    }

    /// In each study of `pattern`, deactivates the `removed` signals and then activates the `added`
    /// ones. Returns the log of the likelihood ratio over the ratio of proposing the signs.
    fn replace_signals(&mut self, pattern: &Pattern, removed: &[usize], added: &[usize]) -> f64 {
        let (target, mut log_ratio) = (self.target, 0.0);
        self.conditional.synchronise(&self.state);
        for study in sample_order(target.likelihood.study_count(), &mut self.rng)
            .filter(|&t| pattern.contains(t))
        {
            self.conditional.load(&self.state, study, |index| added.contains(&index));
            for (index, &signal) in removed.iter().chain(added).enumerate() {
                let is_added = index >= removed.len();
                let (log_bf, evidence) = self.evaluate(signal, study);
                let class = is_added.then(|| sample_signed_class(&evidence, &mut self.rng));
                self.set_class(signal, study, class);
                log_ratio += if is_added { log_bf + LN_2 } else { -log_bf - LN_2 };
            }
            self.conditional.sample_effects(&mut self.state, &mut self.rng);
        }
        log_ratio
    }

    /// The signals other than the last that are active in the same studies as the last.
    fn iter_twins(&self) -> impl Iterator<Item = usize> + Clone {
        let (last, others) = self.state.signals.split_last().expect("there is a signal");
        (0..others.len()).filter(|&index| others[index].pattern.has_same_studies(&last.pattern))
    }

    /// The terms of the log acceptance ratio that belong to the state in which `signal` and the last
    /// signal are two. `weights` receives the last one's parent weights.
    fn compute_divided_log_weight(&mut self, signal: usize) -> f64 {
        self.target.compute_local_log_prior(&self.state, signal)
            + self.compute_birth_log_ratio()
            + ((self.state.len() - 1) as f64 / self.iter_twins().count() as f64).ln()
    }

    fn propose_division(&mut self) {
        let (target, count, first) =
            (self.target, self.state.len(), self.proposals.shared.sample(&mut self.rng));
        if count == 0 || count >= target.max_signal_count || self.state.is_occupied(first) {
            return;
        }
        let signal = self.rng.random_range(0..count);
        let (pattern, old_variant) =
            (self.state.signals[signal].pattern, self.state.signals[signal].variant);
        if !self.can_divide(old_variant, first) {
            return;
        }
        self.compute_relocation_proposal(signal, count, None);
        let mut log_ratio = self.get_log_proposal(old_variant)
            - target.compute_local_log_prior(&self.state, signal);
        self.compute_relocation_proposal(signal, count, Some(first));
        let second = sample_variant(&self.even, 1.0, &mut self.rng);
        if second == first || (second != old_variant && self.state.is_occupied(second)) {
            return;
        }
        log_ratio -= self.get_log_proposal(second);
        self.saved.clone_from(&self.state);
        let (new, moved) = (self.state.push(first), self.state.push(second));
        log_ratio += self.replace_signals(&pattern, &[signal], &[new, moved]);
        self.state.swap_contents(signal, moved);
        self.state.pop();
        if is_accepted(log_ratio + self.compute_divided_log_weight(signal), &mut self.rng) {
            self.insert_last();
        } else {
            self.restore();
        }
    }

    /// Whether a signal at `variant` may be replaced by a pair that includes `first`.
    fn can_divide(&self, variant: usize, first: usize) -> bool {
        variant != first && self.target.likelihood.get_ld(variant)[first].abs() >= MIN_CORRELATION
    }

    fn propose_fusion(&mut self) {
        let target = self.target;
        let Some(last) = self.select_childless(|_| true) else { return };
        let twin_count = self.iter_twins().count();
        let index = self.rng.random_range(0..twin_count.max(1));
        let Some(signal) = self.iter_twins().nth(index) else { return self.restore() };
        let (pattern, first) = (self.state.signals[last].pattern, self.state.signals[last].variant);
        let mut log_ratio = -self.compute_divided_log_weight(signal);
        self.compute_relocation_proposal(signal, last, Some(first));
        log_ratio += self.get_log_proposal(self.state.signals[signal].variant);

        // The proposal of the single variant is that of the state without the last signal.
        self.compute_relocation_proposal(signal, last, None);
        let variant = sample_variant(&self.even, 1.0, &mut self.rng);
        let is_taken =
            variant != self.state.signals[signal].variant && self.state.is_occupied(variant);
        if is_taken || !self.can_divide(variant, first) {
            return self.restore();
        }
        log_ratio -= self.get_log_proposal(variant);
        let fused = self.state.push(variant);
        log_ratio += self.replace_signals(&pattern, &[signal, last], &[fused]);
        self.state.swap_contents(signal, fused);
        self.state.pop();
        self.state.pop();
        if !is_accepted(
            log_ratio + target.compute_local_log_prior(&self.state, signal),
            &mut self.rng,
        ) {
            self.restore();
        }
    }
}
