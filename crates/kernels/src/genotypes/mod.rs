//! Genotypes as an LD operator.
//!
//! With X the genotypes, P the projection that removes covariates and D the scales that give each
//! column of PX unit length, R = D X′ P X D. P is applied to the vector between the two products,
//! never to X, so X stays packed and all overlapping windows share it.

mod array;
mod calibration;
mod calls;
mod dosages;
mod logistic;
mod range;
mod segment;
mod tile;
mod tilting;
mod window;

use std::ops::Range;

use locuskit_core_types::GenotypeMatrix;
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use self::segment::{SEGMENT_LENGTH, Segment};
pub use self::window::GenotypeWindow;
use crate::{Covariates, Error, Ld, LdOrigin, Study, interrupt};

/// Summary statistics of one variant, before covariates are removed.
#[derive(Clone, Copy, Debug)]
struct VariantSummary {
    /// The change in the input for one stored unit.
    unit: f64,
    /// The mean of the input.
    mean: f64,
    /// The centred sum of squares, in stored units.
    sum_of_squares: f64,
}

/// One study's genotypes, with its covariates removed. A missing genotype is the variant's mean.
/// A constant variant has no statistics, and its row and column of R are 0.
#[derive(Clone, Debug)]
pub struct Genotypes {
    segments: Vec<Segment>,
    covariates: Covariates,
    n_variants: usize,
}

impl Genotypes {
    /// The chosen rows and samples of `matrix`, with the covariates of those samples.
    pub fn new(
        matrix: &GenotypeMatrix,
        variants: &[usize],
        samples: &[usize],
        covariates: Covariates,
    ) -> Result<Self, Error> {
        check_sample_count(samples.len(), &covariates)?;
        let pack = |variants| Segment::from_rows(matrix, variants, samples, &covariates);
        let segments = variants.par_chunks(SEGMENT_LENGTH).map(pack).collect();
        Ok(Self { segments, covariates, n_variants: variants.len() })
    }

    /// Genotypes from an array of samples × variants on any scale, with NaN where missing.
    pub fn from_array<T: Copy + Into<f64> + Sync>(
        x: ArrayView2<'_, T>,
        covariates: Covariates,
    ) -> Result<Self, Error> {
        check_sample_count(x.nrows(), &covariates)?;
        let n_variants = x.ncols();
        let pack = |start: usize| {
            interrupt::unwind_if_requested();
            Segment::from_array(
                x.slice(s![.., start..n_variants.min(start + SEGMENT_LENGTH)]),
                &covariates,
            )
        };
        let segments: Vec<_> =
            (0..n_variants).into_par_iter().step_by(SEGMENT_LENGTH).map(pack).collect();
        if !segments
            .iter()
            .flat_map(|segment| &segment.summaries)
            .all(|summary| summary.mean.is_finite())
        {
            return Err(Error::NotFinite("genotypes"));
        }
        Ok(Self { segments, covariates, n_variants })
    }

    /// The covariates that are removed.
    pub fn covariates(&self) -> &Covariates {
        &self.covariates
    }

    /// A contiguous range of the variants, without copying them.
    ///
    /// # Panics
    /// If the range reaches past the last variant.
    pub fn window(&self, variants: Range<usize>) -> GenotypeWindow<'_> {
        assert!(variants.start <= variants.end && variants.end <= self.n_variants);
        GenotypeWindow { genotypes: self, start: variants.start, end: variants.end }
    }

    /// Sets the padded vector `out` to a variant's stored values: minor-allele counts for calls,
    /// and deviations from the mean for dosages. Returns the factor that gives their residual unit
    /// norm and makes it count ALT; 0 for a constant variant.
    pub fn decode_unscaled(&self, variant: usize, out: &mut [f32]) -> f32 {
        self.segments[variant / SEGMENT_LENGTH].decode_unscaled(variant % SEGMENT_LENGTH, out)
    }

    /// The window of all variants.
    pub fn full_window(&self) -> GenotypeWindow<'_> {
        self.window(0..self.n_variants)
    }

    /// Each variant's regression on the trait `y`.
    pub fn associations(&self, y: &[f64]) -> Result<Associations, Error> {
        self.full_window().associations(y)
    }
}

fn check_sample_count(samples: usize, covariates: &Covariates) -> Result<(), Error> {
    Error::check_length("samples with genotypes", covariates.n_samples(), samples)?;
    if samples < 3 { Err(Error::SampleSize(samples as f64)) } else { Ok(()) }
}

/// A trait's regression on each variant in turn, with the covariates. NaN for a constant variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Associations {
    /// The effect of one more ALT allele, or of one unit of the input array.
    pub beta: Vec<f64>,
    /// Its standard error.
    pub se: Vec<f64>,
    /// beta / SE.
    pub z: Vec<f64>,
    /// z-scores that stay calibrated at rare variants; `None` if the trait's residuals are normal,
    /// so that `z` is.
    pub calibrated_z: Option<Vec<f64>>,
    /// The sample size, less one for each covariate.
    pub n: f64,
    /// The trait's variance once covariates are removed, on n − 1 degrees of freedom.
    pub variance: f64,
}

impl Associations {
    /// The study of the calibrated z-scores, with `ld` from the genotypes that gave them.
    pub fn study<'a>(&'a self, ld: &'a dyn Ld) -> Study<'a> {
        Study { z: self.calibrated_z.as_ref().unwrap_or(&self.z), ..self.uncalibrated_study(ld) }
    }

    /// The study of beta / SE, which the published models take.
    pub fn uncalibrated_study<'a>(&'a self, ld: &'a dyn Ld) -> Study<'a> {
        Study { z: &self.z, n: Some(self.n), ld, origin: LdOrigin::OwnGenotypes }
    }
}

impl Ld for Genotypes {
    fn n_variants(&self) -> usize {
        self.n_variants
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.full_window().multiply(b, out);
    }

    fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        self.full_window().multiply_within(b, tolerance, out);
    }

    fn column(&self, variant: usize, out: &mut [f32]) {
        self.full_window().column(variant, out);
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        self.full_window().submatrix(variants)
    }
}
