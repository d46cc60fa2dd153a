//! Rvtests' layouts.

use super::cells::{StatisticCells, TableCells};
use crate::Result;
use crate::columns::{ColumnIndices, Field, Layout};
use crate::table::Table;

/// Whether frequencies have the form `all:cases:controls`, as they do for a binary trait.
pub(super) fn has_case_groups(table: &Table, columns: &ColumnIndices) -> Result<bool> {
    let column = columns.get(Field::Frequency).filter(|_| columns.spec.layout == Layout::Rvtests);
    let Some(column) = column else { return Ok(false) };
    Ok(table.preview(&[column])?.concat().iter().any(|cell| cell.contains(':')))
}

/// Whether a row of the Wald test is that of the variant, whose `test` is its position. The others
/// are those of covariates.
pub(super) fn is_variant_term(layout: Layout, test: &str) -> bool {
    layout == Layout::Rvtests
        && test.rsplit_once(':').is_some_and(|(_, pos)| pos.parse::<u32>().is_ok())
}

/// A row of a file that [has case groups](has_case_groups).
pub(super) struct GroupedCells<'a>(pub TableCells<'a>);

impl StatisticCells for GroupedCells<'_> {
    fn number(&self, field: Field) -> Result<f64> {
        let first = self.0.text(field).split_once(':').and_then(|(all, _)| all.parse().ok());
        first.filter(|_| field == Field::Frequency).map_or_else(|| self.0.number(field), Ok)
    }

    fn text(&self, field: Field) -> &str {
        self.0.text(field)
    }

    fn describe(&self, field: Field) -> String {
        self.0.describe(field)
    }
}
