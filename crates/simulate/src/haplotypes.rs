//! Haplotypes as mosaics of founders (Li and Stephens 2003).

use locuskit_core_types::{Region, Variant};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::random::draw_exponential;

pub(crate) const N_FOUNDERS: usize = u128::BITS as usize;
/// The minimum minor allele count among the founders, before gene conversion.
const MIN_MINOR_ALLELE_COUNT: u32 = 6;
/// The mean distance between recombination hotspots, in bases.
const HOTSPOT_SPACING: f64 = 50_000.0;
/// The rate of founder switches per haplotype and base, outside hotspots.
const BACKGROUND_SWITCH_RATE: f64 = 3e-6;
/// The mean number of switches at the start of a region, which removes LD with the previous one.
const REGION_START_SWITCHES: f64 = 8.0;
/// REF and ALT. None is its own complement, so no strand is ambiguous.
const ALLELES: [(&str, &str); 6] =
    [("A", "G"), ("G", "A"), ("C", "T"), ("T", "C"), ("A", "C"), ("G", "T")];

/// A variant among the founders.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FounderSite {
    /// A bit for each founder that carries ALT.
    pub carriers: u128,
    /// The mean number of switches in a haplotype since the last site.
    switches: f64,
}

impl FounderSite {
    pub fn allele(&self, founder: usize) -> u8 {
        (self.carriers >> founder) as u8 & 1
    }

    pub fn frequency(&self) -> f64 {
        f64::from(self.carriers.count_ones()) / N_FOUNDERS as f64
    }

    /// The standard deviation of the genotype in the population.
    pub fn genotype_sd(&self) -> f64 {
        (2.0 * self.frequency() * (1.0 - self.frequency())).sqrt()
    }

    /// r² among the founders, which recombination can only lower.
    pub fn r2(&self, other: &Self) -> f64 {
        let both = f64::from((self.carriers & other.carriers).count_ones()) / N_FOUNDERS as f64;
        let covariance = 2.0 * (both - self.frequency() * other.frequency());
        (covariance / self.genotype_sd() / other.genotype_sd()).powi(2)
    }
}

/// Variants in `regions` that are `spacing` bases apart on average. Their IDs continue from
/// `n_earlier` variants.
pub(crate) fn draw_sites(
    regions: &[Region],
    spacing: f64,
    n_earlier: usize,
    rng: &mut ChaCha8Rng,
) -> (Vec<Variant>, Vec<FounderSite>) {
    let (mut variants, mut sites) = (Vec::new(), Vec::new());
    for region in regions {
        let (mut pos, mut switches, mut tree) =
            (region.start, REGION_START_SWITCHES, draw_coalescent_tree(rng));
        while pos < region.end {
            let (reference, alt) = ALLELES[rng.random_range(0..ALLELES.len())];
            let id = format!("sim{}", n_earlier + variants.len() + 1);
            variants.push(Variant::new(&id, region.chrom.clone(), pos, reference, alt));
            sites.push(FounderSite { carriers: draw_carriers(&tree, rng), switches });

            let gap = 1.0 + spacing * draw_exponential(rng);
            pos += gap as u32;
            switches = gap * BACKGROUND_SWITCH_RATE;
            if rng.random::<f64>() < gap / HOTSPOT_SPACING {
                switches += draw_exponential(rng);
                if switches > 1.0 {
                    tree = draw_coalescent_tree(rng);
                }
            }
        }
    }
    (variants, sites)
}

/// A branch of a coalescent tree.
struct CoalescentBranch {
    /// A bit for each founder that descends from it.
    descendants: u128,
    length: f64,
}

/// The branches of a random coalescent tree of the founders, except those on which a mutation would
/// have a minor allele count below [`MIN_MINOR_ALLELE_COUNT`].
fn draw_coalescent_tree(rng: &mut ChaCha8Rng) -> Vec<CoalescentBranch> {
    // Each lineage's descendants, and the time at which it began.
    let mut lineages: Vec<(u128, f64)> =
        (0..N_FOUNDERS).map(|founder| (1 << founder, 0.0)).collect();
    let (mut time, mut branches) = (0.0, Vec::new());
    while lineages.len() > 1 {
        time += draw_exponential(rng) / (lineages.len() * (lineages.len() - 1)) as f64;
        let pair = [(); 2].map(|()| lineages.swap_remove(rng.random_range(0..lineages.len())));
        branches.extend(
            pair.map(|(descendants, start)| CoalescentBranch { descendants, length: time - start }),
        );
        lineages.push((pair[0].0 | pair[1].0, time));
    }
    branches.retain(|CoalescentBranch { descendants, .. }| {
        descendants.count_ones().min(descendants.count_zeros()) >= MIN_MINOR_ALLELE_COUNT
    });
    branches
}

/// The founders that carry a mutation on a random branch of `tree`.
fn draw_carriers(tree: &[CoalescentBranch], rng: &mut ChaCha8Rng) -> u128 {
    // The square root of the length approximates population growth, which shortens the oldest
    // branches.
    let branch = tree.choose_weighted(rng, |branch| branch.length.sqrt());
    let mut carriers = branch.expect("every tree has a common branch").descendants;
    // Gene conversion, which makes most LD on one branch high but not perfect.
    for _ in 0..rng.random_range(0..4) {
        carriers ^= 1 << rng.random_range(0..N_FOUNDERS);
    }
    carriers
}

/// The founder that each haplotype copies at the current site. Sample `i` has haplotypes `2i` and
/// `2i + 1`.
pub(crate) struct Mosaic {
    pub founders: Vec<u8>,
    rng: ChaCha8Rng,
}

impl Mosaic {
    pub fn new(n_samples: usize, mut rng: ChaCha8Rng) -> Self {
        let founders = (0..2 * n_samples).map(|_| rng.random::<u8>() % N_FOUNDERS as u8).collect();
        Self { founders, rng }
    }

    /// Advances to `site`, the next one, calling `on_switch(haplotype, from, to)` for each switch.
    pub fn advance(&mut self, site: &FounderSite, mut on_switch: impl FnMut(usize, usize, usize)) {
        let n = self.founders.len();
        for _ in 0..(site.switches * n as f64 + self.rng.random::<f64>()) as usize {
            let bits: u64 = self.rng.random();
            let (haplotype, to) = ((((bits >> 32) * n as u64) >> 32) as usize, bits as u8);
            let to = to % N_FOUNDERS as u8;
            let from = std::mem::replace(&mut self.founders[haplotype], to);
            on_switch(haplotype, from.into(), to.into());
        }
    }

    /// Each sample's ALT count at `site`, the current one.
    pub fn calls(&self, site: &FounderSite) -> impl Iterator<Item = u8> {
        let pairs = self.founders.as_chunks::<2>().0.iter();
        pairs.map(|&[first, second]| site.allele(first.into()) + site.allele(second.into()))
    }
}
