//! m-values (Han and Eskin 2012) by quadrature.
//!
//! Each study has the effect μ ~ N(0, σ²) with probability π ~ U(0, 1). Given μ and π the studies
//! are independent, so with rᵢ = exp(μ (βᵢ − μ/2) / vᵢ), fᵢ = 1 − π + π rᵢ and g = N(μ) Π fᵢ,
//!
//! mᵢ = ∬ g π rᵢ / fᵢ dμ dπ / ∬ g dμ dπ.
//!
//! The integrands are polynomials in π, so Gauss–Legendre quadrature is exact. In μ they are
//! mixtures of normal densities, which a uniform grid with the smallest standard deviation as its
//! step integrates to about 1e-8. Branch and bound skips the blocks of that grid whose mass is
//! negligible.

use std::f64::consts::TAU;

use locuskit_numeric::log_space::log_add;
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::simd::pulp::Simd;
use locuskit_numeric::{vector, vectorised};

use crate::quadrature::compute_gauss_legendre_rule;
use crate::study_effect::StudyEffect;

/// The number of grid points of μ in a block, which are evaluated together.
const BLOCK_LENGTH: usize = 16;
/// A block is skipped if the log of its fraction of the integral is bounded below this.
const NEGLIGIBLE_LOG_FRACTION: f64 = -16.0;
/// The maximum number of ranges of blocks to visit. More are needed only if the standard errors
/// differ about a millionfold.
const MAX_VISITED_RANGES: usize = 1 << 18;

/// A quadrature node in π.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuadratureNode {
    pi: f32,
    /// 1 − π.
    complement: f32,
    log_weight: f32,
}

pub(crate) fn compute_nodes(n_studies: usize) -> Vec<QuadratureNode> {
    let node = |(pi, weight): (f64, f64)| QuadratureNode {
        pi: pi as f32,
        complement: (1.0 - pi) as f32,
        log_weight: weight.ln() as f32,
    };
    compute_gauss_legendre_rule(n_studies / 2 + 1).map(node).collect()
}

/// Each study's m-value; `None` if the grid is too fine to evaluate.
pub(crate) fn compute_m_values(
    studies: &[StudyEffect],
    prior_sd: f64,
    nodes: &[QuadratureNode],
) -> Option<Vec<f64>> {
    let precisions: Vec<f64> = studies.iter().map(|study| 1.0 / study.variance).collect();
    let step = (precisions.iter().sum::<f64>() + prior_sd.powi(-2)).sqrt().recip();
    let lowest = studies.iter().map(|study| study.beta).fold(0.0, f64::min) - 7.0 * prior_sd;
    let highest = studies.iter().map(|study| study.beta).fold(0.0, f64::max) + 7.0 * prior_sd;
    let block_of = |mu: f64| (mu / step / BLOCK_LENGTH as f64).floor();
    if block_of(highest) - block_of(lowest) > 1e14 {
        return None;
    }
    let k = studies.len();
    let mut integral = MValueIntegral {
        studies,
        precisions,
        prior_sd,
        nodes,
        step,
        budget: MAX_VISITED_RANGES,
        log_scale: 0.0,
        denominator: 0.0,
        prior_mass: 0.0,
        numerators: vec![0.0; k],
        active: vec![0.0; k * BLOCK_LENGTH],
        inactive: vec![0.0; k * BLOCK_LENGTH],
        sums: vec![0.0; k * BLOCK_LENGTH],
        weights: vec![0.0; nodes.len() * BLOCK_LENGTH],
    };
    integral.integrate_blocks(
        block_of(lowest) as i64,
        block_of(highest) as i64 + 1,
        f64::INFINITY,
    )?;
    let scale = (integral.log_scale - integral.log_denominator()).exp();
    Some(integral.numerators.iter().map(|numerator| (numerator * scale).min(1.0)).collect())
}

/// The numerators and the denominator of the m-values, accumulated over blocks of μ.
struct MValueIntegral<'a> {
    studies: &'a [StudyEffect],
    precisions: Vec<f64>,
    prior_sd: f64,
    nodes: &'a [QuadratureNode],
    step: f64,
    budget: usize,
    /// The log of the unit of `denominator` and `numerators`.
    log_scale: f64,
    /// The denominator so far.
    denominator: f64,
    /// Each numerator so far.
    numerators: Vec<f64>,
    /// The prior probability of the values of μ that have been evaluated.
    prior_mass: f64,
    /// Study × μ: rᵢ and 1, each over the larger of the two.
    active: Vec<f32>,
    inactive: Vec<f32>,
    /// Study × μ: Σ g π / fᵢ over the nodes.
    sums: Vec<f32>,
    /// Node × μ: g.
    weights: Vec<f32>,
}

impl MValueIntegral<'_> {
    /// The log of the denominator. At skipped values of μ, only the term in which no study has the
    /// effect is counted.
    fn log_denominator(&self) -> f64 {
        let skipped = (1.0 - self.prior_mass).max(0.0) / (self.studies.len() + 1) as f64;
        log_add(self.log_scale + self.denominator.ln(), skipped.ln())
    }

    fn grid_point(&self, block: i64, lane: usize) -> f64 {
        (block * BLOCK_LENGTH as i64 + lane as i64) as f64 * self.step
    }

    /// The log of the prior probability of the grid point at μ.
    fn log_prior(&self) -> impl Fn(f64) -> f64 + use<> {
        let (sd, constant) = (self.prior_sd, (self.step / self.prior_sd / TAU.sqrt()).ln());
        move |mu| constant - 0.5 * (mu / sd).powi(2)
    }

    /// An upper bound on the log mass, in the blocks `from..to`, of the terms in which some study
    /// has the effect.
    fn bound_log_mass(&self, from: i64, to: i64) -> f64 {
        let (low, high) = (self.grid_point(from, 0), self.grid_point(to - 1, BLOCK_LENGTH - 1));
        let (mut positive_sum, mut max_log_ratio) = (0.0, f64::NEG_INFINITY);
        for (study, precision) in self.studies.iter().zip(&self.precisions) {
            let mu = study.beta.max(low).min(high);
            let log_ratio = precision * mu * (study.beta - mu / 2.0);
            positive_sum += log_ratio.max(0.0);
            max_log_ratio = max_log_ratio.max(log_ratio);
        }
        let points = (to - from) as f64 * BLOCK_LENGTH as f64;
        self.log_prior()(0_f64.max(low).min(high))
            + points.ln()
            + positive_sum
            + max_log_ratio.min(0.0)
    }

    /// Integrates the blocks `from..to` unless their `bound` is negligible, the half with the
    /// larger bound first. `None` if the budget is exhausted.
    fn integrate_blocks(&mut self, from: i64, to: i64, bound: f64) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        if bound < self.log_denominator() + NEGLIGIBLE_LOG_FRACTION {
            return Some(());
        }
        if to - from == 1 {
            self.integrate_block(from);
            return Some(());
        }
        let middle = from.midpoint(to);
        let mut halves = [from..middle, middle..to]
            .map(|half| (self.bound_log_mass(half.start, half.end), half));
        halves.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (bound, half) in halves {
            self.integrate_blocks(half.start, half.end, bound)?;
        }
        Some(())
    }

    fn integrate_block(&mut self, block: i64) {
        let mus: [f64; BLOCK_LENGTH] = std::array::from_fn(|lane| self.grid_point(block, lane));
        let mut offsets = mus.map(self.log_prior());
        self.prior_mass += offsets.iter().map(|log| log.exp()).sum::<f64>();
        self.set_ratios(&mus, &mut offsets);
        let max_offset = offsets.into_iter().fold(f64::NEG_INFINITY, f64::max);
        self.set_log_weights(&offsets.map(|offset| (offset - max_offset) as f32));
        let log_mass = max_offset + vector::softmax(&mut self.weights);
        self.set_sums();

        if log_mass > self.log_scale || self.denominator == 0.0 {
            let rescale = (self.log_scale - log_mass).min(0.0).exp();
            for numerator in &mut self.numerators {
                *numerator *= rescale;
            }
            (self.log_scale, self.denominator) = (log_mass, self.denominator * rescale);
        }
        let mass = (log_mass - self.log_scale).exp();
        self.denominator += mass;
        let rows = self
            .active
            .as_chunks::<BLOCK_LENGTH>()
            .0
            .iter()
            .zip(self.sums.as_chunks::<BLOCK_LENGTH>().0.iter());
        for (numerator, (active, sums)) in self.numerators.iter_mut().zip(rows) {
            *numerator +=
                mass * f64::from(active.iter().zip(sums).map(|(a, b)| a * b).sum::<f32>());
        }
    }

    /// Fills `active` and `inactive`, and adds the logs of their divisors to `offsets`.
    fn set_ratios(&mut self, mus: &[f64; BLOCK_LENGTH], offsets: &mut [f64; BLOCK_LENGTH]) {
        vectorised!(simd => {
            let rows = self.active.as_chunks_mut::<BLOCK_LENGTH>().0.iter_mut();
            for ((study, precision), row) in self.studies.iter().zip(&self.precisions).zip(rows) {
                for lane in 0..BLOCK_LENGTH {
                    let log_ratio = precision * mus[lane] * (study.beta - mus[lane] / 2.0);
                    offsets[lane] += log_ratio.max(0.0);
                    row[lane] = log_ratio as f32;
                }
            }
            let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
            for index in Lanes::steps(simd, self.active.len()) {
                let log_ratio = Lanes::load(simd, &self.active[index..]);
                let smaller = (zero - log_ratio.abs()).exp();
                log_ratio.if_above(zero, one, smaller).store(&mut self.active[index..]);
                log_ratio.if_above(zero, smaller, one).store(&mut self.inactive[index..]);
            }
        });
    }

    fn set_log_weights(&mut self, offsets: &[f32; BLOCK_LENGTH]) {
        let (active, inactive) = (
            self.active.as_chunks::<BLOCK_LENGTH>().0,
            self.inactive.as_chunks::<BLOCK_LENGTH>().0,
        );
        vectorised!(simd => {
            for (node, out) in self.nodes.iter().zip(self.weights.as_chunks_mut::<BLOCK_LENGTH>().0.iter_mut()) {
                for index in Lanes::steps(simd, BLOCK_LENGTH) {
                    let mut log = Lanes::load(simd, &offsets[index..]) + node.log_weight;
                    // A product of eight factors underflows `f32` only where the weight is
                    // negligible.
                    for (active, inactive) in active.chunks(8).zip(inactive.chunks(8)) {
                        let mut product = Lanes::splat(simd, 1.0);
                        for (active, inactive) in active.iter().zip(inactive) {
                            product = product * node.mixture_likelihood(simd, &active[index..], &inactive[index..]);
                        }
                        log += product.max(Lanes::splat(simd, f32::MIN_POSITIVE)).ln();
                    }
                    log.store(&mut out[index..]);
                }
            }
        });
    }

    fn set_sums(&mut self) {
        self.sums.fill(0.0);
        let (active, inactive) = (
            self.active.as_chunks::<BLOCK_LENGTH>().0,
            self.inactive.as_chunks::<BLOCK_LENGTH>().0,
        );
        let sums = self.sums.as_chunks_mut::<BLOCK_LENGTH>().0;
        vectorised!(simd => {
            for (node, weights) in self.nodes.iter().zip(self.weights.as_chunks::<BLOCK_LENGTH>().0.iter()) {
                for index in Lanes::steps(simd, BLOCK_LENGTH) {
                    let weight = Lanes::load(simd, &weights[index..]);
                    if weight.largest() < 1e-9 {
                        continue;
                    }
                    let weight = weight * node.pi;
                    for ((active, inactive), sum) in active.iter().zip(inactive).zip(sums.iter_mut()) {
                        let term = weight / node.mixture_likelihood(simd, &active[index..], &inactive[index..]);
                        (Lanes::load(simd, &sum[index..]) + term).store(&mut sum[index..]);
                    }
                }
            }
        });
    }
}

impl QuadratureNode {
    /// fᵢ.
    #[inline(always)]
    fn mixture_likelihood<S: Simd>(self, simd: S, active: &[f32], inactive: &[f32]) -> Lanes<S> {
        Lanes::load(simd, active)
            .mul_add(Lanes::splat(simd, self.pi), Lanes::load(simd, inactive) * self.complement)
    }
}
