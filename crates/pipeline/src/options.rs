//! The options that the steps share.

use std::path::PathBuf;

use locuskit_dataset::LoadOptions;
use locuskit_io::serialize_paths;
use locuskit_io::sumstats::ColumnMap;
use locuskit_runtime::{Division, RunLog};

use crate::{Error, Result};

/// The options of any job over loci.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// The seed of all random choices.
    pub seed: u64,
    /// The bases on each side of a gene that are searched, overriding the project's.
    pub window: Option<u32>,
    /// The loci to keep; all of them if empty.
    pub only: Vec<String>,
    /// A table of prior weights, or `builtin`.
    #[serde(serialize_with = "serialize_paths")]
    pub prior: Option<PathBuf>,
    /// The solvers' tolerance, overriding their defaults.
    pub tolerance: Option<f64>,
    /// Variants with a smaller PIP, and in no set, are omitted from `variants.parquet`.
    pub min_pip: f64,
    /// A locus whose genotypes, with each study's copy, take more gigabytes than this is skipped.
    pub max_locus_gb: f64,
    /// The part of the job that this process runs. It changes no result.
    #[serde(skip)]
    pub division: Division,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 1,
            window: None,
            only: Vec::new(),
            prior: None,
            tolerance: None,
            min_pip: 1e-4,
            max_locus_gb: LoadOptions::default().max_locus_gb,
            division: Division::default(),
        }
    }
}

impl Options {
    pub(crate) fn to_load_options(&self) -> LoadOptions {
        LoadOptions {
            window: self.window,
            only: self.only.clone(),
            max_locus_gb: self.max_locus_gb,
        }
    }

    /// A log that records these options.
    pub(crate) fn start_log(&self) -> RunLog {
        let mut log = RunLog::default();
        log.set("options", self);
        log
    }
}

/// Applies a builder's setter to a value that may be absent.
pub trait SetOptional: Sized {
    /// `setter(self, value)` if there is a value, and otherwise `self`.
    fn set_optional<T>(self, value: Option<T>, setter: impl FnOnce(Self, T) -> Self) -> Self {
        if let Some(value) = value { setter(self, value) } else { self }
    }
}

impl<Builder> SetOptional for Builder {}

/// Parses `name=column,…`.
pub(crate) fn parse_columns(columns: Option<&str>) -> Result<ColumnMap> {
    let columns = columns.unwrap_or("");
    (columns.parse::<ColumnMap>())
        .map_err(|error| Error::Columns { columns: columns.into(), source: error.into() })
}
