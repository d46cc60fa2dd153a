//! Covariates, as the projection that removes them.

use std::sync::Arc;

use locuskit_numeric::vector::SUM_BLOCK;
use locuskit_numeric::vectorised;
use ndarray::ArrayView2;
use pulp::Simd;

use crate::Error;
use crate::padding::{PADDING, pad_to_f32};

/// A column is collinear with the basis if its residual norm is under this fraction of its centred
/// norm. Files round to about six digits, so exact collinearity leaves a residual of this size.
const COLLINEARITY_TOLERANCE: f64 = 1e-5;

/// An orthonormal basis of the intercept and a study's covariates. Clones share it.
#[derive(Clone, Debug)]
pub struct Covariates {
    basis: Arc<Vec<Vec<f64>>>,
    padded_basis: Arc<[f32]>,
}

impl Covariates {
    /// The intercept alone.
    pub fn intercept(n_samples: usize) -> Self {
        Self::from_basis(vec![vec![(n_samples as f64).sqrt().recip(); n_samples]])
    }

    /// The intercept and the columns of `values` (samples × covariates), except collinear ones.
    pub fn new(values: ArrayView2<'_, f64>) -> Result<Self, Error> {
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite("covariates"));
        }
        let mut basis = Self::intercept(values.nrows()).basis.to_vec();
        for column in values.columns() {
            if let Some((unit, _)) = compute_unit_residual(&basis, &column.to_vec()) {
                basis.push(unit);
            }
        }
        if values.nrows() < basis.len() + 2 {
            let (samples, covariates) = values.dim();
            return Err(Error::TooFewSamples { samples, covariates });
        }
        Ok(Self::from_basis(basis))
    }

    fn from_basis(basis: Vec<Vec<f64>>) -> Self {
        let padded_basis = basis.iter().flat_map(|q| pad_to_f32(q)).collect();
        Self { basis: Arc::new(basis), padded_basis }
    }

    /// The number of samples.
    pub fn n_samples(&self) -> usize {
        self.basis[0].len()
    }

    /// The number of independent covariates, excluding the intercept.
    pub fn rank(&self) -> usize {
        self.basis.len() - 1
    }

    /// The sample size to fit with: each covariate costs a degree of freedom.
    pub fn effective_n(&self) -> usize {
        self.n_samples() - self.rank()
    }

    /// Removes the mean and the covariates from `y`.
    pub fn residualise(&self, y: &mut [f64]) {
        project_out(&self.basis, y);
    }

    /// The residual of `y` scaled to unit norm, and its norm before scaling.
    /// `None` if `y` is collinear with the basis.
    pub(crate) fn compute_unit_residual(&self, y: &[f64]) -> Option<(Vec<f64>, f64)> {
        compute_unit_residual(&self.basis, y)
    }

    /// The basis vectors, the intercept first, padded with zeros to whole tiles.
    pub(crate) fn basis_vectors(&self) -> std::slice::ChunksExact<'_, f32> {
        self.padded_basis.chunks_exact(self.n_samples().max(1).next_multiple_of(PADDING))
    }

    /// The length of a vector over the samples, once it is padded with zeros to whole tiles.
    pub fn padded_length(&self) -> usize {
        self.n_samples().next_multiple_of(PADDING)
    }

    /// [`residualise`](Self::residualise) in single precision, for a padded vector.
    pub fn project(&self, y: &mut [f32]) {
        vectorised!(simd => {
            // Four vectors at a time, to read and write `y` a quarter as often.
            let mut groups = self.padded_basis.chunks_exact(4 * y.len());
            for group in &mut groups {
                project_out_group::<_, 4>(simd, group, y);
            }
            for vector in groups.remainder().chunks_exact(y.len()) {
                project_out_group::<_, 1>(simd, vector, y);
            }
        });
    }
}

/// Removes from the padded `y` its projection on the `N` orthonormal vectors in `group`.
#[inline(always)]
fn project_out_group<S: Simd, const N: usize>(simd: S, group: &[f32], y: &mut [f32]) {
    let (group, y) = (S::as_simd_f32s(group).0, S::as_mut_simd_f32s(y).0);
    let mut vectors = [&group[..y.len()]; N];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = &group[index * y.len()..][..y.len()];
    }
    let (mut loadings, block_length) = ([0.0; N], SUM_BLOCK / S::F32_LANES);
    for start in (0..y.len()).step_by(block_length) {
        let mut sums = [simd.splat_f32s(0.0); N];
        for offset in start..y.len().min(start + block_length) {
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum = simd.mul_add_e_f32s(vector[offset], y[offset], *sum);
            }
        }
        for (loading, sum) in loadings.iter_mut().zip(sums) {
            *loading += f64::from(simd.reduce_sum_f32s(sum));
        }
    }
    let mut coefficients = [simd.splat_f32s(0.0); N];
    for (coefficient, loading) in coefficients.iter_mut().zip(loadings) {
        *coefficient = simd.splat_f32s(-loading as f32);
    }
    for offset in 0..y.len() {
        let mut residual = y[offset];
        for (coefficient, vector) in coefficients.into_iter().zip(vectors) {
            residual = simd.mul_add_e_f32s(vector[offset], coefficient, residual);
        }
        y[offset] = residual;
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}

fn project_out(basis: &[Vec<f64>], y: &mut [f64]) {
    for q in basis {
        let loading = dot(q, y);
        for (y, q) in y.iter_mut().zip(q) {
            *y -= loading * q;
        }
    }
}

fn compute_unit_residual(basis: &[Vec<f64>], y: &[f64]) -> Option<(Vec<f64>, f64)> {
    // Subtracting the first value makes a constant exactly 0, whatever its magnitude.
    let mut y: Vec<f64> = y.iter().map(|value| value - y[0]).collect();
    project_out(&basis[..1], &mut y);
    let centred_norm = dot(&y, &y).sqrt();
    project_out(basis, &mut y);
    let norm = dot(&y, &y).sqrt();
    for y in &mut y {
        *y /= norm;
    }
    (norm > COLLINEARITY_TOLERANCE * centred_norm).then_some((y, norm))
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn collinear_and_constant_covariates_do_not_add_to_rank() {
        let values = Array2::from_shape_fn((8, 4), |(i, k)| {
            let age = (i * i) as f64;
            [age, 3.0 * age + 1e6, 0.1, (i % 2) as f64][k]
        });
        let covariates = Covariates::new(values.view()).unwrap();
        assert_eq!((covariates.rank(), covariates.effective_n()), (2, 6));
        assert_eq!(covariates.compute_unit_residual(&values.column(1).to_vec()), None);
    }

    #[test]
    fn too_few_samples_for_covariates_is_an_error() {
        let error = Covariates::new(Array2::eye(5).view()).unwrap_err();
        assert_eq!(error, Error::TooFewSamples { samples: 5, covariates: 5 });
    }
}
