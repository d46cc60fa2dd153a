//! An LD matrix in memory, validated like one from a file.

use locuskit_io::ld::{NormalisationReport, normalise_correlations};
use locuskit_kernels::{Ld, LdEntry, LdMatrix, ReindexedLd, VariantLink};
use ndarray::ArrayView2;

use crate::error::ArrayError;
use crate::warning::ArrayWarning;
use crate::{Error, Result};

type BoxedLd<'a> = Box<dyn Ld + Send + 'a>;

/// Signed correlations over a locus's variants.
pub struct Correlations<'a> {
    pub(super) ld: BoxedLd<'a>,
    /// For each variant, whether its correlations are known.
    pub(super) has_ld: Vec<bool>,
    /// What was repaired.
    pub warnings: Vec<ArrayWarning>,
}

impl<'a> Correlations<'a> {
    /// `rows` has the row of `r` for each of the locus's variants; `None` means all rows in order.
    ///
    /// A valid matrix is borrowed. A triangle, covariances and missing entries are repaired in a
    /// copy, and squared correlations are an error.
    pub fn new(r: ArrayView2<'a, f32>, rows: Option<&[Option<usize>]>) -> Result<Self> {
        Self::from_entries(r, rows, |r| Some(Box::new(LdMatrix::new(r).ok()?)))
    }

    /// [`new`](Self::new) for double precision.
    pub fn from_doubles(r: ArrayView2<'a, f64>, rows: Option<&[Option<usize>]>) -> Result<Self> {
        Self::from_entries(r, rows, |r| Some(Box::new(LdMatrix::from_doubles(r).ok()?)))
    }

    fn from_entries<T: LdEntry>(
        r: ArrayView2<'a, T>,
        rows: Option<&[Option<usize>]>,
        borrow: fn(ArrayView2<'a, T>) -> Option<BoxedLd<'a>>,
    ) -> Result<Self> {
        let (row_count, column_count) = r.dim();
        if row_count != column_count || row_count == 0 {
            return Err(ArrayError::LdShape { row_count, column_count }.into());
        }
        let is_signed_correlation = r.diag().iter().all(|r| (r.to_f32() - 1.0).abs() < 1e-5)
            && r.iter().any(|r| r.to_f32() < 0.0);
        let (matrix, undefined, notes) = match is_signed_correlation.then(|| borrow(r)) {
            Some(Some(matrix)) => (matrix, Vec::new(), Vec::new()),
            _ => {
                let mut r = r.as_standard_layout().mapv(T::to_f32);
                let NormalisationReport { undefined, warnings: notes } =
                    normalise_correlations(&mut r, |index| format!("index {index}"))
                        .map_err(|error| ArrayError::Ld(error.into()))?;
                (Box::new(LdMatrix::new(r).map_err(Error::new)?) as _, undefined, notes)
            }
        };
        let warnings =
            notes.iter().map(|note| ArrayWarning::LdRepaired { note: note.to_string() }).collect();
        let is_defined = |row: &usize| *row < row_count && undefined.binary_search(row).is_err();
        let Some(rows) = rows else {
            let has_ld = (0..row_count).map(|row| is_defined(&row)).collect();
            return Ok(Self { ld: matrix, has_ld, warnings });
        };
        let rows = rows.iter().map(|row| row.filter(is_defined));
        Ok(Self { warnings, ..Self::from_rows(matrix, rows) })
    }

    /// `rows` has the row of `matrix` for each of the locus's variants that has LD.
    pub(crate) fn from_rows(
        matrix: BoxedLd<'a>,
        rows: impl Iterator<Item = Option<usize>>,
    ) -> Self {
        let links: Vec<_> = rows.map(|row| row.map(VariantLink::new)).collect();
        let has_ld = links.iter().map(Option::is_some).collect();
        Self { ld: Box::new(ReindexedLd::new(matrix, links)), has_ld, warnings: Vec::new() }
    }
}
