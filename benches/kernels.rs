//! The kernels, LD quality control and one SuSiE fit, at the size of a GEUVADIS gene.

use std::hint::black_box;

use criterion::Criterion;
use locuskit_kernels::ld_qc::{LdQc, mismatch};
use locuskit_kernels::{Covariates, Genotypes, Ld, LdMatrix, LdOrigin, Study};
use locuskit_numeric::vector;
use locuskit_susie::SusieParams;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLES: usize = 358;
const VARIANTS: usize = 4475;
const COVARIATES: usize = 53;

/// Calls in which each variant mostly repeats the one before.
fn simulate_calls(rng: &mut ChaCha8Rng) -> Array2<f32> {
    let mut previous = 0.0;
    Array2::from_shape_fn((SAMPLES, VARIANTS), |_| {
        if rng.random_bool(0.05) {
            previous = f32::from(rng.random_range(0..3_u8));
        }
        previous
    })
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let x = simulate_calls(&mut rng);
    let values = Array2::from_shape_fn((SAMPLES, COVARIATES), |_| rng.random());
    let covariates = Covariates::new(values.view()).unwrap();
    let pack = |x: &Array2<f32>| Genotypes::from_array(x.view(), covariates.clone()).unwrap();
    let (calls, dosages) = (pack(&x), pack(&x.mapv(|x| x + 0.1 * rng.random::<f32>())));
    let matrix = LdMatrix::new(calls.submatrix(&Vec::from_iter(0..VARIANTS))).unwrap();
    let b: Vec<f32> = (0..VARIANTS).map(|_| rng.random()).collect();
    let y: Vec<f64> =
        x.column(99).iter().map(|&x| f64::from(x) + 4.0 * rng.random::<f64>()).collect();
    let mut out = vec![0.0; VARIANTS];

    criterion.bench_function("dot", |bencher| bencher.iter(|| vector::dot(black_box(&b), &b)));
    criterion.bench_function("log_sum_exp", |bencher| {
        bencher.iter(|| vector::log_sum_exp(black_box(&b)))
    });
    criterion.bench_function("pack", |bencher| bencher.iter(|| pack(&x)));
    for (name, ld) in [("calls", &calls as &dyn Ld), ("dosages", &dosages), ("matrix", &matrix)] {
        criterion.bench_function(&format!("multiply/{name}"), |bencher| {
            bencher.iter(|| ld.multiply(black_box(&b), &mut out));
        });
    }
    let associations = calls.associations(&y).unwrap();
    let study = Study { origin: LdOrigin::InSample, ..associations.study(&matrix) };
    criterion.bench_function("ld_qc/screen", |bencher| {
        bencher.iter(|| LdQc::new(black_box(&study)).screen().origin);
    });
    criterion
        .bench_function("ld_qc/mismatch", |bencher| bencher.iter(|| mismatch(black_box(&study))));
    let susie = SusieParams::default().check().unwrap();
    criterion.bench_function("susie", |bencher| {
        bencher.iter(|| susie.fit(&calls.associations(&y).unwrap().study(&calls), None));
    });
    criterion.final_summary();
}
