//! Variant IDs that encode a position and alleles.

use locuskit_core_types::{Chrom, Variant};

use crate::number;

/// A variant whose text is borrowed from a row. Unknown parts are empty, or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct VariantRef<'a> {
    pub id: &'a str,
    pub chrom: &'a str,
    pub pos: u32,
    pub other: &'a str,
    pub effect: &'a str,
}

impl<'a> VariantRef<'a> {
    /// Reads IDs such as `chr1_13550_G_A_b38`, `1:13550:G:A`, `1:13550 G/A`, `1:13550`,
    /// `chr1-13549-13550`, `1:13550[b37]G,A` and `NC_000001.11:g.13550G>A`.
    pub fn from_id(id: &'a str) -> Self {
        let mut rest = id;
        let mut next = || {
            let end =
                rest.bytes().position(|byte| matches!(byte, b'_' | b':' | b'-' | b'/' | b' '));
            let part = &rest[..end.unwrap_or(rest.len())];
            rest = rest.get(part.len() + 1..).unwrap_or("");
            part
        };
        let chrom = next();
        // A RefSeq accession contains a separator.
        let chrom = if chrom == "NC" { id.get(..3 + next().len()).unwrap_or(id) } else { chrom };
        if !is_chromosome(chrom) {
            return Self { id, ..Self::default() };
        }
        let field = next();
        let (pos, other, effect) = match number::parse_digits(field) {
            Some(pos) => (pos, next(), next()),
            None => match split_position_and_alleles(field) {
                Some(fields) => fields,
                None => return Self { id, ..Self::default() },
            },
        };
        // `chr1-13549-13550` is the BED interval of one base.
        let is_bed =
            number::parse_digits(other) == pos.checked_add(1) && id.matches('-').count() == 2;
        let pos = if is_bed { pos.saturating_add(1) } else { pos };
        let (other, effect) =
            if is_bases(other) && is_bases(effect) { (other, effect) } else { ("", "") };
        Self { id, chrom, pos, other, effect }
    }

    pub fn has_position(&self) -> bool {
        self.pos > 0 && !self.chrom.is_empty()
    }

    pub fn to_variant(self) -> Variant {
        Variant::new(self.id, Chrom::new(self.chrom), self.pos, self.other, self.effect)
    }
}

fn is_chromosome(name: &str) -> bool {
    if name.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("chr")) {
        return true;
    }
    let is_number = |name: &str| number::parse_digits(name).is_some_and(|number| number < 100);
    if name.starts_with("rs") {
        return false;
    }
    let chrom = Chrom::new(name);
    is_number(chrom.canonical_name()) || matches!(chrom.canonical_name(), "X" | "Y" | "MT")
}

fn is_bases(allele: &str) -> bool {
    let is_base = |byte: u8| matches!(byte | 0x20, b'a' | b'c' | b'g' | b't' | b'n' | b'*');
    !allele.is_empty() && allele.bytes().all(is_base)
}

/// Splits HGVS's `g.13550G>A`, or PLINK's `13550[b37]G,A`.
fn split_position_and_alleles(field: &str) -> Option<(u32, &str, &str)> {
    let field = field.strip_prefix("g.").unwrap_or(field);
    let (digits, rest) = field.split_at(field.find(|c: char| !c.is_ascii_digit())?);
    let (other, effect) = rest.rsplit(']').next()?.split_once(['>', ','])?;
    Some((number::parse_digits(digits)?, other, effect))
}

/// The variant with this ID, and with the position and alleles that the ID encodes, if any.
pub fn parse_variant_id(id: &str) -> Variant {
    VariantRef::from_id(id).to_variant()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_yield_only_the_encoded_fields() {
        let key = |id| parse_variant_id(id).key();
        for id in ["chr1_13550_G_AT_b38", "chr1:13550:g:at", "chr1:13550 G/AT", "chr1-13550-G-AT"] {
            assert_eq!(key(id), "chr1_13550_G_AT");
        }
        assert_eq!(key("X:7:INDEL"), "X_7");
        assert_eq!(key("PAR1:7:A:G"), "X_7_A_G");
        assert_eq!(key("1:7[b37]A,G"), "1_7_A_G");
        for id in ["NC_000022.11:g.7A>G", "NC_000022.11:7:A:G", "NC_000022.11_7_A_G"] {
            assert_eq!(key(id), "NC_000022.11_7_A_G");
        }
        assert!(
            ["rs12:14361:43923", "snp_22_100", "1", "", "NC", "1:7x"]
                .iter()
                .all(|id| key(id) == "_0")
        );
    }
}
