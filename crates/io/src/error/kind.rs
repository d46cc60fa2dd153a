//! The kinds of error.

use std::io;

use locuskit_core_types::stored::StoredError;

use super::{BoxedError, LdError, ProjectError};
use crate::dropped::Count;

/// Why a file cannot be read or written.
///
/// A variant that wraps another library's error owns it and includes it in its message. The text
/// in a variant is for display: match on the variant.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system reported an error.
    #[error(transparent)]
    Io(io::Error),
    /// A pattern matches no file, or a file of a set is absent.
    #[error("{0}")]
    MissingFile(String),
    /// The file has no records.
    #[error("{0}")]
    Empty(String),
    /// The file ends early.
    #[error("the file is truncated: {0}")]
    Truncated(String),
    /// A binary structure or checksum is invalid.
    #[error("{0}")]
    Corrupt(String),
    /// A gzip or zstd stream is truncated or corrupt.
    #[error("the {format} data is truncated or corrupt ({cause})")]
    Decompression {
        /// The compression format.
        format: &'static str,
        /// The decoder's error.
        cause: io::Error,
    },

    /// The format, or this variant of it, has no reader.
    #[error("{0}")]
    UnsupportedFormat(String),
    /// The format's reader is behind this Cargo feature, which is off.
    #[error("reading this format requires the `{0}` feature of locuskit-io")]
    FeatureDisabled(&'static str),
    /// A size is above this crate's limit.
    #[error("{0}")]
    LimitExceeded(String),
    /// Files that are read together are inconsistent.
    #[error("{0}")]
    FileMismatch(String),

    /// Text is in another encoding.
    #[error("not UTF-8 text; save the file as UTF-8")]
    NotUtf8,
    /// Lines end in CR.
    #[error("lines end in a carriage return alone; save the file with LF or CRLF line endings")]
    CarriageReturnLineEndings,
    /// A line does not have the format's structure.
    #[error("{0}")]
    Syntax(String),
    /// A quoted field does not end on its line.
    #[error("a quote is not closed; a field cannot contain a line break")]
    UnclosedQuote,
    /// A row's field count differs from the table's column count.
    #[error(
        "the line has {found} {separator}-separated fields, but the table has {expected} columns"
    )]
    FieldCount {
        /// The row's field count.
        found: usize,
        /// The table's column count.
        expected: usize,
        /// The separator's name.
        separator: &'static str,
    },

    /// A required column, FORMAT key or dataset is absent.
    #[error("{0}")]
    MissingColumn(String),
    /// Several columns have the name of a required one.
    #[error("{count} columns are named {name}; keep one")]
    DuplicateColumn {
        /// The name.
        name: String,
        /// The number of columns that have it.
        count: usize,
    },
    /// Either of two columns could be the effect allele.
    #[error(
        "the effect allele is ambiguous, as programs differ on whether effects count {first} or \
         {second}; specify --columns effect_allele={first} or --columns effect_allele={second}"
    )]
    AmbiguousEffectAllele {
        /// The first column's name.
        first: String,
        /// The second column's name.
        second: String,
    },
    /// A column named as beta may hold odds ratios.
    #[error(
        "column {column} is positive and centred on 1, as odds ratios are, but the other columns do \
         not confirm that; specify --columns odds_ratio={column} or --columns beta={column}"
    )]
    AmbiguousEffectScale {
        /// The column's name.
        column: String,
    },
    /// Most p-values contradict the estimates.
    #[error(
        "the p-value disagrees with beta/SE or z in {} of {compared} rows compared (first at {}), \
         so one of these columns does not hold what its name says. To derive z from the p-value, \
         give --columns {precision_field}=; to keep it as it is, give --columns \
         {precision_field}={precision_column}",
        .rows.count, .rows.first
    )]
    InconsistentPValues {
        /// The inconsistent rows.
        rows: Count,
        /// The number of rows compared.
        compared: u64,
        /// The name of the field that gives z, such as `se`.
        precision_field: &'static str,
        /// Its column.
        precision_column: String,
    },
    /// A table's cell has an invalid value.
    #[error("column {column}: {value:?} {problem}")]
    InvalidCell {
        /// The column's name, or its number if it has none.
        column: String,
        /// The start of the cell's text.
        value: String,
        /// The constraint that it violates, such as `is not a number`.
        problem: String,
    },
    /// A value is invalid, or inconsistent with another.
    #[error("{0}")]
    InvalidValue(String),
    /// Every row was dropped.
    #[error("no row is usable: {reason} (first at {first})")]
    NoUsableRows {
        /// The most frequent reason.
        reason: &'static str,
        /// The first row dropped for it.
        first: String,
    },
    /// Two samples have one ID.
    #[error("samples {first} and {second} both have the ID {id:?}; sample IDs must be unique")]
    DuplicateSample {
        /// The ID.
        id: String,
        /// The first sample's number, from 1.
        first: usize,
        /// The second sample's number, from 1.
        second: usize,
    },
    /// Sample IDs are absent, or do not match those of another file.
    #[error("{0}")]
    InvalidSamples(String),

    /// A matrix is not an LD matrix of signed correlations.
    #[error(transparent)]
    Ld(#[from] LdError),
    /// A project's settings are inconsistent.
    #[error(transparent)]
    Project(#[from] ProjectError),

    /// A project file cannot be parsed.
    #[error("{}", .0.message())]
    Toml(toml::de::Error),
    /// A GWAS-SSF metadata file cannot be parsed.
    #[error("invalid YAML metadata: {0}")]
    Yaml(serde_saphyr::Error),
    /// A TSV file cannot be written.
    #[error(transparent)]
    Csv(csv::Error),
    /// A spooled value cannot be encoded or decoded.
    #[error(transparent)]
    Stored(StoredError),
    /// The Parquet library reported an error.
    #[cfg(feature = "parquet")]
    #[error(transparent)]
    Parquet(#[from] parquet::errors::ParquetError),
    /// The Arrow library reported an error.
    #[cfg(feature = "parquet")]
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    /// The HDF5 library reported an error.
    #[cfg(feature = "hdf5")]
    #[error(transparent)]
    Hdf5(hdf5_reader::error::Error),
    /// A `.npy` header cannot be parsed.
    #[error("invalid NumPy header: {0}")]
    NpyHeader(io::Error),
    /// A `.npz` archive cannot be read.
    #[cfg(feature = "numpy")]
    #[error(transparent)]
    Zip(zip::result::ZipError),
    /// Any other error; see [`Error::new`](super::Error::new) and [`InFile`](super::InFile).
    #[error(transparent)]
    Other(BoxedError),
}

/// Lets a decoder that implements [`io::Read`] return a kind, which [`InFile`](super::InFile)
/// recovers.
impl From<ErrorKind> for io::Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self::new(io::ErrorKind::InvalidData, kind)
    }
}
