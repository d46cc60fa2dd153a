//! A family's loci as the input files of one project. Locus i is named `Li`, and study i `ti`.

use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use locuskit_core_types::{Chrom, Variant};
use locuskit_io::output::BedWriter;
use locuskit_kernels::Associations;
use rand::RngExt;

use super::locus::{ScenarioLocus, ScenarioStudy, SimulatedData};
use super::random::create_rng;

/// Loci lie this far apart on one chromosome, with a variant at every base.
pub const LOCUS_SPACING: usize = 100_000;
const WINDOW: usize = 2_000;
const MISSING_FRACTION: f64 = 0.3;

/// The form of the QTL studies that have all of their cohort's samples. The others are always
/// phenotypes, since the cohort's LD is not theirs.
#[derive(Clone, Copy, PartialEq)]
pub enum QtlInput {
    Phenotypes,
    /// Beta, SE and exact LD.
    Statistics,
    /// The first QTL study as statistics without [`MISSING_FRACTION`] of the variants.
    IncompleteStatistics,
}

/// One study at one locus.
struct LocusStudy<'a> {
    locus_index: usize,
    locus: &'a ScenarioLocus,
    study: &'a ScenarioStudy,
}

pub fn compute_position(locus_index: usize, variant: usize) -> usize {
    (locus_index + 1) * LOCUS_SPACING + variant
}

fn format_sample_id(cohort: usize, sample: usize) -> String {
    format!("c{cohort}s{sample}")
}

/// Writes the genotypes, which every [`QtlInput`] shares.
pub fn write_genotypes(loci: &[ScenarioLocus], directory: &Path) -> Result<()> {
    let chrom = Chrom::new("1");
    for (index, cohort) in loci[0].cohorts.iter().enumerate() {
        let samples = Vec::from_iter((0..cohort.sample_count).map(|i| format_sample_id(index, i)));
        let mut writer = BedWriter::create(&directory.join(format!("c{index}.bed")), &samples)?;
        for (locus_index, locus) in loci.iter().enumerate() {
            for (variant, calls) in locus.cohorts[index].calls.iter().enumerate() {
                let pos = compute_position(locus_index, variant).try_into()?;
                writer
                    .push(&Variant::new(&format!("v{pos}"), chrom.clone(), pos, "A", "G"), calls)?;
            }
        }
        writer.finish()?;
    }
    Ok(())
}

/// Writes each study's data, and the project file `{name}.toml`.
pub fn write_project(
    loci: &[ScenarioLocus],
    input: QtlInput,
    name: &str,
    directory: &Path,
) -> Result<()> {
    let mut project = format!("window = {WINDOW}\n");
    let first_qtl_index = loci[0].studies.iter().position(|study| !study.is_gwas());
    if first_qtl_index.is_none() {
        let starts = (0..loci.len()).map(|index| compute_position(index, 0));
        let blocks =
            Vec::from_iter(starts.map(|start| format!("1\t{}\t{}\n", start - 1, start + WINDOW)));
        fs::write(directory.join("blocks.bed"), blocks.concat())?;
        project += "blocks = \"blocks.bed\"\n";
    }
    for index in 0..loci.iter().map(|locus| locus.studies.len()).max().unwrap_or(0) {
        let entries = Vec::from_iter(loci.iter().enumerate().filter_map(|(locus_index, locus)| {
            Some(LocusStudy { locus_index, locus, study: locus.studies.get(index)? })
        }));
        let ScenarioStudy { cohort, data, .. } = entries[0].study;
        writeln!(project, "\n[[study]]\nname = \"t{index}\"\ngenotypes = \"c{cohort}.bed\"")?;
        let missing_fraction = match input {
            QtlInput::Statistics => Some(0.0),
            QtlInput::IncompleteStatistics if Some(index) == first_qtl_index => {
                Some(MISSING_FRACTION)
            }
            _ => None,
        };
        let (key, extension, option, table) = match (data, missing_fraction) {
            (SimulatedData::Gwas { ld_in_sample, .. }, _) => (
                "sumstats",
                "tsv",
                format!("ld_in_sample = {ld_in_sample}"),
                format_gwas(&entries)?,
            ),
            (SimulatedData::Phenotype { values, normalize: false }, Some(fraction))
                if !values.iter().any(|value| value.is_nan()) =>
            {
                (
                    "sumstats",
                    "tsv",
                    "ld_in_sample = true".into(),
                    format_qtl_statistics(&entries, fraction)?,
                )
            }
            (SimulatedData::Phenotype { normalize, .. }, _) => (
                "phenotypes",
                "bed",
                format!("normalize = {normalize}"),
                format_phenotypes(&entries)?,
            ),
        };
        let file = format!("{name}.t{index}.{extension}");
        writeln!(project, "{key} = \"{file}\"\n{option}")?;
        fs::write(directory.join(file), table)?;
    }
    Ok(fs::write(directory.join(format!("{name}.toml")), project)?)
}

impl LocusStudy<'_> {
    fn get_phenotype(&self) -> Result<&[f64]> {
        match &self.study.data {
            SimulatedData::Phenotype { values, .. } => Ok(values),
            SimulatedData::Gwas { .. } => bail!("locus {}: expected a QTL study", self.locus_index),
        }
    }
}

fn format_phenotypes(entries: &[LocusStudy<'_>]) -> Result<String> {
    let first = entries[0].get_phenotype()?;
    let samples = Vec::from_iter((0..first.len()).filter(|&sample| !first[sample].is_nan()));
    let mut table = String::from("#chr\tstart\tend\tid");
    for &sample in &samples {
        write!(table, "\t{}", format_sample_id(entries[0].study.cohort, sample))?;
    }
    for entry in entries {
        let tss = compute_position(entry.locus_index, entry.locus.count_variants() / 2);
        write!(table, "\n1\t{}\t{tss}\tL{}", tss - 1, entry.locus_index)?;
        let values = entry.get_phenotype()?;
        for &sample in &samples {
            write!(table, "\t{}", values[sample] as f32)?;
        }
    }
    Ok(table + "\n")
}

fn format_gwas(entries: &[LocusStudy<'_>]) -> Result<String> {
    let mut table = String::from("chrom\tpos\teffect_allele\tother_allele\tz\tn\n");
    for LocusStudy { locus_index, study, .. } in entries {
        let SimulatedData::Gwas { z, sample_sizes, .. } = &study.data else {
            bail!("locus {locus_index}: expected a GWAS");
        };
        for j in (0..z.len()).filter(|&j| !z[j].is_nan()) {
            let pos = compute_position(*locus_index, j);
            writeln!(table, "1\t{pos}\tG\tA\t{}\t{}", z[j] as f32, sample_sizes[j])?;
        }
    }
    Ok(table)
}

fn format_qtl_statistics(entries: &[LocusStudy<'_>], missing_fraction: f64) -> Result<String> {
    let mut table =
        String::from("phenotype_id\tchrom\tpos\tref\talt\teffect_allele\tbeta\tse\tn\n");
    let mut rng = create_rng(0, 1);
    for entry @ LocusStudy { locus_index, locus, study } in entries {
        let genotypes = &locus.cohorts[study.cohort].genotypes;
        let Associations { beta, se, n, .. } = genotypes.associations(entry.get_phenotype()?)?;
        for j in
            (0..beta.len()).filter(|&j| !beta[j].is_nan() && !rng.random_bool(missing_fraction))
        {
            let pos = compute_position(*locus_index, j);
            writeln!(table, "L{locus_index}\t1\t{pos}\tA\tG\tG\t{}\t{}\t{n}", beta[j], se[j])?;
        }
    }
    Ok(table)
}
