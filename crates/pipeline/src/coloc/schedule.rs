//! Runs this process's comparisons of files' traits in parallel, and writes them in order.

use locuskit_coloc::evidence::{PreparedTrait, VariantName};
use locuskit_coloc::pair::{PairComparer, TraitPairs};
use locuskit_coloc::prioritiser::QtlPrior;
use locuskit_core_types::{StudyKind, normalize_gene_id};
use locuskit_results::Journal;
use locuskit_runtime::ordered::map_all;
use locuskit_runtime::progress::Progress;
use locuskit_runtime::{RunLog, Shard};
use locuskit_signals::{AlignedTraits, FileTrait, SignalSet};
use rustc_hash::FxHashSet;

use super::genes::GenePicker;
use super::partners::{JoinedFile, PartnerSide};
use super::plots;
use super::prepare::{AlignedFile, SideContext};
use super::tables::ColocWriter;
use crate::{Error, Options, Result};

/// The number of traits that are compared between writes.
const BATCH_SIZE: usize = 256;

pub(super) struct PairScheduler<'a> {
    signals: &'a SignalSet,
    comparer: PairComparer,
    options: &'a Options,
    /// For each name in `options.only`, whether a trait has had it.
    is_requested_found: Vec<bool>,
    /// The indices of the partners that are in a pair.
    paired: FxHashSet<usize>,
    /// The number of selected traits in the earlier files.
    trait_count: usize,
    pub picker: Option<GenePicker<'a>>,
    pub writer: ColocWriter,
}

impl<'a> PairScheduler<'a> {
    pub fn new(
        signals: &'a SignalSet,
        comparer: PairComparer,
        options: &'a Options,
        writer: ColocWriter,
    ) -> Self {
        let is_requested_found = vec![false; options.only.len()];
        let (paired, trait_count, picker) = Default::default();
        Self { signals, comparer, options, is_requested_found, paired, trait_count, picker, writer }
    }

    /// Adds the partners to `loci.tsv`, after every file has been compared with them.
    pub fn write_partners(&mut self, partners: &PartnerSide) -> Result<()> {
        for (index, partner) in partners.index.traits().iter().enumerate() {
            self.writer.write_trait(&partner.summarise(self.paired.contains(&index)), &[])?;
        }
        Ok(())
    }

    /// Returns an error if no trait had one of the names in `options.only`.
    pub fn check_requested_loci(&self) -> Result<()> {
        match self.is_requested_found.iter().position(|is_found| !is_found) {
            Some(index) => Err(Error::UnknownPhenotype { name: self.options.only[index].clone() }),
            None => Ok(()),
        }
    }

    /// Whether `options.only` selects the locus. Marks the names that do as found.
    fn select_locus(&mut self, id: &str, symbol: Option<&str>) -> bool {
        let mut is_selected = self.options.only.is_empty();
        for (name, is_found) in self.options.only.iter().zip(&mut self.is_requested_found) {
            if normalize_gene_id(name) == normalize_gene_id(id) || Some(name.as_str()) == symbol {
                (is_selected, *is_found) = (true, true);
            }
        }
        is_selected
    }

    fn write_trait(
        &mut self,
        subject: &PreparedTrait,
        result: &TraitPairs,
        is_paired_as_partner: bool,
    ) -> Result<()> {
        if let Some(picker) = &mut self.picker {
            picker.add_trait(subject, QtlPrior::Uniform);
        }
        let summary = subject.summarise(is_paired_as_partner || !result.pairs.is_empty());
        self.writer.write_trait(&summary, &result.pairs)
    }

    /// Compares the partners with one another, locus by locus.
    pub fn compare_partners(
        &mut self,
        partners: &PartnerSide,
        context: &SideContext<'_>,
        journal: &Journal,
    ) -> Result<()> {
        let Self { signals, comparer, options, .. } = *self;
        let traits = partners.index.traits();
        let selected: Vec<usize> = (0..traits.len())
            .filter(|&i| self.select_locus(&traits[i].locus.id, traits[i].locus.name.as_deref()))
            .collect();
        let loci = selected.chunk_by(|&a, &b| traits[a].locus.id == traits[b].locus.id).enumerate();
        let loci = loci.filter(|&(number, _)| Shard::owns_item(options.division.shard, number));
        let subjects = Vec::from_iter(loci.flat_map(|(_, indices)| indices).copied());
        let name_variant = |index: usize| VariantName::new(&partners.variants()[index], "");
        let compare = |&index: &usize| {
            let candidates = partners.index.find_at_same_locus(index);
            journal.get_or(index, || {
                Ok(comparer.compare(&traits[index], traits, candidates, &name_variant))
            })
        };
        let results = map_all(&subjects, compare).into_iter().collect::<Result<Vec<_>>>()?;
        self.paired.extend(results.iter().flat_map(|result| &result.partners));
        let owned = FxHashSet::from_iter(subjects.iter().map(|&index| &traits[index].locus.id));
        for (file, alignment) in &partners.qtl_files {
            let (catalogue, description) = (partners.variants(), &context.description);
            let find_gwas_variant = &|index| Some((index as u32, 1.0));
            let aligned =
                AlignedTraits { file, alignment, catalogue, description, find_gwas_variant };
            let mut qtls = Vec::from_iter(&file.traits);
            qtls.retain(|qtl| qtl.kind == StudyKind::Qtl && owned.contains(&qtl.locus.id));
            let test = |qtl: &&FileTrait| {
                partners.effects.test_trait(
                    signals,
                    &comparer,
                    aligned,
                    qtl,
                    context.find_symbol(&qtl.locus),
                )
            };
            for rows in map_all(&qtls, test) {
                self.writer.signal_table.extend(rows)?;
            }
        }
        for (index, result) in subjects.into_iter().zip(&results) {
            self.write_trait(&traits[index], result, self.paired.contains(&index))?;
        }
        Ok(())
    }

    /// Compares one file's traits with the partners.
    pub fn compare_file(
        &mut self,
        partners: &PartnerSide,
        joined: &JoinedFile,
        context: &SideContext<'_>,
        journal: &Journal,
        log: &mut RunLog,
    ) -> Result<()> {
        let Self { signals, comparer, options, .. } = *self;
        let mut selected = Vec::from_iter(&joined.file.traits);
        selected.retain(|FileTrait { locus, .. }| {
            self.select_locus(&locus.id, context.find_symbol(locus))
        });
        let min_plotted_h4 = plots::choose_min_h4(selected.len(), comparer.min_h4);
        let mut numbered = Vec::from_iter((self.trait_count..).zip(selected));
        self.trait_count += numbered.len();
        numbered.retain(|&(number, _)| Shard::owns_item(options.division.shard, number));

        let locus_ids = joined.file.traits.iter().map(|file_trait| file_trait.locus.id.as_str());
        let matching = partners.index.choose_matching(locus_ids);
        let name_variant = |index| joined.name_variant(index);
        let compare_locus = |subject: &PreparedTrait| {
            let candidates = partners.index.find_candidates(subject, &matching);
            comparer.compare(subject, partners.index.traits(), candidates, &name_variant)
        };
        let compare_trait = |&(number, file_trait): &(usize, &FileTrait)| -> Result<_> {
            let (loci, dropped) = joined.as_aligned(context).prepare(file_trait)?;
            let results: Vec<TraitPairs> = journal
                .get_or(number, || Ok::<_, Error>(loci.iter().map(compare_locus).collect()))?;
            let mut outputs = Vec::new();
            for (subject, result) in loci.into_iter().zip(results) {
                let plot =
                    plots::create_row(&subject, &result, partners, min_plotted_h4, &name_variant)?;
                outputs.push((subject, result, plot));
            }
            let AlignedFile { file, alignment, catalogue, .. } = joined.as_aligned(context);
            let (description, find_gwas_variant) =
                (&context.description, &|j| joined.find_shared_variant(j));
            let aligned =
                AlignedTraits { file, alignment, catalogue, description, find_gwas_variant };
            let symbol = context.find_symbol(&file_trait.locus);
            let rows = partners.effects.test_trait(signals, &comparer, aligned, file_trait, symbol);
            Ok((outputs, rows, dropped))
        };
        let progress = Progress::start("Colocalizing", numbered.len());
        for batch in numbered.chunks(BATCH_SIZE) {
            for outcome in map_all(batch, compare_trait) {
                let (outputs, rows, dropped) = outcome?;
                self.writer.signal_table.extend(rows)?;
                log.record_dropped(&joined.file.path, &dropped);
                for (subject, result, plot) in outputs {
                    self.paired.extend(&result.partners);
                    self.write_trait(&subject, &result, false)?;
                    self.writer.write_plot(plot)?;
                }
            }
            progress.advance(batch.len());
        }
        Ok(())
    }
}
