//! Settings and errors.

use serde::{Deserialize, Serialize};

/// The number of permutations in each round of the default schedule.
const ADAPTIVE_ROUNDS: [usize; 2] = [1_000, 10_000];
/// The beta approximation is fitted to at least this many permutations.
const MIN_PERMUTATIONS: usize = 100;
const MAX_PERMUTATIONS: usize = 100_000;

/// Why QTLs cannot be mapped.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum QtlError {
    /// The number of permutations is out of range.
    #[error("permutations is {0}; expected {MIN_PERMUTATIONS} to {MAX_PERMUTATIONS}")]
    Permutations(usize),
    /// The false discovery rate is out of range.
    #[error("fdr is {0}; expected a value above 0 and below 1")]
    FalseDiscoveryRate(f64),
    /// Storey's λ is out of range.
    #[error("qvalue_lambda is {0}; expected at least 0 and below 1")]
    Lambda(f64),
    /// No variant varies once covariates are removed.
    #[error("every variant in the window is constant")]
    ConstantGenotypes,
    /// The association tests cannot be computed.
    #[error(transparent)]
    Association(#[from] locuskit_kernels::Error),
}

/// The statistic that is tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QtlModel {
    /// Student's t, calibrated where the phenotype's residuals are not normal.
    #[default]
    Default,
    /// Student's t, with the phenotype permuted as it is given, as in tensorQTL.
    Published,
}

/// The settings of the permutation test and of the q-values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QtlSettings {
    /// The statistic that is tested.
    pub model: QtlModel,
    /// The number of permutations of every phenotype. If `None`, all get 1,000, and those whose call
    /// is uncertain get 10,000.
    pub permutations: Option<usize>,
    /// The false discovery rate of the calls and of the nominal thresholds.
    pub fdr: f64,
    /// The p-values above this estimate the proportion of null groups. With 0, the q-values are
    /// Benjamini and Hochberg's.
    pub qvalue_lambda: f64,
}

impl Default for QtlSettings {
    fn default() -> Self {
        Self { model: QtlModel::Default, permutations: None, fdr: 0.05, qvalue_lambda: 0.5 }
    }
}

impl QtlSettings {
    /// Checks that each setting is in range.
    pub fn check(&self) -> Result<(), QtlError> {
        match self.permutations {
            Some(count) if !(MIN_PERMUTATIONS..=MAX_PERMUTATIONS).contains(&count) => {
                Err(QtlError::Permutations(count))
            }
            _ if !(self.fdr > 0.0 && self.fdr < 1.0) => Err(QtlError::FalseDiscoveryRate(self.fdr)),
            _ if !(0.0..1.0).contains(&self.qvalue_lambda) => {
                Err(QtlError::Lambda(self.qvalue_lambda))
            }
            _ => Ok(()),
        }
    }

    /// The number of permutations in each round. The first round tests every group, and each later
    /// one those that are [uncertain](crate::Discoveries::is_uncertain).
    pub fn list_rounds(&self) -> Vec<usize> {
        self.permutations.map_or(ADAPTIVE_ROUNDS.into(), |count| vec![count])
    }
}
