//! A table of results, by columns, for a data frame.

use std::collections::BTreeSet;
use std::path::Path;

use locuskit_core_types::Text;
use locuskit_io::Result;
use locuskit_io::output::unescape_text;
use locuskit_io::table::{Batch, Table};
use rustc_hash::FxHashMap;

/// The columns that are text, even if their values are all numbers or all missing.
const TEXT_COLUMNS: &str = "locus locus2 group gene g v study study1 study2 gwas chrom variant_id \
    top_variant lead_variant lead1 lead2 ref alt strand reason discordant lead_left_out ld_verdict \
    feature";

pub enum FrameColumn {
    /// NaN where missing.
    Numbers(Vec<f64>),
    /// Dictionary-encoded text. `codes` has each row's index into `values`, or −1 if missing.
    Text { values: Vec<String>, codes: Vec<i64> },
}

#[derive(Clone, Default)]
struct DictionaryEncoder {
    indices: FxHashMap<Text, usize>,
    codes: Vec<i64>,
}

impl DictionaryEncoder {
    fn push(&mut self, cell: Text) {
        self.codes.push(match (cell.as_str(), self.indices.len()) {
            ("" | "NA", _) => -1,
            (_, next) => *self.indices.entry(cell).or_insert(next) as i64,
        });
    }

    fn into_column(self) -> FrameColumn {
        let mut values = vec![String::new(); self.indices.len()];
        for (cell, index) in self.indices {
            values[index] = unescape_text(&cell).into();
        }
        FrameColumn::Text { values, codes: self.codes }
    }
}

/// The named columns of a text or Parquet table that locuskit wrote.
pub fn read_columns(path: &Path) -> Result<Vec<(String, FrameColumn)>> {
    let table = Table::open_labelled(path)?;
    let names = table.names().to_vec();
    let is_text = |&index: &usize| TEXT_COLUMNS.split_whitespace().any(|name| name == names[index]);
    let (mut text_indices, other_indices): (BTreeSet<usize>, _) =
        (0..names.len()).partition(is_text);
    let other_indices = Vec::from_iter(other_indices);

    let mut numbers = vec![Vec::new(); names.len()];
    let parse_numbers = |batch: &Batch<'_>| {
        let parse = |&index: &usize| batch.rows().map(|row| row.number(index).ok()).collect();
        Ok(other_indices.iter().map(parse).collect::<Vec<Option<Vec<f64>>>>())
    };
    table.scan(&other_indices, parse_numbers, |columns| {
        for (&index, column) in other_indices.iter().zip(columns) {
            match column {
                Some(values) => numbers[index].extend(values),
                None => text_indices.extend([index]),
            }
        }
        Ok(())
    })?;

    let text_indices = Vec::from_iter(text_indices);
    let mut encoders = vec![DictionaryEncoder::default(); text_indices.len()];
    let parse_text = |batch: &Batch<'_>| {
        let parse = |&index: &usize| batch.rows().map(|row| row.text(index).into()).collect();
        Ok(text_indices.iter().map(parse).collect::<Vec<Vec<Text>>>())
    };
    Table::open_labelled(path)?.scan(&text_indices, parse_text, |columns| {
        for (encoder, cells) in encoders.iter_mut().zip(columns) {
            for cell in cells {
                encoder.push(cell);
            }
        }
        Ok(())
    })?;

    let mut columns: Vec<FrameColumn> = numbers.into_iter().map(FrameColumn::Numbers).collect();
    for (index, encoder) in text_indices.into_iter().zip(encoders) {
        columns[index] = encoder.into_column();
    }
    Ok(names.into_iter().zip(columns).collect())
}
