//! The completed results of one stage, appended as they are computed. Resuming, shards and `merge`
//! all depend on it: a journalled result is not recomputed.
//!
//! An entry is its key, length and checksum, as little-endian `u64`, and then the value. A file is
//! named by its stage and by a fingerprint of everything that the values depend on.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use locuskit_core_types::stored;
use locuskit_io::InFile;
use locuskit_runtime::Fingerprint;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, Result};

/// The subdirectory of a results directory that holds its journals.
pub(crate) const CHECKPOINTS: &str = ".checkpoints";
const HEADER_BYTES: usize = 24;

/// The location and checksum of an entry's value.
#[derive(Clone, Copy)]
struct JournalEntry {
    file_index: usize,
    start: u64,
    length: u64,
    checksum: u64,
}

#[derive(Default)]
struct JournalState {
    entries: FxHashMap<u64, JournalEntry>,
    /// This process's file, once it is open for writing.
    writer: Option<File>,
    /// The offset at which the last complete entry of that file ends.
    end: u64,
}

/// Values by integer key. The default journal stores nothing.
#[derive(Default)]
pub struct Journal {
    /// This process's file, and then those of other processes, which are read-only.
    files: Vec<PathBuf>,
    fingerprint: Fingerprint,
    state: Mutex<JournalState>,
}

impl Journal {
    /// Opens the journal of `stage` in `directory`, and deletes any with another fingerprint. The
    /// journals in the `shared` directories must have this fingerprint.
    pub(crate) fn open(
        directory: &Path,
        shared: &[PathBuf],
        stage: &str,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        let name = format!("{stage}.{}", fingerprint.as_str());
        let list_stale = |directory: &Path| -> Vec<PathBuf> {
            let is_stale = |file: &PathBuf| {
                file.file_stem().is_some_and(|stem| stem == stage) && !file.ends_with(&name)
            };
            list_journals(directory).filter(is_stale).collect()
        };
        if let Some(stale) = shared.iter().find(|directory| !list_stale(directory).is_empty()) {
            let directory = stale.parent().unwrap_or(stale).into();
            return Err(Error::StaleJournal { directory, stage: stage.into() });
        }
        for file in list_stale(directory) {
            fs::remove_file(&file).in_file(&file)?;
        }

        let mut files = vec![directory.join(&name)];
        files.extend(shared.iter().map(|directory| directory.join(&name)));
        let mut state = JournalState::default();
        for (file_index, path) in files.iter().enumerate().rev().filter(|(_, path)| path.exists()) {
            let end = index_entries(path, file_index, &mut state.entries).in_file(path)?;
            state.end = if file_index == 0 { end } else { 0 };
        }
        Ok(Self { files, fingerprint, state: Mutex::new(state) })
    }

    fn lock_state(&self) -> MutexGuard<'_, JournalState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The fingerprint of everything that the values depend on.
    pub fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// Whether it holds a value for `key`.
    pub fn has(&self, key: usize) -> bool {
        self.lock_state().entries.contains_key(&(key as u64))
    }

    /// The number of values in this process's file.
    pub(crate) fn count_local_entries(&self) -> usize {
        self.lock_state().entries.values().filter(|entry| entry.file_index == 0).count()
    }

    /// The value for `key`, if there is one.
    pub fn get<T: DeserializeOwned>(&self, key: usize) -> Result<Option<T>> {
        let Some(entry) = self.lock_state().entries.get(&(key as u64)).copied() else {
            return Ok(None);
        };
        let (path, mut bytes) = (&self.files[entry.file_index], vec![0; entry.length as usize]);
        let mut file = File::open(path).in_file(path)?;
        file.seek(SeekFrom::Start(entry.start))
            .and_then(|_| file.read_exact(&mut bytes))
            .in_file(path)?;
        if xxh3_64_with_seed(&bytes, key as u64) != entry.checksum {
            return Err(Error::CorruptJournal { path: path.clone(), key });
        }
        stored::decode(&bytes)
            .map(Some)
            .map_err(|source| Error::Encoding { path: path.clone(), source })
    }

    /// The value for `key`, which an earlier stage of this job must have stored.
    pub fn require<T: DeserializeOwned>(&self, key: usize) -> Result<T> {
        self.get(key)?.ok_or(Error::IncompleteJournal { key })
    }

    /// The value for `key`. If there is none, `compute` is called and its result stored.
    pub fn get_or<T: Serialize + DeserializeOwned, E: From<Error>>(
        &self,
        key: usize,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        match self.get(key)? {
            Some(value) => Ok(value),
            None => {
                let value = compute()?;
                self.put(key, &value)?;
                Ok(value)
            }
        }
    }

    /// Appends a value to this process's file, unless that already has `key`.
    pub fn put(&self, key: usize, value: &impl Serialize) -> Result<()> {
        let (Some(path), key) = (self.files.first(), key as u64) else { return Ok(()) };
        let mut bytes = vec![0; HEADER_BYTES];
        stored::encode(value, &mut bytes)
            .map_err(|source| Error::Encoding { path: path.clone(), source })?;
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        let (length, checksum) = (body.len() as u64, xxh3_64_with_seed(body, key));
        header.copy_from_slice([key, length, checksum].map(u64::to_le_bytes).as_flattened());

        let mut state = self.lock_state();
        if state.entries.get(&key).is_none_or(|entry| entry.file_index > 0) {
            let start = state.end + HEADER_BYTES as u64;
            state.append(path, &bytes).in_file(path)?;
            state.entries.insert(key, JournalEntry { file_index: 0, start, length, checksum });
        }
        Ok(())
    }
}

impl JournalState {
    fn append(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.writer {
            Some(file) => file,
            none => {
                path.parent().map(fs::create_dir_all).transpose()?;
                let file = File::options().create(true).write(true).truncate(false).open(path)?;
                file.set_len(self.end)?;
                none.insert(file)
            }
        };
        file.seek(SeekFrom::Start(self.end))?;
        file.write_all(bytes)?;
        self.end += bytes.len() as u64;
        Ok(())
    }
}

/// The journal files in `directory`, which need not exist.
pub(crate) fn list_journals(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Indexes a file's entries up to the first truncated or corrupt one, and returns the offset at
/// which they end. Only this process's file (`file_index` 0) can be repaired, so only its checksums
/// are verified here.
fn index_entries(
    path: &Path,
    file_index: usize,
    entries: &mut FxHashMap<u64, JournalEntry>,
) -> io::Result<u64> {
    let mut reader = BufReader::new(File::open(path)?);
    let (size, mut end, mut body) = (reader.get_ref().metadata()?.len(), 0, Vec::new());
    while end + HEADER_BYTES as u64 <= size {
        let mut header = [[0; 8]; 3];
        reader.read_exact(header.as_flattened_mut())?;
        let ([key, length, checksum], start) =
            (header.map(u64::from_le_bytes), end + HEADER_BYTES as u64);
        if length > size - start {
            break;
        }
        if file_index == 0 {
            body.resize(length as usize, 0);
            reader.read_exact(&mut body)?;
            if xxh3_64_with_seed(&body, key) != checksum {
                break;
            }
        } else {
            reader.seek_relative(length as i64)?;
        }
        entries.insert(key, JournalEntry { file_index, start, length, checksum });
        end = start + length;
    }
    Ok(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncated_or_corrupt_entries_are_recomputed() {
        let directory = tempfile::tempdir().unwrap();
        let open = || Journal::open(directory.path(), &[], "fit", Fingerprint::new(1)).unwrap();
        let fill = |journal: &Journal| {
            [0, 1, 2].map(|key| journal.get_or(key, || Ok::<_, Error>(vec![key; 5])).unwrap())
        };
        let (expected, path) = (fill(&open()), open().files[0].clone());
        let intact = fs::read(&path).unwrap();
        for offset in 0..intact.len() {
            let mut corrupted = intact.clone();
            corrupted[offset] ^= 0x41;
            for bytes in [&intact[..offset], &corrupted] {
                fs::write(&path, bytes).unwrap();
                let journal = open();
                assert_eq!(journal.count_local_entries(), 3 * offset / intact.len());
                assert_eq!(fill(&journal), expected);
                assert_eq!(fs::read(&path).unwrap(), intact);
            }
        }
    }

    #[test]
    fn stale_journals_are_deleted_if_local_and_rejected_if_shared() {
        let [local, remote] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let open = |directory: &Path, shared: &[PathBuf], input| {
            Journal::open(directory, shared, "fit", Fingerprint::new(input))
        };
        open(remote.path(), &[], 1).unwrap().put(7, &"done").unwrap();
        let shared = [remote.path().into()];
        assert_eq!(open(local.path(), &shared, 1).unwrap().require::<String>(7).unwrap(), "done");
        assert!(open(local.path(), &shared, 2).is_err());
        assert!(!open(remote.path(), &[], 2).unwrap().has(7));
        assert!(!open(remote.path(), &[], 1).unwrap().has(7));
    }
}
