//! LD as text or Parquet.

use std::path::Path;

use locuskit_core_types::{Text, Variant};
use ndarray::Array2;
use rustc_hash::FxHashMap;

use super::labels::create_counted_variant;
use super::{UncheckedMatrix, check_size, expand_triangle};
use crate::columns::parse_variant_id;
use crate::input::LineReader;
use crate::number::{self, ParsedNumber};
use crate::table::{Batch, Row, Table};
use crate::{Error, ErrorKind, InFile, LdError, Result};

pub(super) fn read_table(path: &Path) -> Result<UncheckedMatrix> {
    let table = Table::open(path)?;
    let pair = [["snp_a", "id_a"], ["snp_b", "id_b"]].map(|names| table.find_column(&names));
    match pair {
        [Some(first), Some(second)] => read_pairs(table, [first, second]),
        _ => read_square(table),
    }
}

fn split_cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',', '\r']).filter(|cell| !cell.is_empty())
}

/// Whether the first lines hold one, two and three numbers.
pub(super) fn is_triangle(start: &str) -> bool {
    let lines: Vec<_> =
        start.lines().filter(|line| split_cells(line).next().is_some()).take(3).collect();
    let is_value = |cell: &str| number::parse_number(cell, false) != ParsedNumber::NonNumeric;
    let has_expected_length = |(count, line): (usize, &&str)| {
        split_cells(line).count() == count && split_cells(line).all(is_value)
    };
    lines.len() > 1 && (1..).zip(&lines).all(has_expected_length)
}

pub(super) fn read_triangle(path: &Path) -> Result<UncheckedMatrix> {
    let (mut lines, mut values, mut size) = (LineReader::open(path)?, Vec::new(), 0);
    while let Some(line) = lines.next_line()? {
        let before = values.len();
        for cell in split_cells(line.text()?) {
            values.push(match number::parse_number(cell, false) {
                ParsedNumber::Number(value) => value as f32,
                ParsedNumber::Missing => f32::NAN,
                _ => {
                    return Err(
                        line.error(ErrorKind::InvalidValue(format!("{cell:?} is not a number")))
                    );
                }
            });
        }
        let count = values.len() - before;
        size += usize::from(count > 0);
        if count != 0 && count != size {
            return Err(line.error(ErrorKind::Syntax(format!(
                "row {size} of the triangle has {count} values"
            ))));
        }
        check_size(size.max(1), path)?;
    }
    Ok(UncheckedMatrix {
        variants: None,
        r: expand_triangle(size, &values),
        format: "lower triangle as text".into(),
    })
}

fn read_square(table: Table) -> Result<UncheckedMatrix> {
    let (path, names, has_header) =
        (table.path().to_owned(), table.names().to_vec(), table.has_header());
    // Row labels come first in text, and pandas puts them last in Parquet.
    let ends = [0, names.len() - 1];
    let rows = table.preview(&ends)?;
    let holds_labels = |end: usize| {
        let is_non_numeric = |row: &Vec<String>| {
            number::parse_number(&row[end].replace(',', "."), false) == ParsedNumber::NonNumeric
        };
        names[ends[end]].is_empty() || (!rows.is_empty() && rows.iter().all(is_non_numeric))
    };
    let labels = (0..2).find(|&end| holds_labels(end)).map(|end| ends[end]);
    let columns: Vec<usize> = (0..names.len()).filter(|&column| Some(column) != labels).collect();
    let (size, storage) = (columns.len(), table.describe_storage());
    check_size(size, &path)?;

    let (mut row_labels, mut values) = (Vec::new(), Vec::new());
    let parse = |batch: &Batch<'_>| {
        let mut values = Vec::with_capacity(batch.len() * size);
        for row in batch.rows() {
            for &column in &columns {
                values.push(row.number(column)? as f32);
            }
        }
        let labels = batch.rows().filter_map(|row| Some(row.text(labels?).to_owned()));
        Ok((labels.collect::<Vec<_>>(), values))
    };
    table.scan(&(0..names.len()).collect::<Vec<_>>(), parse, |(labels, batch_values)| {
        row_labels.extend(labels);
        values.extend(batch_values);
        if values.len() > size * (size + 1) {
            Err(Error::from_kind(&path, LdError::TooManyRows { columns: size }))
        } else {
            Ok(())
        }
    })?;
    let mut column_labels: Vec<String> =
        columns.iter().map(|&index| names[index].clone()).collect();
    if !has_header
        && values.len() == size * (size + 1)
        && values[..size].iter().any(|value| value.abs() > 1.5)
    {
        // A header of numbers, such as positions, looks like one more row.
        values.drain(..size);
        row_labels.clear();
    }
    if values.len() != size * size {
        return Err(Error::from_kind(
            &path,
            LdError::NotSquare { shape: vec![values.len() / size, size] },
        ));
    }
    // What R and pandas write for a matrix with no names.
    let is_default = |labels: &[String]| {
        let counts_from = |first: usize| {
            (first..)
                .zip(labels)
                .all(|(n, label)| label.trim_start_matches(['V', 'X']).parse() == Ok(n))
        };
        counts_from(0) || counts_from(1)
    };
    if !has_header || is_default(&column_labels) {
        column_labels.clear();
    }
    if is_default(&row_labels) {
        row_labels.clear();
    }
    // R replaces the punctuation of column names, and puts X before a digit.
    let normalise = |label: &String| {
        crate::field::normalise_column_name(label.strip_prefix('X').unwrap_or(label))
    };
    if let Some((row, column)) =
        row_labels.iter().zip(&column_labels).find(|(a, b)| normalise(a) != normalise(b))
    {
        let error = LdError::LabelMismatch { row: row.clone(), column: column.clone() };
        return Err(Error::from_kind(&path, error));
    }
    let labels = [row_labels, column_labels].into_iter().find(|labels| !labels.is_empty());
    Ok(UncheckedMatrix {
        format: format!(
            "{} square matrix, {storage}",
            if labels.is_some() { "labelled" } else { "unlabelled" }
        ),
        variants: labels.map(|labels| labels.iter().map(|label| parse_variant_id(label)).collect()),
        r: Array2::from_shape_vec((size, size), values).in_file(&path)?,
    })
}

/// PLINK's list of pairs, which must contain every pair.
fn read_pairs(table: Table, ids: [usize; 2]) -> Result<UncheckedMatrix> {
    let (path, storage) = (table.path().to_owned(), table.describe_storage());
    let Some(r) = table.find_column(&["r", "unphased_r", "phased_r"]) else {
        return Err(table.error(LdError::UnsignedFormat));
    };
    // PLINK 2 names the allele that signs r: the major one or, with `ref-based`, REF.
    let allele_columns = [["maj_a", "maj_b"], ["ref_a", "ref_b"]]
        .iter()
        .find_map(|[a, b]| Some([table.find_column(&[a])?, table.find_column(&[b])?]));
    let parse = |row: Row<'_>| {
        let get_label = |side: usize| match allele_columns {
            Some(columns) => Text::from_iter([row.text(ids[side]), "\t", row.text(columns[side])]),
            None => Text::from(row.text(ids[side])),
        };
        Ok(([0, 1].map(get_label), row.number(r)? as f32))
    };
    let requested = ids.into_iter().chain([r]).chain(allele_columns.into_iter().flatten());
    let pairs = table.map_rows(&Vec::from_iter(requested), parse)?;
    let (mut indices, mut variants) = (FxHashMap::default(), Vec::<Variant>::new());
    for label in pairs.iter().flat_map(|pair| &pair.0) {
        indices.entry(label).or_insert_with(|| {
            variants.push(match label.split_once('\t') {
                Some((id, allele)) => create_counted_variant(id, allele, ""),
                None => parse_variant_id(label),
            });
            variants.len() - 1
        });
    }
    let size = variants.len();
    check_size(size, &path)?;
    let pair_count = size * (size - 1) / 2;
    if pairs.len() < pair_count {
        let error = LdError::MissingPairs { found: pairs.len(), expected: pair_count };
        return Err(Error::from_kind(&path, error));
    }
    let mut r = Array2::from_shape_fn((size, size), |(i, j)| if i == j { 1.0 } else { f32::NAN });
    for ([first, second], value) in &pairs {
        let (i, j) = (indices[first], indices[second]);
        (r[[i, j]], r[[j, i]]) = (*value, *value);
    }
    Ok(UncheckedMatrix { variants: Some(variants), r, format: format!("list of pairs, {storage}") })
}
