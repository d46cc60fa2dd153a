//! Tabix and CSI indexes: which chunks of a bgzip file may hold a region.
//!
//! noodles is not used because it parses a genome-wide index 1.3 to 1.6 times slower, and rejects
//! one whose end column is 0.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use locuskit_core_types::{Chrom, Region};

use super::bgzf::{self, ChunkReader, VirtualOffset};
use super::binary::ByteCursor;
use super::read_up_to;
use crate::{ErrorKind, InFile, Result};

/// The largest index read, once inflated.
const MAX_INDEX_BYTES: usize = 1 << 30;

struct IndexBin {
    /// The 0-based positions that it covers.
    covers: Range<u64>,
    /// No record that overlaps the bin starts before this. Tabix keeps it in `windows` instead.
    first: VirtualOffset,
    chunks: Vec<Range<VirtualOffset>>,
}

#[derive(Default)]
struct SequenceIndex {
    bins: Vec<IndexBin>,
    windows: Vec<VirtualOffset>,
}

pub(crate) struct RegionIndex {
    /// The sequences' names. A BCF keeps them in its own header.
    pub(crate) names: Vec<Chrom>,
    sequences: Vec<SequenceIndex>,
    window_shift: u32,
}

impl RegionIndex {
    /// The index of the file at `path`. An index whose last offset is not the file's end is stale,
    /// and is ignored.
    pub(crate) fn read_for(path: &Path) -> Result<Option<Self>> {
        for extension in ["csi", "tbi"] {
            let index_path = path.with_added_extension(extension);
            if index_path.is_file() {
                let bytes = super::read_prefix(&index_path, MAX_INDEX_BYTES)?;
                let index = Self::parse(ByteCursor(&bytes)).in_file(&index_path)?;
                if index.ends_with(path).unwrap_or(false) {
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    /// The same index, with the names that a BCF header gives its sequences' numbers.
    #[cfg(feature = "genotypes")]
    pub(crate) fn with_names(self, name: impl Fn(u32) -> Option<Chrom>) -> Self {
        let numbers = 0..self.sequences.len() as u32;
        Self { names: numbers.map(|number| name(number).unwrap_or_default()).collect(), ..self }
    }

    /// Whether the last indexed record is followed by the end marker and nothing else.
    fn ends_with(&self, path: &Path) -> io::Result<bool> {
        let bins = self.sequences.iter().flat_map(|sequence| &sequence.bins);
        let Some(last) = bins.flat_map(|bin| &bin.chunks).map(|chunk| chunk.end).max() else {
            return Ok(false);
        };
        let mut file = File::open(path)?;
        // Some writers put the last offset past the end marker.
        let marker = file.metadata()?.len().saturating_sub(28) << 16;
        let start = if last == marker + (28 << 16) { marker } else { last };
        let tail = start..VirtualOffset::MAX;
        Ok(bgzf::is_header(&read_up_to(&mut file, bgzf::HEADER_BYTES)?)
            && ChunkReader::new(file, vec![tail]).read(&mut [0])? == 0)
    }

    fn parse(mut bytes: ByteCursor) -> io::Result<Self> {
        let magic = bytes.take(4)?;
        let is_tabix = magic == b"TBI\x01";
        let (window_shift, depth, names, n_sequences);
        if is_tabix {
            (window_shift, depth, n_sequences) = (14, 5, bytes.u32()?);
            names = read_sequence_names(&mut bytes)?;
        } else if magic == b"CSI\x01" {
            (window_shift, depth) = (bytes.u32()?, bytes.u32()?);
            let length = bytes.u32()? as usize;
            let mut extra = ByteCursor(bytes.take(length)?);
            names = if length == 0 { Vec::new() } else { read_sequence_names(&mut extra)? };
            n_sequences = bytes.u32()?;
        } else {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "not a tabix or CSI index; rebuild or delete it".into(),
            )));
        }
        if window_shift > 32 || depth > 10 {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "the index's min_shift or depth is out of range; rebuild or delete it".into(),
            )));
        }
        let mut sequences = Vec::new();
        for _ in 0..n_sequences {
            let mut sequence = SequenceIndex::default();
            for _ in 0..bytes.u32()? {
                let covers = compute_bin_range(bytes.u32()?.into(), window_shift, depth);
                let first = if is_tabix { 0 } else { bytes.uint(8)? };
                let chunks = (0..bytes.u32()?).map(|_| Ok(bytes.uint(8)?..bytes.uint(8)?));
                let chunks = chunks.collect::<io::Result<_>>()?;
                sequence.bins.extend(covers.map(|covers| IndexBin { covers, first, chunks }));
            }
            if is_tabix {
                let windows = (0..bytes.u32()?).map(|_| bytes.uint(8));
                sequence.windows = windows.collect::<io::Result<_>>()?;
            }
            sequences.push(sequence);
        }
        Ok(Self { names, sequences, window_shift })
    }

    /// Every record that may overlap a region, each once and in file order.
    pub(crate) fn read(&self, path: &Path, regions: &[Region]) -> Result<ChunkReader> {
        let mut chunks = Vec::new();
        for (name, sequence) in self.names.iter().zip(&self.sequences) {
            for region in regions.iter().filter(|region| region.chrom == *name) {
                // One base of padding on each side also covers files with 0-based positions.
                let requested =
                    u64::from(region.start.saturating_sub(2))..u64::from(region.end) + 1;
                sequence.find_chunks(&requested, self.window_shift, &mut chunks);
            }
        }
        chunks.sort_unstable_by_key(|chunk| chunk.start);
        chunks.dedup_by(|next, kept| {
            let same_block = next.start >> 16 <= kept.end >> 16;
            if same_block {
                kept.end = kept.end.max(next.end);
            }
            same_block
        });
        Ok(ChunkReader::new(File::open(path).in_file(path)?, chunks))
    }
}

impl SequenceIndex {
    fn find_chunks(
        &self,
        requested: &Range<u64>,
        window_shift: u32,
        out: &mut Vec<Range<VirtualOffset>>,
    ) {
        let overlapping = || {
            let bins = self.bins.iter();
            bins.filter(|bin| bin.covers.start < requested.end && requested.start < bin.covers.end)
        };
        let window = self.windows.get((requested.start >> window_shift) as usize).copied();
        let containing_start = overlapping().filter(|bin| bin.covers.start <= requested.start);
        let first = containing_start.map(|bin| bin.first).chain(window).max().unwrap_or(0);
        let chunks = overlapping().flat_map(|bin| &bin.chunks);
        out.extend(chunks.filter(|chunk| chunk.end > first.max(chunk.start)).cloned());
    }
}

/// Each level has eight times the bins of the last. A larger bin number is the metadata pseudo-bin.
fn compute_bin_range(mut bin: u64, window_shift: u32, depth: u32) -> Option<Range<u64>> {
    for level in 0..=depth {
        let (n_bins, shift) = (1 << (3 * level), window_shift + 3 * (depth - level));
        if bin < n_bins {
            return Some(bin << shift..(bin + 1) << shift);
        }
        bin -= n_bins;
    }
    None
}

/// The names follow six 32-bit settings of the indexer.
fn read_sequence_names(bytes: &mut ByteCursor) -> io::Result<Vec<Chrom>> {
    bytes.take(24)?;
    let length = bytes.u32()? as usize;
    let names = String::from_utf8_lossy(bytes.take(length)?);
    Ok(names.split_terminator('\0').map(Chrom::new).collect())
}
