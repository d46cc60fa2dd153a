//! Impurities, and the scores that rank splits by them.

use pulp::Simd;
use serde::{Deserialize, Serialize};

/// The impurity that splits reduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Criterion {
    /// 2q(1 − q) for a mean label q. On soft labels it ranks splits as squared error does.
    Gini,
    /// −q ln q − (1 − q) ln(1 − q).
    Entropy,
}

impl Criterion {
    pub(crate) fn compute_impurity(self, mean: f64) -> f64 {
        match self {
            Self::Gini => 2.0 * mean * (1.0 - mean),
            Self::Entropy => f64::from(compute_entropy(pulp::Scalar::new(), mean as f32)),
        }
    }
}

/// The sums over one child of a candidate split, in each lane.
#[derive(Clone, Copy)]
pub(crate) struct ChildSums<S: Simd> {
    pub weight: S::f32s,
    /// Σ weight × label. Its fixed-point scale differs from that of `weight`.
    pub positive: S::f32s,
}

/// Ranks the splits of one node: the lower the children's impurity, the higher the score. Scores
/// use no fused operation, so every instruction set gives the same bits.
pub(crate) trait SplitScore: Copy {
    fn evaluate<S: Simd>(self, simd: S, left: ChildSums<S>, right: ChildSums<S>) -> S::f32s;
}

#[derive(Clone, Copy)]
pub(crate) struct GiniScore;

impl SplitScore for GiniScore {
    /// The impurity decrease is proportional to w_l w_r (q_l − q_r)², at any fixed-point scale.
    #[inline(always)]
    fn evaluate<S: Simd>(self, simd: S, left: ChildSums<S>, right: ChildSums<S>) -> S::f32s {
        let contrast = simd.sub_f32s(
            simd.mul_f32s(left.positive, right.weight),
            simd.mul_f32s(right.positive, left.weight),
        );
        simd.div_f32s(simd.mul_f32s(contrast, contrast), simd.mul_f32s(left.weight, right.weight))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct EntropyScore {
    /// The unit of `positive`, in units of `weight`.
    pub positive_unit: f32,
}

impl EntropyScore {
    #[inline(always)]
    fn compute_weighted_entropy<S: Simd>(self, simd: S, child: ChildSums<S>) -> S::f32s {
        let positive = simd.mul_f32s(child.positive, simd.splat_f32s(self.positive_unit));
        simd.mul_f32s(child.weight, compute_entropy(simd, simd.div_f32s(positive, child.weight)))
    }
}

impl SplitScore for EntropyScore {
    #[inline(always)]
    fn evaluate<S: Simd>(self, simd: S, left: ChildSums<S>, right: ChildSums<S>) -> S::f32s {
        let (left, right) =
            (self.compute_weighted_entropy(simd, left), self.compute_weighted_entropy(simd, right));
        simd.neg_f32s(simd.add_f32s(left, right))
    }
}

#[inline(always)]
fn compute_entropy<S: Simd>(simd: S, mean: S::f32s) -> S::f32s {
    let one = simd.splat_f32s(1.0);
    // Rounding error can put a mean slightly above 1.
    let q = simd.min_f32s(mean, one);
    simd.neg_f32s(simd.add_f32s(x_ln_x(simd, q), x_ln_x(simd, simd.sub_f32s(one, q))))
}

/// x ln x for x in [0, 1], to about 1e-7.
#[inline(always)]
fn x_ln_x<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    const ONE: u32 = 1f32.to_bits();
    const SQRT_HALF: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_TO_23: f32 = (1 << 23) as f32;
    // x = 2^exponent × m with m in [√½, √2), and ln m = 2 artanh((m − 1) / (m + 1)).
    let bits = simd.add_u32s(simd.transmute_u32s_f32s(x), simd.splat_u32s(ONE - SQRT_HALF));
    let mantissa = simd.and_u32s(bits, simd.splat_u32s((1 << 23) - 1));
    let m = simd.transmute_f32s_u32s(simd.add_u32s(mantissa, simd.splat_u32s(SQRT_HALF)));
    let biased = simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(23));
    let biased =
        simd.transmute_f32s_u32s(simd.or_u32s(biased, simd.splat_u32s(TWO_TO_23.to_bits())));
    let exponent = simd.sub_f32s(biased, simd.splat_f32s(TWO_TO_23 + 127.0));

    let one = simd.splat_f32s(1.0);
    let s = simd.div_f32s(simd.sub_f32s(m, one), simd.add_f32s(m, one));
    let mut series = simd.splat_f32s(2.0 / 7.0);
    for term in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = simd.add_f32s(simd.mul_f32s(series, simd.mul_f32s(s, s)), simd.splat_f32s(term));
    }
    let exponent_term = simd.mul_f32s(exponent, simd.splat_f32s(std::f32::consts::LN_2));
    simd.mul_f32s(x, simd.add_f32s(exponent_term, simd.mul_f32s(s, series)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_matches_its_definition() {
        for step in 1..1000 {
            let q = f64::from(step) / 1000.0;
            let expected = -q * q.ln() - (1.0 - q) * (1.0 - q).ln();
            assert!((Criterion::Entropy.compute_impurity(q) - expected).abs() < 5e-7, "at {q}");
        }
        assert_eq!([0.0, 1.0, 1.001].map(|q| Criterion::Entropy.compute_impurity(q)), [0.0; 3]);
    }
}
