//! The empirical-Bayes prior variance of one effect: the shrinkage with the most evidence.

use crate::likelihood::{EvidencePoint, SingleEffectLikelihood};

/// Above this r² / σ², the local maximum next to `max_shrinkage` is global, so no grid is needed.
const STRONG_CHI_SQUARE: f64 = 50.0;

/// The best point, to within `precision` of its evidence, with `weights` set for it.
/// `None` if a prior variance of 0 is optimal. `previous` is a starting shrinkage, or 0.
pub fn maximise_evidence(
    likelihood: &SingleEffectLikelihood<'_>,
    previous: f64,
    precision: f64,
    weights: &mut [f32],
) -> Option<EvidencePoint> {
    let max_shrinkage = likelihood.max_shrinkage();
    if max_shrinkage <= 0.0 {
        return None;
    }
    if likelihood.max_chi_square() > STRONG_CHI_SQUARE {
        let start =
            if previous > 0.9 && previous < max_shrinkage { previous } else { max_shrinkage };
        let peak = find_local_maximum(likelihood, [0.0, max_shrinkage], start, precision, weights);
        return (peak.evidence > 0.0).then_some(peak);
    }

    // The evidence can have one peak for a diffuse effect and another for a sharp one.
    let grid = likelihood.evaluate_grid();
    let (mut best, mut last_evaluated) = (None::<EvidencePoint>, 0.0);
    for (low, high) in grid.iter().zip(&grid[1..]) {
        let falls = high.slope <= 0.0 || high.shrinkage >= max_shrinkage * (1.0 - 1e-9);
        let width = high.shrinkage - low.shrinkage;
        // Twice the tangent's rise, since the slope may grow before it falls.
        let upper_bound = low.evidence.max(high.evidence) + 2.0 * low.slope * width;
        if low.slope > 0.0 && falls && upper_bound > best.map_or(0.0, |best| best.evidence) {
            let bracket = [low.shrinkage, high.shrinkage];
            let start = if previous > bracket[0] && previous < bracket[1] {
                previous
            } else {
                bracket[0] + width * low.slope / (low.slope - high.slope.min(0.0))
            };
            let peak = find_local_maximum(likelihood, bracket, start, precision, weights);
            last_evaluated = peak.shrinkage;
            if peak.evidence > best.map_or(0.0, |best| best.evidence) {
                best = Some(peak);
            }
        }
    }
    best.map(|best| {
        if best.shrinkage == last_evaluated {
            best
        } else {
            likelihood.evaluate(best.shrinkage, weights)
        }
    })
}

/// The peak of ½ log(1 − s) plus a parabola, with the slope and curvature of `point`.
fn predict_maximum(EvidencePoint { shrinkage, slope, curvature, .. }: EvidencePoint) -> f64 {
    let complement = 1.0 - shrinkage;
    let quadratic = curvature + 0.5 / (complement * complement);
    let linear_term = slope + 0.5 / complement + quadratic * complement;
    1.0 - (linear_term + (linear_term * linear_term - 2.0 * quadratic).sqrt()).recip()
}

/// Newton's method inside a bracket, with the ½ log(1 − s) term kept exact.
fn find_local_maximum(
    likelihood: &SingleEffectLikelihood<'_>,
    [mut low, mut high]: [f64; 2],
    start: f64,
    precision: f64,
    weights: &mut [f32],
) -> EvidencePoint {
    let mut point = likelihood.evaluate(start, weights);
    for _ in 0..40 {
        let EvidencePoint { shrinkage, slope, curvature, .. } = point;
        if slope * slope < -2.0 * curvature * precision {
            break;
        }
        *(if slope > 0.0 { &mut low } else { &mut high }) = shrinkage;
        let next = predict_maximum(point);
        let next = if next > low && next < high { next } else { low.midpoint(high) };
        if (next - shrinkage).abs() < 1e-7 * (1.0 - shrinkage) {
            break;
        }
        point = likelihood.evaluate(next, weights);
    }
    point
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    fn compute_gap_to_grid_maximum(likelihood: &SingleEffectLikelihood<'_>) -> f64 {
        let mut weights = [0.0; 200];
        let actual =
            maximise_evidence(likelihood, 0.0, 1e-8, &mut weights).map_or(0.0, |p| p.evidence);
        let evaluate_at =
            |step| likelihood.evaluate(1.0 - 0.97_f64.powi(step), &mut weights).evidence;
        (0..300).map(evaluate_at).fold(0.0, f64::max) - actual
    }

    /// Bisection would hide a wrong step, at many times the cost.
    #[test]
    fn one_step_maximises_parabola_plus_log_term() {
        for (linear, quadratic, from) in [(8.0, 0.0, 0.3), (2.0, 3.0, 0.95), (1.0, 0.7, 0.2)] {
            let slope = |s: f64| linear + quadratic * s - 0.5 / (1.0 - s);
            let curvature = (slope(from + 1e-6) - slope(from - 1e-6)) / 2e-6;
            let point = EvidencePoint {
                shrinkage: from,
                slope: slope(from),
                curvature,
                ..EvidencePoint::default()
            };
            let peak = predict_maximum(point);
            assert!(slope(peak - 1e-4) > 0.0 && slope(peak + 1e-4) < 0.0, "{peak}");
        }
    }

    /// A likely variant with a modest score, and an unlikely one with a large score.
    #[test]
    fn global_maximum_and_its_weights_are_found_from_any_start() {
        let (residual, mut scratch, mut weights) = ([1.1, 5.0], [0.0; 2], [0.0; 2]);
        for rare_prior in (0..40).map(|step| 5e-6 * 1.15_f32.powi(step)) {
            let prior = [1.0 - rare_prior, rare_prior];
            let likelihood = SingleEffectLikelihood::new(&residual, 1.0, &prior, &mut scratch);
            let evaluate_at =
                |step| likelihood.evaluate(f64::from(step) / 1e3, &mut weights).evidence;
            let best = (0..1000).map(evaluate_at).fold(0.0, f64::max);
            for previous in [0.0, 0.17, 0.6, 0.93] {
                let actual = maximise_evidence(&likelihood, previous, 1e-8, &mut weights).unwrap();
                assert!(
                    actual.evidence > best - 1e-4,
                    "{rare_prior} {previous}: {actual:?}, not {best}"
                );
                assert!(
                    (f64::from(weights[0] + weights[1]) / actual.weight_sum - 1.0).abs() < 1e-5
                );
            }
        }
    }

    #[test]
    fn maximum_is_at_least_that_of_fine_grid() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(5);
        let (prior, mut scratch) = ([0.005; 200], [0.0; 200]);
        for case in 0..300 {
            let sd = rng.random_range(0.8..1.3);
            let mut residual = [0.0; 200].map(|_| sd * rng.sample::<f32, _>(StandardNormal));
            residual[0] = rng.random_range(2.0..if case % 3 == 0 { 20.0 } else { 5.0 });
            assert!(
                compute_gap_to_grid_maximum(&SingleEffectLikelihood::new(
                    &residual,
                    1.0,
                    &prior,
                    &mut scratch
                )) < 1e-3,
                "{case}"
            );
        }
    }
}
