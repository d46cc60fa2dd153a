//! Estimators of the mismatch λ from the residuals of a fit.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::{vector, vectorised};

use super::PanelNoise;

/// Added to b′Rb in the moment estimator's denominator, which shrinks λ at loci with weak signals.
const EXPLAINED_OFFSET: f64 = 25.0;
/// Inflates the rate if the panel's size is unknown, since 1/B then gives it no lower bound.
const UNKNOWN_SIZE_INFLATION: f64 = 1.1;
const MAX_SCORING_ITERATIONS: usize = 30;

/// One effect's contribution to a fit.
#[derive(Clone, Copy, Debug)]
pub struct EffectFit<'a> {
    /// Rb.
    pub fitted: &'a [f32],
    /// b′Rb.
    pub explained: f64,
}

impl PanelNoise {
    /// Sets λ from `residual` = z − Rb, given the `effects` and b′Rb of their sum. Returns the
    /// relative change in τ².
    ///
    /// A fit absorbs the noise of the variants that it tags. With hⱼ = Πₗ (1 − r²ⱼₗ) over the
    /// effects, a squared residual has mean hⱼ + (1/B + λ) b′Rb hⱼ², as the variance of a sample
    /// correlation is proportional to (1 − r²)². Without h, each false effect would lower λ and
    /// admit more false effects.
    pub fn estimate_mismatch_by_moments<'a>(
        &mut self,
        residual: &[f32],
        effects: impl IntoIterator<Item = EffectFit<'a>>,
        explained: f64,
    ) -> f64 {
        let old_variance = self.compute_variance(explained);
        let mut untagged = vec![1.0_f32; residual.len()];
        for effect in effects {
            // τ² in the denominator discounts an effect that is itself mostly noise.
            let scale = (effect.explained.max(0.0) + old_variance).recip() as f32;
            vectorised!(_simd => for (untagged, fitted) in untagged.iter_mut().zip(effect.fitted) {
                *untagged *= (1.0 - scale * fitted * fitted).max(0.0);
            });
        }
        let null_squares: f64 = untagged.iter().map(|&h| f64::from(h)).sum();
        let squares_per_rate =
            (explained.max(0.0) + EXPLAINED_OFFSET) * vector::dot(&untagged, &untagged);
        let rate = ((vector::dot(residual, residual) - null_squares) / squares_per_rate).max(0.0);
        let rate = rate.min((rate * self.compute_typical_rate()).sqrt());
        let rate = if self.sampling > 0.0 { rate } else { rate * UNKNOWN_SIZE_INFLATION };
        let is_identifiable = explained > 1.0 && rate.is_finite();
        self.mismatch = if is_identifiable { (rate - self.sampling).max(0.0) } else { 0.0 };
        (self.compute_variance(explained) / old_variance - 1.0).abs()
    }

    /// Sets λ to its maximum-likelihood value under the per-variant τ²ⱼ, for `residual` = z − Rb.
    /// NaN residuals are skipped. A value under a tenth of its standard error is set to 0.
    pub fn estimate_mismatch_by_likelihood(
        &mut self,
        residual: &[f32],
        fitted: &[f32],
        explained: f64,
    ) {
        let explained = explained.max(0.0) as f32;
        let evaluate =
            |rate: f64| compute_score_and_information(rate as f32, residual, fitted, explained);
        let (score, initial_information) = evaluate(self.sampling);
        if score <= 0.0 || initial_information <= 0.0 {
            self.mismatch = 0.0;
            return;
        }
        // Fisher scoring: each step is a weighted regression of squared residuals on ξ.
        for _ in 0..MAX_SCORING_ITERATIONS {
            let (score, information) = evaluate(self.rate());
            let step = score / information;
            self.mismatch = (self.mismatch + step).max(0.0);
            if step.abs() < 1e-4 * self.rate() {
                break;
            }
        }
        if self.mismatch < 0.1 / initial_information.sqrt() {
            self.mismatch = 0.0;
        }
    }
}

/// The derivative of the log likelihood with respect to `rate`, and its Fisher information.
fn compute_score_and_information(
    rate: f32,
    residual: &[f32],
    fitted: &[f32],
    explained: f32,
) -> (f64, f64) {
    vectorised!(simd => {
        let zero = Lanes::splat(simd, 0.0);
        let (mut score, mut information) = (zero, zero);
        for offset in Lanes::steps(simd, residual.len()) {
            let residual = Lanes::load_or(simd, &residual[offset..], f32::NAN);
            let fitted = Lanes::load(simd, &fitted[offset..]);
            let xi = fitted * fitted + explained;
            let variance = xi * rate + 1.0;
            let (weight, square) = (xi / variance, residual * residual / variance);
            // The comparison is false only for NaN.
            score += square.if_above(zero - 1.0, weight * (square - 1.0), zero);
            information += square.if_above(zero - 1.0, weight * weight, zero);
        }
        (score.sum() / 2.0, information.sum() / 2.0)
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;
    use crate::LdOrigin;

    #[test]
    fn likelihood_estimate_recovers_simulated_mismatch() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let fitted: Vec<f32> = (0..20_000).map(|j| (j % 40) as f32 - 20.0).collect();
        for mismatch in [0.0, 0.02] {
            let sample_residual = |fitted: &f32| {
                let variance = 1.0 + (0.01 + mismatch) * (fitted * fitted + 400.0);
                variance.sqrt() * rng.sample::<f32, _>(StandardNormal)
            };
            let mut residual: Vec<f32> = fitted.iter().map(sample_residual).collect();
            residual[5] = f32::NAN;
            let mut noise =
                PanelNoise::from_origin(LdOrigin::Panel { samples: Some(100) }).unwrap();
            noise.estimate_mismatch_by_likelihood(&residual, &fitted, 400.0);
            assert!((noise.mismatch - f64::from(mismatch)).abs() < 0.001, "{noise:?}");
        }
    }

    #[test]
    fn moment_estimate_recovers_panel_size() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let mut sample_normal = || rng.sample::<f32, _>(StandardNormal);
        let (effect, samples) = (50.0, 200);
        let (mut fitted, mut residual) = (Vec::new(), Vec::new());
        for r in (0..4000).map(|j| (j % 100) as f32 / 100.0) {
            let noise_sd = (1.0 - r * r).sqrt();
            let x: Vec<f32> = (0..samples).map(|_| sample_normal()).collect();
            let y: Vec<f32> = x.iter().map(|x| r * x + noise_sd * sample_normal()).collect();
            let panel_r = vector::dot(&x, &y) / (vector::dot(&x, &x) * vector::dot(&y, &y)).sqrt();
            fitted.push(effect * panel_r as f32);
            residual.push(effect * (r - panel_r as f32) + noise_sd * sample_normal());
        }
        let mut noise = PanelNoise { sampling: 0.001, mismatch: 0.0 };
        let explained = f64::from(effect * effect);
        noise.estimate_mismatch_by_moments(
            &residual,
            [EffectFit { fitted: &fitted, explained }],
            explained,
        );
        assert!((noise.rate().recip() / f64::from(samples) - 1.0).abs() < 0.1, "{noise:?}");
    }
}
