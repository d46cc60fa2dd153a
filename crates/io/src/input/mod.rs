//! Files as streams of bytes or lines, whatever their compression.
//!
//! Compression is detected from the magic bytes, never the name. A compressed file that is
//! truncated or fails its checksum is an error, and so is a bgzip file without its end marker.

pub(crate) mod bgzf;
pub(crate) mod binary;
pub(crate) mod fields;
pub(crate) mod index;
mod lines;
mod pipes;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

pub use lines::{Line, LineBlock, LineReader, MAX_LINE_BYTES};
pub use pipes::BufferedPipes;

use crate::{ErrorKind, InFile, Result};

const BUFFER_BYTES: usize = 128 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

type ByteStream = Box<dyn Read + Send>;

/// The contents of a plain, gzip, bgzip or zstd file, without any UTF-8 byte-order mark.
pub fn open(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, open_stream(path)?)))
}

/// Up to `length` bytes from the start of what [`open`] gives: enough to detect a file's format.
pub fn read_prefix(path: &Path, length: usize) -> Result<Vec<u8>> {
    read_up_to(&mut open_stream(path)?, length).in_file(path)
}

fn open_stream(path: &Path) -> Result<ByteStream> {
    match pipes::PipeCopy::open(path) {
        Some(copy) => decompress(copy),
        None => File::open(path).and_then(decompress),
    }
    .in_file(path)
}

/// Reads without seeking, so that a pipe works too.
fn decompress(mut raw: impl Read + Send + 'static) -> io::Result<ByteStream> {
    let magic = read_up_to(&mut raw, bgzf::HEADER_BYTES)?;
    let raw = Cursor::new(magic.clone()).chain(raw);
    let buffered = |raw| BufReader::with_capacity(BUFFER_BYTES, raw);
    let mut contents: ByteStream = match magic[..] {
        _ if bgzf::is_header(&magic) => Box::new(bgzf::BgzfReader::new(buffered(raw))),
        [0x1f, 0x8b, ..] => {
            Box::new(LabelledDecoder("gzip", flate2::bufread::MultiGzDecoder::new(buffered(raw))))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(LabelledDecoder("zstd", zstd::Decoder::with_buffer(buffered(raw))?))
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            return Err(io::Error::from(ErrorKind::UnsupportedFormat(
                "bzip2 and xz are not supported; decompress the file, or use gzip or zstd".into(),
            )));
        }
        _ => Box::new(raw),
    };
    let mut start = read_up_to(&mut contents, BYTE_ORDER_MARK.len())?;
    if start == BYTE_ORDER_MARK {
        start.clear();
    }
    Ok(Box::new(Cursor::new(start).chain(contents)))
}

/// Whether a file starts with Parquet's magic bytes, and not with the chromosome `PAR1`.
pub(crate) fn is_parquet_start(prefix: &[u8]) -> bool {
    let rest = prefix.strip_prefix(b"PAR1");
    rest.is_some_and(|rest| rest.first().is_none_or(|byte| !b"\t :_".contains(byte)))
}

/// Up to `length` bytes. Allocation follows the bytes read, not `length`.
pub(crate) fn read_up_to(reader: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A decoder whose errors name the compression format.
struct LabelledDecoder<R>(&'static str, R);

impl<R: Read> Read for LabelledDecoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self(format, reader) = self;
        reader.read(out).map_err(|cause| match cause.kind() {
            io::ErrorKind::Interrupted => cause,
            _ => ErrorKind::Decompression { format, cause }.into(),
        })
    }
}

#[cfg(test)]
mod tests;
