//! The published model's parameters.

use locuskit_kernels::ParameterError;

use crate::Error;

/// Parameters of the published model. The defaults are those of the authors' program.
#[derive(Clone, Debug, PartialEq)]
pub struct PublishedCafehParams {
    pub(super) components: usize,
    pub(super) prior_activity: f64,
    pub(super) prior_variance: f64,
    pub(super) learn_slab_variance: bool,
    pub(super) learn_noise_variance: bool,
    pub(super) tolerance: f64,
    pub(super) max_sweeps: usize,
    pub(super) coverage: f64,
    pub(super) min_purity: f64,
}

impl Default for PublishedCafehParams {
    fn default() -> Self {
        Self {
            components: 10,
            prior_activity: 0.1,
            prior_variance: 0.1,
            learn_slab_variance: true,
            learn_noise_variance: false,
            tolerance: 1e-5,
            max_sweeps: 100,
            coverage: 0.95,
            min_purity: 0.5,
        }
    }
}

impl PublishedCafehParams {
    /// The number of components, K. The default is 10.
    pub fn components(self, components: usize) -> Self {
        Self { components, ..self }
    }

    /// The prior probability that a component is active in a study. The default is 0.1.
    pub fn prior_activity(self, prior_activity: f64) -> Self {
        Self { prior_activity, ..self }
    }

    /// The variance of an effect before it is learned, in squared units of the effects given.
    /// The default is 0.1.
    pub fn prior_variance(self, prior_variance: f64) -> Self {
        Self { prior_variance, ..self }
    }

    /// Whether that variance is learned for each study and component (the paper's automatic
    /// relevance determination). It is by default.
    pub fn learn_slab_variance(self, learn_slab_variance: bool) -> Self {
        Self { learn_slab_variance, ..self }
    }

    /// Whether the noise variance of a study with genotypes is learned. By default it is held at
    /// the trait's variance.
    pub fn learn_noise_variance(self, learn_noise_variance: bool) -> Self {
        Self { learn_noise_variance, ..self }
    }

    /// Each phase of the fit ends when the ELBO changes by less than this fraction of itself.
    /// The default is 1e-5.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The maximum number of sweeps in each of the three phases. The default is 100.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self { max_sweeps, ..self }
    }

    /// The probability that a credible set holds. The default is 0.95.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// The smallest |r| between two variants of a reported set. The default is 0.5.
    pub fn min_purity(self, min_purity: f64) -> Self {
        Self { min_purity, ..self }
    }

    /// Checks that every parameter is in its range. Fitting does this first.
    pub fn check(&self) -> Result<(), Error> {
        let Self { components, prior_activity, prior_variance, tolerance, max_sweeps, .. } = *self;
        let is_fraction = |value: f64| value > 0.0 && value < 1.0;
        ParameterError::check(
            "components",
            components as f64,
            "from 1 to 1000",
            (1..=1000).contains(&components),
        )?;
        ParameterError::check(
            "prior_activity",
            prior_activity,
            "between 0 and 1",
            is_fraction(prior_activity),
        )?;
        ParameterError::check(
            "prior_variance",
            prior_variance,
            "from 1e-20 to 1e20",
            (1e-20..=1e20).contains(&prior_variance),
        )?;
        ParameterError::check("tolerance", tolerance, "between 0 and 1", is_fraction(tolerance))?;
        ParameterError::check("max_sweeps", max_sweeps as f64, "at least 1", max_sweeps > 0)?;
        Ok(ParameterError::check_credible_set(self.coverage, self.min_purity)?)
    }
}
