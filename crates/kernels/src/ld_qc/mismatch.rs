//! The mismatch between LD and a study's statistics: the s of Zou et al. (2022), susieR's
//! `estimate_s_rss`.
//!
//! Under z ~ N(0, (1 − s) R + s I), with R = U diag(d) U′ and e = (1 − s) d + s, s minimises
//! Σ log e + (U′z)² / e. Statistics that come from R have no component in its null space,
//! whatever the effects, so s is near 0 for them.

use super::spectrum::{SpectralTerm, compute_spectra};
use crate::{Error, Study};

/// The default block size. Most of the variants that can contradict a variant are within its block.
const BLOCK_SIZE: usize = 64;
/// Single-precision LD cannot resolve a smaller s.
const MIN_MISMATCH: f64 = 1e-6;
/// The steps of 1 in log s from there to just under 1.
const GRID_STEPS: usize = 14;
/// LD of full rank barely identifies s, so its estimate is noisy. An s above
/// [`MAX_UNTESTED_MISMATCH`] is therefore kept only if it lowers the deviance by this much.
const MIN_DEVIANCE_DECREASE: f64 = 10.0;
const MAX_UNTESTED_MISMATCH: f64 = 1e-3;

/// The mismatch s, from 0 to 1, in time that grows linearly with the variants. They should be in
/// order of position, since blocks of 64 are treated as independent.
pub fn mismatch(study: &Study<'_>) -> Result<f64, Error> {
    estimate_mismatch_in_blocks(study, BLOCK_SIZE)
}

/// The mismatch s with blocks of at most `block_size` variants treated as independent. One block
/// for the whole locus gives the value of `estimate_s_rss`, in cubic time.
pub fn estimate_mismatch_in_blocks(study: &Study<'_>, block_size: usize) -> Result<f64, Error> {
    Ok(estimate_with_shared_ld(&[*study], block_size)?[0])
}

/// Each study's [`mismatch`]. Studies that borrow the same LD and have the same variants share
/// most of the work.
pub(super) fn estimate_mismatches(studies: &[Study<'_>]) -> Result<Vec<f64>, Error> {
    let can_share_work = |a: &Study<'_>, b: &Study<'_>| {
        std::ptr::eq(a.ld, b.ld)
            && a.z.iter().map(|z| z.is_nan()).eq(b.z.iter().map(|z| z.is_nan()))
    };
    let mut estimates = vec![0.0; studies.len()];
    let mut remaining: Vec<usize> = (0..studies.len()).collect();
    while let Some(&first) = remaining.first() {
        let group: Vec<usize> = remaining
            .extract_if(.., |&mut t| can_share_work(&studies[first], &studies[t]))
            .collect();
        let values = estimate_with_shared_ld(
            &group.iter().map(|&t| studies[t]).collect::<Vec<_>>(),
            BLOCK_SIZE,
        )?;
        for (t, value) in group.into_iter().zip(values) {
            estimates[t] = value;
        }
    }
    Ok(estimates)
}

/// The mismatch of each of `studies`, which have the same LD and typed variants.
fn estimate_with_shared_ld(studies: &[Study<'_>], block_size: usize) -> Result<Vec<f64>, Error> {
    for study in studies {
        study.check()?;
    }
    let typed = studies[0].find_typed_variants();
    if typed.is_empty() {
        return Err(Error::NoTypedVariants);
    }
    let scores: Vec<Vec<f32>> = studies.iter().map(Study::compute_scores).collect();
    let balanced_size = typed.len().div_ceil(typed.len().div_ceil(block_size.max(1)));
    let mut terms = vec![Vec::new(); studies.len()];
    for variants in typed.chunks(balanced_size) {
        let vectors =
            scores.iter().map(|scores| variants.iter().map(|&j| scores[j]).collect()).collect();
        let spectra = compute_spectra(studies[0].ld.submatrix(variants), vectors);
        for (terms, block_terms) in terms.iter_mut().zip(spectra) {
            terms.extend(block_terms);
        }
    }
    Ok(terms.iter().map(|terms| maximise_likelihood(terms)).collect())
}

/// The s that best explains each eigenvalue's squared coordinate.
fn maximise_likelihood(terms: &[SpectralTerm]) -> f64 {
    let is_deviance_increasing = |log_s: f64| {
        let s = log_s.exp();
        let slope = |&SpectralTerm { eigenvalue: d, squared_coordinate: square }: &SpectralTerm| {
            // Rounding leaves some eigenvalues below 0.
            let d = d.max(0.0);
            let precision = ((1.0 - s) * d + s).recip();
            (1.0 - d) * precision * (1.0 - square * precision)
        };
        terms.iter().map(slope).sum::<f64>() >= -MIN_MISMATCH
    };
    // The first minimum: a very strong signal can make a second one, which is unrelated to the LD.
    let mut steps = (0..GRID_STEPS).map(|step| MIN_MISMATCH.ln() + step as f64);
    let mut high = steps.find(|&log_s| is_deviance_increasing(log_s)).unwrap_or(0.0);
    if high == MIN_MISMATCH.ln() {
        return 0.0;
    }
    let mut low = high - 1.0;
    while high - low > 1e-4 {
        let middle = low.midpoint(high);
        *(if is_deviance_increasing(middle) { &mut high } else { &mut low }) = middle;
    }
    let deviance = |s: f64| {
        let variance = |d: f64| (1.0 - s) * d.max(0.0) + s;
        terms
            .iter()
            .map(|term| {
                variance(term.eigenvalue).ln() + term.squared_coordinate / variance(term.eigenvalue)
            })
            .sum::<f64>()
    };
    let s = high.exp();
    if s > MAX_UNTESTED_MISMATCH && deviance(MIN_MISMATCH) - deviance(s) < MIN_DEVIANCE_DECREASE {
        0.0
    } else {
        s
    }
}
