//! Fits with exact LD.

use locuskit_core_types::Prior;
use locuskit_kernels::dense::Cholesky;
use locuskit_susie::{Covariates, Error, Genotypes, LdMatrix, LdOrigin, Study, Susie, SusieParams};
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;

use crate::naive::fit_naive_ibss;
use crate::population::{
    Population, collect_sets, compute_correlations, create_study, fit_unscreened,
    max_abs_difference, standardise_columns, to_ld_matrix,
};

const SAMPLES: usize = 200;

fn create_precise_solver() -> Susie {
    SusieParams::default().max_effects(4).tolerance(1e-7).check().unwrap()
}

/// Genotypes and a trait with from none to three effects.
fn simulate_cohort(seed: u64) -> (Population, Array2<f64>, Array1<f64>) {
    let mut population = Population::new(45, seed);
    let (x, mut y) = (population.sample_genotypes(SAMPLES), population.sample_noise(SAMPLES));
    for (j, effect) in [(3, 0.7), (27, -0.5), (42, 0.4)].into_iter().take(seed as usize % 4) {
        y.scaled_add(effect, &x.column(j));
    }
    (population, x, y)
}

/// Each variant's t statistic, from its correlation with the trait.
fn compute_wald_statistics(x: &Array2<f64>, y: &Array1<f64>) -> Vec<f64> {
    let r = standardise_columns(x).t().dot(&standardise_columns(&y.clone().insert_axis(Axis(1))));
    r.iter().map(|r| r * ((SAMPLES as f64 - 2.0) / (1.0 - r * r)).sqrt()).collect()
}

#[test]
fn genotypes_and_statistics_match_naive_fit() {
    for seed in 0..12 {
        let (mut population, x, y) = simulate_cohort(seed);
        let weight = |j: usize| match seed % 3 {
            0 => 1.0,
            1 if j % 7 == 3 => 0.0,
            _ => population.rng.random_range(0.01..1.0),
        };
        let prior = Prior::from_weights((0..x.ncols()).map(weight)).unwrap();
        let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(SAMPLES)).unwrap();
        let associations = genotypes.associations(y.as_slice().unwrap()).unwrap();
        let (z, ld) = (compute_wald_statistics(&x, &y), to_ld_matrix(&compute_correlations(&x)));
        let statistics = |origin| Study { z: &z, n: Some(SAMPLES as f64), ld: &ld, origin };

        let expected = fit_naive_ibss(&x, &y, prior.probabilities(), 4, true);
        for study in [associations.study(&genotypes), statistics(LdOrigin::OwnGenotypes)] {
            let fit = create_precise_solver().fit(&study, Some(&prior)).unwrap();
            assert!(max_abs_difference(&fit.posterior.pip, &expected.pip) < 2e-3, "seed {seed}");
            assert!(
                (fit.residual_variance - expected.residual_variance).abs() < 1e-4,
                "seed {seed}"
            );
            assert!((fit.elbo.unwrap() - expected.elbo).abs() < 1e-3, "seed {seed}");
        }
        let expected = fit_naive_ibss(&x, &y, prior.probabilities(), 4, false);
        let fit =
            create_precise_solver().fit(&statistics(LdOrigin::InSample), Some(&prior)).unwrap();
        assert!(max_abs_difference(&fit.posterior.pip, &expected.pip) < 2e-3, "seed {seed}");
    }
}

#[test]
fn untyped_variants_take_their_share_of_a_fit_to_the_typed_ones() {
    let (_, x, y) = simulate_cohort(3);
    let (kept, mut z): (Vec<usize>, _) =
        ((0..45).filter(|j| j % 3 != 0).collect(), compute_wald_statistics(&x, &y));
    for z in z.iter_mut().step_by(3) {
        *z = f64::NAN;
    }
    let typed_x = x.select(Axis(1), &kept);
    for origin in [LdOrigin::InSample, LdOrigin::Panel { samples: Some(100) }] {
        let all =
            fit_unscreened(&create_study(&z, &to_ld_matrix(&compute_correlations(&x)), origin))
                .posterior;
        let without = fit_unscreened(&create_study(
            &compute_wald_statistics(&typed_x, &y),
            &to_ld_matrix(&compute_correlations(&typed_x)),
            origin,
        ));
        assert_eq!(all.effects.len(), without.posterior.effects.len());
        for (effect, expected) in all.effects.iter().zip(&without.posterior.effects) {
            let typed_mass: f64 = kept.iter().map(|&j| effect.alpha[j]).sum();
            let typed = Vec::from_iter(kept.iter().map(|&j| effect.alpha[j] / typed_mass));
            assert!(max_abs_difference(&typed, &expected.alpha) < 1e-4);
        }
    }
}

#[test]
fn duplicate_variants_split_pip_by_prior() {
    let ld = LdMatrix::new(array![[1.0, -1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 0.0, 1.0]]).unwrap();
    let prior = Prior::from_weights(vec![3.0, 1.0, 4.0]).unwrap();
    for origin in [LdOrigin::InSample, LdOrigin::Panel { samples: None }] {
        let fit = create_precise_solver()
            .fit(&create_study(&[9.0, -9.0, 0.1], &ld, origin), Some(&prior))
            .unwrap();
        assert!(max_abs_difference(&fit.posterior.pip, &[0.75, 0.25, 0.0]) < 1e-5);
        assert_eq!(collect_sets(&fit), [[0, 1]]);
    }
}

#[test]
fn single_variant_has_credible_set_only_if_significant() {
    let ld = LdMatrix::new(array![[1.0]]).unwrap();
    for origin in [LdOrigin::InSample, LdOrigin::Panel { samples: Some(50) }] {
        let strong = fit_unscreened(&create_study(&[6.0], &ld, origin));
        assert_eq!(collect_sets(&strong), [[0]]);
        // At the best prior variance, z² − 1, the log Bayes factor is (z² − 1) / 2 − log z.
        assert!((strong.posterior.effects[0].lbf[0] - (17.5 - 6_f64.ln())).abs() < 1e-3);
        assert_eq!(fit_unscreened(&create_study(&[0.5], &ld, origin)).posterior.pip, [0.0]);
    }
}

#[test]
fn rounded_matrix_gives_same_sets_as_exact_matrix() {
    for seed in 0..10 {
        let mut population = Population::new(120, seed);
        let x = population.sample_genotypes(60);
        let (z, r) =
            (population.sample_scores(&x, &[(5, 25.0), (70, -9.0)]), compute_correlations(&x));
        let rounded = r.mapv(|r| (r * 100.0).round() / 100.0);
        // The smallest eigenvalue is below −0.01.
        assert!(Cholesky::new((&rounded + Array2::<f64>::eye(120) * 0.01).view()).is_err());
        let [exact, rounded] = [r, rounded]
            .map(|r| fit_unscreened(&create_study(&z, &to_ld_matrix(&r), LdOrigin::InSample)));
        assert!(rounded.converged && rounded.panel_noise.is_none());
        let leads =
            |fit| collect_sets(fit).iter().map(|set| z[set[0]].abs().round()).collect::<Vec<_>>();
        assert_eq!(leads(&rounded), leads(&exact), "seed {seed}");
    }
}

#[test]
fn indefinite_ld_falls_back_to_panel_noise() {
    let ld = LdMatrix::new(array![[1.0, 0.9, 0.9], [0.9, 1.0, -0.9], [0.9, -0.9, 1.0]]).unwrap();
    let fit = fit_unscreened(&create_study(&[10.0, -8.0, 3.0], &ld, LdOrigin::InSample));
    assert!(fit.panel_noise.is_some() && fit.sweeps < 100);
    assert!(fit.posterior.pip.iter().all(|pip| (0.0..=1.0).contains(pip)));
}

#[test]
fn reaching_max_sweeps_is_not_convergence() {
    let (_, x, y) = simulate_cohort(3);
    let (z, ld) = (compute_wald_statistics(&x, &y), to_ld_matrix(&compute_correlations(&x)));
    for origin in [LdOrigin::OwnGenotypes, LdOrigin::Panel { samples: Some(100) }] {
        let study = Study { z: &z, n: Some(SAMPLES as f64), ld: &ld, origin };
        let fit = SusieParams::default().max_sweeps(1).check().unwrap().fit(&study, None).unwrap();
        assert_eq!((fit.sweeps, fit.converged, fit.residual_variance), (1, false, 1.0));
    }
}

#[test]
fn tiny_prior_is_raised_to_min_prior_ratio() {
    let ld = LdMatrix::new(Array2::eye(3)).unwrap();
    let prior = Prior::from_weights([1.0, 1.0, 1e-60]).unwrap();
    let one = SusieParams::default().max_effects(1).check().unwrap();
    let fit =
        one.fit(&create_study(&[7.0, 0.0, 10.0], &ld, LdOrigin::InSample), Some(&prior)).unwrap();
    let effect = &fit.posterior.effects[0];
    let prior_odds = effect.alpha[2] / effect.alpha[0] / (effect.lbf[2] - effect.lbf[0]).exp();
    assert!((prior_odds / 1e-12 - 1.0).abs() < 1e-3, "{prior_odds}");
}

#[test]
fn invalid_parameters_and_data_are_errors() {
    let default = SusieParams::default();
    for params in [
        default.max_effects(0),
        default.coverage(0.0),
        default.coverage(1.0),
        default.coverage(f64::NAN),
        default.min_purity(-0.1),
        default.tolerance(0.0),
        default.max_sweeps(0),
    ] {
        assert!(matches!(params.check(), Err(Error::Parameter(_))), "{params:?}");
    }
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    let try_fit = |z: &[f64], n, weights: &[f64]| {
        let prior = Prior::from_weights(weights.to_vec()).unwrap();
        create_precise_solver()
            .fit(&Study { z, n, ld: &ld, origin: LdOrigin::InSample }, Some(&prior))
    };
    assert_eq!(try_fit(&[f64::NAN, 4.0], None, &[1.0, 0.0]), Err(Error::NoVariants));
    for result in [
        try_fit(&[1.0], None, &[1.0]),
        try_fit(&[1.0, 2.0], None, &[1.0]),
        try_fit(&[1.0, f64::INFINITY], None, &[1.0, 1.0]),
        try_fit(&[1.0, 2.0], Some(1.0), &[1.0, 1.0]),
    ] {
        assert!(matches!(result, Err(Error::Data(_))));
    }
}
