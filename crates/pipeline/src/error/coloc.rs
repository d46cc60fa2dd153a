//! The errors of the `coloc` step.

use std::path::PathBuf;

/// Why `coloc` rejects its inputs or options.
#[derive(Debug, thiserror::Error)]
pub enum ColocError {
    /// The second input is a project file.
    #[error("a project file must come first")]
    ProjectNotFirst,
    /// There is only one input, and it has one study.
    #[error("give two inputs to compare, or one that has several studies")]
    MissingInput,
    /// Options describe a first input that is a project.
    #[error("a project's studies are described in its file, not by --n1 and the like")]
    SideOptionsWithProject,
    /// Options describe a second input that is not given.
    #[error("--ld, --genotypes, --n2 and the like describe a second input, and none is given")]
    SideOptionsWithoutInput,
    /// LD is given to ABF.
    #[error("ABF uses no LD; did you mean --method susie?")]
    LdWithAbf,
    /// eCAVIAR has no LD.
    #[error(
        "eCAVIAR fits each trait, so it needs --ld or --genotypes; for PIPs that are already \
         fitted, use --method clpp"
    )]
    EcaviarWithoutLd,
    /// The priors of the hypotheses are given to CLPP.
    #[error("CLPP does not use --p1, --p2 or --p12")]
    PriorsWithClpp,
    /// Prior weights are given for traits that this job does not fit with them.
    #[error(
        "these traits are already fitted, or share one --prior; `locuskit reweight` applies a \
         prior to a fit"
    )]
    UnusedPriorWeights,
    /// The options of gene prioritisation are given to a method without PIPs.
    #[error("--reweighted, --consequences and --known-genes require --method clpp")]
    PrioritisationWithoutClpp,
    /// Gene prioritisation has no gene models.
    #[error("gene prioritisation needs gene models: give --genes")]
    MissingGeneModels,
    /// The scale of a study's effects is unknown. A journal stores the message as text.
    #[error("{message}")]
    UnknownScale { message: String },
    /// ABF is given PIPs.
    #[error(
        "{path}: is a table of PIPs, which lists only the probable causal variants. ABF needs \
         every variant of a locus; use --method clpp"
    )]
    PipsWithAbf { path: PathBuf },
    /// ABF is given SuSiE's Bayes factors.
    #[error("{path}: holds SuSiE's Bayes factors; use --method susie")]
    SignalsWithAbf { path: PathBuf },
    /// A method for fits is given statistics without LD.
    #[error(
        "{path}: holds statistics that are not fine-mapped; give --ld or --genotypes, or use \
         --method abf"
    )]
    NotFineMapped { path: PathBuf },
    /// The test of signals is given PIPs.
    #[error("{path}: holds PIPs but no Bayes factors; use --method clpp")]
    PipsWithSusie { path: PathBuf },
    /// The two sides share no variant. The paths are the first file of each.
    #[error(
        "{} and {} have no variant in common. {mismatch}", paths[0].display(), paths[1].display()
    )]
    NoCommonVariant { paths: [PathBuf; 2], mismatch: Box<locuskit_core_types::VariantMismatch> },
    /// No known gene has a gene model.
    #[error("{path}: names no gene of the gene models")]
    NoKnownGenes { path: PathBuf },
}
