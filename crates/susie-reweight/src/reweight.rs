//! Reweighting of each single effect that has a credible set, and the update of the PIPs.

use std::borrow::Cow;

use locuskit_core_types::{CredibleSet, Effect, Posterior, Prior};

use crate::{Linkage, ReweightError, ReweightParams};

/// Reweights posteriors. [`ReweightParams::check`] constructs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reweighter(pub(crate) ReweightParams);

impl ReweightParams {
    /// Validates the parameters, and returns the reweighter that applies them.
    pub fn check(self) -> Result<Reweighter, ReweightError> {
        if !(self.coverage > 0.0 && self.coverage < 1.0) {
            return Err(ReweightError::InvalidCoverage(self.coverage));
        }
        if !(0.0..=1.0).contains(&self.min_purity) {
            return Err(ReweightError::InvalidMinPurity(self.min_purity));
        }
        match self.max_ratio {
            Some(ratio) if ratio.is_nan() || ratio < 1.0 => {
                Err(ReweightError::InvalidMaxRatio(ratio))
            }
            _ => Ok(Reweighter(self)),
        }
    }
}

impl Reweighter {
    /// The posterior under `prior`, from one that was fitted under a uniform prior.
    ///
    /// An effect is unchanged if it has no credible set, or if the prior is 0 wherever its α is
    /// not. Bayes factors do not depend on the prior and are copied.
    pub fn apply(
        &self,
        posterior: &Posterior,
        prior: &Prior,
        linkage: Linkage<'_>,
    ) -> Result<Posterior, ReweightError> {
        let weights = cap_weight_ratio(prior.probabilities(), self.0.max_ratio);
        let lengths = posterior.effects.iter().map(|effect| effect.alpha.len());
        if let Some(length) = lengths.chain([posterior.pip.len()]).find(|&n| n != weights.len()) {
            return Err(ReweightError::LengthMismatch { prior: weights.len(), posterior: length });
        }
        let effects: Vec<Effect> = (posterior.effects.iter().enumerate())
            .map(|(effect_index, effect)| {
                self.reweight_effect(effect_index, effect, &weights, linkage)
                    .unwrap_or_else(|| effect.clone())
            })
            .collect();
        let pip = (posterior.pip.iter().enumerate())
            .map(|(j, &pip)| {
                update_pip(
                    pip,
                    compute_effect_pip(&posterior.effects, j),
                    compute_effect_pip(&effects, j),
                )
            })
            .collect();
        Ok(Posterior { pip, effects })
    }

    /// α̂(v) = w(v) α(v) / Σ w(u) α(u) (Wang et al. 2021), scaled to the original Σ α. That sum is
    /// below 1 for a table that lists only the set's members. `None` if the effect is unchanged.
    fn reweight_effect(
        &self,
        effect_index: usize,
        effect: &Effect,
        weights: &[f64],
        linkage: Linkage<'_>,
    ) -> Option<Effect> {
        let old_set = effect.set.as_ref()?;
        let mut alpha: Vec<f64> = effect.alpha.iter().zip(weights).map(|(a, w)| a * w).collect();
        let (mass, normaliser) = (effect.alpha.iter().sum::<f64>(), alpha.iter().sum::<f64>());
        if normaliser <= 0.0 {
            return None;
        }
        for alpha in &mut alpha {
            *alpha = *alpha / normaliser * mass;
        }
        let variants = CredibleSet::members(&alpha, self.0.coverage);
        let bounds = linkage.compute_purity_bounds(effect_index, old_set, &variants);
        let set = (bounds.upper >= self.0.min_purity)
            .then_some(CredibleSet { variants, purity: bounds.lower });
        Some(Effect { alpha, lbf: effect.lbf.clone(), set })
    }
}

/// The posterior of a table that gives only PIPs and the members of each set.
///
/// A member's α is its PIP, divided by the set's total if that exceeds 1. Other variants have α =
/// 0, so reweighting cannot add them to the set.
///
/// # Panics
/// If a member's index is out of range for `pip`.
pub fn posterior_from_pips(pip: Vec<f64>, sets: &[Vec<usize>]) -> Posterior {
    let effect = |members: &Vec<usize>| {
        let total: f64 = members.iter().map(|&j| pip[j]).sum();
        let mut alpha = vec![0.0; pip.len()];
        for &j in members {
            alpha[j] = pip[j] / total.max(1.0);
        }
        let mut variants = members.clone();
        variants.sort_by(|&a, &b| pip[b].total_cmp(&pip[a]));
        Effect { alpha, lbf: Vec::new(), set: Some(CredibleSet { variants, purity: f64::NAN }) }
    };
    let effects = sets.iter().map(effect).collect();
    Posterior { pip, effects }
}

/// The weights, raised to the power that brings their range within `max_ratio`.
fn cap_weight_ratio(weights: &[f64], max_ratio: Option<f64>) -> Cow<'_, [f64]> {
    let Some(max_ratio) = max_ratio else { return weights.into() };
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let smallest = weights.iter().copied().filter(|&w| w > 0.0).fold(largest, f64::min);
    let log_range = largest.ln() - smallest.ln();
    let power = if log_range > max_ratio.ln() { max_ratio.ln() / log_range } else { 1.0 };
    // A weight of 0 stays 0 at any power, so it is clamped to 1 / `max_ratio`.
    weights.iter().map(|weight| (weight / largest).powf(power).max(1.0 / max_ratio)).collect()
}

/// The probability that some effect is on the variant: 1 − Π(1 − α).
fn compute_effect_pip(effects: &[Effect], variant: usize) -> f64 {
    effects.iter().fold(0.0, |sum, effect| sum + (1.0 - sum) * effect.alpha[variant])
}

/// The new value of `pip` when its [`compute_effect_pip`] changes from `before` to `after`. A PIP
/// can differ from that value: weak effects may not be stored, and a search over configurations has
/// no independent effects.
fn update_pip(pip: f64, before: f64, after: f64) -> f64 {
    /// If 1 − `before` is below this, the residual of a stored PIP is rounding error.
    const PIP_RESOLUTION: f64 = 1e-5;
    if before == after {
        pip
    } else if pip == 0.0 || 1.0 - before < PIP_RESOLUTION {
        after
    } else if pip < before {
        after * pip / before
    } else {
        let residual = (pip - before) / (1.0 - before);
        after + (1.0 - after) * residual
    }
}
