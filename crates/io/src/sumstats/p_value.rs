//! Two-sided p-values, far below the range of `f64`.

use std::f64::consts::LN_10;
use std::ops::RangeInclusive;

/// The |z| of the smallest positive `f64`: the least that a p-value written as 0 can mean.
pub(super) const UNDERFLOW_Z: f64 = 38.485;

/// The values that programs write for any smaller p-value, as ranges of ln p: 1e-300, and the
/// smallest normal and subnormal `f64` to any number of digits.
const MINIMUM_LN_P: [RangeInclusive<f64>; 3] =
    [-690.7756..=-690.7755, -708.408..=-708.394, -744.449..=-744.428];

/// Whether a p-value is one of those minima.
#[inline]
pub(super) fn is_float_minimum(ln_p: f64) -> bool {
    MINIMUM_LN_P.iter().any(|range| range.contains(&ln_p))
}

/// The natural log of a p-value that is `value` as a float and is written as `text`.
/// Mantissa and exponent are read apart where the float has underflowed.
pub(super) fn parse_ln_p<'a>(value: f64, text: impl FnOnce() -> &'a str) -> f64 {
    if !(0.0..1e-300).contains(&value) {
        return value.ln();
    }
    let from_parts = text().split_once(['e', 'E']).and_then(|(mantissa, exponent)| {
        let mantissa: f64 = mantissa.replace(',', ".").parse().ok()?;
        Some(mantissa.ln() + exponent.parse::<f64>().ok()? * LN_10)
    });
    from_parts.unwrap_or(value.ln())
}

#[cfg(test)]
mod tests {
    use locuskit_numeric::tails::z_from_log_p;

    use super::*;

    #[test]
    fn z_agrees_with_r() {
        // -qnorm(log(p) - log(2), log.p = TRUE)
        for (text, z) in [
            ("1", 0.0),
            ("0.05", 1.959_963_985),
            ("1e-250", 33.820069637),
            ("1e-400", 42.826406491),
            ("2.5E-5000", 151.702085818),
        ] {
            let found = z_from_log_p(parse_ln_p(text.parse().unwrap(), || text));
            assert!((found - z).abs() < 1e-7, "{text}: {found}");
        }
    }
}
