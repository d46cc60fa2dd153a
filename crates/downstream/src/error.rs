//! Errors and warnings.

use std::fmt;
use std::path::PathBuf;

use locuskit_results::RowError;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// Why an analysis cannot run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    #[error(transparent)]
    Results(#[from] locuskit_results::Error),
    #[error(transparent)]
    Annotations(#[from] locuskit_annotations::Error),
    #[error(transparent)]
    Dataset(#[from] locuskit_dataset::Error),
    #[error(transparent)]
    Feature(#[from] locuskit_features::FeatureError),
    #[error(transparent)]
    Covariates(#[from] locuskit_kernels::Error),
    #[error(transparent)]
    ColocParams(#[from] locuskit_coloc::ParamsError),
    #[error(transparent)]
    MetaParams(#[from] locuskit_analysis::ParamsError),

    // Reading the inputs.
    #[error("{path}, line {line}")]
    Row { path: PathBuf, line: u64, source: InvalidRow },
    #[error("invalid --columns")]
    ColumnMap(#[source] BoxedError),
    #[error("{directory}: is one shard ({shard}); `locuskit merge` joins it to the others")]
    UnmergedShard { directory: PathBuf, shard: String },
    #[error("{path}: is a project; give the results of fine-mapping it")]
    ProjectAsResults { path: PathBuf },
    #[error("two of the inputs have {locus} in {study}, which would count twice")]
    DuplicateFit { locus: String, study: String },
    #[error("two of the joint fits have {locus}, which would count twice")]
    DuplicateJointFit { locus: String },
    #[error("give either joint fits or credible sets, not both")]
    MixedInputs,
    #[error("give at least one path of fine-mapping results")]
    NoResults,
    #[error("the results hold no credible set and no active component")]
    NoSignals,
    #[error("--variants is for tables; a results directory lists its own tested variants")]
    RedundantVariantList,
    #[error(
        "{probable_count} of the table's {pair_count} variant–gene pairs have a PIP above 0.01, so \
         it seems to omit the others; list all the tested variants with --variants"
    )]
    MissingVariantList { probable_count: usize, pair_count: u64 },
    #[error("{directory}: its coloc.tsv has no H3 and H4; give the results of ABF or SuSiE")]
    NoHypotheses { directory: PathBuf },
    #[error("{path}: has no column of genes")]
    NoGeneColumn { path: PathBuf },
    #[error("{path}: has no column of variants")]
    NoVariantColumn { path: PathBuf },

    // Studies.
    #[error("no study is named {name:?}; there are {studies}")]
    UnknownStudy { name: String, studies: NameList },
    #[error("this analysis needs {required} or more QTL studies, and the inputs have {found}")]
    TooFewTissues { required: usize, found: usize },
    #[error("none of {studies} is a GWAS; for tables, name it with --gwas")]
    NoGwas { studies: NameList },
    #[error("{path}: names none of the studies, which are {studies}")]
    UnmatchedStudies { path: PathBuf, studies: NameList },

    // `agreement`, `elements`, `gene-sets`, `constraint` and `mixed-model`.
    #[error(
        "no pair of studies has two signals and a result from every method; check that the loci \
         and the names of the studies ({studies}) match"
    )]
    NoComparablePairs { studies: NameList },
    #[error(
        "no gene has both a signal and a lead eQTL with positions; check that the gene IDs and \
         the names of the studies ({studies}) match"
    )]
    NoMatchedLeads { studies: NameList },
    #[error("no track of intervals applies to any of {studies}")]
    NoApplicableTracks { studies: NameList },
    #[error("no gene has a signal in enough tissues; lower --min-tissues")]
    NoBackgroundGenes,
    #[error("--poorly-below ({poorly_below}) cannot be above --min-tissues ({min_tissues})")]
    ClassLimits { poorly_below: usize, min_tissues: usize },
    #[error(
        "{path}: names none of the genes, such as {example}; to match symbols with IDs, give \
         --genes"
    )]
    UnmatchedGenes { path: PathBuf, example: String },
    #[error(
        "the model cannot be fitted on {row_count} rows: a column is constant or collinear with \
         the others, or there are too few rows"
    )]
    SingularModel { row_count: usize },

    // `interaction`.
    #[error("{project}: has no study with phenotypes")]
    NoPhenotypes { project: PathBuf },
    #[error("choose one of {studies} with --study")]
    StudyRequired { studies: NameList },
    #[error("study {study} has no genotypes")]
    NoGenotypes { study: String },
    #[error("{path}: has no such cell type; the estimable ones are: {}", estimable.join(", "))]
    UnknownCellType { path: PathBuf, estimable: Vec<String> },
    #[error("no gene could be tested: {reason}, such as {example}")]
    NoTestableGenes { reason: &'static str, example: String },
    #[error("{path}: compares several studies ({studies}); choose one with --against")]
    CohortRequired { path: PathBuf, studies: NameList },

    // `pairwise`.
    #[error("--columns is for tables of statistics")]
    ColumnsWithoutStatistics,
    #[error("--p12, --genotypes and --genes need statistics, not COLOC's results")]
    OptionsWithoutStatistics,
    #[error("cannot compute Bayes factors at locus {locus}")]
    BayesFactors { locus: String, source: BoxedError },

    // `target-tissue`.
    #[error("no GWAS has a signal at any of the genes")]
    NoGwasSignals,
    #[error("{path}: compares none of the results' GWAS with a tissue")]
    NoGwasComparisons { path: PathBuf },
    #[error("{path}: no row is usable: {reason}, such as {example}")]
    NoUsableRows { path: PathBuf, reason: &'static str, example: String },
    #[error("{path}: gives a p, rank or score to none of the studies, which are {studies}")]
    NoRankedStudies { path: PathBuf, studies: NameList },

    // `features`, `pip-bins` and `score-bins`.
    #[error(
        "no variant has a feature or a start site; give --annotations or --genes on the genome \
         build of the results"
    )]
    NoAnnotatedVariants,
    #[error("{path}: has no hit")]
    NoHits { path: PathBuf },
    #[error("--hit-pip is {hit_pip}, but cannot be under {minimum}")]
    HitPipTooLow { hit_pip: f64, minimum: f32 },
    #[error("{path}: needs a column of variants, and a numeric column of p-values")]
    InvalidAssay { path: PathBuf },
    #[error(
        "{hit_count} of the variants are hits and {other_count} are not, but both kinds are \
         needed; check that the files are on one genome build"
    )]
    OneClass { hit_count: usize, other_count: usize },
    #[error("--downsample is {downsample}, but must exceed the number of hits, {hit_count}")]
    DownsampleTooSmall { downsample: usize, hit_count: usize },
    #[error(
        "cannot match the hits by variant and gene (if their loci are not genes, give --by-variant)"
    )]
    MatchByGene(#[source] Box<Error>),
    #[error("{path}: has none of the variants of the first results")]
    DisjointVariants { path: PathBuf },
    #[error("give at least one table of scores")]
    NoScores,
    #[error("no table has a column of scores named {name:?}")]
    UnknownScore { name: String },

    // `prior-change` and `tf`.
    #[error("the two results have no locus and study in common")]
    DisjointFits,
    #[error("{path}: has no fine-mapped GWAS")]
    NoFineMappedGwas { path: PathBuf },
    #[error(
        "no feature names one of the {factor_count} factors that are specific to a tissue and \
         have controls"
    )]
    NoFactorFeatures { factor_count: usize },
    #[error("{path}: needs {required} or more columns of tissues, two of them among {studies}")]
    TooFewTpmColumns { path: PathBuf, required: usize, studies: NameList },
}

/// Why an analysis rejects a row of a table.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum InvalidRow {
    #[error("{name} is {value}, which is not a probability between 0 and 1")]
    NotProbability { name: &'static str, value: f64 },
    #[error("component {component} of {locus} has a second row for study {study}")]
    DuplicateComponent { locus: String, component: String, study: String },
    #[error("{gene} is listed twice")]
    DuplicateGene { gene: String },
    #[error("{tissue} is in two groups")]
    DuplicateGroup { tissue: String },
    #[error("{tissue} is ranked twice for one GWAS")]
    DuplicateRank { tissue: String },
    #[error("there are several GWAS; name one in a column `gwas`")]
    GwasColumnRequired,
    #[error("there are several GWAS; add a column `gwas`, or name the file after one")]
    GwasColumnOrFileNameRequired,
}

impl InvalidRow {
    /// Rejects a `value` that is neither NaN nor from 0 to 1.
    pub(crate) fn check_probability(name: &'static str, value: f64) -> Result<(), Self> {
        let is_valid = value.is_nan() || (0.0..=1.0 + 1e-6).contains(&value);
        if is_valid { Ok(()) } else { Err(Self::NotProbability { name, value }) }
    }
}

impl From<InvalidRow> for RowError {
    fn from(error: InvalidRow) -> Self {
        Self::Rejected(error.into())
    }
}

/// A condition that affects the interpretation of an analysis, but does not stop it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum AnalysisWarning {
    #[error(
        "{directory} was fitted with a prior, so its variants are biased towards the start site \
         and the features of that prior; a fit without one has no such bias"
    )]
    FittedWithPrior { directory: PathBuf },
    #[error("every p-value of {path} is under 0.05, so it is read as a list of hits")]
    AssayOfHitsOnly { path: PathBuf },
    #[error("no gene is {class} colocalizing; see --min-tissues and --poorly-below")]
    EmptyClass { class: String },
    #[error("with one group, or one row in each, this is ordinary least squares")]
    NoRandomEffect,
    #[error("no tested variant has {feature_count} of the features, such as {example}")]
    AbsentFeatures { feature_count: usize, example: String },
    #[error(
        "{score} is missing for {missing_count} of the {variant_count} variants, and is evaluated \
         on the others"
    )]
    MissingScores { score: String, missing_count: usize, variant_count: usize },
}

/// Some names, of which a message shows the first few.
#[derive(Clone, Debug)]
pub struct NameList(pub Vec<String>);

impl fmt::Display for NameList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_SHOWN: usize = 5;
        let ellipsis = if self.0.len() > MAX_SHOWN { ", ..." } else { "" };
        write!(f, "{}{ellipsis}", self.0[..self.0.len().min(MAX_SHOWN)].join(", "))
    }
}
