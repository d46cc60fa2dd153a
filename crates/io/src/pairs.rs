//! Variant–gene pairs, streamed from any table that names a variant and perhaps a gene.

use std::path::Path;

use locuskit_core_types::Variant;
use rustc_hash::FxHashMap;

use crate::columns::{ColumnIndices, ColumnMap, Field};
use crate::table::{Batch, Table, check_usable_rows};
use crate::{DropReason, Result, Tally};

/// Some consecutive rows of a table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs {
    /// The rows' variants, each once.
    pub variants: Vec<Variant>,
    /// The rows' genes, each once; empty for a row without one.
    pub genes: Vec<String>,
    /// Each row's indices into `variants` and in `genes`.
    pub rows: Vec<(u32, u32)>,
}

/// Runs `parse` on batches of pairs in parallel, and passes the results to `sink` in file order.
/// Returns the count of rows dropped. A table of one column is a list of variant IDs.
pub fn scan<T: Send>(
    path: &Path,
    map: &ColumnMap,
    parse: impl Fn(Pairs) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<Tally> {
    let table = Table::open(path)?;
    let mut columns = ColumnIndices::new(&table, map)?;
    if table.names().len() == 1 {
        columns.set(Field::Id, Some(0));
    }
    columns.retain_fields(&table, &[])?;
    let parse = |batch: &Batch<'_>| {
        let (mut pairs, mut dropped) = (Pairs::default(), Tally::default());
        let (mut variants, mut genes) = (FxHashMap::default(), FxHashMap::default());
        for row in batch.rows() {
            let Some(site) = columns.parse_site(&row)? else {
                dropped.add(DropReason::UnidentifiedVariant, || columns.describe_site(&row));
                continue;
            };
            let variant = *variants.entry(site).or_insert_with(|| {
                pairs.variants.push(site.to_variant());
                pairs.variants.len() as u32 - 1
            });
            let gene = *genes.entry(columns.text(&row, Field::Locus)).or_insert_with_key(|&gene| {
                pairs.genes.push(gene.into());
                pairs.genes.len() as u32 - 1
            });
            pairs.rows.push((variant, gene));
        }
        Ok((pairs.rows.len(), parse(pairs)?, dropped))
    };
    let (mut usable, mut dropped) = (0, Tally::default());
    table.scan(&columns.used_columns(), parse, |(rows, output, counts)| {
        usable += rows;
        dropped.merge(counts);
        sink(output)
    })?;
    check_usable_rows(path, usable, &dropped)?;
    Ok(dropped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::tests::write_temp_file;

    #[test]
    fn pairs_are_read_from_tables_and_id_lists() {
        for (text, expected) in [
            ("gene_id variant_id\na 1_5_A_G\nb 1_5_A_G\nb 1_6_A_G\n", "5a 5b 6b "),
            ("chr1_5_A_G\nchr1_6_A_G\n", "5 6 "),
            ("chr1_5_A_G\tENSG1\nchr1_6_A_G\tENSG2\n", "5ENSG1 6ENSG2 "),
        ] {
            let map =
                if text.contains('\t') { "variant_id=1,locus=2" } else { "" }.parse().unwrap();
            let mut seen = String::new();
            let sink = |Pairs { variants, genes, rows }| {
                let format_pair = |(v, g): (u32, u32)| {
                    format!("{}{} ", variants[v as usize].pos, genes[g as usize])
                };
                seen.extend(rows.into_iter().map(format_pair));
                Ok(())
            };
            scan(write_temp_file(text).path(), &map, Ok, sink).unwrap();
            assert_eq!(seen, expected);
        }
    }
}
