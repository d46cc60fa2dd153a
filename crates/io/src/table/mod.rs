//! Any table, text or Parquet, by column name.
//!
//! Text may be compressed, and divided by tabs, commas, semicolons, bars or runs of spaces. Quotes,
//! CRLF, blank rows, comments and titles above the header, R's row names and decimal commas need no
//! options. A directory is read as the concatenation of its Parquet files.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("pips.csv");
//! use locuskit_io::table::Table;
//!
//! std::fs::write(&path, "My results\nSNP;PIP\nrs1;0,25\nrs2;0,75\n")?;
//! let table = Table::open(&path)?;
//! let id = table.require_column(&["variant_id", "snp"])?;
//! let pip = table.require_column(&["pip"])?;
//! let rows = table.map_rows(&[id, pip], |row| Ok((row.text(id).to_owned(), row.number(pip)?)))?;
//! assert_eq!(rows[1], ("rs2".to_owned(), 0.75));
//! # Ok(()) }
//! ```

#[cfg(feature = "arrow2")]
pub mod arrow2;
mod batch;
mod header;
#[cfg(feature = "parquet")]
mod parquet;
mod split;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

#[cfg(feature = "parquet")]
use arrow_array::RecordBatch;
use locuskit_core_types::Region;

pub use self::batch::{Batch, Row};
use self::header::TextHeader;
#[cfg(feature = "parquet")]
use self::parquet::{ParquetFile, RowGroup, scan_parquet, sort_and_deduplicate};
use self::split::{Dialect, SplitBlock};
use crate::field::normalise_column_name;
use crate::input::{self, LineBlock, LineReader};
pub use crate::number::is_missing;
use crate::{Count, Error, ErrorKind, InFile, Result, Tally};

/// Lines read after seeking by index are numbered from here. These numbers are never shown.
pub(crate) const UNKNOWN_LINE: u64 = 1 << 62;

struct TextSource {
    dialect: Dialect,
    /// The rows that were read along with the header, and the line of the first.
    start: String,
    start_line: u64,
    rest: LineReader,
}

enum TableSource {
    Text(Box<TextSource>),
    #[cfg(feature = "parquet")]
    Parquet(Vec<ParquetFile>),
}

/// A table whose header has been read.
pub struct Table {
    path: PathBuf,
    names: Vec<String>,
    /// Each name [`normalise_column_name`], computed on the first lookup.
    normalised_names: OnceLock<Vec<String>>,
    has_header: bool,
    preamble: Vec<String>,
    source: TableSource,
}

impl Table {
    /// Opens a table. Where the first row is like the others, there is no header and the columns
    /// are named `1`, `2` and so on.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with_header_policy(path, false)
    }

    /// Opens a table that must have a header, which may hold numbers, as sample IDs can be.
    pub fn open_labelled(path: &Path) -> Result<Self> {
        Self::open_with_header_policy(path, true)
    }

    fn open_with_header_policy(path: &Path, labelled: bool) -> Result<Self> {
        if is_parquet(path)? {
            return Self::open_parquet(path);
        }
        let mut rest = LineReader::open(path)?;
        let mut prefix = header::read_start(&mut rest)?;
        let TextHeader { dialect, names, preamble, body_offset } =
            TextHeader::new(&prefix, labelled, path)?;
        let start = prefix.split_off(body_offset);
        let start_line = 1 + prefix.matches('\n').count() as u64;
        let numbers = || (1..=dialect.columns).map(|number| number.to_string()).collect();
        Ok(Self {
            path: path.into(),
            normalised_names: OnceLock::new(),
            has_header: names.is_some(),
            names: names.unwrap_or_else(numbers),
            preamble,
            source: TableSource::Text(Box::new(TextSource { dialect, start, start_line, rest })),
        })
    }

    #[cfg(feature = "parquet")]
    fn open_parquet(path: &Path) -> Result<Self> {
        let files = ParquetFile::open_all(path)?;
        Ok(Self {
            path: path.into(),
            names: files[0].names(),
            normalised_names: OnceLock::new(),
            has_header: true,
            preamble: Vec::new(),
            source: TableSource::Parquet(files),
        })
    }

    #[cfg(not(feature = "parquet"))]
    fn open_parquet(path: &Path) -> Result<Self> {
        Err(Error::from_kind(path, ErrorKind::FeatureDisabled("parquet")))
    }

    /// The file or directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The columns' names as they are written. A column of row names may have an empty one.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether the file names its columns.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// The comments and titles above the header.
    pub fn preamble(&self) -> &[String] {
        &self.preamble
    }

    /// The storage format, such as `tab-separated text`.
    pub fn describe_storage(&self) -> String {
        match &self.source {
            #[cfg(feature = "parquet")]
            TableSource::Parquet(files) if files.len() > 1 => {
                format!("{} Parquet files", files.len())
            }
            #[cfg(feature = "parquet")]
            TableSource::Parquet(_) => "Parquet".into(),
            TableSource::Text(text) => {
                let commas = if text.dialect.decimal_comma { " with decimal commas" } else { "" };
                format!("{}-separated text{commas}", text.dialect.separator.name())
            }
        }
    }

    /// The column with the first of `names` that the table has. See [`normalise_column_name`].
    pub fn find_column(&self, names: &[&str]) -> Option<usize> {
        let normalised = self
            .normalised_names
            .get_or_init(|| self.names.iter().map(|name| normalise_column_name(name)).collect());
        names
            .iter()
            .map(|name| normalise_column_name(name))
            .find_map(|name| normalised.iter().position(|n| *n == name))
    }

    /// As [`find_column`](Self::find_column), but it is an error if there is no such column, or
    /// there are two.
    pub fn require_column(&self, names: &[&str]) -> Result<usize> {
        let column = self.find_column(names).ok_or_else(|| {
            self.error(ErrorKind::MissingColumn(format!(
                "there is no column {}; {}",
                names.join(" or "),
                self.describe_columns()
            )))
        })?;
        self.check_unique(column)?;
        Ok(column)
    }

    pub(crate) fn check_unique(&self, column: usize) -> Result<()> {
        let name = &self.names[column];
        match self.names.iter().filter(|other| *other == name).count() {
            1 => Ok(()),
            count => Err(self.error(ErrorKind::DuplicateColumn { name: name.clone(), count })),
        }
    }

    /// The column names, for messages.
    pub fn describe_columns(&self) -> String {
        if !self.has_header {
            return format!("the file has {} columns and no header", self.names.len());
        }
        let ellipsis = if self.names.len() > 24 { ", ..." } else { "" };
        let shorten = |name: &String| name.chars().take(40).collect::<String>();
        let names: Vec<_> = self.names.iter().take(24).map(shorten).collect();
        format!("the columns are {}{ellipsis}", names.join(", "))
    }

    pub(crate) fn error(&self, kind: impl Into<ErrorKind>) -> Error {
        Error::from_kind(&self.path, kind)
    }

    /// The text of `columns` in a few of the first rows, without consuming them.
    pub fn preview(&self, columns: &[usize]) -> Result<Vec<Vec<String>>> {
        self.map_preview(columns, |row| {
            columns.iter().map(|&index| row.text(index).into()).collect()
        })
    }

    /// Runs `parse` on the rows of [`preview`](Self::preview). Only `columns` can be read.
    pub(crate) fn map_preview<T>(
        &self,
        #[cfg_attr(not(feature = "parquet"), expect(unused_variables))] columns: &[usize],
        parse: impl Fn(Row<'_>) -> T,
    ) -> Result<Vec<T>> {
        let parse_rows = |batch: Batch<'_>| batch.rows().take(100).map(&parse).collect();
        match &self.source {
            TableSource::Text(text) => {
                let fields = SplitBlock::new(text.first_block(&self.path), text.dialect)?;
                Ok(parse_rows(Batch::from_text(&self.path, &self.names, fields)))
            }
            #[cfg(feature = "parquet")]
            TableSource::Parquet(files) => {
                let requested = sort_and_deduplicate(columns);
                let Some(group) = files.iter().flat_map(ParquetFile::row_groups).next() else {
                    return Ok(Vec::new());
                };
                let Some(batch) = group.batches(&requested)?.next() else { return Ok(Vec::new()) };
                Ok(parse_rows(Batch::from_parquet(
                    &self.path,
                    &self.names,
                    &requested,
                    &batch?,
                    1,
                )?))
            }
        }
    }

    /// If the file has a tabix or CSI index, restricts reading to the rows in or near `regions`,
    /// and returns true. The caller still filters.
    pub fn restrict_to_regions(&mut self, regions: &[Region]) -> Result<bool> {
        match &mut self.source {
            TableSource::Text(text) => {
                let is_restricted = text.rest.restrict_to_regions(regions)?;
                if is_restricted {
                    text.start.clear();
                }
                Ok(is_restricted)
            }
            #[cfg(feature = "parquet")]
            TableSource::Parquet(_) => Ok(false),
        }
    }

    /// Runs `parse` on batches of rows in parallel, and passes the results to `sink` in file order.
    /// Only `columns` can be read. Where batches end depends on the number of threads.
    pub fn scan<T: Send>(
        self,
        columns: &[usize],
        parse: impl Fn(&Batch<'_>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        // Results are passed by their index in `pending`, so the parallel code is compiled once for
        // all types.
        let pending = Mutex::new(Vec::new());
        let pending = || pending.lock().unwrap_or_else(PoisonError::into_inner);
        let parse = |batch: &Batch<'_>| {
            let (result, mut pending) = (parse(batch)?, pending());
            pending.push(Some(result));
            Ok(pending.len() - 1)
        };
        self.scan_by_index(columns, &parse, &mut |index| {
            let result = pending()[index].take();
            sink(result.expect("each index is consumed once"))
        })
    }

    fn scan_by_index(
        self,
        #[cfg_attr(not(feature = "parquet"), expect(unused_variables))] columns: &[usize],
        parse: &(dyn Fn(&Batch<'_>) -> Result<usize> + Sync),
        sink: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let Self { path, names, source, .. } = self;
        match source {
            TableSource::Text(text) => {
                let dialect = text.dialect;
                let parse = |block: LineBlock<'_>| {
                    parse(&Batch::from_text(&path, &names, SplitBlock::new(block, dialect)?))
                };
                sink(parse(text.first_block(&path))?)?;
                text.rest.map_blocks(parse, sink)
            }
            #[cfg(feature = "parquet")]
            TableSource::Parquet(files) => {
                let requested = sort_and_deduplicate(columns);
                let parse = |group: &RowGroup<'_>, batch: RecordBatch, first_row| {
                    parse(&Batch::from_parquet(
                        &group.file.path,
                        &names,
                        &requested,
                        &batch,
                        first_row,
                    )?)
                };
                scan_parquet(&files, &requested, parse, sink)
            }
        }
    }

    /// Runs `parse` on each row in parallel, and returns the results in file order.
    pub fn map_rows<T: Send>(
        self,
        columns: &[usize],
        parse: impl Fn(Row<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let parse = |batch: &Batch<'_>| batch.rows().map(&parse).collect::<Result<Vec<_>>>();
        self.scan(columns, parse, |rows| {
            all.extend(rows);
            Ok(())
        })?;
        Ok(all)
    }

    /// As [`scan`](Self::scan) for a Parquet table, on Arrow batches that hold `columns` in the
    /// file's order. Text is always `Utf8`.
    #[cfg(feature = "parquet")]
    pub fn scan_arrow<T: Send>(
        self,
        columns: &[usize],
        parse: impl Fn(RecordBatch) -> Result<T> + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let TableSource::Parquet(files) = &self.source else {
            return Err(
                self.error(ErrorKind::UnsupportedFormat("this is not a Parquet file".into()))
            );
        };
        scan_parquet(files, &sort_and_deduplicate(columns), |_, batch, _| parse(batch), sink)
    }
}

impl TextSource {
    fn first_block<'a>(&'a self, path: &'a Path) -> LineBlock<'a> {
        LineBlock { path, first_line: Some(self.start_line), bytes: self.start.as_bytes() }
    }
}

/// Whether the path is a Parquet file or a directory. A pipe is not read, and is treated as text.
pub(crate) fn is_parquet(path: &Path) -> Result<bool> {
    let magic =
        || File::open(path).and_then(|mut file| input::read_up_to(&mut file, 5)).in_file(path);
    Ok(path.is_dir() || (path.is_file() && input::is_parquet_start(&magic()?)))
}

/// Returns an error if rows were dropped and `usable` is 0, which indicates a wrong column mapping.
pub(crate) fn check_usable_rows(path: &Path, usable: usize, dropped: &Tally) -> Result<()> {
    match dropped.0.iter().max_by_key(|(_, count)| count.count).filter(|_| usable == 0) {
        Some((reason, Count { first, .. })) => {
            Err(Error::from_kind(path, ErrorKind::NoUsableRows { reason, first: first.clone() }))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
pub(crate) mod tests;
