//! The bootstrap sample of each tree.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sample::WeightedSample;

/// Regenerates each tree's bootstrap sample from the seed, so that no sample is stored.
pub(crate) struct BootstrapSampler {
    pub samples: Vec<WeightedSample>,
    pub bootstrap: bool,
    pub seed: u64,
}

impl BootstrapSampler {
    /// The multiplicity of each sample in the bootstrap sample of `tree`, and the tree's random
    /// stream after that draw.
    pub fn draw_counts(&self, tree: usize) -> (Vec<u32>, ChaCha8Rng) {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(tree as u64);
        let n = self.samples.len();
        let mut counts = vec![u32::from(!self.bootstrap); n];
        if self.bootstrap {
            for _ in 0..n {
                counts[rng.random_range(0..n as u32) as usize] += 1;
            }
        }
        (counts, rng)
    }

    /// The samples with a positive count, each with its weight multiplied by the count.
    pub fn collect_in_bag(&self, counts: &[u32]) -> Vec<WeightedSample> {
        let drawn = self.samples.iter().zip(counts).filter(|(_, count)| **count > 0);
        drawn
            .map(|(s, &count)| WeightedSample { weight: s.weight * f64::from(count), ..*s })
            .collect()
    }

    /// The samples with a count of 0.
    pub fn collect_out_of_bag(&self, counts: &[u32]) -> Vec<WeightedSample> {
        self.samples.iter().zip(counts).filter(|(_, count)| **count == 0).map(|(s, _)| *s).collect()
    }
}
