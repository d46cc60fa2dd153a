//! The split of a signal into two linked ones that divide its studies, and their merge.
//!
//! One study, the anchor, proposes the second variant, and each other study then stays or follows.
//! Effects keep their sizes. A merge is weighed by replaying the split that would undo it.

use locuskit_numeric::log_space::{logistic, softplus};
use locuskit_numeric::vector::{self, FINITE_LOG_ZERO};
use locuskit_numeric::vectorised;
use rand::RngExt;

use super::chain::Chain;
use super::location::sum_terms;
use super::random::{is_accepted, sample_index, sample_order, sample_variant};
use crate::prior::effects::Sign;
use crate::prior::hyperparameters::LD_BANDS;
use crate::prior::pattern::Pattern;
use crate::rows::row;

/// The anchor's log likelihood is multiplied by this, as the other studies may overrule it.
const ANCHOR_POWER: f32 = 0.7;

impl Chain<'_> {
    pub(super) fn propose_split_or_merge(&mut self) {
        if self.rng.random() { self.propose_split() } else { self.propose_merge() }
    }

    fn sample_active_study(&mut self, signal: usize) -> usize {
        let pattern = &self.state.signals[signal].pattern;
        pattern
            .iter_active()
            .nth(self.rng.random_range(0..pattern.len()))
            .expect("a signal is active")
    }

    /// Sets `even` to the probability that `anchor` proposes each variant. The first `count`
    /// signals exist.
    fn compute_split_proposal(&mut self, signal: usize, anchor: usize, count: usize) {
        let (likelihood, state) = (self.target.likelihood, &self.state);
        let (gram, effect) = (likelihood.get_gram(anchor), state.get_effects(signal)[anchor]);
        let others = (0..count).filter(|&k| k != signal && state.is_active(k, anchor));
        self.terms.clear();
        self.terms.push((1.0, row(&likelihood.scores, anchor)));
        self.terms.extend(
            others.map(|k| {
                (-state.get_effects(k)[anchor], row(&gram.matrix, state.signals[k].variant))
            }),
        );
        sum_terms(&self.terms, &mut self.even);
        let ld = likelihood.get_ld(state.signals[signal].variant);
        vectorised!(_simd => for ((log, &r), information) in self.even.iter_mut().zip(ld).zip(&gram.diagonal) {
            let value = ANCHOR_POWER * effect * (*log * 1_f32.copysign(r) - 0.5 * effect * information);
            *log = if r * r >= LD_BANDS[0] { value } else { FINITE_LOG_ZERO };
        });
        for signal in &state.signals[..count] {
            self.even[signal.variant] = FINITE_LOG_ZERO;
        }
        vector::softmax(&mut self.even);
    }

    /// Sets `weights` to those with which each signal is selected to absorb the last one.
    fn compute_partner_weights(&mut self) {
        let (state, last) = (&self.state, self.state.len() - 1);
        self.weights.clear();
        self.weights.extend((0..last).map(|index| {
            let r2 = self.target.get_r(state, index, last).powi(2);
            let is_disjoint =
                state.signals[index].pattern.is_disjoint(&state.signals[last].pattern);
            if is_disjoint && r2 >= LD_BANDS[0] { f64::from(r2) } else { 0.0 }
        }));
    }

    fn transfer_effect(&mut self, source: usize, destination: usize, study: usize) {
        let (kind, orientation) = (
            self.target.get_kind(study),
            Sign::of(self.target.get_r(&self.state, source, destination)),
        );
        let (class, effect) =
            (self.state.get_class(source, study), self.state.get_effects(source)[study]);
        self.state.set_class(source, study, kind, None);
        self.state.set_class(
            destination,
            study,
            kind,
            class.map(|class| class.multiply(orientation)),
        );
        self.state.set_effect(destination, study, orientation.apply(effect));
    }

    /// The change in log likelihood if a study's effect moved from `source` to the last signal.
    fn compute_transfer_gain(&mut self, source: usize, study: usize) -> f64 {
        let (state, last) = (&self.state, self.state.len() - 1);
        self.conditional.load_raw(state, study, |index| index == last);
        for other in (0..last).filter(|&k| k != source && state.is_active(k, study)) {
            self.conditional.fix_effect(other, state.get_effects(other)[study]);
        }
        let effect = state.get_effects(source)[study];
        let compute_log_likelihood = |signal: usize, effect: f32| {
            let (likelihood, effect) = (self.conditional.get_likelihood(signal), f64::from(effect));
            effect * (likelihood.score - 0.5 * effect * likelihood.information)
                + self.conditional.compute_panel_gain(signal)
        };
        compute_log_likelihood(last, Sign::of(self.target.get_r(state, source, last)).apply(effect))
            - compute_log_likelihood(source, effect)
    }

    /// Moves `anchor` and some other studies from `signal` to the last signal, which is empty: those
    /// of `replayed`, or else a random choice. `even` holds the proposal of its variant. Returns the
    /// log acceptance ratio of that split, and leaves the last signal's parent weights in `weights`.
    fn split_studies(&mut self, signal: usize, anchor: usize, replayed: Option<&Pattern>) -> f64 {
        let (target, last) = (self.target, self.state.len() - 1);
        let (pattern, variant) =
            (self.state.signals[signal].pattern, self.state.signals[last].variant);
        let log_proposal = self.get_log_proposal(variant) - ((last * pattern.len()) as f64).ln();
        let mut log_ratio = -target.compute_local_log_prior(&self.state, signal) - log_proposal;
        self.conditional.synchronise(&self.state);
        let order = sample_order(target.likelihood.study_count(), &mut self.rng);
        let studies = order.filter(|&study| study != anchor && pattern.contains(study));
        for study in [anchor].into_iter().chain(studies) {
            let gain = self.compute_transfer_gain(signal, study);
            let is_moved = study == anchor
                || replayed.map_or_else(
                    || self.rng.random::<f64>() < logistic(gain),
                    |p| p.contains(study),
                );
            log_ratio += if study == anchor { gain } else { softplus(gain) };
            if is_moved {
                self.transfer_effect(signal, last, study);
                self.conditional.synchronise_study(&self.state, study);
            }
        }
        if self.state.signals[signal].pattern.is_empty() {
            return f64::NEG_INFINITY;
        }
        self.compute_partner_weights();
        let partner_probability = self.weights[signal] / self.weights.iter().sum::<f64>();
        let reverse =
            partner_probability / ((last + 1) * self.state.signals[last].pattern.len()) as f64;
        log_ratio
            + reverse.ln()
            + target.compute_local_log_prior(&self.state, signal)
            + self.compute_last_log_prior()
    }

    fn propose_split(&mut self) {
        let count = self.state.len();
        if count == 0 || count >= self.target.max_signal_count {
            return;
        }
        let signal = self.rng.random_range(0..count);
        if self.state.signals[signal].pattern.len() < 2 {
            return;
        }
        let anchor = self.sample_active_study(signal);
        self.compute_split_proposal(signal, anchor, count);
        let variant = sample_variant(&self.even, 1.0, &mut self.rng);
        if self.state.is_occupied(variant) {
            return;
        }
        self.saved.clone_from(&self.state);
        self.state.push(variant);
        let log_ratio = self.split_studies(signal, anchor, None);
        if is_accepted(log_ratio, &mut self.rng) { self.insert_last() } else { self.restore() }
    }

    fn propose_merge(&mut self) {
        let Some(last) = self.select_childless(|_| true) else { return };
        self.compute_partner_weights();
        if self.weights.iter().all(|&weight| weight == 0.0) {
            return self.restore();
        }
        let (signal, anchor) =
            (sample_index(&self.weights, &mut self.rng), self.sample_active_study(last));
        let pattern = self.state.signals[last].pattern;
        let merge = |chain: &mut Self| {
            for study in pattern.iter_active() {
                chain.transfer_effect(last, signal, study);
            }
        };
        merge(self);
        self.compute_split_proposal(signal, anchor, last);
        let log_ratio = self.split_studies(signal, anchor, Some(&pattern));
        if is_accepted(-log_ratio, &mut self.rng) {
            merge(self);
            self.state.pop();
        } else {
            self.restore();
        }
    }
}
