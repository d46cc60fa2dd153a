//! Why a study is not fine-mapped at a locus.

/// Why a study is not fine-mapped at a locus. It displays as the `reason` column of `loci.tsv`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the variants' messages describe the fields")]
pub enum StudySkipReason {
    /// The study's genotypes have no variant in the locus.
    #[error("no variants in the window")]
    NoVariants,
    /// No variant varies among the study's samples.
    #[error("every variant in the window is constant")]
    ConstantGenotypes,
    /// The phenotype has a value that is not finite. The text is the reader's, and locates it.
    #[error("{0}")]
    InvalidPhenotype(String),
    /// The association tests cannot be computed, as for a constant trait or too few samples.
    #[error(transparent)]
    AssociationFailed(#[from] locuskit_kernels::Error),
    /// The study has statistics, but no source of LD.
    #[error("no LD: give `ld` or `genotypes`")]
    NoLd,
    /// The study has only p-values, or its effect allele is unknown.
    #[error("the statistics have no signs")]
    UnsignedStatistics,
    /// Some p-values underflowed, and no other column gives their z-scores.
    #[error(
        "a p-value is 0, so its z-score is unknown; give --columns se=COLUMN, or beta with \
         frequency=COLUMN"
    )]
    PValueUnderflow,
    /// The LD matrix counts other alleles than the statistics, and they cannot be identified.
    #[error(
        "the z-scores contradict the signs of the LD matrix; label it with the counted alleles, \
         give the statistics a `ref` column, or give `genotypes` instead"
    )]
    WrongLdSigns,
    /// None of the study's variants in the locus has LD.
    #[error("no overlap: none of its variants here is in its LD")]
    NoLdOverlap,
    /// The strongest variant has no LD, and no close proxy.
    #[error("{variant}: {source}")]
    UnlinkedLead { variant: String, source: locuskit_kernels::Error },
    /// The locus has more variants than a solver accepts.
    #[error("{variant_count} variants are more than the limit of {limit}")]
    TooManyVariants { variant_count: usize, limit: usize },
    /// The locus's genotypes exceed [`max_locus_gb`](crate::LoadOptions::max_locus_gb).
    #[error("its genotypes take more than {max_locus_gb} GB; see --max-locus-gb")]
    GenotypesTooLarge { max_locus_gb: f64 },
}
