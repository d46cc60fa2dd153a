//! Parsers of argument values.

use std::str::FromStr;

/// The largest count of genes or samples that `demo` holds in memory.
const MAX_DEMO_COUNT: usize = 20_000;

/// Why an argument's value is invalid. clap prints the argument and the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("expected a number from 0 to 1")]
    Probability,
    #[error("expected a number above 0")]
    Positive,
    #[error("expected a number, or two with a comma between")]
    Range,
    #[error("expected a number up to {MAX_DEMO_COUNT}; `locuskit simulate` writes larger cohorts")]
    DemoCount,
}

pub fn parse_probability(text: &str) -> Result<f64, ValueError> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or(ValueError::Probability)
}

pub fn parse_positive(text: &str) -> Result<f64, ValueError> {
    text.parse().ok().filter(|value| (1e-100..1e100).contains(value)).ok_or(ValueError::Positive)
}

pub fn parse_demo_count(text: &str) -> Result<usize, ValueError> {
    text.parse().ok().filter(|&count| count <= MAX_DEMO_COUNT).ok_or(ValueError::DemoCount)
}

/// Parses `MIN,MAX`, or one number for both.
pub fn parse_range<T: FromStr>(text: &str) -> Result<[T; 2], ValueError> {
    let (min, max) = text.split_once(',').unwrap_or((text, text));
    match (min.trim().parse(), max.trim().parse()) {
        (Ok(min), Ok(max)) => Ok([min, max]),
        _ => Err(ValueError::Range),
    }
}
