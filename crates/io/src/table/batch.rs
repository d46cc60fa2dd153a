//! Rows of a table, whichever way it is stored.

use std::fmt::Display;
use std::path::Path;

#[cfg(feature = "parquet")]
use arrow_array::RecordBatch;

#[cfg(feature = "parquet")]
use super::parquet::DecodedColumn;
use super::split::{SplitBlock, line_error};
use crate::number::{self, ParsedNumber};
use crate::{Error, ErrorKind, Result};

enum BatchData<'a> {
    Text(SplitBlock<'a>),
    #[cfg(feature = "parquet")]
    Parquet {
        columns: Vec<Option<DecodedColumn>>,
        first_row: u64,
    },
}

/// Some consecutive rows of a table.
pub struct Batch<'a> {
    path: &'a Path,
    names: &'a [String],
    len: usize,
    cells: BatchData<'a>,
}

impl<'a> Batch<'a> {
    pub(super) fn from_text(path: &'a Path, names: &'a [String], fields: SplitBlock<'a>) -> Self {
        Self { path, names, len: fields.len(), cells: BatchData::Text(fields) }
    }

    /// `batch` holds the table's columns `requested`.
    #[cfg(feature = "parquet")]
    pub(super) fn from_parquet(
        path: &'a Path,
        names: &'a [String],
        requested: &[usize],
        batch: &RecordBatch,
        first_row: u64,
    ) -> Result<Self> {
        let mut columns: Vec<_> = names.iter().map(|_| None).collect();
        for (&column, array) in requested.iter().zip(batch.columns()) {
            columns[column] = Some(DecodedColumn::new(array).ok_or_else(|| {
                let (name, kind) = (&names[column], array.data_type());
                Error::from_kind(
                    path,
                    ErrorKind::UnsupportedFormat(format!(
                        "column {name} holds {kind}, not text or numbers"
                    )),
                )
            })?);
        }
        Ok(Self {
            path,
            names,
            len: batch.num_rows(),
            cells: BatchData::Parquet { columns, first_row },
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rows, in file order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.len).map(|index| Row { batch: self, index })
    }
}

/// One row. Its methods take a column's index in [`Table::names`](super::Table::names).
///
/// They panic on a column that was not requested when the table was read.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    batch: &'a Batch<'a>,
    index: usize,
}

impl<'a> Row<'a> {
    /// A cell as it is written, without quotes and padding.
    #[inline(always)]
    pub fn text(&self, column: usize) -> &'a str {
        match &self.batch.cells {
            BatchData::Text(fields) => fields.get(self.index, column),
            #[cfg(feature = "parquet")]
            BatchData::Parquet { columns, .. } => {
                get_decoded_column(columns, column).text(self.index)
            }
        }
    }

    /// A cell's text, unless it marks a missing value.
    #[inline(always)]
    pub fn non_missing_text(&self, column: usize) -> Option<&'a str> {
        Some(self.text(column)).filter(|text| !number::is_missing(text))
    }

    #[inline(always)]
    pub(crate) fn parse_number(&self, column: usize) -> ParsedNumber {
        match &self.batch.cells {
            BatchData::Text(fields) => {
                number::parse_number(fields.get(self.index, column), fields.decimal_comma)
            }
            #[cfg(feature = "parquet")]
            BatchData::Parquet { columns, .. } => match get_decoded_column(columns, column) {
                DecodedColumn::Numbers(values, _) if values[self.index].is_nan() => {
                    ParsedNumber::Missing
                }
                DecodedColumn::Numbers(values, _) => ParsedNumber::Number(values[self.index]),
                texts => number::parse_number(texts.text(self.index), false),
            },
        }
    }

    /// A cell's number, or NaN where it is missing. Anything else is an error.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64> {
        match self.parse_number(column) {
            ParsedNumber::Number(value) => Ok(value),
            ParsedNumber::Missing => Ok(f64::NAN),
            ParsedNumber::Formatted => Err(self.formatted_number_error(column)),
            ParsedNumber::NonNumeric => Err(self.error(column, "is not a number")),
        }
    }

    /// A cell's number, or NaN where it is missing or non-numeric, for readers that drop such rows.
    /// A number formatted for display, such as `1,234`, is still an error.
    #[inline(always)]
    pub fn number_or_nan(&self, column: usize) -> Result<f64> {
        match self.parse_number(column) {
            ParsedNumber::Number(value) => Ok(value),
            ParsedNumber::Missing | ParsedNumber::NonNumeric => Ok(f64::NAN),
            ParsedNumber::Formatted => Err(self.formatted_number_error(column)),
        }
    }

    /// A cell's unsigned integer, such as a position; `None` where it holds anything else.
    /// A number formatted for display is an error.
    #[inline]
    pub fn parse_u32(&self, column: usize) -> Result<Option<u32>> {
        if self.is_text()
            && let Some(value) = number::parse_digits(self.text(column))
        {
            return Ok(Some(value));
        }
        let value = self.number_or_nan(column)?;
        Ok(Some(value as u32).filter(|&integer| f64::from(integer) == value))
    }

    /// The row's line in a text file, or its number in a Parquet file, from 1.
    pub fn line(&self) -> u64 {
        match &self.batch.cells {
            BatchData::Text(fields) => fields.line(self.index),
            #[cfg(feature = "parquet")]
            BatchData::Parquet { first_row, .. } => first_row.saturating_add(self.index as u64),
        }
    }

    /// A cell's location and value, such as `line 12, column SE: "-1"`.
    #[cold]
    pub fn describe(&self, column: usize) -> String {
        let unit = if self.is_text() { "line" } else { "row" };
        let cell =
            format!("column {}: {:?}", self.get_column_label(column), self.get_excerpt(column));
        match self.line() {
            super::UNKNOWN_LINE.. => cell,
            line => format!("{unit} {line}, {cell}"),
        }
    }

    /// An [`ErrorKind::InvalidCell`] with the row's location.
    #[cold]
    pub fn error(&self, column: usize, problem: impl Display) -> Error {
        let kind = ErrorKind::InvalidCell {
            column: self.get_column_label(column),
            value: self.get_excerpt(column),
            problem: problem.to_string(),
        };
        if self.is_text() {
            line_error(self.batch.path, self.line(), kind)
        } else {
            Error::from_kind(self.batch.path, kind).with_record(format!("row {}", self.line()))
        }
    }

    #[inline(always)]
    fn is_text(&self) -> bool {
        matches!(self.batch.cells, BatchData::Text(_))
    }

    fn get_column_label(&self, column: usize) -> String {
        match self.batch.names[column].as_str() {
            "" => (column + 1).to_string(),
            name => name.into(),
        }
    }

    fn get_excerpt(&self, column: usize) -> String {
        self.text(column).chars().take(60).collect()
    }

    #[cold]
    fn formatted_number_error(&self, column: usize) -> Error {
        let problem = "is not a plain number; write numbers with a decimal point, \
                     and without thousands separators, brackets or percent signs";
        self.error(column, problem)
    }
}

#[cfg(feature = "parquet")]
#[inline]
fn get_decoded_column(columns: &[Option<DecodedColumn>], column: usize) -> &DecodedColumn {
    columns[column].as_ref().expect("only the columns that were requested are decoded")
}
