//! Seeded random streams, and the distributions that several modules draw from.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each component of a cohort has its own random stream, so that resizing one does not change the
/// others. The discriminant selects the stream, so reordering changes every simulated cohort.
#[derive(Clone, Copy)]
pub(crate) enum RandomStream {
    Genes,
    Sites,
    Donors,
    Expression,
    GwasSamples,
    GwasTrait,
    TissueDonors,
}

impl RandomStream {
    pub fn create_rng(self, seed: u64, part: usize) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream((part as u64) << 8 | self as u64);
        rng
    }
}

pub(crate) fn draw_normal(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

pub(crate) fn draw_exponential(rng: &mut ChaCha8Rng) -> f64 {
    rng.sample(rand_distr::Exp1)
}

pub(crate) fn draw_sign(rng: &mut ChaCha8Rng) -> f64 {
    if rng.random() { 1.0 } else { -1.0 }
}
