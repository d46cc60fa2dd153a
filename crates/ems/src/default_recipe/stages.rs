//! Nested corrections of the starting prior, and the cross-validated weight of each.

use std::ops::Range;

use locuskit_forest::{Forest, ForestParams};
use locuskit_numeric::vector::axpy;
use ndarray::Array1;

use super::additive::fit_coefficients;
use super::column::Column;
use super::design::DesignMatrix;
use crate::EmsError;
use crate::predictor::basis::{
    COUNT_TERMS, CURVE_TERMS, GENE_TERMS, MOTIF_TERMS, N_FIXED_TERMS, STRENGTH_TERMS, SUMMIT_TERMS,
};
use crate::predictor::corrected_curve::compute_clamped_log_odds;

const N_TREES: usize = 40;
/// The number of background rows that the forest is fitted to: in all, and at most for each locus.
const FOREST_SAMPLE_SIZE: usize = 20_000;
const FOREST_ROWS_PER_LOCUS: usize = 32;
/// The number of rows that the forest predicts at once.
const PREDICTION_CHUNK_ROWS: usize = 2_048;
/// A correction has weight 0 unless its held-out Bayes factor against none is at least this.
const MIN_BAYES_FACTOR: f64 = 10.0;
/// With fewer validation signals than this, the minimum is multiplied by the cube of the ratio: a
/// correction that is fitted to so few is seldom better than none.
const MIN_SIGNALS: f64 = 200.0;

/// A correction of the log prior's coefficients, in the order in which they are fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Curve,
    Gene,
    Tracks,
    Summits,
    Strength,
    Motifs,
}

impl Stage {
    const ALL: [Self; 6] = {
        use Stage::*;
        [Curve, Gene, Tracks, Summits, Strength, Motifs]
    };

    /// Whether it refits the terms of the earlier stages. Its weight is then the fraction of the way
    /// from their weighted sum to its own fit.
    fn is_joint(self) -> bool {
        matches!(self, Self::Curve | Self::Gene | Self::Tracks | Self::Summits)
    }

    /// The terms that the stage introduces, and the fixed terms that it fits. It fits the tracks
    /// too if it fits their count.
    fn get_terms(self, n_terms: usize) -> [Range<usize>; 2] {
        match self {
            Self::Curve => [CURVE_TERMS, CURVE_TERMS],
            Self::Gene => [CURVE_TERMS.end..GENE_TERMS.end, GENE_TERMS],
            Self::Tracks => [N_FIXED_TERMS..n_terms, 0..COUNT_TERMS.end],
            Self::Summits => [SUMMIT_TERMS, 0..SUMMIT_TERMS.end],
            Self::Strength => [STRENGTH_TERMS, STRENGTH_TERMS],
            Self::Motifs => [MOTIF_TERMS, MOTIF_TERMS],
        }
    }
}

/// The factor, from 0 to 1, on each [`Stage`] and on the forest.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct StageWeights {
    pub additive: [f64; Stage::ALL.len()],
    pub forest: f64,
}

impl StageWeights {
    /// Whether the prior is saturated, as it is if the tracks have weight.
    pub fn is_saturated(&self) -> bool {
        self.additive[Stage::Tracks as usize] > 0.0
    }
}

/// Nested models of the prior, fitted to one training set.
pub(super) struct Stages {
    start: Array1<f64>,
    /// Each stage's change of the coefficients.
    corrections: [Array1<f64>; Stage::ALL.len()],
    /// A forest on the residual of the additive model, for thresholds and interactions.
    pub forest: Option<Forest>,
}

impl Stages {
    /// Fits every stage. `start` has the coefficients of the fixed terms. There is a forest only if
    /// it has a seed.
    pub fn fit(
        design: &DesignMatrix,
        start: &[f32],
        forest_seed: Option<u64>,
    ) -> Result<Self, EmsError> {
        let n_terms = design.columns.len();
        let start = Array1::from_shape_fn(n_terms, |k| start.get(k).map_or(0.0, |&x| x.into()));
        let mut coefficients = start.clone();
        let corrections = Stage::ALL.map(|stage| {
            let [new_terms, fixed_terms] = stage.get_terms(n_terms);
            if design.columns[new_terms].iter().all(Column::is_zero) {
                return Array1::zeros(n_terms);
            }
            let has_tracks = fixed_terms.contains(&COUNT_TERMS.start);
            let terms = fixed_terms.chain((N_FIXED_TERMS..n_terms).filter(|_| has_tracks));
            let fitted = fit_coefficients(design, &start, &coefficients, terms);
            &fitted - &std::mem::replace(&mut coefficients, fitted.clone())
        });
        let seed = forest_seed.filter(|_| n_terms > N_FIXED_TERMS);
        let forest = seed.map(|seed| fit_forest(design, &coefficients, seed)).transpose()?;
        Ok(Self { start, corrections, forest })
    }

    /// The coefficients, with each additive correction scaled by its weight.
    pub fn blend_coefficients(&self, weights: &StageWeights) -> Array1<f64> {
        let mut coefficients = self.start.clone();
        let mut remainder = Array1::zeros(coefficients.len());
        for ((stage, correction), weight) in
            Stage::ALL.iter().zip(&self.corrections).zip(weights.additive)
        {
            if stage.is_joint() {
                remainder += correction;
                coefficients.scaled_add(weight, &remainder);
                remainder *= 1.0 - weight;
            } else {
                coefficients.scaled_add(weight, correction);
            }
        }
        coefficients
    }
}

/// The forest classifies signal rows (posterior) against background rows (prior), so its odds
/// estimate the ratio of the true prior to the fitted one.
fn fit_forest(
    design: &DesignMatrix,
    coefficients: &Array1<f64>,
    seed: u64,
) -> Result<Forest, EmsError> {
    let expected = design.evaluate_prior(design.compute_log_prior(coefficients)).expected_counts;
    let size = FOREST_SAMPLE_SIZE.min(FOREST_ROWS_PER_LOCUS * design.loci.len());
    let [backgrounds, signals] = design.draw_samples(&expected, size);
    let rows = [backgrounds.rows, signals.rows].concat();
    let labels = Vec::from_iter(rows.iter().map(|&row| f32::from(row >= design.n_background())));
    let weights = [backgrounds.weights, signals.weights].concat();
    Ok(ForestParams::default()
        .n_trees(N_TREES)
        .max_features(0.32)
        .min_leaf_weight((design.n_signals() as f64).sqrt().max(10.0))
        .seed(seed)
        .fit(design.gather_forest_rows(&rows).view(), &labels, Some(&weights))?)
}

/// The forest's correction of each row's log prior.
pub(super) fn compute_forest_correction(
    forest: &Forest,
    design: &DesignMatrix,
) -> Result<Vec<f32>, EmsError> {
    let mut correction = Vec::with_capacity(design.weights.len());
    for rows in Vec::from_iter(0..design.weights.len()).chunks(PREDICTION_CHUNK_ROWS) {
        let probabilities = forest.predict(design.gather_forest_rows(rows).view())?;
        correction.extend(probabilities.into_iter().map(compute_clamped_log_odds));
    }
    Ok(correction)
}

/// Validation signals, with the predictions of stages that were fitted without them.
pub(super) struct ValidationSet {
    design: DesignMatrix,
    log_prior: Vec<f32>,
    /// Each stage's correction; `None` if it was not fitted.
    additive: [Option<Vec<f32>>; Stage::ALL.len()],
    forest: Option<Vec<f32>>,
    /// The part of the joint stages' corrections that their weights did not apply.
    remainder: Vec<f32>,
}

impl ValidationSet {
    pub fn new(mut design: DesignMatrix, stages: &Stages) -> Result<Self, EmsError> {
        let predict = |correction: &Array1<f64>| {
            correction.iter().any(|&x| x != 0.0).then(|| design.compute_log_prior(correction))
        };
        let additive = stages.corrections.each_ref().map(predict);
        let forest =
            stages.forest.as_ref().map(|forest| compute_forest_correction(forest, &design));
        let forest = forest.transpose()?;
        let log_prior = design.compute_log_prior(&stages.start);
        // Only the weights are still needed, and all validation sets are in memory at once.
        (design.columns, design.distance_bins) = (Vec::new(), Column::Dense(Vec::new()));
        Ok(Self { remainder: vec![0.0; log_prior.len()], design, log_prior, additive, forest })
    }
}

/// Estimates each correction's weight in turn, given the earlier ones.
pub(super) fn estimate_stage_weights(mut sets: Vec<ValidationSet>) -> StageWeights {
    let mut weights = StageWeights::default();
    for stage in Stage::ALL {
        let mut corrections =
            Vec::from_iter(sets.iter_mut().map(|set| set.additive[stage as usize].take()));
        for (set, correction) in sets.iter().zip(&mut corrections) {
            if let Some(correction) = correction.as_mut().filter(|_| stage.is_joint()) {
                axpy(1.0, &set.remainder, correction);
            }
        }
        let weight = apply_correction(&mut sets, &corrections, weights.is_saturated());
        for (set, correction) in sets.iter_mut().zip(corrections) {
            if let Some(correction) = correction.filter(|_| stage.is_joint()) {
                set.remainder = correction.into_iter().map(|x| x * (1.0 - weight as f32)).collect();
            }
        }
        weights.additive[stage as usize] = weight;
    }
    let corrections = Vec::from_iter(sets.iter_mut().map(|set| set.forest.take()));
    weights.forest = apply_correction(&mut sets, &corrections, weights.is_saturated());
    weights
}

/// Estimates the weight of each set's correction, adds the product to its log prior, and returns
/// the weight. The held-out gain is a log likelihood, so the estimate is a posterior mean over a
/// grid of weights, capped at 1.
fn apply_correction(
    sets: &mut [ValidationSet],
    corrections: &[Option<Vec<f32>>],
    is_saturated: bool,
) -> f64 {
    /// The grid extends above 1, so that the posterior mean can reach 1.
    const GRID: [f64; 7] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5];
    let gains = GRID.map(|weight| {
        let gains = sets.iter().zip(corrections).filter_map(|(set, correction)| {
            let (correction, mut log_prior) = (correction.as_ref()?, set.log_prior.clone());
            axpy(weight as f32, correction, &mut log_prior);
            if is_saturated {
                set.design.saturate(&mut log_prior);
            }
            Some(set.design.evaluate_prior(log_prior).gain)
        });
        gains.sum::<f64>()
    });
    let max_gain = gains.into_iter().fold(f64::MIN, f64::max);
    let [null, likelihoods @ ..] = gains.map(|gain| (gain - max_gain).exp());
    let total: f64 = likelihoods.iter().sum();
    let signal_count: usize = sets.iter().map(|set| set.design.n_signals()).sum();
    let min_bayes_factor = MIN_BAYES_FACTOR * (MIN_SIGNALS / signal_count as f64).powi(3).max(1.0);
    if total / (likelihoods.len() as f64) < min_bayes_factor * null {
        return 0.0;
    }
    let products = GRID[1..].iter().zip(likelihoods).map(|(weight, odds)| weight * odds);
    let weight = (products.sum::<f64>() / total).min(1.0);
    for (set, correction) in sets.iter_mut().zip(corrections) {
        if let Some(correction) = correction {
            axpy(weight as f32, correction, &mut set.log_prior);
        }
    }
    weight
}
