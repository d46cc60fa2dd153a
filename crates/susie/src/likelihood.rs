//! The single-effect regression (Wang et al. 2020, section 2.2), on the z scale.
//!
//! One variant j, chosen with probability πⱼ, has an effect b ~ N(0, V), and its residual score is
//! rⱼ ~ N(b, σ²). With the shrinkage s = V / (V + σ²), which lies in [0, 1),
//!
//! log BFⱼ = ½ log(1 − s) + ½ s rⱼ² / σ²,   αⱼ ∝ πⱼ BFⱼ,   E[b | j] = s rⱼ.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vector::{SUM_BLOCK, max_abs};
use locuskit_numeric::{for_each_offset, vectorised};

/// The number of steps in the grid from a shrinkage of 0 to the largest that can be optimal.
pub const GRID_STEPS: usize = 6;

/// The evidence log Σ πⱼ BFⱼ at one shrinkage, and its derivatives in the shrinkage.
#[derive(Clone, Copy, Debug, Default)]
pub struct EvidencePoint {
    pub shrinkage: f64,
    pub evidence: f64,
    pub slope: f64,
    pub curvature: f64,
    /// The sum of the weights that were written with this point.
    pub weight_sum: f64,
}

/// The evidence for one effect as a function of its shrinkage.
pub struct SingleEffectLikelihood<'a> {
    /// Each ½ rⱼ² / σ², minus the largest.
    relative_exponents: &'a [f32],
    max_exponent: f64,
    prior: &'a [f32],
}

impl<'a> SingleEffectLikelihood<'a> {
    pub fn new(
        residual: &[f32],
        variance: f64,
        prior: &'a [f32],
        relative_exponents: &'a mut [f32],
    ) -> Self {
        let (max_residual, scale) = (max_abs(residual), (0.5 / variance) as f32);
        vectorised!(_simd => compute_exponents(residual, max_residual, scale, relative_exponents));
        let max_residual = f64::from(max_residual);
        Self {
            relative_exponents,
            max_exponent: 0.5 * max_residual * max_residual / variance,
            prior,
        }
    }

    /// The point from Σ w, Σ w·x and Σ w·x², where x is the relative exponent.
    fn build_point(&self, shrinkage: f64, [weight_sum, first, second]: [f64; 3]) -> EvidencePoint {
        let (complement, mean) = (1.0 - shrinkage, first / weight_sum);
        EvidencePoint {
            shrinkage,
            evidence: 0.5 * complement.ln() + shrinkage * self.max_exponent + weight_sum.ln(),
            slope: self.max_exponent + mean - 0.5 / complement,
            curvature: second / weight_sum - mean * mean - 0.5 / (complement * complement),
            weight_sum,
        }
    }

    /// The largest rⱼ² / σ².
    pub fn max_chi_square(&self) -> f64 {
        2.0 * self.max_exponent
    }

    /// The evidence falls beyond this shrinkage.
    pub fn max_shrinkage(&self) -> f64 {
        1.0 - self.max_chi_square().recip()
    }

    /// The point at `shrinkage`. Sets `weights` in proportion to α.
    pub fn evaluate(&self, shrinkage: f64, weights: &mut [f32]) -> EvidencePoint {
        let blocks = self.relative_exponents.chunks(SUM_BLOCK).zip(self.prior.chunks(SUM_BLOCK));
        let mut moments = [0.0; 3];
        vectorised!(simd => for ((relative_exponents, prior), weights) in blocks.zip(weights.chunks_mut(SUM_BLOCK)) {
            let (len, shrinkage) = (relative_exponents.len(), shrinkage as f32);
            let (prior, weights) = (&prior[..len], &mut weights[..len]);
            let mut sums = [Lanes::splat(simd, 0.0); 3];
            for_each_offset!(simd, offset in len => {
                let exponent = Lanes::load(simd, &relative_exponents[offset..]);
                let weight = (exponent * shrinkage).exp() * Lanes::load(simd, &prior[offset..]);
                weight.store(&mut weights[offset..]);
                sums[0] += weight;
                sums[1] += weight * exponent;
                sums[2] = (weight * exponent).mul_add(exponent, sums[2]);
            });
            for (moment, sum) in moments.iter_mut().zip(sums) {
                *moment += sum.sum();
            }
        });
        self.build_point(shrinkage, moments)
    }

    /// The evidence and its slope at even steps from 0 to `max_shrinkage`, in one pass: the
    /// weights at each step are those of the step before, times one factor.
    pub fn evaluate_grid(&self) -> [EvidencePoint; GRID_STEPS + 1] {
        let step = self.max_shrinkage() / GRID_STEPS as f64;
        let mut moments = [[0.0; 3]; GRID_STEPS + 1];
        vectorised!(simd => {
            let mut sums = [[Lanes::splat(simd, 0.0); 2]; GRID_STEPS + 1];
            let (exponents, prior) = (self.relative_exponents, &self.prior[..self.relative_exponents.len()]);
            for_each_offset!(simd, offset in exponents.len() => {
                let exponent = Lanes::load(simd, &exponents[offset..]);
                let factor = (exponent * step as f32).exp();
                let mut weight = Lanes::load(simd, &prior[offset..]);
                for [weight_sum, first] in &mut sums {
                    *weight_sum += weight;
                    *first = weight.mul_add(exponent, *first);
                    weight = weight * factor;
                }
            });
            for (moments, [weight_sum, first]) in moments.iter_mut().zip(sums) {
                *moments = [weight_sum.sum(), first.sum(), f64::NAN];
            }
        });
        std::array::from_fn(|k| self.build_point(step * k as f64, moments[k]))
    }
}

#[inline(always)]
fn compute_exponents(residual: &[f32], max_residual: f32, scale: f32, exponents: &mut [f32]) {
    // The factored form avoids cancellation for the residuals near the maximum.
    for (exponent, r) in exponents.iter_mut().zip(residual) {
        *exponent = (r - max_residual) * (r + max_residual) * scale;
    }
}

/// log BFⱼ at one shrinkage and noise variance.
pub fn compute_log_bayes_factors(residual: &[f32], shrinkage: f64, variance: f64) -> Vec<f32> {
    let (base, scale) = (0.5 * (1.0 - shrinkage).ln() as f32, (0.5 * shrinkage / variance) as f32);
    residual.iter().map(|r| base + scale * r * r).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_and_derivatives_match_definition() {
        let residual: Vec<f32> = (0..37).map(|j| 4.0 * (j as f32).sin()).collect();
        let prior: Vec<f32> = (1..=37).map(|j| j as f32 / 703.0).collect();
        let (mut relative_exponents, mut weights) = ([0.0; 37], [0.0; 37]);
        for variance in [1.0, 1.7] {
            let likelihood =
                SingleEffectLikelihood::new(&residual, variance, &prior, &mut relative_exponents);
            let evidence = |s: f64| {
                let density = |r: f64, v: f64| (-0.5 * r * r / v).exp() / v.sqrt();
                let term = |j: usize| {
                    let r = f64::from(residual[j]);
                    f64::from(prior[j]) * density(r, variance / (1.0 - s)) / density(r, variance)
                };
                (0..37).map(term).sum::<f64>().ln()
            };
            for grid_point in likelihood.evaluate_grid() {
                let (s, h) = (grid_point.shrinkage, 1e-4);
                let [low, middle, high] = [s - h, s, s + h].map(evidence);
                let point = likelihood.evaluate(s, &mut weights);
                for point in [point, grid_point] {
                    assert!((point.evidence - middle).abs() < 1e-5);
                    assert!((point.slope - (high - low) / (2.0 * h)).abs() < 1e-4);
                }
                let factors = compute_log_bayes_factors(&residual, s, variance);
                let mean: f32 = factors.iter().zip(&prior).map(|(log, p)| p * log.exp()).sum();
                assert!((f64::from(mean.ln()) - middle).abs() < 1e-5);
                assert!((point.curvature - (high - 2.0 * middle + low) / (h * h)).abs() < 1e-2);
            }
        }
    }
}
