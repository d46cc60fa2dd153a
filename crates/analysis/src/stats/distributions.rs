//! Log tail probabilities of the beta and t distributions, which do not underflow, and their
//! quantiles.

/// The 97.5% quantile of the standard normal distribution.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// log Iₓ(a, b), by Lentz's method on the continued fraction of DLMF 8.17.22.
pub(super) fn log_beta_cdf(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        (-log_lower_tail(1.0 - x, b, a).exp()).ln_1p()
    } else {
        log_lower_tail(x, a, b)
    }
}

fn log_lower_tail(x: f64, a: f64, b: f64) -> f64 {
    let (mut fraction, mut c, mut d) = (1.0, 1.0, 0.0);
    for step in 1..100_000_u32 {
        let m = f64::from(step / 2);
        let term = match step % 2 {
            0 => m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m)),
            _ => -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0)),
        };
        (c, d) = (1.0 + term / c, (1.0 + term * d).recip());
        fraction *= c * d;
        if step % 2 == 1 && (c * d - 1.0_f64).abs() < 1e-14 {
            break;
        }
    }
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    a * x.ln() + b * (-x).ln_1p() - log_beta - (a * fraction).ln()
}

/// log P(|T| > |t|).
pub(super) fn log_t_tail(t: f64, degrees: f64) -> f64 {
    log_beta_cdf(degrees / (degrees + t * t), degrees / 2.0, 0.5)
}

/// The 97.5% quantile of the t distribution.
pub(super) fn compute_t_critical_value(degrees: f64) -> f64 {
    let excess = |log_t: f64| 0.05_f64.ln() - log_t_tail(log_t.exp(), degrees);
    find_root(excess, [Z_95.ln(), 20.0]).exp()
}

/// The root of the `increasing` function between `low` and `high`, by bisection.
pub(super) fn find_root(increasing: impl Fn(f64) -> f64, [mut low, mut high]: [f64; 2]) -> f64 {
    for _ in 0..40 {
        let middle = low.midpoint(high);
        *if increasing(middle) < 0.0 { &mut low } else { &mut high } = middle;
    }
    low.midpoint(high)
}

#[cfg(test)]
mod tests {
    #[test]
    fn t_tail_matches_r() {
        // log(2) + pt(-t, degrees, log.p = TRUE)
        for (t, degrees, expected) in
            [(60.0, 5_000.0, -1359.860028307), (2.0, 1e6, -3.090031220), (3.0, 1.5, -2.013296155)]
        {
            assert!((super::log_t_tail(t, degrees) - expected).abs() < 1e-7, "{t} on {degrees}");
        }
    }
}
