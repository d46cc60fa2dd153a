//! Checks that need every part of a project to have been aligned.

use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, StudyKind, Variant};
use locuskit_runtime::RunLog;

use crate::align::is_new_position;
use crate::duplicate_samples::{check_duplicate_samples, has_enough_variants};
use crate::duplicate_studies::find_duplicate_studies;
use crate::error::Result;
use crate::mismatch::MAX_SAMPLED_VARIANTS;
use crate::part::{AlignedPart, MAX_LOCUS_VARIANTS};
use crate::plan::LoadPlan;
use crate::statistics::{LdSource, StatisticsStudy};
use crate::warning::{DatasetWarning, DuplicateStudies};

/// What the parts added so far contain of one study.
#[derive(Default)]
struct StudyCoverage {
    has_loci: bool,
    has_rows: bool,
    overlaps_ld: bool,
    /// The last chromosome on which its samples were checked conclusively.
    checked_chrom: Option<Chrom>,
    has_duplicate_samples: bool,
    /// From the first part that has rows, for the error if no part overlaps the LD.
    unmatched: Option<UnmatchedVariants>,
}

struct UnmatchedVariants {
    statistics: Vec<Variant>,
    ld_path: PathBuf,
    ld: Vec<Variant>,
}

/// Accumulates the coverage of each study over the parts of a project.
pub(crate) struct ProjectValidator {
    studies: Vec<StudyCoverage>,
    /// For each genotype file.
    used_variant_counts: Vec<usize>,
    /// For each genotype file, whether any locus has variants, even too many to read.
    has_variants: Vec<bool>,
    locus_count: usize,
    pub duplicate_studies: Option<DuplicateStudies>,
}

impl ProjectValidator {
    pub fn new(plan: &LoadPlan) -> Self {
        let studies = plan.studies.iter().map(|_| StudyCoverage::default()).collect();
        let file_count = plan.genotypes.len();
        let (used_variant_counts, has_variants) = (vec![0; file_count], vec![false; file_count]);
        Self { studies, used_variant_counts, has_variants, locus_count: 0, duplicate_studies: None }
    }

    /// Adds the part that starts at the locus with index `first_locus`.
    pub fn add_part(
        &mut self,
        plan: &LoadPlan,
        part: &AlignedPart,
        first_locus: usize,
        log: &mut RunLog,
    ) -> Result<()> {
        self.check_duplicates(part, log)?;
        self.locus_count += part.loci.len();
        warn_of_oversized_loci(part, log);
        for member in part.loci.iter().flat_map(|locus| &locus.members) {
            self.studies[member.study].has_loci = true;
        }
        for (has_any, file) in self.has_variants.iter_mut().zip(&part.genotypes) {
            *has_any |= file.skip_reason.is_some() || !file.row_map.indices.is_empty();
        }
        let last_counted_pos = plan.find_last_covered_pos(first_locus);
        for (count, file) in self.used_variant_counts.iter_mut().zip(&part.genotypes) {
            let positions = file.row_map.indices.iter().map(|&j| part.catalogue[j as usize].pos);
            *count += positions.filter(|&pos| is_new_position(pos, last_counted_pos)).count();
        }
        for (index, study) in part.iter_statistics() {
            if study.iter_indices().next().is_none() {
                continue;
            }
            let (coverage, path) = (&mut self.studies[index], &plan.studies[index].path);
            if !std::mem::replace(&mut coverage.has_rows, true)
                && let Some(warning) = check_sample_sizes(path, study)
            {
                log.warn(warning);
            }
            let Some((ld_path, ld)) = part.get_ld_file(study.ld_source) else { continue };
            // Genotypes that were too large to read are not evidence of a mismatch.
            coverage.overlaps_ld |= part.find_exceeded_limit(index, 0).is_some()
                || study.iter_indices().any(|j| ld.indices.binary_search(&j).is_ok());
            if !coverage.overlaps_ld && coverage.unmatched.is_none() {
                let get_variant = |j: u32| part.catalogue[j as usize].clone();
                coverage.unmatched = Some(UnmatchedVariants {
                    statistics: (study.iter_indices().take(MAX_SAMPLED_VARIANTS))
                        .map(get_variant)
                        .collect(),
                    ld_path: ld_path.into(),
                    ld: ld.indices.iter().copied().map(get_variant).collect(),
                });
            }
        }
        Ok(())
    }

    /// Compares each study's samples on each chromosome, and the studies in each part that adds one.
    fn check_duplicates(&mut self, part: &AlignedPart, log: &mut RunLog) -> Result<()> {
        let chrom = part.catalogue.first().map(|variant| &variant.chrom);
        for (index, coverage) in self.studies.iter_mut().enumerate() {
            if coverage.checked_chrom.as_ref() == chrom {
                continue;
            }
            if let Some(duplicates) = check_duplicate_samples(part, index)?
                && !std::mem::replace(&mut coverage.has_duplicate_samples, true)
            {
                log.warn(DatasetWarning::DuplicateSamples(duplicates));
            }
            coverage.checked_chrom = chrom.filter(|_| has_enough_variants(part, index)).cloned();
        }
        let mut members = part.loci.iter().flat_map(|locus| &locus.members);
        if self.duplicate_studies.is_none()
            && members.any(|member| !self.studies[member.study].has_loci)
        {
            self.duplicate_studies = find_duplicate_studies(part)?;
            if let Some(studies) = self.duplicate_studies.clone() {
                log.warn(DatasetWarning::DuplicateStudies(studies));
            }
        }
        Ok(())
    }

    /// Fails if a study has no variant in common with its LD, and warns of a GWAS without loci.
    pub fn finish(self, plan: &LoadPlan, log: &mut RunLog) -> Result<()> {
        for (file, count) in plan.genotypes.iter().zip(self.used_variant_counts) {
            log.set_input_field(&file.path, "variants_used", count);
        }
        for (index, _) in self.has_variants.iter().enumerate().filter(|(_, has_any)| !**has_any) {
            plan.reject_unused_genotypes(index)?;
        }
        for (index, (coverage, info)) in self.studies.into_iter().zip(&*plan.infos).enumerate() {
            if !coverage.overlaps_ld
                && let Some(UnmatchedVariants { statistics, ld_path, ld }) = coverage.unmatched
            {
                return Err(plan.explain_disjoint_ld(index, &statistics, &ld_path, ld)?);
            }
            if info.kind == StudyKind::Gwas && !coverage.has_loci {
                let study = info.name.clone();
                log.warn(match self.locus_count {
                    0 => DatasetWarning::NoSignificantVariant { study },
                    _ => DatasetWarning::NoVariantInLoci { study },
                });
            }
        }
        Ok(())
    }
}

fn warn_of_oversized_loci(part: &AlignedPart, log: &mut RunLog) {
    for aligned in &part.loci {
        // The span's length bounds the number of usable variants, which is slower to compute.
        let may_exceed = aligned.span.len() > MAX_LOCUS_VARIANTS;
        let variant_count = if may_exceed { part.find_usable_variants(aligned).len() } else { 0 };
        let mut studies = aligned.members.iter().map(|member| member.study);
        if let Some(reason) =
            studies.find_map(|study| part.find_exceeded_limit(study, variant_count))
        {
            log.warn(DatasetWarning::LocusSkipped { locus: aligned.locus.id.clone(), reason });
        }
    }
}

/// A warning if the study's sample size is unknown.
fn check_sample_sizes(path: &Path, study: &StatisticsStudy) -> Option<DatasetWarning> {
    let mut rows = study.phenotypes.iter().flat_map(|phenotype| &phenotype.rows).peekable();
    let is_unknown = study.n.is_none()
        && rows.peek().is_some()
        && !rows.any(|row| study.table.n(row.index as usize) > 0.0);
    let path = path.into();
    if !study.table.signed {
        is_unknown.then_some(DatasetWarning::PValuesWithoutSampleSize { path })
    } else {
        (is_unknown && study.ld_source != LdSource::None)
            .then_some(DatasetWarning::MissingSampleSize { path })
    }
}
