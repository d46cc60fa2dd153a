//! The coefficients of the additive terms, by Newton's method on the penalised gain.
//!
//! The tracks' coefficients have a Student-t prior whose scale is estimated by empirical Bayes, so
//! that many small coefficients are shrunk strongly and a large one only slightly.

use locuskit_numeric::vector::axpy;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::design::DesignMatrix;
use crate::linear_algebra::invert_matrix;
use crate::predictor::basis::{N_FIXED_TERMS, SUMMIT_TERMS};

const MAX_ITERATIONS: usize = 50;
/// The tracks' variances are then fixed, so that every step increases one objective.
const MAX_ADAPTIVE_ITERATIONS: usize = 10;
/// A step is large if its predicted increase is this many times the tolerance.
const LARGE_STEP: f64 = 20.0;
/// Iteration stops after a step whose predicted increase in the total penalised gain is below this.
const TOLERANCE: f64 = 0.05;
/// With many signals the tolerance is this times their number.
const TOLERANCE_PER_SIGNAL: f64 = 1e-4;
/// The number of background rows from which the information matrix is estimated.
const SAMPLE_SIZE: usize = 8_000;
/// The prior standard deviation of a fixed term's coefficient.
const PRIOR_SD: f64 = 0.5;
/// That of the slope in log distance, and of the proximity to summits.
const WIDE_PRIOR_SD: f64 = 1.0;
/// The degrees of freedom of the Student-t prior.
const PRIOR_DEGREES_OF_FREEDOM: f64 = 3.0;
/// The initial prior variance of a track's coefficient, and the centre of its hyperprior.
const INITIAL_VARIANCE: f64 = 0.04;
/// The weight of [`INITIAL_VARIANCE`] in the estimate of the scale, as a number of tracks.
const HYPERPRIOR_WEIGHT: f64 = 2.0;
/// The upper bound on a prior variance. With few signals the information matrix is nearly singular,
/// and unbounded variances diverge until the prior overflows.
const MAX_VARIANCE: f64 = 16.0;

/// Maximises over the ascending `terms`, starting from `start`, which the other terms keep. The
/// prior on the coefficients is centred on `centre`.
pub(super) fn fit_coefficients(
    design: &DesignMatrix,
    centre: &Array1<f64>,
    start: &Array1<f64>,
    terms: impl Iterator<Item = usize>,
) -> Array1<f64> {
    let terms = Vec::from_iter(terms.filter(|&term| !design.columns[term].is_zero()));
    let expand = |values: &Array1<f64>| {
        let mut all = Array1::zeros(start.len());
        for (&term, &value) in terms.iter().zip(values) {
            all[term] = value;
        }
        all
    };
    let initial = (start - centre).select(Axis(0), &terms);
    let (mut beta, mut penalty) = (initial.clone(), GaussianPenalty::new(&terms));
    let mut log_prior = design.compute_log_prior(start);
    let mut current = design.evaluate_prior(log_prior.clone());
    let tolerance = TOLERANCE.max(TOLERANCE_PER_SIGNAL * design.n_signals() as f64);
    let mut scatters: [Array2<f64>; 2] = Default::default();
    let mut is_stale = true;
    for iteration in 1..=MAX_ITERATIONS {
        // The information matrix is estimated from a sample of rows, and again only after a large
        // step. It affects only the rate of convergence and the tracks' variances.
        penalty.is_adaptive = is_stale && iteration <= MAX_ADAPTIVE_ITERATIONS;
        if is_stale {
            scatters = design.draw_samples(&current.expected_counts, SAMPLE_SIZE).map(|sample| {
                sample.compute_scatter(design.gather_terms(&terms, &sample.rows), &sample.groups)
            });
        }
        let gradient = design.compute_gradient(&terms, &current.expected_counts);
        // Far from the optimum the observed information may not be positive definite; the
        // complete-data information always is.
        let [complete, missing] = &scatters;
        let Some(target) = (penalty.maximise_quadratic(&(complete - missing), &gradient, &beta))
            .or_else(|| penalty.maximise_quadratic(complete, &gradient, &beta))
        else {
            break;
        };
        // Convergence is tested on the predicted increase, not the actual one: a step that
        // overshoots can increase the objective little while far from the maximum.
        let step = target - &beta;
        let predicted_increase = 0.5 * step.dot(&(gradient - &beta / &penalty.variances));
        let objective = current.gain - penalty.compute_value(&beta);
        let change = design.compute_log_prior(&expand(&step));
        // Backtracking line search.
        let accepted = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
            let next = design.evaluate_step(&log_prior, length, &change);
            let increase = next.gain - penalty.compute_value(&(&beta + length * &step)) - objective;
            (increase >= 0.5 * length * predicted_increase - TOLERANCE).then_some((length, next))
        });
        let Some((length, next)) = accepted else { break };
        is_stale = length < 1.0 || predicted_increase > LARGE_STEP * tolerance;
        axpy(length as f32, &change, &mut log_prior);
        (beta, current) = (beta + length * step, next);
        if predicted_increase < tolerance {
            break;
        }
    }
    start + expand(&(beta - initial))
}

/// The Gaussian penalty on the coefficients: each one's prior variance.
#[derive(Clone)]
struct GaussianPenalty {
    variances: Array1<f64>,
    /// The squared scale of the tracks' Student-t prior.
    scale: f64,
    /// The index of the first track's coefficient.
    first_track: usize,
    /// Whether the next step updates the tracks' variances.
    is_adaptive: bool,
}

impl GaussianPenalty {
    fn new(terms: &[usize]) -> Self {
        let get_variance = |&term: &usize| match term {
            N_FIXED_TERMS.. => INITIAL_VARIANCE,
            _ if term == 0 || term == SUMMIT_TERMS.start => WIDE_PRIOR_SD.powi(2),
            _ => PRIOR_SD.powi(2),
        };
        let first_track = terms.partition_point(|&term| term < N_FIXED_TERMS);
        Self {
            variances: terms.iter().map(get_variance).collect(),
            scale: INITIAL_VARIANCE,
            first_track,
            is_adaptive: true,
        }
    }

    fn compute_value(&self, beta: &Array1<f64>) -> f64 {
        0.5 * (beta * beta / &self.variances).sum()
    }

    /// The maximiser of the penalised quadratic approximation of the gain about `beta`. It also
    /// updates the tracks' variances. `None`, with no update, if the approximation has no maximum.
    fn maximise_quadratic(
        &mut self,
        information: &Array2<f64>,
        gradient: &Array1<f64>,
        beta: &Array1<f64>,
    ) -> Option<Array1<f64>> {
        let rhs = information.dot(beta) + gradient;
        let covariance = |penalty: &Self| {
            invert_matrix(information + &Array2::from_diag(&penalty.variances.mapv(f64::recip)))
        };
        let mut updated = self.clone();
        for _ in 0..if self.is_adaptive && beta.len() > self.first_track { 4 } else { 0 } {
            let covariance = covariance(&updated)?;
            updated.update_variances(&covariance.dot(&rhs), covariance.diag());
            // Where a track separates the signals perfectly, the information at `beta` is near 0.
            // Without this bound, its variance and then its coefficient would collapse.
            for k in self.first_track..beta.len() {
                let bound = beta[k].powi(2) / (PRIOR_DEGREES_OF_FREEDOM + 1.0);
                updated.variances[k] = updated.variances[k].max(bound.min(MAX_VARIANCE));
            }
        }
        let target = covariance(&updated)?.dot(&rhs);
        *self = updated;
        Some(target)
    }

    /// MacKay's (1992) update of the scale, then the variational update of each track's variance.
    fn update_variances(&mut self, mean: &Array1<f64>, posterior_variances: ArrayView1<'_, f64>) {
        let (mut squares, mut effective_parameters) =
            (INITIAL_VARIANCE * HYPERPRIOR_WEIGHT, HYPERPRIOR_WEIGHT);
        for k in self.first_track..mean.len() {
            squares += mean[k].powi(2) * self.scale / self.variances[k];
            effective_parameters += (1.0 - posterior_variances[k] / self.variances[k]).max(0.0);
        }
        self.scale = (squares / effective_parameters).min(MAX_VARIANCE);
        for k in self.first_track..mean.len() {
            let second_moment = mean[k].powi(2) + posterior_variances[k];
            self.variances[k] = ((PRIOR_DEGREES_OF_FREEDOM * self.scale + second_moment)
                / (PRIOR_DEGREES_OF_FREEDOM + 1.0))
                .min(MAX_VARIANCE);
        }
    }
}
