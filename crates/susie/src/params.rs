//! SuSiE's parameters.

use locuskit_kernels::ParameterError;

use crate::Error;

/// The solver, with checked parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Susie(pub(crate) SusieParams);

/// Parameters that have not been checked yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SusieParams {
    pub(crate) max_effects: usize,
    pub(crate) coverage: f64,
    pub(crate) min_purity: f64,
    pub(crate) tolerance: f64,
    pub(crate) max_sweeps: usize,
    pub(crate) is_published: bool,
    pub(crate) trait_variance: f64,
}

impl Default for SusieParams {
    fn default() -> Self {
        Self {
            max_effects: 10,
            coverage: 0.95,
            min_purity: 0.5,
            tolerance: 1e-3,
            max_sweeps: 1000,
            is_published: false,
            trait_variance: 1.0,
        }
    }
}

impl Susie {
    /// The trait's variance, for the [published](SusieParams::published) model: susieR's search for
    /// a prior variance depends on the trait's units. Default 1.
    pub fn trait_variance(self, trait_variance: f64) -> Self {
        Self(SusieParams { trait_variance, ..self.0 })
    }
}

impl SusieParams {
    /// susieR's model, which takes the z-scores as given and the LD as exact. For a study with
    /// genotypes, pass it [`uncalibrated_study`](crate::Associations::uncalibrated_study).
    pub fn published() -> Self {
        Self { is_published: true, ..Self::default() }
    }

    /// The maximum number of causal variants at a locus, L. Default 10.
    pub fn max_effects(self, max_effects: usize) -> Self {
        Self { max_effects, ..self }
    }

    /// The probability that a credible set holds its causal variant. Default 0.95.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// The smallest |r| allowed within a reported set. Default 0.5.
    pub fn min_purity(self, min_purity: f64) -> Self {
        Self { min_purity, ..self }
    }

    /// The fit ends when a sweep raises the ELBO by less than this or, with a panel's LD, when it
    /// moves no variant's probability by as much. Default 1e-3.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The maximum number of sweeps over the effects. Default 1000.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self { max_sweeps, ..self }
    }

    /// The solver with these parameters, if all are in range.
    pub fn check(self) -> Result<Susie, Error> {
        let Self { max_effects, coverage, min_purity, tolerance, max_sweeps, .. } = self;
        ParameterError::check(
            "the number of effects",
            max_effects as f64,
            "from 1 to 1000",
            (1..=1000).contains(&max_effects),
        )?;
        ParameterError::check_credible_set(coverage, min_purity)?;
        ParameterError::check(
            "tolerance",
            tolerance,
            "above 0",
            tolerance > 0.0 && tolerance.is_finite(),
        )?;
        ParameterError::check("max_sweeps", max_sweeps as f64, "at least 1", max_sweeps > 0)?;
        Ok(Susie(self))
    }
}
