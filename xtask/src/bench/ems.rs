//! The default recipe on GEUVADIS, and the memory that 100 million pairs take to stream.

use std::fmt::Write;
use std::fs;

use anyhow::{Context as _, Result, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::check::finemap::GEUVADIS_INPUTS;
use crate::context::Context;
use crate::usage::{Usage, measure_command};

/// Two chromosomes with a variant every 100 bases and a gene every 80,000: 25 genes a variant.
const CHROMOSOME_LENGTH: u32 = 201_000_000;
const VARIANT_SPACING: usize = 100;
const GENE_SPACING: usize = 80_000;
const TRACK_COUNT: usize = 100;

pub fn run(context: &Context) -> Result<()> {
    context.run_locuskit(&format!("finemap {GEUVADIS_INPUTS} --normalize --out fm"))?;
    let steps = [
        ("ems train", "--project @geuvadis.toml --out ems"),
        ("reweight", "--prior ems/scores.parquet --out reweighted"),
    ];
    for (step, options) in steps {
        let Usage { wall_seconds: seconds, peak_megabytes: megabytes, .. } = measure_command(
            &mut context.create_command(&format!("{step} fm {options} --threads 1"))?,
        )?;
        println!("GEUVADIS, one thread, {step}: {seconds:.2} s, {megabytes:.0} MB");
    }

    write_genome(context)?;
    let sources = "--genes genes.bed --annotations *.bedGraph";
    let train = format!(
        "ems train pips.txt pips.txt {sources} --recipe published --draws 0 --splits 2 --out published"
    );
    context.run_locuskit(&train)?;
    let score = format!("ems score variants.txt --model published {sources} --out scores");
    let Usage { wall_seconds: seconds, peak_megabytes: megabytes, .. } =
        measure_command(&mut context.create_command(&score)?)?;
    let record = context.read_run_record("scores")?;
    let pair_count = record["summary"]["rows"].as_u64().context("no count of rows")?;
    println!(
        "{pair_count} pairs, 100 trees on {TRACK_COUNT} continuous tracks, all threads, including I/O: {seconds:.0} s, {megabytes:.0} MB"
    );
    ensure!(
        pair_count >= 100_000_000 && megabytes < 2_000.0,
        "100 million pairs must stream in under 2 GB"
    );
    Ok(fs::remove_dir_all(context.temp_path("scores"))?)
}

/// Variants, genes, tracks of noise, and 2,000 positives near their genes among 10,000 negatives.
fn write_genome(context: &Context) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut variants, mut genes) = (String::from("variant_id\n"), String::new());
    let mut pips = String::from("locus variant_id pip cs\n");
    for chrom in ["chr1", "chr2"] {
        for pos in (1..CHROMOSOME_LENGTH).step_by(VARIANT_SPACING) {
            writeln!(variants, "{chrom}_{pos}_A_C")?;
        }
        for (index, tss) in (1..CHROMOSOME_LENGTH).step_by(GENE_SPACING).enumerate() {
            let gene = format!("{chrom}g{index}");
            writeln!(genes, "{chrom}\t{}\t{}\t{gene}\t0\t+", tss - 1, tss + 20_000)?;
            if index % 5 < 2 {
                let causal_position = tss + 10_f64.powf(rng.random_range(2.0..5.5)) as u32;
                writeln!(pips, "{gene} {chrom}_{causal_position}_A_G 0.99 1")?;
                for _ in 0..5 {
                    let pos = tss + rng.random_range(0..1_000_000);
                    writeln!(pips, "{gene} {chrom}_{pos}_A_C 0 -1")?;
                }
            }
        }
    }
    for (name, text) in [("variants.txt", variants), ("genes.bed", genes), ("pips.txt", pips)] {
        fs::write(context.temp_path(name), text)?;
    }
    for signal in 0..TRACK_COUNT {
        let mut text = String::new();
        for (chrom, start) in ["chr1", "chr2"]
            .iter()
            .flat_map(|c| (0..CHROMOSOME_LENGTH).step_by(10_000).map(move |start| (c, start)))
        {
            writeln!(text, "{chrom}\t{start}\t{}\t{:.3}", start + 10_000, rng.random::<f32>())?;
        }
        fs::write(context.temp_path(&format!("signal{signal}.bedGraph")), text)?;
    }
    Ok(())
}
