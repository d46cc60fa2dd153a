//! Enumeration against brute force, and the search against enumeration and known truth.

use locuskit_core_types::Prior;
use locuskit_kernels::{Covariates, Genotypes, LdMatrix, LdOrigin, Study};
use locuskit_search::{Error, LdQc, ScreenedStudy, SearchFit, SearchParams};
use locuskit_simulate::CohortParams;
use ndarray::{Array1, Array2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const STUDY_SAMPLES: usize = 1_500;
const PANEL_SAMPLES: usize = 150;
const N: f64 = 20_000.0;

/// z-scores and LD of one cohort, and the LD of a small reference panel.
struct SimulatedSearchLocus {
    z: Vec<f64>,
    r: Array2<f32>,
    panel: Array2<f32>,
    causal: Vec<usize>,
}

fn standardise_columns(x: Array2<f64>) -> Array2<f64> {
    let lengths = x.std_axis(Axis(0), 0.0) * (x.nrows() as f64).sqrt();
    (&x - &x.mean_axis(Axis(0)).unwrap()) / lengths
}

fn simulate_locus(seed: u64, n_variants: usize, sizes: &[f64]) -> SimulatedSearchLocus {
    let params = CohortParams::default().genes(1).tissues(1).gwas_samples(1_000);
    let all = params
        .samples(STUDY_SAMPLES + PANEL_SAMPLES)
        .seed(seed)
        .simulate()
        .unwrap()
        .dosages(0..n_variants);
    let [x, other] = [s![..STUDY_SAMPLES, ..], s![STUDY_SAMPLES.., ..]]
        .map(|s| standardise_columns(all.slice(s).into_owned()));
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let causal: Vec<usize> = sizes.iter().map(|_| rng.random_range(0..n_variants)).collect();
    let mut y = Array1::from_shape_simple_fn(STUDY_SAMPLES, || rng.sample(StandardNormal));
    for (&j, &size) in causal.iter().zip(sizes) {
        y.scaled_add(size, &x.column(j));
    }
    let [r, panel] = [&x, &other].map(|x| x.t().dot(x).mapv(|r| r as f32));
    SimulatedSearchLocus { z: x.t().dot(&y).to_vec(), r, panel, causal }
}

fn fit_unscreened(
    params: &SearchParams,
    z: &[f64],
    r: &Array2<f32>,
    origin: LdOrigin,
) -> SearchFit {
    let ld = LdMatrix::new(r.view()).unwrap();
    params
        .fit(&ScreenedStudy::new_unchecked(Study { z, n: Some(N), ld: &ld, origin }), None)
        .unwrap()
}

fn fit_in_sample(params: &SearchParams, locus: &SimulatedSearchLocus) -> SearchFit {
    fit_unscreened(params, &locus.z, &locus.r, LdOrigin::InSample)
}

/// log N(z_C; 0, covariance), less its constant, by Gaussian elimination.
fn compute_log_density(mut z: Vec<f64>, mut covariance: Array2<f64>) -> f64 {
    let mut log = 0.0;
    for i in 0..z.len() {
        let row = covariance.row(i).to_owned();
        log -= 0.5 * (row[i].ln() + z[i] * z[i] / row[i]);
        for j in i + 1..z.len() {
            z[j] -= row[j] / row[i] * z[i];
            covariance.row_mut(j).scaled_add(-row[j] / row[i], &row);
        }
    }
    log
}

/// PIPs from z ~ N(0, R + v R D R) over the whole locus, for every subset that `log_prior` allows.
fn compute_brute_force_pips(
    z: &[f64],
    r: &Array2<f32>,
    v: f64,
    log_prior: impl Fn(&[usize]) -> f64,
) -> Vec<f64> {
    let (n_variants, r) = (z.len(), r.mapv(f64::from));
    let (mut pip, mut total) = (vec![0.0; n_variants], 0.0);
    let null = compute_log_density(z.into(), r.clone());
    for bits in 0..1_usize << n_variants {
        let set: Vec<usize> = (0..n_variants).filter(|j| bits >> j & 1 == 1).collect();
        let columns = r.select(Axis(1), &set);
        let log = compute_log_density(z.into(), &r + v * columns.dot(&columns.t())) - null;
        let weight = (log + log_prior(&set)).exp();
        for &j in &set {
            pip[j] += weight;
        }
        total += weight;
    }
    pip.iter().map(|pip| pip / total).collect()
}

fn max_abs_difference(a: &[f64], b: &[f64]) -> f64 {
    assert!(a.len() == b.len() && a.iter().chain(b).all(|x| x.is_finite()));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

#[test]
fn both_models_match_brute_force() {
    for (seed, sizes) in [&[][..], &[4.0], &[6.0, -5.0], &[7.0, 5.0, 4.0]].into_iter().enumerate() {
        let locus = simulate_locus(seed as u64, 10, sizes);
        // Brute force inverts R, so it must be of full rank.
        let r = &locus.r * 0.99 + Array2::<f32>::eye(10) * 0.01;
        let ld = LdMatrix::new(r.view()).unwrap();
        let study = Study { z: &locus.z, n: Some(N), ld: &ld, origin: LdOrigin::InSample };
        let log_if = |allowed: bool| f64::from(allowed).ln();

        let weights: Vec<f64> = (1..=10).map(|w| f64::from(w) / 5.5).collect();
        let exact = compute_brute_force_pips(&locus.z, &r, 5.2, |set| {
            log_if(set.len() <= 3) + set.iter().map(|&j| (weights[j] / 99.0).ln()).sum::<f64>()
        });
        let prior = Prior::from_weights(weights).unwrap();
        let caviar = SearchParams::caviar().max_causal(3).fit(&study, Some(&prior)).unwrap();
        assert!(max_abs_difference(&caviar.posterior.pip, &exact) < 1e-4);

        let exact = compute_brute_force_pips(&locus.z, &r, 50.0, |set| {
            let is_uncorrelated =
                set.iter().all(|&i| set.iter().all(|&j| i == j || r[[i, j]].abs() <= 0.95));
            log_if(is_uncorrelated && (1..=5).contains(&set.len())) - set.len() as f64 * 9_f64.ln()
        });
        for (exhaustive, tolerance) in [(true, 1e-4), (false, 0.01)] {
            let params = SearchParams::finemap().prior_variance(50.0).exhaustive(exhaustive);
            let actual = params.fit(&Study { n: None, ..study }, None).unwrap();
            assert!(max_abs_difference(&actual.posterior.pip, &exact) < tolerance);
        }
    }
}

#[test]
fn search_pips_match_enumeration() {
    let cases = [&[][..], &[4.0], &[12.0], &[6.0, -5.0], &[20.0, 12.0], &[8.0, 6.0, -5.0]];
    for seed in 0..12 {
        let (n_variants, max_causal) = [(36, 5), (200, 3)][seed / 6];
        let locus = simulate_locus(100 + seed as u64, n_variants, cases[seed % 6]);
        let params = SearchParams::finemap().max_causal(max_causal);
        let (actual, exact) = (
            fit_in_sample(&params, &locus),
            fit_in_sample(&params.clone().exhaustive(true), &locus),
        );
        let difference = max_abs_difference(&actual.posterior.pip, &exact.posterior.pip);
        assert!(actual.converged && difference < 0.01, "seed {seed}: {difference}");
    }
}

#[test]
fn noisy_panel_gives_few_false_sets() {
    let loci: Vec<SimulatedSearchLocus> =
        (0..15).map(|seed| simulate_locus(seed, 200, &[20.0, 12.0])).collect();
    let count = |origin: LdOrigin| {
        let mut counts = [0, 0];
        for locus in &loci {
            let fit = fit_unscreened(&SearchParams::finemap(), &locus.z, &locus.panel, origin);
            for (_, set) in fit.posterior.signals() {
                counts[usize::from(!set.variants.iter().any(|j| locus.causal.contains(j)))] += 1;
            }
        }
        counts
    };
    let [_, false_if_exact] = count(LdOrigin::InSample);
    let [true_sets, false_sets] = count(LdOrigin::Panel { samples: Some(PANEL_SAMPLES) });
    assert!(true_sets >= 20 && false_sets <= 2 && false_if_exact >= 10);
}

#[test]
fn strong_signal_in_small_study_gives_one_set() {
    for seed in 0..6 {
        let locus = simulate_locus(seed, 150, &[10.0 + seed as f64]);
        let ld = LdMatrix::new(locus.r.view()).unwrap();
        // A study of 358 samples would give these, if the trait's squares summed to `total`.
        let total = 356.0 + locus.z[locus.causal[0]].powi(2);
        let wald = |score: &f64| score * (356.0 / (total - score * score)).sqrt();
        let z: Vec<f64> = locus.z.iter().map(wald).collect();
        let study = Study { z: &z, n: Some(358.0), ld: &ld, origin: LdOrigin::InSample };
        for params in [SearchParams::caviar(), SearchParams::finemap()] {
            let fit = params.fit(&study, None).unwrap();
            let sets: Vec<_> = fit.posterior.signals().map(|(_, set)| &set.variants).collect();
            assert!(fit.converged && sets.len() == 1, "seed {seed}: {sets:?}");
            assert!(sets[0].contains(&locus.causal[0]), "seed {seed}: {sets:?}");
        }
    }
}

#[test]
fn nonlinear_wald_statistics_add_no_signals() {
    for seed in 0..8 {
        let params = CohortParams::default().genes(1).tissues(1).gwas_samples(1_000);
        let x = params.samples(200).seed(seed).simulate().unwrap().dosages(0..36);
        let mut rng = ChaCha8Rng::seed_from_u64(100 + seed);
        let mut y = Array1::from_shape_simple_fn(200, || rng.sample(StandardNormal));
        y.scaled_add(20.0, &standardise_columns(x.clone()).column(18));
        let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(200)).unwrap();
        let statistics = genotypes.associations(y.as_slice().unwrap()).unwrap();
        let params = SearchParams::finemap().exhaustive(true);
        let sizes = params.fit(&statistics.study(&genotypes), None).unwrap().n_causal;
        assert!(sizes[1] > 0.5, "seed {seed}: {sizes:?}");
    }
}

#[test]
fn untyped_variants_are_equivalent_to_removed_variants() {
    let mut locus = simulate_locus(3, 30, &[7.0]);
    let params = SearchParams::caviar();
    let r = locus.r.slice(s![1.., 1..]).into_owned();
    let absent = fit_unscreened(&params, &locus.z[1..], &r, LdOrigin::InSample).posterior.pip;
    locus.z[0] = f64::NAN;
    let untyped = fit_in_sample(&params, &locus).posterior.pip;
    assert!(untyped[0] == 0.0 && max_abs_difference(&untyped[1..], &absent) < 1e-6);
}

#[test]
fn invalid_parameters_and_data_are_errors() {
    let ld = LdMatrix::new(Array2::eye(500)).unwrap();
    let study = Study { z: &[0.0; 500], n: None, ld: &ld, origin: LdOrigin::InSample };
    let error = |params: SearchParams, study: Study| params.fit(&study, None).unwrap_err();
    assert!(matches!(
        error(SearchParams::caviar().max_causal(5), study),
        Error::TooManySets { .. }
    ));
    assert!(matches!(error(SearchParams::caviar().coverage(1.5), study), Error::Parameter(_)));
    assert_eq!(error(SearchParams::finemap(), study), Error::NoSampleSize);
    let untyped = Study { z: &[f64::NAN; 500], ..study };
    assert_eq!(error(SearchParams::caviar(), untyped), Error::NoVariants);
}

#[test]
fn single_variant_has_pip_one() {
    let fit = fit_unscreened(&SearchParams::finemap(), &[6.0], &Array2::eye(1), LdOrigin::InSample);
    assert_eq!(fit.posterior.pip, [1.0]);
}

#[test]
fn default_fit_excludes_flipped_allele() {
    let (causal, flipped) = (20, 22);
    let r = Array2::from_shape_fn((40, 40), |(i, j)| 0.95_f32.powi(i.abs_diff(j) as i32));
    let mut z = r.row(causal).mapv(|r| 10.0 * f64::from(r)).to_vec();
    z[flipped] = -z[flipped];
    let mut masked_z = z.clone();
    masked_z[flipped] = f64::NAN;
    let (ld, origin) = (LdMatrix::new(r.view()).unwrap(), LdOrigin::InSample);
    let study = Study { z: &z, n: Some(N), ld: &ld, origin };
    assert_eq!(LdQc::new(&study).get_report().unwrap().discordant, [flipped]);
    for params in [SearchParams::finemap(), SearchParams::caviar()] {
        assert!(fit_unscreened(&params, &z, &r, origin).posterior.pip[flipped] > 0.9);
        let fit = params.fit(&study, None).unwrap();
        assert!(fit.posterior.pip[causal] > 0.9 && fit.posterior.pip[flipped] < 0.05);
        assert_eq!(fit, fit_unscreened(&params, &masked_z, &r, origin));
    }
}
