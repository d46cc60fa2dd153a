//! The studies of one locus in memory, from genotypes or from statistics.

mod correlations;

use std::ops::Deref;
use std::sync::Arc;

use locuskit_cafeh::published::{IndividualData, StudyLikelihood};
use locuskit_coloc::arrays::broadcast;
use locuskit_core_types::{FitDetails, Posterior, mask_missing_code};
use locuskit_kernels::ld_qc::{LdQc, ScreenedStudy};
use locuskit_kernels::noise_model::{
    VariantPrecision, compute_median_sample_size, separate_unlinked,
};
use locuskit_kernels::{Ld, LdOrigin, Study};
use locuskit_numeric::ranks::compute_normal_scores;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

pub use self::correlations::Correlations;
use crate::error::{ArrayError, BoxedError};
use crate::{Error, Result};

/// One study's association statistics.
#[derive(Clone)]
pub struct StudyStatistics<'a> {
    /// Each variant's beta / SE; NaN where the study lacks it.
    pub z: Vec<f64>,
    /// The sample size: one for each variant, one for all, or none if it is unknown.
    pub n: Vec<f64>,
    /// The variants' LD. Studies that share a matrix share the work on it.
    pub ld: Arc<Correlations<'a>>,
    /// The samples that the LD was computed from.
    pub origin: LdOrigin,
}

/// Studies on one list of variants, ready to be fitted separately or jointly.
pub struct ArrayStudies<'a> {
    data: StudyForm<'a>,
    labels: StudyLabels,
    /// For each study of statistics, if its effects are on the trait's scale and not that of z.
    standard_errors: Option<Vec<Vec<f64>>>,
    /// For each study of statistics, once [screened](Self::screen_ld); otherwise empty.
    screenings: Vec<LdQc<'a, SharedLd<'a>>>,
}

enum StudyForm<'a> {
    Individuals(IndividualData),
    /// With a sample size for each variant.
    Statistics(Vec<StudyStatistics<'a>>),
}

/// A pointer to the LD in shared [`Correlations`].
struct SharedLd<'a>(Arc<Correlations<'a>>);

impl<'a> Deref for SharedLd<'a> {
    type Target = dyn Ld + 'a;

    fn deref(&self) -> &Self::Target {
        &*self.0.ld
    }
}

/// How errors name the studies.
#[derive(Clone)]
pub(crate) enum StudyLabels {
    Names(Vec<String>),
    /// By number from 1, unless `count` is 1.
    Numbers {
        count: usize,
    },
}

impl StudyLabels {
    fn label_error(&self, index: usize, source: impl Into<BoxedError>) -> Error {
        match self {
            Self::Names(names) => Error::in_study(&names[index], source),
            Self::Numbers { count: 1 } => Error::Other(source.into()),
            Self::Numbers { .. } => Error::in_study(&format!("study {}", index + 1), source),
        }
    }

    fn label_model_error(&self, error: locuskit_cafeh::Error) -> Error {
        match error {
            locuskit_cafeh::Error::Study { index, source } => self.label_error(index, source),
            other => Error::new(other),
        }
    }
}

impl<'a> StudyStatistics<'a> {
    fn to_study(&self) -> Study<'_> {
        Study {
            z: &self.z,
            n: compute_median_sample_size(&self.n),
            ld: &*self.ld.ld,
            origin: self.origin,
        }
    }

    fn broadcast_sample_size(&mut self) -> Result<()> {
        if let [size @ ..=2.0] = self.n[..] {
            return Err(Error::new(locuskit_kernels::Error::SampleSize(size)));
        }
        self.n = broadcast("sample sizes", &self.n, self.z.len()).map_err(Error::new)?;
        Ok(())
    }

    fn create_ld_qc(&self) -> Result<LdQc<'a, SharedLd<'a>>> {
        let study = self.to_study();
        study.check().map_err(Error::new)?;
        let (z, unlinked) =
            separate_unlinked(&self.z, |j| self.ld.has_ld[j]).map_err(Error::new)?;
        if z.iter().all(|z| z.is_nan()) {
            return Err(ArrayError::NoUsableVariant.into());
        }
        let qc = LdQc::from_parts(z, study.n, SharedLd(Arc::clone(&self.ld)), self.origin);
        Ok(qc.with_precision(VariantPrecision::new(&self.n, &[])).with_unlinked(unlinked))
    }
}

impl<'a> ArrayStudies<'a> {
    /// From genotypes `x` (samples × variants) and traits `y` (samples × studies). `covariates` is
    /// empty, or has a samples × covariates array for each study.
    ///
    /// A missing genotype is the variant's mean. A missing trait value or covariate excludes the
    /// sample from that study. `normalize` replaces each trait with its ranks' normal scores.
    pub fn from_genotypes<T: Copy + Into<f64> + Sync>(
        x: ArrayView2<'_, T>,
        y: ArrayView2<'_, f64>,
        covariates: &[ArrayView2<'_, f64>],
        normalize: bool,
    ) -> Result<Self> {
        let mut y = y.to_owned();
        for values in y.columns() {
            if let Some(code) = mask_missing_code(&mut values.to_vec()) {
                return Err(ArrayError::MissingCode { code }.into());
            }
        }
        for (mut values, covariates) in y.columns_mut().into_iter().zip(covariates) {
            for (value, row) in values.iter_mut().zip(covariates.rows()) {
                if row.iter().any(|covariate| covariate.is_nan()) {
                    *value = f64::NAN;
                }
            }
        }
        for mut values in y.columns_mut().into_iter().filter(|_| normalize) {
            let measured: Vec<f64> = values.iter().copied().filter(|y| !y.is_nan()).collect();
            for (y, score) in
                values.iter_mut().filter(|y| !y.is_nan()).zip(compute_normal_scores(&measured))
            {
                *y = score;
            }
        }
        // Studies share packed genotypes if their covariates compare equal, which NaN never does.
        let replace_nan = |c: &ArrayView2<'_, f64>| c.mapv(|c| if c.is_nan() { 0.0 } else { c });
        let covariates: Vec<Array2<f64>> = covariates.iter().map(replace_nan).collect();
        Self::from_individuals(x, y.view(), &covariates, StudyLabels::Numbers { count: y.ncols() })
    }

    /// As [`from_genotypes`](Self::from_genotypes), for covariates without missing values.
    pub(crate) fn from_individuals<T: Copy + Into<f64> + Sync>(
        x: ArrayView2<'_, T>,
        y: ArrayView2<'_, f64>,
        covariates: &[Array2<f64>],
        labels: StudyLabels,
    ) -> Result<Self> {
        let covariates: Vec<_> = covariates.iter().map(|table| table.view()).collect();
        let data = IndividualData::new(x, y, &covariates).map(StudyForm::Individuals);
        let data = data.map_err(|error| labels.label_model_error(error))?;
        Ok(Self { data, labels, standard_errors: None, screenings: Vec::new() })
    }

    /// From statistics. They are screened against their LD, and corrected for uneven sample sizes.
    pub fn from_statistics(studies: Vec<StudyStatistics<'a>>) -> Result<Self> {
        let labels = StudyLabels::Numbers { count: studies.len() };
        Self::from_unscreened(studies, None, labels)?.screen_ld()
    }

    /// From statistics as given. `standard_errors` is studies × variants.
    pub(crate) fn from_unscreened(
        mut studies: Vec<StudyStatistics<'a>>,
        standard_errors: Option<Vec<Vec<f64>>>,
        labels: StudyLabels,
    ) -> Result<Self> {
        for (index, study) in studies.iter_mut().enumerate() {
            study.broadcast_sample_size().map_err(|error| labels.label_error(index, error))?;
        }
        let data = StudyForm::Statistics(studies);
        Ok(Self { data, labels, standard_errors, screenings: Vec::new() })
    }

    /// Applies the LD quality control of a project's statistics. Genotypes need none.
    pub(crate) fn screen_ld(mut self) -> Result<Self> {
        let StudyForm::Statistics(studies) = &self.data else { return Ok(self) };
        for (index, study) in studies.iter().enumerate() {
            let qc = study.create_ld_qc().map_err(|error| self.labels.label_error(index, error))?;
            self.screenings.push(qc);
        }
        LdQc::precompute_mismatches(&self.screenings).map_err(Error::new)?;
        Ok(self)
    }

    /// The studies as a solver takes them.
    pub(crate) fn to_solver_inputs(&self) -> Vec<ScreenedStudy<'_>> {
        match &self.data {
            StudyForm::Individuals(individuals) => {
                individuals.studies().into_iter().map(ScreenedStudy::new_unchecked).collect()
            }
            StudyForm::Statistics(studies) if self.screenings.is_empty() => {
                studies.iter().map(|study| ScreenedStudy::new_unchecked(study.to_study())).collect()
            }
            StudyForm::Statistics(_) => self.screenings.par_iter().map(LdQc::screen).collect(),
        }
    }

    /// The study at `index` without the noise model or the calibration, and the trait's variance.
    pub(crate) fn to_uncorrected_input(&self, index: usize) -> (ScreenedStudy<'_>, Option<f64>) {
        let (study, variance) = match &self.data {
            StudyForm::Individuals(individuals) => {
                let tests = individuals.get_uncalibrated_associations(index);
                (tests.uncalibrated_study(individuals.get_genotypes(index)), Some(tests.variance))
            }
            StudyForm::Statistics(studies) => (
                self.screenings
                    .get(index)
                    .map_or_else(|| studies[index].to_study(), LdQc::get_input),
                None,
            ),
        };
        (ScreenedStudy::new_unchecked(study), variance)
    }

    /// The studies as the published model takes them.
    pub(crate) fn to_published_likelihoods(&self) -> Result<Vec<StudyLikelihood<'_>>> {
        let studies = match &self.data {
            StudyForm::Statistics(studies) => studies,
            StudyForm::Individuals(all) => {
                return all.compute_likelihoods().map_err(|e| self.label_error(e));
            }
        };
        let convert = |index: usize| {
            let study = self
                .screenings
                .get(index)
                .map_or_else(|| studies[index].to_study(), LdQc::exclude_discordant);
            let input = ScreenedStudy::new_unchecked(study);
            let se = self.standard_errors.as_ref().map(|se| se[index].as_slice());
            let Study { z, ld, .. } = study;
            // Without screening, each variant keeps its own sample size, as in the reference.
            let likelihood = match se {
                _ if !self.screenings.is_empty() => StudyLikelihood::from_study(&input, se),
                Some(se) => {
                    let beta: Vec<f64> = z.iter().zip(se).map(|(z, se)| z * se).collect();
                    StudyLikelihood::from_effects(&beta, se, &studies[index].n, ld)
                }
                None => StudyLikelihood::from_z(z, &studies[index].n, ld),
            };
            likelihood.map_err(|error| self.labels.label_error(index, error))
        };
        (0..studies.len()).map(convert).collect()
    }

    /// Replaces the study index in a joint model's error by the study's label.
    pub(crate) fn label_error(&self, error: locuskit_cafeh::Error) -> Error {
        self.labels.label_model_error(error)
    }

    /// A study's beta / SE, before screening and calibration.
    pub(crate) fn get_given_z(&self, study: usize) -> &[f64] {
        match &self.data {
            StudyForm::Individuals(data) => &data.get_uncalibrated_associations(study).z,
            StudyForm::Statistics(studies) => &studies[study].z,
        }
    }

    /// A variant's standard error in a study; `None` if effects are on the scale of z.
    pub(crate) fn get_standard_error(&self, study: usize, variant: usize) -> Option<f64> {
        match &self.data {
            StudyForm::Individuals(data) => {
                Some(data.get_uncalibrated_associations(study).se[variant])
            }
            StudyForm::Statistics(_) => Some(self.standard_errors.as_ref()?[study][variant]),
        }
    }

    /// The sample size and LD diagnostics of a study whose solver input is `input`.
    pub(crate) fn compute_details(&self, study: usize, input: ScreenedStudy<'_>) -> FitDetails {
        let mut details = FitDetails { n: input.n, ..FitDetails::default() };
        if let Some(report) = self.screenings.get(study).and_then(LdQc::get_report) {
            report.write_details(&mut details, |variant| variant as u32);
        }
        details
    }

    /// Whether a fit of screened statistics has two correlated credible sets of one variant each.
    pub(crate) fn has_correlated_sets(&self, study: usize, posterior: &Posterior) -> bool {
        self.screenings.get(study).is_some_and(|qc| qc.has_correlated_singletons(posterior))
    }
}
