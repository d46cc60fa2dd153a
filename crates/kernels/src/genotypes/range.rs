//! The range and mean of one variant's values.

use locuskit_numeric::vectorised;

use super::tile::TILE_SIDE;

/// Statistics of the values that are not NaN. If all are NaN, `low` is above `high` and the mean is
/// 0.
pub struct ValueRange {
    pub low: f64,
    pub high: f64,
    pub mean: f64,
}

impl ValueRange {
    pub fn new(row: &[f64]) -> Self {
        let (chunks, remainder) = row.as_chunks::<TILE_SIDE>();
        let mut padded_remainder = [f64::NAN; TILE_SIDE];
        padded_remainder[..remainder.len()].copy_from_slice(remainder);
        vectorised!(simd => {
            use pulp::Simd;

            let [zero, one] = [0.0, 1.0].map(|value| simd.splat_f64s(value));
            let (mut low, mut high) = (simd.splat_f64s(f64::MAX), simd.splat_f64s(f64::MIN));
            let (mut sum, mut count) = (zero, zero);
            for values in [chunks.as_flattened(), &padded_remainder] {
                for &value in as_registers(simd, values) {
                    let is_called = simd.equal_f64s(value, value);
                    low = simd.select_f64s(simd.less_than_f64s(value, low), value, low);
                    high = simd.select_f64s(simd.less_than_f64s(high, value), value, high);
                    sum = simd.add_f64s(sum, simd.select_f64s(is_called, value, zero));
                    count = simd.add_f64s(count, simd.select_f64s(is_called, one, zero));
                }
            }
            let mean = simd.reduce_sum_f64s(sum) / simd.reduce_sum_f64s(count).max(1.0);
            Self { low: simd.reduce_min_f64s(low), high: simd.reduce_max_f64s(high), mean }
        })
    }
}

#[inline(always)]
fn as_registers<S: pulp::Simd>(_: S, values: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(values).0
}
