//! The default recipe.

use locuskit_core_types::stored::Stored;
use locuskit_ems::evaluate::MeanEstimate;
use locuskit_ems::{EmsError, EmsParams, Explanation, Model, Scorer, TissueModel};
use locuskit_features::{Feature, KeyedTable, Kind, Target};

use crate::study::{SimulatedStudy, StudyParams};

/// The gains of the fitted and of the true prior, minus that of the distance-only baseline.
fn compute_gains_over_distance(study: &SimulatedStudy) -> (f64, f64) {
    let distance = study.train(EmsParams::default().distance_only(true));
    let (full, distance) = (
        study.train(EmsParams::default()),
        study.compute_mean_gain(|l| l.compute_prior(&distance)),
    );
    (
        study.compute_mean_gain(|l| l.compute_prior(&full)) - distance,
        study.compute_mean_gain(|l| l.truth.clone()) - distance,
    )
}

#[test]
fn enriched_track_is_recovered() {
    let (learned, oracle) = compute_gains_over_distance(&StudyParams::default().simulate());
    assert!(oracle > 0.1 && learned > 0.7 * oracle, "{learned} of {oracle}");
}

#[test]
fn enriched_track_is_selected_among_hundreds() {
    let enrichment = |features: &[f32]| (3.0 * f64::from(features[170]).abs()).exp();
    let params = StudyParams {
        binary: 100,
        continuous: 100,
        set_size: 2,
        enrichment,
        ..StudyParams::default()
    };
    let study = params.simulate();
    let importance = study.train(EmsParams::default()).model().compute_importance();
    let names = [0, 1].map(|rank| importance[rank].feature.name.as_str());
    assert_eq!(names, ["tss_distance", "track170"]);
}

#[test]
fn forest_recovers_non_monotone_enrichment() {
    let enrichment = |x: &[f32]| if (x[0].abs() - 0.45).abs() < 0.1 { 10.0 } else { 1.0 };
    let params =
        StudyParams { binary: 0, continuous: 3, set_size: 1, enrichment, ..StudyParams::default() };
    let (learned, oracle) = compute_gains_over_distance(&params.simulate());
    assert!(learned > 0.5 * oracle, "{learned} of {oracle}");
}

#[test]
fn null_tracks_leave_gain_unchanged() {
    for seed in 0..3 {
        let params =
            StudyParams { binary: 20, enrichment: |_| 1.0, seed, ..StudyParams::default() };
        let mut study = params.simulate();
        let with_tracks = study.train(EmsParams::default());
        study.annotator = Default::default();
        let [with, without] = [with_tracks, study.train(EmsParams::default())]
            .map(|scorer| study.compute_mean_gain(|locus| locus.compute_prior(&scorer)));
        let learned = with - without;
        assert!(learned.abs() < 0.015, "seed {seed}: {learned}");
    }
}

#[test]
fn score_is_independent_of_loci_that_contain_its_variant() {
    let params = StudyParams { genes_per_chromosome: 60, binary: 70, ..StudyParams::default() };
    let (mut study, other) = (params.simulate(), StudyParams { seed: 2, ..params }.simulate());
    let before = study.train(EmsParams::default());
    // Locus 11 spans the first fold boundary, so two predictors score it.
    let changed = study.loci[11].window();
    let folds = before.model().folds();
    assert_ne!(
        folds.find_fold(&changed.chrom, changed.start),
        folds.find_fold(&changed.chrom, changed.end)
    );
    study.loci[11].posterior = other.loci[11].posterior.clone();
    let after = study.train(EmsParams::default());

    let mut n_changed = 0;
    for locus in &study.loci {
        let [a, b] =
            [&before, &after].map(|s| s.score_locus(locus.target, &locus.variants).unwrap());
        for ((variant, a), b) in locus.variants.iter().zip(a).zip(b) {
            assert!(a == b || !changed.contains(&variant.chrom, variant.pos), "{variant:?}");
            n_changed += usize::from(a != b);
        }
    }
    assert!(n_changed > 1000, "the other folds' scores must depend on locus 11");
}

#[test]
fn few_signals_leave_the_builtin_prior_unchanged() {
    for signals in [0, 1, 3, 10] {
        let mut study =
            StudyParams { genes_per_chromosome: 40, ..StudyParams::default() }.simulate();
        for (i, locus) in study.loci.iter_mut().enumerate() {
            locus.posterior.effects.retain(|_| i % 4 == 0 && i / 4 < signals);
        }
        let scorer = study.train(EmsParams::default());
        assert_eq!(scorer.model().n_builtin_folds(), 5, "{signals} signals");
        let builtin = Scorer::new(TissueModel::builtin().clone(), &study.annotator).unwrap();
        let [trained, expected] = [&scorer, &builtin].map(|s| study.loci[0].compute_prior(s));
        let ratios = Vec::from_iter(trained.iter().zip(expected).map(|(a, b)| a / b));
        assert!(ratios.iter().all(|ratio| (ratio / ratios[0] - 1.0).abs() < 1e-3));
    }
}

#[test]
fn absent_track_is_integrated_out_through_a_correlated_one() {
    let mut study = StudyParams { binary: 1, ..StudyParams::default() }.simulate();
    let variants = Vec::from_iter(study.loci.iter().step_by(4).flat_map(|l| l.variants.clone()));
    let values = study.annotator.annotate(&variants).unwrap();
    let copy = Feature::new("copy", Kind::Binary, "simulated");
    study.annotator.add(KeyedTable::new(vec![copy], variants, values)).unwrap();
    let full = study.train(EmsParams::default());
    let [with_copy, without] = [&["copy"][..], &[]].map(|names| {
        let annotator = study.annotator.filter_features(|f| names.contains(&f.name.as_str()));
        Scorer::new(full.model().clone(), &annotator).unwrap()
    });
    assert_eq!(with_copy.absent_features(), ["track0"]);
    let distance = study.train(EmsParams::default().distance_only(true));
    let [full_gain, copy_gain, reduced_gain, distance_gain] =
        [&full, &with_copy, &without, &distance]
            .map(|scorer| study.compute_mean_gain(|locus| locus.compute_prior(scorer)));
    assert!(
        full_gain > distance_gain + 0.1 && (copy_gain - full_gain).abs() < 0.03,
        "{copy_gain} {full_gain}"
    );
    assert!((reduced_gain - distance_gain).abs() < 0.03, "{reduced_gain} {distance_gain}");
    let weights = study.loci.iter().flat_map(|locus| locus.compute_prior(&without));
    let mean = MeanEstimate::from_values(weights).mean;
    assert!((mean - 1.0).abs() < 0.25, "{mean}");
}

#[test]
fn explanation_multiplies_to_the_score_and_names_the_enriched_track() {
    let study = StudyParams::default().simulate();
    let (scorer, locus) = (study.train(EmsParams::default()), &study.loci[50]);
    let values = study.annotator.annotate(&locus.variants).unwrap();
    let rows = locus.variants.iter().zip(locus.compute_prior(&scorer)).zip(values.column(0));
    for ((variant, weight), &is_enriched) in rows {
        let Explanation { score, factors } = scorer.explain(locus.target, variant).unwrap();
        let product: f64 = factors.iter().map(|feature| feature.factor).product();
        assert!(score.normalized == weight && (product / weight - 1.0).abs() < 1e-6);
        let factor = factors.iter().find(|f| f.feature == "track0").map(|f| f.factor);
        assert_eq!(factor.is_some_and(|factor| (5.0..20.0).contains(&factor)), is_enriched > 0.0);
    }
}

#[test]
fn perfectly_separating_track_gives_finite_prior() {
    let enrichment = |features: &[f32]| if features[0] > 0.0 { 1e6 } else { 1.0 };
    for genes_per_chromosome in [5, 10, 40] {
        let study =
            StudyParams { genes_per_chromosome, set_size: 1, enrichment, ..StudyParams::default() }
                .simulate();
        let scorer = study.train(EmsParams::default());
        assert!(
            study.loci.iter().flat_map(|locus| locus.compute_prior(&scorer)).all(f64::is_normal)
        );
    }
}

#[test]
fn ems_sums_to_signal_count_and_normalized_mean_is_one() {
    let study = StudyParams { chromosomes: 10, genes_per_chromosome: 20, ..StudyParams::default() }
        .simulate();
    let scorer = study.train(EmsParams::default());
    let scores: Vec<_> = study
        .loci
        .iter()
        .flat_map(|l| scorer.score_locus(l.target, &l.variants).unwrap())
        .collect();
    let mean = scores.iter().map(|score| score.normalized).sum::<f64>() / scores.len() as f64;
    let expected_signals: f64 = scores.iter().map(|score| score.ems).sum();
    assert!((mean - 1.0).abs() < 0.1 && (expected_signals / 200.0 - 1.0).abs() < 0.1);

    let no_tss = scorer.score_locus(Target::default(), &study.loci[0].variants).unwrap();
    let mean = no_tss.iter().map(|score| score.normalized).sum::<f64>() / no_tss.len() as f64;
    assert!((mean - 1.0).abs() < 0.3, "{mean}");
}

#[test]
fn stored_model_round_trips_and_rejects_mismatched_inputs() {
    let study = StudyParams { genes_per_chromosome: 50, ..StudyParams::default() }.simulate();
    let scorer = study.train(EmsParams::default());
    let tissues = vec![("liver".into(), scorer.model().clone())];
    let bytes = Model { build: Some("hg19".into()), tissues }.to_bytes().unwrap();
    let model = Model::from_bytes(&bytes).unwrap();
    let liver = model.tissue("liver").unwrap();
    let loaded = Scorer::new(liver.clone(), &study.annotator).unwrap();
    assert_eq!(study.loci[7].compute_prior(&loaded), study.loci[7].compute_prior(&scorer));

    assert!(matches!(model.tissue("lung"), Err(EmsError::UnknownTissue { .. })));
    assert!(model.check_build("GRCh37.p13").is_ok() && model.check_build("b38").is_err());
}

#[test]
fn model_is_independent_of_thread_count() {
    let study = StudyParams { genes_per_chromosome: 50, ..StudyParams::default() }.simulate();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| study.train(EmsParams::default()).model().clone())
    });
    assert_eq!(one, three);
}
