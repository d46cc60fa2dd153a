//! bigWig (Kent et al. 2010): compressed blocks of values, under an R-tree of their positions.
//!
//! bigtools is not used because it panics or aborts on corrupt blocks and trees.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use libdeflater::Decompressor;
use locuskit_core_types::{BuildEvidence, BuildSource, Chrom, GenomeBuild, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::binary::{ByteCursor, RandomAccessFile, decode_little_endian};
use crate::{ErrorKind, InFile, Result};

const MAGIC: u32 = 0x888f_fc26;
const CHROM_TREE_HEADER_BYTES: u64 = 32;
const R_TREE_HEADER_BYTES: u64 = 48;
/// A block's header, and the most items that its 16-bit count allows.
const MAX_BLOCK_BYTES: usize = 24 + 12 * u16::MAX as usize;

/// The byte order of a bigWig file that starts so, if one does.
pub(super) fn is_big_endian(header: &[u8]) -> Option<bool> {
    let magic = header.first_chunk()?;
    [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()]
        .iter()
        .position(|known| known == magic)
        .map(|offset| offset == 1)
}

/// Fields in the file's byte order.
struct EndianCursor<'a> {
    bytes: ByteCursor<'a>,
    is_big_endian: bool,
}

impl EndianCursor<'_> {
    #[inline]
    fn uint(&mut self, width: usize) -> io::Result<u64> {
        let value = decode_little_endian(self.bytes.take(width)?);
        Ok(if self.is_big_endian { value.swap_bytes() >> (64 - 8 * width) } else { value })
    }
}

/// A continuous track. Only the blocks that overlap a query are read.
#[derive(Clone, Debug)]
pub struct BigWig {
    path: PathBuf,
    is_big_endian: bool,
    is_compressed: bool,
    r_tree: u64,
    chrom_ids: FxHashMap<Chrom, u64>,
    build: Option<GenomeBuild>,
}

impl BigWig {
    /// Reads the header and the names of the chromosomes.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read_header(path).in_file(path)
    }

    fn read_header(path: &Path) -> io::Result<Self> {
        let mut file = RandomAccessFile::open(path)?;
        let header = file.read_at(0, 64)?;
        let order = is_big_endian(header).ok_or_else(|| {
            io::Error::from(ErrorKind::UnsupportedFormat(
                "not a bigWig file, or a compressed one".into(),
            ))
        })?;
        let field = |offset: usize, width| {
            EndianCursor { bytes: ByteCursor(&header[offset..]), is_big_endian: order }.uint(width)
        };
        let (version, chrom_tree) = (field(4, 2)?, field(8, 8)?);
        let mut track = Self {
            path: path.into(),
            is_big_endian: order,
            is_compressed: field(52, 4)? > 0,
            r_tree: field(24, 8)?.saturating_add(R_TREE_HEADER_BYTES),
            chrom_ids: FxHashMap::default(),
            build: None,
        };
        if version >= 4 && is_big_endian(file.read_at(file.length - 4, 4)?).is_none() {
            return Err(io::Error::from(ErrorKind::Truncated(
                "bigWig's end-of-file marker is missing".into(),
            )));
        }
        let name_bytes =
            track.fields(&file.read_at(chrom_tree, CHROM_TREE_HEADER_BYTES)?[8..]).uint(4)?;
        let (mut chrom_ids, mut build) = (FxHashMap::default(), None);
        track.traverse_tree(
            &mut file,
            chrom_tree + CHROM_TREE_HEADER_BYTES,
            [name_bytes + 8; 2],
            |is_leaf, item| {
                let name = String::from_utf8_lossy(item.bytes.take(name_bytes as usize)?);
                if !is_leaf {
                    return item.uint(8).map(Some);
                }
                let (chrom, id) = (Chrom::new(name.trim_end_matches('\0')), item.uint(4)?);
                build = build.or(GenomeBuild::from_chromosome_length(&chrom, item.uint(4)? as u32));
                chrom_ids.insert(chrom, id);
                Ok(None)
            },
        )?;
        (track.chrom_ids, track.build) = (chrom_ids, build);
        Ok(track)
    }

    /// The genome build that the lengths of its chromosomes show.
    pub fn find_build(&self) -> Option<BuildEvidence> {
        Some(BuildEvidence { build: self.build?, source: BuildSource::ChromosomeLengths })
    }

    /// The chromosomes that the file lists, in no order.
    pub fn chroms(&self) -> impl Iterator<Item = &Chrom> {
        self.chrom_ids.keys()
    }

    /// The runs of one value that overlap a region, clipped to it. Bases with no value are omitted.
    pub fn read_region(&self, region: &Region) -> Result<Vec<(Region, f32)>> {
        let requested = u64::from(region.start.saturating_sub(1))..u64::from(region.end);
        let overlaps =
            |span: &Range<u64>| span.start.max(requested.start) < span.end.min(requested.end);
        let mut runs = Vec::new();
        let visit = |span: Range<u64>, value| {
            if overlaps(&span) {
                let (start, end) = (
                    span.start.max(requested.start) as u32 + 1,
                    span.end.min(requested.end) as u32,
                );
                runs.push((Region { chrom: region.chrom.clone(), start, end }, value));
            }
        };
        self.scan_blocks(&region.chrom, overlaps, visit).in_file(&self.path)?;
        runs.sort_by_key(|(region, _)| region.start);
        Ok(runs)
    }

    /// The value at each 1-based position; NaN where the track has none.
    pub fn read_positions(&self, chrom: &Chrom, positions: &[u32]) -> Result<Vec<f32>> {
        let mut sorted: Vec<(u64, usize)> =
            positions.iter().map(|&pos| pos.into()).zip(0..).collect();
        sorted.sort_unstable();
        let find_first_after = |start: u64| sorted.partition_point(|(pos, _)| *pos <= start);
        let has_position = |span: &Range<u64>| {
            sorted.get(find_first_after(span.start)).is_some_and(|(pos, _)| *pos <= span.end)
        };
        let (mut values, mut first) = (vec![f32::NAN; positions.len()], 0);
        let visit = |span: Range<u64>, value| {
            // Runs ascend, so the previous search result is usually still valid.
            let is_before = |&(pos, _): &(u64, usize)| pos <= span.start;
            if sorted.get(first).is_some_and(is_before)
                || !sorted[..first].last().is_none_or(is_before)
            {
                first = find_first_after(span.start);
            }
            for &(_, index) in sorted[first..].iter().take_while(|(pos, _)| *pos <= span.end) {
                values[index] = value;
            }
        };
        self.scan_blocks(chrom, has_position, visit).in_file(&self.path)?;
        Ok(values)
    }

    fn fields<'a>(&self, bytes: &'a [u8]) -> EndianCursor<'a> {
        EndianCursor { bytes: ByteCursor(bytes), is_big_endian: self.is_big_endian }
    }

    /// Traverses either tree. `item_bytes` are those of a branch's items and of a leaf's, and
    /// `visit` gives the child to visit next, if any.
    fn traverse_tree(
        &self,
        file: &mut RandomAccessFile,
        root: u64,
        item_bytes: [u64; 2],
        mut visit: impl FnMut(bool, &mut EndianCursor) -> io::Result<Option<u64>>,
    ) -> io::Result<()> {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                return Err(io::Error::from(ErrorKind::Corrupt(
                    "the index is corrupt: a node has two parents".into(),
                )));
            }
            let mut header = self.fields(file.read_at(node, 4)?);
            let (is_leaf, _, count) = (header.uint(1)? != 0, header.uint(1)?, header.uint(2)?);
            let width = item_bytes[usize::from(is_leaf)];
            for item in file.read_at(node + 4, count * width)?.chunks(width as usize) {
                pending.extend(visit(is_leaf, &mut self.fields(item))?);
            }
        }
        Ok(())
    }

    /// Visits each 0-based run in the blocks that `is_requested` accepts.
    fn scan_blocks(
        &self,
        chrom: &Chrom,
        is_requested: impl Fn(&Range<u64>) -> bool,
        mut visit: impl FnMut(Range<u64>, f32),
    ) -> io::Result<()> {
        let Some(&id) = self.chrom_ids.get(chrom) else { return Ok(()) };
        let (mut file, mut blocks) = (RandomAccessFile::open(&self.path)?, Vec::new());
        self.traverse_tree(&mut file, self.r_tree, [24, 32], |is_leaf, item| {
            let (first, start, last, end) =
                (item.uint(4)?, item.uint(4)?, item.uint(4)?, item.uint(4)?);
            let span = if first < id { 0 } else { start }..if last > id { u64::MAX } else { end };
            if !(first..=last).contains(&id) || !is_requested(&span) {
                return Ok(None);
            }
            let offset = item.uint(8)?;
            if is_leaf {
                blocks.push((offset, item.uint(8)?));
            }
            Ok((!is_leaf).then_some(offset))
        })?;
        blocks.sort_unstable();
        blocks.dedup();
        let (mut zlib, mut inflated) = (Decompressor::new(), vec![0; MAX_BLOCK_BYTES]);
        let corrupt_block_error =
            || io::Error::from(ErrorKind::Corrupt("a block of values is corrupt".into()));
        for (offset, length) in blocks {
            let mut bytes = file.read_at(offset, length.min(2 * MAX_BLOCK_BYTES as u64))?;
            if self.is_compressed {
                let length = zlib
                    .zlib_decompress(bytes, &mut inflated)
                    .map_err(|_| corrupt_block_error())?;
                bytes = &inflated[..length];
            }
            let mut block = self.fields(bytes);
            let (block_id, first, _) = (block.uint(4)?, block.uint(4)?, block.uint(4)?);
            let (step, span) = (block.uint(4)?, block.uint(4)?);
            let (kind, _, count) = (block.uint(1)?, block.uint(1)?, block.uint(2)?);
            for index in (0..count).take_while(|_| block_id == id) {
                // The kinds are bedGraph, variable step and fixed step.
                let start = match kind {
                    1 | 2 => block.uint(4)?,
                    3 => first + index * step,
                    _ => return Err(corrupt_block_error()),
                };
                let end = if kind == 1 { block.uint(4)? } else { start + span };
                visit(start..end, f32::from_bits(block.uint(4)? as u32));
            }
        }
        Ok(())
    }
}
