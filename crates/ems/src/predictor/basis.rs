//! The terms of the log prior that every model has. A term for each track follows them.

use std::ops::Range;

use locuskit_core_types::Strand;
use locuskit_features::{Feature, Target};

use super::layout::{Input, Inputs};
use super::terms::{N_CURVE_TERMS, N_PAIR_TERMS, compute_pair_terms};

/// The spline in the log distance to the TSS.
pub(crate) const CURVE_TERMS: Range<usize> = 0..N_CURVE_TERMS;
/// The terms that need only gene models, which are those of the built-in model.
pub(crate) const GENE_TERMS: Range<usize> = 0..23;
/// The first of them is ln(1 + the number of overlapping tracks) itself.
pub(crate) const COUNT_TERMS: Range<usize> = 23..27;
pub(crate) const SUMMIT_TERMS: Range<usize> = 27..32;
pub(crate) const STRENGTH_TERMS: Range<usize> = 32..33;
pub(crate) const MOTIF_TERMS: Range<usize> = 33..34;
pub(crate) const N_FIXED_TERMS: usize = 34;

/// The feature and the category under which the importance of each range of terms is reported.
pub(crate) const TERM_GROUPS: [(&str, &str, Range<usize>); 11] = [
    ("tss_distance", "distance", 0..6),
    ("place_in_gene", "gene", 6..15),
    ("exon", Feature::BASELINE, 15..18),
    ("genic", Feature::BASELINE, 18..19),
    ("promoter", Feature::BASELINE, 19..20),
    ("splice_region", Feature::BASELINE, 20..22),
    ("exon_boundary", Feature::BASELINE, 22..23),
    ("number_of_tracks", "combined", COUNT_TERMS),
    ("peak_summits", "combined", SUMMIT_TERMS),
    ("peak_strength", "combined", STRENGTH_TERMS),
    (Feature::MOTIF_EFFECT, Feature::SEQUENCE, MOTIF_TERMS),
];

/// How much is known of a pair's gene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GeneDetail {
    Unknown,
    Tss,
    Body,
}

impl GeneDetail {
    #[inline]
    pub fn from_target(target: Target) -> Self {
        match (target.tss, target.body) {
            (None, _) => Self::Unknown,
            (Some(_), None) => Self::Tss,
            (Some(_), Some(_)) => Self::Body,
        }
    }
}

/// A variant's position relative to a gene. What is unknown makes its terms 0.
pub(crate) struct PairGeometry {
    pair_terms: [f32; N_PAIR_TERMS],
    /// The forest's input for the distance, which is negated inside the gene.
    pub distance_bin: f32,
    tss_distance: f32,
    end_distance: f32,
    /// ½ downstream of the TSS, and −½ upstream.
    side: f32,
    strand: Option<Strand>,
}

impl PairGeometry {
    #[inline]
    pub fn new(target: Target, pos: u32) -> Self {
        let (pair_terms, distance_bin) = compute_pair_terms(target, pos);
        let to_distance = |bases: Option<u32>| bases.map_or(f32::INFINITY, |bases| bases as f32);
        let end = target.transcription_end_site().filter(|_| !distance_bin.is_nan());
        Self {
            pair_terms,
            distance_bin: distance_bin * (1.0 - 2.0 * pair_terms[N_CURVE_TERMS]),
            tss_distance: to_distance(target.distance(pos)),
            end_distance: to_distance(end.map(|end| end.abs_diff(pos))),
            side: target.is_downstream(pos).map_or(0.0, |downstream| f32::from(downstream) - 0.5),
            strand: target.strand,
        }
    }

    /// The fixed terms of a pair with this geometry, whose variant has `inputs`.
    #[inline]
    pub fn compute_terms(&self, inputs: &Inputs) -> [f32; N_FIXED_TERMS] {
        let [c0, c1, c2, c3, c4, in_gene, wide_side, near_end] = self.pair_terms;
        let tss = |scale: f32| scale / (scale + self.tss_distance);
        let end = |scale: f32| scale / (scale + self.end_distance);
        let (near_tss, exon, splice) = (tss(3e3), inputs[Input::Exon], inputs[Input::SpliceRegion]);
        let (count, summits) = (inputs[Input::TrackCount], inputs[Input::Summits]);
        // Only the exons on its own strand can be the gene's.
        let boundary = match self.strand {
            Some(Strand::Forward) => inputs[Input::ForwardExonBoundary],
            Some(Strand::Reverse) => inputs[Input::ReverseExonBoundary],
            None => inputs[Input::ForwardExonBoundary].max(inputs[Input::ReverseExonBoundary]),
        };
        #[rustfmt::skip]
        let terms = [
            c0, c1, c2, c3, c4, tss(100.0),
            in_gene, wide_side, self.side * tss(200.0), self.side * tss(2e3), in_gene * tss(3e4),
            near_end, end(200.0), end(2e4), in_gene * near_end,
            exon, exon * in_gene, exon * near_tss,
            inputs[Input::Genic],
            inputs[Input::Promoter],
            splice, splice * in_gene,
            boundary * in_gene,
            count, count * near_tss, count * in_gene, count * exon,
            summits, summits * near_tss, summits * summits, summits * count, summits * c0,
            inputs[Input::Strength],
            inputs[Input::MotifEffect],
        ];
        terms
    }
}

/// The fixed terms that cannot be computed from `detail` of the gene, or without the inputs that
/// are NaN in `inputs`. They are found by propagating NaN.
pub(crate) fn find_missing_terms(detail: GeneDetail, inputs: &Inputs) -> Vec<usize> {
    let target = Target { tss: Some(1), strand: Some(Strand::Forward), body: Some((1, 2)) };
    let mut geometry = PairGeometry::new(target, 1);
    if detail < GeneDetail::Body {
        let [.., in_gene, _, near_end] = &mut geometry.pair_terms;
        (*in_gene, *near_end, geometry.end_distance) = (f32::NAN, f32::NAN, f32::NAN);
    }
    if detail < GeneDetail::Tss {
        (geometry.pair_terms, geometry.tss_distance) = ([f32::NAN; N_PAIR_TERMS], f32::NAN);
    }
    let terms = geometry.compute_terms(inputs);
    (0..N_FIXED_TERMS).filter(|&term| terms[term].is_nan()).collect()
}
