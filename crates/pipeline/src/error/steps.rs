//! The errors of the steps other than `coloc`.

use std::path::PathBuf;

use locuskit_ems::EmsError;
use locuskit_runtime::Shard;

use super::BoxedError;

/// Why arrays cannot be read or fitted.
#[derive(Debug, thiserror::Error)]
pub enum ArrayError {
    /// A trait has a number such as −9 for its missing values.
    #[error("a trait holds {code}, which looks like a code for a missing value; use NaN for those")]
    MissingCode { code: f64 },
    /// The LD matrix is empty or not square.
    #[error("the LD matrix is {row_count} × {column_count}, not square")]
    LdShape { row_count: usize, column_count: usize },
    /// The LD matrix cannot be converted to correlations.
    #[error("LD")]
    Ld(#[source] BoxedError),
    /// Every variant lacks a z-score or LD.
    #[error("no variant has both a z-score and LD")]
    NoUsableVariant,
    /// A region cannot be parsed.
    #[error("{text:?} is not a region; expected chr22:100000-200000, or chr22")]
    InvalidRegion { text: String },
    /// The genotypes exceed the size limit of one array.
    #[error("{path}: would take over 4 GB; give a smaller region")]
    RegionTooLarge { path: PathBuf },
    /// The region contains no variant.
    #[error("{path}: has no variant in the region; is that on the same genome build?")]
    EmptyRegion { path: PathBuf },
}

/// Why `check` rejects a file.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The path is a pipe.
    #[error("{path}: check opens a file more than once, so it cannot read a pipe")]
    Pipe { path: PathBuf },
    /// The file has no known layout.
    #[error("{path}: is in no format that locuskit reads ({columns}); {advice}")]
    UnknownFormat { path: PathBuf, columns: String, advice: &'static str },
    /// The file can only be covariates, and is malformed as those.
    #[error("{path} ({columns}): {advice}. It cannot be read as covariates")]
    NotCovariates { path: PathBuf, columns: String, advice: &'static str, source: BoxedError },
    /// The effect allele cannot be determined.
    #[error("{path}: the effect allele is {description}")]
    AmbiguousAllele { path: PathBuf, description: String },
    /// Most gene models are far from their phenotypes' start sites.
    #[error(
        "{path}: {distant_count} of {gene_count} genes are far from their phenotypes; are they on \
         another genome build? {gene} starts at {model_tss} here, and at {phenotype_tss} there"
    )]
    GeneBuild {
        path: PathBuf,
        distant_count: usize,
        gene_count: usize,
        gene: String,
        model_tss: u32,
        phenotype_tss: u32,
    },
}

/// Why `ems train`, `ems score` or `ems evaluate` rejects its inputs or options.
#[derive(Debug, thiserror::Error)]
pub enum EmsStepError {
    /// The results are of no method, or of more than two.
    #[error("give the results of one or two methods, not {count}")]
    MethodCount { count: usize },
    /// `variants` is given with a results directory.
    #[error("--variants is for tables; a results directory lists its own")]
    VariantsWithDirectory,
    /// The two methods fitted nothing in common.
    #[error("the two methods' results have no locus and study in common")]
    DisjointMethods,
    /// A table of PIPs has too few negatives.
    #[error(
        "{path}: lists hardly any variant with a PIP under {negative_pip}, so it seems to omit the \
         improbable ones; name all the variants that were tested with --variants"
    )]
    MissingNegatives { path: PathBuf, negative_pip: f64 },
    /// The results have no fitted QTL study.
    #[error("the results have no fine-mapped QTL study, which an EMS is trained on")]
    NoQtlStudy,
    /// A study to train is not in the results.
    #[error("no QTL study named {name} was fine-mapped")]
    UnknownStudy { name: String },
    /// The published recipe has the results of one method.
    #[error(
        "the published recipe needs the PIPs of two methods: add the results of `finemap --method \
         finemap`, or give a table with a `method` column"
    )]
    MissingSecondMethod,
    /// The published recipe failed with fewer negatives than positives.
    #[error("{study} has too few negatives; small loci need a higher --negative-pip")]
    TooFewNegatives { study: String, source: EmsError },
    /// The model file exceeds the size limit.
    #[error("{path}: is too large to be an EMS model")]
    ModelTooLarge { path: PathBuf },
    /// The model cannot be applied to the annotations.
    #[error("{path}: give the genes and annotations that the model was trained on")]
    AnnotationMismatch { path: PathBuf, source: BoxedError },
    /// No study has the name of one of the model's tissues.
    #[error(
        "no fine-mapped QTL study has the name of a tissue of the model; choose one with --tissue"
    )]
    NoMatchingTissue,
    /// The model has several tissues, and none is chosen.
    #[error("choose one of the model's tissues with --tissue: {}", tissues.join(", "))]
    AmbiguousTissue { tissues: Vec<String> },
    /// Variants cannot be paired with genes.
    #[error("pairs need gene models: give --genes, or --constant-distance to do without")]
    MissingGeneModels,
}

/// Why `cafeh` rejects the matrices of one locus. `axis` is what a matrix's labels name.
#[derive(Debug, thiserror::Error)]
pub enum MatrixError {
    /// Options that select loci are given.
    #[error("--window and --only need a project file; matrices are one locus")]
    LocusOptions,
    /// A shard is requested.
    #[error("--shard cannot divide matrices of one locus")]
    Sharded,
    /// The mode needs a file that is not given.
    #[error("--mode {mode} needs {option}")]
    MissingFile { mode: &'static str, option: &'static str },
    /// The sample size is too small or not finite.
    #[error("-n is {value}, but must be above 2")]
    SampleSize { value: f64 },
    /// A matrix has no row.
    #[error("{path}: has no {axis}")]
    Empty { path: PathBuf, axis: &'static str },
    /// A label occurs twice.
    #[error("{path}: {label:?} is twice among its {axis}")]
    DuplicateLabel { path: PathBuf, axis: &'static str, label: String },
    /// The labels of two matrices agree too little to be joined.
    #[error(
        "{path}: has {shared_count} of the {total_count} {axis} of {other}, and lacks {missing:?}; \
         give both the same names"
    )]
    LabelMismatch {
        path: PathBuf,
        other: PathBuf,
        axis: &'static str,
        shared_count: usize,
        total_count: usize,
        missing: String,
    },
    /// A study has no covariates.
    #[error("{path}: has no row for the study {study:?}; its first is for {first:?}")]
    MissingCovariates { path: PathBuf, study: String, first: String },
    /// All of a study's variants were dropped.
    #[error("{path}: {study:?} has no variant with usable statistics, sample size and LD")]
    EmptyStudy { path: PathBuf, study: String },
    /// An LD matrix without labels has another size than the statistics.
    #[error("{path}: has {size} unnamed variants, but {other} has {expected}")]
    LdSize { path: PathBuf, size: usize, other: PathBuf, expected: usize },
}

/// Why `merge` rejects its shards.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// There is no shard.
    #[error("no shard was given")]
    NoShards,
    /// A directory is not a shard.
    #[error("{path} is not a shard")]
    NotShard { path: PathBuf },
    /// The directory of learned priors is a shard.
    #[error("{path}: is a shard, not the result of `merge --learn`")]
    NotLearned { path: PathBuf },
    /// Two shards recorded different jobs.
    #[error(
        "{path} and {other} are shards of different jobs: their commands, options or paths differ"
    )]
    DifferentJobs { path: PathBuf, other: PathBuf },
    /// Two shards recorded different numbers of shards.
    #[error("{path} is shard {shard}, but {other} is one of {count}")]
    DifferentCounts { path: PathBuf, shard: Shard, other: PathBuf, count: usize },
    /// A shard is given twice.
    #[error("shard {shard} is repeated: {other} and {path}")]
    Repeated { path: PathBuf, shard: Shard, other: PathBuf },
    /// Some shards are not given.
    #[error(
        "of {count} shards, these are missing: {}",
        Vec::from_iter(indices.iter().map(usize::to_string)).join(", ")
    )]
    Missing { count: usize, indices: Vec<usize> },
    /// `learn_only` is requested of another job than `run`.
    #[error("--learn requires the shards of `locuskit run`")]
    LearnWithoutRun,
    /// The output directory is a shard.
    #[error("{path}: is one of the shards; choose another --out")]
    OutputIsShard { path: PathBuf },
}

/// Why `meta` rejects its inputs or options.
#[derive(Debug, thiserror::Error)]
pub enum MetaError {
    /// A shard is requested.
    #[error("--shard cannot divide a meta-analysis")]
    Sharded,
    /// `columns` is given with a project.
    #[error("--columns is for tables; a project names its studies' columns")]
    ColumnsWithProject,
    /// The project has fewer than two QTL studies.
    #[error("the project has fewer than two QTL studies; to pool GWAS, give their files")]
    TooFewQtlStudies,
    /// The tables have fewer than two studies.
    #[error(
        "meta-analysis needs two studies or more: several files, or one with a `study` or `tissue` \
         column"
    )]
    TooFewStudies,
    /// A file is given twice.
    #[error("{path}: is given twice")]
    RepeatedFile { path: PathBuf },
    /// A table has no standard errors.
    #[error("{path}: has no effects with standard errors, which meta-analysis needs")]
    NoEffects { path: PathBuf },
    /// Two studies have the same statistics.
    #[error("{} and {} have identical statistics, so they are the same study; give it once", studies[0], studies[1])]
    DuplicateStudy { studies: [String; 2] },
    /// The first two files have no variant in common.
    #[error("{} and {} have no variant in common. {mismatch}", paths[0].display(), paths[1].display())]
    NoSharedVariant { paths: [PathBuf; 2], mismatch: Box<locuskit_core_types::VariantMismatch> },
    /// No association is in two studies.
    #[error("no two studies share a variant of one phenotype; the phenotypes include {examples}")]
    NothingToPool { examples: String },
}
