//! A move of one signal to another variant, with the effects of its studies integrated out. Beside
//! a linked signal, it reaches variants that the Gibbs update cannot, which holds all effects fixed.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vector::{self, FINITE_LOG_ZERO};
use locuskit_numeric::vectorised;
use rand::RngExt;

use super::chain::Chain;
use super::random::{is_accepted, sample_class, sample_order, sample_variant};
use crate::prior::effects::Sign;
use crate::rows::row;

/// The precision of the normal effect prior under which a variant is proposed.
const PROPOSAL_PRECISION: f32 = 0.02;
/// The proposal's log weights are multiplied by this, so that its errors do not trap a chain.
const PROPOSAL_POWER: f32 = 0.8;

impl Chain<'_> {
    /// Sets `even` to the proposal's probabilities, which do not depend on the signal's variant. They
    /// are conditional on the first `signal_count` signals, and on a `twin` variant that is active
    /// in the same studies.
    pub(super) fn compute_relocation_proposal(
        &mut self,
        signal: usize,
        signal_count: usize,
        twin: Option<usize>,
    ) {
        let (likelihood, state, count) = (self.target.likelihood, &self.state, self.odd.len());
        let Self { odd: residuals, even: logs, basis, information, .. } = self;
        logs.fill(0.0);
        for study in state.signals[signal].pattern.iter_active() {
            let gram = likelihood.get_gram(study);
            residuals.copy_from_slice(row(&likelihood.scores, study));
            information.copy_from_slice(&gram.diagonal);
            basis.clear();
            let others = (0..signal_count).filter(|&k| k != signal && state.is_active(k, study));
            for variant in others.map(|other| state.signals[other].variant).chain(twin) {
                let start = basis.len();
                basis.extend_from_slice(row(&gram.matrix, variant));
                let (earlier, loadings) = basis.split_at_mut(start);
                let scale = (information[variant].max(0.0) + PROPOSAL_PRECISION).sqrt().recip();
                let coordinate = residuals[variant] * scale;
                for earlier in earlier.chunks_exact(count) {
                    vector::axpy(-earlier[variant], earlier, loadings);
                }
                vectorised!(_simd => for ((loading, residual), information) in loadings.iter_mut().zip(&mut *residuals).zip(&mut *information) {
                    *loading *= scale;
                    *residual -= coordinate * *loading;
                    *information -= *loading * *loading;
                });
            }
            vectorised!(simd => for offset in Lanes::steps(simd, count) {
                let residual = Lanes::load(simd, &residuals[offset..]);
                let information = Lanes::load(simd, &information[offset..]).max(Lanes::splat(simd, 0.0));
                let term = residual * residual / (information + PROPOSAL_PRECISION) * (0.5 * PROPOSAL_POWER);
                (Lanes::load(simd, &logs[offset..]) + term).store(&mut logs[offset..]);
            });
        }
        let others = (0..signal_count).filter(|&other| other != signal);
        for variant in others.map(|other| state.signals[other].variant).chain(twin) {
            logs[variant] = FINITE_LOG_ZERO;
        }
        vector::softmax(logs);
    }

    pub(super) fn propose_relocation(&mut self) {
        if self.state.len() < 2 {
            return;
        }
        let (target, signal) = (self.target, self.rng.random_range(0..self.state.len()));
        self.compute_relocation_proposal(signal, self.state.len(), None);
        let (old_variant, variant) =
            (self.state.signals[signal].variant, sample_variant(&self.even, 1.0, &mut self.rng));
        if self.state.is_occupied(variant) {
            return;
        }
        let mut log_ratio = self.get_log_proposal(old_variant)
            - self.get_log_proposal(variant)
            - target.compute_local_log_prior(&self.state, signal);
        let orientation = Sign::of(target.likelihood.get_ld(old_variant)[variant]);
        self.saved.clone_from(&self.state);
        let moved = self.state.push(variant);
        self.conditional.synchronise(&self.state);
        for study in sample_order(target.likelihood.study_count(), &mut self.rng) {
            let Some(old) = self.state.get_class(signal, study) else { continue };
            let (kind, sign) = (target.get_kind(study), old.sign.multiply(orientation));
            self.state.set_class(signal, study, kind, None);
            self.conditional.load(&self.state, study, |index| index == signal || index == moved);
            let [before, after] = [signal, moved]
                .map(|k| target.effect_priors[study].evaluate(self.conditional.get_likelihood(k)));
            log_ratio += after.compute_signed_log_bf(sign)
                + self.conditional.compute_panel_gain(moved)
                - before.compute_signed_log_bf(old.sign)
                - self.conditional.compute_panel_gain(signal);
            let class = sample_class(&after, sign, &mut self.rng);
            self.set_class(moved, study, Some(class));
            self.conditional.sample_effects(&mut self.state, &mut self.rng);
        }
        self.state.swap_contents(signal, moved);
        self.state.pop();
        if !is_accepted(
            log_ratio + target.compute_local_log_prior(&self.state, signal),
            &mut self.rng,
        ) {
            self.restore();
        }
    }
}
