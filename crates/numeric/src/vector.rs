//! Vector arithmetic: `f32` in bulk, `f64` in sums. Slices that go together have one length.

use pulp::Simd;

use crate::simd::Lanes;
use crate::{for_each_offset, vectorised};

/// Sums move from `f32` to `f64` after this many terms.
pub const SUM_BLOCK: usize = 1024;

/// The log of a weight of 0, kept finite so that differences of logs stay defined.
pub const FINITE_LOG_ZERO: f32 = -1e30;

/// Σ a·b.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    assert_eq!(a.len(), b.len());
    vectorised!(simd => {
        let mut total = 0.0;
        for (a, b) in a.chunks(SUM_BLOCK).zip(b.chunks(SUM_BLOCK)) {
            total += dot_of_block(simd, a, b);
        }
        total
    })
}

#[inline(always)]
fn dot_of_block<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f64 {
    // Several sums, so that no addition waits for the last.
    let mut sums = [Lanes::splat(simd, 0.0); 4];
    let [(a_runs, a_rest), (b_runs, b_rest)] = [a, b].map(S::as_simd_f32s);
    let [(a_fours, a_ones), (b_fours, b_ones)] = [a_runs, b_runs].map(<[_]>::as_chunks::<4>);
    for (a, b) in a_fours.iter().zip(b_fours) {
        for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum = Lanes(simd, a).mul_add(Lanes(simd, b), *sum);
        }
    }
    for (&a, &b) in a_ones.iter().zip(b_ones) {
        sums[0] += Lanes(simd, a) * Lanes(simd, b);
    }
    if !a_rest.is_empty() {
        sums[1] += Lanes::load(simd, a_rest) * Lanes::load(simd, b_rest);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

/// Σ x.
pub fn sum(x: &[f32]) -> f64 {
    vectorised!(simd => {
        let mut total = 0.0;
        for block in x.chunks(SUM_BLOCK) {
            let mut sum = Lanes::splat(simd, 0.0);
            for offset in Lanes::steps(simd, block.len()) {
                sum += Lanes::load(simd, &block[offset..]);
            }
            total += sum.sum();
        }
        total
    })
}

/// y += a·x.
pub fn axpy(a: f32, x: &[f32], y: &mut [f32]) {
    assert_eq!(x.len(), y.len());
    vectorised!(_simd => add_scaled(a, x, y));
}

/// As a function of its own, this has `a` in a register: a closure would reload it after each store.
#[inline(always)]
fn add_scaled(a: f32, x: &[f32], y: &mut [f32]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

/// The largest value; −∞ for none.
pub fn max(x: &[f32]) -> f32 {
    find_signed_maximum(x, 1.0)
}

/// The smallest value; ∞ for none.
pub fn min(x: &[f32]) -> f32 {
    -find_signed_maximum(x, -1.0)
}

fn find_signed_maximum(x: &[f32], sign: f32) -> f32 {
    vectorised!(simd => {
        let mut best = Lanes::splat(simd, f32::NEG_INFINITY);
        for offset in Lanes::steps(simd, x.len()) {
            best = best.max(Lanes::load_or(simd, &x[offset..], sign * f32::NEG_INFINITY) * sign);
        }
        best.largest()
    })
}

/// The largest absolute value, skipping NaN; 0 if there is no other value.
pub fn max_abs(x: &[f32]) -> f32 {
    vectorised!(simd => {
        let zero = Lanes::splat(simd, 0.0);
        let mut best = zero;
        for_each_offset!(simd, offset in x.len() => {
            let magnitude = Lanes::load(simd, &x[offset..]).abs();
            best = best.max(magnitude.if_above(zero, magnitude, zero));
        });
        best.largest()
    })
}

/// [`order::argmax`](crate::order::argmax) with vector instructions, for values that are not NaN.
/// It is 0 for an empty slice.
pub fn argmax(x: &[f32]) -> usize {
    const CHUNK_LENGTH: usize = 32;
    let maximum = max(x);
    // A test of a whole chunk has no early exit, so it is vectorised.
    let has_maximum = |chunk: &[f32]| chunk.iter().fold(false, |any, &x| any | (x == maximum));
    let start = CHUNK_LENGTH * x.chunks(CHUNK_LENGTH).position(has_maximum).unwrap_or(0);
    start + x[start..].iter().position(|&x| x == maximum).unwrap_or(0)
}

/// log Σ exp(x).
pub fn log_sum_exp(x: &[f32]) -> f64 {
    softmax(&mut x.to_vec())
}

/// Turns log weights into weights in units of exp(`log_unit`), and returns their sum. With a unit
/// of 0, all are 0.
pub fn exp_relative(x: &mut [f32], log_unit: f32) -> f64 {
    if log_unit == f32::NEG_INFINITY {
        x.fill(0.0);
        return 0.0;
    }
    vectorised!(simd => {
        let mut total = 0.0;
        for block in x.chunks_mut(SUM_BLOCK) {
            let mut sum = Lanes::splat(simd, 0.0);
            for offset in Lanes::steps(simd, block.len()) {
                let log = Lanes::load_or(simd, &block[offset..], f32::NEG_INFINITY);
                let weight = (log - log_unit).exp();
                weight.store(&mut block[offset..]);
                sum += weight;
            }
            total += sum.sum();
        }
        total
    })
}

/// Turns log weights into probabilities, and returns log Σ exp(x). With no weight, all are 0.
pub fn softmax(x: &mut [f32]) -> f64 {
    let maximum = max(x);
    let total = exp_relative(x, maximum);
    let inverse = total.max(1.0).recip() as f32;
    vectorised!(_simd => x.iter_mut().for_each(|x| *x *= inverse));
    f64::from(maximum) + total.ln()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn kernels_match_scalar_arithmetic(
            pairs in prop::collection::vec((-30_f32..30.0, -1_f32..1.0), 1..2500)
        ) {
            let (x, y): (Vec<f32>, Vec<f32>) = pairs.iter().copied().unzip();
            let products = pairs.iter().map(|&(x, y)| f64::from(x) * f64::from(y));
            let size: f64 = products.clone().map(f64::abs).sum();
            prop_assert!((dot(&x, &y) - products.sum::<f64>()).abs() <= 1e-6 * size);

            let expected: f64 = y.iter().map(|&y| f64::from(y)).sum();
            prop_assert!((sum(&y) - expected).abs() <= 1e-6 * y.len() as f64);

            prop_assert_eq!(Some(argmax(&x)), crate::order::argmax(&x));

            prop_assert_eq!(min(&x), x.iter().copied().fold(f32::INFINITY, f32::min));

            let with_nan: Vec<f32> =
                pairs.iter().map(|&(x, y)| if y > 0.5 { f32::NAN } else { x }).collect();
            let expected = with_nan.iter().fold(0.0_f32, |max, x| max.max(x.abs()));
            prop_assert_eq!(max_abs(&with_nan), expected);

            let mut sum = y.clone();
            axpy(0.5, &x, &mut sum);
            prop_assert!(pairs.iter().zip(sum).all(|((x, y), sum)| sum == y + 0.5 * x));

            let total: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
            prop_assert!((log_sum_exp(&x) - total.ln()).abs() < 1e-5);
            let mut shares = x.clone();
            softmax(&mut shares);
            for (x, share) in x.into_iter().zip(shares) {
                prop_assert!((f64::from(share) - f64::from(x).exp() / total).abs() < 1e-6);
            }
        }
    }
}
