//! A simulated cohort's text files: created with its first part, and appended to by each.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use locuskit_core_types::Strand;
use locuskit_io::{InFile, Result};
use locuskit_numeric::tails::log_chi_square_1;
use locuskit_simulate::{
    Association, SimulatedCohort, SimulatedGene, SimulatedTissue, SimulatedTrack,
};
use ndarray::ArrayView1;
use rayon::prelude::*;

use super::CohortFormat;

pub(super) const PROJECT_FILE: &str = "project.toml";
/// The name of the GWAS in the project file.
const GWAS_NAME: &str = "trait";
const GWAS_FILE: &str = "trait.fastGWA";
const GENES_FILE: &str = "genes.gtf";
const TRUTH_FILE: &str = "truth.tsv";

type FileWriter = BufWriter<File>;
type FileContents<'a> = &'a dyn Fn(&mut FileWriter) -> io::Result<()>;

fn write_file(path: &Path, append: bool, contents: FileContents<'_>) -> Result<()> {
    let file = if append { File::options().append(true).open(path) } else { File::create(path) };
    let mut out = BufWriter::new(file.in_file(path)?);
    contents(&mut out).and_then(|()| out.flush()).in_file(path)
}

fn format_peaks_path(track: &SimulatedTrack) -> String {
    format!("peaks/{}.bed", track.name)
}

fn format_expression_path(tissue: &SimulatedTissue) -> String {
    format!("{}.expression.bed", tissue.name)
}

/// Writes the headers, and the files that all the parts share.
pub(super) fn create_all(
    first: &SimulatedCohort,
    format: CohortFormat,
    directory: &Path,
) -> Result<()> {
    fs::create_dir_all(directory.join("peaks")).in_file(directory)?;
    let create =
        |name: &str, contents: FileContents<'_>| write_file(&directory.join(name), false, contents);
    create(GENES_FILE, &|_| Ok(()))?;
    for track in &first.tracks {
        create(&format_peaks_path(track), &|_| Ok(()))?;
    }
    for tissue in &first.tissues {
        let ids: Vec<&str> = tissue.donors.iter().map(|&d| first.samples[d].as_str()).collect();
        let ids = ids.join("\t");
        let header = |out: &mut FileWriter| writeln!(out, "#chr\tstart\tend\tphenotype_id\t{ids}");
        create(&format_expression_path(tissue), &header)?;
        create(&format!("{}.covariates.tsv", tissue.name), &|out| {
            write_covariates(out, &ids, tissue)
        })?;
    }
    create(GWAS_FILE, &|out| writeln!(out, "CHR\tSNP\tPOS\tA1\tA2\tN\tAF1\tBETA\tSE\tP"))?;
    create(TRUTH_FILE, &|out| writeln!(out, "locus\tstudy\tvariant_id\teffect"))?;
    create(PROJECT_FILE, &|out| write_project(out, first, format.file_name()))
}

/// Adds a part's rows to each file.
pub(super) fn append_part(part: &SimulatedCohort, directory: &Path) -> Result<()> {
    let add =
        |name: &str, contents: FileContents<'_>| write_file(&directory.join(name), true, contents);
    add(GENES_FILE, &|out| write_gtf(out, &part.genes))?;
    for track in &part.tracks {
        add(&format_peaks_path(track), &|out| write_peaks(out, track))?;
    }
    part.tissues.par_iter().try_for_each(|tissue| {
        add(&format_expression_path(tissue), &|out| write_expression(out, part, tissue))
    })?;
    add(GWAS_FILE, &|out| write_fast_gwa(out, part))?;
    add(TRUTH_FILE, &|out| write_truth(out, part))
}

fn write_gtf(out: &mut FileWriter, genes: &[SimulatedGene]) -> io::Result<()> {
    genes.iter().try_for_each(|SimulatedGene { id, name, region, strand, .. }| {
        let strand = if *strand == Strand::Forward { '+' } else { '-' };
        write!(out, "{}\tsimulated\tgene\t{}\t{}\t", region.chrom, region.start, region.end)?;
        write!(out, ".\t{strand}\t.\tgene_id \"{id}\"; ")?;
        writeln!(out, "gene_type \"protein_coding\"; gene_name \"{name}\";")
    })
}

fn write_peaks(out: &mut FileWriter, track: &SimulatedTrack) -> io::Result<()> {
    let mut peaks = track.peaks.iter();
    peaks.try_for_each(|peak| writeln!(out, "{}\t{}\t{}", peak.chrom, peak.start - 1, peak.end))
}

fn write_expression(
    out: &mut FileWriter,
    cohort: &SimulatedCohort,
    tissue: &SimulatedTissue,
) -> io::Result<()> {
    cohort.genes.iter().zip(tissue.expression.rows()).try_for_each(|(gene, values)| {
        write!(out, "{}\t{}\t{}\t{}", gene.region.chrom, gene.tss - 1, gene.tss, gene.id)?;
        write_values(out, values)
    })
}

fn write_covariates(out: &mut FileWriter, ids: &str, tissue: &SimulatedTissue) -> io::Result<()> {
    writeln!(out, "id\t{ids}")?;
    tissue.covariate_names.iter().zip(tissue.covariates.rows()).try_for_each(|(name, values)| {
        write!(out, "{name}")?;
        write_values(out, values)
    })
}

fn write_values(out: &mut FileWriter, values: ArrayView1<f64>) -> io::Result<()> {
    for value in values {
        write!(out, "\t{value:.4}")?;
    }
    writeln!(out)
}

fn write_fast_gwa(out: &mut FileWriter, cohort: &SimulatedCohort) -> io::Result<()> {
    for &Association { variant, frequency, beta, se } in &cohort.gwas.associations {
        let v = &cohort.variants[variant];
        // As in real files, the effect allele is not always ALT.
        let (a1, a2, frequency, beta) = if frequency <= 0.5 {
            (&v.alt, &v.reference, frequency, beta)
        } else {
            (&v.reference, &v.alt, 1.0 - frequency, -beta)
        };
        let p = log_chi_square_1((beta / se).powi(2)).exp();
        write!(
            out,
            "{}\t{}\t{}\t{a1}\t{a2}\t{}\t",
            v.chrom.canonical_name(),
            v.id,
            v.pos,
            cohort.gwas.n
        )?;
        writeln!(out, "{frequency:.5}\t{beta:.7}\t{se:.7}\t{p:.4e}")?;
    }
    Ok(())
}

fn write_truth(out: &mut FileWriter, cohort: &SimulatedCohort) -> io::Result<()> {
    let mut write_row = |gene: usize, study: &str, variant: usize, effect: f64| {
        let (gene, variant) = (&cohort.genes[gene].id, &cohort.variants[variant].id);
        writeln!(out, "{gene}\t{study}\t{variant}\t{effect:.4}")
    };
    for eqtl in &cohort.truth.eqtls {
        for (tissue, &effect) in cohort.tissues.iter().zip(&eqtl.effects) {
            if effect != 0.0 {
                write_row(eqtl.gene, &tissue.name, eqtl.variant, effect)?;
            }
        }
    }
    let mut signals = cohort.truth.gwas.iter();
    signals.try_for_each(|signal| write_row(signal.gene, GWAS_NAME, signal.variant, signal.effect))
}

fn write_project(
    out: &mut FileWriter,
    cohort: &SimulatedCohort,
    genotypes: &str,
) -> io::Result<()> {
    let window = cohort.window;
    write!(
        out,
        r#"# A locuskit project. Copy it, point it at your own files and run:
#   locuskit run project.toml --out results
# Paths are relative to this file.
genotypes = "{genotypes}"
genes = "genes.gtf"
annotations = ["peaks/*.bed"]
# Bases on each side of a gene's TSS. 1_000_000 is usual for real data.
window = {window}
"#
    )?;
    for SimulatedTissue { name, .. } in &cohort.tissues {
        write!(
            out,
            r#"
[[study]]
name = "{name}"
phenotypes = "{name}.expression.bed"
covariates = "{name}.covariates.tsv"
normalize = true
"#
        )?;
    }
    write!(
        out,
        r#"
# A GWAS needs only its summary statistics: the genotypes above are its LD panel.
[[study]]
name = "{GWAS_NAME}"
sumstats = "{GWAS_FILE}"
"#
    )
}
