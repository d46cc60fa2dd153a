//! Errors. A message does not include its source; [`format_chain`] joins them.

#![allow(missing_docs, reason = "each variant is documented, and its message names its fields")]

mod coloc;
mod steps;

use std::path::{Path, PathBuf};

use locuskit_core_types::VariantMismatch;

pub use self::coloc::ColocError;
pub use self::steps::{ArrayError, CheckError, EmsStepError, MatrixError, MergeError, MetaError};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of a model or of another library.
pub type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// Why a job cannot run. A locus that fails is not an error: it is a row in `loci.tsv`.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    /// A results directory cannot be read or written.
    #[error(transparent)]
    Results(#[from] locuskit_results::Error),
    /// Annotations cannot be loaded.
    #[error(transparent)]
    Annotations(#[from] locuskit_annotations::Error),
    /// A project cannot be loaded.
    #[error(transparent)]
    Dataset(#[from] locuskit_dataset::Error),
    /// `only` names no locus of a project or of results.
    #[error(transparent)]
    UnknownLocus(#[from] locuskit_core_types::UnknownLocus),
    /// The report cannot be written.
    #[error(transparent)]
    Report(#[from] locuskit_report::Error),
    /// GWAS signals cannot be found or written.
    #[error(transparent)]
    Signals(#[from] locuskit_signals::Error),
    /// Arrays cannot be fitted.
    #[error(transparent)]
    Arrays(#[from] ArrayError),
    /// `check` rejects a file.
    #[error(transparent)]
    Check(#[from] CheckError),
    /// `coloc` rejects its inputs or options.
    #[error(transparent)]
    Coloc(#[from] ColocError),
    /// `ems` rejects its inputs or options.
    #[error(transparent)]
    Ems(#[from] EmsStepError),
    /// `cafeh` rejects the matrices of one locus.
    #[error(transparent)]
    Matrices(#[from] MatrixError),
    /// `merge` rejects its shards.
    #[error(transparent)]
    Merge(#[from] MergeError),
    /// `meta` rejects its inputs or options.
    #[error(transparent)]
    Meta(#[from] MetaError),
    /// `qtl` is given a project that has only statistics.
    #[error("the project has no study with `phenotypes`, which QTL mapping needs")]
    NoPhenotypes,
    /// `prior_variance` is given to SuSiE.
    #[error("SuSiE estimates its prior variances; omit --prior-variance")]
    SusiePriorVariance,
    /// The published model is requested for a method that has only one.
    #[error("--model published is susieR's model, so it needs --method susie")]
    PublishedWithoutSusie,
    /// `only` names no phenotype of the tables.
    #[error("--only names {name:?}, which is no locus")]
    UnknownPhenotype { name: String },
    /// A study to reweight is not in the results.
    #[error("the results have no study named {name}")]
    UnknownStudy { name: String },
    /// A table of prior weights matches no variant of the job.
    #[error("{path} has a weight for none of the variants of the job. {mismatch}")]
    PriorMatchesNothing { path: PathBuf, mismatch: Box<VariantMismatch> },
    /// A table of prior weights matches no variant of the job, and lacks one of its loci.
    #[error(
        "{path} has a weight for none of the variants of the job. Its loci include {examples}, but \
         not the job's {locus:?}"
    )]
    PriorLacksLoci { path: PathBuf, examples: String, locus: String },
    /// A table of prior weights is expected, and the file is an EMS model.
    #[error(
        "{path}: is an EMS model, but --prior takes a table of weights. Give the scores.parquet \
         beside the model, or score other variants with `locuskit ems score`"
    )]
    ModelAsPrior { path: PathBuf },
    /// The built-in prior was requested where no locus is a QTL study's gene.
    #[error(
        "--prior builtin applies to the genes of QTL studies, in finemap, cafeh, reweight and run, \
         and needs their TSS from the phenotypes or from --genes"
    )]
    BuiltinNotApplicable,
    /// `simulate` or `demo` would replace a project file that it did not write as it is.
    #[error("{path}: was edited, and would be overwritten; move it, or choose another --out")]
    EditedProject { path: PathBuf },
    /// A `name=column,…` mapping cannot be parsed.
    #[error("invalid column mapping {columns:?}")]
    Columns { columns: String, source: BoxedError },
    /// A model rejects the contents of a file.
    #[error("{path}")]
    InFile { path: PathBuf, source: BoxedError },
    /// A model rejects a study.
    #[error("{study}")]
    InStudy { study: String, source: BoxedError },
    /// A model rejects a locus.
    #[error("{locus}")]
    AtLocus { locus: String, source: BoxedError },
    /// An error that [`Error::new`] wrapped. It has the message of its source.
    #[error("{0}")]
    Other(#[source] BoxedError),
}

impl Error {
    /// Wraps the error of a model or of another library as this error's source.
    pub fn new(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Other(Box::new(source))
    }

    pub(crate) fn in_file(path: &Path, source: impl Into<BoxedError>) -> Self {
        Self::InFile { path: path.into(), source: source.into() }
    }

    pub(crate) fn in_study(study: &str, source: impl Into<BoxedError>) -> Self {
        Self::InStudy { study: study.into(), source: source.into() }
    }
}

impl From<locuskit_ems::EmsError> for Error {
    fn from(error: locuskit_ems::EmsError) -> Self {
        Self::new(error)
    }
}

/// The messages of `error` and its sources, joined by colons. A source is omitted if the error
/// that wraps it already includes its message.
pub fn format_chain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    let mut previous = text.clone();
    for source in std::iter::successors(error.source(), |source| source.source()) {
        let message = source.to_string();
        if !previous.contains(&message) {
            text = format!("{text}: {message}");
        }
        previous = message;
    }
    text
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::PriorError;

    use super::*;

    #[test]
    fn format_chain_prints_each_cause_once() {
        let wrapped = Error::new(PriorError::AllZero);
        assert!(
            std::error::Error::source(&wrapped).is_some_and(|source| source.is::<PriorError>())
        );
        let error = Error::in_file(Path::new("y.tsv"), Error::in_study("liver", wrapped));
        assert_eq!(format_chain(&error), format!("y.tsv: liver: {}", PriorError::AllZero));
    }
}
