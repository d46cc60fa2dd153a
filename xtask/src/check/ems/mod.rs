//! The EMS on real data, on real genotypes with a planted track, and at the paper's size.

pub mod builtin;
pub mod genome;
pub mod geuvadis;
pub mod paper;
pub mod planted;
pub mod sequence;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use locuskit_ems::evaluate::MeanEstimate;

use crate::check::finemap::GEUVADIS_INPUTS;
use crate::context::{Context, run_command};

/// The positions of chromosome 22 that have variants.
const VARIANT_POSITIONS: Range<u32> = 16_000_000..51_300_000;

/// Fine-maps GEUVADIS chromosome 22, unless another check did, and returns the results directory.
fn finemap_geuvadis(context: &Context) -> Result<PathBuf> {
    let directory = context.cache_path("ems-geuvadis");
    if !directory.join("run.json").exists() {
        let mut command =
            context.create_command(&format!("finemap {GEUVADIS_INPUTS} --normalize"))?;
        run_command(command.arg("--out").arg(&directory))?;
    }
    Ok(directory)
}

/// The mean of the paired differences `first` − `second`.
fn estimate_difference(first: &[f64], second: &[f64]) -> MeanEstimate {
    MeanEstimate::from_values(first.iter().zip(second).map(|(a, b)| a - b))
}

/// A default model's held-out gains.
struct Gains {
    prior: f64,
    distance: f64,
    over_distance: MeanEstimate,
}

fn train_model(
    context: &Context,
    results: &str,
    genes: Option<&PathBuf>,
    tracks: &[PathBuf],
) -> Result<Gains> {
    let mut command = context.create_command(&format!("ems train {results} --out ems-model"))?;
    if let Some(genes) = genes {
        command.arg("--genes").arg(genes);
    }
    for track in tracks {
        command.arg("--annotations").arg(track);
    }
    run_command(&mut command)?;
    let record = context.read_run_record("ems-model")?;
    let get_gain = |name: &str, statistic: &str| {
        let value = record["summary"][0]["gain"][name][statistic].as_f64();
        value.with_context(|| format!("run.json has no gain.{name}.{statistic}"))
    };
    Ok(Gains {
        prior: get_gain("prior", "mean")?,
        distance: get_gain("distance", "mean")?,
        over_distance: MeanEstimate {
            mean: get_gain("over_distance", "mean")?,
            se: get_gain("over_distance", "se")?,
        },
    })
}
