//! Errors in a solver's data or parameters.

/// Why data cannot be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// Two inputs disagree on a length.
    #[error("{quantity}: expected {expected}, found {found}")]
    Length {
        /// The name of the quantity that was counted.
        quantity: &'static str,
        /// The length that the other input implies.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A value is infinite, or missing where none may be.
    #[error("{0} must be finite")]
    NotFinite(&'static str),
    /// The covariates leave no residual degrees of freedom.
    #[error("{samples} samples are too few for {covariates} covariates")]
    TooFewSamples {
        /// The number of samples.
        samples: usize,
        /// The number of covariates.
        covariates: usize,
    },
    /// The trait does not vary once covariates are removed.
    #[error("the trait is constant, or the covariates explain all of it")]
    ConstantTrait,
    /// A case-control trait has a third value.
    #[error(
        "a case-control trait must have two values, but {0} lies between its smallest and largest"
    )]
    NotBinary(f64),
    /// The strongest variant has no LD, and the others may only be its distant proxies.
    #[error(
        "the strongest variant (|z| = {lead:.1}) has no LD, and the others reach only {other:.1}; give LD that includes it"
    )]
    UnlinkedLead {
        /// Its |z|.
        lead: f64,
        /// The largest |z| of a variant that has LD.
        other: f64,
    },
    /// A sample size or panel size is at most 2, or is not finite.
    #[error("a sample size of {0} is too small")]
    SampleSize(f64),
    /// Every z-score of the study is NaN.
    #[error("no variant has a z-score")]
    NoTypedVariants,
    /// An entry of the LD matrix is outside [−1, 1], differs from its transposed entry, or is on
    /// the diagonal and is not 1.
    #[error(
        "the LD matrix is not a correlation matrix: row {0}, column {1} is {value}, and row {1}, \
         column {0} is {transposed_value}",
        row + 1,
        column + 1
    )]
    NotCorrelation {
        /// The entry's row, from 0.
        row: usize,
        /// The entry's column, from 0.
        column: usize,
        /// The entry.
        value: f32,
        /// The entry with `row` and `column` exchanged.
        transposed_value: f32,
    },
    /// A Cholesky factorisation met a pivot that is not positive.
    #[error("the LD matrix could not be factorised: pivot {} is not positive", pivot + 1)]
    NotPositiveDefinite {
        /// The pivot's index, from 0.
        pivot: usize,
    },
}

impl Error {
    /// An error unless `found` is `expected`.
    pub fn check_length(quantity: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { quantity, expected, found }) }
    }
}

/// A solver's parameter is out of range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} must be {expected}, but is {value}")]
pub struct ParameterError {
    /// The parameter.
    pub name: &'static str,
    /// The value given.
    pub value: f64,
    /// The valid range.
    pub expected: &'static str,
}

impl ParameterError {
    /// An error unless `is_valid`.
    pub fn check(
        name: &'static str,
        value: f64,
        expected: &'static str,
        is_valid: bool,
    ) -> Result<(), Self> {
        if is_valid { Ok(()) } else { Err(Self { name, value, expected }) }
    }

    /// Checks the parameters of [`compute_credible_set`](crate::compute_credible_set).
    pub fn check_credible_set(coverage: f64, min_purity: f64) -> Result<(), Self> {
        Self::check("coverage", coverage, "between 0 and 1", coverage > 0.0 && coverage < 1.0)?;
        Self::check("min_purity", min_purity, "from 0 to 1", (0.0..=1.0).contains(&min_purity))
    }
}
