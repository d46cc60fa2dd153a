//! The likelihood of several effects at once, from statistics with measurement errors.
//!
//! The [corrected scores](super::measurement) rank the variants of one signal, but they do not
//! follow the LD. A solver that explores all combinations of variants would explain their
//! differences by pairs of effects that cancel. It needs the likelihood of
//! [`ProxyModel`] itself, y ~ N(Rb, A), whose sufficient statistics are R A⁻¹ y and R A⁻¹ R.

use locuskit_numeric::order::select_top_indices;
use locuskit_numeric::vector;
use ndarray::{Array2, ArrayView2, Axis, s};

use super::precision::VariantPrecision;
use super::proxies::{Measurements, ProxyModel};
use crate::dense::compute_row_products;

/// Beyond this number of variants, the weakest count as untyped.
const MAX_MEASURED_COUNT: usize = 256;
/// The share of the largest expected score from which a variant competes with the lead.
const MIN_LEAD_SHARE: f32 = 0.9;

/// The scores of a study with uneven sample sizes or imputation errors, and what is known of those.
#[derive(Clone, Debug)]
pub struct MeasurementErrors {
    /// z / √(f q); NaN where untyped.
    pub(super) rescaled: Vec<f32>,
    /// Their expectations under the leads' effects.
    pub(super) fitted: Vec<f32>,
    pub(super) precision: VariantPrecision,
    pub(super) error_rate: f64,
}

/// The log likelihood b′`scores` − b′`gram` b / 2 of effects b, in units of the noise's standard
/// deviation. Without errors, these are the scores and the LD.
pub struct PooledLikelihood {
    /// By variant.
    pub scores: Vec<f32>,
    /// Variants × variants.
    pub gram: Array2<f32>,
}

impl MeasurementErrors {
    /// The mean variance of the errors of the variants whose expected score is near the largest.
    pub fn compute_lead_error_variance(&self) -> f64 {
        let min_score = MIN_LEAD_SHARE * vector::max_abs(&self.fitted);
        let variances = self.precision.compute_error_variances(&self.rescaled, self.error_rate);
        let near_lead = variances.into_iter().zip(&self.fitted);
        let near_lead = near_lead.filter(|(v, fitted)| fitted.abs() >= min_score && !v.is_nan());
        let (sum, count) =
            near_lead.fold((0.0, 0.0), |(sum, count), (v, _)| (sum + v, count + 1.0));
        f64::from(sum / f32::max(count, 1.0))
    }

    /// The likelihood of effects at `variants`, whose LD is `r`, if the noise has this `variance`.
    /// `None` if none is typed, or `r` is far from positive definite.
    pub fn compute_likelihood(
        &self,
        variants: &[usize],
        r: ArrayView2<'_, f32>,
        variance: f64,
    ) -> Option<PooledLikelihood> {
        let get_strength = |&j: &usize| {
            let score = self.rescaled[j];
            if score.is_nan() { -1.0 } else { score.abs().max(self.fitted[j].abs()) }
        };
        let strengths = Vec::from_iter(variants.iter().map(get_strength));
        let mut indices = select_top_indices(&strengths, MAX_MEASURED_COUNT);
        indices.retain(|&index| strengths[index] >= 0.0);
        indices.first()?;
        let measured = Vec::from_iter(indices.iter().map(|&index| variants[index]));
        let rows = r.select(Axis(0), &indices);
        let measurements = Measurements {
            variants: &measured,
            scores: measured.iter().map(|&j| self.rescaled[j].into()).collect(),
            own_r: rows.select(Axis(1), &indices).mapv(f64::from),
            r: rows.mapv(f64::from),
        };
        let model =
            ProxyModel::from_measurements(measurements, &self.fitted, &self.precision, variance);
        let (_, whitened) = model.whiten(self.error_rate, 1.0)?;
        let (y, r) = (whitened.column(0), whitened.slice(s![.., 1..]));
        let scale = variance.sqrt();
        let by_variant = r.t().as_standard_layout().mapv(|value| (value * scale) as f32);
        let scores = by_variant.dot(&y.mapv(|value| value as f32)).to_vec();
        let gram = compute_row_products(by_variant.view(), by_variant.view());
        Some(PooledLikelihood { scores, gram })
    }
}
