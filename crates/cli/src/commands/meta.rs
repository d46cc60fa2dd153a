//! `locuskit meta`.

use std::path::PathBuf;

use locuskit_pipeline::meta::{self, Settings};

use crate::common::CommonArgs;
use crate::output::print_output;

/// Meta-analyse studies or tissues, and estimate which of them have each effect (m-values)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit meta liver.tsv.gz muscle.tsv.gz adipose.tsv.gz --out meta
  locuskit meta project.toml --only SORT1 --out meta")]
#[command(mut_args = hide_unused)]
pub struct Args {
    /// Tables of beta and SE, directories of them, or one project file
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The standard deviation of a non-zero beta, for m-values [default: 0.2]
    #[arg(long, value_name = "X")]
    prior_sd: Option<f64>,
    /// The column mapping of the tables, as name=column,…
    #[arg(long, value_name = "MAP")]
    columns: Option<String>,
    /// Take the studies as independent, even if they share samples
    #[arg(long)]
    independent: bool,
    #[command(flatten)]
    common: CommonArgs,
}

/// Of the common options, a meta-analysis has no use for those of fits and shards.
fn hide_unused(argument: clap::Arg) -> clap::Arg {
    let unused = ["seed", "prior", "tolerance", "min_pip", "shard"];
    if unused.contains(&argument.get_id().as_str()) { argument.hide(true) } else { argument }
}

pub fn run(Args { inputs, prior_sd, columns, independent, common }: Args) -> anyhow::Result<()> {
    let options = common.to_options();
    anyhow::ensure!(options.prior.is_none(), "meta takes no --prior; did you mean --prior-sd?");
    anyhow::ensure!(options.tolerance.is_none(), "meta has no solver, so takes no --tolerance");
    let output =
        meta::run(&inputs, &options, &Settings { prior_sd, columns, independent }, &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
