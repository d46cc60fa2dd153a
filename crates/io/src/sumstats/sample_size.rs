//! Detects a count of studies under the name of the sample size.

use locuskit_numeric::order::median;

use super::store::{RecordStore, SumstatsRecord};

/// With fewer rows, the name is trusted.
const MIN_ROWS: usize = 10;
/// No association study has fewer samples.
const MIN_SAMPLE_SIZE: f64 = 10.0;
/// A column with a larger value is taken as the sample size.
const MAX_STUDY_COUNT: f32 = 200.0;
/// With z² above this multiple of N, one variant would explain over 95% of the trait's variance.
const MAX_CHI_SQUARE_PER_SAMPLE: f64 = 20.0;
/// Log odds imply a trait deviation of at least 2, or of 1 if N is the number of cases.
const MIN_LOG_ODDS_DEVIATION: f64 = 0.5;
/// A GWAS's trait with a smaller deviation is in unusual units, or has over 100 times its N.
const MIN_GWAS_DEVIATION: f64 = 0.1;

/// Evidence that a column of sample sizes counts studies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StudyCountEvidence {
    /// The values cannot be sample sizes.
    Decisive,
    /// They are sample sizes only if the trait has very small units.
    Suggestive,
}

/// The evidence, if there is any, and the largest value of the column.
pub(super) fn detect_study_count(
    store: &RecordStore,
    is_log_odds: bool,
) -> Option<(StudyCountEvidence, f32)> {
    if store.records.iter().any(|record| record.n > MAX_STUDY_COUNT) {
        return None;
    }
    let records = || store.records.iter().filter(|record| !record.n.is_nan());
    records().nth(MIN_ROWS - 1)?;
    let max_count = records().map(|record| record.n).fold(0.0, f32::max);
    let count = f64::from(max_count);
    let is_gwas = store.phenotypes.first().is_none_or(String::is_empty);
    // An unknown frequency is taken as 0.5, which gives an upper bound.
    let compute_deviation = |record: &SumstatsRecord| {
        let frequency = f64::from(record.frequency);
        record.se * (count * (2.0 * frequency * (1.0 - frequency)).min(0.5)).sqrt()
    };
    let deviation = median(records().map(compute_deviation)).unwrap_or(f64::NAN);
    let is_impossible = count < MIN_SAMPLE_SIZE
        || store.case_counts.iter().any(|&[cases, _]| cases > 2.0 * count)
        || is_log_odds && deviation < MIN_LOG_ODDS_DEVIATION;
    let is_implausible = deviation < MIN_GWAS_DEVIATION
        || records().any(|record| record.z().powi(2) > MAX_CHI_SQUARE_PER_SAMPLE * count);
    match () {
        () if is_impossible => Some((StudyCountEvidence::Decisive, max_count)),
        () if is_gwas && is_implausible => Some((StudyCountEvidence::Suggestive, max_count)),
        () => None,
    }
}
