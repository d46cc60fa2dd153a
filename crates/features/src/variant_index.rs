//! Lookup of variants in a table, by position and alleles or by ID.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use locuskit_core_types::{Chrom, Variant};

/// An index of a table's variants, which it may own or borrow.
#[derive(Clone, Debug)]
pub struct VariantIndex<Rows> {
    rows: Rows,
    /// The indices of the rows that have a position, sorted by it.
    by_position: Vec<usize>,
    /// Row indices sorted by ID. Built on first use, which never occurs if every variant has a
    /// position.
    by_id: OnceLock<Vec<usize>>,
}

impl<Rows: AsRef<[Variant]>> VariantIndex<Rows> {
    /// The index of a table with these rows.
    pub fn new(rows: Rows) -> Self {
        let variants = rows.as_ref();
        let mut by_position: Vec<usize> =
            (0..variants.len()).filter(|&i| variants[i].has_position()).collect();
        by_position.sort_by_key(|&i| (variants[i].pos, &variants[i].chrom));
        Self { rows, by_position, by_id: OnceLock::new() }
    }

    /// The rows.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// The chromosomes of the rows.
    pub fn chromosomes(&self) -> Vec<Chrom> {
        let positioned = self.rows.as_ref().iter().filter(|variant| variant.has_position());
        positioned
            .map(|variant| &variant.chrom)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned()
            .collect()
    }

    /// The row index of `variant`, and the factor for its allelic values: −1 if the row has REF and
    /// ALT swapped, and otherwise 1. IDs are compared only if the variant or the row has no
    /// position.
    pub fn find(&self, variant: &Variant) -> Option<(usize, f32)> {
        let variants = self.rows.as_ref();
        let position = |&i: &usize| (variants[i].pos, &variants[i].chrom);
        let at_position =
            find_equal_range(&self.by_position, position, (variant.pos, &variant.chrom));
        let found = self.match_alleles(at_position.iter(), variant);
        if found.is_some() || variant.has_position() && self.by_position.len() == variants.len() {
            return found;
        }
        let by_id = self.by_id.get_or_init(|| {
            let mut indices: Vec<usize> =
                (0..variants.len()).filter(|&i| !variants[i].id.is_empty()).collect();
            indices.sort_by_key(|&i| &variants[i].id);
            indices
        });
        let with_id = find_equal_range(by_id, |&i| &variants[i].id, &variant.id).iter();
        self.match_alleles(
            with_id.filter(|&&i| !variant.has_position() || !variants[i].has_position()),
            variant,
        )
    }

    /// The row among `rows` whose alleles match those of `variant`; an unknown allele matches any.
    /// An unswapped match takes precedence, since swapping an insertion's alleles gives a deletion.
    fn match_alleles<'a>(
        &self,
        rows: impl Iterator<Item = &'a usize>,
        variant: &Variant,
    ) -> Option<(usize, f32)> {
        let is_compatible = |a: &str, b: &str| a == b || a.is_empty() || b.is_empty();
        let matches = rows.filter_map(|&i| {
            let row = &self.rows.as_ref()[i];
            let is_match = |reference, alt| {
                is_compatible(&row.reference, reference) && is_compatible(&row.alt, alt)
            };
            let priority = 2 * u8::from(!row.has_alleles());
            if is_match(&variant.reference, &variant.alt) {
                Some((priority, i, 1.0))
            } else {
                is_match(&variant.alt, &variant.reference).then_some((priority + 1, i, -1.0))
            }
        });
        matches.min_by_key(|&(priority, ..)| priority).map(|(_, row, sign)| (row, sign))
    }
}

fn find_equal_range<K: Ord>(sorted: &[usize], key: impl Fn(&usize) -> K, target: K) -> &[usize] {
    let rest = &sorted[sorted.partition_point(|i| key(i) < target)..];
    &rest[..rest.iter().take_while(|i| key(i) == target).count()]
}
