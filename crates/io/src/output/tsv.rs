//! Tab-separated tables.

use std::fmt::Write;
use std::fs::File;
use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, Text};

use crate::escape::{MISSING, escape_text};
use crate::{ErrorKind, InFile, Result};

/// A value that can be a cell of a table.
pub trait Cell {
    /// Appends the cell's text.
    fn write(&self, out: &mut String);

    /// Appends the cell's text in a column of [`Option`]s, where `NA` means `None`.
    fn write_some(&self, out: &mut String) {
        self.write(out);
    }
}

/// Six significant digits; NaN is `NA`.
impl Cell for f64 {
    fn write(&self, out: &mut String) {
        if self.is_nan() {
            return out.push_str(MISSING);
        } else if *self == 0.0 {
            return out.push_str(if self.is_sign_negative() { "-0" } else { "0" });
        } else if !self.is_normal() {
            return out.push_str(&format!("{self:e}"));
        }
        // Printing is most of the cost of a table, so the digits are found once and then laid out.
        let mut scientific = Text::default();
        let _ = write!(scientific, "{:.5e}", self.abs());
        let (first, rest) = (&scientific[..1], scientific[2..7].trim_end_matches('0'));
        let exponent: isize = scientific[8..].parse().expect("it follows d.ddddde");
        let zeros = |count: usize| &"00000000000000"[..count];
        let point = |decimals: &str| if decimals.is_empty() { "" } else { "." };
        out.push_str(if *self < 0.0 { "-" } else { "" });
        match (exponent, exponent.unsigned_abs()) {
            (-4..0, magnitude) => out.extend(["0.", zeros(magnitude - 1), first, rest]),
            (0..15, magnitude) => {
                let (integer_digits, decimals) = rest.split_at(magnitude.min(rest.len()));
                out.extend([
                    first,
                    integer_digits,
                    zeros(magnitude - integer_digits.len()),
                    point(decimals),
                    decimals,
                ]);
            }
            _ => out.extend([first, point(rest), rest, &scientific[7..]]),
        }
    }
}

/// `None` is `NA`, and `Some("NA")` is `'NA`.
impl<T: Cell> Cell for Option<T> {
    fn write(&self, out: &mut String) {
        match self {
            Some(value) => value.write_some(out),
            None => out.push_str(MISSING),
        }
    }
}

impl<T: Cell + ?Sized> Cell for &T {
    fn write(&self, out: &mut String) {
        (**self).write(out);
    }

    fn write_some(&self, out: &mut String) {
        (**self).write_some(out);
    }
}

macro_rules! impl_text_cell {
    ($($type:ty => |$value:ident| $text:expr),+) => {$(
        /// Text that a spreadsheet would run as a formula gets a leading apostrophe, which
        /// [`unescape_text`](super::unescape_text) removes.
        impl Cell for $type {
            fn write(&self, out: &mut String) {
                let $value = self;
                escape_text($text, false, out);
            }

            fn write_some(&self, out: &mut String) {
                let $value = self;
                escape_text($text, true, out);
            }
        }
    )+};
}

impl_text_cell!(
    str => |text| text,
    String => |text| text,
    Text => |text| text,
    Chrom => |chrom| chrom.as_str()
);

macro_rules! impl_display_cell {
    ($($type:ty),+) => {$(
        impl Cell for $type {
            fn write(&self, out: &mut String) {
                let _ = write!(out, "{self}");
            }
        }
    )+};
}

impl_display_cell!(bool, i32, i64, u32, u64, usize);

impl Cell for f32 {
    fn write(&self, out: &mut String) {
        f64::from(*self).write(out);
    }
}

/// Writes a tab-separated table with a header.
pub struct TsvWriter {
    path: PathBuf,
    writer: csv::Writer<File>,
    text: String,
}

impl TsvWriter {
    /// Creates the file and writes its header.
    pub fn create(path: &Path, columns: &[&str]) -> Result<Self> {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(b'\t')
            .from_path(path)
            .map_err(ErrorKind::Csv)
            .in_file(path)?;
        writer.write_record(columns).map_err(ErrorKind::Csv).in_file(path)?;
        Ok(Self { path: path.into(), writer, text: String::new() })
    }

    /// Writes a row, which must have a cell for each column.
    pub fn row(&mut self, cells: &[&dyn Cell]) -> Result<()> {
        for cell in cells {
            self.text.clear();
            cell.write(&mut self.text);
            self.writer.write_field(&self.text).map_err(ErrorKind::Csv).in_file(&self.path)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(ErrorKind::Csv).in_file(&self.path)
    }

    /// Flushes the file. Without this call, a full disk would go unnoticed.
    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().in_file(&self.path)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::escape::{unescape_optional_text, unescape_text};

    #[test]
    fn floats_use_shortest_form_of_six_significant_digits() {
        for digits in ["1", "-1.5", "1.00001", "9.999996", "-1.2345678", "3.0201", "0", "-0"] {
            for exponent in (-20..20).chain([-300, 300]) {
                let number: f64 = format!("{digits}e{exponent}").parse().unwrap();
                let rounded: f64 = format!("{number:.5e}").parse().unwrap();
                let is_plain = rounded == 0.0 || (1e-4..1e15).contains(&rounded.abs());
                let mut text = String::new();
                Cell::write(&number, &mut text);
                assert_eq!(
                    text,
                    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }
                );
            }
        }
    }

    #[test]
    fn writer_rounds_numbers_and_escapes_text() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("table.tsv");
        let mut table = TsvWriter::create(&path, &["a", "b", "c"]).unwrap();
        table.row(&[&0.123_456_789, &1.5e-300, &f64::NAN]).unwrap();
        table.row(&[&"=1+1", &"a\tb", &None::<u32>]).unwrap();
        table.row(&[&"-", &123_456_789_u32, &1.0]).unwrap();
        assert!(table.row(&[&1]).is_err(), "a short row");
        table.finish().unwrap();
        let expected = "a\tb\tc\n0.123457\t1.5e-300\tNA\n'=1+1\t\"a\tb\"\tNA\n-\t123456789\t1\n";
        assert!(std::fs::read_to_string(path).unwrap().starts_with(expected));
    }

    #[test]
    fn only_reserved_text_is_escaped() {
        let format = |cell: &dyn Cell| {
            let mut out = String::new();
            cell.write(&mut out);
            out
        };
        for text in ["", " a ", "'tis", "''", "-", "-1", "+x", "NAT2", "a=b", "na"] {
            assert_eq!([format(&text), format(&Some(text))], [text; 2]);
        }
        assert_eq!(
            ["NA", "'NA", "'=x", "@x", "-f(x)"].map(|text| format(&text)),
            ["NA", "''NA", "''=x", "'@x", "'-f(x)"]
        );
        assert_eq!([format(&Some("NA")), format(&Some(f64::NAN))], ["'NA", "NA"]);
    }

    /// Any text, with a bias towards the tokens that are quoted or escaped.
    fn arbitrary_text() -> impl Strategy<Value = String> {
        prop_oneof![any::<String>(), "'{0,3}(NA)?", "(NA|['=@+(|! \t\r\n\"#a\u{feff}-]){0,5}"]
    }

    proptest! {
        #[test]
        fn text_round_trips_through_csv_reader(
            rows in prop::collection::vec(
                (arbitrary_text(), prop::option::of(arbitrary_text())),
                0..30,
            )
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = TsvWriter::create(file.path(), &["required", "optional"]).unwrap();
            for (required, optional) in &rows {
                writer.row(&[required, optional]).unwrap();
            }
            writer.finish().unwrap();

            let mut found = Vec::new();
            for record in csv::ReaderBuilder::new().delimiter(b'\t').from_reader(file).records() {
                let record = record.unwrap();
                let optional = unescape_optional_text(&record[1]).map(String::from);
                found.push((unescape_text(&record[0]).to_owned(), optional));
            }
            prop_assert_eq!(found, rows);
        }
    }
}
