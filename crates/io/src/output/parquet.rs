//! Parquet tables, written a column at a time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int32Array, RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::row_groups::RowGroupWriter;
use crate::{ErrorKind, InFile, Result};

const MAX_GROUP_ROWS: usize = 1 << 18;
/// Bounds the memory of a row group whose batches have few rows each.
const MAX_GROUP_BATCHES: usize = 1 << 12;
/// Neighbouring loci list the same variants, so a page that holds many loci compresses far better.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// A column's data type and encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Text with few distinct values, such as a locus or an allele.
    Label,
    /// Text with many distinct values, such as a variant's ID.
    Text,
    /// Whole numbers below 2³¹.
    Integer,
    /// Numbers in double precision.
    Double,
    /// Numbers in single precision.
    Single,
    /// True or false.
    Flag,
}

/// Some rows of one column.
#[derive(Clone, Debug)]
pub struct Column(ArrayRef);

impl Column {
    /// Values for a [`Kind::Text`] or [`Kind::Label`] column.
    pub fn text(values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let values = values.into_iter();
        let rows = values.size_hint().0;
        let mut builder = StringBuilder::with_capacity(rows, 8 * rows);
        for value in values {
            builder.append_value(value);
        }
        Self(Arc::new(builder.finish()))
    }

    /// One text, `rows` times.
    pub fn repeated(value: &str, rows: usize) -> Self {
        Self(Arc::new(StringArray::new_repeated(value, rows)))
    }

    /// Values for a [`Kind::Integer`] column. `None`, and a value too large, is missing.
    pub fn integers(values: impl IntoIterator<Item = impl Into<Option<u32>>>) -> Self {
        let signed = values.into_iter().map(|value| i32::try_from(value.into()?).ok());
        Self(Arc::new(signed.collect::<Int32Array>()))
    }

    /// Values for a [`Kind::Double`] column.
    pub fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self(Arc::new(Float64Array::from_iter_values(values)))
    }

    /// Values for a [`Kind::Single`] column.
    pub fn singles(values: impl IntoIterator<Item = f32>) -> Self {
        Self(Arc::new(Float32Array::from_iter_values(values)))
    }

    /// Values for a [`Kind::Flag`] column.
    pub fn flags(values: impl IntoIterator<Item = bool>) -> Self {
        Self(Arc::new(values.into_iter().map(Some).collect::<BooleanArray>()))
    }
}

/// Writes one Parquet file.
pub struct ParquetWriter {
    path: PathBuf,
    schema: SchemaRef,
    writer: RowGroupWriter,
    /// The rows of the next row group.
    batches: Vec<RecordBatch>,
    row_count: usize,
}

impl ParquetWriter {
    /// Creates a file with these columns.
    pub fn create(path: &Path, columns: &[(&str, Kind)]) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_data_page_size_limit(MAX_PAGE_BYTES)
            .set_data_page_row_count_limit(MAX_GROUP_ROWS);
        let mut fields = Vec::new();
        for &(name, kind) in columns {
            properties = match kind {
                Kind::Label => properties.set_column_dictionary_enabled(name.into(), true),
                Kind::Double | Kind::Single => {
                    properties.set_column_encoding(name.into(), Encoding::BYTE_STREAM_SPLIT)
                }
                Kind::Text | Kind::Integer | Kind::Flag => properties,
            };
            let data_type = match kind {
                Kind::Label | Kind::Text => DataType::Utf8,
                Kind::Integer => DataType::Int32,
                Kind::Double => DataType::Float64,
                Kind::Single => DataType::Float32,
                Kind::Flag => DataType::Boolean,
            };
            fields.push(Field::new(name, data_type, kind == Kind::Integer));
        }
        let schema = Arc::new(Schema::new(fields));
        let writer = RowGroupWriter::create(path, schema.clone(), properties.build())?;
        Ok(Self { path: path.into(), schema, writer, batches: Vec::new(), row_count: 0 })
    }

    /// Appends rows, given as one [`Column`] for each column of the file.
    pub fn write(&mut self, columns: impl IntoIterator<Item = Column>) -> Result<()> {
        let arrays = columns.into_iter().map(|column| column.0).collect();
        let mut batch = RecordBatch::try_new(self.schema.clone(), arrays)
            .map_err(ErrorKind::Arrow)
            .in_file(&self.path)?;
        while batch.num_rows() > 0 {
            let row_count = batch.num_rows().min(MAX_GROUP_ROWS - self.row_count);
            self.batches.push(batch.slice(0, row_count));
            self.row_count += row_count;
            batch = batch.slice(row_count, batch.num_rows() - row_count);
            if self.row_count == MAX_GROUP_ROWS || self.batches.len() == MAX_GROUP_BATCHES {
                self.row_count = 0;
                self.writer.write_group(std::mem::take(&mut self.batches))?;
            }
        }
        Ok(())
    }

    /// Writes the footer, without which the file cannot be read.
    pub fn finish(mut self) -> Result<()> {
        self.writer.write_group(self.batches)?;
        self.writer.finish()
    }
}
