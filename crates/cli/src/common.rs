//! The arguments that the commands share.

use std::path::{Path, PathBuf};

use locuskit_pipeline::{Division, Options, Project, Shard};

use crate::parse::{parse_positive, parse_probability};

/// The options of any job over loci.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct LocusArgs {
    /// The results directory
    #[arg(long, short, value_name = "DIR")]
    pub out: PathBuf,
    /// The seed of all random choices
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,
    /// The cis window, in bases on each side of a gene [default: the project's, or 1000000]
    #[arg(long, value_name = "BASES")]
    window: Option<u32>,
    /// Only these loci, by ID or by gene symbol (symbols need gene models)
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Skip a locus if its genotypes, with a copy for each study, need more memory than this
    #[arg(long, value_name = "GB", default_value_t = Options::default().max_locus_gb, value_parser = parse_positive)]
    max_locus_gb: f64,
    #[command(flatten)]
    sharding: ShardArgs,
}

/// The options of any job that fits loci.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct CommonArgs {
    #[command(flatten)]
    loci: LocusArgs,
    /// Prior weights of the variants: a table with variant_id and prior, or `builtin` for the
    /// built-in expression modifier score (EMS)
    #[arg(long, value_name = "FILE")]
    prior: Option<PathBuf>,
    /// The convergence tolerance: for SuSiE the gain in the ELBO, and for the default joint model
    /// the Monte Carlo standard error
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,
    /// Omit a variant from variants.parquet if it is in no credible set and its PIP is below this
    #[arg(long, value_name = "X", default_value_t = Options::default().min_pip, value_parser = parse_probability)]
    min_pip: f64,
}

impl std::ops::Deref for CommonArgs {
    type Target = LocusArgs;

    fn deref(&self) -> &LocusArgs {
        &self.loci
    }
}

/// The part of a job that one process runs.
#[derive(clap::Args)]
pub struct ShardArgs {
    /// Run only the Ith of N shards of the job; `locuskit merge` joins them
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl ShardArgs {
    pub fn to_division(&self) -> Division {
        Division { shard: self.shard, ..Division::default() }
    }
}

impl LocusArgs {
    pub fn to_options(&self) -> Options {
        let Self { seed, window, max_locus_gb, .. } = *self;
        let (only, division) = (self.only.clone(), self.sharding.to_division());
        Options { seed, window, only, max_locus_gb, division, ..Options::default() }
    }
}

impl CommonArgs {
    pub fn to_options(&self) -> Options {
        let Self { tolerance, min_pip, .. } = *self;
        Options { prior: self.prior.clone(), tolerance, min_pip, ..self.loci.to_options() }
    }
}

/// Reads the project file at `path`. If it is missing or is not named `.toml`, an error also says
/// what a project file is, since the user has probably not written one.
pub fn read_project(path: &Path) -> anyhow::Result<Project> {
    let is_toml_file = path.is_file() && path.extension().is_some_and(|name| name == "toml");
    match Project::read(path) {
        Err(error) if !is_toml_file => Err(anyhow::Error::new(error).context(
            "expected a project file, which lists the data files in TOML (`locuskit help run` \
             shows one)",
        )),
        result => Ok(result?),
    }
}

/// The default name of a study: that of its file, up to the first dot.
pub fn derive_study_name(file: &Path) -> String {
    file.file_prefix().unwrap_or(file.as_os_str()).to_string_lossy().into()
}
