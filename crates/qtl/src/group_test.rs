//! One test for a group of phenotypes, which may have a single member.

use locuskit_numeric::order::argmax;
use serde::{Deserialize, Serialize};

use crate::{BetaApproximation, LeadAssociation};

/// One phenotype's lead association and its null distribution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PermutedPhenotype {
    /// The association with the smallest p-value.
    pub lead: LeadAssociation,
    /// For each permutation, the χ² statistic that has its smallest p-value.
    pub maxima: Vec<f32>,
}

/// The test of the smallest p-value over a group's phenotypes and variants.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupTest {
    /// The index of the member that has the smallest p-value.
    pub member: usize,
    /// That member's lead association.
    pub lead: LeadAssociation,
    /// The number of permutations.
    pub permutation_count: usize,
    /// The empirical p-value, (exceedances + 1) / (permutations + 1).
    pub p_permutation: f64,
    /// The null distribution; `None` if all permutations give one statistic.
    pub approximation: Option<BetaApproximation>,
    /// The natural log of the p-value under `approximation`, or else of `p_permutation`.
    pub log_p_beta: f64,
}

impl GroupTest {
    /// `None` if there is no member. The members must have the same permutations, so that the test
    /// accounts for their correlation.
    pub fn new(members: &[PermutedPhenotype]) -> Option<Self> {
        let member = argmax(members.iter().map(|member| -member.lead.log_p))?;
        let PermutedPhenotype { lead, mut maxima } = members[member].clone();
        for other in members {
            for (maximum, &value) in maxima.iter_mut().zip(&other.maxima) {
                *maximum = maximum.max(value);
            }
        }
        // The margin makes ties, which a discrete trait has, count despite rounding.
        let is_exceeding = |maximum: &&f32| f64::from(**maximum) >= lead.chi_square * (1.0 - 1e-4);
        let exceedance_count = maxima.iter().filter(is_exceeding).count();
        let p_permutation = (exceedance_count + 1) as f64 / (maxima.len() + 1) as f64;
        let approximation = BetaApproximation::fit(&maxima);
        let log_p_beta =
            approximation.map_or(p_permutation.ln(), |fit| fit.compute_log_p(lead.chi_square));
        let permutation_count = maxima.len();
        Some(Self { member, lead, permutation_count, p_permutation, approximation, log_p_beta })
    }
}
