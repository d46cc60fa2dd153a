//! Writing a results directory atomically, without replacing a file that locuskit did not write.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use locuskit_io::InFile;
use locuskit_io::output::{ParquetWriter, TsvWriter};
use locuskit_io::spool::Spool;
use locuskit_runtime::progress::{Event, emit};
use locuskit_runtime::{Division, Fingerprint, RunLog};

use crate::journal::{CHECKPOINTS, list_journals};
use crate::run_record::{FileManifest, RECORD_FILE, format_record};
use crate::{Error, Journal, Provenance, Result, ResultsTable, ShardManifest, SignalIds};

const STAGING: &str = ".partial";
/// A job that fails sooner than this does not keep a new directory for the sake of its journals.
const MIN_RESUMABLE_DURATION: Duration = Duration::from_secs(60);

/// A results directory being written. Files are staged in a hidden subdirectory until
/// [`commit`](Self::commit); if the value is dropped before that, earlier results are unchanged.
#[derive(Debug)]
pub struct ResultsDir {
    path: PathBuf,
    command: String,
    /// The files of the run that this one replaces.
    previous_files: Vec<PathBuf>,
    /// When the directory was created, if this run created it.
    created: Option<Instant>,
    /// The job's top-level directory, which holds the journals of all its steps.
    root: PathBuf,
    /// The stages that this run has opened, in any step.
    stages: Arc<Mutex<Vec<String>>>,
    division: Division,
    /// The job's arguments, which a shard records for `merge`.
    job: Option<serde_json::Value>,
    /// Set by the writer of posteriors.
    provenance: OnceLock<Provenance>,
    /// The GWAS signals that an earlier step has named.
    pub(crate) signal_ids: SignalIds,
    _lock: Option<File>,
}

impl ResultsDir {
    /// Locks `path`, which must be new, empty, or the results of the same `command`.
    pub fn create(path: &Path, command: &str) -> Result<Self> {
        let created = (!path.exists()).then(Instant::now);
        fs::create_dir_all(path).in_file(path)?;
        let lock = File::open(path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            return Err(Error::Locked { directory: path.into() });
        }
        let staging = path.join(STAGING);
        if staging.join(RECORD_FILE).exists() {
            install_staged_files(path)?;
        }
        let previous_files = list_previous_files(path, command)?;
        if staging.exists() {
            fs::remove_dir_all(&staging).in_file(&staging)?;
        }
        fs::create_dir(&staging).in_file(&staging)?;
        let (path, root, command) = (path.into(), path.into(), command.into());
        let (stages, division, job, provenance) = Default::default();
        Ok(Self {
            path,
            command,
            previous_files,
            created,
            root,
            stages,
            division,
            job,
            provenance,
            signal_ids: SignalIds::default(),
            _lock: lock,
        })
    }

    /// As [`create`](Self::create), for the part of `job` that `division` selects.
    pub fn for_job(
        path: &Path,
        command: &str,
        job: serde_json::Value,
        division: &Division,
    ) -> Result<Self> {
        let mut directory = Self::create(path, command)?;
        if division.is_partial() {
            let working_directory = std::env::current_dir().in_file(Path::new("."))?;
            let recorded_text = format!("{job}{}", working_directory.display());
            if recorded_text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Error::ShardPathNotUtf8);
            }
        }
        (directory.division, directory.job) = (division.clone(), Some(job));
        Ok(directory)
    }

    /// Creates the subdirectory `name`, for a step that shares this job's journals.
    pub fn step(&self, name: &str, command: &str) -> Result<Self> {
        let mut directory = Self::create(&self.file(name), command)?;
        (directory.root, directory.division) = (self.root.clone(), self.division.clone());
        directory.stages = self.stages.clone();
        Ok(directory)
    }

    /// Makes a GWAS's credible sets take the IDs of the `signal_ids` that they overlap, and no other.
    pub fn with_signal_ids(mut self, signal_ids: SignalIds) -> Self {
        self.signal_ids = signal_ids.into_complete();
        self
    }

    /// The staging path of the file or subdirectory `name`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(STAGING).join(name)
    }

    /// Creates the tab-separated table `name`. `columns` are its names, separated by whitespace.
    pub fn table(&self, name: &str, columns: &str) -> Result<TsvWriter> {
        Ok(TsvWriter::create(&self.file(name), &Vec::from_iter(columns.split_whitespace()))?)
    }

    /// Creates the tab-separated table `T`, and writes its header.
    pub fn create_tsv<T: ResultsTable>(&self) -> Result<TsvWriter> {
        let names = Vec::from_iter(T::COLUMNS.iter().map(|column| column.name));
        Ok(TsvWriter::create(&self.file(T::FILE), &names)?)
    }

    /// Creates the Parquet table `T`.
    pub fn create_parquet<T: ResultsTable>(&self) -> Result<ParquetWriter> {
        let columns = Vec::from_iter(T::COLUMNS.iter().map(|column| (column.name, column.kind)));
        Ok(ParquetWriter::create(&self.file(T::FILE), &columns)?)
    }

    /// Sets the provenance that [`commit`](Self::commit) records. A directory has one table of
    /// posteriors, so it is set once.
    pub(crate) fn set_provenance(&self, provenance: Provenance) {
        self.provenance.get_or_init(|| provenance);
    }

    /// The part of the job that this process computes.
    pub fn division(&self) -> &Division {
        &self.division
    }

    /// Temporary storage on the results' file system, since the system's is often small or in
    /// memory.
    pub fn spool(&self) -> Arc<Spool> {
        Arc::new(Spool::new(&self.root))
    }

    /// Opens the journal of `stage`, with the results of an interrupted run and of other shards.
    pub fn journal(&self, stage: &str, fingerprint: Fingerprint) -> Result<Journal> {
        let done: Vec<_> =
            self.division.completed_directories.iter().map(|path| path.join(CHECKPOINTS)).collect();
        let journal = Journal::open(&self.root.join(CHECKPOINTS), &done, stage, fingerprint)?;
        self.stages.lock().unwrap_or_else(PoisonError::into_inner).push(stage.into());
        let completed_count = journal.count_local_entries();
        if completed_count > 0 {
            emit(Event::Resumed { stage, completed_count });
        }
        Ok(journal)
    }

    /// Writes `run.json`, and moves the staged files into the directory.
    pub fn commit(mut self, log: &RunLog) -> Result<()> {
        log.check_builds()?;
        let staging = self.path.join(STAGING);
        let mut files = Vec::new();
        list_files(&staging, Path::new(""), &mut files).in_file(&staging)?;
        files.sort();
        let is_foreign =
            |file: &&PathBuf| self.path.join(file).exists() && !self.previous_files.contains(file);
        if let Some(file) = files.iter().find(is_foreign) {
            return Err(Error::FileConflict { path: self.path.join(file) });
        }
        let (mut log, checkpoints) = (log.clone(), self.path.join(CHECKPOINTS));
        if let Some(provenance) = self.provenance.get() {
            log.set("provenance", provenance);
        }
        if let Some(shard) = self.division.shard {
            log.set("shard", shard.to_string());
        }
        let job = self.job.take().filter(|_| self.division.is_partial());
        if let Some(job) = &job {
            // Journals that an earlier job left of other stages would make `merge` reject the
            // shard.
            let stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
            let is_stale = |file: &PathBuf| {
                !stages.iter().any(|stage| file.file_stem() == Some(stage.as_ref()))
            };
            for file in list_journals(&checkpoints).filter(is_stale) {
                fs::remove_file(&file).in_file(&file)?;
            }
            log.set("merge", ShardManifest::new(job.clone(), &self.division, &checkpoints)?);
        }
        // Once the record is renamed, the next run completes the move if this process is killed.
        let temporary = self.file(".record");
        fs::write(&temporary, format_record(&self.command, &log, &files)).in_file(&temporary)?;
        fs::rename(&temporary, self.file(RECORD_FILE)).in_file(&temporary)?;
        self.created = None;
        install_staged_files(&self.path)?;
        if job.is_none() {
            let _ = fs::remove_dir_all(checkpoints);
        }
        Ok(())
    }
}

impl Drop for ResultsDir {
    fn drop(&mut self) {
        if !self.file(RECORD_FILE).exists() {
            let _ = fs::remove_dir_all(self.path.join(STAGING));
        }
        if let Some(created) = self.created {
            if created.elapsed() < MIN_RESUMABLE_DURATION {
                let _ = fs::remove_dir_all(self.path.join(CHECKPOINTS));
            }
            // `remove_dir` fails if the directory is not empty, which is intended.
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Replaces the previous results with the staged ones. It is idempotent from any point of
/// interruption, and never leaves old and new files together.
fn install_staged_files(path: &Path) -> Result<()> {
    let staging = path.join(STAGING);
    if let Some(previous) = FileManifest::read(path) {
        // A file may have been moved away already.
        for file in &previous.files {
            let _ = fs::remove_file(path.join(file));
        }
        fs::remove_file(path.join(RECORD_FILE)).in_file(path)?;
    }
    let files = FileManifest::read(&staging).map(|record| record.files).unwrap_or_default();
    for file in files.iter().map(PathBuf::as_path).chain([Path::new(RECORD_FILE)]) {
        let (staged, target) = (staging.join(file), path.join(file));
        if staged.exists() {
            fs::create_dir_all(target.parent().unwrap_or(path)).in_file(&target)?;
            fs::rename(staged, &target).in_file(&target)?;
        }
    }
    Ok(())
}

fn list_previous_files(path: &Path, command: &str) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    if !fs::read_dir(path).in_file(path)?.flatten().any(is_visible) {
        return Ok(Vec::new());
    }
    match FileManifest::read(path) {
        Some(manifest) if manifest.command == command => Ok(manifest.files),
        Some(FileManifest { command, .. }) => {
            Err(Error::OtherCommand { directory: path.into(), command })
        }
        None => Err(Error::ForeignFiles { directory: path.into() }),
    }
}

fn list_files(root: &Path, prefix: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(root.join(prefix))? {
        let entry = entry?;
        let name = prefix.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            list_files(root, &name, files)?;
        } else {
            files.push(name);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, command: &str, name: &str) -> Result<ResultsDir> {
        let directory = ResultsDir::create(path, command)?;
        fs::write(directory.file(name), name).unwrap();
        Ok(directory)
    }

    fn list_names(path: &Path) -> Vec<PathBuf> {
        let mut files = Vec::new();
        list_files(path, Path::new(""), &mut files).unwrap();
        files.sort();
        files
    }

    #[test]
    fn rerun_replaces_only_recorded_files_and_failure_changes_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("out");
        drop(write(&path, "finemap", "lost.tsv").unwrap());
        assert!(!path.exists());

        write(&path, "finemap", "old.tsv").unwrap().commit(&RunLog::default()).unwrap();
        fs::write(path.join("notes.txt"), "mine").unwrap();
        drop(write(&path, "finemap", "lost.tsv").unwrap());
        assert_eq!(list_names(&path), ["notes.txt", "old.tsv", "run.json"].map(PathBuf::from));

        write(&path, "finemap", "new.tsv").unwrap().commit(&RunLog::default()).unwrap();
        assert_eq!(list_names(&path), ["new.tsv", "notes.txt", "run.json"].map(PathBuf::from));
        assert!(write(&path, "finemap", "notes.txt").unwrap().commit(&RunLog::default()).is_err());
        assert_eq!(fs::read_to_string(path.join("notes.txt")).unwrap(), "mine");
    }

    #[test]
    fn interrupted_move_is_completed_by_the_next_run() {
        let scratch = tempfile::tempdir().unwrap();
        let (path, staging) = (scratch.path(), scratch.path().join(STAGING));
        fs::create_dir(&staging).unwrap();
        let record = format_record("finemap", &RunLog::default(), &["a".into(), "b".into()]);
        for (file, text) in
            [(path.join("a"), ""), (staging.join("b"), ""), (staging.join(RECORD_FILE), &record)]
        {
            fs::write(file, text).unwrap();
        }
        drop(ResultsDir::create(path, "finemap").unwrap());
        assert_eq!(list_names(path), ["a", "b", "run.json"].map(PathBuf::from));
    }

    #[test]
    fn locked_or_foreign_directory_is_rejected() {
        let scratch = tempfile::tempdir().unwrap();
        let get_error = |command| write(scratch.path(), command, "a").unwrap_err().to_string();
        let first = write(scratch.path(), "finemap", "a").unwrap();
        assert!(get_error("finemap").contains("another run"));
        first.commit(&RunLog::default()).unwrap();
        assert!(get_error("reweight").contains("`locuskit finemap`"));
        fs::remove_file(scratch.path().join(RECORD_FILE)).unwrap();
        assert!(get_error("finemap").contains("did not write"));
    }
}
