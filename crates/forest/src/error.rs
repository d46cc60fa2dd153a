//! The errors of fitting, prediction and deserialisation.

/// Why a forest could not be fitted, applied or deserialised.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ForestError {
    /// A hyperparameter is out of range.
    #[error("{name} must be {expected}, not {value}")]
    InvalidParameter {
        /// The name of the parameter's setter.
        name: &'static str,
        /// The valid range.
        expected: &'static str,
        /// The rejected value.
        value: f64,
    },
    /// The training matrix is empty or too large.
    #[error(
        "the training matrix has {n_rows} rows and {n_features} features; \
         expected 1 to 2^30 rows and 1 to 2^24 features"
    )]
    InvalidShape {
        /// The number of rows.
        n_rows: usize,
        /// The number of columns.
        n_features: usize,
    },
    /// Two inputs disagree in length.
    #[error("expected {expected} {name}, found {found}")]
    LengthMismatch {
        /// The input: `labels`, `weights` or `features`.
        name: &'static str,
        /// The required length.
        expected: usize,
        /// The input's length.
        found: usize,
    },
    /// An index into `x` is out of range.
    #[error("{axis} index {index} is out of range: x has {length} {axis}s")]
    IndexOutOfRange {
        /// The indexed axis: `row` or `feature`.
        axis: &'static str,
        /// The index, from 0.
        index: usize,
        /// The length of the axis.
        length: usize,
    },
    /// A label is not in [0, 1].
    #[error("the label of row {row} is {value}; labels must be from 0 to 1")]
    InvalidLabel {
        /// The row index, from 0.
        row: usize,
        /// The label.
        value: f32,
    },
    /// A weight is negative or not finite.
    #[error("the weight of row {row} is {value}; weights must be finite and not negative")]
    InvalidWeight {
        /// The row index, from 0.
        row: usize,
        /// The weight.
        value: f32,
    },
    /// Every weight is 0.
    #[error("no row has a positive weight")]
    ZeroTotalWeight,
    /// A deserialised forest violates an invariant of fitted forests.
    #[error("the stored forest is corrupt: {0}")]
    Corrupt(ForestDefect),
}

/// The invariant that a deserialised forest violates.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ForestDefect {
    /// The list of trees is empty.
    #[error("it has no trees")]
    NoTrees,
    /// The number of features is out of range.
    #[error("it has {0} features; expected 1 to 2^24")]
    FeatureCount(usize),
    /// A feature's importance is not in [0, 1].
    #[error("an importance is {0}; expected 0 to 1")]
    Importance(f64),
    /// A tree's number of nodes is out of range.
    #[error("a tree has {0} nodes; expected 1 to 2^31")]
    NodeCount(usize),
    /// A leaf's mean label is not in [0, 1].
    #[error("a leaf's value is {0}; expected 0 to 1")]
    LeafValue(f32),
    /// A split's children precede it, or lie past the end of the tree.
    #[error("a split's child index {0} is out of range")]
    ChildIndex(u32),
    /// A split's feature index is out of range.
    #[error("a split's feature index {0} is out of range")]
    FeatureIndex(u32),
    /// A split's threshold is not finite.
    #[error("a split's threshold is {0}; expected a finite value")]
    Threshold(f32),
    /// A feature has more distinct thresholds than binning can produce.
    #[error("a feature has {0} distinct thresholds; expected at most 254")]
    ThresholdCount(usize),
}

pub(crate) fn check_length(
    name: &'static str,
    expected: usize,
    found: usize,
) -> Result<(), ForestError> {
    if expected == found {
        Ok(())
    } else {
        Err(ForestError::LengthMismatch { name, expected, found })
    }
}

pub(crate) fn check_index(
    axis: &'static str,
    index: usize,
    length: usize,
) -> Result<(), ForestError> {
    if index < length { Ok(()) } else { Err(ForestError::IndexOutOfRange { axis, index, length }) }
}
