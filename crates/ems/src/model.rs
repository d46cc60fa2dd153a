//! A trained model. The types here and in the module `predictor` define the stored format.

use locuskit_core_types::GenomeBuild;
use locuskit_core_types::stored::{Stored, StoredError};
use locuskit_features::Feature;
use serde::{Deserialize, Serialize};

use crate::predictor::FoldPredictor;
use crate::{EmsError, FeatureImportance, Folds, ModelDefect};

/// How a model was trained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    /// From every credible set: [`EmsParams`](crate::EmsParams).
    #[default]
    Default,
    /// From confident labels, as in the paper: [`PublishedParams`](crate::PublishedParams).
    Published,
}

/// The models of one or more tissues. [`Stored`] converts it to and from the bytes of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The genome build of the training data, where known.
    pub build: Option<String>,
    /// Each tissue's name and model.
    pub tissues: Vec<(String, TissueModel)>,
}

impl Stored for Model {
    const KIND: &'static str = "EMS";
    const VERSION: u32 = 2;

    fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        match VersionedModel::<{ Self::VERSION }>::from_bytes(bytes) {
            Err(StoredError::Version { found: 1, .. }) => {
                Ok(VersionedModel::<1>::from_bytes(bytes)?.0)
            }
            current => Ok(current?.0),
        }
    }
}

/// A model under the header of one format version. Version 2 only appended a variant to
/// `FoldPredictor`, so the body of version 1 decodes unchanged.
#[derive(Serialize, Deserialize)]
struct VersionedModel<const VERSION: u32>(Model);

impl<const VERSION: u32> Stored for VersionedModel<VERSION> {
    const KIND: &'static str = Model::KIND;
    const VERSION: u32 = VERSION;
}

impl Model {
    /// The model of one tissue.
    pub fn tissue(&self, name: &str) -> Result<&TissueModel, EmsError> {
        let found = self.tissues.iter().find(|(tissue, _)| tissue == name);
        found.map(|(_, model)| model).ok_or_else(|| {
            let available = self.tissues.iter().map(|(tissue, _)| tissue.clone()).collect();
            EmsError::UnknownTissue { requested: name.into(), available }
        })
    }

    /// Checks that `input` is the model's genome build, if that is known. `hg38`, `b38` and
    /// `GRCh38` are the same build.
    pub fn check_build(&self, input: &str) -> Result<(), EmsError> {
        match &self.build {
            Some(model) if canonicalise_build(model) != canonicalise_build(input) => {
                Err(EmsError::BuildMismatch { model: model.clone(), input: input.into() })
            }
            _ => Ok(()),
        }
    }
}

fn canonicalise_build(name: &str) -> String {
    GenomeBuild::from_name(name).map_or(name, |build| build.as_str()).to_ascii_lowercase()
}

/// One tissue's EMS: a predictor for each fold of the genome, trained without that fold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TissueModel {
    pub(crate) recipe: Recipe,
    pub(crate) folds: Folds,
    pub(crate) fits: Vec<FoldFit>,
}

/// The predictor of one fold, with its features and base rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FoldFit {
    /// The annotations that the predictor takes, in its order.
    pub features: Vec<Feature>,
    /// The EMS of an average pair.
    pub base_rate: f64,
    pub predictor: FoldPredictor,
    pub importance: Vec<FeatureImportance>,
}

impl FoldFit {
    /// The fit of a fold without training data, which scores every pair at `base_rate`.
    pub fn flat(base_rate: f64) -> Self {
        Self {
            features: Vec::new(),
            base_rate,
            predictor: FoldPredictor::Flat,
            importance: Vec::new(),
        }
    }
}

impl TissueModel {
    /// Checks the invariants that scoring relies on.
    pub(crate) fn check(&self) -> Result<(), ModelDefect> {
        let (n_predictors, n_folds) = (self.fits.len(), self.folds.count());
        if n_predictors != n_folds {
            return Err(ModelDefect::PredictorCount { n_predictors, n_folds });
        }
        for fit in &self.fits {
            fit.predictor.check(fit.features.len())?;
        }
        Ok(())
    }

    /// How the model was trained.
    pub fn recipe(&self) -> Recipe {
        self.recipe
    }

    /// The folds of the genome.
    pub fn folds(&self) -> &Folds {
        &self.folds
    }

    /// The number of folds that had no training data, and give all pairs the same score.
    pub fn n_flat_folds(&self) -> usize {
        self.fits.iter().filter(|fit| fit.predictor == FoldPredictor::Flat).count()
    }

    /// The number of folds whose prior is the built-in one, because their training data were too
    /// few to improve on it.
    pub fn n_builtin_folds(&self) -> usize {
        let is_builtin = |fit: &&FoldFit| matches!(&fit.predictor, FoldPredictor::Additive(prior) if prior.is_builtin);
        self.fits.iter().filter(is_builtin).count()
    }

    /// The annotations that each fold's predictor uses.
    pub fn features(&self) -> impl Iterator<Item = &[Feature]> {
        self.fits.iter().map(|fit| fit.features.as_slice())
    }

    /// Each feature's importance, averaged over the folds, in descending order.
    pub fn compute_importance(&self) -> Vec<FeatureImportance> {
        let mut by_name: Vec<&FeatureImportance> =
            self.fits.iter().flat_map(|fit| &fit.importance).collect();
        by_name.sort_by_key(|importance| &importance.feature.name);
        let sums = by_name.chunk_by(|a, b| a.feature.name == b.feature.name).map(|group| {
            (group[0].feature.clone(), group.iter().map(|importance| importance.fraction).sum())
        });
        let mut averaged = FeatureImportance::normalise(sums);
        averaged.sort_by(|a, b| b.fraction.total_cmp(&a.fraction));
        averaged
    }
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::Chrom;

    use super::*;

    #[test]
    fn model_without_a_predictor_for_each_fold_is_rejected() {
        let folds = Folds::by_chromosome(&["1", "2"].map(Chrom::new));
        let model = TissueModel { recipe: Recipe::Default, folds, fits: vec![FoldFit::flat(0.01)] };
        assert_eq!(model.check(), Err(ModelDefect::PredictorCount { n_predictors: 1, n_folds: 2 }));
    }
}
