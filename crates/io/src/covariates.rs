//! Covariates, with samples in columns (FastQTL, tensorQTL) or in rows (PLINK, REGENIE).

use std::collections::BTreeSet;
use std::path::Path;

use locuskit_numeric::order::argmax;
use ndarray::Array2;
use rustc_hash::FxHashSet;

use crate::field::normalise_column_name;
use crate::number::{self, ParsedNumber};
use crate::phenotypes::{PLINK_MISSING, check_samples};
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

/// Covariates as numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct CovariateTable {
    /// The samples' IDs.
    pub samples: Vec<String>,
    /// Each column's name. A category has a column `name=label` for each label but the first.
    pub names: Vec<String>,
    /// Samples by columns; NaN where missing.
    pub values: Array2<f64>,
}

struct CovariateCell {
    text: String,
    parsed: ParsedNumber,
    line: Option<u64>,
}

/// Reads covariates. `known_samples` determines whether samples are rows or columns; if it is
/// empty, samples are the longer dimension.
pub fn read(path: &Path, known_samples: &[String]) -> Result<CovariateTable> {
    let table = Table::open_labelled(path)?;
    let header = table.names().to_vec();
    let columns: Vec<usize> = (0..header.len()).collect();
    let mut rows: Vec<Vec<CovariateCell>> = table.map_rows(&columns, |row| {
        let line = Some(row.line());
        Ok(columns
            .iter()
            .map(|&index| CovariateCell {
                text: row.text(index).into(),
                parsed: row.parse_number(index),
                line,
            })
            .collect())
    })?;
    let known: FxHashSet<&str> = known_samples.iter().map(String::as_str).collect();
    let find_column =
        |name: &str| header.iter().position(|candidate| normalise_column_name(candidate) == name);
    let (family, individual) = (find_column("fid"), find_column("iid"));

    // The columns that may hold sample IDs, alone or joined as PLINK joins FID and IID.
    let mut id_candidates: Vec<Vec<usize>> =
        individual.into_iter().map(|index| vec![index]).collect();
    id_candidates
        .extend(family.zip(individual).map(|(family, individual)| vec![family, individual]));
    id_candidates.extend((0..header.len().min(2)).map(|index| vec![index]));
    let id = |row: &[CovariateCell], id_columns: &[usize]| {
        id_columns.iter().map(|&index| row[index].text.as_str()).collect::<Vec<_>>().join("_")
    };
    let matches = |id_columns: &[usize]| {
        let ids: FxHashSet<String> = rows.iter().map(|row| id(row, id_columns)).collect();
        ids.iter().filter(|id| known.contains(id.as_str())).count()
    };
    let match_counts: Vec<usize> = id_candidates.iter().map(|columns| matches(columns)).collect();
    let Some(best) = argmax(&match_counts) else {
        return Err(Error::from_kind(path, ErrorKind::Empty("the file has no columns".into())));
    };
    let (row_matches, id_columns) = (match_counts[best], &id_candidates[best]);
    let header_matches = header[1..].iter().filter(|name| known.contains(name.as_str())).count();
    if !known.is_empty() && row_matches + header_matches == 0 {
        let first =
            |ids: &mut dyn Iterator<Item = &str>| ids.take(3).collect::<Vec<_>>().join(", ");
        let message = format!(
            "none of the samples ({}, ...) is in the header ({}, ...) or the first column \
             ({}, ...)",
            first(&mut known_samples.iter().map(String::as_str)),
            first(&mut header.iter().map(String::as_str)),
            first(&mut rows.iter().map(|row| row[0].text.as_str())),
        );
        return Err(Error::from_kind(path, ErrorKind::InvalidSamples(message)));
    }
    let is_wide = individual.is_none() && header.len() > rows.len();
    if header_matches > row_matches || (header_matches == row_matches && is_wide) {
        // The column of covariates' names may be absent.
        let first = usize::from(!known.contains(header[0].as_str()));
        let name = |index: usize| {
            if first == 1 { rows[index][0].text.clone() } else { format!("row {}", index + 1) }
        };
        let covariates =
            (0..rows.len()).map(|index| (name(index), rows[index][first..].iter().collect()));
        return encode_covariates(path, header[first..].to_vec(), covariates.collect(), false);
    }

    let last_id = id_columns[id_columns.len() - 1];
    // Without PLINK's names, its FID is a first column that the IDs follow or repeat.
    let is_family = |index: usize| index == 0 && (individual.is_none() || header[0].is_empty());
    let repeats_id =
        |index: usize| index == 1 && rows.iter().all(|row| row[index].text == row[0].text);
    let is_id = |index: usize| {
        id_columns.contains(&index)
            || is_family(index)
            || repeats_id(index)
            || ["fid", "iid", "sid"].contains(&&*normalise_column_name(&header[index]))
    };
    let covariate_columns: Vec<usize> =
        columns.iter().copied().filter(|&index| !is_id(index)).collect();
    let mut names = header.clone();
    if known.contains(header[last_id].as_str())
        || covariate_columns
            .iter()
            .any(|&index| header[index].contains('.') && number::is_numeric(&header[index]))
    {
        // PLINK 1's principal components and GCTA's covariates have no header.
        let cell = |text: &String| CovariateCell {
            text: text.clone(),
            parsed: number::parse_number(text, false),
            line: None,
        };
        rows.insert(0, header.iter().map(cell).collect());
        names = columns.iter().map(|index| format!("column {}", index + 1)).collect();
    }
    let covariates = covariate_columns
        .iter()
        .map(|&index| (names[index].clone(), rows.iter().map(|row| &row[index]).collect()));
    let samples = rows.iter().map(|row| id(row, id_columns)).collect();
    encode_covariates(path, samples, covariates.collect(), individual.is_some())
}

fn encode_covariates(
    path: &Path,
    samples: Vec<String>,
    covariates: Vec<(String, Vec<&CovariateCell>)>,
    is_plink: bool,
) -> Result<CovariateTable> {
    check_samples(&samples, path)?;
    let (mut names, mut columns) = (Vec::new(), Vec::<Vec<f64>>::new());
    for (name, cells) in covariates {
        let count = |test: fn(&ParsedNumber) -> bool| {
            cells.iter().filter(|cell| test(&cell.parsed)).count()
        };
        let non_numeric_count = count(|parsed| matches!(parsed, ParsedNumber::NonNumeric));
        if non_numeric_count
            <= count(|parsed| matches!(parsed, ParsedNumber::Number(_) | ParsedNumber::Formatted))
        {
            let number = |(cell, sample): (&&CovariateCell, &String)| match cell.parsed {
                ParsedNumber::Number(PLINK_MISSING) if is_plink => Ok(f64::NAN),
                ParsedNumber::Number(value) if value.is_finite() => Ok(value),
                ParsedNumber::Missing => Ok(f64::NAN),
                _ => {
                    let message = format!(
                        "covariate {name}, sample {sample}: {:?} is not a plain number as the \
                         other values are; correct it, or give a categorical covariate only \
                         non-numeric labels",
                        cell.text
                    );
                    Err(Error::from_kind(path, ErrorKind::InvalidValue(message))
                        .with_line(cell.line))
                }
            };
            columns.push(cells.iter().zip(&samples).map(number).collect::<Result<_>>()?);
            names.push(name);
            continue;
        }
        // In a categorical column, "none" is a level, not a missing value.
        let label = |cell: &&CovariateCell| {
            let text = cell.text.to_lowercase();
            (cell.parsed != ParsedNumber::Missing || text == "none").then_some(text)
        };
        let labels: Vec<Option<String>> = cells.iter().map(label).collect();
        let levels: BTreeSet<&String> = labels.iter().flatten().collect();
        if levels.len() > 1_000 || (levels.len() > 10 && levels.len() * 10 > labels.len() * 9) {
            let message = format!(
                "covariate {name} has {} labels for {} samples, so it is an ID or free text; \
                 remove it",
                levels.len(),
                labels.len()
            );
            return Err(Error::from_kind(path, ErrorKind::InvalidValue(message)));
        }
        for level in levels.into_iter().skip(1) {
            let indicator = |label: &Option<String>| {
                label.as_ref().map_or(f64::NAN, |candidate| f64::from(candidate == level))
            };
            columns.push(labels.iter().map(indicator).collect());
            names.push(format!("{name}={level}"));
        }
    }
    let values =
        Array2::from_shape_fn((samples.len(), names.len()), |(row, index)| columns[index][row]);
    Ok(CovariateTable { samples, names, values })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    fn read_text(text: &str) -> Result<CovariateTable> {
        read(write_temp_file(text).path(), &["3", "1", "2"].map(String::from))
    }

    #[test]
    fn all_layouts_give_the_same_values() {
        for text in [
            "id 1 2 3\nage 30.5 NA 50\nsex M f F\n",
            "1 2 3\nage 30.5 NA 50\nsex M F F\n",
            "FID IID age sex\nx 1 30.5 M\nx 2 -9 F\ny 3 50 F\n",
            "age sex IID FID\n30.5 M 1 x\nNA F 2 x\n50 F 3 y\n",
            "1 2 3\n30.5 NA 50\nM F F\n",
            "sample,age,sex\n1,30.5,M\n2,,F\n3,50,F\n",
            "1 1 30.5 M\n2 2 NA F\n3 3 50 F\n",
        ] {
            let table = read_text(text).expect(text);
            assert_eq!(table.samples, ["1", "2", "3"], "{text}");
            assert!(table.names[1].ends_with("=m"));
            assert_eq!(
                format!("{:?}", table.values.as_slice().unwrap()),
                "[30.5, 1.0, NaN, 0.0, 50.0, 0.0]"
            );
        }
    }

    #[test]
    fn one_non_numeric_value_is_an_error_not_a_category() {
        let error = read_text("id 1 2 3\nage 30 4o 50\n").unwrap_err().to_string();
        assert!(error.contains("line 2: covariate age, sample 2: \"4o\""), "{error}");
        let error = read_text("id a b\nage 30 40\n").unwrap_err().to_string();
        assert!(error.contains("none of the samples (3, 1, 2, ...)"), "{error}");
    }
}
