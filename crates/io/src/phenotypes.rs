//! Molecular phenotypes as BED: the layouts of FastQTL and tensorQTL, and of QTLtools.

mod groups;
mod trait_table;

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Strand};
use rustc_hash::FxHashMap;

pub use self::groups::{IntronId, apply_group_file};
pub use self::trait_table::read_trait_table;
use crate::field::normalise_column_name;
use crate::number::{self, ParsedNumber};
use crate::table::{Row, Table, check_usable_rows};
use crate::{DropReason, Error, ErrorKind, Result, Tally};

/// PLINK's code for a missing covariate or trait.
pub(crate) const PLINK_MISSING: f64 = -9.0;

/// The names under which QTLtools' fifth column holds groups. Other files have a length there.
const GROUP_COLUMNS: [&str; 6] = ["gid", "grp", "group", "group_id", "gene", "gene_id"];

/// One phenotype, usually a gene's expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Phenotype {
    /// The phenotype's ID.
    pub id: String,
    /// Its group, usually a gene or a cluster of introns.
    pub group: Option<String>,
    /// The transcription start site, or the whole interval where that is unknown.
    pub region: Region,
    /// The transcription start site; unknown for a wide interval with no strand.
    pub tss: Option<u32>,
    /// The strand, where the file has one.
    pub strand: Option<Strand>,
    /// One value for each sample; NaN where missing.
    pub values: Vec<f64>,
}

/// A phenotype that was dropped for a value that is not a finite number.
#[derive(Clone, Debug, PartialEq)]
pub struct UnusablePhenotype {
    /// The phenotype, with no values.
    pub phenotype: Phenotype,
    /// The location and text of the value.
    pub cell: String,
}

/// Displays the reason and the cell.
impl std::fmt::Display for UnusablePhenotype {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", DropReason::NonFiniteValue, self.cell)
    }
}

/// The phenotypes of one study.
#[derive(Clone, Debug, PartialEq)]
pub struct Phenotypes {
    /// The samples' IDs.
    pub samples: Vec<String>,
    /// The phenotypes, in file order.
    pub records: Vec<Phenotype>,
    /// The phenotypes that were dropped for an invalid value, unless another row has their ID.
    pub unusable: Vec<UnusablePhenotype>,
    /// The rows dropped, by reason.
    pub dropped: Tally,
}

/// The column indices of a phenotype file.
#[derive(Clone, Copy)]
struct PhenotypeColumns {
    /// The chromosome; start, end and ID follow it.
    chrom: usize,
    group: Option<usize>,
    strand: Option<usize>,
    first_sample: usize,
}

/// One row.
enum PhenotypeRow {
    /// With its line.
    Usable(Phenotype, u64),
    /// With the location of the invalid value.
    NotFinite(Phenotype, String),
    /// The location of the empty cell.
    MissingKey(String),
}

/// Reads `#chr start end ID`, then for QTLtools a group and a strand, then a column for each
/// sample.
pub fn read(path: &Path) -> Result<Phenotypes> {
    let table = Table::open_labelled(path)?;
    let layout = PhenotypeColumns::from_table(&table)?;
    let samples = table.names()[layout.first_sample..].to_vec();
    check_samples(&samples, path)?;
    let columns: Vec<usize> = (0..table.names().len()).collect();
    let rows = table.map_rows(&columns, |row| layout.parse(row, samples.len()))?;

    let (mut records, mut dropped) = (Vec::<Phenotype>::new(), Tally::default());
    let mut seen = FxHashMap::<String, (usize, u64)>::default();
    let mut unusable = Vec::new();
    for row in rows {
        match row {
            PhenotypeRow::MissingKey(location) => {
                dropped.add(DropReason::MissingPositionOrId, || location)
            }
            PhenotypeRow::NotFinite(record, location) => {
                unusable.push(UnusablePhenotype { phenotype: record, cell: location.clone() });
                dropped.add(DropReason::NonFiniteValue, || location);
            }
            PhenotypeRow::Usable(record, line) => {
                let Some(&(first_index, first_line)) = seen.get(&record.id) else {
                    seen.insert(record.id.clone(), (records.len(), line));
                    records.push(record);
                    continue;
                };
                let mut pairs = records[first_index].values.iter().zip(&record.values);
                if records[first_index].region != record.region
                    || pairs.any(|(a, b)| a.total_cmp(b).is_ne())
                {
                    let message = format!(
                        "phenotype {} is also on line {first_line}, and differs",
                        record.id
                    );
                    return Err(
                        Error::from_kind(path, ErrorKind::InvalidValue(message)).with_line(line)
                    );
                }
                dropped.add(DropReason::Duplicate, || format!("line {line}, {}", record.id));
            }
        }
    }
    check_usable_rows(path, records.len(), &dropped)?;
    unusable.retain(|row| seen.insert(row.phenotype.id.clone(), (0, 0)).is_none());
    Ok(Phenotypes { samples, records, unusable, dropped })
}

/// The start site of the 1-based interval from `first` to `last`; unknown for a wide one without a
/// strand.
fn locate_tss(first: u32, last: u32, strand: Option<Strand>) -> Option<u32> {
    match strand {
        Some(Strand::Forward) => Some(first),
        Some(Strand::Reverse) => Some(last),
        None => (first == last).then_some(last),
    }
}

/// Checks that sample IDs are non-empty and unique.
pub(crate) fn check_samples(samples: &[String], path: &Path) -> Result<()> {
    let mut numbers = FxHashMap::default();
    for (second, id) in (1..).zip(samples) {
        if id.is_empty() {
            return Err(Error::from_kind(
                path,
                ErrorKind::InvalidSamples(format!("sample {second} has no ID")),
            ));
        }
        if let Some(first) = numbers.insert(id, second) {
            return Err(Error::from_kind(
                path,
                ErrorKind::DuplicateSample { id: id.clone(), first, second },
            ));
        }
    }
    Ok(())
}

impl PhenotypeColumns {
    fn from_table(table: &Table) -> Result<Self> {
        let names = table.names();
        let chrom = usize::from(names.first().is_some_and(String::is_empty));
        let expected = "phenotypes need a header of #chr, start, end and ID, then the samples' IDs";
        if table.find_column(&["iid"]).is_some_and(|column| column < 2) {
            let message = "a PLINK or REGENIE table of phenotypes needs a region for each trait; \
                           give --regions, or `regions` in a project file";
            return Err(table.error(ErrorKind::MissingColumn(message.into())));
        }
        if names.len() < chrom + 5 {
            return Err(table.error(ErrorKind::MissingColumn(format!(
                "{expected}; {}",
                table.describe_columns()
            ))));
        }
        if number::is_numeric(&names[chrom + 1]) {
            return Err(table.error(ErrorKind::MissingColumn(format!(
                "the first line holds positions, but {expected}"
            ))));
        }
        let is_value = |row: &Vec<String>| number::is_numeric(&row[0]) && row[0].contains('.');
        let (id, ids) = (normalise_column_name(&names[chrom + 3]), table.preview(&[chrom + 3])?);
        if !id.ends_with("id") && !ids.is_empty() && ids.iter().all(is_value) {
            let name = &names[chrom + 3];
            return Err(table.error(ErrorKind::MissingColumn(format!(
                "column {name} holds values, but {expected}"
            ))));
        }
        // QTLtools has the strand in column 6, and BED-like files sometimes in column 5.
        let candidates: Vec<usize> = (chrom + 4..names.len().min(chrom + 6)).collect();
        let rows = table.preview(&candidates)?;
        let is_strand = |&(index, &column): &(usize, &usize)| {
            ["strand", "strd"].contains(&normalise_column_name(&names[column]).as_str())
                || rows.iter().any(|row| row[index] == "+" || row[index] == "-")
                    && rows.iter().all(|row| !number::is_numeric(&row[index]))
        };
        let strand = candidates.iter().enumerate().rfind(is_strand).map(|(_, &column)| column);
        let first_sample = strand.map_or(chrom + 4, |strand| strand + 1);
        if first_sample == names.len() {
            return Err(
                table.error(ErrorKind::MissingColumn(format!("there are no samples: {expected}")))
            );
        }
        let has_group = strand == Some(chrom + 5)
            && GROUP_COLUMNS
                .map(normalise_column_name)
                .contains(&normalise_column_name(&names[chrom + 4]));
        Ok(Self { chrom, group: has_group.then_some(chrom + 4), strand, first_sample })
    }

    fn parse(self, row: Row<'_>, n_samples: usize) -> Result<PhenotypeRow> {
        let [chrom, start, end, id] = [0, 1, 2, 3].map(|offset| self.chrom + offset);
        if let Some(column) =
            [chrom, start, end, id].into_iter().find(|&index| row.non_missing_text(index).is_none())
        {
            return Ok(PhenotypeRow::MissingKey(row.describe(column)));
        }
        let position = |column| {
            row.parse_u32(column)?.ok_or_else(|| {
                row.error(
                    column,
                    "is not a position; the first columns must be #chr, start, end and ID",
                )
            })
        };
        let (zero_based_start, last) = (position(start)?, position(end)?);
        if zero_based_start > last || last == 0 {
            return Err(row.error(end, "is not past the start"));
        }
        // BED starts count from 0. Some files give a single base as start = end.
        let first = zero_based_start.saturating_add(1).min(last);
        let strand = match self.strand.map(|column| (column, row.non_missing_text(column))) {
            Some((_, Some("+"))) => Some(Strand::Forward),
            Some((_, Some("-"))) => Some(Strand::Reverse),
            Some((column, Some(_))) => return Err(row.error(column, "is not a strand, + or -")),
            _ => None,
        };
        let tss = locate_tss(first, last, strand);
        let (start, end) = tss.map_or((first, last), |tss| (tss, tss));
        let region = Region { chrom: Chrom::new(row.text(chrom)), start, end };
        let (id, group) =
            (row.text(id), self.group.and_then(|column| row.non_missing_text(column)));
        let group = (group.filter(|&group| group != id).map(String::from))
            .or_else(|| Some(IntronId::parse(id)?.format_group()));
        let record = Phenotype { id: id.into(), group, region, tss, strand, values: Vec::new() };
        let mut values = Vec::with_capacity(n_samples);
        for column in self.first_sample..self.first_sample + n_samples {
            values.push(match row.parse_number(column) {
                ParsedNumber::Number(value) if value.is_finite() => value,
                ParsedNumber::Missing | ParsedNumber::Formatted => row.number(column)?,
                _ => return Ok(PhenotypeRow::NotFinite(record, row.describe(column))),
            });
        }
        Ok(PhenotypeRow::Usable(Phenotype { values, ..record }, row.line()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    fn read_coordinates(text: &str) -> Vec<(u32, u32, Option<u32>)> {
        let read = read(write_temp_file(text).path()).unwrap();
        assert_eq!(read.samples, ["101", "102"]);
        read.records
            .iter()
            .map(|record| (record.region.start, record.region.end, record.tss))
            .collect()
    }

    #[test]
    fn tss_depends_on_layout_and_strand() {
        let tensorqtl = "#chr start end id 101 102\n1 99 100 a 1 2\n1 99 200 b 3 NA\n";
        assert_eq!(read_coordinates(tensorqtl), [(100, 100, Some(100)), (100, 200, None)]);
        let qtltools = "#chr start end id info x 101 102\n1 99 200 a . + 1 2\n1 99 200 b . - 3 4\n";
        assert_eq!(read_coordinates(qtltools), [(100, 100, Some(100)), (200, 200, Some(200))]);
    }

    #[test]
    fn invalid_value_drops_row_and_invalid_layout_is_an_error() {
        let header = "#chr start end id s1 s2\n1 0 1 a 1 2\n";
        let dropped =
            read(write_temp_file(format!("{header}1 0 1 b 1 high\n")).path()).unwrap().dropped;
        assert_eq!(
            dropped.get(DropReason::NonFiniteValue).unwrap().first,
            "line 3, column s2: \"high\""
        );
        for (text, message) in [
            (format!("{header}1 0 1 a 1 3\n"), "line 3: phenotype a is also on line 2"),
            (header.replace("s2", "s1"), "samples 1 and 2 both have the ID \"s1\""),
            ("#chr start end s1 s2\n1 0 1 0.5 2.5\n".into(), "column s1 holds values"),
            ("1 0 1 a 1 2\n1 0 1 b 1 2\n".into(), "need a header"),
        ] {
            let error = read(write_temp_file(text).path()).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
