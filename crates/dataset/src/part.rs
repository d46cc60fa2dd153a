//! One part of a project in memory: its catalogue, its studies and its loci.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use locuskit_core_types::catalogue::find_index_range;
use locuskit_core_types::{GenotypeMatrix, Locus, Region, StudyInfo, Variant};
use locuskit_numeric::order::argmax;
use locuskit_runtime::RunLog;

use crate::individual::IndividualStudy;
use crate::loci::AlignedLocus;
use crate::regions::{GENOME_WIDE_Z, MATRIX_FLANK};
use crate::row_map::{RowMap, find_offsets};
use crate::skip_reason::StudySkipReason;
use crate::statistics::{LdSource, StatisticsStudy};
use crate::stored_matrix::StoredMatrix;

/// The maximum number of variants that a solver accepts at one locus.
pub(crate) const MAX_LOCUS_VARIANTS: usize = 200_000;

pub(crate) enum AlignedStudy {
    Individual(Arc<IndividualStudy>),
    Statistics(StatisticsStudy),
}

/// One genotype file's variants in a part.
pub(crate) struct AlignedGenotypes {
    pub path: PathBuf,
    pub matrix: GenotypeMatrix,
    /// Why the file was not read for this part; `matrix` is then empty.
    pub skip_reason: Option<StudySkipReason>,
    pub row_map: RowMap,
}

pub(crate) struct AlignedLdMatrix {
    pub path: PathBuf,
    pub matrix: StoredMatrix,
    /// Whether the z-scores show that `row_map` has the wrong orientation for many variants.
    pub has_wrong_signs: bool,
    pub row_map: RowMap,
}

/// Some or all of a project's loci, with samples joined by ID and alleles aligned.
pub struct AlignedPart {
    pub(crate) catalogue: Vec<Variant>,
    pub(crate) infos: Arc<[StudyInfo]>,
    pub(crate) studies: Vec<AlignedStudy>,
    pub(crate) genotypes: Vec<AlignedGenotypes>,
    pub(crate) matrices: Vec<AlignedLdMatrix>,
    pub(crate) loci: Vec<AlignedLocus>,
    pub(crate) log: RunLog,
}

impl AlignedPart {
    /// Every variant of every study, sorted by position, each with an ID.
    pub fn catalogue(&self) -> &[Variant] {
        &self.catalogue
    }

    /// The studies, in the project's order.
    pub fn studies(&self) -> &[StudyInfo] {
        &self.infos
    }

    /// The loci, by position.
    pub fn loci(&self) -> impl ExactSizeIterator<Item = &Locus> {
        self.loci.iter().map(|aligned| &aligned.locus)
    }

    /// The record of the options, the inputs and the dropped rows. A step extends a copy of it.
    pub fn log(&self) -> &RunLog {
        &self.log
    }

    /// The studies given as statistics, each with its index among all studies.
    pub(crate) fn iter_statistics(&self) -> impl Iterator<Item = (usize, &StatisticsStudy)> {
        self.studies.iter().enumerate().filter_map(|(index, study)| match study {
            AlignedStudy::Statistics(statistics) => Some((index, statistics)),
            AlignedStudy::Individual(_) => None,
        })
    }

    /// The path and the variants of a source of LD.
    pub(crate) fn get_ld_file(&self, source: LdSource) -> Option<(&Path, &RowMap)> {
        match source {
            LdSource::None => None,
            LdSource::Panel(i) => Some((&self.genotypes[i].path, &self.genotypes[i].row_map)),
            LdSource::Matrix(i) => Some((&self.matrices[i].path, &self.matrices[i].row_map)),
        }
    }

    /// The locus of an LD matrix: the range of its variants, extended to a significant variant just
    /// outside it that is stronger than all inside, so that a fit accounts for that variant.
    pub(crate) fn find_matrix_span(&self, matrix: usize) -> Range<u32> {
        let inner = self.matrices[matrix].row_map.span();
        let (Some(first), Some(last)) = (inner.clone().next(), inner.clone().next_back()) else {
            return inner;
        };
        let [first, last] = [first, last].map(|index| &self.catalogue[index as usize]);
        let region = Region { chrom: first.chrom.clone(), start: first.pos, end: last.pos };
        let (outer, mut span) =
            (find_index_range(&self.catalogue, &region.widened(MATRIX_FLANK)), inner.clone());
        let studies =
            self.iter_statistics().filter(|(_, study)| study.ld_source == LdSource::Matrix(matrix));
        for (_, study) in studies.filter(|_| first.has_position() && first.chrom == last.chrom) {
            let row_map = &study.phenotypes[0];
            let entries = row_map.find_entries(&outer);
            let get_abs_z = |entry: usize| study.table.z(row_map.rows[entry].index as usize).abs();
            if let Some(lead) =
                argmax(entries.clone().map(get_abs_z)).map(|offset| entries.start + offset)
                && get_abs_z(lead) > GENOME_WIDE_Z
                && let index = row_map.indices[lead]
                && self.matrices.iter().all(|matrix| !matrix.row_map.span().contains(&index))
            {
                span = span.start.min(index)..span.end.max(index + 1);
            }
        }
        span
    }

    /// The catalogue indices of the variants that a solver can use in some study, or that two
    /// studies can be compared on.
    pub(crate) fn find_usable_variants(&self, locus: &AlignedLocus) -> Vec<u32> {
        // A study adds the full weight to a variant, or half if its LD lacks the variant.
        const FULL_WEIGHT: u8 = 2;
        let mut weights = vec![0_u8; locus.span.len()];
        let mut add_weight = |index: u32, weight: u8| {
            let total = &mut weights[(index - locus.span.start) as usize];
            *total = total.saturating_add(weight);
        };
        for member in &locus.members {
            let (row_map, ld_file) = match &self.studies[member.study] {
                AlignedStudy::Individual(study) => {
                    (&self.genotypes[study.file_index].row_map, None)
                }
                AlignedStudy::Statistics(study) => {
                    (&study.phenotypes[member.phenotype], self.get_ld_file(study.ld_source))
                }
            };
            let entries = row_map.find_entries(&member.span);
            let indices = &row_map.indices[entries.clone()];
            let Some((_, ld)) = ld_file else {
                for &index in indices {
                    add_weight(index, FULL_WEIGHT);
                }
                continue;
            };
            let ld_indices = &ld.indices[ld.find_entries(&member.span)];
            let ld_offsets = find_offsets(indices, ld_indices);
            let is_significant = |row| matches!(&self.studies[member.study], AlignedStudy::Statistics(study) if study.table.z(row).abs() > GENOME_WIDE_Z);
            for ((&index, row), ld_offset) in
                indices.iter().zip(&row_map.rows[entries]).zip(ld_offsets)
            {
                let is_candidate = ld_offset.is_some() || is_significant(row.index as usize);
                add_weight(index, if is_candidate { FULL_WEIGHT } else { FULL_WEIGHT / 2 });
            }
            // The study's untyped variants are candidates for its signals.
            if !indices.is_empty() {
                for &index in ld_indices {
                    add_weight(index, FULL_WEIGHT);
                }
            }
        }
        (locus.span.clone().zip(weights))
            .filter_map(|(index, weight)| (weight >= FULL_WEIGHT).then_some(index))
            .collect()
    }

    /// The size limit that a study exceeds at a locus of `variant_count` usable variants, if any.
    pub(crate) fn find_exceeded_limit(
        &self,
        study: usize,
        variant_count: usize,
    ) -> Option<StudySkipReason> {
        let file_index = match &self.studies[study] {
            AlignedStudy::Individual(study) => Some(study.file_index),
            AlignedStudy::Statistics(study) => match study.ld_source {
                LdSource::Panel(file_index) => Some(file_index),
                LdSource::None | LdSource::Matrix(_) => None,
            },
        };
        let limit = MAX_LOCUS_VARIANTS;
        file_index.and_then(|index| self.genotypes[index].skip_reason.clone()).or_else(|| {
            (variant_count > limit)
                .then_some(StudySkipReason::TooManyVariants { variant_count, limit })
        })
    }
}
