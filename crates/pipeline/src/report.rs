//! The `report` and `view` steps.

pub use locuskit_report::locus::Framing;
pub use locuskit_report::{Figure, LocusReport, ViewOptions, pip_plot, view_locus, write_report};
