//! The tail of Σ gᵢ eᵢ, where each e is drawn from an observed distribution.
//!
//! With K the cumulant generating function of e, the log likelihood ratio of the exponentially
//! tilted distribution whose mean is s is sup_t [t s − Σ K(t gᵢ)]. For normal e and Σ g² = 1, that
//! is s² / 2. For a binary trait, it is the log likelihood ratio of a logistic regression.

use locuskit_numeric::vector;

/// K is tabulated at u = `GRID_SCALE` × sinh(k × `GRID_STEP`), for |k| up to `GRID_RADIUS`.
const GRID_SCALE: f64 = 0.1;
const GRID_STEP: f64 = 0.2;
const GRID_RADIUS: i32 = 28;
/// Values are pooled in bins of this width, in standard deviations.
const BIN_WIDTH: f32 = 0.05;
/// Weights are pooled in this many bins.
const WEIGHT_BINS: usize = 64;
const MAX_ITERATIONS: usize = 12;
/// The search ends when Newton's method predicts a smaller gain in the log likelihood ratio.
const MIN_GAIN: f64 = 1e-4;

/// The cumulant generating function of a distribution with mean 0 and variance 1.
pub(super) struct TiltedDistribution {
    /// u, K(u) and K′(u), by ascending u.
    knots: Vec<[f64; 3]>,
}

/// The count and the mean of the `values` in each occupied bin of this `width`.
fn pool_values(values: &[f32], width: impl Fn(f32) -> f32) -> Vec<[f64; 2]> {
    let min = vector::min(values);
    let range = vector::max(values) - min;
    let scale = width(range).max(f32::MIN_POSITIVE).recip();
    let mut bins = vec![[0.0; 2]; (range * scale) as usize + 1];
    for &value in values {
        let [count, sum] = &mut bins[((value - min) * scale) as usize];
        (*count, *sum) = (*count + 1.0, *sum + f64::from(value));
    }
    bins.into_iter().filter(|bin| bin[0] > 0.0).map(|[count, sum]| [count, sum / count]).collect()
}

impl TiltedDistribution {
    /// The distribution of `values`, which have mean 0 and variance 1.
    pub fn new(values: &[f32]) -> Self {
        let atoms = pool_values(values, |_| BIN_WIDTH);
        let knots = (-GRID_RADIUS..=GRID_RADIUS).map(|k| {
            let u = GRID_SCALE * (f64::from(k) * GRID_STEP).sinh();
            let offset = (u * atoms[0][1]).max(u * atoms[atoms.len() - 1][1]);
            let (mut total, mut moment) = (0.0, 0.0);
            for [count, value] in &atoms {
                let weight = count * (u * value - offset).exp();
                (total, moment) = (total + weight, moment + weight * value);
            }
            [u, offset + (total / values.len() as f64).ln(), moment / total]
        });
        Self { knots: knots.collect() }
    }

    /// K(u), K′(u) and K″(u), by cubic interpolation. Beyond the grid, K is linear.
    fn evaluate(&self, u: f64) -> [f64; 3] {
        let index = self.knots.partition_point(|knot| knot[0] < u);
        if index == 0 || index == self.knots.len() {
            let [end, value, slope] = self.knots[index.saturating_sub(1)];
            return [value + slope * (u - end), slope, 0.0];
        }
        let ([start, value, slope], [end, end_value, end_slope]) =
            (self.knots[index - 1], self.knots[index]);
        let (x, inverse_width) = (u - start, (end - start).recip());
        let secant = (end_value - value) * inverse_width;
        let quadratic = (3.0 * secant - 2.0 * slope - end_slope) * inverse_width;
        let cubic = (slope + end_slope - 2.0 * secant) * inverse_width * inverse_width;
        [
            value + x * (slope + x * (quadratic + x * cubic)),
            slope + x * (2.0 * quadratic + 3.0 * x * cubic),
            2.0 * quadratic + 6.0 * x * cubic,
        ]
    }

    /// The |z| of a normal score with the same likelihood ratio as Σ gᵢ eᵢ = `score`, where g is
    /// `weights`, which has norm 1. A result above |`score`| may be understated.
    pub fn compute_normal_equivalent(&self, weights: &[f32], score: f64) -> f64 {
        let weights = pool_values(weights, |range| range / WEIGHT_BINS as f32);
        // Newton's method on t / `score`, which is 1 for normal values. The objective is concave.
        let (mut low, mut high) = ((-4.0_f64).exp(), 3.0_f64.exp());
        let (mut ratio, mut best) = (1.0, 0.0_f64);
        for _ in 0..MAX_ITERATIONS {
            let (mut objective, mut slope, mut curvature) =
                (ratio * score * score, score * score, 0.0);
            for [count, weight] in &weights {
                let factor = score * weight;
                let [value, first, second] = self.evaluate(ratio * factor);
                objective -= count * value;
                slope -= count * factor * first;
                curvature += count * factor * factor * second;
            }
            best = best.max(objective);
            if slope * slope < 2.0 * MIN_GAIN * curvature {
                break;
            }
            *(if slope > 0.0 { &mut low } else { &mut high }) = ratio;
            let next = ratio + slope / curvature;
            ratio = if next > low && next < high { next } else { (low * high).sqrt() };
        }
        (2.0 * best).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With an intercept that is known, the log likelihood ratio has a closed form.
    #[test]
    fn binary_trait_gives_the_binomial_likelihood_ratio() {
        let (rate, carrier_count) = (0.05_f64, 10);
        let sd = (rate * (1.0 - rate)).sqrt();
        let values = Vec::from_iter((0..1000).map(|i| ((f64::from(i < 50) - rate) / sd) as f32));
        let weight = f64::from(carrier_count).sqrt().recip();
        let weights =
            Vec::from_iter((0..1000).map(|i| (f64::from(i < carrier_count) * weight) as f32));
        let distribution = TiltedDistribution::new(&values);
        for case_count in [3.0, 5.0, 9.0] {
            let fraction = case_count / f64::from(carrier_count);
            let divergence = fraction * (fraction / rate).ln()
                + (1.0 - fraction) * ((1.0 - fraction) / (1.0 - rate)).ln();
            let expected = (2.0 * f64::from(carrier_count) * divergence).sqrt();
            let score = (fraction - rate) / sd / weight;
            let actual = distribution.compute_normal_equivalent(&weights, score);
            assert!((actual - expected).abs() < 0.01, "{case_count}: {actual}, not {expected}");
        }
    }
}
