//! Matrices with labelled rows and columns, as pandas and R write them.

use std::path::Path;

use ndarray::Array2;

use crate::table::Table;
use crate::{ErrorKind, InFile, Result};

/// A matrix and its labels.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledMatrix {
    /// Each row's labels.
    pub rows: Vec<Vec<String>>,
    /// Each column's label.
    pub columns: Vec<String>,
    /// The values; NaN where missing.
    pub values: Array2<f64>,
}

/// Reads a header, and rows that each start with `n_labels` labels.
pub fn read(path: &Path, n_labels: usize) -> Result<LabelledMatrix> {
    let table = Table::open_labelled(path)?;
    let all: Vec<usize> = (0..table.names().len()).collect();
    if all.len() <= n_labels {
        let message = format!(
            "expected {n_labels} columns of labels, then numbers; {}",
            table.describe_columns()
        );
        return Err(table.error(ErrorKind::MissingColumn(message)));
    }
    let columns = table.names()[n_labels..].to_vec();
    let parsed = table.map_rows(&all, |row| {
        let finite = |column: usize| match row.number(column)? {
            value if value.is_infinite() => Err(row.error(column, "is not finite")),
            value => Ok(value),
        };
        let labels: Vec<String> = (0..n_labels).map(|column| row.text(column).into()).collect();
        Ok((labels, (n_labels..all.len()).map(finite).collect::<Result<Vec<f64>>>()?))
    })?;
    let (rows, values): (Vec<_>, Vec<_>) = parsed.into_iter().unzip();
    let values =
        Array2::from_shape_vec((rows.len(), columns.len()), values.concat()).in_file(path)?;
    Ok(LabelledMatrix { rows, columns, values })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn two_row_labels_and_numeric_column_labels_are_read() {
        let text = "\t\t0\t1\t2\nliver\tage\t1\t\t3\nliver\tsex\t0\t1\t0\n";
        let matrix = read(write_temp_file(text).path(), 2).unwrap();
        assert_eq!(
            (matrix.rows[1].join(" "), matrix.columns.join(" ")),
            ("liver sex".into(), "0 1 2".into())
        );
        assert_eq!(
            format!("{:?}", matrix.values.as_slice().unwrap()),
            "[1.0, NaN, 3.0, 0.0, 1.0, 0.0]"
        );
    }
}
