//! One study's phenotypes in a batch of loci, with their genotypes, for association tests.

use std::ops::Range;

use locuskit_core_types::{Locus, Variant};
use locuskit_kernels::{GenotypeWindow, Genotypes, VariantLink};

use crate::batch::PackedGenotypes;
use crate::error::{Error, Result};
use crate::individual::IndividualStudy;
use crate::loci::{AlignedLocus, LocusMember};
use crate::part::{AlignedPart, AlignedStudy};
use crate::row_map::to_alt_frequency;
use crate::skip_reason::StudySkipReason;

/// One study's phenotypes at consecutive loci, whose windows share packed genotypes.
pub struct StudyBatch<'a> {
    /// The phenotypes, by position.
    pub phenotypes: Vec<BatchPhenotype<'a>>,
    part: &'a AlignedPart,
    study: &'a IndividualStudy,
    packed: PackedGenotypes,
}

/// A phenotype of a [`StudyBatch`].
pub struct BatchPhenotype<'a> {
    /// Its locus.
    pub locus: &'a Locus,
    /// The locus's index among the job's loci.
    pub number: usize,
    /// The name of its group; the locus's ID if it has none.
    pub group: &'a str,
    member: &'a LocusMember,
}

/// A phenotype's values, and the genotypes of its window.
pub struct PhenotypeWindow<'a> {
    /// The genotypes, which count the allele that their file counts.
    pub genotypes: GenotypeWindow<'a>,
    /// A value for each sample of `genotypes`.
    pub values: &'a [f64],
    /// For each of the study's samples, whether it has a value; `None` if all do.
    pub is_observed: Option<Vec<bool>>,
    /// Whether the study declares its phenotypes to be cases and controls.
    pub is_case_control: bool,
    catalogue: &'a [Variant],
    indices: &'a [u32],
    links: &'a [VariantLink],
}

impl<'a> PhenotypeWindow<'a> {
    /// The variant at `offset` in the window.
    pub fn get_variant(&self, offset: usize) -> &'a Variant {
        &self.catalogue[self.indices[offset] as usize]
    }

    /// The factor, ±1, that makes an effect of that variant count ALT.
    pub fn get_sign(&self, offset: usize) -> f64 {
        self.links[offset].sign().into()
    }

    /// Each variant's ALT frequency.
    pub fn compute_frequencies(&self) -> Vec<f64> {
        let means = self.genotypes.means().into_iter().zip(self.links);
        means.map(|(mean, &link)| to_alt_frequency(mean / 2.0, link)).collect()
    }
}

impl<'a> StudyBatch<'a> {
    /// `None` if the study is given as statistics, or has none of `loci`.
    pub(crate) fn new(
        part: &'a AlignedPart,
        loci: impl Iterator<Item = &'a AlignedLocus>,
        study_index: usize,
    ) -> Result<Option<Self>> {
        let AlignedStudy::Individual(study) = &part.studies[study_index] else { return Ok(None) };
        let phenotypes = Vec::from_iter(loci.filter_map(|aligned| {
            let member = aligned.members.iter().find(|member| member.study == study_index)?;
            let group = study.groups[member.phenotype].as_ref().unwrap_or(&aligned.locus.id);
            Some(BatchPhenotype { locus: &aligned.locus, number: aligned.number, group, member })
        }));
        let spans = phenotypes.iter().map(|phenotype| phenotype.member.span.clone());
        let Some(span) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            return Ok(None);
        };
        let file = &part.genotypes[study.file_index];
        let packed = PackedGenotypes::new(file, &span, study.samples.clone())
            .map_err(|source| Error::InvalidGenotypes { path: file.path.clone(), source })?;
        Ok(Some(Self { phenotypes, part, study, packed }))
    }

    /// The genotypes that the windows of the phenotypes without missing values are part of.
    pub fn genotypes(&self) -> &Genotypes {
        &self.packed.genotypes
    }

    /// The range of [`genotypes`](Self::genotypes) that is a phenotype's window.
    pub fn locate_window(&self, phenotype: &BatchPhenotype<'_>) -> Range<usize> {
        let row_map = &self.part.genotypes[self.study.file_index].row_map;
        let entries = row_map.find_entries(&phenotype.member.span);
        if entries.is_empty() { 0..0 } else { self.packed.get_window(&entries).locate().1 }
    }

    /// Whether no other phenotype of the study is in this one's group.
    pub fn is_single(&self, phenotype: &BatchPhenotype<'_>) -> bool {
        let has_group = self.study.groups[phenotype.member.phenotype].is_some();
        self.study.group_sizes.get(phenotype.group).is_none_or(|&size| size <= has_group.into())
    }

    /// Runs `work` on one of `phenotypes`, unless there is a reason why it cannot be tested.
    pub fn with_window<T>(
        &self,
        BatchPhenotype { member, .. }: &BatchPhenotype<'_>,
        work: impl FnOnce(&PhenotypeWindow<'_>) -> T,
    ) -> Result<Result<T, StudySkipReason>> {
        let file = &self.part.genotypes[self.study.file_index];
        let entries = file.row_map.find_entries(&member.span);
        let phenotype = self.study.load_phenotype(member.phenotype)?;
        Ok(phenotype.and_then(|phenotype| {
            if entries.is_empty() {
                return Err(file.skip_reason.clone().unwrap_or(StudySkipReason::NoVariants));
            }
            let is_observed = phenotype.subset.as_ref().map(|subset| {
                let columns = self.study.samples.columns.iter();
                columns.map(|column| subset.columns.binary_search(column).is_ok()).collect()
            });
            let pack = |samples| PackedGenotypes::new(file, &member.span, samples);
            let subset = phenotype.subset.map(pack).transpose()?;
            Ok(work(&PhenotypeWindow {
                genotypes: subset.as_ref().unwrap_or(&self.packed).get_window(&entries),
                values: &phenotype.values,
                is_observed,
                is_case_control: self.part.infos[member.study].case_control == Some(true),
                catalogue: &self.part.catalogue,
                indices: &file.row_map.indices[entries.clone()],
                links: &file.row_map.rows[entries],
            }))
        }))
    }
}
