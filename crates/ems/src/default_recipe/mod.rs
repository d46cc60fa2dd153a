//! The default recipe: the built-in prior, with corrections that are fitted to every credible set
//! and weighted by nested cross-validation.

mod additive;
mod assembly;
mod column;
mod design;
mod example;
mod pretraining;
mod screen;
mod stages;
mod training;

use locuskit_features::Annotator;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use self::additive::fit_coefficients;
use self::assembly::FittedPrior;
pub use self::example::Example;
use self::example::estimate_base_rate;
pub use self::pretraining::train_builtin;
use self::stages::{StageWeights, Stages, ValidationSet, estimate_stage_weights};
use self::training::TrainingData;
use crate::builtin::get_builtin_fit;
use crate::model::FoldFit;
use crate::predictor::FoldPredictor;
use crate::predictor::basis::{CURVE_TERMS, GeneDetail, find_missing_terms};
use crate::predictor::corrected_curve::ForestCorrection;
use crate::predictor::rate_calibration::RateCalibration;
use crate::{EmsError, Folds, Recipe, TissueModel};

/// The maximum number of loci with a signal in training. Of more, an evenly spaced subset is used.
const MAX_LOCI: usize = 5_000;
/// With more loci than this, a fold's stage weights are validated on two folds, not on all others.
const MAX_LOCI_FOR_ALL_PAIRS: usize = 2_000;

/// The parameters of the default recipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EmsParams {
    seed: u64,
    distance_only: bool,
}

impl EmsParams {
    /// The seed of the forests; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether to fit only the distance curve, the baseline against which a prior is evaluated.
    pub fn distance_only(self, distance_only: bool) -> Self {
        Self { distance_only, ..self }
    }

    /// Fits one tissue's model. Each fold's predictor, including its track selection and its stage
    /// weights, is fitted to the loci that lie wholly outside the fold. Unless those show that a
    /// correction improves it, the fold's prior is the built-in one.
    pub fn fit(
        &self,
        examples: &[Example],
        folds: &Folds,
        annotator: &Annotator,
    ) -> Result<TissueModel, EmsError> {
        let all: Vec<&Example> = examples.iter().filter(|example| example.n_sets() > 0).collect();
        let n_loci = all.len().min(MAX_LOCI);
        let selected = (0..n_loci).map(|i| all[i * all.len() / n_loci]).collect();
        let fits = match self.distance_only {
            true => fit_distance_curves(examples, selected, folds)?,
            false => self.fit_corrections(examples, selected, folds, annotator)?,
        };
        Ok(TissueModel { recipe: Recipe::Default, folds: folds.clone(), fits })
    }

    fn fit_corrections(
        &self,
        examples: &[Example],
        mut selected: Vec<&Example>,
        folds: &Folds,
        annotator: &Annotator,
    ) -> Result<Vec<FoldFit>, EmsError> {
        // Where most genes are known, one that is not would have terms of 0 that are untrue.
        let get_detail = |example: &Example| GeneDetail::from_target(example.target);
        let mut details = Vec::from_iter(examples.iter().map(get_detail));
        details.sort_unstable();
        let detail = details.get(details.len() / 2).copied().unwrap_or(GeneDetail::Body);
        selected.retain(|example| get_detail(example) >= detail);
        let StartingPrior { start, covariance, calibration } =
            StartingPrior::new(detail, annotator);
        // The fit without [a, a] is the predictor of fold a. The fit without [a, b] is validated on
        // fold b for outer fold a, and on fold a for outer fold b.
        let n_folds = folds.count();
        let mut excluded =
            Vec::from_iter((0..n_folds).flat_map(|a| (a..n_folds).map(move |b| [a, b])));
        if selected.len() > MAX_LOCI_FOR_ALL_PAIRS {
            excluded.retain(|[a, b]| b - a <= 1 || b - a == n_folds - 1);
        }
        let training = TrainingData::new(selected, folds, annotator, &excluded)?;

        let inner_fits = excluded.par_iter().filter(|[a, b]| a != b).map(|&[a, b]| {
            let Some((design, layout)) = training.build_training_design([a, b]) else {
                return Ok(Vec::new());
            };
            let stages = Stages::fit(&design, &start, Some(self.seed))?;
            drop(design);
            let validate = |outer_fold, inner_fold| -> Result<_, EmsError> {
                let design = training.build_validation_design(outer_fold, inner_fold, &layout);
                Ok((outer_fold, ValidationSet::new(design, &stages)?))
            };
            Ok(vec![validate(a, b)?, validate(b, a)?])
        });
        let mut validation_sets: Vec<Vec<ValidationSet>> =
            (0..n_folds).map(|_| Vec::new()).collect();
        for (outer_fold, set) in
            inner_fits.collect::<Result<Vec<_>, EmsError>>()?.into_iter().flatten()
        {
            validation_sets[outer_fold].push(set);
        }

        let fits = validation_sets.into_par_iter().enumerate().map(|(fold, validation_sets)| {
            let Some((design, layout)) = training.build_training_design([fold; 2]) else {
                return Ok(get_builtin_fit().clone());
            };
            let weights = estimate_stage_weights(validation_sets);
            let stages = Stages::fit(&design, &start, (weights.forest > 0.0).then_some(self.seed))?;
            let (weight, is_builtin) = (weights.forest as f32, weights == StageWeights::default());
            let fitted = FittedPrior {
                features: training.collect_features([fold; 2]),
                layout,
                coefficients: stages.blend_coefficients(&weights),
                forest: stages.forest.map(|forest| ForestCorrection { forest, weight }),
                is_saturated: weights.is_saturated(),
                uniform_fraction: 0.0,
                calibration,
                is_builtin,
                inherited_covariance: is_builtin.then(|| covariance.clone()),
                base_rate: estimate_base_rate(examples, folds, fold),
            };
            fitted.complete(&design)
        });
        fits.collect()
    }
}

/// The built-in model without the terms that a study lacks.
struct StartingPrior {
    /// The coefficients of the fixed terms.
    start: Vec<f32>,
    covariance: Array2<f32>,
    calibration: RateCalibration,
}

impl StartingPrior {
    fn new(detail: GeneDetail, annotator: &Annotator) -> Self {
        let FoldFit { features, predictor: FoldPredictor::Additive(prior), .. } = get_builtin_fit()
        else {
            unreachable!("the built-in predictor is additive")
        };
        let absent = (0..features.len()).filter(|&k| !annotator.has_feature(&features[k].name));
        let factors = prior.layout.compute_input_factors(&Vec::from_iter(absent));
        let (missing, mut covariance) =
            (find_missing_terms(detail, &factors), prior.covariance.clone());
        for &term in &missing {
            covariance.row_mut(term).fill(0.0);
            covariance.column_mut(term).fill(0.0);
        }
        Self {
            start: prior.project(&missing).coefficients,
            covariance,
            calibration: prior.calibration,
        }
    }
}

/// The baseline starts from a flat prior. A fraction of it stays uniform, which decreases with the
/// number of signals, and prevents a fit to a few of them from giving a variant a prior near 0.
fn fit_distance_curves(
    examples: &[Example],
    selected: Vec<&Example>,
    folds: &Folds,
) -> Result<Vec<FoldFit>, EmsError> {
    let excluded = Vec::from_iter((0..folds.count()).map(|fold| [fold; 2]));
    let training = TrainingData::new(selected, folds, &Annotator::default(), &excluded)?;
    let fits = (0..folds.count()).into_par_iter().map(|fold| {
        let base_rate = estimate_base_rate(examples, folds, fold);
        let Some((design, layout)) = training.build_training_design([fold; 2]) else {
            return Ok(FoldFit::flat(base_rate));
        };
        let zeros = Array1::zeros(design.columns.len());
        let fitted = FittedPrior {
            features: Vec::new(),
            layout,
            coefficients: fit_coefficients(&design, &zeros, &zeros, CURVE_TERMS),
            forest: None,
            is_saturated: false,
            uniform_fraction: 2.0 / (design.n_signals() + 2) as f64,
            calibration: RateCalibration::default(),
            is_builtin: false,
            inherited_covariance: None,
            base_rate,
        };
        fitted.complete(&design)
    });
    fits.collect()
}
