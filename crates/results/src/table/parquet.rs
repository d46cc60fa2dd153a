//! Our Parquet files, by column name and type.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Float32Array, Float64Array, Int32Array, RecordBatch, StringArray};
use arrow_schema::DataType;
use locuskit_io::InFile;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;

use super::{ColumnSchema, RawCell, match_columns};
use crate::{Error, Result, RowLocation};

const BATCH_ROWS: usize = 1 << 15;

/// Runs `operation` of the Parquet library on `path`. The decoder panics on some corrupt pages,
/// which is reported as an error.
pub(crate) fn call_parquet<T, E: Into<ParquetError>>(
    path: &Path,
    operation: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(operation));
    outcome
        .map_err(|_| Error::CorruptParquet { path: path.into() })?
        .map_err(|source| Error::Parquet { path: path.into(), source: source.into() })
}

/// Reads the footer of `path`.
pub(crate) fn read_metadata(
    path: &Path,
    options: ArrowReaderOptions,
) -> Result<ArrowReaderMetadata> {
    let file = File::open(path).in_file(path)?;
    // Without the writer's Arrow schema, types follow from the Parquet schema alone.
    call_parquet(path, || ArrowReaderMetadata::load(&file, options.with_skip_arrow_metadata(true)))
}

/// Iterates over the batches that `configure` selects from `path`.
pub(crate) fn read_batches(
    path: &Path,
    metadata: &ArrowReaderMetadata,
    configure: impl FnOnce(
        ParquetRecordBatchReaderBuilder<File>,
    ) -> ParquetRecordBatchReaderBuilder<File>,
) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
    // Clones of one handle share their offset, so each reader opens the file.
    let file = File::open(path).in_file(path)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone());
    let mut batches = call_parquet(path, || configure(builder).build())?;
    Ok(std::iter::from_fn(move || call_parquet(path, || batches.next().transpose()).transpose()))
}

/// One row group of a file.
pub(super) struct RowGroupLocation {
    index: usize,
    /// The number of its first row in the file, from 1.
    first_row: u64,
}

/// A file whose footer has been read and has the requested columns.
pub(super) struct ParquetSource<'a> {
    path: &'a Path,
    metadata: ArrowReaderMetadata,
    columns: &'a [ColumnSchema],
    projection: ProjectionMask,
}

impl<'a> ParquetSource<'a> {
    pub fn open(path: &'a Path, columns: &'a [ColumnSchema]) -> Result<Self> {
        let metadata = read_metadata(path, ArrowReaderOptions::new())?;
        let indices = match_columns(path, columns, |name| metadata.schema().index_of(name).ok())?;
        let projection =
            ProjectionMask::roots(metadata.parquet_schema(), indices.into_iter().flatten());
        Ok(Self { path, metadata, columns, projection })
    }

    pub fn list_row_groups(&self) -> Vec<RowGroupLocation> {
        let (mut locations, mut first_row) = (Vec::new(), 1_u64);
        for (index, group) in self.metadata.metadata().row_groups().iter().enumerate() {
            locations.push(RowGroupLocation { index, first_row });
            first_row = first_row.saturating_add_signed(group.num_rows());
        }
        locations
    }

    /// Iterates over the batches of one row group.
    pub fn decode(
        &self,
        group: &RowGroupLocation,
    ) -> Result<impl Iterator<Item = Result<ParquetCells>>> {
        let batches = read_batches(self.path, &self.metadata, |builder| {
            builder
                .with_row_groups(vec![group.index])
                .with_projection(self.projection.clone())
                .with_batch_size(BATCH_ROWS)
        })?;
        let mut next_row = group.first_row;
        Ok(batches.map(move |batch| {
            let (batch, first_row) = (batch?, next_row);
            next_row = next_row.saturating_add(batch.num_rows() as u64);
            let columns = self.columns.iter().map(|column| self.downcast(&batch, column.name));
            let columns = columns.collect::<Result<_>>()?;
            Ok(ParquetCells { columns, row_count: batch.num_rows(), first_row })
        }))
    }

    fn downcast(&self, batch: &RecordBatch, column: &'static str) -> Result<TypedArray> {
        let Some(array) = batch.column_by_name(column) else { return Ok(TypedArray::Absent) };
        Ok(match array.data_type() {
            DataType::Utf8 => TypedArray::Text(array.as_string().clone()),
            DataType::Int32 => TypedArray::Integer(array.as_primitive().clone()),
            DataType::Float32 => TypedArray::Single(array.as_primitive().clone()),
            DataType::Float64 => TypedArray::Double(array.as_primitive().clone()),
            other => {
                let (path, data_type) = (self.path.into(), other.to_string());
                return Err(Error::ColumnType { path, column, data_type });
            }
        })
    }
}

enum TypedArray {
    Absent,
    Text(StringArray),
    Integer(Int32Array),
    Single(Float32Array),
    Double(Float64Array),
}

/// The requested columns of consecutive rows.
pub(super) struct ParquetCells {
    columns: Vec<TypedArray>,
    row_count: usize,
    first_row: u64,
}

impl ParquetCells {
    pub fn count_rows(&self) -> usize {
        self.row_count
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> RawCell<'_> {
        match &self.columns[column] {
            TypedArray::Text(array) if array.is_valid(row) => RawCell::Text(array.value(row)),
            TypedArray::Integer(array) if array.is_valid(row) => RawCell::Integer(array.value(row)),
            TypedArray::Single(array) if array.is_valid(row) => {
                RawCell::Number(array.value(row).into())
            }
            TypedArray::Double(array) if array.is_valid(row) => RawCell::Number(array.value(row)),
            _ => RawCell::Null,
        }
    }

    pub fn locate(&self, row: usize) -> RowLocation {
        RowLocation::Row(self.first_row.saturating_add(row as u64))
    }
}
