#![doc = include_str!("../README.md")]

mod binned;
mod bootstrap;
mod criterion;
mod cuts;
mod error;
mod fit;
mod forest;
mod grow;
mod histogram;
mod params;
mod predictor;
mod sample;
mod scan;
mod split;
mod tree;

pub use binned::Binned;
pub use criterion::Criterion;
pub use error::{ForestDefect, ForestError};
pub use fit::Fit;
pub use forest::Forest;
pub use params::{ClassWeights, ForestParams, MaxFeatures};
