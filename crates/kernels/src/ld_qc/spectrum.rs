//! A symmetric matrix's eigenvalues, and some vectors' coordinates along its eigenvectors.
//!
//! The eigenvectors are never formed: each vector goes through each Householder reflection and each
//! QL rotation instead (Golub and Welsch 1969). faer must form them, so on blocks of 64 variants
//! its `self_adjoint_evd` takes 2.6 times as long or more for one vector, even in single precision.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vector::{axpy, dot};
use locuskit_numeric::vectorised;
use ndarray::{Array2, s};
use pulp::Simd;

use crate::padding::PADDING;

/// An off-diagonal entry this small is rounding error, in a matrix of single-precision
/// correlations.
const DEFLATION_TOLERANCE: f64 = 1e-7;
/// QL needs two or three steps for an eigenvalue.
const MAX_QL_ITERATIONS: usize = 50;

/// One eigenvalue, and a vector's squared coordinate along its eigenvector.
#[derive(Clone, Copy, Debug)]
pub struct SpectralTerm {
    pub eigenvalue: f64,
    pub squared_coordinate: f64,
}

/// For each of `vectors`, a term for each eigenvalue of `matrix`.
pub fn compute_spectra(matrix: Array2<f32>, mut vectors: Vec<Vec<f32>>) -> Vec<Vec<SpectralTerm>> {
    let (mut diagonal, mut off_diagonal) = tridiagonalise(matrix, &mut vectors);
    // The vectors are interleaved, so that one loop rotates them all.
    let vector_count = vectors.len();
    let get_coordinates = |i: usize| vectors.iter().map(move |vector| f64::from(vector[i]));
    let mut coordinates: Vec<f64> = (0..diagonal.len()).flat_map(get_coordinates).collect();
    for first in 0..diagonal.len() {
        for _ in 0..MAX_QL_ITERATIONS {
            let length =
                off_diagonal[first..].iter().take_while(|e| e.abs() > DEFLATION_TOLERANCE).count();
            if length == 0 {
                break;
            }
            let range = first..first + length + 1;
            let coordinates =
                &mut coordinates[range.start * vector_count..range.end * vector_count];
            apply_ql_step(&mut diagonal[range.clone()], &mut off_diagonal[range], coordinates);
        }
    }
    let collect_terms = |vector: usize| {
        let pairs = diagonal.iter().zip(coordinates[vector..].iter().step_by(vector_count));
        pairs
            .map(|(&eigenvalue, x)| SpectralTerm { eigenvalue, squared_coordinate: x * x })
            .collect()
    };
    (0..vector_count).map(collect_terms).collect()
}

/// The diagonal, and the off-diagonal followed by a 0. Applies the same reflections to `vectors`.
fn tridiagonalise(matrix: Array2<f32>, vectors: &mut [Vec<f32>]) -> (Vec<f64>, Vec<f64>) {
    let n = matrix.nrows();
    let stride = n.next_multiple_of(PADDING);
    let mut a = Array2::zeros((n, stride));
    a.slice_mut(s![.., ..n]).assign(&matrix);
    let a = a.as_slice_mut().expect("standard layout");
    let mut off_diagonal = vec![0.0; n];
    let [mut v, mut w] = [(); 2].map(|()| vec![0.0; stride]);
    for m in (1..n).rev() {
        // Row m is cleared by I − v v′, where v has a squared norm of 2 and is 0 from index m.
        let (rows, row) = a.split_at_mut(m * stride);
        let (row, width) = (&row[..m], m.next_multiple_of(PADDING));
        let norm = dot(row, row).sqrt().copysign(row[m - 1].into());
        if norm.abs() <= DEFLATION_TOLERANCE {
            continue;
        }
        off_diagonal[m - 1] = -norm;
        let (v, w, last) = (&mut v[..width], &mut w[..width], row[m - 1] + norm as f32);
        let scale = (norm * f64::from(last)).sqrt().recip() as f32;
        v.fill(0.0);
        axpy(scale, row, &mut v[..m]);
        v[m - 1] = scale * last;
        for vector in vectors.iter_mut() {
            axpy(-dot(&v[..m], &vector[..m]) as f32, &v[..m], &mut vector[..m]);
        }

        // A ← A − v w′ − w v′, with w = A v − ½ (v′ A v) v.
        vectorised!(simd => multiply_symmetric(simd, rows, stride, v, w));
        axpy(-0.5 * dot(v, w) as f32, v, w);
        vectorised!(simd => subtract_outer_products(simd, rows, stride, v, w));
    }
    ((0..n).map(|i| a[i * stride + i].into()).collect(), off_diagonal)
}

/// Sets `w` to the sum of `rows` times `v`. Both vectors are padded.
#[inline(always)]
fn multiply_symmetric<S: Simd>(simd: S, rows: &[f32], stride: usize, v: &[f32], w: &mut [f32]) {
    let (rows, stride) = (S::as_simd_f32s(rows).0, stride / S::F32_LANES);
    let row_count = rows.len() / stride;
    let (groups, remainder) = v[..row_count].as_chunks::<4>();
    for (offset, out) in S::as_mut_simd_f32s(w).0.iter_mut().enumerate() {
        // Several sums, so that no addition waits for the last.
        let (mut sums, mut index) = ([Lanes::splat(simd, 0.0); 4], offset);
        for group in groups {
            for (sum, &weight) in sums.iter_mut().zip(group) {
                *sum = Lanes(simd, rows[index]).mul_add(Lanes::splat(simd, weight), *sum);
                index += stride;
            }
        }
        for &weight in remainder {
            sums[0] += Lanes(simd, rows[index]) * weight;
            index += stride;
        }
        *out = ((sums[0] + sums[1]) + (sums[2] + sums[3])).1;
    }
}

/// Subtracts v w′ + w v′ from `rows`. Both vectors are padded.
#[inline(always)]
fn subtract_outer_products<S: Simd>(
    simd: S,
    rows: &mut [f32],
    stride: usize,
    v: &[f32],
    w: &[f32],
) {
    let (rows, stride) = (S::as_mut_simd_f32s(rows).0, stride / S::F32_LANES);
    let registers = S::as_simd_f32s(v).0.iter().zip(S::as_simd_f32s(w).0);
    for (offset, (&v_lanes, &w_lanes)) in registers.enumerate().take(stride) {
        for (row, (&v, &w)) in rows.chunks_exact_mut(stride).zip(v.iter().zip(w)) {
            let products =
                Lanes(simd, w_lanes).mul_add(Lanes::splat(simd, v), Lanes(simd, v_lanes) * w);
            row[offset] = (Lanes(simd, row[offset]) - products).1;
        }
    }
}

/// One implicit QL step with Wilkinson's shift, on an unreduced block of the tridiagonal matrix.
fn apply_ql_step(diagonal: &mut [f64], off_diagonal: &mut [f64], coordinates: &mut [f64]) {
    let (last, vector_count) = (diagonal.len() - 1, coordinates.len() / diagonal.len());
    let half_gap = (diagonal[1] - diagonal[0]) / (2.0 * off_diagonal[0]);
    let root = (half_gap * half_gap + 1.0).sqrt().copysign(half_gap);
    let mut pivot = diagonal[last] - diagonal[0] + off_diagonal[0] / (half_gap + root);
    let (mut sine, mut cosine, mut correction) = (1.0, 1.0, 0.0);
    for i in (0..last).rev() {
        let (bulge, off_entry) = (sine * off_diagonal[i], cosine * off_diagonal[i]);
        let radius = (bulge * bulge + pivot * pivot).sqrt();
        off_diagonal[i + 1] = radius;
        (sine, cosine) = if radius > 0.0 { (bulge / radius, pivot / radius) } else { (0.0, 1.0) };
        let lower = diagonal[i + 1] - correction;
        let mixed = (diagonal[i] - lower) * sine + 2.0 * cosine * off_entry;
        correction = sine * mixed;
        diagonal[i + 1] = lower + correction;
        pivot = cosine * mixed - off_entry;
        let (current, next) = coordinates[i * vector_count..].split_at_mut(vector_count);
        for (x, y) in current.iter_mut().zip(next) {
            (*x, *y) = (cosine * *x - sine * *y, sine * *x + cosine * *y);
        }
    }
    diagonal[0] -= correction;
    (off_diagonal[0], off_diagonal[last]) = (pivot, 0.0);
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::dense::compute_eigendecomposition;

    /// A wrong shift gives the same spectrum, but after many more steps.
    #[test]
    fn one_ql_step_diagonalises_two_by_two_matrix() {
        // The eigenvalues are 1 and 11, and the one nearer the first entry replaces it.
        for (mut diagonal, expected) in [([2.0, 10.0], [1.0, 11.0]), ([10.0, 2.0], [11.0, 1.0])] {
            let mut off_diagonal = [3.0, 0.0];
            apply_ql_step(&mut diagonal, &mut off_diagonal, &mut []);
            assert!(off_diagonal[0].abs() < 1e-12, "{off_diagonal:?}");
            assert!((0..2).all(|i| (diagonal[i] - expected[i]).abs() < 1e-12), "{diagonal:?}");
        }
    }

    #[test]
    fn quadratic_forms_match_full_eigendecomposition() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for (n, rank) in [(1, 1), (2, 1), (3, 3), (17, 40), (40, 5), (70, 1), (100, 60), (9, 0)] {
            let x = Array2::from_shape_simple_fn((n, rank), || rng.random_range(-0.3..0.3_f32));
            let matrix = x.dot(&x.t());
            let vector = Array1::from_shape_simple_fn(n, || rng.random_range(-3.0..3.0_f32));
            let (values, vectors) = compute_eigendecomposition(matrix.mapv(f64::from).view());
            let squares = vector.mapv(f64::from).dot(&vectors).mapv(|x| x * x);
            let expected: Vec<_> = values
                .into_iter()
                .zip(squares)
                .map(|(eigenvalue, squared_coordinate)| SpectralTerm {
                    eigenvalue,
                    squared_coordinate,
                })
                .collect();
            let actual = compute_spectra(matrix, vec![vec![1.0; n], vector.to_vec()]).remove(1);
            for ridge in [0.01, 1.0] {
                let compute_forms = |terms: &[SpectralTerm]| {
                    let add = |[log, form]: [f64; 2], term: &SpectralTerm| {
                        let variance = term.eigenvalue + ridge;
                        [log + variance.ln(), form + term.squared_coordinate / variance]
                    };
                    terms.iter().fold([0.0; 2], add)
                };
                for (actual, expected) in
                    compute_forms(&actual).into_iter().zip(compute_forms(&expected))
                {
                    assert!(
                        (actual - expected).abs() < 1e-4 * (1.0 + expected.abs()),
                        "{n} {rank}"
                    );
                }
            }
        }
    }
}
