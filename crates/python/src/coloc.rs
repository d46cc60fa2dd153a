//! Colocalization of two traits. `rows` maps the second's variants to the first's indices.

use locuskit_coloc::Clpp;
use locuskit_coloc::arrays::{self, PairTest, TraitArrays, TraitPosition};
use locuskit_coloc::scale::EffectScale;
use locuskit_pipeline::coloc::{ColocMethod, Settings};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::posterior::{PyPosterior, PyVector, copy_vector, read_indexer};
use crate::workers::to_value_error;

/// An assumption about the scale of a trait's effects.
#[derive(Debug, thiserror::Error)]
enum ScaleWarning {
    #[error("{0} is taken to have sdy=1; give sdy, n or case_control")]
    Assumed(TraitPosition),
    #[error(
        "{0} is binary, but its standard errors are too small for log odds. Its effects are taken \
         as those of a linear model, and converted"
    )]
    Linear(TraitPosition),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyTrait<'py> {
    /// Beta, SE, z, p, MAF, n and the prior, each empty if unknown.
    columns: [PyReadonlyArray1<'py, f64>; 7],
    sdy: Option<f64>,
    case_control: bool,
    cases_and_controls: Option<(f64, f64)>,
}

impl PyTrait<'_> {
    fn as_arrays(&self) -> PyResult<TraitArrays<'_>> {
        let [beta, se, z, p, maf, n, weights] = self.columns.each_ref().map(|c| c.as_slice());
        Ok(TraitArrays {
            beta: beta?,
            se: se?,
            z: z?,
            p: p?,
            maf: maf?,
            n: n?,
            weights: weights?,
            sdy: self.sdy,
            case_control: self.case_control,
            cases_and_controls: self.cases_and_controls,
        })
    }
}

#[derive(IntoPyObject)]
pub struct PyPairTest<'py> {
    n_variants: usize,
    hypotheses: [f64; 5],
    p12_needed: f64,
    shared: PyVector<'py, f64>,
}

impl<'py> PyPairTest<'py> {
    fn new(py: Python<'py>, test: PairTest) -> Self {
        let PairTest { variant_count, hypotheses, p12_needed, variant_probabilities } = test;
        let shared = variant_probabilities.into_pyarray(py);
        Self { n_variants: variant_count, hypotheses, p12_needed, shared }
    }
}

#[derive(IntoPyObject)]
pub struct PyAbfResult<'py> {
    test: PyPairTest<'py>,
    /// For each trait, `scale` and `sdy` as in `loci.tsv`.
    scales: [(&'static str, Option<f64>); 2],
    warnings: Vec<String>,
}

fn create_coloc(method: ColocMethod, priors: [Option<f64>; 3]) -> PyResult<locuskit_coloc::Coloc> {
    let [p1, p2, p12] = priors;
    let settings = Settings { p1, p2, p12, ..Settings::default() };
    Ok(settings.to_comparer(method).map_err(to_value_error)?.coloc)
}

#[pyfunction]
pub fn coloc_abf<'py>(
    py: Python<'py>,
    traits: [PyTrait<'py>; 2],
    rows: PyVector<'py, i64>,
    priors: [Option<f64>; 3],
) -> PyResult<PyAbfResult<'py>> {
    let (traits, rows) = ([traits[0].as_arrays()?, traits[1].as_arrays()?], read_indexer(&rows)?);
    let coloc = create_coloc(ColocMethod::Abf, priors)?;
    let (test, scales) =
        py.detach(|| arrays::test_abf(&coloc, traits, &rows)).map_err(to_value_error)?;
    let warnings = ([TraitPosition::First, TraitPosition::Second].into_iter().zip(scales))
        .filter_map(|(position, scale)| match scale {
            EffectScale::Assumed => Some(ScaleWarning::Assumed(position).to_string()),
            EffectScale::LinearCaseControl(_) => Some(ScaleWarning::Linear(position).to_string()),
            _ => None,
        })
        .chain(test.hypotheses[4].is_nan().then(|| locuskit_coloc::pair::UNSHARED_LEAD.into()));
    Ok(PyAbfResult {
        test: PyPairTest::new(py, test),
        scales: scales.map(|scale| (scale.as_str(), scale.sd_y())),
        warnings: warnings.collect(),
    })
}

#[pyfunction]
pub fn coloc_signals<'py>(
    py: Python<'py>,
    fits: [PyPosterior<'py>; 2],
    rows: PyVector<'py, i64>,
    priors: [Option<f64>; 3],
) -> PyResult<Vec<([usize; 2], PyPairTest<'py>)>> {
    let (first, second) = (fits[0].to_posterior()?, fits[1].to_posterior()?);
    let (coloc, rows) = (create_coloc(ColocMethod::Susie, priors)?, read_indexer(&rows)?);
    let tests = py.detach(|| arrays::test_signals(&coloc, [&first, &second], &rows));
    let tests = tests.map_err(to_value_error)?.into_iter();
    Ok(tests.map(|(signals, test)| (signals, PyPairTest::new(py, test))).collect())
}

#[derive(IntoPyObject)]
pub struct PyClpp {
    /// The index in the first trait of the variant with the largest CLPP.
    variant: usize,
    max: f64,
    sum: f64,
    n_variants: usize,
}

#[pyfunction]
pub fn clpp(pips: [PyVector<'_, f64>; 2], rows: PyVector<'_, i64>) -> PyResult<Option<PyClpp>> {
    let (first, second) = (copy_vector(&pips[0])?, copy_vector(&pips[1])?);
    let rows = read_indexer::<usize>(&rows)?.into_iter().zip(second);
    let clpp = Clpp::from_pips(rows.filter_map(|(row, pip)| Some((row?, *first.get(row?)?, pip))));
    Ok(clpp.map(|Clpp { variant, max, sum, n_variants }| PyClpp { variant, max, sum, n_variants }))
}
