//! Errors from reading and writing files.

mod kind;
mod ld;
mod project;

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub use self::kind::ErrorKind;
pub use self::ld::LdError;
pub use self::project::{ProjectError, StudyError};

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// An [`ErrorKind`] with its location.
#[derive(Debug)]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: Option<u64>,
    /// The record, where there is no line number: `row 12` or `the variant at 1:100`.
    pub record: Option<String>,
    kind: Box<ErrorKind>,
}

impl Error {
    /// An [`ErrorKind::Other`] with this message, for a check that the caller makes on a file.
    pub fn new(path: &Path, message: impl fmt::Display) -> Self {
        Self::from_kind(path, ErrorKind::Other(message.to_string().into()))
    }

    /// An error in the file as a whole.
    #[cold]
    pub fn from_kind(path: &Path, kind: impl Into<ErrorKind>) -> Self {
        Self { path: path.into(), line: None, record: None, kind: Box::new(kind.into()) }
    }

    /// Sets the line.
    pub fn with_line(self, line: impl Into<Option<u64>>) -> Self {
        Self { line: line.into(), ..self }
    }

    pub(crate) fn with_record(self, record: String) -> Self {
        Self { record: Some(record), ..self }
    }

    /// What is wrong. It displays as the message without the location.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// Recovers the kind and record that a decoder passed through [`io::Error`].
    #[cold]
    fn from_source(path: &Path, source: BoxedError) -> Self {
        let kind = match source.downcast::<io::Error>() {
            Ok(source) => match source.downcast::<RecordError>() {
                Ok(RecordError { record, cause }) => {
                    return Self::from_source(path, cause.into()).with_record(record);
                }
                Err(source) => source.downcast().unwrap_or_else(ErrorKind::Io),
            },
            Err(source) => source.downcast().map_or_else(ErrorKind::Other, |kind| *kind),
        };
        Self::from_kind(path, kind)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(record) = &self.record {
            write!(f, ": {record}")?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.kind.source()
    }
}

/// A decoder's error in one record of a binary file.
#[derive(Debug, thiserror::Error)]
#[error("{record}: {cause}")]
pub(crate) struct RecordError {
    pub record: String,
    pub cause: io::Error,
}

/// Adds a file's path to an error.
pub trait InFile<T> {
    /// An [`ErrorKind`] is kept, an [`io::Error`] becomes [`ErrorKind::Io`], and any other error
    /// becomes [`ErrorKind::Other`].
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<BoxedError>> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::from_source(path, source.into()))
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    fn locate(source: impl Into<BoxedError>) -> Error {
        Err::<(), _>(source).in_file(Path::new("a.bcf")).unwrap_err()
    }

    #[test]
    fn in_file_keeps_the_source_type() {
        let error = locate(io::Error::from(io::ErrorKind::NotFound));
        assert_matches!(error.kind(), ErrorKind::Io(e) if e.kind() == io::ErrorKind::NotFound);
        assert_matches!(locate(ErrorKind::NotUtf8).kind(), ErrorKind::NotUtf8);
        assert_matches!(locate(fmt::Error).kind(), ErrorKind::Other(e) if e.is::<fmt::Error>());
    }

    #[test]
    fn kind_and_record_pass_through_io_error() {
        let cause = ErrorKind::Corrupt("invalid length".into()).into();
        let error = locate(io::Error::other(RecordError { record: "row 3".into(), cause }));
        assert_matches!(error.kind(), ErrorKind::Corrupt(_));
        assert_eq!(error.to_string(), "a.bcf: row 3: invalid length");
    }
}
