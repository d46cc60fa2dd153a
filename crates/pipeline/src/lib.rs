#![doc = include_str!("../README.md")]

// The steps. Each may use the steps whose results it takes.
pub mod cafeh;
pub mod check;
pub mod coloc;
pub mod ems;
pub mod finemap;
pub mod meta;
pub mod qtl;
pub mod report;
pub mod reweight;
pub mod simulate;

// The callers of the steps. No step uses them.
pub mod arrays;
pub mod demo;
pub mod merge;
pub mod run;

// What the steps share. None of it uses a step.
mod array_studies;
mod dataset;
pub mod error;
mod fits;
mod options;
mod output;
mod parts;
pub mod prior;
pub mod warning;

pub use dataset::Dataset;
pub use error::{Error, Result};
pub use locuskit_core_types::{StudyInfo, StudyKind};
pub use locuskit_dataset::{LocusData, StudyData};
pub use locuskit_downstream as analyze;
pub use locuskit_io::project::{Project, StudySpec};
pub use locuskit_results as results;
pub use locuskit_runtime::{Division, Shard};
pub use options::{Options, SetOptional};
pub use output::JobOutput;
pub use parts::Parts;
