//! The public API: errors, storage, callbacks and arbitrary input.

use std::ops::ControlFlow;

use locuskit_cafeh::{
    ActivityPattern, ActivityPrior, CafehParams, DataError, Error, Fit, Hyperparameters, Kind,
    LdMatrix, LdOrigin, Learned, LocusStatistics, ScreenedStudy, Studies, Study,
};
use locuskit_core_types::Prior;
use locuskit_core_types::stored::Stored;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::simulate::{MAX_MONTE_CARLO_ERROR, TestCohort, max_abs_difference};

const EFFECTS: [&[(usize, f64)]; 2] = [&[(30, 9.0), (130, 7.0), (230, 6.0)], &[(30, 7.0)]];

#[test]
fn invalid_parameters_and_studies_are_typed_errors() {
    let params = CafehParams::default;
    for invalid in
        [params().coverage(1.5), params().max_components(0), params().tolerance(f64::NAN)]
    {
        assert!(matches!(invalid.check(), Err(Error::Parameter(_))));
    }
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    let valid = Study { z: &[1.0, 2.0], n: None, ld: &ld, origin: LdOrigin::InSample };
    assert_eq!(params().fit(&Studies::new(&[valid; 0])), Err(Error::NoStudies));
    for z in [&[1.0][..], &[1.0, f64::INFINITY]] {
        let result = params().fit(&Studies::new(&[valid, Study { z, ..valid }]));
        let error = result.unwrap_err();
        assert!(matches!(error, Error::Study { index: 1, .. }));
        assert!(std::error::Error::source(&error).is_some_and(|source| source.is::<DataError>()));
    }
    let result = params().fit(&Studies::new(&[valid]).prior(&Prior::uniform(3)));
    assert!(matches!(result, Err(Error::Data(DataError::Length { expected: 2, found: 3, .. }))));
    let negative_rate = Hyperparameters { nearby_rates: [-1.0; 3], ..Default::default() };
    assert!(matches!(params().hyperparameters(negative_rate).check(), Err(Error::Parameter(_))));
    let result = params().fit(&Studies::new(&[valid; 2]).noise_correlation(Array2::ones((2, 2))));
    assert!(matches!(result, Err(Error::NoiseCorrelation { .. })));
    assert!(matches!(
        params().fit(&Studies::new(&[valid; 1001])),
        Err(Error::TooManyStudies { .. })
    ));
}

#[test]
fn stored_types_round_trip() {
    let mut cohort = TestCohort::new(400, 1);
    let traits = cohort.simulate_traits(&EFFECTS);
    let studies = cohort.create_studies(&traits);
    let solver = CafehParams::default().check().unwrap();
    let fit = solver.fit(&Studies::new(&studies)).unwrap();
    assert_eq!(Fit::from_bytes(&fit.to_bytes().unwrap()).unwrap(), fit);

    let gathered = solver.gather(&Studies::new(&studies)).unwrap();
    let decoded = LocusStatistics::from_bytes(&gathered.to_bytes().unwrap()).unwrap();
    let learned = Learned::from_loci(&[gathered.clone(), gathered]);
    assert_eq!(Learned::from_loci(&[decoded.clone(), decoded]), learned);
    assert_eq!(Learned::from_bytes(&learned.to_bytes().unwrap()).unwrap(), learned);
}

#[test]
fn fit_with_supports_callback_early_stop_and_warm_start() {
    let mut cohort = TestCohort::new(400, 2);
    let traits = cohort.simulate_traits(&EFFECTS);
    let studies = cohort.create_studies(&traits);
    let (input, solver) = (Studies::new(&studies), CafehParams::default().check().unwrap());
    let mut sweep_numbers = Vec::new();
    let cold = solver.fit_with(&input, None, |sweep| {
        sweep_numbers.push(sweep.number);
        ControlFlow::Continue(())
    });
    let cold = cold.unwrap();
    assert!(cold.converged && sweep_numbers.iter().copied().eq(1..=cold.sweeps));

    let stopped = solver.fit_with(&input, None, |_| ControlFlow::Break(())).unwrap();
    assert_eq!((stopped.converged, stopped.sweeps), (false, 1));
    assert!(cold.diagnostics.unwrap().standard_error <= 0.025);
    let strict = CafehParams::default().tolerance(1e-4).max_sweeps(5).fit(&input).unwrap();
    assert!(!strict.converged && strict.diagnostics.unwrap().standard_error > 1e-4);

    let warm = solver.fit_with(&input, Some(&cold), |_| ControlFlow::Continue(())).unwrap();
    assert!(warm.converged && max_abs_difference(&warm, &cold) < MAX_MONTE_CARLO_ERROR);
    let one_study = Studies::new(&studies[..1]);
    assert!(solver.fit_with(&one_study, Some(&cold), |_| ControlFlow::Continue(())).is_err());
}

#[derive(Debug)]
struct NoSharing;

impl ActivityPrior for NoSharing {
    fn compute_rate(&self, pattern: &ActivityPattern<'_>) -> f64 {
        0.5 * f64::from(pattern.count_active(Kind::Qtl) == 1)
    }
}

#[test]
fn custom_activity_prior_excludes_patterns() {
    let mut cohort = TestCohort::new(400, 4);
    let traits = cohort.simulate_traits(&EFFECTS);
    let studies = cohort.create_studies(&traits);
    let [default, custom] =
        [CafehParams::default(), CafehParams::default().activity_prior(NoSharing)]
            .map(|params| params.fit(&Studies::new(&studies)).unwrap().p_any);
    assert!(
        default[[0, 1]] > 0.9 && custom[[0, 1]] == 0.0 && custom[[1, 1]] > 0.9,
        "{default} {custom}"
    );
}

#[test]
fn effects_have_standard_errors_and_bayes_factors_that_match_the_draws() {
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    let z = [[12.0, 0.0], [-6.0, 0.0], [0.0, 0.0]];
    let studies =
        z.each_ref().map(|z| Study { z, n: None, ld: &ld, origin: LdOrigin::OwnGenotypes });
    let (fit, draws) =
        CafehParams::default().check().unwrap().sample(&Studies::new(&studies)).unwrap();
    let component = &fit.components[0];
    for study in 0..2 {
        let signals =
            draws.iter().flat_map(|draw| &draw.signals).filter(|signal| signal.variant == 0);
        let effects = ndarray::Array1::from_iter(signals.map(|signal| signal.effects[study]));
        assert!((component.effect[study] - effects.mean().unwrap()).abs() < 0.25);
        assert!((component.effect_se[study] - effects.std(1.0)).abs() < 0.2);
        // A Bayes factor is under the maximum likelihood ratio, by the log of the prior's width.
        let max_log_ratio = 0.5 * z[study][0] * z[study][0];
        assert!((1.0..5.0).contains(&(max_log_ratio - component.log_bf[study])), "{component:?}");
    }
    assert!(component.log_bf[2] < -2.0);
}

/// The scores here contradict their LD, which may not even be positive definite.
#[test]
fn arbitrary_input_gives_valid_probabilities() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let solver = CafehParams::default().max_components(5).max_sweeps(1).check().unwrap();
    let mut statistics = Vec::new();
    for case in 0..400 {
        let (count, length) = (rng.random_range(1..6), rng.random_range(1..40));
        let mut r = Array2::eye(length);
        for (i, j) in (0..length).flat_map(|i| (0..i).map(move |j| (i, j))) {
            r[[i, j]] =
                [0.0, 1.0, 0.9_f32.powi((i - j) as i32), rng.random_range(-1.0..1.0)][case % 4];
            r[[j, i]] = r[[i, j]];
        }
        let ld = LdMatrix::new(r).unwrap();
        let mut z = vec![vec![0.0; length]; count];
        for z in &mut z {
            let size = [0.0, 2.0, 10.0, 1e3, 1e8][rng.random_range(0..5)];
            let missing = [0.0, 0.0, 0.5, 1.0][rng.random_range(0..4)];
            z.fill_with(|| match rng.random_bool(missing) {
                true => f64::NAN,
                false => size * rng.random_range(-1.0..1.0),
            });
        }
        if case % 5 == 0 {
            z.push(z[0].clone());
        }
        let origins = [LdOrigin::InSample, LdOrigin::Panel { samples: None }];
        let mut study = |z| {
            let n = [None, Some(3.0), Some(500.0)][rng.random_range(0..3)];
            Study { z, n, ld: &ld, origin: origins[rng.random_range(0..2)] }
        };
        let studies: Vec<Study<'_>> = z.iter().map(|z| study(z)).collect();
        let prior = Prior::from_weights((0..length).map(|j| [1.0, 0.0, 1e-30][j % 3])).unwrap();
        let kinds: Vec<Kind> =
            z.iter().map(|_| [Kind::Qtl, Kind::Gwas][rng.random_range(0..2)]).collect();
        let unchecked: Vec<_> = studies.iter().copied().map(ScreenedStudy::new_unchecked).collect();
        for input in [Studies::new(&studies), Studies::new(&unchecked)] {
            let input = input.kinds(kinds.clone()).prior((case % 3 == 0).then_some(&prior));
            let fit = solver.fit(&input).unwrap();
            let pips = fit.posteriors.iter().flat_map(|posterior| &posterior.pip);
            let parts = fit.components.iter().flat_map(|c| c.alpha.iter().chain(&c.activity));
            let mut all = pips.chain(parts).chain(&fit.p_any).chain(&fit.p_top);
            assert!(all.all(|p| (0.0..=1.000001).contains(p)), "case {case}: {fit:?}");
            statistics.push(solver.gather(&input).unwrap());
        }
    }
    let rates = Learned::from_loci(&statistics).rates(2, 2);
    assert!((rates.qtl_own + rates.across_kinds + rates.qtl_splits).is_finite(), "{rates:?}");
}
