#![doc = include_str!("../README.md")]

mod directions;
mod edges;
mod error;
mod file_tests;
mod fitted;
mod gwas_fits;
mod joint;
mod locus_tests;
mod set;
mod single_causal;
mod single_locus;
mod spooled;
mod statistics;
mod table;
mod trait_file;

pub use edges::{EdgeDiscount, find_tags};
pub use error::{Error, Result};
pub use file_tests::{AlignedTraits, GwasEffects};
pub use fitted::{extract_pips, set_member_effects};
pub use gwas_fits::GwasFits;
pub use joint::{JointComponents, JointEvidence};
pub use locus_tests::LocusTester;
pub use set::{SignalSet, SignalTag};
pub use spooled::{QtlBatch, SpooledGwas, SpooledQtls, is_large_file, is_large_gwas};
pub use statistics::TraitDescription;
pub use table::{SharedSignal, SignalRow, SignalSummary, SignalTable};
pub use trait_file::{FileTrait, FileVariants, TraitFile, TraitValues};
