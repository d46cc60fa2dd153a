//! Labels that append alleles to a variant's ID.

use locuskit_core_types::Variant;

use crate::columns::parse_variant_id;

/// The text before a last `_` or `:`, and the bases after it.
fn split_allele(label: &str) -> Option<(&str, &str)> {
    label.rsplit_once(['_', ':']).filter(|(id, allele)| {
        !id.is_empty() && !allele.is_empty() && allele.bytes().all(|base| b"ACGT".contains(&base))
    })
}

/// The variant with this ID whose counted allele is `counted`. `other` may be empty, in which case
/// it is taken from the ID if that has alleles.
pub(super) fn create_counted_variant(id: &str, counted: &str, other: &str) -> Variant {
    let encoded = parse_variant_id(id);
    let other = match () {
        () if !other.is_empty() => other,
        () if encoded.alt == counted => &encoded.reference,
        () if encoded.reference == counted => &encoded.alt,
        () => "",
    };
    Variant::new(id, encoded.chrom.clone(), encoded.pos, other, counted)
}

/// The variant of a label that is an ID followed by the counted allele (`rs1_T`, `1:5:C:T_T`), or
/// by both alleles (`rs1_C_T`). `None` for any other label, including `1:5:C:T`.
pub fn parse_allele_suffix(label: &str) -> Option<Variant> {
    let (rest, last) = split_allele(label)?;
    match split_allele(rest) {
        Some(_) if parse_variant_id(rest).has_alleles() => {
            Some(create_counted_variant(rest, last, ""))
        }
        Some(_) if parse_variant_id(label).has_alleles() => None,
        Some((id, first)) => Some(create_counted_variant(id, last, first)),
        None => Some(create_counted_variant(rest, last, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_give_the_id_and_the_counted_allele() {
        let describe = |label| {
            parse_allele_suffix(label).map(|v| format!("{} {}>{}", v.id, v.reference, v.alt))
        };
        for (label, expected) in [
            ("rs7_CA_T", "rs7 CA>T"),
            ("rs7:C:T", "rs7 C>T"),
            ("rs7_T", "rs7 >T"),
            ("1:5_T", "1:5 >T"),
            ("1:5:C:T_C", "1:5:C:T T>C"),
        ] {
            assert_eq!(describe(label).as_deref(), Some(expected));
        }
        for label in ["rs7", "chr1_5_C_T", "chr1_5_C_T_b38", "snp_12", "_A"] {
            assert_eq!(describe(label), None, "{label}");
        }
    }
}
