//! Genotypes as sparse differences between variants in LD, and their product with a block of
//! permuted phenotypes.
//!
//! A variant usually differs from some near neighbour in a few samples. Its product with a vector
//! is then that neighbour's product plus a few terms, instead of one term for each sample.

use std::ops::Range;

use locuskit_kernels::Genotypes;
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vector::{dot, sum};
use locuskit_numeric::vectorised;
use pulp::Simd;

/// The number of variants that are encoded together.
pub(crate) const CHUNK_VARIANTS: usize = 512;
/// The number of permutations that are multiplied together.
pub(crate) const BLOCK_PERMUTATIONS: usize = 64;
/// The number of preceding distinct variants among which a parent is chosen.
const PARENT_CANDIDATES: usize = 256;
/// Dosages are rounded to this many steps between their extremes, which makes them sparse.
const DOSAGE_STEPS: f32 = 64.0;

/// One value for each permutation of a block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct BlockRow(pub [f32; BLOCK_PERMUTATIONS]);

impl BlockRow {
    pub const ZERO: Self = Self([0.0; BLOCK_PERMUTATIONS]);
}

/// A sample at which a pattern differs from its parent.
struct SampleDifference {
    sample: u32,
    value: f32,
}

/// A distinct vector of genotypes. Patterns are numbered from 1; pattern 0 is the zero vector.
struct GenotypePattern {
    parent: u32,
    /// The end of its range in `differences`.
    end: u32,
}

/// A variant as a multiple of a pattern, plus a constant.
#[derive(Clone, Copy)]
struct EncodedVariant {
    pattern: u32,
    /// The factor from the pattern's product with a residual of unit norm to their correlation.
    scale: f32,
}

/// At most [`CHUNK_VARIANTS`] consecutive variants.
pub(crate) struct EncodedChunk {
    variants: Vec<EncodedVariant>,
    patterns: Vec<GenotypePattern>,
    differences: Vec<SampleDifference>,
}

impl EncodedChunk {
    pub fn encode(genotypes: &Genotypes, variants: Range<usize>) -> Self {
        let sample_count = genotypes.covariates().n_samples();
        let (word_count, padded_length) =
            (sample_count.div_ceil(64), sample_count.next_multiple_of(64));
        let mut chunk = Self { variants: vec![], patterns: vec![], differences: vec![] };
        let [mut row, mut parent_row] = [(); 2].map(|()| vec![0.0; padded_length]);
        // For each pattern, its first variant and its bit planes.
        let (mut sources, mut signatures) = (vec![None], vec![[0_u64; 2]; word_count]);
        vectorised!(_simd => for variant in variants {
            let scale = decode_pattern(genotypes, variant, &mut row);
            let pattern_count = sources.len();
            let signature = Vec::from_iter(row.as_chunks().0.iter().map(compute_signature));
            let mut parent = find_nearest_pattern(&signatures, &signature);
            match sources[parent] {
                Some(source) => _ = decode_pattern(genotypes, source, &mut parent_row),
                None => parent_row.fill(0.0),
            }
            let start = chunk.differences.len();
            let blocks = row.as_chunks::<64>().0.iter().zip(parent_row.as_chunks::<64>().0);
            for (word, (values, parent_values)) in blocks.enumerate() {
                let mut bits = collect_bits(|bit| values[bit] != parent_values[bit]);
                while bits != 0 {
                    let bit = bits.trailing_zeros() as usize;
                    let (sample, value) = (64 * word + bit, values[bit] - parent_values[bit]);
                    chunk.differences.push(SampleDifference { sample: sample as u32, value });
                    bits &= bits - 1;
                }
            }
            let end = chunk.differences.len();
            if end > start {
                chunk.patterns.push(GenotypePattern { parent: parent as u32, end: end as u32 });
                sources.push(Some(variant));
                signatures.extend(signature);
                parent = pattern_count;
            }
            chunk.variants.push(EncodedVariant { pattern: parent as u32, scale });
        });
        chunk.differences.shrink_to_fit();
        chunk
    }

    /// The approximate size in memory.
    pub fn count_bytes(&self) -> usize {
        size_of_val(&self.differences[..]) + 2 * size_of_val(&self.variants[..])
    }

    /// Sets `products[k]` to the product of pattern k with `samples`, for the patterns of the first
    /// `variant_count` variants.
    pub fn compute_products(
        &self,
        samples: &[BlockRow],
        variant_count: usize,
        products: &mut [BlockRow],
    ) {
        let patterns = self.variants[..variant_count].iter().map(|variant| variant.pattern);
        let count = patterns.max().unwrap_or(0) as usize;
        vectorised!(simd => match get_lane_count(simd) {
            16 => self.multiply::<_, 4>(simd, samples, count, products),
            8 => self.multiply::<_, 8>(simd, samples, count, products),
            4 => self.multiply::<_, 16>(simd, samples, count, products),
            _ => self.multiply::<_, 64>(simd, samples, count, products),
        });
    }

    /// Raises `maxima` to the magnitude of each of `variants`' correlations, from their `products`.
    pub fn update_maxima(
        &self,
        products: &[BlockRow],
        variants: Range<usize>,
        maxima: &mut BlockRow,
    ) {
        vectorised!(_simd => {
            let mut largest = *maxima;
            for variant in &self.variants[variants] {
                for (largest, product) in largest.0.iter_mut().zip(&products[variant.pattern as usize].0) {
                    let magnitude = (product * variant.scale).abs();
                    *largest = if *largest > magnitude { *largest } else { magnitude };
                }
            }
            *maxima = largest;
        });
    }

    /// `REGISTERS` registers hold one [`BlockRow`].
    #[inline(always)]
    fn multiply<S: Simd, const REGISTERS: usize>(
        &self,
        simd: S,
        samples: &[BlockRow],
        pattern_count: usize,
        products: &mut [BlockRow],
    ) {
        let mut start = 0;
        products[0] = BlockRow::ZERO;
        for (index, pattern) in self.patterns[..pattern_count].iter().enumerate() {
            let mut sums = [Lanes::splat(simd, 0.0); REGISTERS];
            let parent = &products[pattern.parent as usize].0;
            for (register, sum) in sums.iter_mut().enumerate() {
                *sum = Lanes::load(simd, &parent[register * S::F32_LANES..]);
            }
            for difference in &self.differences[start..pattern.end as usize] {
                let row = &samples[difference.sample as usize].0;
                let value = Lanes::splat(simd, difference.value);
                for (register, sum) in sums.iter_mut().enumerate() {
                    *sum = Lanes::load(simd, &row[register * S::F32_LANES..]).mul_add(value, *sum);
                }
            }
            start = pattern.end as usize;
            let product = &mut products[index + 1].0;
            for (register, sum) in sums.into_iter().enumerate() {
                sum.store(&mut product[register * S::F32_LANES..]);
            }
        }
    }
}

#[inline(always)]
const fn get_lane_count<S: Simd>(_: S) -> usize {
    S::F32_LANES
}

#[inline(always)]
fn collect_bits(is_set: impl Fn(usize) -> bool) -> u64 {
    (0..64).fold(0, |bits, bit| bits | u64::from(is_set(bit)) << bit)
}

/// The bit planes of 64 genotypes: those that are not 0, and those that are not 1 either.
#[inline(always)]
fn compute_signature(values: &[f32; 64]) -> [u64; 2] {
    let nonzero = collect_bits(|bit| values[bit] != 0.0);
    [nonzero, nonzero & collect_bits(|bit| values[bit] != 1.0)]
}

/// The pattern, among the zero vector and the most recent, that differs in the fewest samples.
#[inline(always)]
fn find_nearest_pattern(signatures: &[[u64; 2]], signature: &[[u64; 2]]) -> usize {
    let pattern_count = signatures.len() / signature.len();
    let recent = pattern_count.saturating_sub(PARENT_CANDIDATES).max(1)..pattern_count;
    let (mut nearest, mut smallest) = (0, u32::MAX);
    for pattern in std::iter::once(0).chain(recent.rev()) {
        let mut distance = 0;
        for (a, b) in signatures[pattern * signature.len()..].iter().zip(signature) {
            distance += ((a[0] ^ b[0]) | (a[1] ^ b[1])).count_ones();
        }
        if distance < smallest {
            (nearest, smallest) = (pattern, distance);
            if distance == 0 {
                break;
            }
        }
    }
    nearest
}

/// Sets `row` to a variant's genotypes on a scale of 0 to 2, with 0 as the commoner extreme, and
/// returns its [`scale`](EncodedVariant::scale). Values past the last sample are 0.
#[inline(always)]
fn decode_pattern(genotypes: &Genotypes, variant: usize, row: &mut [f32]) -> f32 {
    let scale = genotypes.decode_unscaled(variant, row);
    let (values, padding) = row.split_at_mut(genotypes.covariates().n_samples());
    padding.fill(0.0);
    // Calls are stored as minor-allele counts, and dosages as deviations from their mean.
    if values.iter().fold(true, |is_count, &value| is_count & (value >= 0.0)) {
        return scale;
    }
    let (low, high) = values.iter().fold((0.0_f32, 0.0_f32), |(a, b), &x| (a.min(x), b.max(x)));
    let (origin, opposite) = if high >= -low { (low, high) } else { (high, low) };
    let original_squares = compute_centred_squares(values);
    for value in values.iter_mut() {
        let steps = ((*value - origin) / (opposite - origin) * DOSAGE_STEPS).round_ties_even();
        *value = steps * (2.0 / DOSAGE_STEPS);
    }
    let unit = (original_squares / compute_centred_squares(values)).sqrt() as f32;
    scale * unit.copysign(opposite)
}

#[inline(always)]
fn compute_centred_squares(values: &[f32]) -> f64 {
    dot(values, values) - sum(values).powi(2) / values.len() as f64
}
