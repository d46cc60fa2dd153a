//! Updates of which signals are the children of which. They involve only the prior.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::chain::Chain;
use super::random::{is_accepted, sample_index};
use crate::prior::pattern::Pattern;

impl Chain<'_> {
    /// Samples the parent of a childless signal from its parent weights in `weights`.
    fn sample_parent(&mut self, signal: usize) {
        let parent = sample_index(&self.weights, &mut self.rng);
        self.state.signals[signal].parent = (parent != signal).then_some(parent);
    }

    /// The Gibbs update of each childless signal's parent, then a proposal of all parents anew.
    pub(super) fn update_families(&mut self) {
        let count = self.state.len();
        if count < 2 {
            return;
        }
        for signal in 0..count {
            if !self.state.has_children(signal) {
                self.target
                    .compute_parent_weights(&self.state, signal, &mut self.weights, |_| true);
                self.sample_parent(signal);
            }
        }
        let old_parents = Vec::from_iter(self.state.signals.iter().map(|signal| signal.parent));
        let mut order = Vec::from_iter(0..count);
        order.shuffle(&mut self.rng);
        // The current families can be built only in an order that has each root before its children.
        for index in 0..count {
            let Some(root) = old_parents[order[index]] else { continue };
            if let Some(offset) = order[index..].iter().position(|&signal| signal == root) {
                order.swap(index, index + offset);
            }
        }
        let old_log_weight = self.build_families(&order, false);
        order.shuffle(&mut self.rng);
        if !is_accepted(self.build_families(&order, true) - old_log_weight, &mut self.rng) {
            for (signal, parent) in self.state.signals.iter_mut().zip(old_parents) {
                signal.parent = parent;
            }
        }
    }

    /// Each signal in `order` is a root or the child of an earlier root: by a random choice if
    /// `is_sampled`, or else as it is. Returns the log importance weight of the result.
    fn build_families(&mut self, order: &[usize], is_sampled: bool) -> f64 {
        let (mut log_weight, mut earlier) = (0.0, 0_u128);
        for &signal in order {
            let is_earlier = |other: usize| earlier >> other & 1 == 1;
            self.target.compute_parent_weights(&self.state, signal, &mut self.weights, is_earlier);
            log_weight += self.weights.iter().sum::<f64>().ln();
            earlier |= 1 << signal;
            if is_sampled {
                self.sample_parent(signal);
            }
        }
        // A family of n signals is built in one of every n orders.
        let sizes =
            order.iter().map(|&signal| 1.0 + self.state.iter_children(signal).count() as f64);
        log_weight + sizes.product::<f64>().ln()
    }

    /// The log prior of the last signal, which is childless, summed over its parents. `weights`
    /// receives the terms.
    pub(super) fn compute_last_log_prior(&mut self) -> f64 {
        let last = self.state.len() - 1;
        self.target.compute_parent_weights(&self.state, last, &mut self.weights, |_| true);
        self.weights.iter().sum::<f64>().ln()
            + self.target.prior.compute_log_sign_probability(&self.state.signals[last].pattern)
    }

    /// Gives the last signal a parent from `weights`, and a random index, so that the order of the
    /// signals tells nothing about them.
    pub(super) fn insert_last(&mut self) {
        let last = self.state.len() - 1;
        self.sample_parent(last);
        self.state.swap(last, self.rng.random_range(0..=last));
    }

    /// Selects a random signal. If it is childless and eligible, saves the state, makes that signal a root and
    /// the last one, and returns its index.
    pub(super) fn select_childless(&mut self, is_eligible: fn(&Pattern) -> bool) -> Option<usize> {
        let last = self.state.len().checked_sub(1)?;
        let signal = self.rng.random_range(0..=last);
        if !is_eligible(&self.state.signals[signal].pattern) || self.state.has_children(signal) {
            return None;
        }
        self.saved.clone_from(&self.state);
        self.state.swap(signal, last);
        self.state.signals[last].parent = None;
        Some(last)
    }
}
