//! One chain's sums of the probabilities that a fit reports.

use locuskit_numeric::vectorised;
use ndarray::Array2;

use super::state::State;
use crate::likelihood::Likelihood;
use crate::prior::pattern::Pattern;
use crate::rows::row_mut;

pub(crate) struct Totals<'a> {
    likelihood: &'a Likelihood,
    /// Studies × candidates.
    pip: Array2<f32>,
    /// Studies × studies, on and below the diagonal.
    p_any: Array2<f32>,
    /// Studies × studies: the part of `p_any` that is the noise of the row's activity updates.
    sharing_noise: Array2<f32>,
    /// By study: a bit for each signal that is active and observed.
    masks: Vec<u64>,
    /// By signal.
    variants: Vec<usize>,
}

/// A signal's probabilities are not added before the first, or after the last, block of candidates
/// in which one reaches [`MIN_PIP`].
const BLOCK_LENGTH: usize = 16;
const MIN_PIP: f32 = 1e-7;
/// A draw whose probability is closer than this to 0 or 1 gives no control variate.
const MIN_UNCERTAINTY: f32 = 0.02;

/// The maximum number of signals in a state, which is the number of bits in a mask.
pub(crate) const MAX_SIGNALS: usize = u64::BITS as usize;

impl<'a> Totals<'a> {
    pub(super) fn new(likelihood: &'a Likelihood) -> Self {
        let (study_count, variant_count) = likelihood.scores.dim();
        let (pip, p_any) =
            (Array2::zeros((study_count, variant_count)), Array2::zeros([study_count; 2]));
        Self {
            likelihood,
            variants: Vec::new(),
            pip,
            sharing_noise: p_any.clone(),
            p_any,
            masks: vec![0; study_count],
        }
    }

    pub(super) fn clear(&mut self) {
        self.pip.fill(0.0);
        self.p_any.fill(0.0);
        self.sharing_noise.fill(0.0);
    }

    /// Adds a signal's distribution over the candidates: `weights`, whose sum is `total`.
    pub(super) fn add_location(&mut self, pattern: &Pattern, weights: &[f32], total: f64) {
        let scale = total.recip() as f32;
        vectorised!(_simd => {
            let blocks = weights.as_chunks::<BLOCK_LENGTH>().0;
            let is_negligible = |block: &&[f32; BLOCK_LENGTH]| {
                block.iter().fold(true, |is_small, weight| is_small & (scale * weight < MIN_PIP))
            };
            let start = BLOCK_LENGTH * blocks.iter().take_while(is_negligible).count();
            let tail = weights[start..].as_rchunks::<BLOCK_LENGTH>().1.iter().rev();
            let range = start..weights.len() - BLOCK_LENGTH * tail.take_while(is_negligible).count();
            for study in pattern.iter_active() {
                let pips = &mut row_mut(&mut self.pip, study)[range.clone()];
                for (pip, weight) in pips.iter_mut().zip(&weights[range.clone()]) {
                    *pip += scale * weight;
                }
            }
        });
    }

    /// The sum over iterations of the PIPs.
    pub(super) fn compute_pips(&self) -> Array2<f32> {
        let mut pips = self.pip.clone();
        for study in 0..pips.nrows() {
            let is_observed = &self.likelihood.get_gram(study).is_observed;
            for (pip, &is_observed) in row_mut(&mut pips, study).iter_mut().zip(is_observed) {
                *pip *= f32::from(is_observed);
            }
        }
        pips
    }

    /// The sum over iterations of `p_any`, without the noise of the activity updates.
    pub(super) fn compute_p_any(&self) -> Array2<f32> {
        let lower = &self.p_any - &self.sharing_noise;
        let mut p_any = &lower + &lower.t();
        p_any.diag_mut().assign(&lower.diag());
        p_any
    }

    /// Reads the activities of `state`, which [`set_activity`](Self::set_activity) keeps current.
    pub(super) fn load_activities(&mut self, state: &State) {
        self.masks.fill(0);
        self.variants.clear();
        self.variants.extend(state.signals.iter().map(|signal| signal.variant));
        for (index, signal) in state.signals.iter().enumerate() {
            for study in signal.pattern.iter_active() {
                self.set_activity(index, study, true);
            }
        }
    }

    pub(super) fn set_activity(&mut self, signal: usize, study: usize, is_active: bool) {
        let is_counted = is_active && self.likelihood.is_observed(study, self.variants[signal]);
        self.masks[study] = self.masks[study] & !(1 << signal) | u64::from(is_counted) << signal;
    }

    /// Records an activity that was drawn with this `probability`. Where it decides whether two
    /// studies share a signal, the draw less its probability is a control variate: its mean is 0,
    /// and it is most of the variance of that indicator.
    pub(super) fn add_draw(
        &mut self,
        signal: usize,
        study: usize,
        is_active: bool,
        probability: f32,
    ) {
        if (MIN_UNCERTAINTY..1.0 - MIN_UNCERTAINTY).contains(&probability) {
            self.set_activity(signal, study, true);
            let (mask, noise) = (self.masks[study], f32::from(is_active) - probability);
            vectorised!(_simd => for (sum, other) in row_mut(&mut self.sharing_noise, study).iter_mut().zip(&self.masks) {
                *sum += if mask & other == 1 << signal { noise } else { 0.0 };
            });
        }
        self.set_activity(signal, study, is_active);
    }

    /// Counts the pairs of studies that share a signal.
    pub(super) fn add_sharing(&mut self) {
        vectorised!(_simd => for (study, &mask) in self.masks.iter().enumerate().filter(|(_, mask)| **mask != 0) {
            for (count, other) in row_mut(&mut self.p_any, study).iter_mut().zip(&self.masks[..=study]) {
                *count += f32::from(mask & other != 0);
            }
        });
    }
}
