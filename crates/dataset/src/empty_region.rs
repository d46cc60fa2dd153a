//! The error of statistics that have no row in the region of their LD matrix.

use std::path::Path;

use locuskit_core_types::{MAX_BUILD_OFFSET, Variant, VariantMismatch};
use locuskit_io::sumstats::{self, ReadOptions};

use crate::error::Error;

/// The number of a file's first variants that stand for it, if it has none near the region.
const FIRST_VARIANT_COUNT: usize = 1_000;

/// Replaces the `error` of statistics that have no row in the region of their LD matrix with one
/// that shows variants of both files.
pub(crate) fn explain_empty_region(
    error: Error,
    options: &ReadOptions,
    ld_path: &Path,
    labels: &[Variant],
) -> Error {
    let Error::NoRowInRegion { path, region } = &error else { return error };
    // A pipe cannot be read again.
    let unfiltered = ReadOptions { regions: None, ..options.clone() };
    let Some(Ok(table)) = path.is_file().then(|| sumstats::read(path, &unfiltered)) else {
        return error;
    };
    let (nearby, all_variants) =
        (region.widened(MAX_BUILD_OFFSET), (0..table.len()).map(|row| table.variant(row)));
    let mut variants =
        Vec::from_iter(all_variants.clone().filter(|v| nearby.contains(&v.chrom, v.pos)));
    if variants.is_empty() {
        variants.extend(all_variants.take(FIRST_VARIANT_COUNT));
    }
    Error::NoSharedVariant {
        paths: [path.clone(), ld_path.into()],
        mismatch: VariantMismatch::diagnose([&variants, labels]).into(),
    }
}
