//! Dense algebra on one thread. Only this module imports faer.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use locuskit_numeric::vector;
use ndarray::{Array2, ArrayView2};

use crate::Error;

/// Up to this many dot products are faster one by one than as a product of matrices.
const MAX_DIRECT_PRODUCTS: usize = 100;

/// The dot product of each row of `a` with each row of `b`: A Bᵀ.
pub fn compute_row_products(a: ArrayView2<'_, f32>, b: ArrayView2<'_, f32>) -> Array2<f32> {
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    if a.nrows() * b.nrows() <= MAX_DIRECT_PRODUCTS {
        let [a, b] = [&a, &b].map(|m| {
            m.outer_iter().map(|row| row.to_slice().expect("standard layout")).collect::<Vec<_>>()
        });
        return Array2::from_shape_fn((a.len(), b.len()), |(i, j)| vector::dot(a[i], b[j]) as f32);
    }
    let [left, right] = [&a, &b].map(|m| {
        MatRef::from_row_major_slice(m.as_slice().expect("standard layout"), m.nrows(), m.ncols())
    });
    let mut out = Array2::zeros((a.nrows(), b.nrows()));
    let values = out.as_slice_mut().expect("standard layout");
    let product = MatMut::from_row_major_slice_mut(values, a.nrows(), b.nrows());
    matmul(product, Accum::Replace, left, right.transpose(), 1.0, Par::Seq);
    out
}

/// Adds `weights` times a matrix to `out`. `append_row` appends some columns of the row with the
/// given index to a buffer.
pub(crate) fn add_combined_rows(
    weights: ArrayView2<'_, f32>,
    out: &mut [f32],
    append_row: impl Fn(usize, Range<usize>, &mut Vec<f32>),
) {
    // Rows are gathered a block at a time, small enough to stay in the cache.
    const BLOCK_ROWS: usize = 128;
    const BLOCK_COLUMNS: usize = 960;
    let (n_rows, n_columns) = (weights.ncols(), out.len() / weights.nrows());
    let weights = Mat::from_fn(weights.nrows(), n_rows, |i, j| weights[[i, j]]);
    let mut out = MatMut::from_row_major_slice_mut(out, weights.nrows(), n_columns);
    let mut block = Vec::with_capacity(BLOCK_ROWS * BLOCK_COLUMNS);
    for first_column in (0..n_columns).step_by(BLOCK_COLUMNS) {
        let width = BLOCK_COLUMNS.min(n_columns - first_column);
        for first_row in (0..n_rows).step_by(BLOCK_ROWS) {
            let rows = first_row..n_rows.min(first_row + BLOCK_ROWS);
            block.clear();
            for row in rows.clone() {
                append_row(row, first_column..first_column + width, &mut block);
            }
            let block = MatRef::from_row_major_slice(&block, rows.len(), width);
            let out = out.as_mut().subcols_mut(first_column, width);
            matmul(out, Accum::Add, weights.subcols(first_row, rows.len()), block, 1.0, Par::Seq);
        }
    }
}

fn to_faer(a: ArrayView2<'_, f64>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[[i, j]])
}

fn to_array(a: MatRef<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn(a.shape(), |index| a[index])
}

/// The factor L of a positive definite matrix A = L Lᵀ.
#[derive(Clone, Debug)]
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factorises a symmetric matrix.
    pub fn new(a: ArrayView2<'_, f64>) -> Result<Self, Error> {
        let mut lower = to_faer(a);
        let scratch = cholesky_in_place_scratch::<f64>(a.nrows(), Par::Seq, Default::default());
        let mut buffer = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut buffer);
        cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default())
            .map_err(|LltError::NonPositivePivot { index }| Error::NotPositiveDefinite {
                pivot: index,
            })?;
        Ok(Self(lower))
    }

    /// log det A.
    pub fn log_determinant(&self) -> f64 {
        (0..self.0.nrows()).map(|i| 2.0 * self.0[(i, i)].ln()).sum()
    }

    /// Replaces `b` with A⁻¹ b.
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_columns(MatMut::from_column_major_slice_mut(b, self.0.nrows(), 1));
    }

    /// L⁻¹ B, whose columns' dot products are Bᵀ A⁻¹ B.
    pub fn whiten(&self, b: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut b = to_faer(b);
        solve_lower_triangular_in_place(self.0.as_ref(), b.as_mut(), Par::Seq);
        to_array(b.as_ref())
    }

    /// A⁻¹.
    pub fn inverse(&self) -> Array2<f64> {
        let mut inverse = Mat::identity(self.0.nrows(), self.0.nrows());
        self.solve_columns(inverse.as_mut());
        to_array(inverse.as_ref())
    }

    fn solve_columns(&self, mut b: MatMut<'_, f64>) {
        solve_lower_triangular_in_place(self.0.as_ref(), b.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(self.0.transpose(), b, Par::Seq);
    }
}

/// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors as columns.
///
/// # Panics
/// If an entry is not finite.
pub fn compute_eigendecomposition(a: ArrayView2<'_, f64>) -> (Vec<f64>, Array2<f64>) {
    let decomposition =
        to_faer(a).self_adjoint_eigen(faer::Side::Lower).expect("the entries are finite");
    (decomposition.S().column_vector().iter().copied().collect(), to_array(decomposition.U()))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn two_by_two_factorisations_match_closed_forms() {
        let a = array![[2.0, 1.0], [1.0, 2.0]];
        let factor = Cholesky::new(a.view()).unwrap();
        assert!((factor.log_determinant() - 3_f64.ln()).abs() < 1e-12);
        let mut b = [4.0, 5.0];
        factor.solve(&mut b);
        assert!((b[0] - 1.0).abs() + (b[1] - 2.0).abs() < 1e-12);
        let inverse = array![[2.0, -1.0], [-1.0, 2.0]] / 3.0;
        assert!((factor.inverse() - &inverse).abs().sum() < 1e-12);
        let whitened = factor.whiten(Array2::eye(2).view());
        assert!((whitened.t().dot(&whitened) - inverse).abs().sum() < 1e-12);
        let (values, vectors) = compute_eigendecomposition(a.view());
        assert!((values[0] - 1.0).abs() + (values[1] - 3.0).abs() < 1e-12);
        assert!((vectors[[0, 1]] - vectors[[1, 1]]).abs() < 1e-12);
        let error = Cholesky::new(array![[1.0, 2.0], [2.0, 1.0]].view()).unwrap_err();
        assert_eq!(error, Error::NotPositiveDefinite { pivot: 1 });
    }
}
