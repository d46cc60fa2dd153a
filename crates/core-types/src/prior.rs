//! The prior probability that each variant of a locus is the causal one.

use serde::{Deserialize, Serialize};

/// Why weights cannot be normalised to a prior.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PriorError {
    /// A weight is negative or not finite.
    #[error("prior weight {index} is {value}; weights must be finite and at least 0")]
    Invalid {
        /// The weight's index, from 0.
        index: usize,
        /// The weight.
        value: f64,
    },
    /// No weight is positive.
    #[error("every prior weight is 0")]
    AllZero,
}

/// Probabilities over a locus's variants that sum to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior(Vec<f64>);

impl Prior {
    /// The same probability for each variant.
    pub fn uniform(n_variants: usize) -> Self {
        Self(vec![1.0 / n_variants as f64; n_variants])
    }

    /// A prior in proportion to `weights`, which may be on any scale.
    pub fn from_weights(weights: impl IntoIterator<Item = f64>) -> Result<Self, PriorError> {
        let mut weights: Vec<f64> = weights.into_iter().collect();
        if let Some(index) = weights.iter().position(|w| !w.is_finite() || *w < 0.0) {
            return Err(PriorError::Invalid { index, value: weights[index] });
        }
        // Dividing by the largest first keeps the sum finite.
        let largest = weights.iter().copied().fold(0.0, f64::max);
        if largest == 0.0 {
            return Err(PriorError::AllZero);
        }
        let total: f64 = weights.iter().map(|weight| weight / largest).sum();
        for weight in &mut weights {
            *weight = *weight / largest / total;
        }
        Ok(Self(weights))
    }

    /// Each variant's probability.
    pub fn probabilities(&self) -> &[f64] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_normalised_or_rejected() {
        assert_eq!(Prior::from_weights([1.0, 3.0, 0.0]).unwrap().0, [0.25, 0.75, 0.0]);
        assert_eq!(Prior::from_weights([f64::MAX; 2]).unwrap().0, [0.5, 0.5]);
        assert_eq!(Prior::from_weights([0.0]), Err(PriorError::AllZero));
        let negative = PriorError::Invalid { index: 1, value: -1.0 };
        assert_eq!(Prior::from_weights([1.0, -1.0]), Err(negative));
    }
}
