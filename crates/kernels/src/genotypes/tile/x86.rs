//! Table look-ups with AVX-512 and AVX2, and products of bytes with AVX2.

use std::arch::x86_64::{__m128i, __m256, __m256i, __m512};

use pulp::cast;
use pulp::x86::{V3, V4};

use super::{TILE_SIDE, TRANSPOSE_STAGES, Tile, TileKernel};

/// The row that each row swaps with, in the stage whose blocks have the side `half`.
#[inline(always)]
fn compute_partner_rows<const N: usize>(half: usize) -> [u32; N] {
    std::array::from_fn(|row| (row ^ half) as u32)
}

/// One value for the upper row of each pair of partners, and another for the lower.
#[inline(always)]
fn select_by_half(half: usize, upper: u32, lower: u32) -> [u32; TILE_SIDE] {
    std::array::from_fn(|row| if row & half == 0 { upper } else { lower })
}

impl TileKernel for V4 {
    /// For each pair of columns, the sum for each value of their four bits.
    type Weights = [__m512; 8];

    #[inline(always)]
    fn encode_weights(self, weights: &[f32; TILE_SIDE], _: f32) -> Self::Weights {
        let avx = self.avx512f;
        let low = cast(std::array::from_fn::<_, 16, _>(|value| (value & 3) as f32));
        let high = cast(std::array::from_fn::<_, 16, _>(|value| (value >> 2) as f32));
        let mut tables = [low; 8];
        for (table, &[first, second]) in tables.iter_mut().zip(weights.as_chunks().0) {
            let (first, second) = (avx._mm512_set1_ps(first), avx._mm512_set1_ps(second));
            *table = avx._mm512_fmadd_ps(first, low, avx._mm512_mul_ps(second, high));
        }
        tables
    }

    #[inline(always)]
    fn transpose(self, tile: Tile) -> Tile {
        let (avx, mut words) = (self.avx512f, cast(tile.0));
        for (half, mask) in TRANSPOSE_STAGES {
            let partners =
                avx._mm512_permutexvar_epi32(cast(compute_partner_rows::<16>(half)), words);
            let bits = 2 * half as u32;
            let shifted =
                avx._mm512_rolv_epi32(partners, cast(select_by_half(half, bits, 32 - bits)));
            let keep_mask = cast(select_by_half(half, mask, !mask));
            words = avx._mm512_or_si512(
                avx._mm512_and_si512(keep_mask, words),
                avx._mm512_andnot_si512(keep_mask, shifted),
            );
        }
        Tile(cast(words))
    }

    #[inline(always)]
    fn add_rows(self, tables: &Self::Weights, tiles: &[Tile], out: &mut [[f32; TILE_SIDE]]) {
        for (tile, out) in tiles.iter().zip(out) {
            let (avx, mut words) = (self.avx512f, cast(tile.0));
            let mut entries = *tables;
            for table in &mut entries {
                *table = avx._mm512_permutexvar_ps(words, *table);
                words = avx._mm512_srli_epi32::<4>(words);
            }
            // Pairwise summation shortens the dependency chain.
            for half in [4, 2, 1] {
                for index in 0..half {
                    entries[index] = avx._mm512_add_ps(entries[index], entries[index + half]);
                }
            }
            *out = cast(avx._mm512_add_ps(entries[0], cast(*out)));
        }
    }
}

/// The largest magnitude of a fixed-point weight, whose two digits are signed bytes.
const MAX_FIXED_POINT: f32 = (127 << 8) as f32;
/// Smaller weights are scaled as if they had this magnitude, so that the scale is finite.
const MIN_MAGNITUDE: f32 = 1e-30;

/// 16 weights, in the fastest form that meets the tolerance.
#[expect(clippy::large_enum_variant, reason = "it stays in registers")]
pub(super) enum Avx2Weights {
    /// For each three bits of a word, the sum for each of their values.
    Tables([__m256; 11]),
    OneDigit(FixedPointWeights),
    TwoDigits(FixedPointWeights),
}

/// The sum of weights for each value of the three bits of a group, which span two columns.
#[inline(always)]
fn compute_table_entries(weights: &[f32; TILE_SIDE], group: usize) -> __m256 {
    let bit = group * 3;
    let (first, second) = (weights[bit / 2], weights.get(bit / 2 + 1).copied().unwrap_or(0.0));
    let mut sums = [0.0; 8];
    for (value, sum) in sums.iter_mut().enumerate() {
        let codes = value << (bit % 2);
        *sum = first * (codes & 3) as f32 + second * (codes >> 2) as f32;
    }
    cast(sums)
}

/// [`TileKernel::add_rows`] by table look-up.
#[inline(always)]
fn add_table_entries(
    simd: V3,
    tables: &[__m256; 11],
    tiles: &[Tile],
    out: &mut [[f32; TILE_SIDE]],
) {
    for (tile, out) in tiles.iter().zip(out) {
        for (words, out) in tile.0.as_chunks::<8>().0.iter().zip(out.as_chunks_mut::<8>().0) {
            let (mut words, mut sum) = (cast(*words), cast(*out));
            for &table in tables {
                let entries = simd.avx2._mm256_permutevar8x32_ps(table, words);
                sum = simd.avx._mm256_add_ps(sum, entries);
                words = simd.avx2._mm256_srli_epi32::<3>(words);
            }
            *out = cast(sum);
        }
    }
}

/// 16 weights as fixed-point numbers in base 256.
pub(super) struct FixedPointWeights {
    /// Byte `b` of `digits[c][d]` is digit `d`, the lowest first, of weight `4 b + c`.
    digits: [[i32; 4]; 4],
    /// The value of 1 in the lowest digit.
    unit: f32,
}

/// [`TileKernel::add_rows`] with the `COUNT` leading digits of `weights`.
#[inline(always)]
fn add_digit_products<const COUNT: usize>(
    simd: V3,
    weights: &FixedPointWeights,
    tiles: &[Tile],
    out: &mut [[f32; TILE_SIDE]],
) {
    let (avx, avx2) = (simd.avx, simd.avx2);
    let mut digits = [[avx._mm256_setzero_si256(); 4]; COUNT];
    for (index, digits) in digits.iter_mut().enumerate() {
        for (digit, column) in digits.iter_mut().zip(&weights.digits) {
            *digit = avx._mm256_set1_epi32(column[2 - COUNT + index]);
        }
    }
    let unit = avx._mm256_set1_ps(weights.unit * (1 << (8 * (2 - COUNT))) as f32);
    let mask = avx._mm256_set1_epi8(3);
    for (tile, out) in tiles.iter().zip(out) {
        for (words, out) in tile.0.as_chunks::<8>().0.iter().zip(out.as_chunks_mut::<8>().0) {
            let words = cast(*words);
            let codes = [
                avx2._mm256_and_si256(words, mask),
                avx2._mm256_and_si256(avx2._mm256_srli_epi32::<2>(words), mask),
                avx2._mm256_and_si256(avx2._mm256_srli_epi32::<4>(words), mask),
                avx2._mm256_and_si256(avx2._mm256_srli_epi32::<6>(words), mask),
            ];
            let mut total = avx._mm256_setzero_si256();
            for (index, digits) in digits.iter().enumerate() {
                let mut sums = avx._mm256_setzero_si256();
                for (&codes, &digits) in codes.iter().zip(digits) {
                    sums = avx2._mm256_add_epi16(sums, avx2._mm256_maddubs_epi16(codes, digits));
                }
                let factor = avx._mm256_set1_epi16(if index == 0 { 1 } else { 256 });
                total = avx2._mm256_add_epi32(total, avx2._mm256_madd_epi16(sums, factor));
            }
            *out = cast(simd.fma._mm256_fmadd_ps(avx._mm256_cvtepi32_ps(total), unit, cast(*out)));
        }
    }
}

impl TileKernel for V3 {
    type Weights = Avx2Weights;

    #[inline(always)]
    fn encode_weights(self, weights: &[f32; TILE_SIDE], tolerance: f32) -> Self::Weights {
        let (sse, avx, avx2) = (self.sse2, self.avx, self.avx2);
        // Without the sign, bits are ordered as magnitudes are, with NaN last.
        let magnitudes = weights.iter().map(|weight| weight.abs().to_bits());
        let magnitude = f32::from_bits(magnitudes.fold(MIN_MAGNITUDE.to_bits(), u32::max));
        let unit = magnitude * MAX_FIXED_POINT.recip();
        if 0.5 * unit > tolerance {
            let mut tables = [avx._mm256_setzero_ps(); 11];
            for (group, table) in tables.iter_mut().enumerate() {
                *table = compute_table_entries(weights, group);
            }
            return Avx2Weights::Tables(tables);
        }
        let scale = avx._mm256_set1_ps(unit.recip());
        // Adding and then removing 128 makes the low digit signed, so that the high digit alone is
        // the rounded weight.
        let bias = avx._mm256_set1_epi32(0x80);
        let mut halves: [__m256i; 2] = [bias; 2];
        for (half, weights) in halves.iter_mut().zip(cast::<_, [__m256; 2]>(*weights)) {
            let integers = avx._mm256_cvtps_epi32(avx._mm256_mul_ps(weights, scale));
            *half = avx2._mm256_xor_si256(avx2._mm256_add_epi32(integers, bias), bias);
        }
        let [a, b, c, d]: [__m128i; 4] = cast(halves);
        let low = [sse._mm_unpacklo_epi8(a, b), sse._mm_unpacklo_epi8(c, d)];
        let high = [sse._mm_unpackhi_epi8(a, b), sse._mm_unpackhi_epi8(c, d)];
        let digits = cast([
            sse._mm_unpacklo_epi16(low[0], low[1]),
            sse._mm_unpackhi_epi16(low[0], low[1]),
            sse._mm_unpacklo_epi16(high[0], high[1]),
            sse._mm_unpackhi_epi16(high[0], high[1]),
        ]);
        if 128.5 * unit <= tolerance {
            Avx2Weights::OneDigit(FixedPointWeights { digits, unit })
        } else {
            Avx2Weights::TwoDigits(FixedPointWeights { digits, unit })
        }
    }

    #[inline(always)]
    fn transpose(self, tile: Tile) -> Tile {
        let (avx, mut registers): (_, [__m256i; 2]) = (self.avx2, cast(tile.0));
        for (half, mask) in TRANSPOSE_STAGES {
            let [left_shifts, right_shifts]: [[__m256i; 2]; 2] = [
                cast(select_by_half(half, 2 * half as u32, 0)),
                cast(select_by_half(half, 0, 2 * half as u32)),
            ];
            let (keep_mask, input): ([__m256i; 2], _) =
                (cast(select_by_half(half, mask, !mask)), registers);
            for (index, words) in registers.iter_mut().enumerate() {
                // The permute reads only the low three bits of an index.
                let other = input[index ^ (half / 8)];
                let partners =
                    avx._mm256_permutevar8x32_epi32(other, cast(compute_partner_rows::<8>(half)));
                let shifted = avx._mm256_srlv_epi32(
                    avx._mm256_sllv_epi32(partners, left_shifts[index]),
                    right_shifts[index],
                );
                *words = avx._mm256_or_si256(
                    avx._mm256_and_si256(keep_mask[index], *words),
                    avx._mm256_andnot_si256(keep_mask[index], shifted),
                );
            }
        }
        Tile(cast(registers))
    }

    #[inline(always)]
    fn add_rows(self, weights: &Self::Weights, tiles: &[Tile], out: &mut [[f32; TILE_SIDE]]) {
        match weights {
            Avx2Weights::Tables(tables) => add_table_entries(self, tables, tiles, out),
            Avx2Weights::OneDigit(digits) => add_digit_products::<1>(self, digits, tiles, out),
            Avx2Weights::TwoDigits(digits) => add_digit_products::<2>(self, digits, tiles, out),
        }
    }
}
