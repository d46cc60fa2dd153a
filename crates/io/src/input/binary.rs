//! Little-endian fields of binary records, with every length checked.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::ErrorKind;

/// A cursor over the unread bytes of a record.
#[derive(Clone, Copy)]
pub(crate) struct ByteCursor<'a>(pub &'a [u8]);

impl<'a> ByteCursor<'a> {
    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(truncated_record_error)
    }

    /// An unsigned integer of up to eight bytes.
    #[inline]
    pub(crate) fn uint(&mut self, width: usize) -> io::Result<u64> {
        Ok(decode_little_endian(self.take(width)?))
    }

    #[inline]
    #[cfg(feature = "genotypes")]
    pub(crate) fn u8(&mut self) -> io::Result<u8> {
        self.0.split_off_first().copied().ok_or_else(truncated_record_error)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> io::Result<u32> {
        Ok(self.uint(4)? as u32)
    }
}

#[inline]
pub(crate) fn decode_little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Exactly `length` bytes. Allocation follows the bytes read, so a corrupt `length` is harmless.
#[cfg(feature = "genotypes")]
pub(crate) fn read_bytes(file: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    let found = file.take(length as u64).read_to_end(&mut bytes)?;
    if found == length { Ok(bytes) } else { Err(truncated_record_error()) }
}

/// An unsigned integer of up to eight bytes.
#[cfg(feature = "genotypes")]
pub(crate) fn read_uint(file: &mut impl Read, width: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    match file.read_exact(&mut bytes[..width]) {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(truncated_record_error()),
        result => result.map(|()| u64::from_le_bytes(bytes)),
    }
}

/// A file that is read by offset, with buffering for sequential reads.
pub(crate) struct RandomAccessFile {
    file: BufReader<File>,
    pub length: u64,
    position: u64,
    bytes: Vec<u8>,
}

impl RandomAccessFile {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Self { file: BufReader::new(file), length, position: 0, bytes: Vec::new() })
    }

    pub(crate) fn read_at(&mut self, start: u64, length: u64) -> io::Result<&[u8]> {
        if start > self.length || length > self.length - start {
            return Err(truncated_record_error());
        }
        self.file.seek_relative(start as i64 - self.position as i64)?;
        self.bytes.resize(length as usize, 0);
        self.file.read_exact(&mut self.bytes)?;
        self.position = start + length;
        Ok(&self.bytes)
    }
}

#[cold]
pub(crate) fn truncated_record_error() -> io::Error {
    io::Error::from(ErrorKind::Truncated(
        "a record is shorter than its declared length, which may be corrupt".into(),
    ))
}
