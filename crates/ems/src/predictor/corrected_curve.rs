//! The default recipe's predictor in format version 1. It is read and applied, but not trained.

use locuskit_core_types::Variant;
use locuskit_forest::Forest;
use ndarray::{Array1, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::terms::{FIRST_TRACK_TERM, FeatureScaling, N_PAIR_TERMS, compute_pair_terms};
use crate::{EmsError, VariantGenePair};

/// A spline in the distance to the TSS, with weighted corrections for the position in the gene, the
/// tracks and a forest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CorrectedCurve {
    pub scaling: FeatureScaling,
    /// The coefficient of each additive term, with the stage weights applied.
    pub coefficients: Array1<f32>,
    pub forest: Option<ForestCorrection>,
    /// The mean unnormalised prior over the training loci: with the gene's terms, and without them
    /// for pairs whose TSS is unknown.
    pub mean_priors: [f64; 2],
    /// The weight of a uniform component of the prior. It decreases with the number of training
    /// signals, and prevents a fit to a few of them from giving a variant a prior near 0.
    pub uniform_fraction: f64,
}

/// A forest whose log odds, times `weight`, are added to the log prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ForestCorrection {
    pub forest: Forest,
    pub weight: f32,
}

/// The log odds of a forest's output, clamped to odds from 1/19 to 19.
pub(crate) fn compute_clamped_log_odds(probability: f32) -> f32 {
    let clamped = probability.clamp(0.05, 0.95);
    (clamped / (1.0 - clamped)).ln()
}

impl CorrectedCurve {
    /// Whether the scales and coefficients are those of `n_features` annotations.
    pub fn has_n_features(&self, n_features: usize) -> bool {
        self.scaling.n_features() == n_features
            && self.coefficients.len() == FIRST_TRACK_TERM + n_features
    }

    /// Each pair's prior divided by that of an average pair. `values` has the annotations of
    /// `variants`.
    pub fn predict(
        &self,
        values: ArrayView2<'_, f32>,
        variants: &[&Variant],
        pairs: &[VariantGenePair],
    ) -> Result<Vec<f64>, EmsError> {
        // Adjacent variants mostly overlap the same tracks, so each run of equal rows is computed
        // once.
        let mut runs: Vec<ArrayView1<'_, f32>> = Vec::new();
        let variant_runs: Vec<usize> = (values.rows().into_iter())
            .map(|row| {
                if runs.last() != Some(&row) {
                    runs.push(row);
                }
                runs.len() - 1
            })
            .collect();
        let rows = self.scaling.build_forest_rows(runs.into_iter());
        let run_log_priors =
            rows.slice(s![.., 1..]).dot(&self.coefficients.slice(s![N_PAIR_TERMS..]));

        let pair_coefficients: [f32; N_PAIR_TERMS] = std::array::from_fn(|k| self.coefficients[k]);
        // The forest's inputs: each a run and a distance bin.
        let mut cases: Vec<(usize, f32)> = Vec::new();
        let additive: Vec<(f32, usize)> = (pairs.iter())
            .map(|pair| {
                let (terms, distance_bin) =
                    compute_pair_terms(pair.target, variants[pair.variant].pos);
                let run = variant_runs[pair.variant];
                if cases.last() != Some(&(run, distance_bin)) {
                    cases.push((run, distance_bin));
                }
                let sum: f32 =
                    terms.iter().zip(pair_coefficients).map(|(term, beta)| term * beta).sum();
                (sum + run_log_priors[run], cases.len() - 1)
            })
            .collect();
        let corrections: Vec<f32> = match &self.forest {
            Some(ForestCorrection { forest, weight }) => {
                (forest.predict_varying(rows.view(), 0, &cases)?.into_iter())
                    .map(|probability| weight * compute_clamped_log_odds(probability))
                    .collect()
            }
            None => vec![0.0; cases.len()],
        };
        let factors = self.mean_priors.map(|mean| (1.0 - self.uniform_fraction) / mean);
        let normalise = |(log_prior, case): (f32, usize)| {
            let factor = factors[usize::from(cases[case].1.is_nan())];
            self.uniform_fraction + factor * f64::from(log_prior + corrections[case]).exp()
        };
        Ok(additive.into_iter().map(normalise).collect())
    }
}
