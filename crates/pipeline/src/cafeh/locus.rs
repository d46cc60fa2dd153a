//! The joint fit of one locus of a project.

use locuskit_cafeh::published::StudyLikelihood;
use locuskit_cafeh::{Diagnostics, Fit, Kind, Studies};
use locuskit_core_types::Prior;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_results::Status;

use super::solver::{JointSolver, to_model_kind};
use super::write::JointRecord;
use crate::error::format_chain;
use crate::fits::{create_fitted_record, create_unfitted_record};
use crate::prior::{LocusPrior, PriorWeights};
use crate::{Error, Result};

/// The studies of a locus that have a solver input. The vectors are parallel.
pub(super) struct FittableStudies<'a> {
    locus: &'a LocusData<'a>,
    data: Vec<&'a StudyData<'a>>,
    inputs: Vec<ScreenedStudy<'a>>,
    kinds: Vec<Kind>,
}

impl<'a> FittableStudies<'a> {
    pub fn new(locus: &'a LocusData<'a>, all_as_qtl: bool) -> Self {
        let fittable = locus.studies.iter().filter_map(|s| Some((s, s.solver_input().ok()?)));
        let (data, inputs): (Vec<&StudyData<'_>>, _) = fittable.unzip();
        let kinds = data.iter().map(|study| to_model_kind(study.info.kind, all_as_qtl)).collect();
        Self { locus, data, inputs, kinds }
    }

    pub fn to_model_input(&self) -> Studies<'_> {
        let ids = self.data.iter().map(|study| study.index);
        Studies::new(&self.inputs).kinds(self.kinds.iter().copied()).ids(ids)
    }

    /// Fits the locus under the mean of the QTL studies' priors. If the fit fails, the record has
    /// the reason; only an error of `prior` stops the job.
    pub fn fit(
        &self,
        solver: &JointSolver,
        prior: &LocusPrior<'_>,
        min_pip: f64,
    ) -> Result<(JointRecord, Option<Diagnostics>)> {
        let (locus, mut weights) = (self.locus, Vec::new());
        for (study, _) in self.data.iter().zip(&self.kinds).filter(|(_, kind)| **kind == Kind::Qtl)
        {
            let name = study.info.name.as_str();
            weights.push((name, prior.get_weights(locus.locus, name, &locus.variants)?));
        }
        let outcome = average_priors(weights).and_then(|prior| self.solve(solver, prior.as_ref()));

        let mut posteriors = outcome.iter().flat_map(|fit| &fit.posteriors);
        let create_record = |study| match (StudyData::solver_input(study), &outcome) {
            (Err(reason), _) => create_unfitted_record(locus, study, Status::Skipped, reason),
            (Ok(_), Err(error)) => {
                create_unfitted_record(locus, study, Status::Failed, format_chain(error))
            }
            (Ok(_), Ok(_)) => {
                let posterior = posteriors.next().expect("each fittable study has a posterior");
                create_fitted_record(locus, study, posterior, min_pip)
            }
        };
        let records = locus.studies.iter().map(create_record).collect();
        let Ok(fit) = &outcome else { return Ok((JointRecord::without_fit(records), None)) };
        let record = JointRecord::from_fit(records, &locus.indices, fit, |study, variant| {
            let StudyData { z, se, n, .. } = self.data[study];
            compute_effect_scale(z[variant], se[variant], *n)
        });
        Ok((record, fit.diagnostics))
    }

    fn solve(&self, solver: &JointSolver, prior: Option<&Prior>) -> Result<Fit> {
        let fit = match solver {
            JointSolver::Default(model) => model.fit(&self.to_model_input().prior(prior)),
            JointSolver::Published(params) => {
                let likelihoods = self.data.iter().map(|study| {
                    let input = study.uncorrected_input(true).map_err(Error::new)?;
                    StudyLikelihood::from_study(&input, Some(&study.se))
                        .map_err(|error| Error::in_study(&study.info.name, error))
                });
                params.fit(&likelihoods.collect::<Result<Vec<_>>>()?, prior).map(|model| model.fit)
            }
        };
        fit.map_err(Error::new)
    }
}

/// The beta that corresponds to an effect of 1 on the scale of the adjusted z-scores.
pub(super) fn compute_effect_scale(z: f64, se: f64, n: Option<f64>) -> f64 {
    se * n.map_or(1.0, |n| ((z * z + n - 2.0) / (n - 1.0)).sqrt())
}

/// The mean of the named studies' weights, each normalised to sum to 1; `None` if no study has any.
pub(super) fn average_priors(studies: Vec<(&str, PriorWeights)>) -> Result<Option<Prior>> {
    let mut totals: Option<Vec<f64>> = None;
    for (study, weights) in studies {
        let Some(weights) = weights else { continue };
        let totals = totals.get_or_insert_with(|| vec![0.0; weights.len()]);
        let prior = Prior::from_weights(weights).map_err(|error| Error::in_study(study, error))?;
        for (total, probability) in totals.iter_mut().zip(prior.probabilities()) {
            *total += probability;
        }
    }
    totals.map(Prior::from_weights).transpose().map_err(Error::new)
}
