//! Products with two-bit genotypes.
//!
//! A word holds 16 genotypes, so its dot product with 16 weights is a sum over its set bits. A few
//! bits at a time index a table of those sums that fits in one register, and one permute looks up
//! a whole register of words: 32 multiply-adds an instruction with AVX-512. AVX2's tables are
//! smaller, so where the tolerance allows, it rounds the weights to bytes and multiplies by those.

#[cfg(target_arch = "x86_64")]
mod x86;

/// The side of a tile.
pub const TILE_SIDE: usize = crate::padding::PADDING;

/// Values that start on a cache line, so that no register's worth of them straddles two.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([f32; TILE_SIDE]);

impl CacheLine {
    pub const ZERO: Self = Self([0.0; TILE_SIDE]);
}

/// 16 × 16 genotypes: a word for each row, with column 0 in the low bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Tile(pub [u32; TILE_SIDE]);

/// A tile is transposed in four stages. Each exchanges the off-diagonal blocks of this side within
/// every block of twice that side; the mask selects the columns of the left block.
const TRANSPOSE_STAGES: [(usize, u32); 4] =
    [(8, 0xffff), (4, 0x00ff_00ff), (2, 0x0f0f_0f0f), (1, 0x3333_3333)];

/// Calls a function that is generic over [`TileKernel`] with the selected instruction set.
macro_rules! dispatch_tile_kernel {
    ($function:ident($($argument:expr),*)) => {
        match locuskit_numeric::isa::get_arch() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => simd.vectorize(
                #[inline(always)]
                || $function(simd, $($argument),*),
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => simd.vectorize(
                #[inline(always)]
                || $function(simd, $($argument),*),
            ),
            _ => $function(ScalarTileKernel, $($argument),*),
        }
    };
}

/// Adds a matrix-vector product to `out`. The matrix is a run of `stride` tiles for each 16
/// weights, of which the first `out.len()` are used. Each weight may be rounded by up to
/// `tolerance`.
pub fn add_product(
    tiles: &[Tile],
    stride: usize,
    weights: &[[f32; TILE_SIDE]],
    tolerance: f32,
    out: &mut [[f32; TILE_SIDE]],
) {
    dispatch_tile_kernel!(accumulate_product(tiles, stride, weights, tolerance, out));
}

/// [`add_product`] with the matrix stored transposed: a run of tiles for each 16 values of `out`,
/// whose rows go with `weights`. Each tile is transposed first, so this is slower.
pub fn add_transposed_product(
    tiles: &[Tile],
    weights: &[[f32; TILE_SIDE]],
    tolerance: f32,
    out: &mut [[f32; TILE_SIDE]],
) {
    dispatch_tile_kernel!(accumulate_transposed_product(tiles, weights, tolerance, out));
}

/// The transpose of a matrix, from runs of `stride` tiles.
pub fn transpose_tiles(tiles: &[Tile], stride: usize) -> Vec<Tile> {
    dispatch_tile_kernel!(transpose_all(tiles, stride))
}

/// The tile operations of one instruction set.
trait TileKernel: Copy {
    /// The form of 16 weights that it multiplies by.
    type Weights;

    /// Converts `weights`, each of which may be rounded by up to `tolerance`.
    fn encode_weights(self, weights: &[f32; TILE_SIDE], tolerance: f32) -> Self::Weights;

    /// The tile with rows and columns exchanged.
    #[inline(always)]
    fn transpose(self, mut tile: Tile) -> Tile {
        for (half, mask) in TRANSPOSE_STAGES {
            for rows in tile.0.chunks_exact_mut(2 * half) {
                let (upper, lower) = rows.split_at_mut(half);
                for (upper, lower) in upper.iter_mut().zip(lower) {
                    let swapped = (*upper >> (2 * half) ^ *lower) & mask;
                    *upper ^= swapped << (2 * half);
                    *lower ^= swapped;
                }
            }
        }
        tile
    }

    /// Adds each row's dot product with `weights` to `out`, for the first `out.len()` tiles.
    fn add_rows(self, weights: &Self::Weights, tiles: &[Tile], out: &mut [[f32; TILE_SIDE]]);
}

#[inline(always)]
fn are_all_zero(weights: &[f32; TILE_SIDE]) -> bool {
    weights.iter().fold(0, |bits, weight| bits | weight.to_bits()) << 1 == 0
}

#[inline(always)]
fn accumulate_product<T: TileKernel>(
    kernel: T,
    tiles: &[Tile],
    stride: usize,
    weights: &[[f32; TILE_SIDE]],
    tolerance: f32,
    out: &mut [[f32; TILE_SIDE]],
) {
    for (row_index, weights) in weights.iter().enumerate() {
        if !are_all_zero(weights) {
            let encoded = kernel.encode_weights(weights, tolerance);
            kernel.add_rows(&encoded, &tiles[row_index * stride..], out);
        }
    }
}

#[inline(always)]
fn accumulate_transposed_product<T: TileKernel>(
    kernel: T,
    tiles: &[Tile],
    weights: &[[f32; TILE_SIDE]],
    tolerance: f32,
    out: &mut [[f32; TILE_SIDE]],
) {
    let mut nonzero_weights = Vec::with_capacity(weights.len());
    for (index, weights) in weights.iter().enumerate() {
        if !are_all_zero(weights) {
            nonzero_weights.push((index, kernel.encode_weights(weights, tolerance)));
        }
    }
    for (tile_row, out) in tiles.chunks(weights.len()).zip(out) {
        let mut sums = [[0.0; TILE_SIDE]];
        for (index, encoded) in &nonzero_weights {
            kernel.add_rows(encoded, &[kernel.transpose(tile_row[*index])], &mut sums);
        }
        for (out, sum) in out.iter_mut().zip(sums[0]) {
            *out += sum;
        }
    }
}

#[inline(always)]
fn transpose_all<T: TileKernel>(kernel: T, tiles: &[Tile], stride: usize) -> Vec<Tile> {
    let mut transposed = Vec::with_capacity(tiles.len());
    for first in 0..stride {
        for &tile in tiles[first..].iter().step_by(stride) {
            transposed.push(kernel.transpose(tile));
        }
    }
    transposed
}

#[derive(Clone, Copy)]
struct ScalarTileKernel;

impl TileKernel for ScalarTileKernel {
    /// For each pair of columns, the sum for each value of their four bits.
    type Weights = [[f32; 16]; 8];

    #[inline(always)]
    fn encode_weights(self, weights: &[f32; TILE_SIDE], _: f32) -> Self::Weights {
        let mut tables = [[0.0; 16]; 8];
        for (table, [first, second]) in tables.iter_mut().zip(weights.as_chunks().0) {
            for (codes, sum) in table.iter_mut().enumerate() {
                *sum = first * (codes & 3) as f32 + second * (codes >> 2) as f32;
            }
        }
        tables
    }

    #[inline(always)]
    fn add_rows(self, tables: &Self::Weights, tiles: &[Tile], out: &mut [[f32; TILE_SIDE]]) {
        for (tile, out) in tiles.iter().zip(out) {
            for (word, out) in tile.0.iter().zip(out) {
                *out += (0..8).map(|k| tables[k][(word >> (4 * k) & 15) as usize]).sum::<f32>();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn get_code(tile: &Tile, row: usize, column: usize) -> u32 {
        tile.0[row] >> (2 * column) & 3
    }

    proptest! {
        #[test]
        fn every_instruction_set_matches_naive_product(
            words in any::<[u32; TILE_SIDE]>(),
            weights in prop::array::uniform16(-1_f32..1.0),
            tolerance in prop::sample::select(&[0.0, 2e-5, 4e-3][..]),
        ) {
            let tile = Tile(words);
            let mut results = [[[0.0; TILE_SIDE]]; 4];
            let transposed = ScalarTileKernel.transpose(tile);
            prop_assert_eq!(transpose_tiles(&[tile], 1), [transposed]);
            add_transposed_product(&[transposed], &[weights], tolerance, &mut results[3]);
            add_product(&[tile], 1, &[weights], tolerance, &mut results[0]);
            accumulate_product(ScalarTileKernel, &[tile], 1, &[weights], tolerance, &mut results[1]);
            results[2] = results[1];
            #[cfg(target_arch = "x86_64")]
            if let Some(simd) = pulp::x86::V3::try_new() {
                prop_assert_eq!(simd.transpose(tile), transposed);
                results[2] = [[0.0; TILE_SIDE]];
                accumulate_product(simd, &[tile], 1, &[weights], tolerance, &mut results[2]);
            }
            for row in 0..TILE_SIDE {
                let codes = || (0..TILE_SIDE).map(|c| get_code(&tile, row, c) as f32);
                let expected: f32 = codes().zip(weights).map(|(code, weight)| code * weight).sum();
                let max_error = 1e-5 + tolerance * codes().sum::<f32>();
                prop_assert!(results.iter().all(|[result]| (result[row] - expected).abs() < max_error));
                prop_assert!((0..TILE_SIDE).all(|c| get_code(&transposed, c, row) == get_code(&tile, row, c)));
            }
        }
    }
}
