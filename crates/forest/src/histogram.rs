//! A node's rows in fixed point, and their sums by bin.

use crate::binned::Binned;
use crate::sample::{NodeTotals, WeightedSample};

/// The number of features searched together. Their histograms occupy 32 kB, which fits the L1
/// cache.
pub(crate) const LANES: usize = 16;

/// Σ weight (low half) and Σ weight × label (high half) in fixed point. One addition updates
/// both, and adding and removing rows is exact in any order.
pub(crate) type PackedSums = u64;

#[inline(always)]
pub(crate) fn unpack_sums(sums: PackedSums) -> (i32, i32) {
    (sums as i32, (sums >> 32) as i32)
}

/// The factors that convert a node's weights to fixed point.
#[derive(Clone, Copy, Default)]
pub(crate) struct FixedPointScale {
    pub weight: f64,
    pub positive: f64,
}

impl FixedPointScale {
    /// Scales both totals into (2²⁹, 2³⁰], by powers of two so that integer weights stay exact.
    pub fn from_totals(totals: &NodeTotals) -> Self {
        const EXPONENT: u64 = 0x7ff << 52;
        let factor = |total: f64| f64::from_bits((f64::from(1 << 30) / total).to_bits() & EXPONENT);
        Self { weight: factor(totals.weight), positive: factor(totals.positive) }
    }

    /// Whether both of a descendant's `totals` have at least 24 significant bits at this scale.
    pub fn is_precise_for(self, totals: &NodeTotals) -> bool {
        (totals.weight * self.weight).min(totals.positive * self.positive) >= f64::from(1 << 24)
    }

    pub fn pack_sums(self, sample: &WeightedSample) -> PackedSums {
        // Adding 2⁵² leaves the rounded value in the low bits, far faster than a cast.
        let round = |value: f64| u64::from((value + (1u64 << 52) as f64).to_bits() as u32);
        round(sample.weight * self.weight).max(1)
            | round(sample.weight * f64::from(sample.label) * self.positive) << 32
    }
}

/// The features of `group`, one for each lane. Unused lanes repeat the first feature.
pub(crate) fn assign_lanes(mut group: impl Iterator<Item = usize>) -> [usize; LANES] {
    let mut features = [group.next().unwrap_or(0); LANES];
    for (lane, feature) in features[1..].iter_mut().zip(group) {
        *lane = feature;
    }
    features
}

/// Sums by code, then by lane.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Histograms(pub [[PackedSums; LANES]; 256]);

impl Histograms {
    pub const EMPTY: Self = Self([[0; LANES]; 256]);

    /// Adds `rows` to at least the first `n_lanes` lanes.
    pub fn add_rows(
        &mut self,
        data: &Binned,
        features: [usize; LANES],
        n_lanes: usize,
        rows: &[(u32, PackedSums)],
    ) {
        if n_lanes <= LANES / 2 {
            self.add_to_lanes::<{ LANES / 2 }>(data, features, rows);
        } else {
            self.add_to_lanes::<LANES>(data, features, rows);
        }
    }

    #[inline(never)]
    fn add_to_lanes<const N_LANES: usize>(
        &mut self,
        data: &Binned,
        features: [usize; LANES],
        rows: &[(u32, PackedSums)],
    ) {
        const BATCH: usize = LANES / 2;
        let codes = data.view_codes(features);
        for &(row, sums) in rows {
            for first in (0..N_LANES).step_by(BATCH) {
                // Loading a batch of codes before the stores avoids memory-disambiguation stalls.
                let batch: [u8; BATCH] = std::array::from_fn(|lane| codes.code(row, first + lane));
                for (lane, code) in (first..).zip(batch) {
                    let bin = &mut self.0[usize::from(code)][lane];
                    *bin = bin.wrapping_add(sums);
                }
            }
        }
    }
}
