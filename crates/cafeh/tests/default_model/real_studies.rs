//! Realistic studies: strong, incomplete, binary, overlapping, misaligned, and with panel LD.

use locuskit_cafeh::{
    Associations, CafehParams, Ld, LdMatrix, LdOrigin, LdQc, LdVerdict, Learned, ScreenedStudy,
    Studies, Study,
};
use locuskit_kernels::noise_model::VariantPrecision;
use locuskit_kernels::{ReindexedLd, VariantLink};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::simulate::{
    MAX_MONTE_CARLO_ERROR, TestCohort, VARIANTS, collect_sets, fit_studies, max_abs_difference,
};

#[test]
fn statistics_with_exact_ld_match_genotypes() {
    let mut cohort = TestCohort::new(400, 1);
    let traits = cohort.simulate_traits(&[&[(40, 7.0), (47, 5.0)], &[(40, 4.0)], &[(200, 6.0)]]);
    let from_genotypes = cohort.create_studies(&traits);
    let ld = LdMatrix::new(cohort.genotypes.submatrix(&(0..VARIANTS).collect::<Vec<_>>())).unwrap();
    let from_matrix: Vec<Study<'_>> = from_genotypes
        .iter()
        .map(|s| Study { ld: &ld, origin: LdOrigin::InSample, ..*s })
        .collect();
    assert!(
        max_abs_difference(&fit_studies(&from_genotypes), &fit_studies(&from_matrix))
            < MAX_MONTE_CARLO_ERROR
    );
}

#[test]
fn fit_is_invariant_to_counted_alleles() {
    let mut cohort = TestCohort::new(400, 2);
    let mut traits = cohort.simulate_traits(&[&[(40, 7.0), (47, 5.0)], &[(40, 4.0)], &[(44, 6.0)]]);
    for associations in &mut traits {
        associations.calibrated_z = None;
    }
    for z in traits[1].z.iter_mut().step_by(4) {
        *z = f64::NAN;
    }
    let before = fit_studies(&cohort.create_studies(&traits));
    let links =
        (0..VARIANTS as u32).map(|index| Some(VariantLink { index, flipped: index % 3 == 0 }));
    let ld = ReindexedLd::new(&cohort.genotypes, links.collect());
    for z in traits.iter_mut().flat_map(|t| t.z.iter_mut().step_by(3)) {
        *z = -*z;
    }
    let after = fit_studies(&traits.iter().map(|t| t.study(&ld)).collect::<Vec<_>>());
    assert!(max_abs_difference(&before, &after) < MAX_MONTE_CARLO_ERROR);
}

#[test]
fn very_strong_signal_gives_one_set_with_its_causal_variant() {
    for (samples, z) in [(400, 40.0), (5000, 40.0), (5000, 300.0)] {
        let fit = TestCohort::new(samples, 3).simulate_and_fit(&[
            &[(120, z)],
            &[(120, 9.0)],
            &[(124, z)],
        ]);
        assert_eq!(collect_sets(&fit, 0), [[120]]);
        assert_eq!(collect_sets(&fit, 2), [[124]]);
        // The third study may also have a weak effect at the first one's variant, but not its top one.
        assert!(fit.p_top[[0, 1]] > 0.9 && fit.p_top[[0, 2]] < 0.01, "{}", fit.p_top);
        assert!(fit.p_any[[0, 2]] < 0.5, "{}", fit.p_any);
    }
}

#[test]
fn causal_variant_untyped_in_one_study_is_not_penalised() {
    let (mut covered, mut loss) = (0, 0.0);
    for seed in 0..20 {
        let mut cohort = TestCohort::new(500, seed);
        let mut traits = cohort.simulate_traits(&[&[(150, 9.0)], &[(150, 9.0)]]);
        let complete = fit_studies(&cohort.create_studies(&traits));
        for (j, z) in traits[1].z.iter_mut().enumerate() {
            if j == 150 || cohort.rng.random_bool(0.3) {
                *z = f64::NAN;
            }
        }
        let fit = fit_studies(&cohort.create_studies(&traits));
        covered += usize::from(collect_sets(&fit, 1).iter().any(|set| set.contains(&150)));
        loss += (complete.p_any[[0, 1]] - fit.p_any[[0, 1]]) / 20.0;
    }
    assert!(covered >= 18 && loss < 0.1, "{covered} {loss}");
}

/// A QTL's variant is untyped in a GWAS whose signals are far from it.
#[test]
fn untagged_variant_does_not_explain_gwas_signals_through_chance_correlations() {
    for seed in 0..10 {
        let mut donors = TestCohort::new(300, seed);
        let qtl = donors.simulate_traits(&[&[(20, 9.0)]]);
        let weak_effects =
            Vec::from_iter((100..VARIANTS).step_by(20).map(|variant| (variant, 3.0)));
        let mut gwas =
            TestCohort::new(4000, 50 + seed).simulate_traits(&[&weak_effects]).remove(0).z;
        gwas[..60].fill(f64::NAN);
        let (ld, origin) = (&donors.genotypes, LdOrigin::Panel { samples: Some(300) });
        let fit = fit_studies(&[qtl[0].study(ld), Study { z: &gwas, n: None, ld, origin }]);
        let component =
            fit.components.iter().find(|component| component.activity[0] > 0.9).unwrap();
        assert!(component.log_bf[1].abs() < 0.5, "{}", component.log_bf[1]);
    }
}

#[test]
fn shared_donors_with_different_variants_keep_effects_bounded() {
    for seed in 0..10 {
        let mut cohort = TestCohort::new(500, seed);
        let common = cohort.sample_noise();
        let mut traits = [(); 2].map(|()| {
            let noise = cohort.sample_noise() * 0.6 + &common * 0.8;
            cohort.compute_associations(&cohort.add_effects(noise, &[(200, 8.0)])).z
        });
        traits[1][..150].fill(f64::NAN);
        let studies = traits.each_ref().map(|z| Study {
            z,
            n: Some(500.0),
            ld: &cohort.genotypes,
            origin: LdOrigin::OwnGenotypes,
        });
        let correlation = ndarray::array![[1.0, 0.64], [0.64, 1.0]];
        let fit = CafehParams::default()
            .fit(&Studies::new(&studies).noise_correlation(correlation))
            .unwrap();
        assert!(fit.components.iter().flat_map(|c| &c.effect).all(|effect| effect.abs() < 15.0));
        assert!(
            fit.posteriors.iter().all(|posterior| posterior.pip[..150].iter().sum::<f64>() < 1.0)
        );
    }
}

/// Every study has a z-score of 3.2, which one peak of their common noise explains.
#[test]
fn peak_of_common_noise_is_not_a_shared_signal() {
    let cohort = TestCohort::new(400, 1);
    let mut r = vec![0.0; VARIANTS];
    cohort.genotypes.column(150, &mut r);
    let z = Vec::from_iter(r.iter().map(|&r| 3.2 * f64::from(r)));
    let studies =
        [Study { z: &z, n: None, ld: &cohort.genotypes, origin: LdOrigin::OwnGenotypes }; 8];
    let correlation =
        ndarray::Array2::from_shape_fn((8, 8), |(t, u)| if t == u { 1.0 } else { 0.8 });
    let fit =
        CafehParams::default().fit(&Studies::new(&studies).noise_correlation(correlation)).unwrap();
    assert!(fit.p_any[[0, 1]] < 0.5, "{}", fit.p_any);
}

#[test]
fn small_panel_adds_few_false_sets_to_strong_gwas() {
    let (mut true_sets, mut false_sets) = (0, 0);
    for seed in 0..10 {
        let panel = TestCohort::new(200, 100 + seed);
        let traits = TestCohort::new(5000, seed).simulate_traits(&[&[(70, 25.0), (210, 14.0)]]);
        let origin = LdOrigin::Panel { samples: Some(200) };
        let fit = fit_studies(&[Study { origin, ..traits[0].study(&panel.genotypes) }]);
        let hits = collect_sets(&fit, 0)
            .iter()
            .filter(|set| set.contains(&70) || set.contains(&210))
            .count();
        true_sets += hits;
        false_sets += collect_sets(&fit, 0).len() - hits;
    }
    assert!(true_sets >= 18 && false_sets <= 1, "{true_sets} {false_sets}");
}

#[test]
fn case_control_gwas_colocalizes_with_qtl_of_other_samples() {
    let (mut donors, mut patients) = (TestCohort::new(400, 5), TestCohort::new(6000, 6));
    let qtl = donors.simulate_traits(&[&[(90, 8.0)], &[(230, 8.0)]]);
    let noise = patients.sample_noise();
    let liability = patients.add_effects(noise, &[(90, 18.0)]);
    let gwas = patients.compute_associations(&liability.mapv(|value| f64::from(value > 1.3)));
    let mut studies = donors.create_studies(&qtl);
    let origin = LdOrigin::Panel { samples: Some(400) };
    studies.push(Study { origin, ..gwas.study(&donors.genotypes) });
    let fit = fit_studies(&studies);
    assert!(fit.p_any[[0, 2]] > 0.9 && fit.p_any[[1, 2]] < 0.3, "{}", fit.p_any);
}

#[test]
fn duplicated_study_colocalizes_with_itself_and_adds_no_signals() {
    for seed in 0..5 {
        let mut cohort = TestCohort::new(500, seed);
        let traits = cohort.simulate_traits(&[&[(60, 12.0)], &[(200, 9.0)]]);
        let studies = cohort.create_studies(&traits);
        let fit = fit_studies(&[studies[0], studies[0], studies[1]]);
        assert!(fit.p_any[[0, 1]] > 0.9 && fit.p_any[[0, 2]] < 0.9, "{}", fit.p_any);
        assert!((0..2).all(|t| matches!(collect_sets(&fit, t)[..], [set] if set.contains(&60))));
    }
}

#[test]
fn sample_overlap_keeps_signal_with_concordant_signs() {
    for seed in 0..10 {
        let mut cohort = TestCohort::new(500, seed);
        let common = cohort.sample_noise();
        let simulate = |_| {
            let noise = cohort.sample_noise() * 0.6 + &common * 0.8;
            cohort.compute_associations(&cohort.add_effects(noise, &[(150, 9.0)]))
        };
        let traits: Vec<Associations> = (0..6).map(simulate).collect();
        let fit = fit_studies(&cohort.create_studies(&traits));
        assert!(fit.p_any.iter().all(|&p| p > 0.8), "{}", fit.p_any);
        assert!((0..6).all(|t| collect_sets(&fit, t).iter().any(|set| set.contains(&150))));
    }
}

/// Six traits without effects. The first four have noise with a correlation of 0.64.
fn simulate_overlapping_traits(cohort: &mut TestCohort) -> Vec<Associations> {
    let common = cohort.sample_noise();
    let simulate = |t: usize| {
        let noise = cohort.sample_noise();
        cohort.compute_associations(&if t < 4 { noise * 0.6 + &common * 0.8 } else { noise })
    };
    (0..6).map(simulate).collect()
}

#[test]
fn sample_overlap_is_estimated_and_gives_no_false_sharing() {
    let mut cohort = TestCohort::new(500, 7);
    let loci: Vec<_> = (0..30).map(|_| simulate_overlapping_traits(&mut cohort)).collect();
    let solver = CafehParams::default().check().unwrap();
    let mut statistics = Vec::new();
    for traits in &loci {
        let studies = cohort.create_studies(traits);
        let single_locus_fit = fit_studies(&studies);
        assert!(
            single_locus_fit.noise_correlation[[0, 1]] > 0.3,
            "{}",
            single_locus_fit.noise_correlation
        );
        assert!(single_locus_fit.p_any.indexed_iter().all(|((t, u), &p)| t == u || p < 0.9));
        statistics.push(solver.gather(&Studies::new(&studies).ids(10..16)).unwrap());
    }
    let learned = Learned::from_loci(&statistics);
    assert!((learned.noise_correlation(10, 13) - 0.64).abs() < 0.05);
    assert_eq!(learned.noise_correlation(10, 15), 0.0);
}

#[test]
fn fit_and_gather_exclude_flipped_allele() {
    let (causal, flipped) = (150, 151);
    let mut cohort = TestCohort::new(2000, 8);
    let traits = cohort.simulate_traits(&[&[(causal, 12.0)], &[(causal, 9.0)]]);
    let (mut z, mut masked_z) = (traits[0].z.clone(), traits[0].z.clone());
    (z[flipped], masked_z[flipped]) = (-z[flipped], f64::NAN);
    let solver = CafehParams::default().check().unwrap();
    for origin in [LdOrigin::InSample, LdOrigin::Panel { samples: Some(2000) }] {
        let with_genotypes = cohort.create_studies(&traits);
        let [given, masked] =
            [&z, &masked_z].map(|z| [Study { z, origin, ..with_genotypes[0] }, with_genotypes[1]]);
        let [unscreened, expected] =
            [given, masked].map(|studies| Studies::new(&studies.map(ScreenedStudy::new_unchecked)));
        assert!(solver.fit(&unscreened).unwrap().posteriors[0].pip[flipped] > 0.9);

        let studies = Studies::new(&given);
        let fit = solver.fit(&studies).unwrap();
        assert!(matches!(collect_sets(&fit, 0)[..], [set] if set.contains(&causal)));
        assert_eq!(fit, solver.fit(&expected).unwrap());
        assert_eq!(solver.gather(&Studies::new(&given)), solver.gather(&expected));
        let report = studies.ld_qc()[0].get_report().unwrap();
        assert_eq!(
            (&report.discordant[..], report.verdict),
            (&[flipped][..], LdVerdict::Discordant)
        );
        assert_eq!(studies.ld_qc()[1].get_report(), None);
    }
}

/// Each variant lacks its own random share of the samples, so neighbours' scores contradict their LD.
#[test]
fn uneven_sample_sizes_add_no_sets() {
    let (mut set_count, mut covering_count) = (0, 0);
    for seed in 0..20 {
        let mut cohort = TestCohort::new(2000, seed);
        let mut z = cohort.simulate_traits(&[&[(150, 20.0)]]).remove(0).z;
        let mut sample_sizes = Vec::new();
        for z in &mut z {
            let fraction: f64 = cohort.rng.random_range(0.5..1.0);
            let error: f64 = cohort.rng.sample(StandardNormal);
            *z = fraction.sqrt() * *z + (1.0 - fraction).sqrt() * error;
            sample_sizes.push(1e5 * fraction);
        }
        let study =
            Study { z: &z, n: Some(1e5), ld: &cohort.genotypes, origin: LdOrigin::InSample };
        let qc = LdQc::new(&study).with_precision(VariantPrecision::new(&sample_sizes, &[]));
        let fit = CafehParams::default().fit(&Studies::new(&[qc.screen()])).unwrap();
        let sets = collect_sets(&fit, 0);
        set_count += sets.len();
        covering_count += sets.iter().filter(|set| set.contains(&150)).count();
    }
    assert!(set_count <= 21 && covering_count >= 18, "{covering_count} of {set_count}");
}

#[test]
fn monomorphic_variant_gets_no_pip_and_is_not_shared() {
    let full = LdMatrix::new(Array2::eye(3)).unwrap();
    let links = (0..3).map(|index| (index > 0).then(|| VariantLink::new(index)));
    let partial = ReindexedLd::new(&full, links.collect());
    let typed = Study { z: &[9.0, 0.0, 0.0], n: None, ld: &full, origin: LdOrigin::OwnGenotypes };
    let mut studies = vec![typed; 6];
    studies.push(Study { z: &[f64::NAN, 0.0, 0.0], ld: &partial, ..typed });
    let fit = fit_studies(&studies);
    assert!(fit.p_any[[0, 1]] > 0.99 && fit.p_any[[0, 6]] < 0.02, "{}", fit.p_any);
    assert_eq!(fit.posteriors[6].pip[0], 0.0);
    assert_eq!(fit.components[0].activity[6], 0.0);
}

/// The same z-scores in two cohorts of unlike LD are not evidence of shared donors.
#[test]
fn studies_with_unlike_ld_have_independent_noise() {
    let mut cohort = TestCohort::new(400, 2);
    let traits = cohort.simulate_traits(&[&[(150, 8.0)]]);
    let study = cohort.create_studies(&traits)[0];
    let unlinked =
        Array2::from_shape_fn([VARIANTS; 2], |(i, j)| 0.3_f32.powi(i.abs_diff(j) as i32));
    let unlinked = LdMatrix::new(unlinked).unwrap();
    assert!(fit_studies(&[study, study]).noise_correlation[[0, 1]] > 0.5);
    let fit = fit_studies(&[study, Study { ld: &unlinked, ..study }]);
    assert_eq!(fit.noise_correlation[[0, 1]], 0.0);
}
