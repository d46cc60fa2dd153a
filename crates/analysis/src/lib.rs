#![doc = include_str!("../README.md")]

mod correlated;
mod m_values;
mod meta;
mod null_scores;
mod pooled;
mod quadrature;
mod re2;
pub mod stats;
mod study_effect;

pub use correlated::{MAX_CORRELATED_M_VALUES, NoiseCorrelation};
pub use meta::{MetaAnalysis, MetaFit, MetaParams, ParamsError};
pub use null_scores::ZScoreSample;
pub use pooled::{HeterogeneityStatistics, PooledEffect};
pub use re2::Re2Test;
