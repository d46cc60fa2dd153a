//! Continuous tracks held in memory, as bedGraph gives them.

use std::collections::BTreeMap;

use locuskit_core_types::{Chrom, Region, Variant};
use ndarray::ArrayViewMut2;

use crate::track::{gallop_partition_point, group_by_chromosome};
use crate::{Feature, FeatureError, Track};

/// A closed interval with a constant value.
#[derive(Clone, Copy, Debug)]
struct SignalSegment {
    start: u32,
    end: u32,
    value: f32,
}

/// A feature that has a value over each of some regions, and is missing elsewhere.
#[derive(Clone, Debug)]
pub struct Signal {
    feature: Feature,
    /// Each chromosome's segments, sorted by `start`.
    segments: BTreeMap<Chrom, Vec<SignalSegment>>,
}

impl Signal {
    /// The track of regions in any order. A region is truncated at the start of the next.
    pub fn new(feature: Feature, values: impl IntoIterator<Item = (Region, f32)>) -> Self {
        let segments = values.into_iter().map(|(Region { chrom, start, end }, value)| {
            (chrom, SignalSegment { start, end, value })
        });
        let mut segments = group_by_chromosome(segments);
        for segments in segments.values_mut() {
            segments.sort_by_key(|segment| segment.start);
        }
        Self { feature, segments }
    }
}

impl Track for Signal {
    fn features(&self) -> &[Feature] {
        std::slice::from_ref(&self.feature)
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.segments.keys().cloned().collect()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        _columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        let segments = self.segments.get(&variants[0].chrom).map_or(&[][..], Vec::as_slice);
        let mut n_started = 0;
        for (variant, out) in variants.iter().zip(&mut out) {
            n_started += gallop_partition_point(&segments[n_started..], |segment| {
                segment.start <= variant.pos
            });
            let last_started = segments[..n_started].last();
            *out = last_started
                .filter(|segment| variant.pos <= segment.end)
                .map_or(f32::NAN, |segment| segment.value);
        }
        Ok(())
    }
}
