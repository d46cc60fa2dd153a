//! The selection of binary features in Wang et al. (2021).

use crate::{Contingency, Feature};

/// The fraction of the candidates that each of the three rules selects.
const SELECTED_FRACTION: f64 = 0.025;
/// The maximum number of baseline annotations that are selected regardless of score.
const MAX_BASELINE: usize = 12;

/// The indices of the binary features to keep: the top 2.5% by F1, the top 2.5% by precision, those
/// of the bottom 2.5% by F1 that are depleted (odds ratio under 0.5, Fisher's p under 0.05), and
/// the baseline annotations (the best 12 by F1, where there are more).
pub fn select_binary(candidates: &[(&Feature, Contingency)]) -> Vec<usize> {
    let rank_by = |score: fn(&Contingency) -> f64| {
        let mut order: Vec<usize> = (0..candidates.len()).collect();
        order.sort_by(|&a, &b| score(&candidates[b].1).total_cmp(&score(&candidates[a].1)));
        order
    };
    let (by_f1, by_precision) =
        (rank_by(Contingency::compute_f1), rank_by(Contingency::compute_precision));
    let count = (SELECTED_FRACTION * candidates.len() as f64).ceil() as usize;
    let depleted = by_f1.iter().rev().take(count).filter(|&&i| {
        let table = &candidates[i].1;
        table.compute_odds_ratio() < 0.5 && table.compute_fisher_p() < 0.05
    });
    let baseline = by_f1.iter().filter(|&&i| candidates[i].0.category == Feature::BASELINE);
    let best = by_f1[..count].iter().chain(&by_precision[..count]);
    let mut selected: Vec<usize> =
        best.chain(depleted).chain(baseline.take(MAX_BASELINE)).copied().collect();
    selected.sort_unstable();
    selected.dedup();
    selected
}
