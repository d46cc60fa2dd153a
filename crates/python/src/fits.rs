//! Fine-mapping, alone and jointly, and reweighting.

use std::sync::Arc;

use locuskit_pipeline::arrays::{
    self, ArrayStudies, Correlations, JointFit, LdOrigin, StudyStatistics,
};
use locuskit_pipeline::cafeh::{Inference, JointModel};
use locuskit_pipeline::{Options, Result, StudyKind};
use numpy::ndarray::ArrayView2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::posterior::{PyPosterior, PyStudyFit, PyVector, copy_vector, read_indexer};
use crate::workers;

#[derive(FromPyObject)]
pub enum PyGenotypes<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
    Counts(PyReadonlyArray2<'py, i8>),
}

#[derive(FromPyObject)]
pub enum PyLd<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
}

/// A [`PyLd`] that can be used without the GIL.
#[derive(Clone, Copy)]
enum LdView<'a> {
    Doubles(ArrayView2<'a, f64>),
    Singles(ArrayView2<'a, f32>),
}

impl PyLd<'_> {
    fn view(&self) -> LdView<'_> {
        match self {
            Self::Doubles(r) => LdView::Doubles(r.as_array()),
            Self::Singles(r) => LdView::Singles(r.as_array()),
        }
    }
}

impl<'a> LdView<'a> {
    fn to_correlations(self, rows: Option<&[Option<usize>]>) -> Result<Correlations<'a>> {
        match self {
            Self::Doubles(r) => Correlations::from_doubles(r, rows),
            Self::Singles(r) => Correlations::new(r, rows),
        }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyStudy<'py> {
    z: PyVector<'py, f64>,
    n: PyVector<'py, f64>,
    /// An index into the matrices, so that studies can share one.
    ld: usize,
    ld_samples: Option<usize>,
    ld_in_sample: bool,
}

#[derive(FromPyObject)]
pub enum PyLocus<'py> {
    #[pyo3(from_item_all)]
    Statistics {
        /// Each with the rows of the locus's variants, unless those are its own.
        matrices: Vec<(PyLd<'py>, Option<PyVector<'py, i64>>)>,
        studies: Vec<PyStudy<'py>>,
    },
    #[pyo3(from_item_all)]
    Individuals {
        x: PyGenotypes<'py>,
        y: PyReadonlyArray2<'py, f64>,
        covariates: Vec<PyReadonlyArray2<'py, f64>>,
        normalize: bool,
    },
}

impl PyLocus<'_> {
    /// The result of `fit`, and the warnings about the LD matrices.
    fn fit<T: Send>(
        &self,
        py: Python<'_>,
        threads: Option<usize>,
        fit: impl FnOnce(ArrayStudies<'_>) -> Result<T> + Send,
    ) -> PyResult<(T, Vec<String>)> {
        match self {
            Self::Individuals { x, y, covariates, normalize } => {
                let y = y.as_array();
                let covariates: Vec<_> = covariates.iter().map(|table| table.as_array()).collect();
                macro_rules! fit {
                    ($x:ident) => {{
                        let x = $x.as_array();
                        let studies =
                            || ArrayStudies::from_genotypes(x, y, &covariates, *normalize);
                        workers::run_interruptible(py, threads, || fit(studies()?))
                    }};
                }
                let fitted = match x {
                    PyGenotypes::Doubles(x) => fit!(x),
                    PyGenotypes::Singles(x) => fit!(x),
                    PyGenotypes::Counts(x) => fit!(x),
                };
                Ok((fitted?, Vec::new()))
            }
            Self::Statistics { matrices, studies } => {
                let matrices = (matrices.iter())
                    .map(|(r, rows)| Ok((r.view(), rows.as_ref().map(read_indexer).transpose()?)))
                    .collect::<PyResult<Vec<_>>>()?;
                let studies = (studies.iter())
                    .map(|study| {
                        Ok((
                            copy_vector(&study.z)?,
                            copy_vector(&study.n)?,
                            study.ld,
                            study.to_origin(),
                        ))
                    })
                    .collect::<PyResult<Vec<_>>>()?;
                workers::run_interruptible(py, threads, || -> Result<_> {
                    let matrices = (matrices.iter())
                        .map(|(r, rows)| r.to_correlations(rows.as_deref()).map(Arc::new))
                        .collect::<Result<Vec<_>>>()?;
                    let studies = studies.into_iter().map(|(z, n, index, origin)| {
                        StudyStatistics { z, n, ld: matrices[index].clone(), origin }
                    });
                    let fitted = fit(ArrayStudies::from_statistics(studies.collect())?)?;
                    let warnings =
                        matrices.iter().flat_map(|ld| workers::format_warnings(&ld.warnings));
                    Ok((fitted, warnings.collect()))
                })
            }
        }
    }
}

impl PyStudy<'_> {
    fn to_origin(&self) -> LdOrigin {
        if self.ld_in_sample {
            LdOrigin::InSample
        } else {
            LdOrigin::Panel { samples: self.ld_samples }
        }
    }
}

/// The settings of both kinds of fit. `None` is the command's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyFitSettings<'py> {
    prior: Option<PyVector<'py, f64>>,
    max_effects: Option<usize>,
    coverage: Option<f64>,
    min_purity: Option<f64>,
    tolerance: Option<f64>,
    threads: Option<usize>,
}

impl PyFitSettings<'_> {
    fn to_options_and_prior(&self) -> PyResult<(Options, Option<Vec<f64>>)> {
        let options = Options { tolerance: self.tolerance, ..Options::default() };
        Ok((options, self.prior.as_ref().map(copy_vector).transpose()?))
    }
}

#[pyfunction]
pub fn finemap<'py>(
    py: Python<'py>,
    data: PyLocus<'py>,
    settings: PyFitSettings<'py>,
    is_published: bool,
) -> PyResult<(PyStudyFit<'py>, Vec<String>)> {
    let (options, prior) = settings.to_options_and_prior()?;
    let PyFitSettings { max_effects: max_causal, coverage, min_purity, threads, .. } = settings;
    let settings = locuskit_pipeline::finemap::Settings {
        is_published,
        max_causal,
        coverage,
        min_purity,
        ..Default::default()
    };
    let (fitted, warnings) = data.fit(py, threads, |studies| {
        arrays::finemap(&studies, 0, &settings, &options, prior.as_deref())
    })?;
    Ok((PyStudyFit::new(py, fitted), warnings))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyJointSettings {
    is_gwas: Vec<bool>,
    published: bool,
    sampler: bool,
    max_iter: Option<usize>,
}

#[derive(IntoPyObject)]
pub struct PyJointFit<'py> {
    studies: Vec<PyStudyFit<'py>>,
    /// Each one's alpha, activity and effect.
    components: Vec<[PyVector<'py, f64>; 3]>,
    p_any: Bound<'py, PyArray2<f64>>,
    p_top: Bound<'py, PyArray2<f64>>,
    converged: bool,
}

#[pyfunction]
pub fn cafeh<'py>(
    py: Python<'py>,
    data: PyLocus<'py>,
    settings: PyFitSettings<'py>,
    joint: PyJointSettings,
) -> PyResult<(PyJointFit<'py>, Vec<String>)> {
    let (options, prior) = settings.to_options_and_prior()?;
    let PyFitSettings { max_effects: max_components, coverage, min_purity, threads, .. } = settings;
    let PyJointSettings { is_gwas, published, sampler, max_iter } = joint;
    let settings = locuskit_pipeline::cafeh::Settings {
        model: if published { JointModel::Published } else { JointModel::Default },
        max_components,
        max_sweeps: max_iter,
        inference: if sampler { Inference::Sampler } else { Inference::Default },
        coverage,
        min_purity,
        ..Default::default()
    };
    let kind = |is_gwas| if is_gwas { StudyKind::Gwas } else { StudyKind::Qtl };
    let kinds: Vec<_> = is_gwas.into_iter().map(kind).collect();
    let (JointFit { studies, shared }, warnings) = data.fit(py, threads, |studies| {
        arrays::cafeh(&studies, &kinds, &settings, &options, prior.as_deref())
    })?;
    let arrays = PyJointFit {
        studies: studies.into_iter().map(|fitted| PyStudyFit::new(py, fitted)).collect(),
        components: (shared.components.into_iter())
            .map(|c| [c.alpha, c.activity, c.effect].map(|values| values.into_pyarray(py)))
            .collect(),
        p_any: shared.p_any.into_pyarray(py),
        p_top: shared.p_top.into_pyarray(py),
        converged: shared.converged,
    };
    Ok((arrays, warnings))
}

#[pyfunction]
pub fn reweight<'py>(
    py: Python<'py>,
    posterior: PyPosterior<'py>,
    prior: PyVector<'py, f64>,
    coverage: Option<f64>,
    min_purity: Option<f64>,
    max_ratio: Option<f64>,
) -> PyResult<PyPosterior<'py>> {
    let defaults = locuskit_pipeline::reweight::Settings::default();
    let settings = locuskit_pipeline::reweight::Settings {
        coverage: coverage.unwrap_or(defaults.coverage),
        min_purity: min_purity.unwrap_or(defaults.min_purity),
        max_ratio,
        ..defaults
    };
    let (r_lead, prior) = (posterior.copy_r_lead()?, copy_vector(&prior)?);
    let posterior = posterior.to_posterior()?;
    let new = py.detach(|| arrays::reweight(&posterior, &r_lead, &prior, &settings));
    Ok(PyPosterior::new(py, new.map_err(workers::to_value_error)?, r_lead))
}
