//! `signals.tsv`: on published loci, against simulated truth, and at the size of a QTL catalogue.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use locuskit_io::output::{Record, read_records};

use crate::context::Context;
use crate::usage::measure_command;

const HMGCR: &str = "ENSG00000113161";
const RBMS1: &str = "ENSG00000153250";

/// The guide's questions. Statins lower LDL by inhibiting HMGCR, so its direction must be `+`. The
/// two RBMS1 files are separate sources of the same direction.
pub fn check_published_loci(context: &Context) -> Result<()> {
    let lymphocytes = "@data/loci/RBMS1/lymphocyte_count_gwas.vcf.gz";
    let mut directions = Vec::new();
    for (qtls, gwas, gene) in [
        ("HMGCR/fusion_muscle_eqtl", "@data/loci/HMGCR/ldl_gwas.vcf.gz", HMGCR),
        ("RBMS1/credible_set", lymphocytes, RBMS1),
        ("RBMS1/blueprint_tcell_eqtl", lymphocytes, RBMS1),
    ] {
        context.run_locuskit(&format!("coloc @data/loci/{qtls}.tsv.gz {gwas} --out coloc"))?;
        let best = read_records(&context.temp_path("coloc/signals.tsv"))?.swap_remove(0);
        let (probability, direction) = (best.number("probability"), best["direction"].clone());
        println!("{qtls}: {} at {}, {probability}, {direction}", best["gene"], best["variant_id"]);
        ensure!(best["locus"] == gene && probability > 0.8, "expected {gene} above 0.8");
        directions.push(direction);
    }
    ensure!(directions[0] == "+" && directions[1] != "NA" && directions[1] == directions[2]);
    Ok(())
}

/// Counts of the rows of `signals.tsv` whose probability is above 0.9.
#[derive(Debug, Default)]
struct Accuracy {
    rows: usize,
    /// Those whose gene and tissue share a causal variant with the GWAS.
    shared: usize,
    /// Those of them whose direction is known, and is not the true one.
    wrong_directions: usize,
    /// Those of them that have no direction.
    unknown_directions: usize,
    /// The rows whose variant's probability is above 0.9 too.
    confident_variants: usize,
    causal_variants: usize,
}

impl Accuracy {
    fn add(&mut self, row: &Record, truth: &[Record]) {
        let of_gene =
            truth.iter().filter(|t| t["locus"] == row["locus"] && t["study"] == row["study"]);
        let shared = Vec::from_iter(of_gene.filter_map(|eqtl| {
            let gwas = truth
                .iter()
                .find(|t| t["study"] == "trait" && t["variant_id"] == eqtl["variant_id"])?;
            Some((&eqtl["variant_id"], eqtl.number("effect") * gwas.number("effect")))
        }));
        self.rows += 1;
        if let Some((_, product)) = shared.first() {
            self.shared += 1;
            self.unknown_directions += usize::from(row["direction"] == "NA");
            self.wrong_directions +=
                usize::from(row["direction"] == if *product > 0.0 { "-" } else { "+" });
        }
        if row.number("variant_probability") > 0.9 {
            self.confident_variants += 1;
            self.causal_variants +=
                usize::from(shared.iter().any(|(id, _)| **id == row["variant_id"]));
        }
    }
}

pub fn check_demo_seeds(context: &Context) -> Result<()> {
    let mut methods = BTreeMap::<_, Accuracy>::new();
    for seed in 1..=5 {
        context.run_locuskit(&format!("demo --seed {seed} --out demo"))?;
        context.run_locuskit("coloc demo/data/project.toml --out abf")?;
        context.run_locuskit("coloc demo --method susie --out susie")?;
        context.run_locuskit("coloc demo --method clpp --out clpp")?;
        let truth = read_records(&context.temp_path("demo/data/truth.tsv"))?;
        for results in ["demo/coloc", "abf", "susie", "clpp"] {
            let rows = read_records(&context.temp_path(results).join("signals.tsv"))?;
            for row in rows.iter().filter(|row| row.number("probability") > 0.9) {
                methods.entry(results).or_default().add(row, &truth);
            }
        }
    }
    for (results, accuracy) in &methods {
        println!("{results}: {accuracy:?}");
    }
    let is_accurate = |a: &Accuracy| {
        a.confident_variants >= 50
            && 10 * a.causal_variants >= 9 * a.confident_variants
            && a.wrong_directions == 0
    };
    ensure!(
        methods.len() == 4 && methods.values().all(is_accurate),
        "expected 90% causal, and no wrong direction"
    );
    Ok(())
}

const VARIANT_SPACING: usize = 250;
const CHROMOSOME_VARIANTS: usize = 500_000;
/// One GWAS variant in this many is causal, which gives 200 signals.
const SIGNAL_SPACING: usize = 50_000;
const GENE_VARIANTS: usize = 5_000;
const DISTINCT_QTL_FILES: usize = 3;

/// The z-score of variant `index` under a signal at `peak`, with a deterministic noise of variance 1.
pub(super) fn compute_z(index: usize, peak: usize, stream: usize) -> f64 {
    let hash = ((index + 1) as u64)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15_u64.wrapping_add(2 * stream as u64));
    3.46 * ((hash >> 11) as f64 / (1_u64 << 53) as f64 - 0.5)
        + 14.0 * 0.8_f64.powi(index.abs_diff(peak) as i32)
}

pub(super) fn format_site(index: usize) -> String {
    let (chrom, offset) = (index / CHROMOSOME_VARIANTS + 1, index % CHROMOSOME_VARIANTS);
    format!("{chrom}\t{}\tA\tG", (offset + 1) * VARIANT_SPACING)
}

/// 300 QTL files of a million rows, which are links to three, against a GWAS of ten million.
pub fn check_memory(context: &Context) -> Result<()> {
    let create_file = |name: &str| {
        Ok::<_, std::io::Error>(BufWriter::new(File::create(context.temp_path(name))?))
    };
    let mut gwas = create_file("gwas.tsv")?;
    writeln!(gwas, "chrom\tpos\tref\talt\tbeta\tse\tmaf\tn")?;
    for index in 0..200 * SIGNAL_SPACING {
        let z = compute_z(index, index / SIGNAL_SPACING * SIGNAL_SPACING + SIGNAL_SPACING / 2, 0);
        writeln!(gwas, "{}\t{:.5}\t0.005\t0.3\t100000", format_site(index), 0.005 * z)?;
    }
    gwas.flush()?;
    for file in 0..DISTINCT_QTL_FILES {
        let mut qtls = create_file(&format!("{file}.tsv"))?;
        writeln!(qtls, "gene_id\tchrom\tpos\tref\talt\tbeta\tse\tmaf\tn")?;
        for gene in 0..200 {
            // One gene in ten is at a GWAS signal, and shares it.
            let peak = gene * SIGNAL_SPACING
                + if gene % 10 == file { SIGNAL_SPACING / 2 } else { GENE_VARIANTS };
            for index in peak - GENE_VARIANTS / 2..peak + GENE_VARIANTS / 2 {
                let beta = -0.07 * compute_z(index, peak, 1 + file);
                writeln!(qtls, "gene{gene}\t{}\t{beta:.4}\t0.07\t0.3\t500", format_site(index))?;
            }
        }
        qtls.flush()?;
    }
    fs::create_dir(context.temp_path("qtls"))?;
    for tissue in 0..300 {
        let source = context.temp_path(&format!("{}.tsv", tissue % DISTINCT_QTL_FILES));
        fs::hard_link(source, context.temp_path(&format!("qtls/tissue{tissue}.tsv")))?;
    }
    let usage =
        measure_command(&mut context.create_command("coloc qtls gwas.tsv --threads 2 --out out")?)?;
    let rows = read_records(&context.temp_path("out/signals.tsv"))?;
    let shared_count = rows
        .iter()
        .filter(|row| row.number("probability") > 0.9 && row["direction"] == "-")
        .count();
    println!(
        "{shared_count} shared rows in {:.0} CPU s and {:.0} MB",
        usage.cpu_seconds, usage.peak_megabytes
    );
    ensure!(
        shared_count == 300 * 20 && usage.peak_megabytes < 1_000.0,
        "expected 6000, in under 1 GB"
    );
    Ok(())
}
