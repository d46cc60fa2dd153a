//! The weights of the sets that add one variant to a base, and draws from them.

use locuskit_numeric::vector;
use rand::{Rng, RngExt};

use crate::scanner::ExtensionScanner;

/// The number of variants in each block of the cumulative sums.
const BLOCK_SIZE: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct ExtensionWeights {
    /// The variant that adds the most log weight, and how much.
    pub best: usize,
    pub log_best: f64,
    /// Each other variant's weight over the best's; 0 for the best.
    pub weights: Vec<f32>,
    /// Their sum.
    pub others_weight: f64,
    /// Their sum up to the end of each block, once a draw has needed it.
    cumulative_sums: Vec<f64>,
}

impl ExtensionWeights {
    pub fn scan(&mut self, scanner: &ExtensionScanner) {
        self.weights.resize(scanner.n_variants(), 0.0);
        scanner.scan(&mut self.weights);
        self.best = vector::argmax(&self.weights);
        let log_best = std::mem::replace(&mut self.weights[self.best], f32::NEG_INFINITY);
        (self.log_best, self.others_weight) =
            (log_best.into(), vector::exp_relative(&mut self.weights, log_best));
        self.cumulative_sums.clear();
    }

    /// A variant other than `excluded`, in proportion to its weight. At least one must have a
    /// weight above 0.
    pub fn draw(&mut self, excluded: Option<usize>, rng: &mut impl Rng) -> Option<usize> {
        let best_weight = f64::from(excluded != Some(self.best));
        loop {
            let threshold = rng.random::<f64>() * (self.others_weight + best_weight);
            let drawn = if threshold < best_weight {
                self.best
            } else {
                self.find_by_cumulative_weight(threshold - best_weight)?
            };
            // An excluded variant that is not the best has at most half of the weight.
            if Some(drawn) != excluded {
                return Some(drawn);
            }
        }
    }

    /// The variant at which the cumulative sum of the weights passes `threshold`.
    fn find_by_cumulative_weight(&mut self, threshold: f64) -> Option<usize> {
        if self.cumulative_sums.is_empty() {
            self.cumulative_sums.extend(self.weights.chunks(BLOCK_SIZE).scan(
                0.0,
                |total, block| {
                    *total += vector::sum(block);
                    Some(*total)
                },
            ));
        }
        let block = self.cumulative_sums.partition_point(|&total| total <= threshold);
        let mut total = block.checked_sub(1).map_or(0.0, |previous| self.cumulative_sums[previous]);
        let variant = (block * BLOCK_SIZE..self.weights.len()).find(|&variant| {
            total += f64::from(self.weights[variant]);
            total > threshold
        });
        // Rounding may leave the sum just short.
        variant.or_else(|| self.weights.iter().rposition(|&weight| weight > 0.0))
    }
}
