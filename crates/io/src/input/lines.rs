//! Text, a line at a time or in blocks of whole lines that are parsed in parallel.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use locuskit_core_types::Region;
use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use super::index::RegionIndex;
use super::{BUFFER_BYTES, ByteStream};
use crate::{Error, ErrorKind, InFile, Result};

/// The longest line read: 500 bytes for each of 500,000 samples.
pub const MAX_LINE_BYTES: usize = 256 << 20;
/// Small enough to be still in the cache when it is parsed.
const BLOCK_BYTES: usize = 256 << 10;

/// One line, without its LF or CRLF.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The file.
    pub path: &'a Path,
    /// The line's number, from 1; `None` after seeking by index.
    pub number: Option<u64>,
    /// The line.
    pub bytes: &'a [u8],
}

impl<'a> Line<'a> {
    fn new(path: &'a Path, number: Option<u64>, bytes: &'a [u8]) -> Self {
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        Self { path, number, bytes: bytes.strip_suffix(b"\r").unwrap_or(bytes) }
    }

    /// An error on this line. Where the line's number is unknown, its start is quoted.
    pub fn error(&self, kind: ErrorKind) -> Error {
        let error = Error::from_kind(self.path, kind);
        match self.number {
            Some(number) => error.with_line(number),
            None => error.with_record(self.describe_location()),
        }
    }

    /// The line's location, for messages.
    pub fn describe_location(&self) -> String {
        match self.number {
            Some(number) => format!("line {number}"),
            None => {
                let start = String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(40)]);
                format!("the line that starts {start:?}")
            }
        }
    }

    /// The line as UTF-8.
    pub fn text(&self) -> Result<&'a str> {
        str::from_utf8(self.bytes).map_err(|_| self.error(ErrorKind::NotUtf8))
    }
}

/// Consecutive complete lines.
#[derive(Clone, Copy, Debug)]
pub struct LineBlock<'a> {
    /// The file.
    pub path: &'a Path,
    /// The number of the first line; `None` after seeking by index.
    pub first_line: Option<u64>,
    /// The lines with their ends. The last line of a file may have none.
    pub bytes: &'a [u8],
}

impl<'a> LineBlock<'a> {
    /// Each line, blank ones too.
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let Self { path, first_line, mut bytes } = *self;
        (0..).map_while(move |index| {
            let line =
                bytes.split_off(..find_line_end(bytes, 0)).filter(|line| !line.is_empty())?;
            Some(Line::new(path, first_line.map(|first| first + index), line))
        })
    }
}

/// The end of the line that holds `from`, past its LF.
fn find_line_end(bytes: &[u8], from: usize) -> usize {
    let newline = bytes.get(from..).and_then(|rest| memchr(b'\n', rest));
    newline.map_or(bytes.len(), |offset| from + offset + 1)
}

/// `bytes[start..complete_end]` holds unread lines, and `bytes[complete_end..end]` starts the next.
#[derive(Default)]
struct LineBuffer {
    bytes: Vec<u8>,
    start: usize,
    complete_end: usize,
    end: usize,
}

impl LineBuffer {
    fn lines(&self) -> &[u8] {
        &self.bytes[self.start..self.complete_end]
    }

    /// Takes about `size` more bytes, to follow the unfinished line of `previous`.
    fn fill(&mut self, previous: &Self, stream: &mut ByteStream, size: usize) -> io::Result<()> {
        let unfinished = &previous.bytes[previous.complete_end..previous.end];
        self.bytes.resize(self.bytes.len().max(unfinished.len()), 0);
        self.bytes[..unfinished.len()].copy_from_slice(unfinished);
        (self.start, self.complete_end, self.end) = (0, 0, unfinished.len());
        while self.complete_end == 0 {
            if self.end > MAX_LINE_BYTES {
                return Err(io::Error::from(ErrorKind::LimitExceeded(
                    "a line is longer than the limit of 256 MiB".into(),
                )));
            }
            let (searched, target_end) = (self.end, self.end + size);
            self.bytes.resize(self.bytes.len().max(target_end), 0);
            while self.end < target_end {
                match stream.read(&mut self.bytes[self.end..target_end]) {
                    Ok(0) => {
                        self.complete_end = self.end;
                        return Ok(());
                    }
                    Ok(length) => self.end += length,
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    Err(cause) => return Err(cause),
                }
            }
            self.complete_end = memrchr(b'\n', &self.bytes[searched..target_end])
                .map_or(0, |offset| searched + offset + 1);
        }
        Ok(())
    }
}

/// Reads a header line by line, and then the rest in parallel.
pub struct LineReader {
    path: PathBuf,
    stream: ByteStream,
    current: LineBuffer,
    next_buffer: LineBuffer,
    next_number: Option<u64>,
}

impl LineReader {
    /// Opens a file as [`open`](super::open) does.
    pub fn open(path: &Path) -> Result<Self> {
        let (stream, next_number) = (super::open_stream(path)?, Some(1));
        let (current, next_buffer) = Default::default();
        let mut reader = Self { path: path.into(), stream, current, next_buffer, next_number };
        // A file with CR line endings is one long line, which could parse as a comment or one row.
        if let Some(line) = reader.peek_line()?
            && line.text().is_ok_and(|text| text.trim_end().contains('\r') && !text.contains('\0'))
        {
            return Err(line.error(ErrorKind::CarriageReturnLineEndings));
        }
        Ok(reader)
    }

    /// The next line, blank or not, without consuming it.
    pub fn peek_line(&mut self) -> Result<Option<Line<'_>>> {
        let length = self.peek_line_length()?;
        let bytes = &self.current.lines()[..length];
        Ok((length > 0).then(|| Line::new(&self.path, self.next_number, bytes)))
    }

    /// The next line, blank or not.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        let (length, number) = (self.peek_line_length()?, self.next_number);
        self.next_number = number.map(|number| number + 1);
        self.current.start += length;
        let bytes = &self.current.bytes[self.current.start - length..self.current.start];
        Ok((length > 0).then(|| Line::new(&self.path, number, bytes)))
    }

    fn peek_line_length(&mut self) -> Result<usize> {
        if self.current.lines().is_empty() {
            self.next_buffer
                .fill(&self.current, &mut self.stream, BUFFER_BYTES)
                .in_file(&self.path)?;
            std::mem::swap(&mut self.current, &mut self.next_buffer);
        }
        Ok(find_line_end(self.current.lines(), 0))
    }

    /// If the file has a tabix or CSI index, restricts reading to the lines in or near `regions`,
    /// each once, and returns true. Call it after reading the header; the caller still filters.
    pub fn restrict_to_regions(&mut self, regions: &[Region]) -> Result<bool> {
        let index = RegionIndex::read_for(&self.path)?.filter(|index| !index.names.is_empty());
        let Some(index) = index else { return Ok(false) };
        self.stream = Box::new(index.read(&self.path, regions)?);
        (self.current, self.next_number) = (LineBuffer::default(), None);
        Ok(true)
    }

    /// Parses the remaining lines in parallel blocks, and passes the results to `sink` in order.
    ///
    /// The next blocks are read and inflated meanwhile. Where blocks end depends on the number
    /// of threads, but the error returned is that of the first block to fail.
    pub fn map_blocks<T: Send>(
        self,
        parse: impl Fn(LineBlock<'_>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let Self { path, mut stream, mut current, mut next_buffer, mut next_number } = self;
        let threads = rayon::current_num_threads();
        let full_size = if threads == 1 { BLOCK_BYTES } else { BLOCK_BYTES * 8 * threads.min(32) };
        // The buffer size doubles up to `full_size`, so small files allocate little.
        let mut size = BUFFER_BYTES;
        loop {
            let mut refill = || next_buffer.fill(&current, &mut stream, size).in_file(&path);
            let mut parse_all = || {
                let blocks =
                    split_into_blocks(&path, current.lines(), &mut next_number, threads > 1);
                match threads {
                    1 => blocks.into_iter().map(&parse).collect::<Vec<_>>(),
                    _ => blocks.into_par_iter().map(&parse).collect(),
                }
            };
            let (parsed, refilled) =
                if threads == 1 { (parse_all(), refill()) } else { rayon::join(parse_all, refill) };
            for result in parsed {
                sink(result?)?;
            }
            refilled?;
            std::mem::swap(&mut current, &mut next_buffer);
            if current.lines().is_empty() {
                return Ok(());
            }
            size = full_size.min(size * 2);
        }
    }
}

/// Splits complete lines into blocks (one, unless `should_split`) and assigns line numbers.
fn split_into_blocks<'a>(
    path: &'a Path,
    mut bytes: &'a [u8],
    next: &mut Option<u64>,
    should_split: bool,
) -> Vec<LineBlock<'a>> {
    let mut blocks = Vec::new();
    while !bytes.is_empty() {
        let end = if should_split { find_line_end(bytes, BLOCK_BYTES) } else { bytes.len() };
        let (block, rest) = bytes.split_at(end);
        blocks.push(LineBlock { path, first_line: *next, bytes: block });
        *next = next.map(|first| first + memchr_iter(b'\n', block).count() as u64);
        bytes = rest;
    }
    blocks
}
