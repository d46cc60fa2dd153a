//! Gene models, and the tracks and scores that annotate variants.

mod bed;
mod bigwig;
mod chain;
mod fasta;
mod gene_models;
mod gene_sets;
mod genes;
mod gff;
mod intervals;
mod kind;
mod motifs;
#[cfg(feature = "hdf5")]
mod sad;

pub(crate) use bed::{NamedRegion, read_named_regions};
pub use bigwig::BigWig;
pub use chain::Chain;
pub use fasta::read_fasta;
pub use gene_models::read_genes;
pub use gene_sets::{GeneSet, read_gene_sets};
pub use genes::{Gene, GenePart, Transcript};
pub use intervals::{IntervalContent, IntervalTrack, Peak, read_intervals};
pub use kind::AnnotationKind;
pub use motifs::{MotifCounts, read_motifs};
#[cfg(feature = "hdf5")]
pub use sad::SadScores;
