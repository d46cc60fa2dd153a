//! Features of the distance to the nearest of some positions: peak summits, and the ends of exons.

use std::collections::{BTreeMap, BTreeSet};

use locuskit_core_types::{Chrom, Region, Variant};
use ndarray::ArrayViewMut2;

use crate::track::{gallop_partition_point, group_by_chromosome};
use crate::{Feature, FeatureError, Intervals, Kind, Track};

/// The distance in bases over which the proximity to a summit falls by a factor of e.
const SUMMIT_SCALE: f32 = 100.0;
/// The proximity to a summit is 0 beyond this many bases.
const MAX_SUMMIT_DISTANCE: u32 = 500;
/// The distance in bases at which the proximity to the end of an exon is ½.
const BOUNDARY_SCALE: f32 = 300.0;

/// Each chromosome's positions in ascending order, each with a value.
#[derive(Clone, Debug)]
struct Points<T>(BTreeMap<Chrom, Vec<(u32, T)>>);

impl<T: Copy> Points<T> {
    fn new(points: impl IntoIterator<Item = (Chrom, u32, T)>) -> Self {
        let mut by_chromosome = group_by_chromosome(
            points.into_iter().map(|(chrom, pos, value)| (chrom, (pos, value))),
        );
        for points in by_chromosome.values_mut() {
            points.sort_by_key(|point| point.0);
        }
        Self(by_chromosome)
    }

    /// Calls `visit` with the index of each of the sorted `variants`, the distance to its nearest
    /// point, and that point's value.
    fn visit_nearest(&self, variants: &[&Variant], mut visit: impl FnMut(usize, u32, T)) {
        let Some(points) = self.0.get(&variants[0].chrom) else { return };
        let mut next = 0;
        for (row, &&Variant { pos, .. }) in variants.iter().enumerate() {
            if next < points.len() && points[next].0 < pos {
                next += gallop_partition_point(&points[next..], |point| point.0 < pos);
            }
            let (before, after) = (points[next.max(1) - 1], points[next.min(points.len() - 1)]);
            let is_before_nearer = before.0.abs_diff(pos) <= after.0.abs_diff(pos);
            let (nearest, value) = if is_before_nearer { before } else { after };
            visit(row, nearest.abs_diff(pos), value);
        }
    }
}

/// Two features of a track's peaks. `NAME:summit` decays from 1 at the nearest summit.
/// `NAME:strength` is that, times the peak's quantile of signal within the track minus ½.
#[derive(Clone, Debug)]
pub struct PeakSummits {
    features: [Feature; 2],
    points: Points<f32>,
}

impl PeakSummits {
    /// The features of the peaks of `track`: each a chromosome, a summit and a signal.
    pub fn new(track: &Feature, peaks: Vec<(Chrom, u32, f32)>) -> Self {
        let signals = Vec::from_iter(peaks.iter().map(|peak| f64::from(peak.2)));
        let ranks = locuskit_numeric::ranks::compute_midranks(&signals);
        let mean_rank = ranks.iter().sum::<f64>() / ranks.len() as f64;
        let points = peaks.into_iter().zip(ranks).map(|((chrom, summit, _), rank)| {
            (chrom, summit, ((rank - mean_rank) / signals.len() as f64) as f32)
        });
        let columns = [("summit", Feature::PEAK_SUMMIT), ("strength", Feature::PEAK_STRENGTH)];
        let features = columns.map(|(suffix, category)| Feature {
            tissue: track.tissue.clone(),
            ..Feature::new(format!("{}:{suffix}", track.name), Kind::Continuous, category)
        });
        Self { features, points: Points::new(points) }
    }
}

impl Track for PeakSummits {
    fn features(&self) -> &[Feature] {
        &self.features
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.points.0.keys().cloned().collect()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        self.points.visit_nearest(variants, |row, distance, strength| {
            if distance <= MAX_SUMMIT_DISTANCE {
                let proximity = (-(distance as f32) / SUMMIT_SCALE).exp();
                for (index, &column) in columns.iter().enumerate() {
                    out[[row, index]] = [proximity, proximity * strength][column];
                }
            }
        });
        Ok(())
    }
}

/// The features [`Feature::EXON_BOUNDARIES`], which decay from 1 at the nearest end of an exon on
/// the forward and on the reverse strand.
#[derive(Clone, Debug)]
pub struct ExonBoundaries {
    features: [Feature; 2],
    points: [Points<()>; 2],
}

impl ExonBoundaries {
    /// The features of each strand's `exons`. Those that overlap are merged.
    pub fn new(exons: [Vec<Region>; 2]) -> Self {
        let features = Feature::EXON_BOUNDARIES
            .map(|name| Feature::new(name, Kind::Continuous, Feature::BASELINE));
        let points = exons.map(|exons| {
            let spans = Intervals::new(features[0].clone(), exons).spans;
            Points::new(spans.iter().flat_map(|(chrom, spans)| {
                let ends = spans.iter().flat_map(|&(start, end)| [start, end]);
                ends.map(|pos| (chrom.clone(), pos, ()))
            }))
        });
        Self { features, points }
    }
}

impl Track for ExonBoundaries {
    fn features(&self) -> &[Feature] {
        &self.features
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        let chroms = BTreeSet::from_iter(self.points.iter().flat_map(|points| points.0.keys()));
        chroms.into_iter().cloned().collect()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        for (index, &column) in columns.iter().enumerate() {
            self.points[column].visit_nearest(variants, |row, distance, ()| {
                out[[row, index]] = BOUNDARY_SCALE / (BOUNDARY_SCALE + distance as f32);
            });
        }
        Ok(())
    }
}
