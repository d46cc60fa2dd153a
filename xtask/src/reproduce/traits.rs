//! Traits with known causal variants, as Arvanitis et al. (2022) simulate them.

use anyhow::Result;
use locuskit_kernels::Associations;
use ndarray::Array1;
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_distr::StandardNormal;

use super::SeededRng;
use super::loci::GenotypeLocus;

/// The range of r² between causal variants in all but the simulations of linked ones.
pub const DEFAULT_R2_RANGE: (f64, f64) = (0.0, 0.8);

/// One trait: its truth, and the statistics that the methods are given.
pub struct SimulatedTrait<'a> {
    pub locus: &'a GenotypeLocus,
    pub causal: Vec<usize>,
    pub associations: Associations,
}

impl<'a> SimulatedTrait<'a> {
    /// Effects are N(0, 1 / p(1 − p)), and noise brings their fraction of the variance to `explained`.
    pub fn simulate(
        locus: &'a GenotypeLocus,
        causal: &[usize],
        explained: f64,
        rng: &mut SeededRng,
    ) -> Result<Self> {
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let mut genetic = Array1::<f64>::zeros(locus.n_samples());
        for &variant in causal {
            let x = Array1::from(locus.read_dosages(variant));
            let p = x.sum() / (2 * x.len()) as f64;
            // A variant may be absent from a second population.
            if x.var(0.0) > 0.0 {
                genetic.scaled_add(normal() / (p * (1.0 - p)).sqrt(), &x);
            }
        }
        let scale =
            if genetic.var(0.0) > 0.0 { (explained / genetic.var(0.0)).sqrt() } else { 0.0 };
        let y: Vec<f64> =
            genetic.iter().map(|g| scale * g + (1.0 - explained).sqrt() * normal()).collect();
        Ok(Self { locus, causal: causal.into(), associations: locus.genotypes.associations(&y)? })
    }

    pub fn shares_with(&self, other: &Self) -> bool {
        self.causal.iter().any(|variant| other.causal.contains(variant))
    }
}

/// `count` variants whose every r² is in the range, from `first` or from a random one. None if
/// 100 attempts find no such set.
pub fn draw_causal_variants(
    locus: &GenotypeLocus,
    first: Option<usize>,
    count: usize,
    (min_r2, max_r2): (f64, f64),
    rng: &mut SeededRng,
) -> Option<Vec<usize>> {
    (0..100).find_map(|_| {
        let mut selected = vec![first.unwrap_or_else(|| rng.random_range(0..locus.n_variants()))];
        let mut candidates = Vec::from_iter(0..locus.n_variants());
        while selected.len() < count {
            let r2 = locus.compute_r2(selected[selected.len() - 1]);
            candidates.retain(|&j| (min_r2..max_r2).contains(&r2[j]));
            selected.push(*candidates.iter().choose(rng)?);
        }
        Some(selected)
    })
}
