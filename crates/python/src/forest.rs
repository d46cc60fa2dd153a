//! The random forest.

use locuskit_core_types::stored::Stored;
use locuskit_forest::{Binned, ClassWeights, ForestError, ForestParams, MaxFeatures};
use locuskit_kernels::interrupt;
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::posterior::{PyVector, copy_vector};
use crate::workers::{self, to_value_error};

#[derive(FromPyObject)]
enum PyMaxFeatures {
    Count(usize),
    Share(f64),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PyForestSettings {
    n_trees: usize,
    /// None for the square root.
    max_features: Option<PyMaxFeatures>,
    min_samples_split: usize,
    max_depth: Option<usize>,
    balanced: bool,
    seed: u64,
}

impl PyForestSettings {
    fn into_params(self) -> ForestParams {
        let max_features = self.max_features.map_or(MaxFeatures::Sqrt, |given| match given {
            PyMaxFeatures::Count(count) => MaxFeatures::Count(count),
            PyMaxFeatures::Share(share) => MaxFeatures::Fraction(share),
        });
        let classes = if self.balanced { ClassWeights::Balanced } else { ClassWeights::Unchanged };
        ForestParams::default()
            .n_trees(self.n_trees)
            .max_features(max_features)
            .min_samples_split(self.min_samples_split)
            .max_depth(self.max_depth)
            .class_weights(classes)
            .seed(self.seed)
    }
}

/// A fitted forest.
#[derive(serde::Serialize, serde::Deserialize)]
#[pyclass(frozen, name = "Forest", module = "_locuskit.native")]
pub struct PyForest(locuskit_forest::Forest);

impl Stored for PyForest {
    const KIND: &'static str = "forest";
    const VERSION: u32 = 1;
}

#[pymethods]
impl PyForest {
    /// Decodes the bytes of a pickled forest.
    #[new]
    fn new(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        workers::run_interruptible(py, None, || Self::from_bytes(stored))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        Ok((py.detach(|| self.to_bytes()).map_err(to_value_error)?,))
    }

    #[staticmethod]
    fn fit(
        x: PyReadonlyArray2<'_, f32>,
        labels: PyVector<'_, f32>,
        weights: Option<PyVector<'_, f32>>,
        settings: PyForestSettings,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (py, params, x) = (x.py(), settings.into_params(), x.as_array());
        let (labels, weights) =
            (copy_vector(&labels)?, weights.as_ref().map(copy_vector).transpose()?);
        workers::run_interruptible(py, threads, || -> Result<_, ForestError> {
            params.check()?;
            let data = Binned::new(x)?;
            let fit = params.fit_binned_with(
                &data,
                &labels,
                weights.as_deref(),
                &interrupt::unwind_if_requested,
            );
            Ok(Self(fit?.into_forest()))
        })
    }

    fn predict<'py>(
        &self,
        x: PyReadonlyArray2<'py, f32>,
        threads: Option<usize>,
    ) -> PyResult<PyVector<'py, f32>> {
        let (py, x) = (x.py(), x.as_array());
        Ok(workers::run_interruptible(py, threads, || self.0.predict(x))?.into_pyarray(py))
    }

    fn importance<'py>(&self, py: Python<'py>) -> PyVector<'py, f64> {
        self.0.impurity_importance().to_vec().into_pyarray(py)
    }
}
