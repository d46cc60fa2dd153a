//! Studies, genotype files and LD matrices as they are read, before alleles are aligned.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use locuskit_core_types::{Region, Variant};
use locuskit_io::Tally;
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::ld::{LdTable, parse_allele_suffix};
use locuskit_io::project::StudySpec;
use locuskit_io::sumstats::{Extent, SpooledSumstats, Sumstats};
use locuskit_kernels::LdMatrix;
use locuskit_runtime::RunLog;
use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::individual::IndividualStudy;
use crate::regions::compute_bounding_region;
use crate::statistics::LdSource;
use crate::stored_matrix::StoredMatrix;
use crate::warning::record_reader_notes;

/// One study's values, which are in the spool.
pub(crate) enum SpooledStudy {
    Individual(Arc<IndividualStudy>),
    /// The studies of one file share it.
    Statistics {
        file: Arc<SpooledSumstats>,
        index_in_file: usize,
    },
}

pub(crate) struct UnalignedStudy {
    pub spec: StudySpec,
    pub path: PathBuf,
    /// For a study given as phenotypes, its own genotypes.
    pub ld_source: LdSource,
    pub data: SpooledStudy,
}

impl UnalignedStudy {
    /// The extent of each phenotype of a study given as statistics; a GWAS has one.
    pub fn extents(&self) -> &[Extent] {
        let SpooledStudy::Statistics { file, index_in_file } = &self.data else { return &[] };
        let [start, end] = [*index_in_file, index_in_file + 1]
            .map(|study| file.extents.partition_point(|extent| extent.study < study));
        &file.extents[start..end]
    }
}

/// A genotype file that is open, but not yet read.
pub(crate) struct OpenGenotypes {
    pub path: PathBuf,
    pub source: GenotypeSource,
}

/// An LD matrix whose variants are known.
pub(crate) struct UnalignedLdMatrix {
    pub path: PathBuf,
    pub is_labelled: bool,
    pub matrix: StoredMatrix,
    /// The variants whose correlations are defined.
    pub variants: Vec<Variant>,
    /// Each one's row of the matrix.
    pub rows: Vec<usize>,
}

impl UnalignedLdMatrix {
    /// A matrix without labels is in the order of `statistics`.
    pub fn new(
        path: &Path,
        mut table: LdTable,
        statistics: &Sumstats,
        log: &mut RunLog,
    ) -> Result<Self> {
        record_reader_notes(path, &table.warnings, log);
        let labels = table.variants.take();
        let is_labelled = labels.is_some();
        let mut labelled_rows: Vec<(Variant, usize)> = match labels {
            Some(labels) => resolve_labels(labels, statistics).into_iter().zip(0..).collect(),
            None => infer_labels(path, table.r.nrows(), statistics)?,
        };
        let mut dropped = Tally::default();
        labelled_rows.retain(|(variant, row)| {
            let is_undefined = table.undefined.contains(row);
            if is_undefined {
                dropped.add("a variant with no correlations", || variant.label().into());
            }
            !is_undefined
        });
        log.record_input(path, &dropped)?;
        let (variants, rows) = labelled_rows.into_iter().unzip();
        let matrix = LdMatrix::new(table.r)
            .map_err(|source| Error::InvalidLdMatrix { path: path.into(), source })?;
        let matrix = StoredMatrix::Resident(matrix.into());
        Ok(Self { path: path.into(), is_labelled, matrix, variants, rows })
    }
}

/// The region that `variants` span, if they all have positions on one chromosome.
pub(crate) fn compute_variant_region(variants: &[Variant]) -> Option<Region> {
    compute_bounding_region(variants.iter().map(|variant| (variant.chrom.as_str(), variant.pos)))
}

/// Splits labels such as `rs1_C_T` into an ID and alleles, except those that are IDs of `statistics`.
fn resolve_labels(mut labels: Vec<Variant>, statistics: &Sumstats) -> Vec<Variant> {
    let ids = LazyCell::new(|| {
        FxHashSet::from_iter((0..statistics.len()).map(|row| statistics.variant(row).id))
    });
    for label in &mut labels {
        if let Some(variant) = parse_allele_suffix(&label.id)
            && !ids.contains(&label.id)
        {
            // The chromosome has been renamed to the project's convention.
            *label = Variant { chrom: std::mem::take(&mut label.chrom), ..variant };
        }
    }
    labels
}

/// The variants of an unlabelled matrix, each with its row. The matrix has a row for each row of
/// the statistics file, dropped ones included, or else for each distinct variant of that file.
fn infer_labels(
    path: &Path,
    variant_count: usize,
    statistics: &Sumstats,
) -> Result<Vec<(Variant, usize)>> {
    let variants = (0..statistics.len()).map(|row| statistics.variant(row));
    let row_count = statistics.n_file_rows();
    if row_count == variant_count {
        return Ok(variants.zip(statistics.file_rows()).collect());
    }
    let mut seen = FxHashSet::default();
    let distinct: Vec<_> =
        variants.filter(|variant| seen.insert(variant.clone())).zip(0..).collect();
    if distinct.len() == variant_count {
        return Ok(distinct);
    }
    Err(Error::UnlabelledMatrixSize { path: path.into(), variant_count, row_count })
}
