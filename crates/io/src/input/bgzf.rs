//! bgzip: gzip in independent blocks (SAM specification, section 4.1).
//!
//! A large read inflates its blocks in parallel, straight into the caller's buffer.
//!
//! noodles is not used because its parallel reader takes up to 1.5 times the CPU time, starts
//! threads outside the caller's pool, and accepts a file that is truncated between blocks.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use libdeflater::Decompressor;
use rayon::prelude::*;

use crate::ErrorKind;

pub(super) const HEADER_BYTES: usize = 18;
const TRAILER_BYTES: usize = 8;
const MAX_BLOCK_BYTES: usize = 1 << 16;
/// The minimum number of blocks in one parallel task.
const BLOCKS_PER_TASK: usize = 4;

/// A block's file offset, shifted left by 16, plus an offset into its inflated contents.
pub(crate) type VirtualOffset = u64;

pub(crate) fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes, [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, _, _, ..])
}

/// A block that has been read but not inflated.
struct CompressedBlock {
    /// Its byte range in [`BgzfReader::compressed`].
    bytes: Range<usize>,
    inflated_length: usize,
    /// The part of its contents that lies in the reader's chunk.
    selected: Range<usize>,
}

/// The contents of a bgzip file between two virtual offsets.
pub(crate) struct BgzfReader<R> {
    file: R,
    /// The file offset of the next block.
    position: u64,
    chunk: Range<VirtualOffset>,
    /// The end marker is an empty block.
    last_was_empty: bool,
    compressed: Vec<u8>,
    /// The block that did not fit in the caller's buffer, and its unread range.
    overflow: Vec<u8>,
    unread: Range<usize>,
}

impl<R: Read> BgzfReader<R> {
    pub(crate) fn new(file: R) -> Self {
        Self {
            file,
            position: 0,
            chunk: 0..VirtualOffset::MAX,
            last_was_empty: false,
            compressed: Vec::new(),
            overflow: vec![0; MAX_BLOCK_BYTES],
            unread: 0..0,
        }
    }

    fn read_next_block(&mut self) -> io::Result<Option<CompressedBlock>> {
        let block_start = self.position << 16;
        if block_start >= self.chunk.end {
            return Ok(None);
        }
        let start = self.compressed.len();
        let mut append = |length: usize, to: &mut Vec<u8>| {
            to.reserve(length);
            self.file.by_ref().take(length as u64).read_to_end(to)
        };
        let truncated = || {
            io::Error::from(ErrorKind::Truncated("bgzip's end-of-file marker is missing".into()))
        };
        match append(HEADER_BYTES, &mut self.compressed)? {
            0 if self.last_was_empty => return Ok(None),
            HEADER_BYTES => {}
            _ => return Err(truncated()),
        }
        let header = &self.compressed[start..];
        let length = usize::from(u16::from_le_bytes([header[16], header[17]])) + 1;
        if !is_header(header) || length < HEADER_BYTES + TRAILER_BYTES {
            return Err(corrupt_block_error());
        }
        if append(length - HEADER_BYTES, &mut self.compressed)? < length - HEADER_BYTES {
            return Err(truncated());
        }
        let inflated_length =
            self.compressed.last_chunk().map_or(0, |size| u32::from_le_bytes(*size)) as usize;
        if inflated_length > MAX_BLOCK_BYTES {
            return Err(corrupt_block_error());
        }
        self.position += length as u64;
        self.last_was_empty = inflated_length == 0;
        let clamp_to_block =
            |offset: u64| offset.saturating_sub(block_start).min(inflated_length as u64) as usize;
        let selected = clamp_to_block(self.chunk.start)..clamp_to_block(self.chunk.end);
        Ok(Some(CompressedBlock { bytes: start..start + length, inflated_length, selected }))
    }

    /// Inflates as many whole blocks as fit in `out`, and the next into `overflow`.
    fn inflate_into(&mut self, mut out: &mut [u8]) -> io::Result<usize> {
        self.compressed.clear();
        let (mut jobs, mut filled, mut last) = (Vec::new(), 0, None);
        while let Some(block) = self.read_next_block()? {
            let is_fully_selected = block.selected.len() == block.inflated_length;
            if !is_fully_selected && block.selected.is_empty() {
                continue;
            }
            if !is_fully_selected || block.inflated_length > out.len() {
                last = Some(block);
                break;
            }
            let (target, rest) = out.split_at_mut(block.inflated_length);
            (out, filled) = (rest, filled + block.inflated_length);
            jobs.push((block.bytes, target));
        }
        if let Some(CompressedBlock { bytes, inflated_length, selected }) = last {
            jobs.push((bytes, &mut self.overflow[..inflated_length]));
            self.unread = selected;
        }
        let inflate = |jobs: &mut [(Range<usize>, &mut [u8])]| {
            let mut decompressor = Decompressor::new();
            jobs.iter_mut().try_for_each(|(bytes, target)| {
                match decompressor.gzip_decompress(&self.compressed[bytes.clone()], target) {
                    Ok(length) if length == target.len() => Ok(()),
                    _ => Err(corrupt_block_error()),
                }
            })
        };
        if jobs.len() <= BLOCKS_PER_TASK || rayon::current_num_threads() == 1 {
            inflate(&mut jobs)?;
        } else {
            jobs.par_chunks_mut(BLOCKS_PER_TASK).try_for_each(inflate)?;
        }
        Ok(filled)
    }
}

fn corrupt_block_error() -> io::Error {
    io::Error::from(ErrorKind::Corrupt("a bgzip block is corrupt".into()))
}

impl<R: Read> Read for BgzfReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let filled = if self.unread.is_empty() { self.inflate_into(out)? } else { 0 };
        let copied = (&self.overflow[self.unread.clone()]).read(&mut out[filled..])?;
        self.unread.start += copied;
        Ok(filled + copied)
    }
}

/// The contents of several chunks of one file, concatenated.
pub(crate) struct ChunkReader {
    reader: BgzfReader<BufReader<File>>,
    remaining: std::vec::IntoIter<Range<VirtualOffset>>,
}

impl ChunkReader {
    pub(crate) fn new(file: File, chunks: Vec<Range<VirtualOffset>>) -> Self {
        let reader = BgzfReader { chunk: 0..0, ..BgzfReader::new(BufReader::new(file)) };
        Self { reader, remaining: chunks.into_iter() }
    }
}

impl Read for ChunkReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.reader.read(out)?;
            if length > 0 || out.is_empty() {
                return Ok(length);
            }
            let Some(chunk) = self.remaining.next() else { return Ok(0) };
            self.reader.position = self.reader.file.seek(SeekFrom::Start(chunk.start >> 16))?;
            self.reader.chunk = chunk;
        }
    }
}
