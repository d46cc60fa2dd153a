//! Parquet files, and directories of them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, RecordBatch, StringArray};
use arrow_schema::DataType;
use compact_str::{ToCompactString, format_compact};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;

use crate::{Error, ErrorKind, InFile, Result};

/// The cells decoded at a time.
const BATCH_CELLS: usize = 1 << 17;

/// One file of a table.
pub(crate) struct ParquetFile {
    pub path: PathBuf,
    metadata: ArrowReaderMetadata,
}

/// One row group: the unit of parallel work.
pub(crate) struct RowGroup<'a> {
    pub file: &'a ParquetFile,
    index: usize,
    /// The number of the group's first row in its file, from 1.
    pub first_row: u64,
}

impl ParquetFile {
    /// The file, or the `.parquet` files of the directory sorted by name. There is at least one.
    pub fn open_all(path: &Path) -> Result<Vec<Self>> {
        let mut paths = vec![path.to_owned()];
        if path.is_dir() {
            let entries = path.read_dir().in_file(path)?.map(|entry| Ok(entry?.path()));
            paths = entries.collect::<std::io::Result<_>>().in_file(path)?;
            paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
            paths.sort();
        }
        let files = paths.into_iter().map(Self::open).collect::<Result<Vec<_>>>()?;
        let Some(first) = files.first() else {
            return Err(Error::from_kind(
                path,
                ErrorKind::MissingFile("the directory has no .parquet file".into()),
            ));
        };
        if let Some(other) = files.iter().find(|file| file.names() != first.names()) {
            let message = format!("its columns are not those of {}", first.path.display());
            return Err(Error::from_kind(&other.path, ErrorKind::FileMismatch(message)));
        }
        Ok(files)
    }

    fn open(path: PathBuf) -> Result<Self> {
        // Without the writer's Arrow schema, all text is `Utf8` whatever it was in memory.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let file = File::open(&path).in_file(&path)?;
        let metadata = catch_decoder_panic(&path, || ArrowReaderMetadata::load(&file, options))?;
        let size = file.metadata().in_file(&path)?.len();
        let is_in_file = |number: i64| u64::try_from(number).is_ok_and(|number| number <= size);
        let is_valid = metadata.metadata().row_groups().iter().all(|group| {
            group.num_rows() >= 0
                && group.columns().iter().all(|column| {
                    is_in_file(column.compressed_size())
                        && is_in_file(column.data_page_offset())
                        && column.dictionary_page_offset().is_none_or(is_in_file)
                })
        });
        if !is_valid {
            return Err(Error::from_kind(
                &path,
                ErrorKind::Corrupt(
                    "corrupt Parquet metadata: a column's byte range is outside the file".into(),
                ),
            ));
        }
        Ok(Self { path, metadata })
    }

    pub fn names(&self) -> Vec<String> {
        self.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    pub fn row_groups(&self) -> impl Iterator<Item = RowGroup<'_>> {
        let mut next_row = 1_u64;
        self.metadata.metadata().row_groups().iter().enumerate().map(move |(index, group)| {
            let first_row = next_row;
            next_row = next_row.saturating_add(group.num_rows() as u64);
            RowGroup { file: self, index, first_row }
        })
    }
}

impl RowGroup<'_> {
    /// The group's batches, which hold `columns` (ascending) and no others.
    pub fn batches(&self, columns: &[usize]) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let ParquetFile { path, metadata } = self.file;
        let file = File::open(path).in_file(path)?;
        let projection = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
            .with_row_groups(vec![self.index])
            .with_projection(projection)
            .with_batch_size((BATCH_CELLS / columns.len().max(1)).max(1024));
        let mut batches = catch_decoder_panic(path, || builder.build())?;
        Ok(std::iter::from_fn(move || {
            catch_decoder_panic(path, || batches.next().transpose()).transpose()
        }))
    }
}

/// Runs `parse` on batches in parallel, and passes the results to `sink` in file order.
pub(super) fn scan_parquet<T: Send>(
    files: &[ParquetFile],
    columns: &[usize],
    parse: impl Fn(&RowGroup<'_>, RecordBatch, u64) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let parse_group = |group: &RowGroup<'_>| {
        let mut next_row = group.first_row;
        let outputs = group.batches(columns)?.map(|batch| {
            let (batch, first_row) = (batch?, next_row);
            next_row = next_row.saturating_add(batch.num_rows() as u64);
            parse(group, batch, first_row)
        });
        outputs.collect::<Result<Vec<T>>>()
    };
    let groups: Vec<_> = files.iter().flat_map(ParquetFile::row_groups).collect();
    for concurrent_groups in groups.chunks(2 * rayon::current_num_threads()) {
        for outputs in concurrent_groups.par_iter().map(parse_group).collect::<Vec<_>>() {
            for output in outputs? {
                sink(output)?;
            }
        }
    }
    Ok(())
}

pub(super) fn sort_and_deduplicate(columns: &[usize]) -> Vec<usize> {
    let mut columns = columns.to_vec();
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// Runs a step of the decoder, which panics on some corrupt pages.
fn catch_decoder_panic<T, E: Into<ErrorKind>>(
    path: &Path,
    step: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)) {
        Ok(result) => result.map_err(|cause| Error::from_kind(path, cause)),
        Err(_) => Err(Error::from_kind(
            path,
            ErrorKind::Corrupt("corrupt Parquet data: a page cannot be decoded".into()),
        )),
    }
}

/// One decoded column.
pub(crate) enum DecodedColumn {
    Text(StringArray),
    /// NaN where missing. The text is formatted on first use.
    Numbers(Vec<f64>, OnceLock<StringArray>),
}

impl DecodedColumn {
    /// `None` for types that are neither text nor numbers.
    pub fn new(array: &ArrayRef) -> Option<Self> {
        fn widen<T: ArrowPrimitiveType>(
            array: &ArrayRef,
            convert: impl Fn(T::Native) -> f64,
        ) -> Vec<f64> {
            array.as_primitive::<T>().values().iter().map(|&value| convert(value)).collect()
        }
        let mut values = match array.data_type() {
            DataType::Utf8 => return Some(Self::Text(array.as_string().clone())),
            DataType::Binary => {
                return StringArray::try_from_binary(array.as_binary().clone())
                    .ok()
                    .map(Self::Text);
            }
            DataType::Null => vec![f64::NAN; array.len()],
            DataType::Boolean => array.as_boolean().values().iter().map(f64::from).collect(),
            DataType::Float64 => widen::<Float64Type>(array, |value| value),
            DataType::Float32 => widen::<Float32Type>(array, f64::from),
            DataType::Float16 => widen::<Float16Type>(array, f64::from),
            DataType::Int8 => widen::<Int8Type>(array, f64::from),
            DataType::Int16 => widen::<Int16Type>(array, f64::from),
            DataType::Int32 => widen::<Int32Type>(array, f64::from),
            DataType::Int64 => widen::<Int64Type>(array, |value| value as f64),
            DataType::UInt8 => widen::<UInt8Type>(array, f64::from),
            DataType::UInt16 => widen::<UInt16Type>(array, f64::from),
            DataType::UInt32 => widen::<UInt32Type>(array, f64::from),
            DataType::UInt64 => widen::<UInt64Type>(array, |value| value as f64),
            DataType::Decimal128(_, scale) => {
                widen::<Decimal128Type>(array, |value| value as f64 / 10_f64.powi((*scale).into()))
            }
            _ => return None,
        };
        if let Some(nulls) = array.nulls() {
            for (value, is_valid) in values.iter_mut().zip(nulls) {
                if !is_valid {
                    *value = f64::NAN;
                }
            }
        }
        Some(Self::Numbers(values, OnceLock::new()))
    }

    /// A cell as text; empty where missing.
    #[inline]
    pub fn text(&self, row: usize) -> &str {
        let texts = match self {
            Self::Text(texts) => texts,
            Self::Numbers(values, texts) => texts.get_or_init(|| {
                let format_number = |&value: &f64| match value {
                    _ if value.is_nan() => None,
                    _ if value == value as i64 as f64 => Some((value as i64).to_compact_string()),
                    _ => Some(format_compact!("{value:?}")),
                };
                values.iter().map(format_number).collect()
            }),
        };
        if texts.is_null(row) { "" } else { texts.value(row) }
    }
}
