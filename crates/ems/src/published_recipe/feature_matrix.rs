//! The feature matrix of the labelled pairs, and feature selection.

use locuskit_core_types::Variant;
use locuskit_features::{Annotator, Contingency, Feature, Kind, select_binary};
use locuskit_forest::{Binned, ClassWeights, Forest, ForestParams};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::labels::LabelledPair;
use crate::EmsError;
use crate::predictor::calibrated_forest::{build_forest_rows, compute_distance_input};

/// The number of continuous annotations that are selected, in addition to the distance.
const N_SELECTED_CONTINUOUS: usize = 100;

/// All features of the labelled pairs, which are sorted by position.
pub(super) struct FeatureMatrix<'a> {
    pub pairs: Vec<&'a LabelledPair>,
    pub labels: Vec<f32>,
    features: &'a [Feature],
    values: Array2<f32>,
    binary: Vec<usize>,
    continuous: Vec<usize>,
    /// The binned continuous features, if there are more than [`N_SELECTED_CONTINUOUS`].
    candidates: Option<Binned>,
}

/// The selected features of the labelled pairs, binned once for many fits.
pub(super) struct SelectedFeatures<'a> {
    rows: Array2<f32>,
    binned: Binned,
    pub labels: &'a [f32],
}

impl<'a> FeatureMatrix<'a> {
    pub fn new(
        labelled: Vec<(&'a LabelledPair, bool)>,
        annotator: &'a Annotator,
    ) -> Result<Self, EmsError> {
        const CHUNK_ROWS: usize = 512;
        let features = annotator.features();
        let (pairs, labels): (Vec<_>, _) =
            labelled.into_iter().map(|(pair, positive)| (pair, f32::from(positive))).unzip();
        let mut values = Array2::zeros((pairs.len(), features.len()));
        let chunks: Vec<_> = values.axis_chunks_iter_mut(Axis(0), CHUNK_ROWS).collect();
        chunks.into_par_iter().zip(pairs.par_chunks(CHUNK_ROWS)).try_for_each(
            |(mut out, pairs)| {
                let variants: Vec<&Variant> = pairs.iter().map(|pair| &pair.variant).collect();
                annotator.annotate(&variants).map(|values| out.assign(&values))
            },
        )?;
        let (binary, continuous) =
            (0..features.len()).partition(|&k| features[k].kind == Kind::Binary);
        let mut matrix =
            Self { pairs, labels, features, values, binary, continuous, candidates: None };
        if matrix.continuous.len() > N_SELECTED_CONTINUOUS {
            matrix.candidates = Some(Binned::new(matrix.build_rows(&matrix.continuous).view())?);
        }
        Ok(matrix)
    }

    fn build_rows(&self, columns: &[usize]) -> Array2<f32> {
        let row_distance =
            |row: usize| compute_distance_input(self.pairs[row].target, &self.pairs[row].variant);
        build_forest_rows(self.values.view(), columns, row_distance)
    }

    pub fn bin_columns(&self, columns: &[usize]) -> Result<SelectedFeatures<'_>, EmsError> {
        let rows = self.build_rows(columns);
        Ok(SelectedFeatures { binned: Binned::new(rows.view())?, rows, labels: &self.labels })
    }

    /// The features that the paper's rules select, using only the rows `training`. A forest with
    /// the parameters `forest` ranks the continuous features by mean impurity decrease.
    pub fn select_features(
        &self,
        training: &[usize],
        forest: &ForestParams,
    ) -> Result<Vec<usize>, EmsError> {
        let mut selected = self.continuous.clone();
        if let Some(candidates) = &self.candidates {
            let forest = fit_balanced_forest(
                forest.clone().max_features(0.5),
                candidates,
                &self.labels,
                training,
            )?;
            let importance = &forest.impurity_importance()[1..];
            let mut order: Vec<usize> = (0..importance.len()).collect();
            order.sort_by(|&a, &b| importance[b].total_cmp(&importance[a]));
            selected = order[..N_SELECTED_CONTINUOUS].iter().map(|&k| self.continuous[k]).collect();
        }
        let mut tables: Vec<_> =
            self.binary.iter().map(|&k| (&self.features[k], Contingency::default())).collect();
        for &row in training {
            for ((_, table), &k) in tables.iter_mut().zip(&self.binary) {
                let (total, in_set) = match self.labels[row] > 0.0 {
                    true => (&mut table.positives, &mut table.positives_in),
                    false => (&mut table.negatives, &mut table.negatives_in),
                };
                *total += 1;
                *in_set += u64::from(self.values[[row, k]] > 0.0);
            }
        }
        selected.extend(select_binary(&tables).into_iter().map(|k| self.binary[k]));
        selected.sort_unstable();
        Ok(selected)
    }
}

impl SelectedFeatures<'_> {
    pub fn fit_forest(&self, params: ForestParams, training: &[usize]) -> Result<Forest, EmsError> {
        fit_balanced_forest(params, &self.binned, self.labels, training)
    }

    /// The output and label of each row of `test`, from a forest fitted to the rows `training`.
    pub fn predict_held_out(
        &self,
        params: ForestParams,
        training: &[usize],
        test: &[usize],
    ) -> Result<Vec<(f32, bool)>, EmsError> {
        let outputs =
            self.fit_forest(params, training)?.predict(self.rows.select(Axis(0), test).view())?;
        Ok(outputs.into_iter().zip(test).map(|(out, &row)| (out, self.labels[row] > 0.0)).collect())
    }
}

/// Fits a forest to the rows `training`, with the classes weighted equally.
fn fit_balanced_forest(
    params: ForestParams,
    binned: &Binned,
    labels: &[f32],
    training: &[usize],
) -> Result<Forest, EmsError> {
    let mut weights = vec![0.0; labels.len()];
    for &row in training {
        weights[row] = 1.0;
    }
    let params = params.class_weights(ClassWeights::Balanced);
    Ok(params.fit_binned(binned, labels, Some(&weights))?.into_forest())
}
