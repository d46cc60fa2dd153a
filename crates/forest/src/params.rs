//! Hyperparameters.

use serde::{Deserialize, Serialize};

use crate::{Criterion, ForestError};

/// The number of candidate features at each split. An `f64` converts to a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MaxFeatures {
    /// The square root of the number of features, rounded down.
    Sqrt,
    /// This fraction of the features, in (0, 1], rounded down to at least one.
    #[serde(rename = "Share")]
    Fraction(f64),
    /// This many, or all if there are fewer.
    Count(usize),
}

impl From<f64> for MaxFeatures {
    fn from(fraction: f64) -> Self {
        Self::Fraction(fraction)
    }
}

impl MaxFeatures {
    pub(crate) fn resolve_count(self, n_features: usize) -> usize {
        let count = match self {
            Self::Sqrt => n_features.isqrt(),
            Self::Fraction(fraction) => (fraction * n_features as f64) as usize,
            Self::Count(count) => count,
        };
        count.clamp(1, n_features)
    }
}

/// Factors on the weights of the two classes. A row with label y counts as a positive with weight y
/// and a negative with weight 1 − y.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ClassWeights {
    /// Both factors are 1.
    Unchanged,
    /// Each class gets half of the total weight.
    Balanced,
    /// These factors.
    Given {
        /// The factor of label 0.
        negative: f64,
        /// The factor of label 1.
        positive: f64,
    },
}

/// The hyperparameters of a forest. The defaults are those of scikit-learn's classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForestParams {
    pub(crate) n_trees: usize,
    pub(crate) max_features: MaxFeatures,
    pub(crate) min_samples_split: usize,
    pub(crate) min_leaf_weight: f64,
    pub(crate) max_depth: Option<usize>,
    pub(crate) criterion: Criterion,
    pub(crate) class_weights: ClassWeights,
    pub(crate) bootstrap: bool,
    pub(crate) seed: u64,
}

impl Default for ForestParams {
    fn default() -> Self {
        Self {
            n_trees: 100,
            max_features: MaxFeatures::Sqrt,
            min_samples_split: 2,
            min_leaf_weight: 0.0,
            max_depth: None,
            criterion: Criterion::Gini,
            class_weights: ClassWeights::Unchanged,
            bootstrap: true,
            seed: 0,
        }
    }
}

impl ForestParams {
    /// The number of trees, up to a million (default 100).
    pub fn n_trees(self, n_trees: usize) -> Self {
        Self { n_trees, ..self }
    }

    /// The number of candidate features at each split (default: the square root of the number of
    /// features). More are drawn if no candidate can split the node.
    pub fn max_features(self, max_features: impl Into<MaxFeatures>) -> Self {
        Self { max_features: max_features.into(), ..self }
    }

    /// The minimum number of distinct rows in a node that is split (default 2).
    pub fn min_samples_split(self, min_samples_split: usize) -> Self {
        Self { min_samples_split, ..self }
    }

    /// The minimum total weight of a leaf (default 0), with class weights and bootstrap
    /// multiplicities applied. Without weights this is the leaf's size.
    pub fn min_leaf_weight(self, min_leaf_weight: f64) -> Self {
        Self { min_leaf_weight, ..self }
    }

    /// The maximum number of splits between the root and a leaf (default `None`: no limit).
    pub fn max_depth(self, max_depth: impl Into<Option<usize>>) -> Self {
        Self { max_depth: max_depth.into(), ..self }
    }

    /// The impurity that splits reduce (default Gini).
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Factors on the two classes' weights (default: none).
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Whether each tree is fitted to a bootstrap sample (the default) or to all rows.
    pub fn bootstrap(self, bootstrap: bool) -> Self {
        Self { bootstrap, ..self }
    }

    /// The seed of every random choice (default 0).
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Checks that every parameter is in range. Fitting does this first.
    pub fn check(&self) -> Result<(), ForestError> {
        let require = |is_valid: bool, name, expected, value| {
            if is_valid {
                Ok(())
            } else {
                Err(ForestError::InvalidParameter { name, expected, value })
            }
        };
        let Self { n_trees, min_samples_split, min_leaf_weight, .. } = *self;
        require(
            (1..=1_000_000).contains(&n_trees),
            "n_trees",
            "from 1 to 1,000,000",
            n_trees as f64,
        )?;
        let expected = "a fraction in (0, 1] or a count of at least 1";
        match self.max_features {
            MaxFeatures::Sqrt => {}
            MaxFeatures::Fraction(fraction) => {
                require(fraction > 0.0 && fraction <= 1.0, "max_features", expected, fraction)?
            }
            MaxFeatures::Count(count) => {
                require(count > 0, "max_features", expected, count as f64)?
            }
        }
        require(
            min_samples_split >= 2,
            "min_samples_split",
            "at least 2",
            min_samples_split as f64,
        )?;
        let leaf_weight_is_valid = (0.0..f64::INFINITY).contains(&min_leaf_weight);
        require(
            leaf_weight_is_valid,
            "min_leaf_weight",
            "finite and not negative",
            min_leaf_weight,
        )?;
        if let Some(max_depth) = self.max_depth {
            require(max_depth > 0, "max_depth", "at least 1", max_depth as f64)?;
        }
        if let ClassWeights::Given { negative, positive } = self.class_weights {
            for factor in [negative, positive] {
                require(
                    (1e-30..=1e30).contains(&factor),
                    "class_weights",
                    "from 1e-30 to 1e30",
                    factor,
                )?;
            }
        }
        Ok(())
    }
}
