//! The default recipe on genome-wide GEUVADIS: its gain, its calibration, and its use without tracks.

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::read_records;

use crate::context::Context;
use crate::eqtls::{GENCODE_V19, GENOME_TRACKS, write_geuvadis_pips};
use crate::usage::measure_command;

const MIN_GAIN: f64 = 1.02;
/// A calibration bin is checked if it predicts at least this many causal variants.
const MIN_PREDICTED: f64 = 15.0;
const MAX_CALIBRATION_FACTOR: f64 = 1.4;

pub fn run(context: &Context) -> Result<()> {
    write_geuvadis_pips(context)?;
    let usage = measure_command(&mut context.create_command(&format!(
        "ems train geuvadis.tsv --genes @{GENCODE_V19} --annotations @{GENOME_TRACKS} --out ems"
    ))?)?;
    let read_gain = |directory: &str| -> Result<f64> {
        let rows = read_records(&context.temp_path(directory).join("metrics.tsv"))?;
        let row = rows.iter().find(|row| row["score"] == "ems").context("no row of the EMS")?;
        let [gain, over_distance, auprc] =
            ["gain", "over_distance", "auprc"].map(|c| row.number(c));
        println!(
            "{directory}: gain {gain:.3}, {over_distance:+.3} over distance; AUPRC {auprc:.3}"
        );
        Ok(gain)
    };
    println!(
        "training took {:.0} CPU seconds and {:.0} MB",
        usage.cpu_seconds, usage.peak_megabytes
    );
    let gain = read_gain("ems")?;
    let mut worst_factor = 1.0_f64;
    for bin in read_records(&context.temp_path("ems/calibration.tsv"))? {
        let [predicted, observed] = ["predicted", "observed"].map(|column| bin.number(column));
        println!(
            "  EMS from {}: {predicted:.0} predicted, {observed:.0} observed",
            bin["from_ems"]
        );
        if predicted >= MIN_PREDICTED {
            worst_factor = worst_factor.max(predicted / observed).max(observed / predicted);
        }
    }
    ensure!(
        worst_factor <= MAX_CALIBRATION_FACTOR,
        "a bin is off by a factor of {worst_factor:.2}"
    );

    let mut gains = Vec::new();
    for (name, model, tracks) in [
        ("builtin", "builtin", ""),
        ("no-tracks", "ems", ""),
        ("histones-only", "ems", "--annotations @data/genomewide/tracks/*.broadPeak.gz"),
    ] {
        context.run_locuskit(&format!(
            "ems evaluate geuvadis.tsv --model {model} --genes @{GENCODE_V19} {tracks} --out {name}"
        ))?;
        gains.push(read_gain(name)?);
    }
    ensure!(gains.is_sorted(), "a model without some of its tracks gains less than with fewer");
    ensure!(gain >= MIN_GAIN, "the gain is under {MIN_GAIN}");
    Ok(())
}
