//! The `coloc` step: which pairs of traits share a causal variant, and which genes that implicates.
//!
//! `locuskit-coloc` prepares, pairs, compares and ranks the traits. This module supplies them from
//! a project's loci (`project`), from the earlier steps of `run` (`chain`) or from two sets of
//! files (`files`), and writes the results (`tables`, `genes`).

mod chain;
mod files;
mod genes;
mod job;
mod partners;
mod plots;
mod prepare;
mod project;
mod read;
mod schedule;
mod signals;
mod tables;

use std::path::{Path, PathBuf};

use locuskit_io::input::BufferedPipes;
use locuskit_results::{ResultsDir, resolve_step_path};
use locuskit_signals::TraitFile;
pub use locuskit_signals::{SharedSignal, SignalSummary};

pub(crate) use self::chain::ColocStep;
use self::files::FileJob;
pub use self::job::{ColocJob, ColocMethod, Settings, SideOptions};
pub use self::tables::ColocSummary;
use crate::{JobOutput, Options, Parts, Result, finemap};

/// eCAVIAR's prior variance of a causal variant's z-score.
const ECAVIAR_VARIANCE: f64 = 5.7;

/// Runs a job into the directory `out`.
pub fn run(job: &ColocJob, options: &Options, out: &Path) -> Result<JobOutput<ColocSummary>> {
    // The directory of `run` stands for its fine-mapping.
    let resolve = |path: &PathBuf| resolve_step_path(path, "finemap");
    let second = job.second.iter().map(resolve).collect::<Result<_, _>>()?;
    let mut job = ColocJob { first: resolve(&job.first)?, second, ..job.clone() };
    let _pipes =
        BufferedPipes::new([&job.first].into_iter().chain(&job.second).chain(&job.settings.genes))?;
    let method = job.choose_method()?;
    job.check(method, options)?;
    let record = serde_json::json!({"coloc": (&job, options)});
    let out = ResultsDir::for_job(out, "coloc", record, &options.division)?;
    let Some(project) = job.to_project(method)? else {
        return FileJob::new(&job, method, options).compare_files(out);
    };
    let parts = Parts::open(&project, options, &out)?;
    job.settings.genes = project.genes;
    let settings = match method {
        ColocMethod::Abf => return project::run(&parts, &job, options, out),
        ColocMethod::Susie | ColocMethod::Clpp => finemap::Settings::default(),
        ColocMethod::Ecaviar => finemap::Settings {
            method: finemap::FinemapMethod::Caviar,
            prior_variance: Some(ECAVIAR_VARIANCE),
            ..finemap::Settings::default()
        },
    };
    finemap::run(&parts, options, &settings, out.step("finemap", "finemap")?)?;
    let fits =
        TraitFile::read_results(&out.file("finemap"), "finemap".as_ref(), method.uses_pips())?;
    FileJob::new(&job, method, &Options::default()).compare_fits(fits, parts.log().clone(), out)
}
