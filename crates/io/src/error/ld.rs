//! Errors in the contents of an LD matrix.

const SIGNED_R_HINT: &str = "fine-mapping needs signed r (PLINK 1.9: --r square; PLINK 2: \
                             --r-unphased square)";

/// Why a matrix is not an LD matrix of signed correlations.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LdError {
    /// The array is not a square matrix.
    #[error("an LD matrix must be square, but this has shape {shape:?}")]
    NotSquare {
        /// The length of each axis.
        shape: Vec<usize>,
    },
    /// A table has more rows than columns. Reading stopped there.
    #[error("an LD matrix must be square, but this has {columns} columns and more rows")]
    TooManyRows {
        /// The column count.
        columns: usize,
    },
    /// Row and column labels differ.
    #[error("rows and columns are in different orders: row {row} has the index of column {column}")]
    LabelMismatch {
        /// The first row label that differs.
        row: String,
        /// The column label at the same index.
        column: String,
    },
    /// A diagonal entry is negative or infinite.
    #[error("the diagonal is {value} at {variant}; it must be finite and non-negative")]
    InvalidDiagonal {
        /// The variant's label.
        variant: String,
        /// The entry.
        value: f32,
    },
    /// An entry differs from its transpose.
    #[error(
        "the matrix is not symmetric: r({row}, {column}) is {lower}, but its transpose is {upper}"
    )]
    NotSymmetric {
        /// The row's label.
        row: String,
        /// The column's label.
        column: String,
        /// The entry below the diagonal.
        lower: f32,
        /// The entry above the diagonal.
        upper: f32,
    },
    /// An entry is not a correlation.
    #[error("r({row}, {column}) is {value}, which is outside [-1, 1]")]
    OutOfRange {
        /// The row's label.
        row: String,
        /// The column's label.
        column: String,
        /// The entry.
        value: f32,
    },
    /// The file's extension or columns show that it holds r² or D'.
    #[error("the file holds squared correlations or D'; {SIGNED_R_HINT}")]
    UnsignedFormat,
    /// The values show sampling noise, yet none is negative.
    #[error(
        "no entry is negative though many are near 0, so these are squared or absolute \
         correlations; {SIGNED_R_HINT}"
    )]
    UnsignedValues,
    /// A list of pairs omits some.
    #[error("the file lists only {found} of the {expected} pairs of its variants; {SIGNED_R_HINT}")]
    MissingPairs {
        /// The number of pairs listed.
        found: usize,
        /// The number of pairs of the variants.
        expected: usize,
    },
}
