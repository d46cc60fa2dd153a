//! The default model's parameters.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ActivityPrior, Hyperparameters, Learned};

/// How closely the posterior is computed. Both choices run the same sampler on the same model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inference {
    /// Short chains on the plausible variants, to a tolerance of 0.025.
    #[default]
    Default,
    /// The reference: long chains on many more variants, to a tolerance of 0.007.
    Sampler,
}

/// Equal to its own clones alone.
#[derive(Clone, Debug)]
pub(crate) struct SharedActivityPrior(pub(crate) Arc<dyn ActivityPrior>);

impl PartialEq for SharedActivityPrior {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Unchecked parameters of the default joint model.
#[derive(Clone, Debug, PartialEq)]
pub struct CafehParams {
    pub(crate) max_components: usize,
    pub(crate) max_sweeps: usize,
    pub(crate) tolerance: Option<f64>,
    pub(crate) coverage: f64,
    pub(crate) min_purity: f64,
    pub(crate) learned: Learned,
    pub(crate) inference: Inference,
    pub(crate) seed: u64,
    pub(crate) activity_prior: Option<SharedActivityPrior>,
}

impl Default for CafehParams {
    fn default() -> Self {
        Self {
            max_components: 30,
            max_sweeps: 200,
            tolerance: None,
            coverage: 0.95,
            min_purity: 0.5,
            learned: Learned::default(),
            inference: Inference::Default,
            seed: 0,
            activity_prior: None,
        }
    }
}

impl CafehParams {
    /// The maximum number of components; unused ones cost nothing. The default is 30, and a value
    /// above 64 counts as 64.
    pub fn max_components(self, max_components: usize) -> Self {
        Self { max_components, ..self }
    }

    /// The maximum number of [sweeps](crate::Sweep). The default is 200.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self { max_sweeps, ..self }
    }

    /// The fit has converged when its [Monte Carlo standard error](crate::Diagnostics) is at most
    /// this. The default is that of the [`Inference`].
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The probability that a credible set holds. The default is 0.95.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// The smallest |r| between two variants of a reported set. The default is 0.5.
    pub fn min_purity(self, min_purity: f64) -> Self {
        Self { min_purity, ..self }
    }

    /// The sharing prior and the noise correlation, estimated across loci. The default is the fixed
    /// prior for a single locus.
    pub fn learned(self, learned: Learned) -> Self {
        Self { learned, ..self }
    }

    /// Replaces the hyperparameters, and keeps the [learned](Self::learned) noise correlation.
    pub fn hyperparameters(self, hyperparameters: Hyperparameters) -> Self {
        Self { learned: self.learned.with_hyperparameters(hyperparameters), ..self }
    }

    /// A prior on which studies a signal is active in, instead of the built-in one.
    pub fn activity_prior(self, prior: impl ActivityPrior + 'static) -> Self {
        Self { activity_prior: Some(SharedActivityPrior(Arc::new(prior))), ..self }
    }

    /// How closely the posterior is computed.
    pub fn inference(self, inference: Inference) -> Self {
        Self { inference, ..self }
    }

    /// The seed of the chains. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}
