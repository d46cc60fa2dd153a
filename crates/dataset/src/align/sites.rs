//! The catalogue under construction, indexed by position and by ID.

use locuskit_core_types::{Chrom, Text, Variant, catalogue};
use locuskit_io::columns::parse_variant_id;
use locuskit_kernels::VariantLink;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct SiteIndex {
    variants: Vec<Variant>,
    chrom_numbers: FxHashMap<Chrom, u32>,
    /// The last variant added at each chromosome number and position.
    latest_at_site: FxHashMap<(u32, u32), u32>,
    /// For each variant, the one added before it at its site.
    previous_at_site: Vec<Option<u32>>,
    /// Filled lazily, as most files never need it. It covers the first `id_indexed_count` variants.
    by_id: FxHashMap<Text, Vec<u32>>,
    id_indexed_count: usize,
    has_missing_position: bool,
}

impl SiteIndex {
    pub fn len(&self) -> usize {
        self.variants.len()
    }

    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// Adds a variant and returns its index. A chromosome keeps its first spelling.
    pub fn push(&mut self, variant: Variant) -> usize {
        self.variants.push(variant);
        self.previous_at_site.push(None);
        self.index_position(self.variants.len() - 1);
        self.variants.len() - 1
    }

    fn index_position(&mut self, index: usize) {
        let variant = &mut self.variants[index];
        if !variant.has_position() {
            self.has_missing_position = true;
            return;
        }
        let next_number = self.chrom_numbers.len() as u32;
        let chrom = match self.chrom_numbers.get_key_value(&variant.chrom) {
            Some((spelling, &number)) => {
                variant.chrom.clone_from(spelling);
                number
            }
            None => *self.chrom_numbers.entry(variant.chrom.clone()).or_insert(next_number),
        };
        self.previous_at_site[index] =
            self.latest_at_site.insert((chrom, variant.pos), index as u32);
    }

    /// Fills a variant's missing ID, alleles and position from a `later` file's.
    pub fn fill_missing_fields(&mut self, link: VariantLink, later: &Variant) {
        let index = link.index as usize;
        let existing = &mut self.variants[index];
        if existing.id.is_empty() && !later.id.is_empty() {
            existing.id.clone_from(&later.id);
            if index < self.id_indexed_count {
                self.by_id.entry(later.id.clone()).or_default().push(link.index);
            }
        }
        if !existing.has_alleles() && later.has_alleles() {
            let (counted, other) = if link.flipped {
                (&later.reference, &later.alt)
            } else {
                (&later.alt, &later.reference)
            };
            if existing.alt.is_empty() || existing.alt == *counted {
                (existing.alt, existing.reference) = (counted.clone(), other.clone());
            }
        }
        if !existing.has_position() && later.has_position() {
            (existing.chrom, existing.pos) = (later.chrom.clone(), later.pos);
            self.index_position(index);
        }
    }

    /// Sets `out` to the indices of the variants at this one's position or, where either has no
    /// position, with its ID.
    pub fn find_candidates(&mut self, variant: &Variant, out: &mut Vec<usize>) {
        out.clear();
        if variant.has_position() {
            let site = self.chrom_numbers.get(&variant.chrom).map(|&chrom| (chrom, variant.pos));
            let latest = site.and_then(|site| self.latest_at_site.get(&site).copied());
            let chain =
                std::iter::successors(latest, |&index| self.previous_at_site[index as usize]);
            out.extend(chain.map(|index| index as usize));
            if !out.is_empty() || !self.has_missing_position {
                return;
            }
        }
        for (index, existing) in self.variants.iter().enumerate().skip(self.id_indexed_count) {
            self.by_id.entry(existing.label()).or_default().push(index as u32);
        }
        self.id_indexed_count = self.variants.len();
        let same_id = self.by_id.get(&variant.label()).into_iter().flatten();
        let lacks_position =
            |&index: &usize| !(variant.has_position() && self.variants[index].has_position());
        out.extend(same_id.map(|&index| index as usize).filter(lacks_position));
    }

    /// The variants by position, each with an ID that is unique at its site, and the new index of
    /// each old index.
    pub fn into_sorted(mut self) -> (Vec<Variant>, Vec<u32>) {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|&index| catalogue::get_sort_key(&self.variants[index]));
        let mut new_index = vec![0; order.len()];
        for (&old, new) in order.iter().zip(0..) {
            new_index[old] = new;
        }
        let mut variants: Vec<Variant> =
            order.iter().map(|&old| std::mem::take(&mut self.variants[old])).collect();

        // The alleles of a multi-allelic site often share one ID.
        for site in
            variants.chunk_by_mut(|a, b| a.has_position() && a.pos == b.pos && a.chrom == b.chrom)
        {
            let ids: Vec<Text> = if site.len() > 1 {
                site.iter().map(|v| v.id.clone()).collect()
            } else {
                Vec::new()
            };
            for variant in site {
                let Variant { id, reference, alt, .. } = &*variant;
                let is_shared = ids.iter().filter(|other| *other == id).count() > 1;
                // An ID that encodes a position is replaced. Any other is kept as a prefix.
                if id.is_empty() || is_shared && parse_variant_id(id).has_position() {
                    variant.id = variant.key();
                } else if is_shared {
                    variant.id = format!("{id}_{reference}_{alt}").into();
                }
            }
        }
        (variants, new_index)
    }
}
