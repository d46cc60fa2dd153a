//! Scores for a solver, from statistics with uneven sample sizes and imputation errors.
//!
//! A solver ranks the variants of a signal by z², which is right only if all were measured in the
//! same samples without error. So near each signal, the scores are replaced by those whose squares
//! give the likelihood of [`ProxyModel`], averaged over the unknown error rate.

use locuskit_numeric::log_space::log_sum_exp;
use locuskit_numeric::order::argmax;

use super::PanelNoise;
use super::errors::MeasurementErrors;
use super::precision::VariantPrecision;
use super::proxies::ProxyModel;
use super::selection::select_closest_variants;
use super::signals::{Lead, LocusScores};
use crate::Ld;

/// The r² with a lead from which a variant competes with it.
const MIN_PROXY_R2: f64 = 0.3;
/// The most proxies in one signal's likelihood.
const MAX_PROXIES: usize = 128;
/// The number of proxies from which the error rate is first estimated.
const PILOT_PROXIES: usize = 24;
/// With fewer, errors cannot be told from other signals.
const MIN_PILOT_PROXIES: usize = 10;
/// The rates of imputation error, 1 − r², that are averaged over with equal prior probabilities.
const ERROR_RATES: [f64; 5] = [0.0, 0.02, 0.06, 0.12, 0.25];
/// The error rate is taken as 0 unless that is less probable than this.
const MAX_EXACT_PROBABILITY: f64 = 0.1;
/// The same for a lead with few close proxies. Its other neighbours are weakly linked to it, so
/// that a weak signal among them resembles errors.
const MAX_SPARSE_EXACT_PROBABILITY: f64 = 0.001;
/// The factors on τ² that stand for misplaced leads while the error rate is first estimated.
const SIGNAL_INFLATIONS: [f64; 2] = [1.0, 5.0];
/// Pooling raises a score by at most this above the lead's prediction, so that a solver cannot
/// take the difference for another signal.
const MAX_POOLED_EXCESS: f64 = 2.0;

/// The posterior probability of each of the [`ERROR_RATES`].
fn normalise_likelihoods(log_likelihoods: [f64; ERROR_RATES.len()]) -> [f64; ERROR_RATES.len()] {
    let total = log_sum_exp(log_likelihoods);
    log_likelihoods.map(|log_likelihood| (log_likelihood - total).exp())
}

fn compute_mean_rate(probabilities: [f64; ERROR_RATES.len()]) -> f64 {
    probabilities.iter().zip(ERROR_RATES).map(|(probability, rate)| probability * rate).sum()
}

/// The rate of imputation error, from the closest proxies of the strongest variant. It is 0 if
/// they show none, or there is no signal.
pub(crate) fn estimate_error_rate(
    scores: &[f32],
    ld: &dyn Ld,
    precision: &VariantPrecision,
    noise: PanelNoise,
) -> f64 {
    let locus = LocusScores::new(scores, ld, precision, 0.0, noise);
    let Some(lead) = locus.fit.leads.first() else { return 0.0 };
    let proxies = select_closest_variants(&lead.column, PILOT_PROXIES, |j| !scores[j].is_nan());
    if proxies.len() < MIN_PILOT_PROXIES {
        return 0.0;
    }
    let model = ProxyModel::new(&locus, lead, &proxies, &[]);
    // Misplaced leads move the proxies along their LD, as a larger τ² does. Errors do not.
    let log_likelihoods = ERROR_RATES.map(|rate| {
        let evidence = SIGNAL_INFLATIONS
            .iter()
            .filter_map(|&inflation| model.evaluate_inflated(rate, inflation));
        log_sum_exp(evidence.map(|evidence| evidence.log_likelihood))
    });
    let weights = normalise_likelihoods(log_likelihoods);
    let is_sparse = f64::from(lead.column[proxies[MIN_PILOT_PROXIES - 1]]).powi(2) < MIN_PROXY_R2;
    let max_probability =
        if is_sparse { MAX_SPARSE_EXACT_PROBABILITY } else { MAX_EXACT_PROBABILITY };
    if weights[0] < max_probability { compute_mean_rate(weights) } else { 0.0 }
}

/// The corrected `scores`, and the errors that they allow for; `None` if they need no correction.
/// NaN marks an untyped variant.
pub(crate) fn correct_scores(
    scores: &[f32],
    ld: &dyn Ld,
    precision: &VariantPrecision,
    error_rate: f64,
    noise: PanelNoise,
) -> Option<(Vec<f32>, MeasurementErrors)> {
    if precision.is_uniform() && error_rate == 0.0 {
        return None;
    }
    let locus = LocusScores::new(scores, ld, precision, error_rate, noise);
    let signals = Vec::from_iter(locus.fit.leads.iter().map(|lead| locus.pool_proxies(lead)));

    // Away from the signals, a score keeps its residual, and gets the mean that the solver expects.
    let mut means = vec![0.0; scores.len()];
    for (lead, signal) in locus.fit.leads.iter().zip(&signals) {
        let effect = signal.as_ref().map_or(lead.effect, |signal| signal.effect);
        locuskit_numeric::vector::axpy(effect, &lead.column, &mut means);
    }
    let mut corrected =
        Vec::from_iter((0..scores.len()).map(|j| {
            scores[j] - precision.get_information(j).sqrt() * locus.fit.fitted[j] + means[j]
        }));
    for (lead, signal) in locus.fit.leads.iter().zip(&signals) {
        let Some(PooledSignal { effect, proxies, scores: pooled, .. }) = signal else { continue };
        for (index, &j) in proxies.iter().enumerate() {
            let predicted = effect * lead.column[j];
            let others = means[j] - predicted;
            // In the direction of the predicted effect.
            let unpooled = (corrected[j] - others) * predicted.signum();
            let limit = unpooled.max(predicted.abs() + MAX_POOLED_EXCESS as f32);
            let magnitude =
                pooled.get(index).map_or(predicted.abs().min(unpooled), |z| z.min(limit));
            corrected[j] = others + magnitude * predicted.signum();
        }
    }
    // The first signal has more proxies than the pilot estimate. Without one, errors go unseen.
    let first_rate = signals.first().and_then(|signal| Some(signal.as_ref()?.error_rate));
    let error_rate = first_rate.unwrap_or(error_rate.max(ERROR_RATES[1]));
    let LocusScores { rescaled, fit, .. } = locus;
    Some((
        corrected,
        MeasurementErrors {
            rescaled,
            fitted: fit.fitted,
            precision: precision.clone(),
            error_rate,
        },
    ))
}

/// One signal's scores, without the other signals' effects.
struct PooledSignal {
    /// The lead's pooled score.
    effect: f32,
    /// The variants that compete with the lead, closest first.
    proxies: Vec<usize>,
    /// The magnitudes of the pooled scores of the first [`MAX_PROXIES`] of them.
    scores: Vec<f32>,
    /// The posterior mean of the rate of imputation error.
    error_rate: f64,
}

impl LocusScores<'_> {
    /// `None` if the LD of the proxies is far from positive definite.
    fn pool_proxies(&self, lead: &Lead) -> Option<PooledSignal> {
        // A variant is a proxy of the lead that it is closest to.
        let proxies = select_closest_variants(&lead.column, usize::MAX, |j| {
            f64::from(lead.column[j]).powi(2) >= MIN_PROXY_R2
                && !self.rescaled[j].is_nan()
                && self.fit.leads.iter().all(|other| other.column[j].abs() <= lead.column[j].abs())
        });
        proxies.first()?;
        let model = ProxyModel::new(self, lead, &proxies[..proxies.len().min(MAX_PROXIES)], &[]);
        let rates =
            ERROR_RATES.iter().map(|&rate| model.evaluate(rate)).collect::<Option<Vec<_>>>()?;

        // Each proxy's log posterior probability, averaged over the rates.
        let halve_square = |z: &f64| 0.5 * z * z;
        let offsets = Vec::from_iter(rates.iter().map(|evidence| {
            evidence.log_likelihood - log_sum_exp(evidence.scores.iter().map(halve_square))
        }));
        let log_probabilities = Vec::from_iter((0..rates[0].scores.len()).map(|index| {
            let terms = rates.iter().zip(&offsets);
            log_sum_exp(terms.map(|(rate, offset)| offset + halve_square(&rate.scores[index])))
        }));
        let best = argmax(&log_probabilities)?;
        let likeliest = &rates[argmax(rates.iter().map(|rate| rate.log_likelihood))?];
        let max_square = likeliest.scores[best].powi(2);
        let scores = Vec::from_iter(log_probabilities.iter().map(|log_probability| {
            (max_square + 2.0 * (log_probability - log_probabilities[best])).max(0.0).sqrt() as f32
        }));
        let weights =
            normalise_likelihoods(std::array::from_fn(|index| rates[index].log_likelihood));
        let (effect, error_rate) = (scores[0].copysign(lead.effect), compute_mean_rate(weights));
        Some(PooledSignal { effect, proxies, scores, error_rate })
    }
}
