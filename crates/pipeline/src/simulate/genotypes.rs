//! A simulated cohort's genotypes as a file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use locuskit_core_types::{GenotypeRow, Variant};
use locuskit_io::output::BedWriter;
use locuskit_io::{InFile, Result};
use locuskit_simulate::SimulatedCohort;

/// The format of a simulated cohort's genotypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CohortFormat {
    /// Plain VCF: four bytes a call.
    Vcf,
    /// PLINK 1: four calls a byte.
    Bed,
}

impl CohortFormat {
    pub(super) fn file_name(self) -> &'static str {
        match self {
            Self::Vcf => "genotypes.vcf",
            Self::Bed => "genotypes.bed",
        }
    }
}

pub(super) enum GenotypeWriter {
    Vcf(PathBuf, BufWriter<File>),
    Bed(BedWriter),
}

impl GenotypeWriter {
    pub fn create(directory: &Path, format: CohortFormat, first: &SimulatedCohort) -> Result<Self> {
        let path = directory.join(format.file_name());
        if format == CohortFormat::Bed {
            return BedWriter::create(&path, &first.samples).map(Self::Bed);
        }
        let mut out = BufWriter::new(File::create(&path).in_file(&path)?);
        write_vcf_header(&mut out, first).in_file(&path)?;
        Ok(Self::Vcf(path, out))
    }

    pub fn append(&mut self, part: &SimulatedCohort) -> Result<()> {
        part.genotypes.try_for_each(|variant, calls| match self {
            Self::Bed(bed) => bed.push(&part.variants[variant], calls),
            Self::Vcf(path, out) => {
                write_vcf_row(out, &part.variants[variant], calls, part.samples.len()).in_file(path)
            }
        })
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Bed(bed) => bed.finish(),
            Self::Vcf(path, mut out) => out.flush().in_file(&path),
        }
    }
}

fn write_vcf_header(out: &mut impl Write, cohort: &SimulatedCohort) -> io::Result<()> {
    writeln!(out, "##fileformat=VCFv4.2")?;
    for chrom in &cohort.chromosomes {
        writeln!(out, "##contig=<ID={chrom}>")?;
    }
    writeln!(out, "##FORMAT=<ID=GT,Number=1,Type=String,Description=\"Genotype\">")?;
    let samples = cohort.samples.join("\t");
    writeln!(out, "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}")
}

fn write_vcf_row(
    out: &mut impl Write,
    v: &Variant,
    calls: &[u8],
    samples: usize,
) -> io::Result<()> {
    write!(out, "{}\t{}\t{}\t{}\t{}\t.\tPASS\t.\tGT", v.chrom, v.pos, v.id, v.reference, v.alt)?;
    let calls = GenotypeRow::Calls(calls);
    for sample in 0..samples {
        out.write_all([b"\t0/0", b"\t0/1", b"\t1/1"][calls.get(sample) as usize])?;
    }
    writeln!(out)
}
