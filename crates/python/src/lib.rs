//! The native module of the locuskit Python package.
//!
//! It takes plain, aligned arrays and passes them on. Labels, data frames and documentation are in
//! `python/locuskit`, and this module's types in `python/_locuskit/native.pyi`.

mod coloc;
mod fits;
mod forest;
mod plot;
mod posterior;
mod table;
mod workers;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use locuskit_pipeline::arrays;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::table::{FrameColumn, read_columns};

/// Runs the command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    u8::from(py.detach(|| locuskit_cli::main(arguments)) != ExitCode::SUCCESS)
}

/// Each column of a table: numbers, or distinct texts and each row's index among them.
#[pyfunction]
fn read_table(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyDict>> {
    let columns = PyDict::new(py);
    for (name, column) in workers::run_interruptible(py, None, || read_columns(&path))? {
        let column = match column {
            FrameColumn::Numbers(values) => values.into_pyarray(py).into_any(),
            FrameColumn::Text { values, codes } => {
                (values, codes.into_pyarray(py)).into_bound_py_any(py)?
            }
        };
        columns.set_item(name, column)?;
    }
    Ok(columns)
}

/// Counts as variants × samples, the samples, a tuple for each variant, and the warnings.
#[pyfunction]
fn read_genotypes<'py>(
    py: Python<'py>,
    path: PathBuf,
    region: Option<&str>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let table = workers::run_interruptible(py, threads, || arrays::read_genotypes(&path, region))?;
    let variants = table.variants.iter();
    let variants = variants.map(|v| (&*v.id, v.chrom.as_str(), v.pos, &*v.reference, &*v.alt));
    let warnings = workers::format_warnings(&table.warnings);
    (table.counts.into_pyarray(py), table.samples, Vec::from_iter(variants), warnings)
        .into_bound_py_any(py)
}

#[pymodule]
mod native {
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use super::coloc::{clpp, coloc_abf, coloc_signals};
    #[pymodule_export]
    use super::fits::{cafeh, finemap, reweight};
    #[pymodule_export]
    use super::forest::PyForest;
    #[pymodule_export]
    use super::plot::plot;
    #[pymodule_export]
    use super::{main, read_genotypes, read_table};
}
