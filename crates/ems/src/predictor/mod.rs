//! The stored predictors of both recipes, and the inputs that they share with training.

pub(crate) mod additive_prior;
pub(crate) mod basis;
pub(crate) mod calibrated_forest;
pub(crate) mod calibration;
pub(crate) mod corrected_curve;
pub(crate) mod layout;
pub(crate) mod rate_calibration;
pub(crate) mod saturation;
pub(crate) mod terms;

use serde::{Deserialize, Serialize};

use self::additive_prior::AdditivePrior;
use self::calibrated_forest::CalibratedForest;
pub(crate) use self::calibrated_forest::CalibratedOutput;
use self::corrected_curve::CorrectedCurve;
use crate::ModelDefect;

/// The function that scores the pairs of one fold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum FoldPredictor {
    /// A constant, for a fold without training data.
    Flat,
    /// The default recipe's, in format version 1.
    Corrected(CorrectedCurve),
    Calibrated(CalibratedForest),
    Additive(Box<AdditivePrior>),
}

impl FoldPredictor {
    /// Checks that a deserialised predictor can be applied to `n_features` annotations.
    pub fn check(&self, n_features: usize) -> Result<(), ModelDefect> {
        match self {
            Self::Corrected(curve) if !curve.has_n_features(n_features) => {
                Err(ModelDefect::FeatureCount(n_features))
            }
            Self::Additive(prior) if !prior.has_n_features(n_features) => {
                Err(ModelDefect::FeatureCount(n_features))
            }
            Self::Calibrated(forest) if forest.calibration.is_empty() => {
                Err(ModelDefect::EmptyCalibration)
            }
            _ => Ok(()),
        }
    }
}
