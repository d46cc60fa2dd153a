//! The training matrix, quantised to a one-byte bin code for each value.

use ndarray::{ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use crate::ForestError;
use crate::cuts::{Cuts, MISSING};

pub(crate) const MAX_FEATURES: usize = 1 << 24;
/// Keeps a node's fixed-point sums within 31 bits.
const MAX_ROWS: usize = 1 << 30;

/// The number of features in a panel of codes.
const PANEL_WIDTH: usize = 64;

/// One training feature's bins.
#[derive(Clone, Debug)]
pub(crate) struct BinnedFeature {
    pub cuts: Cuts,
    pub has_missing: bool,
}

impl BinnedFeature {
    fn quantise(column: ArrayView1<f32>) -> (Self, Vec<u8>) {
        let values = column.to_vec();
        let cuts = Cuts::from_values(&values);
        let mut codes = vec![0; values.len()];
        cuts.encode(&values, &mut codes);
        (Self { cuts, has_missing: codes.contains(&MISSING) }, codes)
    }
}

/// A quantised training matrix, which any number of fits can share. Binning does not use the
/// labels.
#[derive(Clone, Debug)]
pub struct Binned {
    features: Vec<BinnedFeature>,
    n_rows: usize,
    /// Row-major panels of up to [`PANEL_WIDTH`] features. One row's codes for adjacent features
    /// then share a cache line, for any shape of matrix.
    codes: Vec<u8>,
    /// The width of a panel.
    stride: usize,
}

impl Binned {
    /// Bins `x`, whose rows are samples. NaN is missing.
    pub fn new(x: ArrayView2<f32>) -> Result<Self, ForestError> {
        let (n_rows, n_features) = x.dim();
        if !(1..=MAX_ROWS).contains(&n_rows) || !(1..=MAX_FEATURES).contains(&n_features) {
            return Err(ForestError::InvalidShape { n_rows, n_features });
        }
        let (features, columns): (Vec<BinnedFeature>, Vec<Vec<u8>>) = (0..n_features)
            .into_par_iter()
            .map(|j| BinnedFeature::quantise(x.index_axis(Axis(1), j)))
            .unzip();
        let stride = n_features.min(PANEL_WIDTH);
        let mut codes = vec![0; n_rows * n_features.next_multiple_of(stride)];
        codes.par_chunks_mut(n_rows * stride).zip(columns.par_chunks(stride)).for_each(
            |(panel, columns)| {
                for (row, codes) in panel.chunks_mut(stride).enumerate() {
                    for (code, column) in codes.iter_mut().zip(columns) {
                        *code = column[row];
                    }
                }
            },
        );
        Ok(Self { features, n_rows, codes, stride })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of features.
    pub fn n_features(&self) -> usize {
        self.features.len()
    }

    pub(crate) fn feature(&self, feature: usize) -> &BinnedFeature {
        &self.features[feature]
    }

    /// A view of the codes of `features`.
    #[inline(always)]
    pub(crate) fn view_codes<const N: usize>(&self, features: [usize; N]) -> CodeView<'_, N> {
        let offsets = features.map(|feature| {
            assert!(feature < self.n_features());
            feature / PANEL_WIDTH * PANEL_WIDTH * self.n_rows + feature % PANEL_WIDTH
        });
        CodeView { codes: &self.codes, n_rows: self.n_rows, stride: self.stride, offsets }
    }

    /// The upper bound of the bin at `row` and `feature`, or NaN if the value is missing. Every
    /// split sends it to the same child as the original value.
    pub(crate) fn bin_upper_bound(&self, row: u32, feature: usize) -> f32 {
        match self.view_codes([feature]).code(row, 0) {
            MISSING => f32::NAN,
            bin => self.features[feature].cuts.upper_bound(bin),
        }
    }
}

/// A view of the codes of `N` features.
pub(crate) struct CodeView<'a, const N: usize> {
    codes: &'a [u8],
    n_rows: usize,
    stride: usize,
    /// The offset in `codes` of each feature's code for row 0.
    offsets: [usize; N],
}

impl<const N: usize> CodeView<'_, N> {
    /// The code of `row` for the view's feature number `column`.
    #[inline(always)]
    pub fn code(&self, row: u32, column: usize) -> u8 {
        assert!((row as usize) < self.n_rows);
        // SAFETY: the row and the feature have been checked, and every panel is full.
        unsafe { *self.codes.as_ptr().add(row as usize * self.stride).add(self.offsets[column]) }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn bin_test_matrix(n_features: usize) -> Binned {
        Binned::new(Array2::from_shape_fn((7, n_features), |(i, j)| ((i + j) % 7) as f32).view())
            .unwrap()
    }

    #[test]
    fn codes_are_read_from_full_and_partial_panels() {
        for n_features in [1, PANEL_WIDTH - 1, PANEL_WIDTH, PANEL_WIDTH + 1, 2 * PANEL_WIDTH + 5] {
            let binned = bin_test_matrix(n_features);
            for (i, j) in ndarray::indices((7, n_features)) {
                assert_eq!(usize::from(binned.view_codes([j]).code(i as u32, 0)), (i + j) % 7);
            }
        }
    }

    #[test]
    #[should_panic(expected = "n_rows")]
    fn out_of_range_row_panics() {
        bin_test_matrix(3).view_codes([2]).code(7, 0);
    }
}
