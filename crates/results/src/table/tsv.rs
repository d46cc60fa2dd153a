//! Our TSV files: fields separated by tabs and quoted as in CSV, with the header on line 1.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use csv::StringRecord;
use locuskit_io::InFile;
use memchr::memchr_iter;

use super::{ColumnSchema, RawCell, match_columns};
use crate::{Error, Result, RowError, RowLocation};

/// The minimum size of a block, other than the last.
const BLOCK_BYTES: usize = 1 << 17;

/// Whole records, as bytes.
pub(super) struct TsvBlock {
    bytes: Vec<u8>,
    first_line: u64,
}

/// Splits a file into blocks at record boundaries.
pub(super) struct BlockReader<'p> {
    path: &'p Path,
    file: BufReader<File>,
    next_line: u64,
}

impl BlockReader<'_> {
    /// Reads `min_bytes`, and then up to the end of the record. The block is empty at end of file.
    fn read_block(&mut self, min_bytes: usize) -> Result<TsvBlock> {
        let mut bytes = Vec::with_capacity(min_bytes + 1024);
        self.file.by_ref().take(min_bytes as u64).read_to_end(&mut bytes).in_file(self.path)?;
        // Quotes come in pairs within a record, so a line feed after an odd count is inside a field.
        let (mut quote_count, mut counted_bytes) = (0, 0);
        while self.file.read_until(b'\n', &mut bytes).in_file(self.path)? > 0 {
            quote_count += memchr_iter(b'"', &bytes[counted_bytes..]).count();
            counted_bytes = bytes.len();
            if quote_count.is_multiple_of(2) {
                break;
            }
        }
        let first_line = self.next_line;
        self.next_line += memchr_iter(b'\n', &bytes).count() as u64;
        Ok(TsvBlock { bytes, first_line })
    }

    /// Reads up to `block_count` blocks; none at end of file.
    pub fn read_blocks(&mut self, block_count: usize) -> Result<Vec<TsvBlock>> {
        let mut blocks = Vec::new();
        while blocks.len() < block_count {
            let block = self.read_block(BLOCK_BYTES)?;
            if block.bytes.is_empty() {
                break;
            }
            blocks.push(block);
        }
        Ok(blocks)
    }
}

/// The positions of the requested columns in a file.
pub(super) struct TsvLayout<'p> {
    path: &'p Path,
    field_count: usize,
    field_indices: Vec<Option<usize>>,
}

fn create_csv_reader(bytes: &[u8]) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(b'\t').has_headers(false).flexible(true).from_reader(bytes)
}

fn locate_error(path: &Path, line: u64, source: RowError) -> Error {
    Error::Row { path: path.into(), location: RowLocation::Line(line), source: source.into() }
}

/// Opens a file, and finds `columns` in its header.
pub(super) fn open<'p>(
    path: &'p Path,
    columns: &[ColumnSchema],
) -> Result<(TsvLayout<'p>, BlockReader<'p>)> {
    let file = BufReader::new(File::open(path).in_file(path)?);
    let (mut blocks, mut header) = (BlockReader { path, file, next_line: 1 }, StringRecord::new());
    create_csv_reader(&blocks.read_block(0)?.bytes)
        .read_record(&mut header)
        .map_err(|source| locate_error(path, 1, source.into()))?;
    let field_indices =
        match_columns(path, columns, |name| header.iter().position(|field| field == name))?;
    Ok((TsvLayout { path, field_count: header.len(), field_indices }, blocks))
}

impl TsvLayout<'_> {
    /// Splits the records of `block` into fields.
    pub fn decode(&self, block: &TsvBlock) -> Result<TsvCells> {
        let (mut reader, mut record) = (create_csv_reader(&block.bytes), StringRecord::new());
        let max_row_count = 1 + memchr_iter(b'\n', &block.bytes).count();
        let mut cells = TsvCells {
            text: String::with_capacity(block.bytes.len()),
            spans: Vec::with_capacity(max_row_count * self.field_indices.len()),
            column_count: self.field_indices.len(),
            lines: Vec::with_capacity(max_row_count),
        };
        loop {
            let line = block.first_line + reader.position().line() - 1;
            match reader.read_record(&mut record) {
                Ok(false) => return Ok(cells),
                Ok(true) if record.len() == self.field_count => {}
                Ok(true) => {
                    let source =
                        RowError::FieldCount { found: record.len(), expected: self.field_count };
                    return Err(locate_error(self.path, line, source));
                }
                Err(source) => return Err(locate_error(self.path, line, source.into())),
            }
            let offset = cells.text.len();
            cells.text.push_str(record.as_slice());
            cells.spans.extend(self.field_indices.iter().map(|&index| {
                let span = index.and_then(|index| record.range(index));
                span.map_or(ABSENT, |span| offset + span.start..offset + span.end)
            }));
            cells.lines.push(line);
        }
    }
}

/// The span of a cell whose column the file lacks. It is out of bounds of any text.
const ABSENT: Range<usize> = usize::MAX..usize::MAX;

/// The requested fields of one block.
pub(super) struct TsvCells {
    text: String,
    /// The range of each cell in `text`, row by row.
    spans: Vec<Range<usize>>,
    column_count: usize,
    /// The line on which each row starts.
    lines: Vec<u64>,
}

impl TsvCells {
    pub fn count_rows(&self) -> usize {
        self.lines.len()
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> RawCell<'_> {
        let span = self.spans[row * self.column_count + column].clone();
        self.text.get(span).map_or(RawCell::Null, RawCell::Field)
    }

    pub fn locate(&self, row: usize) -> RowLocation {
        RowLocation::Line(self.lines[row])
    }
}
