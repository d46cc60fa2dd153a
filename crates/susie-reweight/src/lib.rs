#![doc = include_str!("../README.md")]

mod error;
mod params;
mod purity;
mod reweight;

pub use error::ReweightError;
pub use params::ReweightParams;
pub use purity::Linkage;
pub use reweight::{Reweighter, posterior_from_pips};
