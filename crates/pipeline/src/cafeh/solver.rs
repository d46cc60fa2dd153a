//! The choice of joint model, and its settings.

use locuskit_cafeh::published::{PublishedCafehFit, PublishedCafehParams};
use locuskit_cafeh::{Cafeh, CafehParams, Fit, Inference, Kind, Learned, Studies};
use locuskit_core_types::{Prior, StudyKind};
use locuskit_runtime::RunLog;
use serde::{Deserialize, Serialize};

use crate::array_studies::ArrayStudies;
use crate::warning::JobWarning;
use crate::{Error, Options, Result, SetOptional};

/// Which joint model is fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JointModel {
    /// locuskit's model.
    #[default]
    Default,
    /// The model of Arvanitis et al. (2022).
    Published,
}

/// The step's own options. `None` is the model's default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The model.
    pub model: JointModel,
    /// The maximum number of components at a locus.
    pub max_components: Option<usize>,
    /// The maximum number of sweeps over them.
    pub max_sweeps: Option<usize>,
    /// The probability that a credible set contains its causal variant.
    pub coverage: Option<f64>,
    /// The minimum |r| within a credible set.
    pub min_purity: Option<f64>,
    /// Fit each locus independently, without empirical Bayes across loci.
    pub fixed_priors: bool,
    /// How closely the default model's posterior is computed.
    #[serde(default, skip_serializing_if = "is_default_inference")]
    pub inference: Inference,
    /// The settings of the published model only.
    pub published: PublishedSettings,
}

/// The default is left out of a job's record, whose hash identifies the job's shards.
fn is_default_inference(inference: &Inference) -> bool {
    *inference == Inference::Default
}

/// The settings of the published model only; the default model estimates these quantities.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PublishedSettings {
    /// The prior probability that a component is active in a study.
    pub prior_activity: Option<f64>,
    /// The initial variance of an effect.
    pub prior_variance: Option<f64>,
    /// Keep that variance fixed.
    pub fixed_slab_variance: bool,
    /// Estimate the noise variance of studies with genotypes.
    pub learn_noise_variance: bool,
}

impl Settings {
    pub(super) fn learns_priors(&self) -> bool {
        self.model == JointModel::Default && !self.fixed_priors
    }

    pub(super) fn record_in(&self, log: &mut RunLog) {
        log.set("settings", self);
        if self.model == JointModel::Default && self.published != PublishedSettings::default() {
            log.warn(JobWarning::UnusedPublishedSettings);
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the sampler is for the default model; the published model has its own inference")]
struct SamplerWithPublishedModel;

/// A joint model with checked parameters.
pub(crate) enum JointSolver {
    Default(Box<Cafeh>),
    Published(PublishedCafehParams),
}

/// The fit of either model.
pub(crate) enum ModelFit {
    Default(Fit),
    Published(PublishedCafehFit),
}

/// With `all_as_qtl`, the prior on variants applies to a GWAS too.
pub(crate) fn to_model_kind(kind: StudyKind, all_as_qtl: bool) -> Kind {
    if kind == StudyKind::Gwas && !all_as_qtl { Kind::Gwas } else { Kind::Qtl }
}

impl JointSolver {
    pub fn new(settings: &Settings, options: &Options, learned: Learned) -> Result<Self> {
        if settings.model == JointModel::Default {
            let params = CafehParams::default()
                .learned(learned)
                .inference(settings.inference)
                .set_optional(settings.max_components, CafehParams::max_components)
                .set_optional(settings.max_sweeps, CafehParams::max_sweeps)
                .set_optional(settings.coverage, CafehParams::coverage)
                .set_optional(settings.min_purity, CafehParams::min_purity)
                .set_optional(options.tolerance, CafehParams::tolerance);
            return params.check().map(|model| Self::Default(model.into())).map_err(Error::new);
        }
        if settings.inference != Inference::Default {
            return Err(Error::new(SamplerWithPublishedModel));
        }
        let params = PublishedCafehParams::default()
            .learn_slab_variance(!settings.published.fixed_slab_variance)
            .learn_noise_variance(settings.published.learn_noise_variance)
            .set_optional(settings.published.prior_activity, PublishedCafehParams::prior_activity)
            .set_optional(settings.published.prior_variance, PublishedCafehParams::prior_variance)
            .set_optional(settings.max_components, PublishedCafehParams::components)
            .set_optional(settings.max_sweeps, PublishedCafehParams::max_sweeps)
            .set_optional(settings.coverage, PublishedCafehParams::coverage)
            .set_optional(settings.min_purity, PublishedCafehParams::min_purity)
            .set_optional(options.tolerance, PublishedCafehParams::tolerance);
        params.check().map_err(Error::new)?;
        Ok(Self::Published(params))
    }

    pub fn fit_arrays(
        &self,
        studies: &ArrayStudies<'_>,
        kinds: impl Iterator<Item = Kind>,
        prior: Option<&Prior>,
    ) -> Result<ModelFit> {
        let fit = match self {
            Self::Default(model) => {
                let inputs = studies.to_solver_inputs();
                model.fit(&Studies::new(&inputs).kinds(kinds).prior(prior)).map(ModelFit::Default)
            }
            Self::Published(params) => {
                params.fit(&studies.to_published_likelihoods()?, prior).map(ModelFit::Published)
            }
        };
        fit.map_err(|error| studies.label_error(error))
    }
}

impl ModelFit {
    pub fn as_fit(&self) -> &Fit {
        let (Self::Default(fit) | Self::Published(PublishedCafehFit { fit, .. })) = self;
        fit
    }

    pub fn into_fit(self) -> Fit {
        let (Self::Default(fit) | Self::Published(PublishedCafehFit { fit, .. })) = self;
        fit
    }
}
