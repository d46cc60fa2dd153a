//! The families of simulated loci. Each is fitted as one project.

mod gwas;
mod held_out;
mod tissues;
mod two_groups;

use anyhow::Result;

use super::founders::FounderPanel;
use super::locus::ScenarioLocus;

/// The variants of a locus, except in [`two_groups`].
const VARIANT_COUNT: usize = 600;
/// A GWAS's population LD is that of this many samples.
const POPULATION_SIZE: usize = 4_000;
/// The samples of a GWAS's LD reference.
const PANEL_SIZE: usize = 500;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Family {
    /// Two groups of studies, each with 1 to 5 causal variants of its own
    Main,
    /// Two groups of studies, whose causal variants have an r² of 0.5 to 0.9
    Linked,
    /// 16 studies in two groups
    Many,
    /// Two groups of studies, with a noise correlation of 0.6
    Overlap,
    /// No causal variants
    Null,
    /// 2 to 20 traits; each causal variant explains 5% of an independent subset of them
    Colocboost,
    /// The same with 1.5%
    ColocboostWeak,
    /// 10 tissues of 100 to 600 shared donors, with correlated effects of which many are small
    Mash,
    /// Those tissues, with loci after mash, ColocBoost and HyPrColoc in one project
    Mixed,
    /// A GWAS with a reference panel, and three eQTL studies
    GwasEqtl,
    /// The same with all causal variants among 60 adjacent ones
    GwasEqtlClustered,
    /// Two GWAS with in-sample LD and no polygenic background
    PolygenicControl,
    /// The same with a background that adds about 1 to the mean chi-square
    Polygenic,
    /// The same with five times that background
    PolygenicStrong,
    /// Four tissues of 80 donors, with rare variants and normal noise
    SmallSampleControl,
    /// The same with heavy-tailed noise
    SmallSample,
    /// The same with rank-normalized phenotypes
    SmallSampleNormalized,
    /// A meta-analysis of ten cohorts with every variant typed, and one eQTL study
    MetaAnalysisControl,
    /// The same with variants missing from some cohorts
    MetaAnalysisUnevenN,
    /// The same with imputation error too
    MetaAnalysis,
    /// Held out from tuning: two tissues in two ancestries that differ in LD and in variants
    Ancestries,
    /// Held out from tuning: a tree of 12 tissues, and a GWAS that lacks variants
    TissueTree,
}

impl Family {
    pub fn simulate(self, panel: &FounderPanel, seed: u64) -> Result<ScenarioLocus> {
        use gwas::CohortDifferences;
        use tissues::SmallSampleNoise;
        match self {
            Self::Main => two_groups::simulate(&two_groups::MAIN, panel, seed),
            Self::Linked => two_groups::simulate(&two_groups::LINKED, panel, seed),
            Self::Many => two_groups::simulate(&two_groups::MANY, panel, seed),
            Self::Overlap => two_groups::simulate(&two_groups::OVERLAP, panel, seed),
            Self::Null => two_groups::simulate(&two_groups::NULL, panel, seed),
            Self::Colocboost => tissues::simulate_colocboost(0.05, panel, seed),
            Self::ColocboostWeak => tissues::simulate_colocboost(0.015, panel, seed),
            Self::Mash => tissues::simulate_mash(panel, seed),
            Self::Mixed => tissues::simulate_mixed(panel, seed),
            Self::GwasEqtl => gwas::simulate_gwas_eqtl(VARIANT_COUNT, panel, seed),
            Self::GwasEqtlClustered => gwas::simulate_gwas_eqtl(60, panel, seed),
            Self::PolygenicControl => gwas::simulate_polygenic(0.0, panel, seed),
            Self::Polygenic => gwas::simulate_polygenic(0.02, panel, seed),
            Self::PolygenicStrong => gwas::simulate_polygenic(0.1, panel, seed),
            Self::SmallSampleControl => {
                tissues::simulate_small_sample(SmallSampleNoise::Normal, panel, seed)
            }
            Self::SmallSample => {
                tissues::simulate_small_sample(SmallSampleNoise::HeavyTailed, panel, seed)
            }
            Self::SmallSampleNormalized => {
                tissues::simulate_small_sample(SmallSampleNoise::RankNormalized, panel, seed)
            }
            Self::MetaAnalysisControl => {
                gwas::simulate_meta_analysis(CohortDifferences::None, panel, seed)
            }
            Self::MetaAnalysisUnevenN => {
                gwas::simulate_meta_analysis(CohortDifferences::Variants, panel, seed)
            }
            Self::MetaAnalysis => {
                gwas::simulate_meta_analysis(CohortDifferences::VariantsAndImputation, panel, seed)
            }
            Self::Ancestries => held_out::simulate_ancestries(panel, seed),
            Self::TissueTree => held_out::simulate_tissue_tree(panel, seed),
        }
    }

    /// Whether this is one of the designs whose studies fall into two groups.
    pub fn has_two_groups(self) -> bool {
        matches!(self, Self::Main | Self::Linked | Self::Many | Self::Overlap)
    }
}

/// Studies × variants.
fn create_zero_effects(study_count: usize) -> Vec<Vec<f64>> {
    vec![vec![0.0; VARIANT_COUNT]; study_count]
}
