//! Tail probabilities as natural logs, which do not underflow.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::erf::erfc_inv;

use crate::log_space::log_add;

/// The |z| of p = 5e-8.
pub const GENOME_WIDE_Z: f64 = 5.451_310_5;
/// Below this log, a p-value is too near underflow for the inverse error function.
const MIN_DIRECT_LOG_P: f64 = -600.0;

/// log P(χ²₁ > x): the natural log of the two-sided p-value of z = √x, however small.
pub fn log_chi_square_1(x: f64) -> f64 {
    if x < 1_000.0 {
        libm::erfc((x / 2.0).sqrt()).ln()
    } else {
        // The asymptotic series of Mills' ratio.
        -0.5 * (x + (PI * x / 2.0).ln()) + (-1.0 / x + 3.0 / (x * x) - 15.0 / x.powi(3)).ln_1p()
    }
}

/// log P(χ² > x) for integer degrees of freedom, by the recurrence that raises them by two.
pub fn log_chi_square(x: f64, degrees: usize) -> f64 {
    let mut log_p = if degrees % 2 == 1 { log_chi_square_1(x) } else { -x / 2.0 };
    let (mut half, log_half_x) = (1.0 - (degrees % 2) as f64 / 2.0, (x / 2.0).ln());
    let mut log_term = half * log_half_x - x / 2.0 - libm::lgamma(half + 1.0);
    while 2.0 * half < degrees as f64 {
        log_p = log_add(log_p, log_term);
        half += 1.0;
        log_term += log_half_x - half.ln();
    }
    log_p.min(0.0)
}

/// The |z| whose two-sided p-value has this natural log, which is at most 0.
pub fn z_from_log_p(log_p: f64) -> f64 {
    if log_p > MIN_DIRECT_LOG_P {
        return SQRT_2 * erfc_inv(log_p.exp());
    }
    // p = sqrt(2/π) exp(−z²/2) (1 − 1/z² + 3/z⁴ − …) / z (Abramowitz and Stegun 26.2.12), solved
    // for the z² in the exponent. Each iteration gains three digits.
    let mut square = -2.0 * log_p;
    for _ in 0..4 {
        let series = 1.0 - (1.0 - 3.0 / square) / square;
        square = -2.0 * log_p - (PI / 2.0 * square).ln() + 2.0 * series.ln();
    }
    square.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_r() {
        // pchisq(x, degrees, lower.tail = FALSE, log.p = TRUE)
        for (x, degrees, expected) in [
            (0.0, 3, 0.0000000000),
            (3.0, 1, -2.4857327910),
            (999.0, 1, -503.1801672502),
            (2500.0, 1, -1254.1382139589),
            (7.0, 2, -3.5000000000),
            (60.0, 48, -2.1659069204),
            (4000.0, 5, -1988.8825792750),
        ] {
            assert!((log_chi_square(x, degrees) - expected).abs() < 1e-8, "{x} on {degrees}");
        }
    }
}
