//! Designs with several molecular traits in one cohort, after other groups' papers.

use anyhow::{Context as _, Result};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_distr::StudentT;

use super::{VARIANT_COUNT, create_zero_effects};
use crate::reproduce::SeededRng;
use crate::scenarios::cohort::MosaicCohort;
use crate::scenarios::founders::FounderPanel;
use crate::scenarios::locus::{ScenarioLocus, SimulatedData};
use crate::scenarios::random::{
    create_rng, draw_effect, draw_log_uniform, draw_noise, draw_normal, draw_permutation,
    draw_sign, mask_samples,
};

const TISSUE_SIZES: [usize; 10] = [600, 550, 450, 350, 300, 200, 180, 150, 120, 100];
const TISSUE_COUNT: usize = TISSUE_SIZES.len();

/// After ColocBoost (Cao et al. 2025, figure 2a): 2, 5, 10 or 20 traits in 1,153 samples. Unlike
/// there, a variant may affect a single trait, so that a locus with two traits can be a negative.
pub fn simulate_colocboost(
    variant_heritability: f64,
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let (rng, trait_count) = (&mut create_rng(1, seed), [2, 5, 10, 20][seed as usize % 4]);
    let cohort = MosaicCohort::draw(&panel.draw_window(VARIANT_COUNT, rng), 1_153, rng)?;
    let effects = draw_subset_effects(&cohort, trait_count, variant_heritability, rng)?;
    let noise = draw_noise(trait_count, cohort.sample_count, 0.0, || draw_normal(rng));
    let locus = ScenarioLocus::new(vec![cohort]).with_qtl_studies(0, &effects, &noise);
    Ok(ScenarioLocus { stratum: format!("{trait_count} traits"), ..locus })
}

/// Each of 1 to 5 variants explains `variant_heritability` of an independent subset of the traits,
/// which mostly has 1 to 4 members.
fn draw_subset_effects(
    cohort: &MosaicCohort,
    trait_count: usize,
    variant_heritability: f64,
    rng: &mut SeededRng,
) -> Result<Vec<Vec<f64>>> {
    let mut effects = create_zero_effects(trait_count);
    let weights = (0..trait_count as i32)
        .map(|index| if index == 0 { 0.75 } else { 0.6_f64.powi(index - 1) });
    let size_distribution = WeightedIndex::new(weights)?;
    for variant in cohort.draw_causal_variants(rng.random_range(1..=5), rng) {
        let size = 1 + rng.sample(&size_distribution);
        for &index in &draw_permutation(0..trait_count, rng)[..size] {
            effects[index][variant] = 1.0;
        }
    }
    for row in &mut effects {
        let residual_variance = 1.0 - variant_heritability * row.iter().sum::<f64>();
        for effect in row {
            *effect *= (variant_heritability / residual_variance).sqrt();
        }
    }
    Ok(effects)
}

/// After mash (Urbut et al. 2019) and mvSuSiE (Zou et al. 2026).
pub fn simulate_mash(panel: &FounderPanel, seed: u64) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(2, seed);
    let cohort = MosaicCohort::draw(&panel.draw_window(VARIANT_COUNT, rng), TISSUE_SIZES[0], rng)?;
    let effects = draw_mash_effects(&cohort, rng);
    Ok(build_tissue_locus(cohort, &effects, rng))
}

/// 1 to 3 variants with correlated effects: half in all tissues, a quarter in every second tissue,
/// and a quarter in one.
fn draw_mash_effects(cohort: &MosaicCohort, rng: &mut SeededRng) -> Vec<Vec<f64>> {
    let mut effects = create_zero_effects(TISSUE_COUNT);
    for variant in cohort.draw_causal_variants(rng.random_range(1..=3), rng) {
        let step = [1, 1, 2, TISSUE_COUNT][rng.random_range(0..4_usize)];
        let correlation: f64 = [0.5, 0.75, 0.9, 1.0][rng.random_range(0..4_usize)];
        let (mean, scale) = (correlation.sqrt() * draw_sign(rng), draw_log_uniform(0.1, 0.5, rng));
        for row in effects.iter_mut().skip(rng.random_range(0..step)).step_by(step) {
            row[variant] = scale * (mean + (1.0 - correlation).sqrt() * draw_normal(rng));
        }
    }
    effects
}

/// The tissues share donors, whose noise has a correlation of 0.2 between tissues.
fn build_tissue_locus(
    cohort: MosaicCohort,
    effects: &[Vec<f64>],
    rng: &mut SeededRng,
) -> ScenarioLocus {
    let mut noise = draw_noise(TISSUE_COUNT, cohort.sample_count, 0.2, || draw_normal(rng));
    mask_samples(&mut noise, &TISSUE_SIZES);
    ScenarioLocus::new(vec![cohort]).with_qtl_studies(0, effects, &noise)
}

/// Three designs in one project, so that pooled priors misfit some loci. Of ten seeds, six follow
/// mash, two ColocBoost, and two HyPrColoc.
pub fn simulate_mixed(panel: &FounderPanel, seed: u64) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(5, seed);
    let cohort = MosaicCohort::draw(&panel.draw_window(VARIANT_COUNT, rng), TISSUE_SIZES[0], rng)?;
    let (stratum, effects) = match seed % 10 {
        0..6 => ("mash", draw_mash_effects(&cohort, rng)),
        6..8 => ("subsets", draw_subset_effects(&cohort, TISSUE_COUNT, 0.1, rng)?),
        _ => {
            ("linked", draw_cluster_effects(&cohort, rng).context("no three variants are linked")?)
        }
    };
    Ok(ScenarioLocus { stratum: stratum.into(), ..build_tissue_locus(cohort, &effects, rng) })
}

/// After HyPrColoc (Foley et al. 2021): three clusters of tissues, each with its own variant, at an
/// r² of 0.4 to 0.9 with the first cluster's.
fn draw_cluster_effects(cohort: &MosaicCohort, rng: &mut SeededRng) -> Option<Vec<Vec<f64>>> {
    draw_permutation(0..VARIANT_COUNT, rng).into_iter().find_map(|first| {
        let r = cohort.compute_correlations(first);
        let linked = (0..VARIANT_COUNT).filter(|&j| (0.4..0.9).contains(&(r[j] * r[j])));
        let [second, third] =
            cohort.select_variants(&draw_permutation(linked, rng), 2, 0.9).try_into().ok()?;
        let mut effects = create_zero_effects(TISSUE_COUNT);
        for (row, rank) in effects.iter_mut().zip(draw_permutation(0..TISSUE_COUNT, rng)) {
            let variant = [first, second, third][rank % 3];
            row[variant] = 0.4 * f64::from(r[variant].signum());
        }
        Some(effects)
    })
}

/// Each variant is active in one random tissue, and in each other with probability 0.6. Its effect
/// is `scale` times 0.2 to 0.6, within 30% in each tissue.
pub fn draw_eqtl_effects(
    variants: &[usize],
    tissue_count: usize,
    scale: f64,
    rng: &mut SeededRng,
) -> Vec<Vec<f64>> {
    let mut effects = create_zero_effects(tissue_count);
    for &variant in variants {
        let (primary, effect) = (rng.random_range(0..tissue_count), draw_effect(0.2, 0.6, rng));
        for (tissue, row) in effects.iter_mut().enumerate() {
            if tissue == primary || rng.random_bool(0.6) {
                row[variant] = scale * effect * rng.random_range(0.7..1.3);
            }
        }
    }
    effects
}

#[derive(Clone, Copy, PartialEq)]
pub enum SmallSampleNoise {
    Normal,
    /// Student's t with 3 degrees of freedom.
    HeavyTailed,
    /// The same, with `normalize = true` in the project.
    RankNormalized,
}

/// After Denault et al. (2025): four tissues of the same 80 donors. 40% of variants are thinned to
/// a frequency of 0.5% to 5%. Even seeds have no effects.
pub fn simulate_small_sample(
    noise_kind: SmallSampleNoise,
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let (rng, tissue_count, has_signal) = (&mut create_rng(6, seed), 4, seed % 2 == 1);
    let mut founders = panel.draw_window(VARIANT_COUNT, rng);
    for alleles in &mut founders.0 {
        if rng.random_bool(0.4) {
            let minor_allele =
                u8::from(2 * alleles.iter().filter(|&&x| x == 1).count() < alleles.len());
            let carriers =
                draw_permutation((0..alleles.len()).filter(|&h| alleles[h] == minor_allele), rng);
            let carrier_count = draw_log_uniform(0.0056, 0.05, rng) * alleles.len() as f64;
            alleles.fill(0);
            for &haplotype in carriers.iter().take(carrier_count as usize) {
                alleles[haplotype] = 1;
            }
        }
    }
    let cohort = MosaicCohort::draw(&founders, 80, rng)?.remove_rare_variants(2.0)?;
    let causal_count = if has_signal { rng.random_range(1..=2) } else { 0 };
    let effects =
        draw_eqtl_effects(&cohort.draw_causal_variants(causal_count, rng), tissue_count, 1.7, rng);
    let student = StudentT::new(3.0)?;
    let noise = draw_noise(tissue_count, cohort.sample_count, 0.25, || match noise_kind {
        SmallSampleNoise::Normal => draw_normal(rng),
        _ => rng.sample(student) / 3.0_f64.sqrt(),
    });
    let mut locus = ScenarioLocus::new(vec![cohort]).with_qtl_studies(0, &effects, &noise);
    for study in &mut locus.studies {
        if let SimulatedData::Phenotype { normalize, .. } = &mut study.data {
            *normalize = noise_kind == SmallSampleNoise::RankNormalized;
        }
    }
    Ok(ScenarioLocus { stratum: if has_signal { "signal" } else { "null" }.into(), ..locus })
}
