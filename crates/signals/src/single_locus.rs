//! One locus against a large file of statistics, of which only the nearby rows are read.

use std::path::Path;

use locuskit_core_types::Region;
use locuskit_dataset::align::VariantSource;
use locuskit_dataset::regions::{MAX_SINGLE_LOCUS_BASES, compute_bounding_region};
use locuskit_io::columns::ColumnMap;
use locuskit_io::kind::has_phenotype_column;
use locuskit_io::sumstats::ReadOptions;
use locuskit_runtime::RunLog;

use crate::Result;
use crate::spooled::{is_large_file, list_with_aliases};
use crate::trait_file::TraitFile;

/// The bases that are read on each side of the locus from a file of QTLs. It exceeds the width of
/// a cis window, so a phenotype that overlaps the locus is read whole.
const QTL_FLANK: u32 = 2_500_000;
/// A GWAS's signals are listed if they are within this many bases of the locus.
const SIGNAL_FLANK: u32 = 1_000_000;

impl TraitFile {
    /// The region of its variants, if all have positions and they are one locus.
    pub fn find_single_locus(&self) -> Option<Region> {
        let variants = Vec::from_iter((0..self.len()).map(|row| self.variant(row)));
        compute_bounding_region(variants.iter().map(|v| (v.chrom.as_str(), v.pos)))
            .filter(|region| region.end - region.start <= MAX_SINGLE_LOCUS_BASES)
    }

    /// Reads a table of statistics: if it is large, only the rows near `locus`. `name` is the
    /// study's, unless the file names its studies.
    pub fn read_statistics_near(
        (path, name): (&Path, &str),
        columns: ColumnMap,
        locus: Option<&Region>,
        log: &mut RunLog,
    ) -> Result<Self> {
        let locus = locus.filter(|_| is_large_file(path));
        let mut regions = None;
        if let Some(locus) = locus {
            // With this flank a GWAS is still wider than one locus, and is divided as if whole.
            let has_qtls = has_phenotype_column(path, &columns)?;
            let flank = if has_qtls { QTL_FLANK } else { MAX_SINGLE_LOCUS_BASES };
            regions = Some(list_with_aliases(&[locus.widened(flank)]));
        }
        let options =
            ReadOptions { columns, regions, allow_ambiguous_alleles: true, ..Default::default() };
        let signal_range = locus.map(|locus| locus.widened(SIGNAL_FLANK)).map(|r| r.start..=r.end);
        Ok(Self { signal_range, ..Self::read_statistics(path, name, &options, log)? })
    }
}
