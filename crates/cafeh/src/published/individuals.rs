//! Traits measured on one set of genotypes, each with its own missing values and covariates.

use std::sync::OnceLock;

use locuskit_kernels::{Associations, Covariates, Error as DataError, Genotypes, Study};
use ndarray::{Array2, ArrayView2, Axis};

use super::StudyLikelihood;
use crate::Error;

/// Individual-level data, ready for either model.
pub struct IndividualData {
    /// One for each distinct choice of samples and covariates.
    genotypes: Vec<Genotypes>,
    traits: Vec<MeasuredTrait>,
}

struct MeasuredTrait {
    /// An index into [`IndividualData::genotypes`].
    genotypes_index: usize,
    /// The values that are not missing.
    values: Vec<f64>,
    uncalibrated: Associations,
    /// Computed on first use, since the published model has no need of it.
    calibrated: OnceLock<Associations>,
}

impl IndividualData {
    /// From genotypes `x` (samples × variants) and traits `y` (samples × studies), with NaN where
    /// missing. `covariates` is empty, or has a samples × covariates array for each study. The
    /// mean is always removed.
    pub fn new<T: Copy + Into<f64> + Sync>(
        x: ArrayView2<T>,
        y: ArrayView2<f64>,
        covariates: &[ArrayView2<f64>],
    ) -> Result<Self, Error> {
        DataError::check_length("samples with traits", x.nrows(), y.nrows())?;
        if !covariates.is_empty() {
            DataError::check_length("arrays of covariates", y.ncols(), covariates.len())?;
        }
        let no_covariates = Array2::zeros((x.nrows(), 0));
        let mut designs: Vec<(Vec<usize>, ArrayView2<f64>)> = Vec::new();
        let mut data = Self { genotypes: Vec::new(), traits: Vec::new() };
        for (index, y) in y.columns().into_iter().enumerate() {
            let to_study_error = |source| Error::Study { index, source };
            let covariates =
                covariates.get(index).map_or(no_covariates.view(), |array| array.view());
            DataError::check_length("samples with covariates", x.nrows(), covariates.nrows())?;
            let samples: Vec<usize> = (0..y.len()).filter(|&i| !y[i].is_nan()).collect();
            let values: Vec<f64> = samples.iter().map(|&i| y[i]).collect();
            let design = (samples, covariates);
            let genotypes_index =
                designs.iter().position(|earlier| *earlier == design).unwrap_or(designs.len());
            if genotypes_index == designs.len() {
                data.genotypes
                    .push(pack_genotypes(x, &design.0, covariates).map_err(to_study_error)?);
                designs.push(design);
            }
            let window = data.genotypes[genotypes_index].full_window();
            let uncalibrated =
                window.compute_uncalibrated_associations(&values).map_err(to_study_error)?;
            data.traits.push(MeasuredTrait {
                genotypes_index,
                values,
                uncalibrated,
                calibrated: OnceLock::new(),
            });
        }
        Ok(data)
    }

    /// The studies, for the published model.
    pub fn compute_likelihoods(&self) -> Result<Vec<StudyLikelihood<'_>>, Error> {
        let compute_likelihood = |(index, measured): (usize, &MeasuredTrait)| {
            StudyLikelihood::from_associations(
                &self.genotypes[measured.genotypes_index],
                &measured.values,
                &measured.uncalibrated,
            )
            .map_err(|source| Error::Study { index, source })
        };
        self.traits.iter().enumerate().map(compute_likelihood).collect()
    }

    /// The studies, for the default model.
    pub fn studies(&self) -> Vec<Study<'_>> {
        (0..self.traits.len())
            .map(|index| self.associations(index).study(self.get_genotypes(index)))
            .collect()
    }

    /// One study's genotypes.
    pub fn get_genotypes(&self, study: usize) -> &Genotypes {
        &self.genotypes[self.traits[study].genotypes_index]
    }

    /// One study's regression on each variant.
    pub fn associations(&self, study: usize) -> &Associations {
        let MeasuredTrait { values, calibrated, .. } = &self.traits[study];
        calibrated.get_or_init(|| {
            self.get_genotypes(study).associations(values).expect("the trait was checked in `new`")
        })
    }

    /// [`associations`](Self::associations) without `calibrated_z`.
    pub fn get_uncalibrated_associations(&self, study: usize) -> &Associations {
        &self.traits[study].uncalibrated
    }
}

fn pack_genotypes<T: Copy + Into<f64> + Sync>(
    x: ArrayView2<T>,
    samples: &[usize],
    covariates: ArrayView2<f64>,
) -> Result<Genotypes, DataError> {
    let covariates = Covariates::new(covariates.select(Axis(0), samples).view())?;
    if samples.len() == x.nrows() {
        Genotypes::from_array(x, covariates)
    } else {
        Genotypes::from_array(x.select(Axis(0), samples).view(), covariates)
    }
}
