//! Algorithm 1 of Wang et al. (2020) as printed: on samples, in double precision, with each prior
//! variance found on a grid and the ELBO summed from its definition.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2};

use crate::population::standardise_columns;

pub struct NaiveFit {
    pub pip: Vec<f64>,
    pub residual_variance: f64,
    pub elbo: f64,
}

#[derive(Clone)]
struct SingleEffect {
    alpha: Array1<f64>,
    /// The mean and variance of the effect, given its variant.
    mean: Array1<f64>,
    variance: f64,
    prior_variance: f64,
}

fn fit_single_effect(estimates: &Array1<f64>, noise: f64, prior: &Array1<f64>) -> SingleEffect {
    let log_density = |b: f64, variance: f64| -0.5 * (variance.ln() + b * b / variance);
    let weights = |prior_variance: f64| {
        estimates.mapv(|b| (log_density(b, prior_variance + noise) - log_density(b, noise)).exp())
            * prior
    };
    let (mut best, mut half_width) = (0.0, 12.0);
    for _ in 0..4 {
        let grid = (-30..=30).map(|step| best + half_width * f64::from(step) / 30.0);
        let scored = grid.map(|log_slab: f64| (log_slab, weights(log_slab.exp()).sum()));
        best = scored.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
        half_width /= 30.0;
    }
    let prior_variance = if weights(best.exp()).sum() > 1.0 { best.exp() } else { 0.0 };
    let shrinkage = prior_variance / (prior_variance + noise);
    SingleEffect {
        alpha: weights(prior_variance) / weights(prior_variance).sum(),
        mean: estimates * shrinkage,
        variance: shrinkage * noise,
        prior_variance,
    }
}

/// Fits `y`, scaled to unit variance, with σ² either estimated or held at 1.
pub fn fit_naive_ibss(
    x: &Array2<f64>,
    y: &Array1<f64>,
    prior: &[f64],
    n_effects: usize,
    estimates_variance: bool,
) -> NaiveFit {
    let (x, y, n) = (standardise_columns(x), (y - y.mean().unwrap()) / y.std(1.0), y.len() as f64);
    let prior = Array1::from(prior.to_vec());
    let mut effects = vec![fit_single_effect(&Array1::zeros(x.ncols()), 1.0, &prior); n_effects];
    let fitted = |effect: &SingleEffect| x.dot(&(&effect.alpha * &effect.mean));
    let (mut residual, mut noise, mut elbo) = (y, 1.0, f64::NEG_INFINITY);
    loop {
        let (mut variance_sum, mut divergence) = (0.0, 0.0);
        for effect in &mut effects {
            residual += &fitted(effect);
            *effect = fit_single_effect(&residual.dot(&x), noise, &prior);
            residual -= &fitted(effect);
            let SingleEffect { alpha, mean, variance, prior_variance } = &*effect;
            let square = alpha.dot(&mean.pow2()) + variance;
            variance_sum += square - fitted(effect).pow2().sum();
            if *prior_variance > 0.0 {
                let terms = alpha.iter().zip(&prior).filter(|(alpha, _)| **alpha > 0.0);
                divergence += terms.map(|(alpha, prior)| alpha * (alpha / prior).ln()).sum::<f64>()
                    + 0.5 * ((prior_variance / variance).ln() + square / prior_variance - 1.0);
            }
        }
        let squares = residual.dot(&residual) + variance_sum;
        let previous = std::mem::replace(
            &mut elbo,
            -0.5 * (n * (TAU * noise).ln() + squares / noise) - divergence,
        );
        if elbo - previous < 1e-7 {
            let active = || effects.iter().filter(|effect| effect.prior_variance > 0.0);
            let pip = |j| 1.0 - active().map(|effect| 1.0 - effect.alpha[j]).product::<f64>();
            return NaiveFit {
                pip: (0..x.ncols()).map(pip).collect(),
                residual_variance: noise,
                elbo,
            };
        }
        if estimates_variance {
            noise = squares / n;
        }
    }
}
