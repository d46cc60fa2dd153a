//! The genome build that a file's header or positions show.

use std::path::Path;

use locuskit_core_types::{BuildEvidence, BuildSource, Chrom, GenomeBuild, Region};

use crate::{Result, input};

/// The number of bytes, once decompressed, in which a header is searched for.
const MAX_HEADER_BYTES: usize = 64 << 10;
/// The starts of the header lines that name a build, in VCF, GTF, GFF3 and BED.
const DECLARATIONS: [&str; 8] = [
    "##contig=",
    "##reference=",
    "##assembly=",
    "##description:",
    "##genome-build",
    "#!genome-build",
    "#!genome-version",
    "track ",
];

/// The build that the header of a VCF, BCF, `.pvar`, GTF, GFF3 or BED file shows. The lengths of
/// chromosomes take precedence over a name, which a liftover often leaves unchanged. A pipe is not
/// read, as that would consume it.
pub fn read_header_build(path: &Path) -> Result<Option<BuildEvidence>> {
    if !path.is_file() {
        return Ok(None);
    }
    Ok(find_header_build(&String::from_utf8_lossy(&input::read_prefix(path, MAX_HEADER_BYTES)?)))
}

/// The build of a file of `regions`: by its header, its accessions or its positions, in that order.
pub fn find_region_build<'a>(
    path: &Path,
    regions: impl Iterator<Item = &'a Region>,
) -> Result<Option<BuildEvidence>> {
    let mut regions = regions.peekable();
    Ok(read_header_build(path)?
        .or_else(|| BuildEvidence::from_chromosome(&regions.peek()?.chrom))
        .or_else(|| BuildEvidence::from_positions(regions.map(|r| (&r.chrom, r.start)))))
}

fn find_header_build(text: &str) -> Option<BuildEvidence> {
    if let Some(build) = text.lines().find_map(parse_chromosome_length) {
        return Some(BuildEvidence { build, source: BuildSource::ChromosomeLengths });
    }
    let is_declaration = |line: &&str| DECLARATIONS.iter().any(|start| line.starts_with(start));
    // GENCODE's lifted releases say "(GRCh38), version 46 (Ensembl 112), mapped to GRCh37".
    let find_build = |line: &str| GenomeBuild::find_in_text(line.rsplit("mapped to").next()?);
    let build = text.lines().filter(is_declaration).find_map(find_build)?;
    Some(BuildEvidence { build, source: BuildSource::Metadata })
}

/// The build of a line such as `##contig=<ID=1,length=249250621>`.
fn parse_chromosome_length(line: &str) -> Option<GenomeBuild> {
    let fields = line.strip_prefix("##contig=<")?.split([',', '>']);
    let find_value = |key: &str| fields.clone().find_map(|field| field.strip_prefix(key));
    let chrom = Chrom::new(find_value("ID=")?);
    GenomeBuild::from_chromosome_length(&chrom, find_value("length=")?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::GenomeBuild::{Grch37, Grch38};

    #[test]
    fn header_shows_the_build() {
        for (header, expected) in [
            ("##reference=hs37d5.fa\n##contig=<ID=chr1,length=248956422>\n", Some(Grch38)),
            ("##contig=<ID=1,length=1000>\n##reference=file:///hg19/genome.fa\n", Some(Grch37)),
            ("##description: human genome (GRCh38), version 46, mapped to GRCh37\n", Some(Grch37)),
            ("#!genome-build GRCh38.p14\n", Some(Grch38)),
            ("track name=peaks db=hg19\n", Some(Grch37)),
            ("track name=hg19_to_hg38\n##command=liftover hg19.vcf\n", None),
            ("#!genome-build GRCm38.p6\n", None),
        ] {
            let actual = super::find_header_build(header).map(|evidence| evidence.build);
            assert_eq!(actual, expected, "{header}");
        }
    }
}
