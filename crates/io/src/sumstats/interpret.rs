//! Determines, from a file's first rows, what its columns of statistics hold, whatever their names.

use std::ops::RangeInclusive;

use locuskit_numeric::order::{median, quantile};

use super::agreement::ZBounds;
use super::cells::OwnedCells;
use super::estimate::{EstimateFields, SeForm};
use crate::columns::Field::{self, *};

/// With fewer comparable rows, the names are trusted.
const MIN_COMPARED_ROWS: usize = 5;
/// The minimum number of rows for a decision from the distribution of effects.
const MIN_DISTRIBUTION_ROWS: usize = 8;
/// Below this |z|, the ratio of two z-scores is unstable.
const MIN_COMPARED_Z: f64 = 0.3;
/// Genomic control of only the p-value or only the standard error, with λ up to 4.
const Z_RATIO_RANGE: RangeInclusive<f64> = 0.5..=2.0;
/// The same for an interpretation other than that of the names, which must not fit by chance.
const ALTERNATIVE_Z_RATIO_RANGE: RangeInclusive<f64> = 0.85..=1.2;
/// The quantile of the rows' errors that is an interpretation's error.
const ERROR_QUANTILE: f64 = 0.8;
/// An interpretation replaces that of the names if its error in ln |z| is at most `MAX_ERROR`, and
/// that of the names is above `MIN_NAMED_ERROR` plus `MIN_ERROR_RATIO` times it.
const MAX_ERROR: f64 = 0.1;
const MIN_NAMED_ERROR: f64 = 0.003;
const MIN_ERROR_RATIO: f64 = 10.0;
/// Half of null z-scores are below this in absolute value.
const MEDIAN_NULL_Z: f64 = 0.674;
/// The quartiles of odds ratios without association are in this range. Those of positive betas
/// differ by a factor of 3 or more.
const NULL_ODDS_RATIO_RANGE: RangeInclusive<f64> = 0.7..=1.4;

/// A column named as beta has values like odds ratios, and no other column decides which they are.
pub(super) struct UndeterminedEffectScale;

/// `named`, with the forms of its columns changed where `rows` contradict their names.
/// `statistic` is a z or chi-square column, which replaces a missing p-value in comparisons.
pub(super) fn interpret_columns(
    named: EstimateFields,
    statistic: Option<Field>,
    rows: &[OwnedCells],
) -> Result<EstimateFields, UndeterminedEffectScale> {
    let has_se = matches!(named.precision, Se | Variance);
    let named_fit = fit_interpretation(named, statistic, rows, Z_RATIO_RANGE)
        .unwrap_or(InterpretationFit { fields: named, error: f64::INFINITY });
    let fits = list_alternatives(named, has_se)
        .filter(|_| named_fit.error > MIN_NAMED_ERROR)
        .filter_map(|other| fit_interpretation(other, statistic, rows, ALTERNATIVE_Z_RATIO_RANGE));
    // Of interpretations that rounding does not distinguish, the first has the fewest changes.
    let best = fits.reduce(|best, fit| if fit.is_better_than(&best) { fit } else { best });
    let InterpretationFit { mut fields, error } =
        best.filter(|best| best.is_better_than(&named_fit)).unwrap_or(named_fit);
    // Agreement with the standard error confirms the form of the effect.
    if has_se && error <= MAX_ERROR {
        return Ok(fields);
    }
    let Some(effect) = fields.effect else { return Ok(fields) };
    // −9 and −1 are common codes for a missing value.
    let values = rows.iter().map(|row| row.get_value(effect));
    let values = Vec::from_iter(values.filter(|&v| v.is_finite() && v != -9.0 && v != -1.0));
    let negative_count = values.iter().filter(|&&value| value < 0.0).count();
    if fields.is_odds_ratio {
        fields.is_odds_ratio = negative_count < 3 || 10 * negative_count < values.len();
        return Ok(fields);
    }
    if negative_count > 0 {
        return Ok(fields);
    }
    let get_z = |row: &OwnedCells| match fields.precision {
        Z | ChiSquare => ZBounds::from_statistic(row, fields.precision),
        P | Log10P | LnP => ZBounds::from_p_value(row, fields.precision, fields.p_form),
        _ => None,
    };
    let null_rows = rows.iter().filter(|row| get_z(row).is_some_and(|z| z.value < MEDIAN_NULL_Z));
    if is_centred_on_one(&Vec::from_iter(null_rows.map(|row| row.get_value(effect)))) {
        return Ok(EstimateFields { is_odds_ratio: true, ..fields });
    }
    if is_centred_on_one(&values) { Err(UndeterminedEffectScale) } else { Ok(fields) }
}

fn is_centred_on_one(values: &[f64]) -> bool {
    let is_near_one = |probability| {
        quantile(values.iter().copied(), probability)
            .is_some_and(|quartile| NULL_ODDS_RATIO_RANGE.contains(&quartile))
    };
    values.len() >= MIN_DISTRIBUTION_ROWS
        && is_near_one(0.25)
        && is_near_one(0.75)
        && values.iter().any(|&value| value < 1.0)
        && values.iter().any(|&value| value > 1.0)
}

/// The interpretations that change one column, then odds ratios with each form of standard error.
fn list_alternatives(named: EstimateFields, has_se: bool) -> impl Iterator<Item = EstimateFields> {
    let mut alternatives = Vec::new();
    if has_se {
        for is_odds_ratio in [named.is_odds_ratio, !named.is_odds_ratio] {
            for se_form in [named.se_form, SeForm::Beta, SeForm::Variance, SeForm::OddsRatio] {
                if is_odds_ratio || se_form != SeForm::OddsRatio {
                    alternatives.push(EstimateFields { is_odds_ratio, se_form, ..named });
                }
            }
        }
    }
    if named.p.is_some() {
        alternatives.extend([P, Log10P, LnP].map(|p_form| EstimateFields { p_form, ..named }));
    }
    alternatives.into_iter()
}

#[derive(Clone, Copy)]
struct InterpretationFit {
    /// With the estimated `z_ratio`.
    fields: EstimateFields,
    /// The part of the difference in ln |z| that neither rounding nor `z_ratio` explains.
    error: f64,
}

impl InterpretationFit {
    fn is_better_than(&self, other: &Self) -> bool {
        self.error <= MAX_ERROR && other.error > MIN_NAMED_ERROR + MIN_ERROR_RATIO * self.error
    }
}

/// `None` if too few rows have two z-scores to compare.
fn fit_interpretation(
    fields: EstimateFields,
    statistic: Option<Field>,
    rows: &[OwnedCells],
    z_ratio_range: RangeInclusive<f64>,
) -> Option<InterpretationFit> {
    if !matches!(fields.precision, Se | Variance | Z | ChiSquare) {
        return None;
    }
    let compute_log_ratios = |row: &OwnedCells| {
        let expected = match fields.p {
            Some(p) => ZBounds::from_p_value(row, p, fields.p_form),
            None => ZBounds::from_statistic(row, statistic.filter(|&f| f != fields.precision)?),
        };
        let expected = expected.filter(|z| z.value >= MIN_COMPARED_Z)?;
        let z = ZBounds::from_estimate(row, fields)?;
        Some([z.low / expected.high, z.value / expected.value, z.high / expected.low].map(f64::ln))
    };
    let log_ratios = Vec::from_iter(rows.iter().filter_map(compute_log_ratios));
    if log_ratios.len() < MIN_COMPARED_ROWS {
        return None;
    }
    let median_ratio = median(log_ratios.iter().map(|&[_, value, _]| value))?.exp();
    let z_ratio = if z_ratio_range.contains(&median_ratio) { median_ratio } else { 1.0 };
    let compute_error = |offset: f64| {
        let errors = log_ratios.iter().map(|[low, _, high]| (low - offset).max(offset - high));
        quantile(errors, ERROR_QUANTILE).map(|error| error.max(0.0))
    };
    let error = compute_error(0.0)?.min(compute_error(z_ratio.ln())?);
    Some(InterpretationFit { fields: EstimateFields { z_ratio, ..fields }, error })
}
