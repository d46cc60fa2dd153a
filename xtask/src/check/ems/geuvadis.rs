//! The default recipe on GEUVADIS, with its real tracks and with rotated ones.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use locuskit_ems::evaluate::MeanEstimate;
use locuskit_io::annotations::read_intervals;
use locuskit_io::project::Project;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Gains, VARIANT_POSITIONS, finemap_geuvadis, train_model};
use crate::context::Context;

pub fn run(context: &Context) -> Result<()> {
    let project = Project::read(&context.shared_path("geuvadis.toml"))?;
    let results = finemap_geuvadis(context)?;
    let measure_gains =
        |name: &str, genes: Option<&PathBuf>, tracks: &[PathBuf]| -> Result<Gains> {
            let gains = train_model(context, &results.to_string_lossy(), genes, tracks)?;
            let MeanEstimate { mean, se } = gains.over_distance;
            println!(
                "GEUVADIS, {name:28} gain {:.3}, {mean:+.3} (SE {se:.3}) over distance alone",
                gains.prior
            );
            Ok(gains)
        };
    let genes = project.genes.as_ref();
    let full = measure_gains("genes and tracks:", genes, &project.annotations)?;
    measure_gains("tracks only:", None, &project.annotations)?;
    let no_tracks = measure_gains("genes only:", genes, &[])?;
    println!("GEUVADIS, distance alone: gain {:.3}", full.distance);
    ensure!(full.over_distance.mean >= 0.0, "the default recipe gains less than distance alone");

    for seed in 1..=3 {
        let tracks = write_rotated_tracks(context, &project, seed)?;
        let shuffled = measure_gains("genes and shuffled tracks:", genes, &tracks)?;
        let change = shuffled.prior - no_tracks.prior;
        ensure!(change.abs() < 0.03, "shuffled tracks change the gain by {change:+.3}");
    }
    Ok(())
}

/// Shifts each track circularly along the chromosome, by its own random offset.
fn write_rotated_tracks(context: &Context, project: &Project, seed: u64) -> Result<Vec<PathBuf>> {
    let (mut rng, mut paths) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
    let (origin, length) = (VARIANT_POSITIONS.start, VARIANT_POSITIONS.len() as u32);
    for (index, track) in project.annotations.iter().enumerate() {
        let (offset, mut text) = (rng.random_range(length / 10..length / 10 * 9), String::new());
        for peak in read_intervals(track)?.regions {
            let start = origin + (peak.start.saturating_sub(origin) + offset) % length;
            writeln!(text, "{}\t{start}\t{}", peak.chrom, start + peak.end - peak.start + 1)?;
        }
        let path = context.temp_path(&format!("shuffled{index}.bed"));
        fs::write(&path, text)?;
        paths.push(path);
    }
    Ok(paths)
}
