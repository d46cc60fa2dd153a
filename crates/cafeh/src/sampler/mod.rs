//! Markov chain Monte Carlo for the default model.

mod activity;
mod birth;
mod chain;
pub(crate) mod conditional;
mod division;
mod family;
mod location;
mod random;
mod relocation;
mod specific;
mod split;
pub(crate) mod state;
pub(crate) mod target;
#[cfg(test)]
mod tests;
pub(crate) mod totals;

use std::ops::ControlFlow;

use locuskit_kernels::interrupt;
use locuskit_numeric::vector;
use ndarray::{Array2, ArrayView1, Zip};
use rand::SeedableRng;

use self::chain::Chain;
use self::random::Generator;
use self::state::State;
use self::target::Target;
use self::totals::Totals;
use crate::likelihood::{InitialSignal, Likelihood};
use crate::prior::effects::EffectClass;
use crate::prior::hyperparameters::MAX_SPECIFIC_STUDIES;
use crate::{Diagnostics, Sweep};

/// A chain starts with a signal active in the studies where its score is at least this.
const MIN_INITIAL_SCORE: f32 = 3.0;
/// Every second chain starts without the signals whose χ² over those studies is under this.
const MIN_CERTAIN_CHI_SQUARE: f32 = 30.0;
/// The excess of a χ² over its mean and standard deviation from which a lead is not noise.
const MIN_EXCESS_CHI_SQUARE: f32 = 20.0;
/// A probability is left out of the diagnostics if it is under this.
const MIN_DIAGNOSED_PROBABILITY: f32 = 0.1;

/// How long the chains run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub(crate) chain_count: usize,
    /// The iterations of each chain that are discarded.
    pub(crate) burn_in_length: usize,
    /// The iterations of each chain in a sweep.
    pub(crate) sweep_length: usize,
    pub(crate) min_sweeps: usize,
    pub(crate) max_sweeps: usize,
    pub(crate) tolerance: f64,
    /// The draws are thinned to stay within this number.
    pub(crate) max_draw_count: usize,
    pub(crate) seed: u64,
}

pub(crate) struct Samples {
    /// Studies × candidates.
    pub(crate) pip: Array2<f32>,
    pub(crate) p_any: Array2<f32>,
    /// Evenly spaced iterations, each with the state of every chain in order.
    pub(crate) draws: Vec<State>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) sweep_count: usize,
    pub(crate) is_converged: bool,
}

/// Whether `scores` stand out from correlated noise. The stepwise regression takes the studies as
/// independent, so it also selects peaks of their common noise. A chain must not start on one: given
/// the other studies' effects, each study then seems to need its own, so it would seldom leave.
fn exceeds_common_noise(likelihood: &Likelihood, scores: &[f32]) -> bool {
    let Some(precision) = &likelihood.precision else { return true };
    let (vector, count) = (ArrayView1::from(scores), scores.len() as f32);
    let excess = vector.dot(&precision.dot(&vector)) - count;
    excess > MIN_EXCESS_CHI_SQUARE + (2.0 * count).sqrt()
        || vector::max_abs(scores).powi(2) > MIN_CERTAIN_CHI_SQUARE
}

fn create_initial_state(
    target: &Target<'_>,
    signals: &[InitialSignal],
    min_chi_square: f32,
) -> State {
    let mut state = State::new(target.likelihood.study_count());
    for InitialSignal { variant, scores } in signals {
        let min_score = vector::max_abs(scores).clamp(f32::MIN_POSITIVE, MIN_INITIAL_SCORE);
        let active = scores.iter().enumerate().filter(|(_, score)| score.abs() >= min_score);
        let chi_square: f32 = active.clone().map(|(_, score)| score * score).sum();
        if chi_square > min_chi_square
            && exceeds_common_noise(target.likelihood, scores)
            && !state.is_occupied(*variant)
            && state.len() < target.max_signal_count
        {
            let signal = state.push(*variant);
            for (study, &score) in active {
                state.set_class(
                    signal,
                    study,
                    target.get_kind(study),
                    Some(EffectClass::find_closest(score)),
                );
                state.set_effect(signal, study, score);
            }
        }
    }
    state
}

/// Runs every move. An iteration has its own random numbers, so that two runs on nearly equal data
/// that make one different choice soon agree again.
fn iterate(chain: &mut Chain<'_>, seed: u64) {
    chain.rng = Generator::seed_from_u64(seed);
    chain.update_activities();
    chain.update_locations();
    chain.update_families();
    chain.propose_relocation();
    let study_count = chain.target.likelihood.study_count();
    for _ in 0..1 + study_count.min(MAX_SPECIFIC_STUDIES) / 6 {
        chain.propose_specific_birth_or_death();
    }
    for _ in 0..2 {
        chain.propose_division_or_fusion();
        chain.propose_birth_or_death();
    }
    // With few studies, most signals have nothing to split, and a proposal costs little.
    for _ in 0..4 + 24 / study_count {
        chain.propose_split_or_merge();
    }
}

/// The mean over chains of `totals` ÷ `iteration_count`, and the variance of the chains' means.
fn compute_moments(totals: &[Array2<f32>], iteration_count: usize) -> [Array2<f32>; 2] {
    let [mut mean, mut variance] = [(); 2].map(|()| Array2::<f32>::zeros(totals[0].dim()));
    let (scale, count) = ((iteration_count as f32).recip(), totals.len() as f32);
    for chain in totals {
        mean.scaled_add(scale / count, chain);
    }
    for chain in totals {
        Zip::from(&mut variance).and(&mean).and(chain).for_each(|variance, mean, total| {
            *variance += (total * scale - mean).powi(2) / (count - 1.0);
        });
    }
    [mean, variance]
}

fn summarise_chains(
    chains: &[Chain<'_>],
    iteration_count: usize,
) -> ([Array2<f32>; 2], Diagnostics) {
    let [pip, p_any] = [Totals::compute_pips, Totals::compute_p_any].map(|compute_totals| {
        let totals = Vec::from_iter(chains.iter().map(|chain| compute_totals(&chain.totals)));
        compute_moments(&totals, iteration_count)
    });
    let (mut max_variance, mut max_share) = (0.0_f32, 0.0_f32);
    for [means, variances] in [&pip, &p_any] {
        let (mut sum, mut count) = (0.0, 0.0_f32);
        for (mean, &variance) in
            means.iter().zip(variances).filter(|(mean, _)| **mean >= MIN_DIAGNOSED_PROBABILITY)
        {
            (sum, count) = (sum + variance, count + 1.0);
            if *mean <= 1.0 - MIN_DIAGNOSED_PROBABILITY {
                // An indicator's variance is p(1 − p), of which this share is between the chains.
                max_share = max_share.max(variance / (mean * (1.0 - mean)));
            }
        }
        max_variance = max_variance.max(sum / count.max(1.0));
    }
    let diagnostics = Diagnostics {
        standard_error: (f64::from(max_variance) / chains.len() as f64).sqrt(),
        r_hat: (1.0 - f64::from(max_share)).max(1e-6).sqrt().recip(),
        chain_count: chains.len(),
        iteration_count,
    };
    ([pip, p_any].map(|[means, _]| means.mapv_into(|mean| mean.clamp(0.0, 1.0))), diagnostics)
}

/// Runs the chains from `start` until they meet the tolerance, or `on_sweep` breaks.
pub(crate) fn sample(
    target: &Target<'_>,
    start: &[InitialSignal],
    schedule: &Schedule,
    on_sweep: &mut dyn FnMut(Sweep) -> ControlFlow<()>,
) -> Samples {
    let create_chain = |index: usize| {
        let min_chi_square = if index.is_multiple_of(2) { 0.0 } else { MIN_CERTAIN_CHI_SQUARE };
        Chain::new(target, create_initial_state(target, start, min_chi_square))
    };
    let mut chains = Vec::from_iter((0..schedule.chain_count).map(create_chain));
    let mut seed = schedule.seed << 40;
    let mut advance = |chain: &mut Chain<'_>| {
        seed = seed.wrapping_add(1);
        iterate(chain, seed);
    };
    for chain in &mut chains {
        interrupt::unwind_if_requested();
        for _ in 0..schedule.burn_in_length {
            advance(chain);
        }
        chain.totals.clear();
    }

    let (mut draws, mut stride, mut iteration_count) = (Vec::<Vec<State>>::new(), 1, 0_usize);
    // The sum over sweeps of the squared standard error, each scaled to the length of one sweep.
    let mut variance_sum = 0.0;
    loop {
        for _ in 0..schedule.sweep_length {
            interrupt::unwind_if_requested();
            for chain in &mut chains {
                advance(chain);
            }
            iteration_count += 1;
            if iteration_count.is_multiple_of(stride) {
                draws.push(chains.iter().map(|chain| chain.state.clone()).collect());
            }
            if draws.len() * chains.len() > schedule.max_draw_count {
                draws = draws.into_iter().skip(1).step_by(2).collect();
                stride *= 2;
            }
        }
        let ([pip, p_any], mut diagnostics) = summarise_chains(&chains, iteration_count);
        let number = iteration_count / schedule.sweep_length;
        // A few chains often agree by chance, so the earlier sweeps' estimates set a floor.
        variance_sum += diagnostics.standard_error.powi(2) * number as f64;
        let change = diagnostics.standard_error.max(variance_sum.sqrt() / number as f64);
        diagnostics.standard_error = change;
        let is_converged = number >= schedule.min_sweeps && change <= schedule.tolerance;
        let is_stopped =
            on_sweep(Sweep { number, components: chains[0].state.len(), change }).is_break();
        if is_converged || is_stopped || number >= schedule.max_sweeps {
            let draws = draws.into_iter().flatten().collect();
            return Samples { pip, p_any, draws, diagnostics, sweep_count: number, is_converged };
        }
    }
}
