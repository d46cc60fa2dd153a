//! Which studies share which variants.

use locuskit_cafeh::{CafehParams, Kind, Ld, LdMatrix, LdOrigin, Learned, Studies, Study};
use locuskit_core_types::Prior;
use ndarray::Array2;

use crate::simulate::{self, TestCohort, VARIANTS, collect_sets};

#[test]
fn components_recover_variants_activity_and_signs() {
    let cohort = TestCohort::new(600, 1);
    // Scores at their expected values, so that no study is active by chance.
    let column = |variant| {
        let mut r = vec![0.0; VARIANTS];
        cohort.genotypes.column(variant, &mut r);
        r
    };
    let (first, second) = (column(50), column(200));
    let z = [(12.0, 7.0), (-9.0, 0.0), (0.0, 10.0), (0.0, 0.0)].map(|(a, b)| {
        first.iter().zip(&second).map(|(r, s)| f64::from(a * r + b * s)).collect::<Vec<_>>()
    });
    let (ld, origin) = (&cohort.genotypes, LdOrigin::InSample);
    let fit = simulate::fit_studies(&z.each_ref().map(|z| Study { z, n: None, ld, origin }));
    assert!(fit.converged);
    assert_eq!(fit.components.len(), 2);
    let find_component = |variant| fit.components.iter().find(|c| c.lead() == variant).unwrap();
    let active =
        |variant| find_component(variant).activity.iter().map(|&p| p > 0.5).collect::<Vec<_>>();
    assert_eq!(active(50), [true, true, false, false]);
    assert_eq!(active(200), [true, false, true, false]);
    assert!(find_component(50).effect[0] > 7.0 && find_component(50).effect[1] < -6.0);
    assert_eq!((0..4).map(|t| collect_sets(&fit, t).len()).collect::<Vec<_>>(), [2, 1, 1, 0]);

    assert!(fit.p_any[[0, 1]] > 0.95 && fit.p_any[[0, 2]] > 0.95);
    assert!(fit.p_any[[1, 2]] < 0.3 && fit.p_any[[0, 3]] < 0.3, "{}", fit.p_any);
    // The first and third studies share a signal, but it is not the first one's strongest.
    assert!(fit.p_top[[0, 1]] > 0.9 && fit.p_top[[0, 2]] < 0.1);
    assert_eq!(fit.p_any, fit.p_any.t());
    assert!(fit.p_top.iter().zip(&fit.p_any).all(|(p_top, p_any)| *p_top <= p_any + 1e-12));
}

#[test]
fn two_linked_variants_are_not_merged() {
    let (mut false_calls, mut true_calls) = (0, 0);
    for seed in 0..20 {
        // These two have an r² of about 0.7.
        let (a, b) = (100, 102);
        let fit = TestCohort::new(400, seed).simulate_and_fit(&[
            &[(a, 11.0)],
            &[(a, -11.0)],
            &[(b, 11.0)],
            &[(b, 11.0)],
        ]);
        false_calls += usize::from(fit.p_top[[0, 2]] > 0.5 || fit.p_any[[0, 2]] > 0.9);
        true_calls += usize::from(fit.p_top[[0, 1]] > 0.5 && fit.p_top[[2, 3]] > 0.5);
        for (study, variant) in [(0, a), (3, b)] {
            let (sets, pip) = (collect_sets(&fit, study), fit.posteriors[study].pip[variant]);
            assert!(
                sets.len() == 1 && sets[0][0] == variant && pip > 0.75,
                "{seed}: {sets:?} {pip}"
            );
        }
    }
    assert!(false_calls == 0 && true_calls >= 19, "{false_calls} {true_calls}");
}

#[test]
fn study_keeps_two_linked_signals_of_equal_size() {
    let mut cohort = TestCohort::new(2000, 1);
    // These two have an r² of about 0.45.
    let (both, one) = ([(100, 8.0), (105, 8.0)], [(100, 8.0)]);
    let kept = (0..200)
        .filter(|_| collect_sets(&cohort.simulate_and_fit(&[&both, &one]), 0).len() == 2)
        .count();
    assert!(kept >= 150, "{kept}");
}

#[test]
fn null_traits_give_no_calls() {
    for seed in 0..20 {
        let fit = TestCohort::new(300, seed).simulate_and_fit(&[&[], &[], &[], &[]]);
        assert!(fit.posteriors.iter().flat_map(|p| &p.pip).all(|&pip| pip < 0.9));
        assert!(fit.p_any.indexed_iter().all(|((t, u), &p)| t == u || p < 0.9));
    }
}

/// The variant between two causal variants has the largest z-score in both studies.
#[test]
fn strongest_marginal_variant_is_not_taken_for_two_causal_variants() {
    let r = ndarray::array![[1.0, 0.75, 0.3], [0.75, 1.0, 0.75], [0.3, 0.75, 1.0]];
    let ld = LdMatrix::new(r).unwrap();
    let study = Study { z: &[10.4, 12.0, 10.4], n: None, ld: &ld, origin: LdOrigin::OwnGenotypes };
    let fit = simulate::fit_studies(&[study; 2]);
    for study in 0..2 {
        let mut sets = collect_sets(&fit, study);
        sets.sort();
        assert_eq!(sets, [[0], [2]]);
    }
}

#[test]
fn variant_prior_does_not_inflate_gwas_sharing() {
    let mut cohort = TestCohort::new(500, 3);
    let traits = cohort.simulate_traits(&[&[], &[(150, 9.0)]]);
    let studies = cohort.create_studies(&traits);
    let promoter =
        Prior::from_weights((0..VARIANTS).map(|j| if j == 150 { 1e3 } else { 1.0 })).unwrap();
    let input = Studies::new(&studies).kinds([Kind::Qtl, Kind::Gwas]);
    let uniform = CafehParams::default().fit(&input).unwrap();
    let informed = CafehParams::default().fit(&input.prior(&promoter)).unwrap();
    assert!(informed.p_any[[0, 1]] < uniform.p_any[[0, 1]] + 0.02);
}

/// The prior says where a QTL would be, not how many there are.
#[test]
fn variant_prior_far_from_the_strongest_signal_adds_no_signals() {
    let mut cohort = TestCohort::new(500, 3);
    let traits =
        cohort.simulate_traits(&[&[], &[(20, 12.0), (60, 12.0), (100, 12.0), (140, 12.0)]]);
    let studies = cohort.create_studies(&traits);
    let prior =
        Prior::from_weights((0..VARIANTS).map(|j| if j < 200 { 1e-5 } else { 1.0 })).unwrap();
    let input = Studies::new(&studies).kinds([Kind::Qtl, Kind::Gwas]).prior(&prior);
    let fit = CafehParams::default().fit(&input).unwrap();
    let signal_count: f64 = fit.posteriors[0].pip.iter().sum();
    assert!(signal_count < 0.5, "{signal_count}");
}

#[test]
fn variant_prior_applies_only_to_qtl_signals() {
    let ld = LdMatrix::new(Array2::ones((2, 2))).unwrap();
    let study = [Study { z: &[8.0, 8.0], n: None, ld: &ld, origin: LdOrigin::InSample }];
    let prior = Prior::from_weights([9.0, 1.0]).unwrap();
    for (kind, expected) in [(Kind::Qtl, 0.9), (Kind::Gwas, 0.5)] {
        let input = Studies::new(&study).kinds([kind]).prior(&prior);
        let fit = CafehParams::default().max_components(1).fit(&input);
        let alpha = fit.unwrap().posteriors[0].effects[0].alpha[0];
        assert!((alpha - expected).abs() < 1e-3, "{kind:?} {alpha}");
    }
}

#[test]
fn null_qtl_beside_gwas_signals_gives_no_colocalization() {
    let mut cohort = TestCohort::new(400, 9);
    let loci =
        Vec::from_iter((0..100).map(|_| cohort.simulate_traits(&[&[], &[(60, 7.0), (220, 6.0)]])));
    let studies = Vec::from_iter(loci.iter().map(|traits| cohort.create_studies(traits)));
    let solver = CafehParams::default().check().unwrap();
    let gather = |studies: &Vec<_>| {
        solver.gather(&Studies::new(studies).kinds([Kind::Qtl, Kind::Gwas])).unwrap()
    };
    let rates = Learned::from_loci(&Vec::from_iter(studies.iter().map(gather))).rates(1, 1);
    assert!(rates.across_kinds < 0.04 && (0.001..0.1).contains(&rates.qtl_own), "{rates:?}");
}

#[test]
fn estimated_sharing_rate_tracks_simulated_rate() {
    let mut cohort = TestCohort::new(400, 4);
    let mut learn = |second: &[(usize, f64)]| {
        let solver = CafehParams::default().check().unwrap();
        let mut gather = |_| {
            let traits = cohort.simulate_traits(&[&[(80, 8.0)], second]);
            solver.gather(&Studies::new(&cohort.create_studies(&traits))).unwrap()
        };
        Learned::from_loci(&(0..40).map(&mut gather).collect::<Vec<_>>())
    };
    let (common, rare) = (learn(&[(80, 8.0)]), learn(&[(220, 8.0)]));
    let rates = (common.rates(2, 0), rare.rates(2, 0));
    // A signal of one study may be specific, a child, or of a class that is seldom active.
    let totals = [&common, &rare].map(|learned| {
        let (rates, qtl) = (learned.rates(2, 0), &learned.hyperparameters().qtl);
        let child_rate: f64 =
            learned.hyperparameters().nearby_rates.iter().chain(&qtl.unlinked_rates).sum();
        (2.0 * rates.qtl_own + rates.among_qtl) * (1.0 + child_rate)
    });
    assert!(
        rates.0.qtl_own < 0.15 && (0.7..1.3).contains(&(totals[1] / 2.0)),
        "{totals:?} {rates:?}"
    );
    assert!((0.7..1.3).contains(&totals[0]), "{totals:?}");

    // A weak signal in the second study.
    let mut traits = cohort.simulate_traits(&[&[(80, 8.0)], &[]]);
    traits[1].z = traits[0].z.iter().map(|z| z * 3.0 / traits[0].z[80]).collect();
    let studies = cohort.create_studies(&traits);
    let [under_common, fixed, under_rare] = [common, Learned::default(), rare].map(|learned| {
        CafehParams::default().learned(learned).fit(&Studies::new(&studies)).unwrap().p_any[[0, 1]]
    });
    assert!(
        under_common > 0.9 && under_common > fixed && fixed > under_rare && under_rare < 0.5,
        "{under_common} {fixed} {under_rare}"
    );
}
