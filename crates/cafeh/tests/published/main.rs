//! The published model, against the paper's updates, closed forms and known truth.

mod naive;

use locuskit_cafeh::published::{
    IndividualData, PublishedCafehFit, PublishedCafehParams, StudyLikelihood,
};
use locuskit_cafeh::{DataError, Error, LdOrigin, Study};
use locuskit_core_types::{CredibleSet, Prior};
use locuskit_kernels::{Covariates, Genotypes, Ld, LdMatrix};
use ndarray::{Array2, Axis, array, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::naive::{K, PRIOR_ACTIVITY, fit_naive_model};

const SAMPLES: usize = 300;
const VARIANTS: usize = 45;

/// Genotypes with LD, and three traits: the first two share variant 7, the last two share 30, and
/// 30 is the stronger in the middle one.
fn simulate_cohort(seed: u64) -> (Array2<f64>, Array2<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut x = Array2::zeros((SAMPLES, VARIANTS));
    for haplotype in 0..2 * SAMPLES {
        let mut allele = rng.random_bool(0.4);
        for j in 0..VARIANTS {
            allele = if rng.random_bool(0.75) { allele } else { rng.random_bool(0.4) };
            x[[haplotype / 2, j]] += f64::from(allele);
        }
    }
    let effects = [[0.9, 0.0], [-0.7, 1.3], [0.0, 0.9]];
    let y = Array2::from_shape_fn((SAMPLES, 3), |(i, t)| {
        effects[t][0] * x[[i, 7]]
            + effects[t][1] * x[[i, 30]]
            + rng.sample::<f64, _>(StandardNormal)
    });
    (x, y)
}

fn fit_genotypes(
    params: &PublishedCafehParams,
    x: &Array2<f64>,
    y: &Array2<f64>,
    prior: Option<&Prior>,
) -> PublishedCafehFit {
    let data = IndividualData::new(x.view(), y.view(), &[]).unwrap();
    params.fit(&data.compute_likelihoods().unwrap(), prior).unwrap()
}

fn collect_pips(model: &PublishedCafehFit) -> Array2<f64> {
    let posteriors = &model.fit.posteriors;
    Array2::from_shape_fn((posteriors.len(), VARIANTS), |(t, j)| posteriors[t].pip[j])
}

fn max_abs_difference(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    assert!(a.iter().chain(b).all(|value| value.is_finite()));
    (a - b).fold(0.0, |max, difference| difference.abs().max(max))
}

#[test]
fn fit_matches_naive_published_updates() {
    for (seed, learn_noise) in [(1, false), (2, true)] {
        let (x, mut y) = simulate_cohort(seed);
        y.slice_mut(s![..40, 1]).fill(f64::NAN);
        let prior = Prior::from_weights((0..VARIANTS).map(|j| (j % 4) as f64)).unwrap();
        let params =
            PublishedCafehParams::default().components(K).learn_noise_variance(learn_noise);
        let params = params.prior_activity(PRIOR_ACTIVITY);
        let model = fit_genotypes(&params.tolerance(1e-14).max_sweeps(5), &x, &y, Some(&prior));
        assert_eq!((model.fit.sweeps, model.fit.converged), (15, false));
        let naive = fit_naive_model(&x, &y, prior.probabilities(), 5, learn_noise);
        let activity = Array2::from_shape_fn((3, K), |(t, k)| model.fit.components[k].activity[t]);
        assert!(max_abs_difference(&collect_pips(&model), &naive.pip) < 1e-4);
        assert!(max_abs_difference(&activity, &naive.activity) < 1e-4);
        assert!(max_abs_difference(&model.slab_variance.ln(), &naive.slab_variance.ln()) < 1e-3);
        let differences: Vec<f64> = model.elbo.iter().zip(naive.elbo).map(|(a, b)| a - b).collect();
        assert!(differences.iter().all(|difference| difference.abs() < 2e-3), "{differences:?}");
    }
}

#[test]
fn single_variant_matches_normal_mean_posterior() {
    let ld = LdMatrix::new(array![[1.0]]).unwrap();
    let params = PublishedCafehParams::default().components(1).learn_slab_variance(false);
    // Each with its estimate of the effect, and that estimate's variance.
    for (study, estimate, noise) in [
        (StudyLikelihood::from_effects(&[3.0], &[0.4], &[100.0], &ld), 3.0, 0.25_f64),
        (StudyLikelihood::from_z(&[3.0], &[16.0], &ld), 2.4, 1.0),
        (StudyLikelihood::from_standardised(&[3.0], 18.0, &ld), 0.6, 1.0 / 18.0),
    ] {
        let model = params.clone().prior_variance(2.0).fit(&[study.unwrap()], None).unwrap();
        let (shrinkage, z) = (2.0 / (2.0 + noise), estimate / noise.sqrt());
        let factor = (1.0 - shrinkage).sqrt() * (shrinkage * z * z / 2.0).exp();
        let [mean, variance] = model.effects(0).map(|table| f64::from(table[[0, 0]]));
        let actual =
            array![[mean, variance, model.fit.components[0].effect[0], model.fit.p_any[[0, 0]]]];
        let expected = array![[
            shrinkage * estimate,
            shrinkage * noise,
            shrinkage * z,
            factor / (factor + 9.0)
        ]];
        assert!(max_abs_difference(&actual, &expected) < 1e-5, "{actual} is not {expected}");
        // The only study's evidence, times its activity.
        for effect in &model.fit.posteriors[0].effects {
            assert!((effect.lbf[0] - factor.ln() * expected[[0, 3]]).abs() < 1e-4);
        }
    }
}

#[test]
fn uncertain_components_follow_published_summary_rules() {
    let (mut rng, ld) = (ChaCha8Rng::seed_from_u64(7), LdMatrix::new(Array2::eye(3)).unwrap());
    let params = PublishedCafehParams::default().components(3).prior_variance(9.0).coverage(0.6);
    for _ in 0..40 {
        let mut study = || {
            let se = [(); 3].map(|()| rng.random_range(0.3..1.5));
            let beta = se.map(|se| se * rng.random_range(-4.0..4.0));
            StudyLikelihood::from_effects(&beta, &se, &[1e3; 3], &ld).unwrap()
        };
        let model = params.clone().min_purity(0.0).fit(&[study(), study()], None).unwrap();
        let get_activity = |k: usize, t: usize| model.fit.components[k].activity[t];
        let set = |k: usize| CredibleSet::members(&model.fit.components[k].alpha, 0.6);
        let top_components = [0, 1].map(|t| {
            let active = (0..3).filter(|&k| get_activity(k, t) >= 0.5);
            let sets = model.fit.posteriors[t].signals().map(|(_, set)| set.variants.clone());
            assert!(sets.eq(active.clone().map(set)));
            let weight = |k: usize| {
                let [means, variances] = model.effects(k);
                let sizes =
                    set(k).into_iter().map(|j| means[[t, j]].abs() / variances[[t, j]].sqrt());
                get_activity(k, t) * f64::from(sizes.fold(0.0, f32::max))
            };
            active.max_by(|&a, &b| weight(a).total_cmp(&weight(b)))
        });
        assert_eq!(model.top_component, top_components);
        let p_top = top_components[0]
            .filter(|_| top_components[0] == top_components[1])
            .map_or(0.0, |k| get_activity(k, 0) * get_activity(k, 1));
        let p_any =
            1.0 - (0..3).map(|k| 1.0 - get_activity(k, 0) * get_activity(k, 1)).product::<f64>();
        assert!(
            (model.fit.p_any[[0, 1]] - p_any).abs() + (model.fit.p_top[[0, 1]] - p_top).abs()
                < 1e-9
        );
    }
}

#[test]
fn elbo_increases_and_causal_variants_are_recovered() {
    let (x, y) = simulate_cohort(3);
    for learn_noise in [false, true] {
        let model = fit_genotypes(
            &PublishedCafehParams::default().learn_noise_variance(learn_noise),
            &x,
            &y,
            None,
        );
        assert!(model.fit.converged && model.elbo.windows(2).all(|pair| pair[1] > pair[0] - 1e-3));
        let sets = |t: usize| {
            let sets = model.fit.posteriors[t].signals().map(|(_, set)| set.variants.clone());
            sets.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        assert_eq!(
            [sets(0), sets(1), sets(2)],
            [vec![vec![7]], vec![vec![7], vec![30]], vec![vec![30]]]
        );
        let pairs = [(0, 1), (1, 2), (0, 2)];
        assert_eq!(pairs.map(|(a, b)| model.shares_any_component(a, b)), [true, true, false]);
        assert_eq!(pairs.map(|(a, b)| model.shares_top_component(a, b)), [false, true, false]);
        assert_eq!(pairs.map(|pair| model.fit.p_any[pair] > 0.9), [true, true, false]);
        assert_eq!(pairs.map(|pair| model.fit.p_top[pair] > 0.9), [false, true, false]);
        let [means, variances] = model.effects(model.top_component[0].unwrap());
        assert!((means[[0, 7]] - 0.9).abs() < 3.0 * variances[[0, 7]].sqrt());
        assert!((means[[1, 7]] + 0.7).abs() < 3.0 * variances[[1, 7]].sqrt());
    }
}

#[test]
fn summary_statistics_match_genotypes() {
    let (x, y) = simulate_cohort(4);
    let standardised =
        |a: &Array2<f64>| (a - a.mean_axis(Axis(0)).unwrap()) / a.std_axis(Axis(0), 0.0);
    let (x, y) = (standardised(&x), standardised(&y));
    let params = PublishedCafehParams::default();
    let expected = collect_pips(&fit_genotypes(&params, &x, &y, None));

    let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(SAMPLES)).unwrap();
    let ld = LdMatrix::new(genotypes.submatrix(&(0..VARIANTS).collect::<Vec<_>>())).unwrap();
    let statistics = [0, 1, 2].map(|t| genotypes.associations(&y.column(t).to_vec()).unwrap());
    let n = [SAMPLES as f64; VARIANTS];
    let error = |params: &PublishedCafehParams, studies: [Result<StudyLikelihood, _>; 3]| {
        max_abs_difference(
            &collect_pips(&params.fit(&studies.map(Result::unwrap), None).unwrap()),
            &expected,
        )
    };
    let statistics = statistics.each_ref();
    assert!(
        error(&params, statistics.map(|s| StudyLikelihood::from_standardised(&s.z, s.n, &ld)))
            < 1e-3
    );
    assert!(
        error(&params, statistics.map(|s| StudyLikelihood::from_effects(&s.beta, &s.se, &n, &ld)))
            < 0.01
    );
    let on_z_scale = params.prior_variance(0.1 * SAMPLES as f64);
    assert!(error(&on_z_scale, statistics.map(|s| StudyLikelihood::from_z(&s.z, &n, &ld))) < 0.01);
}

#[test]
fn each_study_has_its_own_covariates() {
    let (x, y) = simulate_cohort(5);
    let (explains, unrelated) = (x.slice(s![.., 7..8]), x.slice(s![.., 18..19]));
    let data = IndividualData::new(x.view(), y.view(), &[explains, unrelated, unrelated]).unwrap();
    let pip = collect_pips(
        &PublishedCafehParams::default().fit(&data.compute_likelihoods().unwrap(), None).unwrap(),
    );
    assert!(pip.row(0).iter().all(|&pip| pip < 0.2) && pip[[1, 7]] > 0.95 && pip[[2, 30]] > 0.95);
    assert!(data.studies()[0].z[7].is_nan() && data.studies()[1].z[7] < -4.0);
}

#[test]
fn signal_with_thousands_of_proxies_is_one_effect() {
    let n = 3000;
    let ld = LdMatrix::new(Array2::ones((n, n))).unwrap();
    let mut z = vec![7.0; n];
    z[0] = f64::NAN;
    let study = StudyLikelihood::from_z(&z, &vec![f64::INFINITY; n], &ld).unwrap();
    let params = PublishedCafehParams::default().components(3).prior_variance(50.0);
    let posterior = params.fit(&[study], None).unwrap().fit.posteriors.remove(0);
    assert_eq!(posterior.effects.len(), 1);
    assert!(posterior.effects[0].alpha[0] < 1e-9);
}

#[test]
fn purity_uses_ld_of_each_study() {
    let lds = [0.95, 0.85].map(|r| LdMatrix::new(array![[1.0, r], [r, 1.0]]).unwrap());
    let studies =
        lds.each_ref().map(|ld| StudyLikelihood::from_z(&[7.0; 2], &[1e4; 2], ld).unwrap());
    let params = PublishedCafehParams::default().components(1).min_purity(0.9);
    let posteriors = params.fit(&studies, None).unwrap().fit.posteriors;
    assert_eq!([0, 1].map(|t| posteriors[t].effects[0].set.is_some()), [true, false]);
}

#[test]
fn invalid_input_is_an_error() {
    let params = PublishedCafehParams::default;
    for invalid in [
        params().components(0),
        params().prior_activity(1.0),
        params().tolerance(f64::NAN),
        params().coverage(0.0),
        params().max_sweeps(0),
    ] {
        assert!(matches!(invalid.check(), Err(Error::Parameter(_))));
    }
    assert!(matches!(params().fit(&[], None), Err(Error::NoStudies)));
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    assert!(StudyLikelihood::from_z(&[1.0], &[100.0], &ld).is_err());
    assert!(StudyLikelihood::from_z(&[1.0, 2.0], &[100.0, 0.0], &ld).is_err());
    assert!(StudyLikelihood::from_effects(&[0.0, 1.0], &[0.0, 1.0], &[100.0; 2], &ld).is_err());
    let study = StudyLikelihood::from_z(&[1.0, 2.0], &[100.0; 2], &ld).unwrap();
    assert!(matches!(
        params().fit(&[study], Some(&Prior::uniform(3))),
        Err(Error::Data(DataError::Length { .. }))
    ));

    let ld = LdMatrix::new(Array2::eye(1024)).unwrap();
    let studies = vec![StudyLikelihood::from_z(&[0.0; 1024], &[100.0; 1024], &ld).unwrap(); 1100];
    let result = params().components(1000).fit(&studies, None);
    assert!(matches!(result, Err(Error::TooManyStudies { found: 1100, limit: 1048 })));

    let (x, mut y) = simulate_cohort(6);
    for value in [f64::NAN, 1.0] {
        y.column_mut(2).fill(value);
        assert!(matches!(
            IndividualData::new(x.view(), y.view(), &[]),
            Err(Error::Study { index: 2, .. })
        ));
    }
}

#[test]
fn from_study_excludes_flipped_allele_and_selects_likelihood() {
    let (causal, flipped, n) = (20, 22, 5000.0);
    let r = Array2::from_shape_fn([VARIANTS; 2], |(i, j)| 0.95_f32.powi(i.abs_diff(j) as i32));
    let mut z = r.row(causal).mapv(|r| 10.0 * f64::from(r)).to_vec();
    z[flipped] = -z[flipped];
    let mut masked_z = z.clone();
    masked_z[flipped] = f64::NAN;
    let ld = LdMatrix::new(r).unwrap();
    let study = Study { z: &z, n: Some(n), ld: &ld, origin: LdOrigin::InSample };
    let fit_pips = |likelihood: Result<StudyLikelihood, DataError>| {
        let params = PublishedCafehParams::default().components(2);
        collect_pips(&params.fit(&[likelihood.unwrap()], None).unwrap())
    };
    let (sizes, se) = ([n; VARIANTS], [0.02; VARIANTS]);
    assert!(fit_pips(StudyLikelihood::from_z(&z, &sizes, &ld))[[0, flipped]] > 0.9);

    let from_z = fit_pips(StudyLikelihood::from_z(&masked_z, &sizes, &ld));
    assert!(from_z[[0, causal]] > 0.9 && from_z[[0, flipped]] < 0.1);
    assert_eq!(fit_pips(StudyLikelihood::from_study(&study, None)), from_z);
    assert_eq!(fit_pips(StudyLikelihood::from_study(&study, Some(&[f64::NAN; VARIANTS]))), from_z);
    let beta: Vec<f64> = masked_z.iter().map(|z| z * 0.02).collect();
    assert_eq!(
        fit_pips(StudyLikelihood::from_study(&study, Some(&se))),
        fit_pips(StudyLikelihood::from_effects(&beta, &se, &sizes, &ld))
    );
    let own_genotypes = Study { origin: LdOrigin::OwnGenotypes, ..study };
    assert_eq!(
        fit_pips(StudyLikelihood::from_study(&own_genotypes, Some(&se))),
        fit_pips(StudyLikelihood::from_standardised(&z, n, &ld))
    );
}
