//! The errors of training and scoring.

use std::ops::RangeInclusive;

use locuskit_features::FeatureError;
use locuskit_forest::ForestError;

/// Why a model cannot be trained or applied.
#[derive(Debug, thiserror::Error)]
pub enum EmsError {
    /// A parameter is out of range.
    #[error("{name} must be from {} to {}, not {value}", range.start(), range.end())]
    InvalidParameter {
        /// The parameter.
        name: &'static str,
        /// The rejected value.
        value: usize,
        /// The valid range.
        range: RangeInclusive<usize>,
    },
    /// The published recipe has too few positives or negatives.
    #[error(
        "the published recipe needs at least {required} pairs of each label, but the two methods \
         agree on {positives} positives and {negatives} negatives"
    )]
    TooFewLabels {
        /// The number of positives.
        positives: usize,
        /// The number of negatives.
        negatives: usize,
        /// The minimum number of each.
        required: usize,
    },
    /// The built-in model cannot be trained without signals.
    #[error("no example has a credible set or a positive label")]
    NoSignals,
    /// The fitted prior's mean overflowed or underflowed.
    #[error("the fit of the prior diverged: its mean is {mean_prior}; try fewer tracks")]
    Diverged {
        /// The mean of the unnormalised prior over the training loci.
        mean_prior: f64,
    },
    /// The model has no tissue of the requested name.
    #[error("the model has no tissue named {requested}; it has {}", available.join(", "))]
    UnknownTissue {
        /// The requested name.
        requested: String,
        /// The names of the model's tissues.
        available: Vec<String>,
    },
    /// The input and the model are on different genome builds.
    #[error("the model was trained on genome build {model}, but the input is on {input}")]
    BuildMismatch {
        /// The model's build.
        model: String,
        /// The input's build.
        input: String,
    },
    /// A deserialised model violates an invariant of trained models.
    #[error("the model is corrupt: {0}")]
    Corrupt(ModelDefect),
    /// Annotation failed, or the annotations differ from the model's.
    #[error(transparent)]
    Features(#[from] FeatureError),
    /// Fitting or applying a forest failed.
    #[error(transparent)]
    Forest(#[from] ForestError),
}

/// The invariant that a deserialised model violates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelDefect {
    /// The model does not have one predictor for each fold.
    #[error("it has {n_predictors} predictors for {n_folds} folds")]
    PredictorCount {
        /// The number of predictors.
        n_predictors: usize,
        /// The number of folds.
        n_folds: usize,
    },
    /// A predictor's number of coefficients or scales does not match its fold's features.
    #[error("a predictor's coefficients do not match its {0} features")]
    FeatureCount(usize),
    /// A predictor's calibration curve is empty.
    #[error("a predictor's calibration curve has no knots")]
    EmptyCalibration,
}

pub(crate) fn check_range(
    name: &'static str,
    value: usize,
    range: RangeInclusive<usize>,
) -> Result<(), EmsError> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(EmsError::InvalidParameter { name, value, range })
    }
}
