//! The errors of annotation.

/// Why variants cannot be annotated.
#[derive(Debug, thiserror::Error)]
pub enum FeatureError {
    /// Two tracks have a feature of this name on one chromosome.
    #[error("two annotations of the same chromosome are both named {0}; rename one")]
    DuplicateName(String),
    /// The feature of this name differs from the model's in its kind or its checksums.
    #[error(
        "{0} is not the annotation that the model was trained on: \
         it is a different file, or is on another genome build"
    )]
    ContentMismatch(String),
    /// A track failed to read its values.
    #[error(transparent)]
    Track(Box<dyn std::error::Error + Send + Sync>),
}
