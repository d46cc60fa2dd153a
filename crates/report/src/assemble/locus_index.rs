//! The loci and the studies of some results, and finding a locus by name.

use std::collections::{BTreeMap, BTreeSet};

use locuskit_core_types::{Locus, StudyKind, Text, normalize_gene_id};
use locuskit_results::rows::{ColocGenesRow, ColocLociRow, CredibleSetsRow, LociRow};
use locuskit_results::{NameIndex, ResultsReader, StepKind, StepReaders};
use rustc_hash::FxHashSet;

use crate::{Error, LocusList, Result};

/// The number of leading characters that a suggested locus shares with an unknown name.
const SUGGESTION_PREFIX_CHARS: usize = 3;

/// One study of the results.
pub struct IndexedStudy {
    pub name: String,
    /// Whether the other studies are compared with it, as with a GWAS.
    pub is_trait: bool,
}

/// The loci and studies in the `loci.tsv` of the earliest step, in order of first appearance.
#[derive(Default)]
pub struct LocusIndex {
    pub loci: Vec<Locus>,
    pub studies: Vec<IndexedStudy>,
    /// The index in `studies` of each name.
    pub study_ids: NameIndex,
}

impl LocusIndex {
    pub fn read(steps: &StepReaders) -> Result<Self> {
        let (mut index, mut locus_ids) = (Self::default(), NameIndex::default());
        let Some(step) = steps.iter_with_loci().next() else { return Ok(index) };
        if step.record().step == StepKind::Coloc {
            let traits = read_ranked_traits(step)?;
            step.scan::<ColocLociRow>(|row| {
                let is_trait = traits.contains(row.study);
                index.insert_study(row.study, is_trait);
                // `coloc` lists the loci of its second side too, but names each pair after the first.
                if !is_trait && locus_ids.insert(row.locus) as usize == index.loci.len() {
                    let (id, name) = (row.locus.into(), row.gene.map(Into::into));
                    index.loci.push(Locus { id, name, ..Locus::default() });
                }
                Ok(())
            })?;
        } else {
            step.scan::<LociRow>(|row| {
                index.insert_study(row.study, row.kind == StudyKind::Gwas);
                if locus_ids.insert(row.locus) as usize == index.loci.len() {
                    index.loci.push(row.to_locus());
                }
                Ok(())
            })?;
        }
        Ok(index)
    }

    /// The IDs of each GWAS's signals, if the results have only a joint fit. That fit may give one
    /// signal a different lead variant in each window, so its leads cannot be counted.
    pub fn read_joint_signal_ids(steps: &StepReaders) -> Result<BTreeMap<String, BTreeSet<Text>>> {
        let mut ids = BTreeMap::<_, BTreeSet<_>>::new();
        if let (None, None, Some(cafeh)) = (&steps.finemap, &steps.reweight, &steps.cafeh) {
            cafeh.scan::<CredibleSetsRow>(|row| {
                if let Some(id) = row.signal {
                    ids.entry(row.study.to_owned()).or_default().insert(id.into());
                }
                Ok(())
            })?;
        }
        Ok(ids)
    }

    fn insert_study(&mut self, name: &str, is_trait: bool) {
        if self.study_ids.insert(name) as usize == self.studies.len() {
            self.studies.push(IndexedStudy { name: name.into(), is_trait });
        }
    }

    /// Whether there are traits, and other studies to compare them with.
    pub fn has_both_kinds(&self) -> bool {
        self.studies.iter().any(|study| study.is_trait != self.studies[0].is_trait)
    }

    /// Keeps only the locus with this ID or gene symbol. Without a `name`, there must be one locus.
    pub fn select_locus(&mut self, name: Option<&str>) -> Result<()> {
        let name = match (name, self.loci.len()) {
            (_, 0) => return Err(Error::NoLoci),
            (None, 1) => return Ok(()),
            (None, locus_count) => {
                return Err(Error::LocusRequired {
                    locus_count,
                    examples: LocusList::new(&self.loci),
                });
            }
            (Some(name), _) => name,
        };
        let lowercase = name.trim().to_lowercase();
        let mut matches = Vec::from_iter(self.loci.iter().filter(|locus| locus.id == name));
        if matches.is_empty() {
            matches =
                self.filter_by_name(|other| normalize_gene_id(other) == normalize_gene_id(name));
        }
        if matches.is_empty() {
            matches =
                self.filter_by_name(|other| normalize_gene_id(other).to_lowercase() == lowercase);
        }
        match matches[..] {
            [locus] => {
                self.loci = vec![locus.clone()];
                Ok(())
            }
            [] => {
                let prefix: String = lowercase.chars().take(SUGGESTION_PREFIX_CHARS).collect();
                let similar =
                    self.filter_by_name(|other| other.to_lowercase().starts_with(&prefix));
                let examples = if similar.is_empty() {
                    LocusList::new(&self.loci)
                } else {
                    LocusList::new(similar)
                };
                Err(Error::UnknownLocus { name: name.into(), examples })
            }
            _ => Err(Error::AmbiguousLocus {
                name: name.into(),
                match_count: matches.len(),
                examples: LocusList::new(matches),
            }),
        }
    }

    /// The loci whose ID or gene symbol satisfies `predicate`.
    fn filter_by_name(&self, predicate: impl Fn(&str) -> bool) -> Vec<&Locus> {
        let is_match =
            |locus: &&Locus| predicate(&locus.id) || locus.name.as_deref().is_some_and(&predicate);
        self.loci.iter().filter(is_match).collect()
    }
}

/// The studies that `coloc` ranked genes for; none if it compared every study with every other.
fn read_ranked_traits(coloc: &ResultsReader) -> Result<FxHashSet<Text>> {
    let (mut traits, mut partners) = (FxHashSet::default(), FxHashSet::default());
    coloc.scan::<ColocGenesRow>(|row| {
        traits.insert(Text::from(row.gwas));
        if row.h4.or(row.clpp).is_some() {
            partners.insert(Text::from(row.study));
        }
        Ok(())
    })?;
    Ok(if traits.is_disjoint(&partners) { traits } else { FxHashSet::default() })
}
