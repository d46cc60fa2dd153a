//! A simulated locus: its studies' data, and their causal variants.

use super::cohort::MosaicCohort;

pub enum SimulatedData {
    /// `values` is NaN for a sample that the study lacks, which must hold at all loci.
    Phenotype { values: Vec<f64>, normalize: bool },
    /// `z` is NaN for a variant that the study lacks.
    Gwas { z: Vec<f64>, sample_sizes: Vec<f64>, ld_in_sample: bool },
}

pub struct ScenarioStudy {
    /// The index in [`ScenarioLocus::cohorts`] of its samples, or of its LD reference.
    pub cohort: usize,
    pub data: SimulatedData,
    pub causal: Vec<usize>,
}

impl ScenarioStudy {
    /// A variant is causal where `effects` is not 0.
    pub fn new(cohort: usize, data: SimulatedData, effects: &[f64]) -> Self {
        Self { cohort, data, causal: (0..effects.len()).filter(|&j| effects[j] != 0.0).collect() }
    }

    /// A GWAS with one sample size, and LD from a reference panel.
    pub fn from_z_scores(cohort: usize, z: Vec<f64>, sample_size: f64, effects: &[f64]) -> Self {
        let sample_sizes = vec![sample_size; z.len()];
        Self::new(cohort, SimulatedData::Gwas { z, sample_sizes, ld_in_sample: false }, effects)
    }

    pub fn is_gwas(&self) -> bool {
        matches!(self.data, SimulatedData::Gwas { .. })
    }
}

/// Which results are scored.
#[derive(Clone, Copy, PartialEq)]
pub enum ScoredStudies {
    All,
    /// The PIPs and credible sets of the GWAS, and its sharing with each QTL study.
    Gwas,
}

pub struct ScenarioLocus {
    pub cohorts: Vec<MosaicCohort>,
    pub studies: Vec<ScenarioStudy>,
    pub scored: ScoredStudies,
    /// The name of a sub-design; empty if the family has none.
    pub stratum: String,
}

impl ScenarioLocus {
    /// A locus with no studies yet.
    pub fn new(cohorts: Vec<MosaicCohort>) -> Self {
        Self { cohorts, studies: Vec::new(), scored: ScoredStudies::All, stratum: String::new() }
    }

    /// Adds a study of `cohort` for each row of `effects` (per standard deviation of genotype) and
    /// of `noise`.
    pub fn with_qtl_studies(
        mut self,
        cohort: usize,
        effects: &[Vec<f64>],
        noise: &[Vec<f64>],
    ) -> Self {
        for (effects, noise) in effects.iter().zip(noise) {
            let genetic = self.cohorts[cohort].compute_genetic_values(effects);
            let values = genetic.iter().zip(noise).map(|(g, e)| g + e).collect();
            let data = SimulatedData::Phenotype { values, normalize: false };
            self.studies.push(ScenarioStudy::new(cohort, data, effects));
        }
        self
    }

    pub fn count_variants(&self) -> usize {
        self.cohorts[0].count_variants()
    }
}
