//! The correlation of noise between studies that share donors.
//!
//! Where no signal is left, two studies' z-scores are correlated as their noise is. One locus
//! measures that roughly, so it starts from the mean of all loci and departs from it only as far
//! as its own evidence is clear.

use std::collections::BTreeMap;

use locuskit_kernels::dense::{Cholesky, compute_row_products};
use ndarray::{Array2, ArrayViewMut1, Axis};
use serde::{Deserialize, Serialize};

use crate::Kind;

/// Added to the diagonal of the LD, so that its errors are not magnified.
const RIDGE: f64 = 0.1;
/// A study's residuals are taken to have at least this share of their expected variance.
const MIN_NOISE_SHARE: f64 = 0.6;
/// A correlation from fewer independent variants than this is not used.
const MIN_INFORMATION: f32 = 8.0;
/// No combination of the studies' noise may have less variance than this.
const MIN_EIGENVALUE: f64 = 0.05;
/// A fit uses this share of each correlation. Too much turns one study's weak effect into
/// another's false signal, while too little costs only some power.
const SHRINKAGE: f64 = 0.93;
/// Correlations that are all under this change nothing that matters.
const MIN_CORRELATION: f64 = 0.05;

/// The χ² by which a locus must contradict the other loci before it disregards them.
const RESTART_PENALTY: f64 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pair {
    /// The indices of the two studies at the locus.
    studies: [u16; 2],
    correlation: f32,
    /// The number of independent variants that it is worth.
    information: f32,
}

/// The correlations of residual z-scores at one locus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NoiseSample {
    ids: Vec<usize>,
    pairs: Vec<Pair>,
}

impl NoiseSample {
    /// From `residuals` (studies × variants, NaN where untyped) and those variants' LD.
    /// LD that is far from positive definite gives no sample.
    pub(crate) fn new(ids: &[usize], residuals: &Array2<f32>, ld: &Array2<f32>) -> Option<Self> {
        let ld = ld.mapv(f64::from);
        let factor = factor_with_ridge(ld.clone())?;
        let mut filled = residuals.mapv(f64::from);
        let mut coverage = Vec::new();
        for residuals in filled.rows_mut() {
            coverage.push(fill_untyped(residuals, &ld)?);
        }
        // Whitening makes each independent direction of the LD count about once.
        let white = factor.whiten(filled.t()).t().mapv(|z| z as f32);
        let products = compute_row_products(white.view(), white.view());
        let kept = Array2::<f64>::eye(ld.nrows()) - factor.inverse() * RIDGE;
        let information = kept.diag().sum().powi(2) / kept.iter().map(|k| k * k).sum::<f64>();

        // Residuals far smaller than noise should be are the fit's own error, which studies share.
        let min_square = (MIN_NOISE_SHARE * kept.diag().sum()) as f32;
        let length = |t: usize| products[[t, t]].max(min_square).sqrt();
        let pairs = (0..ids.len()).flat_map(|t| (0..t).map(move |u| (t, u))).map(|(t, u)| Pair {
            studies: [t as u16, u as u16],
            correlation: products[[t, u]] / (length(t) * length(u)),
            information: (information * coverage[t] * coverage[u]) as f32,
        });
        let usable = |p: &Pair| p.information >= MIN_INFORMATION && p.correlation.is_finite();
        Some(Self { ids: ids.to_vec(), pairs: pairs.filter(usable).collect() })
    }

    /// Keeps the pairs of studies, by their indices at the locus, that satisfy `is_kept`.
    pub(crate) fn retain_pairs(mut self, is_kept: impl Fn(usize, usize) -> bool) -> Self {
        self.pairs.retain(|pair| is_kept(pair.studies[0].into(), pair.studies[1].into()));
        self
    }
}

fn factor_with_ridge(mut ld: Array2<f64>) -> Option<Cholesky> {
    ld.diag_mut().mapv_inplace(|r| r + RIDGE);
    Cholesky::new(ld.view()).ok()
}

/// Replaces NaNs with their expectations given the rest, and returns the share that was typed.
fn fill_untyped(mut residuals: ArrayViewMut1<'_, f64>, ld: &Array2<f64>) -> Option<f64> {
    let (untyped, typed): (Vec<usize>, Vec<usize>) =
        (0..residuals.len()).partition(|&j| residuals[j].is_nan());
    if !untyped.is_empty() {
        let mut weights: Vec<f64> = typed.iter().map(|&j| residuals[j]).collect();
        factor_with_ridge(ld.select(Axis(0), &typed).select(Axis(1), &typed))?.solve(&mut weights);
        for j in untyped {
            residuals[j] = typed.iter().zip(&weights).map(|(&k, weight)| ld[[j, k]] * weight).sum();
        }
    }
    Some(typed.len() as f64 / residuals.len() as f64)
}

/// The mean correlation of each pair of studies over the loci, where it is clearly not 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PooledNoise(Vec<([usize; 2], f64)>);

fn sort_pair(first: usize, second: usize) -> [usize; 2] {
    [first.min(second), first.max(second)]
}

/// The share of an estimate to keep: none within `sigmas` standard errors, and soon all of it.
fn compute_shrinkage(square: f64, variance: f64, sigmas: f64) -> f64 {
    (1.0 - (sigmas * sigmas * variance / square).powi(2)).max(0.0)
}

impl PooledNoise {
    pub(crate) fn from_samples<'a>(samples: impl Iterator<Item = &'a NoiseSample>) -> Self {
        let mut sums: BTreeMap<[usize; 2], (f64, f64)> = BTreeMap::new();
        for sample in samples {
            for pair in &sample.pairs {
                let [first, second] = pair.studies.map(|t| sample.ids[usize::from(t)]);
                let sum = sums.entry(sort_pair(first, second)).or_default();
                sum.0 += f64::from(pair.information * pair.correlation);
                sum.1 += f64::from(pair.information);
            }
        }
        let means = sums.into_iter().map(|(ids, (sum, information))| {
            let mean = sum / information;
            (ids, mean * compute_shrinkage(mean * mean, information.recip(), 3.0))
        });
        Self(means.filter(|(_, mean)| *mean != 0.0).collect())
    }

    pub(crate) fn get_correlation(&self, first: usize, second: usize) -> f64 {
        let found = self.0.binary_search_by_key(&sort_pair(first, second), |pair| pair.0);
        found.map_or(0.0, |index| self.0[index].1)
    }

    /// The correlation matrix at a locus, given what the locus itself shows; none if the
    /// studies' noise is as good as independent.
    pub(crate) fn estimate_at_locus(
        &self,
        ids: &[usize],
        kinds: &[Kind],
        sample: &NoiseSample,
    ) -> Option<Array2<f64>> {
        let mut matrix = Array2::from_shape_fn([ids.len(); 2], |(t, u)| {
            if t == u { 1.0 } else { self.get_correlation(ids[t], ids[u]) }
        });
        // Pairs of tissues tend to depart together, and so do pairs of GWAS.
        for gwas_in_pair in 0..=2 {
            let is_in_block = |pair: &&Pair| {
                let gwas = pair.studies.iter().filter(|&&t| kinds[usize::from(t)] == Kind::Gwas);
                gwas.count() == gwas_in_pair
            };
            let block: Vec<&Pair> = sample.pairs.iter().filter(is_in_block).collect();
            update_correlations(&mut matrix, &block);
        }
        let is_correlated =
            matrix.indexed_iter().any(|((t, u), r)| t != u && r.abs() >= MIN_CORRELATION);
        is_correlated.then(|| regularise(matrix))
    }
}

/// Moves the correlations of some pairs towards their values at the locus.
fn update_correlations(matrix: &mut Array2<f64>, pairs: &[&Pair]) {
    let usual: Vec<f64> = pairs.iter().map(|pair| matrix[pair.studies.map(usize::from)]).collect();
    let from_pooled = Estimate::new(pairs, &usual);
    // The same names may stand for other donors here, as when the loci are a mixture.
    let from_zero = Estimate::new(pairs, &vec![0.0; pairs.len()]);
    let best = if from_zero.chi_square + RESTART_PENALTY < from_pooled.chi_square {
        from_zero
    } else {
        from_pooled
    };
    for (pair, correlation) in pairs.iter().zip(best.correlations) {
        let [t, u] = pair.studies.map(usize::from);
        (matrix[[t, u]], matrix[[u, t]]) = (correlation, correlation);
    }
}

struct Estimate {
    correlations: Vec<f64>,
    /// The χ² of the pairs against the start, once all have been moved together.
    chi_square: f64,
}

impl Estimate {
    /// Moves the pairs from `start`: first all by their mean departure, then each by its own.
    fn new(pairs: &[&Pair], start: &[f64]) -> Self {
        let count = pairs.len() as f64;
        let mean = |value: &dyn Fn(usize) -> f64| (0..pairs.len()).map(value).sum::<f64>() / count;
        let get_observed = |index: usize| f64::from(pairs[index].correlation);
        let unit_noise = mean(&|index| f64::from(pairs[index].information).recip());

        // The variance of the mean correlation among k studies that are all correlated alike.
        let usual = mean(&|index| start[index]).clamp(0.0, 0.9);
        let k = (1.0 + (1.0 + 8.0 * count).sqrt()) / 2.0;
        let variance = unit_noise * ((1.0 - usual) * (1.0 + (k - 1.0) * usual)).powi(2) / count;
        let common = mean(&|index| get_observed(index) - start[index]);
        let together = common * compute_shrinkage(common * common, variance, 2.5);

        let noise =
            unit_noise * mean(&|index| (1.0 - get_observed(index).powi(2)).powi(2)).max(0.01);
        let own = |index: usize| get_observed(index) - start[index] - common;
        let spread = mean(&|index| own(index).powi(2));
        let kept = (1.0 - noise * (1.0 + 3.0 * (2.0 / count).sqrt()) / spread).max(0.0);
        Self {
            correlations: (0..pairs.len())
                .map(|index| start[index] + together + kept * own(index))
                .collect(),
            chi_square: count * (spread + (common - together).powi(2)) / noise,
        }
    }
}

/// Shrinks correlations once, and then until the matrix is safely positive definite.
fn regularise(mut matrix: Array2<f64>) -> Array2<f64> {
    let margin = Array2::<f64>::eye(matrix.nrows()) * MIN_EIGENVALUE;
    loop {
        matrix *= SHRINKAGE;
        matrix.diag_mut().fill(1.0);
        if Cholesky::new((&matrix - &margin).view()).is_ok() {
            return matrix;
        }
    }
}

#[cfg(test)]
mod tests;
