//! Simulation of a cohort, whole or in parts.

use std::ops::Range;

use locuskit_core_types::{Chrom, Variant};
use ndarray::Array2;

use crate::genome::{self, Genome, find_variants_near_tss};
use crate::haplotypes::draw_sites;
use crate::random::RandomStream;
use crate::{
    CohortParams, Gwas, GwasSignal, ParamsError, SimulatedEqtl, SimulatedGene, SimulatedGenotypes,
    SimulatedTissue, SimulatedTrack, eqtls, gwas, tissues,
};

/// The maximum numbers of genes, variants and expression values in a part.
const MAX_PART_GENES: usize = 240;
const MAX_PART_VARIANTS: f64 = 200_000.0;
const MAX_PART_VALUES: usize = 10_000_000;

/// The causal variants.
#[derive(Clone, Debug, PartialEq)]
pub struct CausalVariants {
    /// The causal variants of expression, by gene.
    pub eqtls: Vec<SimulatedEqtl>,
    /// The causal variants of the GWAS trait, by gene.
    pub gwas: Vec<GwasSignal>,
}

/// A study's observed data and its causal variants. In a part, indices count from the part's first
/// gene and variant.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedCohort {
    /// The donors' IDs.
    pub samples: Vec<String>,
    /// The chromosomes of the whole cohort.
    pub chromosomes: Vec<Chrom>,
    /// The variants, by position.
    pub variants: Vec<Variant>,
    /// The donors' genotypes.
    pub genotypes: SimulatedGenotypes,
    /// The genes, by TSS.
    pub genes: Vec<SimulatedGene>,
    /// The maximum distance in bases from a TSS to its gene's causal variants.
    pub window: u32,
    /// Annotation tracks.
    pub tracks: Vec<SimulatedTrack>,
    /// Expression and covariates.
    pub tissues: Vec<SimulatedTissue>,
    /// Summary statistics from independent samples.
    pub gwas: Gwas,
    /// The causal variants.
    pub truth: CausalVariants,
}

impl CohortParams {
    /// Simulates the cohort in one piece.
    pub fn simulate(&self) -> Result<SimulatedCohort, ParamsError> {
        self.check()?;
        Ok(CohortParts::new(self, self.genes).next().expect("there is at least one gene"))
    }

    /// Simulates the cohort in parts of consecutive genes, so that memory does not grow with the
    /// number of genes. The parts have the same donors and covariates, and no LD between them. A
    /// cohort that fits in one part equals that of [`simulate`](Self::simulate).
    pub fn parts(&self) -> Result<CohortParts<'_>, ParamsError> {
        self.check()?;
        Ok(CohortParts::with_bounded_memory(self))
    }
}

/// An iterator over the parts of a cohort, in genomic order.
#[derive(Debug)]
pub struct CohortParts<'a> {
    params: &'a CohortParams,
    genes_per_part: usize,
    remaining: Range<usize>,
    n_earlier_variants: usize,
    /// The donors and covariates that the first part drew.
    tissues: Vec<SimulatedTissue>,
}

impl<'a> CohortParts<'a> {
    fn new(params: &'a CohortParams, genes_per_part: usize) -> Self {
        let remaining = 0..params.genes.div_ceil(genes_per_part);
        Self { params, genes_per_part, remaining, n_earlier_variants: 0, tissues: Vec::new() }
    }

    fn with_bounded_memory(params: &'a CohortParams) -> Self {
        let by_variants =
            MAX_PART_VARIANTS * compute_variant_spacing(params) / f64::from(params.gene_spacing);
        let by_values = MAX_PART_VALUES / params.tissue_sizes().sum::<usize>();
        Self::new(params, by_values.min(by_variants as usize).clamp(1, MAX_PART_GENES))
    }
}

fn compute_variant_spacing(params: &CohortParams) -> f64 {
    2.0 * f64::from(params.window) / params.variants as f64
}

impl Iterator for CohortParts<'_> {
    type Item = SimulatedCohort;

    fn next(&mut self) -> Option<SimulatedCohort> {
        let (params, part) = (self.params, self.remaining.next()?);
        let open_stream = |stream: RandomStream| stream.create_rng(params.seed, part);
        let genes = part * self.genes_per_part..params.genes.min((part + 1) * self.genes_per_part);
        let genome = Genome::draw(params, genes.clone(), &mut open_stream(RandomStream::Genes));
        let (spacing, rng) =
            (compute_variant_spacing(params), &mut open_stream(RandomStream::Sites));
        let (variants, sites) = draw_sites(&genome.regions, spacing, self.n_earlier_variants, rng);
        self.n_earlier_variants += variants.len();
        let genotypes =
            SimulatedGenotypes { sites, samples: params.samples, seed: params.seed, part };
        let sites = &genotypes.sites;

        let rng = &mut open_stream(RandomStream::Expression);
        let eqtls = eqtls::draw_eqtls(params, &genome, &variants, sites, rng);
        let tissues =
            tissues::draw_tissues(params, &self.tissues, genes.len(), &genotypes, &eqtls, rng);
        if part == 0 && !self.remaining.is_empty() {
            self.tissues = tissues.iter().map(SimulatedTissue::without_genes).collect();
        }

        let rng = &mut open_stream(RandomStream::GwasTrait);
        let signals = gwas::draw_signals(params, &genome, &variants, sites, &eqtls, rng);
        Some(SimulatedCohort {
            samples: (1..=params.samples).map(|donor| format!("donor{donor:03}")).collect(),
            chromosomes: genome::list_chromosomes(params),
            variants,
            genes: genome.genes,
            window: params.window,
            tracks: genome.tracks,
            tissues,
            gwas: gwas::simulate_gwas(params, part, sites, &signals, rng),
            genotypes,
            truth: CausalVariants { eqtls, gwas: signals },
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl ExactSizeIterator for CohortParts<'_> {}

impl SimulatedCohort {
    /// The indices of the variants in a gene's window.
    pub fn cis_variants(&self, gene: usize) -> Range<usize> {
        find_variants_near_tss(&self.variants, &self.genes[gene], self.window)
    }

    /// ALT counts, samples × variants.
    pub fn dosages(&self, variants: Range<usize>) -> Array2<f64> {
        let calls = self.genotypes.matrix(variants.clone());
        Array2::from_shape_fn((self.samples.len(), variants.len()), |(sample, j)| {
            calls.row(j).get(sample).into()
        })
    }
}
