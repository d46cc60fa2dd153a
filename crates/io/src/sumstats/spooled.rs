//! A file of statistics that was parsed once, and can be read back by phenotype or by region.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::{Chrom, Region};
use rayon::prelude::*;

use super::store::{RecordStore, SumstatsRecord};
use super::{ReadOptions, Sumstats, duplicates, scan, underflow};
use crate::spool::{ByteRange, Spool, WINDOW_BITS};
use crate::{Result, Tally};

/// The number of parsed rows buffered before they are spooled.
const CHUNK_ROWS: usize = 1 << 16;
/// File-level checks use a systematic sample of at least this many rows, or all rows.
const SAMPLE_ROWS: usize = 1 << 15;

/// Rows that are read together: a phenotype of a study, or a window of a GWAS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PartitionKey {
    study: u32,
    phenotype: u32,
    /// None for a phenotype, and for the rows of a GWAS that have no position.
    window: Option<(Chrom, u32)>,
}

/// The genomic extent of one phenotype of one study, or of a GWAS.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// Its index among the file's studies; 0 where it names none.
    pub study: usize,
    /// Its index among the file's phenotypes; 0 for a GWAS.
    pub phenotype: usize,
    /// The number of its rows.
    pub row_count: usize,
    /// From its first position to its last, on each chromosome.
    pub regions: Vec<Region>,
    /// Whether some row has no position.
    pub has_missing_position: bool,
    /// The index of a row of the [sample](SpooledSumstats::sample) that belongs to its study.
    pub sample_row: usize,
}

/// Statistics in a [`Spool`].
pub struct SpooledSumstats {
    /// The file's names, description and dropped rows, with a systematic sample of its usable rows.
    pub sample: Sumstats,
    /// By study, and then by phenotype in order of appearance.
    pub extents: Vec<Extent>,
    /// The position and |z| of each row of a GWAS whose |z| exceeds `z_threshold`.
    pub significant: Vec<(Chrom, u32, f64)>,
    partitions: Partitions,
    /// Each study's sample size, where the rows' own are only estimates of it, or are not sizes.
    study_sample_sizes: Option<Vec<f32>>,
}

struct Partitions {
    spool: Arc<Spool>,
    chunks: BTreeMap<PartitionKey, Vec<ByteRange>>,
}

impl Partitions {
    /// Moves the store's rows to the spool.
    fn spill_rows(&mut self, store: &mut RecordStore) -> Result<()> {
        let is_gwas = store.phenotypes.first().is_none_or(String::is_empty);
        let window = |r: &SumstatsRecord| (is_gwas && r.pos > 0).then_some(r.pos >> WINDOW_BITS);
        let mut chunks = BTreeMap::<PartitionKey, (Vec<SumstatsRecord>, String)>::new();
        for run in store.records.chunk_by(|a, b| a.group == b.group && window(a) == window(b)) {
            let group = store.groups[run[0].group as usize];
            let chrom = Chrom::new(&store.chroms[group.chrom as usize]);
            let window = window(&run[0]).filter(|_| !chrom.as_str().is_empty());
            let window = window.map(|number| (chrom, number));
            let key = PartitionKey { study: group.study, phenotype: group.phenotype, window };
            let (records, text) = chunks.entry(key).or_default();
            for record in run {
                copy_record(store, record, records, text);
            }
        }
        let spool = &self.spool;
        let ranges = chunks.into_par_iter().map(|(key, chunk)| Ok((key, spool.put(&chunk)?)));
        for (key, range) in ranges.collect::<Result<Vec<_>>>()? {
            self.chunks.entry(key).or_default().push(range);
        }
        store.n_spooled += store.records.len();
        store.records.clear();
        store.text.clear();
        Ok(())
    }

    /// The rows of some chunks, deduplicated. `names` resolves their group indices.
    fn load<'a>(
        &self,
        ranges: impl Iterator<Item = &'a ByteRange>,
        names: &RecordStore,
    ) -> Result<RecordStore> {
        let mut store = RecordStore::default();
        for &range in ranges {
            let (records, text): (Vec<SumstatsRecord>, String) = self.spool.get(range)?;
            for run in records.chunk_by(|a, b| a.group == b.group) {
                let group = names.groups[run[0].group as usize];
                let group = store.intern_group(
                    &names.studies[group.study as usize],
                    &names.phenotypes[group.phenotype as usize],
                    &names.chroms[group.chrom as usize],
                );
                let before = store.text.len();
                store.records.extend(run.iter().map(|r| SumstatsRecord {
                    group,
                    text: before + r.text,
                    ..*r
                }));
            }
            store.text.push_str(&text);
        }
        duplicates::remove_duplicates(&mut store);
        underflow::estimate_underflowed_rows(&mut store);
        Ok(store)
    }
}

fn copy_record(
    from: &RecordStore,
    record: &SumstatsRecord,
    records: &mut Vec<SumstatsRecord>,
    text: &mut String,
) {
    records.push(SumstatsRecord { text: text.len(), ..*record });
    text.push_str(from.line(record));
}

impl SpooledSumstats {
    /// Reads a file as [`read`](super::read) does. A GWAS's rows with |z| above `z_threshold` are
    /// listed in [`significant`](Self::significant).
    pub fn read(
        path: &Path,
        options: &ReadOptions,
        z_threshold: f64,
        spool: Arc<Spool>,
    ) -> Result<Self> {
        let mut partitions = Partitions { spool, chunks: BTreeMap::new() };
        let mut scanned = scan(path, options, |store| {
            if store.records.len() < CHUNK_ROWS { Ok(()) } else { partitions.spill_rows(store) }
        })?;
        partitions.spill_rows(&mut scanned.store)?;
        let summary =
            PartitionSummary::from_partitions(&partitions, &mut scanned.store, z_threshold)?;
        scanned.check_usable(path, options)?;
        scanned.store.dropped.merge(summary.duplicate_counts);
        let sample = scanned.into_sumstats(options);
        let study_sizes_apply = !sample.has_row_sizes;
        let studies = summary.extents.chunk_by(|a, b| a.study == b.study);
        let mut sizes = vec![f32::NAN; sample.sizes.len()];
        for extents in studies {
            sizes[extents[0].study] = sample.store.records[extents[0].sample_row].n;
        }
        let (extents, significant) = (summary.extents, summary.significant);
        Ok(Self {
            sample,
            extents,
            significant,
            partitions,
            study_sample_sizes: study_sizes_apply.then_some(sizes),
        })
    }

    /// Spools a table that was read whole.
    pub fn from_sumstats(mut table: Sumstats, z_threshold: f64, spool: Arc<Spool>) -> Result<Self> {
        let mut partitions = Partitions { spool, chunks: BTreeMap::new() };
        partitions.spill_rows(&mut table.store)?;
        let PartitionSummary { extents, significant, .. } =
            PartitionSummary::from_partitions(&partitions, &mut table.store, z_threshold)?;
        Ok(Self { sample: table, extents, significant, partitions, study_sample_sizes: None })
    }

    /// Renames a chromosome, for example `23` to `X`.
    pub fn rename_chrom(&mut self, from: &Chrom, to: &Chrom) {
        self.sample.rename_chrom(from, to);
        let rename = |chrom: &mut Chrom| {
            if chrom == from {
                chrom.clone_from(to);
            }
        };
        let regions = self.extents.iter_mut().flat_map(|extent| &mut extent.regions);
        for region in regions {
            rename(&mut region.chrom);
        }
        for (chrom, ..) in &mut self.significant {
            rename(chrom);
        }
        for (mut key, ranges) in std::mem::take(&mut self.partitions.chunks) {
            if let Some((chrom, _)) = &mut key.window {
                rename(chrom);
            }
            self.partitions.chunks.entry(key).or_default().extend(ranges);
        }
    }

    /// The rows of some phenotypes of one study, which the table numbers in this order. A GWAS
    /// gives its rows that are in or near `regions`, and those with no position.
    pub fn select(
        &self,
        study: usize,
        phenotypes: &[usize],
        regions: Option<&[Region]>,
    ) -> Result<Sumstats> {
        let chunks = &self.partitions.chunks;
        let mut ranges = Vec::new();
        for &phenotype in phenotypes {
            let key =
                |window| PartitionKey { study: study as u32, phenotype: phenotype as u32, window };
            let mut keys =
                BTreeSet::from_iter(chunks.get_key_value(&key(None)).map(|entry| entry.0));
            for region in regions.into_iter().flatten() {
                let window = |pos: u32| key(Some((region.chrom.clone(), pos >> WINDOW_BITS)));
                keys.extend(
                    chunks.range(window(region.start)..=window(region.end)).map(|entry| entry.0),
                );
            }
            if regions.is_none() {
                let next = PartitionKey { phenotype: phenotype as u32 + 1, ..key(None) };
                keys.extend(chunks.range(key(None)..next).map(|entry| entry.0));
            }
            ranges.extend(keys.into_iter().flat_map(|key| &chunks[key]));
        }
        let mut store = self.partitions.load(ranges.into_iter(), &self.sample.store)?;
        if let Some(sizes) = &self.study_sample_sizes {
            for record in &mut store.records {
                record.n = sizes[study];
            }
        }
        let sample = &self.sample;
        Ok(Sumstats {
            store,
            sizes: vec![sample.sizes[study]],
            effect_allele: sample.effect_allele.clone(),
            build: sample.build.clone(),
            dropped: Tally::default(),
            description: sample.description.clone(),
            ..*sample
        })
    }
}

/// The result of one pass over the spooled rows.
#[derive(Default)]
struct PartitionSummary {
    extents: Vec<Extent>,
    significant: Vec<(Chrom, u32, f64)>,
    duplicate_counts: Tally,
}

impl PartitionSummary {
    /// Also puts a sample of the rows back into `names`.
    fn from_partitions(
        partitions: &Partitions,
        names: &mut RecordStore,
        threshold: f64,
    ) -> Result<Self> {
        let (mut summary, step) = (Self::default(), (names.n_spooled / SAMPLE_ROWS).max(1));
        let keys: Vec<_> = partitions.chunks.iter().collect();
        for concurrent_keys in keys.chunks(4 * rayon::current_num_threads()) {
            let stores =
                concurrent_keys.par_iter().map(|(_, ranges)| partitions.load(ranges.iter(), names));
            for ((key, _), store) in concurrent_keys.iter().zip(stores.collect::<Vec<_>>()) {
                let mut store = store?;
                summary.duplicate_counts.merge(std::mem::take(&mut store.dropped));
                summary.add(key, &store, names.records.len(), threshold);
                for record in store.records.iter().step_by(step) {
                    let chrom = &store.chroms[store.groups[record.group as usize].chrom as usize];
                    let group = names.intern_group(&store.studies[0], &store.phenotypes[0], chrom);
                    copy_record(
                        &store,
                        &SumstatsRecord { group, ..*record },
                        &mut names.records,
                        &mut names.text,
                    );
                    names.n_spooled -= 1;
                }
            }
        }
        Ok(summary)
    }

    fn add(&mut self, key: &PartitionKey, store: &RecordStore, sample_row: usize, threshold: f64) {
        let (study, phenotype) = (key.study as usize, key.phenotype as usize);
        for run in store.records.chunk_by(|a, b| a.group == b.group) {
            if self
                .extents
                .last()
                .is_none_or(|last| (last.study, last.phenotype) != (study, phenotype))
            {
                self.extents.push(Extent { study, phenotype, sample_row, ..Extent::default() });
            }
            let extent = self.extents.last_mut().expect("an extent was pushed above");
            let chrom =
                Chrom::new(&store.chroms[store.groups[run[0].group as usize].chrom as usize]);
            let positions =
                || run.iter().map(|r| r.pos).filter(|&pos| pos > 0 && !chrom.as_str().is_empty());
            extent.row_count += run.len();
            extent.has_missing_position |= positions().count() < run.len();
            let Some((start, end)) = positions().min().zip(positions().max()) else { continue };
            match extent.regions.iter_mut().rfind(|region| region.chrom == chrom) {
                Some(existing) => {
                    (existing.start, existing.end) =
                        (existing.start.min(start), existing.end.max(end))
                }
                None => extent.regions.push(Region { chrom: chrom.clone(), start, end }),
            }
            let significant =
                run.iter().filter(|r| key.window.is_some() && r.z().abs() > threshold);
            self.significant.extend(significant.map(|r| (chrom.clone(), r.pos, r.z().abs())));
        }
    }
}
