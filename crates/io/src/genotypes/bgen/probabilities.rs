//! From a BGEN variant's genotype probabilities to expected counts of each allele.

use std::io;

use libdeflater::Decompressor;
use locuskit_core_types::{DOSAGE_UNIT, GenotypeRow, MISSING_DOSAGE};

use crate::ErrorKind;
use crate::genotypes::DecodedGenotypes;
use crate::genotypes::decoded::{MAX_RECORD_BYTES, SiteFields};
use crate::genotypes::dosage::quantise_dosage;
use crate::input::binary::{ByteCursor, truncated_record_error};

/// The maximum compression ratio of deflate.
const MAX_ZLIB_RATIO: usize = 1_032;
/// The bit of a sample's ploidy that marks it missing.
const MISSING: u8 = 0x80;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BgenLayout {
    One,
    Two,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Compression {
    None,
    Zlib,
    Zstd,
}

#[derive(Clone, Copy)]
pub(super) struct BgenEncoding {
    pub layout: BgenLayout,
    pub compression: Compression,
    pub n_samples: usize,
}

#[derive(Default)]
pub(super) struct BgenBuffers {
    zlib: Decompressor,
    zstd: zstd::bulk::Decompressor<'static>,
    inflated: Vec<u8>,
    dosages: Vec<u16>,
}

/// BGEN declares no REF. Of two alleles, PLINK and REGENIE take the last; sites with more come
/// from VCF files, where it is the first.
pub(super) fn get_uncounted_allele(n_alleles: usize) -> usize {
    usize::from(n_alleles == 2)
}

fn corrupt_probabilities_error() -> io::Error {
    io::Error::from(ErrorKind::Corrupt("the probabilities are corrupt".into()))
}

impl BgenEncoding {
    pub(super) fn decode(
        &self,
        site: &SiteFields,
        bytes: &[u8],
        scratch: &mut BgenBuffers,
        table: &mut DecodedGenotypes,
    ) -> io::Result<()> {
        let is_compressed = self.compression != Compression::None;
        if is_compressed {
            self.inflate(ByteCursor(bytes), scratch)?;
        }
        let bytes = if is_compressed { &scratch.inflated } else { bytes };
        let n_alleles = site.n_alts() + 1;
        table.push_site(site, &mut scratch.dosages, |dosages, alt| {
            dosages.clear();
            let allele = if get_uncounted_allele(n_alleles) == 0 { alt } else { alt - 1 };
            match self.layout {
                BgenLayout::One => {
                    dosages.extend(bytes.as_chunks().0.iter().map(decode_layout_1_dosage))
                }
                BgenLayout::Two => {
                    ProbabilityBlock::new(ByteCursor(bytes), self.n_samples, n_alleles)?
                        .count_allele(allele, dosages)?
                }
            }
            Ok(Ok(GenotypeRow::Dosages(dosages)))
        })
    }

    fn inflate(&self, mut bytes: ByteCursor, scratch: &mut BgenBuffers) -> io::Result<()> {
        let length =
            if self.layout == BgenLayout::One { 6 * self.n_samples } else { bytes.u32()? as usize };
        let BgenBuffers { zlib, zstd, inflated, .. } = scratch;
        let found = match self.compression {
            _ if length > MAX_RECORD_BYTES => None,
            Compression::Zstd => {
                inflated.clear();
                inflated.reserve(length);
                zstd.decompress_to_buffer(bytes.0, inflated).ok()
            }
            _ if length > bytes.0.len() * MAX_ZLIB_RATIO => None,
            _ => {
                inflated.resize(length, 0);
                zlib.zlib_decompress(bytes.0, inflated).ok()
            }
        };
        if found == Some(length) { Ok(()) } else { Err(corrupt_probabilities_error()) }
    }
}

/// Layout 1 has three 16-bit probabilities, which are all 0 for a missing sample.
fn decode_layout_1_dosage(bytes: &[u8; 6]) -> u16 {
    let [two, max_value, none] =
        [0, 2, 4].map(|index| f32::from(u16::from_le_bytes([bytes[index], bytes[index + 1]])));
    let total = two + max_value + none;
    if total == 0.0 { MISSING_DOSAGE } else { quantise_dosage((2.0 * two + max_value) / total) }
}

/// The probabilities of layout 2. The last of each set is omitted, as they sum to one.
struct ProbabilityBlock<'a> {
    n_alleles: usize,
    ploidies: &'a [u8],
    is_phased: bool,
    bits: u32,
    values: &'a [u8],
}

impl<'a> ProbabilityBlock<'a> {
    fn new(mut bytes: ByteCursor<'a>, n_samples: usize, n_alleles: usize) -> io::Result<Self> {
        let sizes = (bytes.u32()? as usize, bytes.uint(2)? as usize);
        bytes.take(2)?;
        let (ploidies, phased, bits) = (bytes.take(n_samples)?, bytes.u8()?, bytes.u8()?.into());
        if sizes != (n_samples, n_alleles) || phased > 1 || !(1..=32).contains(&bits) {
            return Err(corrupt_probabilities_error());
        }
        Ok(Self { n_alleles, ploidies, is_phased: phased == 1, bits, values: bytes.0 })
    }

    fn count_allele(&self, allele: usize, dosages: &mut Vec<u16>) -> io::Result<()> {
        let is_diploid =
            self.ploidies.iter().fold(true, |all, ploidy| all & (ploidy & !MISSING == 2));
        match self.bits {
            8 if is_diploid && self.n_alleles == 2 => {
                self.count_biallelic_diploid(dosages, |[a, b]| [a, b].map(u32::from))
            }
            16 if is_diploid && self.n_alleles == 2 => self
                .count_biallelic_diploid(dosages, |[a, b, c, d]| {
                    [[a, b], [c, d]].map(|value| u16::from_le_bytes(value).into())
                }),
            _ => self.count_general(allele, dosages),
        }
    }

    /// The usual case: diploid samples, two alleles, and two whole-byte probabilities each.
    fn count_biallelic_diploid<const BYTES: usize>(
        &self,
        dosages: &mut Vec<u16>,
        pair: impl Fn([u8; BYTES]) -> [u32; 2],
    ) -> io::Result<()> {
        if self.values.len() != BYTES * self.ploidies.len() {
            return Err(corrupt_probabilities_error());
        }
        // Integers and a constant divisor let the loop be vectorised.
        let doubling = u32::from(!self.is_phased);
        dosages.resize(self.ploidies.len(), 0);
        let samples = self.values.as_chunks().0.iter().zip(self.ploidies);
        locuskit_numeric::isa::get_arch().dispatch(
            #[inline(always)]
            || {
                let max_value = (1 << (4 * BYTES)) - 1;
                for (dosage, (bytes, ploidy)) in dosages.iter_mut().zip(samples) {
                    let [first, second] = pair(*bytes);
                    let expected = ((first << doubling) + second).min(2 * max_value);
                    let rounded = (expected * u32::from(DOSAGE_UNIT) + max_value / 2) / max_value;
                    *dosage = if ploidy & MISSING == 0 { rounded as u16 } else { MISSING_DOSAGE };
                }
            },
        );
        Ok(())
    }

    fn count_general(&self, allele: usize, dosages: &mut Vec<u16>) -> io::Result<()> {
        let max_value = (1u64 << self.bits) - 1;
        let (mut bytes, mut bit_buffer, mut buffered_bits) = (self.values.iter(), 0u64, 0);
        let mut next = || {
            while buffered_bits < self.bits {
                bit_buffer |=
                    u64::from(*bytes.next().ok_or_else(truncated_record_error)?) << buffered_bits;
                buffered_bits += 8;
            }
            let value = bit_buffer & max_value;
            (bit_buffer, buffered_bits) = (bit_buffer >> self.bits, buffered_bits - self.bits);
            io::Result::Ok(value)
        };
        let mut genotype = Vec::new();
        for &flags in self.ploidies {
            let ploidy = usize::from(flags & 63);
            // A phased sample has one haploid set for each haplotype.
            let (n_sets, set_ploidy) = if self.is_phased { (ploidy, 1) } else { (1, ploidy) };
            let mut expected = 0;
            for _ in 0..n_sets {
                genotype.clear();
                genotype.resize(set_ploidy, 0);
                let mut remaining = max_value;
                loop {
                    let copies = genotype.iter().filter(|&&found| found == allele).count() as u64;
                    if !advance_genotype(&mut genotype, self.n_alleles) {
                        expected += copies * remaining;
                        break;
                    }
                    let probability = next()?.min(remaining);
                    (expected, remaining) =
                        (expected + copies * probability, remaining - probability);
                }
            }
            dosages.push(match ploidy {
                1.. if flags & MISSING == 0 => quantise_dosage(
                    (2.0 * expected as f64 / (max_value * ploidy as u64) as f64) as f32,
                ),
                _ => MISSING_DOSAGE,
            });
        }
        if bytes.len() == 0 { Ok(()) } else { Err(corrupt_probabilities_error()) }
    }
}

/// Steps sorted alleles to the next genotype, in the order 00, 01, 11, 02, 12, 22; false at the
/// end.
fn advance_genotype(genotype: &mut [usize], n_alleles: usize) -> bool {
    let limit = |index: usize| genotype.get(index + 1).copied().unwrap_or(n_alleles - 1);
    let Some(index) = (0..genotype.len()).find(|&index| genotype[index] < limit(index)) else {
        return false;
    };
    genotype[index] += 1;
    genotype[..index].fill(0);
    true
}
