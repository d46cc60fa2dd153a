//! LDstore 2's `.bcor`, version 1.1: a header, the variants, and the strict upper triangle row by
//! row as fixed-point integers.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use locuskit_core_types::{Chrom, Variant};
use ndarray::Array2;

use super::{UncheckedMatrix, check_size};
use crate::input::binary::{ByteCursor, decode_little_endian};
use crate::input::read_up_to;
use crate::{ErrorKind, InFile, Result};

const MAGIC: &[u8] = b"bcor1.1";
const HEADER_BYTES: usize = 32;
/// The bytes of one correlation, for each value of the header's compression field.
const VALUE_WIDTHS: [usize; 4] = [2, 4, 8, 1];
/// The value of r + 1 that marks a missing correlation.
const MISSING: f64 = 3.25;

struct BcorHeader {
    variant_count: usize,
    value_width: usize,
    /// The offset of the correlations in the file.
    values_offset: u64,
}

impl BcorHeader {
    fn read(reader: &mut impl Read) -> io::Result<Self> {
        let bytes = read_up_to(reader, HEADER_BYTES)?;
        let mut cursor = ByteCursor(&bytes);
        if cursor.take(MAGIC.len())? != MAGIC {
            let message = "only version 1.1 of .bcor, which LDstore 2 writes, is supported";
            return Err(ErrorKind::UnsupportedFormat(message.into()).into());
        }
        // The file's size and the number of samples.
        cursor.take(12)?;
        let (variant_count, compression) = (cursor.u32()? as usize, cursor.uint(1)?);
        let Some(&value_width) = VALUE_WIDTHS.get(compression as usize) else {
            let message = format!("the .bcor compression code is {compression}; expected 0 to 3");
            return Err(ErrorKind::Corrupt(message).into());
        };
        Ok(Self { variant_count, value_width, values_offset: cursor.uint(8)? })
    }

    /// Reads the block that follows the header. The second allele of each variant is its `alt`.
    fn read_variants(&self, reader: &mut impl Read) -> io::Result<Vec<Variant>> {
        let mut bytes = Vec::new();
        let length = self.values_offset.saturating_sub(HEADER_BYTES as u64);
        reader.take(length).read_to_end(&mut bytes)?;
        let mut cursor = ByteCursor(&bytes);
        let take_text = |cursor: &mut ByteCursor<'_>, width| -> io::Result<String> {
            let length = cursor.uint(width)? as usize;
            Ok(String::from_utf8_lossy(cursor.take(length)?).into_owned())
        };
        let mut variants = Vec::new();
        for _ in 0..self.variant_count {
            // The record's length and its index.
            cursor.take(8)?;
            let (id, pos) = (take_text(&mut cursor, 2)?, cursor.u32()?);
            let chrom = Chrom::new(&take_text(&mut cursor, 2)?);
            let (first, second) = (take_text(&mut cursor, 4)?, take_text(&mut cursor, 4)?);
            variants.push(Variant::new(&id, chrom, pos, &first, &second));
        }
        Ok(variants)
    }
}

fn open(path: &Path) -> Result<(BufReader<File>, BcorHeader, Vec<Variant>)> {
    let mut reader = BufReader::new(File::open(path).in_file(path)?);
    let header = BcorHeader::read(&mut reader).in_file(path)?;
    check_size(header.variant_count, path)?;
    let variants = header.read_variants(&mut reader).in_file(path)?;
    Ok((reader, header, variants))
}

pub(super) fn read_variants(path: &Path) -> Result<Vec<Variant>> {
    Ok(open(path)?.2)
}

pub(super) fn read(path: &Path) -> Result<UncheckedMatrix> {
    let (mut reader, BcorHeader { variant_count, value_width, values_offset }, variants) =
        open(path)?;
    let value_bytes = (variant_count * (variant_count - 1) / 2 * value_width) as u64;
    let (size, expected) =
        (path.metadata().in_file(path)?.len(), values_offset.saturating_add(value_bytes));
    if size < expected {
        let message = format!("the file has {size} bytes, but its header implies {expected}");
        return Err(io::Error::from(ErrorKind::Truncated(message))).in_file(path);
    }
    reader.seek(SeekFrom::Start(values_offset)).in_file(path)?;
    let unit = 2_f64.powi(2 - 8 * value_width as i32);
    let (mut r, mut bytes) = (Array2::eye(variant_count), Vec::new());
    for i in 0..variant_count {
        bytes.resize((variant_count - 1 - i) * value_width, 0);
        reader.read_exact(&mut bytes).in_file(path)?;
        for (j, value) in (i + 1..).zip(bytes.chunks_exact(value_width)) {
            let shifted = decode_little_endian(value) as f64 * unit;
            r[[i, j]] = if shifted == MISSING { f32::NAN } else { (shifted - 1.0) as f32 };
            r[[j, i]] = r[[i, j]];
        }
    }
    Ok(UncheckedMatrix { variants: Some(variants), r, format: "LDstore .bcor".into() })
}
