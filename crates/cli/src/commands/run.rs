//! `locuskit run`.

use std::path::PathBuf;

use locuskit_pipeline::merge;

use crate::common::{CommonArgs, read_project};
use crate::output::print_output;

/// Run every step on a cohort: QTL mapping, fine-mapping, colocalization and the report
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  locuskit check project.toml
  locuskit run project.toml --out results
  locuskit view results GENE

A project file, with paths relative to itself (docs/project.md has every key):
  genotypes = "cohort.vcf.gz"       # also the LD panel of the GWAS
  genes = "gencode.gtf.gz"          # optional: gene symbols and the built-in prior

  [[study]]
  name = "liver"
  phenotypes = "expression.bed.gz"
  covariates = "covariates.txt"
  normalize = true                  # rank-based inverse normal transform

  [[study]]
  name = "height"
  sumstats = "height.tsv.gz""#)]
pub struct Args {
    /// The project file, which lists the data files; see the example below
    project: PathBuf,
    /// With --shard: the output of `locuskit merge --learn`, so that the shard can run every step
    #[arg(long, value_name = "DIR", requires = "shard")]
    learned: Option<PathBuf>,
    #[command(flatten)]
    common: CommonArgs,
}

pub fn run(Args { project, learned, common }: Args) -> anyhow::Result<()> {
    let project = read_project(&project)?;
    if let Some(path) = &learned {
        merge::check_learned(path)?;
    }
    let mut options = common.to_options();
    options.division.completed_directories.extend(learned);
    let output = locuskit_pipeline::run::project(&project, &options, &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
