//! Loci on the founders' own genotypes, after Arvanitis et al. (2022). Studies fall at random into
//! two groups, and each group has its own causal variants.

use std::ops::Range;

use anyhow::{Result, bail};
use rand::RngExt;
use rand::seq::IteratorRandom;

use crate::reproduce::SeededRng;
use crate::scenarios::cohort::MosaicCohort;
use crate::scenarios::founders::{FounderPanel, MAX_VARIANT_COUNT};
use crate::scenarios::locus::ScenarioLocus;
use crate::scenarios::random::{create_rng, draw_noise, draw_normal, draw_permutation};

const MAX_ATTEMPTS: usize = 1_000;

pub struct TwoGroupDesign {
    /// The random stream.
    stream: u64,
    /// The causal variants of each group.
    causal_count: usize,
    heritability: f64,
    study_count: usize,
    /// The range of r² between the groups' single variants. If None, every r² is at most 0.8.
    linkage: Option<Range<f32>>,
    noise_correlation: f64,
}

const fn create_design(stream: u64, causal_count: usize, heritability: f64) -> TwoGroupDesign {
    TwoGroupDesign {
        stream,
        causal_count,
        heritability,
        study_count: 4,
        linkage: None,
        noise_correlation: 0.0,
    }
}

pub const MAIN: [TwoGroupDesign; 5] = [
    create_design(100, 1, 0.05),
    create_design(101, 1, 0.2),
    create_design(102, 2, 0.1),
    create_design(103, 3, 0.2),
    create_design(104, 5, 0.3),
];
pub const LINKED: [TwoGroupDesign; 3] = [
    TwoGroupDesign { linkage: Some(0.5..0.7), ..create_design(105, 1, 0.1) },
    TwoGroupDesign { linkage: Some(0.7..0.9), ..create_design(106, 1, 0.1) },
    TwoGroupDesign { linkage: Some(0.7..0.9), ..create_design(107, 1, 0.25) },
];
pub const MANY: [TwoGroupDesign; 1] =
    [TwoGroupDesign { study_count: 16, ..create_design(108, 2, 0.08) }];
pub const OVERLAP: [TwoGroupDesign; 2] = [
    TwoGroupDesign { noise_correlation: 0.6, ..create_design(109, 1, 0.1) },
    TwoGroupDesign { study_count: 8, noise_correlation: 0.6, ..create_design(110, 2, 0.1) },
];
pub const NULL: [TwoGroupDesign; 2] = [
    create_design(111, 0, 0.0),
    TwoGroupDesign { study_count: 8, noise_correlation: 0.6, ..create_design(112, 0, 0.0) },
];

/// Consecutive seeds cycle through `designs`.
pub fn simulate(
    designs: &[TwoGroupDesign],
    panel: &FounderPanel,
    seed: u64,
) -> Result<ScenarioLocus> {
    let design_index = seed as usize % designs.len();
    let design = &designs[design_index];
    let rng = &mut create_rng(design.stream, seed);
    for _ in 0..MAX_ATTEMPTS {
        let cohort = MosaicCohort::from_founders(&panel.draw_window(MAX_VARIANT_COUNT, rng))?;
        let Some(variants) = design.draw_variants(&cohort, rng) else { continue };
        let effects = Vec::from_iter(
            (0..design.study_count).map(|_| design.draw_effects(&cohort, &variants, rng)),
        );
        let scale = (1.0 - design.heritability).sqrt();
        let noise =
            draw_noise(design.study_count, cohort.sample_count, design.noise_correlation, || {
                scale * draw_normal(rng)
            });
        let locus = ScenarioLocus::new(vec![cohort]).with_qtl_studies(0, &effects, &noise);
        return Ok(ScenarioLocus { stratum: format!("design {}", design_index + 1), ..locus });
    }
    bail!("seed {seed}: none of {MAX_ATTEMPTS} windows has causal variants with the required r²")
}

impl TwoGroupDesign {
    /// The first group's variants, then the second's. None if the draw violates the limits on r².
    fn draw_variants(&self, cohort: &MosaicCohort, rng: &mut SeededRng) -> Option<Vec<usize>> {
        let mut variants = draw_permutation(0..cohort.count_variants(), rng);
        variants.truncate(2 * self.causal_count);
        let Some(linkage) = &self.linkage else {
            return Some(cohort.select_variants(&variants, variants.len(), 0.8))
                .filter(|selected| *selected == variants);
        };
        let r = cohort.compute_correlations(variants[0]);
        let partner = (0..r.len()).filter(|&j| linkage.contains(&(r[j] * r[j]))).choose(rng)?;
        Some(vec![variants[0], partner])
    }

    /// Normal effects at the variants of a random group, scaled to explain `heritability`.
    fn draw_effects(
        &self,
        cohort: &MosaicCohort,
        variants: &[usize],
        rng: &mut SeededRng,
    ) -> Vec<f64> {
        let mut effects = vec![0.0; cohort.count_variants()];
        let group =
            &variants[rng.random_range(0..2_usize) * self.causal_count..][..self.causal_count];
        for &variant in group {
            effects[variant] = draw_normal(rng);
        }
        let genetic_variance = cohort.compute_genetic_values(&effects).var(0.0);
        for &variant in group {
            effects[variant] *= (self.heritability / genetic_variance).sqrt();
        }
        effects
    }
}
