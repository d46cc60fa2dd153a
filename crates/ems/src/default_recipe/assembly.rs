//! Completes a fold's predictor from its coefficients: normalisation, calibration and importance.

use locuskit_features::{Feature, Kind};
use locuskit_numeric::vector::{axpy, dot, sum};
use ndarray::{Array1, Array2, s};

use super::design::DesignMatrix;
use super::stages::compute_forest_correction;
use crate::model::FoldFit;
use crate::predictor::FoldPredictor;
use crate::predictor::additive_prior::{AdditivePrior, FIRST_FOREST_TRACK};
use crate::predictor::basis::{
    COUNT_TERMS, GeneDetail, MOTIF_TERMS, N_FIXED_TERMS, STRENGTH_TERMS, SUMMIT_TERMS, TERM_GROUPS,
    find_missing_terms,
};
use crate::predictor::corrected_curve::ForestCorrection;
use crate::predictor::layout::{FeatureLayout, Input, Inputs};
use crate::predictor::rate_calibration::{RateCalibration, RateObservation};
use crate::predictor::saturation::Saturation;
use crate::{EmsError, FeatureImportance};

/// The number of rows from which the terms' moments are estimated.
const SAMPLE_SIZE: usize = 20_000;

/// The parts of a predictor that training decides.
pub(super) struct FittedPrior {
    pub features: Vec<Feature>,
    pub layout: FeatureLayout,
    pub coefficients: Array1<f64>,
    pub forest: Option<ForestCorrection>,
    pub is_saturated: bool,
    pub uniform_fraction: f64,
    /// The centre of the prior on the calibration.
    pub calibration: RateCalibration,
    pub is_builtin: bool,
    /// The covariance of the fixed terms, if it is not to be estimated.
    pub inherited_covariance: Option<Array2<f32>>,
    pub base_rate: f64,
}

impl FittedPrior {
    /// The predictor, normalised and calibrated on the loci of `design`.
    pub fn complete(mut self, design: &DesignMatrix) -> Result<FoldFit, EmsError> {
        let mut correction = vec![0.0; design.weights.len()];
        if let Some(ForestCorrection { forest, weight }) = &self.forest {
            axpy(*weight, &compute_forest_correction(forest, design)?, &mut correction);
        }
        let compute_prior = |coefficients: &Array1<f64>| {
            let mut log_prior = design.compute_log_prior(coefficients);
            axpy(1.0, &correction, &mut log_prior);
            match design.compute_mean_prior(&log_prior) {
                mean_prior if mean_prior.is_normal() => Ok((log_prior, mean_prior)),
                mean_prior => Err(EmsError::Diverged { mean_prior }),
            }
        };
        let (mut log_prior, mean_prior) = compute_prior(&self.coefficients)?;
        let bound = self.is_saturated.then(|| design.saturate(&mut log_prior));
        let saturated_mean = design.compute_mean_prior(&log_prior);
        let saturation =
            bound.map(|bound| Saturation { bound, factor: mean_prior / saturated_mean });
        let expected_counts = design.evaluate_prior(log_prior.clone()).expected_counts;
        let calibration = self.calibrate(design, &log_prior, saturated_mean, &expected_counts);

        let [sample, _] = design.draw_samples(&expected_counts, SAMPLE_SIZE);
        let (total, all_rows) = (sum(&sample.weights), 0..sample.rows.len());
        let mut terms = design.gather_terms(&Vec::from_iter(0..design.columns.len()), &sample.rows);
        for term in self.remove_unused_inputs() {
            terms.row_mut(term).fill(0.0);
        }
        let means = terms.dot(&Array1::from(sample.weights.clone())) / total as f32;
        let covariance = sample.compute_scatter(terms, std::slice::from_ref(&all_rows)) / total;
        let sampled = Vec::from_iter(sample.rows.iter().map(|&row| correction[row]));
        let squares = Vec::from_iter(sampled.iter().map(|x| x * x));
        let [mean, mean_square] = [&sampled, &squares].map(|x| dot(x, &sample.weights) / total);
        let importance = self.compute_importance(
            |terms| {
                let coefficients = self.coefficients.slice(s![terms.clone()]);
                coefficients.dot(&covariance.slice(s![terms.clone(), terms]).dot(&coefficients))
            },
            mean_square - mean * mean,
        );
        let mut covariance = covariance.mapv(|x| x as f32);
        if let Some(inherited) = self.inherited_covariance {
            covariance.fill(0.0);
            covariance.slice_mut(s![..N_FIXED_TERMS, ..N_FIXED_TERMS]).assign(&inherited);
        }
        let mut prior = AdditivePrior {
            layout: self.layout,
            coefficients: self.coefficients,
            forest: self.forest,
            mean_priors: [mean_prior; 2],
            saturation,
            uniform_fraction: self.uniform_fraction,
            means,
            covariance,
            calibration,
            is_builtin: self.is_builtin,
        };
        let without_tss = prior.project(&find_missing_terms(GeneDetail::Unknown, &Inputs::ONES));
        prior.mean_priors[1] =
            compute_prior(&without_tss.coefficients.into_iter().map(f64::from).collect())?.1;
        let predictor = FoldPredictor::Additive(prior.into());
        Ok(FoldFit { features: self.features, base_rate: self.base_rate, predictor, importance })
    }

    /// The loci without a signal are taken to have the scores of those with one.
    fn calibrate(
        &self,
        design: &DesignMatrix,
        log_prior: &[f32],
        mean_prior: f64,
        expected_counts: &[f32],
    ) -> RateCalibration {
        let pair_factor = design.n_signals() as f64 / self.base_rate / sum(&design.pair_counts);
        let log_factor = (self.base_rate / mean_prior).ln();
        self.calibration.refit(log_prior.iter().enumerate().map(|(row, &log_prior)| {
            let (pair_count, causal_count) = match design.pair_counts.get(row) {
                Some(&count) => (pair_factor * f64::from(count), 0.0),
                None => (0.0, expected_counts[row].into()),
            };
            RateObservation {
                log_rate: f64::from(log_prior) + log_factor,
                pair_count,
                causal_count,
            }
        }))
    }

    /// The variance of each feature's terms. That of the forest's correction is divided among the
    /// features in proportion to their impurity importance.
    fn compute_importance(
        &self,
        compute_variance: impl Fn(std::ops::Range<usize>) -> f64,
        correction_variance: f64,
    ) -> Vec<FeatureImportance> {
        let get_forest_variance = |column: usize| {
            let fraction = |forest: &ForestCorrection| forest.forest.impurity_importance()[column];
            correction_variance.max(0.0) * self.forest.as_ref().map_or(0.0, fraction)
        };
        let groups = TERM_GROUPS.into_iter().filter_map(|(name, category, terms)| {
            let column = [0, COUNT_TERMS.start].iter().position(|&first| first == terms.start);
            let variance = compute_variance(terms) + column.map_or(0.0, get_forest_variance);
            (variance > 0.0).then(|| (Feature::new(name, Kind::Continuous, category), variance))
        });
        let tracks =
            self.features[..self.layout.n_tracks].iter().enumerate().map(|(k, feature)| {
                let variance = compute_variance(N_FIXED_TERMS + k..N_FIXED_TERMS + k + 1);
                (feature.clone(), variance + get_forest_variance(FIRST_FOREST_TRACK + k))
            });
        FeatureImportance::normalise(groups.chain(tracks))
    }

    /// Removes the features of the stages that have weight 0, so that scoring does not compute
    /// them, and returns the terms that are then always 0.
    fn remove_unused_inputs(&mut self) -> Vec<usize> {
        let inputs = [
            (Input::Summits, SUMMIT_TERMS),
            (Input::Strength, STRENGTH_TERMS),
            (Input::MotifEffect, MOTIF_TERMS),
        ];
        let unused = inputs.into_iter().filter_map(|(input, mut terms)| {
            terms.all(|term| self.coefficients[term] == 0.0).then_some(input)
        });
        let unused = Vec::from_iter(unused);
        self.layout.remove_inputs(&mut self.features, &unused);
        let mut inputs = Inputs::ONES;
        for input in unused {
            inputs[input] = f32::NAN;
        }
        find_missing_terms(GeneDetail::Body, &inputs)
    }
}
