//! `locuskit analyze`.

mod inputs;
mod tissues;
mod variants;

use std::path::PathBuf;

use locuskit_pipeline::analyze::{self, Analysis};

use crate::output::print_summary;

/// Run the papers' analyses on fine-mapping results or published tables
#[derive(clap::Args)]
#[command(after_help = "Each writes findings.tsv: effect sizes, intervals and corrected p-values.

Example:
  locuskit analyze sharing results/cafeh --out sharing")]
pub struct Args {
    #[command(subcommand)]
    analysis: AnalysisCommand,
}

#[derive(clap::Subcommand)]
enum AnalysisCommand {
    #[command(flatten)]
    Tissues(tissues::TissueAnalysis),
    #[command(flatten)]
    Variants(variants::VariantAnalysis),
}

/// The output directory of an analysis.
#[derive(clap::Args)]
struct OutputArgs {
    /// The results directory
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
}

impl OutputArgs {
    fn run(&self, analysis: impl Analysis) -> anyhow::Result<()> {
        let summary = analyze::run(&analysis, &self.out)?;
        print_summary(&summary.log, &summary.lines, &self.out);
        Ok(())
    }
}

pub fn run(Args { analysis }: Args) -> anyhow::Result<()> {
    match analysis {
        AnalysisCommand::Tissues(analysis) => analysis.run(),
        AnalysisCommand::Variants(analysis) => analysis.run(),
    }
}
