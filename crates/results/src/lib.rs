#![doc = include_str!("../README.md")]

mod changes;
mod directory;
mod error;
mod fit;
mod inputs;
mod journal;
mod landscape;
mod names;
mod partition;
pub mod plots;
mod posteriors;
mod reader;
pub mod rows;
mod run_record;
mod shard;
mod signal_ids;
mod steps;
mod summary;
mod table;

pub use changes::{ChangeWriter, ReweightedRecord, StudyChanges};
pub use directory::ResultsDir;
pub use error::{Error, Result, ResultsWarning, RowError, RowLocation};
pub use fit::{
    CredibleSetView, FitRecord, FitView, MemberEffect, Reason, SignalRecord, SignalVariant, Status,
    VariantPip, round_significand,
};
pub use inputs::{expand_input_paths, is_project, resolve_step_path};
pub use journal::Journal;
pub use landscape::{GeneOutline, IntervalTrack, Landscape};
pub use names::{FitIndex, NameIndex};
pub use partition::{LocusPartition, LocusPartitioner};
pub use posteriors::{
    FineMapped, FitCounts, FitFragment, PosteriorWriter, VARIANT_COLUMNS, VISIBLE_PIP, ViewContent,
    ViewRequest, none_if_empty, variant_columns,
};
pub use reader::ResultsReader;
pub use run_record::{FORMAT_VERSION, Provenance, RunRecord, StepKind};
pub use shard::ShardManifest;
pub use signal_ids::SignalIds;
pub use steps::StepReaders;
pub use summary::JobSummary;
pub use table::{ColumnSchema, ColumnUsage, ResultsTable, RowCells};
