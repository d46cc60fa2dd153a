//! Reading ten million rows of GWAS statistics, against `data.table::fread`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use locuskit_core_types::{Chrom, Region};
use locuskit_io::sumstats::{self, ReadOptions};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::context::{Context, run_command};
use crate::usage::measure_min_seconds;

const CHROMOSOME_COUNT: u32 = 20;
const ROWS_PER_CHROMOSOME: u32 = 500_000;
const ROW_COUNT: usize = (CHROMOSOME_COUNT * ROWS_PER_CHROMOSOME) as usize;

pub fn run(context: &Context) -> Result<()> {
    let (plain, compressed) = (context.temp_path("gwas.tsv"), context.temp_path("gwas.tsv.gz"));
    write_gwas(&plain)?;
    let mut gzip =
        flate2::write::GzEncoder::new(File::create(&compressed)?, flate2::Compression::new(2));
    io::copy(&mut File::open(&plain)?, &mut gzip)?;
    gzip.finish()?;
    println!(
        "{ROW_COUNT} rows, {} MB as text; seconds, excluding process start-up",
        plain.metadata()?.len() >> 20
    );

    // R spends most of its time on the IDs, so it is also timed without them. We always read them.
    let cases = [
        ("plain", &plain, ""),
        ("gzip", &compressed, ""),
        ("plain, fread skips IDs", &plain, "SNP"),
    ];
    for threads in [1, 2] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        for (name, path, skipped) in cases {
            let locuskit_seconds = measure_min_seconds(2, || {
                let table = pool.install(|| sumstats::read(path, &ReadOptions::default()))?;
                ensure!(table.len() == ROW_COUNT, "{} rows were read", table.len());
                Ok(table)
            })?;
            let mut fread = context.create_r_command("fread.R")?;
            fread.env_remove("OMP_NUM_THREADS").arg(path).arg(threads.to_string());
            let output = run_command(fread.args(skipped.split_whitespace()))?;
            let (seconds, row_count) =
                output.trim().split_once(' ').context("fread printed no time")?;
            ensure!(row_count.parse::<f64>()? == ROW_COUNT as f64, "fread read {row_count} rows");
            let fread_seconds: f64 = seconds.parse()?;
            println!(
                "{name}, {threads} threads: fread {fread_seconds:.2}, locuskit {locuskit_seconds:.2}: {:.1}x",
                fread_seconds / locuskit_seconds
            );
        }
    }
    time_region(&plain, &context.temp_path("indexed.tsv.gz"))
}

/// Times one megabase of the same file, indexed by htslib's programs.
fn time_region(plain: &Path, indexed: &Path) -> Result<()> {
    let mut bgzip = Command::new("bgzip");
    run_command(bgzip.args(["-l", "1", "-c"]).arg(plain).stdout(File::create(indexed)?))
        .context("the timing of a region needs bgzip and tabix")?;
    run_command(
        Command::new("tabix").args(["-s", "1", "-b", "3", "-e", "3", "-S", "1"]).arg(indexed),
    )?;
    let region = Region { chrom: Chrom::new("12"), start: 60_000_001, end: 61_000_000 };
    let options = ReadOptions { regions: Some(vec![region]), ..ReadOptions::default() };
    let row_count = sumstats::read(indexed, &options)?.len();
    ensure!(
        row_count == sumstats::read(plain, &options)?.len(),
        "the index gives other rows than a scan"
    );
    let seconds = measure_min_seconds(5, || Ok(sumstats::read(indexed, &options)?))?;
    println!(
        "1 Mb ({row_count} rows) of the indexed file, from opening it: {:.1} ms",
        seconds * 1e3
    );
    Ok(())
}

/// Writes null statistics in fastGWA's layout. One site in fifty has a second ALT allele.
fn write_gwas(path: &Path) -> Result<()> {
    let format_chromosome = |chrom: u32| -> io::Result<Vec<u8>> {
        let (mut rng, mut text, mut pos) = (ChaCha8Rng::seed_from_u64(chrom.into()), Vec::new(), 0);
        for row in 0..ROWS_PER_CHROMOSOME {
            let is_second = row % 50 == 49;
            pos += if is_second { 0 } else { rng.random_range(1..600) };
            let base = rng.random_range(0..4);
            let [other, effect] = [base, (base + rng.random_range(1..4)) % 4]
                .map(|index| ["A", "C", "G", "T"][index]);
            let inserted = if is_second { "TA" } else { "" };
            let (id, n) = (rng.random_range(1..900_000_000), rng.random_range(450_000..456_000));
            let frequency: f64 = rng.random_range(0.001..0.999);
            let se = (2.0 * frequency * (1.0 - frequency) * f64::from(n)).sqrt().recip();
            let z: f64 = rng.sample(StandardNormal);
            let (beta, p) = (z * se, libm::erfc(z.abs() / std::f64::consts::SQRT_2));
            writeln!(
                text,
                "{chrom}\trs{id}\t{pos}\t{effect}{inserted}\t{other}\t{n}\t{frequency:.6}\t{beta:.8}\t{se:.8}\t{p:.6}"
            )?;
        }
        Ok(text)
    };
    let mut file = File::create(path)?;
    writeln!(file, "CHR\tSNP\tPOS\tA1\tA2\tN\tAF1\tBETA\tSE\tP")?;
    for text in (1..=CHROMOSOME_COUNT).into_par_iter().map(format_chromosome).collect::<Vec<_>>() {
        file.write_all(&text?)?;
    }
    Ok(())
}
