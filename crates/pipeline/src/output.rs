//! What a job returns.

use locuskit_results::ResultsDir;
use locuskit_runtime::RunLog;

use crate::Result;

/// What a job returns, in addition to the files that it writes.
#[derive(Clone, Debug)]
pub struct JobOutput<S> {
    /// The job's main results.
    pub summary: S,
    /// The record that was written to `run.json`, with the warnings.
    pub log: RunLog,
}

impl<S> JobOutput<S> {
    /// Writes `log` to `run.json`, and moves the results to their final path.
    pub(crate) fn commit(summary: S, log: RunLog, out: ResultsDir) -> Result<Self> {
        out.commit(&log)?;
        Ok(Self { summary, log })
    }

    /// Adds a step's inputs and warnings to the `log` of its job, and returns its summary.
    pub(crate) fn merge_into(self, log: &mut RunLog) -> S {
        log.merge_step(&self.log);
        self.summary
    }

    pub(crate) fn map<T>(self, convert: impl FnOnce(S) -> T) -> JobOutput<T> {
        JobOutput { summary: convert(self.summary), log: self.log }
    }
}
