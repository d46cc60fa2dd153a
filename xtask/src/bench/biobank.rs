//! One locus of 20,000 variants, from 400,000 samples' genotypes and from an LD matrix.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write as _};

use anyhow::{Result, ensure};
use locuskit_io::output::read_records;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::context::Context;
use crate::usage::{Usage, measure_command};

const VARIANT_COUNT: usize = 20_000;
const MAX_MEGABYTES: f64 = 8_000.0;
/// The correlation of neighbours in the matrix, which falls geometrically with distance.
const LD_DECAY: f64 = 0.97;
const CAUSAL_EFFECTS: [(usize, f64); 3] = [(3_000, 20.0), (3_040, -12.0), (17_000, 9.0)];

pub fn run(context: &Context) -> Result<()> {
    context.run_locuskit("simulate --shape biobank --out cohort")?;
    let causal_ids = read_records(&context.temp_path("cohort/truth.tsv"))?;
    let causal_ids: Vec<String> = causal_ids.iter().map(|row| row["variant_id"].clone()).collect();
    for step in ["finemap", "cafeh"] {
        measure_fit(context, &format!("{step} cohort/project.toml"), &causal_ids)?;
    }
    fs::remove_dir_all(context.temp_path("cohort"))?;

    write_statistics(context)?;
    let causal_ids = CAUSAL_EFFECTS.map(|(variant, _)| format!("v{variant}"));
    let inputs = "finemap --sumstats z.tsv --ld ld.bin --n 400000";
    for origin in ["--ld-in-sample", "--ld-samples 10000"] {
        measure_fit(context, &format!("{inputs} {origin}"), &causal_ids)?;
    }
    Ok(fs::remove_file(context.temp_path("ld.bin"))?)
}

fn measure_fit(context: &Context, arguments: &str, causal_ids: &[String]) -> Result<()> {
    let Usage { wall_seconds: seconds, peak_megabytes: megabytes, .. } =
        measure_command(&mut context.create_command(&format!("{arguments} --out fit"))?)?;
    let sets = read_records(&context.temp_path("fit/credible_sets.tsv"))?;
    let covered_count =
        causal_ids.iter().filter(|id| sets.iter().any(|row| row["variant_id"] == **id)).count();
    println!(
        "{arguments}: {seconds:.1} s, {megabytes:.0} MB; {covered_count} of {} causal variants in a set",
        causal_ids.len()
    );
    ensure!(
        covered_count > 0 && megabytes < MAX_MEGABYTES,
        "expected a causal variant in a set, and a peak under {MAX_MEGABYTES} MB"
    );
    Ok(fs::remove_dir_all(context.temp_path("fit"))?)
}

/// z ~ N(R b, R), and R as PLINK's square of single-precision numbers.
fn write_statistics(context: &Context) -> Result<()> {
    let r: Vec<f64> = (0..VARIANT_COUNT).map(|distance| LD_DECAY.powi(distance as i32)).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut noise, mut text) = (rng.sample::<f64, _>(StandardNormal), String::new());
    let mut matrix = BufWriter::new(File::create(context.temp_path("ld.bin"))?);
    writeln!(text, "variant_id\tchrom\tpos\tref\talt\tz")?;
    for i in 0..VARIANT_COUNT {
        noise = LD_DECAY * noise
            + (1.0 - LD_DECAY * LD_DECAY).sqrt() * rng.sample::<f64, _>(StandardNormal);
        let mean: f64 = CAUSAL_EFFECTS.iter().map(|&(j, effect)| effect * r[i.abs_diff(j)]).sum();
        writeln!(text, "v{i}\t1\t{}\tA\tG\t{:.4}", 1_000 + 150 * i, mean + noise)?;
        for j in 0..VARIANT_COUNT {
            let rounded = (r[i.abs_diff(j)] * 1e6).round() / 1e6;
            matrix.write_all(&(rounded as f32).to_le_bytes())?;
        }
    }
    matrix.flush()?;
    Ok(fs::write(context.temp_path("z.tsv"), text)?)
}
