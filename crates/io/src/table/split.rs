//! Splits lines of text into fields.
//!
//! Most blocks are regular: no quotes, no blank rows, the same number of separators on each line.
//! Those are only indexed, 64 bytes at a time. Any other block is rewritten line by line into a
//! regular one, so that one representation serves both.

use std::borrow::Cow;
use std::path::Path;

use csv_core::{ReadFieldResult, Terminator};

use super::UNKNOWN_LINE;
use crate::input::LineBlock;
use crate::{Error, ErrorKind, Result};

/// What divides a line into fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separator {
    /// Each occurrence of this byte.
    Byte(u8),
    /// Each run of spaces and tabs.
    Spaces,
}

impl Separator {
    /// The separator's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Byte(b'\t') => "tab",
            Self::Byte(b',') => "comma",
            Self::Byte(b';') => "semicolon",
            Self::Byte(_) => "bar",
            Self::Spaces => "space",
        }
    }
}

/// Splits lines at a separator. `csv_core` parses one quoted field at a time, because its records
/// allow neither padding before a quote nor runs of spaces as a separator.
pub(crate) struct LineSplitter {
    separator: Separator,
    /// Built at the first field that needs it.
    csv: Option<csv_core::Reader>,
    unquoted: Vec<u8>,
}

impl LineSplitter {
    pub fn new(separator: Separator) -> Self {
        Self { separator, csv: None, unquoted: Vec::new() }
    }

    /// Calls `visit` on each field of the line, without its quotes and padding.
    /// Returns false if a quote is not closed.
    pub fn split(&mut self, line: &str, mut visit: impl FnMut(&str)) -> bool {
        let is_spaced = self.separator == Separator::Spaces;
        let [first, second] = match self.separator {
            Separator::Byte(separator) => [separator; 2],
            Separator::Spaces => *b" \t",
        };
        let mut rest = line.trim_end_matches('\r');
        loop {
            let is_padding = |&byte: &u8| byte == b' ' || (is_spaced && byte == b'\t');
            rest = &rest[rest.bytes().take_while(is_padding).count()..];
            if is_spaced && rest.is_empty() {
                return true;
            }
            let (end, text) = if rest.starts_with('"') {
                let Some(field) = self.unquote(rest, [first, second]) else { return false };
                field
            } else {
                let end = if is_spaced {
                    rest.bytes().position(|byte| byte == b' ' || byte == b'\t')
                } else {
                    rest.bytes().position(|byte| byte == first)
                };
                let end = end.unwrap_or(rest.len());
                (end, &rest[..end])
            };
            visit(text.trim_ascii_end());
            let Some(after) = rest.get(end + 1..) else { return true };
            rest = after;
        }
    }

    /// The fields of a line; none if a quote is not closed.
    pub fn collect_fields(&mut self, line: &str) -> Vec<String> {
        let mut fields = Vec::new();
        let is_closed = self.split(line, |field| fields.push(field.to_owned()));
        if is_closed { fields } else { Vec::new() }
    }

    /// The end and text of the quoted field that starts `rest`; `None` if it is not closed.
    #[inline]
    fn unquote<'a>(&'a mut self, rest: &'a str, separators: [u8; 2]) -> Option<(usize, &'a str)> {
        // Fast path: R quotes all text, and most of it has nothing to unescape.
        let length = rest[1..].bytes().position(|byte| byte == b'"' || byte == b'\t')?;
        match rest.as_bytes()[1 + length..] {
            [b'"'] => {}
            [b'"', next, ..] if separators.contains(&next) => {}
            _ => return self.unescape(rest, separators),
        }
        Some((length + 2, rest[1..=length].trim_ascii_start()))
    }

    fn unescape<'a>(&'a mut self, rest: &'a str, separators: [u8; 2]) -> Option<(usize, &'a str)> {
        let csv = self.csv.get_or_insert_with(|| {
            let terminator =
                Terminator::Any(if separators[0] == separators[1] { b'\n' } else { separators[1] });
            csv_core::ReaderBuilder::new().delimiter(separators[0]).terminator(terminator).build()
        });
        if self.unquoted.len() <= rest.len() {
            self.unquoted.resize(rest.len() + 1, 0);
        }
        csv.reset();
        let (result, consumed, length) = csv.read_field(rest.as_bytes(), &mut self.unquoted);
        let end = match result {
            ReadFieldResult::Field { .. } => consumed - 1,
            // At the end of the line, a separator ends the field unless the quote is still open.
            _ => match csv.read_field(&separators[..1], &mut self.unquoted[length..]).0 {
                ReadFieldResult::Field { .. } => rest.len(),
                _ => return None,
            },
        };
        // Text that continues after its closing quote, such as `"a" or "b"`, is kept verbatim.
        let quote_count = memchr::memchr_iter(b'"', &self.unquoted[..length]).count();
        if end != length + quote_count + 2 || !rest[..end].trim_ascii_end().ends_with('"') {
            return Some((end, &rest[..end]));
        }
        // A tab separates fields in the rewritten block.
        for byte in self.unquoted[..length].iter_mut().filter(|byte| **byte == b'\t') {
            *byte = b' ';
        }
        Some((end, str::from_utf8(&self.unquoted[..length]).ok()?.trim_ascii_start()))
    }
}

/// How a text table is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub separator: Separator,
    pub decimal_comma: bool,
    /// The fields that a row must have.
    pub columns: usize,
    /// The fields of a usual row: more than `columns` where lines end in separators.
    pub stride: usize,
}

/// The fields of a block of lines.
pub(crate) struct SplitBlock<'a> {
    text: Cow<'a, str>,
    /// Where each field starts. It ends one byte before the next.
    starts: Vec<u32>,
    /// Each row's line; empty where the rows are consecutive lines.
    lines: Vec<u64>,
    first_line: u64,
    stride: usize,
    pub decimal_comma: bool,
}

impl<'a> SplitBlock<'a> {
    pub fn new(block: LineBlock<'a>, dialect: Dialect) -> Result<Self> {
        let (path, first_line) = (block.path, block.first_line.unwrap_or(UNKNOWN_LINE));
        let mut text = Cow::Borrowed(decode_utf8(block)?);
        if !text.ends_with('\n') {
            text.to_mut().push('\n');
        }
        let Dialect { stride, decimal_comma, .. } = dialect;
        let starts = index_regular(text.as_bytes(), dialect).unwrap_or_default();
        let fields = Self { text, starts, lines: Vec::new(), first_line, stride, decimal_comma };
        let is_plain_row = |row| {
            let first = fields.get(row, 0);
            !first.is_empty()
                && !first.starts_with("##")
                && (dialect.columns..stride).all(|column| fields.get(row, column).is_empty())
        };
        if !fields.starts.is_empty() && (0..fields.len()).all(is_plain_row) {
            return Ok(fields);
        }
        fields.rewrite_as_regular(dialect, path)
    }

    fn rewrite_as_regular(self, dialect: Dialect, path: &Path) -> Result<Self> {
        let mut text = String::with_capacity(self.text.len());
        let (mut starts, mut lines) = (vec![0], Vec::new());
        let mut splitter = LineSplitter::new(dialect.separator);
        for (number, line) in (self.first_line..).zip(self.text.lines()) {
            let (text_before, starts_before) = (text.len(), starts.len());
            let (mut count, mut last_filled) = (0, 0);
            let closed = splitter.split(line, |field| {
                count += 1;
                if !field.is_empty() {
                    last_filled = count;
                }
                if count <= dialect.columns {
                    text.push_str(field);
                    text.push('\t');
                    starts.push(text.len() as u32);
                }
            });
            let fits = closed && count >= dialect.columns && last_filled <= dialect.columns;
            let is_comment = line.starts_with(if fits { "##" } else { "#" });
            if is_comment || (closed && last_filled == 0) || line.trim_ascii() == "\x1a" {
                text.truncate(text_before);
                starts.truncate(starts_before);
            } else if fits {
                lines.push(number);
            } else if closed {
                return Err(field_count_error(path, number, count, dialect));
            } else {
                return Err(line_error(path, number, ErrorKind::UnclosedQuote));
            }
        }
        Ok(Self { text: text.into(), starts, lines, stride: dialect.columns, ..self })
    }

    pub fn len(&self) -> usize {
        (self.starts.len() - 1) / self.stride
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> &str {
        let offset = row * self.stride + column;
        let field = &self.text[self.starts[offset] as usize..self.starts[offset + 1] as usize - 1];
        match field.as_bytes() {
            [0..=b' ', ..] | [.., 0..=b' '] => field.trim_ascii(),
            _ => field,
        }
    }

    pub fn line(&self, row: usize) -> u64 {
        self.lines.get(row).copied().unwrap_or(self.first_line + row as u64)
    }
}

/// The error for a line with the wrong number of fields.
pub(crate) fn field_count_error(path: &Path, line: u64, count: usize, dialect: Dialect) -> Error {
    let Dialect { separator, columns, .. } = dialect;
    let kind =
        ErrorKind::FieldCount { found: count, expected: columns, separator: separator.name() };
    line_error(path, line, kind)
}

/// An error on a line, whose number is unknown after seeking by index.
pub(crate) fn line_error(path: &Path, line: u64, kind: ErrorKind) -> Error {
    Error::from_kind(path, kind).with_line((line < UNKNOWN_LINE).then_some(line))
}

/// The bytes as text, or an error at the first line that is not UTF-8.
fn decode_utf8(block: LineBlock<'_>) -> Result<&str> {
    str::from_utf8(block.bytes).map_err(|error| {
        let preceding_lines =
            memchr::memchr_iter(b'\n', &block.bytes[..error.valid_up_to()]).count();
        let line = block.first_line.unwrap_or(UNKNOWN_LINE) + preceding_lines as u64;
        line_error(block.path, line, ErrorKind::NotUtf8)
    })
}

/// Where each field starts, if the block is regular. `bytes` ends in a line feed.
fn index_regular(bytes: &[u8], dialect: Dialect) -> Option<Vec<u32>> {
    let (separator, irregular_byte) = match dialect.separator {
        Separator::Byte(separator) => (separator, b'"'),
        Separator::Spaces => (b' ', b'\t'),
    };
    if memchr::memchr2(b'"', irregular_byte, bytes).is_some() {
        return None;
    }
    let n_lines = memchr::memchr_iter(b'\n', bytes).count();
    let n_fields = n_lines.checked_mul(dialect.stride).filter(|&n| n <= bytes.len())?;
    let mut starts = vec![0; n_fields + 1 + 64];
    let mut filled = 1;
    let (chunks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for (chunk, offset) in chunks.iter().chain([&last]).zip((1..).step_by(64)) {
        let mut ends = find_field_ends(chunk, separator);
        let count = ends.count_ones() as usize;
        // Eight at a time, needed or not, so that the loop's length is easy to predict.
        let (groups, _) = starts.get_mut(filled..filled + 64)?.as_chunks_mut::<8>();
        for group in &mut groups[..count.div_ceil(8)] {
            for start in group {
                *start = offset + ends.trailing_zeros();
                ends &= ends.wrapping_sub(1);
            }
        }
        filled += count;
    }
    starts.truncate(filled);
    let ends_line = |&start: &u32| bytes[start as usize - 1] == b'\n';
    let is_empty = |pair: &[u32]| bytes[pair[0] as usize] <= b' ';
    let regular = filled == n_fields + 1
        && starts.iter().step_by(dialect.stride).skip(1).all(ends_line)
        && !(dialect.separator == Separator::Spaces && starts.windows(2).any(is_empty));
    regular.then_some(starts)
}

/// A bit for each byte that is the separator or a line feed.
#[inline]
fn find_field_ends(chunk: &[u8; 64], separator: u8) -> u64 {
    // The comparison compiles to vector instructions; the product gathers eight flags in one byte.
    let flags = chunk.map(|byte| u8::from((byte == separator) | (byte == b'\n')));
    let gather = |group: &[u8; 8]| u64::from_le_bytes(*group).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks().0.iter().fold(0, |bits, group| bits >> 8 | gather(group) & 0xff << 56)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_fields_are_unescaped_for_each_separator() {
        let (comma, tab) = (Separator::Byte(b','), Separator::Byte(b'\t'));
        for (separator, line, expected) in [
            (comma, r#"a, "b,""é""" ,"",c"#, &["a", "b,\"é\"", "", "c"][..]),
            (comma, r#""a" or "b",c"#, &[r#""a" or "b""#, "c"]),
            (comma, r#""a","#, &["a", ""]),
            (Separator::Spaces, "\"a b\"  \"c\"\t\"d\"", &["a b", "c", "d"]),
            (tab, "\"a\tb\"\t\"c\" d", &["a b", "\"c\" d"]),
            (comma, r#"a,"b"""#, &[]),
            (comma, "a,\"", &[]),
        ] {
            assert_eq!(LineSplitter::new(separator).collect_fields(line), expected, "{line}");
        }
    }
}
