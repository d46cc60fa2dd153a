//! Reads one input in the form that a method needs.

use std::path::Path;

use locuskit_core_types::Region;
use locuskit_io::Tally;
use locuskit_io::kind::TableKind;
use locuskit_io::sumstats::ColumnMap;
use locuskit_results::{FineMapped, ResultsReader};
use locuskit_runtime::RunLog;
use locuskit_signals::TraitFile;

use super::job::ColocMethod;
use crate::Result;
use crate::error::ColocError;

/// Reads a table or a results directory. `name` is the study's, unless the file names its studies.
/// A method for fits takes statistics only if it is to `fit_statistics` without LD. Of a large
/// table of statistics, only the rows near `locus` are read.
pub(super) fn read_input(
    (path, name): (&Path, &str),
    (method, fit_statistics): (ColocMethod, bool),
    columns: ColumnMap,
    locus: Option<&Region>,
    log: &mut RunLog,
) -> Result<TraitFile> {
    if FineMapped::is_at(path) {
        log.record_input(&path.join("run.json"), &Tally::default())?;
        ResultsReader::open(path)?.record_build(log)?;
        return Ok(TraitFile::read_results(path, path, method.uses_pips())?);
    }
    let error = match (method, TableKind::from_path_with_columns(path, &columns)?) {
        (ColocMethod::Abf, TableKind::Pips) => ColocError::PipsWithAbf { path: path.into() },
        (ColocMethod::Abf, TableKind::LogBayesFactors) => {
            ColocError::SignalsWithAbf { path: path.into() }
        }
        (_, kind)
            if method == ColocMethod::Abf || kind == TableKind::Statistics && fit_statistics =>
        {
            return Ok(TraitFile::read_statistics_near((path, name), columns, locus, log)?);
        }
        (_, TableKind::Statistics) => ColocError::NotFineMapped { path: path.into() },
        (ColocMethod::Susie, TableKind::Pips) => ColocError::PipsWithSusie { path: path.into() },
        _ => return Ok(TraitFile::read_published(path, name, method.uses_pips(), &columns, log)?),
    };
    Err(error.into())
}
