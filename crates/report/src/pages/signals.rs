//! The first section of the index page: each GWAS signal, and the genes that it colocalizes with.

use serde_json::{Value, json};

use super::to_script_json;
use crate::locus::{LIKELY_SCORE, SIGNAL_COLUMNS, SignalView};
use crate::numbers::format_integer;
use crate::table::{CellFormat, DisplayCell, DisplayColumn, DisplayTable};

/// The maximum number of GWAS that have a headline, and of genes that one names.
const MAX_HEADLINES: usize = 6;
const MAX_HEADLINE_GENES: usize = 12;

const LEADING_COLUMNS: [DisplayColumn; 7] = [
    DisplayColumn::new("GWAS", CellFormat::Text),
    DisplayColumn::new("Signal lead", CellFormat::Text)
        .hint("The signal's most probable variant in the GWAS alone"),
    DisplayColumn::new("Chr", CellFormat::Text),
    DisplayColumn::new("Position", CellFormat::Count),
    DisplayColumn::new("GWAS p", CellFormat::PValue)
        .hint("The smallest in the signal's credible set"),
    DisplayColumn::new("Gene", CellFormat::Locus),
    DisplayColumn::new("Tissue", CellFormat::Names)
        .hint("The study that the row describes, and then the others that colocalize"),
];

/// A row for each phenotype that is likely to share the signal whose `rows` these are; or else one
/// row without a gene. Each has its sort key.
fn create_rows(rows: &[SignalView]) -> Vec<(f64, Vec<DisplayCell>)> {
    let first = &rows[0];
    let signal_cells: [DisplayCell; 5] = [
        first.gwas.as_str().into(),
        first.lead.as_str().into(),
        first.site.as_ref().map(|site| site.0.trim_start_matches("chr")).into(),
        first.site.as_ref().map(|site| site.1 as usize).into(),
        first.log_p.into(),
    ];
    let mut table = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        if let Some((gene, probability)) = row.gene.as_ref().zip(row.probability)
            && probability >= LIKELY_SCORE
            && rows[..index].iter().all(|earlier| earlier.locus != row.locus)
        {
            let others = rows[index + 1..].iter().filter(|o| o.locus == row.locus && o.is_shared());
            let tissues = [row].into_iter().chain(others).map(|row| row.study.to_string());
            let names = [vec![gene.to_string(), row.locus.to_string()], tissues.collect()];
            let cells = signal_cells.iter().cloned().chain(names.map(DisplayCell::List));
            table.push((probability, cells.chain(row.to_cells()).collect()));
        }
    }
    if table.is_empty() {
        let note = match (&first.gene, first.probability) {
            (None, _) => "No gene tested",
            (Some(_), None) => "No QTL study tags it",
            (Some(_), Some(_)) => "No gene",
        };
        let SignalView { probability, fails_ld_qc, ref signal, .. } = *first;
        let (signal, note) = (signal.clone(), Some(note.into()));
        let summary =
            SignalView { signal, probability, fails_ld_qc, note, ..SignalView::default() };
        let cells = signal_cells.into_iter().chain([DisplayCell::Empty, DisplayCell::Empty]);
        table.push((probability.unwrap_or(-1.0), cells.chain(summary.to_cells()).collect()));
    }
    table
}

/// The context of the section's template; null without signals. `rows` are in the order of
/// `signals.tsv`.
pub(super) fn create_section(rows: &[SignalView]) -> Value {
    if rows.is_empty() {
        return Value::Null;
    }
    let signals = Vec::from_iter(rows.chunk_by(|a, b| a.signal == b.signal));
    let mut table = Vec::from_iter(signals.iter().flat_map(|rows| create_rows(rows)));
    table.sort_by(|a, b| b.0.total_cmp(&a.0));
    let columns = [&LEADING_COLUMNS[..], &SIGNAL_COLUMNS].concat();
    let table = DisplayTable::new(columns, table.into_iter().map(|row| row.1).collect());

    let create_headline = |of_gwas: &[&[SignalView]]| {
        let mut shared =
            Vec::from_iter(of_gwas.iter().map(|rows| &rows[0]).filter(|row| row.is_shared()));
        shared.sort_by(|a, b| {
            b.probability.partial_cmp(&a.probability).expect("a shared row has one")
        });
        let genes = shared.iter().take(MAX_HEADLINE_GENES).map(|row| (&row.gene, &row.locus));
        json!({
            "name": of_gwas[0][0].gwas,
            "signals": format_integer(of_gwas.len()),
            "count": format_integer(shared.len()),
            "best": Vec::from_iter(genes),
            "more": shared.len().saturating_sub(MAX_HEADLINE_GENES),
        })
    };
    let by_gwas = signals.chunk_by(|a, b| a[0].gwas == b[0].gwas).take(MAX_HEADLINES);
    json!({
        "count": format_integer(signals.len()),
        "shared": format_integer(signals.iter().filter(|rows| rows[0].is_shared()).count()),
        "headlines": Vec::from_iter(by_gwas.map(create_headline)),
        "table": to_script_json(&table),
    })
}
