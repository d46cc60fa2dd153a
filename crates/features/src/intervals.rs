//! Binary tracks: peaks, chromatin states and parts of genes.

use std::collections::BTreeMap;

use locuskit_core_types::{Chrom, Region, Variant};
use ndarray::{ArrayViewMut2, s};

use crate::track::{gallop_partition_point, group_by_chromosome};
use crate::{Feature, FeatureError, Track};

/// A feature that is 1 inside some regions and 0 elsewhere.
#[derive(Clone, Debug)]
pub struct Intervals {
    feature: Feature,
    /// The first and last positions of each interval, sorted and disjoint.
    pub(crate) spans: BTreeMap<Chrom, Vec<(u32, u32)>>,
}

impl Intervals {
    /// The track of regions in any order, which may overlap.
    pub fn new(mut feature: Feature, regions: impl IntoIterator<Item = Region>) -> Self {
        let regions = regions.into_iter().filter(|region| region.start <= region.end);
        let mut spans = group_by_chromosome(regions.map(|r| (r.chrom, (r.start, r.end))));
        for spans in spans.values_mut() {
            spans.sort_unstable();
            spans.dedup_by(|next, merged| {
                let is_contiguous = next.0 <= merged.1.saturating_add(1);
                if is_contiguous {
                    merged.1 = merged.1.max(next.1);
                }
                is_contiguous
            });
            spans.shrink_to_fit();
        }
        feature.checksums =
            spans.iter().map(|(chrom, spans)| (chrom.clone(), compute_checksum(spans))).collect();
        Self { feature, spans }
    }
}

/// FNV-1a over the interval bounds. Stored models contain it, so it must not change.
fn compute_checksum(spans: &[(u32, u32)]) -> u64 {
    let bounds = spans.iter().flat_map(|&(start, end)| [start, end]);
    bounds.fold(0xcbf2_9ce4_8422_2325, |hash, pos| {
        (hash ^ u64::from(pos)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Track for Intervals {
    fn features(&self) -> &[Feature] {
        std::slice::from_ref(&self.feature)
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.spans.keys().cloned().collect()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        _columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        let mut spans = self.spans.get(&variants[0].chrom).map_or(&[][..], Vec::as_slice);
        // Galloping search advances each list to the other, so the cost depends on the shorter one.
        let mut row = 0;
        while row < variants.len() {
            spans = &spans[gallop_partition_point(spans, |span| span.1 < variants[row].pos)..];
            let Some(&(start, end)) = spans.first() else { break };
            let first =
                row + gallop_partition_point(&variants[row..], |variant| variant.pos < start);
            row = first + gallop_partition_point(&variants[first..], |variant| variant.pos <= end);
            if first < row {
                out.slice_mut(s![first..row, 0]).fill(1.0);
            }
        }
        Ok(())
    }
}
