//! A temporary store, so that a large input is decoded once and then loaded one window at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use locuskit_core_types::stored;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{ErrorKind, InFile, Result};

/// A spool that holds less than this never touches the disk.
const BUFFER_BYTES: usize = 4 << 20;
/// Inputs are spooled in windows of 2^`WINDOW_BITS` bases.
pub(crate) const WINDOW_BITS: u32 = 19;

/// The location of a value in a [`Spool`].
#[derive(Clone, Copy, Debug)]
pub struct ByteRange {
    start: u64,
    length: usize,
}

/// Values in an unlinked temporary file, which the operating system removes when the process exits.
#[derive(Debug)]
pub struct Spool {
    directory: PathBuf,
    state: Mutex<SpoolState>,
}

#[derive(Debug, Default)]
struct SpoolState {
    file: Option<File>,
    written: u64,
    /// The bytes not yet written to the file.
    buffer: Vec<u8>,
}

impl Spool {
    /// An empty spool, whose file will be in `directory`.
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), state: Mutex::default() }
    }

    /// Stores a value.
    pub fn put(&self, value: &impl Serialize) -> Result<ByteRange> {
        let mut bytes = Vec::new();
        stored::encode(value, &mut bytes).map_err(ErrorKind::Stored).in_file(&self.directory)?;
        self.put_bytes(&bytes)
    }

    /// Stores bytes as they are.
    pub fn put_bytes(&self, bytes: &[u8]) -> Result<ByteRange> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.append(bytes, &self.directory).in_file(&self.directory)
    }

    /// The bytes that were stored at `range`.
    pub fn get_bytes(&self, range: ByteRange) -> Result<Vec<u8>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.read(range).in_file(&self.directory)
    }

    /// The value that was stored at `range`.
    pub fn get<T: DeserializeOwned>(&self, range: ByteRange) -> Result<T> {
        stored::decode(&self.get_bytes(range)?).map_err(ErrorKind::Stored).in_file(&self.directory)
    }
}

impl SpoolState {
    fn append(&mut self, bytes: &[u8], directory: &Path) -> io::Result<ByteRange> {
        let range =
            ByteRange { start: self.written + self.buffer.len() as u64, length: bytes.len() };
        if self.buffer.len() + bytes.len() <= BUFFER_BYTES {
            self.buffer.extend_from_slice(bytes);
            return Ok(range);
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(directory)?),
        };
        file.seek(SeekFrom::Start(self.written))?;
        file.write_all(&self.buffer)?;
        file.write_all(bytes)?;
        self.written = range.start + bytes.len() as u64;
        self.buffer.clear();
        Ok(range)
    }

    fn read(&mut self, ByteRange { start, length }: ByteRange) -> io::Result<Vec<u8>> {
        let Some(file) = self.file.as_mut().filter(|_| start < self.written) else {
            return Ok(self.buffer[(start - self.written) as usize..][..length].into());
        };
        let mut bytes = vec![0; length];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_round_trip_through_file_and_buffer() {
        let directory = tempfile::tempdir().unwrap();
        let spool = Spool::new(directory.path());
        let values = ["a", "b", "c", "d"].map(|letter| letter.repeat(BUFFER_BYTES * 2 / 5));
        let ranges = values.each_ref().map(|value| spool.put(value).unwrap());
        assert!(ranges.map(|range| spool.get::<String>(range).unwrap()) == values);
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}
