//! Tuning of the forest's hyperparameters: a random search, then a grid search around its best
//! candidate.

use locuskit_forest::{Criterion, ForestParams};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::PublishedParams;
use super::feature_matrix::SelectedFeatures;
use crate::EmsError;
use crate::evaluate::LabelledRanking;

/// A forest's hyperparameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct ForestHyperparameters {
    /// The number of trees.
    pub n_trees: usize,
    /// The minimum number of rows in a node that is split.
    pub min_samples_split: usize,
    /// The fraction of the features that are candidates at each split.
    pub max_features: f64,
    /// The maximum depth, if limited.
    pub max_depth: Option<usize>,
    /// The impurity.
    pub criterion: Criterion,
}

impl ForestHyperparameters {
    /// The hyperparameters when `draws` is 0.
    pub(super) fn without_tuning(max_trees: usize) -> Self {
        Self {
            n_trees: max_trees.min(100),
            min_samples_split: 8,
            max_features: 0.32,
            max_depth: None,
            criterion: Criterion::Gini,
        }
    }

    pub(super) fn to_params(self, seed: u64) -> ForestParams {
        ForestParams::default()
            .n_trees(self.n_trees)
            .min_samples_split(self.min_samples_split)
            .max_features(self.max_features)
            .max_depth(self.max_depth)
            .criterion(self.criterion)
            .seed(seed)
    }

    /// A draw from the paper's ranges.
    fn draw_random(rng: &mut ChaCha8Rng, max_trees: usize) -> Self {
        fn choose_one<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
            *choices.choose(rng).expect("choices is not empty")
        }
        Self {
            n_trees: choose_one(rng, &[10, 32, 100, 316, 1000]).min(max_trees),
            min_samples_split: choose_one(rng, &[2, 8, 16]),
            max_features: choose_one(rng, &[0.1, 0.32, 0.64, 1.0]),
            max_depth: rng.random_bool(0.5).then_some(2),
            criterion: choose_one(rng, &[Criterion::Gini, Criterion::Entropy]),
        }
    }

    /// The 3 × 3 × 3 grid around `self`: `n_trees` and `min_samples_split` vary by a factor of 2,
    /// and `max_features` by √2.
    fn build_grid(self, max_trees: usize) -> impl Iterator<Item = Self> {
        (0..27).map(move |cell| {
            let step = |stride: i32| f64::from(cell / stride % 3 - 1);
            let scaled = |count: usize, step: f64| (count as f64 * step.exp2()) as usize;
            Self {
                n_trees: scaled(self.n_trees, step(1)).clamp(1, max_trees),
                min_samples_split: scaled(self.min_samples_split, step(3)).max(2),
                max_features: (self.max_features * (step(9) / 2.0).exp2()).min(1.0),
                ..self
            }
        })
    }
}

/// The hyperparameters of the best mean AUROC over 70/30 splits.
pub(super) fn tune_hyperparameters(
    data: &SelectedFeatures<'_>,
    params: &PublishedParams,
) -> Result<ForestHyperparameters, EmsError> {
    let mut rng = ChaCha8Rng::seed_from_u64(params.seed);
    let splits: Vec<TrainTestSplit> =
        (0..params.splits).map(|_| TrainTestSplit::new(data.labels.len(), &mut rng)).collect();
    let draws =
        (0..params.draws).map(|_| ForestHyperparameters::draw_random(&mut rng, params.max_trees));
    let best = select_by_halving(draws, data, &splits, params.seed)?;
    select_by_halving(best.build_grid(params.max_trees), data, &splits, params.seed)
}

struct TrainTestSplit {
    training: Vec<usize>,
    test: Vec<usize>,
}

impl TrainTestSplit {
    /// A random 70/30 split of blocks of consecutive rows, so that one variant's pairs are seldom
    /// in both sets.
    fn new(n_rows: usize, rng: &mut ChaCha8Rng) -> Self {
        let rows: Vec<usize> = (0..n_rows).collect();
        let mut blocks: Vec<&[usize]> = rows.chunks(n_rows.div_ceil(200)).collect();
        blocks.shuffle(rng);
        let (training, test) = blocks.split_at(blocks.len() * 7 / 10);
        Self { training: training.concat(), test: test.concat() }
    }
}

/// The best candidate by successive halving: the worse half is dropped after each split, down to
/// three. That takes a fifth of the time of evaluating every candidate on every split.
fn select_by_halving(
    candidates: impl Iterator<Item = ForestHyperparameters>,
    data: &SelectedFeatures<'_>,
    splits: &[TrainTestSplit],
    seed: u64,
) -> Result<ForestHyperparameters, EmsError> {
    // Each remaining candidate, and its AUROC summed over the splits so far.
    let mut remaining: Vec<(ForestHyperparameters, f64)> = Vec::new();
    for candidate in candidates {
        if remaining.iter().all(|(other, _)| *other != candidate) {
            remaining.push((candidate, 0.0));
        }
    }
    for split in splits {
        for (candidate, total) in &mut remaining {
            let held_out =
                data.predict_held_out(candidate.to_params(seed), &split.training, &split.test)?;
            let auroc = LabelledRanking::new(held_out.into_iter().map(|(x, y)| (x.into(), y)))
                .compute_auroc();
            *total += if auroc.is_nan() { 0.5 } else { auroc };
        }
        remaining.sort_by(|a, b| b.1.total_cmp(&a.1));
        remaining.truncate(remaining.len().div_ceil(2).max(3));
    }
    Ok(remaining[0].0)
}
