//! One trait's Bayes factors, stored so that a pair takes one pass.
//!
//! Most factors are kept as linear `f32`s, so the sums over two traits' shared variants take one
//! pass with no exponential. The few that are too large or small for that are summed as logs.
//! Nothing is scaled by a maximum, so a large unshared factor causes no underflow.

use std::ops::Range;

use locuskit_numeric::log_space::{LogSum, log_sum_exp};
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vectorised;

/// The largest |log| of a linear factor. [`BLOCK_LENGTH`] products of two still fit in an `f32`.
const MAX_LINEAR_LOG: f32 = 40.0;
/// Sums move from `f32` to `f64` after this many terms.
const BLOCK_LENGTH: usize = 1024;
/// The linear factor of a variant that the trait lacks.
const ABSENT: f32 = -1.0;

/// The Bayes factors of one trait, or of one signal, along a list of variants that all the
/// traits being compared share. A trait may cover only a range of that list, with gaps.
#[derive(Clone, Debug, PartialEq)]
pub struct BayesFactors {
    start: usize,
    /// Each includes the log of its variant's weight.
    logs: Vec<f64>,
    /// 0 at the extremes.
    linear: Vec<f32>,
    /// The indices of the factors that are summed as logs, in order.
    extremes: Vec<usize>,
    weights: Option<Vec<f64>>,
}

/// Logs of A = Σ BF₁, B = Σ BF₂ and C = Σ BF₁ BF₂ over the shared variants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PairSums {
    pub variant_count: usize,
    pub first: f64,
    pub second: f64,
    pub both: f64,
}

impl BayesFactors {
    /// From each variant's natural log Bayes factor; NaN where the trait lacks the variant.
    pub fn new(logs: Vec<f64>) -> Self {
        let mut linear = vec![0.0_f32; logs.len()];
        let mut extremes = Vec::new();
        vectorised!(simd => {
            for (linear, &log) in linear.iter_mut().zip(&logs) {
                *linear = log as f32;
            }
            let [limit, zero, absent] = [MAX_LINEAR_LOG, 0.0, ABSENT].map(|x| Lanes::splat(simd, x));
            for (block, values) in linear.chunks_mut(64).enumerate() {
                let mut any_extreme = zero;
                for offset in Lanes::steps(simd, values.len()) {
                    let log = Lanes::load(simd, &values[offset..]);
                    any_extreme = log.abs().if_above(limit, limit, any_extreme);
                    let factor = log.abs().if_above(limit, zero, log.exp());
                    log.abs().if_above(absent, factor, absent).store(&mut values[offset..]);
                }
                if any_extreme.largest() > 0.0 {
                    let indices = (block * 64..).zip(values.iter());
                    let is_extreme = |&(j, linear): &(usize, &f32)| *linear == 0.0 && logs[j].is_finite();
                    extremes.extend(indices.filter(is_extreme).map(|(j, _)| j));
                }
            }
        });
        Self { start: 0, logs, linear, extremes, weights: None }
    }

    /// As [`new`](Self::new), where each variant's prior of being causal is in proportion to a
    /// weight. Weights may be on any scale: they are normalised over each pair's shared variants.
    ///
    /// # Panics
    /// If there is not one weight for each variant.
    pub fn weighted(mut logs: Vec<f64>, mut weights: Vec<f64>) -> Self {
        assert_eq!(logs.len(), weights.len(), "one weight for each variant");
        let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for (log, weight) in logs.iter_mut().zip(&mut weights) {
            *weight /= largest;
            *log += weight.ln();
        }
        Self { weights: Some(weights), ..Self::new(logs) }
    }

    /// The same factors, with the first at this index in the shared list of variants.
    pub fn starting_at(mut self, start: usize) -> Self {
        for index in &mut self.extremes {
            *index = *index - self.start + start;
        }
        Self { start, ..self }
    }

    /// The range of the shared list that the trait covers.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.logs.len()
    }

    /// The range that both traits cover.
    pub(crate) fn find_overlap(&self, other: &Self) -> Range<usize> {
        self.start.max(other.start)..self.span().end.min(other.span().end)
    }

    pub(crate) fn get_log(&self, index: usize) -> f64 {
        self.logs[index - self.start]
    }

    fn is_extreme(&self, index: usize) -> bool {
        self.linear[index - self.start] == 0.0 && self.get_log(index).is_finite()
    }

    fn find_extremes_in(&self, range: &Range<usize>) -> &[usize] {
        let count_before = |index| self.extremes.partition_point(|&extreme| extreme < index);
        &self.extremes[count_before(range.start)..count_before(range.end)]
    }

    /// The sums, with each trait's weights scaled to a mean of 1; none if no variant is shared.
    pub(crate) fn compute_sums(&self, other: &Self) -> Option<PairSums> {
        let range = Some(self.find_overlap(other)).filter(|range| !range.is_empty())?;
        let [a, b] = [self, other].map(|f| &f.linear[range.start - f.start..range.end - f.start]);
        let [count, linear @ ..] = sum_linear_factors(a, b);
        let mut sums = [LogSum::EMPTY; 3];
        for (sum, linear) in sums.iter_mut().zip(linear) {
            sum.add(linear.ln());
        }
        for (side, (this, partner)) in [(self, other), (other, self)].into_iter().enumerate() {
            for &index in this.find_extremes_in(&range) {
                if !partner.get_log(index).is_nan() {
                    sums[side].add(this.get_log(index));
                    if side == 0 || !partner.is_extreme(index) {
                        sums[2].add(this.get_log(index) + partner.get_log(index));
                    }
                }
            }
        }
        let (w1, w2) = (
            self.compute_log_mean_weight(other, count),
            other.compute_log_mean_weight(self, count),
        );
        let [first, second, both] = sums.map(LogSum::log);
        (count > 0.0).then_some(PairSums {
            variant_count: count as usize,
            first: first - w1,
            second: second - w2,
            both: both - w1 - w2,
        })
    }

    fn compute_log_mean_weight(&self, other: &Self, shared_count: f64) -> f64 {
        let Some(weights) = &self.weights else { return 0.0 };
        let shared =
            self.find_overlap(other).filter(|&j| !(self.get_log(j) + other.get_log(j)).is_nan());
        let total: f64 = shared.map(|index| weights[index - self.start]).sum();
        // With no weight on any shared variant the sums are 0, and must stay so.
        if total > 0.0 { (total / shared_count).ln() } else { 0.0 }
    }
}

/// The count, Σa, Σb and Σab, over the indices where neither is absent.
fn sum_linear_factors(a: &[f32], b: &[f32]) -> [f64; 4] {
    vectorised!(simd => {
        let [zero, one, absent] = [0.0, 1.0, ABSENT].map(|x| Lanes::splat(simd, x));
        let mut totals = [0.0; 4];
        for (a, b) in a.chunks(BLOCK_LENGTH).zip(b.chunks(BLOCK_LENGTH)) {
            let mut sums = [zero; 4];
            for offset in Lanes::steps(simd, a.len()) {
                let a = Lanes::load_or(simd, &a[offset..], ABSENT);
                let b = Lanes::load(simd, &b[offset..]);
                let shared = a.min(b).if_above(absent, one, zero);
                let a = a * shared;
                sums[0] += shared;
                sums[1] += a;
                sums[2] += b * shared;
                sums[3] += a * b;
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += sum.sum();
            }
        }
        totals
    })
}

/// One fine-mapped signal: its Bayes factors given the trait's other signals.
#[derive(Clone, Debug, PartialEq)]
pub struct SignalFactors {
    pub(crate) factors: BayesFactors,
    pub(crate) log_total: f64,
}

impl SignalFactors {
    /// `factors` are those on the shared list of variants; `unshared` are the log Bayes factors
    /// of any other variants that were fine-mapped.
    pub fn new(factors: BayesFactors, unshared: impl IntoIterator<Item = f64>) -> Self {
        let shared_total = factors.compute_sums(&factors).map(|sums| sums.first);
        Self { factors, log_total: log_sum_exp(shared_total.into_iter().chain(unshared)) }
    }

    /// The range of the shared list that the signal covers.
    pub fn span(&self) -> Range<usize> {
        self.factors.span()
    }
}
