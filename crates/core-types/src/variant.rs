//! Variants.

use compact_str::format_compact;
use serde::{Deserialize, Serialize};

use crate::{Chrom, Text};

/// One ALT allele at one site. A file may give only some of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The input's ID; empty where it has none.
    pub id: Text,
    /// The chromosome; empty where unknown.
    pub chrom: Chrom,
    /// The 1-based position; 0 where unknown.
    pub pos: u32,
    /// The allele that is not counted, in upper case; empty where unknown.
    pub reference: Text,
    /// The counted (effect) allele, in upper case; empty where unknown.
    pub alt: Text,
}

impl Variant {
    /// A variant from a file's fields. An ID of `.` is missing, alleles are upper-cased, and the
    /// prefix of an rsID is lower-cased.
    pub fn new(id: &str, chrom: Chrom, pos: u32, reference: &str, alt: &str) -> Self {
        let to_uppercase = |allele: &str| {
            let mut allele = Text::from(allele);
            allele.make_ascii_uppercase();
            allele
        };
        Self {
            id: if id == "." { Text::default() } else { normalize_id(id) },
            chrom,
            pos,
            reference: to_uppercase(reference),
            alt: to_uppercase(alt),
        }
    }

    /// A variant known only by its ID.
    pub fn with_id(id: &str) -> Self {
        Self { id: normalize_id(id), ..Self::default() }
    }

    /// Whether the chromosome and position are known.
    pub fn has_position(&self) -> bool {
        self.pos > 0 && !self.chrom.as_str().is_empty()
    }

    /// Whether both alleles are known.
    pub fn has_alleles(&self) -> bool {
        !self.reference.is_empty() && !self.alt.is_empty()
    }

    /// `chrom_pos_ref_alt`, without the alleles where they are unknown.
    pub fn key(&self) -> Text {
        if self.has_alleles() {
            format_compact!("{}_{}_{}_{}", self.chrom, self.pos, self.reference, self.alt)
        } else {
            format_compact!("{}_{}", self.chrom, self.pos)
        }
    }

    /// The ID, or the [`key`](Self::key) where there is none.
    pub fn label(&self) -> Text {
        if self.id.is_empty() { self.key() } else { self.id.clone() }
    }
}

fn normalize_id(id: &str) -> Text {
    match id.as_bytes() {
        [b'R', b'S' | b's', digits @ ..]
            if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
        {
            format_compact!("rs{}", &id[2..])
        }
        _ => id.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rsids_are_lower_cased() {
        let ids = ["RS12", "Rs12", "RS12b", "RS"].map(|id| Variant::with_id(id).id);
        assert_eq!(ids, ["rs12", "rs12", "RS12b", "RS"]);
    }

    #[test]
    fn a_variant_without_an_id_is_labelled_by_its_key() {
        assert_eq!(Variant::new(".", Chrom::new("chr2"), 7, "a", "ct").label(), "chr2_7_A_CT");
    }
}
