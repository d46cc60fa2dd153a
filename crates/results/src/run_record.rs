//! `run.json`: the format, step and provenance of a results directory.

use std::fs;
use std::path::{Component, Path, PathBuf};

use locuskit_core_types::GenomeBuild;
use locuskit_io::InFile;
use locuskit_runtime::RunLog;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

/// The format that this release writes. It reads every format from 1 up to this one.
///
/// | Format | Plot data | Provenance |
/// |---|---|---|
/// | 1 | `plots.tsv` | Inferred from the other fields of `run.json` |
/// | 2 | `plots.parquet` | `provenance` in `run.json` |
pub const FORMAT_VERSION: u32 = 2;
pub(crate) const RECORD_FILE: &str = "run.json";

/// The command that wrote a results directory.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum StepKind {
    /// `run`, whose subdirectories are its steps.
    Run,
    /// `demo`, whose subdirectories are its steps.
    Demo,
    /// `qtl`.
    Qtl,
    /// `finemap`.
    Finemap,
    /// `reweight`.
    Reweight,
    /// `cafeh`.
    Cafeh,
    /// `coloc`.
    Coloc,
    /// `ems train`.
    EmsTrain,
    /// `ems evaluate`.
    EmsEvaluate,
    /// `analyze pairwise`.
    Pairwise,
    /// A command whose tables no other command reads by schema.
    Other(String),
}

impl StepKind {
    /// The value of `command` in `run.json`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Run => "run",
            Self::Demo => "demo",
            Self::Qtl => "qtl",
            Self::Finemap => "finemap",
            Self::Reweight => "reweight",
            Self::Cafeh => "cafeh",
            Self::Coloc => "coloc",
            Self::EmsTrain => "ems train",
            Self::EmsEvaluate => "ems evaluate",
            Self::Pairwise => "analyze pairwise",
            Self::Other(command) => command,
        }
    }

    /// Whether the step writes the tables of posteriors.
    pub fn has_posteriors(&self) -> bool {
        matches!(self, Self::Finemap | Self::Reweight | Self::Cafeh)
    }
}

impl From<String> for StepKind {
    fn from(command: String) -> Self {
        let known = [
            Self::Run,
            Self::Demo,
            Self::Qtl,
            Self::Finemap,
            Self::Reweight,
            Self::Cafeh,
            Self::Coloc,
            Self::EmsTrain,
            Self::EmsEvaluate,
            Self::Pairwise,
        ];
        known.into_iter().find(|step| step.as_str() == command).unwrap_or(Self::Other(command))
    }
}

/// The prior on variants with which a step's posteriors were computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "prior", rename_all = "lowercase")]
pub enum Provenance {
    /// Every variant of a locus had the same prior probability.
    Uniform,
    /// The table that `--prior` names.
    Table,
    /// The EMS that the same job learned, or the built-in one.
    Ems,
    /// A non-uniform prior whose source a record of format 1 does not state.
    Unspecified,
}

/// The fields of `run.json` that determine how a directory is read.
#[derive(Clone, Debug, Deserialize)]
pub struct RunRecord {
    /// The format of the directory.
    pub format: u32,
    /// The step that wrote it.
    #[serde(rename = "command")]
    pub step: StepKind,
    /// The prior of its posteriors. It is `None` for a step without posteriors, and where a record
    /// of format 1 does not determine it.
    pub provenance: Option<Provenance>,
    /// The genome build of the job's inputs, if any of them showed it.
    pub genome_build: Option<GenomeBuild>,
    /// The project file that `simulate` or `demo` wrote.
    pub project_text: Option<String>,
    /// `I/N`, if the directory is one shard of a job.
    pub shard: Option<String>,
    /// The warnings that the job reported.
    pub warnings: Vec<String>,
    /// The [`ShardManifest`](crate::ShardManifest) of a partial job.
    pub(crate) merge: Option<Value>,
}

impl RunRecord {
    /// Reads the record of `directory`; `None` if it has no `run.json` that states a format.
    pub(crate) fn find(directory: &Path) -> Result<Option<Self>> {
        let path = directory.join(RECORD_FILE);
        if !path.is_file() {
            return Ok(None);
        }
        let invalid = |source| Error::InvalidRecord { path: path.clone(), source };
        let json: Value =
            serde_json::from_slice(&fs::read(&path).in_file(&path)?).map_err(invalid)?;
        let Some(format) = json.get("format") else { return Ok(None) };
        if !(1..=FORMAT_VERSION).any(|supported| *format == supported) {
            let format = format.to_string();
            return Err(Error::UnsupportedFormat { path, format, max_format: FORMAT_VERSION });
        }
        let mut record = Self::deserialize(&json).map_err(invalid)?;
        if record.step.has_posteriors() && record.provenance.is_none() {
            if record.format > 1 {
                return Err(invalid(serde::de::Error::missing_field("provenance")));
            }
            record.provenance = infer_provenance(&record.step, &json, directory);
        }
        Ok(Some(record))
    }

    /// As [`find`](Self::find), but a missing record is an error.
    pub(crate) fn read(directory: &Path) -> Result<Self> {
        Self::find(directory)?.ok_or_else(|| Error::MissingRecord { directory: directory.into() })
    }
}

/// The provenance of posteriors whose record, `json`, has format 1.
fn infer_provenance(step: &StepKind, json: &Value, directory: &Path) -> Option<Provenance> {
    if !json["options"]["prior"].is_null() {
        return Some(Provenance::Table);
    }
    match step {
        StepKind::Reweight => Some(Provenance::Unspecified),
        StepKind::Cafeh => is_chain_step(json, directory)
            .map(|in_chain| if in_chain { Provenance::Ems } else { Provenance::Uniform }),
        _ => Some(Provenance::Uniform),
    }
}

/// Whether a `cafeh` record of format 1 was written by `run` or `demo`, which give that step the
/// learned prior without recording it.
fn is_chain_step(json: &Value, directory: &Path) -> Option<bool> {
    // A chain fits a project, with the default settings.
    let chain_settings = json!({
        "model": "default", "max_components": null, "max_sweeps": null, "coverage": null,
        "min_purity": null, "fixed_priors": false,
        "published": {
            "prior_activity": null, "prior_variance": null, "fixed_slab_variance": false,
            "learn_noise_variance": false,
        },
    });
    if json["project"].is_null() || json["settings"] != chain_settings {
        return Some(false);
    }
    // The command stores the project's genes beside its tables; a chain stores them in its root.
    if !json["project"]["genes"].is_null() {
        return Some(!json["files"].as_array()?.contains(&json!("landscape.parquet")));
    }
    // Without genes the two records are alike, and only an enclosing chain can tell.
    find_enclosing_job(directory).map(|_| true)
}

/// The parent of `directory`, if its record lists `directory` as a step that it wrote.
pub(crate) fn find_enclosing_job(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().ok()?;
    let (parent, name) = (directory.parent()?, Path::new(directory.file_name()?));
    FileManifest::read(parent)?.files.contains(&name.join(RECORD_FILE)).then(|| parent.into())
}

/// The fields of `run.json` that say which files a run wrote. Every format has them.
#[derive(Deserialize)]
pub(crate) struct FileManifest {
    pub command: String,
    pub files: Vec<PathBuf>,
}

impl FileManifest {
    /// `None` if `directory` has no valid record. Paths that lead out of it are ignored.
    pub fn read(directory: &Path) -> Option<Self> {
        let bytes = fs::read(directory.join(RECORD_FILE)).ok()?;
        let mut manifest: Self = serde_json::from_slice(&bytes).ok()?;
        manifest
            .files
            .retain(|file| file.components().all(|part| matches!(part, Component::Normal(_))));
        Some(manifest)
    }
}

/// The text of `run.json`.
pub(crate) fn format_record(command: &str, log: &RunLog, files: &[PathBuf]) -> String {
    let mut record = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "format": FORMAT_VERSION,
        "command": command,
    });
    for (key, value) in log.to_json() {
        record[key] = value;
    }
    record["files"] = json!(files);
    format!("{record:#}\n")
}
