//! The analyses of putative causal variants and of priors.

use std::path::PathBuf;

use locuskit_pipeline::analyze;

use super::OutputArgs;
use super::inputs::{HitArgs, ResultsArgs};
use crate::commands::ems::AnnotationArgs;

#[derive(clap::Subcommand)]
pub enum VariantAnalysis {
    /// Measure the enrichment of functional features in each bin of PIP
    #[command(after_help = "Example:
  locuskit analyze features results/finemap --project project.toml --out features")]
    Features {
        #[command(flatten)]
        fits: ResultsArgs,
        /// All the variants that were tested, for a table that lists only the probable ones
        #[arg(long, value_name = "FILE")]
        variants: Option<PathBuf>,
        #[command(flatten)]
        tracks: AnnotationArgs,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Measure the enrichment of variants of interest by a score's percentile
    #[command(after_help = "Example:
  locuskit analyze score-bins results/ems cadd.tsv.gz --hits results/finemap --out scores")]
    ScoreBins {
        /// Tables of scores by variant, and perhaps gene; the first one's rows are evaluated
        #[arg(required = true, value_name = "SCORES")]
        scores: Vec<PathBuf>,
        /// The columns to evaluate [default: every column of numbers]
        #[arg(long, value_name = "COLUMN,COLUMN", value_delimiter = ',')]
        only: Vec<String>,
        /// Give each variant its largest score over genes, even if the hits name genes
        #[arg(long)]
        by_variant: bool,
        #[command(flatten)]
        hits: HitArgs,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Measure the enrichment of variants of interest by PIP, with RESULTS for each prior
    #[command(after_help = "Example:
  locuskit analyze pip-bins results/finemap results/reweight --hits mpra.tsv --out pips")]
    PipBins {
        #[command(flatten)]
        fits: ResultsArgs,
        /// All the variants that were tested, for a table that lists only the probable ones
        #[arg(long, value_name = "FILE")]
        variants: Option<PathBuf>,
        #[command(flatten)]
        hits: HitArgs,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// List tissue-specific putative causal eQTLs, and close pairs of them
    #[command(after_help = "Example:
  locuskit analyze specific-eqtls results/reweight --out specific")]
    SpecificEqtls {
        #[command(flatten)]
        fits: ResultsArgs,
        /// The most bases between the two of a pair
        #[arg(long, value_name = "BASES", default_value_t = 10_000)]
        within: u32,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Test transcription factors' features in the eQTLs specific to their tissues
    #[command(after_help = "Example:
  locuskit analyze tf results/reweight --annotations sad.h5 --tpm tpm.gct --factors tfs.txt --out tf")]
    Tf {
        #[command(flatten)]
        fits: ResultsArgs,
        #[command(flatten)]
        tracks: AnnotationArgs,
        /// Genes by tissues, in transcripts per million
        #[arg(long, value_name = "FILE")]
        tpm: PathBuf,
        /// The transcription factors' symbols
        #[arg(long, value_name = "FILE")]
        factors: PathBuf,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Measure what a prior changes in PIPs, credible sets and colocalized genes
    #[command(after_help = "Example:
  locuskit analyze prior-change results/finemap --informed results/reweight --out change")]
    PriorChange {
        #[command(flatten)]
        fits: ResultsArgs,
        /// The fine-mapping under the other prior
        #[arg(long, value_name = "RESULTS")]
        informed: PathBuf,
        /// The fine-mapping of GWAS [default: those of the first results]
        #[arg(long, value_name = "RESULTS")]
        traits: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
}

impl VariantAnalysis {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Features { fits, variants, tracks, out } => out.run(analyze::FeatureEnrichment {
                results: fits.into(),
                variants,
                sources: tracks.into_sources()?,
            }),
            Self::ScoreBins { scores, only, by_variant, hits, out } => {
                out.run(analyze::ScoreBins { scores, only, by_variant, hits: hits.into() })
            }
            Self::PipBins { fits, variants, hits, out } => {
                out.run(analyze::PipBins { results: fits.into(), variants, hits: hits.into() })
            }
            Self::SpecificEqtls { fits, within, out } => {
                out.run(analyze::SpecificEqtls { results: fits.into(), within })
            }
            Self::Tf { fits, tracks, tpm, factors, out } => {
                out.run(analyze::TranscriptionFactors {
                    results: fits.into(),
                    sources: tracks.into_sources()?,
                    tpm,
                    factors,
                })
            }
            Self::PriorChange { fits, informed, traits, out } => {
                out.run(analyze::PriorChange { results: fits.into(), informed, traits })
            }
        }
    }
}
