//! Opening one results directory, and streaming its tables.

use std::path::{Path, PathBuf};

use locuskit_core_types::{BuildEvidence, BuildSource};
use locuskit_io::Tally;
use locuskit_runtime::RunLog;

use crate::table::{RowBatch, scan_batches};
use crate::{
    Error, Provenance, Result, ResultsTable, ResultsWarning, RowError, RunRecord, StepKind,
};

/// A results directory whose format this release can read.
#[derive(Clone, Debug)]
pub struct ResultsReader {
    directory: PathBuf,
    record: RunRecord,
}

impl ResultsReader {
    /// Reads the `run.json` of `directory`, and checks its format.
    pub fn open(directory: &Path) -> Result<Self> {
        Ok(Self { directory: directory.into(), record: RunRecord::read(directory)? })
    }

    /// As [`open`](Self::open), but `None` if `path` is not a results directory.
    pub fn find(path: &Path) -> Result<Option<Self>> {
        Ok(RunRecord::find(path)?.map(|record| Self { directory: path.into(), record }))
    }

    /// As [`open`](Self::open), for a directory that must hold posteriors.
    pub fn open_posteriors(directory: &Path) -> Result<Self> {
        let reader = Self::open(directory)?;
        reader.require_posteriors()?;
        Ok(reader)
    }

    /// The directory.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Its run record.
    pub fn record(&self) -> &RunRecord {
        &self.record
    }

    /// Returns an error unless the step is `finemap`, `reweight` or `cafeh`.
    pub fn require_posteriors(&self) -> Result<()> {
        let directory = self.directory.clone();
        match &self.record.step {
            step if step.has_posteriors() => Ok(()),
            StepKind::Run | StepKind::Demo => Err(Error::SeveralSteps { directory }),
            step => Err(Error::NoPosteriors { directory, command: step.as_str().into() }),
        }
    }

    /// Whether the posteriors were computed with a non-uniform prior. If the record does not
    /// determine that, the result is `false` and `log` gets a warning.
    pub fn has_prior(&self, log: &mut RunLog) -> bool {
        if self.record.provenance.is_none() && self.record.step.has_posteriors() {
            log.warn(ResultsWarning::UnknownProvenance { directory: self.directory.clone() });
        }
        self.record.provenance.is_some_and(|provenance| provenance != Provenance::Uniform)
    }

    /// Returns an error unless the directory holds posteriors without [a prior](Self::has_prior).
    /// It also [records their build](Self::record_build).
    pub fn require_uniform_prior(&self, log: &mut RunLog) -> Result<()> {
        self.require_posteriors()?;
        self.record_build(log)?;
        if self.has_prior(log) {
            return Err(Error::PriorApplied { directory: self.directory.clone() });
        }
        Ok(())
    }

    /// Records the genome build of the results in `log`, where it must be that of the other inputs.
    pub fn record_build(&self, log: &mut RunLog) -> Result<()> {
        let to_evidence = |build| BuildEvidence { build, source: BuildSource::Metadata };
        Ok(log.record_build(&self.directory, self.record.genome_build.map(to_evidence))?)
    }

    /// The path of the table `T`.
    pub fn get_path<T: ResultsTable>(&self) -> PathBuf {
        self.directory.join(T::FILE)
    }

    /// Whether the file of the table `T` exists.
    pub fn has_table<T: ResultsTable>(&self) -> bool {
        self.get_path::<T>().is_file()
    }

    /// Records the table `T` in `log` as an input.
    pub fn log_input<T: ResultsTable>(&self, log: &mut RunLog) -> Result<()> {
        Ok(log.record_input(&self.get_path::<T>(), &Tally::default())?)
    }

    /// Calls `visit` on each row of the table `T`, in file order. Memory does not grow with the
    /// table.
    pub fn scan<T: ResultsTable>(
        &self,
        mut visit: impl FnMut(T::Row<'_>) -> Result<(), RowError>,
    ) -> Result<()> {
        scan_batches(&self.get_path::<T>(), Ok, |batch: RowBatch<'_, T>| {
            batch.visit_rows(&mut visit)
        })
    }
}
