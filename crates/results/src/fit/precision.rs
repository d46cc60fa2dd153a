//! Rounding away digits that carry no information, so that the tables compress.

use super::FitRecord;

/// A probability of at least this is stored exactly.
const MIN_EXACT_PROBABILITY: f64 = 0.01;
/// A correlation of at least this is stored exactly: purity is sensitive to those near 1.
const MIN_EXACT_CORRELATION: f32 = 0.9;
/// The bits that a rounded value keeps after its leading one, or after the binary point.
const FRACTION_BITS: u32 = 13;

/// `value` with 14 significant bits, which is a relative error of at most 6.2e-5.
#[inline]
pub fn round_significand(value: f64) -> f64 {
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - FRACTION_BITS;
    if !value.is_normal() {
        return value;
    }
    f64::from_bits((value.to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS << DROPPED_BITS)
}

#[inline]
fn round_fraction(value: f64) -> f64 {
    const SCALE: f64 = (1 << FRACTION_BITS) as f64;
    (value * SCALE).round_ties_even() / SCALE
}

impl FitRecord {
    /// Rounds the values of each variant that is in no credible set and has a probability under
    /// 0.01. Such variants are nearly all the rows of the tables.
    pub fn round_improbable_variants(&mut self) {
        let mut members = Vec::from_iter(self.signals.iter().flat_map(|s| &s.set).copied());
        members.sort_unstable();
        let is_rounded = |variant: u32, probability: f64| {
            probability < MIN_EXACT_PROBABILITY && members.binary_search(&variant).is_err()
        };
        for (variant, pip) in &mut self.pips {
            if is_rounded(*variant, *pip) {
                *pip = round_significand(*pip);
            }
        }
        for row in self.signals.iter_mut().flat_map(|signal| &mut signal.rows) {
            if is_rounded(row.variant, row.alpha) {
                (row.alpha, row.lbf) = (round_significand(row.alpha), round_fraction(row.lbf));
                if row.r_lead.abs() < MIN_EXACT_CORRELATION {
                    row.r_lead = round_fraction(row.r_lead.into()) as f32;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::{Locus, StudyKind};

    use super::*;
    use crate::{SignalRecord, Status};

    #[test]
    fn only_improbable_variants_outside_sets_are_rounded() {
        let mut record = FitRecord::empty(&Locus::default(), "", StudyKind::Qtl, Status::Ok, None);
        let exact = [0.3, 1e-3, 1e-3, 7e-200, 0.0];
        record.pips = (0..).zip(exact).collect();
        record.signals.push(SignalRecord { set: vec![1], ..SignalRecord::default() });
        record.round_improbable_variants();
        for (&(variant, pip), exact) in record.pips.iter().zip(exact) {
            assert_eq!(pip != exact, [2, 3].contains(&variant), "{variant}");
            assert!(
                (pip - exact).abs() <= 6.2e-5 * exact
                    && round_significand(pip) == round_significand(exact)
            );
        }
    }
}
