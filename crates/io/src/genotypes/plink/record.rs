//! One record of a `.pgen` file: calls, then tracks for multiallelic calls, phase and dosage
//! (PLINK 2 file format specification, "Variant records").

use std::io;

use locuskit_core_types::{DOSAGE_UNIT, GenotypeRow, MISSING_CALL, MISSING_DOSAGE};

use super::clear_padding;
use crate::genotypes::DecodedGenotypes;
use crate::genotypes::decoded::SiteFields;
use crate::input::binary::ByteCursor;
use crate::{DropReason, ErrorKind};

const HAS_MULTIALLELIC_TRACK: u8 = 0x08;
const HAS_PHASE: u8 = 0x10;
const DOSAGE_TRACKS: u8 = 0x60;
const HAS_PHASED_DOSAGE: u8 = 0x80;

/// Whether a record of this type lists its differences from the last that does not.
pub(super) fn is_difference(kind: u8) -> bool {
    kind & 6 == 2
}

fn corrupt_record_error() -> io::Error {
    io::Error::from(ErrorKind::Corrupt("the record is corrupt".into()))
}

/// Element `index` of a packed array whose elements have 1, 2, 4, 8 or 16 bits.
#[inline]
fn get_element(array: &[u8], index: usize, bits: usize) -> usize {
    match bits {
        0 => 0,
        16 => u16::from_le_bytes([array[2 * index], array[2 * index + 1]]).into(),
        _ => usize::from(array[index * bits / 8]) >> (index * bits % 8) & ((1 << bits) - 1),
    }
}

fn take_packed_array<'a>(
    bytes: &mut ByteCursor<'a>,
    length: usize,
    bits: usize,
) -> io::Result<&'a [u8]> {
    bytes.take((length * bits).div_ceil(8))
}

/// The bits of an element that holds any of `n_values` values.
fn get_element_bits(n_values: usize) -> usize {
    [0, 1, 2, 4, 8].into_iter().find(|bits| n_values <= 1 << bits).unwrap_or(16)
}

#[inline]
fn read_varint(bytes: &mut ByteCursor) -> io::Result<usize> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = bytes.u8()?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(corrupt_record_error())
}

/// Reads a list of samples, each with a value of `bits` bits. The samples come in groups of 64:
/// the first of each group in full, and the others as steps from it.
#[inline]
fn read_difflist(
    bytes: &mut ByteCursor,
    n_samples: usize,
    bits: usize,
    mut visit: impl FnMut(usize, usize),
) -> io::Result<()> {
    let length = read_varint(bytes)?;
    if length == 0 {
        return Ok(());
    }
    let (n_groups, width) = (length.div_ceil(64), n_samples.ilog2() as usize / 8 + 1);
    let mut group_starts = ByteCursor(bytes.take(n_groups * width)?);
    bytes.take(n_groups - 1)?;
    let values = take_packed_array(bytes, length, bits)?;
    let mut sample = 0;
    for index in 0..length {
        sample = if index % 64 == 0 {
            group_starts.uint(width)? as usize
        } else {
            sample + read_varint(bytes)?
        };
        if sample >= n_samples {
            return Err(corrupt_record_error());
        }
        visit(sample, get_element(values, index, bits));
    }
    Ok(())
}

pub(super) struct PgenDecoder {
    n_samples: usize,
    /// The count of all ALT alleles together, four calls a byte.
    calls: Vec<u8>,
    /// The calls of the last record that was not a difference.
    base: Vec<u8>,
    /// The samples whose alleles are not just REF and the first ALT, with those alleles.
    patches: Vec<(usize, [usize; 2])>,
    dosages: Vec<u16>,
}

impl PgenDecoder {
    pub(super) fn new(n_samples: usize) -> Self {
        let calls = vec![0; n_samples.div_ceil(4)];
        Self {
            n_samples,
            base: calls.clone(),
            calls,
            patches: Vec::new(),
            dosages: vec![0; n_samples],
        }
    }

    /// Adds a record's variants to `table`.
    pub(super) fn push(
        &mut self,
        site: &SiteFields,
        kind: u8,
        mut bytes: ByteCursor,
        table: &mut DecodedGenotypes,
    ) -> io::Result<()> {
        let (n_alts, has_dosages) = (site.n_alts(), kind & DOSAGE_TRACKS != 0);
        self.read_calls(kind, &mut bytes)?;
        self.patches.clear();
        if kind & HAS_MULTIALLELIC_TRACK != 0 {
            self.read_patches(&mut bytes, n_alts)?;
        }
        if has_dosages && n_alts == 1 {
            if kind & HAS_PHASE != 0 {
                self.skip_phase(&mut bytes)?;
            }
            self.read_dosages(kind, &mut bytes)?;
        }
        let is_all_read = match has_dosages {
            true => n_alts == 1 && kind & HAS_PHASED_DOSAGE == 0,
            false => kind & HAS_PHASE == 0,
        };
        if is_all_read && !bytes.0.is_empty() {
            return Err(corrupt_record_error());
        }
        table.push_site(site, self, |decoder, allele| {
            Ok(match (n_alts, has_dosages) {
                (1, false) => Ok(GenotypeRow::Calls(&decoder.calls)),
                (1, true) => Ok(GenotypeRow::Dosages(&decoder.dosages)),
                (_, false) => Ok(GenotypeRow::Dosages(decoder.count_allele(allele))),
                (_, true) => Err(DropReason::MultiallelicDosages),
            })
        })
    }

    /// Reads the main track.
    pub(super) fn read_calls(&mut self, kind: u8, bytes: &mut ByteCursor) -> io::Result<()> {
        let (calls, encoding) = (&mut self.calls, kind & 7);
        match encoding {
            0 => calls.copy_from_slice(take_packed_array(bytes, self.n_samples, 2)?),
            1 => {
                // A bit for each sample chooses between the two commonest calls.
                let pair = bytes.u8()?;
                if !matches!(pair, 1 | 2 | 3 | 5 | 6 | 9) {
                    return Err(corrupt_record_error());
                }
                let bits = take_packed_array(bytes, self.n_samples, 1)?;
                for (index, byte) in calls.iter_mut().enumerate() {
                    let nibble = get_element(bits, index, 4) as u8;
                    let spread = (nibble | nibble << 2) & 0x33;
                    *byte = (pair >> 2) * 0x55 + (pair & 3) * ((spread | spread << 1) & 0x55);
                }
            }
            2 | 3 => calls.copy_from_slice(&self.base),
            5 => return Err(corrupt_record_error()),
            _ => calls.fill((encoding - 4) * 0x55),
        }
        if encoding != 0 {
            read_difflist(bytes, self.n_samples, 2, |sample, call| {
                let (byte, shift) = (&mut calls[sample / 4], sample % 4 * 2);
                *byte = *byte & !(3 << shift) | (call as u8) << shift;
            })?;
        }
        if encoding == 3 {
            // Calls 0 and 2 are swapped.
            for byte in calls.iter_mut() {
                *byte ^= !*byte << 1 & 0xaa;
            }
        }
        clear_padding(calls, self.n_samples);
        if !is_difference(kind) {
            self.base.copy_from_slice(calls);
        }
        Ok(())
    }

    fn find_samples_with_call(&self, call: usize) -> impl Iterator<Item = usize> {
        (0..self.n_samples).filter(move |&sample| get_element(&self.calls, sample, 2) == call)
    }

    /// Reads which samples with one ALT allele, and then with two, have other than the first.
    fn read_patches(&mut self, bytes: &mut ByteCursor, n_alts: usize) -> io::Result<()> {
        if n_alts == 1 {
            return Err(io::Error::from(ErrorKind::FileMismatch(
                "the record has more alleles than the .pvar file lists".into(),
            )));
        }
        let encodings = bytes.u8()?;
        for (call, encoding) in [(1, encodings & 15), (2, encodings >> 4)] {
            let mut samples = Vec::new();
            match encoding {
                0 => {
                    let flags =
                        take_packed_array(bytes, self.find_samples_with_call(call).count(), 1)?;
                    let candidates = self.find_samples_with_call(call).enumerate();
                    samples.extend(
                        candidates
                            .filter(|(rank, _)| get_element(flags, *rank, 1) == 1)
                            .map(|c| c.1),
                    );
                }
                1 => read_difflist(bytes, self.n_samples, 0, |sample, _| samples.push(sample))?,
                15 => continue,
                _ => return Err(corrupt_record_error()),
            }
            let (per_sample, bits) = match (call, n_alts) {
                (1, _) => (1, get_element_bits(n_alts - 1)),
                (_, 2) => (1, 1),
                _ => (2, get_element_bits(n_alts)),
            };
            let values = take_packed_array(bytes, samples.len() * per_sample, bits)?;
            for (index, sample) in samples.into_iter().enumerate() {
                let value = |offset| get_element(values, index * per_sample + offset, bits);
                let alleles = match (call, n_alts) {
                    (1, _) => [0, value(0) + 2],
                    (_, 2) => [value(0) + 1, 2],
                    _ => [value(0) + 1, value(1) + 1],
                };
                if alleles.iter().any(|&allele| allele > n_alts) {
                    return Err(corrupt_record_error());
                }
                self.patches.push((sample, alleles));
            }
        }
        Ok(())
    }

    /// Each sample's count of one ALT allele, from the calls.
    fn count_allele(&mut self, allele: usize) -> &[u16] {
        let unit = if allele == 1 { DOSAGE_UNIT } else { 0 };
        for (sample, dosage) in self.dosages.iter_mut().enumerate() {
            let call = get_element(&self.calls, sample, 2) as u8;
            *dosage = if call == MISSING_CALL { MISSING_DOSAGE } else { u16::from(call) * unit };
        }
        for (sample, alleles) in &self.patches {
            let copies = alleles.iter().filter(|&&found| found == allele).count();
            self.dosages[*sample] = copies as u16 * DOSAGE_UNIT;
        }
        &self.dosages
    }

    /// The track has a flag and a bit for each heterozygous call. If the flag is set, those bits
    /// say which calls are phased, and the phases follow.
    fn skip_phase(&self, bytes: &mut ByteCursor) -> io::Result<()> {
        let bits = take_packed_array(bytes, 1 + self.find_samples_with_call(1).count(), 1)?;
        if bits[0] & 1 == 1 {
            let n_phased = bits.iter().map(|byte| byte.count_ones() as usize).sum::<usize>() - 1;
            take_packed_array(bytes, n_phased, 1)?;
        }
        Ok(())
    }

    /// A sample without a dosage keeps its call.
    fn read_dosages(&mut self, kind: u8, bytes: &mut ByteCursor) -> io::Result<()> {
        let mut samples = Vec::new();
        match kind & DOSAGE_TRACKS {
            0x20 => read_difflist(bytes, self.n_samples, 0, |sample, _| samples.push(sample))?,
            0x40 => samples.extend(0..self.n_samples),
            _ => {
                let flags = take_packed_array(bytes, self.n_samples, 1)?;
                samples.extend(
                    (0..self.n_samples).filter(|&sample| get_element(flags, sample, 1) == 1),
                );
            }
        }
        let values = take_packed_array(bytes, samples.len(), 16)?;
        self.count_allele(1);
        for (index, sample) in samples.into_iter().enumerate() {
            let dosage = get_element(values, index, 16) as u16;
            if dosage > 2 * DOSAGE_UNIT && dosage != MISSING_DOSAGE {
                return Err(corrupt_record_error());
            }
            self.dosages[sample] = dosage;
        }
        Ok(())
    }
}
