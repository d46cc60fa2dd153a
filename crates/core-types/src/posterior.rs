//! The posterior that every fine-mapper returns.

use serde::{Deserialize, Serialize};

/// The smallest set of variants that contains an effect's causal variant with a given probability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CredibleSet {
    /// Indices into the locus's variants, the most probable first.
    pub variants: Vec<usize>,
    /// The smallest absolute correlation between two of them; NaN where LD is unknown.
    pub purity: f64,
}

impl CredibleSet {
    /// The most probable variants, taken until their `alpha` sums to `coverage`.
    /// Ties go to the earlier variant.
    pub fn members(alpha: &[f64], coverage: f64) -> Vec<usize> {
        // Variants at or below this threshold have too little total mass to be in the set.
        let threshold = (alpha.iter().sum::<f64>() - coverage) / alpha.len() as f64 / 2.0;
        let mut order: Vec<usize> =
            (0..alpha.len()).filter(|&j| alpha[j] > threshold.max(0.0)).collect();
        order.sort_by(|&a, &b| alpha[b].total_cmp(&alpha[a]));
        let mut mass = 0.0;
        let last = order.iter().position(|&j| {
            mass += alpha[j];
            mass >= coverage
        });
        order.truncate(last.map_or(order.len(), |last| last + 1));
        order
    }
}

/// One signal: a single causal variant whose identity is uncertain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// The probability that each variant is this signal's causal one.
    pub alpha: Vec<f64>,
    /// Each variant's natural log Bayes factor, given the other signals.
    pub lbf: Vec<f64>,
    /// The signal's credible set, if it passes the purity filter.
    pub set: Option<CredibleSet>,
}

/// The fine-mapping of one trait at one locus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Posterior {
    /// Each variant's posterior inclusion probability.
    pub pip: Vec<f64>,
    /// The signals.
    pub effects: Vec<Effect>,
}

impl Posterior {
    /// The posterior of independent effects: PIP = 1 − Π(1 − α).
    pub fn from_effects(n_variants: usize, effects: Vec<Effect>) -> Self {
        let mut pip = vec![0.0; n_variants];
        for effect in &effects {
            for (pip, alpha) in pip.iter_mut().zip(&effect.alpha) {
                *pip += (1.0 - *pip) * alpha;
            }
        }
        Self { pip, effects }
    }

    /// The effects that have a credible set. Results number them from 1, in this order.
    pub fn signals(&self) -> impl Iterator<Item = (&Effect, &CredibleSet)> {
        self.effects.iter().filter_map(|effect| Some((effect, effect.set.as_ref()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credible_set_takes_most_probable_variants_up_to_coverage() {
        assert_eq!(CredibleSet::members(&[0.02, 0.3, 0.6, 0.06, 0.02], 0.95), [2, 1, 3]);
        assert_eq!(CredibleSet::members(&[0.25; 4], 0.5), [0, 1]);
        assert_eq!(CredibleSet::members(&[0.5, 0.0, 0.2], 0.95), [0, 2]);
    }

    #[test]
    fn pips_combine_effects_as_independent() {
        let effect = |alpha: [f64; 2]| Effect { alpha: alpha.into(), lbf: vec![], set: None };
        let posterior = Posterior::from_effects(2, vec![effect([0.5, 0.5]), effect([1.0, 0.0])]);
        assert_eq!(posterior.pip, [1.0, 0.5]);
    }
}
