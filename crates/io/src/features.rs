//! Numeric annotations by variant: LDSC's and PolyFun's `.annot`, or any table keyed by variant
//! and perhaps by gene.

use std::path::Path;

use locuskit_core_types::{Text, Variant};
use ndarray::Array2;

use crate::columns::{ColumnIndices, ColumnMap, Description, Field};
use crate::field::normalise_column_name;
use crate::number::{is_missing, is_numeric};
use crate::table::{Batch, Row, Table, check_usable_rows};
use crate::{DropReason, ErrorKind, InFile, Result, Tally, Warning};

/// A row of numbers for each variant, or variant and gene.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureTable {
    /// Each row's variant; `None` for a thin file, whose rows follow another file's variants.
    pub variants: Option<Vec<Variant>>,
    /// Each row's gene, where the table has a column of them.
    pub loci: Option<Vec<Text>>,
    /// The features' names.
    pub names: Vec<String>,
    /// Rows by features; NaN where missing.
    pub values: Array2<f32>,
    /// The rows dropped, by reason.
    pub dropped: Tally,
    /// How the file was read.
    pub description: Description,
}

#[derive(Default)]
struct FeatureRows {
    variants: Vec<Variant>,
    loci: Vec<Text>,
    values: Vec<f32>,
    dropped: Tally,
}

/// Reads every column of numbers, or of true and false, that does not identify the row.
pub fn read(path: &Path) -> Result<FeatureTable> {
    let table = Table::open(path)?;
    if !table.has_header() {
        return Err(
            table.error(ErrorKind::MissingColumn("features need a header that names them".into()))
        );
    }
    let all: Vec<usize> = (0..table.names().len()).collect();
    let rows = table.preview(&all)?;
    let holds_values = |column: usize| {
        let is_value =
            |cell: &str| is_missing(cell) || is_numeric(cell) || parse_boolean(cell).is_some();
        2 * rows.iter().filter(|row| !is_value(&row[column])).count() < rows.len().max(1)
    };
    let mut columns = ColumnIndices::new(&table, &ColumnMap::default())?;
    // A feature may happen to be named `gene`.
    if columns
        .get(Field::Locus)
        .is_some_and(|index| rows.iter().all(|row| matches!(&*row[index], "0" | "1")))
    {
        columns.set(Field::Locus, None);
    }
    let is_keyed = columns.has(Field::Id) || columns.has(Field::Pos);
    let mut description =
        Description { storage: table.describe_storage(), ..Description::default() };
    let mut keys = Vec::new();
    if is_keyed {
        columns.retain_fields(&table, &[])?;
        (description, keys) = (columns.describe(&table), columns.used_columns());
    }
    // LDSC's position in centimorgans, and the row numbers of R and pandas.
    let is_excluded = |index: &usize| {
        keys.contains(index)
            || ["cm", "", "indexlevel0"].contains(&&*normalise_column_name(&table.names()[*index]))
    };
    let (features, skipped): (Vec<usize>, Vec<usize>) =
        all.into_iter().filter(|index| !is_excluded(index)).partition(|&index| holds_values(index));
    if features.is_empty() {
        return Err(table.error(ErrorKind::MissingColumn(format!(
            "no column holds a feature's numbers; {}",
            table.describe_columns()
        ))));
    }
    for &column in &features {
        table.check_unique(column)?;
    }
    let get_names = |columns: &[usize]| {
        columns.iter().map(|&index| table.names()[index].clone()).collect::<Vec<_>>()
    };
    let names = get_names(&features);
    if !skipped.is_empty() {
        description.warnings.push(Warning::TextColumnsSkipped(get_names(&skipped)));
    }

    let has_loci = is_keyed && columns.has(Field::Locus);
    let parse = |batch: &Batch<'_>| {
        let mut part = FeatureRows::default();
        for row in batch.rows() {
            if is_keyed {
                let Some(site) = columns.parse_site(&row)? else {
                    part.dropped
                        .add(DropReason::UnidentifiedVariant, || columns.describe_site(&row));
                    continue;
                };
                part.variants.push(site.to_variant());
                part.loci.extend(has_loci.then(|| columns.text(&row, Field::Locus).into()));
            }
            for &column in &features {
                part.values.push(parse_value(&row, column)?);
            }
        }
        Ok(part)
    };
    let mut all_rows = FeatureRows::default();
    table.scan(&[&keys[..], &features].concat(), parse, |part| {
        all_rows.variants.extend(part.variants);
        all_rows.loci.extend(part.loci);
        all_rows.values.extend(part.values);
        all_rows.dropped.merge(part.dropped);
        Ok(())
    })?;
    let shape = (all_rows.values.len() / names.len(), names.len());
    check_usable_rows(path, shape.0, &all_rows.dropped)?;
    Ok(FeatureTable {
        variants: is_keyed.then_some(all_rows.variants),
        loci: has_loci.then_some(all_rows.loci),
        names,
        values: Array2::from_shape_vec(shape, all_rows.values).in_file(path)?,
        dropped: all_rows.dropped,
        description,
    })
}

#[inline]
fn parse_value(row: &Row<'_>, column: usize) -> Result<f32> {
    match row.number_or_nan(column)? {
        value if value.is_nan() => {
            parse_boolean(row.text(column)).map_or_else(|| Ok(row.number(column)? as f32), Ok)
        }
        value => Ok(value.clamp(f32::MIN.into(), f32::MAX.into()) as f32),
    }
}

fn parse_boolean(cell: &str) -> Option<f32> {
    ["false", "true"]
        .iter()
        .position(|word| cell.eq_ignore_ascii_case(word))
        .map(|index| index as f32)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn key_columns_are_not_features() {
        let ldsc = read(
            write_temp_file(
                "CHR BP SNP CM base gene b\n22 5 rs1 0.1 1 0 TRUE\n22 9 rs2 0.2 1 1 FALSE\n",
            )
            .path(),
        )
        .unwrap();
        assert_eq!((ldsc.names.join(" "), ldsc.loci), ("base gene b".into(), None));
        assert_eq!(
            (ldsc.values, ldsc.variants.unwrap()[1].pos),
            (array![[1.0, 0.0, 1.0], [1.0, 1.0, 0.0]], 9)
        );
        let pairs =
            read(write_temp_file("variant_id,gene_id,note,abc\n1_5_A_G,g1,hello,0.5\n").path())
                .unwrap();
        assert_eq!((pairs.names.join(" "), pairs.loci), ("abc".into(), Some(vec!["g1".into()])));
        assert_eq!(read(write_temp_file("dnase ctcf\n0 1\n").path()).unwrap().variants, None);
    }
}
