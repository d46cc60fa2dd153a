//! The `report` and `view` commands: from a results directory to files.

mod report;
mod view;

pub use self::report::{write_chain_report, write_report};
pub use self::view::{LocusReport, ViewOptions, view_locus};
