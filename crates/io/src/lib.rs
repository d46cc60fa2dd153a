#![doc = include_str!("../README.md")]

pub mod annotations;
pub mod columns;
pub mod consequences;
pub mod covariates;
mod dropped;
mod error;
mod escape;
pub mod features;
mod field;
pub mod finemapping;
pub mod gct;
mod genome_build;
#[cfg(feature = "genotypes")]
pub mod genotypes;
pub mod input;
pub mod kind;
pub mod ld;
pub mod matrix;
mod number;
pub mod output;
pub mod pairs;
mod path_text;
pub mod phenotypes;
pub mod priors;
pub mod project;
pub mod spool;
pub mod sumstats;
pub mod table;
mod variant_id;
mod warning;

pub use dropped::{Count, DropReason, Tally};
pub use error::{Error, ErrorKind, InFile, LdError, ProjectError, Result, StudyError};
pub use genome_build::{find_region_build, read_header_build};
pub use path_text::{PathText, serialize_paths};
pub use warning::Warning;
