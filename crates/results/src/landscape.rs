//! `landscape.parquet`: the genes and annotation tracks that are drawn beneath the loci.

use std::ops::RangeInclusive;

use locuskit_core_types::{Chrom, Region, Strand};
use locuskit_io::output::Column;

use crate::rows::LandscapeRow;
use crate::table::{format_strand, parse_strand};
use crate::{Result, ResultsDir, ResultsReader, RowError};

/// The values of the column `kind`.
const CODING_GENE: &str = "coding gene";
const NONCODING_GENE: &str = "gene";
const EXON: &str = "exon";
const TRACK: &str = "track";
const NO_STRAND: &str = ".";
const BATCH_ROWS: usize = 1 << 16;

/// A gene, as far as a figure draws it.
#[derive(Clone, Debug)]
pub struct GeneOutline {
    /// Its symbol, or else its ID.
    pub name: String,
    /// From its first base to its last.
    pub region: Region,
    /// The strand, where known.
    pub strand: Option<Strand>,
    /// Whether it codes for a protein.
    pub is_coding: bool,
    /// The union of the exons of all its transcripts.
    pub exons: Vec<RangeInclusive<u32>>,
}

/// An annotation track of intervals.
#[derive(Clone, Debug)]
pub struct IntervalTrack {
    /// Its name.
    pub name: String,
    /// Its intervals.
    pub regions: Vec<Region>,
}

/// Genes and tracks.
#[derive(Clone, Debug, Default)]
pub struct Landscape {
    /// The genes.
    pub genes: Vec<GeneOutline>,
    /// The tracks, from the top down.
    pub tracks: Vec<IntervalTrack>,
}

impl Landscape {
    /// Appends `regions` to the track `name`, which is added if it is new.
    pub fn extend_track(&mut self, name: &str, regions: impl IntoIterator<Item = Region>) {
        match self.tracks.iter_mut().find(|track| track.name == name) {
            Some(track) => track.regions.extend(regions),
            None => self
                .tracks
                .push(IntervalTrack { name: name.into(), regions: Vec::from_iter(regions) }),
        }
    }

    /// Writes the table, unless it would be empty.
    pub fn write(&self, out: &ResultsDir) -> Result<()> {
        if self.genes.is_empty() && self.tracks.is_empty() {
            return Ok(());
        }
        let gene_rows = self.genes.iter().flat_map(|gene| {
            let strand = gene.strand.map_or(NO_STRAND, format_strand);
            let kind = if gene.is_coding { CODING_GENE } else { NONCODING_GENE };
            let body = create_row(kind, &gene.name, strand, &gene.region);
            let exons = gene.exons.iter().map(move |exon| {
                let (start, end) = (Some(*exon.start()), Some(*exon.end()));
                LandscapeRow { start, end, ..create_row(EXON, &gene.name, strand, &gene.region) }
            });
            [body].into_iter().chain(exons)
        });
        let track_rows = self.tracks.iter().flat_map(|track| {
            track.regions.iter().map(|region| create_row(TRACK, &track.name, NO_STRAND, region))
        });
        let mut rows = gene_rows.chain(track_rows).peekable();
        let mut table = out.create_parquet::<LandscapeRow>()?;
        while rows.peek().is_some() {
            let batch: Vec<_> = rows.by_ref().take(BATCH_ROWS).collect();
            table.write([
                Column::text(batch.iter().map(|row| row.kind)),
                Column::text(batch.iter().map(|row| row.name)),
                Column::text(batch.iter().map(|row| row.chrom)),
                Column::text(batch.iter().map(|row| row.strand)),
                Column::integers(batch.iter().map(|row| row.start)),
                Column::integers(batch.iter().map(|row| row.end)),
            ])?;
        }
        Ok(table.finish()?)
    }

    /// Reads the table.
    pub fn read(reader: &ResultsReader) -> Result<Self> {
        let mut landscape = Self::default();
        reader.scan::<LandscapeRow>(|row| {
            // Parquet has null for a position that does not fit its 32-bit signed integers.
            let (Some(start), Some(end)) = (row.start, row.end) else { return Ok(()) };
            let region = Region { chrom: Chrom::new(row.chrom), start, end };
            match (row.kind, landscape.genes.last_mut()) {
                (TRACK, _) => landscape.extend_track(row.name, [region]),
                (EXON, Some(gene)) => gene.exons.push(start..=end),
                (CODING_GENE | NONCODING_GENE, _) => landscape.genes.push(GeneOutline {
                    name: row.name.into(),
                    region,
                    strand: parse_strand(row.strand),
                    is_coding: row.kind == CODING_GENE,
                    exons: Vec::new(),
                }),
                (kind, _) => {
                    let expected = "gene, coding gene, track, or exon after a gene";
                    return Err(RowError::InvalidCell {
                        column: "kind",
                        value: kind.into(),
                        expected,
                    });
                }
            }
            Ok(())
        })?;
        Ok(landscape)
    }
}

fn create_row<'a>(
    kind: &'a str,
    name: &'a str,
    strand: &'a str,
    region: &'a Region,
) -> LandscapeRow<'a> {
    let (chrom, start, end) = (region.chrom.as_str(), Some(region.start), Some(region.end));
    LandscapeRow { kind, name, chrom, strand, start, end }
}
