//! The choice of fine-mapper.

use locuskit_core_types::{Posterior, Prior};
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_search::SearchParams;
use locuskit_susie::{Susie, SusieParams};

use crate::{Error, Options, Result, SetOptional};

/// A method of fine-mapping one study.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FinemapMethod {
    /// The sum of single effects.
    #[default]
    Susie,
    /// A FINEMAP-style shotgun search.
    Finemap,
    /// CAVIAR's enumeration.
    Caviar,
}

/// The step's own options. `None` is the method's default.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// The fine-mapper.
    pub method: FinemapMethod,
    /// Whether to fit susieR's model, which takes the statistics as given and the LD as exact.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_published: bool,
    /// The maximum number of causal variants at a locus.
    pub max_causal: Option<usize>,
    /// The probability that a credible set contains its causal variant.
    pub coverage: Option<f64>,
    /// The smallest |r| allowed within a set.
    pub min_purity: Option<f64>,
    /// The prior variance of an effect on the z scale, for the methods that do not estimate it.
    pub prior_variance: Option<f64>,
    /// Whether to write each pair's beta and SE too.
    pub write_sumstats: bool,
}

pub enum StudySolver {
    Susie(Susie),
    Search(SearchParams),
}

pub struct SolverFit {
    pub posterior: Posterior,
    pub converged: bool,
    pub elbo: Option<f64>,
}

impl StudySolver {
    pub fn new(settings: &Settings, options: &Options) -> Result<Self> {
        let params = match settings.method {
            FinemapMethod::Finemap | FinemapMethod::Caviar if settings.is_published => {
                return Err(Error::PublishedWithoutSusie);
            }
            FinemapMethod::Finemap => SearchParams::finemap(),
            FinemapMethod::Caviar => SearchParams::caviar(),
            FinemapMethod::Susie if settings.prior_variance.is_some() => {
                return Err(Error::SusiePriorVariance);
            }
            FinemapMethod::Susie => {
                let params = if settings.is_published {
                    SusieParams::published()
                } else {
                    SusieParams::default()
                };
                let params = params
                    .set_optional(settings.max_causal, SusieParams::max_effects)
                    .set_optional(settings.coverage, SusieParams::coverage)
                    .set_optional(settings.min_purity, SusieParams::min_purity)
                    .set_optional(options.tolerance, SusieParams::tolerance);
                return params.check().map(Self::Susie).map_err(Error::new);
            }
        };
        let params = params
            .seed(options.seed)
            .set_optional(settings.max_causal, SearchParams::max_causal)
            .set_optional(settings.coverage, SearchParams::coverage)
            .set_optional(settings.min_purity, SearchParams::min_purity)
            .set_optional(settings.prior_variance, SearchParams::prior_variance);
        params.check().map_err(Error::new)?;
        Ok(Self::Search(params))
    }

    /// `variance` is the trait's, where known.
    pub fn fit(
        &self,
        study: &ScreenedStudy<'_>,
        variance: Option<f64>,
        prior: Option<&Prior>,
    ) -> Result<SolverFit> {
        match self {
            Self::Susie(susie) => {
                let fit = susie
                    .trait_variance(variance.unwrap_or(1.0))
                    .fit(study, prior)
                    .map_err(Error::new)?;
                Ok(SolverFit { posterior: fit.posterior, converged: fit.converged, elbo: fit.elbo })
            }
            Self::Search(search) => {
                let fit = search.fit(study, prior).map_err(Error::new)?;
                Ok(SolverFit { posterior: fit.posterior, converged: fit.converged, elbo: None })
            }
        }
    }
}
