//! Warnings.

use std::fmt;
use std::path::{Path, PathBuf};

use locuskit_runtime::RunLog;

use crate::skip_reason::StudySkipReason;

/// A condition that loading records in the [`RunLog`], and that does not stop it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the variants' messages describe the fields")]
pub enum DatasetWarning {
    /// A note from the reader of a file, such as how it interpreted a column.
    #[error("{path}: {note}")]
    ReaderNote { path: PathBuf, note: locuskit_io::Warning },
    /// Some palindromic SNPs of a statistics file cannot be oriented.
    #[error(
        "{path}: its strands are mixed, so the sign of some A/T and C/G SNPs cannot be \
         determined. They serve only for ABF; run.json counts them"
    )]
    MixedStrands { path: PathBuf },
    /// Statistics without signs have no sample size.
    #[error(
        "{path}: it has only p-values and no sample size, so not even ABF can use it; give `n`, \
         or `cases` and `controls` for a binary trait"
    )]
    PValuesWithoutSampleSize { path: PathBuf },
    /// Statistics with LD have no sample size.
    #[error(
        "{path}: no sample size is given, so it is taken as very large, which overstates strong \
         signals in a small study; give --n (--n1 or --n2 in coloc), or `n` in a project file"
    )]
    MissingSampleSize { path: PathBuf },
    /// The declared sample size is used, though the file has another.
    #[error(
        "{path}: its sample size is {stated:.0}, but {declared:.0} was given, and is used instead"
    )]
    SampleSizeOverridden { path: PathBuf, stated: f64, declared: f64 },
    /// Some frequencies of a statistics file are those of the non-effect allele.
    #[error(
        "{}: beside {}, the frequency of many variants is that of the other allele. {}",
        .0.path.display(), .0.partner.display(), .0.options
    )]
    PartlyReversedFrequencies(ReversedFrequencies),
    /// An LD matrix counts other alleles than it was assumed to.
    #[error(
        "{path}: the z-scores show that r is signed by {convention}, or throughout by the other \
         one, so it is read that way"
    )]
    LdSignsInferred { path: PathBuf, convention: SignConvention },
    /// The signs of an LD matrix fit no convention that the statistics identify.
    #[error(
        "{path}: the z-scores of many correlated variants contradict the sign of r, so the matrix \
         counts other alleles than the statistics, or is in another order. Label it with the \
         counted alleles, or give the statistics their `ref` and `frequency` columns"
    )]
    InconsistentLdSigns { path: PathBuf },
    /// Statistics without alleles were oriented by their panel.
    #[error("{path}: it names no effect allele; by its panel, effects count {convention}")]
    EffectAlleleInferred { path: PathBuf, convention: SignConvention },
    /// Some phenotypes or covariates have a number such as −9 for their missing values.
    #[error("{path}: {code} is read as a missing value in {count} variables, such as {example}")]
    MissingCode { path: PathBuf, code: f64, count: usize, example: String },
    /// A study has duplicate samples, too few to matter to its results.
    #[error("{0}; remove them")]
    DuplicateSamples(DuplicateSamples),
    /// Two studies have the same data.
    #[error(transparent)]
    DuplicateStudies(DuplicateStudies),
    /// A locus exceeds a size limit.
    #[error("locus {locus} is not fitted: {reason}")]
    LocusSkipped { locus: String, reason: StudySkipReason },
    /// A GWAS gives no locus, and no other study does.
    #[error("{study} has no genome-wide significant variant, so there are no loci")]
    NoSignificantVariant { study: String },
    /// A GWAS overlaps none of the loci.
    #[error("{study} has no variant in any locus")]
    NoVariantInLoci { study: String },
}

/// A statistics file whose frequencies match the non-effect allele of another file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReversedFrequencies {
    /// The statistics file.
    pub path: PathBuf,
    /// The file that it was compared with.
    pub partner: PathBuf,
    /// The options that resolve it, as a sentence.
    pub options: String,
}

/// A rule for which allele of each variant is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignConvention {
    /// The effect allele of the statistics.
    EffectAllele,
    /// ALT. Counting REF gives the same correlations.
    Alt,
    /// The minor allele. Counting the major one gives the same correlations.
    Minor,
}

impl fmt::Display for SignConvention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EffectAllele => "the effect allele of the statistics",
            Self::Alt => "the ALT allele",
            Self::Minor => "the minor allele",
        })
    }
}

/// Records each of a reader's `notes` on the file at `path` as a warning.
pub fn record_reader_notes(path: &Path, notes: &[locuskit_io::Warning], log: &mut RunLog) {
    for note in notes {
        log.warn(DatasetWarning::ReaderNote { path: path.into(), note: note.clone() });
    }
}

/// Samples of one study that repeat others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "study {study}: {duplicate_count} of its {sample_count} samples are duplicates of others, such \
     as {} of {}", .example[1], .example[0]
)]
pub struct DuplicateSamples {
    /// The study.
    pub study: String,
    /// The number of samples that repeat an earlier one.
    pub duplicate_count: usize,
    /// The number of all its samples.
    pub sample_count: usize,
    /// The IDs of a sample and of its duplicate.
    pub example: [String; 2],
}

/// The names of two studies that have the same statistics or phenotypes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} and {} have identical data, so they are the same study; give it once", .0[0], .0[1])]
pub struct DuplicateStudies(pub [String; 2]);
