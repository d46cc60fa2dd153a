//! Reweighting against the paper, Bayes' rule and true correlations.

use locuskit_core_types::{CredibleSet, Effect, Posterior, Prior};
use locuskit_susie_reweight::{Linkage, ReweightError, ReweightParams, posterior_from_pips};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn make_effect(alpha: &[f64], purity: Option<f64>) -> Effect {
    let set = |purity| CredibleSet { variants: CredibleSet::members(alpha, 0.95), purity };
    Effect { alpha: alpha.into(), lbf: vec![], set: purity.map(set) }
}

fn reweight_posterior(posterior: &Posterior, weights: &[f64], linkage: Linkage<'_>) -> Posterior {
    let prior = Prior::from_weights(weights.iter().copied()).unwrap();
    ReweightParams::default()
        .min_purity(0.5)
        .check()
        .unwrap()
        .apply(posterior, &prior, linkage)
        .unwrap()
}

fn assert_close(found: &[f64], expected: &[f64]) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn cited4_is_resolved_as_in_the_paper() {
    let posterior = Posterior::from_effects(4, vec![make_effect(&[0.25; 4], Some(1.0))]);
    let after =
        reweight_posterior(&posterior, &[1.73e-3, 6.11e-5, 1.00e-5, 8.62e-6], Linkage::Unknown);
    assert_eq!(format!("{:.3}", after.pip[0]), "0.956");
    assert_eq!(format!("{:.3}", after.pip[0] * 0.181), "0.173", "the CLPP with neutrophil count");
    assert_eq!(after.effects[0].set, Some(CredibleSet { variants: vec![0], purity: 1.0 }));
}

#[test]
fn only_effects_with_credible_sets_are_reweighted() {
    let effects =
        vec![make_effect(&[0.5, 0.5, 0.0], Some(0.9)), make_effect(&[0.2, 0.2, 0.6], None)];
    let posterior = Posterior::from_effects(3, effects);
    let after = reweight_posterior(&posterior, &[3.0, 1.0, 50.0], Linkage::Unknown);
    assert_eq!(after.effects[1], posterior.effects[1]);
    assert_close(&after.pip, &[1.0 - 0.25 * 0.8, 1.0 - 0.75 * 0.8, 0.6]);

    let weak_effect_not_stored = Posterior { effects: posterior.effects[..1].into(), ..posterior };
    let same = reweight_posterior(&weak_effect_not_stored, &[3.0, 1.0, 50.0], Linkage::Unknown);
    assert_close(&same.pip, &after.pip);
}

#[test]
fn uniform_or_disjoint_prior_changes_no_pip() {
    let posterior = posterior_from_pips(vec![0.7, 0.5, 0.1, 0.6, 0.3], &[vec![0, 1], vec![3, 4]]);
    for weights in [[2.0; 5], [0.0, 0.0, 1.0, 0.0, 0.0]] {
        assert_close(
            &reweight_posterior(&posterior, &weights, Linkage::Unknown).pip,
            &posterior.pip,
        );
    }
}

#[test]
fn table_keeps_probability_outside_its_sets() {
    let posterior = posterior_from_pips(vec![0.48, 0.48, 0.04], &[vec![0, 1]]);
    let after = reweight_posterior(&posterior, &[3.0, 1.0, 1e3], Linkage::Unknown);
    assert_close(&after.pip, &[0.72, 0.24, 0.04]);
}

#[test]
fn set_whose_pips_sum_above_one_is_normalised() {
    let posterior = posterior_from_pips(vec![0.5, 0.75], &[vec![0, 1]]);
    assert_close(&posterior.effects[0].alpha, &[0.4, 0.6]);
}

#[test]
fn pip_that_differs_from_alpha_is_updated_with_it() {
    let reweight_pips = |pip: &[f64], alpha: &[f64], weights: &[f64]| {
        let posterior = Posterior { pip: pip.into(), effects: vec![make_effect(alpha, Some(1.0))] };
        reweight_posterior(&posterior, weights, Linkage::Unknown).pip
    };
    // α becomes 0.6, 0.3 and 0.1. A PIP below α keeps its ratio to α, and a PIP of 0 becomes the
    // new α.
    assert_close(
        &reweight_pips(&[0.3, 0.0, 0.2], &[0.4, 0.4, 0.2], &[6.0, 3.0, 2.0]),
        &[0.45, 0.3, 0.1],
    );
    // A PIP that was rounded to 1 is not evidence of another effect.
    assert_close(
        &reweight_pips(&[1.0, 1e-6], &[1.0 - 1e-6, 1e-6], &[1e-6, 1.0 - 1e-6]),
        &[0.5, 0.5],
    );
}

#[test]
fn max_ratio_raises_weights_to_a_power() {
    let posterior = Posterior::from_effects(4, vec![make_effect(&[0.25; 4], Some(1.0))]);
    let capped = ReweightParams::default().max_ratio(Some(100.0)).check().unwrap();
    let prior = Prior::from_weights([1e4, 1e2, 1.0, 0.0]).unwrap();
    let after = capped.apply(&posterior, &prior, Linkage::Unknown).unwrap();
    assert_close(&after.pip, &[100.0, 10.0, 1.0, 1.0].map(|weight| weight / 112.0));
}

#[test]
fn purity_is_recomputed_when_set_gains_a_variant() {
    let posterior = Posterior::from_effects(3, vec![make_effect(&[0.6, 0.39, 0.01], Some(0.99))]);
    let set = |linkage| {
        reweight_posterior(&posterior, &[1.0, 0.01, 60.0], linkage).effects[0].set.clone()
    };
    assert!(set(Linkage::Unknown).unwrap().purity.is_nan());
    assert!(set(Linkage::WithLead(&[])).unwrap().purity.is_nan());
    let (linked, unlinked) = ([vec![1.0, 0.99, -0.75]], [vec![1.0, 0.99, 0.3]]);
    assert_close(&[set(Linkage::WithLead(&linked)).unwrap().purity], &[0.75]);
    assert_eq!(set(Linkage::WithLead(&unlinked)), None);
    assert_eq!(set(Linkage::Full(&|_| 0.6)).unwrap().purity, 0.6);
}

#[test]
fn purity_bound_from_lead_never_exceeds_true_purity() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut gained, mut dropped) = (0, 0);
    for _ in 0..2000 {
        let spread = rng.random_range(0.05..1.2);
        let mut direction = || {
            let v = [1.0, rng.random_range(-spread..spread), rng.random_range(-spread..spread)];
            v.map(|x: f64| x / v.iter().map(|x| x * x).sum::<f64>().sqrt())
        };
        let vectors: Vec<[f64; 3]> = (0..6).map(|_| direction()).collect();
        let r = |a: usize, b: usize| (0..3).map(|k| vectors[a][k] * vectors[b][k]).sum::<f64>();
        let purity = |set: &[usize]| {
            let pairs = set.iter().flat_map(|&a| set.iter().map(move |&b| r(a, b).abs()));
            pairs.fold(1.0, f64::min)
        };
        let signal = make_effect(&[0.5, 0.3, 0.16, 0.02, 0.01, 0.01], Some(purity(&[0, 1, 2])));
        let weights: Vec<f64> = (0..6).map(|_| rng.random_range(0.0..6.0_f64).exp()).collect();
        let with_lead = [(0..6).map(|j| r(0, j) as f32).collect()];
        let posterior = Posterior::from_effects(6, vec![signal]);
        let after =
            &reweight_posterior(&posterior, &weights, Linkage::WithLead(&with_lead)).effects[0];
        let truth = purity(&CredibleSet::members(&after.alpha, 0.95));
        match &after.set {
            Some(set) => {
                assert!(set.purity <= truth + 1e-5, "{} > {truth}", set.purity);
                gained += usize::from(set.variants.iter().any(|&j| j > 2));
            }
            None => {
                assert!(truth < 0.5);
                dropped += 1;
            }
        }
    }
    assert!(gained > 100 && dropped > 10, "{gained} gained, {dropped} dropped");
}

#[test]
fn invalid_parameters_and_lengths_are_errors() {
    let params = ReweightParams::default();
    for coverage in [0.0, 1.0, 1.5] {
        assert_eq!(
            params.coverage(coverage).check(),
            Err(ReweightError::InvalidCoverage(coverage))
        );
    }
    assert!(params.max_ratio(Some(1.0)).check().is_ok());
    assert_eq!(params.max_ratio(Some(0.5)).check(), Err(ReweightError::InvalidMaxRatio(0.5)));
    let posterior = posterior_from_pips(vec![1.0], &[]);
    let short = params.check().unwrap().apply(&posterior, &Prior::uniform(2), Linkage::Unknown);
    assert_eq!(short, Err(ReweightError::LengthMismatch { prior: 2, posterior: 1 }));
}
