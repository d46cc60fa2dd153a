//! The inputs of the analyses. Results directories are read by schema, with `locuskit-results`;
//! the layout of a user's table is detected.

mod coloc;
mod fits;
mod genes;
mod hits;
mod leads;
mod names;
mod signals;
mod sources;
mod studies;
pub mod user_table;

pub use self::coloc::{ColocPair, ColocTable};
pub use self::fits::{CONFIDENT_PIP, FitCollection, IndexedFit};
pub use self::genes::GeneNameIndex;
pub use self::hits::{HitIndex, HitList};
pub use self::leads::{LeadEqtl, find_lead, read_leads};
pub use self::names::NameInterner;
pub use self::signals::{ColocRule, GeneSignals, SignalCollection};
pub use self::sources::FitInputs;
pub use self::studies::StudyRegistry;
