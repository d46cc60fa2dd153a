//! The regions of genes that become binary features: promoter, exon, intron and so on.

use std::collections::BTreeMap;

use locuskit_core_types::{Region, Strand};
use locuskit_io::annotations::{Gene, GenePart};

/// A promoter extends this many bases on each side of a transcription start site.
const PROMOTER_FLANK: u32 = 1_000;

/// The regions of each part over all `genes`, by the part's feature name.
pub(crate) fn collect_gene_parts(genes: &[Gene]) -> BTreeMap<&'static str, Vec<Region>> {
    let mut parts: BTreeMap<_, Vec<Region>> = BTreeMap::new();
    for gene in genes {
        let tss = Region { start: gene.tss, end: gene.tss, ..gene.region.clone() };
        parts.entry("promoter").or_default().push(tss.widened(PROMOTER_FLANK));
        parts.entry("genic").or_default().push(gene.region.clone());
        for (part, region) in gene.parts() {
            let name = match part {
                GenePart::Exon => "exon",
                GenePart::Coding => "coding",
                GenePart::Utr5 => "utr5",
                GenePart::Utr3 => "utr3",
                GenePart::Intron => "intron",
                GenePart::SpliceSite => "splice_site",
                GenePart::SpliceRegion => "splice_region",
            };
            parts.entry(name).or_default().push(region);
        }
    }
    parts
}

/// The exons of the `genes` that are on `strand`, or whose strand is unknown.
pub(crate) fn collect_exons(genes: &[Gene], strand: Strand) -> Vec<Region> {
    let mut regions = Vec::new();
    for gene in genes.iter().filter(|gene| gene.strand.is_none_or(|other| other == strand)) {
        for exon in gene.transcripts.iter().flat_map(|transcript| &transcript.exons) {
            let chrom = gene.region.chrom.clone();
            regions.push(Region { chrom, start: *exon.start(), end: *exon.end() });
        }
    }
    regions
}
