//! Random choices.

use rand::RngExt;

use crate::prior::effects::{EffectClass, EffectEvidence, Sign};

pub(crate) type Generator = rand::rngs::Xoshiro256PlusPlus;

/// An index drawn in proportion to `weights`. It has a positive weight if any has.
pub(super) fn sample_index<T: Copy + Into<f64>>(weights: &[T], rng: &mut Generator) -> usize {
    let total: f64 = weights.iter().map(|&weight| weight.into()).sum();
    find_quantile(weights, total * rng.random::<f64>())
}

/// The index at which the cumulative sum of `weights` exceeds `mass`, or else the last positive one.
fn find_quantile<T: Copy + Into<f64>>(weights: &[T], mut mass: f64) -> usize {
    let exceeds = |&weight: &T| {
        mass -= weight.into();
        mass < 0.0
    };
    let find_last = || weights.iter().rposition(|&weight| weight.into() > 0.0);
    weights.iter().position(exceeds).or_else(find_last).unwrap_or(0)
}

/// [`sample_index`] for many `weights`, whose sum is `total`.
pub(super) fn sample_variant(weights: &[f32], total: f64, rng: &mut Generator) -> usize {
    const BLOCK_LENGTH: usize = 32;
    let (mut mass, mut last_positive) = (total * rng.random::<f64>(), 0);
    let blocks = weights.as_chunks::<BLOCK_LENGTH>().0;
    for (start, block) in (0..).step_by(BLOCK_LENGTH).zip(blocks) {
        let add =
            |sums: [f32; 4], terms: &[f32; 4]| std::array::from_fn(|lane| sums[lane] + terms[lane]);
        let sum = f64::from(block.as_chunks().0.iter().fold([0.0; 4], add).iter().sum::<f32>());
        if mass < sum {
            return start + find_quantile(block, mass);
        }
        mass -= sum;
        last_positive = if sum > 0.0 { start } else { last_positive };
    }
    // Rounding can leave a mass that the remaining weights do not reach.
    let start = blocks.len() * BLOCK_LENGTH;
    match weights[start..].iter().any(|&weight| weight > 0.0) {
        true => start + find_quantile(&weights[start..], mass),
        false => last_positive + find_quantile(&weights[last_positive..], f64::MAX),
    }
}

pub(super) fn sample_signed_class(evidence: &EffectEvidence, rng: &mut Generator) -> EffectClass {
    let sign = Sign::BOTH[sample_index(&Sign::BOTH.map(|sign| evidence.sum(sign)), rng)];
    sample_class(evidence, sign, rng)
}

pub(super) fn sample_class(
    evidence: &EffectEvidence,
    sign: Sign,
    rng: &mut Generator,
) -> EffectClass {
    let mass = evidence.sum(sign) * rng.random::<f64>();
    EffectClass { sign, magnitude: find_quantile(evidence.get_terms(sign), mass) as u8 }
}

/// The Metropolis–Hastings decision. A ratio of NaN is rejected.
pub(super) fn is_accepted(log_ratio: f64, rng: &mut Generator) -> bool {
    rng.random::<f64>() < log_ratio.exp()
}

/// `0..count` from a random start, in a random direction. Each order is as likely as its reverse.
pub(super) fn sample_order(
    count: usize,
    rng: &mut Generator,
) -> impl Iterator<Item = usize> + Clone + use<> {
    let (start, is_reversed) = (rng.random_range(0..count), rng.random::<bool>());
    (0..count).map(move |step| {
        let index = start + if is_reversed { count - step } else { step };
        if index >= count { index - count } else { index }
    })
}

/// The weights of an inactive, a positive and a negative effect, from their `prior` weights and
/// the Bayes factors, which are multiplied by exp(`log_gain`). Returns the log of their unit too.
pub(super) fn weigh_outcomes(
    prior: [f64; 3],
    evidence: &EffectEvidence,
    log_gain: f64,
) -> ([f64; 3], f64) {
    let log_scale = evidence.log_scale + log_gain;
    let smaller = (-log_scale.abs()).exp();
    let (inactive, active) = if log_scale > 0.0 { (smaller, 1.0) } else { (1.0, smaller) };
    let [positive, negative] = Sign::BOTH.map(|sign| active * evidence.sum(sign));
    ([prior[0] * inactive, prior[1] * positive, prior[2] * negative], log_scale.max(0.0))
}

/// The outcomes of [`weigh_outcomes`], in order.
pub(super) const OUTCOMES: [Option<Sign>; 3] = [None, Some(Sign::Positive), Some(Sign::Negative)];
