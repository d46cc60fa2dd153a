//! The distinct variants of a table's rows.

use locuskit_core_types::Variant;
use locuskit_core_types::catalogue::site;

use crate::track::group_by_chromosome;

/// The catalogue of the concatenated `lists`, and each entry's index in it. It is sorted by
/// [`site`], and has the first variant of each, with its label as its ID.
pub fn merge_variants(lists: Vec<Vec<Variant>>) -> (Vec<Variant>, Vec<u32>) {
    let mut variants = Vec::from_iter(lists.into_iter().flatten());
    for variant in variants.iter_mut().filter(|variant| variant.id.is_empty()) {
        variant.id = variant.label();
    }
    // Comparing chromosomes is slow, so the rows are sorted within each one.
    let mut order = Vec::with_capacity(variants.len());
    for has_position in [false, true] {
        let rows = variants.iter().zip(0_u32..).filter(|(v, _)| v.has_position() == has_position);
        let rows = rows.map(|(variant, row)| (variant.chrom.clone(), (variant.pos, row)));
        for mut rows in group_by_chromosome(rows).into_values() {
            rows.sort_unstable();
            for same_position in rows.chunk_by_mut(|a, b| a.0 == b.0) {
                same_position.sort_by_key(|&(_, row)| site(&variants[row as usize]));
            }
            order.extend(rows.into_iter().map(|(_, row)| row as usize));
        }
    }
    let (mut catalogue, mut indices) = (Vec::<Variant>::new(), vec![0; variants.len()]);
    for row in order {
        if catalogue.last().is_none_or(|last| site(last) != site(&variants[row])) {
            catalogue.push(variants[row].clone());
        }
        indices[row] = (catalogue.len() - 1) as u32;
    }
    (catalogue, indices)
}
