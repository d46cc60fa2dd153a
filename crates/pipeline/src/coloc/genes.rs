//! The files of gene prioritisation: consequences and known genes in, `regions.tsv` and
//! `evaluation.tsv` out.

use std::path::Path;

use locuskit_annotations::GeneModels;
use locuskit_coloc::evidence::{PreparedTrait, TraitEvidence};
use locuskit_coloc::prioritise::PickAccuracy;
use locuskit_coloc::prioritiser::{
    CodingVariants, GenePrioritiser, GwasFit, KnownGenes, PrioritisationSummary, QtlPrior,
    RegionPicks,
};
use locuskit_core_types::{Locus, StudyKind, Variant};
use locuskit_dataset::align::align_variants;
use locuskit_io::table::Table;
use locuskit_io::{Tally, consequences};
use locuskit_results::{ResultsDir, none_if_empty};
use locuskit_runtime::RunLog;
use locuskit_signals::TraitFile;
use rustc_hash::FxHashMap;

use super::job::Settings;
use crate::Result;
use crate::error::ColocError;

const REGION_COLUMNS: &str =
    "gwas lead_variant chrom pos n_variants gene clpp gene_ems clpp_ems nearest_gene known_genes";
const EVALUATION_COLUMNS: &str = "method regions known picked correct precision recall";

/// A [`GenePrioritiser`] whose genes are those of a file of gene models.
pub(super) struct GenePicker<'a> {
    genes: &'a GeneModels,
    prioritiser: GenePrioritiser<'a>,
    dropped: Tally,
}

impl<'a> GenePicker<'a> {
    pub fn new(genes: &'a GeneModels, variants: &'a [Variant], fits: &[GwasFit<'_>]) -> Self {
        Self { genes, prioritiser: GenePrioritiser::new(variants, fits), dropped: Tally::default() }
    }

    pub fn add_qtl(
        &mut self,
        locus: &Locus,
        pips: impl Iterator<Item = (u32, f64)>,
        prior: QtlPrior,
    ) {
        let gene = (self.genes.find_index(&locus.id))
            .or_else(|| self.genes.find_index(locus.name.as_ref()?));
        if gene.is_none() {
            self.dropped.add("a phenotype that is not in the gene models", || locus.id.clone());
        }
        self.prioritiser.add_qtl(gene, pips, prior);
    }

    /// Adds the trait if it is a QTL with PIPs.
    pub fn add_trait(&mut self, prepared: &PreparedTrait, prior: QtlPrior) {
        if let (TraitEvidence::Pips(fit), StudyKind::Qtl) = (&prepared.evidence, prepared.kind) {
            self.add_qtl(&prepared.locus, fit.pips.iter().copied(), prior);
        }
    }

    pub fn write_tables(
        self,
        settings: &Settings,
        log: &mut RunLog,
        out: &ResultsDir,
    ) -> Result<PrioritisationSummary> {
        if let Some(path) = &settings.genes {
            log.record_dropped(path, &self.dropped);
        }
        let consequences = settings.consequences.as_deref();
        let coding = consequences.map(|path| self.read_coding_variants(path, log)).transpose()?;
        let known = match &settings.known_genes {
            Some(path) => Some(self.read_known_genes(path, log)?),
            None => coding.as_ref().map(|coding| self.prioritiser.derive_known_genes(coding)),
        };
        let (genes, coding) = (self.genes, coding.unwrap_or_default());
        let bodies = genes.iter().map(|gene| &gene.region);
        let picks = self.prioritiser.pick_genes(&coding, bodies, |gene| genes[gene].is_coding);

        let mut table = out.table("regions.tsv", REGION_COLUMNS)?;
        for RegionPicks { gwas, lead, set_size, region, uniform, ems, nearest_gene } in
            &picks.regions
        {
            let is_known = |gene: &&usize| known.iter().any(|known| known.contains(gwas, **gene));
            let known_labels =
                region.genes.iter().filter(is_known).map(|&gene| genes[gene].label());
            table.row(&[
                gwas,
                &lead.label(),
                &lead.chrom,
                &lead.pos,
                set_size,
                &uniform.map(|pick| genes[pick.gene].label()),
                &uniform.map(|pick| pick.clpp),
                &ems.map(|pick| genes[pick.gene].label()),
                &ems.map(|pick| pick.clpp),
                &nearest_gene.map(|gene| genes[gene].label()),
                &none_if_empty(&Vec::from_iter(known_labels).join(",")),
            ])?;
        }
        table.finish()?;

        let summary = picks.summarise(known.as_ref());
        if known.is_some() {
            let mut table = out.table("evaluation.tsv", EVALUATION_COLUMNS)?;
            for (method, evaluation) in &summary.evaluations {
                let PickAccuracy { regions, known, picked, correct } = evaluation;
                let (precision, recall) = (evaluation.precision(), evaluation.recall());
                table.row(&[
                    &method.as_str(),
                    regions,
                    known,
                    picked,
                    correct,
                    &precision,
                    &recall,
                ])?;
            }
            table.finish()?;
        }
        Ok(summary)
    }

    /// The prioritiser's candidate variants that change a protein.
    fn read_coding_variants(&self, path: &Path, log: &mut RunLog) -> Result<CodingVariants> {
        let mut rows = consequences::read(path)?;
        log.record_input(path, &Tally::default())?;
        rows.retain(consequences::Consequence::is_coding);
        let candidates = self.prioritiser.list_candidate_variants();
        let [gwas_file, consequence_file] = [
            Vec::from_iter(candidates.iter().map(|&(_, variant)| variant.clone())),
            Vec::from_iter(rows.iter().map(|row| row.variant.clone())),
        ]
        .map(|variants| TraitFile::from_variants(path, variants, false));
        let (_, alignments) = align_variants(&[&gwas_file, &consequence_file])?;
        let candidate_indices: FxHashMap<u32, u32> = (alignments[0].links.iter().zip(candidates))
            .filter_map(|(link, (index, _))| Some(((*link)?.index, index)))
            .collect();
        let mut coding = CodingVariants::default();
        for (row, link) in rows.iter().zip(&alignments[1].links) {
            if let Some(&index) = link.and_then(|link| candidate_indices.get(&link.index)) {
                let gene =
                    self.genes.find_index(&row.gene).or_else(|| self.genes.find_index(&row.symbol));
                coding.entry(index).or_default().extend(gene);
            }
        }
        Ok(coding)
    }

    /// A list of genes: one on each line, or a table with `gene` and optionally `gwas`.
    fn read_known_genes(&self, path: &Path, log: &mut RunLog) -> Result<KnownGenes> {
        let table = Table::open_labelled(path)?;
        let named =
            table.find_column(&["gene", "gene_id", "locus", "symbol", "gene_symbol", "gene_name"]);
        let (gene, gwas) = (named.unwrap_or(0), table.find_column(&["gwas", "study", "trait"]));
        // In a file without a header, the first gene has been read as one.
        let first = table.names().first().filter(|_| named.is_none()).cloned();
        let rows = table.map_rows(&[gene, gwas.unwrap_or(gene)], |row| {
            Ok((gwas.map_or("", |gwas| row.text(gwas)).to_owned(), row.text(gene).to_owned()))
        })?;
        let (mut known, mut dropped) = (KnownGenes::default(), Tally::default());
        for (gwas, name) in first.map(|name| (String::new(), name)).into_iter().chain(rows) {
            match self.genes.find_index(&name) {
                Some(gene) => known.insert(&gwas, gene),
                None => dropped.add("a gene that is not in the gene models", || name),
            }
        }
        log.record_input(path, &dropped)?;
        if known.is_empty() {
            return Err(ColocError::NoKnownGenes { path: path.into() }.into());
        }
        Ok(known)
    }
}
