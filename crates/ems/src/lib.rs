#![doc = include_str!("../README.md")]

mod builtin;
mod default_recipe;
mod error;
pub mod evaluate;
mod explanation;
mod folds;
mod importance;
mod linear_algebra;
mod model;
mod pair;
mod predictor;
mod published_recipe;
mod scorer;

pub use builtin::BUILTIN_NAME;
pub use default_recipe::{EmsParams, Example, train_builtin};
pub use error::{EmsError, ModelDefect};
pub use explanation::{Explanation, ScoreFactor};
pub use folds::Folds;
pub use importance::FeatureImportance;
pub use locuskit_core_types as core_types;
pub use locuskit_features as features;
pub use model::{Model, Recipe, TissueModel};
pub use pair::{NO_GENE_DISTANCE, VariantGenePair};
pub use published_recipe::{ForestHyperparameters, LabelSet, LabelledPair, PublishedParams};
pub use scorer::{PairScore, Scorer};
