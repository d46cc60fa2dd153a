//! The phenotype tables of PLINK and REGENIE: a row for each sample and a column for each trait.

use std::path::Path;

use locuskit_core_types::Region;
use rustc_hash::FxHashMap;

use super::{PLINK_MISSING, Phenotype, Phenotypes, check_samples, locate_tss};
use crate::annotations::{NamedRegion, read_named_regions};
use crate::field::normalise_column_name;
use crate::table::Table;
use crate::{Error, ErrorKind, Result, Tally};

/// The columns of PLINK's sample files that are not traits.
const SAMPLE_COLUMNS: [&str; 6] = ["fid", "iid", "sid", "pat", "mat", "sex"];

/// Reads `[FID] IID`, then a column for each trait. `regions` is a BED file that locates the
/// traits by name; a trait that it lacks is dropped.
///
/// `NA` and −9 are missing. So is 0 in a trait that is coded 1 and 2, if `case_control` is true.
pub fn read_trait_table(
    path: &Path,
    regions: &Path,
    case_control: Option<bool>,
) -> Result<Phenotypes> {
    let named_regions = read_named_regions(regions)?;
    let mut by_name = FxHashMap::<&str, Vec<&NamedRegion>>::default();
    for region in &named_regions {
        by_name.entry(&region.name).or_default().push(region);
    }
    let table = Table::open_labelled(path)?;
    let names = table.names().to_vec();
    let mut columns = vec![table.require_column(&["iid"])?];
    let (mut records, mut dropped) = (Vec::new(), Tally::default());
    for (column, name) in names.iter().enumerate() {
        match by_name.get(name.as_str()).map_or(&[][..], Vec::as_slice) {
            _ if SAMPLE_COLUMNS.contains(&&*normalise_column_name(name)) => {}
            [] => dropped.add("a trait without a region", || name.clone()),
            [region] => {
                table.check_unique(column)?;
                columns.push(column);
                records.push(create_phenotype(region));
            }
            matches => {
                let message = format!("trait {name} has {} regions; expected 1", matches.len());
                return Err(Error::from_kind(regions, ErrorKind::InvalidValue(message)));
            }
        }
    }
    if records.is_empty() {
        let message =
            format!("no trait has a region in {}; {}", regions.display(), table.describe_columns());
        return Err(table.error(ErrorKind::MissingColumn(message)));
    }
    let rows = table.map_rows(&columns, |row| {
        let parse_value = |&column: &usize| match row.number(column)? {
            PLINK_MISSING => Ok(f64::NAN),
            value if value.is_infinite() => Err(row.error(column, "is not a finite number")),
            value => Ok(value),
        };
        let values = columns[1..].iter().map(parse_value).collect::<Result<Vec<_>>>()?;
        Ok((row.text(columns[0]).to_owned(), values))
    })?;
    let (samples, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    check_samples(&samples, path)?;
    for (index, record) in records.iter_mut().enumerate() {
        record.values = rows.iter().map(|values| values[index]).collect();
        recode_missing_status(record, case_control).map_err(|kind| Error::from_kind(path, kind))?;
    }
    Ok(Phenotypes { samples, records, unusable: Vec::new(), dropped })
}

/// A trait is at its region's start site if that has a strand, as in a BED file of phenotypes.
fn create_phenotype(named: &NamedRegion) -> Phenotype {
    let Region { chrom, start, end } = named.region.clone();
    let tss = locate_tss(start, end, named.strand);
    let (start, end) = tss.map_or((start, end), |tss| (tss, tss));
    let region = Region { chrom, start, end };
    Phenotype {
        id: named.name.clone(),
        group: None,
        region,
        tss,
        strand: named.strand,
        values: Vec::new(),
    }
}

/// PLINK reads a trait with the values 0, 1 and 2 as missing, control and case; REGENIE as numbers.
fn recode_missing_status(
    record: &mut Phenotype,
    case_control: Option<bool>,
) -> std::result::Result<(), ErrorKind> {
    const CODES: [f64; 3] = [0.0, 1.0, 2.0];
    let has_plink_codes = CODES.iter().all(|code| record.values.contains(code))
        && record.values.iter().all(|value| value.is_nan() || CODES.contains(value));
    match case_control {
        None if has_plink_codes => Err(ErrorKind::InvalidValue(format!(
            "trait {} has only the values 0, 1 and 2, so 0 may mean missing; replace it with NA, \
             or set `case_control` in a project file",
            record.id
        ))),
        Some(true) if has_plink_codes => {
            for value in record.values.iter_mut().filter(|value| **value == 0.0) {
                *value = f64::NAN;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    fn read_text(text: &str, case_control: Option<bool>) -> Result<Phenotypes> {
        let regions = write_temp_file("1\t99\t200\tIL6\t0\t-\n2\t9\t20\tCRP\n");
        read_trait_table(write_temp_file(text).path(), regions.path(), case_control)
    }

    #[test]
    fn plink_and_regenie_layouts_give_the_same_phenotypes() {
        for text in [
            "FID IID IL6 height CRP\nf a 0.5 1 NA\nf b 2 1 3\n",
            "#IID\tSEX\tIL6\theight\tCRP\na\t1\t0.5\t1\t-9\nb\t2\t2\t1\t3\n",
        ] {
            let Phenotypes { samples, records, dropped, .. } = read_text(text, None).unwrap();
            assert_eq!((samples, dropped.0.len()), (vec!["a".into(), "b".into()], 1));
            let describe = |Phenotype { id, region, values, .. }: &Phenotype| {
                format!("{id} {}-{} {values:?}", region.start, region.end)
            };
            let expected = ["IL6 200-200 [0.5, 2.0]", "CRP 10-20 [NaN, 3.0]"];
            assert_eq!(Vec::from_iter(records.iter().map(describe)), expected);
        }
    }

    #[test]
    fn status_codes_need_a_declared_trait_type() {
        let read = |case_control| read_text("IID CRP\na 0\nb 1\nc 2\n", case_control);
        assert!(read(None).unwrap_err().to_string().contains("0 may mean missing"));
        assert!(read(Some(true)).unwrap().records[0].values[0].is_nan());
        assert_eq!(read(Some(false)).unwrap().records[0].values[0], 0.0);
    }
}
