//! Inverse-variance pooling.

use locuskit_numeric::tails::{log_chi_square, log_chi_square_1};

use crate::study_effect::StudyEffect;

/// The studies' common or mean effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PooledEffect {
    /// The estimate.
    pub beta: f64,
    /// Its standard error.
    pub se: f64,
    /// The natural log of the two-sided p-value.
    pub log_p: f64,
}

/// The variation between studies in excess of their sampling error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeterogeneityStatistics {
    /// Cochran's Q.
    pub q: f64,
    /// The natural log of its p-value.
    pub log_p: f64,
    /// I², in percent.
    pub i2: f64,
    /// The variance between studies, τ², by DerSimonian and Laird's method.
    pub tau2: f64,
}

/// The mean effect under weights u = 1 / (v + τ²), and Σu.
pub(crate) fn compute_weighted_mean(studies: &[StudyEffect], tau2: f64) -> (f64, f64) {
    let (mut sum, mut total) = (0.0, 0.0);
    for study in studies {
        let weight = 1.0 / (study.variance + tau2);
        sum += weight * study.loading * study.beta;
        total += weight * study.loading * study.loading;
    }
    (sum / total, total)
}

impl PooledEffect {
    pub(crate) fn new(studies: &[StudyEffect], tau2: f64) -> Self {
        let (beta, weight) = compute_weighted_mean(studies, tau2);
        Self { beta, se: weight.sqrt().recip(), log_p: log_chi_square_1(beta * beta * weight) }
    }
}

impl HeterogeneityStatistics {
    pub(crate) fn new(studies: &[StudyEffect], fixed: &PooledEffect) -> Self {
        let q: f64 =
            studies.iter().map(|s| s.compute_squared_residual(fixed.beta) / s.variance).sum();
        // Σw − Σw²/Σw as a sum over pairs, which avoids cancellation when one weight dominates.
        let (mut total, mut trace, mut pairs) = (0.0, 0.0, 0.0);
        for study in studies {
            let square = study.loading * study.loading;
            pairs += (total + square * trace) / study.variance;
            total += square / study.variance;
            trace += 1.0 / study.variance;
        }
        let degrees = studies.len() - 1;
        let excess = (q - degrees as f64).max(0.0);
        Self {
            q,
            log_p: log_chi_square(q, degrees),
            i2: if excess > 0.0 { 100.0 * excess / q } else { 0.0 },
            tau2: excess * total / pairs,
        }
    }
}
