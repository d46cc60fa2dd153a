use rand::{RngExt, SeedableRng};

use super::*;

/// Every pair of some studies, in the order (1, 0), (2, 0), (2, 1) and so on.
fn sample(ids: &[usize], correlations: &[f32], information: f32) -> NoiseSample {
    let places = (0..ids.len() as u16).flat_map(|t| (0..t).map(move |u| [t, u]));
    let pair = |(studies, &correlation)| Pair { studies, correlation, information };
    NoiseSample { ids: ids.into(), pairs: places.zip(correlations).map(pair).collect() }
}

#[track_caller]
fn assert_close(found: impl Into<f64>, expected: f64) {
    let found = found.into();
    assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
}

#[test]
fn a_sample_correlates_whitened_residuals_and_counts_the_lds_directions() {
    // Twelve pairs of variants with r = 0.8: the eigenvalues are 1.8 and 0.2, along a ± b.
    let ld = Array2::from_shape_fn((24, 24), |(i, j)| [1.0, 0.8, 0.0][(i ^ j).min(2)]);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut residuals = Array2::from_shape_simple_fn((4, 24), || rng.random_range(-2.0..2.0_f32));
    residuals.row_mut(2).mapv_inplace(|z| z / 10.0);
    let mut filled = residuals.mapv(f64::from);
    for (t, j) in [(0, 1), (1, 5), (1, 7)] {
        (residuals[[t, j]], filled[[t, j]]) = (f32::NAN, filled[[t, j - 1]] * 0.8 / 1.1);
    }
    residuals.row_mut(3).iter_mut().skip(4).for_each(|z| *z = f32::NAN);
    let product = |t: usize, u: usize| {
        let along = |t: usize, j: usize, sign: f64| filled[[t, j]] + sign * filled[[t, j + 1]];
        let term = |j, sign: f64| along(t, j, sign) * along(u, j, sign) / 2.0 / (1.1 + 0.8 * sign);
        (0..24).step_by(2).map(|j| term(j, 1.0) + term(j, -1.0)).sum::<f64>()
    };
    let [strong, weak] = [1.8 / 1.9, 0.2 / 0.3];
    let information = 12.0 * f64::powi(strong + weak, 2) / (strong * strong + weak * weak);
    let squares = [product(0, 0), product(1, 1), MIN_NOISE_SHARE * 12.0 * (strong + weak)];
    let typed = [23.0 / 24.0, 22.0 / 24.0, 1.0];

    let found = NoiseSample::new(&[0, 1, 2, 3], &residuals, &ld).unwrap();
    assert_eq!(found.pairs.len(), 3, "the last study has too few variants");
    for pair in found.pairs {
        let [t, u] = pair.studies.map(usize::from);
        assert_close(pair.correlation, product(t, u) / (squares[t] * squares[u]).sqrt());
        assert_close(pair.information, information * typed[t] * typed[u]);
    }
}

#[test]
fn loci_are_pooled_by_information_and_kept_beyond_three_standard_errors() {
    let loci =
        [sample(&[7, 8, 9], &[0.7, 0.2, 0.3], 25.0), sample(&[9, 8, 7], &[0.28, 0.2, 0.5], 75.0)];
    let pooled = PooledNoise::from_samples(loci.iter());
    assert_close(pooled.get_correlation(7, 8), 0.55 * (1.0 - (0.3_f64 / 0.55).powi(4)));
    assert_eq!([pooled.get_correlation(9, 7), pooled.get_correlation(8, 9)], [0.0; 2]);
}

#[test]
fn pairs_depart_together_and_then_alone_as_far_as_their_noise_allows() {
    let found = [0.9, 0.6, 0.6, 0.6, 0.6, 0.3];
    let sample = sample(&[0, 1, 2, 3], &found, 100.0);
    let estimate = Estimate::new(&sample.pairs.iter().collect::<Vec<_>>(), &[0.2; 6]);
    // The mean correlation of four studies with ρ = 0.2 has variance [(1 − ρ)(1 + 3ρ)]² / 6n.
    let error = (1.0 - 0.2) * (1.0 + 3.0 * 0.2) / 600_f64.sqrt();
    let together = 0.4 * (1.0 - (2.5 * error / 0.4).powi(4));
    // One correlation has variance (1 − r²)² / n, and their spread of 0.03 has that of a χ².
    let noise = found.iter().map(|r| f64::from(1.0 - r * r).powi(2) / 600.0).sum::<f64>();
    let kept = 1.0 - noise * (1.0 + 3.0 / 3_f64.sqrt()) / 0.03;
    for (estimate, found) in estimate.correlations.into_iter().zip(found) {
        assert_close(estimate, 0.2 + together + kept * (f64::from(found) - 0.6));
    }
    assert_close(estimate.chi_square, (0.18 + 6.0 * (0.4 - together).powi(2)) / noise);
}

#[test]
fn a_locus_keeps_the_usual_correlations_unless_it_contradicts_them() {
    let pooled = PooledNoise(vec![([0, 1], 0.5), ([1, 2], 0.04)]);
    let estimate_at_locus = |ids: &[usize], kinds: &[Kind], found: &[f32]| {
        pooled.estimate_at_locus(ids, kinds, &sample(ids, found, 100.0))
    };
    let usual = estimate_at_locus(&[0, 1, 2], &[Kind::Qtl; 3], &[0.45, 0.05, 0.0]).unwrap();
    assert_close(usual[[0, 1]], SHRINKAGE * 0.5);
    assert_eq!(estimate_at_locus(&[1, 2], &[Kind::Qtl; 2], &[0.1]), None, "too small to matter");
    assert_eq!(
        estimate_at_locus(&[0, 1, 2], &[Kind::Qtl; 3], &[0.05, -0.05, 0.0]),
        None,
        "other donors"
    );
    // Two GWAS that share samples say nothing of their pairs with a tissue.
    let apart =
        estimate_at_locus(&[4, 5, 6], &[Kind::Qtl, Kind::Gwas, Kind::Gwas], &[0.1, 0.1, 0.8])
            .unwrap();
    assert!(apart[[0, 1]] == 0.0 && apart[[1, 2]] > 0.7 && apart == apart.t(), "{apart}");
}

#[test]
fn impossible_correlations_are_shrunk_just_far_enough() {
    let matrix = Array2::from_shape_fn((3, 3), |(t, u)| if t == u { 1.0 } else { -0.9 });
    // The least eigenvalue is 1 + 2r.
    let r = regularise(matrix)[[0, 1]];
    assert!(1.0 + 2.0 * r > MIN_EIGENVALUE && 1.0 + 2.0 * r / SHRINKAGE < MIN_EIGENVALUE, "{r}");
}
