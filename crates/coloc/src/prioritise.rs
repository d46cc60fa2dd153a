//! Gene prioritisation, and its precision and recall, as in Wang et al. (2021).
//!
//! Each credible set of a GWAS that no coding variant explains is the centre of a 1 Mb region.
//! The region's gene with the largest CLPP is picked, if that is above 0.1.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use locuskit_core_types::{Chrom, Region};
use locuskit_numeric::order::argmax;

/// The bases that a region extends on each side of its credible set's lead variant.
pub const REGION_FLANK: u32 = 500_000;
/// The CLPP that a gene must exceed to be picked.
pub const MIN_CLPP: f64 = 0.1;
/// A coding variant with a PIP above this explains its credible set.
pub const RESOLVING_PIP: f64 = 0.1;
/// A coding variant with a PIP above this marks its gene as causal, for evaluation.
pub const EVALUATION_PIP: f64 = 0.5;

/// The region around one credible set.
#[derive(Clone, Debug, PartialEq)]
pub struct GwasRegion {
    /// The indices of the genes that overlap it, the nearest to its centre first.
    pub genes: Vec<usize>,
}

impl GwasRegion {
    /// The region centred on a position, given each gene's body.
    pub fn around<'a>(
        chrom: &Chrom,
        pos: u32,
        bodies: impl IntoIterator<Item = &'a Region>,
    ) -> Self {
        let distances = bodies.into_iter().enumerate().filter_map(|(gene, body)| {
            let distance = body.start.saturating_sub(pos).max(pos.saturating_sub(body.end));
            (distance <= REGION_FLANK && body.chrom == *chrom).then_some((distance, gene))
        });
        Self { genes: distances.collect::<BTreeSet<_>>().into_iter().map(|(_, g)| g).collect() }
    }

    /// The baseline: of the eligible genes, the one whose body is nearest.
    pub fn find_nearest(&self, is_eligible: impl Fn(usize) -> bool) -> Option<usize> {
        self.genes.iter().copied().find(|&gene| is_eligible(gene))
    }

    /// The gene with the largest CLPP, if that is above [`MIN_CLPP`]. Ties go to the nearer gene.
    pub fn pick_gene(&self, clpp: impl Fn(usize) -> f64) -> Option<usize> {
        let best = self.genes[argmax(self.genes.iter().map(|&gene| clpp(gene)))?];
        (clpp(best) > MIN_CLPP).then_some(best)
    }
}

/// How one trait's picks compare with the genes known to be causal. A gene counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PickAccuracy {
    /// The regions that hold a known gene. Only these are scored.
    pub regions: usize,
    /// The known genes in them.
    pub known: usize,
    /// The genes picked in them.
    pub picked: usize,
    /// The picks that are known genes.
    pub correct: usize,
}

impl PickAccuracy {
    /// Scores each region's pick.
    pub fn from_picks<'a>(
        picks: impl IntoIterator<Item = (&'a GwasRegion, Option<usize>)>,
        is_known: impl Fn(usize) -> bool,
    ) -> Self {
        let (mut regions, mut known, mut picked) = (0, BTreeSet::new(), BTreeSet::new());
        for (region, pick) in picks {
            if region.genes.iter().any(|&gene| is_known(gene)) {
                regions += 1;
                known.extend(region.genes.iter().copied().filter(|&gene| is_known(gene)));
                picked.extend(pick);
            }
        }
        let correct = picked.intersection(&known).count();
        Self { regions, known: known.len(), picked: picked.len(), correct }
    }

    /// The fraction of picks that are correct; NaN with no picks.
    pub fn precision(&self) -> f64 {
        self.correct as f64 / self.picked as f64
    }

    /// The fraction of known genes that were picked; NaN with none known.
    pub fn recall(&self) -> f64 {
        self.correct as f64 / self.known as f64
    }
}

impl AddAssign for PickAccuracy {
    fn add_assign(&mut self, other: Self) {
        self.regions += other.regions;
        self.known += other.known;
        self.picked += other.picked;
        self.correct += other.correct;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_region(pos: u32) -> GwasRegion {
        let genes =
            [("1", 100), ("1", 300), ("1", 700), ("2", 300), ("1", 5_000)].map(|(c, kb)| Region {
                chrom: Chrom::new(c),
                start: kb * 1_000,
                end: kb * 1_000 + 50_000,
            });
        GwasRegion::around(&Chrom::new("chr1"), pos, &genes)
    }

    #[test]
    fn pick_gene_returns_largest_clpp_above_threshold() {
        assert_eq!(create_region(199_999).genes, [0, 1]);
        let region = create_region(340_000);
        assert_eq!(
            (region.genes.as_slice(), region.find_nearest(|g| g != 1)),
            (&[1, 0, 2][..], Some(0))
        );
        assert_eq!(region.pick_gene(|gene| [0.2, 0.15, 0.2, 0.9, 0.9][gene]), Some(0));
        assert_eq!(region.pick_gene(|_| 0.1), None);
        assert_eq!(
            [region.find_nearest(|_| true), region.find_nearest(|g| g > 2)],
            [Some(1), None]
        );
    }

    #[test]
    fn evaluation_counts_only_regions_with_known_gene() {
        let (near, far) = (create_region(340_000), create_region(5_000_000));
        let picks = [(&near, Some(0)), (&near, Some(0)), (&near, Some(1)), (&far, Some(4))];
        let mut score = PickAccuracy::from_picks(picks, |gene| [0, 2, 3].contains(&gene));
        assert_eq!(score, PickAccuracy { regions: 3, known: 2, picked: 2, correct: 1 });
        assert_eq!((score.precision(), score.recall()), (0.5, 0.5));
        score += PickAccuracy { regions: 9, known: 7, picked: 5, correct: 4 };
        assert_eq!(score, PickAccuracy { regions: 12, known: 9, picked: 7, correct: 5 });
    }
}
