//! Iterative Bayesian stepwise selection (Wang et al. 2020, algorithm 1), on the z scale: each
//! variant has unit length, and the trait has a sum of squares of n − 1.

use std::f64::consts::TAU;

use locuskit_kernels::Ld;
use locuskit_kernels::noise_model::{EffectFit, PanelNoise, compute_evidence_penalty};
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::simd::pulp::Simd;
use locuskit_numeric::vector::{SUM_BLOCK, argmax, axpy, dot, max_abs, softmax};
use locuskit_numeric::{for_each_offset, vectorised};

use crate::brent::maximise_evidence_by_brent;
use crate::likelihood::{EvidencePoint, SingleEffectLikelihood, compute_log_bayes_factors};
use crate::prior_variance::maximise_evidence;

/// A change in a variant's posterior mean is applied once it exceeds this fraction of the
/// tolerance. Smaller changes accumulate until they do.
const MIN_CHANGE_FRACTION: f64 = 0.01;
/// A product with LD may round its terms by this fraction of the tolerance.
const ROUNDING_FRACTION: f64 = 0.2;
/// Each update gets within this fraction of the tolerance of its best evidence.
const PRECISION_FRACTION: f64 = 0.01;
/// The fractions above apply to at most this tolerance.
const MAX_TOLERANCE: f64 = 1e-3;

/// One effect whose prior variance is above 0.
pub struct ActiveEffect {
    alpha: Vec<f32>,
    /// The posterior mean b, as far as its changes have been applied, and R b.
    mean: Vec<f32>,
    fitted: Vec<f32>,
    /// With a panel's LD, R b before its small correlations are shrunk; otherwise empty.
    unshrunk: Vec<f32>,
    /// The residual scores and the noise that the effect was last fitted to.
    residual: Vec<f32>,
    residual_variance: f64,
    point: EvidencePoint,
}

impl ActiveEffect {
    fn new(residual: &[f32]) -> Self {
        let [alpha, mean, fitted] = [(); 3].map(|()| vec![0.0; residual.len()]);
        let residual = residual.to_vec();
        let point = EvidencePoint::default();
        Self { alpha, mean, fitted, unshrunk: Vec::new(), residual, residual_variance: 1.0, point }
    }

    /// The prior variance V.
    fn prior_variance(&self) -> f64 {
        self.residual_variance * self.point.shrinkage / (1.0 - self.point.shrinkage)
    }

    /// E[b] · r and E[b · b] with exact LD, from the slope of the evidence.
    fn compute_moments(&self) -> (f64, f64) {
        let EvidencePoint { shrinkage: s, slope, .. } = self.point;
        let mean_square = self.residual_variance * (2.0 * slope + (1.0 - s).recip());
        (s * mean_square, s * (s * mean_square + self.residual_variance))
    }

    /// Sets its residual to `shared_residual` plus its own fit. Returns its term of the ELBO at
    /// that residual and `variance`, without refitting it. That is computed as a change from the
    /// evidence at the last fit, so that small gains are exact.
    fn update_residual(&mut self, shared_residual: &[f32], variance: f64) -> f64 {
        let (product, square) = self.compute_moments();
        let Self { mean, fitted, residual, .. } = self;
        let change =
            vectorised!(simd => replace_with_sum(simd, residual, [shared_residual, fitted], mean));
        self.point.evidence
            + change / variance
            + (product - 0.5 * square) * (variance.recip() - self.residual_variance.recip())
    }
}

/// Sets `values` to `a` + `b`, and returns the dot product of their change with `weights`.
#[inline(always)]
fn replace_with_sum<S: Simd>(
    simd: S,
    values: &mut [f32],
    [a, b]: [&[f32]; 2],
    weights: &[f32],
) -> f64 {
    let mut total = 0.0;
    for (start, values) in (0..).step_by(SUM_BLOCK).zip(values.chunks_mut(SUM_BLOCK)) {
        let len = values.len();
        let (a, b, weights) = (&a[start..][..len], &b[start..][..len], &weights[start..][..len]);
        let mut sum = Lanes::splat(simd, 0.0);
        for_each_offset!(simd, offset in len => {
            let new = Lanes::load(simd, &a[offset..]) + Lanes::load(simd, &b[offset..]);
            sum += (new - Lanes::load(simd, &values[offset..])) * Lanes::load(simd, &weights[offset..]);
            new.store(&mut values[offset..]);
        });
        total += sum.sum();
    }
    total
}

/// Normalises the weights in `alpha`, and moves `mean` to the posterior mean at `point` where that
/// changes it by more than `min_change`. Sets `changes` to the moves, and returns whether any is
/// not 0.
#[inline(always)]
fn update_mean(
    alpha: &mut [f32],
    residual: &[f32],
    point: EvidencePoint,
    min_change: f32,
    mean: &mut [f32],
    changes: &mut [f32],
) -> bool {
    let (inverse, shrinkage) = (point.weight_sum.recip() as f32, point.shrinkage as f32);
    let mut change_bits = 0;
    for (((alpha, r), mean), change) in alpha.iter_mut().zip(residual).zip(mean).zip(changes) {
        *alpha *= inverse;
        let difference = *alpha * shrinkage * r - *mean;
        *change = if difference.abs() > min_change { difference } else { 0.0 };
        *mean += *change;
        change_bits |= change.to_bits();
    }
    change_bits != 0
}

/// A fit in progress.
pub struct IbssState<'a> {
    scores: &'a [f32],
    prior: &'a [f32],
    ld: &'a dyn Ld,
    tolerance: f64,
    effects: Vec<Option<ActiveEffect>>,
    /// σ².
    pub variance: f64,
    pub noise: Option<PanelNoise>,
    /// Whether an effect with a prior variance of 0 is refitted.
    pub can_add_effects: bool,
    /// If set, prior variances are searched for as in susieR, and this converts them to the z scale.
    pub brent_scale: Option<f64>,
    /// z − R b, and with a panel's LD also b, summed over the effects.
    residual: Vec<f32>,
    mean: Vec<f32>,
    weights: Vec<f32>,
    scratch: Vec<f32>,
    product: Vec<f32>,
}

impl<'a> IbssState<'a> {
    /// No effects yet. `tolerance` is that of the fit.
    pub fn new(
        scores: &'a [f32],
        prior: &'a [f32],
        ld: &'a dyn Ld,
        noise: Option<PanelNoise>,
        n_effects: usize,
        tolerance: f64,
    ) -> Self {
        let [mean, weights, scratch, product] = [(); 4].map(|()| vec![0.0; scores.len()]);
        let effects = (0..n_effects).map(|_| None).collect();
        let residual = scores.to_vec();
        Self {
            scores,
            prior,
            ld,
            tolerance,
            effects,
            variance: 1.0,
            noise,
            residual,
            mean,
            weights,
            scratch,
            product,
            can_add_effects: true,
            brent_scale: None,
        }
    }

    /// Starts from an effect of known size at each of `leads`. The next sweep refits them all, and
    /// the gain that it returns is meaningless.
    pub fn start_from(&mut self, leads: &[(usize, f32)]) {
        for (slot, &(variant, size)) in self.effects.iter_mut().zip(leads) {
            let effect = slot.insert(ActiveEffect::new(self.scores));
            effect.mean[variant] = size;
            self.ld.multiply(&effect.mean, &mut effect.fitted);
            axpy(-1.0, &effect.fitted, &mut self.residual);
        }
    }

    /// The most probable variant of each effect whose prior variance is `min_ratio` × σ² or more.
    pub fn find_leads(&self, min_ratio: f64) -> Vec<usize> {
        let effects = self.effects.iter().flatten();
        let effects = effects.filter(|effect| effect.prior_variance() >= min_ratio * self.variance);
        effects.map(|effect| argmax(&effect.alpha)).collect()
    }

    /// Refits each effect to the others' residual. Returns the gain in the ELBO or, with a
    /// panel's LD, where there is none, the largest change in any α.
    pub fn sweep(&mut self) -> f64 {
        let mut progress = 0.0;
        // Effects with a prior variance of 0 share one residual, so it is tested once until it
        // changes.
        let mut is_residual_null = false;
        for index in 0..self.effects.len() {
            let old = self.effects[index].take();
            if old.is_none() && (is_residual_null || !self.can_add_effects) {
                continue;
            }
            let (new, change) = self.refit_effect(old);
            is_residual_null = new.is_none();
            self.effects[index] = new;
            progress = if self.noise.is_none() { progress + change } else { change.max(progress) };
        }
        progress
    }

    fn refit_effect(&mut self, mut old: Option<ActiveEffect>) -> (Option<ActiveEffect>, f64) {
        let previous = old.as_ref().map_or(0.0, |old| old.point.shrinkage);
        let stale_evidence =
            old.as_mut().map_or(0.0, |old| old.update_residual(&self.residual, self.variance));
        if let (Some(old), Some(_)) = (&old, self.noise) {
            axpy(-1.0, &old.mean, &mut self.mean);
        }
        let residual = old.as_ref().map_or(&self.residual, |old| &old.residual);
        let variance = (self.noise).map_or(self.variance, |noise| {
            noise.compute_variance(self.compute_explained(residual))
        });
        let likelihood =
            SingleEffectLikelihood::new(residual, variance, self.prior, &mut self.scratch);
        let min_evidence = self.noise.map_or(0.0, |_| compute_evidence_penalty(variance));
        let precision = PRECISION_FRACTION * self.tolerance;
        let point = match self.brent_scale {
            Some(scale) => maximise_evidence_by_brent(
                &likelihood,
                scale / variance,
                previous,
                &mut self.weights,
            ),
            None => maximise_evidence(&likelihood, previous, precision, &mut self.weights)
                .filter(|point| point.evidence > min_evidence),
        };
        let change = match self.noise {
            Some(_) => self.compute_max_alpha_change(old.as_ref(), point),
            None => point.map_or(0.0, |point| point.evidence) - stale_evidence,
        };
        let Some(point) = point else {
            if let Some(old) = old {
                self.residual = old.residual;
            }
            return (None, change);
        };
        let mut effect = old.unwrap_or_else(|| ActiveEffect::new(&self.residual));
        self.set_posterior(point, variance, &mut effect);
        (Some(effect), change)
    }

    /// Makes `effect` the posterior at `point`, and updates the residual. Only the change in its
    /// mean is multiplied by LD: that is small and, for a strong effect, sparse.
    fn set_posterior(&mut self, point: EvidencePoint, variance: f64, effect: &mut ActiveEffect) {
        (effect.point, effect.residual_variance) = (point, variance);
        std::mem::swap(&mut effect.alpha, &mut self.weights);
        let ActiveEffect { alpha, mean, fitted, unshrunk, residual, .. } = effect;
        let (changes, tolerance) = (&mut self.scratch, self.tolerance.min(MAX_TOLERANCE));
        let min_change = (MIN_CHANGE_FRACTION * tolerance) as f32;
        if self.noise.is_some() {
            unshrunk.resize(fitted.len(), 0.0);
        }
        if vectorised!(_simd => update_mean(alpha, residual, point, min_change, mean, changes)) {
            self.ld.multiply_within(
                changes,
                (ROUNDING_FRACTION * tolerance) as f32,
                &mut self.product,
            );
            axpy(1.0, &self.product, if self.noise.is_some() { unshrunk } else { fitted });
        }
        if let Some(noise) = self.noise {
            fitted.copy_from_slice(unshrunk);
            noise.shrink_small_correlations(dot(mean, fitted), fitted);
            axpy(1.0, mean, &mut self.mean);
        }
        let terms = self.residual.iter_mut().zip(residual.iter().zip(&*fitted));
        vectorised!(_simd => for (shared, (residual, fitted)) in terms {
            *shared = residual - fitted;
        });
    }

    /// The largest change from `old` to the α of `point`. An absent effect's α is the prior.
    fn compute_max_alpha_change(
        &self,
        old: Option<&ActiveEffect>,
        point: Option<EvidencePoint>,
    ) -> f64 {
        let before = old.map_or(self.prior, |old| &old.alpha);
        let (after, weight_sum) =
            point.map_or((self.prior, 1.0), |p| (&self.weights, p.weight_sum as f32));
        let mut changes = before.to_vec();
        axpy(-weight_sum.recip(), after, &mut changes);
        max_abs(&changes).into()
    }

    /// b′ R b with a panel's LD, where `residual` is z − R b.
    fn compute_explained(&self, residual: &[f32]) -> f64 {
        dot(&self.mean, self.scores) - dot(&self.mean, residual)
    }

    /// Estimates λ from the residual. Returns the relative change in the noise variance.
    pub fn estimate_mismatch(&mut self) -> f64 {
        let explained = self.compute_explained(&self.residual);
        let Some(noise) = &mut self.noise else { return 0.0 };
        let effects = self.effects.iter().flatten().map(|ActiveEffect { mean, fitted, .. }| {
            EffectFit { fitted, explained: dot(mean, fitted) }
        });
        noise.estimate_mismatch_by_moments(&self.residual, effects, explained)
    }

    /// The largest prior variance of an effect.
    pub fn compute_max_prior_variance(&self) -> f64 {
        self.effects.iter().flatten().map(ActiveEffect::prior_variance).fold(0.0, f64::max)
    }

    /// Each effect's α and log Bayes factors.
    pub fn compute_posteriors(&self) -> impl Iterator<Item = (Vec<f32>, Vec<f32>)> {
        self.effects.iter().flatten().map(|effect| {
            let ActiveEffect { residual, residual_variance: variance, point, .. } = effect;
            let mut lbf = compute_log_bayes_factors(residual, point.shrinkage, *variance);
            let Some(noise) = self.noise else { return (effect.alpha.clone(), lbf) };
            noise.temper_log_bayes_factors(
                residual,
                *variance,
                dot(&effect.mean, &effect.fitted),
                &mut lbf,
            );
            let mut alpha: Vec<f32> =
                lbf.iter().zip(self.prior).map(|(lbf, prior)| lbf + prior.ln()).collect();
            softmax(&mut alpha);
            (alpha, lbf)
        })
    }

    /// The expected reduction in the sum of squares: y′y − E‖y − Xb‖².
    fn compute_explained_squares(&self) -> f64 {
        // ‖y − Xb‖² = y′y − b′(z + (z − Rb)), plus each effect's posterior variance.
        let explained = |effect: &ActiveEffect| {
            let ActiveEffect { mean, fitted, .. } = effect;
            dot(mean, self.scores) + dot(mean, &self.residual) + dot(mean, fitted)
                - effect.compute_moments().1
        };
        self.effects.iter().flatten().map(explained).sum()
    }

    /// Sets σ² to the expected residual sum of squares over n, and returns the gain in the ELBO.
    pub fn update_variance(&mut self, n: f64) -> f64 {
        let squares = n - 1.0 - self.compute_explained_squares();
        let (old, new) = (self.variance, (squares / n).max(1e-4));
        self.variance = new;
        0.5 * (n * (old / new).ln() + squares * (old.recip() - new.recip()))
    }

    /// The ELBO with exact LD: of the trait if `own_n` is its sample size, and otherwise relative
    /// to no effects.
    pub fn compute_elbo(&self, own_n: Option<f64>) -> f64 {
        let compute_divergence = |effect: &ActiveEffect| {
            let (product, square) = effect.compute_moments();
            (product - 0.5 * square) / effect.residual_variance - effect.point.evidence
        };
        let null =
            own_n.map_or(0.0, |n| n * (TAU * self.variance).ln() + (n - 1.0) / self.variance);
        0.5 * (self.compute_explained_squares() / self.variance - null)
            - self.effects.iter().flatten().map(compute_divergence).sum::<f64>()
    }
}
