//! A results directory of any size, regrouped by locus in temporary storage.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::catalogue::{CHUNK, Catalogue, Numbering, VariantSink};
use locuskit_core_types::{StudyKind, Variant, retain_named_loci};
use locuskit_io::Tally;
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_results::{FitFragment, FitIndex, FitRecord, Journal, ResultsDir, ResultsReader};
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::Progress;
use locuskit_runtime::{Fingerprint, RunLog, Shard};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FitSource;
use crate::{Error, Result};

const TABLE_FILES: [&str; 6] = [
    "loci.tsv",
    "credible_sets.tsv",
    "catalogue.parquet",
    "tested.parquet",
    "variants.parquet",
    "effects.parquet",
];
/// Loci whose variants start within this many rows of the catalogue are processed together.
const WINDOW_ROWS: u32 = 4 * CHUNK as u32;

/// One locus's records and fragments.
struct StoredLocus {
    /// The records as `loci.tsv` gives them.
    records: ByteRange,
    fragments: Vec<ByteRange>,
    /// Its rows in all the tables, as a measure of its work.
    row_count: u64,
    /// The rows of the catalogue that it refers to.
    rows: Option<Range<u32>>,
}

impl StoredLocus {
    fn extend_rows(&mut self, more: Range<u32>) {
        let known = self.rows.get_or_insert(more.clone());
        *known = known.start.min(more.start)..known.end.max(more.end);
    }

    /// The row from which its records are indexed.
    fn first_row(&self) -> u32 {
        self.rows.as_ref().map_or(0, |rows| rows.start / WINDOW_ROWS * WINDOW_ROWS)
    }
}

/// The fits of a results directory.
pub struct StoredFits {
    spool: Arc<Spool>,
    /// [`CHUNK`] variants each, but for the last.
    catalogue: Vec<ByteRange>,
    loci: Vec<StoredLocus>,
    owned: Range<usize>,
    fingerprint: Fingerprint,
    /// The studies, in order of appearance.
    pub studies: Vec<(String, StudyKind)>,
}

impl StoredFits {
    /// Reads the loci that `only` names, or all, for a job that writes to `out`.
    pub fn open(directory: &Path, only: &[String], out: &ResultsDir) -> Result<Self> {
        let (spool, mut catalogue, mut buffer) = (out.spool(), Vec::new(), Vec::new());
        let reader = ResultsReader::open_posteriors(directory)?;
        let records = reader.read_locus_table(&mut |variants| {
            buffer.extend(variants);
            while buffer.len() >= CHUNK {
                catalogue.push(spool.put(&Vec::from_iter(buffer.drain(..CHUNK)))?);
            }
            Ok(())
        })?;
        let variant_count = catalogue.len() * CHUNK + buffer.len();
        catalogue.push(spool.put(&buffer)?);

        let (fit_index, fit_count) = (FitIndex::from_records(&records), records.len());
        let mut kept: Vec<(usize, FitRecord)> = (0..).zip(records).collect();
        retain_named_loci(&mut kept, |(_, record)| &record.locus, only)?;
        // For each record: the index of its locus, and its offset among that locus's records.
        let (mut locations, mut loci, mut studies) =
            (vec![None; fit_count], Vec::new(), Vec::new());
        for group in kept.chunk_by(|a, b| a.1.locus.id == b.1.locus.id) {
            let records = spool.put(&Vec::from_iter(group.iter().map(|(_, record)| record)))?;
            let mut locus =
                StoredLocus { records, fragments: Vec::new(), row_count: 0, rows: None };
            for (offset, (index, FitRecord { study, kind, details, .. })) in
                group.iter().enumerate()
            {
                locations[*index] = Some((loci.len(), offset));
                let leads =
                    details.lead.map(|lead| lead.index).into_iter().chain(details.left_out.lead);
                for row in leads.chain(details.discordant.iter().copied()) {
                    locus.extend_rows(row..row + 1);
                }
                if studies.iter().all(|(name, _)| name != study) {
                    studies.push((study.clone(), *kind));
                }
            }
            loci.push(locus);
        }
        drop(kept);

        let (mut current, mut fragments) = (0, Vec::new());
        reader.scan_fragments(&fit_index, variant_count, &mut |index, fragment| {
            let Some((number, offset)) = locations[index] else { return Ok(()) };
            if number != current {
                loci[current].fragments.push(spool.put(&std::mem::take(&mut fragments))?);
                current = number;
            }
            for variants in fragment.variants() {
                loci[number].row_count += 1;
                loci[number].extend_rows(variants);
            }
            fragments.push((offset, fragment));
            Ok(())
        })?;
        if let Some(locus) = loci.get_mut(current) {
            locus.fragments.push(spool.put(&fragments)?);
        }

        let mut tables = RunLog::default();
        for name in TABLE_FILES {
            tables.record_input(&directory.join(name), &Tally::default())?;
        }
        let owned = Shard::select_range(
            out.division().shard,
            &Vec::from_iter(loci.iter().map(|l| l.row_count)),
        );
        Ok(Self { spool, catalogue, loci, owned, fingerprint: tables.fingerprint(only), studies })
    }
}

impl FitSource for StoredFits {
    fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    fn scan_catalogue(&self, sink: VariantSink<'_, Error>) -> Result<()> {
        self.catalogue.iter().try_for_each(|&range| sink(&self.spool.get::<Vec<Variant>>(range)?))
    }

    fn read_records(&self, number: usize) -> Result<Vec<FitRecord>> {
        let locus = &self.loci[number];
        let mut records: Vec<FitRecord> = self.spool.get(locus.records)?;
        for &range in &locus.fragments {
            for (offset, fragment) in self.spool.get::<Vec<(usize, FitFragment)>>(range)? {
                fragment.add_to(&mut records[offset]);
            }
        }
        for record in &mut records {
            record.reindex(|row| row - locus.first_row());
        }
        Ok(records)
    }

    fn map_loci<T: Serialize + DeserializeOwned + Send>(
        &self,
        label: &str,
        journal: &Journal,
        work: impl Fn(&[Variant], usize) -> Result<T> + Sync,
        mut sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()> {
        let numbers: Vec<usize> =
            (0..self.loci.len()).filter(|number| self.owned.contains(number)).collect();
        let progress = Progress::start(label, numbers.len());
        for batch in numbers.chunk_by(|&a, &b| self.loci[a].first_row() == self.loci[b].first_row())
        {
            let first = self.loci[batch[0]].first_row();
            let end =
                batch.iter().flat_map(|&number| &self.loci[number].rows).map(|rows| rows.end).max();
            let mut variants: Vec<Variant> = Vec::new();
            for &range in
                &self.catalogue[first as usize / CHUNK..(end.unwrap_or(0) as usize).div_ceil(CHUNK)]
            {
                variants.append(&mut self.spool.get(range)?);
            }
            let catalogue =
                Catalogue { variants: &variants, numbering: &Numbering::from_row(first) };
            let compute =
                |&number: &usize| Ok((number, journal.get_or(number, || work(&variants, number))?));
            map_in_order(batch, compute, |(number, result)| {
                sink(catalogue, number, result).inspect(|()| progress.advance(1))
            })?;
        }
        Ok(())
    }
}
