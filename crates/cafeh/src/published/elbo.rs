//! The Gamma factors of the approximation, and their terms of the ELBO.

use statrs::function::gamma::{digamma, ln_gamma};

/// The shape and the rate of the vague prior on every precision.
const VAGUE_HYPERPARAMETER: f64 = 1e-10;

/// The approximate posterior of a precision.
#[derive(Clone, Copy)]
pub(super) struct GammaPosterior {
    shape: f64,
    rate: f64,
}

impl GammaPosterior {
    /// The starting value, whose mean is 1 / `variance`.
    pub fn from_variance(variance: f64) -> Self {
        Self { shape: 1.0, rate: variance }
    }

    /// The posterior given `count` normal values whose squares have the expected sum `squares`.
    pub fn from_squares(count: f64, squares: f64) -> Self {
        Self {
            shape: VAGUE_HYPERPARAMETER + count / 2.0,
            rate: VAGUE_HYPERPARAMETER + squares / 2.0,
        }
    }

    pub fn mean(self) -> f64 {
        self.shape / self.rate
    }

    /// E[ln precision].
    pub fn mean_log(self) -> f64 {
        digamma(self.shape) - self.rate.ln()
    }

    /// The KL divergence from the prior.
    pub fn compute_kl_divergence(self) -> f64 {
        let Self { shape, rate } = self;
        (shape - VAGUE_HYPERPARAMETER) * digamma(shape) - ln_gamma(shape)
            + ln_gamma(VAGUE_HYPERPARAMETER)
            + VAGUE_HYPERPARAMETER * (rate / VAGUE_HYPERPARAMETER).ln()
            + shape * (VAGUE_HYPERPARAMETER - rate) / rate
    }
}

/// q ln(q / p), which is 0 at q = 0.
pub(super) fn compute_kl_term(q: f64, p: f64) -> f64 {
    if q > 0.0 { q * (q / p).ln() } else { 0.0 }
}
