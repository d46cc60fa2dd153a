//! UCSC chain files, which map positions from one genome build to another.

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Strand};
use rustc_hash::FxHashMap;

use crate::input::{Line, LineReader};
use crate::{Error, ErrorKind, Result};

/// Two regions of one length that align without a gap.
#[derive(Clone, Debug)]
struct AlignedBlock {
    from: Region,
    to: Region,
    /// On the reverse strand, the start of one aligns with the end of the other.
    strand: Strand,
}

/// The aligned blocks of a chain file.
#[derive(Clone, Debug)]
pub struct Chain {
    /// Sorted by start, each with the running maximum of the ends.
    blocks: FxHashMap<Chrom, Vec<(AlignedBlock, u32)>>,
}

impl Chain {
    /// Reads a file such as `hg19ToHg38.over.chain.gz`, which lifts from hg19.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut lines, mut blocks) = (LineReader::open(path)?, Vec::new());
        let mut open: Option<[ChainCursor; 2]> = None;
        while let Some(line) = lines.next_line()? {
            let fields: Vec<&str> = line.text()?.split_whitespace().collect();
            open = match (open, &fields[..]) {
                (open, []) => open,
                (open, [first, ..]) if first.starts_with('#') => open,
                (None, ["chain", _, sides @ ..]) if sides.len() >= 10 => Some([
                    ChainCursor::new(&line, &sides[..5])?,
                    ChainCursor::new(&line, &sides[5..10])?,
                ]),
                (Some([mut from, mut to]), [size, gaps @ ..]) if matches!(gaps.len(), 0 | 2) => {
                    let size = parse_number(&line, size)?;
                    let strand = if from.is_reverse == to.is_reverse {
                        Strand::Forward
                    } else {
                        Strand::Reverse
                    };
                    if size > 0 {
                        blocks.push(AlignedBlock {
                            from: from.take_region(&line, size)?,
                            to: to.take_region(&line, size)?,
                            strand,
                        });
                    }
                    for (side, gap) in [&mut from, &mut to].into_iter().zip(gaps) {
                        side.skip(&line, parse_number(&line, gap)?)?;
                    }
                    if gaps.is_empty() && (from.next, to.next) != (from.end, to.end) {
                        return Err(line.error(ErrorKind::InvalidValue(
                            "the blocks end before the end in the chain's header".into(),
                        )));
                    }
                    (!gaps.is_empty()).then_some([from, to])
                }
                (None, _) => {
                    return Err(line.error(ErrorKind::Syntax(
                        "expected `chain` and 11 or 12 more fields".into(),
                    )));
                }
                (Some(_), _) => {
                    return Err(line.error(ErrorKind::Syntax(
                        "expected a block's size, and its two gaps".into(),
                    )));
                }
            };
        }
        if open.is_some() || blocks.is_empty() {
            return Err(Error::from_kind(
                path,
                ErrorKind::Truncated(
                    "it has no chain, or its last chain has no final block".into(),
                ),
            ));
        }
        Ok(Self::new(blocks))
    }

    fn new(mut sorted: Vec<AlignedBlock>) -> Self {
        sorted.sort_by_key(|block| block.from.start);
        let mut blocks: FxHashMap<Chrom, Vec<(AlignedBlock, u32)>> = FxHashMap::default();
        for block in sorted {
            let chrom_blocks = blocks.entry(block.from.chrom.clone()).or_default();
            let max_end = chrom_blocks.last().map_or(0, |last| last.1).max(block.from.end);
            chrom_blocks.push((block, max_end));
        }
        Self { blocks }
    }

    /// The inverse mapping.
    pub fn reversed(&self) -> Self {
        let mut blocks: Vec<AlignedBlock> =
            self.blocks.values().flatten().map(|entry| entry.0.clone()).collect();
        blocks.sort_by(|a, b| a.from.cmp(&b.from));
        for block in &mut blocks {
            std::mem::swap(&mut block.from, &mut block.to);
        }
        Self::new(blocks)
    }

    /// The target coordinates of each aligned segment of `region`. Unaligned bases are omitted.
    /// The alleles of a segment on the reverse strand are complemented in the target build.
    pub fn lift(&self, region: &Region) -> Vec<(Region, Strand)> {
        let blocks = self.blocks.get(&region.chrom).map_or(&[][..], Vec::as_slice);
        let candidates =
            blocks[blocks.partition_point(|(_, max_end)| *max_end < region.start)..].iter();
        let candidates =
            candidates.map(|entry| &entry.0).take_while(|block| block.from.start <= region.end);
        let lift = |AlignedBlock { from, to, strand }: &AlignedBlock| {
            let (start, end) = (region.start.max(from.start), region.end.min(from.end));
            let (offset, length) = (start - from.start, end.checked_sub(start)?);
            let start = match strand {
                Strand::Forward => to.start + offset,
                Strand::Reverse => to.end - offset - length,
            };
            Some((Region { chrom: to.chrom.clone(), start, end: start + length }, *strand))
        };
        candidates.filter_map(lift).collect()
    }
}

/// The current position of a chain in one build: 0-based, and from the end on the reverse strand.
struct ChainCursor {
    chrom: Chrom,
    size: u32,
    is_reverse: bool,
    next: u32,
    end: u32,
}

impl ChainCursor {
    fn new(line: &Line, fields: &[&str]) -> Result<Self> {
        let [chrom, size, strand @ ("+" | "-"), start, end] = fields[..] else {
            return Err(line.error(ErrorKind::Syntax(
                "expected a name, a size, + or -, a start and an end".into(),
            )));
        };
        let (size, next, end) =
            (parse_number(line, size)?, parse_number(line, start)?, parse_number(line, end)?);
        if end > size {
            return Err(
                line.error(ErrorKind::InvalidValue("the chain ends past its chromosome".into()))
            );
        }
        Ok(Self { chrom: Chrom::new(chrom), size, is_reverse: strand == "-", next, end })
    }

    fn skip(&mut self, line: &Line, length: u32) -> Result<()> {
        let next = self.next.checked_add(length).filter(|&next| next <= self.end);
        self.next = next.ok_or_else(|| {
            line.error(ErrorKind::InvalidValue("the blocks run past the end of their chain".into()))
        })?;
        Ok(())
    }

    fn take_region(&mut self, line: &Line, length: u32) -> Result<Region> {
        self.skip(line, length)?;
        let offset = if self.is_reverse { self.size - self.next } else { self.next - length };
        Ok(Region { chrom: self.chrom.clone(), start: offset + 1, end: offset + length })
    }
}

fn parse_number(line: &Line, text: &str) -> Result<u32> {
    text.parse().map_err(|_| {
        line.error(ErrorKind::InvalidValue(format!("{text:?} is not a non-negative integer")))
    })
}
