//! Standard errors for rows whose p-value has underflowed, in a file that has no others.
//!
//! With h = 2 f (1 − f) · INFO, N h se² = a − b h β². The trait's variance is a, and b is between
//! 0 for logistic regression and 1 for linear regression. Both are estimated from the other rows of
//! the same phenotype, or of the same spool window of a GWAS, so that the result does not depend on
//! which windows are loaded together.

use locuskit_numeric::order::median;
use rustc_hash::FxHashMap;

use super::store::{RecordStore, SumstatsRecord};
use crate::spool::WINDOW_BITS;

const MIN_CALIBRATION_ROWS: usize = 5;
/// The slope b is estimated from this many of the strongest rows, if there are twice as many.
const STRONG_ROW_COUNT: usize = 10;
/// Below this |z|, a rounded p-value gives an imprecise standard error.
const MIN_CALIBRATION_Z: f64 = 0.5;

struct VarianceTerms {
    /// N h, with N = 1 where it is unknown.
    information: f64,
    /// h β², or 0 where N is unknown, as b then has no bound.
    explained: f64,
}

impl VarianceTerms {
    /// `None` for a row without a frequency or an effect.
    fn from_record(record: &SumstatsRecord) -> Option<Self> {
        let frequency = f64::from(record.frequency);
        // `min` ignores NaN.
        let quality = f64::from(record.imputation_quality.min(1.0));
        let variance = 2.0 * frequency * (1.0 - frequency) * quality;
        (variance > 0.0 && record.se > 0.0).then(|| match f64::from(record.n) {
            n if n.is_nan() => Self { information: variance, explained: 0.0 },
            n => Self { information: n * variance, explained: variance * record.effect.powi(2) },
        })
    }
}

/// The intercept a and slope b of points (h β², N h se²), as the line through two medians.
fn fit_variance_line(mut points: Vec<[f64; 2]>) -> Option<[f64; 2]> {
    if points.len() < MIN_CALIBRATION_ROWS {
        return None;
    }
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let compute_centre = |points: &[[f64; 2]]| {
        Some([median(points.iter().map(|p| p[0]))?, median(points.iter().map(|p| p[1]))?])
    };
    let [x, y] = compute_centre(&points)?;
    if points.len() < 2 * STRONG_ROW_COUNT {
        return Some([y, 0.0]);
    }
    let [strong_x, strong_y] = compute_centre(&points[points.len() - STRONG_ROW_COUNT..])?;
    let slope = if strong_x > x { ((y - strong_y) / (strong_x - x)).clamp(0.0, 1.0) } else { 0.0 };
    Some([strong_y + slope * strong_x, slope])
}

/// Sets `se` and clears `is_underflow` in each such record that has a frequency.
pub(super) fn estimate_underflowed_rows(store: &mut RecordStore) {
    let is_gwas = store.phenotypes.first().is_none_or(String::is_empty);
    let get_key = |r: &SumstatsRecord| (r.group, if is_gwas { r.pos >> WINDOW_BITS } else { 0 });
    let underflowed = store.records.iter().filter(|record| record.is_underflow);
    let mut points = FxHashMap::from_iter(underflowed.map(|record| (get_key(record), Vec::new())));
    if points.is_empty() {
        return;
    }
    for record in &store.records {
        if let Some(points) = points.get_mut(&get_key(record))
            && !record.is_underflow
            && record.z().abs() > MIN_CALIBRATION_Z
            && let Some(terms) = VarianceTerms::from_record(record)
        {
            points.push([terms.explained, terms.information * record.se.powi(2)]);
        }
    }
    let lines = points.into_iter().map(|(key, points)| (key, fit_variance_line(points)));
    let lines = FxHashMap::from_iter(lines);
    for record in store.records.iter_mut().filter(|record| record.is_underflow) {
        if let Some([intercept, slope]) = lines[&get_key(record)]
            && let Some(terms) = VarianceTerms::from_record(record)
        {
            // The bound keeps an overestimated slope from giving a variance of 0.
            let residual = (intercept - slope * terms.explained).max(0.1 * intercept);
            (record.se, record.is_underflow) = ((residual / terms.information).sqrt(), false);
        }
    }
}
