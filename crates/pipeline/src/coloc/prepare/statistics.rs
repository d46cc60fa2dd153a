//! A trait's rows of a table of statistics, split into loci if it is wider than one.

use locuskit_coloc::evidence::{PreparedTrait, SkipReason, TraitEvidence};
use locuskit_coloc::statistics::TraitStatistics;
use locuskit_core_types::Region;
use locuskit_dataset::regions::{GENOME_WIDE_Z, MAX_SINGLE_LOCUS_BASES, clump_sites};
use locuskit_signals::FileTrait;

use super::{AlignedFile, SideContext, TraitVariant};
use crate::Result;

impl AlignedFile<'_> {
    pub(super) fn prepare_statistics(
        &self,
        source: &FileTrait,
        variants: &[TraitVariant],
    ) -> Result<Vec<PreparedTrait>> {
        let table = self.file.table().expect("statistics are read as a table");
        let SideContext { ref description, is_subject, ref prior, .. } = *self.context;
        let declaration = description.declare(table, source.rows[0] as usize);
        let gather_statistics = |variants: &[TraitVariant]| {
            description.gather_statistics(table, variants.iter().map(|v| source.rows[v.offset]))
        };
        let create_trait = |variants: &[TraitVariant], z: &[f64], evidence| {
            let lead = self.name_lead(source, variants, z.iter().map(|z| z.abs()));
            self.create_trait(source, variants, lead, evidence)
        };

        let whole = gather_statistics(variants);
        let skip =
            |reason| Ok(vec![create_trait(variants, &whole.z, TraitEvidence::Skipped(reason))]);
        // One incomplete locus among many is skipped; it is an error if it concerns the whole file.
        let is_whole_file = table.significant_only || self.file.traits.len() == 1;
        let scale = match whole.infer_scale(&declaration) {
            Ok(scale) => scale,
            Err(error) if error.is_incomplete_locus() && !is_whole_file => {
                return skip(error.into());
            }
            Err(source) => {
                return Err(
                    locuskit_signals::Error::Abf { path: self.file.path.clone(), source }.into()
                );
            }
        };
        let prepare_locus = |variants: &[TraitVariant], mut statistics: TraitStatistics| {
            if let Some(prior) = prior {
                let variants = Vec::from_iter(variants.iter().map(|v| self.get_variant(v).clone()));
                statistics.weights = prior.get_weights(&source.locus, &source.study, &variants)?;
            }
            let evidence = statistics.to_evidence(scale, &self.create_map(variants));
            Result::<_>::Ok(create_trait(variants, &statistics.z, TraitEvidence::Abf(evidence)))
        };
        let flank = is_subject.then_some(description.flank);
        let Some(loci) = flank.and_then(|flank| self.split_loci(variants, &whole.z, flank)) else {
            return Ok(vec![prepare_locus(variants, whole)?]);
        };
        if loci.is_empty() {
            return skip(SkipReason::NoSignificantVariant);
        }
        let prepare_split = |variants: &[TraitVariant]| {
            let mut prepared = prepare_locus(variants, gather_statistics(variants))?;
            if let Some(region) =
                self.format_region(variants).filter(|_| !source.locus.id.is_empty())
            {
                prepared.locus.id = format!("{}@{region}", source.locus.id);
            }
            Ok(prepared)
        };
        loci.into_iter().map(prepare_split).collect()
    }

    /// The loci of a trait that is wider than one: the region that its partners cover if that is
    /// one locus, and otherwise a window around each genome-wide significant lead variant.
    fn split_loci<'v>(
        &self,
        variants: &'v [TraitVariant],
        z: &[f64],
        flank: u32,
    ) -> Option<Vec<&'v [TraitVariant]>> {
        let is_one_locus = |region: &Region| region.end - region.start <= MAX_SINGLE_LOCUS_BASES;
        // Variants without a position sort first.
        let start = variants.partition_point(|variant| !self.get_variant(variant).has_position());
        let (variants, z) = (&variants[start..], &z[start..]);
        if variants.is_empty()
            || self.find_region(variants.iter()).is_some_and(|r| is_one_locus(&r))
        {
            return None;
        }
        let select_region = |region: &Region| {
            let count_before = |pos: u64| {
                variants.partition_point(|variant| {
                    let variant = self.get_variant(variant);
                    (&variant.chrom, u64::from(variant.pos)) < (&region.chrom, pos)
                })
            };
            &variants[count_before(region.start.into())..count_before(u64::from(region.end) + 1)]
        };
        let shared = variants.iter().filter(|variant| self.get_shared_index(variant).is_some());
        if let Some(region) = self.find_region(shared).filter(is_one_locus) {
            return Some(vec![select_region(&region)]);
        }
        let mut leads: Vec<usize> = (0..z.len()).filter(|&j| z[j].abs() > GENOME_WIDE_Z).collect();
        leads.sort_by(|&a, &b| z[b].abs().total_cmp(&z[a].abs()));
        let sites = leads.into_iter().map(|j| self.get_variant(&variants[j]));
        let mut regions = clump_sites(sites.map(|v| (v.chrom.as_str(), v.pos)), flank);
        regions.sort();
        Some(regions.iter().map(select_region).collect())
    }
}
