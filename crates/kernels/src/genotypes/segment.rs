//! A contiguous range of variants, packed in the smallest form that holds them, and standardised.

use std::ops::Range;

use locuskit_core_types::{GenotypeMatrix, GenotypeRow};
use locuskit_numeric::vectorised;
use ndarray::ArrayView2;

use super::VariantSummary;
use super::array::{CallGrid, ColumnReader, encode_calls};
use super::calls::PackedCalls;
use super::dosages::PackedDosages;
use super::tile::TILE_SIDE;
use crate::Covariates;

/// The maximum number of variants in a segment.
pub const SEGMENT_LENGTH: usize = 512;
/// A variant that keeps less than this fraction of its variance, once covariates are removed, is
/// treated as constant: rounding error would dominate its residual.
const MIN_RESIDUAL_VARIANCE_FRACTION: f64 = 1e-4;

#[derive(Clone, Debug)]
enum SegmentStorage {
    Calls(PackedCalls),
    Dosages(PackedDosages),
}

#[derive(Clone, Debug)]
pub struct Segment {
    storage: SegmentStorage,
    pub summaries: Vec<VariantSummary>,
    /// The factors from stored values to residuals of unit norm that count ALT; 0 if constant.
    pub scales: Vec<f32>,
}

impl Segment {
    /// These variants and samples of a file's genotypes.
    pub fn from_rows(
        matrix: &GenotypeMatrix,
        variants: &[usize],
        samples: &[usize],
        covariates: &Covariates,
    ) -> Self {
        let rows: Vec<GenotypeRow<'_>> = variants.iter().map(|&j| matrix.row(j)).collect();
        let is_all_samples = samples.iter().copied().eq(0..matrix.n_samples());
        let calls = rows.iter().map(|row| match row {
            GenotypeRow::Calls(calls) => Some(*calls),
            GenotypeRow::Dosages(_) => None,
        });
        let Some(calls) = calls.collect::<Option<Vec<_>>>() else {
            let (dosages, summaries) = PackedDosages::pack(rows.len(), samples.len(), |j, out| {
                let row = rows[j];
                vectorised!(_simd => if is_all_samples {
                    for (i, x) in out.iter_mut().enumerate() {
                        *x = row.get(i).into();
                    }
                } else {
                    for (x, &i) in out.iter_mut().zip(samples) {
                        *x = row.get(i).into();
                    }
                });
            });
            return Self::from_storage(SegmentStorage::Dosages(dosages), summaries, covariates);
        };
        let mut codes = vec![0; samples.len().next_multiple_of(TILE_SIDE)];
        let (calls, summaries) = PackedCalls::pack(rows.len(), samples.len(), |j, words| {
            if is_all_samples {
                bytemuck::cast_slice_mut(words)[..calls[j].len()].copy_from_slice(calls[j]);
                for word in words {
                    *word = u32::from_le(*word);
                }
            } else {
                let code = |i: usize| calls[j][i / 4] >> (i % 4 * 2) & 3;
                for (out, &i) in codes.iter_mut().zip(samples) {
                    *out = code(i);
                }
                pack_codes(&codes, words);
            }
        });
        Self::from_storage(SegmentStorage::Calls(calls), summaries, covariates)
    }

    /// The columns of `x` (samples × variants). Those with three evenly spaced values are calls,
    /// even if they were centred or scaled.
    pub fn from_array<T: Copy + Into<f64>>(x: ArrayView2<'_, T>, covariates: &Covariates) -> Self {
        let (n_samples, n_variants) = x.dim();
        let (mut grids, mut reader) = (Vec::with_capacity(n_variants), ColumnReader::new(x));
        let mut codes = vec![0; n_samples.next_multiple_of(TILE_SIDE)];
        let (calls, mut summaries) = PackedCalls::pack(n_variants, n_samples, |j, words| {
            // After one variant that is not calls, the segment is stored as dosages: skip the rest.
            if grids.len() == j {
                grids.extend(encode_calls(reader.read(j), &mut codes));
            }
            pack_codes(&codes, words);
        });
        if grids.len() < n_variants {
            let read = |j, out: &mut [f64]| out.copy_from_slice(reader.read(j));
            let (dosages, summaries) = PackedDosages::pack(n_variants, n_samples, read);
            return Self::from_storage(SegmentStorage::Dosages(dosages), summaries, covariates);
        }
        for (summary, CallGrid { low, step }) in summaries.iter_mut().zip(grids) {
            (summary.unit, summary.mean) = (summary.unit * step, low + summary.mean * step);
        }
        Self::from_storage(SegmentStorage::Calls(calls), summaries, covariates)
    }

    fn from_storage(
        storage: SegmentStorage,
        summaries: Vec<VariantSummary>,
        covariates: &Covariates,
    ) -> Self {
        let mut segment = Self { storage, summaries, scales: Vec::new() };
        let mut residual_squares: Vec<f64> =
            segment.summaries.iter().map(|summary| summary.sum_of_squares).collect();
        let mut loadings = [0.0; SEGMENT_LENGTH];
        for vector in covariates.basis_vectors().skip(1) {
            segment.compute_dot_products(vector, 0.0, 0..residual_squares.len(), &mut loadings);
            for (residual_squares, &q) in residual_squares.iter_mut().zip(&loadings) {
                *residual_squares -= f64::from(q * q);
            }
        }
        let scale = |(summary, residual_squares): (&VariantSummary, f64)| {
            let varies = residual_squares > MIN_RESIDUAL_VARIANCE_FRACTION * summary.sum_of_squares;
            if varies { residual_squares.sqrt().recip().copysign(summary.unit) as f32 } else { 0.0 }
        };
        segment.scales = segment.summaries.iter().zip(residual_squares).map(scale).collect();
        segment
    }

    /// Adds the stored values times `weights` to `samples`. Each weight may be rounded by up to
    /// `tolerance`.
    pub fn add_columns(
        &self,
        weights: &[f32; SEGMENT_LENGTH],
        tolerance: f32,
        samples: &mut [f32],
    ) {
        match &self.storage {
            SegmentStorage::Calls(calls) => calls.add_columns(weights, tolerance, samples),
            SegmentStorage::Dosages(dosages) => dosages.add_columns(weights, samples),
        }
    }

    /// Sets `out[variants]` to the dot products of their stored values with `samples`, each of
    /// which may be rounded by up to `tolerance`.
    pub fn compute_dot_products(
        &self,
        samples: &[f32],
        tolerance: f32,
        variants: Range<usize>,
        out: &mut [f32; SEGMENT_LENGTH],
    ) {
        match &self.storage {
            SegmentStorage::Calls(calls) => {
                calls.compute_dot_products(samples, tolerance, variants, out)
            }
            SegmentStorage::Dosages(dosages) => {
                dosages.compute_dot_products(samples, variants, out)
            }
        }
    }

    /// Sets `out` to one variant's stored values, and returns its scale.
    pub fn decode_unscaled(&self, variant: usize, out: &mut [f32]) -> f32 {
        match &self.storage {
            SegmentStorage::Calls(calls) => calls.decode(variant, out),
            SegmentStorage::Dosages(dosages) => dosages.decode(variant, out),
        }
        self.scales[variant]
    }

    /// Sets `out` to one variant's stored values times its scale.
    pub fn decode(&self, variant: usize, out: &mut [f32]) {
        let scale = self.decode_unscaled(variant, out);
        vectorised!(_simd => for value in out.iter_mut() {
            *value *= scale;
        });
    }
}

/// Packs two-bit codes, padded to whole words, with the first in the low bits.
fn pack_codes(codes: &[u8], words: &mut [u32]) {
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
    vectorised!(_simd => for (byte, &group) in bytes.iter_mut().zip(codes.as_chunks().0) {
        let group = u32::from_le_bytes(group);
        *byte = (group | group >> 6 | group >> 12 | group >> 18) as u8;
    });
    for word in words {
        *word = u32::from_le(*word);
    }
}
