//! The loci of a job, and the studies that are members of each.

use std::ops::Range;

use locuskit_core_types::catalogue::find_index_range;
use locuskit_core_types::{Locus, Region, Variant, normalize_gene_id};
use locuskit_io::annotations::Gene;
use rustc_hash::FxHashMap;

use crate::regions::{compute_bounding_region, format_region, overlaps};

/// Which phenotypes a locus is assembled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocusStudies {
    /// Those with the locus's ID, and each GWAS.
    Own,
    /// For a part of a gene, such as an intron, also the whole gene in the studies that lack that
    /// part. They follow the others.
    WithGene,
}

/// A phenotype of a whole gene, at the locus of one of the gene's parts.
#[derive(Clone, Debug)]
pub(crate) struct GeneMember<M> {
    /// The ID of the gene's own locus.
    pub locus_id: String,
    pub member: M,
}

/// One study's phenotype in an [`UnalignedLocus`].
#[derive(Clone)]
pub(crate) struct UnalignedMember {
    pub study: usize,
    /// The phenotype's index in the study's file.
    pub phenotype: usize,
    pub window: Option<Region>,
    /// Its rows of statistics; 0 for a study given as phenotypes.
    pub row_count: usize,
}

/// A locus before the catalogue exists. One around a GWAS's lead variants has no ID until then.
pub(crate) struct UnalignedLocus {
    pub locus: Locus,
    /// The QTL studies only.
    pub members: Vec<UnalignedMember>,
    pub gene_members: Vec<GeneMember<UnalignedMember>>,
}

/// One study's phenotype in an [`AlignedLocus`].
#[derive(Clone, Debug)]
pub(crate) struct LocusMember {
    pub study: usize,
    /// The phenotype's index among those that are loaded for the study.
    pub phenotype: usize,
    /// The range of the catalogue indices that the study is tested on.
    pub span: Range<u32>,
}

/// A locus as a range of catalogue indices.
#[derive(Clone, Debug)]
pub(crate) struct AlignedLocus {
    /// Its index among the job's loci.
    pub number: usize,
    pub locus: Locus,
    pub span: Range<u32>,
    pub members: Vec<LocusMember>,
    /// They add no variant to the locus.
    pub gene_members: Vec<GeneMember<LocusMember>>,
}

impl AlignedLocus {
    pub fn select_members(
        &self,
        selection: LocusStudies,
    ) -> impl Iterator<Item = &LocusMember> + Clone {
        let genes = self.gene_members.iter().filter(move |_| selection == LocusStudies::WithGene);
        self.members.iter().chain(genes.map(|gene| &gene.member))
    }
}

impl UnalignedLocus {
    /// A locus without QTL studies.
    pub fn from_region(id: String, region: Region) -> Self {
        Self::new(Locus { id, window: Some(region), ..Locus::default() }, Vec::new())
    }

    fn new(locus: Locus, members: Vec<UnalignedMember>) -> Self {
        Self { locus, members, gene_members: Vec::new() }
    }

    /// Its members, and then those of its gene.
    pub fn iter_all_members(&self) -> impl Iterator<Item = &UnalignedMember> {
        self.members.iter().chain(self.gene_members.iter().map(|gene| &gene.member))
    }

    /// Locates the locus in `catalogue`. `align_member` locates one of its phenotypes.
    pub fn align(
        &self,
        catalogue: &[Variant],
        align_member: impl Fn(&UnalignedMember) -> LocusMember,
    ) -> AlignedLocus {
        let mut locus = self.locus.clone();
        let members = Vec::from_iter(self.members.iter().map(&align_member));
        for (unaligned, member) in self.members.iter().zip(&members) {
            if unaligned.window.is_none() {
                extend_window(&mut locus.window, compute_window(catalogue, &member.span));
            }
        }
        let span = (members.iter().map(|member| member.span.clone()))
            .reduce(|a, b| merge_spans(&a, &b))
            .or_else(|| Some(find_index_range(catalogue, locus.window.as_ref()?)));
        let span = span.unwrap_or(0..0);
        let align_gene = |GeneMember { locus_id, member }: &GeneMember<_>| GeneMember {
            locus_id: locus_id.clone(),
            member: LocusMember { span: span.clone(), ..align_member(member) },
        };
        let gene_members = self.gene_members.iter().map(align_gene).collect();
        AlignedLocus { number: 0, locus, span, members, gene_members }
    }
}

/// One locus for each phenotype ID, across the studies that have it.
#[derive(Default)]
pub(crate) struct UnalignedLoci {
    loci: Vec<UnalignedLocus>,
    /// For each locus, whether it is a part of a gene, such as an intron.
    is_gene_part: Vec<bool>,
    by_gene_key: FxHashMap<String, Vec<usize>>,
}

impl UnalignedLoci {
    /// Adds a phenotype to the locus with its ID, or else its gene key, that lacks its study. The
    /// phenotypes of one study must be added consecutively.
    pub fn add_phenotype(
        &mut self,
        locus: Locus,
        is_gene_part: bool,
        study: usize,
        phenotype: usize,
        row_count: usize,
    ) {
        let member = UnalignedMember { study, phenotype, window: locus.window.clone(), row_count };
        let loci = &mut self.loci;
        let same_gene = self.by_gene_key.entry(normalize_gene_id(&locus.id).into()).or_default();
        let lacks_study =
            |&index: &usize| loci[index].members.last().is_none_or(|last| last.study != study);
        let same_id = same_gene.iter().copied().find(|&index| loci[index].locus.id == locus.id);
        let Some(index) =
            same_id.filter(lacks_study).or(same_gene.iter().copied().find(lacks_study))
        else {
            same_gene.push(loci.len());
            self.is_gene_part.push(is_gene_part);
            return loci.push(UnalignedLocus::new(locus, vec![member]));
        };
        loci[index].members.push(member);
        let existing = &mut loci[index].locus;
        existing.name = existing.name.take().or(locus.name);
        existing.tss = existing.tss.or(locus.tss);
        existing.strand = existing.strand.or(locus.strand);
        extend_window(&mut existing.window, locus.window);
    }

    /// The loci, of which each part of a gene has that gene's phenotypes as `gene_members`.
    pub fn into_linked_loci(self) -> Vec<UnalignedLocus> {
        let mut loci = self.loci;
        let mut genes = FxHashMap::<String, Vec<usize>>::default();
        for (index, UnalignedLocus { locus, .. }) in loci.iter().enumerate() {
            if !self.is_gene_part[index] {
                genes.entry(locus.get_gene_key().into()).or_default().push(index);
            }
        }
        for index in 0..loci.len() {
            let (part, mut added) = (&loci[index], Vec::<GeneMember<UnalignedMember>>::new());
            let indices = genes.get(part.locus.get_gene_key()).filter(|_| self.is_gene_part[index]);
            for gene in indices.into_iter().flatten().map(|&gene| &loci[gene]) {
                // Genes in different regions can have one symbol.
                let windows = part.locus.window.as_ref().zip(gene.locus.window.as_ref());
                for member in
                    gene.members.iter().filter(|_| windows.is_none_or(|(a, b)| overlaps(a, b)))
                {
                    let mut present =
                        part.members.iter().chain(added.iter().map(|gene| &gene.member));
                    if present.all(|other| other.study != member.study) {
                        added.push(GeneMember {
                            locus_id: gene.locus.id.clone(),
                            member: member.clone(),
                        });
                    }
                }
            }
            loci[index].gene_members = added;
        }
        loci
    }
}

/// Gene models by gene key and by symbol.
pub(crate) struct GeneLookup<'a>(FxHashMap<&'a str, Vec<&'a Gene>>);

impl<'a> GeneLookup<'a> {
    pub fn new(genes: &'a [Gene]) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for gene in genes {
            let symbol = gene.name.as_deref().filter(|name| *name != gene.id);
            for key in symbol.into_iter().chain([normalize_gene_id(&gene.id)]) {
                by_name.entry(key).or_default().push(gene);
            }
        }
        Self(by_name)
    }

    /// Sets the symbol of `locus`, and its TSS and strand if it lacks them, from the first gene of
    /// its name that overlaps its window.
    pub fn annotate_locus(&self, locus: &mut Locus) {
        let mut candidates = self.0.get(normalize_gene_id(&locus.id)).into_iter().flatten();
        let window = locus.window.as_ref();
        if let Some(gene) = candidates.find(|gene| window.is_none_or(|w| overlaps(w, &gene.region)))
        {
            locus.name.clone_from(&gene.name);
            locus.tss = locus.tss.or(Some(gene.tss));
            locus.strand = locus.strand.or(gene.strand);
        }
    }
}

/// Extends `window` to cover `other`, unless they are on different chromosomes.
fn extend_window(window: &mut Option<Region>, other: Option<Region>) {
    match (window, other) {
        (Some(a), Some(b)) if a.chrom == b.chrom => {
            (a.start, a.end) = (a.start.min(b.start), a.end.max(b.end))
        }
        (window @ None, other) => *window = other,
        _ => {}
    }
}

/// The smallest range that contains both.
fn merge_spans(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    match (a.is_empty(), b.is_empty()) {
        (false, false) => a.start.min(b.start)..a.end.max(b.end),
        (true, false) => b.clone(),
        (_, true) => a.clone(),
    }
}

fn compute_window(catalogue: &[Variant], span: &Range<u32>) -> Option<Region> {
    let variants = &catalogue[span.start as usize..span.end as usize];
    let ends = [variants.first()?, variants.last()?];
    compute_bounding_region(ends.into_iter().map(|variant| (variant.chrom.as_str(), variant.pos)))
}

/// One locus for each group of overlapping `spans`. Its ID is its region or, if positions are
/// unknown, `fallback_id`.
pub(crate) fn create_loci_from_spans(
    mut spans: Vec<Range<u32>>,
    catalogue: &[Variant],
    fallback_id: &str,
) -> Vec<AlignedLocus> {
    spans.retain(|span| !span.is_empty());
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let is_overlapping = next.start < last.end;
        if is_overlapping {
            *last = merge_spans(last, next);
        }
        is_overlapping
    });
    let create_locus = |(span, ordinal): (Range<u32>, usize)| {
        let window = compute_window(catalogue, &span);
        let id = match &window {
            Some(region) => format_region(region),
            None if ordinal == 1 => fallback_id.into(),
            None => format!("{fallback_id}.{ordinal}"),
        };
        let locus = Locus { id, window, ..Locus::default() };
        AlignedLocus { number: 0, locus, span, members: Vec::new(), gene_members: Vec::new() }
    };
    spans.into_iter().zip(1..).map(create_locus).collect()
}

/// Adds a GWAS to every locus whose span `is_member` accepts.
pub(crate) fn add_gwas(
    loci: &mut [AlignedLocus],
    study: usize,
    is_member: impl Fn(&Range<u32>) -> bool,
) {
    for locus in loci.iter_mut().filter(|locus| is_member(&locus.span)) {
        let index = locus.members.partition_point(|member| member.study < study);
        locus.members.insert(index, LocusMember { study, phenotype: 0, span: locus.span.clone() });
    }
}
