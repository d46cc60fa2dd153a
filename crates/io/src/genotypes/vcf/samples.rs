//! The sample fields of a VCF record.
//!
//! There are three code paths. Rows of only fixed-width calls such as `0|1` use SIMD; common forms
//! of a call and a dosage are parsed a word at a time; anything else, a byte at a time.

use locuskit_core_types::{GenotypeRow, MISSING_CALL};
use memchr::memchr_iter;
use pulp::{Simd, WithSimd};

use crate::DropReason;
use crate::genotypes::decoded::DecodedRow;
use crate::genotypes::dosage::{Call, CallBuffers, pack_calls};

/// The structure of a record's sample fields, from its FORMAT and ALT.
pub(super) struct SampleFormat<'a> {
    call: Option<usize>,
    dosage: Option<usize>,
    n_alts: usize,
    samples: &'a [String],
}

impl<'a> SampleFormat<'a> {
    pub(super) fn new(format: &[u8], n_alts: usize, samples: &'a [String]) -> Self {
        let find =
            |key: &[u8]| split_subfields(format).position(|found| found.eq_ignore_ascii_case(key));
        Self { call: find(b"GT"), dosage: find(b"DS"), n_alts, samples }
    }

    pub(super) fn has_genotypes(&self) -> bool {
        self.call.is_some() || self.dosage.is_some()
    }

    /// Each sample's count of one ALT allele.
    pub(super) fn count_allele<'s>(
        &self,
        text: &[u8],
        allele: usize,
        scratch: &'s mut CallBuffers,
    ) -> Result<DecodedRow<'s>, String> {
        let n_samples = self.samples.len();
        if !self.has_genotypes() {
            return Ok(Err(DropReason::NoGenotypeField));
        }
        if (self.call, self.dosage, allele) == (Some(0), None, 1)
            && text.len() + 1 == 4 * n_samples
            && locuskit_numeric::isa::get_arch().dispatch(FixedWidthCallKernel { text, scratch })
        {
            return Ok(Ok(GenotypeRow::Calls(&scratch.packed)));
        }
        let row = &mut scratch.row;
        row.clear();
        let allows_fast_path = self.n_alts == 1 && self.call.is_none_or(|index| index == 0);
        let mut start = 0;
        for end in memchr_iter(b'\t', text).chain([text.len()]) {
            let parsed =
                if allows_fast_path { self.parse_fast(&text[start..], end - start) } else { None };
            let (call, dosage) = match parsed {
                Some(values) => values,
                None => self.parse_general(&text[start..end], allele).map_err(|expected| {
                    let sample = self.samples.get(row.len()).map_or("past the last", |id| id);
                    let found = String::from_utf8_lossy(&text[start..end.min(start + 60)]);
                    format!("sample {sample} has {found:?}; expected {expected}")
                })?,
            };
            row.push(call, dosage);
            start = end + 1;
        }
        if row.len() != n_samples {
            let found = row.len();
            return Err(format!("the header names {n_samples} samples, but this line has {found}"));
        }
        Ok(row.finish())
    }

    /// A diploid call and a short dosage, from the first `length` bytes of `rest`.
    #[inline]
    fn parse_fast(&self, rest: &[u8], length: usize) -> Option<(Call, f32)> {
        let (mut call, mut offset, mut subfields_read) = (Call::default(), 0, 0);
        if self.call.is_some() {
            let &[first, b'|' | b'/', second, b':' | b'\t'] = rest.first_chunk()? else {
                return None;
            };
            if (first | 1 != b'1') | (second | 1 != b'1') {
                return None;
            }
            call.add(Some(first == b'1'));
            call.add(Some(second == b'1'));
            (offset, subfields_read) = (4, 1);
        }
        let Some(index) = self.dosage else { return Some((call, f32::NAN)) };
        for _ in subfields_read..index {
            offset += rest.get(offset..length)?.iter().position(|&byte| byte == b':')? + 1;
        }
        if offset >= length {
            return None;
        }
        Some((call, parse_short_decimal(*rest[offset..].first_chunk()?)?))
    }

    /// Any field that the specification allows. The error describes the expected syntax.
    fn parse_general(&self, field: &[u8], allele: usize) -> Result<(Call, f32), &'static str> {
        let subfield =
            |index: Option<usize>| split_subfields(field).nth(index?).map(<[u8]>::trim_ascii);
        let mut call = Call::default();
        if let Some(text) = subfield(self.call) {
            // VCF 4.4 lets the first allele have a phasing mark too.
            let is_phasing = |byte: &u8| matches!(byte, b'|' | b'/');
            let text =
                text.split_first().filter(|(first, _)| is_phasing(first)).map_or(text, |t| t.1);
            for number in text.split(is_phasing) {
                call.add(match number {
                    _ if is_missing(number) => None,
                    _ => match str::from_utf8(number).map(str::parse::<usize>) {
                        Ok(Ok(found)) if found <= self.n_alts => Some(found == allele),
                        Ok(Ok(_)) => return Err("only alleles that ALT lists"),
                        _ => return Err("a call such as 0/1"),
                    },
                });
            }
            if text.last().is_some_and(is_phasing) {
                return Err("a call such as 0/1");
            }
        }
        let Some(text) = subfield(self.dosage).filter(|text| !is_missing(text)) else {
            return Ok((call, f32::NAN));
        };
        let mut values = text.split(|&byte| byte == b',');
        let dosage = match values.clone().count() {
            count if count == self.n_alts => {
                values.nth(allele - 1).filter(|text| !is_missing(text))
            }
            // One dosage for several ALT alleles cannot be assigned to an allele.
            1 if self.call.is_some() => None,
            _ => return Err("one dosage for each ALT allele, with a decimal point"),
        };
        let dosage = dosage.map_or(Ok(f32::NAN), fast_float2::parse);
        Ok((call, dosage.map_err(|_| "a number for DS")?))
    }
}

fn split_subfields(field: &[u8]) -> impl Iterator<Item = &[u8]> {
    field.split(|&byte| byte == b':')
}

fn is_missing(text: &[u8]) -> bool {
    matches!(text, b"." | b"" | b"NA")
}

/// `1` or `0.125`, with up to five decimals and then a colon or tab. The width varies from sample
/// to sample, so nothing branches on it.
#[inline]
fn parse_short_decimal(bytes: [u8; 8]) -> Option<f32> {
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(bytes);
    let values = word ^ (LOW_BITS * u64::from(b'0'));
    let not_digits = (values | values.wrapping_add(LOW_BITS * 0x76)) & (LOW_BITS * 0x80);
    let has_point = bytes[1] == b'.';
    let ends = not_digits & !(u64::from(has_point) << 15);
    let length = ends.trailing_zeros() / 8;
    let end = word.checked_shr(8 * length)? as u8;
    if !((end == b':') | (end == b'\t')) | (not_digits & 0x8080 != 0x8000) {
        return None;
    }
    // The digits of a number of millionths, the most significant first, summed in three steps.
    let kept = values & ((1 << (8 * length)) - 1);
    let digits = kept & !0xffff | (kept & 0xff) << 8;
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let millionths = (fours as u32) * 10_000 + (fours >> 32) as u32;
    // Both numbers are exact, so the quotient is the nearest f32, as a full parser would give.
    Some(millionths as f32 / 1e6)
}

/// Packs a row of `0|1`, `1/1` and `./.` into `scratch.packed`; false if it has anything else.
struct FixedWidthCallKernel<'a> {
    text: &'a [u8],
    scratch: &'a mut CallBuffers,
}

impl WithSimd for FixedWidthCallKernel<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let (fields, &[first, phasing, second]) = self.text.as_chunks::<4>() else { return false };
        let CallBuffers { calls, packed, .. } = self.scratch;
        calls.resize((fields.len() + 1).next_multiple_of(4), 0);
        let mut all = 0;
        for (call, field) in calls.iter_mut().zip(fields) {
            *call = decode_fixed_width_call(*field);
            all |= *call;
        }
        calls[fields.len()] = decode_fixed_width_call([first, phasing, second, b'\t']);
        pack_calls(calls, packed);
        all | calls[fields.len()] <= MISSING_CALL
    }
}

/// The two-bit code of a field and its tab, or more than that if it has none.
#[inline(always)]
fn decode_fixed_width_call(field: [u8; 4]) -> u8 {
    let is = |word: u32, text: &[u8; 4]| word == u32::from_le_bytes(*text);
    let word = u32::from_le_bytes(field);
    let zeroed = word & !0x0001_0001;
    let code = if is(zeroed, b"0|0\t") | is(zeroed, b"0/0\t") {
        (word & 1) + (word >> 16 & 1)
    } else if is(word, b".|.\t") | is(word, b"./.\t") {
        MISSING_CALL.into()
    } else {
        4
    };
    code as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_match_the_standard_parser() {
        let parse =
            |text: &str| parse_short_decimal(*format!("{text}:9.87654").as_bytes().first_chunk()?);
        for number in (0..250_000).step_by(7) {
            for decimals in 0..=5 {
                let text = format!("{:.decimals$}", f64::from(number) / 1e5);
                assert_eq!(parse(&text), text.parse().ok(), "{text}");
            }
        }
        for other in
            ["", ".", ".5", "10", "1e-3", "0.1e1", "-0.1", "0.123456", "0,5", "0.1.2", "0é"]
        {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
