//! Rows of a table of priors, and the search for a variant among them.

use std::hash::BuildHasher;

use locuskit_core_types::Variant;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A weight under the hashes of its variant's parts. An unknown part is 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct PriorEntry {
    site: u64,
    alleles: u64,
    id: u64,
    pub weight: f64,
    pub line: u64,
}

impl PriorEntry {
    pub fn new(variant: &Variant, weight: f64, line: u64) -> Self {
        let alleles = compute_allele_key(&variant.reference, &variant.alt);
        Self {
            site: compute_site_key(variant),
            alleles,
            id: compute_id_key(&variant.id),
            weight,
            line,
        }
    }

    /// Equal for the rows of one variant. The ID is used only if the site or alleles are unknown.
    pub fn identity(&self) -> [u64; 3] {
        [self.site, self.alleles, if self.site == 0 || self.alleles == 0 { self.id } else { 0 }]
    }
}

/// The chromosome in the high half, and the position in the low.
pub(super) fn compute_site_key(variant: &Variant) -> u64 {
    if !variant.has_position() {
        return 0;
    }
    let chrom = xxh3_64(&FxBuildHasher.hash_one(&variant.chrom).to_le_bytes());
    chrom << 32 | u64::from(variant.pos)
}

fn compute_id_key(id: &str) -> u64 {
    if id.is_empty() { 0 } else { xxh3_64(id.as_bytes()) }
}

fn compute_allele_key(first: &str, second: &str) -> u64 {
    if first.is_empty() || second.is_empty() {
        return 0;
    }
    xxh3_64_with_seed(second.as_bytes(), xxh3_64(first.as_bytes()))
}

/// A variant's ID; then those of its site, which a VCF lists between semicolons, and to which
/// `_REF_ALT` is added where several alleles share them.
fn list_ids(variant: &Variant) -> impl Iterator<Item = &str> {
    let id = variant.id.as_str();
    let site_ids = [&variant.alt, &variant.reference]
        .iter()
        .try_fold(id, |rest, allele| rest.strip_suffix(allele.as_str())?.strip_suffix('_'));
    [id].into_iter()
        .chain(site_ids.unwrap_or(id).split(';').filter(move |candidate| *candidate != id))
}

/// Entries that can be searched by site and by ID.
#[derive(Debug)]
pub(super) struct PriorIndex {
    by_site: Vec<PriorEntry>,
    /// Built on first use: most variants are found by their site.
    by_id: std::sync::OnceLock<Vec<(u64, u32)>>,
}

impl PriorIndex {
    /// `entries` are in order of their [identity](PriorEntry::identity).
    pub fn new(entries: Vec<PriorEntry>) -> Self {
        Self { by_site: entries, by_id: Default::default() }
    }

    pub fn len(&self) -> usize {
        self.by_site.len()
    }

    fn find_by_site(&self, site: u64) -> impl Iterator<Item = &PriorEntry> + Clone {
        let rest = &self.by_site[self.by_site.partition_point(|entry| entry.site < site)..];
        rest.iter().take_while(move |entry| site != 0 && entry.site == site)
    }

    fn find_by_id(&self, id: &str) -> impl Iterator<Item = &PriorEntry> + Clone + use<'_> {
        let by_id = self.by_id.get_or_init(|| {
            let mut ids: Vec<_> = self.by_site.iter().map(|entry| entry.id).zip(0..).collect();
            ids.sort_unstable();
            ids
        });
        let id = compute_id_key(id);
        let rest = &by_id[by_id.partition_point(|candidate| candidate.0 < id)..];
        let same = rest.iter().take_while(move |candidate| id != 0 && candidate.0 == id);
        same.map(|candidate| &self.by_site[candidate.1 as usize])
    }

    /// The weight of the row that matches best, or the largest of those that match equally well.
    pub fn find_weight(&self, variant: &Variant) -> Option<f64> {
        let at_position = self.find_by_site(compute_site_key(variant));
        let by_id = |alleles| {
            list_ids(variant).find_map(|id| find_max_weight(self.find_by_id(id), alleles))
        };
        if !variant.has_alleles() {
            return by_id(None).or_else(|| find_max_weight(at_position, None));
        }
        let Variant { reference, alt, .. } = variant;
        let direct = || Some(compute_allele_key(reference, alt));
        let swapped = || Some(compute_allele_key(alt, reference));
        (find_max_weight(at_position.clone(), direct())
            .or_else(|| find_max_weight(at_position.clone(), swapped())))
        .or_else(|| by_id(direct()))
        .or_else(|| by_id(swapped()))
        .or_else(|| by_id(Some(0)))
        .or_else(|| find_max_weight(at_position, Some(0)))
    }
}

fn find_max_weight<'a>(
    entries: impl Iterator<Item = &'a PriorEntry>,
    alleles: Option<u64>,
) -> Option<f64> {
    let matching = entries.filter(|entry| alleles.is_none_or(|alleles| entry.alleles == alleles));
    matching.map(|entry| entry.weight).reduce(f64::max)
}
