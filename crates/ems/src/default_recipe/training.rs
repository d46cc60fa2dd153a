//! The annotated examples, and the training and validation sets of nested cross-validation.

use std::collections::{BTreeMap, BTreeSet};

use locuskit_features::{Annotator, Feature};
use rayon::prelude::*;

use super::design::{AnnotatedExample, DesignMatrix};
use super::example::Example;
use super::screen::TrackScreen;
use crate::predictor::layout::{FeatureLayout, Input};
use crate::{EmsError, Folds};

/// The approximate maximum number of rows on which the features are scaled.
const MAX_SCALING_ROWS: usize = 50_000;

/// Examples that have signals, annotated with the union of the features that the fits select.
///
/// A fit is identified by the two folds that it excludes, in ascending order; they may be equal.
pub(super) struct TrainingData<'a> {
    folds: &'a Folds,
    examples: Vec<AnnotatedExample<'a>>,
    annotator: Annotator,
    /// Each fit's features, as columns of `annotator`: its tracks, then the others.
    features: BTreeMap<[usize; 2], Vec<usize>>,
}

impl<'a> TrainingData<'a> {
    /// Selects the tracks of each of `fits`, and annotates the examples with them.
    pub fn new(
        examples: Vec<&'a Example>,
        folds: &'a Folds,
        annotator: &Annotator,
        fits: &[[usize; 2]],
    ) -> Result<Self, EmsError> {
        let all = annotator.features();
        let (tracks, others): (Vec<usize>, Vec<usize>) =
            (0..all.len()).partition(|&k| Input::from_feature(&all[k]).is_none());
        let track_annotator = annotator.select_columns(&tracks);
        let screen = TrackScreen::new(&examples, folds, &track_annotator)?;
        let select_features = |fit| {
            let mut selected = Vec::from_iter(screen.select_tracks(fit).iter().map(|&k| tracks[k]));
            let names = BTreeSet::from_iter(selected.iter().map(|&k| all[k].name.as_str()));
            let is_kept = |&&k: &&usize| all[k].find_peak_track().is_none_or(|t| names.contains(t));
            selected.extend(others.iter().filter(is_kept));
            selected
        };
        let mut features: BTreeMap<_, _> =
            fits.iter().map(|&fit| (fit, select_features(fit))).collect();
        let union = Vec::from_iter(features.values().flatten().copied().collect::<BTreeSet<_>>());
        for feature in features.values_mut().flatten() {
            *feature = union.partition_point(|other| other < feature);
        }
        let annotator = annotator.select_columns(&union);
        let annotated = examples.into_par_iter().map(|example| {
            Ok(AnnotatedExample { example, values: annotator.annotate(&example.variants)? })
        });
        let examples = annotated.collect::<Result<_, EmsError>>()?;
        Ok(Self { folds, examples, annotator, features })
    }

    /// The features that `fit` selects.
    pub fn collect_features(&self, fit: [usize; 2]) -> Vec<Feature> {
        self.features[&fit].iter().map(|&k| self.annotator.features()[k].clone()).collect()
    }

    /// The examples that overlap neither of the `excluded` folds.
    fn select_examples(&self, excluded: [usize; 2]) -> Vec<&AnnotatedExample<'a>> {
        let is_outside = |AnnotatedExample { example, .. }: &&AnnotatedExample<'a>| {
            let overlapped = self.folds.find_overlapping_folds(&example.span);
            !excluded.iter().any(|fold| overlapped.contains(fold))
        };
        self.examples.iter().filter(is_outside).collect()
    }

    /// The training set of `fit`, and the layout of its features; `None` if it has no loci.
    pub fn build_training_design(&self, fit: [usize; 2]) -> Option<(DesignMatrix, FeatureLayout)> {
        let examples = Some(self.select_examples(fit)).filter(|examples| !examples.is_empty())?;
        let features = &self.features[&fit];
        let row_count: usize = examples.iter().map(|e| e.values.nrows()).sum();
        let mut rows = Vec::new();
        for annotated in examples.iter().step_by(row_count.div_ceil(MAX_SCALING_ROWS)) {
            for row in 0..annotated.values.nrows() {
                annotated.gather_values(row, features, rows.push_mut(vec![0.0; features.len()]));
            }
        }
        let rows = Vec::from_iter(rows.iter().map(Vec::as_slice));
        let layout = FeatureLayout::fit(&self.collect_features(fit), &rows);
        Some((DesignMatrix::new(&examples, features, &layout, |_, _| true), layout))
    }

    /// The signals whose lead variant is in `inner_fold`, of the loci outside `outer_fold`.
    pub fn build_validation_design(
        &self,
        outer_fold: usize,
        inner_fold: usize,
        layout: &FeatureLayout,
    ) -> DesignMatrix {
        let features = &self.features[&[outer_fold.min(inner_fold), outer_fold.max(inner_fold)]];
        let is_in_fold = |example: &Example, lead_position| {
            self.folds.find_fold(&example.span.chrom, lead_position) == inner_fold
        };
        DesignMatrix::new(&self.select_examples([outer_fold; 2]), features, layout, is_in_fold)
    }
}
