//! A study given as association statistics.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use locuskit_core_types::{LeftOut, Variant};
use locuskit_io::sumstats::Sumstats;
use locuskit_kernels::LdOrigin;
use locuskit_kernels::noise_model::compute_median_sample_size;
use locuskit_numeric::order::argmax;

use crate::align::{VariantSource, is_new_position};
use crate::locus_data::StudyData;
use crate::regions::GENOME_WIDE_Z;
use crate::row_map::{RowMap, find_offsets, to_alt_frequency};

/// The source of a study's LD, as an index into the project's genotype files or LD matrices.
///
/// The variants' names are part of journal fingerprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) enum LdSource {
    None,
    Panel(usize),
    Matrix(usize),
}

/// Selected rows of a statistics file, as an input of allele alignment.
pub(crate) struct StatisticsRows<'a> {
    pub path: &'a Path,
    pub table: &'a Sumstats,
    pub rows: &'a [usize],
    /// The position up to which an earlier part of the job has counted the rows.
    pub last_counted_pos: u32,
}

impl VariantSource for StatisticsRows<'_> {
    fn path(&self) -> &Path {
        self.path
    }

    fn len(&self) -> usize {
        self.rows.len()
    }

    fn variant(&self, index: usize) -> Cow<'_, Variant> {
        Cow::Owned(self.table.variant(self.rows[index]))
    }

    fn frequency(&self, index: usize) -> f64 {
        self.table.frequency(self.rows[index])
    }

    fn statistics(&self) -> Option<&Sumstats> {
        Some(self.table)
    }

    fn is_reference_known(&self) -> bool {
        self.table.reference_known
    }

    fn needs_signs(&self) -> bool {
        false
    }

    fn is_counted(&self, index: usize) -> bool {
        let (_, pos) = self.table.position(self.rows[index]);
        is_new_position(pos, self.last_counted_pos)
    }
}

/// A study's statistics in one part, aligned to its catalogue.
pub(crate) struct StatisticsStudy {
    pub table: Box<Sumstats>,
    /// Each phenotype's rows of the table; a GWAS has one phenotype.
    pub phenotypes: Vec<RowMap>,
    /// The rows, ascending, of the A/T and C/G SNPs whose strand is unknown.
    pub unoriented: Vec<usize>,
    pub ld_source: LdSource,
    pub n: Option<f64>,
    pub ld_samples: Option<usize>,
    pub ld_in_sample: bool,
}

impl StatisticsStudy {
    /// Copies one phenotype's statistics in `span` to `study`, whose variants are `indices`, with
    /// effects counting ALT. Returns each variant's sample size.
    pub fn copy_marginals(
        &self,
        study: &mut StudyData<'_>,
        phenotype: usize,
        span: &Range<u32>,
        indices: &[u32],
    ) -> Vec<f64> {
        let row_map = &self.phenotypes[phenotype];
        let entries = row_map.find_entries(span);
        let offsets = find_offsets(indices, &row_map.indices[entries.clone()]);
        let mut sample_sizes = vec![f64::NAN; indices.len()];
        for (j, offset) in offsets.into_iter().enumerate() {
            let Some(offset) = offset else { continue };
            let link = row_map.rows[entries.start + offset];
            let row = link.index as usize;
            let sign = if self.table.signed { f64::from(link.sign()) } else { 1.0 };
            if self.unoriented.binary_search(&row).is_ok() {
                study.z[j] = self.table.z(row).abs();
                study.unoriented.push(j);
            } else {
                study.beta[j] = sign * self.table.beta(row);
                study.z[j] = sign * self.table.z(row);
                study.frequency[j] = to_alt_frequency(self.table.frequency(row), link);
            }
            study.se[j] = self.table.se(row);
            study.maf[j] = self.table.maf(row);
            sample_sizes[j] = self.table.n(row);
            let quality = self.table.imputation_quality(row);
            if !quality.is_nan() {
                study.imputation_quality.resize(indices.len(), f64::NAN);
                study.imputation_quality[j] = quality;
            }
        }
        study.n = self.n.or_else(|| compute_median_sample_size(&sample_sizes)).filter(|&n| n > 2.0);
        sample_sizes
    }

    /// The variants of one phenotype in `span` that the solver does not get: those that are not in
    /// `indices`, or have no LD.
    pub fn find_left_out(
        &self,
        phenotype: usize,
        span: &Range<u32>,
        has_ld: &[bool],
        indices: &[u32],
    ) -> LeftOut {
        let row_map = &self.phenotypes[phenotype];
        let entries = row_map.find_entries(span);
        let (tested, rows) = (&row_map.indices[entries.clone()], &row_map.rows[entries]);
        let is_used: Vec<bool> = (find_offsets(tested, indices).iter())
            .map(|offset| offset.is_some_and(|j| has_ld[j]))
            .collect();
        let get_abs_z = |entry: usize| self.table.z(rows[entry].index as usize).abs();
        // Ties go to a variant that is used, and then to the last.
        let lead = argmax((0..tested.len()).rev().map(|entry| (get_abs_z(entry), is_used[entry])))
            .map(|from_end| tested.len() - 1 - from_end)
            .filter(|&entry| !is_used[entry] && get_abs_z(entry) > GENOME_WIDE_Z);
        LeftOut {
            count: is_used.iter().filter(|&&is_used| !is_used).count(),
            lead: lead.map(|entry| tested[entry]),
        }
    }

    /// Whether a z-score of one phenotype in `span` is only a lower bound.
    pub fn has_censored_z(&self, phenotype: usize, span: &Range<u32>) -> bool {
        let row_map = &self.phenotypes[phenotype];
        let rows = &row_map.rows[row_map.find_entries(span)];
        rows.iter().any(|row| self.table.is_z_censored(row.index as usize))
    }

    /// The LD is that of a reference panel unless it is declared to be in-sample.
    pub fn resolve_ld_origin(&self, panel_size: Option<usize>) -> LdOrigin {
        if self.ld_in_sample {
            LdOrigin::InSample
        } else {
            LdOrigin::Panel { samples: self.ld_samples.or(panel_size) }
        }
    }

    /// The catalogue index of each row, over all phenotypes.
    pub fn iter_indices(&self) -> impl Iterator<Item = u32> {
        self.phenotypes.iter().flat_map(|row_map| &row_map.indices).copied()
    }
}
