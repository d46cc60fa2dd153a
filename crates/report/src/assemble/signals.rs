//! `signals.tsv`: the rows that the pages show.

use locuskit_results::ResultsReader;
use locuskit_results::rows::SignalsRow;

use crate::Result;
use crate::locus::SignalView;

/// A row with a smaller probability is shown only if it is the first of its signal.
const MIN_LISTED_PROBABILITY: f64 = 0.1;

/// The rows to show, in the table's order; none if `coloc` has no such table.
fn read_signals(coloc: Option<&ResultsReader>) -> Result<Vec<SignalView>> {
    let mut rows: Vec<SignalView> = Vec::new();
    if let Some(reader) = coloc.filter(|reader| reader.has_table::<SignalsRow>()) {
        reader.scan::<SignalsRow>(|row| {
            if row.probability >= Some(MIN_LISTED_PROBABILITY)
                || rows.last().is_none_or(|last| last.signal != row.signal)
            {
                rows.push(SignalView::from_row(&row));
            }
            Ok(())
        })?;
    }
    Ok(rows)
}

/// The rows of each phenotype, in descending order of probability.
pub struct SignalTables {
    /// In the order of `signals.tsv`.
    pub rows: Vec<SignalView>,
    /// The indices of those that a locus's page lists, by phenotype and then by probability.
    by_locus: Vec<usize>,
}

impl SignalTables {
    pub fn read(coloc: Option<&ResultsReader>) -> Result<Self> {
        let rows = read_signals(coloc)?;
        let get_probability = |index: usize| rows[index].probability.unwrap_or(0.0);
        let mut by_locus = Vec::from_iter(0..rows.len());
        by_locus.retain(|&index| get_probability(index) >= MIN_LISTED_PROBABILITY);
        by_locus.sort_by(|&a, &b| {
            rows[a]
                .locus
                .cmp(&rows[b].locus)
                .then(get_probability(b).total_cmp(&get_probability(a)))
        });
        Ok(Self { rows, by_locus })
    }

    pub fn find_rows(&self, locus: &str) -> Vec<SignalView> {
        let start = self.by_locus.partition_point(|&index| self.rows[index].locus.as_str() < locus);
        let rows = self.by_locus[start..].iter().map(|&index| &self.rows[index]);
        rows.take_while(|row| row.locus == locus).cloned().collect()
    }
}
