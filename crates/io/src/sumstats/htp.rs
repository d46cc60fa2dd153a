//! REGENIE's `--htp` layout.
//!
//! `Effect` is beta for a linear model and a ratio for the others. Without Firth's correction, that
//! ratio is computed from genotype counts and ignores covariates, so the model's own estimate is
//! read from `Info`. For a quantitative trait, `Num_Cases` is the sample size.

use locuskit_numeric::tails::z_from_log_p;

use super::cells::{StatisticCells, TableCells};
use super::estimate::{Z_95, compute_ln_p};
use crate::Result;
use crate::columns::Field::{self, *};

/// The fields that [`HtpCells`] reads from the table. `Info` is mapped to `ImputationQuality`.
pub(super) const FIELDS: [Field; 4] = [Beta, Lower, Upper, P];

/// One row, which gives beta and its standard error on the scale of the linear predictor.
pub(super) struct HtpCells<'a>(pub TableCells<'a>);

impl HtpCells<'_> {
    fn get_info_value(&self, key: &str) -> Option<f64> {
        let mut pairs = self.0.text(ImputationQuality).split(';');
        pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
    }

    fn has_controls(&self) -> Result<bool> {
        Ok(self.0.number(Controls)? > 0.0)
    }

    /// The standard error that gives the p-value of Firth's likelihood-ratio test; `None` for
    /// another model, or a p-value of 0 or 1.
    fn compute_firth_se(&self) -> Result<Option<f64>> {
        if !self.0.text(Test).contains("FIRTH") {
            return Ok(None);
        }
        let ln_p = match self.get_info_value("LOG10P") {
            Some(value) => compute_ln_p(Log10P, value, || ""),
            None => compute_ln_p(P, self.0.number(P)?, || self.0.text(P)),
        };
        if !(ln_p.is_finite() && ln_p < 0.0) {
            return Ok(None);
        }
        Ok(Some(self.number(Beta)?.abs() / z_from_log_p(ln_p)).filter(|&se| se > 0.0))
    }

    /// `Effect`, or a bound of its interval, on the scale of beta.
    fn get_linear_value(&self, field: Field) -> Result<f64> {
        let is_ratio_model = |part| matches!(part, "FIRTH" | "SPA" | "LOG" | "POISSON" | "COX");
        let is_ratio = self.has_controls()? || self.0.text(Test).split('-').any(is_ratio_model);
        self.0.number(field).map(|value| if is_ratio { value.ln() } else { value })
    }
}

impl StatisticCells for HtpCells<'_> {
    fn number(&self, field: Field) -> Result<f64> {
        Ok(match field {
            Beta => match self.get_info_value("REGENIE_BETA") {
                Some(beta) => beta,
                None => self.get_linear_value(Beta)?,
            },
            Se if let Some(se) = self.compute_firth_se()? => se,
            Se => {
                match self.get_info_value("REGENIE_BETA").and(self.get_info_value("REGENIE_SE")) {
                    Some(se) => se,
                    None => {
                        (self.get_linear_value(Upper)? - self.get_linear_value(Lower)?)
                            / (2.0 * Z_95)
                    }
                }
            }
            N => self.0.number(Cases)? + self.0.number(Controls)?.max(0.0),
            Cases if !self.has_controls()? => f64::NAN,
            ImputationQuality => self.get_info_value("INFO").unwrap_or(f64::NAN),
            _ => self.0.number(field)?,
        })
    }

    fn text(&self, field: Field) -> &str {
        self.0.text(field)
    }

    fn describe(&self, field: Field) -> String {
        self.0.describe(if field == Se { Lower } else { field })
    }
}
