//! A segment of hard calls, two bits each.

use std::ops::Range;

use locuskit_numeric::vector::SUM_BLOCK;
use locuskit_numeric::vectorised;

use super::VariantSummary;
use super::tile::{TILE_SIDE, Tile, add_product, add_transposed_product, transpose_tiles};

const LOW_BITS: u32 = 0x5555_5555;

/// From this many samples, the transposed copy is not stored: its memory outweighs the time saved.
const MIN_SAMPLES_FOR_SINGLE_LAYOUT: usize = 20_000;

/// Minor-allele counts, stored twice so that both products read them in order.
#[derive(Clone, Debug)]
pub struct PackedCalls {
    /// For each 16 samples, tiles whose rows are variants.
    by_sample: Vec<Tile>,
    /// For each 16 variants, tiles whose rows are samples. Empty in a large cohort.
    by_variant: Vec<Tile>,
    /// The variants that have missing calls, in order. The tiles hold 0 there.
    missing: Vec<MissingCalls>,
    sample_tiles: usize,
    variant_tiles: usize,
}

/// One variant's missing calls, and the mean that is imputed for them.
#[derive(Clone, Debug)]
struct MissingCalls {
    variant: usize,
    mean: f32,
    samples: Box<[u32]>,
}

impl MissingCalls {
    fn samples(&self) -> impl Iterator<Item = usize> {
        self.samples.iter().map(|&sample| sample as usize)
    }
}

impl PackedCalls {
    /// Packs `n_variants` rows. `read_variant` fills a row with two-bit codes, 3 for a missing
    /// call.
    pub fn pack(
        n_variants: usize,
        n_samples: usize,
        mut read_variant: impl FnMut(usize, &mut [u32]),
    ) -> (Self, Vec<VariantSummary>) {
        let (sample_tiles, variant_tiles) =
            (n_samples.div_ceil(TILE_SIDE), n_variants.div_ceil(TILE_SIDE));
        let mut by_sample = vec![Tile::default(); sample_tiles * variant_tiles];
        let (mut missing, mut summaries) = (Vec::new(), Vec::with_capacity(n_variants));
        let mut words = vec![0; sample_tiles];
        for variant in 0..n_variants {
            read_variant(variant, &mut words);
            let (summary, mean, missing_samples) =
                vectorised!(_simd => count_minor_alleles(&mut words, n_samples));
            if !missing_samples.is_empty() {
                let samples = missing_samples.into_iter().map(|sample| sample as u32).collect();
                missing.push(MissingCalls { variant, mean, samples });
            }
            summaries.push(summary);
            for (tile_index, &word) in words.iter().enumerate() {
                by_sample[tile_index * variant_tiles + variant / TILE_SIDE].0
                    [variant % TILE_SIDE] = word;
            }
        }
        let by_variant = if n_samples < MIN_SAMPLES_FOR_SINGLE_LAYOUT {
            transpose_tiles(&by_sample, variant_tiles)
        } else {
            Vec::new()
        };
        (Self { by_sample, by_variant, missing, sample_tiles, variant_tiles }, summaries)
    }

    /// Adds X `weights` to `samples`. Both are padded to whole tiles. Each weight may be rounded by
    /// up to `tolerance`.
    pub fn add_columns(&self, weights: &[f32], tolerance: f32, samples: &mut [f32]) {
        let weight_tiles = &weights.as_chunks().0[..self.variant_tiles];
        if self.by_variant.is_empty() {
            add_transposed_product(
                &self.by_sample,
                weight_tiles,
                tolerance,
                samples.as_chunks_mut().0,
            );
        } else {
            add_product(
                &self.by_variant,
                self.sample_tiles,
                weight_tiles,
                tolerance,
                samples.as_chunks_mut().0,
            );
        }
        for missing in self.missing.iter().filter(|missing| weights[missing.variant] != 0.0) {
            let value = weights[missing.variant] * missing.mean;
            for sample in missing.samples() {
                samples[sample] += value;
            }
        }
    }

    /// Sets `out` to X′ `samples`, at least for `variants`. Both are padded to whole tiles.
    /// Each of `samples` may be rounded by up to `tolerance`.
    pub fn compute_dot_products(
        &self,
        samples: &[f32],
        tolerance: f32,
        variants: Range<usize>,
        out: &mut [f32],
    ) {
        let tiles = variants.start / TILE_SIDE..variants.end.div_ceil(TILE_SIDE);
        let sums = &mut out.as_chunks_mut().0[tiles.clone()];
        let compute_block = |block_index: usize, block: &[f32], sums: &mut [[f32; TILE_SIDE]]| {
            let first_tile =
                block_index * (SUM_BLOCK / TILE_SIDE) * self.variant_tiles + tiles.start;
            sums.fill([0.0; TILE_SIDE]);
            add_product(
                &self.by_sample[first_tile..],
                self.variant_tiles,
                block.as_chunks().0,
                tolerance,
                sums,
            );
        };
        if samples.len() <= SUM_BLOCK {
            compute_block(0, samples, sums);
        } else {
            // Genotypes take three values, so the rounding errors of a long `f32` sum have a
            // common sign and grow linearly. Block sums are therefore accumulated in `f64`.
            let mut totals = vec![0.0; tiles.len() * TILE_SIDE];
            for (block_index, block) in samples.chunks(SUM_BLOCK).enumerate() {
                compute_block(block_index, block, sums);
                vectorised!(_simd => for (total, &sum) in totals.iter_mut().zip(sums.as_flattened()) {
                    *total += f64::from(sum);
                });
            }
            for (sum, total) in sums.as_flattened_mut().iter_mut().zip(totals) {
                *sum = total as f32;
            }
        }
        for missing in self.missing.iter().filter(|missing| variants.contains(&missing.variant)) {
            let sum_block = |block: &[u32]| block.iter().map(|&i| samples[i as usize]).sum::<f32>();
            let total: f64 = missing.samples.chunks(SUM_BLOCK).map(sum_block).map(f64::from).sum();
            out[missing.variant] += missing.mean * total as f32;
        }
    }

    /// Sets `out`, which is padded to whole tiles, to one variant's stored values.
    pub fn decode(&self, variant: usize, out: &mut [f32]) {
        let tiles = self.by_sample[variant / TILE_SIDE..].iter().step_by(self.variant_tiles);
        vectorised!(_simd => for (tile, out) in tiles.zip(out.as_chunks_mut::<TILE_SIDE>().0) {
            let word = tile.0[variant % TILE_SIDE];
            *out = std::array::from_fn(|i| (word >> (2 * i) & 3) as f32);
        });
        if let Ok(index) = self.missing.binary_search_by_key(&variant, |missing| missing.variant) {
            let missing = &self.missing[index];
            for sample in missing.samples() {
                out[sample] = missing.mean;
            }
        }
    }
}

/// Recodes a row to count its minor allele, which keeps sums small and makes results the same
/// whichever allele a file counts. Returns its summary, its new mean and its missing samples.
#[inline(always)]
fn count_minor_alleles(words: &mut [u32], n_samples: usize) -> (VariantSummary, f32, Vec<usize>) {
    let sample_mask = |tile_index: usize| {
        LOW_BITS >> (2 * ((tile_index + 1) * TILE_SIDE).saturating_sub(n_samples))
    };
    let (mut ones, mut twos, mut missing_samples) = (0, 0, Vec::new());
    if let Some((tile_index, last)) = words.iter_mut().enumerate().next_back() {
        *last &= sample_mask(tile_index) * 3;
    }
    if words.iter().fold(0, |bits, word| bits | word & word >> 1) & LOW_BITS != 0 {
        for (tile_index, word) in words.iter_mut().enumerate() {
            let mut missing_bits = *word & *word >> 1 & LOW_BITS;
            *word &= !(missing_bits * 3);
            while missing_bits != 0 {
                missing_samples
                    .push(tile_index * TILE_SIDE + missing_bits.trailing_zeros() as usize / 2);
                missing_bits &= missing_bits - 1;
            }
        }
    }
    for word in &*words {
        ones += (word & LOW_BITS).count_ones();
        twos += (word & !LOW_BITS).count_ones();
    }
    let called_count = (n_samples - missing_samples.len()).max(1) as f64;
    let sum = f64::from(ones + 2 * twos);
    let sum_of_squares = f64::from(ones + 4 * twos) - sum * sum / called_count;
    let (mean, flip) = (sum / called_count, sum > called_count);
    if flip {
        for (tile_index, word) in words.iter_mut().enumerate() {
            *word = 2 * sample_mask(tile_index) - *word;
        }
        for sample in &missing_samples {
            words[sample / TILE_SIDE] &= !(3 << (sample % TILE_SIDE * 2));
        }
    }
    let summary = VariantSummary { unit: if flip { -1.0 } else { 1.0 }, mean, sum_of_squares };
    (summary, if flip { 2.0 - mean } else { mean } as f32, missing_samples)
}
