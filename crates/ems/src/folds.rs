//! The partition of the genome into cross-validation folds.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use locuskit_core_types::{Chrom, Region};
use serde::{Deserialize, Serialize};

use crate::EmsError;
use crate::error::check_range;

/// A partition of the whole genome into contiguous folds.
///
/// A variant is scored by its fold's predictor, which is trained only on loci that lie wholly
/// outside the fold. So no predictor is trained on a variant that it scores, paired with any gene.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folds {
    /// The first position of each fold but the first, in ascending order.
    boundaries: Vec<(Chrom, u32)>,
}

impl Folds {
    /// At most `count` folds with about equal numbers of `loci`. A boundary moves to the start of a
    /// chromosome if one is near, since a locus that spans a boundary is excluded from training for
    /// both folds.
    pub fn contiguous<'a>(
        loci: impl IntoIterator<Item = &'a Region>,
        count: usize,
    ) -> Result<Self, EmsError> {
        check_range("the number of folds", count, 3..=50)?;
        let mut centres: Vec<(&Chrom, u32)> =
            loci.into_iter().map(|locus| (&locus.chrom, locus.start.midpoint(locus.end))).collect();
        centres.sort_unstable();
        let n = centres.len();
        let chromosome_starts: Vec<usize> =
            (1..n).filter(|&i| centres[i - 1].0 != centres[i].0).collect();
        let boundary = |equal_split: usize| {
            let near =
                chromosome_starts.iter().filter(|i| i.abs_diff(equal_split) * 2 * count <= n);
            match near.min_by_key(|i| i.abs_diff(equal_split)) {
                Some(&i) => (centres[i].0.clone(), 0),
                None => (
                    centres[equal_split].0.clone(),
                    centres[equal_split - 1].1.midpoint(centres[equal_split].1),
                ),
            }
        };
        let boundaries: BTreeSet<_> =
            (1..count).map(|k| k * n / count).filter(|&i| i > 0).map(boundary).collect();
        Ok(Self { boundaries: boundaries.into_iter().collect() })
    }

    /// A fold for each of these chromosomes. Any other chromosome joins a neighbour's fold.
    pub fn by_chromosome<'a>(chromosomes: impl IntoIterator<Item = &'a Chrom>) -> Self {
        let distinct: BTreeSet<&Chrom> = chromosomes.into_iter().collect();
        Self { boundaries: distinct.into_iter().skip(1).map(|chrom| (chrom.clone(), 0)).collect() }
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.boundaries.len() + 1
    }

    /// The index of the fold that contains a position.
    pub fn find_fold(&self, chrom: &Chrom, pos: u32) -> usize {
        self.boundaries.partition_point(|boundary| (&boundary.0, boundary.1) <= (chrom, pos))
    }

    /// The indices of the folds that `region` overlaps.
    pub(crate) fn find_overlapping_folds(&self, region: &Region) -> RangeInclusive<usize> {
        self.find_fold(&region.chrom, region.start)..=self.find_fold(&region.chrom, region.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_loci(chrom: &str, count: u32) -> impl Iterator<Item = Region> {
        (0..count).map(|i| Region {
            chrom: Chrom::new(chrom),
            start: 100 * i + 1,
            end: 100 * i + 299,
        })
    }

    #[test]
    fn single_chromosome_is_split_evenly() {
        let loci: Vec<Region> = make_loci("22", 50).collect();
        let folds = Folds::contiguous(&loci, 5).unwrap();
        assert_eq!(
            folds.boundaries.iter().map(|boundary| boundary.1).collect::<Vec<_>>(),
            [1100, 2100, 3100, 4100]
        );
        assert_eq!(
            [7, 9, 11].map(|i| folds.find_overlapping_folds(&loci[i])),
            [0..=0, 0..=1, 1..=1]
        );
    }

    #[test]
    fn boundaries_move_to_chromosome_starts() {
        let names: Vec<String> = (1..=22).map(|number| number.to_string()).collect();
        let loci: Vec<Region> = names.iter().flat_map(|name| make_loci(name, 10)).collect();
        let folds = Folds::contiguous(&loci, 5).unwrap();
        assert_eq!(folds.count(), 5);
        assert!(loci.iter().all(|locus| folds.find_overlapping_folds(locus).count() == 1));
    }

    #[test]
    fn fold_count_is_limited_by_locus_count() {
        let count =
            |n| Folds::contiguous(&make_loci("1", n).collect::<Vec<_>>(), 5).unwrap().count();
        assert_eq!([0, 1, 2].map(count), [1, 1, 2]);
    }
}
