//! Loci with known causal variants.

use locuskit_cafeh::{Associations, CafehParams, Covariates, Fit, Genotypes, Studies, Study};
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// The largest difference that is expected between two default fits of one posterior.
pub const MAX_MONTE_CARLO_ERROR: f64 = 0.1;
pub const VARIANTS: usize = 300;

/// Samples whose neighbouring variants have r of about 0.92, which decays with distance.
pub struct TestCohort {
    dosages: Array2<f64>,
    pub genotypes: Genotypes,
    pub rng: ChaCha8Rng,
}

impl TestCohort {
    pub fn new(samples: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut dosages = Array2::zeros((samples, VARIANTS));
        for mut sample in dosages.rows_mut() {
            for _ in 0..2 {
                let mut allele = rng.random_bool(0.4);
                for dosage in &mut sample {
                    allele = if rng.random_bool(0.92) { allele } else { rng.random_bool(0.4) };
                    *dosage += f64::from(allele);
                }
            }
        }
        let genotypes = Genotypes::from_array(dosages.view(), Covariates::intercept(samples));
        Self { dosages, genotypes: genotypes.unwrap(), rng }
    }

    pub fn sample_noise(&mut self) -> Array1<f64> {
        (0..self.dosages.nrows()).map(|_| self.rng.sample::<f64, _>(StandardNormal)).collect()
    }

    /// Adds to a trait some effects, each given as a variant and about its z-score.
    pub fn add_effects(&self, mut values: Array1<f64>, effects: &[(usize, f64)]) -> Array1<f64> {
        for &(variant, z) in effects {
            let x = self.dosages.column(variant);
            values += &((&x - x.mean().unwrap()) * (z / x.std(0.0) / (x.len() as f64).sqrt()));
        }
        values
    }

    pub fn compute_associations(&self, values: &Array1<f64>) -> Associations {
        self.genotypes.associations(values.as_slice().unwrap()).unwrap()
    }

    /// One trait with noise of its own for each list of effects.
    pub fn simulate_traits(&mut self, effects: &[&[(usize, f64)]]) -> Vec<Associations> {
        let simulate = |effects: &&[(usize, f64)]| {
            let noise = self.sample_noise();
            self.compute_associations(&self.add_effects(noise, effects))
        };
        effects.iter().map(simulate).collect()
    }

    pub fn create_studies<'a>(&'a self, traits: &'a [Associations]) -> Vec<Study<'a>> {
        traits.iter().map(|statistics| statistics.study(&self.genotypes)).collect()
    }

    pub fn simulate_and_fit(&mut self, effects: &[&[(usize, f64)]]) -> Fit {
        let traits = self.simulate_traits(effects);
        fit_studies(&self.create_studies(&traits))
    }
}

pub fn fit_studies(studies: &[Study<'_>]) -> Fit {
    CafehParams::default().fit(&Studies::new(studies)).unwrap()
}

/// A study's credible sets.
pub fn collect_sets(fit: &Fit, study: usize) -> Vec<&[usize]> {
    fit.posteriors[study].signals().map(|(_, set)| &set.variants[..]).collect()
}

/// The largest difference between two fits' probabilities.
pub fn max_abs_difference(first: &Fit, second: &Fit) -> f64 {
    let all = |fit: &Fit| -> Vec<f64> {
        fit.posteriors.iter().flat_map(|p| &p.pip).chain(&fit.p_any).copied().collect()
    };
    all(first).iter().zip(all(second)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}
