//! All meta-analysis statistics of one variant.

use std::collections::BTreeMap;

use crate::correlated::{MAX_CORRELATED_M_VALUES, NoiseCorrelation, RotatedStudies};
use crate::m_values::{QuadratureNode, compute_m_values, compute_nodes};
use crate::study_effect::StudyEffect;
use crate::{HeterogeneityStatistics, PooledEffect, Re2Test};

/// Why the parameters of a meta-analysis are invalid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ParamsError {
    /// `prior_sd` is not positive, or its square is not a normal `f64`.
    #[error(
        "prior_sd, the prior standard deviation of effects, must be above 0 and finite, not {0}"
    )]
    InvalidPriorSd(f64),
}

/// The parameters of a meta-analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MetaParams {
    prior_sd: f64,
}

impl Default for MetaParams {
    fn default() -> Self {
        Self { prior_sd: 0.2 }
    }
}

impl MetaParams {
    /// The prior standard deviation of a nonzero effect, in the units of beta, for m-values (0.2).
    pub fn prior_sd(self, prior_sd: f64) -> Self {
        Self { prior_sd }
    }

    /// Validates the parameters, and returns the analysis that applies them.
    pub fn check(self) -> Result<MetaAnalysis, ParamsError> {
        if self.prior_sd > 0.0 && self.prior_sd.powi(2).is_normal() {
            Ok(MetaAnalysis { params: self, nodes: BTreeMap::new() })
        } else {
            Err(ParamsError::InvalidPriorSd(self.prior_sd))
        }
    }
}

/// A meta-analysis with validated parameters. Reuse it across variants; clone it for each thread.
#[derive(Clone, Debug)]
pub struct MetaAnalysis {
    params: MetaParams,
    /// A cache of the quadrature nodes for each number of studies.
    nodes: BTreeMap<usize, Vec<QuadratureNode>>,
}

/// The results for one variant.
#[derive(Clone, Debug, PartialEq)]
pub struct MetaFit {
    /// The number of studies that have the variant.
    pub n_studies: usize,
    /// The fixed-effects estimate.
    pub fixed: PooledEffect,
    /// The DerSimonian–Laird random-effects estimate.
    pub random: PooledEffect,
    /// The heterogeneity between studies.
    pub heterogeneity: HeterogeneityStatistics,
    /// The RE2 test.
    pub re2: Re2Test,
    /// Each study's posterior probability of having the effect. NaN for a study that lacks the
    /// variant, and for all if their standard errors differ too much to integrate, about a
    /// millionfold.
    pub m_values: Vec<f64>,
}

impl MetaAnalysis {
    /// Analyses one variant's effects, which must count the same allele. A study is skipped unless
    /// |`beta`| < 1e50 and `se` is in [1e-50, 1e50); `None` if fewer than two remain.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn fit(&mut self, beta: &[f64], se: &[f64]) -> Option<MetaFit> {
        self.fit_correlated(beta, se, None)
    }

    /// As [`fit`](Self::fit), by generalised least squares if `noise` correlates the studies. Its
    /// m-values allow for that in up to [`MAX_CORRELATED_M_VALUES`] studies.
    ///
    /// # Panics
    /// If the slices or `noise` differ in their number of studies.
    pub fn fit_correlated(
        &mut self,
        beta: &[f64],
        se: &[f64],
        noise: Option<&NoiseCorrelation>,
    ) -> Option<MetaFit> {
        assert_eq!(beta.len(), se.len(), "one standard error for each effect");
        // Outside these ranges, squared weights overflow or underflow `f64`.
        let is_usable = |&i: &usize| beta[i].abs() < 1e50 && (1e-50..1e50).contains(&se[i]);
        let mut present = Vec::from_iter(0..beta.len());
        present.retain(is_usable);
        let studies: Vec<StudyEffect> = present
            .iter()
            .map(|&i| StudyEffect { beta: beta[i], variance: se[i] * se[i], loading: 1.0 })
            .collect();
        let n_studies = Some(studies.len()).filter(|&n| n >= 2)?;

        let rotated = noise.and_then(|noise| RotatedStudies::new(&studies, &present, noise));
        let mut all_m_values = vec![f64::NAN; beta.len()];
        let m_values_of_present = match &rotated {
            Some(rotated) if n_studies <= MAX_CORRELATED_M_VALUES => {
                rotated.compute_m_values(self.params.prior_sd)
            }
            _ => {
                let nodes = self.nodes.entry(n_studies).or_insert_with(|| compute_nodes(n_studies));
                compute_m_values(&studies, self.params.prior_sd, nodes).unwrap_or_default()
            }
        };
        for (study, m_value) in present.into_iter().zip(m_values_of_present) {
            all_m_values[study] = m_value;
        }

        let studies = rotated.map_or(studies, |rotated| rotated.effects);
        let fixed = PooledEffect::new(&studies, 0.0);
        let heterogeneity = HeterogeneityStatistics::new(&studies, &fixed);
        Some(MetaFit {
            n_studies,
            fixed,
            random: PooledEffect::new(&studies, heterogeneity.tau2),
            heterogeneity,
            re2: Re2Test::new(&studies),
            m_values: all_m_values,
        })
    }
}
