//! How two files' alleles at one site relate, and a file's strand and allele order as inferred
//! from all its matches.

use locuskit_core_types::Variant;

/// A file's alleles of a variant, relative to the catalogue's. Simpler relations sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AlleleRelation {
    /// It gives the other strand's bases.
    pub complemented: bool,
    /// It counts the other allele.
    pub swapped: bool,
}

fn complement_base(allele: &str) -> Option<&'static str> {
    [("A", "T"), ("T", "A"), ("C", "G"), ("G", "C")]
        .into_iter()
        .find_map(|(base, other)| (base == allele).then_some(other))
}

pub(super) fn is_snp(variant: &Variant) -> bool {
    complement_base(&variant.reference).is_some() && complement_base(&variant.alt).is_some()
}

pub(super) fn is_indel(variant: &Variant) -> bool {
    variant.has_alleles() && variant.reference.len() != variant.alt.len()
}

/// An A/T or C/G SNP, for which a strand flip is indistinguishable from an allele swap.
pub(super) fn is_palindromic(variant: &Variant) -> bool {
    complement_base(&variant.reference) == Some(&variant.alt)
}

/// The simplest relation under which the two are one variant. Unknown alleles match any.
pub(super) fn find_allele_relation(existing: &Variant, new: &Variant) -> Option<AlleleRelation> {
    let is_match = |a: &str, b: &str| a == b || a.is_empty() || b.is_empty();
    let find_swap = |reference: &str, alt: &str| {
        [(false, reference, alt), (true, alt, reference)]
            .into_iter()
            .find(|(_, reference, alt)| {
                is_match(&existing.reference, reference) && is_match(&existing.alt, alt)
            })
            .map(|(swapped, ..)| swapped)
    };
    if let Some(swapped) = find_swap(&new.reference, &new.alt) {
        return Some(AlleleRelation { complemented: false, swapped });
    }
    for (coded, explicit) in [(new, existing), (existing, new)] {
        // Some GWAS write an indel's alleles as I and D: the longer and the shorter.
        if let ("D", "I") | ("I", "D") = (coded.reference.as_str(), coded.alt.as_str())
            && is_indel(explicit)
        {
            let swapped = (coded.alt == "I") != (explicit.alt.len() > explicit.reference.len());
            return Some(AlleleRelation { complemented: false, swapped });
        }
    }
    let swapped = find_swap(complement_base(&new.reference)?, complement_base(&new.alt)?)?;
    Some(AlleleRelation { complemented: true, swapped })
}

/// Counts of the relations of a file's unambiguous SNPs to the catalogue.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct AlleleOrientationCounts {
    snp_count: usize,
    complemented_count: usize,
    swapped_count: usize,
}

/// Up to this fraction of a file's SNPs can deviate by error, without implying a convention.
const MAX_ERROR_FRACTION: f64 = 0.01;
/// A/T and C/G SNPs are oriented by frequency only if both frequencies are this far from 0.5.
const MIN_FREQUENCY_MARGIN: f64 = 0.1;
/// With fewer unambiguous SNPs, a file's allele order is not inferred.
const MIN_SNP_COUNT: usize = 20;

impl AlleleOrientationCounts {
    pub fn add_snp(&mut self, relation: AlleleRelation) {
        self.snp_count += 1;
        self.complemented_count += usize::from(relation.complemented);
        self.swapped_count += usize::from(relation.swapped);
    }

    fn is_negligible(&self, count: usize) -> bool {
        count as f64 <= MAX_ERROR_FRACTION * self.snp_count as f64
    }

    /// Whether the file counts the same allele as the catalogue throughout.
    pub fn has_same_allele_order(&self) -> bool {
        self.snp_count >= MIN_SNP_COUNT && self.is_negligible(self.swapped_count)
    }

    /// Whether the file's alleles are swapped against the catalogue's: never, or throughout, as
    /// beside a BGEN file that has REF first. `None` if the order varies or is unknown.
    pub fn find_constant_swap(&self) -> Option<bool> {
        let is_always_swapped = self.snp_count >= MIN_SNP_COUNT
            && self.is_negligible(self.snp_count - self.swapped_count);
        (is_always_swapped || self.has_same_allele_order()).then_some(is_always_swapped)
    }

    /// Whether the file has enough SNPs to show its allele order, and the order varies.
    pub fn has_mixed_allele_order(&self) -> bool {
        self.snp_count >= MIN_SNP_COUNT && self.find_constant_swap().is_none()
    }

    /// Whether a non-negligible fraction of the file is on the other strand.
    pub fn uses_other_strand(&self) -> bool {
        !self.is_negligible(self.complemented_count)
    }

    /// Whether an A/T or C/G SNP, whose alleles as written are `swapped` or not, counts the other
    /// allele, and the name of the deciding rule. `None` if no rule applies.
    pub fn orient_palindrome(
        &self,
        swapped: bool,
        get_frequencies: impl FnOnce() -> [f64; 2],
    ) -> Option<(bool, &'static str)> {
        if !self.uses_other_strand() {
            Some((swapped, "A/T or C/G SNP, taken on the same strand like the file's other SNPs"))
        } else if self.is_negligible(self.snp_count - self.complemented_count) {
            Some((!swapped, "A/T or C/G SNP, taken on the other strand like the file's other SNPs"))
        } else if self.has_same_allele_order() {
            Some((false, "A/T or C/G SNP, taken to count ALT like the file's other SNPs"))
        } else {
            let [existing, new] = get_frequencies().map(|frequency| frequency - 0.5);
            (existing.abs() > MIN_FREQUENCY_MARGIN && new.abs() > MIN_FREQUENCY_MARGIN)
                .then_some((existing * new < 0.0, "A/T or C/G SNP, oriented by its frequency"))
        }
    }
}
