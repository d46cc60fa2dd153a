//! Errors.

use std::path::{Path, PathBuf};

use locuskit_core_types::{Region, Text, UnknownLocus, VariantMismatch};

use crate::warning::{DuplicateSamples, DuplicateStudies, ReversedFrequencies};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a project cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the variants' messages describe the fields")]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    /// `only` names no locus.
    #[error(transparent)]
    UnknownLocus(#[from] UnknownLocus),
    /// The project's settings are inconsistent.
    #[error(transparent)]
    InvalidProject(locuskit_io::ProjectError),
    /// The project has LD blocks, and also a QTL study or an LD matrix.
    #[error(
        "LD blocks are the loci of GWAS that have a panel of genotypes; a QTL study or an LD \
         matrix has loci of its own"
    )]
    BlocksNotApplicable,
    /// A matrix in a directory has no variant list.
    #[error(
        "{path}: a matrix in a directory must name its variants, in labels or in a list beside it"
    )]
    UnlabelledMatrixInDirectory { path: PathBuf },
    /// A directory of LD matrices is combined with data that must be loaded whole.
    #[error(
        "{path}: a directory of LD matrices is read one region at a time, so every study needs \
         positions, and none can have a single matrix as its LD"
    )]
    UndividedLdDirectory { path: PathBuf },
    /// No LD block overlaps a GWAS.
    #[error("{path}: has no block where a GWAS has variants with positions")]
    NoOverlappingBlock { path: PathBuf },
    /// A statistics file has no usable row.
    #[error("{path}: has no usable row of statistics")]
    NoUsableRow { path: PathBuf },
    /// A statistics file has no usable row for the requested phenotypes.
    #[error("{path}: has no usable row for {}", .phenotypes.join(", "))]
    NoRowForPhenotypes { path: PathBuf, phenotypes: Vec<String> },
    /// A statistics file has no usable row in the region of its LD matrix.
    #[error(
        "{path}: has no usable row in {}:{}-{}, where the LD is",
        .region.chrom, .region.start, .region.end
    )]
    NoRowInRegion { path: PathBuf, region: Region },
    /// A note of the reader needs an option from the user before the file can be analysed.
    #[error("{path}: {note}")]
    UnresolvedNote { path: PathBuf, note: locuskit_io::Warning },
    /// The declared sample size is far from that of the file's column.
    #[error(
        "{path}: the sample size is given as {declared:.0}, but the median of column {column} is \
         {stated:.0}. Omit --n (`n` in a project file) to use the column, or give --columns n= to \
         skip it"
    )]
    SampleSizeMismatch { path: PathBuf, column: String, stated: f64, declared: f64 },
    /// The frequencies of a statistics file are those of its non-effect allele.
    #[error(
        "{}: beside {}, its frequencies are those of the other allele, not of the effect allele. {}",
        .0.path.display(), .0.partner.display(), .0.options
    )]
    ReversedFrequencies(ReversedFrequencies),
    /// A list of tested variants has no positions.
    #[error("{path}: has no variant with a position")]
    NoPositions { path: PathBuf },
    /// An LD matrix without labels does not have one row for each row of its statistics.
    #[error(
        "{path}: has {variant_count} variants and no labels, but the statistics have {row_count} \
         rows; an unlabelled matrix must be in the order of the statistics file"
    )]
    UnlabelledMatrixSize { path: PathBuf, variant_count: usize, row_count: usize },
    /// An LD matrix is not a correlation matrix.
    #[error("{path}: {source}")]
    InvalidLdMatrix { path: PathBuf, source: locuskit_kernels::Error },
    /// A file's genotypes cannot be standardised for a study's samples and covariates.
    #[error("{path}: {source}")]
    InvalidGenotypes { path: PathBuf, source: locuskit_kernels::Error },
    /// A study's covariates cannot be projected out.
    #[error("study {study}: {source}")]
    InvalidCovariates { study: String, source: locuskit_kernels::Error },
    /// A study requests more principal components than its data have.
    #[error("study {study}: `{key}` is too large; its data allow at most {max_count}")]
    TooManyComponents { study: String, key: &'static str, max_count: usize },
    /// Every sample lacks a covariate. `empty_covariate` is one that no sample has.
    #[error(
        "{path}: no sample of the study has all the covariates{}",
        .empty_covariate.as_ref().map_or(String::new(), |name| format!("; {name:?} has no values"))
    )]
    NoCompleteCovariates { path: PathBuf, empty_covariate: Option<String> },
    /// A study's genotypes and phenotypes have disjoint samples.
    #[error(
        "the genotypes and the phenotypes share no sample ID: {} has {}; {} has {}",
        .genotypes.path.display(), .genotypes.join_ids(),
        .phenotypes.path.display(), .phenotypes.join_ids()
    )]
    NoSharedSample { genotypes: FileExamples, phenotypes: FileExamples },
    /// A study has enough duplicate samples to inflate its statistics.
    #[error("{0}. They would count as independent and give false signals; keep one of each")]
    DuplicateSamples(DuplicateSamples),
    /// Two studies have the same data, in a step that would count it twice.
    #[error(transparent)]
    DuplicateStudies(DuplicateStudies),
    /// A study's genotypes have no variant in the window of any of its phenotypes.
    #[error(
        "{} has no variant in the window of any phenotype of {}. The variants include {}; the \
         windows include {}",
        .genotypes.path.display(), .phenotypes.path.display(),
        .genotypes.join_ids(), .phenotypes.join_ids()
    )]
    NoVariantInWindows { genotypes: FileExamples, phenotypes: FileExamples },
    /// A study's statistics and its LD have disjoint variants.
    #[error(
        "{} and {} have no variant in common. {mismatch}", .paths[0].display(), .paths[1].display()
    )]
    NoSharedVariant { paths: [PathBuf; 2], mismatch: Box<VariantMismatch> },
    /// Two files cover the same region but share almost no variant.
    #[error(
        "{} and {} cover the same region of the genome but share only {shared_count} of \
         {possible_count} variants there. {mismatch}", .paths[0].display(), .paths[1].display()
    )]
    LowVariantOverlap {
        paths: [PathBuf; 2],
        shared_count: usize,
        possible_count: usize,
        mismatch: Box<VariantMismatch>,
    },
}

/// A file, and examples of its sample or variant IDs for an error message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileExamples {
    /// The file.
    pub path: PathBuf,
    /// Up to three IDs.
    pub ids: Vec<Text>,
}

impl FileExamples {
    pub(crate) fn new(path: &Path, ids: impl IntoIterator<Item: Into<Text>>) -> Self {
        Self { path: path.into(), ids: ids.into_iter().take(3).map(Into::into).collect() }
    }

    fn join_ids(&self) -> String {
        if self.ids.is_empty() { "none".into() } else { self.ids.join(", ") }
    }
}
