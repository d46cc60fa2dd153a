//! A quantitative trait in independent samples from the donors' population.

use locuskit_core_types::Variant;
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;

use crate::genome::{GENES_PER_SIGNAL, Genome, find_variants_near_tss};
use crate::haplotypes::{FounderSite, Mosaic, N_FOUNDERS};
use crate::random::{RandomStream, draw_normal, draw_sign};
use crate::{CohortParams, SimulatedEqtl};

/// The maximum distance in bases from the TSS to a signal that is not an eQTL.
const MAX_DISTINCT_SIGNAL_DISTANCE: u32 = 40_000;

/// A variant that changes the GWAS trait.
#[derive(Clone, Debug, PartialEq)]
pub struct GwasSignal {
    /// The index of the gene that it lies near.
    pub gene: usize,
    /// The variant's index.
    pub variant: usize,
    /// Whether it is also that gene's eQTL. If not, it is not an eQTL of any gene.
    pub shared: bool,
    /// The effect of an ALT allele, where noise has variance 1.
    pub effect: f64,
}

/// The regression of the standardised trait on one variant's ALT count.
#[derive(Clone, Debug, PartialEq)]
pub struct Association {
    /// The variant's index.
    pub variant: usize,
    /// The ALT frequency.
    pub frequency: f64,
    /// The slope.
    pub beta: f64,
    /// Its standard error.
    pub se: f64,
}

/// Summary statistics.
#[derive(Clone, Debug, PartialEq)]
pub struct Gwas {
    /// The number of samples.
    pub n: usize,
    /// The typed variants, in order.
    pub associations: Vec<Association>,
}

pub(crate) fn draw_signals(
    params: &CohortParams,
    genome: &Genome,
    variants: &[Variant],
    sites: &[FounderSite],
    eqtls: &[SimulatedEqtl],
    rng: &mut ChaCha8Rng,
) -> Vec<GwasSignal> {
    let Genome { genes, n_earlier_genes, .. } = genome;
    let [min_effect, max_effect] = params.gwas_effect;
    // Rounding a running total spreads the distinct signals evenly.
    let count_distinct = |signals: usize| (signals as f64 * (1.0 - params.gwas_shared)).round();
    let signal = |gene: usize| {
        let count = (n_earlier_genes + gene) / GENES_PER_SIGNAL;
        let shared = count_distinct(count + 1) == count_distinct(count);
        let variant = if shared {
            eqtls.iter().find(|eqtl| eqtl.gene == gene)?.variant
        } else {
            let nearby: Vec<&SimulatedEqtl> =
                eqtls.iter().filter(|e| e.gene.abs_diff(gene) < 5).collect();
            let is_in_low_ld =
                |&j: &usize| nearby.iter().all(|e| sites[j].r2(&sites[e.variant]) < 0.7);
            find_variants_near_tss(variants, &genes[gene], MAX_DISTINCT_SIGNAL_DISTANCE)
                .filter(is_in_low_ld)
                .choose(rng)?
        };
        let effect = draw_sign(rng) * rng.random_range(min_effect..=max_effect)
            / sites[variant].genotype_sd();
        Some(GwasSignal { gene, variant, shared, effect })
    };
    (0..genes.len()).filter(|&gene| genome.has_gwas_signal(gene)).filter_map(signal).collect()
}

/// Simulates the same samples' haplotypes twice: for the trait, then for its associations. No
/// genotypes are stored, so the cost is proportional to the number of founder switches.
pub(crate) fn simulate_gwas(
    params: &CohortParams,
    part: usize,
    sites: &[FounderSite],
    signals: &[GwasSignal],
    rng: &mut ChaCha8Rng,
) -> Gwas {
    let n = params.gwas_samples;
    let new_mosaic = || Mosaic::new(n, RandomStream::GwasSamples.create_rng(params.seed, part));
    let y = draw_standardised_trait(new_mosaic(), sites, signals, rng);

    // For each founder, the number of haplotypes that copy it and the sum of their samples' trait.
    let (mut mosaic, mut counts, mut sums) = (new_mosaic(), [0.0; N_FOUNDERS], [0.0; N_FOUNDERS]);
    for (haplotype, &founder) in mosaic.founders.iter().enumerate() {
        counts[usize::from(founder)] += 1.0;
        sums[usize::from(founder)] += y[haplotype / 2];
    }
    let mut associations = Vec::new();
    for (variant, site) in sites.iter().enumerate() {
        mosaic.advance(site, |haplotype, from, to| {
            counts[from] -= 1.0;
            counts[to] += 1.0;
            sums[from] -= y[haplotype / 2];
            sums[to] += y[haplotype / 2];
        });
        if rng.random_bool(params.gwas_typed) {
            let sum_over_carriers = |values: &[f64; N_FOUNDERS]| -> f64 {
                (0..N_FOUNDERS).map(|f| f64::from(site.allele(f)) * values[f]).sum()
            };
            let (n, xy) = (n as f64, sum_over_carriers(&sums));
            let frequency = sum_over_carriers(&counts) / (2.0 * n);
            // A sample's two haplotypes are independent, so Hardy–Weinberg equilibrium gives x'x.
            let xx = 2.0 * n * frequency * (1.0 - frequency);
            let se = ((n - xy * xy / xx) / (n - 2.0) / xx).sqrt();
            associations.push(Association { variant, frequency, beta: xy / xx, se });
        }
    }
    Gwas { n, associations }
}

fn draw_standardised_trait(
    mut mosaic: Mosaic,
    sites: &[FounderSite],
    signals: &[GwasSignal],
    rng: &mut ChaCha8Rng,
) -> Vec<f64> {
    let mut effects = vec![0.0; sites.len()];
    for signal in signals {
        effects[signal.variant] += signal.effect;
    }
    let mut y: Vec<f64> = (0..mosaic.founders.len() / 2).map(|_| draw_normal(rng)).collect();
    for (site, effect) in sites.iter().zip(effects) {
        mosaic.advance(site, |_, _, _| ());
        if effect != 0.0 {
            for (y, x) in y.iter_mut().zip(mosaic.calls(site)) {
                *y += effect * f64::from(x);
            }
        }
    }
    let n = y.len() as f64;
    let mean = y.iter().sum::<f64>() / n;
    let sd = (y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / n).sqrt();
    y.iter().map(|y| (y - mean) / sd).collect()
}
