//! The beta approximation to the null distribution of a window's smallest p-value (Ongen et al.
//! 2016).

use locuskit_numeric::tails::log_chi_square_1;
use statrs::function::gamma::digamma;

use crate::incomplete_beta::BetaDistribution;

const MAX_ITERATIONS: usize = 50;
/// The bound on the magnitude of the log of `scale`.
const MAX_LOG_SCALE: f64 = 3.0;

/// The null distribution of a window's largest χ² statistic, X: the p-value of `scale` · X is
/// distributed as Beta(`shape1`, `shape2`).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BetaApproximation {
    /// The factor that brings the moment estimate of `shape1` to 1. It corresponds to FastQTL's
    /// "true" degrees of freedom over the nominal ones.
    pub scale: f64,
    /// About 1.
    pub shape1: f64,
    /// The effective number of independent tests.
    pub shape2: f64,
}

impl BetaApproximation {
    /// Fits the largest χ² statistics of some permutations; `None` if they do not vary.
    pub fn fit(maxima: &[f32]) -> Option<Self> {
        let compute_p_values = |log_scale: f64| {
            let scale = log_scale.exp();
            let to_p_value = |&maximum: &f32| log_chi_square_1(scale * f64::from(maximum)).exp();
            Vec::from_iter(maxima.iter().map(to_p_value).map(|p| p.clamp(1e-300, 1.0 - 1e-9)))
        };
        // The secant method on log shape1, which is nearly linear in log scale.
        let (mut log_scale, mut p_values) = (0.0, compute_p_values(0.0));
        let (mut shapes, mut slope) = (estimate_shapes_by_moments(&p_values)?, -2.0);
        for _ in 0..MAX_ITERATIONS {
            let step = f64::clamp(-shapes[0].ln() / slope, -0.5, 0.5);
            if step.abs() < 1e-4 || f64::abs(log_scale + step) > MAX_LOG_SCALE {
                break;
            }
            let next_p_values = compute_p_values(log_scale + step);
            let Some(next_shapes) = estimate_shapes_by_moments(&next_p_values) else { break };
            slope = ((next_shapes[0] / shapes[0]).ln() / step).min(-0.1);
            (log_scale, p_values, shapes) = (log_scale + step, next_p_values, next_shapes);
        }
        let [shape1, shape2] = maximise_likelihood(&p_values, shapes);
        Some(Self { scale: log_scale.exp(), shape1, shape2 })
    }

    /// The natural log of the probability that the largest statistic exceeds `chi_square`.
    pub fn compute_log_p(&self, chi_square: f64) -> f64 {
        BetaDistribution::new(self.shape1, self.shape2)
            .compute_log_cdf(log_chi_square_1(self.scale * chi_square))
    }

    /// The nominal p-value of a lead variant whose adjusted p-value is `p_value`.
    pub fn compute_nominal_threshold(&self, p_value: f64) -> f64 {
        let (mut low, mut high) = (0.0_f64, 10_000.0);
        for _ in 0..40 {
            let middle = low.midpoint(high);
            *if self.compute_log_p(middle) > p_value.ln() { &mut low } else { &mut high } = middle;
        }
        log_chi_square_1(low).exp()
    }
}

fn compute_mean(values: &[f64], transform: impl Fn(f64) -> f64) -> f64 {
    values.iter().map(|&value| transform(value)).sum::<f64>() / values.len() as f64
}

fn estimate_shapes_by_moments(p_values: &[f64]) -> Option<[f64; 2]> {
    let mean = compute_mean(p_values, |p| p);
    let variance = compute_mean(p_values, |p| (p - mean).powi(2));
    let total = mean * (1.0 - mean) / variance - 1.0;
    (variance > 1e-8 * mean * mean && total > 0.0).then_some([mean * total, (1.0 - mean) * total])
}

/// Newton's method from `start`. Each step changes a shape by at most a factor of 2.
fn maximise_likelihood(p_values: &[f64], start: [f64; 2]) -> [f64; 2] {
    let mean_logs = [compute_mean(p_values, f64::ln), compute_mean(p_values, |p| (-p).ln_1p())];
    let trigamma = |x: f64| (digamma(x * 1.0001) - digamma(x * 0.9999)) / (x * 0.0002);
    let [mut a, mut b] = start;
    for _ in 0..MAX_ITERATIONS {
        let gradient_a = mean_logs[0] - digamma(a) + digamma(a + b);
        let gradient_b = mean_logs[1] - digamma(b) + digamma(a + b);
        let cross = trigamma(a + b);
        let (curvature_a, curvature_b) = (trigamma(a) - cross, trigamma(b) - cross);
        let determinant = curvature_a * curvature_b - cross * cross;
        let step_a = (curvature_b * gradient_a + cross * gradient_b) / determinant / a;
        let step_b = (cross * gradient_a + curvature_a * gradient_b) / determinant / b;
        let step_size = step_a.abs() + step_b.abs();
        if !step_size.is_finite() || step_size < 1e-7 {
            break;
        }
        (a, b) = (a * (1.0 + step_a.clamp(-0.5, 1.0)), b * (1.0 + step_b.clamp(-0.5, 1.0)));
    }
    [a, b]
}

#[cfg(test)]
mod tests {
    use locuskit_numeric::tails::z_from_log_p;

    use super::*;

    #[test]
    fn independent_tests_give_the_sidak_correction() {
        for test_count in [1.0, 30.0, 5_000.0] {
            // The quantiles of the smallest of `test_count` uniform p-values.
            let maxima = Vec::from_iter((0..4_000).map(|rank| {
                let p = 1.0 - ((f64::from(rank) + 0.5) / 4_000.0).powf(1.0 / test_count);
                z_from_log_p(p.ln()).powi(2) as f32
            }));
            let fit = BetaApproximation::fit(&maxima).unwrap();
            assert!((fit.shape2 / test_count - 1.0).abs() < 0.03, "{fit:?}");
            let expected = 1.0 - 0.99_f64.powf(1.0 / test_count);
            assert!((fit.compute_nominal_threshold(0.01) / expected - 1.0).abs() < 0.02);
        }
        assert_eq!(BetaApproximation::fit(&[3.0; 100]), None);
    }
}
