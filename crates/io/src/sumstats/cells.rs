//! Access to one variant's statistics by field, whichever way a file stores them.

use crate::Result;
use crate::columns::{ColumnIndices, Field};
use crate::table::Row;

/// The statistics of one variant in one study, by field.
pub(super) trait StatisticCells {
    /// NaN where the file has no such field, or no number in it.
    fn number(&self, field: Field) -> Result<f64>;
    fn text(&self, field: Field) -> &str;
    /// The cell's location and value.
    fn describe(&self, field: Field) -> String;
}

/// A row of a table that has a column for each field.
#[derive(Clone, Copy)]
pub(super) struct TableCells<'a>(pub &'a ColumnIndices, pub Row<'a>);

impl StatisticCells for TableCells<'_> {
    #[inline(always)]
    fn number(&self, field: Field) -> Result<f64> {
        self.0.get(field).map_or(Ok(f64::NAN), |column| self.1.number_or_nan(column))
    }

    fn text(&self, field: Field) -> &str {
        self.0.text(&self.1, field)
    }

    fn describe(&self, field: Field) -> String {
        self.0.get(field).map(|column| self.1.describe(column)).unwrap_or_default()
    }
}

/// An owned copy of some cells. An unreadable number is NaN; parsing the row reports it.
pub(super) struct OwnedCells(Vec<(Field, f64, String)>);

impl OwnedCells {
    pub fn new(cells: &impl StatisticCells, fields: &[Field]) -> Self {
        let copy_cell = |&field: &Field| {
            (field, cells.number(field).unwrap_or(f64::NAN), cells.text(field).into())
        };
        Self(fields.iter().map(copy_cell).collect())
    }

    pub fn get_value(&self, field: Field) -> f64 {
        self.0.iter().find(|cell| cell.0 == field).map_or(f64::NAN, |cell| cell.1)
    }
}

impl StatisticCells for OwnedCells {
    fn number(&self, field: Field) -> Result<f64> {
        Ok(self.get_value(field))
    }

    fn text(&self, field: Field) -> &str {
        self.0.iter().find(|cell| cell.0 == field).map_or("", |cell| &cell.2)
    }

    fn describe(&self, field: Field) -> String {
        self.text(field).into()
    }
}
