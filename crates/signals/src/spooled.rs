//! A genome-wide GWAS against many QTL files, of which only a few regions are in memory at a time.

use std::path::{Path, PathBuf};

use locuskit_coloc::evidence::{TraitSummary, VariantName};
use locuskit_coloc::scale::EffectScale;
use locuskit_core_types::{ChromosomeNaming, Locus, Region};
use locuskit_dataset::regions::RegionSet;
use locuskit_dataset::{DeclaredSampleSize, read_spooled_statistics};
use locuskit_io::columns::ColumnMap;
use locuskit_io::kind::has_phenotype_column;
use locuskit_io::sumstats::{Extent, ReadOptions, SpooledSumstats};
use locuskit_results::ResultsDir;
use locuskit_runtime::RunLog;

use crate::Result;
use crate::set::{SignalSet, find_spooled_signals, list_sample_rows};
use crate::statistics::TraitDescription;
use crate::trait_file::TraitFile;

/// A file of this size has about half a million rows or more.
const MIN_LARGE_FILE_BYTES: u64 = 20_000_000;
/// A batch has at most this many rows of QTL statistics, unless one phenotype has more.
const MAX_BATCH_ROWS: usize = 250_000;
/// Its phenotypes start within this many bases of the first, which bounds the rows of the GWAS.
const MAX_BATCH_BASES: u32 = 30_000_000;
/// A phenotype is compared if a signal's lead is within this many bases of its variants.
const LEAD_MARGIN: u32 = 10_000;

/// Whether `path` is a file that has no column of phenotypes, and is too large to align whole with
/// each of many others.
pub fn is_large_gwas(path: &Path, columns: &ColumnMap) -> Result<bool> {
    Ok(is_large_file(path) && !has_phenotype_column(path, columns)?)
}

/// Whether `path` is a file of which it pays to hold only some regions.
pub fn is_large_file(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() >= MIN_LARGE_FILE_BYTES)
}

/// `regions`, and the same under each other name of their chromosomes, such as `23` for `X`.
pub(crate) fn list_with_aliases(regions: &[Region]) -> Vec<Region> {
    let aliases = regions.iter().flat_map(|region| {
        region.chrom.list_aliases().map(|chrom| Region { chrom, ..region.clone() })
    });
    regions.iter().cloned().chain(aliases).collect()
}

/// A file of statistics in temporary storage.
struct SpooledFile {
    path: PathBuf,
    /// The study's, unless the file names its studies.
    name: String,
    file: SpooledSumstats,
}

impl SpooledFile {
    fn read(
        (path, name): &(PathBuf, String),
        options: ReadOptions,
        description: &TraitDescription,
        naming: &mut ChromosomeNaming,
        (out, log): (&ResultsDir, &mut RunLog),
    ) -> Result<Self> {
        let options = ReadOptions { allow_ambiguous_alleles: true, ..options };
        let mut file = read_spooled_statistics(path, &options, out.spool(), log)?;
        log.set_input_field(path, "layout", file.sample.description.layout);
        let TraitDescription { n, cases_and_controls, .. } = *description;
        DeclaredSampleSize { n, cases_and_controls }.check_against(path, &file.sample, log)?;
        for renaming in naming.find_renamings(file.sample.chromosomes()) {
            file.rename_chrom(&renaming.from, &renaming.to);
        }
        Ok(Self { path: path.clone(), name: name.clone(), file })
    }

    fn get_study_name(&self, study: usize) -> &str {
        self.file.sample.studies().get(study).unwrap_or(&self.name)
    }

    fn select(
        &self,
        study: usize,
        phenotypes: &[usize],
        regions: Option<&[Region]>,
    ) -> Result<TraitFile> {
        let table = self.file.select(study, phenotypes, regions)?;
        Ok(TraitFile::from_table(&self.path, self.get_study_name(study), table))
    }
}

/// GWAS files in temporary storage, and their signals.
#[derive(Default)]
pub struct SpooledGwas {
    files: Vec<SpooledFile>,
    /// The signals, under one causal variant for each locus.
    pub signals: SignalSet,
    /// The row of each study in `loci.tsv`.
    pub summaries: Vec<TraitSummary>,
}

impl SpooledGwas {
    /// Reads `files`, which are paths with default study names, into temporary files beside `out`.
    pub fn read(
        files: &[(PathBuf, String)],
        columns: &ColumnMap,
        description: &TraitDescription,
        naming: &mut ChromosomeNaming,
        (out, log): (&ResultsDir, &mut RunLog),
    ) -> Result<Self> {
        let mut gwas = Self::default();
        for named_path in files {
            let options = ReadOptions { columns: columns.clone(), ..ReadOptions::default() };
            let spooled = SpooledFile::read(named_path, options, description, naming, (out, log))?;
            let SpooledFile { path, file, .. } = &spooled;
            for &Extent { study, row_count, .. } in &file.extents {
                let name = spooled.get_study_name(study);
                let scale =
                    description.infer_scale(path, &file.sample, &list_sample_rows(file, study))?;
                let find = |scale: EffectScale| {
                    find_spooled_signals(file, study, name, description, scale)
                };
                let signals = scale.map(find).transpose()?.unwrap_or_default();
                let strongest = signals.iter().min_by(|a, b| a.log_p.total_cmp(&b.log_p));
                gwas.summaries.push(TraitSummary {
                    locus: Locus::default(),
                    study: name.into(),
                    variant_count: row_count,
                    lead: strongest.map(|s| VariantName::new(s.lead(), "")).unwrap_or_default(),
                    fails_ld_qc: false,
                    set_count: None,
                    scale,
                    skip_reason: None,
                });
                gwas.signals.insert_fit(signals);
            }
            gwas.files.push(spooled);
        }
        Ok(gwas)
    }

    /// The number of signals.
    pub fn count_signals(&self) -> usize {
        self.signals.iter().count()
    }

    /// Each study's rows in or near `regions`; by default, the windows of the signals. A study with
    /// fewer than two there is omitted.
    pub fn select(&self, regions: Option<&RegionSet>) -> Result<Vec<TraitFile>> {
        let windows = self.signals.merge_windows();
        let (regions, mut files) = (regions.unwrap_or(&windows).regions(), Vec::new());
        for spooled in &self.files {
            for extent in &spooled.file.extents {
                files.push(spooled.select(extent.study, &[0], Some(regions))?);
            }
        }
        files.retain(|file| file.traits.iter().any(|source| source.rows.len() > 1));
        Ok(files)
    }
}

/// Neighbouring phenotypes of one study.
pub struct QtlBatch {
    study: usize,
    phenotypes: Vec<usize>,
    /// The regions that they cover.
    pub regions: RegionSet,
}

/// One file of QTL statistics in temporary storage.
pub struct SpooledQtls {
    file: SpooledFile,
    /// Its phenotypes, in order of study and position.
    pub batches: Vec<QtlBatch>,
}

impl SpooledQtls {
    /// Reads a file. Given `signals`, it reads only their windows, by its tabix index if it has one,
    /// and keeps only the phenotypes whose variants surround the lead of one.
    pub fn read(
        named_path: &(PathBuf, String),
        columns: &ColumnMap,
        signals: Option<&SignalSet>,
        description: &TraitDescription,
        naming: &mut ChromosomeNaming,
        output: (&ResultsDir, &mut RunLog),
    ) -> Result<Self> {
        let regions = signals.map(|signals| list_with_aliases(signals.merge_windows().regions()));
        let options = ReadOptions { columns: columns.clone(), regions, ..ReadOptions::default() };
        let file = SpooledFile::read(named_path, options, description, naming, output)?;
        let has_lead = |region: &Region| {
            let region = region.widened(LEAD_MARGIN);
            signals.is_none_or(|signals| {
                signals.iter().any(|(_, s)| region.contains(&s.lead().chrom, s.lead().pos))
            })
        };
        let mut extents = Vec::from_iter(&file.file.extents);
        extents.retain(|extent| extent.row_count > 1 && extent.regions.iter().any(has_lead));
        extents.sort_by_key(|&extent| (extent.study, &extent.regions[0]));
        let (mut remaining, mut batches) = (&extents[..], Vec::new());
        while let Some(first) = remaining.first() {
            let (start, mut row_count) = (&first.regions[0], 0);
            let fits = |extent: &&&Extent| {
                row_count += extent.row_count;
                extent.study == first.study
                    && extent.regions[0].chrom == start.chrom
                    && extent.regions[0].start - start.start <= MAX_BATCH_BASES
                    && row_count <= MAX_BATCH_ROWS
            };
            let (batch, rest) =
                remaining.split_at(remaining.iter().take_while(fits).count().max(1));
            batches.push(QtlBatch {
                study: first.study,
                phenotypes: batch.iter().map(|extent| extent.phenotype).collect(),
                regions: RegionSet::new(batch.iter().flat_map(|e| e.regions.clone()).collect()),
            });
            remaining = rest;
        }
        Ok(Self { file, batches })
    }

    /// The phenotypes of one of `batches`.
    pub fn select(&self, batch: &QtlBatch) -> Result<TraitFile> {
        self.file.select(batch.study, &batch.phenotypes, None)
    }
}
