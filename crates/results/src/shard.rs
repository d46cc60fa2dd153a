//! What a partial job records, so that `merge` can complete it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use locuskit_io::{InFile, serialize_paths};
use locuskit_runtime::{Division, Shard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::journal::{CHECKPOINTS, list_journals};
use crate::run_record::RECORD_FILE;
use crate::{Error, Result, RunRecord};

/// The `merge` field in the `run.json` of a shard, or of a directory of learned priors.
#[derive(Serialize, Deserialize)]
pub struct ShardManifest<Job> {
    /// The job, with all its arguments.
    pub job: Job,
    /// The shard; `None` for learned priors.
    pub shard: Option<Shard>,
    /// The working directory, from which the job's relative paths start.
    #[serde(serialize_with = "serialize_paths")]
    pub directory: PathBuf,
    /// The size of each journal in bytes, by file name.
    journals: BTreeMap<String, u64>,
}

fn read_journal_sizes(checkpoints: &Path) -> BTreeMap<String, u64> {
    let get_size =
        |path: PathBuf| Some((path.file_name()?.to_str()?.into(), path.metadata().ok()?.len()));
    list_journals(checkpoints).filter_map(get_size).collect()
}

impl<Job: DeserializeOwned> ShardManifest<Job> {
    pub(crate) fn new(job: Job, division: &Division, checkpoints: &Path) -> Result<Self> {
        let directory = std::env::current_dir().in_file(Path::new("."))?;
        Ok(Self {
            job,
            shard: division.shard,
            directory,
            journals: read_journal_sizes(checkpoints),
        })
    }

    /// Reads the manifest of `directory`, and checks its format and the sizes of its journals.
    pub fn read(directory: &Path) -> Result<Self> {
        let Some(json) = RunRecord::read(directory)?.merge else {
            return Err(Error::NotMergeable { directory: directory.into() });
        };
        let manifest: Self = serde_json::from_value(json)
            .map_err(|source| Error::InvalidRecord { path: directory.join(RECORD_FILE), source })?;
        let found = read_journal_sizes(&directory.join(CHECKPOINTS));
        for (journal, expected) in &manifest.journals {
            if found.get(journal).is_none_or(|size| size < expected) {
                let (directory, journal) = (directory.into(), journal.clone());
                return Err(Error::MissingJournal { directory, journal });
            }
        }
        Ok(manifest)
    }
}
