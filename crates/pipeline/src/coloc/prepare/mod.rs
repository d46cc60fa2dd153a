//! Maps a file's traits onto the shared variant list.

mod statistics;

use locuskit_annotations::GeneModels;
use locuskit_coloc::VariantMap;
use locuskit_coloc::evidence::{NumberedSignal, PreparedTrait, TraitEvidence, VariantName};
use locuskit_core_types::{Locus, Region, Variant};
use locuskit_dataset::RowMap;
use locuskit_dataset::align::Alignment;
use locuskit_dataset::regions::compute_bounding_region;
use locuskit_io::Tally;
use locuskit_kernels::VariantLink;
use locuskit_numeric::order::argmax;
use locuskit_signals::{FileTrait, TraitDescription, TraitFile, TraitValues};

use crate::Result;
use crate::prior::PriorFile;

/// The options that apply to all the files of one side.
pub(super) struct SideContext<'a> {
    pub description: TraitDescription,
    pub prior: Option<PriorFile>,
    pub genes: &'a GeneModels,
    /// Whether it is the side that names the loci.
    pub is_subject: bool,
}

impl SideContext<'_> {
    pub fn find_symbol<'a>(&'a self, locus: &'a Locus) -> Option<&'a str> {
        self.genes.find_symbol(&locus.id).or(locus.name.as_deref())
    }
}

/// A file, aligned to a catalogue that contains all its variants.
#[derive(Clone, Copy)]
pub(super) struct AlignedFile<'a> {
    pub file: &'a TraitFile,
    pub alignment: &'a Alignment,
    pub catalogue: &'a [Variant],
    /// Each catalogue variant's index in the shared list; `None` if the catalogue is that list.
    pub shared_indices: Option<&'a [Option<u32>]>,
    pub context: &'a SideContext<'a>,
}

/// One of a trait's variants. A slice of them is in the catalogue's order.
#[derive(Clone, Copy)]
struct TraitVariant {
    /// An index into the trait's rows.
    offset: usize,
    catalogue_index: u32,
}

impl AlignedFile<'_> {
    /// The trait, split into loci if it is wider than one, and the rows that were dropped from it.
    pub fn prepare(&self, source: &FileTrait) -> Result<(Vec<PreparedTrait>, Tally)> {
        let mut dropped = Tally::default();
        let variants = self.list_variants(source, &mut dropped);
        let (lead, evidence) = match &source.values {
            TraitValues::Statistics => {
                return Ok((self.prepare_statistics(source, &variants)?, dropped));
            }
            TraitValues::Skipped(reason) => {
                (VariantName::default(), TraitEvidence::Skipped(reason.clone()))
            }
            TraitValues::Signals(signals) => {
                let map = self.create_map(&variants);
                let signals = Vec::from_iter(signals.iter().map(|&(number, ref log_factors)| {
                    let log_factors =
                        Vec::from_iter(variants.iter().map(|v| log_factors[v.offset]));
                    let lead = self.name_lead(source, &variants, log_factors.iter().copied());
                    NumberedSignal { number, lead, factors: map.map_signal(&log_factors) }
                }));
                (signals[0].lead.clone(), TraitEvidence::Signals(signals))
            }
            TraitValues::Pips(fit) => {
                let mut shared_indices = vec![None; source.rows.len()];
                for variant in &variants {
                    shared_indices[variant.offset] = self.get_shared_index(variant);
                }
                let mut mapped = fit.clone();
                mapped.reindex(|row| shared_indices[source.rows.binary_search(&row).ok()?]);
                let pips = variants.iter().map(|variant| fit.pips[variant.offset].1);
                (self.name_lead(source, &variants, pips), TraitEvidence::Pips(mapped))
            }
        };
        Ok((vec![self.create_trait(source, &variants, lead, evidence)], dropped))
    }

    /// The trait's aligned variants, each once. Repeated rows must agree in |z|.
    fn list_variants(&self, source: &FileTrait, dropped: &mut Tally) -> Vec<TraitVariant> {
        let links = source.rows.iter().map(|&row| self.alignment.links[row as usize]).collect();
        let alignment = Alignment { links, ..Alignment::default() };
        let get_abs_z = |link: VariantLink| {
            self.file.table().map(|table| table.z(source.rows[link.index as usize] as usize).abs())
        };
        let agree = |a, b| get_abs_z(a) == get_abs_z(b);
        let placed = RowMap::new(&alignment, 0..source.rows.len(), agree, self.catalogue, dropped);
        (placed.rows.iter().zip(placed.indices))
            .map(|(row, catalogue_index)| TraitVariant {
                offset: row.index as usize,
                catalogue_index,
            })
            .collect()
    }

    fn create_map(&self, variants: &[TraitVariant]) -> VariantMap {
        VariantMap::new(variants.iter().map(|variant| self.get_shared_index(variant)).collect())
    }

    fn get_shared_index(&self, variant: &TraitVariant) -> Option<u32> {
        let index = variant.catalogue_index;
        self.shared_indices.map_or(Some(index), |indices| indices[index as usize])
    }

    fn get_variant(&self, variant: &TraitVariant) -> &Variant {
        &self.catalogue[variant.catalogue_index as usize]
    }

    /// The region from the first to the last of `variants`, if they are on one chromosome.
    fn find_region<'v>(
        &self,
        mut variants: impl DoubleEndedIterator<Item = &'v TraitVariant>,
    ) -> Option<Region> {
        let ends = [variants.next(), variants.next_back()].into_iter().flatten();
        compute_bounding_region(
            ends.map(|end| self.get_variant(end)).map(|v| (v.chrom.as_str(), v.pos)),
        )
    }

    fn format_region(&self, variants: &[TraitVariant]) -> Option<String> {
        let Region { chrom, start, end } = self.find_region(variants.iter())?;
        Some(format!("{chrom}:{start}-{end}"))
    }

    /// The name of the variant with the largest of `scores`.
    fn name_lead(
        &self,
        source: &FileTrait,
        variants: &[TraitVariant],
        scores: impl Iterator<Item = f64>,
    ) -> VariantName {
        let Some(lead) = argmax(scores).map(|j| &variants[j]) else {
            return VariantName::default();
        };
        VariantName::new(self.get_variant(lead), self.file.get_alias(source.rows[lead.offset]))
    }

    /// On the side that names the loci, a trait without a locus ID is named by its region.
    fn create_trait(
        &self,
        source: &FileTrait,
        variants: &[TraitVariant],
        lead: VariantName,
        evidence: TraitEvidence,
    ) -> PreparedTrait {
        let FileTrait { ref study, kind, fails_ld_qc, .. } = *source;
        let mut locus = source.locus.clone();
        locus.name = self.context.find_symbol(&source.locus).map(String::from);
        if locus.id.is_empty() && self.context.is_subject {
            locus.id = self.format_region(variants).unwrap_or_else(|| study.clone());
        }
        let (study, variant_count) = (study.into(), variants.len());
        PreparedTrait { locus, study, kind, variant_count, lead, evidence, fails_ld_qc }
    }
}
