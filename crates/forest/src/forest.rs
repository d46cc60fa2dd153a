//! The fitted model.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::binned::MAX_FEATURES;
use crate::error::{ForestDefect, ForestError, check_index, check_length};
use crate::predictor::PackedForest;
use crate::tree::DecisionTree;

/// A fitted forest. Deserialising validates it, so a corrupt one is an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredForest")]
pub struct Forest {
    trees: Vec<DecisionTree>,
    importance: Vec<f64>,
    #[serde(skip)]
    packed: PackedForest,
}

/// The serialised fields of a [`Forest`], before validation.
#[derive(Deserialize)]
struct StoredForest {
    trees: Vec<DecisionTree>,
    importance: Vec<f64>,
}

impl TryFrom<StoredForest> for Forest {
    type Error = ForestError;

    fn try_from(stored: StoredForest) -> Result<Self, ForestError> {
        Self::new(stored.trees, stored.importance)
    }
}

impl PartialEq for Forest {
    fn eq(&self, other: &Self) -> bool {
        self.trees == other.trees && self.importance == other.importance
    }
}

impl Forest {
    pub(crate) fn new(trees: Vec<DecisionTree>, importance: Vec<f64>) -> Result<Self, ForestError> {
        let packed = Self::check_fields(&trees, &importance)
            .and_then(|()| PackedForest::new(&trees, importance.len()))
            .map_err(ForestError::Corrupt)?;
        Ok(Self { trees, importance, packed })
    }

    fn check_fields(trees: &[DecisionTree], importance: &[f64]) -> Result<(), ForestDefect> {
        if trees.is_empty() {
            return Err(ForestDefect::NoTrees);
        }
        if !(1..=MAX_FEATURES).contains(&importance.len()) {
            return Err(ForestDefect::FeatureCount(importance.len()));
        }
        match importance.iter().find(|fraction| !(0.0..=1.0).contains(*fraction)) {
            Some(&fraction) => Err(ForestDefect::Importance(fraction)),
            None => Ok(()),
        }
    }

    pub(crate) fn trees(&self) -> &[DecisionTree] {
        &self.trees
    }

    /// The number of trees.
    pub fn n_trees(&self) -> usize {
        self.trees.len()
    }

    /// The number of features that it was fitted to.
    pub fn n_features(&self) -> usize {
        self.importance.len()
    }

    /// Each feature's fraction of a tree's impurity decrease, averaged over trees. The fractions
    /// sum to 1 unless no split decreases impurity.
    pub fn impurity_importance(&self) -> &[f64] {
        &self.importance
    }

    /// A forest that integrates `features` out of rows in which they are NaN, by Monte Carlo: each
    /// split on one of them sends NaN to a fixed child, drawn in proportion to its training rows.
    pub fn marginalise(&self, features: &[usize]) -> Result<Self, ForestError> {
        let (mut trees, mut quantile) = (self.trees.clone(), 0.0);
        for tree in &mut trees {
            tree.redraw_missing_directions(features, &mut quantile);
        }
        Self::new(trees, self.importance.clone())
    }

    /// The probability of label 1 for each row of `x`: the mean over trees of its leaf's mean
    /// label. Pass many rows in one call, since they are scored in tiles of 256.
    pub fn predict(&self, x: ArrayView2<f32>) -> Result<Vec<f32>, ForestError> {
        check_length("features", self.n_features(), x.ncols())?;
        Ok(self.packed.predict(x))
    }

    /// For each `(row, value)` of `cases`, the prediction for that row of `x` with `feature` set to
    /// `value`. It equals [`predict`](Self::predict) on the expanded matrix, and is faster when
    /// each row's cases are adjacent.
    pub fn predict_varying(
        &self,
        x: ArrayView2<f32>,
        feature: usize,
        cases: &[(usize, f32)],
    ) -> Result<Vec<f32>, ForestError> {
        check_length("features", self.n_features(), x.ncols())?;
        check_index("feature", feature, x.ncols())?;
        for &(row, _) in cases {
            check_index("row", row, x.nrows())?;
        }
        Ok(self.packed.predict_varying(x, feature, cases))
    }
}
