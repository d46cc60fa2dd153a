//! Compares the z-score of a row's estimate with that of its p-value, allowing for rounding.

use std::f64::consts::LN_10;
use std::ops::RangeInclusive;

use locuskit_numeric::tails::z_from_log_p;

use super::cells::StatisticCells;
use super::estimate::{EstimateFields, SeForm, compute_ln_p};
use crate::columns::Field::{self, *};

/// The bounds of an |z| whose inputs were rounded.
#[derive(Clone, Copy, Debug)]
pub(super) struct ZBounds {
    pub low: f64,
    pub value: f64,
    pub high: f64,
}

/// Half a unit of the last digit of a number written as `text`.
fn compute_rounding_error(text: &str) -> f64 {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let decimal_count = mantissa.split_once(['.', ',']).map_or(0, |(_, digits)| digits.len());
    match exponent.parse::<f64>() {
        Ok(exponent) if !text.is_empty() => 0.5 * 10_f64.powf(exponent - decimal_count as f64),
        _ => 0.0,
    }
}

/// A cell's value and its rounding error; `None` if it is not finite.
fn get_rounded_value(cells: &impl StatisticCells, field: Field) -> Option<(f64, f64)> {
    let value = cells.number(field).ok().filter(|value| value.is_finite())?;
    Some((value, compute_rounding_error(cells.text(field))))
}

impl ZBounds {
    /// From a z or chi-square column.
    pub fn from_statistic(cells: &impl StatisticCells, field: Field) -> Option<Self> {
        let (value, error) = get_rounded_value(cells, field)?;
        let [low, value, high] = [-error, 0.0, error]
            .map(|offset| (value.abs() + offset).max(0.0))
            .map(|bound| if field == ChiSquare { bound.sqrt() } else { bound });
        Some(Self { low, value, high })
    }

    /// From the p-value in `field`, which has the form `form`.
    pub fn from_p_value(cells: &impl StatisticCells, field: Field, form: Field) -> Option<Self> {
        let (value, error) = get_rounded_value(cells, field)?;
        let ln_p = Some(compute_ln_p(form, value, || cells.text(field)))
            .filter(|ln_p| ln_p.is_finite() && *ln_p <= 0.0)?;
        let ln_error = match form {
            Log10P => error * LN_10,
            LnP => error,
            _ => -(1.0 - (error / value).min(0.5)).ln(),
        };
        let [low, value, high] =
            [ln_error, 0.0, -ln_error].map(|offset| z_from_log_p((ln_p + offset).min(0.0)));
        Some(Self { low, value, high })
    }

    /// From beta and its standard error, or from the test statistic. An odds ratio that is not
    /// positive gives infinity.
    pub fn from_estimate(cells: &impl StatisticCells, fields: EstimateFields) -> Option<Self> {
        if matches!(fields.precision, Z | ChiSquare) {
            return Self::from_statistic(cells, fields.precision);
        }
        let (effect, effect_error) = get_rounded_value(cells, fields.effect?)?;
        let (se, se_error) = get_rounded_value(cells, fields.precision).filter(|se| se.0 > 0.0)?;
        let (beta, beta_error) = match fields.is_odds_ratio {
            true if effect <= 0.0 => (f64::INFINITY, 0.0),
            true => (effect.ln(), effect_error / effect),
            false => (effect, effect_error),
        };
        let [low, value, high] = [-1.0, 0.0, 1.0].map(|sign: f64| {
            let se = (se - sign * se_error).max(0.0);
            let se = match fields.se_form {
                SeForm::Beta => se,
                SeForm::Variance => se.sqrt(),
                SeForm::OddsRatio => se / effect.abs(),
            };
            (beta.abs() + sign * beta_error).max(0.0) / se
        });
        Some(Self { low, value, high })
    }
}

/// Only these p-values are compared throughout a file: there, t tests and saddlepoint or Firth
/// corrections change |z| by much less than a misnamed column does.
const MODERATE_LN_P: RangeInclusive<f64> = -9.0..=-0.7;

/// Whether the row's p-value is far from that of `z`; `None` where they cannot be compared.
pub(super) fn is_p_inconsistent(
    cells: &impl StatisticCells,
    fields: EstimateFields,
    z: f64,
) -> Option<bool> {
    let field = fields.p.filter(|&field| field != fields.precision)?;
    let ln_p = compute_ln_p(fields.p_form, cells.number(field).ok()?, || cells.text(field));
    let expected = MODERATE_LN_P.contains(&ln_p).then(|| z_from_log_p(ln_p))?;
    let tolerance = 0.1 + 0.25 * expected;
    if (z.abs() - expected).abs() <= tolerance {
        return Some(false);
    }
    let estimate = ZBounds::from_estimate(cells, fields)?;
    let expected = ZBounds::from_p_value(cells, field, fields.p_form)?;
    Some(
        estimate.low > expected.high * fields.z_ratio.max(1.0) + tolerance
            || estimate.high < expected.low * fields.z_ratio.min(1.0) - tolerance,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_error_is_half_of_the_last_digit() {
        for (text, expected) in [("12", 0.5), ("-0.10", 0.005), ("0,1", 0.05), ("2.5E-08", 5e-10)] {
            assert!((compute_rounding_error(text) / expected - 1.0).abs() < 1e-12, "{text}");
        }
    }
}
