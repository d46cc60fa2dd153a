//! `locuskit qtl`.

use std::path::PathBuf;

use anyhow::Context;
use locuskit_io::project::HiddenFactors;
use locuskit_pipeline::qtl::{self, QtlModel, QtlSettings, Settings};
use locuskit_pipeline::{Project, StudySpec};

use crate::common::{LocusArgs, derive_study_name, read_project};
use crate::output::print_output;

/// Map cis-QTLs: nominal tests, permutations and q-values
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("input").required(true).args(["project", "phenotypes"])),
    after_help = "Examples:
  locuskit qtl project.toml --out qtl
  locuskit qtl --genotypes g.pgen --phenotypes genes.bed.gz --covariates pcs.txt --out qtl
  locuskit qtl --genotypes g.pgen --phenotypes introns.bed --hidden-factors --genotype-pcs 3 --out qtl"
)]
pub struct Args {
    /// A project file, to map all its studies that have phenotypes
    #[arg(conflicts_with = "PhenotypeArgs")]
    project: Option<PathBuf>,
    /// The test: calibrated for rare variants and skewed traits, or tensorQTL's
    #[arg(long, value_enum, default_value = "default")]
    model: QtlModelName,
    /// Permutations of every phenotype [default: 1000, and 10000 where a call is uncertain]
    #[arg(long, value_name = "N")]
    permutations: Option<usize>,
    /// The false discovery rate of the calls and of the nominal thresholds
    #[arg(long, value_name = "X", default_value_t = QtlSettings::default().fdr)]
    fdr: f64,
    /// Storey's lambda; 0 gives Benjamini and Hochberg's q-values
    #[arg(long, value_name = "X", default_value_t = QtlSettings::default().qvalue_lambda)]
    qvalue_lambda: f64,
    /// Do not write every pair's statistics to nominal.parquet
    #[arg(long)]
    no_nominal: bool,
    #[command(flatten)]
    study: PhenotypeArgs,
    #[command(flatten)]
    common: LocusArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum QtlModelName {
    Default,
    Published,
}

#[derive(clap::Args)]
#[command(next_help_heading = "One study")]
struct PhenotypeArgs {
    /// Genotypes (VCF, BCF, PLINK, BGEN)
    #[arg(long, value_name = "FILE")]
    genotypes: Option<PathBuf>,
    /// Phenotypes: a tensorQTL or QTLtools BED file or, with --regions, a PLINK or REGENIE table
    #[arg(long, value_name = "FILE", requires = "genotypes")]
    phenotypes: Option<PathBuf>,
    /// The region of each trait of a PLINK or REGENIE table: chrom, start, end, trait
    #[arg(long, value_name = "BED")]
    regions: Option<PathBuf>,
    /// Phenotype groups: a phenotype's ID and its group on each line
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,
    /// Covariates, with samples as rows or as columns
    #[arg(long, value_name = "FILE")]
    covariates: Option<PathBuf>,
    /// Add principal components of the phenotypes to the covariates: N, or without N as many as
    /// are significant
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "auto")]
    hidden_factors: Option<HiddenFactors>,
    /// Add principal components of the genotypes to the covariates
    #[arg(long, value_name = "N")]
    genotype_pcs: Option<usize>,
    /// Apply the rank-based inverse normal transform to each phenotype
    #[arg(long)]
    normalize: bool,
    /// Gene models, for symbols and for the genes of splicing clusters
    #[arg(long, value_name = "GTF")]
    genes: Option<PathBuf>,
    /// The study's name in the results [default: from its file's name]
    #[arg(long)]
    name: Option<String>,
}

impl PhenotypeArgs {
    fn into_project(self) -> anyhow::Result<Project> {
        let phenotypes = self.phenotypes.context("no study was given")?;
        let study = StudySpec {
            name: self.name.unwrap_or_else(|| derive_study_name(&phenotypes)),
            phenotypes: Some(phenotypes),
            regions: self.regions,
            groups: self.groups,
            covariates: self.covariates,
            hidden_factors: self.hidden_factors,
            genotype_pcs: self.genotype_pcs,
            normalize: self.normalize,
            ..StudySpec::default()
        };
        let (genotypes, genes) = (self.genotypes, self.genes);
        Ok(Project { genotypes, genes, studies: vec![study], ..Project::default() })
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { project, model, permutations, fdr, qvalue_lambda, no_nominal, study, common } = args;
    let project = match project {
        Some(path) => read_project(&path)?,
        None => study.into_project()?,
    };
    let model = match model {
        QtlModelName::Default => QtlModel::Default,
        QtlModelName::Published => QtlModel::Published,
    };
    let tests = QtlSettings { model, permutations, fdr, qvalue_lambda };
    let settings = Settings { tests, write_nominal: !no_nominal };
    let output = qtl::project(&project, &common.to_options(), &settings, &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
