//! Packed genotypes against dense least squares in double precision.

use locuskit_core_types::{DOSAGE_UNIT, GenotypeMatrix, GenotypeRow, MISSING_DOSAGE};
use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::{Covariates, Genotypes, Ld};
use ndarray::{Array1, Array2, Axis, concatenate, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLES: usize = 53;
const VARIANTS: usize = 700;

/// Calls of all frequencies with some missing; with `dosages`, the later variants are fractional.
fn simulate_genotypes(rng: &mut ChaCha8Rng, dosages: bool) -> Array2<f64> {
    Array2::from_shape_fn((SAMPLES, VARIANTS), |(_, j)| {
        let frequency = 0.25 + 0.5 * (j % 7) as f64 / 6.0;
        match rng.random_range(0..40) {
            0 => f64::NAN,
            1..10 if dosages && j > 600 => f64::from(rng.random_range(0..128)) / 64.0,
            _ => f64::from(rng.random_bool(frequency)) + f64::from(rng.random_bool(frequency)),
        }
    })
}

fn to_genotype_matrix(x: &Array2<f64>, order: &[usize]) -> GenotypeMatrix {
    let mut matrix = GenotypeMatrix::new(order.len());
    let stored =
        |x: f64| if x.is_nan() { MISSING_DOSAGE } else { (x * f64::from(DOSAGE_UNIT)) as u16 };
    for column in x.columns() {
        matrix.push(GenotypeRow::Dosages(
            &order.iter().map(|&i| stored(column[i])).collect::<Vec<_>>(),
        ));
    }
    matrix
}

/// The last coefficient of the regression of `y` on `design`, and its standard error.
fn fit_least_squares(design: &Array2<f64>, y: &Array1<f64>) -> (f64, f64) {
    let inverse = Cholesky::new(design.t().dot(design).view()).unwrap().inverse();
    let coefficients = inverse.dot(&design.t().dot(y));
    let rss = (y - &design.dot(&coefficients)).pow2().sum();
    let last = design.ncols() - 1;
    (coefficients[last], (rss / (SAMPLES - design.ncols()) as f64 * inverse[[last, last]]).sqrt())
}

#[test]
fn every_storage_matches_least_squares_and_partial_correlations() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for dosages in [false, true] {
        let x = simulate_genotypes(&mut rng, dosages);
        let c = Array2::from_shape_fn((SAMPLES, 3), |_| rng.random::<f64>());
        let y = Array1::from_shape_fn(SAMPLES, |_| rng.random::<f64>());
        let covariates = Covariates::new(c.view()).unwrap();

        let mut imputed = x.clone();
        for mut column in imputed.columns_mut() {
            let called: Array1<f64> = column.iter().copied().filter(|x| !x.is_nan()).collect();
            column.mapv_inplace(|x| if x.is_nan() { called.mean().unwrap() } else { x });
        }
        let imputed = imputed.slice(s![.., 21..690]);
        let base = concatenate![Axis(1), Array2::ones((SAMPLES, 1)), c];
        let hat = base.dot(&Cholesky::new(base.t().dot(&base).view()).unwrap().inverse());
        let mut units = &imputed - &hat.dot(&base.t().dot(&imputed));
        units /= &units.pow2().sum_axis(Axis(0)).sqrt();
        let r = units.t().dot(&units);
        let b = Array1::from_shape_fn(r.nrows(), |j| f64::from(j % 50 < 9) * rng.random::<f64>());

        let all: Vec<usize> = (0..VARIANTS).collect();
        let in_order: Vec<usize> = (0..SAMPLES).collect();
        let reversed: Vec<usize> = (0..SAMPLES).rev().collect();
        for packed in [
            Genotypes::from_array(x.view(), covariates.clone()),
            Genotypes::from_array((&x - 0.7).view(), covariates.clone()),
            Genotypes::new(&to_genotype_matrix(&x, &in_order), &all, &in_order, covariates.clone()),
            Genotypes::new(&to_genotype_matrix(&x, &reversed), &all, &reversed, covariates.clone()),
        ] {
            let packed = packed.unwrap();
            let window = packed.window(21..690);
            let associations = window.associations(y.as_slice().unwrap()).unwrap();
            for (j, column) in imputed.columns().into_iter().enumerate() {
                let design = concatenate![Axis(1), base, column.insert_axis(Axis(1))];
                let (beta, se) = fit_least_squares(&design, &y);
                assert!((associations.beta[j] - beta).abs() < 1e-3 * se, "beta of variant {j}");
                assert!((associations.se[j] / se - 1.0).abs() < 1e-4, "SE of variant {j}");
            }
            let mut product = vec![0.0; b.len()];
            window.multiply(&b.iter().map(|&b| b as f32).collect::<Vec<_>>(), &mut product);
            assert!(r.dot(&b).iter().zip(product).all(|(a, b)| (a - f64::from(b)).abs() < 3e-4));
            let subset = [660, 0, 333];
            for ((i, j), &value) in window.submatrix(&subset).indexed_iter() {
                assert!((r[[subset[i], subset[j]]] - f64::from(value)).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn constant_or_collinear_variant_has_nan_statistics() {
    let x =
        Array2::from_shape_fn((20, 4), |(i, j)| [2.0, f64::NAN, (i % 2) as f64, (i % 3) as f64][j]);
    let covariates = Covariates::new(x.slice(s![.., 2..3])).unwrap();
    let y: Vec<f64> = (0..20).map(f64::from).collect();
    let associations =
        Genotypes::from_array(x.view(), covariates).unwrap().associations(&y).unwrap();
    assert_eq!(
        associations.z.iter().map(|z| z.is_nan()).collect::<Vec<_>>(),
        [true, true, true, false]
    );
}

#[test]
fn column_suffix_matches_submatrix() {
    for dosages in [false, true] {
        let x = simulate_genotypes(&mut ChaCha8Rng::seed_from_u64(2), dosages);
        let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(x.nrows())).unwrap();
        let (window, m) = (genotypes.window(3..x.ncols()), x.ncols() - 3);
        let r = window.submatrix(&(0..m).collect::<Vec<_>>());
        for start in [0, 1, m / 2, m] {
            let mut suffix = vec![9.0; m - start];
            window.column(5, &mut suffix);
            assert!((start..).zip(suffix).all(|(j, actual)| (actual - r[[5, j]]).abs() < 1e-5));
        }
    }
}

#[test]
fn infinite_genotype_is_an_error() {
    for (dosages, infinity) in
        [(false, f64::INFINITY), (false, -f64::INFINITY), (true, f64::INFINITY)]
    {
        let mut x = simulate_genotypes(&mut ChaCha8Rng::seed_from_u64(2), dosages);
        x[[4, 7]] = infinity;
        assert!(Genotypes::from_array(x.view(), Covariates::intercept(x.nrows())).is_err());
    }
}
