//! Genes and their transcripts, and their assembly from the lines of a file.

use std::ops::RangeInclusive;

use locuskit_core_types::{Chrom, Region, Strand, Text};
use rustc_hash::FxHashMap;

/// 1-based positions, including both ends.
pub(super) type PositionRange = RangeInclusive<u32>;

/// A gene. One whose ID is on two chromosomes or strands is two genes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gene {
    /// The ID as the file has it, with any version.
    pub id: String,
    /// The symbol.
    pub name: Option<String>,
    /// The type, such as `protein_coding`.
    pub biotype: Option<String>,
    /// From its first base to its last.
    pub region: Region,
    /// The strand, unless the file has `.`.
    pub strand: Option<Strand>,
    /// The end of the region on the reverse strand, and otherwise its start.
    pub tss: u32,
    /// The transcripts whose exons or coding bases the file gives.
    pub transcripts: Vec<Transcript>,
}

/// The structure of one transcript, in 1-based positions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    /// The ID as the file has it.
    pub id: Text,
    /// The exons in order of position.
    pub exons: Vec<RangeInclusive<u32>>,
    /// From the lowest to the highest coding position, the stop codon included.
    pub coding: Option<RangeInclusive<u32>>,
}

/// A kind of region in a transcript, as the Sequence Ontology defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GenePart {
    /// Any exon, coding or not.
    Exon,
    /// The coding bases of an exon.
    Coding,
    /// Exon bases before the start codon.
    Utr5,
    /// Exon bases after the stop codon.
    Utr3,
    /// The bases between two exons.
    Intron,
    /// The two bases at either end of an intron.
    SpliceSite,
    /// Three bases of exon and eight of intron around a junction, the splice site included.
    SpliceRegion,
}

impl Gene {
    /// The parts of all its transcripts, sorted, each once. They may overlap.
    pub fn parts(&self) -> Vec<(GenePart, Region)> {
        use GenePart::*;
        let (lower, upper) =
            if self.strand == Some(Strand::Reverse) { (Utr3, Utr5) } else { (Utr5, Utr3) };
        let mut parts = Vec::new();
        let mut add = |part, start: u32, end: u32| parts.push((part, start, end));
        for Transcript { exons, coding, .. } in &self.transcripts {
            for (start, end) in exons.iter().cloned().map(PositionRange::into_inner) {
                add(Exon, start, end);
                if let Some((first, last)) = coding.clone().map(PositionRange::into_inner) {
                    add(Coding, start.max(first), end.min(last));
                    add(lower, start, end.min(first.saturating_sub(1)));
                    add(upper, start.max(last.saturating_add(1)), end);
                }
            }
            for [before, after] in exons.array_windows() {
                let (start, end) =
                    (before.end().saturating_add(1), after.start().saturating_sub(1));
                if start > end {
                    continue;
                }
                add(Intron, start, end);
                add(SpliceSite, start, end.min(start + 1));
                add(SpliceSite, start.max(end - 1), end);
                add(
                    SpliceRegion,
                    start.saturating_sub(3).max(*before.start()),
                    end.min(start.saturating_add(7)),
                );
                add(
                    SpliceRegion,
                    start.max(end.saturating_sub(7)),
                    end.saturating_add(3).min(*after.end()),
                );
            }
        }
        parts.retain(|(_, start, end)| start <= end);
        parts.sort_unstable();
        parts.dedup();
        let region = |start, end| Region { chrom: self.region.chrom.clone(), start, end };
        parts.into_iter().map(|(part, start, end)| (part, region(start, end))).collect()
    }
}

/// The gene fields of one line.
pub(super) struct GeneRecord {
    pub id: Text,
    pub name: Option<Text>,
    pub biotype: Option<Text>,
    pub region: Region,
    pub strand: Option<Strand>,
    /// Whether this is the gene's own line, whose region is final.
    pub is_gene_line: bool,
}

pub(super) struct GeneBuilder {
    gene: Gene,
    is_gene_line: bool,
}

impl GeneBuilder {
    /// The transcript with this ID, created if absent.
    pub(super) fn get_or_insert_transcript(&mut self, id: &str) -> &mut Transcript {
        let transcripts = &mut self.gene.transcripts;
        let index =
            transcripts.iter().rposition(|existing| existing.id == id).unwrap_or_else(|| {
                transcripts.push(Transcript { id: id.into(), ..Transcript::default() });
                transcripts.len() - 1
            });
        &mut transcripts[index]
    }

    pub(super) fn push(&mut self, transcript: Transcript) {
        self.gene.transcripts.push(transcript);
    }
}

impl Transcript {
    /// Coding bases are exon too, which matters in files that list only those.
    pub(super) fn add(&mut self, span: PositionRange, is_coding: bool) {
        if is_coding {
            let existing = self.coding.take().unwrap_or(span.clone());
            self.coding =
                Some(*existing.start().min(span.start())..=*existing.end().max(span.end()));
        }
        self.exons.push(span);
    }

    fn merge_exons(&mut self) {
        self.exons.sort_unstable_by_key(|exon| *exon.start());
        self.exons.dedup_by(|next, kept| {
            let is_adjacent_or_overlapping = *next.start() <= kept.end().saturating_add(1);
            if is_adjacent_or_overlapping {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            is_adjacent_or_overlapping
        });
        self.exons.shrink_to_fit();
    }
}

/// Genes whose lines may come in any order.
#[derive(Default)]
pub(super) struct GeneCollector {
    builders: Vec<GeneBuilder>,
    indices: FxHashMap<(Text, Chrom, Option<Strand>), usize>,
}

impl GeneCollector {
    pub(super) fn add(&mut self, record: GeneRecord) -> &mut GeneBuilder {
        let GeneRecord { id, name, biotype, region, strand, is_gene_line } = record;
        let key = (id.clone(), region.chrom.clone(), strand);
        let index = *self.indices.entry(key).or_insert_with(|| {
            let (id, region, transcripts) = (id.into(), region.clone(), Vec::new());
            let gene = Gene { id, name: None, biotype: None, region, strand, tss: 0, transcripts };
            self.builders.push(GeneBuilder { gene, is_gene_line });
            self.builders.len() - 1
        });
        let entry = &mut self.builders[index];
        let gene = &mut entry.gene;
        gene.name = gene.name.take().or_else(|| name.map(String::from));
        gene.biotype = gene.biotype.take().or_else(|| biotype.map(String::from));
        if is_gene_line == entry.is_gene_line {
            gene.region.start = gene.region.start.min(region.start);
            gene.region.end = gene.region.end.max(region.end);
        } else if is_gene_line {
            (gene.region, entry.is_gene_line) = (region, true);
        }
        entry
    }

    pub(super) fn finish(self) -> Vec<Gene> {
        let finish = |GeneBuilder { mut gene, .. }| {
            let is_reverse = gene.strand == Some(Strand::Reverse);
            gene.tss = if is_reverse { gene.region.end } else { gene.region.start };
            for transcript in &mut gene.transcripts {
                transcript.merge_exons();
            }
            gene
        };
        self.builders.into_iter().map(finish).collect()
    }
}

/// A strand field: `+`, `-`, or `.` for unknown.
pub(super) fn parse_strand(text: &str) -> std::result::Result<Option<Strand>, String> {
    match text {
        "+" => Ok(Some(Strand::Forward)),
        "-" => Ok(Some(Strand::Reverse)),
        "." | "?" | "*" => Ok(None),
        _ => Err(format!("the strand is {text:?}; expected +, - or .")),
    }
}
