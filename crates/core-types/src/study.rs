//! Studies, and their marginal statistics at one locus.

use std::borrow::Cow;

/// Whether a study has one trait per locus, or one for the whole genome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StudyKind {
    /// It has a phenotype for each of its loci.
    Qtl,
    /// It has one trait, and joins every locus that it covers.
    Gwas,
}

impl StudyKind {
    /// The value in the `kind` column of `loci.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Qtl => "qtl",
            Self::Gwas => "gwas",
        }
    }
}

/// The properties of a study that are the same at all its loci.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct StudyInfo {
    /// Its name.
    pub name: String,
    /// Its kind.
    pub kind: StudyKind,
    /// Whether its effects have signs. A file of p-values has none.
    pub signed: bool,
    /// Whether its file has only significant rows, and so no complete locus.
    pub significant_only: bool,
    /// Whether its trait is binary, if the file or the project declares it.
    pub case_control: Option<bool>,
    /// The numbers of cases and of controls, where known.
    pub cases_and_controls: Option<(f64, f64)>,
    /// The trait's standard deviation, where it was given or the trait was normalised.
    pub sdy: Option<f64>,
    /// The samples used, for a study given as phenotypes.
    #[serde(skip)]
    pub samples: Vec<String>,
}

/// One study's marginal association statistics at a locus; NaN where a value is unknown.
#[derive(Clone, Debug)]
pub struct Marginals<'a> {
    /// The study.
    pub info: &'a StudyInfo,
    /// Each variant's beta / SE.
    pub z: &'a [f64],
    /// Each variant's standard error.
    pub se: &'a [f64],
    /// Minor allele frequencies: the study's own, or else its LD panel's.
    pub maf: Cow<'a, [f64]>,
    /// The sample size, minus one for each covariate.
    pub n: Option<f64>,
    /// The trait's variance once covariates are removed, for a study given as phenotypes.
    pub variance: Option<f64>,
}
