//! Chromosomes, genes and annotation tracks.

use std::ops::Range;

use locuskit_core_types::{Chrom, Region, Strand, Variant};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::CohortParams;

/// The distribution of one track's peaks.
#[derive(Clone, Copy)]
struct PeakParams {
    /// The probability of a peak at a TSS.
    tss_probability: f64,
    /// The mean distance between the other peaks, in bases.
    spacing: u32,
    /// The mean width, in bases.
    width: u32,
    /// As [`SimulatedTrack::enrichment`].
    enrichment: f64,
}

const NAMED_TRACKS: [(&str, PeakParams); 5] = [
    (
        "H3K4me3",
        PeakParams { tss_probability: 0.9, spacing: 400_000, width: 3_000, enrichment: 4.0 },
    ),
    (
        "H3K27ac",
        PeakParams { tss_probability: 0.5, spacing: 25_000, width: 2_500, enrichment: 8.0 },
    ),
    ("DNase", PeakParams { tss_probability: 0.7, spacing: 12_000, width: 700, enrichment: 12.0 }),
    ("CTCF", PeakParams { tss_probability: 0.1, spacing: 20_000, width: 500, enrichment: 1.0 }),
    (
        "H3K27me3",
        PeakParams { tss_probability: 0.0, spacing: 60_000, width: 15_000, enrichment: 0.2 },
    ),
];

/// One gene in this many has a GWAS signal.
pub(crate) const GENES_PER_SIGNAL: usize = 5;

/// A gene.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedGene {
    /// Its ID, such as `SIMG00001`.
    pub id: String,
    /// Its symbol, such as `GENE1`.
    pub name: String,
    /// Its body.
    pub region: Region,
    /// Its strand.
    pub strand: Strand,
    /// Its transcription start site.
    pub tss: u32,
}

/// The peaks of one assay.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedTrack {
    /// The assay.
    pub name: String,
    /// The factor by which a peak multiplies a variant's probability of being causal.
    pub enrichment: f64,
    /// The peaks, sorted and disjoint.
    pub peaks: Vec<Region>,
}

impl SimulatedTrack {
    /// Whether a peak contains the position.
    pub fn covers(&self, chrom: &Chrom, pos: u32) -> bool {
        let next = self.peaks.partition_point(|peak| (&peak.chrom, peak.end) < (chrom, pos));
        self.peaks.get(next).is_some_and(|peak| peak.contains(chrom, pos))
    }
}

/// The genes and tracks of one part of a cohort.
pub(crate) struct Genome {
    /// The part's region on each of its chromosomes.
    pub regions: Vec<Region>,
    /// The number of genes in earlier parts.
    pub n_earlier_genes: usize,
    pub genes: Vec<SimulatedGene>,
    pub tracks: Vec<SimulatedTrack>,
}

impl Genome {
    pub fn draw(params: &CohortParams, indices: Range<usize>, rng: &mut ChaCha8Rng) -> Self {
        let genes: Vec<SimulatedGene> =
            indices.clone().map(|index| draw_gene(params, index, rng)).collect();
        let (indices, per_chromosome) =
            (Vec::from_iter(indices), params.resolve_genes_per_chromosome());
        let regions: Vec<Region> = indices
            .chunk_by(|a, b| a / per_chromosome == b / per_chromosome)
            .map(|indices| compute_span(params, indices[0], indices[indices.len() - 1]))
            .collect();
        let track = |index: usize| {
            let (name, PeakParams { tss_probability, spacing, width, enrichment }) =
                get_track_params(index);
            let mut centres: Vec<(&Chrom, u32)> = Vec::new();
            let genes_with_peak = genes.iter().filter(|_| rng.random_bool(tss_probability));
            centres.extend(genes_with_peak.map(|gene| (&gene.region.chrom, gene.tss)));
            for Region { chrom, start, end } in &regions {
                let count = (end - start + 1) / spacing;
                centres.extend((0..count).map(|_| (chrom, rng.random_range(*start..*end))));
            }
            let peaks = centres.into_iter().map(|(chrom, pos)| {
                let centre = Region { chrom: chrom.clone(), start: pos, end: pos };
                let peak = centre.widened(rng.random_range(width / 4..3 * width / 4));
                // Clipping keeps the peaks of successive parts sorted.
                let first = regions.iter().find(|s| s.chrom == *chrom).map_or(1, |s| s.start);
                Region { start: peak.start.max(first), ..peak }
            });
            SimulatedTrack { name, enrichment, peaks: merge_peaks(peaks.collect()) }
        };
        let tracks = (0..params.tracks).map(track).collect();
        Self { regions, n_earlier_genes: indices[0], genes, tracks }
    }

    /// Whether the gene at this index in the part has a GWAS signal.
    pub fn has_gwas_signal(&self, gene: usize) -> bool {
        (self.n_earlier_genes + gene).is_multiple_of(GENES_PER_SIGNAL)
    }
}

/// The name and parameters of the track at `index`. After the named tracks, every tenth has an
/// enrichment of 2 and the others have none.
fn get_track_params(index: usize) -> (String, PeakParams) {
    if let Some(&(name, peaks)) = NAMED_TRACKS.get(index) {
        return (name.into(), peaks);
    }
    let peaks = PeakParams {
        tss_probability: (index % 4) as f64 * 0.2,
        spacing: 20_000 * (1 + index as u32 % 7),
        width: 500 * (1 + index as u32 % 3),
        enrichment: if (index + 1).is_multiple_of(10) { 2.0 } else { 1.0 },
    };
    (format!("track{:03}", index + 1), peaks)
}

/// The names of all the cohort's chromosomes.
pub(crate) fn list_chromosomes(params: &CohortParams) -> Vec<Chrom> {
    (0..params.genes)
        .step_by(params.resolve_genes_per_chromosome())
        .map(|gene| get_tss_range_start(params, gene).0)
        .collect()
}

/// The start of the `gene_spacing` bases in which a gene's TSS is drawn.
fn get_tss_range_start(params: &CohortParams, gene: usize) -> (Chrom, u32) {
    let per_chromosome = params.resolve_genes_per_chromosome();
    let chrom = Chrom::new(&format!("chr{}", gene / per_chromosome + 1));
    (chrom, params.margin + (gene % per_chromosome) as u32 * params.gene_spacing)
}

/// The TSS ranges of the genes `first..=last`, with the margin at either end of a chromosome.
fn compute_span(params: &CohortParams, first: usize, last: usize) -> Region {
    let starts_chromosome = |gene: usize| {
        gene.is_multiple_of(params.resolve_genes_per_chromosome()) || gene == params.genes
    };
    let (chrom, start) = get_tss_range_start(params, first);
    let end = get_tss_range_start(params, last).1 + params.gene_spacing;
    Region {
        chrom,
        start: if starts_chromosome(first) { 1 } else { start },
        end: if starts_chromosome(last + 1) { end + params.margin } else { end },
    }
}

fn draw_gene(params: &CohortParams, index: usize, rng: &mut ChaCha8Rng) -> SimulatedGene {
    let (chrom, range_start) = get_tss_range_start(params, index);
    let tss = range_start + rng.random_range(0..params.gene_spacing * 3 / 4);
    let length = rng.random_range(4_000..40_000);
    let (strand, start, end) = if rng.random() {
        (Strand::Forward, tss, tss + length)
    } else {
        (Strand::Reverse, tss - length, tss)
    };
    let (id, name) = (format!("SIMG{:05}", index + 1), format!("GENE{}", index + 1));
    SimulatedGene { id, name, region: Region { chrom, start, end }, strand, tss }
}

fn merge_peaks(mut peaks: Vec<Region>) -> Vec<Region> {
    peaks.sort();
    peaks.dedup_by(|next, merged| {
        let overlaps = merged.contains(&next.chrom, next.start);
        if overlaps {
            merged.end = merged.end.max(next.end);
        }
        overlaps
    });
    peaks
}

/// The indices of the `variants` within `distance` bases of the gene's TSS.
pub(crate) fn find_variants_near_tss(
    variants: &[Variant],
    gene: &SimulatedGene,
    distance: u32,
) -> Range<usize> {
    let count_before =
        |pos| variants.partition_point(|v| (&v.chrom, v.pos) < (&gene.region.chrom, pos));
    count_before(gene.tss.saturating_sub(distance))..count_before(gene.tss + distance + 1)
}
