//! The default model's entry points: checked parameters, and the fits that they run.

use std::ops::ControlFlow;

use locuskit_kernels::{Error as DataError, ParameterError};

use crate::learn::SharingEvidence;
use crate::learn::statistics::LocusDraws;
use crate::likelihood::candidates::CandidateLimits;
use crate::likelihood::{InitialSignal, Likelihood, LikelihoodOptions};
use crate::prior::LocusPrior;
use crate::sampler::target::Target;
use crate::sampler::totals::MAX_SIGNALS;
use crate::sampler::{self, Schedule};
use crate::studies::JointInput;
use crate::summary::Summariser;
use crate::{CafehParams, Component, Draw, Error, Fit, Inference, LocusStatistics, Studies, Sweep};

const DEFAULT_SCHEDULE: Schedule = Schedule {
    chain_count: 4,
    burn_in_length: 16,
    sweep_length: 16,
    min_sweeps: 3,
    max_sweeps: 200,
    tolerance: 0.025,
    max_draw_count: 512,
    seed: 0,
};
const REFERENCE_SCHEDULE: Schedule = Schedule {
    chain_count: 8,
    burn_in_length: 200,
    sweep_length: 100,
    tolerance: 0.007,
    max_draw_count: 4096,
    ..DEFAULT_SCHEDULE
};
/// Monte Carlo errors average out over loci, so these chains are short.
const GATHER_SCHEDULE: Schedule = Schedule {
    chain_count: 2,
    burn_in_length: 12,
    sweep_length: 32,
    max_sweeps: 1,
    max_draw_count: 32,
    ..DEFAULT_SCHEDULE
};

const DEFAULT_LIMITS: CandidateLimits =
    CandidateLimits { whole_locus: 128, log_ratio: 9.0, quota: 96 };
const REFERENCE_LIMITS: CandidateLimits =
    CandidateLimits { whole_locus: 1024, log_ratio: 16.0, quota: 512 };

impl CafehParams {
    /// The solver, if every parameter is in its range.
    pub fn check(self) -> Result<Cafeh, Error> {
        let Self { max_components, max_sweeps, coverage, min_purity, .. } = self;
        ParameterError::check(
            "max_components",
            max_components as f64,
            "at least 1",
            max_components > 0,
        )?;
        ParameterError::check("max_sweeps", max_sweeps as f64, "at least 1", max_sweeps > 0)?;
        if let Some(tolerance) = self.tolerance {
            let is_valid = tolerance > 0.0 && tolerance.is_finite();
            ParameterError::check("tolerance", tolerance, "above 0", is_valid)?;
        }
        ParameterError::check_credible_set(coverage, min_purity)?;
        self.learned.hyperparameters().check()?;
        Ok(Cafeh(self))
    }

    /// Checks the parameters, then [fits](Cafeh::fit) one locus.
    pub fn fit(&self, studies: &Studies<'_>) -> Result<Fit, Error> {
        self.clone().check()?.fit(studies)
    }
}

/// The default joint model, with checked parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Cafeh(CafehParams);

impl Cafeh {
    /// Fits one locus. Studies of summary statistics are [screened](Studies::ld_qc) first.
    pub fn fit(&self, studies: &Studies<'_>) -> Result<Fit, Error> {
        self.fit_with(studies, None, |_| ControlFlow::Continue(()))
    }

    /// Fits one locus. If an earlier fit of the same studies and variants is given, the chains start
    /// from its components. `on_sweep` is called after each sweep; if it breaks, the samples so far
    /// are summarised.
    pub fn fit_with(
        &self,
        studies: &Studies<'_>,
        start: Option<&Fit>,
        mut on_sweep: impl FnMut(Sweep) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        self.run(studies, start, &mut on_sweep, |summariser| summariser.create_fit())
    }

    /// [Fits](Self::fit) one locus, and also returns draws from its posterior, thinned evenly.
    pub fn sample(&self, studies: &Studies<'_>) -> Result<(Fit, Vec<Draw>), Error> {
        let summarise =
            |summariser: &Summariser<'_>| (summariser.create_fit(), summariser.create_draws());
        self.run(studies, None, &mut |_| ControlFlow::Continue(()), summarise)
    }

    /// One locus's statistics on signal sharing and noise correlation, from the screened studies.
    /// [`Learned::from_loci`](crate::Learned::from_loci) pools them with those of other loci. They
    /// do not depend on the inference, the prior on variants or a custom activity prior.
    pub fn gather(&self, studies: &Studies<'_>) -> Result<LocusStatistics, Error> {
        let input = JointInput { prior: None, ..studies.screen()? };
        let likelihood = self.create_likelihood(&input, DEFAULT_LIMITS, &[]);
        // Importance sampling can only find configurations that were drawn, so half of the draws
        // are made under a prior with more clustering and sharing.
        let given = self.0.learned.hyperparameters();
        let wide = given.with_more_sharing();
        let targets = [given, &wide].map(|hyperparameters| {
            let prior = LocusPrior::new(hyperparameters, &input.design, likelihood.variant_counts);
            Target::new(&likelihood, prior, self.get_max_signal_count())
        });
        let mut draws = Vec::new();
        for (target, offset) in targets.iter().zip(1..) {
            let schedule = Schedule { seed: self.0.seed.wrapping_add(offset), ..GATHER_SCHEDULE };
            let on_sweep = &mut |_| ControlFlow::Continue(());
            draws.extend(
                sampler::sample(target, &likelihood.initial_signals, &schedule, on_sweep).draws,
            );
        }
        let sharing = SharingEvidence::Draws(LocusDraws::new(&targets, &draws));
        Ok(LocusStatistics { sharing, noise: likelihood.noise_sample })
    }

    fn get_max_signal_count(&self) -> usize {
        self.0.max_components.min(MAX_SIGNALS)
    }

    fn get_schedule(&self) -> Schedule {
        let CafehParams { inference, max_sweeps, tolerance, seed, .. } = self.0;
        let schedule =
            if inference == Inference::Default { DEFAULT_SCHEDULE } else { REFERENCE_SCHEDULE };
        Schedule {
            max_sweeps,
            tolerance: tolerance.unwrap_or(schedule.tolerance),
            seed,
            ..schedule
        }
    }

    fn create_likelihood(
        &self,
        input: &JointInput<'_>,
        limits: CandidateLimits,
        required: &[usize],
    ) -> Likelihood {
        let (noise, max_lead_count) = (&self.0.learned.noise, self.get_max_signal_count());
        Likelihood::new(input, &LikelihoodOptions { noise, limits, max_lead_count, required })
    }

    fn run<T>(
        &self,
        studies: &Studies<'_>,
        start: Option<&Fit>,
        on_sweep: &mut dyn FnMut(Sweep) -> ControlFlow<()>,
        summarise: impl FnOnce(&Summariser<'_>) -> T,
    ) -> Result<T, Error> {
        let (input, params) = (&studies.screen()?, &self.0);
        let components = start.map_or(&[][..], |fit| &fit.components);
        for component in components {
            DataError::check_length(
                "variants in the starting fit",
                input.n_variants(),
                component.alpha.len(),
            )?;
            for found in [component.activity.len(), component.effect.len()] {
                DataError::check_length("studies in the starting fit", input.studies.len(), found)?;
            }
        }
        let leads = Vec::from_iter(components.iter().map(Component::lead));
        let limits =
            if params.inference == Inference::Default { DEFAULT_LIMITS } else { REFERENCE_LIMITS };
        let likelihood = self.create_likelihood(input, limits, &leads);
        let prior = LocusPrior::new(
            params.learned.hyperparameters(),
            &input.design,
            likelihood.variant_counts,
        )
        .with_activity_prior(params.activity_prior.as_ref().map(|prior| &*prior.0));
        let target = &Target::new(&likelihood, prior, self.get_max_signal_count());
        let given_signals =
            Vec::from_iter(components.iter().filter_map(|c| convert_component(c, &likelihood)));
        let start = if start.is_some() { &given_signals } else { &likelihood.initial_signals };
        let mut samples = sampler::sample(target, start, &self.get_schedule(), on_sweep);
        for state in &mut samples.draws {
            target.remove_unobserved_effects(state);
        }
        Ok(summarise(&Summariser { input, params, target, samples: &samples }))
    }
}

fn convert_component(component: &Component, likelihood: &Likelihood) -> Option<InitialSignal> {
    let studies = component.activity.iter().zip(&component.effect).zip(&likelihood.deviations);
    let scores = studies
        .map(|((activity, effect), deviation)| (activity.round() * effect / deviation) as f32);
    Some(InitialSignal {
        variant: likelihood.variants.binary_search(&component.lead()).ok()?,
        scores: scores.collect(),
    })
}
