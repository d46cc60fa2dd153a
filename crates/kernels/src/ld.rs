//! LD as a linear operator: the interface that genotypes and correlation matrices share.

use ndarray::{Array2, ArrayView2};

/// The signed correlations R of a locus's variants.
pub trait Ld: Sync {
    /// The number of variants.
    fn n_variants(&self) -> usize;

    /// Sets `out` to R `b`. Zeros in `b` cost little.
    fn multiply(&self, b: &[f32], out: &mut [f32]);

    /// [`multiply`](Self::multiply), where each term of a sum may be rounded by about `tolerance`.
    /// That is faster if the values of `b` are small.
    fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        let _ = tolerance;
        self.multiply(b, out);
    }

    /// The correlations among some of the variants.
    fn submatrix(&self, variants: &[usize]) -> Array2<f32>;

    /// Sets `out` to one variant's correlations with the last `out.len()` variants.
    fn column(&self, variant: usize, out: &mut [f32]) {
        let [mut unit, mut column] = [(); 2].map(|()| vec![0.0; self.n_variants()]);
        unit[variant] = 1.0;
        self.multiply(&unit, &mut column);
        out.copy_from_slice(&column[column.len() - out.len()..]);
    }

    /// [`multiply`](Self::multiply) for several vectors that are 0 outside the distinct
    /// `variants`. Each row of `weights` holds one vector's values at `variants`. `out` receives
    /// the products, concatenated.
    fn multiply_many(&self, variants: &[usize], weights: ArrayView2<'_, f32>, out: &mut [f32]) {
        let mut b = vec![0.0; self.n_variants()];
        for (weights, out) in weights.outer_iter().zip(out.chunks_mut(self.n_variants())) {
            for (&variant, &weight) in variants.iter().zip(weights) {
                b[variant] = weight;
            }
            self.multiply(&b, out);
        }
    }
}

/// A product with a matrix of this many entries or more runs in parallel. Smaller loci
/// have one thread each.
pub(crate) const MIN_PARALLEL_ENTRIES: usize = 1 << 27;
