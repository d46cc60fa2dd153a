//! The errors of a study that has no variant in common with its genotypes or its LD.

use std::path::Path;

use locuskit_core_types::{MAX_BUILD_OFFSET, Region, Variant, VariantMismatch};

use crate::error::{Error, FileExamples, Result};
use crate::plan::LoadPlan;
use crate::regions::format_region;
use crate::statistics::LdSource;
use crate::unaligned::{OpenGenotypes, SpooledStudy};

/// The maximum number of a list's variants that are kept to diagnose a mismatch.
pub(crate) const MAX_SAMPLED_VARIANTS: usize = 100_000;

/// The file's variants in or near `region`, or else its first ones.
fn sample_genotyped_variants(file: &OpenGenotypes, region: Option<Region>) -> Result<Vec<Variant>> {
    if let Some(region) = region {
        let variants =
            file.source.read_first_variants(Some(&[region.widened(MAX_BUILD_OFFSET)]))?;
        if !variants.is_empty() {
            return Ok(variants);
        }
    }
    Ok(file.source.read_first_variants(None)?)
}

impl LoadPlan {
    /// The error of a study whose `statistics` are not in its LD. `ld_variants` are those that were
    /// loaded; a panel is read again, because only the region of the statistics was loaded.
    pub fn explain_disjoint_ld(
        &self,
        study: usize,
        statistics: &[Variant],
        ld_path: &Path,
        mut ld_variants: Vec<Variant>,
    ) -> Result<Error> {
        if let LdSource::Panel(index) = self.studies[study].ld_source {
            let site = statistics.first().filter(|variant| variant.has_position());
            let region = site.map(|v| Region { chrom: v.chrom.clone(), start: v.pos, end: v.pos });
            ld_variants = sample_genotyped_variants(&self.genotypes[index], region)?;
        }
        Ok(Error::NoSharedVariant {
            paths: [self.studies[study].path.clone(), ld_path.into()],
            mismatch: VariantMismatch::diagnose([statistics, &ld_variants]).into(),
        })
    }

    /// Fails if the genotype file with this index, of which no variant is in any locus, has a study
    /// given as phenotypes.
    pub fn reject_unused_genotypes(&self, file_index: usize) -> Result<()> {
        for (index, study) in self.studies.iter().enumerate() {
            let is_user = matches!(study.data, SpooledStudy::Individual(_))
                && study.ld_source == LdSource::Panel(file_index);
            let members = self.loci.iter().flat_map(|locus| &locus.members);
            let windows = members.filter(|m| is_user && m.study == index).flat_map(|m| &m.window);
            let Some(first) = windows.clone().next() else { continue };
            let file = &self.genotypes[file_index];
            let variants = sample_genotyped_variants(file, Some(first.clone()))?;
            return Err(Error::NoVariantInWindows {
                genotypes: FileExamples::new(&file.path, variants.iter().map(Variant::key)),
                phenotypes: FileExamples::new(&study.path, windows.map(format_region)),
            });
        }
        Ok(())
    }
}
