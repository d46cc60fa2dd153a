//! The largest correlation of a window's variants with each permutation of a phenotype.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use locuskit_kernels::{Genotypes, Ld, interrupt};
use locuskit_numeric::ranks::compute_normal_scores;
use locuskit_numeric::vector;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::difference_code::{BLOCK_PERMUTATIONS, BlockRow, CHUNK_VARIANTS, EncodedChunk};
use crate::null_distribution::NullDistribution;

/// Beyond this size, a cache stores no more chunks, and they are encoded again for each block.
const MAX_CACHE_BYTES: usize = 512 << 20;

/// A study's genotypes, encoded for permutations. Overlapping windows share them.
pub struct PermutationCache<'a> {
    genotypes: &'a Genotypes,
    chunks: Vec<OnceLock<EncodedChunk>>,
    byte_count: AtomicUsize,
}

impl<'a> PermutationCache<'a> {
    /// An empty cache. Variants are encoded when a window first needs them.
    pub fn new(genotypes: &'a Genotypes) -> Self {
        let chunk_count = genotypes.n_variants().div_ceil(CHUNK_VARIANTS);
        let chunks = (0..chunk_count).map(|_| OnceLock::new()).collect();
        Self { genotypes, chunks, byte_count: AtomicUsize::new(0) }
    }

    fn with_chunk(&self, index: usize, work: impl FnOnce(&EncodedChunk)) {
        let encode = || {
            let end = self.genotypes.n_variants().min((index + 1) * CHUNK_VARIANTS);
            EncodedChunk::encode(self.genotypes, index * CHUNK_VARIANTS..end)
        };
        let slot = &self.chunks[index];
        if slot.get().is_none() && self.byte_count.load(Ordering::Relaxed) > MAX_CACHE_BYTES {
            return work(&encode());
        }
        work(slot.get_or_init(|| {
            let chunk = encode();
            self.byte_count.fetch_add(chunk.count_bytes(), Ordering::Relaxed);
            chunk
        }));
    }
}

/// A reproducible sequence of permutations of a study's samples.
#[derive(Clone, Debug)]
pub struct PermutationStream {
    seed: u64,
    /// For each of the study's samples, its index among those that have the phenotype. Empty if
    /// all have it.
    observed_indices: Vec<Option<u32>>,
}

impl PermutationStream {
    /// The permutations of the group with this name. All its members must use them.
    pub fn new(seed: u64, group: &str) -> Self {
        Self { seed: xxh3_64_with_seed(group.as_bytes(), seed), observed_indices: Vec::new() }
    }

    /// For a phenotype that only some of the study's samples have. Each permutation is restricted
    /// to them by removing the others from its cycles, which leaves it uniformly distributed.
    pub fn restrict(self, is_observed: impl Iterator<Item = bool>) -> Self {
        let mut indices = 0..;
        let observed_indices =
            is_observed.map(|is_observed| is_observed.then(|| indices.next()).flatten()).collect();
        Self { observed_indices, ..self }
    }

    /// The permutations in block number `block`, as a row for each sample. Each has the covariates
    /// removed and unit norm.
    fn create_block(
        &self,
        block: usize,
        residuals: &[f32],
        genotypes: &Genotypes,
    ) -> Vec<BlockRow> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(block as u64);
        let covariates = genotypes.covariates();
        let mut order = Vec::from_iter(0..self.observed_indices.len().max(residuals.len()) as u32);
        let mut permuted = vec![0.0; covariates.padded_length()];
        let mut rows = vec![BlockRow::ZERO; residuals.len()];
        for lane in 0..BLOCK_PERMUTATIONS {
            order.shuffle(&mut rng);
            if self.observed_indices.is_empty() {
                for (value, &source) in permuted.iter_mut().zip(&order) {
                    *value = residuals[source as usize];
                }
            }
            for (sample, index) in self.observed_indices.iter().enumerate() {
                let Some(index) = *index else { continue };
                let mut cycle = std::iter::successors(Some(order[sample]), |&sample| {
                    Some(order[sample as usize])
                });
                let source = cycle.find_map(|sample| self.observed_indices[sample as usize]);
                permuted[index as usize] =
                    residuals[source.expect("the cycle returns to `sample`") as usize];
            }
            covariates.project(&mut permuted);
            // The covariates can explain a permutation of a discrete trait entirely.
            let squares = vector::dot(&permuted, &permuted);
            let scale = if squares > 1e-8 { squares.sqrt().recip() as f32 } else { 0.0 };
            for (row, value) in rows.iter_mut().zip(&permuted) {
                row.0[lane] = value * scale;
            }
        }
        rows
    }
}

impl PermutationCache<'_> {
    /// Whether it holds these very genotypes.
    pub(crate) fn is_for(&self, genotypes: &Genotypes) -> bool {
        std::ptr::eq(self.genotypes, genotypes)
    }

    /// For each of `windows`, the largest χ² statistic in each of `count` permutations of the
    /// samples' normal scores.
    ///
    /// This is the null distribution of any phenotype whose tests are calibrated, so overlapping
    /// windows share the products. A window's result does not depend on the other windows.
    pub fn permute_normal_scores(
        &self,
        windows: &[Range<usize>],
        seed: u64,
        count: usize,
    ) -> Vec<Vec<f32>> {
        let ranks = (0..self.genotypes.covariates().n_samples()).map(|rank| rank as f64);
        let scores = compute_normal_scores(&Vec::from_iter(ranks));
        self.permute(windows, &scores, &PermutationStream::new(seed, ""), count)
    }

    /// For each of `windows`, the largest χ² statistic in each of `count` permutations of `values`.
    pub(crate) fn permute(
        &self,
        windows: &[Range<usize>],
        values: &[f64],
        stream: &PermutationStream,
        count: usize,
    ) -> Vec<Vec<f32>> {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let norm = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
        let unit = Vec::from_iter(values.iter().map(|value| ((value - mean) / norm) as f32));
        let mut maxima = self.compute_maximum_correlations(windows, &unit, stream, count);
        let null = NullDistribution::new(self.genotypes.covariates().effective_n() as f64);
        maxima.par_iter_mut().flatten().for_each(|maximum| {
            *maximum = null.convert_to_chi_square(f64::from(*maximum)) as f32;
        });
        maxima
    }

    /// For each of `windows`, the largest |r| in each of `count` permutations of `values`.
    fn compute_maximum_correlations(
        &self,
        windows: &[Range<usize>],
        values: &[f32],
        stream: &PermutationStream,
        count: usize,
    ) -> Vec<Vec<f32>> {
        let intervals = split_into_intervals(windows);
        if intervals.is_empty() {
            return vec![vec![0.0; count]; windows.len()];
        }
        let compute_block = |products: &mut Vec<BlockRow>, block| {
            let samples = stream.create_block(block, values, self.genotypes);
            let mut maxima = Vec::with_capacity(intervals.len());
            for intervals in
                intervals.chunk_by(|a, b| a.start / CHUNK_VARIANTS == b.start / CHUNK_VARIANTS)
            {
                interrupt::unwind_if_requested();
                let index = intervals[0].start / CHUNK_VARIANTS;
                let (offset, end) = (index * CHUNK_VARIANTS, intervals[intervals.len() - 1].end);
                self.with_chunk(index, |chunk| {
                    chunk.compute_products(&samples, end - offset, products);
                    for Range { start, end } in intervals {
                        chunk.update_maxima(
                            products,
                            start - offset..end - offset,
                            maxima.push_mut(BlockRow::ZERO),
                        );
                    }
                });
            }
            let combine = |window: &Range<usize>| {
                let [first, end] = [window.start, window.end]
                    .map(|variant| intervals.partition_point(|interval| interval.start < variant));
                maxima[first..end].iter().fold(BlockRow::ZERO.0, |largest, row| {
                    std::array::from_fn(|lane| largest[lane].max(row.0[lane]))
                })
            };
            Vec::from_iter(windows.iter().map(combine))
        };
        let blocks: Vec<_> = (0..count.div_ceil(BLOCK_PERMUTATIONS))
            .into_par_iter()
            .map_init(|| vec![BlockRow::ZERO; CHUNK_VARIANTS + 1], compute_block)
            .collect();
        let collect_window =
            |window: usize| blocks.iter().flat_map(|block| block[window]).take(count).collect();
        (0..windows.len()).map(collect_window).collect()
    }
}

/// The variants of `windows`, as ascending ranges that no window or chunk starts or ends inside.
fn split_into_intervals(windows: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut bounds = BTreeSet::new();
    for &Range { start, end } in windows {
        bounds.extend([start, end]);
        bounds.extend((start.next_multiple_of(CHUNK_VARIANTS)..end).step_by(CHUNK_VARIANTS));
    }
    let intervals = bounds.iter().zip(bounds.iter().skip(1)).map(|(&start, &end)| start..end);
    intervals
        .filter(|interval| windows.iter().any(|window| window.contains(&interval.start)))
        .collect()
}

#[cfg(test)]
mod tests {
    use locuskit_kernels::Covariates;
    use ndarray::Array2;
    use rand::RngExt;

    use super::*;

    /// Variants that each copy the previous one in most samples, some with missing values.
    fn simulate_genotypes(rng: &mut ChaCha8Rng, noise: f64) -> Array2<f64> {
        let mut x = Array2::zeros((70, 1_300));
        for j in 1..x.ncols() {
            for i in 0..x.nrows() {
                let is_copied = j % 5 == 0 || rng.random_bool(0.9);
                x[[i, j]] = if is_copied { x[[i, j - 1]] } else { rng.random_range(0..3).into() };
            }
        }
        for ((_, j), value) in x.indexed_iter_mut() {
            *value += if j % 7 == 3 && rng.random_bool(0.05) { f64::NAN } else { 0.0 };
            *value += noise * rng.random::<f64>();
        }
        x
    }

    #[test]
    fn maxima_match_regressions_on_each_permutation() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (noise, tolerance) in [(0.0, 1e-5), (0.3, 5e-3)] {
            let x = simulate_genotypes(&mut rng, noise);
            let covariates = Array2::from_shape_simple_fn((70, 5), || rng.random());
            let covariates = Covariates::new(covariates.view()).unwrap();
            let genotypes = Genotypes::from_array(x.view(), covariates).unwrap();
            let residuals = Vec::from_iter((0..70).map(|_| rng.random::<f32>()));
            let (stream, cache) =
                (PermutationStream::new(1, "a"), PermutationCache::new(&genotypes));
            let windows = [505..515, 20..600, 590..1_024, 1_100..1_101, 1_200..1_300];
            let maxima = cache.compute_maximum_correlations(&windows, &residuals, &stream, 100);
            for (range, maxima) in windows.into_iter().zip(maxima) {
                let window = genotypes.window(range);
                for (index, maximum) in maxima.into_iter().enumerate() {
                    let rows = stream.create_block(index / 64, &residuals, &genotypes);
                    let y = Vec::from_iter(rows.iter().map(|row| f64::from(row.0[index % 64])));
                    let tests = window.associations(&y).unwrap();
                    let z = tests.z.iter().fold(0.0, |largest, z| z.abs().max(largest));
                    let expected = z / (z * z + tests.n - 2.0).sqrt();
                    assert!(
                        (f64::from(maximum) - expected).abs() < tolerance,
                        "{maximum} {expected}"
                    );
                }
            }
        }
    }

    #[test]
    fn restricted_permutations_agree_with_full_ones_at_most_samples() {
        let create = |sample_count: usize, stream: PermutationStream| {
            let x = Array2::<f32>::zeros((sample_count, 1));
            let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(sample_count));
            let residuals = Vec::from_iter((0..sample_count).map(|i| i as f32));
            stream.create_block(0, &residuals, &genotypes.unwrap())
        };
        let stream = PermutationStream::new(1, "a");
        let full = create(100, stream.clone());
        let restricted = create(99, stream.restrict((0..100).map(|sample| sample < 99)));
        for lane in 0..BLOCK_PERMUTATIONS {
            let mut values = Vec::from_iter(restricted.iter().map(|row| row.0[lane]));
            let is_close = |(a, b): &(&f32, &BlockRow)| (**a - b.0[lane]).abs() < 0.006;
            assert!(values.iter().zip(&full).filter(is_close).count() >= 98);
            values.sort_by(f32::total_cmp);
            assert!(values.is_sorted_by(|a, b| a < b), "each sample appears once");
        }
    }
}
