//! Reading a pipe more than once, as detecting its format requires.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{InFile, Result};

/// The copy of each pipe that a [`BufferedPipes`] holds.
static COPIES: Mutex<BTreeMap<PathBuf, Arc<Mutex<File>>>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Pipes that were copied to unlinked temporary files. Until this value is dropped, every reader of
/// text that opens one of their paths reads the copy from its start.
#[derive(Debug)]
#[must_use]
pub struct BufferedPipes(Vec<PathBuf>);

impl BufferedPipes {
    /// Reads to its end each of `paths` that exists and is neither a file nor a directory.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut pipes = Self(Vec::new());
        for path in paths {
            let is_pipe = path.metadata().is_ok_and(|kind| !kind.is_file() && !kind.is_dir());
            if is_pipe && !pipes.0.contains(path) {
                let mut copy = tempfile::tempfile().in_file(&std::env::temp_dir())?;
                File::open(path)
                    .and_then(|mut pipe| io::copy(&mut pipe, &mut copy))
                    .in_file(path)?;
                lock(&COPIES).insert(path.clone(), Arc::new(Mutex::new(copy)));
                pipes.0.push(path.clone());
            }
        }
        Ok(pipes)
    }
}

impl Drop for BufferedPipes {
    fn drop(&mut self) {
        lock(&COPIES).retain(|path, _| !self.0.contains(path));
    }
}

/// A reader of a pipe's copy, with an offset of its own.
pub(super) struct PipeCopy {
    file: Arc<Mutex<File>>,
    offset: u64,
}

impl PipeCopy {
    /// `None` unless a [`BufferedPipes`] holds `path`.
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self { file: lock(&COPIES).get(path)?.clone(), offset: 0 })
    }
}

impl Read for PipeCopy {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.offset))?;
        let length = file.read(out)?;
        self.offset += length as u64;
        Ok(length)
    }
}
