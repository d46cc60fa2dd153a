//! LD given as a matrix, and its validation as a correlation matrix.

use std::sync::OnceLock;

use locuskit_numeric::vectorised;
use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use rayon::prelude::*;

use crate::ld::MIN_PARALLEL_ENTRIES;
use crate::{Error, Ld, dense, interrupt};

/// The columns of a large LD matrix that one thread takes at a time.
const PARALLEL_CHUNK_COLUMNS: usize = 2048;

/// Up to this many products are faster without copying blocks of rows for a product of matrices.
const MAX_UNBLOCKED_PRODUCTS: usize = 10;

/// The value of a correlation of 1 in a row of bytes.
const BYTE_SCALE: f32 = 125.0;
/// Rows of bytes take up to the square of this in memory.
const MAX_BYTE_ROWS: usize = 8192;
/// A weight up to this many times the tolerance multiplies a row of bytes, which puts its term off
/// by at most a tenth of the tolerance.
const MAX_BYTE_WEIGHT: f32 = 0.2 * BYTE_SCALE;

/// The largest asymmetry of an entry, or excess over |r| = 1, that is attributed to rounding.
const ROUNDING_TOLERANCE: f32 = 0.011;

/// A type that the entries of an [`LdMatrix`] can have.
pub trait LdEntry: Copy + Send + Sync + 'static {
    /// The entry in single precision, in which all arithmetic is done.
    fn to_f32(self) -> f32;
}

impl LdEntry for f32 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self
    }
}

impl LdEntry for f64 {
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self as f32
    }
}

/// LD given as a matrix, borrowed or owned.
#[derive(Clone, Debug)]
pub struct LdMatrix<'a, T = f32> {
    entries: CowArray<'a, T, Ix2>,
    /// Rows times [`BYTE_SCALE`], rounded, which are enough for small weights and far less memory
    /// to read. Empty above [`MAX_BYTE_ROWS`] variants.
    byte_rows: Vec<OnceLock<Box<[i8]>>>,
}

impl<'a> LdMatrix<'a> {
    /// Checks that `r` is square and symmetric, with a unit diagonal and entries from −1 to 1.
    pub fn new(r: impl Into<CowArray<'a, f32, Ix2>>) -> Result<Self, Error> {
        Self::validate(r.into())
    }
}

impl<'a> LdMatrix<'a, f64> {
    /// [`new`](LdMatrix::new) for double precision. Entries are rounded as they are read, since a
    /// converted copy takes longer to make than a fit does.
    pub fn from_doubles(r: impl Into<CowArray<'a, f64, Ix2>>) -> Result<Self, Error> {
        Self::validate(r.into())
    }
}

impl<'a, T: LdEntry> LdMatrix<'a, T> {
    fn from_entries(mut r: CowArray<'a, T, Ix2>) -> Result<Self, Error> {
        Error::check_length("columns of the LD matrix", r.nrows(), r.ncols())?;
        if !r.is_standard_layout() {
            r = r.reversed_axes();
        }
        if !r.is_standard_layout() {
            r = r.as_standard_layout().into_owned().into();
        }
        let count = if r.nrows() <= MAX_BYTE_ROWS { r.nrows() } else { 0 };
        let matrix = Self { entries: r, byte_rows: vec![OnceLock::new(); count] };
        // A second pass over doubles would cost more than converting each row while it is cached.
        check_correlations(matrix.view(), |variant| {
            if size_of::<T>() > size_of::<f32>() && variant < count {
                matrix.get_byte_row(variant);
            }
        })?;
        Ok(matrix)
    }

    /// The matrix.
    pub fn view(&self) -> ArrayView2<'_, T> {
        self.entries.view()
    }

    fn get_byte_row(&self, variant: usize) -> &[i8] {
        self.byte_rows[variant].get_or_init(|| {
            let row = self.row(variant);
            let mut bytes = vec![0; row.len()];
            vectorised!(_simd => round_to_bytes(row, &mut bytes));
            bytes.into()
        })
    }

    fn row(&self, variant: usize) -> &[T] {
        self.entries.row(variant).to_slice().expect("standard layout")
    }
}

#[inline(always)]
fn round_to_bytes<T: LdEntry>(row: &[T], bytes: &mut [i8]) {
    /// Adding this leaves a number's nearest integer in the low bits of its mantissa.
    const ROUNDING_BIAS: f32 = 1.5 * (1 << 23) as f32;
    for (byte, value) in bytes.iter_mut().zip(row) {
        *byte = (value.to_f32() * BYTE_SCALE + ROUNDING_BIAS).to_bits() as i8;
    }
}

/// `visit_row` may be called with the index of a row that has just been read.
fn check_correlations<T: LdEntry>(
    r: ArrayView2<'_, T>,
    visit_row: impl Fn(usize),
) -> Result<(), Error> {
    /// The side of the blocks in which the two triangles are compared, so that they fit in the
    /// cache.
    const BLOCK_SIDE: usize = 256;
    let n = r.nrows();
    let values = r.as_slice().expect("standard layout");
    let is_valid = |lower: f32, transposed_value: f32| {
        (lower.abs() <= 1.0 + ROUNDING_TOLERANCE)
            & ((lower - transposed_value).abs() <= ROUNDING_TOLERANCE)
    };
    let find_invalid_entry = |first_row: usize| {
        // The stride is odd so that a column of the copy does not fall in one set of the cache.
        let mut transposed = vec![[0.0; BLOCK_SIDE + 17]; BLOCK_SIDE.min(n)];
        let rows = first_row..n.min(first_row + BLOCK_SIDE);
        (0..=first_row).step_by(BLOCK_SIDE).find_map(|first_column| {
            let width = BLOCK_SIDE.min(n - first_column);
            for j in 0..width {
                let upper = &values[(first_column + j) * n..][rows.clone()];
                for (row, &value) in transposed.iter_mut().zip(upper) {
                    row[j] = value.to_f32();
                }
            }
            rows.clone().zip(&transposed).find_map(|(i, transposed_row)| {
                let pairs = || values[i * n + first_column..][..width].iter().zip(transposed_row);
                let all_valid = pairs().fold(true, |all, (&a, &b)| all & is_valid(a.to_f32(), b));
                (!all_valid)
                    .then(|| pairs().position(|(&a, &b)| !is_valid(a.to_f32(), b)))?
                    .map(|j| (i, first_column + j))
            })
        })
    };
    let diagonal = (0..n).find(|&i| !is_valid(r[[i, i]].to_f32(), 1.0)).map(|i| (i, i));
    if diagonal.is_none() && passes_checksum_test(values, n, visit_row) {
        return Ok(());
    }
    let invalid_entry = diagonal
        .or_else(|| (0..n).into_par_iter().step_by(BLOCK_SIDE).find_map_first(find_invalid_entry));
    let Some((row, column)) = invalid_entry else { return Ok(()) };
    let (value, transposed_value) = (r[[row, column]].to_f32(), r[[column, row]].to_f32());
    Err(Error::NotCorrelation { row, column, value, transposed_value })
}

/// Whether all entries are in range, and each row has the same checksum as its column. That takes
/// one sequential pass over memory, unlike a comparison of the triangles.
fn passes_checksum_test<T: LdEntry>(values: &[T], n: usize, visit_row: impl Fn(usize)) -> bool {
    // Odd multipliers, so that one differing entry always changes a checksum.
    let multipliers: Vec<u32> =
        (0..n as u32).map(|j| (2 * j + 1).wrapping_mul(0x9e37_79b1)).collect();
    let mut differences = vec![0_u32; n];
    let in_range = values.chunks(n.max(1)).enumerate().all(|(i, row)| {
        let (row_checksum, max_abs) =
            vectorised!(_simd => add_checksums(row, &multipliers, i, &mut differences));
        visit_row(i);
        differences[i] = differences[i].wrapping_sub(row_checksum);
        max_abs <= 1.0 + ROUNDING_TOLERANCE
    });
    in_range && differences.iter().all(|&difference| difference == 0)
}

/// Adds row `i` to the columns' checksums, and returns its checksum and its largest |r|.
#[inline(always)]
fn add_checksums<T: LdEntry>(
    row: &[T],
    multipliers: &[u32],
    i: usize,
    columns: &mut [u32],
) -> (u32, f32) {
    let (mut row_checksum, mut max_abs, row_multiplier) = (0_u32, 0, multipliers[i]);
    for ((value, column_multiplier), column_checksum) in row.iter().zip(multipliers).zip(columns) {
        let bits = value.to_f32().to_bits();
        let mixed = bits ^ bits >> 16;
        row_checksum = row_checksum.wrapping_add(mixed.wrapping_mul(*column_multiplier));
        *column_checksum = column_checksum.wrapping_add(mixed.wrapping_mul(row_multiplier));
        // Without the sign, bits are ordered as magnitudes are, with NaN last.
        max_abs = max_abs.max(bits << 1);
    }
    (row_checksum, f32::from_bits(max_abs >> 1))
}

/// Adds the sum of `rows` times `weights` to `out`.
#[inline(always)]
fn add_four_rows<T: Copy>(
    weights: [f32; 4],
    [a, b, c, d]: [&[T]; 4],
    convert: impl Fn(T) -> f32,
    out: &mut [f32],
) {
    for ((((out, &a), &b), &c), &d) in out.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        *out += (weights[0] * convert(a) + weights[1] * convert(b))
            + (weights[2] * convert(c) + weights[3] * convert(d));
    }
}

impl<T: LdEntry> LdMatrix<'_, T> {
    /// Adds the weighted sum of the rows `variants` to each of `outputs`, from `first_column` on.
    fn add_rows(
        &self,
        variants: &[usize],
        weights: ArrayView2<'_, f32>,
        first_column: usize,
        outputs: &mut [&mut [f32]],
    ) {
        // Four rows at a time, to read and write an output a quarter as often.
        for (first, group) in (0..).step_by(4).zip(variants.chunks(4)) {
            let rows = std::array::from_fn(|k| &self.row(group[k % group.len()])[first_column..]);
            for (index, out) in outputs.iter_mut().enumerate() {
                let weights =
                    std::array::from_fn(|k| weights.get([index, first + k]).map_or(0.0, |&w| w));
                vectorised!(_simd => add_four_rows(weights, rows, T::to_f32, out));
            }
        }
    }

    fn multiply_entries(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        interrupt::unwind_if_requested();
        let max_small = if self.byte_rows.is_empty() { 0.0 } else { MAX_BYTE_WEIGHT * tolerance };
        let (small, variants): (Vec<usize>, Vec<usize>) =
            (0..b.len()).filter(|&j| b[j] != 0.0).partition(|&j| b[j].abs() <= max_small);
        let weights = Array2::from_shape_fn((1, variants.len()), |(_, k)| b[variants[k]]);
        out.fill(0.0);
        for group in small.chunks(4) {
            let rows = std::array::from_fn(|k| self.get_byte_row(group[k % group.len()]));
            let weights = std::array::from_fn(|k| group.get(k).map_or(0.0, |&j| b[j] / BYTE_SCALE));
            vectorised!(_simd => add_four_rows(weights, rows, f32::from, out));
        }
        if self.entries.len() < MIN_PARALLEL_ENTRIES {
            return self.add_rows(&variants, weights.view(), 0, &mut [out]);
        }
        out.par_chunks_mut(PARALLEL_CHUNK_COLUMNS).enumerate().for_each(|(index, out)| {
            self.add_rows(&variants, weights.view(), index * PARALLEL_CHUNK_COLUMNS, &mut [out]);
        });
    }

    fn gather_entries(&self, variants: &[usize]) -> Array2<f32> {
        interrupt::unwind_if_requested();
        let mut values = Vec::with_capacity(variants.len().pow(2));
        for row in variants.iter().map(|&variant| self.row(variant)) {
            values.extend(variants.iter().map(|&j| row[j].to_f32()));
        }
        Array2::from_shape_vec([variants.len(); 2], values).expect("a value for each pair")
    }

    fn copy_row_tail(&self, variant: usize, out: &mut [f32]) {
        let row = &self.row(variant)[self.entries.ncols() - out.len()..];
        for (out, value) in out.iter_mut().zip(row) {
            *out = value.to_f32();
        }
    }

    fn combine_rows(&self, variants: &[usize], weights: ArrayView2<'_, f32>, out: &mut [f32]) {
        interrupt::unwind_if_requested();
        out.fill(0.0);
        if weights.nrows() <= MAX_UNBLOCKED_PRODUCTS {
            let mut outputs = Vec::from_iter(out.chunks_mut(self.entries.ncols().max(1)));
            return self.add_rows(variants, weights, 0, &mut outputs);
        }
        dense::add_combined_rows(weights, out, |index, columns, block| {
            block.extend(self.row(variants[index])[columns].iter().map(|value| value.to_f32()));
        });
    }
}

/// The implementations are not generic, so that their loops are compiled once, in this crate.
macro_rules! implement_ld {
    ($entry:ty) => {
        impl<'a> LdMatrix<'a, $entry> {
            fn validate(r: CowArray<'a, $entry, Ix2>) -> Result<Self, Error> {
                Self::from_entries(r)
            }
        }

        impl Ld for LdMatrix<'_, $entry> {
            fn n_variants(&self) -> usize {
                self.entries.nrows()
            }

            fn multiply(&self, b: &[f32], out: &mut [f32]) {
                self.multiply_entries(b, 0.0, out);
            }

            fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
                self.multiply_entries(b, tolerance, out);
            }

            fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
                self.gather_entries(variants)
            }

            fn column(&self, variant: usize, out: &mut [f32]) {
                self.copy_row_tail(variant, out);
            }

            fn multiply_many(&self, rows: &[usize], weights: ArrayView2<'_, f32>, out: &mut [f32]) {
                self.combine_rows(rows, weights, out);
            }
        }
    };
}

implement_ld!(f32);
implement_ld!(f64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_entry_is_reported_at_any_index() {
        let r = Array2::from_shape_fn((600, 600), |(i, j)| 0.99_f32.powi(i.abs_diff(j) as i32));
        assert!(LdMatrix::new(r.view()).is_ok());
        for (i, j) in [(0, 599), (599, 0), (255, 256), (513, 300), (598, 599), (599, 599)] {
            let mut invalid = r.clone();
            invalid[[i, j]] = -0.5;
            let message = LdMatrix::new(invalid).unwrap_err().to_string();
            assert!(message.contains(&format!("row {}, column {} is -0.5", i + 1, j + 1)));
        }
    }

    #[test]
    fn double_precision_matches_single_precision() {
        let r = Array2::from_shape_fn((37, 37), |(i, j)| (-0.9_f64).powi(i.abs_diff(j) as i32));
        let (variants, single) = ([30, 2, 7, 8, 36], r.mapv(|r| r as f32));
        let double = LdMatrix::from_doubles(r.view()).unwrap();
        assert_eq!(
            double.submatrix(&variants),
            LdMatrix::new(single.view()).unwrap().submatrix(&variants)
        );
        for count in [1, MAX_UNBLOCKED_PRODUCTS + 1] {
            let weights = Array2::from_shape_fn((count, 5), |(i, j)| ((i + 2 * j) as f32).sin());
            let mut products = vec![9.0; count * 37];
            double.multiply_many(&variants, weights.view(), &mut products);
            let expected = weights.dot(&single.select(ndarray::Axis(0), &variants));
            assert!(expected.iter().zip(products).all(|(a, b)| (a - b).abs() < 1e-5));
        }
        let b = Vec::from_iter((0..37).map(|j| if j == 5 { 8.0 } else { 2e-3 * (j as f32).cos() }));
        let (mut products, expected) = ([[0.0; 37]; 2], single.dot(&ndarray::aview1(&b)));
        double.multiply_within(&b, 1e-4, &mut products[0]);
        LdMatrix::new(single.view()).unwrap().multiply_within(&b, 1e-4, &mut products[1]);
        assert_eq!(products[0], products[1]);
        assert!(expected.iter().zip(products[0]).all(|(a, b)| (a - b).abs() < 1e-4));
        let mut invalid = r.clone();
        invalid[[3, 20]] = 0.9;
        assert!(matches!(LdMatrix::from_doubles(invalid), Err(Error::NotCorrelation { .. })));
    }

    #[test]
    fn checksum_test_accepts_only_exact_symmetry() {
        let r = Array2::from_shape_fn((40, 40), |(i, j)| (-0.9_f32).powi(i.abs_diff(j) as i32));
        let passes = |r: &Array2<f32>| passes_checksum_test(r.as_slice().unwrap(), 40, |_| {});
        let negated = |flips: fn(usize, usize) -> bool| {
            Array2::from_shape_fn(
                r.dim(),
                |(i, j)| if flips(i, j) { -r[[i, j]] } else { r[[i, j]] },
            )
        };
        assert!(passes(&r));
        assert!(!passes(&negated(|i, j| i < j)) && !passes(&negated(|i, j| i < 2 && j > 37)));
        // Rounding may leave the triangles slightly different, which the full comparison allows.
        let mut rounded = r.clone();
        rounded[[3, 4]] += 0.005;
        assert!(!passes(&rounded) && LdMatrix::new(rounded).is_ok());
    }

    #[test]
    fn asymmetric_scaled_and_nan_matrices_are_errors() {
        for entries in [[1.0, 0.5, 0.0, 1.0], [2.0, 0.5, 0.5, 2.0], [1.0, f32::NAN, f32::NAN, 1.0]]
        {
            let r = Array2::from_shape_vec((2, 2), entries.into()).unwrap();
            assert!(matches!(LdMatrix::new(r), Err(Error::NotCorrelation { .. })));
        }
    }
}
