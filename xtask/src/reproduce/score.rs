//! Methods' outputs scored against the truth.

use std::collections::BTreeMap;

use locuskit_ems::evaluate::LabelledRanking;
use locuskit_numeric::order::median;

use super::methods::{MethodOutput, list_trait_pairs};
use super::traits::SimulatedTrait;

/// Bins between probabilities 0.5 and 0.9. They are uniform in log odds, so both are edges.
const BINS_PER_LOG_NINE: f64 = 50.0;
/// Probabilities nearer than this to 0 or 1 are tied.
const MIN_PROBABILITY: f64 = 1e-9;

/// The true and false cases in a range of scores.
#[derive(Clone, Copy, Default)]
pub struct CallCounts {
    pub true_count: f64,
    pub false_count: f64,
    /// The sum of their scores.
    pub score_sum: f64,
}

impl CallCounts {
    fn add(&mut self, other: &Self) {
        self.true_count += other.true_count;
        self.false_count += other.false_count;
        self.score_sum += other.score_sum;
    }

    pub fn count(&self) -> f64 {
        self.true_count + self.false_count
    }

    pub fn false_discovery_rate(&self) -> f64 {
        self.false_count / self.count()
    }
}

/// Probabilities and their truths, in fine bins, since an experiment has tens of millions.
#[derive(Clone, Default)]
pub struct ScoreHistogram(BTreeMap<i32, CallCounts>);

/// The calls at or above one threshold.
pub struct CurvePoint {
    pub threshold: f64,
    pub power: f64,
    pub false_discovery_rate: f64,
    pub false_positive_rate: f64,
}

fn compute_bin(probability: f64) -> i32 {
    let p = probability.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
    ((p / (1.0 - p)).ln() / 9.0_f64.ln() * BINS_PER_LOG_NINE - 1e-6).ceil() as i32
}

impl ScoreHistogram {
    pub fn add(&mut self, probability: f64, is_true: bool) {
        let case = CallCounts {
            true_count: is_true.into(),
            false_count: (!is_true).into(),
            score_sum: probability,
        };
        self.0.entry(compute_bin(probability)).or_default().add(&case);
    }

    fn merge(&mut self, other: &Self) {
        for (&bin, calls) in &other.0 {
            self.0.entry(bin).or_default().add(calls);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn sum<'a>(bins: impl Iterator<Item = (&'a i32, &'a CallCounts)>) -> CallCounts {
        let mut sum = CallCounts::default();
        for (_, calls) in bins {
            sum.add(calls);
        }
        sum
    }

    pub fn count_all_calls(&self) -> CallCounts {
        Self::sum(self.0.iter())
    }

    /// The cases above `low`, up to `high`.
    pub fn count_calls_between(&self, low: f64, high: f64) -> CallCounts {
        Self::sum(self.0.range(compute_bin(low) + 1..=compute_bin(high)))
    }

    pub fn count_confident_calls(&self) -> CallCounts {
        self.count_calls_between(0.9, 1.0)
    }

    /// From the highest threshold down.
    pub fn curve(&self) -> impl Iterator<Item = CurvePoint> {
        let all = self.count_all_calls();
        self.0.iter().rev().scan(CallCounts::default(), move |above, (&bin, calls)| {
            above.add(calls);
            Some(CurvePoint {
                threshold: 1.0 / (1.0 + 9.0_f64.powf(f64::from(1 - bin) / BINS_PER_LOG_NINE)),
                power: above.true_count / all.true_count,
                false_discovery_rate: above.false_discovery_rate(),
                false_positive_rate: above.false_count / all.false_count,
            })
        })
    }

    pub fn average_precision(&self) -> f64 {
        self.build_ranking().compute_average_precision()
    }

    pub fn auroc(&self) -> f64 {
        self.build_ranking().compute_auroc()
    }

    fn build_ranking(&self) -> LabelledRanking {
        let bins = self.0.iter();
        LabelledRanking::from_counts(
            bins.map(|(&bin, calls)| {
                (bin.into(), calls.true_count as u64, calls.false_count as u64)
            }),
        )
    }

    /// The maximum power among thresholds with at most this false discovery rate.
    pub fn compute_power_at(&self, false_discovery_rate: f64) -> f64 {
        let eligible =
            self.curve().filter(|point| point.false_discovery_rate <= false_discovery_rate);
        if self.is_empty() {
            f64::NAN
        } else {
            eligible.map(|point| point.power).fold(0.0, f64::max)
        }
    }
}

/// One method's counts, accumulated over loci.
#[derive(Clone, Default)]
pub struct Counts {
    pub locus_count: usize,
    pub pips: ScoreHistogram,
    pub sharing: ScoreHistogram,
    /// The size of each credible set.
    pub set_sizes: Vec<usize>,
    /// The sets that hold a causal variant.
    pub true_set_count: usize,
    /// The causal variants that are in a set.
    pub covered_causal_count: usize,
}

impl Counts {
    pub fn from_output(output: &MethodOutput, traits: &[SimulatedTrait<'_>]) -> Self {
        let mut counts = Self { locus_count: 1, ..Self::default() };
        for (posterior, SimulatedTrait { causal, .. }) in output.posteriors.iter().zip(traits) {
            let sets = Vec::from_iter(posterior.signals().map(|(_, set)| &set.variants));
            counts.add_study(&posterior.pip, &sets, causal);
        }
        for (&score, (a, b)) in output.sharing.iter().zip(list_trait_pairs(traits.len())) {
            counts.sharing.add(score, traits[a].shares_with(&traits[b]));
        }
        counts
    }

    /// Adds one study's PIPs and credible sets, given its `causal` variants.
    pub fn add_study(&mut self, pips: &[f64], sets: &[&Vec<usize>], causal: &[usize]) {
        for (j, &pip) in pips.iter().enumerate() {
            self.pips.add(pip, causal.contains(&j));
        }
        self.set_sizes.extend(sets.iter().map(|set| set.len()));
        self.true_set_count +=
            sets.iter().filter(|set| causal.iter().any(|j| set.contains(j))).count();
        self.covered_causal_count +=
            causal.iter().filter(|j| sets.iter().any(|set| set.contains(j))).count();
    }

    pub fn merge(&mut self, other: &Self) {
        self.locus_count += other.locus_count;
        self.pips.merge(&other.pips);
        self.sharing.merge(&other.sharing);
        self.set_sizes.extend(&other.set_sizes);
        self.true_set_count += other.true_set_count;
        self.covered_causal_count += other.covered_causal_count;
    }

    pub fn coverage(&self) -> f64 {
        self.true_set_count as f64 / self.set_sizes.len() as f64
    }

    /// The fraction of causal variants that are in a set.
    pub fn set_power(&self) -> f64 {
        self.covered_causal_count as f64 / self.pips.count_all_calls().true_count
    }

    pub fn median_size(&self) -> f64 {
        compute_median_size(&self.set_sizes)
    }
}

/// NaN if there is no set.
pub fn compute_median_size(set_sizes: &[usize]) -> f64 {
    median(set_sizes.iter().map(|&size| size as f64)).unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn areas_and_call_counts_match_worked_example() {
        let mut scores = ScoreHistogram::default();
        for (p, is_true) in [(1.0, true), (0.95, false), (0.9, true), (0.3, false), (0.0, false)] {
            scores.add(p, is_true);
        }
        assert!((scores.average_precision() - (1.0 + 2.0 / 3.0) / 2.0).abs() < 1e-12);
        assert!((scores.auroc() - 5.0 / 6.0).abs() < 1e-12);
        assert_eq!(
            (scores.count_confident_calls().true_count, scores.count_confident_calls().false_count),
            (1.0, 1.0)
        );
        assert_eq!([0.05, 0.4].map(|rate| scores.compute_power_at(rate)), [0.5, 1.0]);
    }
}
