#![doc = include_str!("../README.md")]

mod coverage;
mod error;
mod gene_parts;
mod genes;
mod load;
mod on_disk;
mod pairs;
mod sequence;
mod sources;
mod track_names;
mod tracks;

pub use locuskit_io::Tally;
pub use locuskit_io::columns::ColumnMap;

pub use self::coverage::UncoveredChromosomes;
pub use self::error::{Error, Result};
pub use self::genes::{GeneModel, GeneModels};
pub use self::load::{AnnotationInput, Annotations};
pub use self::pairs::{GenePairing, PairChunk, PairIndices, find_declared_build, scan_pairs};
pub use self::sequence::MotifScanner;
pub use self::sources::{AnnotationSources, TrackSpec};
