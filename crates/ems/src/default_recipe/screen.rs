//! Screening of the tracks by a score test, separately for each training set.

use std::collections::BTreeMap;
use std::ops::Range;

use locuskit_features::{Annotator, Feature};
use ndarray::{Array1, ArrayView2};
use rayon::prelude::*;

use super::example::{Example, approximate_distance_prior};
use crate::predictor::terms::transform_value;
use crate::{EmsError, Folds};

/// The maximum number of tracks in one fit.
const MAX_TRACKS: usize = 64;

/// Each track's score test of enrichment in the signals, given [`approximate_distance_prior`].
pub(super) struct TrackScreen<'a> {
    features: &'a [Feature],
    /// Sums over the loci with the same first and last fold. Any training set is a union of these.
    sums: BTreeMap<(usize, usize), ScoreStatistics>,
}

/// The weighted sums of one track over some rows.
#[derive(Clone, Copy, Default)]
struct TrackSums {
    weight: f64,
    sum: f64,
    sum_of_squares: f64,
}

/// Each track's score, and its variance.
struct ScoreStatistics {
    score: Array1<f64>,
    variance: Array1<f64>,
}

impl<'a> TrackScreen<'a> {
    pub fn new(
        examples: &[&Example],
        folds: &Folds,
        annotator: &'a Annotator,
    ) -> Result<Self, EmsError> {
        let features = annotator.features();
        let mut sums = BTreeMap::new();
        if features.len() <= MAX_TRACKS {
            return Ok(Self { features, sums });
        }
        for chunk in examples.chunks(64) {
            let scores = chunk.par_iter().map(|example| {
                Ok(ScoreStatistics::from_example(
                    example,
                    features,
                    annotator.annotate(&example.variants)?.view(),
                ))
            });
            for (example, scores) in chunk.iter().zip(scores.collect::<Result<Vec<_>, EmsError>>()?)
            {
                let key = folds.find_overlapping_folds(&example.span).into_inner();
                sums.entry(key)
                    .or_insert_with(|| ScoreStatistics::zeros(features.len()))
                    .add(&scores);
            }
        }
        Ok(Self { features, sums })
    }

    /// The ascending indices of the tracks with the largest test statistics, without the folds
    /// `held_out`.
    pub fn select_tracks(&self, held_out: [usize; 2]) -> Vec<usize> {
        let mut total = ScoreStatistics::zeros(self.features.len());
        for (&(first, last), scores) in &self.sums {
            if !held_out.iter().any(|fold| (first..=last).contains(fold)) {
                total.add(scores);
            }
        }
        let statistics = &total.score * &total.score / (&total.variance + 1e-12);
        let mut order: Vec<usize> = (0..self.features.len()).collect();
        order.sort_by(|&a, &b| statistics[b].total_cmp(&statistics[a]));
        order.truncate(MAX_TRACKS);
        order.sort_unstable();
        order
    }
}

impl ScoreStatistics {
    fn zeros(n_features: usize) -> Self {
        Self { score: Array1::zeros(n_features), variance: Array1::zeros(n_features) }
    }

    fn add(&mut self, other: &Self) {
        self.score += &other.score;
        self.variance += &other.variance;
    }

    fn from_example(example: &Example, features: &[Feature], values: ArrayView2<'_, f32>) -> Self {
        // Each feature's weighted sums over its finite values in `rows`.
        let moments = |rows: &Range<usize>| {
            let weight = |row: usize| {
                f64::from(example.weights[row])
                    * approximate_distance_prior(example.target, example.variants[row].pos)
            };
            let total: f64 = rows.clone().map(weight).sum();
            let mut moments = vec![TrackSums::default(); features.len()];
            for row in rows.clone() {
                let weight = weight(row) / total;
                for ((sums, feature), &x) in moments.iter_mut().zip(features).zip(values.row(row)) {
                    if x.is_finite() {
                        let x = f64::from(transform_value(feature.kind, x));
                        sums.weight += weight;
                        sums.sum += weight * x;
                        sums.sum_of_squares += weight * x * x;
                    }
                }
            }
            moments
        };
        let background = moments(&example.background);
        let mut scores = Self::zeros(features.len());
        for signal in &example.signals {
            for (k, (in_background, in_signal)) in
                background.iter().zip(moments(&signal.rows)).enumerate()
            {
                if in_background.weight > 0.0 {
                    let mean = in_background.sum / in_background.weight;
                    scores.score[k] += in_signal.sum - in_signal.weight * mean;
                    // The mean of the background's and the signal's variance, so that a track that
                    // is absent from the background sample does not get a variance of 0.
                    let squared_deviation = |sums: TrackSums| {
                        sums.sum_of_squares - 2.0 * mean * sums.sum + mean * mean * sums.weight
                    };
                    scores.variance[k] += 0.5
                        * (squared_deviation(*in_background) + squared_deviation(in_signal))
                            .max(0.0);
                }
            }
        }
        scores
    }
}
