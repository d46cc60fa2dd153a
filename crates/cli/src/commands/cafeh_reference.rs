//! The flags that `locuskit cafeh` shares with the command of karltayeb/cafeh.

use std::path::PathBuf;

use locuskit_pipeline::cafeh::reference::{self, MatrixFiles, MatrixMode};
use locuskit_pipeline::cafeh::{PublishedSettings, Settings};

use crate::common::CommonArgs;
use crate::output::{print_line, print_output};

#[derive(clap::Args)]
#[command(next_help_heading = "The published model")]
pub struct PublishedArgs {
    /// The prior probability that a component is active in a study [default: 0.1]
    #[arg(long, value_name = "X")]
    p0k: Option<f64>,
    /// The initial variance of an effect [default: 0.1]
    #[arg(long, value_name = "X")]
    prior_variance: Option<f64>,
    /// Keep that variance fixed
    #[arg(long)]
    no_ard: bool,
    /// Estimate the noise variance of studies with genotypes
    #[arg(long)]
    update_variance: bool,
}

impl PublishedArgs {
    pub fn to_settings(&self) -> PublishedSettings {
        PublishedSettings {
            prior_activity: self.p0k,
            prior_variance: self.prior_variance,
            fixed_slab_variance: self.no_ard,
            learn_noise_variance: self.update_variance,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "One locus as matrices, instead of a project file")]
pub struct MatrixArgs {
    /// The form of the studies' data [default: genotype]
    #[arg(long, value_enum)]
    mode: Option<ModeName>,
    /// Genotypes: variants x samples
    #[arg(long, short = 'X', value_name = "FILE")]
    genotype: Option<PathBuf>,
    /// Traits: studies x samples
    #[arg(long, short = 'Y', value_name = "FILE")]
    phenotype: Option<PathBuf>,
    /// Covariates: (study, covariate) x samples
    #[arg(long, short = 'c', value_name = "FILE")]
    covariates: Option<PathBuf>,
    /// Signed correlations: variants x variants
    #[arg(long, short = 'R', value_name = "FILE")]
    ld: Option<PathBuf>,
    /// z-scores: studies x variants
    #[arg(long, short = 'z', value_name = "FILE")]
    zscores: Option<PathBuf>,
    /// Effects: studies x variants
    #[arg(long, short = 'B', value_name = "FILE")]
    betas: Option<PathBuf>,
    /// Standard errors: studies x variants
    #[arg(long, short = 'S', value_name = "FILE")]
    standard_errors: Option<PathBuf>,
    /// Sample sizes: studies x variants, or one number
    #[arg(long, short = 'n', value_name = "FILE|N")]
    sample_sizes: Option<PathBuf>,
    /// The LD comes from the studies' own samples, so take it as exact
    #[arg(long, requires = "ld")]
    ld_in_sample: bool,
    /// The sample size of the LD panel
    #[arg(long, value_name = "B", requires = "ld", conflicts_with = "ld_in_sample")]
    ld_samples: Option<usize>,
    /// Also store the fit, as cafeh.MODE.model
    #[arg(long)]
    save_model: bool,
    /// Print the published model's ELBO at each sweep
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeName {
    Genotype,
    Beta,
    Z,
}

pub fn run(args: MatrixArgs, settings: &Settings, common: &CommonArgs) -> anyhow::Result<()> {
    let files = MatrixFiles {
        mode: match args.mode {
            None | Some(ModeName::Genotype) => MatrixMode::Genotype,
            Some(ModeName::Beta) => MatrixMode::Beta,
            Some(ModeName::Z) => MatrixMode::Z,
        },
        genotype: args.genotype,
        phenotype: args.phenotype,
        covariates: args.covariates,
        ld: args.ld,
        zscores: args.zscores,
        betas: args.betas,
        standard_errors: args.standard_errors,
        sample_sizes: args.sample_sizes,
        ld_in_sample: args.ld_in_sample,
        ld_samples: args.ld_samples,
        save_model: args.save_model,
    };
    let output = reference::run(&files, &common.to_options(), settings, &common.out)?;
    if args.verbose {
        for (sweep, elbo) in (1..).zip(&output.summary.elbo) {
            print_line(format_args!("Sweep {sweep}: ELBO {elbo:.4}"));
        }
    }
    print_output(&output, &common.out);
    Ok(())
}
