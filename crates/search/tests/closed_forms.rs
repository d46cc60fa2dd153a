//! Loci so small that the posterior has a closed form.

use locuskit_core_types::Prior;
use locuskit_kernels::noise_model::PanelNoise;
use locuskit_kernels::{LdMatrix, LdOrigin, Study};
use locuskit_search::{Error, SearchParams};
use ndarray::{Array2, array};

/// The log Bayes factor of a z-score with unit noise, for an effect of this prior variance.
fn compute_log_bayes_factor(z: f64, variance: f64) -> f64 {
    0.5 * (z * z * variance / (1.0 + variance) - variance.ln_1p())
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 2e-3, "{actual} is not {expected}");
}

#[test]
fn finemap_variance_is_replaced_for_small_n_or_large_z() {
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    for (n, lead, variance) in
        [(20_000.0, 6.0, 50.0), (1_000.0, 7.4, 2.5), (1_000.0, 7.5, 7.5 * 7.5), (400.0, 4.0, 25.0)]
    {
        let z = [lead, 2.5_f64];
        let study = Study { z: &z, n: Some(n), ld: &ld, origin: LdOrigin::InSample };
        let fit = SearchParams::finemap().exhaustive(true).fit(&study, None).unwrap();
        // The second score stands to the lead's as their correlations with the trait do.
        let [first, second] = z.map(|z| z / (z * z + n - 2.0).sqrt());
        let factors =
            [lead, lead * second / first].map(|z| compute_log_bayes_factor(z, variance).exp());
        let odds = factors[0] * factors[1] / (factors[0] + factors[1]);
        assert_close((fit.n_causal[2] / fit.n_causal[1]).ln(), odds.ln());
    }
}

#[test]
fn effects_are_conditional_posteriors_sorted_by_evidence() {
    let ld = LdMatrix::new(array![[1.0, 0.8, 0.0], [0.8, 1.0, 0.0], [0.0, 0.0, 1.0]]).unwrap();
    let study = Study { z: &[6.0, 5.9, -9.0], n: None, ld: &ld, origin: LdOrigin::InSample };
    let prior = Prior::from_weights([1.0, 3.0, 2.0]).unwrap();
    let params = SearchParams::caviar().prior_variance(100.0).max_causal(2);
    let effects = params.fit(&study, Some(&prior)).unwrap().posterior.effects;
    let sets: Vec<_> = effects.iter().map(|e| e.set.clone().unwrap().variants).collect();
    assert_eq!(sets, [vec![2], vec![1, 0]]);
    let [first, second, third] = [6.0, 5.9, 9.0].map(|z| compute_log_bayes_factor(z, 100.0));
    assert_close(effects[0].lbf[2], third);
    assert_close(effects[1].lbf[0], first);
    assert_close(effects[1].alpha[1] / effects[1].alpha[0], 3.0 * (second - first).exp());

    let narrow = params.clone().coverage(0.5).fit(&study, Some(&prior)).unwrap();
    assert_eq!(narrow.posterior.effects[1].set.as_ref().unwrap().variants, [1]);
    let pure = params.min_purity(0.9).fit(&study, Some(&prior)).unwrap();
    assert_eq!(pure.posterior.effects[1].set, None);
}

#[test]
fn panel_inflates_noise_shrinks_effects_and_penalises_variants() {
    let ld = LdMatrix::new(Array2::eye(2)).unwrap();
    let origin = LdOrigin::Panel { samples: Some(200) };
    // Stepwise selection rejects a second score of 5, which is significant only under unit noise.
    for (z, explained) in [([20.0, 1.0], 400.0), ([20.0, 5.0], 400.0), ([20.0, 10.0], 500.0)] {
        let study = Study { z: &z, n: None, ld: &ld, origin };
        let fit = SearchParams::caviar().prior_variance(30.0).fit(&study, None).unwrap();
        let rate = fit.noise.unwrap().rate();
        let tau2 = 1.0 + rate * explained;
        let variance = (tau2 / 30.0 + 10.0 * rate * (1.0 - tau2.recip())).recip();
        let penalty = 3.5 * (1.0 - tau2.recip());
        let expected =
            compute_log_bayes_factor(z[1] / tau2.sqrt(), variance) - penalty - 99_f64.ln();
        assert_close((fit.n_causal[2] / fit.n_causal[1]).ln(), expected);
    }
}

#[test]
fn panel_mismatch_is_estimated_from_stepwise_residuals() {
    let ld = LdMatrix::new(Array2::eye(40)).unwrap();
    let (mut z, mut residual, mut fitted) = ([3.0; 40], [3.0; 40], [0.0; 40]);
    (z[0], residual[0], fitted[0]) = (20.0, 0.0, 20.0);
    let study = Study { z: &z, n: None, ld: &ld, origin: LdOrigin::Panel { samples: None } };
    let actual = SearchParams::caviar().fit(&study, None).unwrap().noise.unwrap();
    let mut expected = PanelNoise::default();
    expected.estimate_mismatch_by_likelihood(&residual, &fitted, 400.0);
    assert_close(actual.mismatch / expected.mismatch, 1.0);
}

#[test]
fn too_many_sets_counts_one_scan_per_base() {
    let ld = LdMatrix::new(Array2::eye(500)).unwrap();
    let study = Study { z: &[0.0; 500], n: None, ld: &ld, origin: LdOrigin::InSample };
    let result = SearchParams::caviar().max_causal(5).fit(&study, None);
    let Err(Error::TooManySets { sets, .. }) = result else { panic!("{result:?}") };
    // 500 choose 0 to 4.
    assert_close(sets / 500.0, 1.0 + 500.0 + 124_750.0 + 20_708_500.0 + 2_573_031_125.0);
}

#[test]
fn proxies_of_one_signal_under_narrow_prior_are_one_effect() {
    let ld = LdMatrix::new(array![[1.0, 0.9], [0.9, 1.0]]).unwrap();
    for (z, lead) in [([30.0, 27.0], 0), ([27.0, 30.0], 1)] {
        let study = Study { z: &z, n: None, ld: &ld, origin: LdOrigin::InSample };
        let fit = SearchParams::caviar().fit(&study, None).unwrap();
        assert!(fit.n_causal[2] > 0.9, "{:?}", fit.n_causal);
        assert!(matches!(&fit.posterior.effects[..], [only] if only.alpha[lead] > 0.99));
    }
}
