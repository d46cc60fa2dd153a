//! What one locus contributes to the estimate of the hyperparameters: draws from its posterior.

use std::collections::BTreeMap;

use locuskit_numeric::log_space::{log_add, log_sum_exp, logistic};
use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::prior::effects::MAGNITUDE_COUNT;
use crate::prior::pattern::Pattern;
use crate::prior::{LocusPrior, Proximity, VariantCounts};
use crate::sampler::conditional::StudyConditional;
use crate::sampler::state::State;
use crate::sampler::target::Target;

/// A child's relation to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Link {
    /// An index into the locus's patterns.
    pub(crate) pattern: u32,
    pub(crate) proximity: Proximity,
}

/// All that the prior of a signal depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SignalType {
    /// An index into the locus's patterns.
    pub(crate) pattern: u32,
    pub(crate) parent: Option<Link>,
}

/// A configuration that was drawn at least once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Configuration {
    /// Indices into the locus's signal types.
    pub(crate) signals: Vec<u32>,
    /// The log of its number of draws over its density under the priors that it was drawn
    /// with, which is its log likelihood up to a constant.
    pub(crate) log_likelihood: f64,
}

/// The draws of one locus, without their variants and effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LocusDraws {
    pub(crate) design: Design,
    pub(crate) variant_counts: VariantCounts,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) signal_types: Vec<SignalType>,
    pub(crate) configurations: Vec<Configuration>,
    /// The active effects of [`EFFECT_DRAW_COUNT`] draws.
    pub(crate) effects: Vec<EffectSample>,
}

/// The number of draws whose effects are kept.
pub(crate) const EFFECT_DRAW_COUNT: usize = 2;

/// One active effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EffectSample {
    pub(crate) study: u16,
    /// The relative likelihood of each magnitude.
    pub(crate) likelihoods: [f32; MAGNITUDE_COUNT],
}

fn sample_effects(target: &Target<'_>, draws: &[State]) -> Vec<EffectSample> {
    let (mut conditional, mut effects) = (StudyConditional::new(target.likelihood), Vec::new());
    for state in draws.iter().rev().step_by(draws.len() / EFFECT_DRAW_COUNT) {
        conditional.synchronise(state);
        for (study, effect_prior) in target.effect_priors.iter().enumerate() {
            conditional.load(state, study, |_| false);
            let uniform = effect_prior.with_equal_weights();
            for signal in 0..state.len() {
                let Some(class) = state.get_class(signal, study) else { continue };
                let likelihoods =
                    *uniform.evaluate(conditional.get_likelihood(signal)).get_terms(class.sign);
                effects.push(EffectSample { study: study as u16, likelihoods });
            }
        }
    }
    effects
}

/// Distinct values, each with its index in order of first occurrence.
struct Interner<T> {
    values: Vec<T>,
    indices: BTreeMap<T, u32>,
}

impl<T: Copy + Ord> Interner<T> {
    fn new() -> Self {
        Self { values: Vec::new(), indices: BTreeMap::new() }
    }

    fn intern(&mut self, value: T) -> u32 {
        *self.indices.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }
}

/// The log ratio of the second prior's marginal likelihood to the first's, by bridge sampling (Meng
/// and Wong 1996), given each configuration's number of draws and its log prior under both.
fn estimate_log_evidence_ratio(configurations: &[(f64, [f64; 2])]) -> f64 {
    let compute_excess = |log_ratio: f64| {
        let terms = configurations
            .iter()
            .map(|(count, [a, b])| count * (logistic(b - log_ratio - a) - 0.5));
        terms.sum::<f64>()
    };
    let (mut low, mut high) = (-100.0_f64, 100.0);
    while high - low > 0.01 {
        let middle = low.midpoint(high);
        *(if compute_excess(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    low
}

impl LocusDraws {
    /// The first half of `draws` is from the first of `targets`, and the rest from the second. The
    /// targets differ only in their hyperparameters.
    pub(crate) fn new(targets: &[Target<'_>; 2], draws: &[State]) -> Self {
        let target = &targets[0];
        let (mut patterns, mut signal_types) = (Interner::new(), Interner::new());
        let mut draw_counts: BTreeMap<Vec<u32>, u32> = BTreeMap::new();
        for state in draws {
            let mut signals = Vec::new();
            for (index, signal) in state.signals.iter().enumerate() {
                let parent = signal.parent.map(|parent| Link {
                    pattern: patterns.intern(state.signals[parent].pattern.normalise_signs()),
                    proximity: target.get_proximity(state, parent, index),
                });
                let pattern = patterns.intern(signal.pattern.normalise_signs());
                signals.push(signal_types.intern(SignalType { pattern, parent }));
            }
            signals.sort_unstable();
            *draw_counts.entry(signals).or_default() += 1;
        }
        let mut locus = Self {
            design: target.prior.design.clone(),
            variant_counts: target.likelihood.variant_counts,
            patterns: patterns.values,
            signal_types: signal_types.values,
            configurations: Vec::new(),
            effects: sample_effects(target, draws),
        };
        let log_priors = targets.each_ref().map(|target| locus.compute_log_priors(&target.prior));
        let sum_logs = |signals: &[u32]| {
            log_priors.each_ref().map(|logs| signals.iter().map(|&k| logs[k as usize]).sum::<f64>())
        };
        let counts = Vec::from_iter(
            draw_counts.iter().map(|(signals, &count)| (f64::from(count), sum_logs(signals))),
        );
        let offset = estimate_log_evidence_ratio(&counts);
        for (signals, (count, [first, second])) in draw_counts.into_keys().zip(counts) {
            let log_likelihood = count.ln() - log_add(first, second - offset);
            locus.configurations.push(Configuration { signals, log_likelihood });
        }
        locus
    }

    /// The pattern of a child's parent, and their proximity.
    pub(crate) fn get_parent(&self, signal: &SignalType) -> Option<(&Pattern, Proximity)> {
        signal.parent.map(|link| (&self.patterns[link.pattern as usize], link.proximity))
    }

    fn compute_log_priors(&self, prior: &LocusPrior<'_>) -> Vec<f64> {
        let compute_log_prior = |signal: &SignalType| {
            let pattern = &self.patterns[signal.pattern as usize];
            prior.compute_weight(pattern, self.get_parent(signal)).ln()
                + prior.compute_log_sign_probability(pattern)
        };
        self.signal_types.iter().map(compute_log_prior).collect()
    }

    /// The expected number of signals of each type under `prior`, by importance sampling.
    pub(crate) fn compute_expected_counts(&self, prior: &LocusPrior<'_>) -> Vec<f64> {
        let log_priors = self.compute_log_priors(prior);
        let compute_log_weight = |configuration: &Configuration| {
            let logs = configuration.signals.iter().map(|&index| log_priors[index as usize]);
            configuration.log_likelihood + logs.sum::<f64>()
        };
        let log_weights = Vec::from_iter(self.configurations.iter().map(compute_log_weight));
        let log_total = log_sum_exp(log_weights.iter().copied());
        let mut counts = vec![0.0; self.signal_types.len()];
        for (configuration, log_weight) in self.configurations.iter().zip(log_weights) {
            let probability = (log_weight - log_total).exp();
            for &index in &configuration.signals {
                counts[index as usize] += probability;
            }
        }
        counts
    }
}
