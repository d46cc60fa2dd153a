//! `locuskit merge`.

use std::path::PathBuf;

use locuskit_pipeline::merge::Shards;

use crate::output::print_output;

/// Join the shards of a job into the results that one process would have written
#[derive(clap::Args)]
#[command(after_help = "Example:
  locuskit finemap project.toml --shard 1/2 --out part1
  locuskit finemap project.toml --shard 2/2 --out part2
  locuskit merge part1 part2 --out results")]
pub struct Args {
    /// The results directory of every shard. The job's inputs must be where they were
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    /// The results directory
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Only learn the priors from the shards of `run`, to run them again with --learned
    #[arg(long)]
    learn: bool,
}

pub fn run(Args { shards, out, learn }: Args) -> anyhow::Result<()> {
    let (shards, directory) = (Shards::open(&shards)?, std::path::absolute(&out)?);
    // If the shards' working directory is missing, inputs are resolved from the current one.
    let _ = std::env::set_current_dir(shards.working_directory());
    let output = shards.merge(learn, &directory)?;
    print_output(&output, &out);
    Ok(())
}
