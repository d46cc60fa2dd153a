//! The joint least-squares fit of a few lead variants.

use locuskit_numeric::vector::axpy;
use ndarray::Array2;

use super::PanelNoise;
use super::precision::VariantPrecision;
use super::selection::ForwardSelection;
use crate::Ld;
use crate::dense::Cholesky;

/// The conditional z² from which a variant leads a signal.
const MIN_LEAD_CHI_SQUARE: f64 = 20.0;
/// The most signals that are selected.
const MAX_SIGNALS: usize = 10;
/// Errors in the scores cannot be told from a second signal above this r² with a lead.
const MAX_LEAD_R2: f32 = 0.8;
/// Added to the diagonal of the leads' correlations, since two leads may be duplicates.
const LEAD_RIDGE: f64 = 1e-3;

/// One lead variant.
pub(super) struct Lead {
    pub variant: usize,
    /// Its column of R.
    pub column: Vec<f32>,
    /// Its effect, on the z scale.
    pub effect: f32,
}

impl Lead {
    pub fn new(ld: &dyn Ld, variant: usize) -> Self {
        let mut column = vec![0.0; ld.n_variants()];
        ld.column(variant, &mut column);
        Self { variant, column, effect: 0.0 }
    }
}

/// Lead variants with their joint effects b.
pub(super) struct LeadFit {
    pub leads: Vec<Lead>,
    /// R b.
    pub fitted: Vec<f32>,
    /// b′Rb.
    pub explained: f64,
}

impl LeadFit {
    /// Fits `leads` to `scores`. The effects are 0 if the leads' correlations are indefinite.
    pub fn new(mut leads: Vec<Lead>, scores: &[f32]) -> Self {
        let covariance = Array2::from_shape_fn([leads.len(); 2], |(i, j)| {
            let diagonal = if i == j { LEAD_RIDGE } else { 0.0 };
            f64::from(leads[i].column[leads[j].variant]) + diagonal
        });
        let mut fitted = vec![0.0; scores.len()];
        if let Ok(factor) = Cholesky::new(covariance.view()) {
            let mut effects = Vec::from_iter(leads.iter().map(|lead| scores[lead.variant].into()));
            factor.solve(&mut effects);
            for (lead, effect) in leads.iter_mut().zip(effects) {
                lead.effect = effect as f32;
                axpy(lead.effect, &lead.column, &mut fitted);
            }
        }
        let explained =
            leads.iter().map(|lead| f64::from(lead.effect * fitted[lead.variant])).sum();
        Self { leads, fitted, explained }
    }
}

/// A study's scores, and the fit of its leads.
pub(super) struct LocusScores<'a> {
    /// z / √(f q).
    pub rescaled: Vec<f32>,
    pub ld: &'a dyn Ld,
    pub precision: &'a VariantPrecision,
    pub fit: LeadFit,
    /// τ².
    pub variance: f64,
}

impl<'a> LocusScores<'a> {
    /// Selects the leads of `scores`, which have imputation errors at `error_rate`.
    pub fn new(
        scores: &[f32],
        ld: &'a dyn Ld,
        precision: &'a VariantPrecision,
        error_rate: f64,
        noise: PanelNoise,
    ) -> Self {
        let rescaled = precision.rescale_scores(scores);
        let error_variances = precision.compute_error_variances(&rescaled, error_rate);
        let mut selection = ForwardSelection::new(&rescaled, &error_variances);
        let (leads, _) = select_leads(&mut selection, ld, noise, MIN_LEAD_CHI_SQUARE);
        Self::from_leads(rescaled, leads, ld, precision, noise)
    }

    pub fn from_leads(
        rescaled: Vec<f32>,
        leads: Vec<Lead>,
        ld: &'a dyn Ld,
        precision: &'a VariantPrecision,
        noise: PanelNoise,
    ) -> Self {
        let fit = LeadFit::new(leads, &rescaled);
        Self { rescaled, ld, precision, variance: noise.compute_variance(fit.explained), fit }
    }
}

/// Continues `selection` while some variant's conditional z² is above `min_chi_square` × τ².
/// Returns the new leads, and the z² that they explain.
pub(super) fn select_leads(
    selection: &mut ForwardSelection,
    ld: &dyn Ld,
    noise: PanelNoise,
    min_chi_square: f64,
) -> (Vec<Lead>, f64) {
    let (mut leads, mut explained) = (Vec::new(), 0.0);
    while leads.len() < MAX_SIGNALS
        && let threshold = min_chi_square * noise.compute_variance(explained)
        && let Some(variant) = selection.find_next_candidate(threshold as f32)
    {
        let lead = Lead::new(ld, variant);
        explained += selection.condition_on(variant, &lead.column);
        for (residual, r) in selection.residual.iter_mut().zip(&lead.column) {
            if r * r > MAX_LEAD_R2 {
                *residual = f32::NAN;
            }
        }
        selection.residual[variant] = f32::NAN;
        leads.push(lead);
    }
    (leads, explained)
}
