//! How a sample's call (GT) and dosage (DS) become one value, in VCF and BCF alike.

use locuskit_core_types::{DOSAGE_UNIT, GenotypeRow, MISSING_DOSAGE};

use super::decoded::DecodedRow;
use crate::DropReason;

/// Imputation programs round, so a dosage may lie this far outside 0 to 2.
const DOSAGE_TOLERANCE: f32 = 0.01;

/// A dosage from 0 to 2, as it is stored.
#[inline]
pub(super) fn quantise_dosage(dosage: f32) -> u16 {
    (dosage.clamp(0.0, 2.0) * f32::from(DOSAGE_UNIT) + 0.5) as u16
}

/// One sample's alleles, as far as one ALT allele is concerned.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    ploidy: u32,
    copies: u32,
    /// A partial call such as `./1` is missing.
    incomplete: bool,
}

impl Call {
    /// Adds an allele: whether it is the counted one, if it is known.
    #[inline]
    pub(super) fn add(&mut self, is_counted: Option<bool>) {
        self.ploidy += 1;
        self.copies += u32::from(is_counted == Some(true));
        self.incomplete |= is_counted.is_none();
    }

    #[inline]
    fn dosage(self) -> u16 {
        match self {
            Self { incomplete: true, .. } | Self { ploidy: 0, .. } => MISSING_DOSAGE,
            Self { ploidy: 2, copies, .. } => copies as u16 * DOSAGE_UNIT,
            Self { ploidy, copies, .. } => quantise_dosage(2.0 * copies as f32 / ploidy as f32),
        }
    }
}

/// One variant's dosages, accumulated one sample at a time.
#[derive(Default)]
pub(super) struct DosageRow {
    values: Vec<u16>,
    /// The samples that have a haploid call and a dosage.
    haploid: Vec<usize>,
    out_of_range: bool,
}

impl DosageRow {
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.haploid.clear();
        self.out_of_range = false;
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Adds a sample by its dosage or, where that is NaN, by its call.
    #[inline]
    pub(super) fn push(&mut self, call: Call, dosage: f32) {
        if dosage.is_nan() {
            return self.values.push(call.dosage());
        }
        if call.ploidy == 1 && !call.incomplete {
            self.haploid.push(self.values.len());
        }
        self.out_of_range |= !(-DOSAGE_TOLERANCE..=2.0 + DOSAGE_TOLERANCE).contains(&dosage);
        self.values.push(quantise_dosage(dosage));
    }

    /// Haploid dosages run from 0 to 1 and are doubled, unless one shows that they already are.
    pub(super) fn finish(&mut self) -> DecodedRow<'_> {
        if self.out_of_range {
            return Err(DropReason::DosageOutOfRange);
        }
        if self
            .haploid
            .iter()
            .all(|&sample| self.values[sample] <= quantise_dosage(1.0 + DOSAGE_TOLERANCE))
        {
            for &sample in &self.haploid {
                self.values[sample] = self.values[sample].min(DOSAGE_UNIT) * 2;
            }
        }
        Ok(GenotypeRow::Dosages(&self.values))
    }
}

/// Packs calls of one byte each, four to a byte. `calls` is padded to a multiple of four.
#[inline(always)]
pub(super) fn pack_calls(calls: &[u8], packed: &mut Vec<u8>) {
    let (groups, _) = calls.as_chunks::<4>();
    packed.resize(groups.len(), 0);
    for (byte, group) in packed.iter_mut().zip(groups) {
        let word = u32::from_le_bytes(*group);
        *byte = (word | word >> 6 | word >> 12 | word >> 18) as u8;
    }
}

/// The buffers that one thread reuses from record to record.
#[derive(Default)]
pub(super) struct CallBuffers {
    pub row: DosageRow,
    pub calls: Vec<u8>,
    pub packed: Vec<u8>,
}
