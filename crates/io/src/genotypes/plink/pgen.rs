//! The header of a PLINK 2 `.pgen` file, which gives each record's offset and type.

use std::io;
use std::path::{Path, PathBuf};

use super::record::{PgenDecoder, is_difference};
use super::text::SelectedSites;
use crate::genotypes::{DecodedGenotypes, Drain};
use crate::input::binary::{
    ByteCursor, RandomAccessFile, decode_little_endian, truncated_record_error,
};
use crate::{ErrorKind, InFile, Result};

const FIXED_BYTES: u64 = 12;
const BLOCK_VARIANTS: u64 = 1 << 16;

pub(super) struct PgenHeader {
    /// The `.pgen` file, or the `.pgi` file that holds the header instead.
    path: PathBuf,
    mode: u8,
    n_variants: u64,
    n_samples: u64,
    /// The widths of the header's arrays.
    control: u8,
}

#[derive(Clone, Copy)]
struct RecordLocation {
    kind: u8,
    start: u64,
    length: u64,
}

impl PgenHeader {
    pub(super) fn read(path: &Path, mode: u8, n_samples: usize) -> Result<Self> {
        let is_external = matches!(mode, 0x20 | 0x21);
        let path = if is_external { path.with_added_extension("pgi") } else { path.into() };
        let parse = || {
            let mut file = RandomAccessFile::open(&path)?;
            let mut bytes = ByteCursor(&file.read_at(0, FIXED_BYTES)?[3..]);
            let (n_variants, found, control) = (bytes.uint(4)?, bytes.uint(4)?, bytes.u8()?);
            if !matches!(mode, 2..=4 | 0x10 | 0x11 | 0x20 | 0x21) || control & 8 != 0 {
                return Err(io::Error::from(ErrorKind::Corrupt(
                    "the header is corrupt, or from a later version of the format".into(),
                )));
            }
            if found != n_samples as u64 {
                return Err(io::Error::from(ErrorKind::FileMismatch(format!(
                    "has {found} samples, but its .psam file has {n_samples}"
                ))));
            }
            Ok(Self { path: path.clone(), mode, n_variants, n_samples: found, control })
        };
        parse().in_file(&path)
    }

    /// Whether no REF allele is marked provisional.
    pub(super) fn declares_reference(&self) -> bool {
        self.control >> 6 == 1
    }

    /// The bytes of the flags that mark provisional REF alleles among `n_variants` variants.
    fn flag_bytes(&self, n_variants: u64) -> u64 {
        if self.control >> 6 == 3 { n_variants.div_ceil(8) } else { 0 }
    }

    /// The records of one block of variants.
    fn read_block_index(
        &self,
        file: &mut RandomAccessFile,
        block: u64,
    ) -> io::Result<Vec<RecordLocation>> {
        let first = block * BLOCK_VARIANTS;
        let count = BLOCK_VARIANTS.min(self.n_variants - first);
        if let 2..=4 = self.mode {
            let (kind, sample_bytes) = [(0, 0), (0x40, 2), (0xc0, 4)][usize::from(self.mode - 2)];
            let length = self.n_samples.div_ceil(4) + sample_bytes * self.n_samples;
            let base = FIXED_BYTES + self.flag_bytes(self.n_variants);
            let record = |index: u64| RecordLocation { kind, start: base + index * length, length };
            return Ok((first..first + count).map(record).collect());
        }
        let kinds_per_byte = if self.control & 4 == 0 { 2 } else { 1 };
        let length_width = u64::from(self.control & 3) + 1;
        let widths = length_width + u64::from(self.control >> 4 & 3);
        let preceding_bytes = first / kinds_per_byte + first * widths + self.flag_bytes(first);
        let tables = FIXED_BYTES + 8 * self.n_variants.div_ceil(BLOCK_VARIANTS) + preceding_bytes;
        let mut start = decode_little_endian(file.read_at(FIXED_BYTES + 8 * block, 8)?);
        let kind_bytes = count.div_ceil(kinds_per_byte);
        let (kinds, lengths) =
            file.read_at(tables, kind_bytes + count * length_width)?.split_at(kind_bytes as usize);
        let records = lengths.chunks(length_width as usize).enumerate().map(|(index, length)| {
            let kind = if kinds_per_byte == 1 {
                kinds[index]
            } else {
                kinds[index / 2] >> (index % 2 * 4) & 15
            };
            let record = RecordLocation { kind, start, length: decode_little_endian(length) };
            start = start.saturating_add(record.length);
            record
        });
        Ok(records.collect())
    }

    pub(super) fn read_records(
        &self,
        file: &mut RandomAccessFile,
        sites: &SelectedSites,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> io::Result<()> {
        if sites.count != self.n_variants {
            let (found, pvar_count) = (self.n_variants, sites.count);
            return Err(io::Error::from(ErrorKind::FileMismatch(format!(
                "has {found} variants, but its .pvar file has {pvar_count}"
            ))));
        }
        let mut header_file = RandomAccessFile::open(&self.path)?;
        if let Some(last) = self.n_variants.checked_sub(1) {
            let records = self.read_block_index(&mut header_file, last / BLOCK_VARIANTS)?;
            if records
                .last()
                .is_some_and(|last| last.start.saturating_add(last.length) > file.length)
            {
                return Err(truncated_record_error());
            }
        }
        let mut decoder = PgenDecoder::new(table.matrix.n_samples());
        for sites in sites.selected.chunk_by(|a, b| a.0 / BLOCK_VARIANTS == b.0 / BLOCK_VARIANTS) {
            let records = self.read_block_index(&mut header_file, sites[0].0 / BLOCK_VARIANTS)?;
            let mut unread = 0;
            for (index, site) in sites {
                let index = (index % BLOCK_VARIANTS) as usize;
                let mut decode = || {
                    // A record may be a difference from one that was not selected.
                    let base = (unread..=index)
                        .rfind(|&candidate| !is_difference(records[candidate].kind));
                    if base.is_none() && unread == 0 {
                        return Err(io::Error::from(ErrorKind::Corrupt(
                            "the record is LD-compressed, but no base record precedes it".into(),
                        )));
                    }
                    if let Some(RecordLocation { kind, start, length }) = base
                        .filter(|&candidate| candidate < index)
                        .map(|candidate| records[candidate])
                    {
                        decoder.read_calls(kind, &mut ByteCursor(file.read_at(start, length)?))?;
                    }
                    let RecordLocation { kind, start, length } = records[index];
                    decoder.push(site, kind, ByteCursor(file.read_at(start, length)?), table)
                };
                decode().map_err(|cause| site.add_location(cause))?;
                drain(table)?;
                unread = index + 1;
            }
        }
        Ok(())
    }
}
