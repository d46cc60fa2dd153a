//! The genome's sequence, and each allele's sequence around a variant.

use std::collections::BTreeMap;
use std::ops::Range;

use locuskit_core_types::{Chrom, Variant};

/// The maximum length of an allele that is scored.
const MAX_ALLELE_LENGTH: usize = 50;

/// The code of a base: 0 to 3 for A, C, G and T, so that its complement is 3 minus it.
#[inline]
fn encode_base(base: u8) -> Option<u8> {
    match base {
        b'A' | b'a' => Some(0),
        b'C' | b'c' => Some(1),
        b'G' | b'g' => Some(2),
        b'T' | b't' => Some(3),
        _ => None,
    }
}

/// One chromosome, at two bits a base.
#[derive(Clone, Debug, Default)]
pub struct PackedSequence {
    words: Vec<u32>,
    length: usize,
    /// The 0-based ranges of the bases other than A, C, G and T, in ascending order.
    gaps: Vec<Range<usize>>,
}

impl PackedSequence {
    /// Appends letters of either case.
    pub fn append(&mut self, bases: &[u8]) {
        self.words.resize((self.length + bases.len()).div_ceil(16), 0);
        for (index, &base) in (self.length..).zip(bases) {
            match encode_base(base) {
                Some(code) => self.words[index / 16] |= u32::from(code) << (index % 16 * 2),
                None => match self.gaps.last_mut() {
                    Some(gap) if gap.end == index => gap.end += 1,
                    _ => self.gaps.push(index..index + 1),
                },
            }
        }
        self.length += bases.len();
    }

    /// The number of bases.
    pub fn base_count(&self) -> usize {
        self.length
    }
}

/// The sequences of some chromosomes.
#[derive(Clone, Debug, Default)]
pub struct Genome(BTreeMap<Chrom, PackedSequence>);

/// The base codes of a variant's two alleles, between the same flanks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AlleleContext {
    /// With REF.
    pub reference: Vec<u8>,
    /// With ALT.
    pub alt: Vec<u8>,
}

impl Genome {
    /// Adds a chromosome, and returns whether it is new.
    pub fn insert(&mut self, chrom: Chrom, sequence: PackedSequence) -> bool {
        self.0.insert(chrom, sequence).is_none()
    }

    pub(crate) fn list_chromosomes(&self) -> Vec<Chrom> {
        self.0.keys().cloned().collect()
    }

    /// The codes of `length` bases from the 1-based position `start`; `None` unless all are known.
    fn get_codes(&self, chrom: &Chrom, start: i64, length: usize) -> Option<Vec<u8>> {
        let PackedSequence { words, gaps, length: total } = self.0.get(chrom)?;
        let start = usize::try_from(start - 1).ok()?;
        let end = start + length;
        let next_gap = gaps.get(gaps.partition_point(|gap| gap.end <= start));
        (end <= *total && next_gap.is_none_or(|gap| gap.start >= end))
            .then(|| (start..end).map(|i| (words[i / 16] >> (i % 16 * 2) & 3) as u8).collect())
    }

    /// Both alleles with `flank` bases on each side. `None` if a base is unknown, or if neither
    /// allele is the genome's.
    pub fn build_context(&self, variant: &Variant, flank: usize) -> Option<AlleleContext> {
        let encode = |allele: &str| -> Option<Vec<u8>> {
            let is_scored = (1..=MAX_ALLELE_LENGTH).contains(&allele.len());
            is_scored.then(|| allele.bytes().map(encode_base).collect())?
        };
        let (reference, alt) = (encode(&variant.reference)?, encode(&variant.alt)?);
        let start = i64::from(variant.pos) - flank as i64;
        let window = [&reference, &alt].into_iter().find_map(|allele| {
            let window = self.get_codes(&variant.chrom, start, allele.len() + 2 * flank)?;
            window[flank..].starts_with(allele).then_some(window)
        })?;
        let insert = |allele| [&window[..flank], allele, &window[window.len() - flank..]].concat();
        Some(AlleleContext { reference: insert(&reference), alt: insert(&alt) })
    }
}
