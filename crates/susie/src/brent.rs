//! The prior variance as susieR finds it: Brent's method on its logarithm (Brent 1973, chapter 5),
//! with the interval and tolerance of R's `optim`. It can stop at a lower peak of the evidence.

use crate::likelihood::{EvidencePoint, SingleEffectLikelihood};

/// The interval of log V, where V is the variance of a standardised genotype's effect.
const LOG_VARIANCE_RANGE: [f64; 2] = [-30.0, 15.0];
/// The square root of the machine epsilon of `f64`.
const TOLERANCE: f64 = 1.490_116_119_384_765_6e-8;
/// (3 − √5) / 2.
const GOLDEN_SECTION: f64 = 0.381_966_011_250_105_1;
/// Under this exponent, the evidence comes from its Taylor series: single precision cannot resolve it.
const MAX_SERIES_EXPONENT: f64 = 0.01;
/// An interval of log V that is this narrow is within the rounding error of the evidence.
const MIN_INTERVAL: f64 = 1e-3;

/// The point that susieR chooses, with `weights` set for it; `None` if that is V = 0.
/// `variance_scale` converts V to the scale of the squared scores over their variance, and
/// `previous` is the effect's last shrinkage.
pub fn maximise_evidence_by_brent(
    likelihood: &SingleEffectLikelihood<'_>,
    variance_scale: f64,
    previous: f64,
    weights: &mut [f32],
) -> Option<EvidencePoint> {
    let null = likelihood.evaluate(0.0, weights);
    let mut compute_evidence = |shrinkage: f64| {
        if shrinkage * likelihood.max_chi_square() < MAX_SERIES_EXPONENT {
            shrinkage * (null.slope + 0.5 * shrinkage * null.curvature)
        } else {
            likelihood.evaluate(shrinkage, weights).evidence
        }
    };
    let to_shrinkage = |log_variance: f64| (1.0 + (-log_variance).exp() / variance_scale).recip();
    let found = to_shrinkage(minimise(|x| -compute_evidence(to_shrinkage(x))));
    let best = if compute_evidence(found) < compute_evidence(previous) { previous } else { found };
    (compute_evidence(best) > 0.0).then(|| likelihood.evaluate(best, weights))
}

/// A point and the objective there.
#[derive(Clone, Copy)]
struct Sample {
    x: f64,
    value: f64,
}

/// A local minimum in [`LOG_VARIANCE_RANGE`], by golden sections and parabolic steps.
fn minimise(mut objective: impl FnMut(f64) -> f64) -> f64 {
    let [mut low, mut high] = LOG_VARIANCE_RANGE;
    let x = low + GOLDEN_SECTION * (high - low);
    let [mut best, mut second, mut third] = [Sample { x, value: objective(x) }; 3];
    let (mut step, mut earlier_step) = (0.0_f64, 0.0_f64);
    while high - low > MIN_INTERVAL {
        let (middle, tolerance) = (low.midpoint(high), TOLERANCE * (best.x.abs() + 1.0 / 3.0));
        let near = (best.x - second.x) * (best.value - third.value);
        let far = (best.x - third.x) * (best.value - second.value);
        let parabolic =
            ((best.x - second.x) * near - (best.x - third.x) * far) / (2.0 * (far - near));
        // The comparisons are false where the three points define no parabola.
        if earlier_step.abs() > tolerance
            && parabolic.abs() < 0.5 * earlier_step.abs()
            && (low..high).contains(&(best.x + parabolic))
        {
            (earlier_step, step) = (step, parabolic);
        } else {
            earlier_step = if best.x < middle { high } else { low } - best.x;
            step = GOLDEN_SECTION * earlier_step;
        }
        let x = best.x + step.abs().max(0.2 * MIN_INTERVAL).copysign(step);
        let new = Sample { x, value: objective(x) };
        if new.value <= best.value {
            *(if x < best.x { &mut high } else { &mut low }) = best.x;
            (best, second, third) = (new, best, second);
        } else {
            *(if x < best.x { &mut low } else { &mut high }) = x;
            if new.value <= second.value || second.x == best.x {
                (second, third) = (new, second);
            } else if new.value <= third.value || third.x == best.x || third.x == second.x {
                third = new;
            }
        }
    }
    best.x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minimum_of_a_unimodal_function_is_found() {
        for expected in [-29.0, -7.3, 0.0, 12.0] {
            let actual = minimise(|x: f64| (0.3 * (x - expected)).cosh());
            assert!((actual - expected).abs() < MIN_INTERVAL, "{actual}, not {expected}");
        }
    }
}
