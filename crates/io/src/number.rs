//! Parsing of numeric cells.

/// The result of parsing a cell as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ParsedNumber {
    /// A number, perhaps infinite.
    Number(f64),
    /// A marker of a missing value.
    Missing,
    /// A number formatted for display, such as `1,234` or `5%`. The rest of its column is likely
    /// to be formatted too, so dropping such rows would lose data by their value.
    Formatted,
    /// Anything else.
    NonNumeric,
}

const MISSING: [&str; 12] =
    ["", ".", "NA", "#NA", "#N/A", "N/A", "<NA>", "NaN", "-NaN", "null", "None", "\\N"];

/// Whether the text marks a missing value.
#[inline]
pub fn is_missing(text: &str) -> bool {
    match text.as_bytes() {
        [] => true,
        [b'.' | b'N' | b'n' | b'#' | b'<' | b'-' | b'\\', ..] => {
            MISSING.iter().any(|marker| text.eq_ignore_ascii_case(marker))
        }
        _ => false,
    }
}

/// Reads a cell of a file whose decimal mark is a point or, with `decimal_comma`, a comma.
#[inline]
pub(crate) fn parse_number(text: &str, decimal_comma: bool) -> ParsedNumber {
    match fast_float2::parse::<f64, _>(text) {
        Ok(value) if !decimal_comma && !value.is_nan() => ParsedNumber::Number(value),
        _ => parse_number_slow(text, decimal_comma),
    }
}

#[cold]
fn parse_number_slow(text: &str, decimal_comma: bool) -> ParsedNumber {
    if is_missing(text) {
        return ParsedNumber::Missing;
    }
    if decimal_comma && could_be_grouped(text, '.') {
        return ParsedNumber::Formatted;
    }
    let normalised = text.replace('−', "-");
    let normalised = if decimal_comma { normalised.replace(',', ".") } else { normalised };
    let is_formatting = |c: char| c.is_whitespace() || ".,+-−eE%'’()".contains(c);
    match fast_float2::parse::<f64, _>(&normalised) {
        Ok(value) if value.is_nan() => ParsedNumber::Missing,
        Ok(value) => ParsedNumber::Number(value),
        Err(_)
            if text.contains(|c: char| c.is_ascii_digit())
                && (text.ends_with('-')
                    || text.contains(|c: char| c.is_whitespace() || ",%'’(".contains(c)))
                && text.chars().all(|c| c.is_ascii_digit() || is_formatting(c)) =>
        {
            ParsedNumber::Formatted
        }
        Err(_) => ParsedNumber::NonNumeric,
    }
}

/// Whether `mark` could separate thousands, as in `1,234` but not `0,234` or `1,23`.
fn could_be_grouped(text: &str, mark: char) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches('-').split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && is_digits(first)
            && !first.starts_with('0')
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// Whether the text can only be a number with `mark` as its decimal mark.
pub(crate) fn implies_decimal_mark(text: &str, mark: char) -> bool {
    text.contains(mark)
        && !could_be_grouped(text, mark)
        && matches!(parse_number(text, mark == ','), ParsedNumber::Number(_))
}

/// Whether the text is a number under either decimal mark, or a formatted one.
pub(crate) fn is_numeric(text: &str) -> bool {
    matches!(parse_number(text, false), ParsedNumber::Number(_) | ParsedNumber::Formatted)
}

/// The value of up to nine digits.
#[inline]
pub(crate) fn parse_digits(text: &str) -> Option<u32> {
    if text.is_empty() || text.len() > 9 {
        return None;
    }
    text.bytes().try_fold(0, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u32::from(digit))
    })
}

#[cfg(test)]
mod tests {
    use super::ParsedNumber::{Formatted, Missing, NonNumeric, Number};
    use super::*;

    #[test]
    fn cells_are_parsed_with_the_given_decimal_mark() {
        let cells = ["1.5", "−2e-3", "nan", "#NA", "0,5", "1,234", "1.234", "5%", "rs1"];
        let with_point = [Number(1.5), Number(-0.002), Missing, Missing, Formatted, Formatted];
        let with_comma =
            [Number(1.5), Number(-0.002), Missing, Missing, Number(0.5), Number(1.234)];
        assert_eq!(cells.map(|cell| parse_number(cell, false))[..6], with_point);
        assert_eq!(cells.map(|cell| parse_number(cell, true))[..6], with_comma);
        assert_eq!(
            cells.map(|cell| parse_number(cell, false))[6..],
            [Number(1.234), Formatted, NonNumeric]
        );
        assert_eq!(
            cells.map(|cell| parse_number(cell, true))[6..],
            [Formatted, Formatted, NonNumeric]
        );
    }
}
