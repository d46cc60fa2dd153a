//! The side that is held in memory, and the alignment of each file of the other side with it.

use locuskit_coloc::evidence::VariantName;
use locuskit_coloc::pairing::PartnerIndex;
use locuskit_core_types::Variant;
use locuskit_dataset::align::{Alignment, VariantSource, align_variants};
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_all;
use locuskit_signals::{FileVariants, GwasEffects, SignalSet, TraitFile};

use super::prepare::{AlignedFile, SideContext};
use crate::Result;

/// In [`JoinedFile::rows`], a variant that the file lacks.
const NO_ROW: u32 = u32::MAX;

pub(super) struct PartnerSide {
    /// The shared variant list: the union of the partners' variants.
    pub list: TraitFile,
    pub index: PartnerIndex,
    pub effects: GwasEffects,
    /// The files and their alignments, if they have traits to test against their own signals.
    pub qtl_files: Vec<(TraitFile, Alignment)>,
}

fn record_alignment(file: &TraitFile, alignment: &Alignment, log: &mut RunLog) {
    log.record_dropped(&file.path, &alignment.dropped);
    log.add_counts(&file.path, "alleles", &alignment.match_counts);
}

impl PartnerSide {
    pub fn new(
        files: Vec<TraitFile>,
        signals: &SignalSet,
        context: &SideContext<'_>,
        log: &mut RunLog,
    ) -> Result<Self> {
        let sources: Vec<&dyn VariantSource> = files.iter().map(|file| file as _).collect();
        let (catalogue, alignments) = align_variants(&sources)?;
        let mut tasks = Vec::new();
        for (file, alignment) in files.iter().zip(&alignments) {
            let aligned = AlignedFile {
                file,
                alignment,
                catalogue: &catalogue,
                shared_indices: None,
                context,
            };
            tasks.extend(file.traits.iter().map(|file_trait| (aligned, file_trait)));
        }
        let results = map_all(&tasks, |(aligned, file_trait)| aligned.prepare(file_trait));
        let mut traits = Vec::new();
        for ((aligned, _), result) in tasks.iter().zip(results) {
            let (prepared, dropped) = result?;
            log.record_dropped(&aligned.file.path, &dropped);
            traits.extend(prepared);
        }
        for (file, alignment) in files.iter().zip(&alignments) {
            record_alignment(file, alignment, log);
        }
        let is_dense = files.iter().all(|file| file.is_dense);
        let effects = GwasEffects::new(signals, &files, &alignments, &catalogue);
        let list = TraitFile::from_variants(&files[0].path, catalogue, is_dense);
        let has_signals = signals.iter().next().is_some();
        let qtl_files =
            files.into_iter().zip(alignments).filter(|(file, _)| has_signals && file.has_qtls());
        Ok(Self { list, index: PartnerIndex::new(traits), effects, qtl_files: qtl_files.collect() })
    }

    pub fn variants(&self) -> &[Variant] {
        match &self.list.variants {
            FileVariants::List(variants) => variants,
            FileVariants::Table(_) => unreachable!("the shared list is made from variants"),
        }
    }
}

/// A file aligned with the shared list. It is aligned first, so its variants keep their names.
pub(super) struct JoinedFile {
    pub file: TraitFile,
    catalogue: Vec<Variant>,
    alignment: Alignment,
    /// Each catalogue variant's index in the shared list.
    shared_indices: Vec<Option<u32>>,
    /// The alignment of the shared list with the catalogue.
    list_alignment: Alignment,
    /// For each variant of the shared list, the file's first row that has it, or [`NO_ROW`].
    rows: Vec<u32>,
}

impl JoinedFile {
    pub fn new(file: TraitFile, partners: &PartnerSide, log: &mut RunLog) -> Result<Self> {
        let (catalogue, mut alignments) = align_variants(&[&file, &partners.list])?;
        record_alignment(&partners.list, &alignments[1], log);
        let mut shared_indices = vec![None; catalogue.len()];
        for (link, index) in alignments[1].links.iter().zip(0..) {
            if let Some(link) = link {
                shared_indices[link.index as usize].get_or_insert(index);
            }
        }
        let (alignment, mut rows) = (alignments.swap_remove(0), vec![NO_ROW; partners.list.len()]);
        record_alignment(&file, &alignment, log);
        for (row, link) in alignment.links.iter().enumerate().rev() {
            if let Some(index) = link.and_then(|link| shared_indices[link.index as usize]) {
                rows[index as usize] = row as u32;
            }
        }
        let list_alignment = alignments.swap_remove(0);
        Ok(Self { file, catalogue, alignment, shared_indices, list_alignment, rows })
    }

    /// See [`AlignedTraits::find_gwas_variant`](locuskit_signals::AlignedTraits::find_gwas_variant).
    pub fn find_shared_variant(&self, index: usize) -> Option<(u32, f64)> {
        let (shared, Alignment { links, unoriented, .. }) =
            (self.shared_indices[index]?, &self.list_alignment);
        let is_oriented = unoriented.binary_search(&(shared as usize)).is_err();
        Some((shared, if is_oriented { links[shared as usize]?.sign().into() } else { f64::NAN }))
    }

    pub fn has_shared_variant(&self) -> bool {
        self.rows.iter().any(|&row| row != NO_ROW)
    }

    pub fn as_aligned<'a>(&'a self, context: &'a SideContext<'a>) -> AlignedFile<'a> {
        let Self { file, catalogue, alignment, shared_indices, .. } = self;
        AlignedFile { file, alignment, catalogue, shared_indices: Some(shared_indices), context }
    }

    /// The file's name for the variant at `index` of the shared list, which the file must have.
    pub fn name_variant(&self, index: usize) -> VariantName {
        let row = self.rows[index];
        let link = self.alignment.links[row as usize].expect("a shared variant is aligned");
        VariantName::new(&self.catalogue[link.index as usize], self.file.get_alias(row))
    }
}
