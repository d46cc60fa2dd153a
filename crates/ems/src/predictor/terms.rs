//! The terms of the log prior and the scaling of annotations that both stored formats share.

use locuskit_features::{Kind, Target};
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

/// The number of terms of the distance curve. The terms are, in order: the distance curve, the
/// position in the gene, the number of overlapping tracks, and each track.
pub(crate) const N_CURVE_TERMS: usize = 5;
/// The number of terms that depend on the gene: the distance curve and the position in the gene.
pub(crate) const N_PAIR_TERMS: usize = 8;
/// The index of the first track's term.
pub(crate) const FIRST_TRACK_TERM: usize = N_PAIR_TERMS + 1;

/// The knots of the linear spline in ln(distance + 200): about 2, 10, 50 and 250 kb.
const KNOTS: [f32; 4] = [7.7, 9.2, 10.8, 12.4];

/// A pair's additive terms, and its distance bin: the integer part of the log distance, at least 6,
/// or NaN if the distance is unknown. The bin is the forest's only input that depends on the gene.
#[inline]
pub(crate) fn compute_pair_terms(target: Target, pos: u32) -> ([f32; N_PAIR_TERMS], f32) {
    let Some(distance) = target.distance(pos) else { return ([0.0; N_PAIR_TERMS], f32::NAN) };
    let proximity = |distance: u32, scale: f32| scale / (scale + distance as f32);
    let log_distance = (distance as f32 + 200.0).ln();
    let is_in_gene = target.body.is_some_and(|(first, last)| (first..=last).contains(&pos));
    let side = target.is_downstream(pos).map_or(0.0, |downstream| f32::from(downstream) - 0.5);
    let terms = [
        log_distance - 10.0,
        (KNOTS[0] - log_distance).max(0.0),
        (KNOTS[1] - log_distance).max(0.0),
        (log_distance - KNOTS[2]).max(0.0),
        (log_distance - KNOTS[3]).max(0.0),
        f32::from(is_in_gene),
        side * proximity(distance, 10_000.0),
        target.transcription_end_site().map_or(0.0, |end| proximity(end.abs_diff(pos), 2_000.0)),
    ];
    (terms, f32::from(log_distance.max(6.0) as u8))
}

/// The transform of an annotation value: log2(|x| + 1), as in Wang et al. (2021). A continuous
/// value keeps its sign; an allelic one does not, since its sign depends on the counted allele.
#[inline]
pub(crate) fn transform_value(kind: Kind, value: f32) -> f32 {
    match kind {
        Kind::Binary => value,
        Kind::Continuous => (value.abs() + 1.0).log2().copysign(value),
        Kind::Allelic => (value.abs() + 1.0).log2(),
    }
}

/// Standardises a variant's annotations, so that their coefficients can share one prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FeatureScaling(Vec<FeatureScale>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FeatureScale {
    kind: Kind,
    centre: f32,
    factor: f32,
}

impl FeatureScaling {
    /// Scales each non-binary column of `rows` to mean 0 and standard deviation ½, which is that of
    /// a balanced binary feature.
    pub fn fit(kinds: impl Iterator<Item = Kind>, rows: &[&[f32]]) -> Self {
        let scale = |(column, kind): (usize, Kind)| {
            if kind == Kind::Binary {
                return FeatureScale { kind, centre: 0.0, factor: 1.0 };
            }
            let finite = rows.iter().map(|row| f64::from(transform_value(kind, row[column])));
            let finite: Vec<f64> = finite.filter(|x| x.is_finite()).collect();
            let n = finite.len().max(1) as f64;
            let centre = finite.iter().sum::<f64>() / n;
            let sd = (finite.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / n).sqrt();
            let factor = if sd > 1e-6 * centre.abs() { (0.5 / sd) as f32 } else { 0.0 };
            FeatureScale { kind, centre: centre as f32, factor }
        };
        Self(kinds.enumerate().map(scale).collect())
    }

    /// The scaling of only these `columns`.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        Self(columns.iter().map(|&column| self.0[column]).collect())
    }

    /// Whether `column` is used as it is.
    #[inline]
    pub fn is_binary(&self, column: usize) -> bool {
        self.0[column].kind == Kind::Binary
    }

    /// The standardised `value` of `column`. A missing one becomes 0: the mean, or absence for a
    /// binary track.
    #[inline]
    pub fn standardise(&self, column: usize, value: f32) -> f32 {
        /// Standardised values are clamped to this magnitude; otherwise one outlier could receive
        /// all of a locus's prior probability.
        const MAX_MAGNITUDE: f32 = 3.0;
        let scale = &self.0[column];
        let scaled = (transform_value(scale.kind, value) - scale.centre) * scale.factor;
        if scaled.is_nan() { 0.0 } else { scaled.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) }
    }

    pub fn n_features(&self) -> usize {
        self.0.len()
    }

    /// The forest's input rows. Column 0 is reserved for the distance bin, column 1 is ln(1 + the
    /// number of binary tracks that overlap the variant), and the rest are the standardised tracks.
    pub fn build_forest_rows<'a>(
        &self,
        values: impl ExactSizeIterator<Item = ArrayView1<'a, f32>>,
    ) -> Array2<f32> {
        let mut rows = Array2::zeros((values.len(), self.0.len() + 2));
        for (values, mut row) in values.zip(rows.rows_mut()) {
            let mut count = 0.0_f32;
            for (column, (&value, out)) in values.iter().zip(row.iter_mut().skip(2)).enumerate() {
                *out = self.standardise(column, value);
                count += f32::from(self.is_binary(column) && value > 0.0);
            }
            row[1] = count.ln_1p();
        }
        rows
    }
}
