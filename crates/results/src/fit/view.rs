//! The part of a [`FitRecord`](super::FitRecord) that figures and analyses use.

use std::ops::Range;

/// A variant and its PIP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VariantPip {
    /// The variant's index in the list that the owner of the [`FitView`] holds.
    pub variant: u32,
    /// Its posterior inclusion probability.
    pub pip: f32,
}

/// A credible set, without the α and Bayes factors of its effect.
#[derive(Clone, Debug)]
pub struct CredibleSetView {
    /// Its variants, the most probable first.
    pub members: Vec<VariantPip>,
    /// The smallest |r| between two of them; NaN where unknown.
    pub purity: f32,
    /// Approximately the |z| of its signal; NaN where unknown.
    pub strength: f32,
}

/// The PIPs and credible sets of a [`FitRecord`](super::FitRecord), in single precision and
/// without its names, effects or diagnostics, so that a million of them fit in memory.
#[derive(Clone, Debug, Default)]
pub struct FitView {
    /// The PIPs above the reader's threshold, in ascending order of variant.
    pub pips: Vec<VariantPip>,
    /// The credible sets, which the tables number from 1.
    pub sets: Vec<CredibleSetView>,
    /// The tested variants, as disjoint ranges; empty unless they were requested.
    pub tested: Vec<Range<u32>>,
}

impl FitView {
    /// The PIP of `variant`; 0 if it is under the threshold.
    pub fn get_pip(&self, variant: u32) -> f32 {
        let found = self.pips.binary_search_by_key(&variant, |entry| entry.variant);
        found.map_or(0.0, |index| self.pips[index].pip)
    }

    /// The range from the first tested variant to the last.
    pub fn get_tested_span(&self) -> Option<Range<u32>> {
        self.tested.iter().cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }

    /// Replaces each variant index by `map_index` of it, which must preserve the order within each
    /// range of tested variants. A range is split where the new indices are not consecutive.
    pub fn reindex(&mut self, map_index: &impl Fn(u32) -> u32) {
        let members = self.sets.iter_mut().flat_map(|set| &mut set.members);
        for entry in self.pips.iter_mut().chain(members) {
            entry.variant = map_index(entry.variant);
        }
        self.pips.sort_unstable_by_key(|entry| entry.variant);
        let mut ranges = std::mem::take(&mut self.tested);
        while let Some(Range { start, end }) = ranges.pop() {
            // Order is preserved, so a range whose ends keep their distance is still contiguous.
            if map_index(start) + (end - start) == map_index(end - 1) + 1 {
                self.tested.push(map_index(start)..map_index(end - 1) + 1);
            } else {
                ranges.extend([start..start.midpoint(end), start.midpoint(end)..end]);
            }
        }
    }
}

impl AsMut<Self> for FitView {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}
