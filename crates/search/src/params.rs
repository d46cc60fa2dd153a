//! The parameters of the two methods.

use locuskit_kernels::ParameterError;

use crate::Error;

/// The largest valid `max_causal`.
const MAX_CAUSAL_LIMIT: usize = 20;

/// Which model is fitted: its prior on sets and on effects, and the sets that it rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SearchModel {
    Caviar,
    Finemap,
}

/// How to score and explore sets of causal variants. The default is [`finemap`](Self::finemap).
#[derive(Clone, Debug, PartialEq)]
pub struct SearchParams {
    pub(crate) model: SearchModel,
    pub(crate) exhaustive: bool,
    pub(crate) max_causal: usize,
    pub(crate) prior_variance: Option<f64>,
    pub(crate) coverage: f64,
    pub(crate) min_purity: f64,
    pub(crate) seed: u64,
}

impl Default for SearchParams {
    fn default() -> Self {
        Self::finemap()
    }
}

impl SearchParams {
    /// A shotgun search over sets of 1 to 5 variants, none correlated above 0.95. Each of m
    /// variants is causal with probability 1/m, and the prior variance is 0.05² n.
    /// In a small study, or beside a far larger signal, it is the lead variant's z², and 25 or
    /// more. Given n, all z-scores are put on the scale of the lead variant's residual variance.
    pub fn finemap() -> Self {
        Self {
            model: SearchModel::Finemap,
            exhaustive: false,
            max_causal: 5,
            prior_variance: None,
            coverage: 0.95,
            min_purity: 0.5,
            seed: 1,
        }
    }

    /// Enumeration of all sets of 0 to 2 variants. Each variant is causal with probability 0.01,
    /// and the prior variance is 5.2.
    pub fn caviar() -> Self {
        let enumeration = Self::finemap().exhaustive(true).max_causal(2).prior_variance(5.2);
        Self { model: SearchModel::Caviar, ..enumeration }
    }

    /// [`caviar`](Self::caviar) with eCAVIAR's prior variance, 5.7.
    pub fn ecaviar() -> Self {
        Self::caviar().prior_variance(5.7)
    }

    /// Whether to score every set instead of searching.
    pub fn exhaustive(self, exhaustive: bool) -> Self {
        Self { exhaustive, ..self }
    }

    /// The maximum number of causal variants in a set.
    pub fn max_causal(self, max_causal: usize) -> Self {
        Self { max_causal, ..self }
    }

    /// The prior variance of a causal variant's expected z-score.
    pub fn prior_variance(self, variance: f64) -> Self {
        Self { prior_variance: Some(variance), ..self }
    }

    /// The probability that a credible set must hold (0.95).
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// The smallest |r| within a reported credible set (0.5).
    pub fn min_purity(self, min_purity: f64) -> Self {
        Self { min_purity, ..self }
    }

    /// The seed of the search (1).
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Checks that every parameter is in its range. Fitting does this first.
    pub fn check(&self) -> Result<(), Error> {
        let Self { max_causal, coverage, min_purity, .. } = *self;
        ParameterError::check(
            "the number of causal variants",
            max_causal as f64,
            "from 1 to 20",
            (1..=MAX_CAUSAL_LIMIT).contains(&max_causal),
        )?;
        if let Some(variance) = self.prior_variance {
            ParameterError::check(
                "prior_variance",
                variance,
                "from 1e-6 to 1e6",
                (1e-6..=1e6).contains(&variance),
            )?;
        }
        Ok(ParameterError::check_credible_set(coverage, min_purity)?)
    }
}
