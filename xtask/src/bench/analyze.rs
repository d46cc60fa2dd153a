//! `analyze` on random tables of GTEx's size. It has no peer, so this gives CPU time and memory.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::context::Context;
use crate::usage::measure_command;

const GENE_COUNT: u32 = 20_000;
const TISSUE_COUNT: u32 = 49;
const SIGNAL_COUNT: u32 = 6;
/// In bases, on one chromosome.
const GENE_SPACING: u32 = 150_000;
const VARIANT_SPACING: u32 = 1_500;

const ANALYSES: [&str; 12] = [
    "heterogeneity joint.tsv --gwas t49",
    "sharing joint.tsv --gwas t49",
    "primary joint.tsv --gwas t49",
    "gene-sets joint.tsv --gwas t49 --sets sets.gmt",
    "gwas-sharing joint.tsv --gwas t49",
    "target-tissue joint.tsv --gwas t49",
    "pairwise coloc.tsv",
    "agreement joint.tsv --gwas t49 --coloc coloc.tsv",
    "sharing pips.tsv",
    "specific-eqtls pips.tsv",
    "prior-change pips.tsv --informed pips.tsv",
    "features pips.tsv --variants tested.txt --annotations peaks*.bed",
];

pub fn run(context: &Context) -> Result<()> {
    write_tables(context)?;
    for (index, analysis) in ANALYSES.iter().enumerate() {
        let usage = measure_command(
            &mut context.create_command(&format!("analyze {analysis} --out {index}"))?,
        )?;
        println!(
            "{:5.1} CPU seconds, {:.1} GB: {analysis}",
            usage.cpu_seconds,
            usage.peak_megabytes / 1e3
        );
        fs::remove_dir_all(context.temp_path(&index.to_string()))?;
    }
    Ok(())
}

fn write_tables(context: &Context) -> io::Result<()> {
    let create_table = |name: &str, header: &str| {
        let mut file = BufWriter::new(File::create(context.temp_path(name))?);
        write!(file, "{header}").map(|()| file)
    };
    let mut joint =
        create_table("joint.tsv", "locus component study activity effect_z variant_id\n")?;
    let mut pips = create_table("pips.tsv", "locus study variant_id pip cs\n")?;
    let mut coloc = create_table("coloc.tsv", "locus study1 study2 h3 h4\n")?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for gene in 0..GENE_COUNT {
        let variant = |signal, k| {
            format!("1_{}_A_G", 1 + gene * GENE_SPACING + (10 * signal + k) * VARIANT_SPACING)
        };
        let mut has_signal = [false; TISSUE_COUNT as usize + 1];
        for signal in 0..SIGNAL_COUNT {
            let activity_probability = rng.random::<f64>() / f64::from(1 + signal).powi(2);
            for tissue in 0..=TISSUE_COUNT {
                let (is_active, z) =
                    (rng.random_bool(activity_probability), rng.random_range(5..30));
                writeln!(
                    joint,
                    "g{gene} {signal} t{tissue} {} {z} {}",
                    u8::from(is_active),
                    variant(signal, 0)
                )?;
                has_signal[tissue as usize] |= is_active;
                let size =
                    if is_active && tissue < TISSUE_COUNT { rng.random_range(1..=10) } else { 0 };
                for k in 0..size {
                    writeln!(
                        pips,
                        "g{gene} t{tissue} {} {:.2} {}",
                        variant(signal, k),
                        1.0 / f64::from(size),
                        signal + 1
                    )?;
                }
            }
        }
        for (a, b) in (0..TISSUE_COUNT as usize).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let (both, h4) = (u32::from(has_signal[a] && has_signal[b]), rng.random_range(0..100));
            writeln!(coloc, "g{gene} t{a} t{b} 0.{:02} 0.{:02}", both * (99 - h4), both * h4)?;
        }
    }
    let length = GENE_COUNT * GENE_SPACING;
    let mut tested = create_table("tested.txt", "")?;
    for pos in (1..length).step_by(VARIANT_SPACING as usize) {
        writeln!(tested, "1_{pos}_A_G")?;
    }
    for track in 0..50 {
        let mut peaks = create_table(&format!("peaks{track}.bed"), "")?;
        for start in (0..50_000).map(|_| rng.random_range(0..length)) {
            writeln!(peaks, "1\t{start}\t{}", start + 1_000)?;
        }
        peaks.flush()?;
    }
    let mut sets = create_table("sets.gmt", "")?;
    for set in 0..10_000 {
        let genes = (0..100).map(|_| format!("\tg{}", rng.random_range(0..GENE_COUNT)));
        writeln!(sets, "set{set}\t{}", String::from_iter(genes))?;
    }
    [joint, pips, coloc, tested, sets].iter_mut().try_for_each(Write::flush)
}
