//! The outcome of a job.

use locuskit_runtime::RunLog;

/// What a job found.
#[derive(Clone, Debug)]
pub struct JobSummary {
    /// The findings, one sentence per line.
    pub lines: Vec<String>,
    /// The log that was written to `run.json`.
    pub log: RunLog,
}

impl JobSummary {
    /// One line for each finding.
    pub fn new(findings: &[impl ToString], log: RunLog) -> Self {
        Self { lines: findings.iter().map(ToString::to_string).collect(), log }
    }
}
