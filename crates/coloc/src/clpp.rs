//! The colocalization posterior probability, CLPP = PIP₁ · PIP₂ (Hormozdiari et al. 2016).

/// The CLPPs of a locus's variants, summarised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clpp<V> {
    /// The variant with the largest CLPP; the first, if several tie.
    pub variant: V,
    /// Its CLPP.
    pub max: f64,
    /// The sum over variants: the expected number of shared causal variants.
    pub sum: f64,
    /// The number of variants with both PIPs.
    pub n_variants: usize,
}

impl<V> Clpp<V> {
    /// From each variant and its two PIPs. NaNs are skipped; none if no variant is left.
    pub fn from_pips(pips: impl IntoIterator<Item = (V, f64, f64)>) -> Option<Self> {
        let products = pips.into_iter().map(|(variant, first, second)| (variant, first * second));
        products
            .filter(|(_, clpp)| !clpp.is_nan())
            .map(|(variant, clpp)| Self { variant, max: clpp, sum: clpp, n_variants: 1 })
            .reduce(|best, next| {
                let (sum, n_variants) = (best.sum + next.sum, best.n_variants + 1);
                Self { sum, n_variants, ..if next.max > best.max { next } else { best } }
            })
    }
}
