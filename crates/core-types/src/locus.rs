//! Regions of the genome, and the locus of a gene.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Chrom;

/// An interval of one chromosome, 1-based and inclusive of both ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Region {
    /// The chromosome.
    pub chrom: Chrom,
    /// The first position.
    pub start: u32,
    /// The last position.
    pub end: u32,
}

impl Region {
    /// Whether the position lies in the region.
    pub fn contains(&self, chrom: &Chrom, pos: u32) -> bool {
        (self.start..=self.end).contains(&pos) && self.chrom == *chrom
    }

    /// The region with `flank` more bases on each side.
    pub fn widened(&self, flank: u32) -> Self {
        let start = self.start.saturating_sub(flank).max(1);
        Self { chrom: self.chrom.clone(), start, end: self.end.saturating_add(flank) }
    }
}

/// The direction in which a gene is transcribed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strand {
    /// `+`
    Forward,
    /// `-`
    Reverse,
}

/// A phenotype, usually a gene, and its location.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locus {
    /// The phenotype's ID.
    pub id: String,
    /// The gene's symbol, where gene models give one.
    pub name: Option<String>,
    /// The window that holds the locus's variants, where positions are known.
    pub window: Option<Region>,
    /// The transcription start site, where known.
    pub tss: Option<u32>,
    /// The strand, where known.
    pub strand: Option<Strand>,
}

impl Locus {
    /// The key of the gene that the phenotype belongs to: its `name`, or else its ID.
    pub fn get_gene_key(&self) -> &str {
        normalize_gene_id(self.name.as_deref().unwrap_or(&self.id))
    }

    /// Whether the phenotype may be a part of the gene `name`, such as an intron. One whose ID is that
    /// name or an Ensembl gene ID is a whole gene, even if another gene has the same symbol.
    pub fn is_part_of_gene(&self) -> bool {
        let id = normalize_gene_id(&self.id);
        let prefix = id.split(|c: char| c.is_ascii_digit()).next().unwrap_or(id);
        let is_ensembl_gene = prefix.starts_with("ENS")
            && prefix.ends_with('G')
            && (id.ends_with("_PAR_Y") || id[prefix.len()..].bytes().all(|c| c.is_ascii_digit()));
        self.get_gene_key() != id && !is_ensembl_gene
    }
}

/// The key that identifies a gene across files: an Ensembl ID without its version, or any other
/// ID unchanged.
pub fn normalize_gene_id(id: &str) -> &str {
    match id.split_once('.') {
        // GENCODE's lifted IDs end in `.3_2`. `_PAR_Y` marks another gene, and so does an exon.
        Some((stem, version))
            if id.starts_with("ENS")
                && version.splitn(2, '_').all(|part| part.parse::<u8>().is_ok()) =>
        {
            stem
        }
        _ => id,
    }
}

/// A requested name matches no locus.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("--only names {name:?}, which matches no locus; locus IDs look like {example:?}")]
pub struct UnknownLocus {
    /// The requested name.
    pub name: String,
    /// The ID of the first locus.
    pub example: String,
}

/// Retains the items whose locus `only` names, by ID or by symbol; all of them if it is empty.
pub fn retain_named_loci<T>(
    items: &mut Vec<T>,
    get_locus: impl Fn(&T) -> &Locus,
    only: &[String],
) -> Result<(), UnknownLocus> {
    let mut found: HashMap<&str, bool> =
        only.iter().map(|name| (normalize_gene_id(name), false)).collect();
    let example = items.first().map(|item| get_locus(item).id.clone()).unwrap_or_default();
    items.retain(|item| {
        let Locus { id, name, .. } = get_locus(item);
        let mut is_retained = only.is_empty();
        for key in [Some(normalize_gene_id(id)), name.as_deref()].into_iter().flatten() {
            if let Some(is_found) = found.get_mut(key) {
                (*is_found, is_retained) = (true, true);
            }
        }
        is_retained
    });
    match only.iter().find(|name| !found[normalize_gene_id(name)]) {
        Some(name) => Err(UnknownLocus { name: name.clone(), example }),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn normalization_strips_only_an_ensembl_version() {
        let ids = ["ENSG01.7", "ENSG01.3_2", "ENSG01.7_PAR_Y", "ENSG01.7_100_200", "AC01.2"];
        assert_eq!(ids.map(super::normalize_gene_id), ["ENSG01", "ENSG01", ids[2], ids[3], ids[4]]);
    }
}
