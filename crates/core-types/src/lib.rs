#![doc = include_str!("../README.md")]

pub mod catalogue;
mod chromosome;
mod chromosome_naming;
mod diagnostics;
mod genome_build;
mod genotypes;
mod locus;
mod mismatch;
mod missing_code;
mod posterior;
mod prior;
#[cfg(feature = "stored")]
pub mod stored;
mod study;
mod variant;

pub use chromosome::Chrom;
pub use chromosome_naming::{ChromosomeNaming, ChromosomeRenaming};
pub use diagnostics::{FitDetails, LdVerdict, LeadVariant, LeftOut, ParseLdVerdictError};
pub use genome_build::{BuildEvidence, BuildSource, GenomeBuild};
pub use genotypes::{DOSAGE_UNIT, GenotypeMatrix, GenotypeRow, MISSING_CALL, MISSING_DOSAGE};
pub use locus::{Locus, Region, Strand, UnknownLocus, normalize_gene_id, retain_named_loci};
pub use mismatch::{MAX_BUILD_OFFSET, MismatchCause, VariantMismatch};
pub use missing_code::mask_missing_code;
pub use posterior::{CredibleSet, Effect, Posterior};
pub use prior::{Prior, PriorError};
pub use study::{Marginals, StudyInfo, StudyKind};
pub use variant::Variant;

/// A string that holds up to 24 bytes without allocating, as most IDs and alleles are.
pub type Text = compact_str::CompactString;
