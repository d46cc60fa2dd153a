//! The requested regions, sorted for binary search.

use locuskit_core_types::{Chrom, Region};

/// Regions that are sorted and do not overlap; `None` selects the whole file.
pub(super) struct RegionSelection(Option<Vec<Region>>);

impl RegionSelection {
    pub(super) fn new(regions: Option<&[Region]>) -> Self {
        Self(regions.map(|regions| {
            let renamed = regions.iter().flat_map(|region| {
                region.chrom.list_aliases().map(|chrom| Region { chrom, ..*region })
            });
            let mut merged: Vec<Region> = regions.iter().cloned().chain(renamed).collect();
            merged.retain(|region| region.start <= region.end);
            merged.sort_unstable();
            merged.dedup_by(|next, kept| {
                let overlaps = kept.contains(&next.chrom, next.start);
                if overlaps {
                    kept.end = kept.end.max(next.end);
                }
                overlaps
            });
            merged
        }))
    }

    pub(super) fn regions(&self) -> Option<&[Region]> {
        self.0.as_deref()
    }

    /// A predicate on positions. It caches the regions of the last chromosome.
    pub(super) fn filter(&self) -> impl FnMut(&Chrom, u32) -> bool + '_ {
        let mut current: Option<(Chrom, &[Region])> = None;
        move |chrom, pos| {
            let Some(regions) = &self.0 else { return true };
            current.take_if(|(cached_chrom, _)| cached_chrom != chrom);
            let (_, regions) = current.get_or_insert_with(|| {
                let rest = &regions[regions.partition_point(|region| region.chrom < *chrom)..];
                (chrom.clone(), &rest[..rest.partition_point(|region| region.chrom == *chrom)])
            });
            let next = regions.get(regions.partition_point(|region| region.end < pos));
            next.is_some_and(|region| region.start <= pos)
        }
    }
}
