#![doc = include_str!("../README.md")]

mod beta_approximation;
mod difference_code;
mod discoveries;
mod group_test;
mod in_memory;
mod incomplete_beta;
mod null_distribution;
mod permutation;
mod scan;
mod settings;

pub use beta_approximation::BetaApproximation;
pub use discoveries::Discoveries;
pub use group_test::{GroupTest, PermutedPhenotype};
pub use in_memory::{CisPhenotype, MappedGroup, map_groups};
pub use null_distribution::NullDistribution;
pub use permutation::{PermutationCache, PermutationStream};
pub use scan::{CisScan, LeadAssociation};
pub use settings::{QtlError, QtlModel, QtlSettings};
