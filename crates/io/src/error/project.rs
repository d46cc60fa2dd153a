//! Errors in a project's settings.

use std::path::PathBuf;

/// Why a project's settings are invalid.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProjectError {
    /// There is no study.
    #[error("the project has no [[study]]")]
    NoStudies,
    /// A study's settings are inconsistent.
    #[error("study {name:?}: {cause}")]
    Study {
        /// The study's name.
        name: String,
        /// The constraint that it violates.
        cause: StudyError,
    },
    /// A pattern is not a valid glob.
    #[error("{}: {}", .0.display(), .1)]
    InvalidPattern(PathBuf, glob::PatternError),
    /// A directory cannot be listed while a pattern is matched.
    #[error("{}: {}", .0.display(), .1)]
    UnreadableDirectory(PathBuf, glob::GlobError),
    /// A pattern matches no file.
    #[error("{}: no file matches", .0.display())]
    NoMatch(PathBuf),
}

/// Why one study's settings are invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StudyError {
    /// Two studies have one name.
    #[error("another study has this name")]
    DuplicateName,
    /// The name is blank.
    #[error("the name is empty")]
    EmptyName,
    /// Both or neither of `phenotypes` and `sumstats` are set.
    #[error("give either `phenotypes` or `sumstats`")]
    PhenotypesOrSumstats,
    /// Neither the study nor the project has `genotypes`.
    #[error("`phenotypes` need `genotypes`")]
    MissingGenotypes,
    /// A study with `phenotypes` has a setting for statistics.
    #[error("`ld`, `ld_samples`, `n` and `columns` require `sumstats`")]
    RequiresSumstats,
    /// A study with `sumstats` has a setting for phenotypes.
    #[error(
        "`covariates`, `normalize`, `regions`, `groups`, `hidden_factors` and `genotype_pcs` \
         require `phenotypes`"
    )]
    RequiresPhenotypes,
    /// Two sources of LD are set.
    #[error("give `ld` or `genotypes`, not both")]
    LdAndGenotypes,
    /// `ld_samples` and `ld_in_sample` are both set.
    #[error("`ld_samples` is the size of a panel, so it cannot be combined with `ld_in_sample`")]
    PanelSizeWithInSampleLd,
    /// Only one of `cases` and `controls` is set.
    #[error("give both `cases` and `controls`")]
    IncompleteCaseCounts,
    /// A size is not positive and finite.
    #[error("`n`, `cases`, `controls` and `sdy` must be above 0")]
    NonPositiveValue,
    /// A sample size is 2 or less.
    #[error("`n` and `ld_samples` must be above 2")]
    SampleSizeTooSmall,
}
