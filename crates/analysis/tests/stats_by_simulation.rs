//! Each test's size, power and interval coverage on simulated data.

use locuskit_analysis::stats::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, StandardNormal};

const N_REPLICATES: usize = 2_000;

fn draw_normals(rng: &mut ChaCha8Rng, n: usize) -> Vec<f64> {
    (0..n).map(|_| rng.sample(StandardNormal)).collect()
}

fn draw_binomial(rng: &mut ChaCha8Rng, n: u64, probability: f64) -> u64 {
    rng.sample(Binomial::new(n, probability).unwrap())
}

/// `experiment` takes the effect size; `truth` is its estimand when that size is `alternative`.
#[track_caller]
fn assert_calibrated(
    (alternative, truth): (f64, f64),
    experiment: impl Fn(&mut ChaCha8Rng, f64) -> Option<Finding>,
) {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut runs = |effect, n| -> Vec<Finding> {
        (0..n).map(|_| experiment(&mut rng, effect).unwrap()).collect()
    };
    let fraction = |runs: &[Finding], predicate: &dyn Fn(&Finding) -> bool| {
        runs.iter().filter(|run| predicate(run)).count() as f64 / runs.len() as f64
    };
    let null = runs(0.0, N_REPLICATES);
    for level in [0.01, 0.05, 0.25, 0.5, 0.75] {
        let found = fraction(&null, &|run| run.log_p.exp() <= level);
        let se = (level * (1.0 - level) / N_REPLICATES as f64).sqrt();
        assert!((found - level).abs() < 4.0 * se, "{found} of null p-values are under {level}");
    }
    let non_null = runs(alternative, N_REPLICATES / 4);
    let power = fraction(&non_null, &|run| run.log_p.exp() < 0.05);
    let coverage = fraction(&non_null, &|run| run.lower <= truth && truth <= run.upper);
    assert!(power > 0.9 && (0.915..0.985).contains(&coverage), "{power}, {coverage}");
}

#[test]
fn fisher_test_is_calibrated() {
    assert_calibrated((0.1, 1.5), |rng, effect| {
        let groups =
            [0.4 + effect, 0.4].map(|probability| (draw_binomial(rng, 2_000, probability), 2_000));
        Counts::independent(groups).odds_ratio()
    });
}

#[test]
fn enrichment_test_is_calibrated() {
    // The first group has a fifth of the trials, so the pooled proportion is 0.22.
    assert_calibrated((0.1, 0.3 / 0.22), |rng, effect| {
        let groups = [(1_500, 0.2 + effect), (6_000, 0.2)];
        Counts::independent(groups.map(|(n, probability)| (draw_binomial(rng, n, probability), n)))
            .estimate_enrichment()
    });
}

#[test]
fn clustered_fisher_test_is_calibrated() {
    // Each cluster has its own success probability and group sizes.
    let experiment = |rng: &mut ChaCha8Rng, effect: f64| {
        let mut counts = Counts::default();
        for _ in 0..400 {
            let (probability, first) = (rng.random_range(0.1..0.7), rng.random_range(0..=60));
            let groups = [(first, probability + effect), (60 - first, probability)];
            counts.add_cluster(
                groups.map(|(n, probability)| (draw_binomial(rng, n, probability), n)),
            );
        }
        counts.odds_ratio()
    };
    assert_calibrated((0.1, 1.5), experiment);
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let is_false_positive =
        |_: &usize| experiment(&mut rng, 0.0).unwrap().log_p_unclustered.exp() < 0.05;
    assert!(
        (0..200).filter(is_false_positive).count() > 40,
        "clustering should inflate the unclustered test's type I error"
    );
}

#[test]
fn sign_test_is_calibrated() {
    assert_calibrated((0.05, 0.55), |rng, effect| {
        let n = rng.random_range(3_000..6_000);
        let first = draw_binomial(rng, n, 0.5 + effect);
        run_sign_test(first, n - first)
    });
}

#[test]
fn t_tests_are_calibrated() {
    let sample = |rng: &mut ChaCha8Rng, n, mean: f64, sd: f64| {
        draw_normals(rng, n).into_iter().map(|x| mean + sd * x).collect::<Moments>()
    };
    assert_calibrated((1.5, 1.5), |rng, effect| sample(rng, 8, effect, 1.0).run_paired_t_test());
    assert_calibrated((4.0, 4.0), |rng, effect| {
        sample(rng, 10, effect, 3.0).run_welch_t_test(&sample(rng, 40, 0.0, 1.0))
    });
}

#[test]
fn rank_tests_are_calibrated() {
    // The AUC is Φ(1 / √2).
    assert_calibrated((1.0, 0.760_25), |rng, effect| {
        let shifted: Vec<f64> = draw_normals(rng, 30).iter().map(|x| x + effect).collect();
        run_wilcoxon_test(&shifted, &draw_normals(rng, 60))
    });
    // The same AUC, in clusters of five values with an intraclass correlation of ½.
    assert_calibrated((1.0, 0.760_25), |rng, effect| {
        let [first, second] = [(0..60, effect), (60..140, 0.0)].map(|(clusters, shift)| {
            let values = clusters.flat_map(|cluster| {
                let draws = draw_normals(rng, 6);
                (1..6).map(move |k| ((draws[0] + draws[k]) / 2.0_f64.sqrt() + shift, cluster))
            });
            Vec::from_iter(values)
        });
        run_clustered_wilcoxon_test(&first, &second)
    });
    // For normal values with a correlation of r, rho is (6 / π) asin(r / 2).
    assert_calibrated((0.5, 0.482_58), |rng, r| {
        let pairs = draw_normals(rng, 60).into_iter().zip(draw_normals(rng, 60));
        run_spearman_test(pairs.map(|(x, e)| (x, r * x + (1.0 - r * r).sqrt() * e)))
    });
}

#[test]
fn linear_and_mixed_models_are_calibrated() {
    for group_sd in [0.0, 1.0] {
        assert_calibrated((0.8, 0.8), |rng, slope| {
            // Groups of unequal size, which differ in the predictor too.
            let groups: Vec<u32> = (0..100).map(u32::isqrt).collect();
            let mut draw = |sd: f64| -> Vec<f64> {
                let (own, shared) = (draw_normals(rng, 100), draw_normals(rng, 10));
                own.iter().zip(&groups).map(|(x, &g)| x + sd * shared[g as usize]).collect()
            };
            let (x, noise) = (draw(2.0), draw(group_sd));
            let y: Vec<f64> = x.iter().zip(noise).map(|(x, noise)| slope * x + noise).collect();
            let groups = if group_sd > 0.0 { &groups[..] } else { &[] };
            Regression { y: &y, predictors: &[&x], groups, n_absorbed_covariates: 0 }
                .estimate_first_slope()
        });
    }
}
