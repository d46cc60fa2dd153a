//! The mapping from catalogue indices to the rows of one file.

use std::ops::Range;

use locuskit_core_types::Variant;
use locuskit_io::Tally;
use locuskit_kernels::VariantLink;

use crate::align::Alignment;

/// A file's rows in catalogue order. An *entry* is an index into both fields.
#[derive(Clone, Debug, Default)]
pub struct RowMap {
    /// Catalogue indices, ascending.
    pub indices: Vec<u32>,
    /// The row of each in the file, and whether the file counts REF.
    pub rows: Vec<VariantLink>,
}

impl RowMap {
    /// Maps `rows` of an aligned file. If several rows are one variant, the first is kept if
    /// `is_equivalent` holds between it and each other; otherwise all are dropped.
    pub fn new(
        alignment: &Alignment,
        rows: impl Iterator<Item = usize>,
        is_equivalent: impl Fn(VariantLink, VariantLink) -> bool,
        catalogue: &[Variant],
        dropped: &mut Tally,
    ) -> Self {
        let to_entry = |row: usize| {
            alignment.links[row].map(|link| (link.index, VariantLink { index: row as u32, ..link }))
        };
        let mut entries: Vec<(u32, VariantLink)> = rows.filter_map(to_entry).collect();
        entries.sort_by_key(|&(index, _)| index);
        let mut row_map = Self::default();
        for group in entries.chunk_by(|a, b| a.0 == b.0) {
            let ((index, first), duplicates) = (group[0], &group[1..]);
            let (dropped_count, reason) =
                if duplicates.iter().all(|&(_, duplicate)| is_equivalent(first, duplicate)) {
                    row_map.indices.push(index);
                    row_map.rows.push(first);
                    (duplicates.len(), "a repeat of an earlier variant")
                } else {
                    (group.len(), "one variant with conflicting values")
                };
            if alignment.uncounted.get(first.index as usize) != Some(&true) {
                for _ in 0..dropped_count {
                    dropped.add(reason, || catalogue[index as usize].id.to_string());
                }
            }
        }
        row_map
    }

    /// Replaces each row `r` with `new_rows[r]`.
    pub fn remap_rows(mut self, new_rows: &[usize]) -> Self {
        for link in &mut self.rows {
            link.index = new_rows[link.index as usize] as u32;
        }
        self
    }

    /// The range from the first catalogue index to the last.
    pub fn span(&self) -> Range<u32> {
        self.indices
            .first()
            .zip(self.indices.last())
            .map_or(0..0, |(&first, &last)| first..last + 1)
    }

    /// The entries whose catalogue index is in `span`.
    pub fn find_entries(&self, span: &Range<u32>) -> Range<usize> {
        let [start, end] = [span.start, span.end]
            .map(|limit| self.indices.partition_point(|&index| index < limit));
        start..end
    }
}

/// The offset in `values` of each of `queries`, if present. Both are ascending.
pub(crate) fn find_offsets(queries: &[u32], values: &[u32]) -> Vec<Option<usize>> {
    let mut offset = 0;
    let find_offset = |&query: &u32| {
        while values.get(offset).is_some_and(|&value| value < query) {
            offset += 1;
        }
        (values.get(offset) == Some(&query)).then_some(offset)
    };
    queries.iter().map(find_offset).collect()
}

/// Converts the frequency of the allele that a file counts to that of ALT.
pub(crate) fn to_alt_frequency(counted_frequency: f64, link: VariantLink) -> f64 {
    if link.flipped { 1.0 - counted_frequency } else { counted_frequency }
}
