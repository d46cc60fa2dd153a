//! `locuskit cafeh`.

use std::path::PathBuf;

use locuskit_pipeline::cafeh::{self, Inference, JointModel, Settings};

use super::cafeh_reference::{self, MatrixArgs, PublishedArgs};
use crate::common::{CommonArgs, read_project};
use crate::output::print_output;

/// Fine-map the studies of each locus jointly (CAFEH), and test which share a causal variant
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit cafeh project.toml --out joint
  locuskit cafeh project.toml --prior results/ems/scores.parquet --out joint
  locuskit cafeh --mode genotype -X x.tsv -Y y.tsv --model published --out joint")]
pub struct Args {
    /// A project file; `locuskit help run` shows one
    #[arg(required_unless_present = "MatrixArgs", conflicts_with = "MatrixArgs")]
    project: Option<PathBuf>,
    /// locuskit's model, or that of Arvanitis et al. (2022)
    #[arg(long, value_enum, default_value = "default")]
    model: ModelName,
    /// `sampler` runs long chains, as a reference for the default's short ones
    #[arg(long, value_enum, default_value = "default")]
    inference: InferenceName,
    /// The maximum number of causal variants at a locus [default: 30; published: exactly 10]
    #[arg(long, short = 'K', visible_alias = "components", value_name = "N")]
    max_components: Option<usize>,
    /// The maximum number of sweeps [default: 200; published: 100 in each phase]
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,
    /// The coverage of a credible set [default: 0.95]
    #[arg(long, value_name = "X")]
    coverage: Option<f64>,
    /// The minimum purity of a credible set: the smallest |r| between its variants [default: 0.5]
    #[arg(long, value_name = "X")]
    min_purity: Option<f64>,
    /// Fit each locus independently, without estimating the priors on sharing across loci
    #[arg(long)]
    fixed_priors: bool,
    #[command(flatten)]
    published: PublishedArgs,
    #[command(flatten)]
    matrices: MatrixArgs,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum ModelName {
    Default,
    Published,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum InferenceName {
    Default,
    Sampler,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { project, max_components, coverage, min_purity, fixed_priors, common, .. } = args;
    let model = match args.model {
        ModelName::Default => JointModel::Default,
        ModelName::Published => JointModel::Published,
    };
    let (max_sweeps, published) = (args.max_iter, args.published.to_settings());
    let settings = Settings {
        model,
        max_components,
        max_sweeps,
        coverage,
        min_purity,
        fixed_priors,
        inference: match args.inference {
            InferenceName::Default => Inference::Default,
            InferenceName::Sampler => Inference::Sampler,
        },
        published,
    };
    let Some(project) = project else {
        return cafeh_reference::run(args.matrices, &settings, &common);
    };
    let output =
        cafeh::project(&read_project(&project)?, &common.to_options(), &settings, &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
