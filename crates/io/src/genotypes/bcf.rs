//! BCF 2 (VCF specification, section 6).
//!
//! noodles is not used because it decodes GT over 30 times slower.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, GenotypeRow, MISSING_CALL, Text};
use pulp::{Simd, WithSimd};
use rustc_hash::FxHashMap;

use super::decoded::{DecodedRow, MAX_RECORD_BYTES, SiteFields};
use super::dosage::{Call, CallBuffers, pack_calls};
use super::{DecodedGenotypes, Drain, GenotypeReader, RegionSelection, vcf};
use crate::input::binary::{ByteCursor, decode_little_endian, read_bytes, read_uint};
use crate::input::index::RegionIndex;
use crate::input::{self};
use crate::{DropReason, ErrorKind, InFile, Result};

/// Large enough for bgzip blocks to be inflated in parallel.
const BUFFER_BYTES: usize = 1 << 20;
const FLOAT: u8 = 5;

pub(super) struct BcfReader {
    path: PathBuf,
    header: BcfHeader,
}

/// Records refer to chromosomes and FORMAT keys by number.
struct BcfHeader {
    samples: Vec<String>,
    chroms: FxHashMap<u32, Chrom>,
    call_key: Option<u32>,
    dosage_key: Option<u32>,
}

impl BcfHeader {
    fn read(file: &mut impl BufRead) -> io::Result<Self> {
        read_bytes(file, 5)?;
        let length = read_uint(file, 4)?;
        let text = read_bytes(file, check_record_length(length)?)?;
        let text = String::from_utf8_lossy(&text);
        let (mut chroms, mut keys) = (FxHashMap::default(), FxHashMap::from_iter([("PASS", 0)]));
        for line in text.trim_end_matches('\0').lines() {
            if line.starts_with("#CHROM") {
                let samples = vcf::parse_sample_ids(line).map_err(ErrorKind::Corrupt)?;
                let (call_key, dosage_key) = (keys.get("GT").copied(), keys.get("DS").copied());
                return Ok(Self { samples, chroms, call_key, dosage_key });
            }
            let Some((kind, body)) = line.split_once("=<") else { continue };
            let pairs = || body.trim_end().trim_end_matches('>').split(',');
            let Some(id) = pairs().find_map(|pair| pair.strip_prefix("ID=")) else { continue };
            let number = pairs().rev().find_map(|pair| pair.strip_prefix("IDX=")?.parse().ok());
            if kind == "##contig" {
                chroms.insert(number.unwrap_or(chroms.len() as u32), Chrom::new(id));
            } else if matches!(kind, "##FILTER" | "##INFO" | "##FORMAT") {
                let next = keys.len() as u32;
                keys.entry(id).or_insert(number.unwrap_or(next));
            }
        }
        Err(io::Error::from(ErrorKind::Corrupt("the BCF header has no #CHROM line".into())))
    }

    /// The next site, and the count of its FORMAT fields followed by the fields.
    fn next_record(&self, file: &mut impl BufRead) -> io::Result<Option<(SiteFields, Vec<u8>)>> {
        if file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let (shared, individual) = (read_uint(file, 4)?, read_uint(file, 4)?);
        let mut record = read_bytes(file, check_record_length(shared + individual)?)?;
        let mut bytes = ByteCursor(&record[..shared as usize]);
        let chrom = self.chroms.get(&bytes.u32()?);
        let chrom = chrom.ok_or_else(|| {
            io::Error::from(ErrorKind::Corrupt("a record's chromosome is not in the header".into()))
        })?;
        let pos = bytes.u32()?.wrapping_add(1);
        bytes.take(10)?;
        let (n_alleles, n_samples, n_fields) = (bytes.uint(2)?, bytes.uint(3)?, bytes.u8()?);
        if n_samples != self.samples.len() as u64 {
            return Err(io::Error::from(ErrorKind::Corrupt(format!(
                "the record at {chrom}:{pos} has {n_samples} samples"
            ))));
        }
        let id = read_typed_string(&mut bytes)?.into();
        let mut alleles = (0..n_alleles).map(|_| read_typed_string(&mut bytes));
        let reference = alleles.next().transpose()?.unwrap_or_default().into();
        let mut alts = Text::from(alleles.next().transpose()?.unwrap_or_default());
        for alt in alleles {
            alts.extend([",", alt?]);
        }
        record.splice(..shared as usize, [n_fields]);
        Ok(Some((SiteFields { chrom: chrom.clone(), pos, id, reference, alts }, record)))
    }

    fn decode(
        &self,
        site: &SiteFields,
        record: &[u8],
        scratch: &mut CallBuffers,
        table: &mut DecodedGenotypes,
    ) -> io::Result<()> {
        let mut bytes = ByteCursor(record);
        let (n_samples, n_alts) = (self.samples.len(), site.n_alts());
        let mut fields = BcfSampleFields { calls: None, dosages: None, n_samples, n_alts };
        for _ in 0..bytes.u8()? {
            let key = Some(read_typed_integer(&mut bytes)?);
            let values = TypedVector::read(&mut bytes, n_samples)?;
            if key == self.call_key && values.count > 0 && values.kind < FLOAT {
                fields.calls = Some(values);
            } else if key == self.dosage_key && values.count == n_alts && values.kind <= FLOAT {
                fields.dosages = Some(values);
            }
        }
        table.push_site(site, scratch, |scratch, allele| fields.count_allele(allele, scratch))
    }
}

fn check_record_length(length: u64) -> io::Result<usize> {
    if length > MAX_RECORD_BYTES as u64 {
        return Err(io::Error::from(ErrorKind::LimitExceeded(format!(
            "a record's declared length is {length} bytes; the limit is 256 MiB"
        ))));
    }
    Ok(length as usize)
}

impl BcfReader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            header: BcfHeader::read(&mut input::open(path)?).in_file(path)?,
        })
    }

    /// The records that may be selected.
    fn open_records(&self, selection: &RegionSelection) -> Result<Box<dyn BufRead>> {
        if let Some(regions) = selection.regions()
            && let Some(index) = RegionIndex::read_for(&self.path)?
        {
            let index = index.with_names(|number| self.header.chroms.get(&number).cloned());
            return Ok(Box::new(BufReader::with_capacity(
                BUFFER_BYTES,
                index.read(&self.path, regions)?,
            )));
        }
        let mut file = BufReader::with_capacity(BUFFER_BYTES, input::open(&self.path)?);
        BcfHeader::read(&mut file).in_file(&self.path)?;
        Ok(Box::new(file))
    }
}

impl GenotypeReader for BcfReader {
    fn samples(&self) -> &[String] {
        &self.header.samples
    }

    fn files(&self) -> Vec<&Path> {
        vec![&self.path]
    }

    fn declares_reference(&self) -> bool {
        true
    }

    fn read(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> Result<()> {
        let (mut file, mut is_selected) = (self.open_records(selection)?, selection.filter());
        let next = || loop {
            match self.header.next_record(&mut file)? {
                Some((site, _)) if !is_selected(&site.chrom, site.pos) => {}
                record => return Ok(record),
            }
        };
        let decode = |site: &SiteFields,
                      record: &[u8],
                      scratch: &mut CallBuffers,
                      table: &mut DecodedGenotypes| {
            self.header.decode(site, record, scratch, table)
        };
        table.extend_with(next, decode, drain).in_file(&self.path)
    }
}

/// A typed vector of `count` values for each sample.
#[derive(Clone, Copy)]
struct TypedVector<'a> {
    kind: u8,
    width: usize,
    count: usize,
    bytes: &'a [u8],
}

impl<'a> TypedVector<'a> {
    #[inline(always)]
    fn read(bytes: &mut ByteCursor<'a>, n_samples: usize) -> io::Result<Self> {
        let descriptor = bytes.u8()?;
        let (kind, width) = (descriptor & 15, get_type_width(descriptor)?);
        let count = if descriptor >> 4 == 15 {
            read_typed_integer(bytes)?
        } else {
            (descriptor >> 4).into()
        };
        let count = if width == 0 { 0 } else { count as usize };
        let length = count.saturating_mul(width).saturating_mul(n_samples);
        Ok(Self { kind, width, count, bytes: bytes.take(length)? })
    }

    #[inline]
    fn raw(&self, sample: usize, index: usize) -> u32 {
        decode_little_endian(
            &self.bytes[(sample * self.count + index) * self.width..][..self.width],
        ) as u32
    }

    /// Negative integers mark a missing value or the end of a short vector.
    #[inline]
    fn is_negative(&self, raw: u32) -> bool {
        raw >> (8 * self.width - 1) == 1
    }

    /// NaN where missing.
    #[inline]
    fn number(&self, sample: usize, index: usize) -> f32 {
        if self.kind == FLOAT {
            return f32::from_le_bytes(self.bytes.as_chunks().0[sample * self.count + index]);
        }
        let raw = self.raw(sample, index);
        if self.is_negative(raw) { f32::NAN } else { raw as f32 }
    }
}

fn get_type_width(descriptor: u8) -> io::Result<usize> {
    match descriptor & 15 {
        0 => Ok(0),
        1 | 7 => Ok(1),
        2 => Ok(2),
        3 | FLOAT => Ok(4),
        _ => Err(io::Error::from(ErrorKind::Corrupt(
            "a value has a type that BCF does not define".into(),
        ))),
    }
}

fn read_typed_integer(bytes: &mut ByteCursor) -> io::Result<u32> {
    let width = get_type_width(bytes.u8()?)?;
    Ok(bytes.uint(width)? as u32)
}

fn read_typed_string<'a>(bytes: &mut ByteCursor<'a>) -> io::Result<&'a str> {
    let text = str::from_utf8(TypedVector::read(bytes, 1)?.bytes);
    Ok(text
        .map_err(|_| io::Error::from(ErrorKind::Corrupt("an ID or allele is not UTF-8".into())))?
        .trim_end_matches('\0'))
}

/// A record's GT and DS.
struct BcfSampleFields<'a> {
    calls: Option<TypedVector<'a>>,
    dosages: Option<TypedVector<'a>>,
    n_samples: usize,
    n_alts: usize,
}

impl BcfSampleFields<'_> {
    fn count_allele<'s>(
        &self,
        allele: usize,
        scratch: &'s mut CallBuffers,
    ) -> io::Result<DecodedRow<'s>> {
        match (self.calls, self.dosages) {
            (None, None) => return Ok(Err(DropReason::NoGenotypeField)),
            (Some(TypedVector { width: 1, count: 2, bytes, .. }), None)
                if allele == 1
                    && locuskit_numeric::isa::get_arch()
                        .dispatch(DiploidCallKernel { bytes, scratch }) =>
            {
                return Ok(Ok(GenotypeRow::Calls(&scratch.packed)));
            }
            _ => scratch.row.clear(),
        }
        for sample in 0..self.n_samples {
            let mut call = Call::default();
            if let Some(calls) = &self.calls {
                // Each is (allele + 1) << 1 | phased, with 0 for an unknown allele.
                let codes = (0..calls.count).map(|index| calls.raw(sample, index));
                for code in codes.take_while(|&code| !calls.is_negative(code)) {
                    let found = (code as usize >> 1).checked_sub(1);
                    if found > Some(self.n_alts) {
                        return Err(io::Error::from(ErrorKind::Corrupt(
                            "a call has an allele that ALT does not list".into(),
                        )));
                    }
                    call.add(found.map(|found| found == allele));
                }
            }
            let dosage =
                self.dosages.map_or(f32::NAN, |dosages| dosages.number(sample, allele - 1));
            scratch.row.push(call, dosage);
        }
        Ok(scratch.row.finish())
    }
}

/// Packs pairs of one-byte alleles into `scratch.packed`; false if any is past the first ALT.
struct DiploidCallKernel<'a> {
    bytes: &'a [u8],
    scratch: &'a mut CallBuffers,
}

impl WithSimd for DiploidCallKernel<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let (pairs, _) = self.bytes.as_chunks::<2>();
        let CallBuffers { calls, packed, .. } = self.scratch;
        calls.resize(pairs.len().next_multiple_of(4), 0);
        let mut max_allele = 0;
        for (call, pair) in calls.iter_mut().zip(pairs) {
            let (first, second) = (pair[0] >> 1, pair[1] >> 1);
            max_allele = max_allele.max(first).max(second);
            *call = if first.min(second) == 0 { MISSING_CALL } else { first + second - 2 };
        }
        pack_calls(calls, packed);
        max_allele <= 2
    }
}
