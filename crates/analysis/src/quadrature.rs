//! Gauss–Legendre quadrature on [0, 1].

use std::f64::consts::PI;

/// The `n` nodes and weights that integrate polynomials of degree 2n − 1 exactly.
pub(crate) fn compute_gauss_legendre_rule(n: usize) -> impl Iterator<Item = (f64, f64)> {
    (0..n).map(move |i| {
        let mut x = (PI * (i as f64 + 0.75) / (n as f64 + 0.5)).cos();
        // Each Newton step doubles the number of correct digits.
        for _ in 0..5 {
            let (value, slope) = evaluate_legendre(n, x);
            x -= value / slope;
        }
        ((1.0 - x) / 2.0, 1.0 / ((1.0 - x * x) * evaluate_legendre(n, x).1.powi(2)))
    })
}

/// Pₙ(x) and its derivative.
fn evaluate_legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut previous, mut value) = (1.0, x);
    for k in (2..=n).map(|k| k as f64) {
        (previous, value) = (value, ((2.0 * k - 1.0) * x * value - (k - 1.0) * previous) / k);
    }
    (value, n as f64 * (x * value - previous) / (x * x - 1.0))
}
