//! Errors.

use std::path::PathBuf;

use locuskit_coloc::scale::AbfError;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why signals cannot be found or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the variants' messages describe the fields")]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    /// A results directory cannot be read or written.
    #[error(transparent)]
    Results(#[from] locuskit_results::Error),
    /// A file's contents are unusable.
    #[error(transparent)]
    Dataset(#[from] locuskit_dataset::Error),
    /// The statistics in a file have no approximate Bayes factors.
    #[error("{path}")]
    Abf { path: PathBuf, source: AbfError },
}
