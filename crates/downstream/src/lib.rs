#![doc = include_str!("../README.md")]

pub mod ems_tables;
mod error;
mod inputs;
mod output;
mod pairs;
mod tissues;
mod variants;

use std::path::Path;

use locuskit_results::JobSummary;

pub use self::error::{AnalysisWarning, Error, InvalidRow, NameList, Result};
pub use self::inputs::{FitInputs, HitList};
pub use self::output::AnalysisOutput;
pub use self::tissues::*;
pub use self::variants::*;

/// An analysis, with its inputs and settings.
pub trait Analysis: serde::Serialize {
    /// Its name as a subcommand of `locuskit analyze`.
    const NAME: &str;

    /// Reads the inputs, and adds the tables and findings to `output`.
    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()>;
}

/// Runs `analysis`, and writes its results to the directory `out`.
pub fn run<A: Analysis>(analysis: &A, out: &Path) -> Result<JobSummary> {
    let mut output = AnalysisOutput::create(out, &format!("analyze {}", A::NAME))?;
    output.log.set("settings", analysis);
    analysis.analyze(&mut output)?;
    output.finish()
}
