//! Evidence on the signs of LD: the z-scores of two correlated variants have the sign of their r.

use std::collections::BTreeSet;

use locuskit_kernels::ld_qc::mismatch;
use locuskit_kernels::{LdMatrix, LdOrigin, Study};
use locuskit_numeric::order::argmax;
use ndarray::Array2;

/// Below this |r|, two causal variants often have z-scores of the other sign than r implies.
const STRONG_R: f32 = 0.7;
/// Pairs down to this |r| are used if there is no strong one and there are `MIN_WEAK_PAIRS`.
const WEAK_R: f32 = 0.4;
const MIN_WEAK_PAIRS: usize = 5;
/// The minimum log likelihood ratio between the two signs of a pair that is counted.
const MIN_LOG_LIKELIHOOD_RATIO: f64 = 6.0;
/// r² is multiplied by this, to allow for the errors of a reference panel.
const R_SQUARED_SHRINKAGE: f64 = 0.9;
/// An alternative needs this many supporting pairs for each opposing one.
const MIN_SUPPORT_RATIO: usize = 4;
/// Without such pairs, an alternative must reduce a mismatch above `MIN_MISMATCH` by this factor.
const MIN_MISMATCH_RATIO: f64 = 4.0;
const MIN_MISMATCH: f64 = 0.01;
/// Signs are inconsistent if at least this many pairs, and a tenth of all, have the wrong one.
const MIN_INCONSISTENT_PAIRS: usize = 5;
/// Magnitudes are compared for variants with a larger |z|.
const MIN_COMPARED_Z: f64 = 4.0;

/// The z-scores and correlations of some variants. In each method, `flips` says for each variant
/// whether the two count different alleles.
pub(super) struct SignEvidence {
    pub z: Vec<f64>,
    pub r: Array2<f32>,
}

impl SignEvidence {
    /// The variant most correlated with `i` that `is_partner` accepts, if |r| is at least `min_r`.
    fn find_partner(
        &self,
        i: usize,
        min_r: f32,
        is_partner: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let get_weight =
            |(j, r): (usize, &f32)| if j != i && is_partner(j) { r.abs() } else { 0.0 };
        argmax(self.r.row(i).iter().enumerate().map(get_weight))
            .filter(|&j| get_weight((j, &self.r[[i, j]])) >= min_r)
    }

    /// If the weaker |z| is under half of its expectation, neither sign fits.
    fn have_similar_magnitudes(&self, i: usize, j: usize) -> bool {
        let (first, second) = (self.z[i].abs(), self.z[j].abs());
        first.min(second) + 1.0 >= 0.5 * f64::from(self.r[[i, j]].abs()) * first.max(second)
    }

    /// Whether variant `i` agrees in sign with the most correlated of the variants that
    /// `is_partner` accepts. `None` if |r| is under `min_r`, or their z-scores do not decide it.
    fn test_pair(
        &self,
        i: usize,
        flips: &[bool],
        min_r: f32,
        is_partner: impl Fn(usize) -> bool,
    ) -> Option<bool> {
        let j = self.find_partner(i, min_r, is_partner)?;
        let (r, first, second) = (f64::from(self.r[[i, j]]), self.z[i], self.z[j]);
        let log_ratio = 2.0 * r * first * second / (1.0 - R_SQUARED_SHRINKAGE * r * r);
        let is_decisive =
            log_ratio.abs() >= MIN_LOG_LIKELIHOOD_RATIO && self.have_similar_magnitudes(i, j);
        is_decisive.then_some((log_ratio > 0.0) == (flips[i] == flips[j]))
    }

    /// Whether the z-scores decisively support `alternative`.
    pub fn prefers_alternative(&self, current: &[bool], alternative: &[bool]) -> bool {
        let is_changed = |j: usize| current[j] != alternative[j];
        // Changing every sign changes no pair. Each variant of the smaller side has one pair.
        let side = 2 * (0..self.z.len()).filter(|&j| is_changed(j)).count() <= self.z.len();
        for (min_r, min_count) in [(STRONG_R, 1), (WEAK_R, MIN_WEAK_PAIRS)] {
            let variants = (0..self.z.len()).filter(|&i| is_changed(i) == side);
            let test = |i| self.test_pair(i, alternative, min_r, |j| is_changed(j) != side);
            let agreements = Vec::from_iter(variants.filter_map(test));
            let support = agreements.iter().filter(|&&agrees| agrees).count();
            if agreements.len() >= min_count {
                return support >= MIN_SUPPORT_RATIO * (agreements.len() - support);
            }
        }
        // No pair decides, but a variant may be predicted by several others together.
        let is_equivalent = (0..self.z.len()).all(|j| is_changed(j) != side);
        !is_equivalent
            && self.compute_mismatch(current).filter(|&s| s > MIN_MISMATCH).is_some_and(|s| {
                self.compute_mismatch(alternative)
                    .is_some_and(|other| MIN_MISMATCH_RATIO * other < s)
            })
    }

    /// `None` if `r` has a constant variant, and so is not a correlation matrix.
    fn compute_mismatch(&self, flips: &[bool]) -> Option<f64> {
        let z = self.z.iter().zip(flips).map(|(&z, &flipped)| if flipped { -z } else { z });
        let (z, ld) = (Vec::from_iter(z), LdMatrix::new(self.r.view()).ok()?);
        mismatch(&Study { z: &z, n: None, ld: &ld, origin: LdOrigin::Panel { samples: None } }).ok()
    }

    /// Changes each flip that is not `is_certain` and that a certain variant contradicts.
    pub fn resolve_uncertain_flips(&self, flips: &mut [bool], is_certain: &[bool]) {
        for i in (0..flips.len()).filter(|&i| !is_certain[i]) {
            if self.test_pair(i, flips, STRONG_R, |j| is_certain[j]) == Some(false) {
                flips[i] = !flips[i];
            }
        }
    }

    /// Whether more pairs have the wrong sign than isolated allele errors explain.
    pub fn has_inconsistent_signs(&self, flips: &[bool]) -> bool {
        let agreements =
            (0..flips.len()).filter_map(|i| self.test_pair(i, flips, STRONG_R, |_| true));
        let agreements = Vec::from_iter(agreements);
        let count = agreements.iter().filter(|&&agrees| !agrees).count();
        count >= MIN_INCONSISTENT_PAIRS && 10 * count >= agreements.len()
    }

    /// Whether wrong signs are spread over many variants, so that no few allele errors explain them,
    /// while the magnitudes of proxies agree, as they do not if the matrix is in another order.
    pub fn has_only_wrong_signs(&self, flips: &[bool]) -> bool {
        let (mut contradicted, mut deviations) = (BTreeSet::new(), Vec::new());
        for i in 0..flips.len() {
            let Some(j) = self.find_partner(i, STRONG_R, |_| true) else { continue };
            if self.test_pair(i, flips, STRONG_R, |_| true) == Some(false) {
                contradicted.insert(j);
            }
            if self.z[i].abs() > MIN_COMPARED_Z {
                deviations.push(!self.have_similar_magnitudes(i, j));
            }
        }
        let deviation_count = deviations.iter().filter(|&&deviates| deviates).count();
        contradicted.len() >= MIN_INCONSISTENT_PAIRS && 10 * deviation_count < deviations.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sign_is_decided_by_joint_prediction_when_no_pair_is_strong() {
        // The last variant is the standardised sum of nine independent ones, so each r is 1/3.
        let r = Array2::from_shape_fn((10, 10), |(i, j)| match (i == j, i.max(j) == 9) {
            (true, _) => 1.0,
            (false, true) => 1.0 / 3.0,
            (false, false) => 0.0,
        });
        let z = Vec::from_iter((0..10).map(|j| if j == 9 { 3.0 } else { 1.0 }));
        let (evidence, correct) = (SignEvidence { z, r }, [false; 10]);
        let flipped: [bool; 10] = std::array::from_fn(|j| j == 9);
        assert!(evidence.prefers_alternative(&flipped, &correct));
        assert!(!evidence.prefers_alternative(&correct, &flipped));
    }
}
