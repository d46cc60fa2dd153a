//! Numbers that stand for a missing trait value or covariate.

/// PLINK's code, and its common extensions.
const MISSING_CODES: [f64; 4] = [-9.0, -99.0, -999.0, -9_999.0];
/// A code is this many standard deviations below every other value.
const MIN_GAP: f64 = 3.0;

/// Replaces −9, −99, −999 or −9999 in one variable's `values` with NaN, where it cannot be a
/// measurement. Returns the code, if there is one.
///
/// That is so if no other value is negative, if the code is far below all the others, or if it
/// repeats among continuous values that do not.
pub fn mask_missing_code(values: &mut [f64]) -> Option<f64> {
    if !values.iter().any(|&value| value <= MISSING_CODES[0]) {
        return None;
    }
    let code = MISSING_CODES.into_iter().rfind(|&code| is_missing_code(values, code))?;
    for value in values.iter_mut().filter(|value| **value == code) {
        *value = f64::NAN;
    }
    Some(code)
}

fn is_missing_code(values: &[f64], code: f64) -> bool {
    let code_count = values.iter().filter(|&&value| value == code).count();
    if code_count == 0 {
        return false;
    }
    let mut others = Vec::from_iter(values.iter().copied().filter(|v| v.is_finite() && *v != code));
    others.sort_by(f64::total_cmp);
    let Some(&minimum) = others.first() else { return true };
    let count = others.len() as f64;
    let mean = others.iter().sum::<f64>() / count;
    let sd = (others.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    let max_tie_count = others.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
    let is_continuous = others.iter().any(|value| value.fract() != 0.0);
    minimum >= 0.0
        || minimum - code > MIN_GAP * sd
        || is_continuous && code_count > 2 * max_tie_count + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_masked_only_where_it_cannot_be_a_measurement() {
        let wide = [-20.5, -13.2, -4.1, 0.7, 6.3, 18.9];
        for (values, code_count, code, is_masked) in [
            (&[1.0, 2.0, 2.0, 1.0][..], 1, -9.0, true),
            (&[160.0, 175.0, 190.0], 1, -999.0, true),
            (&[-1.2, 0.3, 0.9, -0.4], 1, -9.0, true),
            (&wide, 5, -9.0, true),
            (&wide, 1, -9.0, false),
            (&[-12.0, -10.0, -8.0, -7.0], 5, -9.0, false),
        ] {
            let mut values = [values, &vec![code; code_count]].concat();
            assert_eq!(mask_missing_code(&mut values), is_masked.then_some(code), "{values:?}");
            let missing_count = values.iter().filter(|value| value.is_nan()).count();
            assert_eq!(missing_count, if is_masked { code_count } else { 0 });
        }
    }
}
