#![doc = include_str!("../README.md")]

mod abf;
pub mod arrays;
mod clpp;
pub mod combined;
pub mod evidence;
mod factors;
mod gwas_sets;
mod hypotheses;
pub mod pair;
pub mod pairing;
mod pips;
pub mod prioritise;
pub mod prioritiser;
pub mod ranking;
pub mod scale;
pub mod signal;
mod signal_test;
pub mod statistics;
pub mod studies;
mod variant_map;

pub use abf::{Outcome, estimate_sd_y, log_abfs, variance_from_frequency};
pub use clpp::Clpp;
pub use factors::{BayesFactors, SignalFactors};
pub use hypotheses::{Coloc, ColocFit, ColocParams, ParamsError};
pub use pips::SparsePips;
pub use signal_test::{QtlSignal, SignalFrame};
pub use variant_map::VariantMap;
