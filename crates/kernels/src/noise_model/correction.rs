//! Corrections of fitted values and Bayes factors for a panel's noise.

use locuskit_numeric::{vector, vectorised};

use super::PanelNoise;

/// A panel's r² under this many times 1/B is mostly sampling error.
const SHRINKAGE_THRESHOLD: f64 = 5.0;
/// The fraction of such a correlation that is removed.
const MAX_SHRINKAGE: f32 = 0.7;
/// The variance of the error in the difference of two close proxies, as a fraction of τ² − 1.
const PROXY_NOISE_FRACTION: f64 = 0.6;
/// The log Bayes factor that an effect forfeits if all of its noise comes from the panel.
const MAX_EVIDENCE_PENALTY: f64 = 3.5;
/// The prior precision that [`ReferenceLdAdjustment`] adds to an effect, in units of 1/B + λ.
const RIDGE_FACTOR: f64 = 10.0;

/// The fraction of τ² that comes from the panel.
fn compute_panel_fraction(variance: f64) -> f64 {
    (1.0 - variance.recip()).max(0.0)
}

/// The log Bayes factor that an effect forfeits at τ² = `variance`, because a panel's errors have
/// heavier tails than a normal distribution.
pub fn compute_evidence_penalty(variance: f64) -> f64 {
    MAX_EVIDENCE_PENALTY * compute_panel_fraction(variance)
}

impl PanelNoise {
    /// Shrinks the entries of one effect's `fitted` = Rb that are within the panel's sampling
    /// error of 0. `explained` is that effect's b′Rb.
    pub fn shrink_small_correlations(&self, explained: f64, fitted: &mut [f32]) {
        let threshold = (SHRINKAGE_THRESHOLD * self.sampling * explained) as f32;
        if threshold > f32::EPSILON {
            vectorised!(_simd => for fitted in fitted.iter_mut() {
                let ratio = *fitted * *fitted / threshold;
                *fitted *= 1.0 - MAX_SHRINKAGE / (1.0 + ratio * ratio);
            });
        }
    }

    /// Moves the log Bayes factors of one effect's best variants towards their maximum. The effect
    /// has b′Rb = `explained`, and was fitted to `residual` with τ² = `variance`.
    ///
    /// A few haplotypes that the panel lacks can reorder close proxies, and so can a signal that
    /// λ has absorbed. So a variant whose |residual| is d under the largest keeps d² / (d² + δ²) of
    /// its deficit, with δ² in proportion to τ² − 1 + ½ λ b′Rb.
    pub fn temper_log_bayes_factors(
        &self,
        residual: &[f32],
        variance: f64,
        explained: f64,
        log_bayes_factors: &mut [f32],
    ) {
        let proxy_variance =
            (PROXY_NOISE_FRACTION * (variance - 1.0 + 0.5 * self.mismatch * explained)) as f32;
        if proxy_variance > 0.0 {
            let max_residual = vector::max_abs(residual);
            let max_factor = vector::max(log_bayes_factors);
            for (factor, r) in log_bayes_factors.iter_mut().zip(residual) {
                *factor += (max_factor - *factor) * proxy_variance
                    / (proxy_variance + (max_residual - r.abs()).powi(2));
            }
        }
    }
}

/// The correction for a solver that scores every configuration of causal variants against one τ²,
/// under z ~ N(Rb, τ²R).
///
/// That model overstates the differences between linked variants, and some of the many
/// configurations fit the panel's errors. So effects are shrunk and each causal variant is
/// penalised, both in proportion to the panel's fraction of τ². The constants were chosen on halves
/// of GEUVADIS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReferenceLdAdjustment {
    variance: f64,
    ridge: f64,
}

impl ReferenceLdAdjustment {
    /// The identity, for exact LD.
    pub const NONE: Self = Self { variance: 1.0, ridge: 0.0 };

    /// The adjustment at a locus whose effects have b′Rb = `explained`.
    pub fn new(noise: PanelNoise, explained: f64) -> Self {
        let variance = noise.compute_variance(explained);
        Self { variance, ridge: RIDGE_FACTOR * noise.rate() * compute_panel_fraction(variance) }
    }

    /// z / τ, which has unit noise.
    #[inline]
    pub fn adjust_score(&self, z: f64) -> f64 {
        z / self.variance.sqrt()
    }

    /// An effect's prior variance on the scale of [`adjust_score`](Self::adjust_score), shrunk.
    pub fn adjust_prior_variance(&self, prior_variance: f64) -> f64 {
        (self.variance / prior_variance + self.ridge).recip()
    }

    /// The amount to subtract from each variant's log prior odds.
    pub fn compute_log_prior_penalty(&self) -> f64 {
        compute_evidence_penalty(self.variance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_correlations_within_sampling_error_are_shrunk() {
        let mut fitted = [20.0, -12.0, 1.0, -1.0];
        PanelNoise::default().shrink_small_correlations(400.0, &mut fitted);
        assert_eq!(fitted, [20.0, -12.0, 1.0, -1.0]);
        let noise = PanelNoise { sampling: 1.0 / 400.0, mismatch: 0.0 };
        noise.shrink_small_correlations(400.0, &mut fitted);
        assert!(fitted[0] > 19.99 && fitted[1] < -11.98, "{fitted:?}");
        assert!(fitted[2] < 0.4 && fitted[3] == -fitted[2], "{fitted:?}");
    }
}
