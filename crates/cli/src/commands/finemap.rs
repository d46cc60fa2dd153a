//! `locuskit finemap`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use locuskit_pipeline::finemap::{self, FinemapMethod, Settings};
use locuskit_pipeline::{Project, StudySpec};

use super::cafeh::ModelName;
use crate::common::{CommonArgs, derive_study_name, read_project};
use crate::output::print_output;

/// Compute posterior inclusion probabilities (PIPs) and credible sets for each study
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("input").required(true).args(["project", "phenotypes", "sumstats"])),
    after_help = "Examples:
  locuskit finemap --genotypes g.vcf.gz --phenotypes genes.bed --covariates pcs.txt --out fm
  locuskit finemap --sumstats gwas.tsv --ld locus.ld --n 50000 --ld-samples 503 --out fm
  locuskit finemap --sumstats gwas.tsv --genotypes panel --blocks ld_blocks.bed --out fm

Then `locuskit report fm` writes an HTML report, and `locuskit view fm LOCUS` draws one locus."
)]
pub struct Args {
    /// A project file, to fine-map all its studies. For one data file, use --sumstats or
    /// --phenotypes instead
    #[arg(conflicts_with = "StudyArgs")]
    project: Option<PathBuf>,
    /// The fine-mapping method
    #[arg(long, value_enum, default_value = "susie")]
    method: FinemapMethodName,
    /// `default` corrects for LD mismatch, meta-analysis and non-normal traits; `published` is
    /// susieR's model, which does not
    #[arg(long, value_enum, default_value = "default")]
    model: ModelName,
    /// The maximum number of causal variants at a locus [default: susie 10, finemap 5, caviar 2]
    #[arg(long, short = 'L', value_name = "N")]
    max_causal: Option<usize>,
    /// The coverage of a credible set [default: 0.95]
    #[arg(long, value_name = "X")]
    coverage: Option<f64>,
    /// The minimum purity of a credible set: the smallest |r| between its variants [default: 0.5]
    #[arg(long, value_name = "X")]
    min_purity: Option<f64>,
    /// The prior variance of an effect on the z scale, for --method finemap and caviar
    #[arg(long, value_name = "X")]
    prior_variance: Option<f64>,
    /// Also write every variant's beta and SE at each locus, to sumstats.parquet
    #[arg(long)]
    write_sumstats: bool,
    #[command(flatten)]
    study: StudyArgs,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FinemapMethodName {
    Susie,
    Finemap,
    Caviar,
}

#[derive(clap::Args)]
#[command(next_help_heading = "One study")]
struct StudyArgs {
    /// Genotypes (VCF, BCF, PLINK, BGEN); with --sumstats, the LD panel
    #[arg(long, value_name = "FILE")]
    genotypes: Option<PathBuf>,
    /// Phenotypes, as a tensorQTL or QTLtools BED file
    #[arg(long, value_name = "BED", requires = "genotypes")]
    phenotypes: Option<PathBuf>,
    /// Covariates, with samples as rows or as columns
    #[arg(long, value_name = "FILE", conflicts_with = "sumstats")]
    covariates: Option<PathBuf>,
    /// Apply the rank-based inverse normal transform to each phenotype
    #[arg(long, conflicts_with = "sumstats")]
    normalize: bool,
    /// Summary statistics of a GWAS or a QTL study
    #[arg(long, value_name = "FILE")]
    sumstats: Option<PathBuf>,
    /// Columns of --sumstats that are not recognised, as in beta=EFFECT,pos=3
    #[arg(long, value_name = "MAP", conflicts_with = "phenotypes")]
    columns: Option<String>,
    /// An LD matrix of signed correlations, or a directory with one for each region. A matrix
    /// without labels must be in the order of --sumstats
    #[arg(long, value_name = "FILE", conflicts_with_all = ["genotypes", "phenotypes"])]
    ld: Option<PathBuf>,
    /// The sample size of the study [default: from --sumstats]
    #[arg(long, conflicts_with = "phenotypes")]
    n: Option<f64>,
    /// The sample size of the reference panel that --ld was computed from
    #[arg(long, value_name = "B", conflicts_with_all = ["ld_in_sample", "phenotypes"])]
    ld_samples: Option<usize>,
    /// The LD comes from the study's own samples, so take it as exact
    #[arg(long, conflicts_with = "phenotypes")]
    ld_in_sample: bool,
    /// Gene models, for symbols, start sites and strands
    #[arg(long, value_name = "GTF")]
    genes: Option<PathBuf>,
    /// LD blocks, each of which is a locus of a GWAS [default: around its significant variants]
    #[arg(long, value_name = "BED", conflicts_with_all = ["ld", "phenotypes"])]
    blocks: Option<PathBuf>,
    /// The study's name in the results [default: from its file's name]
    #[arg(long)]
    name: Option<String>,
}

impl StudyArgs {
    fn into_project(self) -> anyhow::Result<Project> {
        let Self {
            genotypes,
            phenotypes,
            covariates,
            normalize,
            sumstats,
            columns,
            ld,
            n,
            ld_samples,
            ld_in_sample,
            genes,
            blocks,
            name,
        } = self;
        if ld.is_none() && genotypes.is_none() {
            bail!(
                "--sumstats needs LD: give a reference panel with --genotypes, or a correlation \
                 matrix with --ld (`locuskit coloc` tests for colocalization without LD)"
            );
        }
        let file = phenotypes.as_ref().or(sumstats.as_ref()).context("no study was given")?;
        let name = name.unwrap_or_else(|| derive_study_name(file));
        let study = StudySpec {
            name,
            phenotypes,
            covariates,
            normalize,
            sumstats,
            columns,
            ld,
            n,
            ld_samples,
            ld_in_sample,
            ..StudySpec::default()
        };
        Ok(Project { genotypes, genes, blocks, studies: vec![study], ..Project::default() })
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { max_causal, coverage, min_purity, prior_variance, write_sumstats, common, .. } =
        args;
    let project = match args.project {
        Some(path) => read_project(&path)?,
        None => args.study.into_project()?,
    };
    let method = match args.method {
        FinemapMethodName::Susie => FinemapMethod::Susie,
        FinemapMethodName::Finemap => FinemapMethod::Finemap,
        FinemapMethodName::Caviar => FinemapMethod::Caviar,
    };
    let settings = Settings {
        method,
        is_published: matches!(args.model, ModelName::Published),
        max_causal,
        coverage,
        min_purity,
        prior_variance,
        write_sumstats,
    };
    let output = finemap::project(&project, &common.to_options(), &settings, &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
