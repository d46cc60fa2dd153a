//! Weighted training rows, and their totals in a node.

/// A training row. Its weight is positive.
#[derive(Clone, Copy)]
pub(crate) struct WeightedSample {
    pub row: u32,
    pub label: f32,
    pub weight: f64,
}

/// Sums over a node's samples.
#[derive(Clone, Copy)]
pub(crate) struct NodeTotals {
    pub weight: f64,
    /// Σ weight × label.
    pub positive: f64,
    pub labels_differ: bool,
}

impl NodeTotals {
    pub fn from_samples(samples: &[WeightedSample]) -> Self {
        let mut totals = Self { weight: 0.0, positive: 0.0, labels_differ: false };
        for sample in samples {
            totals.weight += sample.weight;
            totals.positive += sample.weight * f64::from(sample.label);
            totals.labels_differ |= sample.label != samples[0].label;
        }
        totals
    }

    pub fn mean(&self) -> f64 {
        self.positive / self.weight
    }
}
