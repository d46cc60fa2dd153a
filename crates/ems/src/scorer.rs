//! Held-out scores of variant–gene pairs.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use locuskit_core_types::Variant;
use locuskit_features::{Annotator, Feature, Target};
use locuskit_forest::Forest;
use ndarray::ArrayView2;

use crate::model::FoldFit;
use crate::predictor::additive_prior::MarginalPrior;
use crate::predictor::{CalibratedOutput, FoldPredictor};
use crate::{EmsError, TissueModel, VariantGenePair};

/// A pair's scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PairScore {
    /// The probability of being causal if causal and other pairs were equally common. Under the
    /// published recipe it is the forest's uncalibrated output.
    pub raw: f64,
    /// The probability that the pair is a putative causal eQTL.
    pub ems: f64,
    /// The prior weight, which is positive, and 1 for an average pair. The EMS increases with it.
    pub normalized: f64,
}

/// A tissue's model with the annotations that it requires.
#[derive(Clone)]
pub struct Scorer {
    model: TissueModel,
    pub(crate) folds: Vec<FoldScorer>,
    absent_features: Vec<String>,
}

/// The annotations of one fold's predictor, and what replaces those that are absent.
#[derive(Clone)]
pub(crate) struct FoldScorer {
    pub annotator: Annotator,
    marginal: Marginal,
}

#[derive(Clone)]
enum Marginal {
    Unchanged,
    Prior(Box<MarginalPrior>),
    Forest(Box<Forest>),
}

impl Scorer {
    /// Joins `model` to its features in `annotations`. Those that are
    /// [absent](Self::absent_features) are integrated out. It is an error if a track differs from
    /// the one that the model was trained on; the gene models may be of another release.
    pub fn new(model: TissueModel, annotations: &Annotator) -> Result<Self, EmsError> {
        model.check().map_err(EmsError::Corrupt)?;
        let folds = model.fits.iter().map(|fit| FoldScorer::new(fit, annotations));
        // A proximity is listed only if the track that it is derived from is present.
        let is_listed = |feature: &&Feature| {
            let track = feature.find_peak_track().unwrap_or("exon");
            !feature.is_proximity() || annotations.has_feature(track)
        };
        let names = model.features().flatten().filter(is_listed).map(|feature| &feature.name);
        let absent = BTreeSet::from_iter(names.filter(|name| !annotations.has_feature(name)));
        let absent_features = absent.into_iter().cloned().collect();
        Ok(Self { folds: folds.collect::<Result<_, _>>()?, absent_features, model })
    }

    /// The sorted names of the model's features that the annotations lack.
    pub fn absent_features(&self) -> &[String] {
        &self.absent_features
    }

    /// The model.
    pub fn model(&self) -> &TissueModel {
        &self.model
    }

    /// The scores of one gene's variants.
    pub fn score_locus<V: Borrow<Variant>>(
        &self,
        target: Target,
        variants: &[V],
    ) -> Result<Vec<PairScore>, EmsError> {
        let pairs: Vec<VariantGenePair> =
            (0..variants.len()).map(|variant| VariantGenePair { variant, target }).collect();
        self.score(variants, &pairs)
    }

    /// The score of each of `pairs`, by the predictor that was trained without its variant's fold.
    /// Each variant is annotated once, however many pairs it has.
    ///
    /// # Panics
    /// If a pair's `variant` is out of range for `variants`.
    pub fn score<V: Borrow<Variant>>(
        &self,
        variants: &[V],
        pairs: &[VariantGenePair],
    ) -> Result<Vec<PairScore>, EmsError> {
        let mut fold_variants: Vec<Vec<&Variant>> = vec![Vec::new(); self.model.fits.len()];
        // Each variant's fold, and its index among that fold's variants.
        let locations: Vec<(usize, usize)> = (variants.iter().map(V::borrow))
            .map(|variant| {
                let fold = self.model.folds.find_fold(&variant.chrom, variant.pos);
                fold_variants[fold].push(variant);
                (fold, fold_variants[fold].len() - 1)
            })
            .collect();
        let mut scores = vec![PairScore::default(); pairs.len()];
        for (fold, fold_variants) in
            fold_variants.iter().enumerate().filter(|(_, variants)| !variants.is_empty())
        {
            let (outputs, pairs): (Vec<&mut PairScore>, Vec<VariantGenePair>) =
                (scores.iter_mut().zip(pairs))
                    .filter(|(_, pair)| locations[pair.variant].0 == fold)
                    .map(|(output, pair)| {
                        (output, VariantGenePair { variant: locations[pair.variant].1, ..*pair })
                    })
                    .unzip();
            let (scorer, fit) = (&self.folds[fold], &self.model.fits[fold]);
            let values = scorer.annotator.annotate(fold_variants)?;
            let fold_scores = scorer.score(fit, values.view(), fold_variants, &pairs)?;
            for (output, score) in outputs.into_iter().zip(fold_scores) {
                *output = score;
            }
        }
        Ok(scores)
    }
}

impl FoldScorer {
    fn new(fit: &FoldFit, annotations: &Annotator) -> Result<Self, EmsError> {
        let is_absent = |&k: &usize| !annotations.has_feature(&fit.features[k].name);
        let absent = Vec::from_iter((0..fit.features.len()).filter(is_absent));
        let marginal = match &fit.predictor {
            FoldPredictor::Additive(prior) => Marginal::Prior(prior.marginalise(&absent)?.into()),
            FoldPredictor::Calibrated(calibrated) if !absent.is_empty() => {
                // The forest's first input is the distance.
                let columns = Vec::from_iter(absent.iter().map(|k| k + 1));
                Marginal::Forest(calibrated.forest.marginalise(&columns)?.into())
            }
            _ => Marginal::Unchanged,
        };
        Ok(Self { annotator: annotations.select_features(&fit.features)?, marginal })
    }

    /// The scores of `pairs` under `fit`, given the annotations `values` of `variants`.
    pub fn score(
        &self,
        fit: &FoldFit,
        values: ArrayView2<'_, f32>,
        variants: &[&Variant],
        pairs: &[VariantGenePair],
    ) -> Result<Vec<PairScore>, EmsError> {
        let create_score = |normalized: f64, ems| PairScore {
            raw: normalized / (1.0 + normalized),
            ems,
            normalized,
        };
        let score_from_prior =
            |normalized: f64| create_score(normalized, (normalized * fit.base_rate).min(1.0));
        let score_from_forest = |CalibratedOutput { raw, probability: ems }| PairScore {
            raw,
            ems,
            normalized: ems / fit.base_rate,
        };
        Ok(match (&fit.predictor, &self.marginal) {
            (FoldPredictor::Flat, _) => vec![score_from_prior(1.0); pairs.len()],
            (FoldPredictor::Corrected(curve), _) => {
                curve.predict(values, variants, pairs)?.into_iter().map(score_from_prior).collect()
            }
            (FoldPredictor::Calibrated(calibrated), marginal) => {
                let forest =
                    if let Marginal::Forest(forest) = marginal { Some(&**forest) } else { None };
                calibrated
                    .predict(forest, values, variants, pairs)?
                    .map(score_from_forest)
                    .collect()
            }
            (FoldPredictor::Additive(prior), Marginal::Prior(marginal)) => {
                let calibrate = |normalized: f64| {
                    let log_rate = (normalized * fit.base_rate).ln();
                    create_score(normalized, prior.calibration.compute_probability(log_rate))
                };
                prior
                    .predict(marginal, values, variants, pairs)?
                    .into_iter()
                    .map(calibrate)
                    .collect()
            }
            (FoldPredictor::Additive(_), _) => unreachable!("`new` marginalises an additive prior"),
        })
    }
}
