//! LD quality control on simulated errors, alone and as part of a fit.

use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::ld_qc::estimate_mismatch_in_blocks;
use locuskit_susie::{
    LdMatrix, LdOrigin, LdQc, LdVerdict, Study, SusieParams, discordant_variants, mismatch,
};
use ndarray::{Array1, Array2, Axis, array};

use crate::population::{
    BLOCK_SIZE, Population, collect_sets, compute_correlations, create_study, fit_unscreened,
    to_ld_matrix,
};

const PANEL: LdOrigin = LdOrigin::Panel { samples: Some(300) };

/// The variant of the first block with the most proxies at |r| > 0.9, and the first of them.
fn find_lead_and_proxy(r: &Array2<f64>) -> [usize; 2] {
    let find_proxies = |j: usize| (0..BLOCK_SIZE).filter(move |&k| k != j && r[[j, k]].abs() > 0.9);
    let lead = (0..BLOCK_SIZE).max_by_key(|&j| find_proxies(j).count()).unwrap();
    [lead, find_proxies(lead).next().unwrap()]
}

fn find_discordant(study: &Study<'_>) -> Vec<usize> {
    discordant_variants(study).unwrap().iter().map(|actual| actual.variant).collect()
}

#[test]
fn mismatch_maximises_likelihood_and_recovers_simulated_value() {
    let mut population = Population::new(300, 1);
    let x = population.sample_genotypes(100);
    let (r, clean) = (compute_correlations(&x), Array1::from(population.sample_scores(&x, &[])));
    let ld = to_ld_matrix(&r);
    assert!(mismatch(&create_study(clean.as_slice().unwrap(), &ld, PANEL)).unwrap() < 1e-4);
    for true_mismatch in [0.002, 0.05, 0.6_f64] {
        let z = (&clean * (1.0 - true_mismatch).sqrt()
            + population.sample_noise(300) * true_mismatch.sqrt())
        .to_vec();
        let deviance = |s: f64| {
            let factor =
                Cholesky::new((&r * (1.0 - s) + Array2::<f64>::eye(300) * s).view()).unwrap();
            let mut solved = z.clone();
            factor.solve(&mut solved);
            factor.log_determinant() + z.iter().zip(solved).map(|(z, x)| z * x).sum::<f64>()
        };
        let single_block = estimate_mismatch_in_blocks(&create_study(&z, &ld, PANEL), 300).unwrap();
        assert!(
            deviance(single_block)
                < deviance(single_block * 1.01).min(deviance(single_block / 1.01)),
            "{single_block}"
        );
        let in_blocks = mismatch(&create_study(&z, &ld, PANEL)).unwrap();
        assert!((in_blocks / true_mismatch).ln().abs() < 0.5, "{in_blocks} for {true_mismatch}");
    }
}

#[test]
fn only_corrupted_lead_or_proxy_is_discordant() {
    for seed in 0..20 {
        let mut population = Population::new(100, seed);
        let (x, other) = (population.sample_genotypes(300), population.sample_genotypes(300));
        let r = compute_correlations(&x);
        let [lead, proxy] = find_lead_and_proxy(&r);
        let clean = population.sample_scores(&x, &[(lead, 20.0), (70, -12.0)]);
        for (ld, origin) in [
            (to_ld_matrix(&r), LdOrigin::InSample),
            (to_ld_matrix(&compute_correlations(&other)), PANEL),
        ] {
            assert_eq!(find_discordant(&create_study(&clean, &ld, origin)), [0; 0], "seed {seed}");
            for (corrupted, factor) in [(lead, -1.0), (proxy, -1.0), (proxy, 0.0), (proxy, 3.0)] {
                let mut z = clean.clone();
                z[corrupted] *= factor;
                let actual = discordant_variants(&create_study(&z, &ld, origin)).unwrap();
                let case = format!("seed {seed}, {origin:?}, × {factor}: {actual:?}");
                assert!(actual.len() == 1 && actual[0].variant == corrupted, "{case}");
                assert!((actual[0].expected / clean[corrupted] - 1.0).abs() < 0.25, "{case}");
                assert!(factor < 0.0 || !actual[0].flipped, "{case}");
            }
        }
    }
}

#[test]
fn flipped_variants_are_detected_in_any_variant_order() {
    let mut population = Population::new(100, 3);
    let x = population.sample_genotypes(300);
    let mut z = population.sample_scores(&x, &[(10, 20.0), (50, 15.0), (90, -15.0)]);
    let flipped = [10, 50, 90];
    for j in flipped {
        z[j] = -z[j];
    }
    z[0] = f64::NAN;
    for step in [1, 37] {
        let order: Vec<usize> = (0..100).map(|j| j * step % 100).collect();
        let z: Vec<f64> = order.iter().map(|&j| z[j]).collect();
        let ld = to_ld_matrix(&compute_correlations(&x.select(Axis(1), &order)));
        let mut actual: Vec<usize> =
            find_discordant(&create_study(&z, &ld, PANEL)).iter().map(|&j| order[j]).collect();
        actual.sort_unstable();
        assert_eq!(actual, flipped);
    }
}

#[test]
fn poorly_tagged_causal_variants_are_not_discordant() {
    for r in [0.0, 0.3, 0.6, 0.8] {
        let ld = LdMatrix::new(array![[1.0, r, 0.0], [r, 1.0, 0.0], [0.0, 0.0, 1.0]]).unwrap();
        for second in [0.0, 8.0, -6.0, -12.0] {
            let z = [20.0 + f64::from(r) * second, second + f64::from(r) * 20.0, 9.0];
            for origin in [LdOrigin::InSample, PANEL] {
                assert_eq!(
                    find_discordant(&create_study(&z, &ld, origin)),
                    [0; 0],
                    "r = {r}, z = {z:?}"
                );
            }
        }
    }
}

#[test]
fn precomputed_mismatches_equal_individual_estimates() {
    let mut population = Population::new(200, 5);
    let (x, other) = (population.sample_genotypes(100), population.sample_genotypes(100));
    let (in_sample, panel) =
        (to_ld_matrix(&compute_correlations(&x)), to_ld_matrix(&compute_correlations(&other)));
    let mut z: Vec<_> =
        (0..5).map(|t| population.sample_scores(&x, &[(30, 5.0 * f64::from(t))])).collect();
    z[3][7] = f64::NAN;
    let lds = [&panel, &in_sample, &panel, &panel, &panel];
    let studies: Vec<_> = z.iter().zip(lds).map(|(z, ld)| create_study(z, ld, PANEL)).collect();
    let expected: Vec<f64> = studies.iter().map(|study| mismatch(study).unwrap()).collect();
    let qc: Vec<_> = studies.iter().map(LdQc::new).collect();
    LdQc::precompute_mismatches(&qc).unwrap();
    assert_eq!(Vec::from_iter(qc.iter().map(|qc| qc.get_report().unwrap().mismatch)), expected);
}

#[test]
fn exact_full_rank_ld_has_no_mismatch() {
    for seed in 0..30 {
        let mut population = Population::new(1, seed);
        let x = population.sample_noise(2000 * 64).into_shape_with_order((2000, 64)).unwrap();
        let (z, ld) =
            (population.sample_scores(&x, &[(30, 8.0)]), to_ld_matrix(&compute_correlations(&x)));
        let s = mismatch(&create_study(&z, &ld, LdOrigin::InSample)).unwrap();
        assert!(s <= 1e-3, "seed {seed}: {s}");
    }
}

#[test]
fn default_fit_excludes_flipped_allele() {
    let mut population = Population::new(100, 1);
    let x = population.sample_genotypes(300);
    let r = compute_correlations(&x);
    let ([causal, flipped], ld) = (find_lead_and_proxy(&r), to_ld_matrix(&r));
    let mut z = population.sample_scores(&x, &[(causal, 12.0)]);
    z[flipped] = -z[flipped];
    let mut masked_z = z.clone();
    masked_z[flipped] = f64::NAN;
    let susie = SusieParams::default().check().unwrap();
    for origin in [LdOrigin::InSample, PANEL] {
        let study = create_study(&z, &ld, origin);
        assert!(fit_unscreened(&study).posterior.pip[flipped] > 0.9);
        let fit = susie.fit(&study, None).unwrap();
        assert!(matches!(&collect_sets(&fit)[..], [set] if set.contains(&causal)));
        assert_eq!(fit, fit_unscreened(&create_study(&masked_z, &ld, origin)));

        let qc = LdQc::new(&study);
        assert_eq!(susie.fit(&qc.screen(), None).unwrap(), fit);
        let report = qc.get_report().unwrap();
        assert_eq!(
            (&report.discordant[..], report.verdict),
            (&[flipped][..], LdVerdict::Discordant)
        );
    }
}

#[test]
fn default_fit_treats_rounded_in_sample_ld_as_panel() {
    let mut population = Population::new(100, 2);
    let x = population.sample_genotypes(300);
    let (z, r) = (population.sample_scores(&x, &[(5, 12.0)]), compute_correlations(&x));
    let susie = SusieParams::default().check().unwrap();
    for (r, is_rounded) in [(r.mapv(|r| (r * 100.0).round() / 100.0), true), (r, false)] {
        let fit = susie.fit(&create_study(&z, &to_ld_matrix(&r), LdOrigin::InSample), None);
        assert_eq!(fit.unwrap().panel_noise.is_some(), is_rounded);
    }
}
