//! Allele alignment. No other module compares the alleles of two files.
//!
//! Every file's variants are matched into one sorted catalogue. A variant takes its alleles from
//! the first file that has it, and every effect downstream counts that ALT.

mod alleles;
mod frequencies;
#[cfg(test)]
mod indel_tests;
mod overlap;
mod sites;
#[cfg(test)]
mod tests;
mod variant_source;

use locuskit_core_types::Variant;
use locuskit_io::Tally;
use locuskit_kernels::VariantLink;

use self::alleles::{
    AlleleOrientationCounts, AlleleRelation, find_allele_relation, is_indel, is_palindromic, is_snp,
};
pub use self::frequencies::check_frequencies;
use self::sites::SiteIndex;
pub use self::variant_source::{VariantList, VariantSource};
pub(crate) use self::variant_source::{compute_allele_frequency, is_new_position};
use crate::error::Result;

/// The mapping of one file's rows to the catalogue.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    /// Each row's variant; `None` for a row that was dropped as ambiguous.
    pub links: Vec<Option<VariantLink>>,
    /// The rows, ascending, whose links may have the wrong sign.
    pub unoriented: Vec<usize>,
    /// The rows that matched variants of earlier files, counted by rule.
    pub match_counts: Tally,
    /// The ambiguous rows, counted by reason.
    pub dropped: Tally,
    /// For each row, whether it is excluded from those counts.
    pub uncounted: Vec<bool>,
}

/// The catalogue, sorted by position, and each source's alignment to it.
pub fn align_variants(sources: &[&dyn VariantSource]) -> Result<(Vec<Variant>, Vec<Alignment>)> {
    let mut builder =
        CatalogueBuilder { sources, sites: SiteIndex::default(), origins: Vec::new() };
    let mut alignments = Vec::new();
    for source in 0..sources.len() {
        let earlier_count = builder.sites.len();
        let alignment = builder.add_source(source);
        if earlier_count > 0 && sources[..=source].iter().all(|source| source.is_dense()) {
            let paths = [sources[0].path(), sources[source].path()];
            overlap::check_overlap(builder.sites.variants(), earlier_count, &alignment, paths)?;
        }
        alignments.push(alignment);
    }
    let (variants, new_index) = builder.sites.into_sorted();
    for link in alignments.iter_mut().flat_map(|alignment| &mut alignment.links).flatten() {
        link.index = new_index[link.index as usize];
    }
    Ok((variants, alignments))
}

struct CatalogueBuilder<'a> {
    sources: &'a [&'a dyn VariantSource],
    sites: SiteIndex,
    /// The row that each variant came from.
    origins: Vec<SourceRow>,
}

#[derive(Clone, Copy)]
struct SourceRow {
    source: usize,
    row: usize,
}

enum RowMatch {
    Existing(VariantLink),
    Unoriented(VariantLink),
    New,
    Ambiguous(&'static str),
}

impl CatalogueBuilder<'_> {
    fn add_source(&mut self, source: usize) -> Alignment {
        let rows = self.sources[source];
        let earlier_count = self.sites.len();
        let orientation = if earlier_count > 0 {
            self.count_orientations(rows)
        } else {
            AlleleOrientationCounts::default()
        };
        let mut alignment = Alignment::default();
        let (mut matches, mut discarded_counts) = (Vec::new(), Alignment::default());
        for row in 0..rows.len() {
            let counts = if rows.is_counted(row) { &mut alignment } else { &mut discarded_counts };
            let variant = rows.variant(row);
            self.find_matches(&variant, source, &orientation, &mut matches);
            let link = match self.resolve_match(
                &variant,
                SourceRow { source, row },
                &matches,
                &orientation,
                &mut counts.match_counts,
            ) {
                RowMatch::Existing(link) => {
                    self.sites.fill_missing_fields(link, &variant);
                    Some(link)
                }
                RowMatch::Unoriented(link) => {
                    alignment.unoriented.push(row);
                    Some(link)
                }
                RowMatch::New => {
                    self.origins.push(SourceRow { source, row });
                    Some(VariantLink::new(self.sites.push(variant.into_owned())))
                }
                RowMatch::Ambiguous(reason) => {
                    counts.dropped.add(reason, || variant.label().into());
                    None
                }
            };
            alignment.links.push(link);
            alignment.uncounted.push(!rows.is_counted(row));
        }
        self.drop_mirrored_indels(source, &mut alignment);
        alignment
    }

    /// Counts the strand and allele order of the source's unambiguous SNPs.
    fn count_orientations(&mut self, rows: &dyn VariantSource) -> AlleleOrientationCounts {
        let (mut orientation, mut candidates) = (AlleleOrientationCounts::default(), Vec::new());
        for variant in (0..rows.len()).map(|row| rows.variant(row)) {
            self.sites.find_candidates(&variant, &mut candidates);
            if let [only] = candidates[..]
                && let existing = &self.sites.variants()[only]
                && is_snp(existing)
                && is_snp(&variant)
                && !is_palindromic(&variant)
                && let Some(relation) = find_allele_relation(existing, &variant)
            {
                orientation.add_snp(relation);
            }
        }
        orientation
    }

    /// The catalogue's variants that this one could be, the simplest relation first.
    fn find_matches(
        &mut self,
        variant: &Variant,
        source: usize,
        orientation: &AlleleOrientationCounts,
        matches: &mut Vec<(AlleleRelation, usize)>,
    ) {
        let mut candidates = Vec::new();
        self.sites.find_candidates(variant, &mut candidates);
        matches.clear();
        for &index in &candidates {
            let (existing, origin) = (&self.sites.variants()[index], self.origins[index].source);
            let Some(relation) = find_allele_relation(existing, variant) else { continue };
            let is_other_variant = if origin == source {
                // Within a file, only the same alleles, or a SNP's swapped, are one variant.
                relation.complemented
                    || relation.swapped && !is_snp(variant)
                    || !variant.has_alleles() && existing.id != variant.id
            } else if relation.complemented {
                // If the file is on the same strand, this is a third allele of the site.
                !orientation.uses_other_strand()
            } else {
                // A/AT and AT/A are an insertion and a deletion where each file has its REFs in
                // one column.
                orientation.find_constant_swap() == Some(!relation.swapped)
                    && is_indel(variant)
                    && existing.reference.len() != existing.alt.len()
                    && (relation.swapped || existing.has_alleles())
            };
            if !is_other_variant {
                matches.push((relation, index));
            }
        }
        matches.sort_unstable();
    }

    fn resolve_match(
        &self,
        variant: &Variant,
        SourceRow { source, row }: SourceRow,
        matches: &[(AlleleRelation, usize)],
        orientation: &AlleleOrientationCounts,
        match_counts: &mut Tally,
    ) -> RowMatch {
        let variants = self.sites.variants();
        let has_same_id = |&&(_, index): &&(AlleleRelation, usize)| {
            !variant.id.is_empty() && variants[index].id == variant.id
        };
        let (relation, index) = match matches {
            [] => return RowMatch::New,
            [only] => *only,
            _ if matches.iter().filter(has_same_id).count() == 1 => {
                *matches.iter().find(has_same_id).expect("one match has the same ID")
            }
            [first, second, ..] => {
                let earlier = self.sources[self.origins[first.1].source];
                let is_order_reliable = orientation.has_same_allele_order()
                    || self.sources[source].is_reference_known()
                        && (earlier.is_reference_known() || !orientation.has_mixed_allele_order());
                let is_unambiguous = first.0.complemented != second.0.complemented
                    || first.0.swapped != second.0.swapped && is_order_reliable;
                if !is_unambiguous {
                    return RowMatch::Ambiguous("could be either of two variants at its site");
                }
                *first
            }
        };
        let SourceRow { source: origin, row: origin_row } = self.origins[index];
        let mut flipped = relation.swapped;
        if origin == source {
            return RowMatch::Existing(VariantLink { index: index as u32, flipped });
        }
        let mut count_match = |reason| match_counts.add(reason, || variant.label().into());
        if is_palindromic(variant) && variants[index].has_alleles() {
            let get_frequencies = || {
                [self.sources[origin].frequency(origin_row), self.sources[source].frequency(row)]
            };
            let Some((counts_other, rule)) =
                orientation.orient_palindrome(relation.swapped, get_frequencies)
            else {
                if self.sources[source].needs_signs() {
                    return RowMatch::Ambiguous("an A/T or C/G SNP whose strand cannot be told");
                }
                count_match("A/T or C/G SNP of unclear strand, used only where no sign is needed");
                return RowMatch::Unoriented(VariantLink::new(index));
            };
            flipped = counts_other;
            count_match(rule);
        } else if relation.complemented {
            count_match("on the other strand");
        } else if variant.alt.is_empty() || variants[index].alt.is_empty() {
            count_match("matched without alleles");
        }
        count_match(if flipped { "matched, and flipped to count ALT" } else { "matched" });
        RowMatch::Existing(VariantLink { index: index as u32, flipped })
    }

    /// A file that lists both A/AT and AT/A means two variants. If one of them is in the catalogue
    /// as written, the other must not match it with its alleles swapped.
    fn drop_mirrored_indels(&mut self, source: usize, alignment: &mut Alignment) {
        let mut is_matched_unflipped = vec![false; self.sites.len()];
        for link in alignment.links.iter().flatten().filter(|link| !link.flipped) {
            is_matched_unflipped[link.index as usize] = true;
        }
        for (row, link) in alignment.links.iter_mut().enumerate() {
            if link.is_some_and(|link| link.flipped && is_matched_unflipped[link.index as usize]) {
                let variant = self.sources[source].variant(row);
                if !is_snp(&variant) {
                    if self.sources[source].is_counted(row) {
                        alignment.dropped.add("an indel that the file has in both orders", || {
                            variant.label().into()
                        });
                    }
                    *link = None;
                }
            }
        }
    }
}
