//! The donors, covariates and expression of each tissue.

use ndarray::Array2;
use rand::RngExt;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;

use crate::random::{RandomStream, draw_normal};
use crate::{CohortParams, SimulatedEqtl, SimulatedGenotypes};

const TISSUE_NAMES: [&str; 6] = ["liver", "blood", "muscle", "lung", "skin", "heart"];

/// One tissue's measurements of its donors.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedTissue {
    /// Its name.
    pub name: String,
    /// The index of each sample's donor, in order.
    pub donors: Vec<usize>,
    /// Genes × samples.
    pub expression: Array2<f64>,
    /// The name of each covariate.
    pub covariate_names: Vec<String>,
    /// Covariates × samples.
    pub covariates: Array2<f64>,
}

/// Each tissue's expression of `n_genes` genes. Donors and covariates are copied from `earlier`
/// unless it is empty.
pub(crate) fn draw_tissues(
    params: &CohortParams,
    earlier: &[SimulatedTissue],
    n_genes: usize,
    genotypes: &SimulatedGenotypes,
    eqtls: &[SimulatedEqtl],
    rng: &mut ChaCha8Rng,
) -> Vec<SimulatedTissue> {
    let calls = genotypes.matrix(eqtls.iter().map(|eqtl| eqtl.variant));
    let sex: Vec<f64> = (0..params.samples).map(|_| f64::from(rng.random::<bool>())).collect();
    let tissue = |(tissue_index, n_samples): (usize, usize)| {
        let tissue = earlier.get(tissue_index).cloned().unwrap_or_else(|| {
            draw_donors_and_covariates(params, tissue_index, n_samples, &sex, rng)
        });
        let mut noise = |shape| Array2::from_shape_simple_fn(shape, || draw_normal(rng));
        // Together the covariates have about the noise's variance.
        let n_covariates = tissue.covariates.nrows();
        let loadings = noise((n_genes, n_covariates)) / (n_covariates as f64).sqrt();
        let mut expression = noise((n_genes, n_samples));
        // A matrix product is avoided because its rounding depends on the processor.
        for ((gene, covariate), &loading) in loadings.indexed_iter() {
            expression.row_mut(gene).scaled_add(loading, &tissue.covariates.row(covariate));
        }
        for (row, eqtl) in eqtls.iter().enumerate() {
            let calls = calls.row(row);
            for (value, &donor) in expression.row_mut(eqtl.gene).iter_mut().zip(&tissue.donors) {
                *value += eqtl.effects[tissue_index] * f64::from(calls.get(donor));
            }
        }
        SimulatedTissue { expression, ..tissue }
    };
    params.tissue_sizes().enumerate().map(tissue).collect()
}

/// The tissue at index `tissue_index` with `n_samples` donors and their covariates, and no genes.
fn draw_donors_and_covariates(
    params: &CohortParams,
    tissue_index: usize,
    n_samples: usize,
    sex: &[f64],
    rng: &mut ChaCha8Rng,
) -> SimulatedTissue {
    let donor_rng = &mut RandomStream::TissueDonors.create_rng(params.seed, tissue_index);
    let mut donors = index::sample(donor_rng, params.samples, n_samples).into_vec();
    donors.sort_unstable();
    let covariates = Array2::from_shape_fn(
        (params.count_covariates(n_samples), n_samples),
        |(covariate, sample)| {
            if covariate == 0 { sex[donors[sample]] } else { draw_normal(rng) }
        },
    );
    let label =
        |covariate: usize| if covariate == 0 { "sex".into() } else { format!("factor{covariate}") };
    SimulatedTissue {
        name: TISSUE_NAMES
            .get(tissue_index)
            .map_or_else(|| format!("tissue{}", tissue_index + 1), |&name| name.into()),
        donors,
        expression: Array2::zeros((0, n_samples)),
        covariate_names: (0..covariates.nrows()).map(label).collect(),
        covariates,
    }
}

impl SimulatedTissue {
    pub(crate) fn without_genes(&self) -> Self {
        Self {
            name: self.name.clone(),
            donors: self.donors.clone(),
            expression: Array2::zeros((0, self.donors.len())),
            covariate_names: self.covariate_names.clone(),
            covariates: self.covariates.clone(),
        }
    }
}
