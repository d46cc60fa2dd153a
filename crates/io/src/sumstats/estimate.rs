//! Computes an effect and its standard error from the statistics that a file has.

use std::f64::consts::LN_10;

use locuskit_numeric::tails::{log_chi_square, z_from_log_p};

use super::cells::StatisticCells;
use super::p_value::{self, UNDERFLOW_Z};
use crate::columns::Field::{self, *};
use crate::{DropReason, Result};

/// The z of a 95% confidence interval.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// Bounds the time that one p-value takes.
const MAX_DEGREES: f64 = 1e4;

/// The estimate from one row.
pub(super) enum EffectEstimate {
    /// Beta and its standard error; or z and NaN, where the scale is unknown. If
    /// `underflowed`, |z| is only a lower bound.
    Usable { effect: f64, se: f64, underflowed: bool },
    /// Why the row is dropped, and the invalid field.
    Unusable(DropReason, Field),
}

/// What a column of standard errors holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SeForm {
    /// The standard error of beta, or of the log odds ratio.
    Beta,
    /// Its square.
    Variance,
    /// The standard error of the odds ratio itself: that of its log, times the odds ratio.
    OddsRatio,
}

/// The fields that a file's estimates come from. They are the same in every row, so that a row
/// with a missing value is dropped rather than derived from other fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct EstimateFields {
    /// Beta or the odds ratio.
    pub effect: Option<Field>,
    /// The field that gives the precision.
    pub precision: Field,
    /// The p-value in any of its forms.
    pub p: Option<Field>,
    /// Whether `effect` holds odds ratios. This and the two forms may differ from the names.
    pub is_odds_ratio: bool,
    pub se_form: SeForm,
    /// `P`, `Log10P` or `LnP`.
    pub p_form: Field,
    /// The ratio of the estimate's |z| to the p-value's, which genomic control moves from 1.
    pub z_ratio: f64,
}

impl EstimateFields {
    pub const FIELDS: [Field; 11] =
        [Beta, OddsRatio, Se, Variance, Lower, Upper, Z, ChiSquare, Log10P, LnP, P];

    /// The most precise combination of the fields that a file `has`.
    pub fn choose(has: impl Fn(Field) -> bool) -> Option<Self> {
        let first = |fields: &[Field]| fields.iter().copied().find(|&field| has(field));
        let (effect, p) = (first(&[Beta, OddsRatio]), first(&[Log10P, LnP, P]));
        let direct = effect.and(first(&[Se, Variance]));
        // Intervals come last because they are often printed to two decimals.
        let interval = effect.and(first(&[Lower])).filter(|_| has(Upper));
        let precision = direct.or(first(&[Z, ChiSquare])).or(p).or(interval)?;
        Some(Self {
            effect,
            precision,
            p,
            is_odds_ratio: effect == Some(OddsRatio),
            se_form: if precision == Variance { SeForm::Variance } else { SeForm::Beta },
            p_form: p.unwrap_or(P),
            z_ratio: 1.0,
        })
    }

    /// The fields that [`estimate`](Self::estimate) and the check of p-values may read.
    pub fn fields(self) -> Vec<Field> {
        let extra: &[Field] = match (self.effect, self.precision) {
            (None, Z) => &[Se],
            (None, ChiSquare) => &[ChiSquareDegrees],
            (Some(_), P | Lower) => &[Lower, Upper],
            _ => &[],
        };
        [self.effect, Some(self.precision), self.p].iter().flatten().chain(extra).copied().collect()
    }

    pub fn is_signed(self) -> bool {
        self.effect.is_some() || self.precision == Z
    }

    #[inline]
    pub fn estimate(self, cells: &impl StatisticCells) -> Result<EffectEstimate> {
        let usable =
            |effect, se, underflowed| Ok(EffectEstimate::Usable { effect, se, underflowed });
        let unusable = |reason, field| Ok(EffectEstimate::Unusable(reason, field));
        let mut beta = f64::NAN;
        if let Some(field) = self.effect {
            beta = cells.number(field)?;
            if !beta.is_finite() {
                return unusable(DropReason::MissingEffect, field);
            }
            if self.is_odds_ratio {
                if beta <= 0.0 {
                    return unusable(DropReason::InvalidOddsRatio, field);
                }
                beta = beta.ln();
            }
        }
        let (field, mut underflowed) = (self.precision, false);
        let value = cells.number(field)?;
        if value.is_nan() {
            return unusable(DropReason::MissingPrecision, field);
        }
        let z = match field {
            Se | Variance | Lower => {
                let se = match self.se_form {
                    _ if field == Lower => self.compute_interval_se(cells)?,
                    SeForm::Beta => value,
                    SeForm::Variance => value.sqrt(),
                    SeForm::OddsRatio => value / beta.exp(),
                };
                if se > 0.0 && se.is_finite() && (beta / se).is_finite() {
                    return usable(beta, se, false);
                }
                return unusable(DropReason::InvalidStandardError, field);
            }
            // The normal quantile of a p-value of 0.
            Z if value.is_infinite() && self.effect.is_some() => {
                underflowed = true;
                UNDERFLOW_Z.copysign(value)
            }
            Z => value,
            ChiSquare => match cells.number(ChiSquareDegrees)? {
                degrees @ 2.0..=MAX_DEGREES if value > 0.0 && value.is_finite() => {
                    z_from_log_p(log_chi_square(value, degrees as usize))
                }
                _ => value.sqrt(),
            },
            _ => match compute_ln_p(self.p_form, value, || cells.text(field)) {
                f64::NEG_INFINITY => {
                    let interval_z = (beta / self.compute_interval_se(cells)?).abs();
                    underflowed = !interval_z.is_finite();
                    if underflowed { UNDERFLOW_Z } else { interval_z }
                }
                ln_p if ln_p <= 0.0 => {
                    underflowed = p_value::is_float_minimum(ln_p);
                    z_from_log_p(ln_p)
                }
                _ => return unusable(DropReason::PValueOutOfRange, field),
            },
        };
        if !z.is_finite() {
            return unusable(DropReason::NonFiniteStatistic, field);
        }
        let (se, z) = match self.effect {
            Some(_) if field == Z => ((beta / z).abs(), z),
            Some(_) => ((beta / z).abs(), z.copysign(beta)),
            None if field == Z => (cells.number(Se)?, z),
            None => (f64::NAN, z),
        };
        if se > 0.0 && se.is_finite() {
            return usable(z * se, se, underflowed);
        }
        usable(z, f64::NAN, underflowed)
    }

    fn compute_interval_se(self, cells: &impl StatisticCells) -> Result<f64> {
        let (lower, upper) = (cells.number(Lower)?, cells.number(Upper)?);
        let width = if self.is_odds_ratio { (upper / lower).ln() } else { upper - lower };
        Ok(width / (2.0 * Z_95))
    }
}

/// The natural log of `value`, which is a p-value in the form `form`, and is written as `get_text`.
pub(super) fn compute_ln_p<'a>(form: Field, value: f64, get_text: impl FnOnce() -> &'a str) -> f64 {
    match form {
        Log10P => -value.abs() * LN_10,
        LnP => -value.abs(),
        _ => p_value::parse_ln_p(value, get_text),
    }
}
