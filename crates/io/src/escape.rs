//! The apostrophe that escapes text in a TSV cell.
//!
//! Text is *reserved* if, after any leading apostrophes, it is a spreadsheet formula or `NA`. An
//! escaped cell is one apostrophe followed by reserved text.

/// The cell of a missing value.
pub(crate) const MISSING: &str = "NA";

fn is_reserved(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text == MISSING
        || text.starts_with(['=', '@'])
        || text.starts_with(['+', '-']) && text.contains(['(', '|', '!'])
}

/// Appends the cell of `text`. `NA` is escaped only if the column `is_optional`.
pub(crate) fn escape_text(text: &str, is_optional: bool, out: &mut String) {
    if is_reserved(text) && (is_optional || text != MISSING) {
        out.push('\'');
    }
    out.push_str(text);
}

/// The text from which [`TsvWriter`](crate::output::TsvWriter) wrote `cell`.
///
/// `cell` is a field as the `csv` crate reads it with a tab delimiter and otherwise default
/// settings, which undoes the quoting. The two steps together are the writer's exact inverse.
pub fn unescape_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_reserved(text)).unwrap_or(cell)
}

/// As [`unescape_text`], for a cell written from an [`Option`] of text.
pub fn unescape_optional_text(cell: &str) -> Option<&str> {
    (cell != MISSING).then(|| unescape_text(cell))
}
