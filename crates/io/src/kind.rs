//! Detects a table's kind from its header and first rows.

use std::path::Path;

use crate::columns::{ColumnIndices, ColumnMap, ColumnSuggestion, Field, Layout};
use crate::field::normalise_column_name;
use crate::number::{self, ParsedNumber};
use crate::table::Table;
use crate::{Result, consequences, ld};

/// The kinds of table. Where one has the columns of several, the earliest here is its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    /// An LD matrix; see [`ld`].
    Ld,
    /// SuSiE's `lbf_variable`; see [`finemapping`](crate::finemapping).
    LogBayesFactors,
    /// PIPs or credible sets; see [`finemapping`](crate::finemapping).
    Pips,
    /// QTL or GWAS statistics; see [`sumstats`](crate::sumstats).
    Statistics,
    /// Prior weights; see [`priors`](crate::priors).
    Priors,
    /// Predicted consequences; see [`consequences`].
    Consequences,
    /// A phenotype BED file; see [`phenotypes`](crate::phenotypes).
    Phenotypes,
    /// Annotations by variant; see [`features`](crate::features).
    Features,
    /// Values by sample: [`covariates`](crate::covariates), or a [`matrix`](crate::matrix).
    Samples,
    /// A table whose kind cannot be detected, for example because it has no header.
    Unknown,
}

impl TableKind {
    /// Whether the kind was identified by column names rather than by elimination.
    pub fn is_certain(self) -> bool {
        !matches!(self, Self::Features | Self::Samples | Self::Unknown)
    }

    /// The kind of the table at `path`.
    pub fn from_path(path: &Path) -> Result<Self> {
        Self::from_path_with_columns(path, &ColumnMap::default())
    }

    /// The kind of the table, with the user's column overrides.
    pub fn from_path_with_columns(path: &Path, map: &ColumnMap) -> Result<Self> {
        if ld::has_ld_only_format(path)? {
            return Ok(Self::Ld);
        }
        let table = Table::open(path)?;
        let columns = ColumnIndices::new(&table, map)?;
        let has_column = |names: &[&str]| table.find_column(names).is_some();
        let any = |fields: &[Field]| fields.iter().any(|&field| columns.has(field));
        let statistics = [
            Field::Se,
            Field::Z,
            Field::ChiSquare,
            Field::P,
            Field::Log10P,
            Field::LnP,
            Field::Lower,
            Field::Variance,
        ];
        let rows = table.preview(&(0..table.names().len()).collect::<Vec<_>>()).unwrap_or_default();
        let is_keyed = columns.has(Field::Pos)
            || columns.get(Field::Id).is_some_and(|index| !is_sample_label(&table.names()[index]));
        let all_numbers =
            !rows.is_empty() && rows.iter().flatten().all(|cell| number::is_numeric(cell));
        let has_effect = any(&[Field::Beta, Field::OddsRatio]);
        // A shorter name, such as `B` or `OR`, can be a sample's ID.
        let has_named_effect = columns.get(Field::Beta).is_some_and(|i| table.names()[i].len() > 2);
        Ok(match () {
            () if map.has(Field::Pip) => Self::Pips,
            () if map.has(Field::Prior) => Self::Priors,
            () if statistics.iter().any(|&field| map.has(field)) => Self::Statistics,
            () if has_column(&["snp_a", "id_a"]) || has_unit_diagonal(&table, &rows) => Self::Ld,
            () if has_column(&["lbf_variable1"]) => Self::LogBayesFactors,
            () if columns.has(Field::Pip) || has_column(&["cred1"]) => Self::Pips,
            () if has_named_effect && any(&statistics) => Self::Statistics,
            () if is_phenotype_bed(path)? => Self::Phenotypes,
            () if any(&statistics) || columns.spec.layout == Layout::GwasVcf => Self::Statistics,
            () if columns.has(Field::Prior) => Self::Priors,
            () if has_column(&consequences::CONSEQUENCE_COLUMNS) => Self::Consequences,
            () if is_keyed && has_effect => Self::Statistics,
            () if ColumnSuggestion::for_statistics(&table, &columns).is_some() => Self::Statistics,
            () if !table.has_header() => Self::Unknown,
            () if is_keyed || (all_numbers && !has_column(&["iid"])) => Self::Features,
            () => Self::Samples,
        })
    }
}

/// Whether the table at `path` has a column of phenotypes.
pub fn has_phenotype_column(path: &Path, columns: &ColumnMap) -> Result<bool> {
    Ok(ColumnIndices::new(&Table::open(path)?, columns)?.has(Field::Locus))
}

/// Names that head variant IDs in some files, but sample or covariate names in most.
fn is_sample_label(name: &str) -> bool {
    ["", "id"].contains(&normalise_column_name(name).as_str())
}

fn is_phenotype_bed(path: &Path) -> Result<bool> {
    // Numeric sample IDs can hide the header from a reader that does not expect one.
    let table = Table::open_labelled(path)?;
    let index = |names: &[&str]| table.find_column(names);
    let start = index(&["start", "chrom_start"]).filter(|start| (1..=2).contains(start));
    let is_bed = start.is_some_and(|start| index(&["end", "chrom_end", "stop"]) == Some(start + 1));
    Ok(is_bed
        && table.names().len() > 4
        && index(&["p", "pval", "p_value", "se", "score"]).is_none())
}

/// Whether the first rows are those of a correlation matrix, with or without labels.
fn has_unit_diagonal(table: &Table, rows: &[Vec<String>]) -> bool {
    let value = |cell: &String| match number::parse_number(&cell.replace(',', "."), false) {
        ParsedNumber::Number(value) => Some(value),
        ParsedNumber::Missing => Some(f64::NAN),
        _ => None,
    };
    let fits = |labels: usize| {
        let row_fits = |(index, row): (usize, &Vec<String>)| {
            let diagonal = row.get(labels + index).and_then(value);
            diagonal
                .is_some_and(|value| value.is_nan() || value == 0.0 || (value - 1.0).abs() < 0.02)
                && row[labels..row.len() - 1].iter().all(|cell| {
                    value(cell).is_some_and(|value| value.is_nan() || value.abs() < 1.02)
                })
        };
        let has_one = |(index, row): (usize, &Vec<String>)| {
            value(&row[labels + index]).is_some_and(|value| value > 0.9)
        };
        rows.iter().enumerate().all(row_fits)
            && 2 * rows.iter().enumerate().filter(|&row| has_one(row)).count() > rows.len()
    };
    table.names().len() > 1 && rows.len() > 1 && (fits(0) || fits(1))
}

#[cfg(test)]
mod tests {
    use super::TableKind::*;
    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn table_kinds_are_detected() {
        for (text, kind) in [
            ("1 0.5\n0.5 1\n", Ld),
            ("1\n0.5 1\n", Ld),
            ("\ta\tb\na\t1\t-0.5\nb\t-0.5\t1\n", Ld),
            ("variant lbf_variable1\nrs1 2\n", LogBayesFactors),
            ("variant pip beta se\nrs1 0.5 1 1\n", Pips),
            ("SNP SNPVAR Z\nrs1 0.5 1\n", Statistics),
            ("chr start end snp slope pval_nominal\n1 4 5 rs1 0.5 0.1\n", Statistics),
            ("name BETA.Y1 SE.Y1\nrs1 0.5 0.1\n", Statistics),
            ("chr pos ldl_zscore\n1 5 2.5\n", Statistics),
            ("ID beta_blocker se_status\ns1 1 0\n", Samples),
            ("v g ems\nrs1 a 0.5\n", Priors),
            ("#chr start end id 1 2\n1 0 1 g 0.5 0.7\n", Phenotypes),
            ("CHR BP SNP base\n1 5 rs1 1\n", Features),
            ("id s1 s2\nage 30 40\n", Samples),
            ("FID IID age\n1 1 30\n", Samples),
            ("rs1 2.5\nrs2 0.5\n", Unknown),
        ] {
            assert_eq!(TableKind::from_path(write_temp_file(text).path()).unwrap(), kind, "{text}");
        }
    }
}
