//! The variant catalogue of a results directory, merged from the overlapping catalogues of a
//! job's parts.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::ops::{Index, Range};

use crate::{Region, Variant};

/// The number of variants in one chunk of a merged or spooled catalogue.
pub const CHUNK: usize = 1 << 14;

/// Maps the variant indices of one part to rows of the merged catalogue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbering(Vec<RunStart>);

/// The start of a run of consecutive indices that map to consecutive rows.
#[derive(Clone, Copy, Debug, PartialEq)]
struct RunStart {
    index: u32,
    row: u32,
}

impl Numbering {
    /// The numbering of a part that consists of the merged catalogue's rows from `first_row` on.
    pub fn from_row(first_row: u32) -> Self {
        Self(vec![RunStart { index: 0, row: first_row }])
    }

    /// The row of the part's variant `index`.
    pub fn row(&self, index: u32) -> u32 {
        let run = self.0[..self.0.partition_point(|run| run.index <= index)].last();
        run.map_or(index, |run| run.row + (index - run.index))
    }

    fn push(&mut self, index: u32, row: u32) {
        if self.row(index) != row {
            self.0.push(RunStart { index, row });
        }
    }
}

/// The variants that some records index, and their rows in `catalogue.parquet`.
#[derive(Clone, Copy, Debug)]
pub struct Catalogue<'a> {
    /// The variants.
    pub variants: &'a [Variant],
    /// Their rows.
    pub numbering: &'a Numbering,
}

impl<'a> Catalogue<'a> {
    /// A complete catalogue: each variant's row is its index.
    pub fn from_variants(variants: &'a [Variant]) -> Self {
        static IDENTITY: Numbering = Numbering(Vec::new());
        Self { variants, numbering: &IDENTITY }
    }

    /// A variant's row.
    pub fn row(&self, index: u32) -> u32 {
        self.numbering.row(index)
    }

    /// The rows of a range of variant indices, as ranges.
    pub fn rows(&self, indices: &Range<u32>) -> impl Iterator<Item = Range<u32>> + use<'a> {
        let (numbering, end) = (self.numbering, indices.end);
        let later = &numbering.0[numbering.0.partition_point(|run| run.index <= indices.start)..];
        let breaks = later.iter().map(|run| run.index).take_while(move |&start| start < end);
        let starts = [indices.start].into_iter().chain(breaks.clone());
        starts
            .zip(breaks.chain([end]))
            .map(|(start, end)| numbering.row(start)..numbering.row(start) + (end - start))
    }
}

impl Index<u32> for Catalogue<'_> {
    type Output = Variant;

    fn index(&self, index: u32) -> &Variant {
        &self.variants[index as usize]
    }
}

/// Receives a catalogue's variants in chunks.
pub type VariantSink<'a, E> = &'a mut dyn FnMut(&[Variant]) -> Result<(), E>;

/// A part with unmerged variants, which later parts may also contain.
struct PendingPart {
    part_index: usize,
    remaining: Peekable<std::vec::IntoIter<Variant>>,
    next_index: u32,
}

/// Merges the sorted catalogues of parts that are added in order of start position.
#[derive(Default)]
pub struct CatalogueMerger {
    pending: VecDeque<PendingPart>,
    /// The numbering of each part.
    pub numberings: Vec<Numbering>,
    /// The number of variants merged so far.
    pub n_variants: u32,
}

impl CatalogueMerger {
    /// Adds the next part's sorted variants.
    pub fn add_part(&mut self, variants: Vec<Variant>) {
        let (part_index, remaining) = (self.numberings.len(), variants.into_iter().peekable());
        self.pending.push_back(PendingPart { part_index, remaining, next_index: 0 });
        self.numberings.push(Numbering::default());
    }

    /// Assigns rows to the variants before the region `next`, or to all if it is `None`, and passes
    /// each to `sink` once.
    pub fn flush<E>(
        &mut self,
        next: Option<&Region>,
        mut sink: impl FnMut(&[Variant]) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_before = |v: &&Variant| {
            next.is_none_or(|next| {
                (&v.chrom, v.pos) < (&next.chrom, next.start) || !v.has_position()
            })
        };
        let mut merged = Vec::new();
        loop {
            let heads = self.pending.iter_mut().filter_map(|part| part.remaining.peek());
            let Some(first) = heads.min_by_key(|v| get_sort_key(v)).filter(is_before).cloned()
            else {
                break;
            };
            for part in &mut self.pending {
                if part.remaining.next_if_eq(&first).is_some() {
                    self.numberings[part.part_index].push(part.next_index, self.n_variants);
                    part.next_index += 1;
                }
            }
            self.n_variants += 1;
            merged.push(first);
            if merged.len() == CHUNK {
                sink(&std::mem::take(&mut merged))?;
            }
        }
        self.pending.retain_mut(|part| part.remaining.peek().is_some());
        sink(&merged)
    }
}

/// The sort key of a catalogue. It does not change if REF and ALT are swapped.
pub fn get_sort_key(variant: &Variant) -> impl Ord + use<'_> {
    let Variant { chrom, pos, reference, alt, .. } = variant;
    variant.has_position().then_some((chrom, *pos, reference.min(alt), reference.max(alt)))
}

/// A key that sorts and identifies variants. It includes the ID only if the position or an allele
/// is unknown.
pub fn site(variant: &Variant) -> impl Ord + use<'_> {
    let Variant { id, chrom, pos, reference, alt } = variant;
    let is_complete = variant.has_position() && variant.has_alleles();
    (
        variant.has_position(),
        chrom,
        *pos,
        reference,
        alt,
        if is_complete { "" } else { id.as_str() },
    )
}

/// The region that the variants at ascending `indices` span, if they are on one chromosome.
pub fn span(catalogue: &[Variant], indices: &[u32]) -> Option<Region> {
    let [first, last] =
        [indices.first()?, indices.last()?].map(|&index| &catalogue[index as usize]);
    (first.has_position() && first.chrom == last.chrom).then(|| Region {
        chrom: first.chrom.clone(),
        start: first.pos,
        end: last.pos,
    })
}

/// The range of catalogue indices in `region`.
pub fn find_index_range(catalogue: &[Variant], region: &Region) -> Range<u32> {
    let count_before = |pos: u64| {
        let is_before =
            |v: &Variant| !v.has_position() || (&v.chrom, u64::from(v.pos)) < (&region.chrom, pos);
        catalogue.partition_point(is_before) as u32
    };
    count_before(region.start.into())..count_before(u64::from(region.end) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Chrom;

    #[test]
    fn overlapping_parts_merge_into_one_sorted_catalogue() {
        let variant = |&pos: &u32| Variant::new("", Chrom::new("1"), pos, "A", "G");
        let parts: [(u32, &[u32]); 3] = [(1, &[1, 5, 7, 9]), (4, &[6, 7, 9, 12]), (5, &[5, 8, 12])];
        let (mut merger, mut merged) = (CatalogueMerger::default(), Vec::new());
        for part in parts.iter().map(Some).chain([None]) {
            let next = part.map(|&(start, _)| Region { chrom: Chrom::new("1"), start, end: 99 });
            let sink = |chunk: &[Variant]| {
                merged.extend(chunk.iter().map(|variant| variant.pos));
                Ok::<(), ()>(())
            };
            merger.flush(next.as_ref(), sink).unwrap();
            if let Some((_, positions)) = part {
                merger.add_part(positions.iter().map(variant).collect());
            }
        }
        assert_eq!(merged, [1, 5, 6, 7, 8, 9, 12]);
        for ((_, expected), numbering) in parts.iter().zip(&merger.numberings) {
            let rows = Catalogue { variants: &[], numbering }.rows(&(0..expected.len() as u32));
            assert_eq!(Vec::from_iter(rows.flatten().map(|row| merged[row as usize])), *expected);
        }
    }
}
