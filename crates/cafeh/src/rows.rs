//! Rows of a matrix in standard layout, as slices.

use locuskit_numeric::vector;
use ndarray::Array2;

pub(crate) fn row(matrix: &Array2<f32>, index: usize) -> &[f32] {
    matrix.row(index).to_slice().expect("standard layout")
}

pub(crate) fn row_mut(matrix: &mut Array2<f32>, index: usize) -> &mut [f32] {
    matrix.row_mut(index).into_slice().expect("standard layout")
}

/// From this length, wider vector instructions repay their set-up.
const MIN_WIDE_LENGTH: usize = 48;

/// The product of two rows that have a value for each study, and so are usually short.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    if a.len() >= MIN_WIDE_LENGTH {
        return vector::dot(a, b) as f32;
    }
    let [(a_blocks, a_rest), (b_blocks, b_rest)] = [a.as_chunks::<4>(), b.as_chunks::<4>()];
    let mut sums = [0.0; 4];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
