//! PIPs, credible sets and colocalization from the fitted components.

use locuskit_core_types::{CredibleSet, Posterior};
use locuskit_kernels::{Ld, compute_credible_set};
use locuskit_numeric::order::argmax;
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vectorised;
use ndarray::{Array2, ArrayView2};

use super::effect::ConditionalEffect;
use super::residuals::ComponentContribution;
use super::solver::{ElboTrace, VariationalSolver};
use crate::rows::{row, row_mut};
use crate::{Component, Fit};

/// The paper counts a component as active in a study from this probability.
const MIN_ACTIVITY: f64 = 0.5;

/// A fit of the published model.
#[derive(Clone, Debug)]
pub struct PublishedCafehFit {
    /// The result that both models have in common. All K components are listed; a study's signals
    /// are those active in it.
    pub fit: Fit,
    /// The ELBO after each sweep, with the constants of the authors' program.
    pub elbo: Vec<f64>,
    /// The learned variance of an effect: studies × components.
    pub slab_variance: Array2<f64>,
    /// For each study, the active component whose credible set holds the variant with the largest
    /// |activity × effect / SD|.
    pub top_component: Vec<Option<usize>>,
    /// For each component, the means and the variances of its effects.
    effects: Vec<[Array2<f32>; 2]>,
}

impl PublishedCafehFit {
    /// The mean and the variance of a component's effect, given that it is active and that a
    /// variant is the causal one: studies × variants, in the units of the input.
    pub fn effects(&self, component: usize) -> [ArrayView2<'_, f32>; 2] {
        self.effects[component].each_ref().map(|array| array.view())
    }

    /// Whether some component is active in both studies: colocalization in any component.
    pub fn shares_any_component(&self, a: usize, b: usize) -> bool {
        self.fit
            .components
            .iter()
            .any(|c| c.activity[a] >= MIN_ACTIVITY && c.activity[b] >= MIN_ACTIVITY)
    }

    /// Whether both studies have the same top component.
    pub fn shares_top_component(&self, a: usize, b: usize) -> bool {
        self.top_component[a].is_some() && self.top_component[a] == self.top_component[b]
    }
}

impl VariationalSolver<'_> {
    pub(super) fn summarise(self, ElboTrace { elbo, converged }: ElboTrace) -> PublishedCafehFit {
        let n_studies = self.studies.len();
        let alphas: Vec<Vec<f64>> =
            self.components.iter().map(|component| to_f64(&component.alpha)).collect();
        let posteriors = self.compute_posteriors(&alphas);
        let slab_variance = Array2::from_shape_fn((n_studies, alphas.len()), |(t, k)| {
            self.components[k].loadings[t].slab.mean().recip()
        });
        let noise: Vec<f32> = (0..n_studies).map(|t| self.compute_noise_ratio(t)).collect();
        let (residual, explained) = self.residuals.into_parts();

        let (mut components, mut effects) = (Vec::new(), Vec::new());
        for ((alpha, state), explained) in alphas.into_iter().zip(&self.components).zip(explained) {
            // The solver's arrays become the result's.
            let ComponentContribution { scores: mut means, effects: mut variances } = explained;
            let (lead, mut effect) = (argmax(&alpha).unwrap_or(0), Vec::new());
            let (mut effect_se, mut log_bf) = (Vec::new(), Vec::new());
            for (t, study) in self.studies.iter().enumerate() {
                let (means, variances) = (row_mut(&mut means, t), row_mut(&mut variances, t));
                let (residual, slab) = (row(&residual, t), state.loadings[t].slab.mean() as f32);
                let (score, precision) = (residual[lead] + means[lead], study.precisions[lead]);
                log_bf.push(vectorised!(simd => {
                    let [score, precision] = [score, precision].map(|x| Lanes::splat(simd, x));
                    let effect = ConditionalEffect::new(score, precision, noise[t], slab);
                    f64::from(effect.compute_evidence(slab).largest())
                }));
                vectorised!(simd => for offset in Lanes::steps(simd, residual.len()) {
                    let score = Lanes::load(simd, &residual[offset..]) + Lanes::load(simd, &means[offset..]);
                    let precision = Lanes::load(simd, &study.precisions[offset..]);
                    let effect = ConditionalEffect::new(score, precision, noise[t], slab);
                    let unit = precision.max(Lanes::splat(simd, f32::MIN_POSITIVE)).sqrt();
                    (effect.mean / unit).store(&mut means[offset..]);
                    effect.variance.store(&mut variances[offset..]);
                });
                effect.push(f64::from(means[lead] * study.precisions[lead].sqrt()));
                effect_se.push(f64::from(variances[lead] * precision).sqrt());
            }
            let activity = state.loadings.iter().map(|loading| loading.activity).collect();
            components.push(Component { alpha, activity, effect, effect_se, log_bf });
            effects.push([means, variances]);
        }

        let top_component = find_top_components(&components, &effects, self.params.coverage);
        let compute_joint_activity = |k: usize, a: usize, b: usize| {
            components[k].activity[a] * if a == b { 1.0 } else { components[k].activity[b] }
        };
        let p_any = Array2::from_shape_fn([n_studies; 2], |(a, b)| {
            1.0 - (0..components.len())
                .map(|k| 1.0 - compute_joint_activity(k, a, b))
                .product::<f64>()
        });
        let p_top = Array2::from_shape_fn([n_studies; 2], |(a, b)| {
            top_component[a]
                .filter(|&k| top_component[b] == Some(k))
                .map_or(0.0, |k| compute_joint_activity(k, a, b))
        });
        let (noise_correlation, sweeps) = (Array2::eye(n_studies), elbo.len());
        let fit = Fit {
            posteriors,
            components,
            p_any,
            p_top,
            noise_correlation,
            sweeps,
            converged,
            diagnostics: None,
        };
        PublishedCafehFit { fit, elbo, slab_variance, top_component, effects }
    }

    /// PIP = 1 − Π_k (1 − α γ), and a signal for each active component.
    fn compute_posteriors(&self, alphas: &[Vec<f64>]) -> Vec<Posterior> {
        let n_variants = alphas[0].len();
        let mut posteriors =
            vec![Posterior { pip: vec![0.0; n_variants], effects: Vec::new() }; self.studies.len()];
        for (component, alpha) in self.components.iter().zip(alphas) {
            let mut last_set: Option<(&dyn Ld, Option<CredibleSet>)> = None;
            for ((posterior, study), loading) in
                posteriors.iter_mut().zip(self.studies).zip(&component.loadings)
            {
                vectorised!(_simd => for (pip, alpha) in posterior.pip.iter_mut().zip(alpha) {
                    *pip += (1.0 - *pip) * alpha * loading.activity;
                });
                if loading.activity < MIN_ACTIVITY {
                    continue;
                }
                last_set.take_if(|(ld, _)| !std::ptr::eq(*ld, study.ld));
                let (_, set) = last_set.get_or_insert_with(|| {
                    (
                        study.ld,
                        compute_credible_set(
                            alpha,
                            self.params.coverage,
                            self.params.min_purity,
                            study.ld,
                        ),
                    )
                });
                posterior.effects.push(locuskit_core_types::Effect {
                    alpha: alpha.clone(),
                    lbf: to_f64(&component.evidence),
                    set: set.clone(),
                });
            }
        }
        posteriors
    }
}

fn to_f64(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn find_top_components(
    components: &[Component],
    effects: &[[Array2<f32>; 2]],
    coverage: f64,
) -> Vec<Option<usize>> {
    let mut best_components: Vec<Option<(usize, f64)>> = vec![None; components[0].activity.len()];
    for (k, (component, [means, variances])) in components.iter().zip(effects).enumerate() {
        let mut set = None;
        for (t, &activity) in
            component.activity.iter().enumerate().filter(|(_, p)| **p >= MIN_ACTIVITY)
        {
            let set = set.get_or_insert_with(|| CredibleSet::members(&component.alpha, coverage));
            let magnitudes = set.iter().map(|&j| means[[t, j]].abs() / variances[[t, j]].sqrt());
            let weight = activity * f64::from(magnitudes.fold(0.0, f32::max));
            if best_components[t].is_none_or(|(_, best)| weight > best) {
                best_components[t] = Some((k, weight));
            }
        }
    }
    best_components.into_iter().map(|best| Some(best?.0)).collect()
}
