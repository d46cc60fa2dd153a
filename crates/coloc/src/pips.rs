//! One study's PIPs and credible sets at one locus.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Clpp;

/// The PIPs that a fit stores, and its credible sets. Variants are indices into a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SparsePips {
    /// Each variant's index and PIP, in ascending order of index.
    pub pips: Vec<(u32, f64)>,
    /// The variants of each credible set.
    pub sets: Vec<Vec<u32>>,
}

impl SparsePips {
    /// Each variant's largest PIP over `fits`, where that is above 0.
    pub(crate) fn compute_maxima<'a>(
        fits: impl Iterator<Item = &'a Self> + Clone,
    ) -> Vec<(u32, f64)> {
        let spans = fits.clone().map(Self::span).filter(|span| !span.is_empty());
        let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let mut maxima = vec![0.0_f64; span.len()];
        for &(index, pip) in fits.flat_map(|fit| &fit.pips) {
            let max = &mut maxima[index as usize - span.start];
            *max = max.max(pip);
        }
        (span.start as u32..).zip(maxima).filter(|&(_, pip)| pip > 0.0).collect()
    }

    /// Replaces each index by `map_index` of it, and drops the variants that map to `None`.
    pub fn reindex(&mut self, map_index: impl Fn(u32) -> Option<u32>) {
        let remap = |index: &mut u32| map_index(*index).map(|new| *index = new).is_some();
        self.pips.retain_mut(|(index, _)| remap(index));
        self.pips.sort_by_key(|&(index, _)| index);
        for set in &mut self.sets {
            set.retain_mut(remap);
        }
    }

    /// The PIP of the variant at `index`, if it is stored.
    pub fn get(&self, index: u32) -> Option<f64> {
        let row = self.pips.binary_search_by_key(&index, |&(index, _)| index).ok()?;
        Some(self.pips[row].1)
    }

    /// The smallest range of indices that contains every stored PIP.
    pub fn span(&self) -> Range<usize> {
        let ends = self.pips.first().zip(self.pips.last());
        ends.map_or(0..0, |(first, last)| first.0 as usize..last.0 as usize + 1)
    }

    /// The CLPP over the variants that both fits store; `None` if there are none.
    pub fn compute_clpp(&self, other: &Self) -> Option<Clpp<u32>> {
        let shared =
            self.pips.iter().filter_map(|&(index, pip)| Some((index, pip, other.get(index)?)));
        Clpp::from_pips(shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reindex_sorts_pips_and_drops_unmapped_variants() {
        let mut fit =
            SparsePips { pips: vec![(0, 0.1), (1, 0.2), (2, 0.7)], sets: vec![vec![2, 1, 0]] };
        fit.reindex(|index| [Some(9), None, Some(4)][index as usize]);
        assert_eq!(fit, SparsePips { pips: vec![(4, 0.7), (9, 0.1)], sets: vec![vec![4, 9]] });
        assert_eq!((fit.span(), fit.get(9), fit.get(5)), (4..10, Some(0.1), None));
    }

    #[test]
    fn maxima_cover_every_fit_and_omit_zeros() {
        let fits = [vec![(5, 0.2), (7, 0.0)], vec![], vec![(3, 0.4), (5, 0.1)]]
            .map(|pips| SparsePips { pips, sets: Vec::new() });
        assert_eq!(SparsePips::compute_maxima(fits.iter()), [(3, 0.4), (5, 0.2)]);
    }
}
