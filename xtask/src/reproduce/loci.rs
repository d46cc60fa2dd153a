//! Loci extracted from a genotype file, or from simulated genotypes.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use locuskit_core_types::{GenotypeMatrix, Variant};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_kernels::{Covariates, Genotypes, Ld};
use locuskit_simulate::CohortParams;
use rand::RngExt;

use super::SeededRng;

/// GTEx's threshold on the minor allele's frequency.
const MIN_MAF: f64 = 0.01;
/// The variants of the paper's main simulations.
pub const NEAREST_VARIANT_COUNT: usize = 1_000;

/// Genotypes, and the common variants among them in order.
pub struct GenotypePool {
    variants: Vec<Variant>,
    matrix: GenotypeMatrix,
    common: Vec<usize>,
}

/// Which variants around a centre make a locus.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The [`NEAREST_VARIANT_COUNT`].
    Nearest,
    /// All within 1 Mb.
    Cis,
}

impl GenotypePool {
    pub fn read(path: &Path) -> Result<Self> {
        let cohort = GenotypeSource::open(path)?.read(None)?;
        Ok(Self::new(cohort.variants, cohort.matrix))
    }

    /// 838 samples, as in GTEx, over 32 Mb.
    pub fn simulate(seed: u64) -> Result<Self> {
        let params = CohortParams::gtex().genes(200).tissues(1).tracks(1).gwas_samples(1_000);
        let cohort = params.seed(seed).simulate()?;
        let matrix = cohort.genotypes.matrix(0..cohort.variants.len());
        Ok(Self::new(cohort.variants, matrix))
    }

    fn new(variants: Vec<Variant>, matrix: GenotypeMatrix) -> Self {
        let is_common = |&j: &usize| {
            let dosages = read_dosages(&matrix, j);
            let frequency = dosages.iter().sum::<f64>() / (2 * dosages.len()) as f64;
            (MIN_MAF..=1.0 - MIN_MAF).contains(&frequency)
                && dosages.iter().any(|&x| x != dosages[0])
        };
        let mut common: Vec<usize> = (0..variants.len()).filter(is_common).collect();
        common.sort_by_key(|&j| (&variants[j].chrom, variants[j].pos));
        Self { variants, matrix, common }
    }

    pub fn n_samples(&self) -> usize {
        self.matrix.n_samples()
    }

    /// A variant that represents a TSS, on a chromosome with enough common variants.
    pub fn draw_centre(&self, rng: &mut SeededRng) -> Result<usize> {
        ensure!(
            self.common.len() >= NEAREST_VARIANT_COUNT,
            "the genotypes have under {NEAREST_VARIANT_COUNT} common variants"
        );
        let mut centres = (0..1_000).map(|_| rng.random_range(0..self.common.len()));
        let centre = centres.find(|&centre| {
            self.find_range_within(centre, u32::MAX).len() >= NEAREST_VARIANT_COUNT
        });
        centre.ok_or_else(|| {
            anyhow::anyhow!("no chromosome has {NEAREST_VARIANT_COUNT} common variants")
        })
    }

    fn get_common_variant(&self, index: usize) -> &Variant {
        &self.variants[self.common[index]]
    }

    fn find_range_within(&self, centre: usize, bases: u32) -> Range<usize> {
        let Variant { chrom, pos, .. } = self.get_common_variant(centre);
        let key = |&j: &usize| (&self.variants[j].chrom, self.variants[j].pos);
        let start = self.common.partition_point(|j| key(j) < (chrom, pos.saturating_sub(bases)));
        start..self.common.partition_point(|j| key(j) <= (chrom, pos.saturating_add(bases)))
    }

    pub fn extract_locus(&self, centre: usize, extent: Extent) -> Result<GenotypeLocus> {
        let span = match extent {
            Extent::Cis => self.find_range_within(centre, 1_000_000),
            Extent::Nearest => {
                let (chromosome, pos) =
                    (self.find_range_within(centre, u32::MAX), self.get_common_variant(centre).pos);
                let compute_max_distance = |&start: &usize| {
                    let ends = [start, start + NEAREST_VARIANT_COUNT - 1];
                    ends.map(|end| self.get_common_variant(end).pos.abs_diff(pos)).into_iter().max()
                };
                let first = centre.saturating_sub(NEAREST_VARIANT_COUNT - 1).max(chromosome.start);
                let start = (first..=centre.min(chromosome.end - NEAREST_VARIANT_COUNT))
                    .min_by_key(compute_max_distance);
                start.map_or(chromosome, |start| start..start + NEAREST_VARIANT_COUNT)
            }
        };
        let (mut matrix, rows) =
            (GenotypeMatrix::new(self.n_samples()), &self.common[span.clone()]);
        for &j in rows {
            matrix.push(self.matrix.row(j));
        }
        let variants = rows.iter().map(|&j| self.variants[j].clone()).collect();
        GenotypeLocus::new(variants, matrix, centre - span.start)
    }

    /// These samples at another pool's locus. A variant that they lack is constant.
    pub fn extract_matching_locus(&self, locus: &GenotypeLocus) -> Result<GenotypeLocus> {
        let key = |v: &Variant| (v.pos, v.reference.clone(), v.alt.clone());
        let (first, last) = (&locus.variants[0], &locus.variants[locus.variants.len() - 1]);
        let is_in_locus =
            |v: &Variant| (first.pos..=last.pos).contains(&v.pos) && v.chrom == first.chrom;
        let overlapping = self.common.iter().filter(|&&j| is_in_locus(&self.variants[j]));
        let rows: HashMap<_, usize> = overlapping.map(|&j| (key(&self.variants[j]), j)).collect();
        ensure!(!rows.is_empty(), "the other genotypes have no variant near {}", first.id);
        let (mut matrix, absent) =
            (GenotypeMatrix::new(self.n_samples()), vec![0; self.n_samples()]);
        for variant in &locus.variants {
            match rows.get(&key(variant)) {
                Some(&j) => matrix.push(self.matrix.row(j)),
                None => matrix.push_calls(&absent),
            }
        }
        GenotypeLocus::new(locus.variants.clone(), matrix, locus.centre)
    }
}

/// A variant's ALT counts, with its mean where one is missing.
fn read_dosages(matrix: &GenotypeMatrix, variant: usize) -> Vec<f64> {
    let row = matrix.row(variant);
    let values: Vec<f64> = (0..matrix.n_samples()).map(|sample| row.get(sample).into()).collect();
    let list_observed = || values.iter().filter(|value| !value.is_nan());
    let mean = list_observed().sum::<f64>() / list_observed().count() as f64;
    values.iter().map(|&value| if value.is_nan() { mean } else { value }).collect()
}

/// Genotypes at one locus.
pub struct GenotypeLocus {
    variants: Vec<Variant>,
    matrix: GenotypeMatrix,
    pub genotypes: Genotypes,
    /// The variant that the locus is centred on.
    pub centre: usize,
}

impl GenotypeLocus {
    fn new(variants: Vec<Variant>, matrix: GenotypeMatrix, centre: usize) -> Result<Self> {
        let [rows, samples] = [variants.len(), matrix.n_samples()].map(|n| Vec::from_iter(0..n));
        let genotypes =
            Genotypes::new(&matrix, &rows, &samples, Covariates::intercept(samples.len()))?;
        Ok(Self { variants, matrix, genotypes, centre })
    }

    pub fn n_variants(&self) -> usize {
        self.variants.len()
    }

    pub fn n_samples(&self) -> usize {
        self.matrix.n_samples()
    }

    pub fn read_dosages(&self, variant: usize) -> Vec<f64> {
        read_dosages(&self.matrix, variant)
    }

    /// Each variant's r² with this one.
    pub fn compute_r2(&self, variant: usize) -> Vec<f64> {
        let mut r = vec![0.0; self.n_variants()];
        self.genotypes.column(variant, &mut r);
        r.iter().map(|&r| f64::from(r * r)).collect()
    }

    /// The sum of the centre's r², each minus its bias (Bulik-Sullivan et al. 2015).
    pub fn compute_ld_score(&self) -> f64 {
        let n = self.n_samples() as f64;
        self.compute_r2(self.centre).iter().map(|r2| r2 - (1.0 - r2) / (n - 2.0)).sum()
    }

    /// As many new samples, each copying one of these and switching to another every
    /// `segment_length` bases on average. With no switches they are drawn from the same population;
    /// short segments make a population with shorter LD.
    pub fn resample(&self, segment_length: f64, rng: &mut SeededRng) -> Result<Self> {
        let n = self.n_samples();
        let mut source_samples: Vec<usize> = (0..n).map(|_| rng.random_range(0..n)).collect();
        let (mut matrix, mut last) = (GenotypeMatrix::new(n), self.variants[0].pos);
        for (j, variant) in self.variants.iter().enumerate() {
            let switches = f64::from(variant.pos - last) / segment_length * n as f64;
            for _ in 0..(switches + rng.random::<f64>()) as usize {
                source_samples[rng.random_range(0..n)] = rng.random_range(0..n);
            }
            last = variant.pos;
            let row = self.matrix.row(j);
            let call = |&source: &usize| match row.get(source) {
                dosage if dosage.is_nan() => locuskit_core_types::MISSING_CALL,
                dosage => (dosage + 0.5) as u8,
            };
            matrix.push_calls(&source_samples.iter().map(call).collect::<Vec<_>>());
        }
        Self::new(self.variants.clone(), matrix, self.centre)
    }
}
