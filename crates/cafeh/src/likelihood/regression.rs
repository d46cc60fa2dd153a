//! The least-squares regression of a group's studies on a growing set of lead variants.

use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::noise_model::{EffectFit, PanelNoise};
use locuskit_numeric::vector;

use super::groups::LdGroup;

/// The smallest residual variance, as a share of the trait's variance.
const MIN_VARIANCE: f64 = 0.005;
/// Single precision cannot rank variants beyond this many standard deviations.
const MAX_SCORE: f32 = 1000.0;

/// One study's regression.
pub(super) struct StudyRegression {
    pub(super) index: usize,
    n: Option<f64>,
    /// 0 where untyped.
    pub(super) scores: Vec<f32>,
    pub(super) residuals: Vec<f32>,
    /// The score of each lead's orthogonal part.
    coordinates: Vec<f32>,
    min_variance: f64,
    pub(super) panel: Option<PanelNoise>,
}

impl StudyRegression {
    /// b′Rb.
    pub(super) fn compute_explained(&self) -> f64 {
        self.coordinates.iter().map(|&value| f64::from(value).powi(2)).sum()
    }

    /// The variance of the residual scores: σ² for the study's own LD, and τ² for a panel's.
    pub(super) fn compute_variance(&self) -> f64 {
        let (explained, rank) = (self.compute_explained(), self.coordinates.len() as f64);
        let variance = match (self.panel, self.n) {
            (Some(panel), _) => panel.compute_variance(explained),
            (None, Some(n)) if n - 1.0 > rank => {
                ((n - 1.0 - explained) / (n - 1.0 - rank)).clamp(MIN_VARIANCE, 1.0)
            }
            (None, _) => 1.0,
        };
        variance.max(self.min_variance)
    }
}

/// The part of a lead that is orthogonal to all the other leads.
pub(super) struct LeadDirection {
    /// Each variant's correlation with it.
    pub(super) loadings: Vec<f32>,
    /// Its coordinates in the orthonormal basis of the leads.
    weights: Vec<f32>,
    /// The lead's regression coefficient over the direction's score.
    pub(super) coefficient_scale: f32,
}

impl LeadDirection {
    pub(super) fn compute_score(&self, study: &StudyRegression) -> f32 {
        self.weights.iter().zip(&study.coordinates).map(|(weight, value)| weight * value).sum()
    }
}

pub(super) struct GroupRegression<'a> {
    pub(super) group: &'a LdGroup<'a>,
    pub(super) studies: Vec<StudyRegression>,
    /// The leads that are typed and not collinear with earlier ones.
    pub(super) pivots: Vec<usize>,
    /// For each pivot, each typed variant's correlation with its orthogonal part.
    loadings: Vec<Vec<f32>>,
    /// The share of each variant's variance that the pivots leave; 0 where untyped.
    pub(super) information: Vec<f32>,
}

impl<'a> GroupRegression<'a> {
    /// The regression of `members`, which are some of the group's studies, on no variant.
    pub(super) fn new(
        group: &'a LdGroup<'a>,
        members: &[usize],
        all: &[ScreenedStudy<'_>],
        get_panel: impl Fn(usize) -> Option<PanelNoise>,
    ) -> Self {
        let create_study = |&index: &usize| {
            let mut scores = all[index].compute_scores();
            for score in &mut scores {
                *score = if score.is_nan() { 0.0 } else { *score };
            }
            StudyRegression {
                index,
                n: all[index].n,
                min_variance: f64::from(vector::max_abs(&scores) / MAX_SCORE).powi(2),
                residuals: scores.clone(),
                scores,
                coordinates: Vec::new(),
                panel: get_panel(index),
            }
        };
        Self {
            group,
            studies: members.iter().map(create_study).collect(),
            pivots: Vec::new(),
            loadings: Vec::new(),
            information: group.is_typed.iter().map(|&is_typed| f32::from(is_typed)).collect(),
        }
    }

    /// Adds a lead, given its `column` of LD. Returns false if the group cannot resolve it.
    pub(super) fn add_lead(&mut self, lead: usize, column: &[f32]) -> bool {
        if self.information[lead] < self.group.get_resolution() {
            return false;
        }
        let mut loadings = column.to_vec();
        for earlier in &self.loadings {
            vector::axpy(-earlier[lead], earlier, &mut loadings);
        }
        let scale = self.information[lead].sqrt().recip();
        let variants = loadings.iter_mut().zip(&mut self.information).zip(&self.group.is_typed);
        for ((loading, information), &is_typed) in variants {
            *loading = (*loading * scale * f32::from(is_typed)).clamp(-1.0, 1.0);
            *information = (*information - *loading * *loading).max(0.0);
        }
        (loadings[lead], self.information[lead]) = (scale.recip(), 0.0);
        for study in &mut self.studies {
            study.coordinates.push(study.residuals[lead] * scale);
            vector::axpy(-study.residuals[lead] * scale, &loadings, &mut study.residuals);
        }
        self.pivots.push(lead);
        self.loadings.push(loadings);
        true
    }

    /// Estimates the λ of each study with a panel from its residuals.
    pub(super) fn estimate_mismatch(&mut self) {
        let select_typed = |values: &[f32], scale: f32| {
            let typed = values.iter().zip(&self.group.is_typed).filter(|(_, is_typed)| **is_typed);
            Vec::from_iter(typed.map(|(value, _)| value * scale))
        };
        for study in &mut self.studies {
            let pairs = self.loadings.iter().zip(&study.coordinates);
            let fits = Vec::from_iter(pairs.map(|(loadings, &b)| (select_typed(loadings, b), b)));
            let effects =
                fits.iter().map(|(fitted, b)| EffectFit { fitted, explained: f64::from(b * b) });
            let (residuals, explained) =
                (select_typed(&study.residuals, 1.0), study.compute_explained());
            if let Some(panel) = &mut study.panel {
                panel.estimate_mismatch_by_moments(&residuals, effects, explained);
            }
        }
    }

    /// The direction that the regression would lose without `lead`; `None` if it is not a pivot.
    pub(super) fn compute_direction(&self, lead: usize) -> Option<LeadDirection> {
        let mut weights: Vec<f32> = Vec::new();
        for (&pivot, own) in self.pivots.iter().zip(&self.loadings) {
            let earlier: f32 = weights.iter().zip(&self.loadings).map(|(w, l)| w * l[pivot]).sum();
            weights.push((f32::from(pivot == lead) - earlier) / own[pivot]);
        }
        let norm = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
        if !norm.is_normal() {
            return None;
        }
        let mut loadings = vec![0.0; self.information.len()];
        for (weight, basis) in weights.iter_mut().zip(&self.loadings).filter(|(w, _)| **w != 0.0) {
            *weight /= norm;
            vector::axpy(*weight, basis, &mut loadings);
        }
        Some(LeadDirection { loadings, weights, coefficient_scale: norm })
    }
}
