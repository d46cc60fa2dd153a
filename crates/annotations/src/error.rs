//! Errors.

use std::path::PathBuf;

use locuskit_core_types::{Chrom, Text};
use locuskit_features::FeatureError;
use locuskit_io::annotations::AnnotationKind;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why annotations or variant–gene pairs cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the variants' messages describe the fields")]
pub enum Error {
    /// A file cannot be read.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    /// A track's path is an invalid glob pattern, or matches no file.
    #[error(transparent)]
    Pattern(locuskit_io::ProjectError),
    /// A row of a manifest is invalid.
    #[error("{path}: {source}")]
    Manifest { path: PathBuf, source: Box<Error> },
    /// A file's features conflict with those of an earlier file.
    #[error("{path}: {source}")]
    Feature { path: PathBuf, source: FeatureError },
    /// A track's file is a chain or a list of gene sets.
    #[error("{path}: holds {kind}, not annotations of variants")]
    NotATrack { path: PathBuf, kind: AnnotationKind },
    /// Motifs were given without a FASTA file.
    #[error("{path}: motifs need the genome's sequence; add a FASTA file to the annotations")]
    MissingSequence { path: PathBuf },
    /// A FASTA file was given without motifs.
    #[error(
        "{path}: a sequence is used only for motifs; add a JASPAR or MEME file to the annotations"
    )]
    MissingMotifs { path: PathBuf },
    /// Two FASTA files have the same chromosome.
    #[error("{path}: has the sequence of {chrom}, which an earlier FASTA file has too")]
    DuplicateSequence { path: PathBuf, chrom: Chrom },
    /// A table has no variant columns, and no `.bim` file was given for it.
    #[error("{path}: names no variants; give its .bim in a manifest's `bim` column")]
    MissingBim { path: PathBuf },
    /// A table and its `.bim` file have different row counts.
    #[error("{path}: has {row_count} rows, but its .bim has {bim_row_count}")]
    BimRowCount { path: PathBuf, row_count: usize, bim_row_count: usize },
    /// A `.bim` file has the wrong number of columns.
    #[error("{path}: has {column_count} columns, but a .bim file has 6")]
    BimColumnCount { path: PathBuf, column_count: usize },
    /// A table's values for one variant depend on the gene.
    #[error(
        "{path}: has different values of {variant} for different genes; an annotation has one \
         row for each variant"
    )]
    GeneDependentValues { path: PathBuf, variant: Text },
    /// Variants are to be paired with genes, but there are no gene models.
    #[error("pairs need gene models: give a file of genes, or score at the constant distance")]
    MissingGeneModels,
    /// Every row of a table of pairs was dropped.
    #[error("{path}: no row can be scored: {reason} (first: {first})")]
    NoPairs { path: PathBuf, reason: &'static str, first: String },
}
