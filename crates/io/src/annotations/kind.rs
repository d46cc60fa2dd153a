//! Detects the kind of an annotation file.

use std::fmt;
use std::path::Path;

use locuskit_core_types::{Chrom, Region};

use super::{bed, bigwig, gff, motifs};
use crate::input::fields::parse_u32;
use crate::input::{self, LineReader};
use crate::{Error, ErrorKind, Result};

/// A kind of annotation file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationKind {
    /// GTF, GFF3 or BED12, for [`read_genes`](super::read_genes).
    GeneModels,
    /// BED, peaks, a segmentation or bedGraph, for [`read_intervals`](super::read_intervals).
    Intervals,
    /// For [`BigWig`](super::BigWig).
    BigWig,
    /// HDF5, for `SadScores`.
    Sad,
    /// For [`Chain`](super::Chain).
    Chain,
    /// GMT, for [`read_gene_sets`](super::read_gene_sets).
    GeneSets,
    /// FASTA, for [`read_fasta`](super::read_fasta).
    Sequence,
    /// JASPAR or MEME, for [`read_motifs`](super::read_motifs).
    Motifs,
    /// Anything else, to be read as a table with named columns.
    Table,
}

impl AnnotationKind {
    /// Detects the kind from the file's first bytes or lines, and otherwise from its extension.
    pub fn from_path(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Table);
        }
        let prefix = input::read_prefix(path, 1024)?;
        let unsupported = |format: &str, program: &str| {
            Err(Error::from_kind(
                path,
                ErrorKind::UnsupportedFormat(format!(
                    "{format} is not supported; convert it with {program}"
                )),
            ))
        };
        match prefix[..] {
            _ if bigwig::is_big_endian(&prefix).is_some() => return Ok(Self::BigWig),
            [0x89, b'H', b'D', b'F', ..] => return Ok(Self::Sad),
            _ if input::is_parquet_start(&prefix) => return Ok(Self::Table),
            [0xeb, 0xf2, 0x89, 0x87, ..] => return unsupported("bigBed", "bigBedToBed"),
            _ if motifs::is_motif_file(&prefix) => return Ok(Self::Motifs),
            [b'>', ..] => return Ok(Self::Sequence),
            _ => {}
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let uncompressed_name =
            [".gz", ".bgz", ".zst"].iter().fold(&*name, |name, end| name.trim_end_matches(end));
        let by_name =
            match uncompressed_name.rsplit_once('.').map_or("", |(_, extension)| extension) {
                "gmt" => return Ok(Self::GeneSets),
                "wig" => return unsupported("wiggle text", "wigToBigWig"),
                "gtf" | "gff" | "gff3" => Self::GeneModels,
                "bed" | "narrowpeak" | "broadpeak" | "bedgraph" | "bdg" => Self::Intervals,
                _ => Self::Table,
            };
        if gff::is_gff(path)? {
            return Ok(Self::GeneModels);
        }
        let mut lines = LineReader::open(path)?;
        while let Some(line) = lines.next_line()? {
            // A table may start `#chrom pos score`, and its rows would parse as BED.
            let second = line.bytes.split(|byte| b"\t, ".contains(byte)).nth(1).unwrap_or_default();
            let is_position = |name: &&str| second.eq_ignore_ascii_case(name.as_bytes());
            if by_name == Self::Table && ["pos", "position", "bp"].iter().any(is_position) {
                return Ok(Self::Table);
            }
            let mut fields = Vec::new();
            line.split_into(bed::MAX_FIELDS, &mut fields)?;
            if !fields.is_empty() && !bed::is_header(&fields) {
                return Ok(Self::from_fields(&fields).unwrap_or(by_name));
            }
        }
        Ok(by_name)
    }

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let [chrom, start, end, ref rest @ ..] = fields[..] else { return None };
        if chrom == "chain" {
            return Some(Self::Chain);
        }
        let (start, end) = (parse_u32(start)?, parse_u32(end)?);
        let region = Region { chrom: Chrom::new(chrom), start: start.checked_add(1)?, end };
        match *rest {
            [_, _, "+" | "-", first, last, _, _, sizes, starts]
                if bed::parse_transcript(&region, [first, last], sizes, starts).is_some() =>
            {
                Some(Self::GeneModels)
            }
            _ => (start <= end).then_some(Self::Intervals),
        }
    }
}

impl fmt::Display for AnnotationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GeneModels => "gene models",
            Self::Intervals => "intervals",
            Self::BigWig => "a bigWig track",
            Self::Sad => "SAD scores",
            Self::Chain => "a liftover chain",
            Self::GeneSets => "gene sets",
            Self::Sequence => "genome sequence",
            Self::Motifs => "motifs",
            Self::Table => "a table",
        })
    }
}
