//! The fixed distributions from which new signals are proposed.

use locuskit_numeric::vector;
use ndarray::Array2;
use rand::{Rng, RngExt};

use super::candidates::Candidates;
use super::stepwise::Stepwise;
use crate::rows::row_mut;

/// The share of each proposal that is uniform.
const UNIFORM_SHARE: f64 = 0.1;
/// Bounds a residual's likelihood ratio, so that no single one takes every proposal.
const MAX_CHI_SQUARE: f32 = 16.0;

/// A distribution over indices.
pub(crate) struct Categorical {
    cumulative: Vec<f64>,
}

impl Categorical {
    fn new(weights: &[f32]) -> Self {
        let mean = vector::sum(weights) / weights.len() as f64;
        let floor = (UNIFORM_SHARE * mean).max(1e-20);
        let total = (mean + floor) * weights.len() as f64;
        let add = |sum: &mut f64, &weight: &f32| {
            *sum += (f64::from(weight) + floor) / total;
            Some(*sum)
        };
        Self { cumulative: weights.iter().scan(0.0, add).collect() }
    }

    /// The probability of `index`.
    pub(crate) fn get(&self, index: usize) -> f64 {
        self.cumulative[index] - index.checked_sub(1).map_or(0.0, |before| self.cumulative[before])
    }

    pub(crate) fn sample(&self, rng: &mut impl Rng) -> usize {
        let quantile: f64 = rng.random();
        self.cumulative.partition_point(|&sum| sum <= quantile).min(self.cumulative.len() - 1)
    }
}

pub(crate) struct Proposals {
    /// Over candidates.
    pub(crate) shared: Categorical,
    /// Over studies × candidates.
    pub(crate) specific: Categorical,
}

impl Proposals {
    /// `deviations` are those of each study's noise.
    pub(super) fn new(
        stepwise: &Stepwise<'_>,
        candidates: &Candidates,
        deviations: &[f64],
    ) -> Self {
        let mut weights = Array2::zeros((deviations.len(), candidates.variants.len()));
        for group in &stepwise.groups {
            for study in &group.studies {
                let weights = row_mut(&mut weights, study.index);
                for (weight, &variant) in weights.iter_mut().zip(&candidates.variants) {
                    let residual = study.residuals[variant] / deviations[study.index] as f32;
                    let information = group.information[variant].max(group.group.get_resolution());
                    *weight = 0.5 * (residual * residual / information).min(MAX_CHI_SQUARE);
                }
                vector::exp_relative(weights, 0.0);
            }
        }
        Self {
            shared: Categorical::new(&candidates.proposal_weights),
            specific: Categorical::new(weights.as_slice().expect("standard layout")),
        }
    }
}
