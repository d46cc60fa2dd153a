//! A table's rows in a spool, in blocks that are loaded on demand.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::index::{PriorEntry, PriorIndex};
use crate::spool::{ByteRange, Spool};
use crate::{DropReason, Result, Tally};

/// The most rows in the write buffer, and in the read cache: 40 MB.
const MAX_BUFFERED_ROWS: usize = if cfg!(test) { 50 } else { 1 << 20 };

/// A study and locus by its number, and a window of the genome within it.
pub(super) type BlockKey = (usize, u64);

/// Blocks that are being filled, in any order.
pub(super) struct PriorBlocksBuilder {
    spool: Spool,
    written: BTreeMap<BlockKey, Vec<ByteRange>>,
    pending: FxHashMap<BlockKey, Vec<PriorEntry>>,
    pending_rows: usize,
}

impl PriorBlocksBuilder {
    pub fn new() -> Self {
        let (written, pending, pending_rows) = Default::default();
        Self { spool: Spool::new(&std::env::temp_dir()), written, pending, pending_rows }
    }

    pub fn add(&mut self, key: BlockKey, entries: Vec<PriorEntry>) -> Result<()> {
        self.pending_rows += entries.len();
        self.pending.entry(key).or_default().extend(entries);
        if self.pending_rows > MAX_BUFFERED_ROWS { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<()> {
        self.pending_rows = 0;
        for (key, entries) in self.pending.drain() {
            self.written.entry(key).or_default().push(self.spool.put(&entries)?);
        }
        Ok(())
    }

    /// Sorts each block, and drops the rows that repeat a variant.
    pub fn finish(mut self, dropped: &mut Tally) -> Result<PriorBlocks> {
        self.write()?;
        let spool = Spool::new(&std::env::temp_dir());
        let sort_block = |(key, ranges): (&BlockKey, &Vec<ByteRange>)| {
            let (mut entries, mut duplicates) =
                (read_entries(&self.spool, ranges)?, Tally::default());
            entries.sort_unstable_by_key(|entry| (entry.identity(), entry.line));
            let kept = remove_duplicates(&entries, &mut duplicates);
            let ranges = kept.chunks(MAX_BUFFERED_ROWS).map(|chunk| spool.put(&chunk));
            Ok(((*key, ranges.collect::<Result<Vec<_>>>()?), duplicates))
        };
        let sorted = self.written.par_iter().map(sort_block).collect::<Result<Vec<_>>>()?;
        let (ranges, duplicates): (_, Vec<_>) = sorted.into_iter().unzip();
        for counts in duplicates {
            dropped.merge(counts);
        }
        Ok(PriorBlocks { spool, ranges, cache: Mutex::default() })
    }
}

fn read_entries<'a>(
    spool: &Spool,
    ranges: impl IntoIterator<Item = &'a ByteRange>,
) -> Result<Vec<PriorEntry>> {
    let mut entries = Vec::new();
    for &range in ranges {
        entries.append(&mut spool.get(range)?);
    }
    Ok(entries)
}

/// As for statistics, a variant's rows are merged where they agree, and all dropped where they do
/// not.
fn remove_duplicates(sorted: &[PriorEntry], dropped: &mut Tally) -> Vec<PriorEntry> {
    let mut kept = Vec::with_capacity(sorted.len());
    for group in sorted.chunk_by(|a, b| a.identity() == b.identity()) {
        let lines = || format!("lines {} and {}", group[0].line, group[1].line);
        if group.iter().all(|entry| entry.weight == group[0].weight) {
            kept.push(group[0]);
            for _ in &group[1..] {
                dropped.add(DropReason::Duplicate, lines);
            }
        } else {
            for _ in group {
                dropped.add(DropReason::ConflictingWeight, lines);
            }
        }
    }
    kept
}

/// Sorted blocks.
#[derive(Debug)]
pub(super) struct PriorBlocks {
    spool: Spool,
    ranges: BTreeMap<BlockKey, Vec<ByteRange>>,
    /// The cached blocks, and the number of their rows.
    cache: Mutex<(FxHashMap<BlockKey, Arc<PriorIndex>>, usize)>,
}

impl PriorBlocks {
    /// Whether any block has a key in the range.
    pub fn has(&self, keys: RangeInclusive<BlockKey>) -> bool {
        self.ranges.range(keys).next().is_some()
    }

    /// One block, which is empty if the table has no such key.
    pub fn get(&self, key: BlockKey) -> Result<Arc<PriorIndex>> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = cache().0.get(&key) {
            return Ok(index.clone());
        }
        let index = Arc::new(PriorIndex::new(read_entries(
            &self.spool,
            self.ranges.get(&key).into_iter().flatten(),
        )?));
        let (blocks, rows) = &mut *cache();
        if *rows > MAX_BUFFERED_ROWS {
            (*blocks, *rows) = Default::default();
        }
        *rows += index.len() + 1;
        blocks.insert(key, index.clone());
        Ok(index)
    }

    /// All the blocks of a study and locus as one. Key order is site order, so the result is
    /// sorted.
    pub fn read_group(&self, group: usize) -> Result<PriorIndex> {
        let ranges =
            self.ranges.range((group, 0)..=(group, u64::MAX)).flat_map(|(_, ranges)| ranges);
        Ok(PriorIndex::new(read_entries(&self.spool, ranges)?))
    }
}
