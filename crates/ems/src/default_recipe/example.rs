//! A fine-mapped locus, reduced to a weighted sample of its variants.

use std::borrow::Borrow;
use std::ops::Range;

use locuskit_core_types::{Posterior, Region, Variant};
use locuskit_features::Target;

use crate::Folds;

/// The approximate size of the sample of a whole locus.
const BACKGROUND_ROWS: f64 = 160.0;
/// The approximate size of the sample of one signal.
const SIGNAL_ROWS: f64 = 64.0;

/// One locus of training data. The likelihood needs only means of the prior, over the locus and
/// over each signal, so a weighted sample of each is kept.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Example {
    pub(super) target: Target,
    /// From the locus's first variant to its last.
    pub(super) span: Region,
    pub(super) n_variants: usize,
    /// Each signal's sample, then the background's.
    pub(super) variants: Vec<Variant>,
    /// The weight of each of `variants`; a sample's weights sum to 1.
    pub(super) weights: Vec<f32>,
    pub(super) background: Range<usize>,
    /// The number of the locus's variants that each of the background's stands for.
    pub(super) pair_counts: Vec<f32>,
    pub(super) signals: Vec<SignalSample>,
}

/// The sample of one signal: a single effect with a credible set.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct SignalSample {
    pub rows: Range<usize>,
    /// The position of its most probable variant.
    pub lead_position: u32,
}

impl Example {
    /// The example of a locus that was fine-mapped under a uniform prior. A locus without a
    /// credible set contributes only to the base rate. `None` unless all `variants` have positions
    /// on one chromosome.
    ///
    /// If every PIP is 0 or 1, they are labels: each positive is a signal, and the negatives may be
    /// a sample of the locus.
    pub fn new<V: Borrow<Variant>>(
        target: Target,
        variants: &[V],
        posterior: &Posterior,
    ) -> Option<Self> {
        let variants: Vec<&Variant> = variants.iter().map(V::borrow).collect();
        let chrom = &variants.first()?.chrom;
        if !variants.iter().all(|variant| variant.has_position() && variant.chrom == *chrom) {
            return None;
        }
        let positions = || variants.iter().map(|variant| variant.pos);
        let span =
            Region { chrom: chrom.clone(), start: positions().min()?, end: positions().max()? };
        let mut example = Self {
            target,
            span,
            n_variants: variants.len(),
            variants: Vec::new(),
            weights: Vec::new(),
            background: 0..0,
            pair_counts: Vec::new(),
            signals: Vec::new(),
        };
        let signals: Vec<_> = (posterior.signals())
            .filter_map(|(effect, set)| {
                Some((&effect.alpha, variants.get(*set.variants.first()?)?))
            })
            .filter(|(alpha, _)| alpha.len() == variants.len() && alpha.iter().sum::<f64>() > 0.0)
            .collect();
        if signals.is_empty() {
            return Some(example);
        }
        let background_importance: Vec<f64> =
            positions().map(|pos| approximate_distance_prior(target, pos)).collect();
        let signal_importance: Vec<f64> =
            background_importance.iter().map(|importance| importance.sqrt()).collect();
        // The background includes each signal's sample. Otherwise a prior could raise a variant's
        // weight without raising the normalising constant, and the likelihood of a few signals
        // would be unbounded.
        let mut in_signal = vec![false; variants.len()];
        for (alpha, lead) in signals {
            let sample = draw_systematic_sample(alpha, &signal_importance, SIGNAL_ROWS, |_| false);
            for &(j, _) in &sample {
                in_signal[j] = true;
            }
            let rows = example.append_sample(&variants, &sample);
            example.signals.push(SignalSample { rows, lead_position: lead.pos });
        }
        // Beside a sample of negatives, the positives would dominate the background. They share the
        // weight of one variant instead, as each case does in a matched case-control study.
        let is_labelled = posterior.pip.iter().all(|&pip| pip == 0.0 || pip == 1.0);
        let signal_mass = if is_labelled { 1.0 / example.n_sets() as f64 } else { 1.0 };
        let mass =
            Vec::from_iter(in_signal.iter().map(|&is_in| if is_in { signal_mass } else { 1.0 }));
        let sample = draw_systematic_sample(&mass, &background_importance, BACKGROUND_ROWS, |j| {
            in_signal[j]
        });
        example.pair_counts = sample.iter().map(|&(j, weight)| weight / mass[j] as f32).collect();
        example.background = example.append_sample(&variants, &sample);
        Some(example)
    }

    /// From the locus's first variant to its last.
    pub fn span(&self) -> &Region {
        &self.span
    }

    /// The number of credible sets.
    pub fn n_sets(&self) -> usize {
        self.signals.len()
    }

    /// Appends a `sample` of `variants`, and returns its row range.
    fn append_sample(&mut self, variants: &[&Variant], sample: &[(usize, f32)]) -> Range<usize> {
        let sum: f32 = sample.iter().map(|(_, weight)| weight).sum();
        self.variants.extend(sample.iter().map(|&(j, _)| variants[j].clone()));
        self.weights.extend(sample.iter().map(|(_, weight)| weight / sum));
        self.variants.len() - sample.len()..self.variants.len()
    }
}

/// The probability that a pair outside `fold` is the causal variant of a credible set. A
/// pseudocount of one locus with one set keeps it above 0.
pub(super) fn estimate_base_rate(examples: &[Example], folds: &Folds, fold: usize) -> f64 {
    let outside =
        || examples.iter().filter(|e| !folds.find_overlapping_folds(&e.span).contains(&fold));
    let n_sets: usize = outside().map(Example::n_sets).sum();
    let n_pairs: usize = examples.iter().map(|example| example.n_variants).sum();
    let pairs_per_locus = n_pairs.max(1) as f64 / examples.len().max(1) as f64;
    (n_sets + 1) as f64 / (outside().count() + 1) as f64 / pairs_per_locus
}

/// A systematic sample of about `size` indices from the distribution `mass`, with their
/// Horvitz–Thompson weights. Inclusion probabilities are proportional to `mass` × `importance`, or
/// 1 where `is_forced`.
pub(super) fn draw_systematic_sample(
    mass: &[f64],
    importance: &[f64],
    size: f64,
    is_forced: impl Fn(usize) -> bool,
) -> Vec<(usize, f32)> {
    let total: f64 = mass.iter().zip(importance).map(|(mass, importance)| mass * importance).sum();
    let (mut sample, mut cumulative) = (Vec::new(), 0.5);
    for (j, (mass, importance)) in mass.iter().zip(importance).enumerate() {
        let inclusion_probability =
            if is_forced(j) { 1.0 } else { (size * mass * importance / total).min(1.0) };
        cumulative += inclusion_probability;
        if cumulative >= 1.0 {
            cumulative -= 1.0;
            sample.push((j, (mass / inclusion_probability) as f32));
        }
    }
    sample
}

/// A fixed approximation of the prior's decay with distance, used only for sampling and screening.
pub(super) fn approximate_distance_prior(target: Target, pos: u32) -> f64 {
    target.distance(pos).map_or(1.0, |distance| 1.0 / (f64::from(distance) + 5_000.0))
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::{Chrom, CredibleSet, Effect};

    use super::*;

    #[test]
    fn distant_causal_variant_is_in_background_with_uniform_weight() {
        let variant = |j: u32| Variant::new("", Chrom::new("1"), 1 + 250 * j, "A", "G");
        let (variants, mut alpha) = (Vec::from_iter((0..4_000).map(variant)), vec![0.0; 4_000]);
        alpha[3_333] = 1.0;
        let set = Some(CredibleSet { variants: vec![3_333], purity: 1.0 });
        let effects = vec![Effect { alpha: alpha.clone(), lbf: alpha.clone(), set }];
        let example =
            Example::new(Target::at(1), &variants, &Posterior { pip: alpha, effects }).unwrap();
        let row = example.background.clone().find(|&row| example.variants[row] == variants[3_333]);
        assert!((4_000.0 * example.weights[row.unwrap()] - 1.0).abs() < 0.1);
    }
}
