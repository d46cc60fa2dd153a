//! Warnings about a file that was read.

use std::fmt;

use crate::dropped::Count;

/// An assumption that a reader made, or a property of the file that the user should check.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub enum Warning {
    /// The table has coordinates on two builds, and those on hg38 were read.
    Hg38Coordinates,
    /// A table of PIPs has rows of several methods, and one method's were read.
    MixedMethods,
    /// These columns of a feature table are not numeric, and were skipped.
    TextColumnsSkipped(Vec<String>),
    /// A table of priors lists only the highest scores.
    TopScoresOnly,
    /// This column, named `gene`, was read as the phenotype.
    GeneColumnAsPhenotype(String),
    /// This column, named `gene`, looks like an annotation, and was skipped.
    GeneColumnSkipped(String),
    /// The sample size was estimated from the minor allele's count and frequency.
    SampleSizeEstimated,
    /// P-values are inconsistent with the z-scores.
    PValueMismatch {
        /// The inconsistent rows.
        rows: Count,
        /// The number of rows compared.
        compared: u64,
    },
    /// These rows have a p-value that underflowed.
    PValueUnderflow(Count),
    /// These rows have a p-value that underflowed, and a standard error from their frequency.
    StandardErrorsEstimated(Count),
    /// A column does not hold what its name says, and was read as what it holds.
    ColumnReinterpreted {
        /// The column's name.
        column: String,
        /// What it holds, such as `odds ratios`.
        content: &'static str,
    },
    /// Only p-values were read, but this value of `--columns` seems to name effects.
    EffectsNotRead(String),
    /// The file has several analyses, and this one was read.
    AnalysisSelected(&'static str),
    /// A column named as the sample size counts studies, and was skipped.
    StudyCountSkipped {
        /// The column's name.
        column: String,
        /// Its largest value.
        max_count: f32,
    },
    /// A column was read as the sample size, though it may count studies.
    PossibleStudyCount {
        /// The column's name.
        column: String,
        /// Its largest value.
        max_count: f32,
    },
    /// Many rows repeat a variant with other statistics.
    UngroupedRows {
        /// The number of such rows.
        count: u64,
        /// The likely value of `--columns`.
        suggestion: String,
    },
    /// These rows have `ac` above `an`, and the two were swapped.
    AlleleCountsSwapped(Count),
    /// These rows test a term other than the additive one, and were skipped.
    NonAdditiveRowsSkipped(Count),
    /// An LD matrix was scaled from covariances to correlations.
    CovariancesScaled,
    /// These variants of an LD matrix have missing correlations.
    UndefinedCorrelations(Count),
    /// An LD matrix has no negative entry.
    NoNegativeCorrelations,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hg38Coordinates => f.write_str(
                "positions and alleles are those of variant_hg38; for hg19, give --columns \
                 variant_id=variant",
            ),
            Self::MixedMethods => f.write_str(
                "several methods are mixed; only SuSiE's rows, or else the first method's, are \
                 read",
            ),
            Self::TextColumnsSkipped(names) => {
                write!(f, "non-numeric columns are skipped: {}", names.join(", "))
            }
            Self::TopScoresOnly => f.write_str(
                "only the highest scores are listed; other variants get the weight of a random \
                 pair",
            ),
            Self::GeneColumnAsPhenotype(name) => write!(
                f,
                "column {name} is read as the phenotype; if it only annotates a GWAS, give \
                 --columns locus="
            ),
            Self::GeneColumnSkipped(name) => write!(
                f,
                "column {name} has missing values or lists, so it is skipped; if it holds \
                 phenotypes, give --columns locus={name}"
            ),
            Self::SampleSizeEstimated => {
                f.write_str("the sample size is estimated from ma_count and the frequency")
            }
            Self::PValueMismatch { rows: Count { count, first }, compared } => write!(
                f,
                "the p-value disagrees with beta/SE or z in {count} of {compared} rows compared; \
                 check that the standard error is not a variance, nor on the scale of the odds \
                 ratio (first at {first})"
            ),
            Self::PValueUnderflow(Count { count, first }) => write!(
                f,
                "{count} p-values are written as 0 or as the smallest float, so they cannot be \
                 ranked; 0 is read as 5e-324 (first at {first})"
            ),
            Self::StandardErrorsEstimated(Count { count, first }) => write!(
                f,
                "{count} p-values are written as 0 or as the smallest float; their z-scores are \
                 estimated from beta, the frequency and nearby rows (first at {first})"
            ),
            Self::ColumnReinterpreted { column, content } => write!(
                f,
                "the values show that column {column} holds {content}, so it is read as such"
            ),
            Self::EffectsNotRead(suggestion) => write!(
                f,
                "only p-values are read, which have no sign; the effects are likely to be in \
                 --columns {suggestion}"
            ),
            Self::AnalysisSelected(analysis) => write!(
                f,
                "of the file's analyses, {analysis} is read; for another, give --columns \
                 beta=COLUMN,se=COLUMN"
            ),
            Self::StudyCountSkipped { column, max_count } => write!(
                f,
                "column {column} is at most {max_count}, which is a count of studies and not a \
                 sample size, so it is skipped"
            ),
            Self::PossibleStudyCount { column, max_count } => write!(
                f,
                "column {column} is at most {max_count}, which is too small for these statistics, \
                 so it may be a count of studies. Give the sample size with --n, or `n` in a \
                 project file; or confirm the column with --columns n={column}"
            ),
            Self::UngroupedRows { count, suggestion } => write!(
                f,
                "{count} rows repeat a variant with other statistics, so the file seems to hold \
                 several phenotypes or studies. Name their column, as in --columns {suggestion}; \
                 or, to drop these rows, give --columns locus="
            ),
            Self::AlleleCountsSwapped(Count { count, first }) => {
                write!(
                    f,
                    "ac exceeds an in {count} rows, so the two were swapped (first at {first})"
                )
            }
            Self::NonAdditiveRowsSkipped(Count { count, first }) => {
                write!(f, "{count} rows of terms other than ADD were skipped (first at {first})")
            }
            Self::CovariancesScaled => f.write_str(
                "the diagonal is not 1, so the entries were treated as covariances and scaled",
            ),
            Self::UndefinedCorrelations(Count { count, first }) => {
                write!(
                    f,
                    "{count} variants have missing correlations and are excluded (first {first})"
                )
            }
            Self::NoNegativeCorrelations => f.write_str(
                "no entry is negative; check that these are signed correlations, not squared ones",
            ),
        }
    }
}
