//! The default model on data that violate susieR's assumptions. Statistics come from simulated
//! individuals, so the tests do not share the noise model's formulas.

use locuskit_kernels::noise_model::{VariantPrecision, separate_unlinked};
use locuskit_susie::core_types::Posterior;
use locuskit_susie::{
    Covariates, DataError, Genotypes, Ld, LdMatrix, LdOrigin, LdQc, SolverInput, Study, SusieParams,
};
use ndarray::{Array1, Array2, Axis, array, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const VARIANT_COUNT: usize = 60;

/// Samples × variants. A haplotype repeats its last allele with probability `linkage`.
fn simulate_genotypes(
    rng: &mut ChaCha8Rng,
    sample_count: usize,
    variant_count: usize,
    linkage: f64,
) -> Array2<f64> {
    let mut genotypes = Array2::zeros((sample_count, variant_count));
    for haplotype in 0..2 * sample_count {
        let mut allele = rng.random_bool(0.4);
        for genotype in genotypes.row_mut(haplotype / 2) {
            allele = if rng.random_bool(linkage) { allele } else { rng.random_bool(0.4) };
            *genotype += f64::from(allele);
        }
    }
    genotypes
}

fn simulate_trait(
    rng: &mut ChaCha8Rng,
    x: &Array2<f64>,
    causal: usize,
    effect: f64,
) -> Array1<f64> {
    x.column(causal).mapv(|x| effect * x + rng.sample::<f64, _>(StandardNormal))
}

fn pack(x: &Array2<f64>) -> Genotypes {
    Genotypes::from_array(x.view(), Covariates::intercept(x.nrows())).unwrap()
}

fn compute_z(x: &Array2<f64>, y: &Array1<f64>) -> Vec<f64> {
    pack(x).associations(&y.to_vec()).unwrap().z
}

fn fit<'a>(params: SusieParams, study: &impl SolverInput<'a>) -> Posterior {
    params.check().unwrap().fit(study, None).unwrap().posterior
}

/// The number of sets with and without the causal variant.
#[derive(Debug, Default)]
struct SetCounts {
    covering: usize,
    missing: usize,
}

impl SetCounts {
    fn add(&mut self, posterior: &Posterior, causal: usize) {
        for (_, set) in posterior.signals() {
            *(if set.variants.contains(&causal) {
                &mut self.covering
            } else {
                &mut self.missing
            }) += 1;
        }
    }
}

/// The counts of the default and the published model at 60 loci of 2,000 samples. `measure` returns
/// the z-scores and the sample sizes, given the genotypes, the trait and the causal variant.
fn count_sets(
    mut measure: impl FnMut(&mut ChaCha8Rng, &Array2<f64>, &Array1<f64>, usize) -> (Vec<f64>, Vec<f64>),
) -> [SetCounts; 2] {
    let mut rng = ChaCha8Rng::seed_from_u64(15);
    let x = simulate_genotypes(&mut rng, 2000, VARIANT_COUNT, 0.985);
    let (ld, [mut default, mut published]) = (pack(&x), <[SetCounts; 2]>::default());
    for _ in 0..60 {
        let causal = rng.random_range(10..VARIANT_COUNT - 10);
        let y = simulate_trait(&mut rng, &x, causal, 0.5);
        let (z, sample_sizes) = measure(&mut rng, &x, &y, causal);
        let study = Study { z: &z, n: Some(2000.0), ld: &ld, origin: LdOrigin::InSample };
        let qc = LdQc::new(&study).with_precision(VariantPrecision::new(&sample_sizes, &[]));
        default.add(&fit(SusieParams::default(), &qc.screen()), causal);
        published.add(&fit(SusieParams::published(), &study), causal);
    }
    [default, published]
}

#[track_caller]
fn assert_only_default_covers([default, published]: [SetCounts; 2]) {
    assert!(default.covering >= 53 && default.missing <= 7, "{default:?}");
    assert!(published.missing >= 20, "{published:?}");
}

#[test]
fn sets_cover_with_uneven_sample_sizes() {
    assert_only_default_covers(count_sets(|rng, x, y, _| {
        let subset_z =
            compute_z(&x.slice(s![..900, ..]).to_owned(), &y.slice(s![..900]).to_owned());
        let pairs = compute_z(x, y).into_iter().zip(subset_z);
        pairs
            .map(|(all, subset)| if rng.random_bool(0.4) { (subset, 900.0) } else { (all, 2000.0) })
            .unzip()
    }));
}

#[test]
fn sets_cover_with_unreported_imputation_errors() {
    assert_only_default_covers(count_sets(|rng, x, y, _| {
        let mut imputed = x.clone();
        for mut dosages in imputed.columns_mut() {
            let sd: f64 = rng.random_range(0.05..0.4);
            dosages.mapv_inplace(|x| x + sd * rng.sample::<f64, _>(StandardNormal));
        }
        (compute_z(&imputed, y), Vec::new())
    }));
}

#[test]
fn sets_cover_an_untyped_causal_variant() {
    assert_only_default_covers(count_sets(|rng, x, y, causal| {
        let mask = |(j, z)| if j == causal || rng.random_bool(0.6) { f64::NAN } else { z };
        (compute_z(x, y).into_iter().enumerate().map(mask).collect(), Vec::new())
    }));
}

#[test]
fn default_agrees_with_published_model_on_clean_statistics() {
    let [default, published] = count_sets(|_, x, y, _| (compute_z(x, y), Vec::new()));
    assert!(default.covering.abs_diff(published.covering) <= 1, "{default:?} {published:?}");
    assert!(
        default.missing <= published.missing && published.missing <= 6,
        "{default:?} {published:?}"
    );
}

#[test]
fn polygenic_background_makes_few_sets() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let x = simulate_genotypes(&mut rng, 500, 1000, 0.98);
    let centred = &x - &x.mean_axis(Axis(0)).unwrap();
    let unit = &centred / &centred.map_axis(Axis(0), |x| x.dot(&x).sqrt());
    let (ld, [mut default, mut published]) = (pack(&x), [0; 2]);
    for _ in 0..30 {
        let mut draw =
            |count| Array1::from_shape_simple_fn(count, || rng.sample::<f64, _>(StandardNormal));
        let z = unit.t().dot(&(unit.dot(&(draw(1000) * 0.3)) + draw(500))).to_vec();
        let study = Study { z: &z, n: Some(3e5), ld: &ld, origin: LdOrigin::InSample };
        default += fit(SusieParams::default(), &study).signals().count();
        published += fit(SusieParams::published(), &study).signals().count();
    }
    assert!(published >= 15 && 3 * default <= published, "{default} against {published}");
}

#[test]
fn rare_variants_make_few_sets_for_null_traits_that_are_not_normal() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let x =
        Array2::from_shape_fn((300, 400), |(_, j)| f64::from(rng.random_bool([0.008, 0.3][j % 2])));
    let genotypes = pack(&x);
    let transforms: [fn(f64) -> f64; 3] =
        [f64::exp, |normal| f64::from(normal > 1.6), |normal| (normal - 0.8).max(0.0)];
    for transform in transforms {
        let (mut default, mut published) = (0, 0);
        for _ in 0..40 {
            let y = Vec::from_iter((0..300).map(|_| transform(rng.sample(StandardNormal))));
            let tests = genotypes.associations(&y).unwrap();
            default += fit(SusieParams::default(), &tests.study(&genotypes)).signals().count();
            published += fit(SusieParams::published(), &tests.uncalibrated_study(&genotypes))
                .signals()
                .count();
        }
        assert!(default <= 2 && published >= 15, "{default} against {published}");
    }
}

#[test]
fn skewed_trait_keeps_its_signal() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let x = simulate_genotypes(&mut rng, 300, VARIANT_COUNT, 0.8);
    let (genotypes, mut counts) = (pack(&x), SetCounts::default());
    for causal in 10..50 {
        let y = simulate_trait(&mut rng, &x, causal, 0.8).exp().to_vec();
        counts.add(
            &fit(SusieParams::default(), &genotypes.associations(&y).unwrap().study(&genotypes)),
            causal,
        );
    }
    assert!(counts.covering >= 37 && counts.missing <= 3, "{counts:?}");
}

#[test]
fn two_rare_causal_variants_do_not_make_a_normal_trait_heavy_tailed() {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let mut x = simulate_genotypes(&mut rng, 80, VARIANT_COUNT, 0.5);
    for (variant, carriers) in [(0, 0..3), (1, 3..6)] {
        x.column_mut(variant)
            .assign(&Array1::from_shape_fn(80, |i| f64::from(carriers.contains(&i))));
    }
    let (genotypes, mut found_count) = (pack(&x), 0);
    for _ in 0..30 {
        let y = (simulate_trait(&mut rng, &x, 0, 6.0) + &x.column(1) * 5.0).to_vec();
        let tests = genotypes.associations(&y).unwrap();
        let pip = fit(SusieParams::default(), &tests.study(&genotypes)).pip;
        found_count += usize::from(pip[0] > 0.9 && pip[1] > 0.9);
    }
    assert!(found_count >= 24, "{found_count}");
}

#[test]
fn case_control_effect_is_the_log_odds_ratio_of_the_table() {
    // Carriers: 120 cases and 180 controls. Others: 70 cases and 630 controls.
    let x = Array2::from_shape_fn((1000, 1), |(i, _)| f64::from(i < 300));
    let y = Vec::from_iter((0..1000).map(|i| if (120..930).contains(&i) { 1.0 } else { 2.0 }));
    let genotypes = pack(&x);
    let tests = genotypes.full_window().compute_case_control_associations(&y).unwrap();
    let woolf_se =
        [120.0, 180.0, 70.0, 630.0_f64].iter().map(|count| count.recip()).sum::<f64>().sqrt();
    assert!((tests.beta[0] - 6_f64.ln()).abs() < 0.01, "{tests:?}");
    assert!((tests.se[0] / woolf_se - 1.0).abs() < 0.15, "{tests:?}");
    let error =
        genotypes.full_window().compute_case_control_associations(&[&y[1..], &[1.5]].concat());
    assert_eq!(error, Err(DataError::NotBinary(1.5)));
}

#[test]
fn variant_that_tags_two_causal_ones_is_not_reported() {
    // Variant 2 has the largest score. It leaves each causal variant a marginal residual under 3.
    let r = array![[1.0, 0.5, 0.84], [0.5, 1.0, 0.84], [0.84, 0.84, 1.0_f32]];
    let z = r.dot(&array![12.0, 12.0, 0.0]).mapv(f64::from).to_vec();
    let ld = LdMatrix::new(r).unwrap();
    let study = Study { z: &z, n: None, ld: &ld, origin: LdOrigin::InSample };
    assert!(fit(SusieParams::published(), &study).pip[2] > 0.9);
    let pip = fit(SusieParams::default(), &study).pip;
    assert!(pip[0] > 0.9 && pip[1] > 0.9 && pip[2] < 0.1, "{pip:?}");
}

#[test]
fn variant_without_ld_competes_or_prevents_the_fit() {
    let ld = LdMatrix::new(array![[1.0, 0.5, 0.0], [0.5, 1.0, 0.0], [0.0, 0.0, 1.0]]).unwrap();
    let (z, unlinked) = separate_unlinked(&[9.0, 4.5, -9.1], |j| j < 2).unwrap();
    let qc = LdQc::from_parts(z, None, &ld as &dyn Ld, LdOrigin::InSample).with_unlinked(unlinked);
    let pip = fit(SusieParams::default(), &qc.screen()).pip;
    let odds = (0.5_f64 * (9.1 * 9.1 - 81.0)).exp();
    assert!(
        (pip[2] - odds / (1.0 + odds)).abs() < 0.01 && (pip[0] + pip[2] - 1.0).abs() < 0.01,
        "{pip:?}"
    );
    let error = separate_unlinked(&[9.0, 4.5, 15.0], |j| j < 2);
    assert_eq!(error, Err(DataError::UnlinkedLead { lead: 15.0, other: 9.0 }));
}
