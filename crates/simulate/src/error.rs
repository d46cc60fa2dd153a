//! The errors of validating a cohort's parameters.

use std::ops::RangeInclusive;

/// Why a cohort cannot be simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ParamsError {
    /// An integer parameter, or a size derived from several, is out of range.
    #[error("the {name} must be from {} to {}, not {value}", range.start(), range.end())]
    IntegerOutOfRange {
        /// The quantity, such as `number of genes`.
        name: &'static str,
        /// The rejected value.
        value: usize,
        /// The valid range.
        range: RangeInclusive<usize>,
    },
    /// A real parameter is out of range or NaN.
    #[error("the {name} must be from {} to {}, not {value}", range.start(), range.end())]
    RealOutOfRange {
        /// The quantity, such as `largest effect`.
        name: &'static str,
        /// The rejected value.
        value: f64,
        /// The valid range.
        range: RangeInclusive<f64>,
    },
}

pub(crate) fn check_integer(
    name: &'static str,
    value: usize,
    range: RangeInclusive<usize>,
) -> Result<(), ParamsError> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(ParamsError::IntegerOutOfRange { name, value, range })
    }
}

pub(crate) fn check_real(
    name: &'static str,
    value: f64,
    range: RangeInclusive<f64>,
) -> Result<(), ParamsError> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(ParamsError::RealOutOfRange { name, value, range })
    }
}
