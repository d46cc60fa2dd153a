//! The paths of the fine-mapping results that an analysis reads.

use std::path::{Path, PathBuf};

use locuskit_io::serialize_paths;
use locuskit_results::{
    FineMapped, ResultsReader, expand_input_paths, is_project, resolve_step_path,
};
use locuskit_runtime::RunLog;
use serde::Serialize;

use crate::{AnalysisWarning, Error, Result};

/// The fine-mapping results to analyse.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FitInputs {
    /// Results directories, published tables, or directories of tables. They are read as one.
    #[serde(serialize_with = "serialize_paths")]
    pub paths: Vec<PathBuf>,
    /// The mapping of the tables' columns, as `name=column,…`.
    pub columns: Option<String>,
    /// The studies that are GWAS. A results directory records this itself.
    pub gwas: Vec<String>,
    /// The QTL studies to keep; all of them if empty.
    pub studies: Vec<String>,
}

/// One input of [`FitInputs`].
pub enum FitSource {
    /// A complete results directory of posteriors.
    Directory(ResultsReader),
    /// A published table, and the study name that its file name gives.
    Table { path: PathBuf, default_name: String },
}

impl FitInputs {
    /// One directory or table, with no options.
    pub(crate) fn from_path(path: &Path) -> Self {
        Self::default().with_path(path)
    }

    /// The same options for another directory or table.
    pub(crate) fn with_path(&self, path: &Path) -> Self {
        Self { paths: vec![path.into()], ..self.clone() }
    }

    /// The paths, in which the directory of a chain is replaced by its subdirectory `step`.
    pub(crate) fn resolve_paths(&self, step: &str) -> Result<Vec<PathBuf>> {
        self.paths.iter().map(|path| Ok(resolve_step_path(path, step)?)).collect()
    }

    /// Warns of each directory that was fitted with a prior, which biases enrichment analyses.
    pub(crate) fn warn_of_prior(&self, step: &str, log: &mut RunLog) -> Result<()> {
        for directory in self.resolve_paths(step)? {
            if ResultsReader::find(&directory)?.is_some_and(|reader| reader.has_prior(log)) {
                log.warn(AnalysisWarning::FittedWithPrior { directory });
            }
        }
        Ok(())
    }

    /// Opens each directory and lists each table. The directory of a chain stands for its `step`.
    pub(super) fn open_sources(&self, step: &str) -> Result<Vec<FitSource>> {
        let paths = self.resolve_paths(step)?;
        for path in &paths {
            if let Some(reader) = ResultsReader::find(path)? {
                if let Some(shard) = reader.record().shard.clone() {
                    return Err(Error::UnmergedShard { directory: path.clone(), shard });
                }
                reader.require_posteriors()?;
            } else if is_project(path) {
                return Err(Error::ProjectAsResults { path: path.clone() });
            }
        }
        let open = |(path, default_name): (PathBuf, String)| match FineMapped::is_at(&path) {
            true => Ok(FitSource::Directory(ResultsReader::open_posteriors(&path)?)),
            false => Ok(FitSource::Table { path, default_name }),
        };
        expand_input_paths(&paths, false)?.into_iter().map(open).collect()
    }
}
