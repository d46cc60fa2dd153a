#![doc = include_str!("../README.md")]

mod builds;
mod fingerprint;
mod log;
pub mod ordered;
pub mod progress;
mod shard;

pub use fingerprint::Fingerprint;
pub use log::{DroppedRows, RunLog, Warning};
pub use shard::{Division, ParseShardError, Shard};

pub use self::builds::BuildMismatch;
