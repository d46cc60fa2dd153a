//! GTF and GFF3. They share eight columns; GTF names each line's gene, and GFF3 its parent.
//!
//! noodles is not used because it requires tabs and exact quoting, which spreadsheet exports lack.

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Text};
use rustc_hash::FxHashMap;

use super::genes::{GeneCollector, GeneRecord, Transcript, parse_strand};
use crate::input::fields::parse_u32;
use crate::input::{Line, LineBlock, LineReader};
use crate::{ErrorKind, Result};

const N_COLUMNS: usize = 9;

#[derive(Clone, Copy, PartialEq)]
enum GffFeatureType {
    Gene,
    Exon,
    Coding,
    Other,
}

enum GffLink {
    /// GTF: the line belongs to the record's gene and to this transcript.
    Gtf { transcript: Text },
    /// GFF3: the line's own key, and those of its parents, between commas.
    Gff3 { key: Text, parents: Text },
}

struct GffRow {
    feature: GffFeatureType,
    record: GeneRecord,
    link: GffLink,
}

/// Whether one of the first lines has nine columns, the last with attributes.
pub(super) fn is_gff(path: &Path) -> Result<bool> {
    let (mut lines, mut seen) = (LineReader::open(path)?, 0);
    while seen < 10
        && let Some(line) = lines.next_line()?
    {
        let mut fields = Vec::new();
        line.split_into(N_COLUMNS, &mut fields)?;
        if let [_, source, _, start, _, _, _, _, attributes] = fields[..]
            && parse_u32(source).is_none()
            && parse_u32(start).is_some()
            && (attributes.contains('=') || attributes.to_ascii_lowercase().contains("_id"))
        {
            return Ok(true);
        }
        seen += usize::from(!fields.is_empty());
    }
    Ok(false)
}

pub(super) fn read(lines: LineReader, genes: &mut GeneCollector) -> Result<()> {
    let parse = |block: LineBlock| {
        let (mut rows, mut fields) = (Vec::new(), Vec::new());
        for line in block.lines() {
            line.split_into(N_COLUMNS, &mut fields)?;
            rows.extend(parse_row(&line, &fields)?);
        }
        Ok(rows)
    };
    let mut tree = Gff3Hierarchy::default();
    lines.map_blocks(parse, |rows| {
        for GffRow { feature, record, link } in rows {
            match link {
                GffLink::Gtf { transcript } => {
                    let span = record.region.start..=record.region.end;
                    let gene = genes.add(record);
                    if matches!(feature, GffFeatureType::Exon | GffFeatureType::Coding) {
                        gene.get_or_insert_transcript(&transcript)
                            .add(span, feature == GffFeatureType::Coding);
                    }
                }
                GffLink::Gff3 { key, parents } => tree.add(feature, record, key, parents),
            }
        }
        Ok(())
    })?;
    tree.finish(genes);
    Ok(())
}

fn parse_row(line: &Line, fields: &[&str]) -> Result<Option<GffRow>> {
    let [chrom, _, feature, start, end, _, strand_field, _, attributes] = fields[..] else {
        // GFF3 may end with the sequences.
        let is_sequence = |text: &str| {
            text.starts_with('>') || text.bytes().all(|byte| b"ACGTNacgtn".contains(&byte))
        };
        return match fields {
            [] => Ok(None),
            [first, ..] if is_sequence(first) => Ok(None),
            _ => Err(line.error(ErrorKind::Syntax(format!(
                "expected 9 tab-separated columns, found {}; a title or note must start with #",
                fields.len()
            )))),
        };
    };
    let region = match (parse_u32(start), parse_u32(end)) {
        (Some(start), Some(end)) if start <= end => {
            Region { chrom: Chrom::new(chrom), start: start.max(1), end }
        }
        _ => {
            return Err(line.error(ErrorKind::InvalidValue(format!(
                "{start:?} to {end:?} is not a range of positions"
            ))));
        }
    };
    let is = |name: &str| feature.eq_ignore_ascii_case(name);
    let feature = if is("gene") || is("pseudogene") || feature.ends_with("_gene") {
        GffFeatureType::Gene
    } else if is("exon") {
        GffFeatureType::Exon
    } else if is("CDS") || is("stop_codon") {
        GffFeatureType::Coding
    } else {
        GffFeatureType::Other
    };
    let keys = [
        "gene_id",
        "transcript_id",
        "gene_name",
        "gene",
        "gene_type",
        "gene_biotype",
        "biotype",
        "ID",
        "Parent",
        "Name",
    ];
    let (
        [
            gene_id,
            transcript,
            gene_name,
            symbol,
            gencode_type,
            ensembl_type,
            biotype,
            key,
            parents,
            name,
        ],
        is_gff3,
    ) = find_attributes(attributes, keys);
    let (id, link) = if is_gff3 {
        let unprefixed_key =
            key.map(|key| key.strip_prefix("gene:").or(key.strip_prefix("gene-")).unwrap_or(key));
        let link =
            GffLink::Gff3 { key: key.unwrap_or("").into(), parents: parents.unwrap_or("").into() };
        (gene_id.or(unprefixed_key).unwrap_or(""), link)
    } else {
        let link = GffLink::Gtf { transcript: transcript.unwrap_or("").into() };
        match gene_id {
            Some(id) => (id, link),
            None if feature == GffFeatureType::Other => return Ok(None),
            None => {
                return Err(line.error(ErrorKind::Syntax("the attributes have no gene_id".into())));
            }
        }
    };
    let record = GeneRecord {
        id: id.into(),
        name: gene_name.or(name).or(symbol).map(Text::from),
        biotype: gencode_type.or(ensembl_type).or(biotype).map(Text::from),
        region,
        strand: parse_strand(strand_field)
            .map_err(|message| line.error(ErrorKind::InvalidValue(message)))?,
        is_gene_line: feature == GffFeatureType::Gene,
    };
    Ok(Some(GffRow { feature, record, link }))
}

/// The first value of each key in `key "value"; ...` or `key=value;...`, and whether it is the
/// latter.
fn find_attributes<'a, const N: usize>(
    text: &'a str,
    keys: [&str; N],
) -> ([Option<&'a str>; N], bool) {
    let is_gff3 = text.find([' ', '=']).is_some_and(|offset| text.as_bytes()[offset] == b'=');
    let mut values = [None; N];
    for attribute in text.split(';') {
        let Some((key, value)) = attribute.trim_ascii().split_once(if is_gff3 { '=' } else { ' ' })
        else {
            continue;
        };
        if let Some(index) = keys.iter().position(|known| known.eq_ignore_ascii_case(key)) {
            let value = value.trim_matches([' ', '"']);
            values[index] = values[index].or(Some(value).filter(|value| !value.is_empty()));
        }
    }
    (values, is_gff3)
}

/// GFF3 lines, which may come before their parents.
#[derive(Default)]
struct Gff3Hierarchy {
    genes: Vec<(Text, GeneRecord)>,
    /// The transcripts' keys, by their gene's.
    children: FxHashMap<Text, Vec<Text>>,
    transcripts: FxHashMap<Text, Transcript>,
}

impl Gff3Hierarchy {
    fn add(&mut self, feature: GffFeatureType, record: GeneRecord, key: Text, parents: Text) {
        let parents = parents.split(',').filter(|parent| !parent.is_empty()).map(Text::from);
        match feature {
            GffFeatureType::Gene if !record.id.is_empty() => self.genes.push((key, record)),
            GffFeatureType::Exon | GffFeatureType::Coding => {
                for parent in parents {
                    let transcript = self.transcripts.entry(parent).or_default();
                    transcript.add(
                        record.region.start..=record.region.end,
                        feature == GffFeatureType::Coding,
                    );
                }
            }
            _ => {
                for parent in parents {
                    self.children.entry(parent).or_default().push(key.clone());
                }
            }
        }
    }

    fn finish(mut self, genes: &mut GeneCollector) {
        for (key, record) in self.genes {
            let gene = genes.add(record);
            // A gene may hold its exons itself.
            for id in self.children.remove(&key).into_iter().flatten().chain([key]) {
                if let Some(transcript) = self.transcripts.remove(&id) {
                    gene.push(Transcript { id, ..transcript });
                }
            }
        }
    }
}
