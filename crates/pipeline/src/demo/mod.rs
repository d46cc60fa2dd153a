//! `demo`: every step on a simulated cohort, evaluated against its known causal variants.

mod recovery;

use std::path::{Path, PathBuf};

use locuskit_io::project::Project;
use locuskit_results::ResultsDir;
use locuskit_runtime::RunLog;

pub use self::recovery::{StepRecovery, TruthRecovery};
use crate::run::{RunSummary, run_steps};
use crate::simulate::{
    CohortFormat, CohortSize, record_project, reject_edited_project, write_parts,
};
pub use crate::simulate::{CohortParams, SimulatedCohort, write_cohort};
use crate::{Error, JobOutput, Options, Result};

/// The main results of the demo.
#[derive(Clone, Debug)]
pub struct DemoSummary {
    /// The size of the simulated cohort.
    pub cohort: CohortSize,
    /// The path of its project file.
    pub project: PathBuf,
    /// The summaries of the steps.
    pub run: RunSummary,
    /// How many of the simulated signals they found.
    pub recovery: TruthRecovery,
}

/// Simulates a cohort, writes it to `out/data`, and runs every step on those files into `out`.
pub fn run(params: &CohortParams, options: &Options, out: &Path) -> Result<JobOutput<DemoSummary>> {
    let cohort = params.simulate().map_err(Error::new)?;
    reject_edited_project(&out.join("data"), None)?;
    // The directory is committed empty first, so that an interrupted demo can be run again.
    ResultsDir::create(out, "demo")?.commit(&RunLog::default())?;
    let directory = ResultsDir::create(out, "demo")?;
    let data = ResultsDir::create(&out.join("data"), "demo")?;
    let size = write_parts([&cohort], CohortFormat::Vcf, &data.file(""))?;
    let data_log = record_project(&data, &out.join("data"))?;
    data.commit(&data_log)?;

    let project = out.join("data/project.toml");
    let JobOutput { summary: run, mut log } =
        run_steps(&Project::read(&project)?, options, &directory)?;
    let recovery = TruthRecovery::measure(&cohort, &directory)?;
    log.set("truth", &recovery);
    JobOutput::commit(DemoSummary { cohort: size, project, run, recovery }, log, directory)
}
