//! The published recipe's predictor.

use locuskit_core_types::Variant;
use locuskit_features::Target;
use locuskit_forest::Forest;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::calibration::Calibration;
use crate::{EmsError, VariantGenePair};

/// The forest's input for the distance to the TSS; NaN if it is unknown.
pub(crate) fn compute_distance_input(target: Target, variant: &Variant) -> f32 {
    target.distance(variant.pos).map_or(f32::NAN, |distance| distance as f32)
}

/// The forest's input rows: each row's distance, then the absolute values of `columns`. The paper
/// uses log2(|x| + 1), which is increasing in |x| and so gives the same partitions.
pub(crate) fn build_forest_rows(
    values: ArrayView2<'_, f32>,
    columns: &[usize],
    distance: impl Fn(usize) -> f32,
) -> Array2<f32> {
    Array2::from_shape_fn((values.nrows(), columns.len() + 1), |(row, column)| match column {
        0 => distance(row),
        _ => values[[row, columns[column - 1]]].abs(),
    })
}

/// One pair's prediction.
pub(crate) struct CalibratedOutput {
    /// The forest's output.
    pub raw: f64,
    /// The calibrated probability of a positive label.
    pub probability: f64,
}

/// A forest, and the calibration of its output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CalibratedForest {
    pub forest: Forest,
    pub calibration: Calibration,
}

impl CalibratedForest {
    /// The prediction for each of `pairs`. `values` has the annotations of `variants`.
    /// `marginal_forest` replaces the forest, if some annotations are absent.
    pub fn predict(
        &self,
        marginal_forest: Option<&Forest>,
        values: ArrayView2<'_, f32>,
        variants: &[&Variant],
        pairs: &[VariantGenePair],
    ) -> Result<impl Iterator<Item = CalibratedOutput>, EmsError> {
        let rows = build_forest_rows(values, &Vec::from_iter(0..values.ncols()), |_| 0.0);
        let case = |pair: &VariantGenePair| {
            (pair.variant, compute_distance_input(pair.target, variants[pair.variant]))
        };
        // `predict_varying` is fastest when a variant's pairs are adjacent, so sort them by
        // variant.
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        order.sort_by_key(|&index| pairs[index].variant);
        let cases: Vec<(usize, f32)> = order.iter().map(|&index| case(&pairs[index])).collect();
        let mut outputs = vec![0.0; pairs.len()];
        let sorted =
            marginal_forest.unwrap_or(&self.forest).predict_varying(rows.view(), 0, &cases)?;
        for (index, output) in order.into_iter().zip(sorted) {
            outputs[index] = output;
        }
        let calibrate =
            |raw| CalibratedOutput { raw, probability: self.calibration.predict_probability(raw) };
        Ok(outputs.into_iter().map(f64::from).map(calibrate))
    }
}
