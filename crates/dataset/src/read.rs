//! Reading single input files, and recording them in the run log.

use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::Variant;
use locuskit_io::Warning;
use locuskit_io::columns::ColumnMap;
use locuskit_io::pairs::{self, Pairs};
use locuskit_io::spool::Spool;
use locuskit_io::sumstats::{self, CountedAllele, ReadOptions, SpooledSumstats, Sumstats};
use locuskit_runtime::RunLog;
use rustc_hash::FxHashSet;

use crate::builds::record_statistics_build;
use crate::error::{Error, Result};
use crate::regions::SUGGESTIVE_Z;
use crate::warning::record_reader_notes;

/// Reads a file of association statistics, and records its checksum, its dropped rows and its
/// reader's warnings in `log`. It is an error if no usable row matches `options`, or if the file seems
/// to have a column of phenotypes that is not read.
pub fn read_statistics(path: &Path, options: &ReadOptions, log: &mut RunLog) -> Result<Sumstats> {
    let table = sumstats::read(path, options)?;
    record_statistics(path, &table, table.len(), options, log)?;
    Ok(table)
}

/// As [`read_statistics`], into `spool`. It is not an error if no row is in `options.regions`.
pub fn read_spooled_statistics(
    path: &Path,
    options: &ReadOptions,
    spool: Arc<Spool>,
    log: &mut RunLog,
) -> Result<SpooledSumstats> {
    let file = SpooledSumstats::read(path, options, SUGGESTIVE_Z, spool)?;
    match file.extents.iter().map(|extent| extent.row_count).sum() {
        0 if options.regions.is_some() => log.record_input(path, &file.sample.dropped)?,
        row_count => record_statistics(path, &file.sample, row_count, options, log)?,
    }
    Ok(file)
}

/// Whether the effects in `table` have signs, and it shows which allele they count.
pub fn names_effect_allele(table: &Sumstats) -> bool {
    table.signed && matches!(table.effect_allele, CountedAllele::Column(_) | CountedAllele::InId)
}

/// The recording step of [`read_statistics`]. For a spooled file, `table` has only some of the
/// `row_count` usable rows.
pub(crate) fn record_statistics(
    path: &Path,
    table: &Sumstats,
    row_count: usize,
    options: &ReadOptions,
    log: &mut RunLog,
) -> Result<()> {
    let mut notes = table.description.warnings.iter();
    if let Some(note) = notes.find(|note| matches!(note, Warning::UngroupedRows { .. })) {
        return Err(Error::UnresolvedNote { path: path.into(), note: note.clone() });
    }
    log.record_input(path, &table.dropped)?;
    record_reader_notes(path, &table.description.warnings, log);
    if row_count > 0 {
        return record_statistics_build(path, table, log);
    }
    let path = path.into();
    Err(match (&options.phenotypes, options.regions.as_deref()) {
        (Some(ids), _) => Error::NoRowForPhenotypes { path, phenotypes: ids.clone() },
        (None, Some([region, ..])) => Error::NoRowInRegion { path, region: region.clone() },
        (None, _) => Error::NoUsableRow { path },
    })
}

/// Reads a list of tested variants, and records it in `log`. Returns those that have a position,
/// each once, in unspecified order.
pub fn read_tested_variants(path: &Path, log: &mut RunLog) -> Result<Vec<Variant>> {
    let mut distinct = FxHashSet::default();
    let dropped = pairs::scan(path, &ColumnMap::default(), Ok, |pairs: Pairs| {
        distinct.extend(pairs.variants.into_iter().filter(Variant::has_position));
        Ok(())
    })?;
    log.record_input(path, &dropped)?;
    if distinct.is_empty() {
        return Err(Error::NoPositions { path: path.into() });
    }
    Ok(Vec::from_iter(distinct))
}
