//! Conditions that the user should know of, and that do not stop a job.

#![allow(missing_docs, reason = "each variant is documented, and its message names its fields")]

use std::path::PathBuf;

/// A warning in the log of a job.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JobWarning {
    /// A table of prior weights lacks some variants.
    #[error(
        "{path} has weights for {percentage:.1}% of the variants; the others get a typical weight, \
         and a locus with none a flat prior"
    )]
    PartialPrior { path: PathBuf, percentage: f64 },
    /// The default joint model ignores the published model's settings.
    #[error(
        "--p0k, --prior-variance, --no-ard and --update-variance apply only to --model published; \
         the default model was fitted without them"
    )]
    UnusedPublishedSettings,
    /// Two matrices share no label along an axis.
    #[error("{path} and {other} name their {axis} differently; matched by order")]
    MatchedByOrder { path: PathBuf, other: PathBuf, axis: &'static str },
    /// A study without covariates has phenotypes that vary together.
    #[error(
        "{study} has no covariates, but its phenotypes have at least {factor_count} hidden factors, \
         which cost power and may be ancestry. Give covariates, or --hidden-factors and \
         --genotype-pcs (`hidden_factors = \"auto\"` and `genotype_pcs` in a project file)"
    )]
    MissingCovariates { study: String, factor_count: usize },
    /// A covariate has missing values.
    #[error("{path}: a missing covariate is taken as its mean")]
    ImputedCovariate { path: PathBuf },
    /// A study's sdY was assumed to be 1.
    #[error(
        "{study} gives no sample size or trait type. Its standard errors suit log odds or a \
         standardised trait, so sdY is taken as 1; say which it is for exact priors"
    )]
    AssumedScale { study: String },
    /// A binary trait's effects are from a linear model.
    #[error(
        "{study} is binary, but its standard errors are too small for log odds. Its effects are \
         taken as those of a linear model, and converted"
    )]
    LinearEffects { study: String },
    /// The scale of a study's effects is unknown. A journal stores the message as text.
    #[error("ABF was not run where {message}")]
    UnknownScale { message: String },
    /// A large file was read only around the one locus that it is compared with.
    #[error("large files were read only around the locus; --all-regions reads them whole")]
    LocusRegionOnly,
    /// Many QTL files were read only around the signals of a large GWAS.
    #[error(
        "the QTL files were read only around the {signal_count} GWAS signals; --all-regions \
         compares every phenotype"
    )]
    SignalRegionsOnly { signal_count: usize },
    /// Some loci have no distance feature.
    #[error("some loci, such as {example}, have no TSS and so no distance; give their gene models")]
    MissingTss { example: String },
    /// Most loci have no gene model.
    #[error(
        "most loci, such as {example}, match no gene model by name and position; are the genes on \
         the same genome build?"
    )]
    UnmatchedLoci { example: String },
    /// Some annotations have no value at any variant.
    #[error(
        "{count} of the {total} annotations, such as {example}, cover none of the variants; check \
         their chromosome names and genome build"
    )]
    EmptyAnnotations { count: usize, total: usize, example: String },
    /// Some annotations have no value on some chromosomes.
    #[error(transparent)]
    UncoveredChromosomes(locuskit_annotations::UncoveredChromosomes),
    /// The annotations lack some of a model's features.
    #[error(
        "the annotations lack {} of the model's features, which are integrated out: {}{}",
        names.len(), names[..names.len().min(8)].join(", "), if names.len() > 8 { ", …" } else { "" }
    )]
    AbsentFeatures { names: Vec<String> },
    /// The built-in prior has no gene models.
    #[error(
        "without gene models, the built-in prior uses only the distance to the TSS; give --genes"
    )]
    BuiltinWithoutGenes,
    /// A model does not record its genome build.
    #[error(
        "the inputs are on {build}, but the model records no genome build; check that it is the same"
    )]
    UnknownModelBuild { build: locuskit_core_types::GenomeBuild },
    /// A warning of EMS training, which a journal stores as text.
    #[error("{message}")]
    Training { message: String },
    /// A table for meta-analysis has no alleles.
    #[error(
        "{path} gives no alleles, so its effects are taken to count the same ones as the others'"
    )]
    MissingAlleles { path: PathBuf },
    /// A table for meta-analysis was filtered by significance.
    #[error("{path} holds only significant rows, which biases pooled effects away from 0")]
    SignificantOnly { path: PathBuf },
    /// The z-scores of some studies are correlated where they show no effect.
    #[error(
        "{pair_count} pairs of studies have correlated errors, as from shared samples (up to \
         {correlation:.2}, for {} and {}). The meta-analysis allows for that; if they share no \
         samples, give --independent", studies[0], studies[1]
    )]
    CorrelatedStudies { pair_count: usize, studies: [String; 2], correlation: f64 },
    /// There are too many correlated studies for exact m-values.
    #[error(
        "the m-values of a variant in over {limit} studies take them as independent, and can \
         overstate sharing; `locuskit cafeh` does not"
    )]
    IndependentMValues { limit: usize },
    /// Some m-values cannot be computed.
    #[error("{count} variants have no m-values: their standard errors lie too far apart")]
    MissingMValues { count: usize },
}

/// A warning about a fit of arrays.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ArrayWarning {
    /// The LD matrix was repaired.
    #[error("LD: {note}")]
    LdRepaired { note: String },
    /// The sample size is unknown.
    #[error(
        "no sample size is given, so it is taken as very large, which overstates strong signals \
         in a small study"
    )]
    MissingSampleSize,
    /// The solver stopped before it met its tolerance.
    #[error("the fit did not converge")]
    NotConverged,
    /// The LD does not match the statistics.
    #[error(
        "this fit fails LD quality control: the LD may not be that of the statistics (mismatch \
         {mismatch:.3}{}); check the order of the variants, the counted allele and the ancestry",
        if *has_correlated_sets { ", and correlated one-variant sets" } else { "" }
    )]
    LdQcFailure { mismatch: f64, has_correlated_sets: bool },
    /// Variants were excluded because their statistics contradict the LD.
    #[error("{count} variants contradict the LD and are left out; check their alleles")]
    DiscordantVariants { count: usize },
    /// Variants were excluded because they have no LD or too few samples.
    #[error(
        "{count} variants are left out for lack of LD{}",
        if *includes_lead { ", and the strongest is among them" } else { "" }
    )]
    ExcludedVariants { count: usize, includes_lead: bool },
}
