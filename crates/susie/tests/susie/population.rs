//! Genotypes with blocks of LD, and statistics drawn from them.

use locuskit_susie::{Ld, LdMatrix, LdOrigin, ScreenedStudy, Study, SusieFit, SusieParams};
use ndarray::{Array1, Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// The variants in a block, and the founding haplotypes of each block.
pub const BLOCK_SIZE: usize = 20;
const FOUNDERS: usize = 6;

pub struct Population {
    /// Founders × variants.
    founders: Array2<bool>,
    pub rng: ChaCha8Rng,
}

impl Population {
    pub fn new(n_variants: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut founders =
            Array2::from_shape_simple_fn((FOUNDERS, n_variants), || rng.random_bool(0.4));
        founders.row_mut(0).fill(true);
        founders.row_mut(1).fill(false);
        Self { founders, rng }
    }

    /// Samples × variants.
    pub fn sample_genotypes(&mut self, n_samples: usize) -> Array2<f64> {
        let mut x = Array2::zeros((n_samples, self.founders.ncols()));
        for sample in (0..n_samples).flat_map(|sample| [sample; 2]) {
            let mut founder = 0;
            for variant in 0..x.ncols() {
                if variant % BLOCK_SIZE == 0 {
                    founder = self.rng.random_range(0..FOUNDERS);
                }
                x[[sample, variant]] +=
                    f64::from(self.founders[[founder, variant]] ^ self.rng.random_bool(0.01));
            }
        }
        x
    }

    pub fn sample_noise(&mut self, length: usize) -> Array1<f64> {
        Array1::from_shape_simple_fn(length, || self.rng.sample(StandardNormal))
    }

    /// z ~ N(R b, R), with R the LD of `x` and b given by its entries that are not 0.
    pub fn sample_scores(&mut self, x: &Array2<f64>, effects: &[(usize, f64)]) -> Vec<f64> {
        let (x, mut y) = (standardise_columns(x), self.sample_noise(x.nrows()));
        for &(j, effect) in effects {
            y.scaled_add(effect, &x.column(j));
        }
        y.dot(&x).to_vec()
    }
}

/// Columns with a mean of 0 and a length of 1.
pub fn standardise_columns(x: &Array2<f64>) -> Array2<f64> {
    let centred = x - &x.mean_axis(Axis(0)).unwrap();
    &centred / &centred.pow2().sum_axis(Axis(0)).sqrt()
}

pub fn compute_correlations(x: &Array2<f64>) -> Array2<f64> {
    let x = standardise_columns(x);
    x.t().dot(&x)
}

pub fn to_ld_matrix(r: &Array2<f64>) -> LdMatrix<'static> {
    LdMatrix::new(r.mapv(|r| r as f32)).unwrap()
}

pub fn create_study<'a>(z: &'a [f64], ld: &'a dyn Ld, origin: LdOrigin) -> Study<'a> {
    Study { z, n: None, ld, origin }
}

pub fn fit_unscreened(study: &Study<'_>) -> SusieFit {
    SusieParams::default()
        .check()
        .unwrap()
        .fit(&ScreenedStudy::new_unchecked(*study), None)
        .unwrap()
}

pub fn collect_sets(fit: &SusieFit) -> Vec<Vec<usize>> {
    fit.posterior.signals().map(|(_, set)| set.variants.clone()).collect()
}

pub fn max_abs_difference(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
