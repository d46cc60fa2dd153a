//! Errors and warnings.

use std::fmt;
use std::path::PathBuf;

use locuskit_core_types::stored::StoredError;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a results directory cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),

    /// Another process holds the lock of the output directory.
    #[error("{directory}: another run is writing to this directory")]
    Locked { directory: PathBuf },
    /// The output directory holds the results of another command.
    #[error("{directory}: holds the results of `locuskit {command}`; choose another --out")]
    OtherCommand { directory: PathBuf, command: String },
    /// The output directory is not empty, and has no run record.
    #[error("{directory}: holds files that locuskit did not write; choose another --out")]
    ForeignFiles { directory: PathBuf },
    /// An output file would replace a file that the previous run did not write.
    #[error("{path}: is in the way of an output file; move it and run again")]
    FileConflict { path: PathBuf },

    /// A shard cannot record a path from which `merge` could open its inputs.
    #[error("with --shard, the working directory and the paths of the inputs must be UTF-8")]
    ShardPathNotUtf8,
    /// A whole job has loci, and every fit was skipped or failed.
    #[error("no locus could be fitted. The first of {fit_count} is {locus} in {study}: {reason}")]
    NoFittedLocus { fit_count: usize, locus: String, study: String, reason: String },

    /// A shard's journal has another fingerprint than this job's.
    #[error(
        "{directory}: its {stage} journal was computed from other inputs or options, or by \
         another release; run it again"
    )]
    StaleJournal { directory: PathBuf, stage: String },
    /// A journal entry does not match its checksum.
    #[error("{path}: entry {key} fails its checksum; rerun the job that wrote it")]
    CorruptJournal { path: PathBuf, key: usize },
    /// No journal has an entry that an earlier stage must have written.
    #[error("no shard's journal has entry {key}; run the shards again")]
    IncompleteJournal { key: usize },
    /// A journal entry cannot be encoded or decoded.
    #[error("{path}: cannot encode or decode an entry")]
    Encoding { path: PathBuf, source: StoredError },
    /// `merge` was given complete results.
    #[error("{directory}: is neither a shard nor from `merge --learn`; it needs no merging")]
    NotMergeable { directory: PathBuf },
    /// A shard's journal is missing or shorter than its manifest states.
    #[error(
        "{directory}: .checkpoints/{journal} is missing or truncated; copy the shard with its \
         hidden files, or run it again"
    )]
    MissingJournal { directory: PathBuf, journal: String },

    /// The path does not exist.
    #[error("{directory}: there is no such directory")]
    NoSuchDirectory { directory: PathBuf },
    /// The directory has no run record.
    #[error(
        "{directory}: has no run.json of locuskit: it is not a results directory, or its job has \
         not finished"
    )]
    MissingRecord { directory: PathBuf },
    /// The run record does not have the schema of its format.
    #[error("{path}: invalid run record")]
    InvalidRecord { path: PathBuf, source: serde_json::Error },
    /// The run record has a format that this release cannot read.
    #[error("{path}: has format {format}, but this release reads formats 1 to {max_format}")]
    UnsupportedFormat { path: PathBuf, format: String, max_format: u32 },
    /// Neither the directory nor its subdirectories hold a step that can be reported.
    #[error(
        "{directory}: is not the results directory of run, finemap, ems, reweight, cafeh or coloc"
    )]
    NoSteps { directory: PathBuf },
    /// The directory of a chain was given where that of one step is required.
    #[error("{directory}: holds several steps; name one, such as its finemap subdirectory")]
    SeveralSteps { directory: PathBuf },
    /// The directory's step writes no posteriors.
    #[error(
        "{directory}: holds the results of `locuskit {command}`, not those of finemap, reweight \
         or cafeh"
    )]
    NoPosteriors { directory: PathBuf, command: String },
    /// The posteriors were computed with a prior, where a uniform one is required.
    #[error(
        "{directory}: holds results that have a prior already; give those of a fit without one"
    )]
    PriorApplied { directory: PathBuf },
    /// A directory of tables is empty.
    #[error("{directory}: holds no tables")]
    NoTables { directory: PathBuf },
    /// A directory of posteriors has no `sumstats.parquet`.
    #[error(
        "{directory}: holds no statistics; run `finemap` with --write-sumstats, or give its \
         project file"
    )]
    NoStatistics { directory: PathBuf },

    /// The Parquet library rejects a file.
    #[error("{path}: cannot read or write Parquet")]
    Parquet { path: PathBuf, source: parquet::errors::ParquetError },
    /// The Parquet decoder panicked.
    #[error("{path}: corrupt Parquet: a page or the footer cannot be decoded")]
    CorruptParquet { path: PathBuf },
    /// A table lacks a column of its schema.
    #[error("{path}: there is no column {column}")]
    MissingColumn { path: PathBuf, column: &'static str },
    /// A Parquet column has another type than its schema states.
    #[error("{path}: column {column} has the unexpected type {data_type}")]
    ColumnType { path: PathBuf, column: &'static str, data_type: String },
    /// A row of a table is invalid.
    #[error("{path}, {location}")]
    Row { path: PathBuf, location: RowLocation, source: Box<RowError> },
    /// A table refers to a credible set that the fit does not have.
    #[error("{path}: set number {number} is out of range: its fit has {set_count} credible sets")]
    UnknownSet { path: PathBuf, number: usize, set_count: usize },
    /// The plot data of a locus cannot be decoded, or is inconsistent.
    #[error("{path}: the row of locus {locus:?} is corrupt; run the step again")]
    CorruptPlots { path: PathBuf, locus: String, source: Box<dyn std::error::Error + Send + Sync> },
}

/// The position of a row in its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowLocation {
    /// A line of a text file, from 1.
    Line(u64),
    /// A row of a Parquet file, from 1.
    Row(u64),
}

impl fmt::Display for RowLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// Why a row is invalid. The reader adds the file and the location, as [`Error::Row`].
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum RowError {
    /// The line is not UTF-8.
    #[error(transparent)]
    Syntax(#[from] csv::Error),
    /// The line has another number of fields than the header.
    #[error("the row has {found} fields, but the header has {expected}")]
    FieldCount { found: usize, expected: usize },
    /// A cell does not have the type of its column.
    #[error("column {column} is {value:?}, but must be {expected}")]
    InvalidCell { column: &'static str, value: String, expected: &'static str },
    /// The row names a locus or a study that `loci.tsv` lacks.
    #[error("{name:?} is not in loci.tsv")]
    UnknownName { name: String },
    /// The row names a locus and a study that have no row together in `loci.tsv`.
    #[error("loci.tsv has no row for study {study:?} at locus {locus:?}")]
    UnknownFit { locus: String, study: String },
    /// The row refers to a variant past the end of the catalogue.
    #[error("variant_index {index} is out of range: catalogue.parquet has {row_count} rows")]
    VariantOutOfRange { index: u64, row_count: usize },
    /// The caller's callback rejected the row.
    #[error(transparent)]
    Rejected(Box<dyn std::error::Error + Send + Sync>),
}

/// A condition of a results directory that does not stop the job.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ResultsWarning {
    /// The provenance of the posteriors is unknown.
    #[error(
        "{directory} does not record whether it was fitted with a prior. If it is a copy of the \
         cafeh subdirectory of `locuskit run`, it was: give the finemap subdirectory instead"
    )]
    UnknownProvenance { directory: PathBuf },
}
