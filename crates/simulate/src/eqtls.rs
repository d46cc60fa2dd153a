//! The causal variants of gene expression.

use locuskit_core_types::Variant;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::CohortParams;
use crate::genome::{Genome, find_variants_near_tss};
use crate::haplotypes::FounderSite;
use crate::random::draw_sign;

/// A variant that changes a gene's expression.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedEqtl {
    /// The gene's index.
    pub gene: usize,
    /// The variant's index.
    pub variant: usize,
    /// The effect of an ALT allele in each tissue, where noise has variance 1; 0 if inactive.
    pub effects: Vec<f64>,
}

pub(crate) fn draw_eqtls(
    params: &CohortParams,
    genome: &Genome,
    variants: &[Variant],
    sites: &[FounderSite],
    rng: &mut ChaCha8Rng,
) -> Vec<SimulatedEqtl> {
    let enrichments = compute_enrichments(genome, variants);
    let (n_tissues, [min_effect, max_effect]) = (params.tissues, params.effect);
    let any_causal = params.causal.iter().any(|&count| count > 0);
    let mut eqtls = Vec::new();
    for (index, gene) in genome.genes.iter().enumerate() {
        let count = params.causal[rng.random_range(0..params.causal.len())];
        let count = count.max((any_causal && genome.has_gwas_signal(index)).into());
        let mut candidates: Vec<(usize, f64)> =
            find_variants_near_tss(variants, gene, params.window)
                .map(|j| {
                    (j, enrichments[j] / (5_000.0 + f64::from(variants[j].pos.abs_diff(gene.tss))))
                })
                .collect();
        for rank in 0..count {
            let Ok(&(variant, _)) = candidates.choose_weighted(rng, |&(_, weight)| weight) else {
                break;
            };
            // No method could distinguish two causal variants in high LD.
            candidates.retain(|&(j, _)| sites[j].r2(&sites[variant]) < 0.5);
            let size = rng.random_range(min_effect..=max_effect) * 0.8_f64.powi(rank as i32);
            let effect = draw_sign(rng) * size / sites[variant].genotype_sd();
            let primary_tissue = rng.random_range(0..n_tissues);
            let effects = (0..n_tissues).map(|tissue| {
                let active = tissue == primary_tissue || rng.random_bool(params.sharing);
                if active { effect * rng.random_range(0.8..1.2) } else { 0.0 }
            });
            eqtls.push(SimulatedEqtl { gene: index, variant, effects: effects.collect() });
        }
    }
    eqtls
}

/// Each variant's product of the enrichments of the peaks that contain it.
fn compute_enrichments(genome: &Genome, variants: &[Variant]) -> Vec<f64> {
    let mut enrichments = vec![1.0; variants.len()];
    for track in genome.tracks.iter().filter(|track| track.enrichment != 1.0) {
        for peak in &track.peaks {
            let count_before =
                |pos| variants.partition_point(|v| (&v.chrom, v.pos) < (&peak.chrom, pos));
            for enrichment in &mut enrichments[count_before(peak.start)..count_before(peak.end + 1)]
            {
                *enrichment *= track.enrichment;
            }
        }
    }
    enrichments
}
