//! Covariates that are computed from the data: principal components of phenotypes and of genotypes.

use locuskit_core_types::Region;
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::project::HiddenFactors;
use locuskit_kernels::Covariates;
use locuskit_kernels::dense::{compute_eigendecomposition, compute_row_products};
use locuskit_numeric::vector;
use ndarray::{Array2, ArrayView2, s};

use crate::error::Result;
use crate::regions::RegionSet;

/// The 99th percentile of the Tracy-Widom distribution for real matrices.
const TRACY_WIDOM_QUANTILE: f64 = 2.0234;
/// There are at least this many phenotypes for each factor that is chosen from the data. With
/// fewer, the factors would remove the phenotypes' own cis effects.
const PHENOTYPES_PER_FACTOR: usize = 10;
/// And at least this many residual degrees of freedom.
const DEGREES_PER_FACTOR: usize = 4;

/// Genotypes are read near at most this many phenotypes, evenly spread, and the regions' total
/// length times the number of samples is at most `MAX_SAMPLE_BASES`.
const MAX_REGIONS: usize = 2_000;
const MAX_SAMPLE_BASES: usize = 50_000_000_000;
const MAX_TOTAL_BASES: usize = 40_000_000;
const MIN_ALLELE_FREQUENCY: f64 = 0.05;
/// A variant is pruned if its r² with one of the last `PRUNING_WINDOW` retained exceeds this.
const MAX_R_SQUARED: f64 = 0.2;
const PRUNING_WINDOW: usize = 50;
/// The retained variants are thinned to at most this many genotypes.
const MAX_GENOTYPES: usize = 1 << 26;

/// Variables with the covariates removed, each of unit norm.
pub(crate) struct StandardisedVariables<'a> {
    covariates: &'a Covariates,
    /// A row of samples for each variable.
    values: Vec<f32>,
}

impl<'a> StandardisedVariables<'a> {
    pub fn new(covariates: &'a Covariates) -> Self {
        Self { covariates, values: Vec::new() }
    }

    /// Appends a variable, unless the covariates explain it. NaN is taken as its mean.
    pub fn push(&mut self, values: Vec<f64>) {
        self.values.extend(standardise(values, self.covariates).into_iter().flatten());
    }

    fn view(&self) -> ArrayView2<'_, f32> {
        let sample_count = self.covariates.n_samples();
        ArrayView2::from_shape((self.values.len() / sample_count, sample_count), &self.values)
            .expect("each variable has a value for each sample")
    }

    /// The leading principal components, as samples × components. If more are requested than there
    /// are, the error is their number.
    pub fn compute_components(&self, count: HiddenFactors) -> Result<Array2<f64>, usize> {
        let rows = self.view();
        let (variable_count, sample_count) = rows.dim();
        let degrees = self.covariates.effective_n() - 1;
        let max_count = match count {
            HiddenFactors::Count(count) if count >= variable_count.min(degrees - 1).max(1) => {
                return Err(variable_count.min(degrees - 1).saturating_sub(1));
            }
            HiddenFactors::Count(count) => count,
            HiddenFactors::Auto => {
                (variable_count / PHENOTYPES_PER_FACTOR).min(degrees / DEGREES_PER_FACTOR)
            }
        };
        if max_count == 0 {
            return Ok(Array2::zeros((sample_count, 0)));
        }
        // The smaller of the two Gram matrices is decomposed.
        let is_wide = variable_count < sample_count;
        let factor = if is_wide { rows } else { rows.reversed_axes() };
        let gram = compute_row_products(factor, factor).mapv(f64::from);
        let (eigenvalues, eigenvectors) = compute_eigendecomposition(gram.view());
        let bound = match count {
            HiddenFactors::Count(_) => f64::NEG_INFINITY,
            HiddenFactors::Auto => compute_noise_bound(variable_count as f64, degrees as f64),
        };
        let count = eigenvalues.iter().filter(|&&value| value > bound).count().min(max_count);
        let leading = eigenvectors.slice(s![.., eigenvalues.len() - count..;-1]);
        if !is_wide {
            return Ok(leading.to_owned());
        }
        let loadings = leading.t().mapv(|loading| loading as f32);
        Ok(compute_row_products(rows.t(), loadings.view()).mapv(f64::from))
    }
}

/// The value that the largest eigenvalue of independent variables of unit norm exceeds with
/// probability 0.01 (Johnstone 2001).
fn compute_noise_bound(variable_count: f64, degrees: f64) -> f64 {
    let (a, b) = (variable_count.sqrt(), degrees.sqrt());
    (a + b) * (a + b + TRACY_WIDOM_QUANTILE * (a.recip() + b.recip()).cbrt()) / degrees
}

fn compute_observed_mean(values: &[f64]) -> f64 {
    let observed = values.iter().filter(|value| !value.is_nan());
    observed.clone().sum::<f64>() / observed.count() as f64
}

fn standardise(mut values: Vec<f64>, covariates: &Covariates) -> Option<Vec<f32>> {
    let mean = compute_observed_mean(&values);
    for value in &mut values {
        *value = if value.is_nan() { 0.0 } else { *value - mean };
    }
    let compute_norm = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>().sqrt();
    let centred_norm = compute_norm(&values);
    covariates.residualise(&mut values);
    let norm = compute_norm(&values);
    (norm > 1e-5 * centred_norm).then(|| values.iter().map(|x| (x / norm) as f32).collect())
}

/// The common autosomal variants near `sites`, pruned for LD, over the samples `columns`.
pub(crate) fn read_pruned_variants<'a>(
    source: &GenotypeSource,
    columns: &[usize],
    mut sites: Vec<Region>,
    intercept: &'a Covariates,
) -> Result<StandardisedVariables<'a>> {
    sites.retain(|site| site.chrom.canonical_name().parse::<u32>().is_ok_and(|index| index != 23));
    sites.sort();
    sites.dedup();
    let sites = sites.iter().step_by(sites.len().div_ceil(MAX_REGIONS).max(1));
    let total_bases = MAX_TOTAL_BASES.min(MAX_SAMPLE_BASES / source.samples().len());
    let flank = (total_bases / sites.len().max(1) / 2) as u32;
    let regions = sites.map(|site| Region { end: site.start, ..site.clone() }.widened(flank));
    let matrix = source.read(Some(RegionSet::new(regions.collect()).regions()))?.matrix;

    let mut retained: Vec<Vec<f32>> = Vec::new();
    for variant in 0..matrix.n_variants() {
        let row = matrix.row(variant);
        let values = Vec::from_iter(columns.iter().map(|&sample| f64::from(row.get(sample))));
        let frequency = compute_observed_mean(&values) / 2.0;
        if frequency.min(1.0 - frequency) >= MIN_ALLELE_FREQUENCY
            && let Some(values) = standardise(values, intercept)
            && (retained.iter().rev().take(PRUNING_WINDOW))
                .all(|other| vector::dot(&values, other).powi(2) <= MAX_R_SQUARED)
        {
            retained.push(values);
        }
    }
    let step = (retained.len() * columns.len()).div_ceil(MAX_GENOTYPES).max(1);
    let values = retained.into_iter().step_by(step).flatten().collect();
    Ok(StandardisedVariables { covariates: intercept, values })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn simulated_factors_are_counted_and_recovered() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = || rng.random::<f64>() - 0.5;
        for (sample_count, variable_count, factor_count) in
            [(80, 300, 4), (300, 80, 4), (80, 300, 0)]
        {
            let factors = Array2::from_shape_simple_fn((sample_count, factor_count), &mut draw);
            let intercept = Covariates::intercept(sample_count);
            let mut variables = StandardisedVariables::new(&intercept);
            for _ in 0..variable_count {
                let loadings = ndarray::Array1::from_shape_simple_fn(factor_count, &mut draw);
                variables.push(factors.dot(&loadings).iter().map(|x| 3.0 * x + draw()).collect());
            }
            let components = variables.compute_components(HiddenFactors::Auto).unwrap();
            assert_eq!(components.ncols(), factor_count);
            for factor in factors.columns() {
                let mut residual = factor.to_vec();
                Covariates::new(components.view()).unwrap().residualise(&mut residual);
                assert!(residual.iter().map(|x| x * x).sum::<f64>() < 0.1 * factor.dot(&factor));
            }
            assert!(variables.compute_components(HiddenFactors::Count(80)).is_err());
        }
    }
}
