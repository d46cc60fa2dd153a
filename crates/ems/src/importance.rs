//! Feature importance.

use locuskit_features::{Feature, Kind};
use serde::{Deserialize, Serialize};

/// A feature's importance in a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureImportance {
    /// The feature.
    pub feature: Feature,
    /// Its fraction, from 0 to 1, of the impurity decrease under the published recipe, or of the
    /// summed variances of the log prior's terms under the default.
    pub fraction: f64,
}

impl FeatureImportance {
    /// Importances that are proportional to `amounts` and sum to 1, unless all are 0.
    pub(crate) fn normalise(amounts: impl IntoIterator<Item = (Feature, f64)>) -> Vec<Self> {
        let amounts: Vec<(Feature, f64)> = amounts.into_iter().collect();
        let total = amounts.iter().map(|(_, amount)| amount).sum::<f64>().max(f64::MIN_POSITIVE);
        amounts
            .into_iter()
            .map(|(feature, amount)| Self { feature, fraction: amount / total })
            .collect()
    }
}

/// The feature under which the importance of the distance to the TSS is reported.
pub(crate) fn make_distance_feature() -> Feature {
    Feature::new("tss_distance", Kind::Continuous, "distance")
}
