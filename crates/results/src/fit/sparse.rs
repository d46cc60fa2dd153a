//! Conversion between a dense [`Posterior`] and the sparse [`FitRecord`].

use locuskit_core_types::{CredibleSet, Effect, Posterior};
use locuskit_kernels::Ld;

use super::{FitRecord, Reason, SignalRecord, SignalVariant};

/// A signal keeps the variants whose α, or whose Bayes factor relative to the largest, is at least
/// this. At 10,000 variants, the omitted ones hold under 1e-4 of the signal.
const MIN_EFFECT_WEIGHT: f64 = 1e-8;
/// The expected log Bayes factor above which an effect without a credible set counts as a signal.
const MIN_EXPECTED_LBF: f64 = 3.0;

impl FitRecord {
    /// Stores `posterior`, whose variants have the ascending catalogue indices `indices`. A PIP
    /// under `min_pip` is omitted, unless its variant is in a credible set.
    pub fn set_posterior(
        &mut self,
        indices: &[u32],
        posterior: &Posterior,
        ld: Option<&dyn Ld>,
        min_pip: f64,
    ) {
        let mut in_set = vec![false; indices.len()];
        let mut r_lead = vec![f32::NAN; indices.len()];
        self.signals.clear();
        for (effect, set) in posterior.signals() {
            for &j in &set.variants {
                in_set[j] = true;
            }
            if let (Some(ld), Some(&lead)) = (ld, set.variants.first()) {
                ld.column(lead, &mut r_lead);
            }
            let lbf = |j: usize| effect.lbf.get(j).copied().unwrap_or(f64::NAN);
            let min_lbf = effect.lbf.iter().copied().fold(0.0, f64::max) + MIN_EFFECT_WEIGHT.ln();
            let is_retained = |&j: &usize| {
                effect.alpha[j] >= MIN_EFFECT_WEIGHT
                    || in_set[j]
                    || effect.alpha[j] > 0.0 && lbf(j) >= min_lbf
            };
            let row = |j: usize| SignalVariant {
                variant: indices[j],
                alpha: effect.alpha[j],
                lbf: lbf(j),
                r_lead: r_lead[j],
            };
            self.signals.push(SignalRecord {
                rows: (0..indices.len()).filter(is_retained).map(row).collect(),
                set: set.variants.iter().map(|&j| indices[j]).collect(),
                purity: set.purity,
            });
        }
        let has_stored_pip = |&j: &usize| {
            in_set[j]
                || posterior.pip[j] >= min_pip && self.was_tested(indices[j], posterior.pip[j])
        };
        self.pips = (0..indices.len())
            .filter(has_stored_pip)
            .map(|j| (indices[j], posterior.pip[j]))
            .collect();
        self.round_improbable_variants();
        if self.reason.is_none() && self.signals.is_empty() {
            // An almost uniform effect has a small expected log Bayes factor, and is no signal.
            let is_supported = |effect: &Effect| {
                let expected_lbf: f64 = effect
                    .lbf
                    .iter()
                    .zip(&effect.alpha)
                    .map(|(lbf, alpha)| if *alpha > 0.0 { lbf * alpha } else { 0.0 })
                    .sum();
                expected_lbf > MIN_EXPECTED_LBF
            };
            let has_signal = posterior.effects.iter().any(is_supported);
            self.reason = Some(if has_signal { Reason::ImpureSets } else { Reason::NoSignal });
        }
    }

    fn was_tested(&self, index: u32, pip: f64) -> bool {
        pip > 0.0
            || self
                .tested
                .get(self.tested.partition_point(|run| run.end <= index))
                .is_some_and(|run| run.contains(&index))
    }

    /// The posterior over [`tested_variants`](Self::tested_variants). Its effects are the signals.
    /// An omitted variant has a PIP and an α of 0, and a log Bayes factor of −∞.
    pub fn posterior(&self) -> Posterior {
        let tested = self.tested_variants();
        // Most loci test one run of consecutive variants, which needs no search.
        let find_offset = |variant: u32| match &self.tested[..] {
            [run] => run.contains(&variant).then(|| (variant - run.start) as usize),
            _ => tested.binary_search(&variant).ok(),
        };
        let to_dense = |fill: f64, values: &mut dyn Iterator<Item = (u32, f64)>| {
            let mut dense = vec![fill; tested.len()];
            for (variant, value) in values {
                if let Some(j) = find_offset(variant) {
                    dense[j] = value;
                }
            }
            dense
        };
        let effect = |signal: &SignalRecord| Effect {
            alpha: to_dense(0.0, &mut signal.rows.iter().map(|row| (row.variant, row.alpha))),
            lbf: to_dense(
                f64::NEG_INFINITY,
                &mut signal.rows.iter().map(|row| (row.variant, row.lbf)),
            ),
            set: Some(CredibleSet {
                variants: signal.set.iter().filter_map(|&variant| find_offset(variant)).collect(),
                purity: signal.purity,
            }),
        };
        Posterior {
            pip: to_dense(0.0, &mut self.pips.iter().copied()),
            effects: self.signals.iter().map(effect).collect(),
        }
    }
}
