//! The mapping from a trait's variants to the variant list that all compared traits share.

use std::ops::Range;

use crate::{BayesFactors, SignalFactors};

/// The index in the shared variant list of each of a trait's variants, if the list has it.
#[derive(Clone, Debug)]
pub struct VariantMap {
    shared_indices: Vec<Option<u32>>,
    span: Range<usize>,
}

impl VariantMap {
    /// `shared_indices` has an element for each of the trait's variants.
    pub fn new(shared_indices: Vec<Option<u32>>) -> Self {
        let mapped = || shared_indices.iter().flatten().map(|&index| index as usize);
        let span = mapped().min().zip(mapped().max()).map_or(0..0, |(min, max)| min..max + 1);
        Self { shared_indices, span }
    }

    /// The map of a trait whose variants are the shared list.
    pub fn identity(variant_count: usize) -> Self {
        Self::new((0..variant_count as u32).map(Some).collect())
    }

    /// The smallest range of the shared list that contains every mapped variant.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Scatters one value per variant over the [`span`](Self::span), with `fill` in the gaps.
    pub(crate) fn scatter<T: Copy>(&self, values: impl Iterator<Item = T>, fill: T) -> Vec<T> {
        let mut scattered = vec![fill; self.span.len()];
        for (index, value) in self.shared_indices.iter().zip(values) {
            if let Some(index) = index {
                scattered[*index as usize - self.span.start] = value;
            }
        }
        scattered
    }

    /// The signal with one log Bayes factor for each of the trait's variants.
    pub fn map_signal(&self, log_factors: &[f64]) -> SignalFactors {
        let mapped = BayesFactors::new(self.scatter(log_factors.iter().copied(), f64::NAN));
        let unmapped = (log_factors.iter().zip(&self.shared_indices))
            .filter_map(|(&log_factor, index)| index.is_none().then_some(log_factor));
        SignalFactors::new(mapped.starting_at(self.span.start), unmapped)
    }
}
