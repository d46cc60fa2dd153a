#![doc = include_str!("../README.md")]

pub mod align;
mod batch;
mod builds;
mod duplicate_samples;
mod duplicate_studies;
mod empty_region;
mod error;
mod groups;
mod gwas_loci;
mod individual;
mod inputs;
mod ld_directory;
mod ld_signs;
mod load;
mod loci;
mod locus_data;
mod mismatch;
mod options;
mod part;
mod partition;
mod plan;
mod principal_components;
mod read;
pub mod regions;
mod row_map;
mod sample_size;
mod shared_samples;
mod skip_reason;
mod statistics;
mod stored_matrix;
mod study_batch;
mod unaligned;
mod validation;
mod warning;

pub use self::error::{Error, FileExamples, Result};
pub use self::loci::LocusStudies;
pub use self::locus_data::{LocusData, StudyData};
pub use self::options::LoadOptions;
pub use self::part::AlignedPart;
pub use self::partition::{
    GwasStatistics, LoadScope, LocusBatch, PartitionedProject, PreparedBatch,
};
pub use self::read::{
    names_effect_allele, read_spooled_statistics, read_statistics, read_tested_variants,
};
pub use self::row_map::RowMap;
pub use self::sample_size::DeclaredSampleSize;
pub use self::shared_samples::{SharedSamples, TraitCorrelation};
pub use self::skip_reason::StudySkipReason;
pub use self::study_batch::{BatchPhenotype, PhenotypeWindow, StudyBatch};
pub use self::warning::{
    DatasetWarning, DuplicateSamples, DuplicateStudies, ReversedFrequencies, SignConvention,
    record_reader_notes,
};
