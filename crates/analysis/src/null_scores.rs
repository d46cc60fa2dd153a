//! What the z-scores of many variants show about the samples that studies share.
//!
//! Where neither study has an effect, their z-scores are correlated as their errors are. Pairs of
//! small z-scores estimate that correlation, once the bias of their truncation is removed. Its
//! standard error comes from batches of consecutive variants, which allows for LD.

use locuskit_kernels::are_duplicate_scores;
use ndarray::Array2;

/// A pair of z-scores is taken as null if both are smaller than this in magnitude.
const MAX_NULL_Z: f32 = 2.0;
const BATCH_COUNT: usize = 20;
/// An estimate needs this many null pairs, in at least half of the batches.
const MIN_PAIR_COUNT: usize = 100;
/// A correlation is used if it is this many standard errors above 0.
const MIN_T_STATISTIC: f64 = 4.0;
/// A smaller correlation is not used.
const MIN_CORRELATION: f64 = 0.02;

/// The z-scores of some variants in each study, in genomic order.
#[derive(Clone, Debug)]
pub struct ZScoreSample(Vec<Vec<f32>>);

/// Sums over the null pairs of each batch.
#[derive(Clone, Default)]
struct BatchSums {
    /// Of z₁z₂.
    products: [f64; BATCH_COUNT],
    /// Of (z₁² + z₂²) / 2.
    squares: [f64; BATCH_COUNT],
    pair_count: usize,
}

impl ZScoreSample {
    /// The number of variants beyond which a larger sample gains little.
    pub const TARGET_VARIANT_COUNT: usize = 50_000;

    /// A sample without variants.
    pub fn new(study_count: usize) -> Self {
        Self(vec![Vec::new(); study_count])
    }

    /// Adds a variant, given its z-score in each study, or NaN.
    pub fn push(&mut self, get_z: impl Fn(usize) -> f64) {
        for (study, scores) in self.0.iter_mut().enumerate() {
            scores.push(get_z(study) as f32);
        }
    }

    fn iter_pairs(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        (0..self.0.len()).flat_map(|second| (0..second).map(move |first| [first, second]))
    }

    /// The first two studies that have the same statistics, to within rounding.
    pub fn find_duplicates(&self) -> Option<[usize; 2]> {
        self.iter_pairs().find(|&[first, second]| {
            are_duplicate_scores(&self.0[first], &self.0[second]) == Some(true)
        })
    }

    /// The correlation of the studies' errors, for the pairs that `is_unknown` accepts; 0 for others.
    ///
    /// A pair has its own estimate if that is clearly positive. The remaining pairs have their
    /// common estimate if that is, as with many tissues of the same donors, and otherwise 0.
    pub fn estimate_correlation(&self, is_unknown: impl Fn([usize; 2]) -> bool) -> Array2<f64> {
        let (mut matrix, ratios) = (Array2::eye(self.0.len()), tabulate_truncated_ratios());
        let mut set = |[a, b]: [usize; 2], value| (matrix[[a, b]], matrix[[b, a]]) = (value, value);
        let (mut remaining, mut pooled) = (Vec::new(), BatchSums::default());
        for pair in self.iter_pairs().filter(|&pair| is_unknown(pair)) {
            let sums = self.sum_null_pairs(pair);
            match sums.estimate_correlation(&ratios) {
                Some(correlation) => set(pair, correlation),
                None => {
                    pooled.add(&sums);
                    remaining.push(pair);
                }
            }
        }
        if let Some(correlation) = pooled.estimate_correlation(&ratios) {
            for pair in remaining {
                set(pair, correlation);
            }
        }
        matrix
    }

    fn sum_null_pairs(&self, [first, second]: [usize; 2]) -> BatchSums {
        let (first, second, mut sums) = (&self.0[first], &self.0[second], BatchSums::default());
        let batch_length = first.len().div_ceil(BATCH_COUNT).max(1);
        for (batch, (a, b)) in
            first.chunks(batch_length).zip(second.chunks(batch_length)).enumerate()
        {
            for (a, b) in
                a.iter().zip(b).filter(|(a, b)| a.abs() < MAX_NULL_Z && b.abs() < MAX_NULL_Z)
            {
                sums.products[batch] += f64::from(a * b);
                sums.squares[batch] += f64::from(a * a + b * b) / 2.0;
                sums.pair_count += 1;
            }
        }
        sums
    }
}

impl BatchSums {
    fn add(&mut self, other: &Self) {
        for batch in 0..BATCH_COUNT {
            self.products[batch] += other.products[batch];
            self.squares[batch] += other.squares[batch];
        }
        self.pair_count += other.pair_count;
    }

    /// `None` unless the correlation is clearly positive.
    fn estimate_correlation(&self, ratios: &[f64]) -> Option<f64> {
        let batch_count = self.squares.iter().filter(|&&sum| sum > 0.0).count();
        if self.pair_count < MIN_PAIR_COUNT || 2 * batch_count < BATCH_COUNT {
            return None;
        }
        let total: f64 = self.squares.iter().sum();
        let ratio = self.products.iter().sum::<f64>() / total;
        let residuals =
            self.products.iter().zip(self.squares).map(|(p, s)| (p - ratio * s).powi(2));
        let se =
            (residuals.sum::<f64>() * batch_count as f64 / (batch_count - 1) as f64).sqrt() / total;
        let upper =
            ratios.partition_point(|&tabulated| tabulated < ratio).clamp(1, ratios.len() - 1);
        let fraction = (ratio - ratios[upper - 1]) / (ratios[upper] - ratios[upper - 1]);
        let correlation = ((upper - 1) as f64 + fraction) / (ratios.len() - 1) as f64;
        (ratio > MIN_T_STATISTIC * se && correlation >= MIN_CORRELATION).then_some(correlation)
    }
}

/// E z₁z₂ / E z₁² among null pairs, for evenly spaced correlations from 0 to 1, by the midpoint rule.
fn tabulate_truncated_ratios() -> Vec<f64> {
    const STEP_COUNT: u32 = 20;
    const GRID_SIZE: u32 = 40;
    let to_z =
        |index| f64::from(MAX_NULL_Z) * (f64::from(2 * index + 1) / f64::from(GRID_SIZE) - 1.0);
    let compute_ratio = |step| {
        let (r, mut product, mut square) = (f64::from(step) / f64::from(STEP_COUNT), 0.0, 0.0);
        for a in (0..GRID_SIZE).map(to_z) {
            for b in (0..GRID_SIZE).map(to_z) {
                let density = (-(a * a - 2.0 * r * a * b + b * b) / (2.0 * (1.0 - r * r))).exp();
                product += density * a * b;
                square += density * a * a;
            }
        }
        product / square
    };
    (0..STEP_COUNT).map(compute_ratio).chain([1.0]).collect()
}
