//! The recipe of Wang et al. (2021), with features selected inside each fold and a monotone
//! calibration.

mod feature_matrix;
mod labels;
mod tune;

use locuskit_features::{Annotator, Feature};
use locuskit_forest::ForestParams;
use serde::Serialize;

use self::feature_matrix::{FeatureMatrix, SelectedFeatures};
pub use self::labels::{LabelSet, LabelledPair};
pub use self::tune::ForestHyperparameters;
use crate::error::check_range;
use crate::importance::make_distance_feature;
use crate::model::FoldFit;
use crate::predictor::FoldPredictor;
use crate::predictor::calibrated_forest::CalibratedForest;
use crate::predictor::calibration::Calibration;
use crate::{EmsError, FeatureImportance, Folds, Recipe, TissueModel};

/// The minimum number of pairs of each label for fitting a forest.
const MIN_LABELS: usize = 10;

/// The parameters of the published recipe. The defaults are the paper's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PublishedParams {
    draws: usize,
    splits: usize,
    max_trees: usize,
    seed: u64,
}

impl Default for PublishedParams {
    fn default() -> Self {
        Self { draws: 100, splits: 10, max_trees: 1000, seed: 0 }
    }
}

impl PublishedParams {
    /// The number of draws in the random search; 100 by default, and 0 for no tuning.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The number of 70/30 splits in tuning, and of refits in calibration; 10 by default.
    pub fn splits(self, splits: usize) -> Self {
        Self { splits, ..self }
    }

    /// The maximum number of trees in any forest, including the 100 of feature selection; 1000 by
    /// default.
    pub fn max_trees(self, max_trees: usize) -> Self {
        Self { max_trees, ..self }
    }

    /// The seed of every random choice; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Checks that every parameter is in range. Fitting does this first.
    pub fn check(&self) -> Result<(), EmsError> {
        check_range("draws", self.draws, 0..=10_000)?;
        check_range("splits", self.splits, 2..=100)?;
        check_range("max_trees", self.max_trees, 1..=10_000)
    }

    /// Fits one tissue's model, and returns it with its hyperparameters. Those are tuned once, on
    /// all `labels`. Each fold's features, forest and calibration are fitted to the loci that lie
    /// wholly outside it.
    pub fn fit(
        &self,
        labels: &LabelSet,
        folds: &Folds,
        annotator: &Annotator,
    ) -> Result<(TissueModel, ForestHyperparameters), EmsError> {
        self.check()?;
        let (positives, negatives) = (labels.positives().len(), labels.negatives().len());
        if positives.min(negatives) < MIN_LABELS {
            return Err(EmsError::TooFewLabels { positives, negatives, required: MIN_LABELS });
        }
        let annotator = &annotator.filter_features(|feature| !feature.is_proximity());
        let matrix = FeatureMatrix::new(labels.collect_sorted_pairs(), annotator)?;
        let selector = ForestParams::default().n_trees(self.max_trees.min(100)).seed(self.seed);
        let all_rows: Vec<usize> = (0..matrix.pairs.len()).collect();
        let tuned = match self.draws {
            0 => ForestHyperparameters::without_tuning(self.max_trees),
            _ => tune::tune_hyperparameters(
                &matrix.bin_columns(&matrix.select_features(&all_rows, &selector)?)?,
                self,
            )?,
        };

        let fit_fold = |fold: usize| {
            let is_outside_fold = |&row: &usize| {
                !folds.find_overlapping_folds(&matrix.pairs[row].window).contains(&fold)
            };
            let training: Vec<usize> = all_rows.iter().copied().filter(is_outside_fold).collect();
            let n_positives = training.iter().filter(|&&row| matrix.labels[row] > 0.0).count();
            let base_rate = |positives: usize, negatives: usize| {
                positives as f64 / (positives as f64 + negatives as f64 * labels.negative_weight())
            };
            if n_positives.min(training.len() - n_positives) < MIN_LABELS {
                return Ok(FoldFit::flat(base_rate(positives, negatives)));
            }
            let columns = matrix.select_features(&training, &selector)?;
            let data = matrix.bin_columns(&columns)?;
            let forest = data.fit_forest(tuned.to_params(self.seed), &training)?;
            let held_out = self.cross_validate_outputs(&data, tuned, &training)?;
            let calibration = Calibration::new(held_out, labels.negative_weight());

            let features: Vec<Feature> = annotator.select_columns(&columns).features().into();
            let forest_features =
                [make_distance_feature()].into_iter().chain(features.iter().cloned());
            Ok(FoldFit {
                importance: FeatureImportance::normalise(
                    forest_features.zip(forest.impurity_importance().to_vec()),
                ),
                features,
                base_rate: base_rate(n_positives, training.len() - n_positives),
                predictor: FoldPredictor::Calibrated(CalibratedForest { forest, calibration }),
            })
        };
        let fits = (0..folds.count()).map(fit_fold).collect::<Result<_, EmsError>>()?;
        Ok((TissueModel { recipe: Recipe::Published, folds: folds.clone(), fits }, tuned))
    }

    /// Each training row's output and label, from a forest that is refitted without the row's block
    /// of consecutive rows.
    fn cross_validate_outputs(
        &self,
        data: &SelectedFeatures<'_>,
        tuned: ForestHyperparameters,
        training: &[usize],
    ) -> Result<Vec<(f32, bool)>, EmsError> {
        // More trees than this change the outputs very little.
        let params =
            ForestHyperparameters { n_trees: tuned.n_trees.min(200), ..tuned }.to_params(self.seed);
        let mut outputs = Vec::new();
        for block in 0..self.splits {
            let [start, end] = [block, block + 1].map(|k| k * training.len() / self.splits);
            if start < end {
                let rest = [&training[..start], &training[end..]].concat();
                outputs.extend(data.predict_held_out(
                    params.clone(),
                    &rest,
                    &training[start..end],
                )?);
            }
        }
        Ok(outputs)
    }
}
