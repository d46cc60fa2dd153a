//! Products and regressions over a contiguous range of packed variants.

use std::ops::Range;

use locuskit_numeric::{vector, vectorised};
use ndarray::{Array2, s};
use rayon::prelude::*;

use super::segment::{SEGMENT_LENGTH, Segment};
use super::tile::CacheLine;
use super::{Associations, Genotypes};
use crate::ld::MIN_PARALLEL_ENTRIES;
use crate::padding::{PADDING, pad_to_f32};
use crate::{Error, Ld, dense, interrupt};

/// The maximum number of genotypes that one block of a submatrix unpacks, at four bytes each.
const MAX_UNPACKED_GENOTYPES: usize = 1 << 26;

/// A contiguous range of a study's variants.
#[derive(Clone, Copy, Debug)]
pub struct GenotypeWindow<'a> {
    pub(super) genotypes: &'a Genotypes,
    pub(super) start: usize,
    pub(super) end: usize,
}

/// The intersection of a window with one segment.
struct SegmentOverlap<'a> {
    segment: &'a Segment,
    /// The variants' indices in the segment.
    segment_range: Range<usize>,
    /// The same variants' indices in the window.
    window_range: Range<usize>,
}

impl<'a> GenotypeWindow<'a> {
    /// The genotypes that it is a window of, and its range of their variants.
    pub fn locate(&self) -> (&'a Genotypes, Range<usize>) {
        (self.genotypes, self.start..self.end)
    }

    fn iter_overlaps(&self) -> impl Iterator<Item = SegmentOverlap<'_>> {
        (self.start / SEGMENT_LENGTH..self.end.div_ceil(SEGMENT_LENGTH)).map(|index| {
            let offset = index * SEGMENT_LENGTH;
            let (start, end) = (self.start.max(offset), self.end.min(offset + SEGMENT_LENGTH));
            SegmentOverlap {
                segment: &self.genotypes.segments[index],
                segment_range: start - offset..end - offset,
                window_range: start - self.start..end - self.start,
            }
        })
    }

    /// Whether one product is large enough to run in parallel.
    fn is_parallel(&self) -> bool {
        self.n_variants() * self.genotypes.covariates.n_samples() >= MIN_PARALLEL_ENTRIES
    }

    /// Sets `out` to D X′ `samples`, for a padded vector with covariates removed.
    pub(super) fn correlate(&self, samples: &[f32], out: &mut [f32]) {
        self.correlate_within(samples, 0.0, out);
    }

    /// [`correlate`](Self::correlate), where each of `samples` may be rounded by up to `tolerance`.
    fn correlate_within(&self, samples: &[f32], tolerance: f32, mut out: &mut [f32]) {
        interrupt::unwind_if_requested();
        let tasks = self.iter_overlaps().map(|overlap| {
            let out = out.split_off_mut(..overlap.window_range.len());
            (overlap, out.expect("a value for each variant"))
        });
        let run_task = |(overlap, out): (SegmentOverlap<'_>, &mut [f32])| {
            let SegmentOverlap { segment, segment_range: range, .. } = overlap;
            let mut lines = [CacheLine::ZERO; SEGMENT_LENGTH / PADDING];
            let products: &mut [f32; SEGMENT_LENGTH] = bytemuck::cast_mut(&mut lines);
            segment.compute_dot_products(samples, tolerance, range.clone(), products);
            apply_scales(&products[range.clone()], &segment.scales[range], out);
        };
        if self.is_parallel() {
            tasks.par_bridge().for_each(run_task);
        } else {
            for task in tasks {
                run_task(task);
            }
        }
    }

    /// Adds X D `b` to a padded vector. Each of `b` may be rounded by up to `tolerance`.
    fn add_columns(&self, b: &[f32], tolerance: f32, samples: &mut [f32]) {
        // The variance of a call is at most 1, so no scale is under 1 / √n.
        let tolerance = tolerance / (samples.len() as f32).sqrt();
        let add_overlap = |overlap: SegmentOverlap<'_>, samples: &mut [f32]| {
            let SegmentOverlap { segment, segment_range: range, window_range } = overlap;
            let mut weights = [0.0; SEGMENT_LENGTH];
            apply_scales(&b[window_range], &segment.scales[range.clone()], &mut weights[range]);
            segment.add_columns(&weights, tolerance, samples);
        };
        if !self.is_parallel() {
            for overlap in self.iter_overlaps() {
                add_overlap(overlap, samples);
            }
            return;
        }
        // Each segment has its own sum, so that the order of additions is independent of threads.
        let nonzero: Vec<_> = (self.iter_overlaps())
            .filter(|overlap| b[overlap.window_range.clone()].iter().any(|&b| b != 0.0))
            .collect();
        let compute_sum = |overlap| {
            let mut sum = vec![0.0; samples.len()];
            add_overlap(overlap, &mut sum);
            sum
        };
        let sums: Vec<_> = nonzero.into_par_iter().map(compute_sum).collect();
        for sum in &sums {
            vector::axpy(1.0, sum, samples);
        }
    }

    /// A row of unit norm for each of `variants`, with covariates removed.
    pub(super) fn decode_residuals(&self, variants: &[usize]) -> Array2<f32> {
        let covariates = &self.genotypes.covariates;
        let width = covariates.n_samples().next_multiple_of(PADDING);
        let mut rows = Array2::zeros((variants.len(), width));
        for (row, variant) in rows.rows_mut().into_iter().zip(variants) {
            let (row, index) = (row.into_slice().expect("standard layout"), self.start + variant);
            self.genotypes.segments[index / SEGMENT_LENGTH].decode(index % SEGMENT_LENGTH, row);
            covariates.project(row);
        }
        rows
    }

    /// The correlations among `variants`, with no more than twice `block` of them unpacked at once.
    fn compute_correlations(&self, variants: &[usize], block: usize) -> Array2<f32> {
        let mut r = Array2::zeros([variants.len(); 2]);
        let blocks = || (0..).step_by(block).zip(variants.chunks(block));
        for (first_row, row_variants) in blocks() {
            let (rows, row_range) =
                (self.decode_residuals(row_variants), first_row..first_row + row_variants.len());
            let diagonal_block = dense::compute_row_products(rows.view(), rows.view());
            r.slice_mut(s![row_range.clone(), row_range.clone()]).assign(&diagonal_block);
            for (first_column, column_variants) in blocks().take(first_row / block) {
                let off_diagonal_block = dense::compute_row_products(
                    rows.view(),
                    self.decode_residuals(column_variants).view(),
                );
                r.slice_mut(s![row_range.clone(), first_column..first_column + block])
                    .assign(&off_diagonal_block);
                r.slice_mut(s![first_column..first_column + block, row_range.clone()])
                    .assign(&off_diagonal_block.t());
            }
        }
        r
    }

    /// Each variant's mean: twice the ALT frequency.
    pub fn means(&self) -> Vec<f64> {
        let summaries = self
            .iter_overlaps()
            .flat_map(|overlap| &overlap.segment.summaries[overlap.segment_range]);
        summaries.map(|summary| summary.mean).collect()
    }

    /// Each variant's root sum of squares once covariates are removed; NaN if it is constant.
    pub fn residual_norms(&self) -> Vec<f64> {
        let mut norms = Vec::with_capacity(self.n_variants());
        for SegmentOverlap { segment, segment_range: range, .. } in self.iter_overlaps() {
            let variants = segment.summaries[range.clone()].iter().zip(&segment.scales[range]);
            norms.extend(variants.map(|(summary, &scale)| {
                if scale == 0.0 { f64::NAN } else { summary.unit / f64::from(scale) }
            }));
        }
        norms
    }

    /// Each variant's regression on the trait `y`.
    pub fn associations(&self, y: &[f64]) -> Result<Associations, Error> {
        self.test_variants(y, true)
    }

    /// [`associations`](Self::associations) without `calibrated_z`, for the published models.
    pub fn compute_uncalibrated_associations(&self, y: &[f64]) -> Result<Associations, Error> {
        self.test_variants(y, false)
    }

    fn test_variants(&self, y: &[f64], is_calibrated: bool) -> Result<Associations, Error> {
        let covariates = &self.genotypes.covariates;
        Error::check_length("trait values", covariates.n_samples(), y.len())?;
        if !y.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite("trait values"));
        }
        let (unit, y_norm) = covariates.compute_unit_residual(y).ok_or(Error::ConstantTrait)?;
        let mut r = vec![0.0; self.n_variants()];
        self.correlate(&pad_to_f32(&unit), &mut r);

        let n = covariates.effective_n() as f64;
        let [mut beta, mut se, mut z] = [(); 3].map(|()| vec![0.0; r.len()]);
        let norms = self.residual_norms();
        let outputs = beta.iter_mut().zip(&mut se).zip(&mut z);
        vectorised!(_simd => for (((beta, se), z), (&r, x_norm)) in outputs.zip(r.iter().zip(&norms)) {
            let r = f64::from(r);
            let unexplained = (1.0 - r * r).max(f64::from(f32::EPSILON));
            *beta = r * y_norm / x_norm;
            *se = (unexplained / (n - 2.0)).sqrt() * y_norm / x_norm;
            *z = *beta / *se;
        });
        let calibrated = is_calibrated.then(|| self.calibrate_correlations(y, &unit, &r)).flatten();
        let calibrated_z = calibrated.map(|correlations| {
            let convert = |(r, z): (f32, &f64)| {
                let unexplained = (1.0 - f64::from(r).powi(2)).max(f64::from(f32::EPSILON));
                if z.is_nan() { f64::NAN } else { f64::from(r) * ((n - 2.0) / unexplained).sqrt() }
            };
            correlations.into_iter().zip(&z).map(convert).collect()
        });
        Ok(Associations { beta, se, z, calibrated_z, n, variance: y_norm * y_norm / (n - 1.0) })
    }
}

fn apply_scales(values: &[f32], scales: &[f32], out: &mut [f32]) {
    let terms = out.iter_mut().zip(values).zip(scales);
    vectorised!(_simd => for ((out, value), scale) in terms {
        *out = value * scale;
    });
}

impl Ld for GenotypeWindow<'_> {
    fn n_variants(&self) -> usize {
        self.end - self.start
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.multiply_within(b, 0.0, out);
    }

    fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        let covariates = &self.genotypes.covariates;
        let mut lines = vec![CacheLine::ZERO; covariates.n_samples().div_ceil(PADDING)];
        let samples = bytemuck::cast_slice_mut(&mut lines);
        self.add_columns(b, tolerance, samples);
        covariates.project(samples);
        self.correlate_within(samples, tolerance, out);
    }

    fn column(&self, variant: usize, out: &mut [f32]) {
        let residual = self.decode_residuals(&[variant]);
        let tail = Self { start: self.end - out.len(), ..*self };
        tail.correlate(residual.as_slice().expect("standard layout"), out);
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        self.compute_correlations(
            variants,
            MAX_UNPACKED_GENOTYPES.div_ceil(self.genotypes.covariates.n_samples()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Covariates;

    #[test]
    fn correlations_are_independent_of_block_size() {
        let x = Array2::from_shape_fn((50, 20), |(i, j)| ((i * i + 3 * i * j + j) % 7 % 3) as f32);
        let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(50)).unwrap();
        let variants = [19, 0, 3, 4, 11, 7, 8];
        let expected = genotypes.submatrix(&variants);
        for block in [1, 3, 7] {
            assert!(
                (genotypes.full_window().compute_correlations(&variants, block) - &expected)
                    .abs()
                    .sum()
                    < 1e-4
            );
        }
    }
}
