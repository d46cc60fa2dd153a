//! The commands that fit a project, and their results.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result};
use locuskit_io::output::{Record, read_records};

use super::locus::ScenarioLocus;
use super::project::{LOCUS_SPACING, QtlInput};
use crate::context::run_command;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ScenarioMethod {
    /// The default joint model
    Cafeh,
    /// The same with `--inference sampler`
    Sampler,
    /// The same from beta, SE and exact LD, in each QTL study that has all of its cohort's samples
    Statistics,
    /// The same with only the first QTL study in that form, and 30% of its variants removed
    Missing,
    /// The same with `--fixed-priors`
    FixedPriors,
    /// `cafeh --model published`
    Published,
    /// SuSiE, then coloc for each pair of signals
    Finemap,
}

/// One method's results at one locus.
pub struct LocusEstimates {
    /// Studies × variants.
    pub pips: Vec<Vec<f64>>,
    /// For studies a < b, `sharing[a][b]` is the probability that they share a causal variant.
    pub sharing: Vec<Vec<f64>>,
    /// Each study's credible sets, by number.
    pub sets: Vec<BTreeMap<String, Vec<usize>>>,
}

impl ScenarioMethod {
    pub fn get_input(self) -> QtlInput {
        match self {
            Self::Statistics => QtlInput::Statistics,
            Self::Missing => QtlInput::IncompleteStatistics,
            _ => QtlInput::Phenotypes,
        }
    }

    /// Fits `project`, which holds `loci`, and writes the results under `output_directory`.
    pub fn fit(
        self,
        binary: &Path,
        project: &Path,
        loci: &[ScenarioLocus],
        output_directory: &Path,
        threads: Option<usize>,
    ) -> Result<Vec<LocusEstimates>> {
        let run_step = |step: &str, source: &Path, options: &[&str]| {
            let (mut command, results) = (Command::new(binary), output_directory.join(step));
            command.arg(step).arg(source).arg("--out").arg(&results).args(options);
            run_command(command.args(threads.map(|count| format!("--threads={count}"))))?;
            anyhow::Ok(results)
        };
        let options: &[&str] = match self {
            Self::Cafeh | Self::Statistics | Self::Missing => &[],
            Self::Sampler => &["--inference", "sampler"],
            Self::FixedPriors => &["--fixed-priors"],
            Self::Published => &["--model", "published"],
            Self::Finemap => {
                let fits = run_step("finemap", project, &[])?;
                let pairs = run_step("coloc", &fits, &["--method", "susie"])?;
                return read_estimates(loci, &fits, &pairs, "h4");
            }
        };
        let fits = run_step("cafeh", project, options)?;
        read_estimates(loci, &fits, &fits, "p_any")
    }
}

fn read_estimates(
    loci: &[ScenarioLocus],
    fit_directory: &Path,
    coloc_directory: &Path,
    sharing_column: &str,
) -> Result<Vec<LocusEstimates>> {
    let mut estimates = Vec::from_iter(loci.iter().map(|locus| {
        let study_count = locus.studies.len();
        LocusEstimates {
            pips: vec![vec![0.0; locus.count_variants()]; study_count],
            sharing: vec![vec![0.0; study_count]; study_count],
            sets: vec![BTreeMap::new(); study_count],
        }
    }));
    let parse_study = |row: &Record, column: &str| row[column][1..].parse::<usize>();
    let parse_variant = |row: &Record| row["pos"].parse().map(|pos: usize| pos % LOCUS_SPACING);
    for row in &read_records(&fit_directory.join("variants.parquet"))? {
        let pips = &mut estimates[parse_locus_index(row)?].pips[parse_study(row, "study")?];
        pips[parse_variant(row)?] = row["pip"].parse()?;
    }
    for row in &read_records(&fit_directory.join("credible_sets.tsv"))? {
        let sets = &mut estimates[parse_locus_index(row)?].sets[parse_study(row, "study")?];
        sets.entry(row["cs"].clone()).or_default().push(parse_variant(row)?);
    }
    // Pairwise colocalization has a row for each pair of signals. `max` ignores NaN.
    for row in &read_records(&coloc_directory.join("coloc.tsv"))? {
        let (a, b) = (parse_study(row, "study1")?, parse_study(row, "study2")?);
        let sharing = &mut estimates[parse_locus_index(row)?].sharing[a.min(b)][a.max(b)];
        *sharing = sharing.max(row.number(sharing_column));
    }
    Ok(estimates)
}

/// From a phenotype ID such as `L7`, or a block such as `1:800000-802000`.
fn parse_locus_index(row: &Record) -> Result<usize> {
    let name = &row["locus"];
    let index = match name.rsplit_once('-') {
        Some((_, end)) => end.parse().map(|end: usize| end / LOCUS_SPACING - 1),
        None => name[1..].parse(),
    };
    index.with_context(|| format!("locus {name:?} has no index"))
}
