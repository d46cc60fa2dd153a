//! The probable variants and credible sets of each study at each locus.

use std::ops::Range;
use std::path::Path;

use locuskit_annotations::GeneModels;
use locuskit_core_types::catalogue::{find_index_range, site};
use locuskit_core_types::{Region, Variant};
use locuskit_dataset::read_tested_variants;
use locuskit_io::columns::ColumnMap;
use locuskit_io::finemapping::{PipLocus, PublishedLoci, read_pips};
use locuskit_results::rows::{CatalogueRow, LociRow};
use locuskit_results::{
    CredibleSetView, FitIndex, FitView, ResultsReader, Status, VariantPip, ViewContent, ViewRequest,
};
use locuskit_runtime::RunLog;
use rayon::prelude::*;

use super::names::NameInterner;
use super::sources::{FitInputs, FitSource};
use super::studies::StudyRegistry;
use crate::{Error, Result};

/// A variant with a PIP above this is putatively causal.
pub const CONFIDENT_PIP: f32 = 0.9;
/// Only PIPs above this are kept, since no analysis distinguishes smaller ones.
pub(super) const PIP_THRESHOLD: f32 = 0.01;
/// The bases on each side of a gene in which a published table's variants were tested.
const CIS_WINDOW_BASES: u32 = 1_000_000;

/// The fit of one study at one locus, which are indices in a [`FitCollection`].
#[derive(Clone, Debug)]
pub struct IndexedFit {
    pub locus: usize,
    pub study: usize,
    pub tss: Option<u32>,
    pub view: FitView,
}

impl AsMut<FitView> for IndexedFit {
    fn as_mut(&mut self) -> &mut FitView {
        &mut self.view
    }
}

/// The fits of one or more directories or tables.
#[derive(Clone, Debug, Default)]
pub struct FitCollection {
    /// Sorted by position, without duplicates.
    pub variants: Vec<Variant>,
    pub loci: NameInterner,
    pub studies: StudyRegistry,
    /// Sorted by locus, and then by study.
    pub fits: Vec<IndexedFit>,
    /// Whether some fits are from a published table, which may omit tested variants.
    pub is_partial: bool,
}

impl FitCollection {
    pub fn read(inputs: &FitInputs, content: ViewContent, log: &mut RunLog) -> Result<Self> {
        let columns = inputs.columns.as_deref().unwrap_or("").parse::<ColumnMap>();
        let columns = columns.map_err(|error| Error::ColumnMap(error.into()))?;
        let (mut collection, sources) = (Self::default(), inputs.open_sources("finemap")?);
        for source in &sources {
            match source {
                FitSource::Directory(reader) => {
                    collection.append_directory(reader, content, log)?
                }
                FitSource::Table { path, default_name } => {
                    let PublishedLoci { loci, dropped, description } = read_pips(path, &columns)?;
                    log.record_input(path, &dropped)?;
                    log.set_input_field(path, "read_as", description);
                    for locus in loci {
                        collection.append_published(locus, default_name, content);
                    }
                }
            }
        }
        if collection.is_partial || sources.len() > 1 {
            collection.sort_variants();
        }
        collection.studies.assign_roles(inputs)?;
        collection.fits.sort_by_key(|fit| (fit.locus, fit.study));
        // The same GWAS may be in the results of every tissue.
        let is_same = |a: &IndexedFit, b: &IndexedFit| (a.locus, a.study) == (b.locus, b.study);
        collection.fits.dedup_by(|a, b| is_same(a, b) && !collection.studies.is_tissue(a.study));
        match collection.fits.array_windows().find(|[a, b]| is_same(a, b)) {
            Some([fit, _]) => Err(Error::DuplicateFit {
                locus: collection.loci[fit.locus].into(),
                study: collection.studies.names[fit.study].into(),
            }),
            None => Ok(collection),
        }
    }

    /// The fits of the QTL studies.
    pub fn iter_tissue_fits(&self) -> impl Iterator<Item = &IndexedFit> {
        self.fits.iter().filter(|fit| self.studies.is_tissue(fit.study))
    }

    /// A gene's fits.
    pub fn get_gene_fits(&self, id: &str) -> &[IndexedFit] {
        let Some(locus) = self.loci.find(id) else { return &[] };
        let rest = &self.fits[self.fits.partition_point(|fit| fit.locus < locus)..];
        &rest[..rest.partition_point(|fit| fit.locus == locus)]
    }

    /// Appends the studies that were fitted at each locus of a results directory.
    fn append_directory(
        &mut self,
        reader: &ResultsReader,
        content: ViewContent,
        log: &mut RunLog,
    ) -> Result<()> {
        let (first_fit, first_variant) = (self.fits.len(), self.variants.len());
        let mut fit_index = FitIndex::default();
        reader.scan::<LociRow>(|row| {
            let is_fitted = row.status == Status::Ok;
            fit_index.insert(
                row.locus,
                row.study,
                is_fitted.then_some(self.fits.len() - first_fit),
            );
            if is_fitted {
                let (locus, study) = (self.loci.intern(row.locus), self.studies.intern_row(&row));
                self.fits.push(IndexedFit { locus, study, tss: row.tss, view: FitView::default() });
            }
            Ok(())
        })?;
        reader.log_input::<LociRow>(log)?;
        reader.scan_catalogue(|variants| {
            self.variants.extend(variants);
            Ok(())
        })?;
        reader.log_input::<CatalogueRow>(log)?;
        let variant_count = self.variants.len() - first_variant;
        let request =
            ViewRequest { fits: &fit_index, variant_count, content, pip_threshold: PIP_THRESHOLD };
        reader.read_views(request, &mut self.fits[first_fit..], log)?;
        if first_variant > 0 {
            for fit in &mut self.fits[first_fit..] {
                fit.view.reindex(&|index| first_variant as u32 + index);
            }
        }
        Ok(())
    }

    /// `default_name` is used for the study, and for the locus, of a table without such a column.
    fn append_published(&mut self, mut table: PipLocus, default_name: &str, content: ViewContent) {
        let [locus, study] = [&table.locus, &table.study]
            .map(|name| if name.is_empty() { default_name } else { name });
        let (locus, study) = (self.loci.intern(locus), self.studies.intern(study));
        // Sets are named like `2` or `ENSG01_L2`.
        let parse_set_number =
            |name: &str| name.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
        table.sets.sort_by_key(|set| parse_set_number(&set.name));
        let to_entry = |row: usize| VariantPip {
            variant: (self.variants.len() + row) as u32,
            pip: table.pip[row] as f32,
        };
        let sets = table.sets.into_iter().map(|mut set| {
            set.variants.sort_by(|&a, &b| table.pip[b].total_cmp(&table.pip[a]));
            let members = set.variants.iter().copied().map(to_entry).collect();
            CredibleSetView { members, purity: set.purity as f32, strength: f32::NAN }
        });
        let entries = (0..table.pip.len()).map(to_entry);
        let tested = entries.clone().filter(|_| content == ViewContent::PipsAndTested);
        let mut view = FitView {
            pips: entries.filter(|entry| entry.pip > PIP_THRESHOLD).collect(),
            sets: sets.collect(),
            tested: tested.map(|entry| entry.variant..entry.variant + 1).collect(),
        };
        view.pips.shrink_to_fit();
        view.sets.shrink_to_fit();
        self.fits.push(IndexedFit { locus, study, tss: None, view });
        self.variants.append(&mut table.variants);
        self.is_partial = true;
    }

    fn sort_variants(&mut self) {
        let mut unsorted = std::mem::take(&mut self.variants);
        let mut order: Vec<usize> = (0..unsorted.len()).collect();
        order.par_sort_by(|&a, &b| site(&unsorted[a]).cmp(&site(&unsorted[b])));
        let mut new_indices = vec![0; unsorted.len()];
        for index in order {
            if self.variants.last().is_none_or(|last| site(last) != site(&unsorted[index])) {
                self.variants.push(std::mem::take(&mut unsorted[index]));
            }
            new_indices[index] = self.variants.len() as u32 - 1;
        }
        self.fits
            .par_iter_mut()
            .for_each(|fit| fit.view.reindex(&|index| new_indices[index as usize]));
    }

    /// Sets the missing start sites from `genes`. With `tested`, a list of all the tested variants,
    /// also sets each fit's tested variants to those within 1 Mb of its start site, or else of its
    /// first listed variant.
    pub fn add_gene_windows(
        &mut self,
        tested: Option<&Path>,
        genes: &GeneModels,
        log: &mut RunLog,
    ) -> Result<()> {
        for fit in &mut self.fits {
            fit.tss = fit.tss.or_else(|| genes.find_tss(&self.loci[fit.locus]));
        }
        let Some(path) = tested else { return Ok(()) };
        if !self.is_partial {
            return Err(Error::RedundantVariantList);
        }
        let without_id = |variant| Variant { id: "".into(), ..variant };
        self.variants.extend(read_tested_variants(path, log)?.into_iter().map(without_id));
        self.sort_variants();
        for fit in &mut self.fits {
            let Some(Range { start: first, end }) = fit.view.get_tested_span() else { continue };
            let Variant { chrom, pos, .. } = &self.variants[first as usize];
            let centre = fit.tss.unwrap_or(*pos);
            let window = Region { chrom: chrom.clone(), start: centre, end: centre }
                .widened(CIS_WINDOW_BASES);
            let span = find_index_range(&self.variants, &window);
            fit.view.tested.clear();
            fit.view.tested.push(span.start.min(first)..span.end.max(end));
        }
        self.is_partial = false;
        Ok(())
    }
}
