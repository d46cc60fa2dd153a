//! The vector kernels that find the best split of each lane's feature.

use pulp::{Simd, WithSimd};

use crate::binned::CodeView;
use crate::criterion::{ChildSums, SplitScore};
use crate::cuts::MISSING;
use crate::histogram::{Histograms, LANES, PackedSums, unpack_sums};

/// Up to this many rows, comparing all pairs is cheaper than scanning every bin.
pub(crate) const MAX_PAIRWISE_ROWS: usize = 32;
/// The bit of a split code that sends missing values left.
pub(crate) const MISSING_LEFT: i32 = 1 << 8;

/// A node's total, and the minimum weight of a child, both in fixed point.
#[derive(Clone, Copy)]
pub(crate) struct SplitConstraints {
    pub total: PackedSums,
    pub min_weight: i32,
}

/// The candidate splits.
pub(crate) enum SplitCandidates<'a> {
    /// After every bin, with missing values on either side.
    Bins { histograms: &'a Histograms, last_bin: u8, has_missing: bool },
    /// After the bin of each of at most [`MAX_PAIRWISE_ROWS`] rows, of which none is missing.
    Rows { codes: CodeView<'a, LANES>, rows: &'a [(u32, PackedSums)] },
}

/// The split search over one group of features, compiled for each instruction set.
pub(crate) struct SplitScan<'a, C> {
    pub candidates: SplitCandidates<'a>,
    pub constraints: SplitConstraints,
    pub score: C,
}

impl<C: SplitScore> WithSimd for SplitScan<'_, C> {
    type Output = BestSplitPerLane;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> BestSplitPerLane {
        match self.candidates {
            SplitCandidates::Bins { histograms, last_bin, has_missing } => {
                self.scan_bins(simd, histograms, last_bin, has_missing)
            }
            SplitCandidates::Rows { ref codes, rows } => self.compare_pairs(simd, codes, rows),
        }
    }
}

impl<C: SplitScore> SplitScan<'_, C> {
    #[inline(always)]
    fn scan_bins<S: Simd>(
        &self,
        simd: S,
        histograms: &Histograms,
        last_bin: u8,
        has_missing: bool,
    ) -> BestSplitPerLane {
        let mut best = BestSplitPerLane::NONE;
        let initial_states = [([0; LANES], 0), (histograms.0[usize::from(MISSING)], MISSING_LEFT)];
        for &(mut left, missing_flag) in &initial_states[..1 + usize::from(has_missing)] {
            for (bin, sums) in histograms.0[..=usize::from(last_bin)].iter().enumerate() {
                let (mut weight, mut positive) = ([0; LANES], [0; LANES]);
                for lane in 0..LANES {
                    left[lane] = left[lane].wrapping_add(sums[lane]);
                    (weight[lane], positive[lane]) = unpack_sums(left[lane]);
                }
                let split_code = [bin as i32 | missing_flag; LANES];
                best.update(
                    simd,
                    CandidateLanes { weight, positive, split_code },
                    self.constraints,
                    self.score,
                );
            }
        }
        best
    }

    #[inline(always)]
    fn compare_pairs<S: Simd>(
        &self,
        simd: S,
        view: &CodeView<LANES>,
        rows: &[(u32, PackedSums)],
    ) -> BestSplitPerLane {
        let mut codes = [[0; LANES]; MAX_PAIRWISE_ROWS];
        for (codes, &(row, _)) in codes.iter_mut().zip(rows) {
            for (lane, code) in codes.iter_mut().enumerate() {
                *code = i32::from(view.code(row, lane));
            }
        }
        let codes = &codes[..rows.len()];
        let mut best = BestSplitPerLane::NONE;
        for cut in codes {
            let (mut weight, mut positive) = ([0; LANES], [0; LANES]);
            for (codes, &(_, sums)) in codes.iter().zip(rows) {
                let (row_weight, row_positive) = unpack_sums(sums);
                for vector in 0..LANES / S::I32_LANES {
                    let is_left = simd.less_than_or_equal_i32s(
                        as_int_vectors::<S>(codes)[vector],
                        as_int_vectors::<S>(cut)[vector],
                    );
                    for (sum, term) in [(&mut weight, row_weight), (&mut positive, row_positive)] {
                        let sum = &mut S::as_mut_simd_i32s(sum).0[vector];
                        *sum = simd.select_i32s(
                            is_left,
                            simd.add_i32s(*sum, simd.splat_i32s(term)),
                            *sum,
                        );
                    }
                }
            }
            best.update(
                simd,
                CandidateLanes { weight, positive, split_code: *cut },
                self.constraints,
                self.score,
            );
        }
        best
    }
}

/// One candidate split in each lane.
struct CandidateLanes {
    /// The left child's Σ weight, in fixed point.
    weight: [i32; LANES],
    /// The left child's Σ weight × label, in fixed point.
    positive: [i32; LANES],
    /// As [`BestSplitPerLane::split_code`].
    split_code: [i32; LANES],
}

/// The best split so far in each lane.
pub(crate) struct BestSplitPerLane {
    pub score: [f32; LANES],
    /// The last bin of the left child in the low byte, with the [`MISSING_LEFT`] bit.
    pub split_code: [i32; LANES],
}

impl BestSplitPerLane {
    const NONE: Self = Self { score: [f32::NEG_INFINITY; LANES], split_code: [0; LANES] };

    /// Scores one candidate split in each lane, and keeps it if it is the best so far.
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        candidates: CandidateLanes,
        constraints: SplitConstraints,
        score: impl SplitScore,
    ) {
        let CandidateLanes { weight, positive, split_code } = &candidates;
        let (total_weight, total_positive) = unpack_sums(constraints.total);
        for vector in 0..LANES / S::I32_LANES {
            let (weight, positive) =
                (as_int_vectors::<S>(weight)[vector], as_int_vectors::<S>(positive)[vector]);
            let right_weight = simd.sub_i32s(simd.splat_i32s(total_weight), weight);
            let right_positive = simd.sub_i32s(simd.splat_i32s(total_positive), positive);
            let score = score.evaluate(
                simd,
                ChildSums { weight: to_float(simd, weight), positive: to_float(simd, positive) },
                ChildSums {
                    weight: to_float(simd, right_weight),
                    positive: to_float(simd, right_positive),
                },
            );
            let min_child_weight = simd.min_i32s(weight, right_weight);
            let is_allowed = simd.greater_than_or_equal_i32s(
                min_child_weight,
                simd.splat_i32s(constraints.min_weight),
            );
            let best_score = &mut S::as_mut_simd_f32s(&mut self.score).0[vector];
            let best_split_code = &mut S::as_mut_simd_i32s(&mut self.split_code).0[vector];
            let score = simd.select_f32s(is_allowed, score, simd.splat_f32s(f32::NEG_INFINITY));
            let is_better = simd.greater_than_f32s(score, *best_score);
            *best_split_code = simd.select_i32s(
                is_better,
                as_int_vectors::<S>(split_code)[vector],
                *best_split_code,
            );
            *best_score = simd.max_f32s(score, *best_score);
        }
    }
}

#[inline(always)]
fn as_int_vectors<S: Simd>(lanes: &[i32; LANES]) -> &[S::i32s] {
    S::as_simd_i32s(lanes).0
}

/// pulp has no portable conversion; the compiler makes this loop one instruction.
#[inline(always)]
fn to_float<S: Simd>(simd: S, integers: S::i32s) -> S::f32s {
    let mut floats = [simd.splat_f32s(0.0)];
    let lanes: &mut [f32] = bytemuck::cast_slice_mut(&mut floats);
    for (float, &int) in lanes.iter_mut().zip(bytemuck::cast_slice::<_, i32>(&[integers])) {
        *float = int as f32;
    }
    floats[0]
}
