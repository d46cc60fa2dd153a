//! P-values that may be too small for a float.

use std::f64::consts::LN_10;

use super::Cell;

/// A p-value given by its natural log, and written in full however small it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogP(pub f64);

impl LogP {
    /// Parses a p-value whose exponent may be beyond the range of a float.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        Some(Self(mantissa.parse::<f64>().ok()?.ln() + exponent.parse::<f64>().ok()? * LN_10))
    }
}

impl Cell for LogP {
    fn write(&self, out: &mut String) {
        if self.0 > -700.0 || !self.0.is_finite() {
            return self.0.exp().write(out);
        }
        let exponent = (self.0 / LN_10).floor();
        out.push_str(&format!("{:.3}e{exponent}", (self.0 - exponent * LN_10).exp()));
    }
}
