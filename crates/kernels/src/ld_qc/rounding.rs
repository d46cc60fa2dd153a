//! Detection of in-sample LD that was rounded to two decimals.

use std::collections::BTreeSet;

use crate::{Ld, LdOrigin};

/// The inverse of the variance of an error that is uniform within ±0.005.
const EQUIVALENT_PANEL_SIZE: usize = 120_000;
/// A matrix with fewer distinct values may be exact, as the identity or a block matrix is.
const MIN_DISTINCT_VALUES: usize = 10;

/// `origin`, or a panel with errors of the same variance if `ld` is in-sample and rounded to two
/// decimals. Treated as exact, such LD leaves residuals of a strong signal that fit as false
/// signals.
pub(super) fn adjust_origin_for_rounding(origin: LdOrigin, ld: &dyn Ld) -> LdOrigin {
    let n_variants = ld.n_variants();
    if origin != LdOrigin::InSample || n_variants == 0 {
        return origin;
    }
    let (mut column, mut distinct_values) = (vec![0.0; n_variants], BTreeSet::new());
    for variant in [0, n_variants / 2, n_variants - 1] {
        ld.column(variant, &mut column);
        for hundredths in column.iter().map(|r| 100.0 * r) {
            if (hundredths - hundredths.round()).abs() > 1e-3 {
                return origin;
            }
            distinct_values.insert(hundredths.round() as i32);
        }
    }
    if distinct_values.len() < MIN_DISTINCT_VALUES {
        origin
    } else {
        LdOrigin::Panel { samples: Some(EQUIVALENT_PANEL_SIZE) }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::LdMatrix;

    #[test]
    fn only_in_sample_ld_rounded_to_two_decimals_becomes_a_panel() {
        let r = Array2::from_shape_fn((50, 50), |(i, j)| (-0.93_f32).powi(i.abs_diff(j) as i32));
        let adjust = |r, origin| adjust_origin_for_rounding(origin, &LdMatrix::new(r).unwrap());
        let round = |scale: f32| r.mapv(|r| (r * scale).round() / scale);
        for exact in [r.clone(), round(1e4), Array2::eye(50)] {
            assert_eq!(adjust(exact, LdOrigin::InSample), LdOrigin::InSample);
        }
        assert!(matches!(adjust(round(100.0), LdOrigin::InSample), LdOrigin::Panel { .. }));
        let panel = LdOrigin::Panel { samples: Some(500) };
        assert_eq!(adjust(round(100.0), panel), panel);
    }
}
