//! Chromosome names. Every reader compares them through [`Chrom`].

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::Text;

/// The human chromosomes, in the order of their RefSeq and GenBank accessions.
pub(crate) const HUMAN_CHROMOSOMES: [&str; 24] = [
    "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17",
    "18", "19", "20", "21", "22", "X", "Y",
];
/// The number in the GenBank accession of human chromosome 1, CM000663.
const FIRST_GENBANK_NUMBER: usize = 663;

/// A chromosome. It prints as it was spelled, but `chr1`, `1`, `01` and `NC_000001.11` are equal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chrom(Text);

impl Chrom {
    /// The chromosome with this spelling. `XY`, `PAR1` and `PAR2` become `X`.
    pub fn new(name: &str) -> Self {
        match split_prefix(name) {
            (prefix, rest) if is_pseudoautosomal(rest) => Self([prefix, "X"].into_iter().collect()),
            _ => Self(name.into()),
        }
    }

    /// The name as it was spelled.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without `chr` and leading zeros. A human accession is its chromosome, and `M` is
    /// `MT`. Whether 23 is X depends on the species; see
    /// [`ChromosomeNaming`](crate::ChromosomeNaming).
    pub fn canonical_name(&self) -> &str {
        let (_, name) = split_prefix(&self.0);
        match name.trim_start_matches('0') {
            "" => name,
            trimmed if trimmed.as_bytes()[0].is_ascii_digit() => trimmed,
            "X" | "x" => "X",
            "Y" | "y" => "Y",
            "M" | "m" | "mt" | "Mt" | "NC_012920" | "NC_012920.1" => "MT",
            trimmed if is_pseudoautosomal(trimmed) => "X",
            trimmed => find_accession_index(trimmed).map_or(trimmed, |i| HUMAN_CHROMOSOMES[i]),
        }
    }

    fn uppercase_bytes(&self) -> impl Iterator<Item = u8> {
        self.canonical_name().bytes().map(|byte| byte.to_ascii_uppercase())
    }
}

impl PartialEq for Chrom {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.canonical_name().eq_ignore_ascii_case(other.canonical_name())
    }
}

impl Eq for Chrom {}

impl Hash for Chrom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for byte in self.uppercase_bytes() {
            state.write_u8(byte);
        }
    }
}

/// Numbered chromosomes in numeric order, then the others by name.
impl Ord for Chrom {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.0 == other.0 {
            return Ordering::Equal;
        }
        let parse_number = |chrom: &Self| chrom.canonical_name().parse::<u32>().unwrap_or(u32::MAX);
        parse_number(self)
            .cmp(&parse_number(other))
            .then_with(|| self.uppercase_bytes().cmp(other.uppercase_bytes()))
    }
}

impl PartialOrd for Chrom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Chrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether `name` is one that PLINK gives to the pseudoautosomal regions, whose positions are X's.
fn is_pseudoautosomal(name: &str) -> bool {
    ["XY", "PAR1", "PAR2"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Splits `name` after its `chr`, if it has that prefix.
fn split_prefix(name: &str) -> (&str, &str) {
    match name.split_at_checked(3) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("chr") && !rest.is_empty() => {
            (prefix, rest)
        }
        _ => ("", name),
    }
}

/// The index in [`HUMAN_CHROMOSOMES`] of a RefSeq or GenBank accession, with or without a version.
pub(crate) fn find_accession_index(name: &str) -> Option<usize> {
    let stem = name.split_once('.').map_or(name, |(stem, _)| stem);
    let (prefix, digits) = stem.split_at_checked(stem.len().checked_sub(6)?)?;
    let first_number = match prefix {
        "NC_" | "nc_" => 1,
        "CM" => FIRST_GENBANK_NUMBER,
        _ => return None,
    };
    let index = digits.parse::<usize>().ok()?.checked_sub(first_number)?;
    (index < HUMAN_CHROMOSOMES.len()).then_some(index)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn chromosome_spellings_are_equal_hash_keys() {
        let names = ["chr1", "1", "01", "CHR1", "chrX", "x", "chrM", "MT", "10"];
        assert_eq!(names.map(Chrom::new).into_iter().collect::<HashSet<_>>().len(), 4);
    }

    #[test]
    fn chromosomes_sort_by_number() {
        let mut chroms = ["X", "chr10", "2", "chr1"].map(Chrom::new);
        chroms.sort();
        assert_eq!(chroms.each_ref().map(Chrom::as_str), ["chr1", "2", "chr10", "X"]);
    }

    #[test]
    fn accessions_and_pseudoautosomal_regions_name_human_chromosomes() {
        for (names, expected) in [
            ("NC_000022.10 NC_000022.11 NC_000022 CM000684.2 Chr22", "22"),
            ("NC_000001.11 CM000663.1", "1"),
            ("NC_000023.11 PAR1 par2 XY chrXY chrPAR1 x", "X"),
            ("NC_000024.9 y", "Y"),
            ("NC_012920.1 chrM chrMT mt", "MT"),
        ] {
            for name in names.split(' ') {
                assert_eq!(Chrom::new(name).canonical_name(), expected, "{name}");
            }
        }
        for name in ["NC_000067.7", "NC_000000", "CM000662.2", "GL000207.1", "23", "0"] {
            assert_eq!(Chrom::new(name).canonical_name(), name);
        }
    }
}
