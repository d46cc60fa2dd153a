//! The default recipe's predictor, and its projection on the annotations that are available.

use locuskit_core_types::Variant;
use locuskit_forest::Forest;
use locuskit_numeric::vector::dot;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::basis::{GeneDetail, N_FIXED_TERMS, PairGeometry, find_missing_terms};
use super::corrected_curve::{ForestCorrection, compute_clamped_log_odds};
use super::layout::{FeatureLayout, Input, Inputs};
use super::rate_calibration::RateCalibration;
use super::saturation::Saturation;
use crate::linear_algebra::invert_matrix;
use crate::{EmsError, VariantGenePair};

/// The forest's inputs are the distance bin, the track count's term, and from here the tracks.
pub(crate) const FIRST_FOREST_TRACK: usize = 2;
/// Added to the variances in a projection, since terms can be collinear or constant.
const RIDGE: f64 = 1e-4;

/// A log prior that is linear in the fixed terms and the tracks, plus a forest's correction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AdditivePrior {
    pub layout: FeatureLayout,
    /// The coefficient of each fixed term, then of each track.
    pub coefficients: Array1<f64>,
    pub forest: Option<ForestCorrection>,
    /// The mean unnormalised prior over the training loci: with the gene's terms, and without them.
    pub mean_priors: [f64; 2],
    pub saturation: Option<Saturation>,
    /// The weight of a uniform component of the prior.
    pub uniform_fraction: f64,
    /// The mean of the terms, with variants weighted by the prior.
    pub means: Array1<f32>,
    /// Their covariance, from which absent terms are predicted.
    pub covariance: Array2<f32>,
    pub calibration: RateCalibration,
    /// Whether the coefficients are those of the built-in model.
    pub is_builtin: bool,
}

/// Coefficients, and the mean of their unnormalised prior.
#[derive(Clone, Debug)]
pub(crate) struct Projection {
    pub coefficients: Vec<f32>,
    mean_prior: f64,
}

/// What an [`AdditivePrior`] applies when some of its features are absent.
#[derive(Clone, Debug)]
pub(crate) struct MarginalPrior {
    input_factors: Inputs,
    /// For each [`GeneDetail`].
    projections: [Projection; 3],
    /// The forest's inputs that are absent.
    absent_columns: Vec<usize>,
    /// The forest that integrates them out, if there are any.
    forest: Option<Forest>,
}

impl AdditivePrior {
    /// Whether its parts have the shapes of `n_features` annotations.
    pub fn has_n_features(&self, n_features: usize) -> bool {
        let n_terms = self.layout.n_tracks.saturating_add(N_FIXED_TERMS);
        self.layout.has_n_features(n_features)
            && [self.coefficients.len(), self.means.len()] == [n_terms; 2]
            && self.covariance.dim() == (n_terms, n_terms)
    }

    /// Integrates out the features whose indices are `absent`.
    pub fn marginalise(&self, absent: &[usize]) -> Result<MarginalPrior, EmsError> {
        let input_factors = self.layout.compute_input_factors(absent);
        let absent_tracks = || absent.iter().filter(|&&k| k < self.layout.n_tracks);
        let [unknown, tss, body] =
            [GeneDetail::Unknown, GeneDetail::Tss, GeneDetail::Body].map(|detail| {
                let mut missing = find_missing_terms(detail, &input_factors);
                missing.extend(absent_tracks().map(|k| N_FIXED_TERMS + k));
                self.project(&missing)
            });
        // The expansion in `project` is too coarse for the distance, so that mean is stored.
        let mean_prior = self.mean_priors[1] * body.mean_prior / self.mean_priors[0];
        let unknown = Projection { mean_prior, ..unknown };
        let mut absent_columns = Vec::from_iter(absent_tracks().map(|k| FIRST_FOREST_TRACK + k));
        absent_columns.extend(input_factors[Input::TrackCount].is_nan().then_some(1));
        let forest = (self.forest.as_ref().filter(|_| !absent_columns.is_empty()))
            .map(|correction| correction.forest.marginalise(&absent_columns));
        let (projections, forest) = ([unknown, tss, body], forest.transpose()?);
        Ok(MarginalPrior { input_factors, projections, absent_columns, forest })
    }

    /// Replaces each `missing` term by its linear regression on the others.
    pub fn project(&self, missing: &[usize]) -> Projection {
        let covariance = self.covariance.mapv(f64::from);
        let mut change = Array1::zeros(self.coefficients.len());
        for &term in missing {
            change[term] = -self.coefficients[term];
        }
        let present = Vec::from_iter((0..change.len()).filter(|term| !missing.contains(term)));
        let rows = covariance.select(Axis(0), &present);
        let square = rows.select(Axis(1), &present) + RIDGE * Array2::eye(present.len());
        if !missing.is_empty()
            && let Some(inverse) = invert_matrix(square)
        {
            for (&term, shift) in present.iter().zip(inverse.dot(&rows.dot(&change))) {
                change[term] = -shift;
            }
        }
        // The cumulant generating function of the terms, to second order.
        let log_ratio = change.dot(&(self.means.mapv(f64::from) + 0.5 * covariance.dot(&change)));
        Projection {
            coefficients: (change + &self.coefficients).iter().map(|&x| x as f32).collect(),
            mean_prior: self.mean_priors[0] * log_ratio.exp(),
        }
    }

    /// Each pair's prior divided by that of an average pair. `values` has the annotations of
    /// `variants`, in standard layout.
    pub fn predict(
        &self,
        marginal: &MarginalPrior,
        values: ArrayView2<'_, f32>,
        variants: &[&Variant],
        pairs: &[VariantGenePair],
    ) -> Result<Vec<f64>, EmsError> {
        let (n_tracks, n_features) = (self.layout.n_tracks, values.ncols());
        let values = values.as_slice().expect("annotations are in standard layout");
        // Adjacent variants mostly overlap the same tracks, so each run of equal tracks is one row.
        let (mut forest_rows, mut track_sums) = (Vec::new(), Vec::<[f32; 3]>::new());
        let (mut tracks, mut previous, mut count) = (vec![0.0; n_tracks], None, 0.0);
        let mut variant_inputs = Vec::with_capacity(variants.len());
        for index in 0..variants.len() {
            let row = &values[index * n_features..][..n_features];
            let is_new_run = previous.replace(&row[..n_tracks]) != Some(&row[..n_tracks]);
            if is_new_run {
                count = self.layout.standardise_tracks(row, &mut tracks);
                let sum = |p: &Projection| dot(&p.coefficients[N_FIXED_TERMS..], &tracks) as f32;
                track_sums.push(marginal.projections.each_ref().map(sum));
            }
            let inputs = self.layout.compute_inputs(row, count, &marginal.input_factors);
            if is_new_run && self.forest.is_some() {
                forest_rows.extend([0.0, inputs[Input::TrackCount]]);
                forest_rows.extend_from_slice(&tracks);
            }
            variant_inputs.push((inputs, track_sums.len() - 1));
        }

        // The forest's inputs: each a run and a distance bin.
        let mut cases: Vec<(usize, f32)> = Vec::new();
        let compute_additive = |pair: &VariantGenePair| {
            let (inputs, run) = &variant_inputs[pair.variant];
            let geometry = PairGeometry::new(pair.target, variants[pair.variant].pos);
            if cases.last() != Some(&(*run, geometry.distance_bin)) {
                cases.push((*run, geometry.distance_bin));
            }
            let detail = GeneDetail::from_target(pair.target) as usize;
            let Projection { coefficients, mean_prior } = &marginal.projections[detail];
            let fixed = dot(&geometry.compute_terms(inputs), &coefficients[..N_FIXED_TERMS]);
            ((fixed + f64::from(track_sums[*run][detail])).exp() / mean_prior, cases.len() - 1)
        };
        let additive: Vec<(f64, usize)> = pairs.iter().map(compute_additive).collect();
        let mut factors = vec![1.0 - self.uniform_fraction; cases.len()];
        if let Some(ForestCorrection { forest, weight }) = &self.forest {
            let shape = (track_sums.len(), FIRST_FOREST_TRACK + n_tracks);
            let mut rows = Array2::from_shape_vec(shape, forest_rows).expect("each run has a row");
            for &column in &marginal.absent_columns {
                rows.column_mut(column).fill(f32::NAN);
            }
            let forest = marginal.forest.as_ref().unwrap_or(forest);
            for (factor, p) in
                factors.iter_mut().zip(forest.predict_varying(rows.view(), 0, &cases)?)
            {
                *factor *= f64::from(weight * compute_clamped_log_odds(p)).exp();
            }
        }
        let weights = additive.iter().map(|&(prior, case)| prior * factors[case]);
        let saturate = |weight| self.saturation.map_or(weight, |map| map.apply(weight));
        Ok(weights.map(|weight| self.uniform_fraction + saturate(weight)).collect())
    }
}
