//! How a variant's annotations become the inputs of the log prior's terms.

use std::ops::{Index, IndexMut};

use locuskit_features::{Feature, Kind};
use serde::{Deserialize, Serialize};

use super::terms::FeatureScaling;

/// A quantity of a variant that has terms of its own, as opposed to a track's one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    Exon,
    Genic,
    Promoter,
    SpliceRegion,
    ForwardExonBoundary,
    ReverseExonBoundary,
    /// The number of binary tracks that overlap the variant.
    TrackCount,
    /// The sum over tracks of the proximity to a summit.
    Summits,
    /// The sum over tracks of the strength of the nearest peak.
    Strength,
    MotifEffect,
}

const N_INPUTS: usize = Input::MotifEffect as usize + 1;

impl Input {
    /// The input that `feature` adds to; `None` for a track.
    pub fn from_feature(feature: &Feature) -> Option<Self> {
        let [forward, reverse] = Feature::EXON_BOUNDARIES;
        Some(match (feature.category.as_str(), feature.name.as_str()) {
            (Feature::BASELINE, "exon") => Self::Exon,
            (Feature::BASELINE, "genic") => Self::Genic,
            (Feature::BASELINE, "promoter") => Self::Promoter,
            (Feature::BASELINE, "splice_region") => Self::SpliceRegion,
            (Feature::BASELINE, name) if name == forward => Self::ForwardExonBoundary,
            (Feature::BASELINE, name) if name == reverse => Self::ReverseExonBoundary,
            (Feature::PEAK_SUMMIT, _) => Self::Summits,
            (Feature::PEAK_STRENGTH, _) => Self::Strength,
            (Feature::SEQUENCE, Feature::MOTIF_EFFECT) => Self::MotifEffect,
            _ => return None,
        })
    }
}

/// A number for each [`Input`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Inputs(pub [f32; N_INPUTS]);

impl Inputs {
    pub const ONES: Self = Self([1.0; N_INPUTS]);
}

impl Index<Input> for Inputs {
    type Output = f32;

    #[inline]
    fn index(&self, input: Input) -> &f32 {
        &self.0[input as usize]
    }
}

impl IndexMut<Input> for Inputs {
    #[inline]
    fn index_mut(&mut self, input: Input) -> &mut f32 {
        &mut self.0[input as usize]
    }
}

/// The role of each of a predictor's features: the tracks first, then those of an [`Input`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FeatureLayout {
    pub n_tracks: usize,
    /// The input of each feature after the tracks.
    inputs: Vec<Input>,
    scaling: FeatureScaling,
    /// Each feature's mean magnitude in training, which is its share of an input that is a sum.
    magnitudes: Vec<f32>,
}

impl FeatureLayout {
    /// The layout of `features`, whose tracks come first, scaled on the values `rows`.
    pub fn fit(features: &[Feature], rows: &[&[f32]]) -> Self {
        let inputs: Vec<Input> = features.iter().filter_map(Input::from_feature).collect();
        let kinds = features.iter().map(|feature| match Input::from_feature(feature) {
            None | Some(Input::MotifEffect) => feature.kind,
            Some(_) => Kind::Binary,
        });
        let mut magnitudes = vec![0.0; features.len()];
        for row in rows {
            for (magnitude, value) in magnitudes.iter_mut().zip(*row) {
                *magnitude += if value.is_finite() { value.abs() / rows.len() as f32 } else { 0.0 };
            }
        }
        let scaling = FeatureScaling::fit(kinds, rows);
        Self { n_tracks: features.len() - inputs.len(), inputs, scaling, magnitudes }
    }

    pub fn has_n_features(&self, n_features: usize) -> bool {
        let total = self.n_tracks.saturating_add(self.inputs.len());
        [total, self.scaling.n_features(), self.magnitudes.len()] == [n_features; 3]
    }

    pub fn is_binary_track(&self, track: usize) -> bool {
        self.scaling.is_binary(track)
    }

    /// Removes the features of the inputs `unused`, from the layout and from `features`.
    pub fn remove_inputs(&mut self, features: &mut Vec<Feature>, unused: &[Input]) {
        let is_kept =
            |&k: &usize| k < self.n_tracks || !unused.contains(&self.inputs[k - self.n_tracks]);
        let kept = Vec::from_iter((0..features.len()).filter(is_kept));
        *features = kept.iter().map(|&k| features[k].clone()).collect();
        self.magnitudes = kept.iter().map(|&k| self.magnitudes[k]).collect();
        self.scaling = self.scaling.select_columns(&kept);
        self.inputs.retain(|input| !unused.contains(input));
    }

    /// The factor that extrapolates each input from its features that are not `absent`. It is NaN
    /// if they make up less than half of the input.
    pub fn compute_input_factors(&self, absent: &[usize]) -> Inputs {
        let (mut total, mut lost) = (Inputs::default(), Inputs::default());
        let counted = (0..self.n_tracks).filter(|&k| self.scaling.is_binary(k));
        let others = (self.n_tracks..).zip(self.inputs.iter().copied());
        for (k, input) in counted.map(|k| (k, Input::TrackCount)).chain(others) {
            let magnitude = self.magnitudes[k].max(1e-9);
            total[input] += magnitude;
            lost[input] += magnitude * f32::from(absent.contains(&k));
        }
        Inputs(std::array::from_fn(|i| match lost.0[i] / total.0[i] {
            _ if lost.0[i] == 0.0 => 1.0,
            fraction if fraction <= 0.5 => 1.0 / (1.0 - fraction),
            _ => f32::NAN,
        }))
    }

    /// Writes a variant's standardised tracks to `tracks`, and returns how many overlap it.
    #[inline]
    pub fn standardise_tracks(&self, values: &[f32], tracks: &mut [f32]) -> f32 {
        let mut count = 0.0;
        for (k, (out, &value)) in tracks.iter_mut().zip(values).enumerate() {
            if self.scaling.is_binary(k) {
                *out = f32::from(value > 0.0);
                count += *out;
            } else {
                *out = self.scaling.standardise(k, value);
            }
        }
        count
    }

    /// The inputs of a variant that `track_count` tracks overlap, each times its factor. An input
    /// whose factor is NaN is 0.
    #[inline]
    pub fn compute_inputs(&self, values: &[f32], track_count: f32, factors: &Inputs) -> Inputs {
        let mut inputs = Inputs::default();
        inputs[Input::TrackCount] = track_count;
        for (offset, (&input, &value)) in
            self.inputs.iter().zip(&values[self.n_tracks..]).enumerate()
        {
            if value != 0.0 || input == Input::MotifEffect {
                inputs[input] += self.scaling.standardise(self.n_tracks + offset, value);
            }
        }
        for (input, factor) in inputs.0.iter_mut().zip(factors.0) {
            *input *= factor.max(0.0);
        }
        for input in [Input::TrackCount, Input::Summits] {
            if inputs[input] > 0.0 {
                inputs[input] = inputs[input].ln_1p();
            }
        }
        inputs
    }
}
