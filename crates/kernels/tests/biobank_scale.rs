//! The accuracy of single-precision sums over 250,000 samples, against double precision.

use locuskit_core_types::{DOSAGE_UNIT, GenotypeMatrix, GenotypeRow, MISSING_DOSAGE};
use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::{Covariates, Genotypes, Ld};
use ndarray::{Array1, Array2, Axis, concatenate};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLES: usize = 250_000;
/// Enough for products to run in parallel.
const VARIANTS: usize = 600;
/// Variants from the first to the last, on both sides of the segment boundary at 512.
const CHECKED_VARIANTS: [usize; 7] = [3, 490, 500, 511, 512, 520, 599];
/// The largest error in a correlation or a product with LD.
const TOLERANCE: f64 = 2e-5;

/// Each variant keeps most calls of the one before, and a few are missing. From `first_dosage`,
/// variants are dosages, of which a fifth are fractional.
fn simulate_genotypes(first_dosage: usize, rng: &mut ChaCha8Rng) -> GenotypeMatrix {
    let (mut matrix, mut row) = (GenotypeMatrix::new(SAMPLES), vec![0_u8; SAMPLES / 4]);
    for variant in 0..VARIANTS {
        for _ in 0..2000 {
            let calls: u8 = rng.random();
            let calls = if rng.random_bool(0.03) { calls } else { calls & !(calls >> 1 & 0x55) };
            row[rng.random_range(0..SAMPLES / 4)] = calls;
        }
        if variant < first_dosage {
            matrix.push(GenotypeRow::Calls(&row));
            continue;
        }
        let to_dosage = |sample: usize| match GenotypeRow::Calls(&row).get(sample) {
            call if call.is_nan() => MISSING_DOSAGE,
            call if (sample + variant).is_multiple_of(5) => {
                ((0.9 * call + 0.2 * rng.random::<f32>()) * f32::from(DOSAGE_UNIT)) as u16
            }
            call => call as u16 * DOSAGE_UNIT,
        };
        matrix.push(GenotypeRow::Dosages(&Vec::from_iter((0..SAMPLES).map(to_dosage))));
    }
    matrix
}

/// One variant's genotypes, with its mean for the missing ones.
fn read_variant(matrix: &GenotypeMatrix, variant: usize) -> Array1<f64> {
    let x = Array1::from_shape_fn(SAMPLES, |i| f64::from(matrix.row(variant).get(i)));
    let mean = Array1::from_iter(x.iter().copied().filter(|x| !x.is_nan())).mean().unwrap();
    x.mapv(|x| if x.is_nan() { mean } else { x })
}

fn check_accuracy(first_dosage: usize, has_covariates: bool) {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let matrix = simulate_genotypes(first_dosage, &mut rng);
    // Sex, age, batch, and two ancestry components that correlate with the checked variants.
    let tags = [495, 515].map(|variant| read_variant(&matrix, variant));
    let n_covariates = if has_covariates { 5 } else { 0 };
    let values = Array2::from_shape_fn((SAMPLES, n_covariates), |(i, k)| match k {
        0 => f64::from(rng.random_bool(0.5)),
        1 => rng.random_range(40.0..70.0),
        2 => f64::from(i < SAMPLES / 10),
        _ => tags[k - 3][i] + 4.0 * rng.random::<f64>(),
    });
    let [variants, samples] = [VARIANTS, SAMPLES].map(|count| Vec::from_iter(0..count));
    let covariates = Covariates::new(values.view()).unwrap();
    let packed = Genotypes::new(&matrix, &variants, &samples, covariates).unwrap();

    let design = concatenate![Axis(1), Array2::ones((SAMPLES, 1)), values];
    let inverse = Cholesky::new(design.t().dot(&design).view()).unwrap().inverse();
    let standardise = |x: Array1<f64>| {
        let residual = &x - design.dot(&inverse.dot(&x.dot(&design)));
        &residual / residual.dot(&residual).sqrt()
    };
    let read_standardised = |variant| standardise(read_variant(&matrix, variant));

    let mut b = vec![0.0; VARIANTS];
    (b[500], b[520]) = (1.0, -0.5);
    let [product, parallel_product] = [1, 3].map(|threads| {
        let mut product = vec![0.0; VARIANTS];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| packed.multiply(&b, &mut product));
        product
    });
    assert_eq!(product, parallel_product);
    let mut column = vec![0.0; VARIANTS];
    packed.column(520, &mut column);
    let submatrix = packed.submatrix(&CHECKED_VARIANTS);
    let y = read_variant(&matrix, 520).mapv(|x| x + 20.0 * rng.random::<f64>());
    let associations = packed.associations(y.as_slice().unwrap()).unwrap();

    let (y, checked) = (standardise(y), CHECKED_VARIANTS.map(read_standardised));
    let fitted = read_standardised(500) - read_standardised(520) * 0.5;
    for (offset, (variant, x)) in CHECKED_VARIANTS.into_iter().zip(&checked).enumerate() {
        let assert_close = |name: &str, actual: f64, expected: f64| {
            let error = actual - expected;
            assert!(error.abs() < TOLERANCE, "{name} of variant {variant}: error {error}");
        };
        assert_close("product", product[variant].into(), x.dot(&fitted));
        assert_close("column", column[variant].into(), x.dot(&checked[5]));
        for (&actual, other) in submatrix.row(offset).iter().zip(&checked) {
            assert_close("submatrix", actual.into(), x.dot(other));
        }
        let z = associations.z[variant];
        assert_close("trait correlation", z / (z * z + associations.n - 2.0).sqrt(), x.dot(&y));
    }
}

#[test]
fn calls_are_accurate_and_independent_of_thread_count() {
    check_accuracy(VARIANTS, false);
}

#[test]
fn dosages_are_accurate_and_independent_of_thread_count() {
    check_accuracy(512, false);
}

#[test]
fn calls_and_dosages_with_covariates_are_accurate_and_independent_of_thread_count() {
    check_accuracy(512, true);
}
