//! Loops over `f32` vectors that are written once and compiled for each instruction set.
//!
//! ```
//! use locuskit_numeric::{simd::Lanes, vectorised};
//!
//! let mut x = vec![0.0_f32; 37];
//! vectorised!(simd => for offset in Lanes::steps(simd, x.len()) {
//!     (Lanes::load(simd, &x[offset..]).exp() + 1.0).store(&mut x[offset..]);
//! });
//! assert_eq!(x, [2.0; 37]);
//! ```

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, Sub};

pub use pulp;
use pulp::Simd;

/// Runs the body with `simd` bound to the instruction set of [`get_arch`](crate::isa::get_arch).
/// Functions and closures that the body calls must be `#[inline(always)]` to share it.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        match $crate::isa::get_arch() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::pulp::Arch::V4($simd) => $simd.vectorize($crate::simd::into_fn_once(
                #[inline(always)]
                || $body,
            )),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::pulp::Arch::V3($simd) => $simd.vectorize($crate::simd::into_fn_once(
                #[inline(always)]
                || $body,
            )),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::pulp::Arch::Neon($simd) => $simd.vectorize($crate::simd::into_fn_once(
                #[inline(always)]
                || $body,
            )),
            _ => {
                let $simd = $crate::simd::pulp::Scalar::new();
                $crate::simd::run_scalar(|| $body)
            }
        }
    };
}

/// A loop over [`Lanes::steps`] whose body is compiled twice: for the whole registers, and for the
/// remainder. The first copy needs no bounds checks on slices that are known to have length `len`,
/// so trim them to it inside the [`vectorised`] body.
#[macro_export]
macro_rules! for_each_offset {
    ($simd:ident, $offset:ident in $len:expr => $body:block) => {{
        let (len, width) = ($len, $crate::simd::Lanes::width($simd));
        let mut $offset = 0;
        while $offset < len && len - $offset >= width {
            $body
            $offset += width;
        }
        if $offset < len $body
    }};
}

/// Makes a closure `FnOnce` alone. Otherwise it is called through a shim that may not be inlined,
/// which leaves the body without the vector instructions.
#[doc(hidden)]
#[inline(always)]
pub fn into_fn_once<T, F: FnOnce() -> T>(body: F) -> F {
    body
}

/// Keeps the scalar version of a [`vectorised`] body out of its caller.
#[doc(hidden)]
#[inline(never)]
pub fn run_scalar<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// One register of `f32`s, with arithmetic operators.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd>(pub S, pub S::f32s);

macro_rules! operator {
    ($trait:ident, $method:ident, $op:ident) => {
        impl<S: Simd> $trait for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$op(self.1, other.1))
            }
        }

        impl<S: Simd> $trait<f32> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.broadcast(other))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
operator!(Div, div, div_f32s);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd> Lanes<S> {
    /// The number of lanes.
    #[inline(always)]
    pub fn width(_: S) -> usize {
        S::F32_LANES
    }

    /// The start of each register's worth of a slice of length `len`.
    #[inline(always)]
    pub fn steps(_: S, len: usize) -> impl Iterator<Item = usize> {
        (0..len.div_ceil(S::F32_LANES)).map(|step| step * S::F32_LANES)
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    #[inline(always)]
    fn broadcast(self, value: f32) -> Self {
        Self::splat(self.0, value)
    }

    /// The first values of a slice, with 0 past its end.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32]) -> Self {
        match values.get(..S::F32_LANES) {
            Some(full) => Self(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(full))),
            None => Self(simd, simd.partial_load_f32s(values)),
        }
    }

    /// The first values of a slice, with `fill` past its end.
    #[inline(always)]
    pub fn load_or(simd: S, values: &[f32], fill: f32) -> Self {
        if values.len() >= S::F32_LANES {
            return Self::load(simd, values);
        }
        let inside = simd.mask_between_m32s(0, values.len() as u32).mask();
        Self(simd, simd.select_f32s(inside, simd.partial_load_f32s(values), simd.splat_f32s(fill)))
    }

    /// Writes to the start of a slice, as far as it reaches.
    #[inline(always)]
    pub fn store(self, out: &mut [f32]) {
        match out.get_mut(..S::F32_LANES) {
            Some(full) => full.copy_from_slice(bytemuck::cast_slice(&[self.1])),
            None => self.0.partial_store_f32s(out, self.1),
        }
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.1, factor.1, term.1))
    }

    /// The larger value in each lane.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.1))
    }

    /// The smaller value in each lane.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0, self.0.min_f32s(self.1, other.1))
    }

    /// Absolute values.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    /// Square roots.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    /// `yes` in the lanes where `self > limit`, and `no` in the others.
    #[inline(always)]
    pub fn if_above(self, limit: Self, yes: Self, no: Self) -> Self {
        Self(self.0, self.0.select_f32s(self.0.greater_than_f32s(self.1, limit.1), yes.1, no.1))
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        let mut sums = [0.0; 4];
        for (offset, &lane) in bytemuck::cast_slice::<_, f32>(&[self.1]).iter().enumerate() {
            sums[offset % 4] += f64::from(lane);
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    /// The largest lane.
    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.0.reduce_max_f32s(self.1)
    }

    /// [`exp`] of each lane.
    #[inline(always)]
    pub fn exp(self) -> Self {
        Self(self.0, exp(self.0, self.1))
    }

    /// [`ln`] of each lane.
    #[inline(always)]
    pub fn ln(self) -> Self {
        Self(self.0, ln(self.0, self.1))
    }

    /// 1 / (1 + e⁻ˣ) of each lane.
    #[inline(always)]
    pub fn logistic(self) -> Self {
        let zero = self.broadcast(0.0);
        let tail = (zero - self.abs()).exp();
        self.if_above(zero, self.broadcast(1.0), tail) / (tail + 1.0)
    }

    /// log(1 + eˣ) of each lane.
    #[inline(always)]
    pub fn softplus(self) -> Self {
        let zero = self.broadcast(0.0);
        let tail = (zero - self.abs()).exp();
        self.max(zero) + tail.if_above(self.broadcast(SERIES_THRESHOLD), (tail + 1.0).ln(), tail)
    }

    /// 1 − e⁻ˣ of each lane, for x ≥ 0. It is at least 1e-20, so its log is finite.
    #[inline(always)]
    pub fn exponential_cdf(self) -> Self {
        let direct = self.broadcast(1.0) - (self.broadcast(0.0) - self).exp();
        self.if_above(self.broadcast(SERIES_THRESHOLD), direct, self + 1e-20)
    }

    /// The polynomial with these coefficients, the highest power first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut value = self.broadcast(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            value = value.mul_add(self, self.broadcast(coefficient));
        }
        value
    }
}

/// Below this, the first term of a Taylor series replaces a sum with 1, which loses digits in
/// `f32`.
const SERIES_THRESHOLD: f32 = 1e-3;
/// Below this, [`exp`] is 0: a product of two results then stays clear of slow subnormals.
const EXP_FLOOR: f32 = -43.0;
/// Adding this leaves a number's nearest integer in the low bits of its mantissa.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// e^x to about 3e-7 of itself. It is 0 below x = −43, and stops growing at x = 88.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let x = Lanes(simd, x);
    let floor = x.broadcast(EXP_FLOOR);
    let clamped = x.max(floor).min(x.broadcast(88.0));
    let shifted = clamped.mul_add(x.broadcast(LOG2_E), x.broadcast(ROUNDER + 127.0));
    let remainder = (shifted - (ROUNDER + 127.0)).mul_add(x.broadcast(-LN_2), clamped);
    let power =
        simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(shifted.1), simd.splat_u32s(23));
    let taylor = remainder.polynomial([1. / 720., 1. / 120., 1. / 24., 1. / 6., 0.5, 1.0, 1.0]);
    x.if_above(floor, taylor * Lanes(simd, simd.transmute_f32s_u32s(power)), x.broadcast(0.0)).1
}

/// The natural log of a positive, normal x, to about 2e-7 of itself.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Split x into 2^k m, with m between √½ and √2.
    let lowest = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let bits =
        simd.add_u32s(simd.transmute_u32s_f32s(x), simd.splat_u32s(1_f32.to_bits() - lowest));
    let biased = simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(23));
    let k = simd.transmute_f32s_u32s(simd.or_u32s(biased, simd.splat_u32s(ROUNDER.to_bits())));
    let k = Lanes(simd, k) - (ROUNDER + 127.0);
    let m = simd.add_u32s(simd.and_u32s(bits, simd.splat_u32s(0x7f_ffff)), simd.splat_u32s(lowest));
    let m = Lanes(simd, simd.transmute_f32s_u32s(m));
    // ln m = 2 atanh t.
    let t = (m - 1.0) / (m + 1.0);
    k.mul_add(k.broadcast(LN_2), t * (t * t).polynomial([2. / 7., 2. / 5., 2. / 3., 2.0])).1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn compute_exp_and_ln<S: Simd>(simd: S, x: f32) -> [f64; 2] {
        let lanes = Lanes::splat(simd, x);
        [lanes.exp().largest(), lanes.abs().ln().largest()].map(f64::from)
    }

    fn compute_log_space_functions<S: Simd>(simd: S, x: f32) -> [f64; 3] {
        let lanes = Lanes::splat(simd, x);
        [lanes.logistic(), lanes.softplus(), lanes.abs().exponential_cdf()]
            .map(|result| result.largest().into())
    }

    proptest! {
        #[test]
        fn log_space_functions_match_std(x in prop_oneof![-40_f32..40.0, -0.01_f32..0.01]) {
            let exact = f64::from(x);
            let expected =
                [1.0 / (1.0 + (-exact).exp()), exact.exp().ln_1p(), -(-exact.abs()).exp_m1()];
            let actual = vectorised!(simd => compute_log_space_functions(simd, x));
            for (actual, expected) in actual.into_iter().zip(expected) {
                // The truncated series is off by at most SERIES_THRESHOLD / 2 of the value.
                prop_assert!((actual - expected).abs() <= 6e-4 * expected + 1e-19);
            }
        }

        #[test]
        fn exp_and_ln_match_std(x in -42.9_f32..87.0) {
            let (exact, log) = (f64::from(x).exp(), f64::from(x).abs().ln());
            for [exp, ln] in [vectorised!(simd => compute_exp_and_ln(simd, x)), compute_exp_and_ln(pulp::Scalar::new(), x)] {
                prop_assert!((exp / exact - 1.0).abs() < 3e-7 + 6e-8 * f64::from(x.abs()));
                prop_assert!((ln - log).abs() < 3e-7 * log.abs().max(1.0));
            }
        }
    }

    #[test]
    fn exp_of_minus_infinity_is_zero() {
        assert_eq!(vectorised!(simd => compute_exp_and_ln(simd, f32::NEG_INFINITY))[0], 0.0);
    }
}
