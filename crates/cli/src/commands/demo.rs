//! `locuskit demo`.

use std::path::PathBuf;

use locuskit_pipeline::demo::{self, CohortParams};
use locuskit_pipeline::{Options, SetOptional};

use crate::output::print_output;
use crate::parse::parse_demo_count;

/// Simulate a cohort, run every step on it, and report how many causal variants it found
#[derive(clap::Args)]
#[command(after_help = "Example:\n  locuskit demo --out demo")]
pub struct Args {
    /// The directory for the simulated files and the results
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// The seed of the cohort, and of all other random choices
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,
    /// The number of genes [default: 200]
    #[arg(long, value_name = "N", value_parser = parse_demo_count)]
    genes: Option<usize>,
    /// The number of donors [default: 400]
    #[arg(long, value_name = "N", value_parser = parse_demo_count)]
    samples: Option<usize>,
}

pub fn run(Args { out, seed, genes, samples }: Args) -> anyhow::Result<()> {
    let params = CohortParams::default()
        .seed(seed)
        .set_optional(genes, CohortParams::genes)
        .set_optional(samples, CohortParams::samples);
    let output = demo::run(&params, &Options { seed, ..Options::default() }, &out)?;
    print_output(&output, &out);
    Ok(())
}
