//! Each test against R or SciPy. A comment gives the expression that produced the expected values.

use locuskit_analysis::stats::*;

/// The estimate, its interval and the p-value, to five digits. NaN is not compared.
#[track_caller]
fn assert_finding_close(finding: Option<Finding>, expected: [f64; 4]) {
    let Finding { estimate, lower, upper, log_p, .. } = finding.unwrap();
    let found = [estimate, lower, upper, log_p.exp()];
    let close = |(a, b): (&f64, f64)| b.is_nan() || *a == b || (a / b - 1.0).abs() < 1e-5;
    assert!(found.iter().zip(expected).all(close), "{found:?}, not {expected:?}");
}

const UNCHECKED: f64 = f64::NAN;

fn tabulate(n: u32, value: impl Fn(f64) -> f64) -> Vec<f64> {
    (1..=n).map(f64::from).map(value).collect()
}

/// x = sin(1:12) + 0.5; y = cos(1:9) * 2
fn make_samples() -> [Vec<f64>; 2] {
    [tabulate(12, |i| i.sin() + 0.5), tabulate(9, |i| 2.0 * i.cos())]
}

#[test]
fn fisher_test_matches_r_and_scipy() {
    // fisher.test(matrix(cells, 2, byrow = TRUE))$p.value. R solves for the odds ratio only
    // roughly, so that and its interval are scipy.stats.contingency.odds_ratio's.
    for ([a, b, c, d], expected) in [
        ([3, 1, 1, 3], [6.408320, 0.2117356, 626.2435, 0.4857143]),
        ([30, 70, 50, 950], [8.113181, 4.672706, 13.95881, 2.090990e-13]),
        ([0, 12, 9, 8], [0.0, 0.0, 0.4785510, 0.003289564]),
        ([1200, 98800, 1000, 99000], [1.202428, 1.104191, 1.309619, 1.963951e-5]),
        ([7, 0, 2, 11], [f64::INFINITY, 3.628936, f64::INFINITY, 0.0004643963]),
        ([1000, 1, 1, 1000], [599184.9, 53280.17, 39327157.0, UNCHECKED]),
    ] {
        assert_finding_close(Counts::independent([(a, a + b), (c, c + d)]).odds_ratio(), expected);
    }
    // log(2) + phyper(5000, 1e6, 1e6, 20000, log.p = TRUE)
    let extreme = Counts::independent([(5_000, 1_000_000), (15_000, 1_000_000)])
        .estimate_enrichment()
        .unwrap();
    assert!((extreme.log_p + 2645.428524).abs() < 1e-5 && extreme.estimate == 0.5);
    assert_eq!(Counts::independent([(1, 2), (0, 0)]).odds_ratio(), None);
}

#[test]
fn proportions_and_kappa_match_references() {
    // prop.test(7, 40, correct = FALSE)
    assert_finding_close(
        Counts::independent([(7, 40), (0, 0)]).estimate_proportion(),
        [0.175, 0.08745414, 0.3194999, UNCHECKED],
    );
    // binom.test(3, 17)
    assert_finding_close(run_sign_test(3, 14), [3.0 / 17.0, 0.03798507, 0.4343179, 0.01272583]);
    // log(2) + pbinom(100, 5100, 0.5, log.p = TRUE)
    assert!((run_sign_test(5_000, 100).unwrap().log_p + 3045.354036).abs() < 1e-5);
    // sklearn.metrics.cohen_kappa_score, on calls with these counts.
    assert!((compute_cohens_kappa([20, 5, 10, 15]) - 0.4).abs() < 1e-12);
}

#[test]
fn t_tests_match_r() {
    let [x, y] = make_samples().map(Moments::from_iter);
    // t.test(x, y); t.test(x)
    assert_finding_close(x.run_welch_t_test(&y), [0.6180802, -0.5524319, 1.788592, 0.2703461]);
    assert_finding_close(x.run_paired_t_test(), [0.4895521, 0.009170003, 0.9699342, 0.04645645]);
    assert_eq!(Moments::from_iter([1.0, 1.0]).run_paired_t_test(), None);
}

#[test]
fn rank_tests_match_r() {
    let [x, y] = make_samples();
    let rounded = |values: &[f64]| values.iter().map(|value| value.round()).collect::<Vec<_>>();
    // wilcox.test(x, y); wilcox.test(round(x), round(y), exact = FALSE)
    assert_finding_close(
        run_wilcoxon_test(&x, &y),
        [68.0 / 108.0, UNCHECKED, UNCHECKED, 0.3451026],
    );
    assert_finding_close(
        run_wilcoxon_test(&rounded(&x), &rounded(&y)),
        [63.0 / 108.0, UNCHECKED, UNCHECKED, 0.5259291],
    );
    // cor.test(round(x * 2), x + cos(1:12 * 3), method = "spearman", exact = FALSE)
    let pairs =
        x.iter().zip(tabulate(12, |i| (3.0 * i).cos())).map(|(x, e)| ((2.0 * x).round(), x + e));
    assert_finding_close(run_spearman_test(pairs), [0.6620753, UNCHECKED, UNCHECKED, 0.01900040]);
    let groups = assign_quantile_groups(&[4.0, 1.0, f64::NAN, 1.0, 3.0], &[0.5, 0.75]);
    assert_eq!(groups, [Some(2), Some(0), None, Some(0), Some(1)]);
}

#[test]
fn p_value_adjustments_match_r() {
    // p.adjust(c(0.01, 0.04, NA, 0.03, 0.5), method)
    let log_ps = [0.01, 0.04, f64::NAN, 0.03, 0.5].map(f64::ln);
    let format_p_values =
        |logs: Vec<f64>| format!("{:.4?}", Vec::from_iter(logs.into_iter().map(f64::exp)));
    assert_eq!(
        format_p_values(adjust_benjamini_hochberg(&log_ps)),
        "[0.0400, 0.0533, NaN, 0.0533, 0.5000]"
    );
    assert_eq!(
        format_p_values(adjust_bonferroni(&log_ps)),
        "[0.0400, 0.1600, NaN, 0.1200, 1.0000]"
    );
}

#[test]
fn linear_and_mixed_models_match_r() {
    // i = 1:40; a = sin(i); b = i %% 3; g = floor(sqrt(i))
    // y = 0.5 * a - 0.2 * b + cos(2 * g) + cos(i^2)
    let (a, b) = (tabulate(40, f64::sin), tabulate(40, |i| i % 3.0));
    let y = tabulate(40, |i| {
        0.5 * i.sin() - 0.2 * (i % 3.0) + (2.0 * i.sqrt().floor()).cos() + (i * i).cos()
    });
    let ols = Regression { y: &y, predictors: &[&a, &b], ..Regression::default() };
    // lm(y ~ a + b)
    assert_finding_close(
        ols.estimate_first_slope(),
        [0.4524912, -0.04010384, 0.9450861, 0.07067084],
    );

    // lme4::lmer(y ~ a + b + (1 | g))
    let groups: Vec<u32> = (1..=40).map(u32::isqrt).collect();
    let fit = Regression { groups: &groups, ..ols }.fit().unwrap();
    let found =
        [fit.slopes[0].estimate, fit.slopes[1].estimate, fit.group_variance, fit.residual_variance];
    for (found, expected) in found.into_iter().zip([0.4854611, -0.09515879, 0.8681932, 0.4886254]) {
        assert!((found / expected - 1.0).abs() < 1e-4, "{found}, not {expected}");
    }
    assert_eq!(Regression { predictors: &[&a, &a], ..ols }.fit(), None);
}

#[test]
fn balanced_mixed_model_equals_t_test_of_group_means() {
    // g = (i - 1) %/% 5; x = g %% 2; y = x + cos(2 * g) + cos(i^2); m = tapply(y, g, mean)
    // t.test(m[c(2, 4, 6, 8)], m[c(1, 3, 5, 7)], var.equal = TRUE)
    let group = |i: f64| ((i - 1.0) / 5.0).floor();
    let x = tabulate(40, |i| group(i) % 2.0);
    let y = tabulate(40, |i| group(i) % 2.0 + (2.0 * group(i)).cos() + (i * i).cos());
    let groups: Vec<u32> = (0..40).map(|i| i / 5).collect();
    let slope = Regression { y: &y, predictors: &[&x], groups: &groups, n_absorbed_covariates: 0 }
        .estimate_first_slope()
        .unwrap();
    let found = [slope.estimate, slope.lower, slope.upper, slope.log_p.exp()];
    let expected = [0.5995244, -0.6198988, 1.818948, 0.2742823];
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
}
