//! A user's table, in any layout, as a stream of labels and numbers.

use std::path::Path;

use locuskit_io::Tally;
use locuskit_io::output::unescape_text;
use locuskit_io::table::{Batch, Table};
use locuskit_runtime::RunLog;

use crate::{Error, InvalidRow, Result};

/// The synonyms of a column of genes.
pub const GENE: &str =
    "locus gene_id ensembl_id phenotype_id molecular_trait_id gene symbol gene_symbol gene_name";
/// The synonyms of a column of tissues.
pub const TISSUE: &str = "study tissue tissue_id name";

type RowResult = Result<(), InvalidRow>;

/// A requested column that the table has.
#[derive(Clone, Copy)]
struct MatchedColumn {
    index: usize,
    is_optional: bool,
}

/// Consecutive rows, with all their labels in one string.
#[derive(Default)]
struct ParsedRows {
    text: String,
    /// The offset in `text` at which each label ends.
    label_ends: Vec<usize>,
    numbers: Vec<f64>,
    lines: Vec<u64>,
}

/// Calls `visit` on the `labels` and `numbers` of each row, and records the file in `log`.
///
/// A column is given by its synonyms, separated by spaces. If they start with `?`, the table may
/// lack it. A missing label of such a column is empty, and a missing number is always NaN.
pub fn scan<const L: usize, const N: usize>(
    path: &Path,
    (labels, numbers): ([&str; L], [&str; N]),
    log: &mut RunLog,
    mut visit: impl FnMut([&str; L], [f64; N]) -> RowResult,
) -> Result<()> {
    scan_slices(path, &labels, &numbers, &mut |labels, numbers| {
        visit(std::array::from_fn(|k| labels[k]), std::array::from_fn(|k| numbers[k]))
    })?;
    Ok(log.record_input(path, &Tally::default())?)
}

fn match_column(table: &Table, synonyms: &str) -> Result<Option<MatchedColumn>> {
    let is_optional = synonyms.starts_with('?');
    let synonyms = Vec::from_iter(synonyms.strip_prefix('?').unwrap_or(synonyms).split(' '));
    let index = if is_optional {
        table.find_column(&synonyms)
    } else {
        Some(table.require_column(&synonyms)?)
    };
    Ok(index.map(|index| MatchedColumn { index, is_optional }))
}

fn scan_slices(
    path: &Path,
    labels: &[&str],
    numbers: &[&str],
    visit: &mut dyn FnMut(&[&str], &[f64]) -> RowResult,
) -> Result<()> {
    let table = Table::open_labelled(path)?;
    let columns = labels.iter().chain(numbers).map(|synonyms| match_column(&table, synonyms));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let (labels, numbers) = columns.split_at(labels.len());
    let parse = |batch: &Batch<'_>| {
        let mut rows = ParsedRows::default();
        for row in batch.rows() {
            for label in labels {
                rows.text.push_str(unescape_text(match *label {
                    Some(MatchedColumn { index, is_optional: true }) => {
                        row.non_missing_text(index).unwrap_or("")
                    }
                    Some(MatchedColumn { index, is_optional: false }) => row.text(index),
                    None => "",
                }));
                rows.label_ends.push(rows.text.len());
            }
            for number in numbers {
                rows.numbers.push(number.map_or(Ok(f64::NAN), |column| row.number(column.index))?);
            }
            rows.lines.push(row.line());
        }
        Ok(rows)
    };
    // Only an error of `locuskit-io` can stop the scan, so the typed one is kept here.
    let mut rejection = None;
    let indices = Vec::from_iter(columns.iter().flatten().map(|column| column.index));
    let outcome = table.scan(&indices, parse, |rows| {
        let (mut start, mut row_labels) = (0, Vec::new());
        for (row, &line) in rows.lines.iter().enumerate() {
            let ends = rows.label_ends[row * labels.len()..][..labels.len()].iter();
            row_labels.clear();
            row_labels.extend(ends.map(|&end| &rows.text[std::mem::replace(&mut start, end)..end]));
            if let Err(source) =
                visit(&row_labels, &rows.numbers[row * numbers.len()..][..numbers.len()])
            {
                let error = locuskit_io::Error::new(path, &source).with_line(line);
                rejection = Some(Error::Row { path: path.into(), line, source });
                return Err(error);
            }
        }
        Ok(())
    });
    outcome.map_err(|error| rejection.unwrap_or(Error::File(error)))
}

/// Whether `path` is a table that has all of `columns`, each given by its synonyms.
pub fn has_columns(path: &Path, columns: &[&str]) -> bool {
    let has_all = |table: Table| {
        columns
            .iter()
            .all(|synonyms| table.find_column(&Vec::from_iter(synonyms.split(' '))).is_some())
    };
    Table::open(path).is_ok_and(has_all)
}
