//! Recording the genome build of each kind of input.

use std::path::Path;

use locuskit_core_types::{BuildEvidence, Variant};
use locuskit_io::read_header_build;
use locuskit_io::sumstats::Sumstats;
use locuskit_runtime::RunLog;

use crate::error::Result;

/// A table without positions is matched by ID, so its build is not recorded.
pub(crate) fn record_statistics_build(
    path: &Path,
    table: &Sumstats,
    log: &mut RunLog,
) -> Result<()> {
    let Some(row) = (0..table.len()).find(|&row| table.position(row).1 > 0) else { return Ok(()) };
    let evidence = BuildEvidence::from_variant(&table.variant(row))
        .or_else(|| BuildEvidence::from_name(table.build.as_deref()?))
        .or(read_header_build(path)?);
    Ok(log.record_build(path, evidence)?)
}

/// For genotypes, or the labels of an LD matrix.
pub(crate) fn record_variant_build(
    path: &Path,
    variants: &[Variant],
    log: &mut RunLog,
) -> Result<()> {
    Ok(log.record_build(path, variants.first().and_then(BuildEvidence::from_variant))?)
}
