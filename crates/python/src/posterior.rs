//! Posteriors as dictionaries of arrays, which Python can pickle and pass back. Pickles store the
//! keys, so the field names are fixed.

use locuskit_core_types::{CredibleSet, Effect, Posterior};
use locuskit_pipeline::arrays::StudyFit;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::workers::format_warnings;

pub type PyVector<'py, T> = Bound<'py, PyArray1<T>>;

pub fn copy_vector<T: Element + Copy>(array: &PyVector<'_, T>) -> PyResult<Vec<T>> {
    Ok(array.try_readonly()?.as_array().to_vec())
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
struct PyEffect<'py> {
    alpha: PyVector<'py, f64>,
    lbf: PyVector<'py, f64>,
    r_lead: PyVector<'py, f32>,
    /// The credible set's variants and purity.
    set: Option<(Vec<usize>, f64)>,
}

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct PyPosterior<'py> {
    pip: PyVector<'py, f64>,
    effects: Vec<PyEffect<'py>>,
}

impl<'py> PyPosterior<'py> {
    pub fn new(py: Python<'py>, posterior: Posterior, r_lead: Vec<Vec<f32>>) -> Self {
        let convert = |(Effect { alpha, lbf, set }, r_lead): (Effect, Vec<f32>)| PyEffect {
            alpha: alpha.into_pyarray(py),
            lbf: lbf.into_pyarray(py),
            r_lead: r_lead.into_pyarray(py),
            set: set.map(|set| (set.variants, set.purity)),
        };
        let effects = posterior.effects.into_iter().zip(r_lead).map(convert).collect();
        Self { pip: posterior.pip.into_pyarray(py), effects }
    }

    pub fn to_posterior(&self) -> PyResult<Posterior> {
        let mut effects = Vec::new();
        for PyEffect { alpha, lbf, set, .. } in &self.effects {
            let set = set.clone().map(|(variants, purity)| CredibleSet { variants, purity });
            effects.push(Effect { alpha: copy_vector(alpha)?, lbf: copy_vector(lbf)?, set });
        }
        Ok(Posterior { pip: copy_vector(&self.pip)?, effects })
    }

    /// Each effect's correlations with its lead variant.
    pub fn copy_r_lead(&self) -> PyResult<Vec<Vec<f32>>> {
        self.effects.iter().map(|effect| copy_vector(&effect.r_lead)).collect()
    }
}

#[derive(IntoPyObject)]
pub struct PyStudyFit<'py> {
    posterior: PyPosterior<'py>,
    z: PyVector<'py, f64>,
    n: Option<f64>,
    converged: bool,
    ld_mismatch: Option<f64>,
    ld_verdict: Option<String>,
    discordant: Vec<u32>,
    warnings: Vec<String>,
}

impl<'py> PyStudyFit<'py> {
    pub fn new(py: Python<'py>, fitted: StudyFit) -> Self {
        let StudyFit { posterior, r_lead, z, details, warnings } = fitted;
        Self {
            posterior: PyPosterior::new(py, posterior, r_lead),
            z: z.into_pyarray(py),
            n: details.n,
            converged: details.converged != Some(false),
            ld_mismatch: details.ld_mismatch,
            ld_verdict: details.ld_verdict.map(|verdict| verdict.to_string()),
            discordant: details.discordant,
            warnings: format_warnings(&warnings),
        }
    }
}

/// Indices into another list, from an indexer that has −1 for none.
pub fn read_indexer<T: TryFrom<i64>>(indexer: &PyVector<'_, i64>) -> PyResult<Vec<Option<T>>> {
    Ok(copy_vector(indexer)?.into_iter().map(|index| index.try_into().ok()).collect())
}
