//! The paper's updates written out on the samples, and its ELBO summed from the definition.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Array3, Axis, s};
use statrs::distribution::Gamma;
use statrs::function::gamma::{digamma, ln_gamma};
use statrs::statistics::Distribution;

use crate::{SAMPLES, VARIANTS};

pub const K: usize = 4;
pub const PRIOR_ACTIVITY: f64 = 0.2;
const VAGUE_HYPERPARAMETER: f64 = 1e-10;

/// Studies run along the first axis of each array.
pub struct NaivePublishedFit {
    pub pip: Array2<f64>,
    pub activity: Array2<f64>,
    pub slab_variance: Array2<f64>,
    pub elbo: Vec<f64>,
}

/// E[log x] and the divergence from the vague prior, for a Gamma of this shape and mean.
fn compute_gamma_terms(shape: f64, mean: f64) -> (f64, f64) {
    let mean_log = digamma(shape) - (shape / mean).ln();
    let log_prior = VAGUE_HYPERPARAMETER * VAGUE_HYPERPARAMETER.ln()
        - ln_gamma(VAGUE_HYPERPARAMETER)
        + (VAGUE_HYPERPARAMETER - 1.0) * mean_log
        - VAGUE_HYPERPARAMETER * mean;
    (mean_log, -Gamma::new(shape, shape / mean).unwrap().entropy().unwrap() - log_prior)
}

fn compute_kl_divergence<'a>(q: impl IntoIterator<Item = &'a f64>, p: &[f64]) -> f64 {
    q.into_iter().zip(p).filter(|(q, _)| **q > 0.0).map(|(q, p)| q * (q / p).ln()).sum()
}

/// The fit after `sweeps` in each phase, in double precision and with no shortcut.
pub fn fit_naive_model(
    x: &Array2<f64>,
    y: &Array2<f64>,
    prior: &[f64],
    sweeps: usize,
    learn_noise: bool,
) -> NaivePublishedFit {
    let studies: Vec<(Array2<f64>, Array1<f64>)> = (y.columns().into_iter())
        .map(|y| {
            let observed: Vec<usize> = (0..SAMPLES).filter(|&i| !y[i].is_nan()).collect();
            let (x, y) = (x.select(Axis(0), &observed), y.select(Axis(0), &observed));
            (&x - x.mean_axis(Axis(0)).unwrap(), &y - y.mean().unwrap())
        })
        .collect();
    let d: Vec<Array1<f64>> = studies.iter().map(|(x, _)| x.pow2().sum_axis(Axis(0))).collect();
    let mut tau: Vec<f64> = studies.iter().map(|(_, y)| y.var(0.0).recip()).collect();
    let mut alpha = Array2::from_elem((K, VARIANTS), 1.0 / VARIANTS as f64);
    let (mut gamma, mut a) = (Array2::<f64>::ones((3, K)), Array2::from_elem((3, K), 10.0));
    let (mut m, mut v) =
        (Array3::<f64>::zeros((3, K, VARIANTS)), Array3::<f64>::ones((3, K, VARIANTS)));
    let mut fitted: Vec<Array2<f64>> =
        studies.iter().map(|(_, y)| Array2::zeros((K, y.len()))).collect();
    let mut elbo = Vec::new();
    for phase in (0..3 * sweeps).map(|sweep| sweep / sweeps) {
        for k in 0..K {
            let mut l = Array2::zeros((3, VARIANTS));
            for (t, (x, y)) in studies.iter().enumerate() {
                if phase > 0 {
                    let second =
                        alpha.row(k).dot(&(m.slice(s![t, k, ..]).pow2() + v.slice(s![t, k, ..])));
                    a[[t, k]] = 1.0 / (gamma[[t, k]] * second + (1.0 - gamma[[t, k]]) / a[[t, k]]);
                }
                let r = (y - fitted[t].sum_axis(Axis(0)) + fitted[t].row(k)).dot(x);
                for j in 0..VARIANTS {
                    let variance = 1.0 / (tau[t] * d[t][j] + a[[t, k]]);
                    (m[[t, k, j]], v[[t, k, j]]) = (variance * tau[t] * r[j], variance);
                    l[[t, j]] =
                        0.5 * m[[t, k, j]].powi(2) / variance + 0.5 * (variance * a[[t, k]]).ln();
                }
            }
            let weights = gamma.column(k).dot(&l).exp() * ndarray::aview1(prior);
            alpha.row_mut(k).assign(&(&weights / weights.sum()));
            for (t, (x, _)) in studies.iter().enumerate() {
                if phase > 1 {
                    gamma[[t, k]] = 1.0
                        / (1.0
                            + (1.0 / PRIOR_ACTIVITY - 1.0) * (-alpha.row(k).dot(&l.row(t))).exp());
                }
                let b = &alpha.row(k) * &m.slice(s![t, k, ..]) * gamma[[t, k]];
                fitted[t].row_mut(k).assign(&x.dot(&b));
            }
        }
        let mut bound =
            -alpha.rows().into_iter().map(|alpha| compute_kl_divergence(alpha, prior)).sum::<f64>();
        for (t, (_, y)) in studies.iter().enumerate() {
            let second = (m.index_axis(Axis(0), t).pow2() + v.index_axis(Axis(0), t)) * &alpha;
            let rss = (y - fitted[t].sum_axis(Axis(0))).pow2().sum() - fitted[t].pow2().sum()
                + gamma.row(t).dot(&second.dot(&d[t]));
            let n = y.len() as f64;
            if learn_noise {
                tau[t] = n / rss;
            }
            let (log_tau, kl_divergence) =
                compute_gamma_terms(if learn_noise { n / 2.0 } else { 1.0 }, tau[t]);
            bound += 0.5 * (n * (log_tau - TAU.ln()) - tau[t] * rss) - kl_divergence;
            for k in 0..K {
                let (a, activity) = (a[[t, k]], gamma[[t, k]]);
                let (log_a, kl_divergence) =
                    compute_gamma_terms(if phase > 0 { 0.5 } else { 1.0 }, a);
                // An inactive effect is N(0, 1 / a). The authors' entropies are ½ too large.
                let log_variance = activity * alpha.row(k).dot(&v.slice(s![t, k, ..]).ln())
                    - (1.0 - activity) * a.ln();
                let square = activity * second.row(k).sum() + (1.0 - activity) / a;
                bound += 0.5 * (log_a - a * square + log_variance + 1.0) + 0.5
                    - kl_divergence
                    - compute_kl_divergence(
                        &[activity, 1.0 - activity],
                        &[PRIOR_ACTIVITY, 1.0 - PRIOR_ACTIVITY],
                    );
            }
        }
        elbo.push(bound);
    }
    let pip = |(t, j)| 1.0 - (0..K).map(|k| 1.0 - alpha[[k, j]] * gamma[[t, k]]).product::<f64>();
    let pip = Array2::from_shape_fn((3, VARIANTS), pip);
    NaivePublishedFit { pip, activity: gamma, slab_variance: a.recip(), elbo }
}
