//! The published recipe.

use locuskit_ems::{EmsError, Folds, LabelSet, LabelledPair, PublishedParams, Scorer};

use crate::study::{SimulatedStudy, StudyParams};

fn collect_labels(study: &SimulatedStudy, negatives: usize) -> LabelSet {
    let mut labels = LabelSet::new(negatives, 0);
    for locus in &study.loci {
        for (variant, &pip) in locus.variants.iter().zip(&locus.posterior.pip) {
            let (gene, target, window) = (String::new(), locus.target, locus.window());
            labels.add([pip; 2], || LabelledPair {
                variant: variant.clone(),
                gene,
                target,
                window,
            });
        }
    }
    labels
}

fn train(study: &SimulatedStudy, params: PublishedParams) -> Result<Scorer, EmsError> {
    let folds = Folds::by_chromosome(study.loci.iter().map(|locus| &locus.variants[0].chrom));
    let (model, _) = params.fit(&collect_labels(study, 1500), &folds, &study.annotator)?;
    Scorer::new(model, &study.annotator)
}

fn make_study_params() -> StudyParams {
    let enrichment = |x: &[f32]| (2.3 * f64::from(x[0]) + 3.0 * f64::from(x[100]).abs()).exp();
    StudyParams {
        chromosomes: 3,
        genes_per_chromosome: 150,
        binary: 40,
        continuous: 130,
        set_size: 1,
        enrichment,
        seed: 1,
    }
}

#[test]
fn label_requires_agreement_of_both_methods() {
    let study = StudyParams { genes_per_chromosome: 1, ..StudyParams::default() }.simulate();
    let locus = &study.loci[0];
    let mut labels = LabelSet::new(2, 0);
    for pips in
        [[0.95, 0.91], [0.95, 0.9], [0.0, 1e-4], [0.0, 9e-5], [0.0; 2], [0.0; 2], [f64::NAN; 2]]
    {
        let (variant, gene) = (locus.variants[0].clone(), String::new());
        labels.add(pips, || LabelledPair {
            variant,
            gene,
            target: locus.target,
            window: locus.window(),
        });
    }
    assert_eq!((labels.positives().len(), labels.negatives().len()), (1, 2));
    assert_eq!(labels.negative_weight(), 1.5);
}

#[test]
fn informative_features_are_selected_and_score_is_calibrated() {
    let study = make_study_params().simulate();
    let scorer =
        train(&study, PublishedParams::default().draws(4).splits(3).max_trees(40)).unwrap();
    for features in scorer.model().features() {
        assert!((101..=103).contains(&features.len()), "{}", features.len());
        assert!(["track0", "track100"].iter().all(|name| features.iter().any(|f| f.name == *name)));
    }
    let (mut predicted, mut observed) = ([0.0; 2], [0.0; 2]);
    for locus in &study.loci {
        let scores = scorer.score_locus(locus.target, &locus.variants).unwrap();
        for (score, pip) in scores.iter().zip(&locus.posterior.pip) {
            predicted[usize::from(score.normalized > 2.0)] += score.ems;
            observed[usize::from(score.normalized > 2.0)] += pip;
        }
    }
    let close = (0..2).all(|half| (predicted[half] / observed[half] - 1.0).abs() < 0.25);
    assert!(close && observed[1] > observed[0], "{predicted:?} predicted, {observed:?} observed");
}

#[test]
fn feature_selection_excludes_own_fold() {
    // Track 0 is enriched only on chromosome 1, so only the other folds can select it.
    let mut study =
        StudyParams { continuous: 0, enrichment: |_| 1.0, ..make_study_params() }.simulate();
    let enriched = StudyParams {
        continuous: 0,
        enrichment: |x| 1.0 + 200.0 * f64::from(x[0]),
        ..make_study_params()
    };
    study.loci.splice(..150, enriched.simulate().loci.into_iter().take(150));
    let scorer =
        train(&study, PublishedParams::default().draws(0).splits(2).max_trees(10)).unwrap();
    let is_selected =
        scorer.model().features().map(|features| features.iter().any(|f| f.name == "track0"));
    assert_eq!(is_selected.collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn too_few_labels_and_invalid_parameters_are_errors() {
    let study = StudyParams { genes_per_chromosome: 30, ..StudyParams::default() }.simulate();
    let params = PublishedParams::default();
    assert!(matches!(train(&study, params), Err(EmsError::TooFewLabels { positives: 0, .. })));
    assert!(matches!(train(&study, params.splits(1)), Err(EmsError::InvalidParameter { .. })));
}
