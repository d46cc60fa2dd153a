//! `locuskit ems`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use locuskit_pipeline::ems::{
    self, AnnotationSources, ColumnMap, FitInputs, GenePairing, ModelFile, PublishedParams,
    ScoreFormat, ScoreJob, ScoreOptions, Settings, TrackSpec,
};
use locuskit_pipeline::{Project, SetOptional};

use crate::common::ShardArgs;
use crate::output::print_output;
use crate::parse::parse_probability;

/// Learn a prior on regulatory variants (the expression modifier score), and use it
#[derive(clap::Args)]
#[command(after_help = "Example:
  locuskit ems train finemap --project project.toml --out ems")]
pub struct Args {
    #[command(subcommand)]
    command: EmsCommand,
}

#[derive(clap::Subcommand)]
enum EmsCommand {
    Train(TrainArgs),
    Score(ScoreArgs),
    Explain(ExplainArgs),
    Evaluate(EvaluateArgs),
}

/// Train a model for each QTL study, and score its loci with their regions held out
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit ems train finemap --project project.toml --out ems
  locuskit ems train finemap --genes genes.gtf --annotations dnase.bed cpg.bed --out ems")]
struct TrainArgs {
    #[command(flatten)]
    fits: FitArgs,
    /// The results directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The training method
    #[arg(long, value_enum, default_value_t = RecipeName::Default)]
    recipe: RecipeName,
    /// The studies to train [default: every QTL study]
    #[arg(long, alias = "tissue", value_name = "NAME,NAME", value_delimiter = ',')]
    study: Vec<String>,
    /// The regions that are held out in turn, where those are not the chromosomes
    #[arg(long, value_name = "N", default_value_t = Settings::default().folds)]
    folds: usize,
    /// The seed of all random choices
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    /// The variants' genome build, which the model records [default: that which the inputs show]
    #[arg(long, value_name = "NAME")]
    build: Option<String>,
    #[command(flatten)]
    recipe_args: RecipeArgs,
    #[command(flatten)]
    annotation: AnnotationArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RecipeName {
    /// From every credible set; for studies of any size
    Default,
    /// From the pairs on which two methods agree, as in Wang et al. 2021; for large studies
    Published,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The published recipe")]
struct RecipeArgs {
    /// Draws of the random search; 0 skips tuning [default: 100]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// Splits in tuning, and refits in calibration [default: 10]
    #[arg(long, value_name = "N")]
    splits: Option<usize>,
    /// The maximum number of trees in a forest [default: 1000]
    #[arg(long, value_name = "N")]
    max_trees: Option<usize>,
}

/// Score any number of variant-gene pairs, in the published layout
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit ems score pairs.tsv.gz --model builtin --genes genes.gtf --out scores
  locuskit ems score pairs.tsv.gz --model ems --project project.toml --out scores")]
struct ScoreArgs {
    /// A table of variants and genes. A variant without a gene is paired with each gene near it
    pairs: PathBuf,
    /// The results directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Bases on each side of a gene in which a variant without one is paired with it
    #[arg(long, value_name = "BASES", default_value_t = 1_000_000)]
    window: u32,
    /// Keep only each variant's best gene
    #[arg(long)]
    max_over_genes: bool,
    /// Score each variant once, as if it were 200 bases from a gene's start
    #[arg(long, conflicts_with_all = ["window", "max_over_genes"])]
    constant_distance: bool,
    /// Write scores.tsv instead of scores.parquet
    #[arg(long)]
    tsv: bool,
    /// The column mapping of the table, such as variant_id=SNP,locus=gene
    #[arg(long, value_name = "NAME=COLUMN,…")]
    columns: Option<ColumnMap>,
    #[command(flatten)]
    sharding: ShardArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// Show what raises or lowers each pair's score, and the motifs that its variant makes or breaks
#[derive(clap::Args)]
#[command(after_help = "Example:
  locuskit ems explain pairs.tsv --model builtin --genes genes.gtf --annotations genome.fa motifs.jaspar --out why")]
struct ExplainArgs {
    /// A table of variants and genes. A variant without a gene is paired with each gene near it
    pairs: PathBuf,
    /// The results directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Bases on each side of a gene in which a variant without one is paired with it
    #[arg(long, value_name = "BASES", default_value_t = 1_000_000)]
    window: u32,
    /// The column mapping of the table, such as variant_id=SNP,locus=gene
    #[arg(long, value_name = "NAME=COLUMN,…")]
    columns: Option<ColumnMap>,
    #[command(flatten)]
    model: ModelArgs,
}

/// Evaluate a model on fine-mapped loci, against distance alone and any other score
#[derive(clap::Args)]
#[command(after_help = "Example:
  locuskit ems evaluate finemap --model ems --project project.toml --out evaluation")]
struct EvaluateArgs {
    #[command(flatten)]
    fits: FitArgs,
    /// The results directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Other scores, higher being more causal: tables of priors, or annotations of any kind
    #[arg(long, value_name = "FILE", num_args = 1..)]
    compare: Vec<PathBuf>,
    /// The seed of the sample of negatives
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
struct FitArgs {
    /// Results directories of finemap, or tables of PIPs: one method's, then perhaps a second's
    #[arg(required = true, num_args = 1..=2)]
    results: Vec<PathBuf>,
    /// All the variants that were tested, for a table that lists only the probable ones
    #[arg(long, value_name = "FILE")]
    variants: Option<PathBuf>,
    /// Bases on each side of a gene in which those variants were tested
    #[arg(long, value_name = "BASES", default_value_t = 1_000_000, requires = "variants")]
    window: u32,
    /// The PIP under which a pair is labelled negative [default: 0.0001]
    #[arg(long, value_name = "X", value_parser = parse_probability)]
    negative_pip: Option<f64>,
    /// The column mapping of a table of PIPs, such as variant_id=variant_hg38
    #[arg(long, value_name = "NAME=COLUMN,…")]
    columns: Option<ColumnMap>,
}

#[derive(clap::Args)]
struct ModelArgs {
    /// The results directory of `ems train`, its model.ems, or `builtin`
    #[arg(long, value_name = "PATH")]
    model: PathBuf,
    /// The tissue whose model to use
    #[arg(long, alias = "study", value_name = "NAME")]
    tissue: Option<String>,
    /// The variants' genome build, to be checked against the model's
    #[arg(long, value_name = "NAME")]
    build: Option<String>,
    #[command(flatten)]
    annotation: AnnotationArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Annotations")]
pub struct AnnotationArgs {
    /// A project file, for its genes and annotations
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// Gene models: GTF, GFF3 or BED
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,
    /// Tracks, or patterns for them: BED, peaks, ChromHMM, bedGraph, bigWig, gene models, SAD
    /// scores in HDF5, LDSC, PolyFun or any other table of variants, FASTA, and JASPAR or MEME motifs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    annotations: Vec<PathBuf>,
    /// A chain file that lifts the --annotations to the variants' genome build
    #[arg(long, value_name = "FILE", requires = "annotations")]
    chain: Option<PathBuf>,
    /// A table of further tracks: path, and any of name, category, tissue, chain and bim
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

impl AnnotationArgs {
    pub fn into_sources(self) -> anyhow::Result<AnnotationSources> {
        let project = self.project.as_deref().map(Project::read).transpose()?;
        let mut sources = project.as_ref().map(AnnotationSources::from_project).unwrap_or_default();
        sources.genes = self.genes.or(sources.genes);
        for path in self.annotations {
            sources.add_tracks(
                Path::new(""),
                &TrackSpec { path, chain: self.chain.clone(), ..TrackSpec::default() },
            )?;
        }
        if let Some(manifest) = &self.manifest {
            sources.add_manifest(manifest)?;
        }
        Ok(sources)
    }
}

impl FitArgs {
    fn into_inputs(self) -> FitInputs {
        let Self { results, variants, window, negative_pip, columns } = self;
        FitInputs { results, variants, window, negative_pip, columns: columns.unwrap_or_default() }
    }
}

impl ModelArgs {
    fn into_file(self) -> anyhow::Result<ModelFile> {
        let Self { model: path, tissue, build, annotation } = self;
        Ok(ModelFile { path, tissue, build, sources: annotation.into_sources()? })
    }
}

impl RecipeArgs {
    fn to_params(&self) -> PublishedParams {
        PublishedParams::default()
            .set_optional(self.draws, PublishedParams::draws)
            .set_optional(self.splits, PublishedParams::splits)
            .set_optional(self.max_trees, PublishedParams::max_trees)
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    match args.command {
        EmsCommand::Train(TrainArgs {
            fits,
            out,
            recipe,
            study,
            folds,
            seed,
            build,
            recipe_args,
            annotation,
        }) => {
            let published = (recipe == RecipeName::Published).then(|| recipe_args.to_params());
            ensure!(
                published.is_some() || recipe_args == RecipeArgs::default(),
                "--draws, --splits and --max-trees require --recipe published"
            );
            let settings = Settings { seed, folds, build, studies: study, published };
            let output =
                ems::train(&fits.into_inputs(), &annotation.into_sources()?, &settings, &out)?;
            print_output(&output, &out);
        }
        EmsCommand::Score(args) => {
            let options = ScoreOptions {
                pairing: if args.constant_distance {
                    GenePairing::ConstantDistance
                } else {
                    GenePairing::Genes(args.window)
                },
                max_over_genes: args.max_over_genes,
                format: if args.tsv { ScoreFormat::Tsv } else { ScoreFormat::Parquet },
            };
            let columns = args.columns.unwrap_or_default();
            let job =
                ScoreJob { pairs: args.pairs, columns, model: args.model.into_file()?, options };
            print_output(&ems::score(&job, &args.sharding.to_division(), &args.out)?, &args.out);
        }
        EmsCommand::Explain(ExplainArgs { pairs, out, window, columns, model }) => {
            let (columns, pairing) = (columns.unwrap_or_default(), GenePairing::Genes(window));
            print_output(
                &ems::explain(&pairs, &columns, pairing, &model.into_file()?, &out)?,
                &out,
            );
        }
        EmsCommand::Evaluate(EvaluateArgs { fits, out, compare, seed, model }) => {
            let output =
                ems::evaluate(&fits.into_inputs(), &model.into_file()?, &compare, seed, &out)?;
            print_output(&output, &out);
        }
    }
    Ok(())
}
