//! The prior on an effect in a study where its signal is active: a mixture of normal distributions
//! whose means are not 0. With mass at 0, a study with no effect would pass for one with a small
//! effect, and the estimated rates would drift towards every signal being active everywhere.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vector::FINITE_LOG_ZERO;
use locuskit_numeric::vectorised;

/// The number of [`MAGNITUDES`].
pub const MAGNITUDE_COUNT: usize = 8;
/// The absolute means of the effect prior's components, on the scale of z-scores.
pub const MAGNITUDES: [f32; MAGNITUDE_COUNT] = [2.2, 3.7, 6.0, 10.0, 18.0, 35.0, 90.0, 300.0];
/// A component's standard deviation over its absolute mean.
pub const RELATIVE_DEVIATION: f32 = 0.32;

/// The largest ratio of a component's mean to the study's largest score.
const MAX_SUPPRESSION: f32 = 3.0;

const COMPONENT_COUNT: usize = 2 * MAGNITUDE_COUNT;
/// The positive components, then the negative ones.
const MEANS: [f32; COMPONENT_COUNT] = {
    let (mut means, mut index) = ([0.0; COMPONENT_COUNT], 0);
    while index < MAGNITUDE_COUNT {
        (means[index], means[index + MAGNITUDE_COUNT]) = (MAGNITUDES[index], -MAGNITUDES[index]);
        index += 1;
    }
    means
};

/// The sign of an effect's mixture component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Positive,
    Negative,
}

impl Sign {
    pub(crate) const BOTH: [Self; 2] = [Self::Positive, Self::Negative];

    pub(crate) fn of(value: f32) -> Self {
        if value < 0.0 { Self::Negative } else { Self::Positive }
    }

    pub(crate) fn multiply(self, other: Self) -> Self {
        if self == other { Self::Positive } else { Self::Negative }
    }

    pub(crate) fn apply(self, value: f32) -> f32 {
        if self == Self::Positive { value } else { -value }
    }
}

/// One component of the mixture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EffectClass {
    pub(crate) sign: Sign,
    /// An index into [`MAGNITUDES`].
    pub(crate) magnitude: u8,
}

impl EffectClass {
    pub(crate) fn find_closest(effect: f32) -> Self {
        let is_below = |pair: &[f32; 2]| pair[0] * pair[1] < effect * effect;
        let magnitude = MAGNITUDES.array_windows().filter(|pair| is_below(pair)).count() as u8;
        Self { sign: Sign::of(effect), magnitude }
    }

    pub(crate) fn multiply(self, sign: Sign) -> Self {
        Self { sign: self.sign.multiply(sign), ..self }
    }

    pub(crate) fn get_moments(self) -> Moments {
        let magnitude = MAGNITUDES[usize::from(self.magnitude)];
        let variance = f64::from(magnitude * RELATIVE_DEVIATION).powi(2);
        Moments { mean: self.sign.apply(magnitude).into(), variance }
    }
}

/// The mean and variance of an effect.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Moments {
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

/// The log likelihood of an effect b, which is `score` b − `information` b² / 2.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EffectLikelihood {
    pub(crate) score: f64,
    pub(crate) information: f64,
}

/// One study's mixture weights, which sum to 1 for each sign.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EffectPrior {
    weights: [f32; COMPONENT_COUNT],
    /// 0, or the log of 0 for a component that is excluded.
    log_masks: [f32; COMPONENT_COUNT],
}

/// Each component's weight times its Bayes factor, in units of exp(`log_scale`).
pub(crate) struct EffectEvidence {
    terms: [f32; COMPONENT_COUNT],
    pub(crate) log_scale: f64,
}

impl EffectPrior {
    pub(crate) fn new(weights: &[f64; MAGNITUDE_COUNT]) -> Self {
        let total: f64 = weights.iter().sum();
        let get_weight =
            |index: usize| (weights[index % MAGNITUDE_COUNT] / total).max(1e-12) as f32;
        Self { weights: std::array::from_fn(get_weight), log_masks: [0.0; COMPONENT_COUNT] }
    }

    /// Excludes the components far above a study's largest score. Only effects that cancel could
    /// use them, which errors in the LD would reward.
    pub(crate) fn truncate(self, max_score: f32) -> Self {
        let limit = MAX_SUPPRESSION * max_score.max(MAGNITUDES[1]);
        Self {
            log_masks: MEANS.map(|mean| if mean.abs() > limit { FINITE_LOG_ZERO } else { 0.0 }),
            ..self
        }
    }

    pub(crate) fn with_equal_weights(self) -> Self {
        Self { weights: [1.0; COMPONENT_COUNT], ..self }
    }

    pub(crate) fn evaluate(&self, likelihood: EffectLikelihood) -> EffectEvidence {
        let (score, information) = (likelihood.score as f32, likelihood.information as f32);
        let [mut terms, mut exponents] = [[0.0; COMPONENT_COUNT]; 2];
        let log_scale = vectorised!(simd => {
            let mut maximum = Lanes::splat(simd, f32::MIN);
            for offset in Lanes::steps(simd, COMPONENT_COUNT) {
                let mean = Lanes::load(simd, &MEANS[offset..]);
                let variance = mean * mean * (RELATIVE_DEVIATION * RELATIVE_DEVIATION);
                let shrinkage = Lanes::splat(simd, 1.0) / (variance * information + 1.0);
                let gain = variance * (score * score) + mean * (mean * -information + 2.0 * score);
                let exponent = gain * shrinkage * 0.5 + Lanes::load(simd, &self.log_masks[offset..]);
                exponent.store(&mut exponents[offset..]);
                (shrinkage.sqrt() * Lanes::load(simd, &self.weights[offset..])).store(&mut terms[offset..]);
                maximum = maximum.max(exponent);
            }
            let maximum = maximum.largest();
            for offset in Lanes::steps(simd, COMPONENT_COUNT) {
                let factor = (Lanes::load(simd, &exponents[offset..]) - maximum).exp();
                (Lanes::load(simd, &terms[offset..]) * factor).store(&mut terms[offset..]);
            }
            maximum
        });
        EffectEvidence { terms, log_scale: log_scale.into() }
    }
}

impl EffectEvidence {
    /// The terms of one sign, by magnitude.
    pub(crate) fn get_terms(&self, sign: Sign) -> &[f32; MAGNITUDE_COUNT] {
        &self.terms.as_chunks().0[sign as usize]
    }

    /// The Bayes factor of an effect of one sign, in units of exp(`log_scale`).
    pub(crate) fn sum(&self, sign: Sign) -> f64 {
        let terms = self.get_terms(sign);
        let [a, b, c, d] = std::array::from_fn(|index| terms[index] + terms[index + 4]);
        ((a + c) + (b + d)).into()
    }

    /// The log Bayes factor of an effect of one sign; −∞ if the other sign is all but certain.
    pub(crate) fn compute_signed_log_bf(&self, sign: Sign) -> f64 {
        self.sum(sign).ln() + self.log_scale
    }

    /// The log Bayes factor of an effect of either sign.
    pub(crate) fn compute_log_bf(&self) -> f64 {
        self.sum(Sign::Positive).midpoint(self.sum(Sign::Negative)).ln() + self.log_scale
    }

    /// The posterior of an effect of either sign, given the `likelihood` that was evaluated.
    pub(crate) fn compute_posterior(&self, likelihood: EffectLikelihood) -> Moments {
        let total = self.sum(Sign::Positive) + self.sum(Sign::Negative);
        let (mut mean, mut square) = (0.0, 0.0);
        for (&term, prior_mean) in self.terms.iter().zip(MEANS) {
            let prior_precision = f64::from(prior_mean * RELATIVE_DEVIATION).powi(-2);
            let variance = (likelihood.information + prior_precision).recip();
            let class_mean =
                variance * (likelihood.score + f64::from(prior_mean) * prior_precision);
            mean += f64::from(term) / total * class_mean;
            square += f64::from(term) / total * (class_mean * class_mean + variance);
        }
        Moments { mean, variance: (square - mean * mean).max(0.0) }
    }
}
