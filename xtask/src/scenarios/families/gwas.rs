//! Designs with GWAS summary statistics, after other groups' papers.

use anyhow::{Result, bail};
use rand::RngExt;
use rand_distr::Beta;

use super::tissues::draw_eqtl_effects;
use super::{PANEL_SIZE, POPULATION_SIZE, VARIANT_COUNT, create_zero_effects};
use crate::scenarios::cohort::MosaicCohort;
use crate::scenarios::founders::FounderPanel;
use crate::scenarios::locus::{ScenarioLocus, ScenarioStudy, ScoredStudies, SimulatedData};
use crate::scenarios::random::{
    create_rng, draw_effect, draw_noise, draw_normal, draw_normals, draw_permutation,
};

const MAX_ATTEMPTS: usize = 100;
/// The cohorts of the meta-analysis, in thousands of samples.
const COHORT_SIZES: [f64; 10] = [60.0, 40.0, 25.0, 20.0, 15.0, 12.0, 10.0, 8.0, 6.0, 4.0];
/// The fraction of variants that each imputation panel lacks.
const MISSING_FRACTIONS: [f64; 3] = [0.02, 0.1, 0.2];

/// After SuSiE-inf (Cui et al. 2024): two GWAS of 300,000 samples. Each has 1 to 3 effects with a
/// |z| of 5 to 20, which alone count as causal, and an independent effect of `background_variance`
/// on the z scale at every variant. 30% of loci share a causal variant.
pub fn simulate_polygenic(
    background_variance: f64,
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(3, seed);
    let population =
        MosaicCohort::draw(&panel.draw_window(VARIANT_COUNT, rng), POPULATION_SIZE, rng)?;
    let mut variants = population.draw_causal_variants(6, rng);
    if variants.len() < 6 {
        bail!("seed {seed}: the window has under 6 variants with pairwise r² of at most 0.8");
    }
    if rng.random_bool(0.3) {
        variants[3] = variants[0];
    }
    let mut studies = Vec::new();
    for candidates in variants.chunks(3) {
        let mut effects = vec![0.0; VARIANT_COUNT];
        for &variant in &candidates[..rng.random_range(1..=3_usize)] {
            effects[variant] = draw_effect(5.0, 20.0, rng);
        }
        let total = Vec::from_iter(
            effects.iter().map(|b| b + background_variance.sqrt() * draw_normal(rng)),
        );
        let (z, sample_sizes) =
            (population.draw_z_scores(&total, rng)?, vec![300_000.0; VARIANT_COUNT]);
        studies.push(ScenarioStudy::new(
            0,
            SimulatedData::Gwas { z, sample_sizes, ld_in_sample: true },
            &effects,
        ));
    }
    Ok(ScenarioLocus { studies, ..ScenarioLocus::new(vec![population]) })
}

/// After coloc (Wallace 2020, 2021) and Hukku et al. (2021). A GWAS of 200,000 samples has 1 to 3
/// signals with a |z| of 5 to 25. Three eQTL studies of 400, 250 and 150 samples have 1 or 2. Causal
/// variants are among the central `candidate_count`, at any r² under 1, and 8% of loci share one.
pub fn simulate_gwas_eqtl(
    candidate_count: usize,
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(4, seed);
    let start = (VARIANT_COUNT - candidate_count) / 2;
    for _ in 0..MAX_ATTEMPTS {
        let founders = panel.draw_window(VARIANT_COUNT, rng);
        let population = MosaicCohort::draw(&founders, POPULATION_SIZE, rng)?;
        let candidates = draw_permutation(start..start + candidate_count, rng);
        let mut variants =
            draw_permutation(population.select_variants(&candidates, 5, 0.9999), rng);
        if variants.len() < 5 {
            continue;
        }
        if rng.random_bool(0.08) {
            variants[2] = variants[0];
        }
        let mut gwas_effects = vec![0.0; VARIANT_COUNT];
        for &variant in &variants[2..][..rng.random_range(1..=3_usize)] {
            gwas_effects[variant] = draw_effect(5.0, 25.0, rng);
        }
        let z = population.draw_z_scores(&gwas_effects, rng)?;
        let gwas = ScenarioStudy::from_z_scores(0, z, 200_000.0, &gwas_effects);
        let effects = draw_eqtl_effects(&variants[..rng.random_range(1..=2_usize)], 3, 1.0, rng);
        let noise = [0..400, 400..650, 650..800].map(|samples| {
            Vec::from_iter(
                (0..800).map(|i| if samples.contains(&i) { draw_normal(rng) } else { f64::NAN }),
            )
        });
        let cohorts = vec![
            MosaicCohort::draw(&founders, PANEL_SIZE, rng)?,
            MosaicCohort::draw(&founders, 800, rng)?,
        ];
        return Ok(create_gwas_locus(cohorts, gwas).with_qtl_studies(1, &effects, &noise));
    }
    bail!("seed {seed}: none of {MAX_ATTEMPTS} windows has 5 distinguishable candidates")
}

fn create_gwas_locus(cohorts: Vec<MosaicCohort>, gwas: ScenarioStudy) -> ScenarioLocus {
    ScenarioLocus {
        studies: vec![gwas],
        scored: ScoredStudies::Gwas,
        ..ScenarioLocus::new(cohorts)
    }
}

/// How the cohorts of a meta-analysis differ.
#[derive(Clone, Copy, PartialEq)]
pub enum CohortDifferences {
    None,
    /// Each has the variants of one of three imputation panels.
    Variants,
    /// Each also has its own imputation r², with a mean of 0.9, at each variant.
    VariantsAndImputation,
}

/// After SLALOM (Kanai et al. 2022): a fixed-effects meta-analysis with one causal variant, whose
/// |z| is 6 to 25 if all cohorts have it. An eQTL study of 400 samples shares it at 30% of loci.
pub fn simulate_meta_analysis(
    differences: CohortDifferences,
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let rng = &mut create_rng(7, seed);
    let founders = panel.draw_window(VARIANT_COUNT, rng);
    let population = MosaicCohort::draw(&founders, POPULATION_SIZE, rng)?;
    let cohorts = vec![
        MosaicCohort::draw(&founders, PANEL_SIZE, rng)?,
        MosaicCohort::draw(&founders, 400, rng)?,
    ];
    let [gwas_variant, other_variant] = population.draw_causal_variants(2, rng)[..] else {
        bail!("seed {seed}: the window has no 2 variants with an r² of at most 0.8");
    };
    let (mut gwas_effects, mut eqtl_effects) = (vec![0.0; VARIANT_COUNT], create_zero_effects(1));
    gwas_effects[gwas_variant] = draw_effect(6.0, 25.0, rng);
    let eqtl_variant = if rng.random_bool(0.3) { gwas_variant } else { other_variant };
    eqtl_effects[0][eqtl_variant] = rng.random_range(0.25..0.6);
    let noise = draw_noise(1, 400, 0.0, || draw_normal(rng));

    // The three families make the same draws, so that they differ only in `differences`.
    let is_in_panel = MISSING_FRACTIONS.map(|fraction| {
        Vec::from_iter(
            (0..VARIANT_COUNT)
                .map(|_| !rng.random_bool(fraction) || differences == CohortDifferences::None),
        )
    });
    let error_distribution = Beta::new(1.0, 9.0)?;
    let error_shares: Vec<f64> =
        (0..VARIANT_COUNT).map(|_| rng.sample(error_distribution)).collect();
    let error_scale = f64::from(differences == CohortDifferences::VariantsAndImputation);
    let [mut weighted_sums, mut weights, mut sample_sizes] =
        [(); 3].map(|()| vec![0.0; VARIANT_COUNT]);
    for (size, is_present) in COHORT_SIZES.into_iter().zip(is_in_panel.iter().cycle()) {
        let scale = (size / COHORT_SIZES.iter().sum::<f64>()).sqrt();
        let z = population
            .draw_z_scores(&Vec::from_iter(gwas_effects.iter().map(|b| scale * b)), rng)?;
        for (j, error) in draw_normals(VARIANT_COUNT, rng).into_iter().enumerate() {
            let quality =
                (1.0 - error_scale * error_shares[j] * rng.random_range(0.5..1.5)).max(0.3);
            if is_present[j] {
                let imputed_z = quality.sqrt() * z[j] + (1.0 - quality).sqrt() * error;
                weighted_sums[j] += (size * quality).sqrt() * imputed_z;
                weights[j] += size * quality;
                sample_sizes[j] += 1_000.0 * size;
            }
        }
    }
    // 0 / 0 is NaN where no cohort has the variant.
    let z = weighted_sums.iter().zip(&weights).map(|(sum, weight)| sum / weight.sqrt()).collect();
    let gwas = ScenarioStudy::new(
        0,
        SimulatedData::Gwas { z, sample_sizes, ld_in_sample: false },
        &gwas_effects,
    );
    Ok(create_gwas_locus(cohorts, gwas).with_qtl_studies(1, &eqtl_effects, &noise))
}
