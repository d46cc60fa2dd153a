//! Human genome builds, and the evidence by which a file shows its own.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::chromosome::{HUMAN_CHROMOSOMES, find_accession_index};
use crate::{Chrom, Variant};

/// The lengths of chromosomes 1 to 22, X and Y in GRCh37 and in GRCh38.
#[rustfmt::skip]
const CHROMOSOME_LENGTHS: [[u32; 2]; 24] = [
    [249_250_621, 248_956_422], [243_199_373, 242_193_529], [198_022_430, 198_295_559],
    [191_154_276, 190_214_555], [180_915_260, 181_538_259], [171_115_067, 170_805_979],
    [159_138_663, 159_345_973], [146_364_022, 145_138_636], [141_213_431, 138_394_717],
    [135_534_747, 133_797_422], [135_006_516, 135_086_622], [133_851_895, 133_275_309],
    [115_169_878, 114_364_328], [107_349_540, 107_043_718], [102_531_392, 101_991_189],
    [90_354_753, 90_338_345], [81_195_210, 83_257_441], [78_077_248, 80_373_285],
    [59_128_983, 58_617_616], [63_025_520, 64_444_167], [48_129_895, 46_709_983],
    [51_304_566, 50_818_468], [155_270_560, 156_040_895], [59_373_566, 57_227_415],
];
/// The versions of their RefSeq accessions in GRCh37. Those in GRCh38 are one higher.
const GRCH37_REFSEQ_VERSIONS: [usize; 24] =
    [10, 11, 11, 11, 9, 11, 13, 10, 11, 10, 9, 11, 10, 8, 9, 9, 10, 9, 9, 10, 8, 10, 10, 9];

/// A build of the human genome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GenomeBuild {
    /// GRCh37, or hg19.
    #[serde(rename = "GRCh37")]
    Grch37,
    /// GRCh38, or hg38.
    #[serde(rename = "GRCh38")]
    Grch38,
}

impl GenomeBuild {
    const ALL: [Self; 2] = [Self::Grch37, Self::Grch38];

    /// `GRCh37` or `GRCh38`.
    pub fn as_str(self) -> &'static str {
        ["GRCh37", "GRCh38"][self as usize]
    }

    /// The build with this name, such as `hg19`, `b37`, `37` or `GRCh37.p13`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().split('.').next()? {
            "grch37" | "hg19" | "b37" | "37" | "ncbi37" | "hs37d5" => Some(Self::Grch37),
            "grch38" | "hg38" | "b38" | "38" | "hs38dh" | "assembly38" => Some(Self::Grch38),
            _ => None,
        }
    }

    /// The build that `text` names, unless it names both.
    pub fn find_in_text(text: &str) -> Option<Self> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 2);
        let mut builds = words.filter_map(Self::from_name);
        builds.next().filter(|&first| builds.all(|build| build == first))
    }

    /// The build in which `chrom` has this `length`.
    pub fn from_chromosome_length(chrom: &Chrom, length: u32) -> Option<Self> {
        let lengths = get_lengths(chrom)?;
        Self::ALL.into_iter().find(|&build| lengths[build as usize] == length)
    }

    /// The build of a chromosome that is spelled as a versioned accession.
    fn from_accession(chrom: &Chrom) -> Option<Self> {
        let name = chrom.as_str();
        let index = find_accession_index(name)?;
        let grch37_version = if name.starts_with("CM") { 1 } else { GRCH37_REFSEQ_VERSIONS[index] };
        let version: usize = name.split_once('.')?.1.parse().ok()?;
        Self::ALL.get(version.checked_sub(grch37_version)?).copied()
    }
}

impl fmt::Display for GenomeBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

fn get_lengths(chrom: &Chrom) -> Option<[u32; 2]> {
    let name = chrom.canonical_name();
    Some(CHROMOSOME_LENGTHS[HUMAN_CHROMOSOMES.iter().position(|&human| human == name)?])
}

/// What shows the build of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildSource {
    /// A header, a metadata file or a run record names it.
    Metadata,
    /// A header lists the lengths of its chromosomes.
    ChromosomeLengths,
    /// The variants' IDs end in it.
    VariantIds,
    /// The chromosomes are spelled as versioned accessions.
    Accessions,
    /// Some positions are past the end of their chromosome in the other build. That can happen by
    /// chance in another species, so it counts only against other kinds of evidence.
    Positions,
}

/// The build of an input, and what shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildEvidence {
    /// The build.
    pub build: GenomeBuild,
    /// What shows it.
    pub source: BuildSource,
}

impl BuildEvidence {
    /// From a declared name; `None` unless [`GenomeBuild::from_name`] knows it.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(Self { build: GenomeBuild::from_name(name)?, source: BuildSource::Metadata })
    }

    /// From a chromosome that is spelled as an accession.
    pub fn from_chromosome(chrom: &Chrom) -> Option<Self> {
        Some(Self { build: GenomeBuild::from_accession(chrom)?, source: BuildSource::Accessions })
    }

    /// From a variant's accession, or from an ID such as `chr1_13550_G_A_b38`. An ID that does not
    /// hold the variant's position has outlived a liftover, and is ignored.
    pub fn from_variant(variant: &Variant) -> Option<Self> {
        let from_id = || {
            let mut fields = variant.id.split(['_', ':', '[', ']']).skip(1);
            fields.next()?.parse().ok().filter(|&pos: &u32| pos == variant.pos)?;
            let build = fields.filter(|field| field.len() > 2).find_map(GenomeBuild::from_name)?;
            Some(Self { build, source: BuildSource::VariantIds })
        };
        Self::from_chromosome(&variant.chrom).or_else(from_id)
    }

    /// From the positions of a file, if only one build has them all.
    pub fn from_positions<'a>(positions: impl Iterator<Item = (&'a Chrom, u32)>) -> Option<Self> {
        let (mut is_possible, mut current) = ([true; 2], None::<(&Chrom, _)>);
        for (chrom, pos) in positions {
            current.take_if(|(cached, _)| cached.as_str() != chrom.as_str());
            if let (_, Some(lengths)) = *current.get_or_insert_with(|| (chrom, get_lengths(chrom)))
            {
                is_possible = [0, 1].map(|index| is_possible[index] && pos <= lengths[index]);
            }
        }
        let build = match is_possible {
            [true, false] => GenomeBuild::Grch37,
            [false, true] => GenomeBuild::Grch38,
            _ => return None,
        };
        Some(Self { build, source: BuildSource::Positions })
    }
}

impl fmt::Display for BuildEvidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.source {
            BuildSource::Metadata => "as declared",
            BuildSource::ChromosomeLengths => "by the chromosome lengths in its header",
            BuildSource::VariantIds => "by its variant IDs",
            BuildSource::Accessions => "by its chromosome accessions",
            BuildSource::Positions => "by its positions at the ends of chromosomes",
        };
        write!(f, "{} ({source})", self.build)
    }
}

#[cfg(test)]
mod tests {
    use super::GenomeBuild::{Grch37, Grch38};
    use super::*;

    #[test]
    fn variant_shows_its_build_by_accession_or_by_an_id_that_matches_its_position() {
        for (id, chrom, expected) in [
            ("chr1_13550_G_A_b38", "chr1", Some(Grch38)),
            ("1:13550[b37]G,A", "1", Some(Grch37)),
            ("1_12000_G_A_b37", "1", None),
            ("rs1", "NC_000022.10", Some(Grch37)),
            ("rs1", "NC_000014.9", Some(Grch38)),
            ("rs1", "CM000663.2", Some(Grch38)),
            ("rs1", "NC_000022.9", None),
        ] {
            let variant = Variant::new(id, Chrom::new(chrom), 13_550, "G", "A");
            let actual = BuildEvidence::from_variant(&variant).map(|evidence| evidence.build);
            assert_eq!(actual, expected, "{id} on {chrom}");
        }
    }

    #[test]
    fn positions_show_a_build_only_between_the_two_chromosome_ends() {
        let chrom = Chrom::new("chr22");
        let builds = [40_000_000, 51_000_000, 60_000_000].map(|pos| {
            BuildEvidence::from_positions([(&chrom, pos)].into_iter()).map(|found| found.build)
        });
        assert_eq!(builds, [None, Some(Grch37), None]);
    }
}
