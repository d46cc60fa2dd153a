//! The lines of BED and its relatives: narrowPeak, broadPeak, bedGraph and BED12.

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Strand};

use super::genes::{GeneCollector, GeneRecord, Transcript, parse_strand};
use crate::input::fields::parse_u32;
use crate::input::{Line, LineBlock, LineReader};
use crate::{DropReason, ErrorKind, Result, Tally};

/// Twelve columns, and one for all the rest.
pub(super) const MAX_FIELDS: usize = 13;

/// Whether the fields name the columns, as in `chrom chromStart chromEnd`.
pub(super) fn is_header(fields: &[&str]) -> bool {
    let is = |field: &str, word| field.to_ascii_lowercase().contains(word);
    matches!(fields, [_, start, end, ..] if is(start, "start") && (is(end, "end") || is(end, "stop")))
}

/// Parses each line in parallel, from its 1-based region and its fields after the third.
pub(super) fn read<T: Send>(
    path: &Path,
    parse: impl Fn(Region, &[&str]) -> std::result::Result<T, String> + Sync,
    mut sink: impl FnMut(T),
) -> Result<Tally> {
    let parse_block = |block: LineBlock| {
        let (mut rows, mut fields, mut dropped) = (Vec::new(), Vec::new(), Tally::default());
        for line in block.lines() {
            line.split_into(MAX_FIELDS, &mut fields)?;
            if let Some(region) = parse_region(&line, &fields, &mut dropped)? {
                rows.push(
                    parse(region, &fields[3..])
                        .map_err(|message| line.error(ErrorKind::Syntax(message)))?,
                );
            }
        }
        Ok((rows, dropped))
    };
    let mut dropped = Tally::default();
    LineReader::open(path)?.map_blocks(parse_block, |(rows, block_dropped)| {
        for row in rows {
            sink(row);
        }
        dropped.merge(block_dropped);
        Ok(())
    })?;
    Ok(dropped)
}

/// A line of BED with a name, and optionally a strand in its sixth column.
pub(crate) struct NamedRegion {
    pub name: String,
    pub region: Region,
    pub strand: Option<Strand>,
}

pub(crate) fn read_named_regions(path: &Path) -> Result<Vec<NamedRegion>> {
    let parse = |region, fields: &[&str]| {
        let name = *fields.first().ok_or("expected a chromosome, a start, an end and a name")?;
        let strand = fields.get(2).map_or(Ok(None), |field| parse_strand(field))?;
        Ok(NamedRegion { name: name.into(), region, strand })
    };
    let mut regions = Vec::new();
    read(path, parse, |region| regions.push(region))?;
    Ok(regions)
}

fn parse_region(line: &Line, fields: &[&str], dropped: &mut Tally) -> Result<Option<Region>> {
    let syntax_error = || {
        let found: String = String::from_utf8_lossy(line.bytes).chars().take(60).collect();
        line.error(ErrorKind::Syntax(format!(
            "expected a chromosome, then non-negative integers for start and end, but found \
             {found:?}; a title or note must start with #"
        )))
    };
    let [chrom, start, end, ..] = fields[..] else {
        return if fields.is_empty() { Ok(None) } else { Err(syntax_error()) };
    };
    let is_missing = |text| matches!(text, "" | "." | "NA" | "#NA" | "nan" | "NaN");
    let reason = match (parse_u32(start), parse_u32(end)) {
        _ if [chrom, start, end].into_iter().any(is_missing) => DropReason::MissingPosition,
        (Some(start), Some(end)) if start < end => {
            return Ok(Some(Region { chrom: Chrom::new(chrom), start: start + 1, end }));
        }
        (Some(start), Some(end)) if start == end => DropReason::EmptyInterval,
        (Some(_), Some(_)) => {
            return Err(line.error(ErrorKind::InvalidValue(format!(
                "the start, {start}, is after the end, {end}"
            ))));
        }
        _ if is_header(fields) => return Ok(None),
        _ => return Err(syntax_error()),
    };
    dropped.add(reason, || line.describe_location());
    Ok(None)
}

/// Each line is a transcript, of the gene that has its name.
pub(super) fn read_genes(path: &Path, genes: &mut GeneCollector) -> Result<()> {
    let parse = |region: Region, fields: &[&str]| {
        let [name, _, strand_field, ref structure @ ..] = fields[..] else {
            return Err("genes in BED need six columns, with a name and a strand".into());
        };
        let transcript = match structure {
            [thick_start, thick_end, _, _, sizes, starts, ..] => {
                let transcript = parse_transcript(&region, [thick_start, thick_end], sizes, starts);
                let transcript =
                    transcript.ok_or("columns 7 to 12 are not exons within the transcript")?;
                Some(Transcript { id: name.into(), ..transcript })
            }
            _ => None,
        };
        let strand = parse_strand(strand_field)?;
        Ok((
            GeneRecord {
                id: name.into(),
                name: None,
                biotype: None,
                region,
                strand,
                is_gene_line: true,
            },
            transcript,
        ))
    };
    read(path, parse, |(record, transcript)| {
        let gene = genes.add(record);
        if let Some(transcript) = transcript {
            gene.push(transcript);
        }
    })?;
    Ok(())
}

/// The thick part is coding. Blocks start from the region's start.
pub(super) fn parse_transcript(
    region: &Region,
    thick: [&str; 2],
    sizes: &str,
    starts: &str,
) -> Option<Transcript> {
    let numbers =
        |list: &str| list.split_terminator(',').map(parse_u32).collect::<Option<Vec<_>>>();
    let (sizes, starts) = (numbers(sizes)?, numbers(starts)?);
    let exons = starts.iter().zip(&sizes).map(|(&offset, &size)| {
        let start = region.start.checked_add(offset)?;
        Some(start..=start.checked_add(size.checked_sub(1)?).filter(|&end| end <= region.end)?)
    });
    let exons = exons.collect::<Option<_>>().filter(|_| sizes.len() == starts.len())?;
    let (first, last) = (parse_u32(thick[0])?, parse_u32(thick[1])?);
    Some(Transcript {
        exons,
        coding: (first < last).then(|| first + 1..=last),
        ..Transcript::default()
    })
}
