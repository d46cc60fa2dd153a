//! Detects a text table's separator, header and decimal mark from its first lines.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::split::{Dialect, LineSplitter, Separator, field_count_error};
use crate::field::Field;
use crate::input::{LineReader, MAX_LINE_BYTES};
use crate::number::{implies_decimal_mark, is_missing, is_numeric, parse_digits};
use crate::variant_id::VariantRef;
use crate::{Error, ErrorKind, Result};

/// The number of lines sampled.
const SAMPLE_LINES: usize = 100;
/// Sampling stops at this many bytes once `MIN_SAMPLE_LINES` lines are read.
const SAMPLE_BYTES: usize = 1 << 17;
const MIN_SAMPLE_LINES: usize = 12;
/// Lines that start with `#` may be comments, so more of them are sampled.
const MAX_SAMPLE_LINES: usize = 1_000;
/// In order of preference, where several fit equally well.
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Spaces,
    Separator::Byte(b'|'),
];

/// A line that is not blank.
#[derive(Clone, Copy)]
struct SampledLine<'a> {
    /// The line's number, from 1.
    number: u64,
    /// Its byte offset in the text.
    offset: usize,
    text: &'a str,
}

/// Reads enough lines from `reader` to detect the dialect.
pub(crate) fn read_start(reader: &mut LineReader) -> Result<String> {
    let mut text = String::new();
    for count in 1_u64.. {
        let Some(line) = reader.next_line()? else { break };
        text.extend([line.text()?, "\n"]);
        if text.len() > MAX_LINE_BYTES * 2 || (count.is_power_of_two() && sample_lines(&text).1) {
            break;
        }
    }
    Ok(text)
}

/// The first lines that are neither blank nor `##` comments, and whether they are enough.
fn sample_lines(text: &str) -> (Vec<SampledLine<'_>>, bool) {
    let (mut lines, mut offset, mut bytes, mut uncommented_count) = (Vec::new(), 0, 0, 0);
    for (number, text) in (1..).zip(text.split_inclusive('\n')) {
        let is_blank = text.bytes().all(|byte| byte <= b' ' || b",;\"".contains(&byte));
        if !is_blank && !text.starts_with("##") {
            lines.push(SampledLine { number, offset, text: text.trim_end_matches(['\r', '\n']) });
            bytes += text.len();
            uncommented_count += usize::from(!text.starts_with('#'));
        }
        offset += text.len();
        if uncommented_count >= SAMPLE_LINES
            || (uncommented_count >= MIN_SAMPLE_LINES && bytes > SAMPLE_BYTES)
            || lines.len() >= MAX_SAMPLE_LINES
        {
            return (lines, true);
        }
    }
    (lines, false)
}

/// A text table's dialect and header.
pub(crate) struct TextHeader {
    pub dialect: Dialect,
    /// The columns' names; `None` where the table has no header.
    pub names: Option<Vec<String>>,
    /// The lines above the header.
    pub preamble: Vec<String>,
    /// The byte offset of the first row.
    pub body_offset: usize,
}

impl TextHeader {
    /// Reads the start of a file. With `labelled`, there is a header even if it holds numbers.
    pub fn new(text: &str, labelled: bool, path: &Path) -> Result<Self> {
        let (lines, _) = sample_lines(text);
        if let Some(line) = lines.iter().find(|line| line.text.contains(['\r', '\0'])) {
            let kind = if line.text.contains('\0') {
                ErrorKind::NotUtf8
            } else {
                ErrorKind::CarriageReturnLineEndings
            };
            return Err(Error::from_kind(path, kind).with_line(line.number));
        }
        let (separator, stride) = choose_separator(&lines);
        let mut splitter = LineSplitter::new(separator);
        let rows: Vec<_> = lines.iter().map(|line| splitter.collect_fields(line.text)).collect();
        let columns = rows
            .iter()
            .filter(|row| row.len() == stride)
            .map(|row| count_fields_to_last_non_empty(row));
        let columns = columns.max().unwrap_or(1).max(1);
        let cells = || rows.iter().flatten();
        let count_implying = |mark| cells().filter(|cell| implies_decimal_mark(cell, mark)).count();
        let decimal_comma = count_implying(',') > count_implying('.');
        let dialect = Dialect { separator, decimal_comma, columns, stride };

        let Some(first) = (0..rows.len()).find(|&index| !is_title(&rows[index..], dialect)) else {
            return Err(Error::from_kind(
                path,
                ErrorKind::Empty("the file is empty: it has no header and no rows".into()),
            ));
        };
        let is_data = |row: &[String]| {
            row.len() > 1 && !row[0].starts_with('#') && 2 * count_numbers(row) > row.len()
        };
        if let Some(index) = (0..first).find(|&index| is_data(&rows[index])) {
            return Err(field_count_error(path, lines[index].number, rows[index].len(), dialect));
        }
        let SampledLine { offset, .. } = lines[first];
        let preamble = text[..offset].lines().filter(|line| !line.trim().is_empty());
        let preamble = preamble.map(str::to_owned).collect();
        if !labelled && !is_header(&rows[first..], columns) {
            let is_near_header = |row: &[String]| {
                columns > 5
                    && row.len().abs_diff(columns) < 4
                    && could_be_header(row)
                    && !row[0].starts_with('#')
            };
            if let Some(index) = first.checked_sub(1).filter(|&index| is_near_header(&rows[index]))
            {
                return Err(field_count_error(
                    path,
                    lines[index].number,
                    rows[index].len(),
                    dialect,
                ));
            }
            return Ok(Self { dialect, names: None, preamble, body_offset: offset });
        }
        let mut names = rows[first].clone();
        if names.len() < columns {
            // R writes no name for its column of row names.
            names.insert(0, String::new());
        }
        if names.len() < columns || count_fields_to_last_non_empty(&names) > columns {
            return Err(field_count_error(path, lines[first].number, rows[first].len(), dialect));
        }
        names.truncate(columns);
        let body_offset = text[offset..].find('\n').map_or(text.len(), |end| offset + end + 1);
        Ok(Self { dialect, names: Some(names), preamble, body_offset })
    }
}

/// The separator under which the most lines have the same number of fields, and that number.
fn choose_separator(lines: &[SampledLine<'_>]) -> (Separator, usize) {
    // Of the lines that start with `#` above the rows, only the last can be the header.
    let comment_count = lines.iter().position(|line| !line.text.starts_with('#')).unwrap_or(0);
    let uncommented =
        lines[comment_count.saturating_sub(1)..].iter().filter(|line| !line.text.starts_with("# "));
    let lines: Vec<_> = uncommented.collect();
    let mut best = (SEPARATORS[0], 1, 0);
    for separator in SEPARATORS {
        let mut votes = FxHashMap::<usize, usize>::default();
        let mut previous_width = 0;
        let mut splitter = LineSplitter::new(separator);
        for line in &lines {
            let mut width = 0;
            splitter.split(line.text, |_| width += 1);
            *votes.entry(width).or_default() += 1;
            if previous_width > 0 && previous_width + 1 == width && votes[&width] == 1 {
                // The line above may be a header without a name for the row names.
                *votes.entry(width).or_default() += 1;
            }
            previous_width = width;
        }
        let single_field_count = votes.remove(&1).unwrap_or(0);
        let Some((matching_count, width)) = votes.into_iter().map(|(width, n)| (n, width)).max()
        else {
            continue;
        };
        // Tabs are rarely anything but separators, so a few irregular lines do not count against
        // them.
        let score =
            if separator == SEPARATORS[0] { 3 * matching_count } else { 2 * matching_count };
        // Commas inside the fields of a spaced table, as in lists of genes, can be regular too.
        let is_finer = separator == Separator::Spaces && best.0 != SEPARATORS[0] && {
            let spaces_after_commas = |line: &&SampledLine<'_>| line.text.contains(", ");
            width > best.1 && !lines.iter().any(spaces_after_commas)
        };
        if width > 1
            && 4 * matching_count >= single_field_count
            && (score > best.2 || score == best.2 && is_finer)
        {
            best = (separator, width, score);
        }
    }
    (best.0, best.1)
}

/// The number of fields up to the last that is not empty.
fn count_fields_to_last_non_empty(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn count_numbers(row: &[String]) -> usize {
    row.iter().filter(|cell| is_numeric(cell)).count()
}

/// Whether a row could only be names: all different, and none a number or a missing value.
fn could_be_header(row: &[String]) -> bool {
    let mut seen = FxHashSet::default();
    let is_name = |cell: &str| !is_numeric(cell) && !is_missing(cell) && cell != "-";
    let named = &row[..count_fields_to_last_non_empty(row)];
    named.iter().enumerate().all(|(index, cell)| (index == 0 && cell.is_empty()) || is_name(cell))
        && named.iter().all(|cell| seen.insert(cell))
}

/// Whether the first of `rows` is a title or comment above the table.
fn is_title(rows: &[Vec<String>], dialect: Dialect) -> bool {
    let Dialect { separator, columns, .. } = dialect;
    let fits =
        |row: &[String]| row.len() + 1 >= columns && count_fields_to_last_non_empty(row) <= columns;
    let row = &rows[0];
    let filled = row.iter().filter(|cell| !cell.is_empty()).count();
    if filled == 0 || !fits(row) || (columns > 2 && filled <= 2 && 2 * filled < columns) {
        return true;
    }
    // The row is as wide as the table, so it is a title only if a better header follows.
    let Some(next) = rows.get(1) else { return false };
    let starts_with_hash = |row: &[String]| row.first().is_some_and(|cell| cell.starts_with('#'));
    let is_comment = row[0] == "#" || row[0].starts_with("# ");
    if starts_with_hash(row) && starts_with_hash(next) && (is_comment || count_numbers(row) > 0) {
        return true;
    }
    // A first data row with a missing or malformed number can look like a header.
    let is_known = |row: &[String]| row.iter().all(|cell| Field::from_name(cell).is_some());
    if !starts_with_hash(row) && filled > 1 && is_known(row) && !is_known(next) {
        return false;
    }
    let could_be_title = starts_with_hash(row) || separator == Separator::Spaces || filled <= 2;
    let header_follows = (fits(next) && could_be_header(next)) || (is_comment && !fits(next));
    could_be_title && header_follows && rows[2..].iter().any(|row| count_numbers(row) > 0)
}

/// Whether the first of `rows` names the columns, rather than being like the rows below.
fn is_header(rows: &[Vec<String>], columns: usize) -> bool {
    let (first, below) = (&rows[0], &rows[1..]);
    let is_rsid = |cell: &str| cell.strip_prefix("rs").and_then(parse_digits).is_some();
    let is_variant = |cell: &String| is_rsid(cell) || VariantRef::from_id(cell).has_position();
    // A list of variants has no header, though an LD matrix may have one of variants alone.
    if first.iter().any(is_variant) && below.iter().all(|row| count_numbers(row) == 0) {
        return false;
    }
    let has_empty_first_cell =
        first[0].is_empty() && !first.iter().any(|cell| implies_decimal_mark(cell, '.'));
    if first.len() < columns || has_empty_first_cell || count_numbers(first) == 0 {
        // Unless it is the row of a variant whose every value is missing.
        return !first.iter().all(|cell| cell.eq_ignore_ascii_case("nan") || cell == "NA");
    }
    let is_non_numeric = |cell: &str| !is_numeric(cell) && !is_missing(cell);
    let holds_numbers = |column: usize| {
        let cells = || below.iter().filter_map(|row| row.get(column));
        cells().any(|cell| is_numeric(cell)) && !cells().any(|cell| is_non_numeric(cell))
    };
    let named =
        (0..columns).filter(|&column| is_non_numeric(&first[column]) && holds_numbers(column));
    first[0].starts_with('#') || named.count() > usize::from(first[0].len() <= 2)
}
