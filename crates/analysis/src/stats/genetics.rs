//! The per-variant statistics that Arvanitis et al. (2022) compare with colocalization.

use locuskit_kernels::Covariates;

use super::{Finding, Moments, Regression};

/// The Wald test of the interaction in expression ~ covariates + genotype + genotype × proportion.
/// `covariates` must include the proportion. Missing dosages are imputed with the mean.
///
/// # Panics
/// If a slice does not have a value for each of the covariates' samples.
pub fn run_interaction_test(
    expression: &[f64],
    dosages: &[f64],
    proportion: &[f64],
    covariates: &Covariates,
) -> Option<Finding> {
    let mean = dosages.iter().copied().collect::<Moments>().mean();
    let genotype = Vec::from_iter(dosages.iter().map(|&x| if x.is_nan() { mean } else { x }));
    let product = genotype.iter().zip(proportion).map(|(x, proportion)| x * proportion).collect();
    let mut columns = [expression.into(), product, genotype];
    for column in &mut columns {
        covariates.residualise(column);
    }
    let [y, product, genotype] = &columns;
    let (predictors, n_absorbed_covariates) = (&[&product[..], genotype], covariates.rank());
    let mut finding =
        Regression { y, predictors, groups: &[], n_absorbed_covariates }.estimate_first_slope()?;
    // The response is a residual, so its mean is 0 by construction.
    for group in finding.groups.iter_mut().flatten() {
        group.mean = f64::NAN;
    }
    Some(finding)
}

/// A variant's bias-corrected LD score (Bulik-Sullivan et al. 2015): Σ r² − (1 − r²) / (n − 2),
/// over its `correlations` with its locus in `n` samples.
pub fn compute_ld_score(correlations: impl IntoIterator<Item = f64>, n: Option<f64>) -> f64 {
    let bias = n.filter(|&n| n > 2.0).map_or(0.0, |n| (n - 2.0).recip());
    correlations.into_iter().map(|r| r * r - bias * (1.0 - r * r)).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ld_score_subtracts_sampling_bias() {
        // In 26 samples, unlinked variants have a mean r² of 1 / 25.
        assert!((super::compute_ld_score([1.0, 0.2, -0.2], Some(26.0)) - 1.0).abs() < 1e-12);
        assert_eq!(super::compute_ld_score([1.0, 0.5], None), 1.25);
    }
}
