//! Fields of the text formats that have positional columns and no header, such as BED and GTF.

use super::Line;
use crate::Result;

const SEPARATORS: [char; 5] = ['\t', ',', ';', '|', ' '];

/// A position or a count. R writes round ones as `1e+05`, and pandas as `100000.0`.
pub(crate) fn parse_u32(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| {
        // Three decimals may be thousands, and Excel's `1.65E+07` has lost its last digits.
        let is_ambiguous = match text.split_once('E') {
            Some((digits, power)) => digits.replace('.', "").len() <= power.parse().ok()?,
            None => text.ends_with(".000"),
        };
        let number: f64 = text.parse().ok().filter(|_| !is_ambiguous)?;
        (f64::from(number as u32) == number).then_some(number as u32)
    })
}

impl<'a> Line<'a> {
    /// Puts up to `limit` fields in `fields`; the last takes the rest of the line. There are none
    /// for a blank line, a comment, or a genome browser's `track` or `browser` line.
    ///
    /// A line with no tab (a spreadsheet export) is split at the separator after its first field.
    pub(crate) fn split_into(&self, limit: usize, fields: &mut Vec<&'a str>) -> Result<()> {
        fields.clear();
        if self.bytes.starts_with(b"#") || self.bytes.starts_with(b"\"#") {
            return Ok(());
        }
        let mut rest = self.text()?.trim_matches(' ').trim_end_matches(SEPARATORS);
        let first_end = rest.find(SEPARATORS).unwrap_or(rest.len());
        if rest.is_empty() || matches!(&rest[..first_end], "track" | "browser") {
            return Ok(());
        }
        let after_first = rest[first_end..].trim_start_matches(' ');
        let separator = match after_first.chars().next() {
            _ if rest.contains('\t') => '\t',
            Some(next) if SEPARATORS.contains(&next) => next,
            _ => ' ',
        };
        loop {
            // A quoted field may hold the separator.
            let quoted = rest
                .strip_prefix('"')
                .and_then(|inner| inner.find('"'))
                .map_or(0, |offset| offset + 1);
            let end = rest[quoted..].find(separator).filter(|_| fields.len() + 1 < limit);
            let field = end.map_or(rest, |end| &rest[..quoted + end]).trim();
            fields.push(
                field.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(field),
            );
            match end {
                Some(end) => rest = rest[quoted + end + 1..].trim_start_matches(' '),
                None => return Ok(()),
            }
        }
    }
}
