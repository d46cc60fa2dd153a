//! From a cell to the type of its field.

use locuskit_core_types::{LdVerdict, Strand, StudyKind};
use locuskit_io::output::{LogP, unescape_text};

use crate::{Reason, RowError, Status};

/// A cell as its file stores it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RawCell<'a> {
    /// A Parquet null, or a cell of an optional column that the file lacks.
    Null,
    /// A field of a TSV file, which may be `NA`, a number or an escaped formula.
    Field(&'a str),
    /// A Parquet string, which is stored verbatim.
    Text(&'a str),
    Integer(i32),
    Number(f64),
}

impl RawCell<'_> {
    #[cold]
    pub fn to_error(self, column: &'static str, expected: &'static str) -> RowError {
        let value = match self {
            Self::Null => "null".into(),
            Self::Field(text) | Self::Text(text) => text.chars().take(60).collect(),
            Self::Integer(value) => value.to_string(),
            Self::Number(value) => value.to_string(),
        };
        RowError::InvalidCell { column, value, expected }
    }
}

/// A type that a field of a row can have.
pub(crate) trait FromCell<'a>: Sized {
    /// The valid values, for an error message.
    const EXPECTED: &'static str;

    /// `None` if the cell is invalid.
    fn from_cell(cell: RawCell<'a>) -> Option<Self>;
}

/// Any text is a name, even `NA`.
impl<'a> FromCell<'a> for &'a str {
    const EXPECTED: &'static str = "text";

    #[inline(always)]
    fn from_cell(cell: RawCell<'a>) -> Option<Self> {
        match cell {
            RawCell::Field(field) if field.starts_with('\'') => Some(unescape_text(field)),
            RawCell::Field(text) | RawCell::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl<'a, T: FromCell<'a>> FromCell<'a> for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    #[inline(always)]
    fn from_cell(cell: RawCell<'a>) -> Option<Self> {
        match cell {
            RawCell::Null | RawCell::Field("NA" | "") => Some(None),
            _ => T::from_cell(cell).map(Some),
        }
    }
}

impl FromCell<'_> for u32 {
    const EXPECTED: &'static str = "a non-negative integer";

    #[inline(always)]
    fn from_cell(cell: RawCell<'_>) -> Option<Self> {
        match cell {
            RawCell::Field(field) => field.parse().ok(),
            RawCell::Integer(value) => value.try_into().ok(),
            _ => None,
        }
    }
}

/// A missing value is NaN.
impl FromCell<'_> for f64 {
    const EXPECTED: &'static str = "a number";

    #[inline(always)]
    fn from_cell(cell: RawCell<'_>) -> Option<Self> {
        match cell {
            RawCell::Null | RawCell::Field("NA") => Some(Self::NAN),
            RawCell::Field(field) => field.parse().ok(),
            RawCell::Number(value) => Some(value),
            _ => None,
        }
    }
}

/// Implements [`FromCell`] for types that are written as a keyword.
macro_rules! parse_keywords {
    ($($type:ty: $expected:literal => |$text:ident| $parse:expr;)+) => {$(
        impl FromCell<'_> for $type {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn from_cell(cell: RawCell<'_>) -> Option<Self> {
                let $text = <&str>::from_cell(cell)?;
                $parse
            }
        }
    )+};
}

parse_keywords! {
    bool: "true or false" => |text| text.parse().ok();
    LogP: "a p-value" => |text| LogP::parse(text);
    LdVerdict: "a verdict on the LD" => |text| text.parse().ok();
    Reason: "text" => |text| Some(Reason::from_text(text));
    Status: "ok, skipped or failed" => |text| {
        [Status::Ok, Status::Skipped, Status::Failed].into_iter().find(|status| status.as_str() == text)
    };
    StudyKind: "qtl or gwas" => |text| {
        [StudyKind::Qtl, StudyKind::Gwas].into_iter().find(|kind| kind.as_str() == text)
    };
    Strand: "+ or -" => |text| parse_strand(text);
}

/// The strand that is written as `text`.
pub(crate) fn parse_strand(text: &str) -> Option<Strand> {
    [Strand::Forward, Strand::Reverse].into_iter().find(|&strand| format_strand(strand) == text)
}

/// `+` or `-`.
pub(crate) fn format_strand(strand: Strand) -> &'static str {
    if strand == Strand::Forward { "+" } else { "-" }
}
