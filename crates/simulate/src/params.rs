//! The size of a cohort, and the genetics of its traits.

use serde::Serialize;

use crate::error::{ParamsError, check_integer, check_real};

/// The maximum number of covariate values in memory: 800 MB.
const MAX_COVARIATE_VALUES: usize = 100_000_000;

/// The parameters and seed of a simulated cohort. Each setter states its default in parentheses.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CohortParams {
    pub(crate) seed: u64,
    pub(crate) samples: usize,
    pub(crate) genes: usize,
    pub(crate) chromosomes: Option<usize>,
    /// Unless `chromosomes` is set, the number of genes on a chromosome before the next begins.
    pub(crate) genes_per_chromosome: usize,
    pub(crate) gene_spacing: u32,
    /// Bases between a chromosome's ends and its genes.
    pub(crate) margin: u32,
    pub(crate) window: u32,
    pub(crate) variants: usize,
    pub(crate) tracks: usize,
    pub(crate) tissues: usize,
    pub(crate) tissue_samples: Option<[usize; 2]>,
    pub(crate) covariates: usize,
    pub(crate) causal: Vec<usize>,
    pub(crate) effect: [f64; 2],
    pub(crate) sharing: f64,
    pub(crate) gwas_samples: usize,
    pub(crate) gwas_effect: [f64; 2],
    pub(crate) gwas_shared: f64,
    pub(crate) gwas_typed: f64,
}

impl Default for CohortParams {
    fn default() -> Self {
        Self {
            seed: 1,
            samples: 400,
            genes: 200,
            chromosomes: None,
            genes_per_chromosome: 40,
            gene_spacing: 80_000,
            margin: 75_000,
            window: 150_000,
            variants: 500,
            tracks: 5,
            tissues: 3,
            tissue_samples: None,
            covariates: 4,
            causal: vec![0, 0, 0, 1, 1, 1, 1, 2, 2, 3],
            effect: [0.25, 0.55],
            sharing: 0.6,
            gwas_samples: 20_000,
            gwas_effect: [0.05, 0.1],
            gwas_shared: 2.0 / 3.0,
            gwas_typed: 0.6,
        }
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)+) => {$(
        $(#[$doc])*
        pub fn $name(self, $name: $type) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )+};
}

impl CohortParams {
    /// One chromosome of GTEx's shape: 500 genes with 8,000 variants within 1 Mb of each, 838
    /// donors, 49 tissues of 70 to 700 samples with up to 60 covariates, and 150 tracks.
    pub fn gtex() -> Self {
        let base = Self { genes_per_chromosome: 1_000, gene_spacing: 150_000, ..Self::default() };
        let genome = base.genes(500).window(1_000_000).variants(8_000).tracks(150);
        genome.samples(838).tissues(49).tissue_samples([70, 700]).covariates(60).gwas_typed(0.9)
    }

    /// One locus of a biobank: 20,000 variants over 3 Mb, three of them causal, in 400,000 samples.
    pub fn biobank() -> Self {
        let locus = Self::default().genes(1).window(1_500_000).variants(20_000);
        let study = locus.samples(400_000).tissues(1).causal(vec![3]).effect([0.02, 0.04]);
        study.gwas_samples(400_000).gwas_effect([0.02, 0.04]).gwas_typed(1.0)
    }

    setters! {
        /// The seed (1).
        seed: u64,
        /// The number of donors (400).
        samples: usize,
        /// The number of genes (200), 80 kb apart.
        genes: usize,
        /// The maximum number of chromosomes (one for each 40 genes, up to 22).
        chromosomes: usize,
        /// The mean number of variants in a gene's window (500).
        variants: usize,
        /// The number of annotation tracks (5).
        tracks: usize,
        /// The number of tissues (3).
        tissues: usize,
        /// The sample sizes of the last and the first tissue; the others are evenly spaced between
        /// them (all donors).
        tissue_samples: [usize; 2],
        /// The number of covariates (4). A tissue has at most one for each five samples.
        covariates: usize,
        /// A gene's number of causal variants is drawn from this list (0 0 0 1 1 1 1 2 2 3).
        causal: Vec<usize>,
        /// The range of a gene's first effect, in standard deviations of noise per standard
        /// deviation of genotype (0.25 to 0.55). Each further effect's range is 0.8 times the
        /// previous one.
        effect: [f64; 2],
        /// The probability that an eQTL is active in each tissue other than its primary one (0.6).
        sharing: f64,
        /// The number of GWAS samples (20,000).
        gwas_samples: usize,
        /// The range of the GWAS effects, on the scale of [`effect`](Self::effect) (0.05 to 0.1).
        gwas_effect: [f64; 2],
        /// The fraction of GWAS signals that are an eQTL (2/3).
        gwas_shared: f64,
        /// The fraction of variants that have GWAS statistics (0.6).
        gwas_typed: f64,
    }

    /// The maximum distance in bases from a TSS to the gene's causal variants (150,000).
    pub fn window(self, window: u32) -> Self {
        Self { window, margin: window, ..self }
    }

    /// The number of genes on each chromosome but the last.
    pub(crate) fn resolve_genes_per_chromosome(&self) -> usize {
        match self.chromosomes {
            Some(chromosomes) => self.genes.div_ceil(chromosomes),
            None => self.genes.div_ceil(22).max(self.genes_per_chromosome),
        }
    }

    /// The number of samples of each tissue.
    pub(crate) fn tissue_sizes(&self) -> impl Iterator<Item = usize> {
        let [min_size, max_size] = self.tissue_samples.unwrap_or([self.samples; 2]);
        let steps = (self.tissues - 1).max(1);
        (0..self.tissues).map(move |tissue| max_size - (max_size - min_size) * tissue / steps)
    }

    /// The number of covariates of a tissue of this size.
    pub(crate) fn count_covariates(&self, samples: usize) -> usize {
        self.covariates.min(samples / 5)
    }

    /// Checks that every parameter is in range. Simulating does this first.
    pub fn check(&self) -> Result<(), ParamsError> {
        check_integer("number of samples", self.samples, 20..=1_000_000)?;
        check_integer("number of genes", self.genes, 1..=100_000)?;
        check_integer("number of chromosomes", self.chromosomes.unwrap_or(1), 1..=22)?;
        check_integer("window", self.window as usize, 50_000..=10_000_000)?;
        let max_variants = (self.window as usize / 10).min(200_000);
        check_integer("number of variants in a window", self.variants, 20..=max_variants)?;
        check_integer("number of tracks", self.tracks, 1..=1_000)?;
        check_integer("number of tissues", self.tissues, 1..=100)?;
        check_integer("number of covariates", self.covariates, 1..=200)?;
        check_integer("number of GWAS samples", self.gwas_samples, 1_000..=5_000_000)?;
        if let Some([min_size, max_size]) = self.tissue_samples {
            check_integer("size of the largest tissue", max_size, 20..=self.samples)?;
            check_integer("size of the smallest tissue", min_size, 20..=max_size)?;
        }
        check_integer("length of the list of causal counts", self.causal.len(), 1..=1_000)?;
        for &count in &self.causal {
            check_integer("number of causal variants", count, 0..=20)?;
        }
        let [min_effect, max_effect] = self.effect;
        check_real("largest effect", max_effect, 0.0001..=10.0)?;
        check_real("smallest effect", min_effect, 0.0001..=max_effect)?;
        let [min_effect, max_effect] = self.gwas_effect;
        check_real("largest GWAS effect", max_effect, 0.0001..=10.0)?;
        check_real("smallest GWAS effect", min_effect, 0.0001..=max_effect)?;
        check_real("probability of sharing between tissues", self.sharing, 0.0..=1.0)?;
        check_real("fraction of GWAS signals that are eQTLs", self.gwas_shared, 0.0..=1.0)?;
        check_real("fraction of variants typed in the GWAS", self.gwas_typed, 0.01..=1.0)?;
        let n_values = self.tissue_sizes().map(|size| size * self.count_covariates(size)).sum();
        check_integer(
            "number of covariate values in all tissues",
            n_values,
            0..=MAX_COVARIATE_VALUES,
        )?;
        let max_genes = (i32::MAX as u32 - 2 * self.margin) / self.gene_spacing;
        check_integer(
            "number of genes on a chromosome",
            self.resolve_genes_per_chromosome(),
            1..=max_genes as usize,
        )
    }
}
