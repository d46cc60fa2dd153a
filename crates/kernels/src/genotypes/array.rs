//! Genotypes given as an array of numbers, which may or may not be calls.

use locuskit_core_types::MISSING_CALL;
use locuskit_numeric::vectorised;
use ndarray::{ArrayView2, s};

use super::range::ValueRange;

/// The columns that are copied at a time, where samples are rows.
const BLOCK_WIDTH: usize = 24;

/// Reads an array's columns in order, for any memory layout.
pub struct ColumnReader<'a, T> {
    x: ArrayView2<'a, T>,
    /// The last [`BLOCK_WIDTH`] columns that were reached. Strided reads of one column are slow.
    block: Vec<[T; BLOCK_WIDTH]>,
    column: Vec<f64>,
}

impl<'a, T: Copy + Into<f64>> ColumnReader<'a, T> {
    pub fn new(x: ArrayView2<'a, T>) -> Self {
        Self { x, block: Vec::new(), column: vec![0.0; x.nrows()] }
    }

    pub fn read(&mut self, variant: usize) -> &[f64] {
        let Self { x, block, column } = self;
        if let Some(values) = x.column(variant).as_slice() {
            vectorised!(_simd => for (out, &value) in column.iter_mut().zip(values) {
                *out = value.into();
            });
            return column;
        }
        if variant.is_multiple_of(BLOCK_WIDTH) {
            let columns = x.slice(s![.., variant..x.ncols().min(variant + BLOCK_WIDTH)]);
            block.clear();
            block.extend(columns.outer_iter().map(
                |row| match row.as_slice().map(TryFrom::try_from) {
                    Some(Ok(values)) => values,
                    _ => std::array::from_fn(|offset| row[offset.min(row.len() - 1)]),
                },
            ));
        }
        let offset = variant % BLOCK_WIDTH;
        for (out, row) in column.iter_mut().zip(block) {
            *out = row[offset].into();
        }
        column
    }
}

/// The values of the calls 0, 1 and 2 are `low`, `low + step` and `low + 2 step`.
pub struct CallGrid {
    pub low: f64,
    pub step: f64,
}

/// Writes each value's call to `codes`. `None` unless all values lie on one [`CallGrid`], to within
/// the precision that a dosage would be stored with.
pub fn encode_calls(row: &[f64], codes: &mut [u8]) -> Option<CallGrid> {
    let ValueRange { low, high, .. } = ValueRange::new(row);
    let step = if low < high { (high - low) / 2.0 } else { 1.0 };
    vectorised!(_simd => {
        let mut off_grid = false;
        for (code, value) in codes.iter_mut().zip(row) {
            let above_low = value - low;
            let call = u8::from(above_low > 0.5 * step) + u8::from(above_low > 1.5 * step);
            *code = if above_low.is_nan() { MISSING_CALL } else { call };
            let from_middle = (above_low - step).abs();
            off_grid |= (from_middle > 1e-5 * step) & (from_middle < (1.0 - 1e-5) * step);
        }
        (!off_grid).then_some(CallGrid { low, step })
    })
}
