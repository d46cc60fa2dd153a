//! The gene that a group of phenotypes belongs to.

use locuskit_core_types::{Locus, Region};
use locuskit_io::annotations::Gene;
use locuskit_io::phenotypes::IntronId;
use rustc_hash::FxHashMap;

use crate::loci::GeneLookup;
use crate::regions::overlaps;

/// Gives the phenotypes of one study's groups their genes.
pub(crate) struct GroupAnnotator<'a> {
    lookup: &'a GeneLookup<'a>,
    /// The gene of each LeafCutter cluster whose IDs name none.
    cluster_genes: FxHashMap<String, &'a Gene>,
}

impl<'a> GroupAnnotator<'a> {
    /// `ids` are those of the study's phenotypes.
    pub fn new<'b>(
        ids: impl Iterator<Item = &'b str>,
        genes: &'a [Gene],
        lookup: &'a GeneLookup<'a>,
    ) -> Self {
        let mut clusters = FxHashMap::<_, Vec<_>>::default();
        for intron in ids.filter_map(IntronId::parse).filter(|intron| intron.gene.is_none()) {
            clusters.entry(intron.format_group()).or_default().push(intron);
        }
        let mut sorted = Vec::from_iter(genes.iter().filter(|_| !clusters.is_empty()));
        sorted.sort_by_key(|gene| &gene.region);
        let lengths = sorted.iter().map(|gene| gene.region.end - gene.region.start);
        let max_length = lengths.max().unwrap_or(0);
        let mut cluster_genes = FxHashMap::default();
        for (cluster, introns) in clusters {
            let Region { chrom, start, end } = introns[0].region.widened(max_length);
            let [first, last] = [start, end].map(|pos| {
                sorted
                    .partition_point(|gene| (&gene.region.chrom, gene.region.start) < (&chrom, pos))
            });
            let scored = sorted[first..last].iter().map(|&gene| (score_gene(gene, &introns), gene));
            let best =
                scored.filter(|(score, _)| score.overlap > 0).max_by_key(|(score, _)| *score);
            cluster_genes.extend(best.map(|(_, gene)| (cluster, gene)));
        }
        Self { lookup, cluster_genes }
    }

    /// Names the locus of a phenotype in `group` by the group's gene, or by the group if no gene
    /// model matches it. A locus that is itself a gene keeps its name. Returns whether it is a part
    /// of its gene.
    pub fn annotate_locus(&self, locus: &mut Locus, group: Option<&str>) -> bool {
        let Some(group) = group.filter(|&group| locus.name.is_none() && group != locus.id) else {
            return false;
        };
        let gene_id = self.cluster_genes.get(group).map_or(group, |gene| &gene.id);
        let mut gene = Locus { id: gene_id.into(), ..locus.clone() };
        self.lookup.annotate_locus(&mut gene);
        (locus.name, locus.tss, locus.strand) =
            (gene.name.or(Some(gene.id)), gene.tss, gene.strand);
        true
    }
}

/// How well a gene explains a cluster's introns. The fields are in order of precedence.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct GeneScore {
    /// The ends of introns that are within a base of an end of one of its exons.
    splice_site_count: usize,
    /// The bases of introns that it covers on their strand.
    overlap: u64,
    is_coding: bool,
}

fn score_gene(gene: &Gene, introns: &[IntronId<'_>]) -> GeneScore {
    let is_coding = gene.biotype.as_deref() == Some("protein_coding");
    let mut score = GeneScore { is_coding, ..GeneScore::default() };
    for IntronId { region, strand, .. } in introns {
        if !overlaps(region, &gene.region) || strand.zip(gene.strand).is_some_and(|(a, b)| a != b) {
            continue;
        }
        let (start, end) = (region.start.max(gene.region.start), region.end.min(gene.region.end));
        score.overlap += u64::from(end - start) + 1;
        let mut exons = gene.transcripts.iter().flat_map(|transcript| &transcript.exons);
        let has_start = exons.clone().any(|exon| exon.end().abs_diff(region.start) <= 1);
        let has_end = exons.any(|exon| exon.start().abs_diff(region.end) <= 1);
        score.splice_site_count += usize::from(has_start) + usize::from(has_end);
    }
    score
}
