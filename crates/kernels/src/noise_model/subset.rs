//! A local search for the set of variants that best explains the scores.
//!
//! A variant that tags two causal ones can have a larger score than either, and a method that fits
//! one effect at a time then keeps it. Least squares on the whole set does not.

use super::selection::ForwardSelection;
use super::signals::{Lead, LeadFit};
use crate::Ld;

/// The z² that a variant must add to be in the set.
const MIN_CHI_SQUARE: f64 = 16.0;
/// The z² from which a variant is tried, since it may add more once others have moved.
const MIN_TRIAL_CHI_SQUARE: f32 = 2.0;
/// Only a variant in LD with the leads can move them: they leave at most this much of its variance.
const MAX_TRIAL_VARIANCE: f32 = 0.9;
/// The gain in penalised z² that makes a set better.
const MIN_GAIN: f64 = 2.0;
const MAX_ROUNDS: usize = 4;

/// The scores given `leads` without the one at `skipped`, and the penalised z² that those explain.
fn condition(scores: &[f32], leads: &[Lead], skipped: Option<usize>) -> (ForwardSelection, f64) {
    let (mut selection, mut objective) = (ForwardSelection::new(scores, &[]), 0.0);
    for (_, lead) in leads.iter().enumerate().filter(|(index, _)| Some(*index) != skipped) {
        objective += selection.condition_on(lead.variant, &lead.column) - MIN_CHI_SQUARE;
    }
    (selection, objective)
}

/// A set of at most `max_count` variants that explains `scores` better than `start` does, with
/// their joint effects; `None` if adding, replacing and removing variants finds none.
pub fn find_better_leads(
    scores: &[f32],
    ld: &dyn Ld,
    start: &[usize],
    max_count: usize,
) -> Option<Vec<(usize, f32)>> {
    let mut leads = Vec::from_iter(start.iter().map(|&variant| Lead::new(ld, variant)));
    let (mut selection, start_objective) = condition(scores, &leads, None);
    let mut objective = start_objective;
    for _ in 0..MAX_ROUNDS {
        for (residual, &variance) in selection.residual.iter_mut().zip(&selection.variance) {
            if variance > MAX_TRIAL_VARIANCE {
                *residual = f32::NAN;
            }
        }
        if leads.len() < max_count
            && let Some(variant) = selection.find_next_candidate(MIN_TRIAL_CHI_SQUARE)
        {
            leads.push(Lead::new(ld, variant));
        }
        // The newest lead is revisited last, once the others have moved.
        let mut index = 0;
        while index < leads.len() {
            let (selection, _) = condition(scores, &leads, Some(index));
            let Some(variant) = selection.find_next_candidate(MIN_CHI_SQUARE as f32) else {
                leads.remove(index);
                continue;
            };
            if variant != leads[index].variant {
                leads[index] = Lead::new(ld, variant);
            }
            index += 1;
        }
        let previous = objective;
        (selection, objective) = condition(scores, &leads, None);
        if objective < previous + MIN_GAIN {
            break;
        }
    }
    (objective > start_objective + MIN_GAIN && !leads.is_empty()).then(|| {
        LeadFit::new(leads, scores).leads.iter().map(|lead| (lead.variant, lead.effect)).collect()
    })
}
