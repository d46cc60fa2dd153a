//! `locuskit reweight`.

use std::path::PathBuf;

use locuskit_pipeline::ems::ColumnMap;
use locuskit_pipeline::reweight::{self, ReweightJob, Settings};

use crate::common::ShardArgs;
use crate::output::print_output;
use crate::parse::parse_probability;

/// Update PIPs and credible sets with a functional prior, without refitting
#[derive(clap::Args)]
#[command(after_help = "Example:
  locuskit reweight finemap --prior ems/scores.parquet --out reweight")]
pub struct Args {
    /// A results directory of finemap, or a table with locus, variant_id, pip and cs
    results: PathBuf,
    /// A table of prior weights: scores.parquet of `ems train`, a published EMS table, or any
    /// table with variant_id and prior. Or `builtin`, for the built-in EMS
    #[arg(long, value_name = "FILE")]
    prior: PathBuf,
    /// Gene models for --prior builtin: GTF, GFF3 or BED
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,
    /// The results directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Flatten each locus's prior until its largest weight is at most this many times its smallest
    #[arg(long, value_name = "X")]
    max_ratio: Option<f64>,
    /// The studies to reweight [default: the QTL studies, or all if there is none]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    study: Vec<String>,
    /// Only these loci, by ID or gene symbol
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    only: Vec<String>,
    /// The coverage of a credible set
    #[arg(long, value_name = "X", default_value_t = Settings::default().coverage)]
    coverage: f64,
    /// Drop a reweighted set if its purity (the smallest |r| between its variants) is known to be
    /// below this
    #[arg(long, value_name = "X", default_value_t = Settings::default().min_purity)]
    min_purity: f64,
    /// Omit a variant from variants.parquet if it is in no credible set and its PIP is below this
    #[arg(long, value_name = "X", default_value_t = Settings::default().min_pip, value_parser = parse_probability)]
    min_pip: f64,
    /// The column mapping of a table of PIPs, such as pip=PP,cs=set
    #[arg(long, value_name = "NAME=COLUMN,…")]
    columns: Option<ColumnMap>,
    #[command(flatten)]
    sharding: ShardArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { max_ratio, coverage, min_purity, min_pip, study: studies, .. } = args;
    let settings = Settings { coverage, min_purity, max_ratio, studies, min_pip };
    let Args { results, columns, prior, genes, only, .. } = args;
    let job =
        ReweightJob { results, columns: columns.unwrap_or_default(), prior, genes, only, settings };
    let output = reweight::run(&job, &args.sharding.to_division(), &args.out)?;
    print_output(&output, &args.out);
    Ok(())
}
