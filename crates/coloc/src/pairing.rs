//! Which traits are compared with which.

use std::ops::Range;

use locuskit_core_types::{StudyKind, Text, normalize_gene_id};
use rustc_hash::FxHashMap;

use crate::evidence::PreparedTrait;

/// Which pairs of one project's studies are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairingRule {
    /// Each QTL study with each GWAS.
    QtlWithGwas,
    /// Each study with every later one.
    AllPairs,
}

impl PairingRule {
    /// [`QtlWithGwas`](Self::QtlWithGwas) if `kinds` contains both kinds.
    pub fn from_kinds(kinds: impl IntoIterator<Item = StudyKind>) -> Self {
        let mut kinds = kinds.into_iter();
        let first = kinds.next();
        if kinds.any(|kind| Some(kind) != first) { Self::QtlWithGwas } else { Self::AllPairs }
    }

    /// Whether two studies, with these indices and kinds, are compared in this order.
    pub(crate) fn accepts(self, indices: [usize; 2], kinds: [StudyKind; 2]) -> bool {
        match self {
            Self::QtlWithGwas => kinds == [StudyKind::Qtl, StudyKind::Gwas],
            Self::AllPairs => indices[0] < indices[1],
        }
    }
}

/// How the traits of a partner study are matched with a trait of another file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartnerMatching {
    /// By locus ID, as between two tissues.
    LocusId,
    /// By overlap on the shared variant list.
    Overlap,
}

/// Traits that others are compared with, indexed by locus ID and by span.
pub struct PartnerIndex {
    traits: Vec<PreparedTrait>,
    /// In order of first appearance.
    studies: Vec<PartnerStudy>,
    /// For each trait, the index of its study.
    study_indices: Vec<usize>,
    rule: PairingRule,
}

/// The indices of one study's traits.
#[derive(Default)]
struct PartnerStudy {
    by_locus: FxHashMap<Text, Vec<usize>>,
    by_gene: FxHashMap<Text, Vec<usize>>,
    /// Each trait's span and index, in ascending order of start.
    spans: Vec<(Range<usize>, usize)>,
    max_span_length: usize,
}

impl PartnerStudy {
    fn find_by_locus(&self, locus_id: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_locus.get(normalize_gene_id(locus_id)).into_iter().flatten().copied()
    }

    fn find_overlapping(&self, query: Range<usize>) -> impl Iterator<Item = usize> {
        let first = (self.spans)
            .partition_point(|(span, _)| span.start + self.max_span_length <= query.start);
        (self.spans[first..].iter())
            .take_while(move |(span, _)| span.start < query.end)
            .filter_map(move |(span, index)| (span.end > query.start).then_some(*index))
    }
}

impl PartnerIndex {
    /// Indexes traits that are on one shared variant list.
    pub fn new(traits: Vec<PreparedTrait>) -> Self {
        let (mut studies, mut study_indices) = (Vec::new(), Vec::new());
        let mut index_by_name = FxHashMap::default();
        for (index, partner) in traits.iter().enumerate() {
            let study_index = *index_by_name.entry(&partner.study).or_insert_with(|| {
                studies.push(PartnerStudy::default());
                studies.len() - 1
            });
            study_indices.push(study_index);
            let (study, span) = (&mut studies[study_index], partner.evidence.span());
            if !partner.locus.id.is_empty() {
                study
                    .by_locus
                    .entry(normalize_gene_id(&partner.locus.id).into())
                    .or_default()
                    .push(index);
                study.by_gene.entry(partner.locus.get_gene_key().into()).or_default().push(index);
            }
            study.max_span_length = study.max_span_length.max(span.len());
            study.spans.push((span, index));
        }
        for study in &mut studies {
            study.spans.sort_by_key(|(span, _)| span.start);
        }
        let rule = PairingRule::from_kinds(traits.iter().map(|partner| partner.kind));
        Self { traits, studies, study_indices, rule }
    }

    /// The traits, in the order given.
    pub fn traits(&self) -> &[PreparedTrait] {
        &self.traits
    }

    /// The traits at the same locus that the [`PairingRule`] pairs the trait at `index` with. In a
    /// study that lacks the locus, they are the other phenotypes of its gene, such as its introns.
    pub fn find_at_same_locus(&self, index: usize) -> impl Iterator<Item = usize> {
        let locus = &self.traits[index].locus;
        let candidates = self.studies.iter().flat_map(move |study| {
            let has_locus = study.find_by_locus(&locus.id).next().is_some();
            let same_gene = study.by_gene.get(locus.get_gene_key()).filter(|_| !has_locus);
            let same_gene = same_gene.into_iter().flatten().copied().filter(|&other| {
                locus.is_part_of_gene() || self.traits[other].locus.is_part_of_gene()
            });
            study.find_by_locus(&locus.id).chain(same_gene)
        });
        candidates.filter(move |&other| {
            let pair = [index, other];
            self.rule
                .accepts(pair.map(|i| self.study_indices[i]), pair.map(|i| self.traits[i].kind))
        })
    }

    /// For each partner study: by locus ID if it has any of a file's `locus_ids`, else by overlap.
    pub fn choose_matching<'a>(
        &self,
        locus_ids: impl Iterator<Item = &'a str> + Clone,
    ) -> Vec<PartnerMatching> {
        let choose = |study: &PartnerStudy| {
            let has_common_id =
                locus_ids.clone().any(|id| study.find_by_locus(id).next().is_some());
            if has_common_id { PartnerMatching::LocusId } else { PartnerMatching::Overlap }
        };
        self.studies.iter().map(choose).collect()
    }

    /// The traits to compare `subject` with, under the `matching` of its file.
    pub fn find_candidates(
        &self,
        subject: &PreparedTrait,
        matching: &[PartnerMatching],
    ) -> Vec<usize> {
        let mut indices = Vec::new();
        for (study, matching) in self.studies.iter().zip(matching) {
            match matching {
                PartnerMatching::LocusId => indices.extend(study.find_by_locus(&subject.locus.id)),
                PartnerMatching::Overlap => {
                    indices.extend(study.find_overlapping(subject.evidence.span()));
                }
            }
        }
        indices
    }
}
