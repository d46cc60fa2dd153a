//! The published model's entry point.

use locuskit_core_types::Prior;
use locuskit_kernels::Error as DataError;

use super::solver::VariationalSolver;
use super::{PublishedCafehFit, PublishedCafehParams, StudyLikelihood};
use crate::Error;

/// The maximum of components × studies × variants. A fit holds 8 bytes for each.
const MAX_EFFECT_COUNT: usize = 1 << 30;

impl PublishedCafehParams {
    /// Fits studies on one list of variants. `prior` is that of each component's causal variant.
    /// Studies that borrow the same LD share the work of multiplying by it.
    pub fn fit(
        &self,
        studies: &[StudyLikelihood],
        prior: Option<&Prior>,
    ) -> Result<PublishedCafehFit, Error> {
        self.check()?;
        let n_variants = studies.first().ok_or(Error::NoStudies)?.scores.len();
        if n_variants == 0 {
            return Err(Error::NoVariants);
        }
        let limit = MAX_EFFECT_COUNT / n_variants / self.components;
        if studies.len() > limit {
            return Err(Error::TooManyStudies { found: studies.len(), limit });
        }
        for study in studies {
            DataError::check_length("variants in every study", n_variants, study.scores.len())?;
        }
        let uniform = Prior::uniform(n_variants);
        let prior = prior.unwrap_or(&uniform);
        DataError::check_length("prior weights", n_variants, prior.probabilities().len())?;
        let mut solver = VariationalSolver::new(self, studies, prior);
        let trace = solver.run_phases()?;
        Ok(solver.summarise(trace))
    }
}
