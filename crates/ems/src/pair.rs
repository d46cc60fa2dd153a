//! Variant–gene pairs.

use locuskit_features::Target;

/// The distance at which a variant without a gene is scored: that of a typical reporter assay
/// (Wang et al. 2021).
pub const NO_GENE_DISTANCE: u32 = 200;

/// A variant and a gene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariantGenePair {
    /// An index into the variants that are passed with the pairs.
    pub variant: usize,
    /// The gene.
    pub target: Target,
}

impl VariantGenePair {
    /// The variant at `pos`, paired with a placeholder gene whose TSS is [`NO_GENE_DISTANCE`] away.
    pub fn without_gene(variant: usize, pos: u32) -> Self {
        Self { variant, target: Target::at(pos.saturating_add(NO_GENE_DISTANCE)) }
    }
}
