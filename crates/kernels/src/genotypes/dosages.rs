//! A segment of dosages, or of any real values, sixteen bits each.

use std::ops::Range;

use locuskit_numeric::vector::SUM_BLOCK;
use locuskit_numeric::vectorised;

use super::VariantSummary;
use super::range::ValueRange;
use super::tile::TILE_SIDE;

/// Adding this leaves a number's nearest integer in the low bits, faster than `as` would convert
/// it.
const ROUNDING_BIAS: f64 = 1.5 * (1_u64 << 52) as f64;

/// The tiles in one `f32` partial sum of a dot product. Partial sums are accumulated in `f64`.
const BLOCK_TILES: usize = SUM_BLOCK / TILE_SIDE;

/// Each variant's deviations from its mean, scaled so that the largest fills an `i16`.
#[derive(Clone, Debug)]
pub struct PackedDosages {
    values: Vec<i16>,
    /// A row's length, padded to whole tiles.
    stride: usize,
}

impl PackedDosages {
    /// Packs `n_variants` rows. `read_variant` fills a row, with NaN for a missing value.
    pub fn pack(
        n_variants: usize,
        n_samples: usize,
        mut read_variant: impl FnMut(usize, &mut [f64]),
    ) -> (Self, Vec<VariantSummary>) {
        let stride = n_samples.next_multiple_of(TILE_SIDE);
        let mut values = vec![0; n_variants * stride];
        let mut row = vec![0.0; n_samples];
        let pack_row = |(variant, packed): (usize, &mut [i16])| {
            read_variant(variant, &mut row);
            let ValueRange { low, high, mean } = ValueRange::new(&row);
            if low >= high {
                return VariantSummary { unit: 1.0, mean, sum_of_squares: 0.0 };
            }
            let unit = (high - mean).max(mean - low) / f64::from(i16::MAX);
            let sum_of_squares = vectorised!(_simd => {
                let mut sum_of_squares = 0;
                for (packed, &value) in packed.iter_mut().zip(&row) {
                    let steps = if value.is_nan() { 0.0 } else { (value - mean) * unit.recip() };
                    *packed = (steps + ROUNDING_BIAS).to_bits() as i16;
                    sum_of_squares += u64::from(i32::from(*packed).pow(2) as u32);
                }
                sum_of_squares as f64
            });
            VariantSummary { unit, mean, sum_of_squares }
        };
        let summaries = values.chunks_mut(stride).enumerate().map(pack_row).collect();
        (Self { values, stride }, summaries)
    }

    #[inline(always)]
    fn row(&self, variant: usize) -> &[i16] {
        &self.values[variant * self.stride..][..self.stride]
    }

    /// Adds X `weights` to `samples`, which is padded to whole tiles.
    pub fn add_columns(&self, weights: &[f32], samples: &mut [f32]) {
        let nonzero: Vec<usize> = (0..weights.len()).filter(|&j| weights[j] != 0.0).collect();
        // Four rows at a time, to read and write `samples` a quarter as often.
        vectorised!(_simd => for group in nonzero.chunks(4) {
            let (mut rows, mut w) = ([self.row(group[0]); 4], [0.0; 4]);
            for (k, &variant) in group.iter().enumerate() {
                (rows[k], w[k]) = (self.row(variant), weights[variant]);
            }
            let [a, b, c, d] = rows;
            for ((((sum, &a), &b), &c), &d) in samples.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                *sum += (w[0] * f32::from(a) + w[1] * f32::from(b))
                    + (w[2] * f32::from(c) + w[3] * f32::from(d));
            }
        });
    }

    /// Sets `out` to X′ `samples` for `variants`. `samples` is padded to whole tiles.
    pub fn compute_dot_products(&self, samples: &[f32], variants: Range<usize>, out: &mut [f32]) {
        let samples = samples.as_chunks::<TILE_SIDE>().0;
        vectorised!(_simd => for variant in variants.clone() {
            let row = self.row(variant).as_chunks::<TILE_SIDE>().0;
            let mut total = 0.0;
            for (row, samples) in row.chunks(BLOCK_TILES).zip(samples.chunks(BLOCK_TILES)) {
                let mut sums = [0.0; TILE_SIDE];
                for (row, samples) in row.iter().zip(samples) {
                    for lane in 0..TILE_SIDE {
                        sums[lane] += f32::from(row[lane]) * samples[lane];
                    }
                }
                total += f64::from(sum_lanes(_simd, sums));
            }
            out[variant] = total as f32;
        });
    }

    /// Sets `out` to one variant's stored values.
    pub fn decode(&self, variant: usize, out: &mut [f32]) {
        for (out, &value) in out.iter_mut().zip(self.row(variant)) {
            *out = f32::from(value);
        }
    }
}

#[inline(always)]
fn sum_lanes<S: pulp::Simd>(simd: S, sums: [f32; TILE_SIDE]) -> f32 {
    let mut total = simd.splat_f32s(0.0);
    for &register in S::as_simd_f32s(&sums).0 {
        total = simd.add_f32s(total, register);
    }
    simd.reduce_sum_f32s(total)
}
