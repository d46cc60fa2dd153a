//! Paths in run records. Serde's own encoding of a path fails unless it is UTF-8.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

/// A path, or an option or a list of paths.
pub trait PathText {
    /// The same structure, with U+FFFD for the bytes that are not UTF-8.
    fn to_text(&self) -> impl Serialize;
}

impl PathText for PathBuf {
    fn to_text(&self) -> impl Serialize {
        self.to_string_lossy()
    }
}

impl PathText for Option<PathBuf> {
    fn to_text(&self) -> impl Serialize {
        self.as_ref().map(PathBuf::to_text)
    }
}

impl PathText for Vec<PathBuf> {
    fn to_text(&self) -> impl Serialize {
        Vec::from_iter(self.iter().map(PathBuf::to_text))
    }
}

/// Serialises a field of paths as text, for `#[serde(serialize_with)]`.
pub fn serialize_paths<S: Serializer>(
    paths: &impl PathText,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    paths.to_text().serialize(serializer)
}
