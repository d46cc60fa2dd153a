//! GCT 1.2, in which GTEx gives expression: a version, the sizes, and then a labelled matrix.

use std::path::Path;

use ndarray::Array2;

use crate::input::LineReader;
use crate::matrix::LabelledMatrix;
use crate::table::is_missing;
use crate::{ErrorKind, InFile, Result};

/// Reads the matrix, in which each row has a name and a description; `None` if the file is not GCT.
pub fn read(path: &Path) -> Result<Option<LabelledMatrix>> {
    if crate::table::is_parquet(path)? {
        return Ok(None);
    }
    let mut lines = LineReader::open(path)?;
    let version = lines.next_line()?.map(|line| line.text().map(|text| text.trim() == "#1.2"));
    if version.transpose()? != Some(true) {
        return Ok(None);
    }
    lines.next_line()?;
    let (mut columns, mut rows, mut values) = (Vec::<String>::new(), Vec::new(), Vec::new());
    while let Some(line) = lines.next_line()? {
        let cells: Vec<&str> =
            line.text()?.split('\t').map(|cell| cell.trim().trim_matches('"')).collect();
        if cells.iter().all(|cell| cell.is_empty()) {
            continue;
        }
        if columns.is_empty() && cells.len() > 2 {
            columns.extend(cells[2..].iter().map(|&name| name.into()));
            continue;
        }
        if columns.is_empty() || cells.len() != columns.len() + 2 {
            return Err(line.error(ErrorKind::Syntax(
                "expected a name, a description and a value for each column".into(),
            )));
        }
        for &cell in &cells[2..] {
            let value = if is_missing(cell) { Ok(f64::NAN) } else { cell.parse() };
            values.push(value.map_err(|_| {
                line.error(ErrorKind::InvalidValue(format!("{cell:?} is not a number")))
            })?);
        }
        rows.push(vec![cells[0].into(), cells[1].into()]);
    }
    let values = Array2::from_shape_vec((rows.len(), columns.len()), values).in_file(path)?;
    Ok(Some(LabelledMatrix { rows, columns, values }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn dimension_line_is_skipped_and_invalid_row_reports_its_line() {
        let text = "#1.2\r\n1\t2\r\nName\tDescription\tA b\tC\r\nE1\tTBP\t0.5\t3\r\n\r\n";
        let matrix = read(write_temp_file(text).path()).unwrap().unwrap();
        assert_eq!(
            (&*matrix.rows[0][1], &*matrix.columns[0], matrix.values.sum()),
            ("TBP", "A b", 3.5)
        );
        for broken in [text.replace("0.5", "high"), text.replace("\t3", "")] {
            assert_eq!(read(write_temp_file(&broken).path()).unwrap_err().line, Some(4));
        }
        assert_eq!(read(write_temp_file("gene\tA\nTBP\t1\n").path()).unwrap(), None);
    }
}
