//! The content of `run.json`: a job's settings, inputs, dropped rows and warnings.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use locuskit_core_types::{BuildEvidence, GenomeBuild};
use locuskit_io::{Count, InFile, Result, Tally};
use serde::Serialize;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::Fingerprint;
use crate::builds::InputBuilds;

/// A checksum covers this many bytes at each end of a file, so a large file is not read in full.
const CHECKSUM_WINDOW_BYTES: u64 = 64 << 20;

/// A condition that the user should know of, and that does not stop the job. It wraps a value of
/// the reporting crate's own warning type; see [`downcast_ref`](Self::downcast_ref).
#[derive(Clone, Debug)]
pub struct Warning(Arc<dyn Error + Send + Sync>);

impl Warning {
    /// The wrapped value, if its type is `T`.
    pub fn downcast_ref<T: Error + 'static>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Warnings are duplicates if their messages are equal.
impl PartialEq for Warning {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// The warning that rows or samples of a file were dropped.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}: dropped {}: {reason} (first: {})", .count.count, .count.first)]
pub struct DroppedRows {
    /// The file's path.
    pub file: String,
    /// Why they were dropped.
    pub reason: String,
    /// Their number, and the first of them.
    pub count: Count,
}

/// The provenance record of a run. It has no timestamp and no thread count, so that the same
/// job always writes the same record.
#[derive(Clone, Debug, Default)]
pub struct RunLog {
    fields: Map<String, Value>,
    inputs: Map<String, Value>,
    /// By file and by JSON key.
    counts: BTreeMap<(String, &'static str), Tally>,
    warnings: Vec<Warning>,
    /// A string that identifies each input's content, in the order read.
    content_ids: Vec<String>,
    builds: InputBuilds,
}

impl RunLog {
    /// Records a value, such as the options or a summary.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.fields.insert(key.into(), json!(value));
    }

    /// Records that a file was read: its size and checksum, and the rows dropped from it.
    pub fn record_input(&mut self, path: &Path, dropped: &Tally) -> Result<()> {
        if path.is_file() {
            let digest = FileDigest::compute(path).in_file(path)?;
            self.set_input_field(path, "bytes", digest.byte_count);
            self.set_input_field(path, "xxh3", format!("{:016x}", digest.checksum));
            self.content_ids.push(digest.to_content_id());
        } else if path.is_dir() {
            let files = fs::read_dir(path).in_file(path)?.flatten().map(|entry| entry.path());
            for file in BTreeSet::from_iter(files.filter(|file| file.is_file())) {
                self.content_ids.push(FileDigest::compute(&file).in_file(&file)?.to_content_id());
            }
        } else {
            // A pipe's content cannot be compared between runs, so its ID is unique.
            self.content_ids.push(format!("{:?} {}", SystemTime::now(), std::process::id()));
        }
        self.record_dropped(path, dropped);
        Ok(())
    }

    /// Records the genome build of an input, if it shows one. It is an error if that contradicts
    /// the build of another input.
    pub fn record_build(&mut self, path: &Path, evidence: Option<BuildEvidence>) -> Result<()> {
        let Some(evidence) = evidence else { return Ok(()) };
        self.builds.insert(path, evidence);
        self.builds.check()
    }

    /// As [`record_build`](Self::record_build), for each input of `other`.
    pub fn record_builds_of(&mut self, other: &Self) -> Result<()> {
        self.builds.merge(&other.builds);
        self.builds.check()
    }

    /// The genome build of the inputs, if any of them shows it.
    pub fn find_build(&self) -> Option<GenomeBuild> {
        self.builds.find_build()
    }

    /// Fails if two inputs are on different builds, as after [`merge_step`](Self::merge_step).
    pub fn check_builds(&self) -> Result<()> {
        self.builds.check()
    }

    /// The fingerprint of the inputs recorded so far and of `settings`. Paths do not affect it.
    pub fn fingerprint(&self, settings: impl Serialize) -> Fingerprint {
        Fingerprint::new((&self.content_ids, settings))
    }

    /// Records more rows or samples dropped from a file.
    pub fn record_dropped(&mut self, path: &Path, dropped: &Tally) {
        self.add_counts(path, "dropped", dropped);
    }

    /// Adds `counts` to those that a file has under `key`.
    pub fn add_counts(&mut self, path: &Path, key: &'static str, counts: &Tally) {
        self.counts.entry((path.display().to_string(), key)).or_default().merge(counts.clone());
    }

    /// Each file's counts under `key`.
    pub fn get_counts(&self, key: &str) -> impl Iterator<Item = (&str, &Tally)> {
        let entries = self.counts.iter().filter(move |((_, entry_key), _)| *entry_key == key);
        entries.map(|((file, _), counts)| (file.as_str(), counts))
    }

    /// Sets the field `key` in an input's record.
    pub fn set_input_field(&mut self, path: &Path, key: &str, value: impl Serialize) {
        self.inputs.entry(path.display().to_string()).or_insert(json!({}))[key] = json!(value);
    }

    /// Records a warning, unless one with the same message is already recorded.
    pub fn warn(&mut self, warning: impl Error + Send + Sync + 'static) {
        self.add_warning(Warning(Arc::new(warning)));
    }

    fn add_warning(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The recorded warnings, then a [`DroppedRows`] for each file and reason.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.warnings.clone();
        for (file, dropped) in self.get_counts("dropped") {
            for (reason, count) in &dropped.0 {
                let (file, reason) = (file.to_owned(), reason.to_string());
                warnings.push(Warning(Arc::new(DroppedRows {
                    file,
                    reason,
                    count: count.clone(),
                })));
            }
        }
        warnings
    }

    /// Adds the inputs and warnings of a step.
    pub fn merge_step(&mut self, step: &Self) {
        self.inputs.extend(step.inputs.clone());
        self.content_ids.extend_from_slice(&step.content_ids);
        self.counts.extend(step.counts.clone());
        self.builds.merge(&step.builds);
        for warning in &step.warnings {
            self.add_warning(warning.clone());
        }
    }

    /// The fields, then `inputs` and `warnings`, as `run.json` holds them.
    pub fn to_json(&self) -> Map<String, Value> {
        let mut inputs = json!(self.inputs);
        for ((file, key), counts) in &self.counts {
            inputs[file][key] = json!(counts);
        }
        for (path, evidence) in self.builds.iter() {
            if let Some(input) = inputs.get_mut(path.display().to_string()) {
                input["genome_build"] = json!(evidence.build);
            }
        }
        let mut record = self.fields.clone();
        record.extend(self.find_build().map(|build| ("genome_build".into(), json!(build))));
        record.insert("inputs".into(), inputs);
        record.insert("warnings".into(), self.warnings().iter().map(Warning::to_string).collect());
        record
    }
}

struct FileDigest {
    byte_count: u64,
    checksum: u64,
    /// The modification time, for a file whose middle the checksum does not cover.
    modified: Option<SystemTime>,
}

impl FileDigest {
    fn compute(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher) = (File::open(path)?, Xxh3::new());
        let metadata = file.metadata()?;
        let byte_count = metadata.len();
        io::copy(&mut file.by_ref().take(CHECKSUM_WINDOW_BYTES), &mut hasher)?;
        let tail_offset = byte_count.saturating_sub(CHECKSUM_WINDOW_BYTES);
        file.seek(SeekFrom::Start(tail_offset.max(CHECKSUM_WINDOW_BYTES)))?;
        io::copy(&mut file, &mut hasher)?;
        let modified = (byte_count > 2 * CHECKSUM_WINDOW_BYTES).then(|| metadata.modified());
        Ok(Self { byte_count, checksum: hasher.digest(), modified: modified.transpose()? })
    }

    /// Journal fingerprints depend on this exact text.
    fn to_content_id(&self) -> String {
        format!("{} {} {:?}", self.byte_count, self.checksum, self.modified)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, thiserror::Error)]
    #[error("locus {0} is empty")]
    struct EmptyLocus(u32);

    #[test]
    fn warnings_keep_their_type_and_are_deduplicated() {
        let (mut log, mut dropped) = (RunLog::default(), Tally::default());
        dropped.add("missing allele", || "line 3".into());
        log.record_dropped(Path::new("a.tsv"), &dropped);
        for number in [1, 2, 1] {
            log.warn(EmptyLocus(number));
        }
        let expected = [
            "locus 1 is empty",
            "locus 2 is empty",
            "a.tsv: dropped 1: missing allele (first: line 3)",
        ];
        assert_eq!(log.to_json()["warnings"], json!(expected));
        assert_eq!(log.warnings()[1].downcast_ref(), Some(&EmptyLocus(2)));
    }

    #[test]
    fn fingerprint_depends_on_content_and_not_on_path() {
        let directory = tempfile::tempdir().unwrap();
        let [first, copy, changed] = [("a", "1"), ("b", "1"), ("c", "2")].map(|(name, content)| {
            let (path, mut log) = (directory.path().join(name), RunLog::default());
            fs::write(&path, content).unwrap();
            log.record_input(&path, &Tally::default()).unwrap();
            log.fingerprint(())
        });
        assert_eq!(first, copy);
        assert_ne!(first, changed);
    }
}
