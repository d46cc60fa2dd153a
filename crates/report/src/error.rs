//! Errors.

use std::fmt;
use std::path::PathBuf;

use locuskit_core_types::Locus;
use locuskit_core_types::stored::StoredError;

use crate::Figure;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a report or a figure cannot be made.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] locuskit_io::Error),
    /// A results directory cannot be read or written.
    #[error(transparent)]
    Results(#[from] locuskit_results::Error),
    /// The plot data of a locus cannot be encoded for the journal.
    #[error("cannot encode the plot data of locus {locus:?}")]
    PlotEncoding { locus: String, source: StoredError },
    /// The results have no locus to view.
    #[error("these results have no loci")]
    NoLoci,
    /// The results have several loci, and none was named.
    #[error("name one of the {locus_count} loci, such as {examples}")]
    LocusRequired { locus_count: usize, examples: LocusList },
    /// No locus has the requested name.
    #[error("there is no locus {name:?}; there are {examples}")]
    UnknownLocus { name: String, examples: LocusList },
    /// Several loci have the requested name.
    #[error("{name:?} names {match_count} loci; give the ID of one: {examples}")]
    AmbiguousLocus { name: String, match_count: usize, examples: LocusList },
    /// The locus has no study of the requested name.
    #[error("this locus has no study {name:?}; it has {studies:?}")]
    UnknownStudy { name: String, studies: Vec<String> },
    /// The results lack the data of the requested figure.
    #[error("the {figure} figure needs {}, which these results lack here", figure.describe_requirement())]
    FigureUnavailable { figure: Figure },
    /// The output file has another extension than `svg`.
    #[error("{path}: figures are SVG; give a name that ends in .svg")]
    NotSvg { path: PathBuf },
    /// The output file exists, and is not an unedited figure.
    #[error("{path}: is not a figure as locuskit wrote it; choose another --out")]
    ForeignFile { path: PathBuf },
}

/// The first few of some loci, for an error message.
#[derive(Clone, Debug)]
pub struct LocusList(Vec<Locus>);

impl LocusList {
    const MAX_LOCI: usize = 5;

    pub(crate) fn new<'a>(loci: impl IntoIterator<Item = &'a Locus>) -> Self {
        Self(loci.into_iter().take(Self::MAX_LOCI).cloned().collect())
    }
}

impl fmt::Display for LocusList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_locus = |locus: &Locus| match &locus.name {
            Some(symbol) if *symbol != locus.id => format!("{symbol:?} ({:?})", locus.id),
            _ => format!("{:?}", locus.id),
        };
        f.write_str(&Vec::from_iter(self.0.iter().map(format_locus)).join(", "))
    }
}
