//! LD as raw floats, which PLINK writes.

use std::path::Path;

use ndarray::Array2;

use super::{MAX_VALUES, MAX_VARIANTS, UncheckedMatrix, check_size, expand_triangle};
use crate::{Error, ErrorKind, InFile, Result, input};

/// PLINK's `bin` and `bin4`: doubles or floats, square or a lower triangle, detected from the
/// file's size and by ones on the diagonal.
pub(super) fn read_raw(path: &Path) -> Result<UncheckedMatrix> {
    let too_large = path.metadata().in_file(path)?.len() > 8 * MAX_VALUES as u64;
    check_size(if too_large { MAX_VARIANTS + 1 } else { 1 }, path)?;
    let bytes = input::read_prefix(path, 8 * MAX_VALUES)?;
    for (width, is_square) in [(4, true), (8, true), (4, false), (8, false)] {
        let count = bytes.len() / width;
        let size = if is_square { count.isqrt() } else { (2 * count).isqrt() };
        let value = |index: usize| match width {
            4 => f32::from_le_bytes(bytes.as_chunks().0[index]),
            _ => f64::from_le_bytes(bytes.as_chunks().0[index]) as f32,
        };
        let diagonal = |i: usize| value(if is_square { i * size + i } else { i * (i + 3) / 2 });
        let is_unit = |value: f32| value.is_nan() || value == 0.0 || (value - 1.0).abs() < 0.05;
        let expected = if is_square { size * size } else { size * (size + 1) / 2 };
        if expected * width != bytes.len() || !(0..size).map(diagonal).all(is_unit) {
            continue;
        }
        check_size(size, path)?;
        let values: Vec<f32> = (0..count).map(value).collect();
        let (r, shape) = match is_square {
            true => (Array2::from_shape_vec((size, size), values).in_file(path)?, "square"),
            false => (expand_triangle(size, &values), "lower triangle"),
        };
        return Ok(UncheckedMatrix {
            variants: None,
            r,
            format: format!("binary {shape} of {}-bit floats", width * 8),
        });
    }
    let message =
        "the file is neither text nor a complete square or triangle of 32-bit or 64-bit floats"
            .into();
    Err(Error::from_kind(path, ErrorKind::UnsupportedFormat(message)))
}
