//! Fits with reference panel LD, against the variants that were made causal.

use locuskit_susie::{LdMatrix, LdOrigin, ScreenedStudy, SusieParams};
use ndarray::Array2;

use crate::population::{
    Population, collect_sets, compute_correlations, create_study, fit_unscreened,
    max_abs_difference, to_ld_matrix,
};

const LOCI: u64 = 60;

/// The fractions of sets that are false and of causal variants that are in a set.
fn measure_accuracy(origin: LdOrigin, is_own_ld: bool) -> (f64, f64) {
    let (mut n_sets, mut n_false, mut n_found) = (0, 0, 0);
    for seed in 0..LOCI {
        let mut population = Population::new(200, seed);
        let (x, other) = (population.sample_genotypes(200), population.sample_genotypes(200));
        let z = population.sample_scores(&x, &[(10, 20.0), (130, -12.0)]);
        let fit = fit_unscreened(&create_study(
            &z,
            &to_ld_matrix(&compute_correlations(if is_own_ld { &x } else { &other })),
            origin,
        ));
        assert!(fit.converged || origin == LdOrigin::InSample, "seed {seed}");
        let sets = collect_sets(&fit);
        n_sets += sets.len();
        n_false += sets.iter().filter(|set| !set.contains(&10) && !set.contains(&130)).count();
        n_found += [10, 130].iter().filter(|j| sets.iter().any(|set| set.contains(j))).count();
    }
    (n_false as f64 / n_sets as f64, n_found as f64 / (2 * LOCI) as f64)
}

#[test]
fn small_panel_gives_few_false_sets_unless_declared_in_sample() {
    for samples in [Some(200), None] {
        let (false_fraction, power) = measure_accuracy(LdOrigin::Panel { samples }, false);
        assert!(false_fraction <= 0.1 && power >= 0.7, "{samples:?}: {false_fraction}, {power}");
    }
    assert!(measure_accuracy(LdOrigin::InSample, false).0 > 0.5);
}

#[test]
fn undeclared_exact_ld_keeps_power() {
    let (_, declared) = measure_accuracy(LdOrigin::InSample, true);
    let (false_fraction, power) = measure_accuracy(LdOrigin::Panel { samples: None }, true);
    assert!(false_fraction <= 0.05 && power >= declared - 0.03, "{false_fraction}, {power}");
}

#[test]
fn second_signal_threshold_includes_panel_noise_of_first() {
    let ld = LdMatrix::new(Array2::eye(50)).unwrap();
    // The first has b′Rb of about 400, so beside it τ² = 1 + 400 / B = 2. One variant of 50 with
    // t = z² / τ² has evidence (t − 1 − log t) / 2 − log 50, and needs 3.5 (1 − 1 / τ²): t = 15.
    for (t, n_effects) in [(14.0, 1), (16.0, 2_usize)] {
        let mut z = [0.0; 50];
        (z[0], z[1]) = (20.0, f64::sqrt(2.0 * t));
        let fit = fit_unscreened(&create_study(&z, &ld, LdOrigin::Panel { samples: Some(400) }));
        assert_eq!(fit.posterior.effects.len(), n_effects, "t = {t}");
    }
}

#[test]
fn default_tolerance_converges_quickly_to_precise_fit() {
    for seed in 0..8 {
        let mut population = Population::new(60, seed);
        let (x, other) = (population.sample_genotypes(200), population.sample_genotypes(200));
        let z = population.sample_scores(&x, &[(10, 12.0), (14, 9.0), (50, -7.0)]);
        let ld = to_ld_matrix(&compute_correlations(&other));
        let study = create_study(&z, &ld, LdOrigin::Panel { samples: Some(200) });
        let default_fit = fit_unscreened(&study);
        let precise_fit = SusieParams::default()
            .tolerance(1e-6)
            .check()
            .unwrap()
            .fit(&ScreenedStudy::new_unchecked(study), None);
        assert!(
            default_fit.converged && default_fit.sweeps < 30,
            "seed {seed}: {}",
            default_fit.sweeps
        );
        assert!(
            max_abs_difference(&default_fit.posterior.pip, &precise_fit.unwrap().posterior.pip)
                < 0.005,
            "{seed}"
        );
    }
}
