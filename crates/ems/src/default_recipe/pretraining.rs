//! The training of the built-in model.

use locuskit_features::{Annotator, Feature};
use ndarray::Array1;

use super::additive::fit_coefficients;
use super::assembly::FittedPrior;
use super::example::{Example, estimate_base_rate};
use super::training::TrainingData;
use crate::predictor::basis::GENE_TERMS;
use crate::predictor::layout::Input;
use crate::predictor::rate_calibration::RateCalibration;
use crate::{EmsError, Folds, Recipe, TissueModel};

/// The powers that are tried are the multiples of this up to 3.
const POWER_STEP: f64 = 0.01;
/// The index of a fold that no locus is in.
const NO_FOLD: usize = 1;

/// Trains a model of the gene terms alone, and returns it with its power.
///
/// The coefficients are fitted to `labelled`. Noisy labels flatten a prior, so it is raised to the
/// power with the largest gain on `fine_mapped`, on which it is also normalised and calibrated.
/// `annotator` has the parts of the genes of both.
pub fn train_builtin(
    labelled: &[Example],
    fine_mapped: &[Example],
    annotator: &Annotator,
) -> Result<(TissueModel, f64), EmsError> {
    let annotator =
        annotator.filter_features(|f| f.is_gene_part() && Input::from_feature(f).is_some());
    let folds = Folds::by_chromosome([]);
    let build_design = |examples: &[Example]| {
        let selected = examples.iter().filter(|example| example.n_sets() > 0).collect();
        let training = TrainingData::new(selected, &folds, &annotator, &[[NO_FOLD; 2]])?;
        training.build_training_design([NO_FOLD; 2]).ok_or(EmsError::NoSignals)
    };
    let (design, _) = build_design(labelled)?;
    let zeros = Array1::zeros(design.columns.len());
    let coefficients = fit_coefficients(&design, &zeros, &zeros, GENE_TERMS);

    let (design, layout) = build_design(fine_mapped)?;
    let log_prior = design.compute_log_prior(&coefficients);
    let powers = Vec::from_iter((1..=300).map(|step| f64::from(step) * POWER_STEP));
    let gains =
        powers.iter().map(|power| design.evaluate_step(&log_prior, power - 1.0, &log_prior).gain);
    let power = powers[locuskit_numeric::order::argmax(gains).expect("there are powers")];
    let fitted = FittedPrior {
        features: annotator
            .features()
            .iter()
            .map(|feature| Feature::new(&feature.name, feature.kind, &feature.category))
            .collect(),
        layout,
        coefficients: power * coefficients,
        forest: None,
        is_saturated: false,
        uniform_fraction: 0.0,
        calibration: RateCalibration::default(),
        is_builtin: true,
        inherited_covariance: None,
        base_rate: estimate_base_rate(fine_mapped, &folds, NO_FOLD),
    };
    let fits = vec![fitted.complete(&design)?];
    Ok((TissueModel { recipe: Recipe::Default, folds, fits }, power))
}
