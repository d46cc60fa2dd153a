//! The table of what raised or lowered the scores of a locus's likeliest variants.

use serde::{Deserialize, Serialize};

use crate::table::{CellFormat, DisplayCell, DisplayColumn, DisplayTable};

/// The maximum number of features that are listed in each direction.
const MAX_FEATURES: usize = 5;
/// A feature is listed if it changes the score by at least this factor.
const MIN_FACTOR: f64 = 1.1;

/// A row of `explanations.tsv`. A variant's rows are adjacent, in descending order of factor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FactorView {
    pub(crate) study: String,
    pub(crate) variant_id: String,
    pub(crate) ems: f64,
    pub(crate) feature: String,
    pub(crate) factor: f64,
    /// The motifs that the variant makes, and those that it breaks.
    pub(crate) motifs: [Option<String>; 2],
}

/// A row for each variant of `factors`. The motifs' columns are omitted if they are empty.
pub(super) fn create_explanation_table(factors: &[FactorView]) -> DisplayTable {
    let mut columns = vec![
        DisplayColumn::new("Study", CellFormat::Text),
        DisplayColumn::new("Variant", CellFormat::Text),
        DisplayColumn::new("EMS", CellFormat::Probability),
        DisplayColumn::new("Raised by", CellFormat::Text)
            .hint("The factor by which each feature multiplies the prior weight"),
        DisplayColumn::new("Lowered by", CellFormat::Text),
        DisplayColumn::new("Makes", CellFormat::Text).hint("Motifs that only ALT matches"),
        DisplayColumn::new("Breaks", CellFormat::Text).hint("Motifs that only REF matches"),
    ];
    if factors.iter().all(|row| row.motifs == [None, None]) {
        columns.truncate(columns.len() - 2);
    }
    let create_row = |rows: &[FactorView]| {
        let raised = list_factors(rows.iter().filter(|row| row.factor >= MIN_FACTOR));
        let lowered = list_factors(rows.iter().rev().filter(|row| row.factor <= 1.0 / MIN_FACTOR));
        let FactorView { study, variant_id, ems, motifs: [makes, breaks], .. } = &rows[0];
        let cells: [DisplayCell; 7] = [
            study.as_str().into(),
            variant_id.as_str().into(),
            (*ems).into(),
            raised.as_str().into(),
            lowered.as_str().into(),
            makes.as_deref().into(),
            breaks.as_deref().into(),
        ];
        cells.into_iter().take(columns.len()).collect()
    };
    let variants = factors.chunk_by(|a, b| a.variant_id == b.variant_id && a.study == b.study);
    let rows = variants.map(create_row).collect();
    DisplayTable::new(columns, rows)
}

fn list_factors<'a>(rows: impl Iterator<Item = &'a FactorView>) -> String {
    let describe = |FactorView { feature, factor, .. }: &FactorView| match factor {
        1.0.. => format!("{feature} ×{factor:.1}"),
        _ => format!("{feature} ÷{:.1}", factor.recip()),
    };
    Vec::from_iter(rows.take(MAX_FEATURES).map(describe)).join(", ")
}
