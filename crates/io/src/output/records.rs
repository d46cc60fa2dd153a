//! A small table loaded into memory, to read results back in scripts and tests.

use std::ops::Index;
use std::path::Path;
use std::sync::Arc;

use crate::Result;
use crate::table::Table;

/// One row, whose cells are found by column name: `record["locus"]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    names: Arc<[String]>,
    cells: Vec<String>,
}

impl Record {
    /// A cell's number; NaN where it has none.
    pub fn number(&self, column: &str) -> f64 {
        self[column].parse().unwrap_or(f64::NAN)
    }
}

/// Panics if there is no such column.
impl Index<&str> for Record {
    type Output = String;

    fn index(&self, column: &str) -> &String {
        let index = self.names.iter().position(|name| name == column);
        &self.cells[index.unwrap_or_else(|| panic!("no column {column:?} in {:?}", self.names))]
    }
}

/// Every row of a text or Parquet table with a header, as text.
pub fn read_records(path: &Path) -> Result<Vec<Record>> {
    let table = Table::open_labelled(path)?;
    let names: Arc<[String]> = table.names().into();
    let columns: Vec<usize> = (0..names.len()).collect();
    table.map_rows(&columns, |row| {
        let cells = columns.iter().map(|&column| row.text(column).to_owned()).collect();
        Ok(Record { names: names.clone(), cells })
    })
}
