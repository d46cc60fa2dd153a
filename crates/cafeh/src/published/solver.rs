//! The variational updates of Arvanitis et al. (2022), in the notation of [`effect`](super::effect).

use std::f64::consts::TAU;

use locuskit_core_types::Prior;
use locuskit_numeric::log_space::{logistic, logit};
use locuskit_numeric::vector::FINITE_LOG_ZERO;
use locuskit_numeric::{vector, vectorised};
use ndarray::Array2;

use super::effect::{EffectInputs, EffectSums};
use super::elbo::{GammaPosterior, compute_kl_term};
use super::residuals::ResidualScores;
use super::{PublishedCafehParams, StudyLikelihood};
use crate::Error;
use crate::rows::{row, row_mut};

/// What a sweep updates besides the effects and the choice of variant.
#[derive(Clone, Copy)]
struct UpdatePhase {
    slab: bool,
    activity: bool,
}

/// The ELBO after each sweep, and whether the last phase converged.
pub(super) struct ElboTrace {
    pub elbo: Vec<f64>,
    pub converged: bool,
}

/// One component in one study.
#[derive(Clone, Copy)]
pub(super) struct StudyLoading {
    /// γ.
    pub activity: f64,
    pub slab: GammaPosterior,
    /// E[effect²] if active.
    second_moment: f64,
    /// Its term of the expected residual sum of squares that [`ResidualScores`] does not hold.
    squares: f64,
    /// The divergence of the effect from its prior, were the slab precision known.
    divergence: f64,
}

pub(super) struct ComponentState {
    pub alpha: Vec<f32>,
    /// Σ_t γ ℓ for each variant.
    pub evidence: Vec<f32>,
    /// KL(α ‖ prior).
    divergence: f64,
    pub loadings: Vec<StudyLoading>,
}

pub(super) struct VariationalSolver<'a> {
    pub params: &'a PublishedCafehParams,
    pub studies: &'a [StudyLikelihood<'a>],
    pub components: Vec<ComponentState>,
    pub residuals: ResidualScores<'a>,
    noise: Vec<GammaPosterior>,
    log_prior: Vec<f32>,
    /// For the component being updated: ℓ, and then the change in its mean effects.
    scratch: Array2<f32>,
}

/// The noise variance that a study's scores assume.
fn get_assumed_variance(study: &StudyLikelihood) -> f64 {
    study.phenotype.map_or(1.0, |phenotype| phenotype.variance)
}

impl<'a> VariationalSolver<'a> {
    pub fn new(
        params: &'a PublishedCafehParams,
        studies: &'a [StudyLikelihood<'a>],
        prior: &Prior,
    ) -> Self {
        let n_variants = prior.probabilities().len();
        let slab = GammaPosterior::from_variance(params.prior_variance);
        let loading =
            StudyLoading { activity: 1.0, slab, second_moment: 1.0, squares: 0.0, divergence: 0.0 };
        let component = |_| ComponentState {
            alpha: vec![0.0; n_variants],
            evidence: vec![0.0; n_variants],
            divergence: 0.0,
            loadings: vec![loading; studies.len()],
        };
        Self {
            params,
            studies,
            components: (0..params.components).map(component).collect(),
            // A tighter tolerance on the ELBO also requires more exact products.
            residuals: ResidualScores::new(studies, params.components, params.tolerance),
            noise: studies
                .iter()
                .map(|study| GammaPosterior::from_variance(get_assumed_variance(study)))
                .collect(),
            log_prior: prior
                .probabilities()
                .iter()
                .map(|p| (p.ln() as f32).max(FINITE_LOG_ZERO))
                .collect(),
            scratch: Array2::zeros((studies.len(), n_variants)),
        }
    }

    /// Runs three phases to convergence. The second also updates the slab variances, and the third
    /// also the activities.
    pub fn run_phases(&mut self) -> Result<ElboTrace, Error> {
        let PublishedCafehParams { learn_slab_variance: slab, tolerance, max_sweeps, .. } =
            *self.params;
        let mut elbo = Vec::new();
        let mut converged = false;
        for (slab, activity) in [(false, false), (slab, false), (slab, true)] {
            for _ in 0..max_sweeps {
                elbo.push(self.sweep(UpdatePhase { slab, activity })?);
                converged = matches!(elbo[..], [.., _, last, now] if (now - last).abs() < tolerance * last.abs());
                if converged {
                    break;
                }
            }
        }
        Ok(ElboTrace { elbo, converged })
    }

    /// Updates everything once, and returns the ELBO.
    fn sweep(&mut self, phase: UpdatePhase) -> Result<f64, Error> {
        for k in 0..self.components.len() {
            if phase.slab {
                self.update_slabs(k);
            }
            self.update_alpha(k);
            self.update_loadings(k, phase);
        }
        if self.params.learn_noise_variance {
            self.update_noise();
        }
        Some(self.compute_elbo()).filter(|elbo| elbo.is_finite()).ok_or(Error::Diverged)
    }

    /// c.
    pub fn compute_noise_ratio(&self, t: usize) -> f32 {
        (self.noise[t].mean() * get_assumed_variance(&self.studies[t])) as f32
    }

    /// An inactive effect keeps its prior variance.
    fn update_slabs(&mut self, k: usize) {
        for StudyLoading { activity, slab, second_moment, .. } in &mut self.components[k].loadings {
            *slab = GammaPosterior::from_squares(
                1.0,
                *activity * *second_moment + (1.0 - *activity) / slab.mean(),
            );
        }
    }

    /// α ∝ prior × exp(Σ_t γ ℓ).
    fn update_alpha(&mut self, k: usize) {
        self.components[k].evidence.fill(0.0);
        for (t, study) in self.studies.iter().enumerate() {
            let noise = self.compute_noise_ratio(t);
            let ComponentState { evidence: total, loadings, .. } = &mut self.components[k];
            let (activity, slab) = (loadings[t].activity as f32, loadings[t].slab.mean() as f32);
            let scores = self.residuals.get_partial_scores(k, t);
            let inputs = EffectInputs { scores, precisions: &study.precisions, noise, slab };
            let evidence = row_mut(&mut self.scratch, t);
            vectorised!(simd => inputs.add_evidence(simd, activity, evidence, total));
        }
        let ComponentState { alpha, evidence, divergence, .. } = &mut self.components[k];
        // Subtracting the maximum keeps the prior from being rounded away.
        let max_evidence = vector::max(evidence);
        for evidence in evidence.iter_mut() {
            *evidence -= max_evidence;
        }
        alpha.copy_from_slice(evidence);
        vector::axpy(1.0, &self.log_prior, alpha);
        let log_total = vector::softmax(alpha);
        *divergence = vector::dot(alpha, evidence) - log_total;
        for evidence in evidence {
            *evidence += max_evidence;
        }
    }

    /// logit γ = logit p₀ + Σ α ℓ; then the moments of the effects, and the residuals.
    fn update_loadings(&mut self, k: usize, phase: UpdatePhase) {
        for (t, study) in self.studies.iter().enumerate() {
            let noise = self.compute_noise_ratio(t);
            let ComponentState { alpha, loadings, .. } = &mut self.components[k];
            let loading = &mut loadings[t];
            let evidence = vector::dot(alpha, row(&self.scratch, t));
            if phase.activity {
                loading.activity = logistic(logit(self.params.prior_activity) + evidence);
            }
            let (activity, slab) = (loading.activity, loading.slab.mean() as f32);
            let scores = self.residuals.get_partial_scores(k, t);
            let inputs = EffectInputs { scores, precisions: &study.precisions, noise, slab };
            let (applied, ld_scores) =
                (self.residuals.effects(k, t), self.residuals.get_ld_scores(t));
            let change = row_mut(&mut self.scratch, t);
            let EffectSums { second_moment, squares, chi_square, gain, max_shift } = vectorised!(simd => inputs.compute_change(simd, alpha, activity as f32, applied, ld_scores, change));
            let applied_gain = self.residuals.propose(k, t, change, gain, max_shift);
            loading.second_moment = second_moment;
            loading.squares = activity * squares / f64::from(noise) - 2.0 * (gain - applied_gain);
            loading.divergence = activity * (chi_square - evidence - squares / 2.0);
        }
        for (t, gain) in self.residuals.apply_pending(k, &self.scratch) {
            self.components[k].loadings[t].squares += 2.0 * gain;
        }
    }

    /// The expected residual sum of squares. CAFEH-S leaves out its constant.
    fn compute_residual_squares(&self, t: usize) -> f64 {
        let study = &self.studies[t];
        let squares: f64 =
            self.components.iter().map(|component| component.loadings[t].squares).sum();
        study.phenotype.map_or(0.0, |phenotype| phenotype.squares)
            + (squares - 2.0 * self.residuals.cross_term(t)) * get_assumed_variance(study)
    }

    fn update_noise(&mut self) {
        for (t, study) in self.studies.iter().enumerate() {
            if let Some(phenotype) = study.phenotype {
                // Rounding can take a perfect fit below 0.
                let squares = self.compute_residual_squares(t).max(1e-6 * phenotype.squares);
                self.noise[t] = GammaPosterior::from_squares(phenotype.samples, squares);
            }
        }
    }

    fn compute_elbo(&self) -> f64 {
        // The authors' program overstates a normal's entropy by this much. It is kept so that the
        // ELBOs can be compared, and so that each phase ends at the same sweep.
        const ENTROPY_OFFSET: f64 = 0.5;
        let prior = self.params.prior_activity;
        let mut elbo = 0.0;
        for (t, (study, noise)) in self.studies.iter().zip(&self.noise).enumerate() {
            let count =
                study.phenotype.map_or(study.scores.len() as f64, |phenotype| phenotype.samples);
            elbo += 0.5 * count * (noise.mean_log() - TAU.ln())
                - 0.5 * noise.mean() * self.compute_residual_squares(t)
                - noise.compute_kl_divergence();
        }
        for component in &self.components {
            elbo -= component.divergence;
            for &StudyLoading { activity, slab, divergence, .. } in &component.loadings {
                elbo += 0.5 * (slab.mean_log() - slab.mean().ln()) + ENTROPY_OFFSET
                    - divergence
                    - slab.compute_kl_divergence()
                    - compute_kl_term(activity, prior)
                    - compute_kl_term(1.0 - activity, 1.0 - prior);
            }
        }
        elbo
    }
}
