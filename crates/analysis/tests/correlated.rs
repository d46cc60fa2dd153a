//! Meta-analysis of correlated studies, against closed forms and simulation.

use locuskit_analysis::{MetaFit, MetaParams, NoiseCorrelation, ZScoreSample};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

fn fit_equicorrelated(beta: &[f64], se: &[f64], r: f64) -> MetaFit {
    let matrix = Array2::from_shape_fn([beta.len(); 2], |(a, b)| if a == b { 1.0 } else { r });
    let mut meta = MetaParams::default().check().unwrap();
    meta.fit_correlated(beta, se, Some(&NoiseCorrelation::new(matrix))).unwrap()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(is_close, "{actual:?} against {expected:?}");
}

#[test]
fn two_studies_match_closed_forms() {
    let ([b1, b2], [s1, s2], r) = ([0.3, 0.05], [0.08, 0.12], 0.4);
    let fit = fit_equicorrelated(&[b1, b2], &[s1, s2], r);
    let (v1, v2, c) = (s1 * s1, s2 * s2, r * s1 * s2);
    let (difference_variance, determinant) = (v1 + v2 - 2.0 * c, v1 * v2 - c * c);
    let expected = [
        ((v2 - c) * b1 + (v1 - c) * b2) / difference_variance,
        (determinant / difference_variance).sqrt(),
        (b1 - b2).powi(2) / difference_variance,
        ((b1 - b2).powi(2) - difference_variance) / 2.0,
    ];
    let actual = [fit.fixed.beta, fit.fixed.se, fit.heterogeneity.q, fit.heterogeneity.tau2];
    assert_close(&actual, &expected, 1e-10);

    // The bivariate normal density, where the active studies add the prior variance 0.04.
    let compute_density = |first: f64, second: f64| {
        let (v1, v2, c) = (v1 + 0.04 * first, v2 + 0.04 * second, c + 0.04 * first * second);
        let determinant = v1 * v2 - c * c;
        let distance = (v2 * b1 * b1 - 2.0 * c * b1 * b2 + v1 * b2 * b2) / determinant;
        (-distance / 2.0).exp() / determinant.sqrt()
    };
    let (both, neither) = (2.0 * compute_density(1.0, 1.0), 2.0 * compute_density(0.0, 0.0));
    let alone = [compute_density(1.0, 0.0), compute_density(0.0, 1.0)];
    let total = both + neither + alone[0] + alone[1];
    assert_close(&fit.m_values, &alone.map(|alone| (alone + both) / total), 1e-10);
}

#[test]
fn vanishing_correlation_gives_the_independent_results() {
    let (beta, se) = ([0.3, 0.02, 0.25, -0.1, 0.4], [0.05, 0.04, 0.1, 0.2, 0.09]);
    let [actual, expected] = [1e-12, 0.0].map(|r| {
        let fit = fit_equicorrelated(&beta, &se, r);
        [vec![fit.random.beta, fit.random.se, fit.re2.statistic], fit.m_values].concat()
    });
    assert_close(&actual, &expected, 1e-5);
}

#[test]
fn correlation_is_estimated_despite_shared_signals() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut draw = || rng.sample::<f64, _>(StandardNormal);
    // Studies 0 and 1 share samples, and all three share the signals of 5% of the variants.
    let mut sample = ZScoreSample::new(3);
    for variant in 0..20_000 {
        let (signal, shared) = (if variant % 20 == 0 { 6.0 * draw() } else { 0.0 }, draw());
        let loadings = [0.4_f64, 0.4, 0.0];
        let z = loadings.map(|r| signal + r.sqrt() * shared + (1.0 - r).sqrt() * draw());
        sample.push(|study| z[study]);
    }
    let matrix = sample.estimate_correlation(|_| true);
    assert_close(&[matrix[[0, 1]], matrix[[0, 2]], matrix[[1, 2]]], &[0.4, 0.0, 0.0], 0.03);
    assert_eq!(sample.find_duplicates(), None);
}
