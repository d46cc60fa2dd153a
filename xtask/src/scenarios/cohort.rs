//! One cohort's genotypes at one locus, and the traits and z-scores that effects produce in it.

use anyhow::Result;
use locuskit_core_types::{GenotypeMatrix, GenotypeRow};
use locuskit_kernels::{Covariates, Genotypes, Ld};
use ndarray::Array1;
use rand::RngExt;
use rand_distr::Binomial;

use super::call_block::{CallBlock, LANE_COUNT};
use super::founders::FounderPanel;
use super::random::{draw_normals, draw_permutation};
use crate::reproduce::SeededRng;

/// The probability at each variant that a haplotype switches to another founder.
const SWITCH_RATE: f64 = 0.0005;

pub struct MosaicCohort {
    /// A row for each variant, packed as in [`GenotypeRow::Calls`].
    pub calls: Vec<Vec<u8>>,
    pub sample_count: usize,
    pub genotypes: Genotypes,
}

impl MosaicCohort {
    fn new(calls: Vec<Vec<u8>>, sample_count: usize) -> Result<Self> {
        let mut matrix = GenotypeMatrix::new(sample_count);
        for row in &calls {
            matrix.push(GenotypeRow::Calls(row));
        }
        let [variants, samples] = [calls.len(), sample_count].map(|n| Vec::from_iter(0..n));
        let genotypes =
            Genotypes::new(&matrix, &variants, &samples, Covariates::intercept(sample_count))?;
        Ok(Self { calls, sample_count, genotypes })
    }

    /// The founders' own genotypes.
    pub fn from_founders(founders: &FounderPanel) -> Result<Self> {
        let sources = Vec::from_iter(0..founders.count_haplotypes());
        let blocks = founders.0.chunks(LANE_COUNT).map(|rows| CallBlock::new(rows, &sources));
        Self::new(blocks.flat_map(CallBlock::into_rows).collect(), sources.len() / 2)
    }

    /// Each haplotype is a mosaic of `founders` (Li and Stephens 2003).
    pub fn draw(founders: &FounderPanel, sample_count: usize, rng: &mut SeededRng) -> Result<Self> {
        Self::draw_with_switch_rate(founders, sample_count, SWITCH_RATE, rng)
    }

    pub fn draw_with_switch_rate(
        founders: &FounderPanel,
        sample_count: usize,
        switch_rate: f64,
        rng: &mut SeededRng,
    ) -> Result<Self> {
        let (founder_count, haplotype_count) = (founders.count_haplotypes(), 2 * sample_count);
        let mut sources =
            Vec::from_iter((0..haplotype_count).map(|_| rng.random_range(0..founder_count)));
        let switch_count = Binomial::new(haplotype_count as u64, switch_rate)?;
        let mut calls = Vec::new();
        for rows in founders.0.chunks(LANE_COUNT) {
            let mut block = CallBlock::new(rows, &sources);
            for lane in 0..rows.len() {
                for _ in 0..rng.sample(switch_count) {
                    let to = rng.random_range(0..founder_count);
                    let haplotype = rng.random_range(0..haplotype_count);
                    let from = std::mem::replace(&mut sources[haplotype], to);
                    block.switch_founder(haplotype, from, to, lane);
                }
            }
            calls.extend(block.into_rows());
        }
        Self::new(calls, sample_count)
    }

    /// Makes each variant with a minor allele count under `min_count` monomorphic.
    pub fn remove_rare_variants(mut self, min_count: f64) -> Result<Self> {
        for (row, mean) in self.calls.iter_mut().zip(self.genotypes.full_window().means()) {
            if (mean.min(2.0 - mean) * self.sample_count as f64).round() < min_count {
                row.fill(0);
            }
        }
        Self::new(self.calls, self.sample_count)
    }

    pub fn count_variants(&self) -> usize {
        self.calls.len()
    }

    pub fn read_dosages(&self, variant: usize) -> Array1<f64> {
        let row = GenotypeRow::Calls(&self.calls[variant]);
        (0..self.sample_count).map(|sample| f64::from(row.get(sample))).collect()
    }

    /// Each variant's correlation with `variant`; 0 where either is monomorphic.
    pub fn compute_correlations(&self, variant: usize) -> Vec<f32> {
        let mut r = vec![0.0; self.count_variants()];
        self.genotypes.column(variant, &mut r);
        r
    }

    /// The first `count` polymorphic `candidates` whose r² with each earlier choice is at most
    /// `max_r2`. There may be fewer.
    pub fn select_variants(&self, candidates: &[usize], count: usize, max_r2: f32) -> Vec<usize> {
        let mut selected: Vec<usize> = Vec::new();
        for &candidate in candidates {
            if selected.len() == count {
                break;
            }
            let r = self.compute_correlations(candidate);
            if r[candidate] > 0.0 && selected.iter().all(|&j| r[j] * r[j] <= max_r2) {
                selected.push(candidate);
            }
        }
        selected
    }

    /// Up to `count` variants with pairwise r² of at most 0.8.
    pub fn draw_causal_variants(&self, count: usize, rng: &mut SeededRng) -> Vec<usize> {
        self.select_variants(&draw_permutation(0..self.count_variants(), rng), count, 0.8)
    }

    /// Each sample's genetic value. `effects` are per standard deviation of genotype.
    pub fn compute_genetic_values(&self, effects: &[f64]) -> Array1<f64> {
        let mut values = Array1::zeros(self.sample_count);
        for (variant, effect) in effects.iter().enumerate().filter(|(_, effect)| **effect != 0.0) {
            let dosages = self.read_dosages(variant);
            let mean = dosages.sum() / self.sample_count as f64;
            values.scaled_add(effect / dosages.std(0.0), &(dosages - mean));
        }
        values
    }

    /// z ~ N(R `effects`, R), with R the LD of this cohort.
    pub fn draw_z_scores(&self, effects: &[f64], rng: &mut SeededRng) -> Result<Vec<f64>> {
        let mut means = vec![0.0; effects.len()];
        self.genotypes.multiply(&Vec::from_iter(effects.iter().map(|&b| b as f32)), &mut means);
        // The noise is each standardised variant's product with white noise: its correlation with
        // that noise, recovered from the t statistic, times the noise's norm.
        let noise = self.genotypes.associations(&draw_normals(self.sample_count, rng))?;
        let norm = (noise.variance * (noise.n - 1.0)).sqrt();
        let compute_z = |(&t, mean): (&f64, f32)| {
            if t.is_nan() {
                0.0
            } else {
                f64::from(mean) + norm * t / (t * t + noise.n - 2.0).sqrt()
            }
        };
        Ok(noise.z.iter().zip(means).map(compute_z).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::super::random::create_rng;
    use super::*;

    #[test]
    fn z_scores_have_mean_r_times_effects_and_covariance_r() {
        // The dosages are 0 1 2 1, 0 1 1 0 and 0 0 0 0, so that r = 1 / √2 for the first two.
        let rows = [[0, 0, 0, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 0, 0, 0], [0; 8]];
        let founders = FounderPanel(rows.map(|row| row.repeat(3)).into());
        let cohort = MosaicCohort::from_founders(&founders).unwrap();
        let (mut rng, r, count) = (create_rng(0, 0), 0.5_f64.sqrt(), 4_000);
        let mut moments = [0.0; 4];
        for _ in 0..count {
            let z = cohort.draw_z_scores(&[5.0, 0.0, 0.0], &mut rng).unwrap();
            assert_eq!(z[2], 0.0);
            let (a, b) = (z[0] - 5.0, z[1] - 5.0 * r);
            for (moment, term) in moments.iter_mut().zip([a, b, a * a, a * b]) {
                *moment += term / f64::from(count);
            }
        }
        for (moment, expected) in moments.into_iter().zip([0.0, 0.0, 1.0, r]) {
            assert!((moment - expected).abs() < 0.07, "{moment} against {expected}");
        }
    }
}
