//! LD that remembers its columns.

use std::sync::Mutex;

use ndarray::{Array2, ArrayView2};

use crate::Ld;

/// The maximum number of correlations that are stored.
const MAX_CACHED_VALUES: usize = 1 << 17;

/// LD that computes each of the first columns requested only once. Screening, the noise model, the
/// solver and the figures all need those of the same lead variants.
pub struct CachedLd<L> {
    inner: L,
    columns: Mutex<Vec<(usize, Box<[f32]>)>>,
}

impl<L: Ld> CachedLd<L> {
    /// `inner` with an empty cache.
    pub fn new(inner: L) -> Self {
        Self { inner, columns: Mutex::default() }
    }
}

impl<L: Ld> Ld for CachedLd<L> {
    fn n_variants(&self) -> usize {
        self.inner.n_variants()
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.inner.multiply(b, out);
    }

    fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        self.inner.multiply_within(b, tolerance, out);
    }

    fn multiply_many(&self, variants: &[usize], weights: ArrayView2<'_, f32>, out: &mut [f32]) {
        self.inner.multiply_many(variants, weights, out);
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        self.inner.submatrix(variants)
    }

    fn column(&self, variant: usize, out: &mut [f32]) {
        // The lock is not held while `inner` computes, which it may do in parallel.
        let lock = || self.columns.lock().expect("no panic occurs under the lock");
        if let Some((_, column)) = lock().iter().find(|(cached, _)| *cached == variant) {
            return out.copy_from_slice(&column[column.len() - out.len()..]);
        }
        self.inner.column(variant, out);
        let mut columns = lock();
        if out.len() == self.n_variants() && (columns.len() + 1) * out.len() <= MAX_CACHED_VALUES {
            columns.push((variant, out.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LdMatrix;

    #[test]
    fn cached_columns_and_their_tails_match_the_matrix() {
        let r = Array2::from_shape_fn((5, 5), |(i, j)| 0.5_f32.powi(i.abs_diff(j) as i32));
        let ld = CachedLd::new(LdMatrix::new(r.view()).unwrap());
        for (variant, length) in [(1, 2), (1, 5), (3, 5), (1, 5), (3, 2)] {
            let mut column = vec![0.0; length];
            ld.column(variant, &mut column);
            assert_eq!(column, r.row(variant).to_vec()[5 - length..]);
        }
        assert_eq!(ld.columns.lock().unwrap().len(), 2);
    }
}
