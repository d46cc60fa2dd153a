//! Meta-analysis against brute force and closed-form values.

use locuskit_analysis::{MetaFit, MetaParams};
use proptest::prelude::*;

fn fit_meta(beta: &[f64], se: &[f64]) -> MetaFit {
    MetaParams::default().check().unwrap().fit(beta, se).unwrap()
}

/// The log weight of `active` of `k` studies having the effect, with W = Σw and U = Σwβ over them.
fn log_weight(k: usize, active: usize, w: f64, u: f64) -> f64 {
    let log_factorial = |n: usize| (1..=n).map(|i| (i as f64).ln()).sum::<f64>();
    let variance_ratio = 1.0 + 0.04 * w;
    log_factorial(active)
        + log_factorial(k - active)
        + 0.5 * (0.04 * u * u / variance_ratio - variance_ratio.ln())
}

fn compute_weighted_mean(logs: &[f64], value: impl Fn(usize) -> f64) -> f64 {
    let max_log = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights = logs.iter().map(|log| (log - max_log).exp());
    weights.clone().enumerate().map(|(i, w)| w * value(i)).sum::<f64>() / weights.sum::<f64>()
}

/// Studies with standard errors over three orders of magnitude; some share an effect.
fn generate_studies() -> impl Strategy<Value = (Vec<f64>, Vec<f64>)> {
    let study = (-3.0..0.0_f64, -3.0..3.0, -1..3_i32);
    (prop::collection::vec(study, 2..11), -4.0..0.5_f64).prop_map(|(studies, log_effect)| {
        let studies = studies.into_iter().map(|(log_se, noise, sign): (f64, f64, i32)| {
            let se = 10_f64.powf(log_se);
            (f64::from(sign.min(1)) * 10_f64.powf(log_effect) + noise * se, se)
        });
        studies.unzip()
    })
}

proptest! {
    #[test]
    fn m_values_match_the_sum_over_all_subsets((beta, se) in generate_studies()) {
        let k = beta.len();
        let logs: Vec<f64> = (0..1_usize << k).map(|set| {
            let members = || (0..k).filter(|i| set >> i & 1 == 1);
            let w = members().map(|i| se[i].powi(-2)).sum();
            log_weight(k, members().count(), w, members().map(|i| beta[i] * se[i].powi(-2)).sum())
        }).collect();
        for (i, m) in fit_meta(&beta, &se).m_values.into_iter().enumerate() {
            let exact = compute_weighted_mean(&logs, |set| (set >> i & 1) as f64);
            prop_assert!((m - exact).abs() < 1e-5, "study {i}: {m}, expected {exact}");
        }
    }

    #[test]
    fn re2_statistic_matches_grid_search((beta, se) in generate_studies()) {
        let statistic_at = |tau2: f64| {
            let u: Vec<f64> = se.iter().map(|se| 1.0 / (se * se + tau2)).collect();
            let mu = u.iter().zip(&beta).map(|(u, b)| u * b).sum::<f64>() / u.iter().sum::<f64>();
            let gain = |i: usize| {
                (beta[i] / se[i]).powi(2) + (se[i] * se[i] * u[i]).ln() - u[i] * (beta[i] - mu).powi(2)
            };
            (0..beta.len()).map(gain).sum::<f64>()
        };
        let best = (-2_500..400).map(|i| statistic_at((f64::from(i) / 100.0).exp())).fold(0.0, f64::max);
        let found = fit_meta(&beta, &se).re2.statistic;
        prop_assert!((found - best).abs() < 1e-3, "{found}, expected {best}");
    }
}

#[test]
fn m_values_are_accurate_for_thousands_of_studies() {
    // Among identical studies, only the number that are active matters.
    for (k, beta, se) in [(49, 0.05, 0.1), (2_000, 0.004, 0.1)] {
        let log_choose =
            |a: usize| (1..=a).map(|i| ((k - a + i) as f64 / i as f64).ln()).sum::<f64>();
        let logs: Vec<f64> = (0..=k)
            .map(|a| {
                let w = a as f64 / (se * se);
                log_choose(a) + log_weight(k, a, w, w * beta)
            })
            .collect();
        let exact = compute_weighted_mean(&logs, |active| active as f64 / k as f64);
        let found = fit_meta(&vec![beta; k], &vec![se; k]).m_values[k / 2];
        assert!((found - exact).abs() < 1e-4, "{k} studies: {found}, expected {exact}");
    }
}

#[test]
fn pooling_matches_closed_form_and_skips_missing_studies() {
    // Weights 100 and 25: Q = 1 + 4, and τ² = 4 / (125 − 85).
    let fit = fit_meta(&[0.1, f64::NAN, 0.6, 0.3], &[0.1, 0.1, 0.2, 0.0]);
    let found = [fit.fixed.beta, fit.fixed.se, fit.heterogeneity.q, fit.heterogeneity.i2];
    let found = [&found[..], &[fit.heterogeneity.tau2, fit.random.beta]].concat();
    for (found, exact) in found.into_iter().zip([0.2, 0.008_f64.sqrt(), 5.0, 80.0, 0.1, 0.32]) {
        assert!((found - exact).abs() < 1e-12, "{found}, expected {exact}");
    }
    assert!((fit.fixed.log_p.exp() - 0.025_347_32).abs() < 1e-8);
    assert_eq!(
        fit.m_values.iter().map(|m| m.is_nan()).collect::<Vec<_>>(),
        [false, true, false, true]
    );
    assert_eq!(MetaParams::default().check().unwrap().fit(&[0.1], &[0.1]), None);
}

#[test]
fn too_fine_grid_gives_nan_and_zero_prior_sd_is_an_error() {
    assert!(fit_meta(&[0.0, 0.3], &[1e-12, 0.1]).m_values[0].is_nan());
    assert!(MetaParams::default().prior_sd(0.0).check().is_err());
}
