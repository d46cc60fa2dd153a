//! A table that a page sorts and searches, or that a terminal prints.

use serde::Serialize;

use crate::numbers::{format_integer, format_number, format_p_value, format_probability};

/// How a column is shown and sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CellFormat {
    Text,
    /// Text that may wrap.
    Prose,
    /// A link to a locus's page. The cell lists its name and its ID.
    Locus,
    /// Names, of which a page shows the first few.
    Names,
    /// `distrust` or `check`, and then the reasons.
    Warning,
    Count,
    Number,
    Probability,
    /// The cell is −log₁₀ p.
    PValue,
    /// Rows with the columns of [`DisplayColumn::with_details`], shown as their number until opened.
    Rows,
    /// Text that is searched and downloaded, but not shown.
    Hidden,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct DisplayColumn {
    title: &'static str,
    kind: CellFormat,
    hint: &'static str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    details: &'static [DisplayColumn],
}

impl DisplayColumn {
    pub const fn new(title: &'static str, kind: CellFormat) -> Self {
        Self { title, kind, hint: "", details: &[] }
    }

    /// Sets the columns of the rows in each cell.
    pub const fn with_details(self, details: &'static [Self]) -> Self {
        Self { details, ..self }
    }

    /// Sets the tooltip of the title.
    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum DisplayCell {
    Empty,
    Text(String),
    Count(usize),
    /// It has four significant digits, which keeps pages small.
    Number(f32),
    List(Vec<String>),
    Rows(Vec<Vec<DisplayCell>>),
}

impl From<&str> for DisplayCell {
    fn from(text: &str) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.into()) }
    }
}

impl From<usize> for DisplayCell {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for DisplayCell {
    fn from(value: f64) -> Self {
        let digits = if value.abs() < 10.0 { 3 } else { 6 };
        let magnitude = value.abs().max(f32::MIN_POSITIVE.into()).log10().floor() as i32;
        let scale = 10_f64.powi(digits - magnitude);
        let rounded = ((value * scale).round() / scale) as f32;
        if rounded.is_finite() { Self::Number(rounded) } else { Self::Empty }
    }
}

impl<T: Into<DisplayCell>> From<Option<T>> for DisplayCell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DisplayTable {
    columns: Vec<DisplayColumn>,
    rows: Vec<Vec<DisplayCell>>,
}

impl DisplayTable {
    /// A table without the columns whose cells are all empty.
    pub fn new(mut columns: Vec<DisplayColumn>, mut rows: Vec<Vec<DisplayCell>>) -> Self {
        for index in (0..columns.len()).rev() {
            if rows.iter().all(|row| row[index] == DisplayCell::Empty) {
                columns.remove(index);
                for row in &mut rows {
                    row.remove(index);
                }
            }
        }
        Self { columns, rows }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The header and the rows, in aligned columns.
    pub fn format_lines(&self) -> Vec<String> {
        let text = |(cell, column): (&DisplayCell, &DisplayColumn)| match (cell, column.kind) {
            (DisplayCell::Empty, _) => "-".into(),
            (DisplayCell::Text(text), _) => text.clone(),
            (DisplayCell::List(names), _) => names.join(", "),
            (DisplayCell::Rows(rows), _) => format_integer(rows.len()),
            (DisplayCell::Count(count), _) => format_integer(*count),
            (DisplayCell::Number(value), CellFormat::Probability) => {
                format_probability((*value).into())
            }
            (DisplayCell::Number(value), CellFormat::PValue) => format_p_value((*value).into()),
            (DisplayCell::Number(value), _) => format_number((*value).into()),
        };
        let is_shown = |column: &&DisplayColumn| column.kind != CellFormat::Hidden;
        let mut rows: Vec<Vec<String>> =
            vec![self.columns.iter().filter(is_shown).map(|column| column.title.into()).collect()];
        rows.extend(self.rows.iter().map(|row| {
            row.iter().zip(&self.columns).filter(|(_, column)| is_shown(column)).map(text).collect()
        }));
        let compute_width = |index: usize| {
            rows.iter().map(|row| row[index].chars().count()).max().unwrap_or(0).min(200)
        };
        let widths: Vec<usize> = (0..rows[0].len()).map(compute_width).collect();
        let format_line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
            cells.collect::<String>().trim_end().to_owned()
        };
        rows.iter().map(format_line).collect()
    }
}
