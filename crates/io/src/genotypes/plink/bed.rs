//! PLINK 1 `.bed` files: three bytes, then two bits a call.

use std::io;

use locuskit_core_types::GenotypeRow;

use super::clear_padding;
use super::text::SelectedSites;
use crate::genotypes::{DecodedGenotypes, Drain};
use crate::input::binary::RandomAccessFile;
use crate::{DropReason, ErrorKind};

const HEADER_BYTES: u64 = 3;

pub(super) fn read(
    file: &mut RandomAccessFile,
    sites: &SelectedSites,
    table: &mut DecodedGenotypes,
    drain: Drain<'_>,
) -> io::Result<()> {
    let n_samples = table.matrix.n_samples();
    let width = n_samples.div_ceil(4) as u64;
    let expected = HEADER_BYTES + width * sites.count;
    if file.length != expected {
        return Err(io::Error::from(ErrorKind::FileMismatch(format!(
            "the file has {} bytes, but {} variants of {n_samples} samples need {expected}; \
             it is truncated, or the .bim or .fam file is from another set",
            file.length, sites.count
        ))));
    }
    let mut packed = Vec::new();
    for (index, site) in &sites.selected {
        packed.clear();
        packed.extend(
            file.read_at(HEADER_BYTES + index * width, width)?
                .iter()
                .map(|&byte| recode_calls(byte)),
        );
        clear_padding(&mut packed, n_samples);
        table.push_site(site, &mut packed, |packed, _| {
            io::Result::Ok(match site.n_alts() {
                1 => Ok(GenotypeRow::Calls(packed)),
                _ => Err(DropReason::MultiallelicBed),
            })
        })?;
        drain(table)?;
    }
    Ok(())
}

/// Four codes at once: 0 (two A1) becomes 2, 1 (missing) 3, 2 (one A1) 1, and 3 (no A1) 0.
#[inline]
fn recode_calls(byte: u8) -> u8 {
    !byte & 0xaa | (byte ^ byte >> 1) & 0x55
}
