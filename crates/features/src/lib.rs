#![doc = include_str!("../README.md")]

mod annotator;
mod catalogue;
mod contingency;
mod error;
mod feature;
mod intervals;
mod keyed;
mod liftover;
mod motif_effect;
mod motifs;
mod proximity;
mod select;
mod sequence;
mod signal;
mod target;
mod track;
mod variant_index;

pub use annotator::Annotator;
pub use catalogue::merge_variants;
pub use contingency::Contingency;
pub use error::FeatureError;
pub use feature::{Feature, Kind};
pub use intervals::Intervals;
pub use keyed::KeyedTable;
pub use liftover::Lifted;
pub use motif_effect::MotifEffect;
pub use motifs::{MotifChange, MotifSet};
pub use proximity::{ExonBoundaries, PeakSummits};
pub use select::select_binary;
pub use sequence::{AlleleContext, Genome, PackedSequence};
pub use signal::Signal;
pub use target::Target;
pub use track::{Liftover, Track};
pub use variant_index::VariantIndex;
