//! One phenotype's tests against each variant of its window.

use locuskit_kernels::{Associations, GenotypeWindow};
use locuskit_numeric::order::argmax;
use locuskit_numeric::ranks::compute_normal_scores;
use locuskit_numeric::tails::z_from_log_p;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::null_distribution::NullDistribution;
use crate::permutation::{PermutationCache, PermutationStream};
use crate::settings::{QtlError, QtlModel};

/// The association that has a phenotype's smallest p-value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeadAssociation {
    /// The variant's index in the window; the first, if several tie.
    pub variant: usize,
    /// The effect of one more ALT allele.
    pub beta: f64,
    /// Its standard error.
    pub se: f64,
    /// The natural log of the nominal p-value.
    pub log_p: f64,
    /// The χ² statistic, on one degree of freedom, that has this p-value.
    pub chi_square: f64,
    /// The number of variants that were tested.
    pub variant_count: usize,
}

/// A phenotype's regression on each variant of a window, with the covariates.
pub struct CisScan<'a> {
    /// The effects and their standard errors. They are NaN for a constant variant.
    pub associations: Associations,
    /// The association with the smallest p-value.
    pub lead: LeadAssociation,
    window: GenotypeWindow<'a>,
    values: &'a [f64],
    model: QtlModel,
    null_distribution: NullDistribution,
}

impl<'a> CisScan<'a> {
    /// Tests `values`, of which there is one for each sample, against each variant of `window`.
    pub fn new(
        window: GenotypeWindow<'a>,
        values: &'a [f64],
        model: QtlModel,
    ) -> Result<Self, QtlError> {
        let associations = match model {
            QtlModel::Default => window.associations(values)?,
            QtlModel::Published => window.compute_uncalibrated_associations(values)?,
        };
        let (z, null_distribution) =
            (associations.study(&window).z, NullDistribution::new(associations.n));
        let variant = argmax(z.iter().map(|z| z.abs())).ok_or(QtlError::ConstantGenotypes)?;
        let log_p = null_distribution.compute_log_p(z[variant]);
        let lead = LeadAssociation {
            variant,
            beta: associations.beta[variant],
            se: associations.se[variant],
            log_p,
            chi_square: z_from_log_p(log_p).powi(2),
            variant_count: z.iter().filter(|z| !z.is_nan()).count(),
        };
        Ok(Self { associations, lead, window, values, model, null_distribution })
    }

    /// Converts the effects and standard errors to log odds ratios, for a phenotype with two values
    /// of which the larger is that of cases. The p-values are those of the score test, and stay.
    pub fn into_log_odds(mut self) -> Result<Self, QtlError> {
        self.window.convert_to_log_odds(self.values, &mut self.associations)?;
        let Associations { beta, se, .. } = &self.associations;
        (self.lead.beta, self.lead.se) = (beta[self.lead.variant], se[self.lead.variant]);
        Ok(self)
    }

    /// The natural log of a variant's two-sided nominal p-value; NaN if it is constant.
    pub fn compute_log_p(&self, variant: usize) -> f64 {
        self.null_distribution.compute_log_p(self.associations.study(&self.window).z[variant])
    }

    /// The largest χ² statistic in each of the first `count` permutations of `stream`. `cache` is
    /// used if it is that of the window's genotypes.
    ///
    /// A phenotype that is tested alone under the default model can take the faster
    /// [`PermutationCache::permute_normal_scores`] instead.
    pub fn permute(
        &self,
        stream: &PermutationStream,
        count: usize,
        cache: &PermutationCache<'_>,
    ) -> Vec<f32> {
        let (genotypes, variants) = self.window.locate();
        let mut values = self.values.to_vec();
        if self.model == QtlModel::Default {
            genotypes.covariates().residualise(&mut values);
        }
        if self.associations.calibrated_z.is_some() {
            values = convert_to_distinct_scores(&values);
        }
        let own_cache = PermutationCache::new(genotypes);
        let cache = if cache.is_for(genotypes) { cache } else { &own_cache };
        cache.permute(&[variants], &values, stream, count).swap_remove(0)
    }
}

/// Normal scores, whose tests have the null distribution of the calibrated tests of `residuals`.
/// Ties are broken by a hash of all the values, so that it differs between a group's members.
fn convert_to_distinct_scores(residuals: &[f64]) -> Vec<f64> {
    let seed = xxh3_64(bytemuck::cast_slice(residuals));
    let hash = |sample: usize| xxh3_64_with_seed(&(sample as u64).to_le_bytes(), seed);
    let mut order = Vec::from_iter(0..residuals.len());
    order.sort_by(|&a, &b| {
        residuals[a].total_cmp(&residuals[b]).then_with(|| hash(a).cmp(&hash(b)))
    });
    let mut ranks = vec![0.0; residuals.len()];
    for (rank, sample) in order.into_iter().enumerate() {
        ranks[sample] = rank as f64;
    }
    compute_normal_scores(&ranks)
}
