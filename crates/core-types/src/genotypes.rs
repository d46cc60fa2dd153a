//! Packed genotypes: 2 bits per hard call, or 16 bits per dosage.

/// The two-bit code of a missing call. Codes 0 to 2 count ALT alleles.
pub const MISSING_CALL: u8 = 3;
/// The stored value of one ALT allele in a dosage.
pub const DOSAGE_UNIT: u16 = 16_384;
/// The stored value of a missing dosage.
pub const MISSING_DOSAGE: u16 = u16::MAX;

/// One variant's genotypes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GenotypeRow<'a> {
    /// Four calls per byte, low bits first. Bits past the last sample are unspecified.
    Calls(&'a [u8]),
    /// ALT dosages, in [`DOSAGE_UNIT`]s.
    Dosages(&'a [u16]),
}

impl GenotypeRow<'_> {
    /// A sample's ALT dosage; NaN where missing.
    #[inline]
    pub fn get(&self, sample: usize) -> f32 {
        match self {
            Self::Calls(calls) => {
                [0.0, 1.0, 2.0, f32::NAN][usize::from(calls[sample / 4] >> (sample % 4 * 2) & 3)]
            }
            Self::Dosages(dosages) if dosages[sample] == MISSING_DOSAGE => f32::NAN,
            Self::Dosages(dosages) => f32::from(dosages[sample]) / f32::from(DOSAGE_UNIT),
        }
    }
}

/// The offset of a row in `calls` or in `dosages`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum RowOffset {
    Calls(usize),
    Dosages(usize),
}

/// ALT counts, a row for each variant. Haploid calls count double: 0 or 2.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct GenotypeMatrix {
    n_samples: usize,
    row_offsets: Vec<RowOffset>,
    calls: Vec<u8>,
    dosages: Vec<u16>,
}

impl GenotypeMatrix {
    /// A matrix with no variants yet.
    pub fn new(n_samples: usize) -> Self {
        Self { n_samples, ..Self::default() }
    }

    /// The number of samples.
    pub fn n_samples(&self) -> usize {
        self.n_samples
    }

    /// The number of variants.
    pub fn n_variants(&self) -> usize {
        self.row_offsets.len()
    }

    /// The size of the packed genotypes, in bytes.
    pub fn n_bytes(&self) -> usize {
        self.calls.len() + size_of_val(&self.dosages[..])
    }

    /// One variant's genotypes.
    #[inline]
    pub fn row(&self, variant: usize) -> GenotypeRow<'_> {
        match self.row_offsets[variant] {
            RowOffset::Calls(offset) => {
                GenotypeRow::Calls(&self.calls[offset..][..self.n_samples.div_ceil(4)])
            }
            RowOffset::Dosages(offset) => {
                GenotypeRow::Dosages(&self.dosages[offset..][..self.n_samples])
            }
        }
    }

    /// Adds a variant. Dosages that are all integers are stored as calls.
    ///
    /// # Panics
    /// If the row's length does not match `n_samples`.
    pub fn push(&mut self, row: GenotypeRow<'_>) {
        match row {
            GenotypeRow::Calls(calls) => {
                assert_eq!(calls.len(), self.n_samples.div_ceil(4), "expected four calls per byte");
                self.row_offsets.push(RowOffset::Calls(self.calls.len()));
                self.calls.extend_from_slice(calls);
            }
            GenotypeRow::Dosages(dosages) => {
                assert_eq!(dosages.len(), self.n_samples, "expected one dosage per sample");
                if dosages.iter().all(|&d| d % DOSAGE_UNIT == 0 || d == MISSING_DOSAGE) {
                    self.push_codes(dosages, |dosage| (dosage / DOSAGE_UNIT) as u8);
                } else {
                    self.row_offsets.push(RowOffset::Dosages(self.dosages.len()));
                    self.dosages.extend_from_slice(dosages);
                }
            }
        }
    }

    /// Adds a variant from one byte per sample: 0, 1, 2 or [`MISSING_CALL`].
    ///
    /// # Panics
    /// If there is not one call for each sample.
    pub fn push_calls(&mut self, calls: &[u8]) {
        assert_eq!(calls.len(), self.n_samples, "expected one call per sample");
        self.push_codes(calls, |call| call & 3);
    }

    fn push_codes<T: Copy>(&mut self, values: &[T], encode: impl Fn(T) -> u8) {
        let pack =
            |group: &[T]| group.iter().rev().fold(0, |byte, &value| byte << 2 | encode(value));
        let (groups, remainder) = values.as_chunks::<4>();
        self.row_offsets.push(RowOffset::Calls(self.calls.len()));
        self.calls.extend(groups.iter().map(|group| pack(group)));
        self.calls.extend((!remainder.is_empty()).then(|| pack(remainder)));
    }

    /// Adds all the variants of `other`, which has the same samples.
    pub fn append(&mut self, other: &Self) {
        for variant in 0..other.n_variants() {
            self.push(other.row(variant));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_row(matrix: &GenotypeMatrix, variant: usize) -> String {
        let row = matrix.row(variant);
        format!("{:?}", (0..matrix.n_samples()).map(|i| row.get(i)).collect::<Vec<_>>())
    }

    #[test]
    fn calls_and_dosages_round_trip() {
        let mut matrix = GenotypeMatrix::new(5);
        matrix.push_calls(&[0, 1, 2, MISSING_CALL, 1]);
        matrix.push(GenotypeRow::Dosages(&[8_192, 0, MISSING_DOSAGE, 32_768, 4_096]));
        matrix.push(GenotypeRow::Dosages(&[0, 16_384, 32_768, MISSING_DOSAGE, 16_384]));
        assert_eq!(format_row(&matrix, 0), "[0.0, 1.0, 2.0, NaN, 1.0]");
        assert_eq!(format_row(&matrix, 1), "[0.5, 0.0, NaN, 2.0, 0.25]");
        assert_eq!(matrix.row(2), matrix.row(0), "integer dosages are stored as calls");
    }
}
