//! Table schemas, and the streaming of typed rows from TSV and Parquet files.
//!
//! A file is decoded in parallel into batches, which are consumed in file order. At most two
//! chunks per thread are in memory.

mod cell;
pub(crate) mod parquet;
mod tsv;

use std::marker::PhantomData;
use std::path::Path;

use locuskit_io::output::Kind;
use locuskit_runtime::ordered::map_all;

pub(crate) use self::cell::{FromCell, RawCell, format_strand, parse_strand};
use self::parquet::ParquetCells;
use self::tsv::TsvCells;
use crate::{Error, Result, RowError, RowLocation};

/// How the reader treats a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnUsage {
    /// It is written for users, and is not decoded.
    Unread,
    /// It is a field of the row, and the file must have it.
    Required,
    /// It is a field of the row, whose value is missing if the file lacks it.
    Optional,
}

/// One column of a table.
#[derive(Clone, Copy, Debug)]
pub struct ColumnSchema {
    /// Its name in the header.
    pub name: &'static str,
    /// Its type, in a Parquet table.
    pub kind: Kind,
    /// How the reader treats it.
    pub usage: ColumnUsage,
}

/// A table of a results directory. The types in [`rows`](crate::rows) implement it.
pub trait ResultsTable {
    /// The file's name, whose extension is `tsv` or `parquet`.
    const FILE: &'static str;
    /// The columns, in the order in which they are written.
    const COLUMNS: &'static [ColumnSchema];
    /// A row, which borrows its text from the reader.
    type Row<'a>;

    /// Parses the cells of one row.
    fn parse_row(cells: RowCells<'_>) -> Result<Self::Row<'_>, RowError>;
}

/// Declares a table's file, columns and row type.
///
/// A column is `"name"`, then `as Kind` in a Parquet table, then `=> field: Type` if it is read,
/// then `where Optional` if a file may lack it.
macro_rules! declare_table {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $row:ident<$lifetime:lifetime> in $file:literal {$(
            $name:literal $(as $kind:ident)? $(=> $field:ident: $type:ty $(where $usage:ident)?)?
        ),+ $(,)?}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $row<$lifetime> {$($(
            #[doc = concat!("The column `", $name, "`.")]
            pub $field: $type,
        )?)+}

        impl $crate::ResultsTable for $row<'_> {
            const FILE: &'static str = $file;
            const COLUMNS: &'static [$crate::ColumnSchema] = &[$($crate::ColumnSchema {
                name: $name,
                kind: declare_table!(@kind $($kind)?),
                usage: declare_table!(@usage $($field $($usage)?)?),
            }),+];
            type Row<'a> = $row<'a>;

            #[inline]
            fn parse_row(mut cells: $crate::RowCells<'_>) -> Result<$row<'_>, $crate::RowError> {
                Ok($row {$($($field: cells.parse_next($name)?,)?)+})
            }
        }
    };
    (@kind) => { locuskit_io::output::Kind::Text };
    (@kind $kind:ident) => { locuskit_io::output::Kind::$kind };
    (@usage) => { $crate::ColumnUsage::Unread };
    (@usage $field:ident) => { $crate::ColumnUsage::Required };
    (@usage $field:ident $usage:ident) => { $crate::ColumnUsage::$usage };
}
pub(crate) use declare_table;

/// The decoded cells of consecutive rows. Columns are indexed among those that are read.
enum BatchCells {
    Tsv(TsvCells),
    Parquet(ParquetCells),
}

impl BatchCells {
    fn count_rows(&self) -> usize {
        match self {
            Self::Tsv(cells) => cells.count_rows(),
            Self::Parquet(cells) => cells.count_rows(),
        }
    }

    #[inline(always)]
    fn get(&self, row: usize, column: usize) -> RawCell<'_> {
        match self {
            Self::Tsv(cells) => cells.get(row, column),
            Self::Parquet(cells) => cells.get(row, column),
        }
    }

    fn locate(&self, row: usize) -> RowLocation {
        match self {
            Self::Tsv(cells) => cells.locate(row),
            Self::Parquet(cells) => cells.locate(row),
        }
    }
}

/// A cursor over the cells of one row.
pub struct RowCells<'a> {
    batch: &'a BatchCells,
    row: usize,
    next_column: usize,
}

impl<'a> RowCells<'a> {
    /// Parses the next cell, whose column is named `column`.
    #[inline(always)]
    pub(crate) fn parse_next<T: FromCell<'a>>(
        &mut self,
        column: &'static str,
    ) -> Result<T, RowError> {
        let cell = self.batch.get(self.row, self.next_column);
        self.next_column += 1;
        T::from_cell(cell).ok_or_else(|| cell.to_error(column, T::EXPECTED))
    }
}

/// Consecutive rows of the table `T`.
pub(crate) struct RowBatch<'p, T> {
    path: &'p Path,
    cells: BatchCells,
    table: PhantomData<fn() -> T>,
}

impl<T: ResultsTable> RowBatch<'_, T> {
    #[inline(always)]
    fn get_cells(&self, row: usize) -> RowCells<'_> {
        RowCells { batch: &self.cells, row, next_column: 0 }
    }

    fn locate_error(&self, row: usize, source: RowError) -> Error {
        Error::Row {
            path: self.path.into(),
            location: self.cells.locate(row),
            source: source.into(),
        }
    }

    /// Calls `visit` on each row.
    pub fn visit_rows(
        &self,
        mut visit: impl FnMut(T::Row<'_>) -> Result<(), RowError>,
    ) -> Result<()> {
        for row in 0..self.cells.count_rows() {
            let outcome = T::parse_row(self.get_cells(row)).and_then(&mut visit);
            outcome.map_err(|source| self.locate_error(row, source))?;
        }
        Ok(())
    }

    /// Folds each run of rows that agree in their first `N` columns, which hold names.
    ///
    /// `find_key` is called once per run. If it returns `None`, the run's rows are not parsed.
    pub fn fold_runs<const N: usize, K, V: Default>(
        &self,
        find_key: impl Fn([&str; N]) -> Result<Option<K>, RowError>,
        add_row: impl Fn(&mut V, T::Row<'_>) -> Result<(), RowError>,
    ) -> Result<Vec<(K, V)>> {
        let (mut runs, mut run_names, mut is_skipped) = (Vec::new(), None, false);
        for row in 0..self.cells.count_rows() {
            let mut fold_row = || {
                let (mut cells, mut names) = (self.get_cells(row), [""; N]);
                for (name, column) in names.iter_mut().zip(T::COLUMNS) {
                    *name = cells.parse_next(column.name)?;
                }
                if run_names != Some(names) {
                    let key = find_key(names)?;
                    (run_names, is_skipped) = (Some(names), key.is_none());
                    runs.extend(key.map(|key| (key, V::default())));
                }
                match runs.last_mut() {
                    Some((_, value)) if !is_skipped => {
                        add_row(value, T::parse_row(self.get_cells(row))?)
                    }
                    _ => Ok(()),
                }
            };
            fold_row().map_err(|source| self.locate_error(row, source))?;
        }
        Ok(runs)
    }
}

/// Calls `parse` in parallel on the batches of the table at `path`, and passes its results to
/// `sink` in file order. The batches do not depend on the number of threads.
pub(crate) fn scan_batches<'p, T: ResultsTable, B: Send>(
    path: &'p Path,
    parse: impl Fn(RowBatch<'p, T>) -> Result<B> + Sync,
    mut sink: impl FnMut(B) -> Result<()>,
) -> Result<()> {
    let columns = T::COLUMNS.iter().filter(|column| column.usage != ColumnUsage::Unread);
    let columns: Vec<ColumnSchema> = columns.copied().collect();
    let parse = |cells| parse(RowBatch { path, cells, table: PhantomData });
    let chunks_in_memory = 2 * rayon::current_num_threads();
    if T::FILE.ends_with(".parquet") {
        let source = parquet::ParquetSource::open(path, &columns)?;
        for groups in source.list_row_groups().chunks(chunks_in_memory) {
            let parse_group = |group| -> Result<Vec<B>> {
                source.decode(group)?.map(|cells| parse(BatchCells::Parquet(cells?))).collect()
            };
            for outputs in map_all(groups, parse_group) {
                outputs?.into_iter().try_for_each(&mut sink)?;
            }
        }
    } else {
        let (layout, mut blocks) = tsv::open(path, &columns)?;
        while let wave = blocks.read_blocks(chunks_in_memory)?
            && !wave.is_empty()
        {
            for output in map_all(&wave, |block| parse(BatchCells::Tsv(layout.decode(block)?))) {
                sink(output?)?;
            }
        }
    }
    Ok(())
}

/// For each of `columns`, the index of the file's column of that name, from `find`.
fn match_columns(
    path: &Path,
    columns: &[ColumnSchema],
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<Option<usize>>> {
    let match_column = |column: &ColumnSchema| match find(column.name) {
        None if column.usage == ColumnUsage::Required => {
            Err(Error::MissingColumn { path: path.into(), column: column.name })
        }
        index => Ok(index),
    };
    columns.iter().map(match_column).collect()
}
