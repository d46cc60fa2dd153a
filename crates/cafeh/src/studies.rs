//! The studies of one locus, borrowed for a joint fit.

use locuskit_core_types::Prior;
use locuskit_kernels::Error as DataError;
use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::ld_qc::{LdQc, ScreenedStudy, SolverInput};
use ndarray::Array2;

use crate::Error;
use crate::design::{Design, Kind, MAX_STUDIES};

/// Single precision cannot invert a noise correlation with a smaller eigenvalue.
const MIN_EIGENVALUE: f64 = 0.001;

/// Studies on one list of variants, each with its own sample size and LD.
///
/// Each study of summary statistics is screened by the first fit, and later fits reuse the result.
#[derive(Clone)]
pub struct Studies<'a> {
    ld_qc: Vec<LdQc<'a>>,
    kinds: Vec<Kind>,
    ids: Vec<usize>,
    prior: Option<&'a Prior>,
    noise_correlation: Option<Array2<f64>>,
}

impl<'a> Studies<'a> {
    /// QTL studies, numbered in order, with every variant equally likely to be causal.
    pub fn new(studies: &[impl SolverInput<'a>]) -> Self {
        let (kinds, ids) = (vec![Kind::Qtl; studies.len()], (0..studies.len()).collect());
        Self {
            ld_qc: studies.iter().map(SolverInput::to_ld_qc).collect(),
            kinds,
            ids,
            prior: None,
            noise_correlation: None,
        }
    }

    /// What each study measures.
    pub fn kinds(self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Self { kinds: kinds.into_iter().collect(), ..self }
    }

    /// A number for each study that is the same at every locus, for when loci have different
    /// studies. It is the key of the [estimated](crate::Learned) noise correlations.
    pub fn ids(self, ids: impl IntoIterator<Item = usize>) -> Self {
        Self { ids: ids.into_iter().collect(), ..self }
    }

    /// The prior on the causal variant of a component that is active in a QTL study.
    /// A component that is active only in a GWAS keeps the uniform prior.
    pub fn prior(self, prior: impl Into<Option<&'a Prior>>) -> Self {
        Self { prior: prior.into(), ..self }
    }

    /// The known correlation of the studies' z-scores under the null, which replaces the estimate.
    /// With nₜᵤ shared samples whose traits have correlation ρ, it is ρ nₜᵤ / √(nₜ nᵤ).
    pub fn noise_correlation(self, correlation: Array2<f64>) -> Self {
        Self { noise_correlation: Some(correlation), ..self }
    }

    /// Each study's LD quality control, whose [report](LdQc::get_report) has the verdict and the
    /// variants that a fit excludes.
    pub fn ld_qc(&self) -> &[LdQc<'a>] {
        &self.ld_qc
    }

    /// Checks the studies, then screens them.
    pub(crate) fn screen(&self) -> Result<JointInput<'_>, Error> {
        let n_studies = self.ld_qc.len();
        let n_variants = self.ld_qc.first().ok_or(Error::NoStudies)?.get_input().z.len();
        if n_studies > MAX_STUDIES {
            return Err(Error::TooManyStudies { found: n_studies, limit: MAX_STUDIES });
        }
        if n_variants == 0 {
            return Err(Error::NoVariants);
        }
        DataError::check_length("kinds of study", n_studies, self.kinds.len())?;
        DataError::check_length("study IDs", n_studies, self.ids.len())?;
        for (index, study) in self.ld_qc.iter().map(LdQc::get_input).enumerate() {
            study.check().map_err(|source| Error::Study { index, source })?;
            DataError::check_length("variants in every study", n_variants, study.z.len())?;
        }
        if let Some(prior) = self.prior {
            DataError::check_length("prior weights", n_variants, prior.probabilities().len())?;
        }
        if let Some(correlation) = &self.noise_correlation {
            for length in correlation.shape() {
                DataError::check_length("studies in the noise correlation", n_studies, *length)?;
            }
            check_correlation(correlation)?;
        }
        Ok(JointInput {
            studies: self.ld_qc.iter().map(LdQc::screen).collect(),
            design: Design { kinds: self.kinds.clone(), ids: self.ids.clone() },
            prior: self.prior,
            noise_correlation: self.noise_correlation.as_ref(),
        })
    }
}

fn check_correlation(correlation: &Array2<f64>) -> Result<(), Error> {
    let is_valid = |((t, u), value): ((usize, usize), &f64)| {
        (value - if t == u { 1.0 } else { correlation[[u, t]] }).abs() < 1e-6
    };
    let margin = Array2::<f64>::eye(correlation.nrows()) * MIN_EIGENVALUE;
    let is_positive_definite = || Cholesky::new((correlation - &margin).view()).is_ok();
    match correlation.indexed_iter().all(is_valid) && is_positive_definite() {
        true => Ok(()),
        false => Err(Error::NoiseCorrelation { min_eigenvalue: MIN_EIGENVALUE }),
    }
}

/// [`Studies`] that have been checked and screened.
pub(crate) struct JointInput<'a> {
    pub(crate) studies: Vec<ScreenedStudy<'a>>,
    pub(crate) design: Design,
    pub(crate) prior: Option<&'a Prior>,
    pub(crate) noise_correlation: Option<&'a Array2<f64>>,
}

impl JointInput<'_> {
    pub(crate) fn n_variants(&self) -> usize {
        self.studies[0].z.len()
    }
}
