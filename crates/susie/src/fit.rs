//! The fit: from a study to its posterior.

use locuskit_core_types::{Effect, Posterior, Prior};
use locuskit_kernels::ld_qc::SolverInput;
use locuskit_kernels::noise_model::{CredibleSetParams, PanelNoise, find_better_leads};
use locuskit_kernels::{Ld, LdOrigin, ReindexedLd, Study, compute_credible_set};

use crate::ibss::IbssState;
use crate::{Error, Susie};

/// A prior under this fraction of the largest is raised to it, to stay within single precision.
const MIN_PRIOR_RATIO: f64 = 1e-12;
/// A prior variance this many times the largest z² means that effects are growing to cancel one
/// another, as they do without limit when the statistics cannot have come from the LD.
const DIVERGENCE_RATIO: f64 = 100.0;
/// After this many sweeps a panel's fit keeps its λ and gains no effects, since a borderline
/// effect and the λ that it implies can otherwise oscillate indefinitely.
const MAX_ADAPTIVE_SWEEPS: usize = 30;

/// An effect whose prior variance is this many times σ² is a signal.
const MIN_SIGNAL_VARIANCE: f64 = 9.0;
/// The gain in the ELBO for which a restart replaces the first fit.
const MIN_RESTART_GAIN: f64 = 0.5;

/// A fitted model.
#[derive(Clone, Debug, PartialEq)]
pub struct SusieFit {
    /// PIPs, effects and credible sets. Effects with no prior variance are left out.
    pub posterior: Posterior,
    /// The number of sweeps made.
    pub sweeps: usize,
    /// Whether the tolerance was met.
    pub converged: bool,
    /// The residual variance, as a fraction of the trait's.
    pub residual_variance: f64,
    /// The ELBO of the trait scaled to unit variance; known only from the study's own genotypes.
    pub elbo: Option<f64>,
    /// The noise that was estimated for a panel's LD, or for LD that was declared in-sample but
    /// made the fit diverge.
    pub panel_noise: Option<PanelNoise>,
}

/// The state of the sweeps when they ended.
struct Convergence {
    sweeps: usize,
    converged: bool,
    elbo: Option<f64>,
}

impl Susie {
    /// Fits one study. A variant with a prior of 0 gets a PIP of 0.
    ///
    /// The default model screens a [`Study`] of summary statistics first; [`LdQc`](crate::LdQc)
    /// lists its discordant variants and gives the verdict. Those, and the variants without a
    /// statistic, are candidates for the signals that they are in LD with.
    pub fn fit<'a>(
        &self,
        study: &impl SolverInput<'a>,
        prior: Option<&Prior>,
    ) -> Result<SusieFit, Error> {
        let qc = study.to_ld_qc();
        if self.0.is_published {
            return self.fit_screened(&qc.get_input(), prior);
        }
        let study = qc.screen();
        let mut fit = self.fit_screened(&study, prior)?;
        let params =
            CredibleSetParams { prior, coverage: self.0.coverage, min_purity: self.0.min_purity };
        study.add_candidates(params, &mut fit.posterior);
        Ok(fit)
    }

    fn fit_screened(&self, study: &Study<'_>, prior: Option<&Prior>) -> Result<SusieFit, Error> {
        study.check()?;
        let n_variants = study.z.len();
        let uniform = Prior::uniform(n_variants);
        let prior = prior.unwrap_or(&uniform).probabilities();
        locuskit_kernels::Error::check_length("prior weights", n_variants, prior.len())?;

        let mut candidates = study.find_typed_variants();
        candidates.retain(|&j| prior[j] > 0.0);
        let max_prior =
            candidates.iter().map(|&j| prior[j]).reduce(f64::max).ok_or(Error::NoVariants)?;
        let floored = |&j: &usize| (prior[j] / max_prior).max(MIN_PRIOR_RATIO);
        let total: f64 = candidates.iter().map(floored).sum();
        let prior: Vec<f32> = candidates.iter().map(|j| (floored(j) / total) as f32).collect();
        let scores = study.compute_scores();
        let scores: Vec<f32> = candidates.iter().map(|&j| scores[j]).collect();
        let subset = (candidates.len() < n_variants)
            .then(|| ReindexedLd::from_subset(study.ld, &candidates));
        let ld = subset.as_ref().map_or(study.ld, |subset| subset as &dyn Ld);

        let n_effects = self.0.max_effects.min(candidates.len());
        let create_state =
            |noise| IbssState::new(&scores, &prior, ld, noise, n_effects, self.0.tolerance);
        let max_chi_square = scores.iter().map(|&z| f64::from(z).powi(2)).fold(1.0, f64::max);
        let max_prior_variance = DIVERGENCE_RATIO * max_chi_square;
        // The residual variance can be estimated only where the LD and the scores agree exactly.
        let own_n = study.n.filter(|_| study.origin == LdOrigin::OwnGenotypes);
        let run =
            |state: &mut IbssState<'_>| self.run_with_exact_ld(state, own_n, max_prior_variance);
        if self.0.is_published {
            let mut state = create_state(None);
            state.brent_scale = Some(study.n.map_or(1.0, |n| n - 1.0) / self.0.trait_variance);
            let diverged = Convergence { sweeps: self.0.max_sweeps, converged: false, elbo: None };
            let convergence = run(&mut state).unwrap_or(diverged);
            return Ok(self.build_fit(&state, convergence, &candidates, study.ld));
        }
        if !matches!(study.origin, LdOrigin::Panel { .. })
            && let mut state = create_state(None)
            && let Some(mut convergence) = run(&mut state)
        {
            // A restart from a better set of leads escapes a local optimum.
            let leads = state.find_leads(MIN_SIGNAL_VARIANCE);
            let sd = state.variance.sqrt() as f32;
            if !leads.is_empty()
                && let standardised = Vec::from_iter(scores.iter().map(|score| score / sd))
                && let Some(better) = find_better_leads(&standardised, ld, &leads, n_effects)
            {
                let mut restart = create_state(None);
                restart.variance = state.variance;
                restart.start_from(&Vec::from_iter(better.iter().map(|&(j, size)| (j, size * sd))));
                if let Some(result) = run(&mut restart)
                    && restart.compute_elbo(own_n) > state.compute_elbo(own_n) + MIN_RESTART_GAIN
                {
                    (state, convergence) = (restart, result);
                }
            }
            return Ok(self.build_fit(&state, convergence, &candidates, study.ld));
        }
        let mut state =
            create_state(Some(PanelNoise::from_origin(study.origin).unwrap_or_default()));
        let convergence = self.run_with_panel_ld(&mut state, max_prior_variance);
        Ok(self.build_fit(&state, convergence, &candidates, study.ld))
    }

    /// Maximises the ELBO. `None` if a prior variance exceeds `max_prior_variance`, which shows
    /// that the LD is not exact.
    fn run_with_exact_ld(
        &self,
        state: &mut IbssState<'_>,
        own_n: Option<f64>,
        max_prior_variance: f64,
    ) -> Option<Convergence> {
        let (mut sweeps, mut converged) = (0, false);
        while !converged && sweeps < self.0.max_sweeps {
            let variance_gain = own_n.filter(|_| sweeps > 0).map(|n| state.update_variance(n));
            let progress = variance_gain.unwrap_or(0.0) + state.sweep();
            if own_n.is_none() && state.compute_max_prior_variance() > max_prior_variance {
                return None;
            }
            sweeps += 1;
            converged = sweeps > 1 && progress < self.0.tolerance;
        }
        Some(Convergence { sweeps, converged, elbo: own_n.map(|_| state.compute_elbo(own_n)) })
    }

    /// Alternates sweeps and estimates of λ until both converge, or a prior variance exceeds
    /// `max_prior_variance`. The first sweep has λ = 0: an earlier estimate would absorb the
    /// signals.
    fn run_with_panel_ld(&self, state: &mut IbssState<'_>, max_prior_variance: f64) -> Convergence {
        let (mut sweeps, mut converged) = (0, false);
        while !converged
            && sweeps < self.0.max_sweeps
            && state.compute_max_prior_variance() <= max_prior_variance
        {
            let mut change = state.sweep();
            sweeps += 1;
            state.can_add_effects = sweeps < MAX_ADAPTIVE_SWEEPS;
            if state.can_add_effects {
                change = change.max(state.estimate_mismatch());
            }
            converged = sweeps > 1 && change < self.0.tolerance;
        }
        Convergence { sweeps, converged, elbo: None }
    }

    fn build_fit(
        &self,
        state: &IbssState<'_>,
        convergence: Convergence,
        candidates: &[usize],
        ld: &dyn Ld,
    ) -> SusieFit {
        let Convergence { sweeps, converged, elbo } = convergence;
        let (residual_variance, panel_noise) = (state.variance, state.noise);
        let posterior = self.build_posterior(state, candidates, ld);
        SusieFit { posterior, sweeps, converged, residual_variance, elbo, panel_noise }
    }

    fn build_posterior(
        &self,
        state: &IbssState<'_>,
        candidates: &[usize],
        ld: &dyn Ld,
    ) -> Posterior {
        let scatter = |values: &[f32]| {
            if values.len() == ld.n_variants() {
                return Vec::from_iter(values.iter().map(|&value| f64::from(value)));
            }
            let mut all = vec![0.0_f64; ld.n_variants()];
            for (&j, &value) in candidates.iter().zip(values) {
                all[j] = value.into();
            }
            all
        };
        let (mut effects, mut reported_sets) = (Vec::new(), Vec::new());
        for (alpha, lbf) in state.compute_posteriors() {
            let mut alpha = scatter(&alpha);
            for alpha in &mut alpha {
                *alpha = alpha.min(1.0);
            }
            // Two effects with one set are one signal.
            let set = compute_credible_set(&alpha, self.0.coverage, self.0.min_purity, ld).filter(
                |set| {
                    let mut members = set.variants.clone();
                    members.sort_unstable();
                    let is_new = !reported_sets.contains(&members);
                    reported_sets.push(members);
                    is_new
                },
            );
            effects.push(Effect { alpha, lbf: scatter(&lbf), set });
        }
        Posterior::from_effects(ld.n_variants(), effects)
    }
}
