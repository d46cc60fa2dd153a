//! Two designs on which no model is tuned, so that they test generalization.

use anyhow::Result;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{PANEL_SIZE, POPULATION_SIZE, VARIANT_COUNT, create_zero_effects};
use crate::reproduce::SeededRng;
use crate::scenarios::cohort::MosaicCohort;
use crate::scenarios::founders::FounderPanel;
use crate::scenarios::locus::{ScenarioLocus, ScenarioStudy};
use crate::scenarios::random::{
    create_rng, draw_effect, draw_noise, draw_normal, draw_permutation, mask_samples,
};

struct Ancestry {
    /// The fraction of the founder haplotypes that it descends from.
    founder_fraction: f64,
    switch_rate: f64,
    /// The fraction of variants that are monomorphic in it.
    absent_fraction: f64,
    tissue_sizes: [usize; 2],
}

/// A large cohort after a bottleneck, and a small one with short LD.
const ANCESTRIES: [Ancestry; 2] = [
    Ancestry {
        founder_fraction: 0.1,
        switch_rate: 0.001,
        absent_fraction: 0.2,
        tissue_sizes: [500, 300],
    },
    Ancestry {
        founder_fraction: 0.15,
        switch_rate: 0.02,
        absent_fraction: 0.08,
        tissue_sizes: [220, 130],
    },
];
/// The leaves of a tree of 3 organ systems, each with 2 organs of 2 tissues.
const TREE_TISSUE_SIZES: [usize; 12] = [700, 520, 480, 330, 580, 240, 370, 200, 210, 175, 150, 115];
/// The probability that an eQTL is lost on one branch of that tree.
const LOSS_PROBABILITY: f64 = 0.12;

impl Ancestry {
    fn draw_cohort(&self, founders: &FounderPanel, rng: &mut SeededRng) -> Result<MosaicCohort> {
        let mut haplotypes = draw_permutation(0..founders.count_haplotypes(), rng);
        haplotypes.truncate((self.founder_fraction * haplotypes.len() as f64).ceil() as usize);
        let rows = founders.0.iter().map(|alleles| {
            let is_present = u8::from(!rng.random_bool(self.absent_fraction));
            haplotypes.iter().map(|&haplotype| is_present * alleles[haplotype]).collect()
        });
        let founders = FounderPanel(rows.collect());
        MosaicCohort::draw_with_switch_rate(&founders, self.tissue_sizes[0], self.switch_rate, rng)
    }
}

/// Two tissues in each of two ancestries, with 0 to 3 causal variants. A variant acts in both
/// tissues or in one, in each ancestry where it is polymorphic. Its effect per allele differs by
/// about 20% between studies, so its power follows its frequency.
pub fn simulate_ancestries(panel: &FounderPanel, seed: u64) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(8, seed);
    let founders = panel.draw_window(VARIANT_COUNT, rng);
    let cohorts = ANCESTRIES.iter().map(|ancestry| ancestry.draw_cohort(&founders, rng));
    let mut locus = ScenarioLocus::new(cohorts.collect::<Result<_>>()?);
    let mut effects = [(); 2].map(|()| create_zero_effects(2));
    let causal_count = [0, 1, 1, 1, 2, 2, 3][rng.random_range(0..7_usize)];
    for &variant in &draw_permutation(0..VARIANT_COUNT, rng)[..causal_count] {
        let allelic_effect = draw_effect(0.3, 1.1, rng);
        let tissues = [0..2, 0..2, 0..2, 0..1, 1..2][rng.random_range(0..5_usize)].clone();
        for (cohort, effects) in locus.cohorts.iter().zip(&mut effects) {
            let effect = allelic_effect * cohort.read_dosages(variant).std(0.0);
            for row in &mut effects[tissues.clone()] {
                row[variant] = effect * (0.2 * draw_normal(rng)).exp();
            }
        }
    }
    for (index, Ancestry { tissue_sizes, .. }) in ANCESTRIES.iter().enumerate() {
        let mut noise = draw_noise(2, tissue_sizes[0], 0.3, || draw_normal(rng));
        mask_samples(&mut noise, tissue_sizes);
        locus = locus.with_qtl_studies(index, &effects[index], &noise);
    }
    Ok(locus)
}

/// Twelve tissues of shared donors, with 0 to 5 eQTLs that concentrate at the TSS and weaken in
/// turn. A GWAS of 120,000 samples lacks 35% of variants, which may include its causal ones. It has
/// 0 to 2 signals, of which a third are an eQTL; the others lie near the TSS too.
pub fn simulate_tissue_tree(panel: &FounderPanel, seed: u64) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(9, seed);
    let founders = panel.draw_window(VARIANT_COUNT, rng);
    let population = MosaicCohort::draw(&founders, POPULATION_SIZE, rng)?;
    let (reference, donors) =
        (MosaicCohort::draw(&founders, PANEL_SIZE, rng)?, MosaicCohort::draw(&founders, 840, rng)?);
    let eqtl_count = [0, 1, 1, 2, 2, 3, 3, 4, 5][rng.random_range(0..9_usize)];
    let candidates = Vec::from_iter((0..50).map(|_| draw_variant_near_tss(50.0, rng)));
    let eqtls = donors.select_variants(&candidates, eqtl_count, 0.95);
    let mut effects = create_zero_effects(TREE_TISSUE_SIZES.len());
    for (rank, &variant) in eqtls.iter().enumerate() {
        let effect = draw_effect(0.2, 0.7, rng) * 0.8_f64.powi(rank as i32);
        // An eQTL arises at the root, or in one organ system, organ or tissue.
        let leaf_count = [12, 12, 4, 2, 1][rng.random_range(0..5_usize)];
        let start = leaf_count * rng.random_range(0..effects.len() / leaf_count);
        propagate_effect(effect, variant, &mut effects[start..start + leaf_count], rng);
    }

    let mut gwas_effects = vec![0.0; VARIANT_COUNT];
    for _ in 0..[0, 1, 1, 2][rng.random_range(0..4_usize)] {
        let eqtl = eqtls.choose(rng).copied().filter(|_| rng.random_bool(1.0 / 3.0));
        let variant = eqtl.unwrap_or_else(|| draw_variant_near_tss(120.0, rng));
        gwas_effects[variant] = draw_effect(4.5, 14.0, rng);
    }
    let mut z = population.draw_z_scores(&gwas_effects, rng)?;
    for z in z.iter_mut().filter(|_| rng.random_bool(0.35)) {
        *z = f64::NAN;
    }
    let studies = vec![ScenarioStudy::from_z_scores(0, z, 120_000.0, &gwas_effects)];

    // A donor's noise has a correlation of 0.4 within an organ system, and 0 between them.
    let mut noise =
        [(); 3].map(|()| draw_noise(4, donors.sample_count, 0.4, || draw_normal(rng))).concat();
    mask_samples(&mut noise, &TREE_TISSUE_SIZES);
    let locus = ScenarioLocus { studies, ..ScenarioLocus::new(vec![reference, donors]) };
    Ok(locus.with_qtl_studies(1, &effects, &noise))
}

/// The distance from the central variant is exponential with a mean of `scale` variants, truncated
/// to the locus.
fn draw_variant_near_tss(scale: f64, rng: &mut SeededRng) -> usize {
    let centre = VARIANT_COUNT / 2;
    let distance = (-scale * (1.0 - rng.random::<f64>()).ln()) as usize % centre;
    if rng.random() { centre + distance } else { centre - 1 - distance }
}

/// Passes `effect` down the subtree whose leaves are `tissues`. On each branch it may be lost, its
/// logarithm drifts, and its sign flips with probability 0.02.
fn propagate_effect(effect: f64, variant: usize, tissues: &mut [Vec<f64>], rng: &mut SeededRng) {
    if let [tissue] = tissues {
        tissue[variant] = effect;
        return;
    }
    let child_count = if tissues.len() == TREE_TISSUE_SIZES.len() { 3 } else { 2 };
    for child in tissues.chunks_mut(tissues.len() / child_count) {
        if !rng.random_bool(LOSS_PROBABILITY) {
            let sign = if rng.random_bool(0.02) { -1.0 } else { 1.0 };
            propagate_effect(sign * effect * (0.25 * draw_normal(rng)).exp(), variant, child, rng);
        }
    }
}
