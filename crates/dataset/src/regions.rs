//! Sets of genomic regions, and distance-based clumping.

use std::collections::BTreeSet;

use locuskit_core_types::{Chrom, Region};
pub use locuskit_numeric::tails::GENOME_WIDE_Z;

/// A GWAS that spans at most this many bases is one locus.
pub const MAX_SINGLE_LOCUS_BASES: u32 = 10_000_000;
/// The z-score of p = 1e-6, from which a GWAS is searched for a signal.
pub const SUGGESTIVE_Z: f64 = 4.891_638_5;
/// A signal this many bases outside an LD matrix's range can still cause associations inside it.
pub(crate) const MATRIX_FLANK: u32 = 100_000;

/// Regions that are sorted and do not overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RegionSet(Vec<Region>);

impl RegionSet {
    /// Sorts `regions`, and merges those that overlap.
    pub fn new(mut regions: Vec<Region>) -> Self {
        regions.sort();
        regions.dedup_by(|next, last| {
            let is_overlapping = next.chrom == last.chrom && next.start <= last.end;
            if is_overlapping {
                last.end = last.end.max(next.end);
            }
            is_overlapping
        });
        Self(regions)
    }

    /// The merged regions.
    pub fn regions(&self) -> &[Region] {
        &self.0
    }

    /// Whether `other` has a base in common with one of the regions.
    pub fn overlaps(&self, other: &Region) -> bool {
        let start = (&other.chrom, other.start);
        let index = self.0.partition_point(|region| (&region.chrom, region.end) < start);
        self.0.get(index).is_some_and(|region| overlaps(region, other))
    }

    /// Whether the position is in one of the regions.
    pub fn contains(&self, chrom: &Chrom, pos: u32) -> bool {
        let index = self.0.partition_point(|region| (&region.chrom, region.end) < (chrom, pos));
        self.0.get(index).is_some_and(|region| region.contains(chrom, pos))
    }
}

/// Whether two regions have a base in common.
pub fn overlaps(a: &Region, b: &Region) -> bool {
    a.chrom == b.chrom && a.start <= b.end && b.start <= a.end
}

/// `chrom:start-end`, the ID of a locus that is a region.
pub fn format_region(Region { chrom, start, end }: &Region) -> String {
    format!("{chrom}:{start}-{end}")
}

/// The smallest region that contains all `sites`, if they all have positions on one chromosome.
pub fn compute_bounding_region<'a>(
    mut sites: impl Iterator<Item = (&'a str, u32)>,
) -> Option<Region> {
    let (name, pos) = sites.next()?;
    let mut region = Region { chrom: Chrom::new(name), start: pos, end: pos };
    for (other, pos) in sites {
        if other != name && Chrom::new(other) != region.chrom {
            return None;
        }
        (region.start, region.end) = (region.start.min(pos), region.end.max(pos));
    }
    (region.start > 0 && !name.is_empty()).then_some(region)
}

/// [`clump_sites`] on the genome-wide significant ones of variants given as chromosome, position and |z|, in descending order of |z|.
pub(crate) fn clump_by_z(significant: &[(Chrom, u32, f64)], flank: u32) -> Vec<Region> {
    let mut rows = Vec::from_iter(significant.iter().filter(|row| row.2 > GENOME_WIDE_Z));
    rows.sort_by(|a, b| b.2.total_cmp(&a.2).then((&a.0, a.1).cmp(&(&b.0, b.1))));
    clump_sites(rows.into_iter().map(|(chrom, pos, _)| (chrom.as_str(), *pos)), flank)
}

/// A region with `flank` bases on each side of each site that is in no earlier site's region.
/// `sites` are in descending order of significance.
pub fn clump_sites<'a>(sites: impl Iterator<Item = (&'a str, u32)>, flank: u32) -> Vec<Region> {
    let (mut regions, mut leads) = (Vec::new(), BTreeSet::new());
    for (chrom, pos) in sites {
        let region = Region { chrom: Chrom::new(chrom), start: pos, end: pos }.widened(flank);
        let to_key = |pos| (region.chrom.clone(), pos);
        if leads.range(to_key(region.start.min(pos))..=to_key(region.end)).next().is_none() {
            leads.insert(to_key(pos));
            regions.push(region);
        }
    }
    regions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_regions_merge_within_a_chromosome() {
        let region = |(chrom, start, end)| Region { chrom: Chrom::new(chrom), start, end };
        let set = RegionSet::new(
            [("2", 5, 9), ("1", 8, 20), ("chr1", 1, 10), ("1", 2, 3)].map(region).into(),
        );
        assert_eq!(set.regions(), [("1", 1, 20), ("2", 5, 9)].map(region));
        let positions = [("1", 20), ("1", 21), ("2", 4), ("chr2", 5), ("3", 5)];
        assert_eq!(
            positions.map(|(chrom, pos)| set.contains(&Chrom::new(chrom), pos)),
            [true, false, false, true, false]
        );
    }
}
