//! The posterior mass of the sets scored so far.

use locuskit_numeric::{order, vector, vectorised};

/// Totals of prior times Bayes factor, in a unit that rises to keep them finite.
pub(crate) struct PosteriorMass {
    log_unit: f64,
    /// Of the sets that hold each variant.
    by_variant: Vec<f64>,
    /// Of the sets of each size.
    by_size: Vec<f64>,
    /// The best set of each size.
    best: Vec<WeightedSet>,
}

#[derive(Clone)]
struct WeightedSet {
    log_weight: f64,
    variants: Vec<usize>,
}

impl PosteriorMass {
    /// The mass before any non-empty set is scored.
    pub fn new(n_variants: usize, max_causal: usize, allows_empty_set: bool) -> Self {
        let mut by_size = vec![0.0; max_causal + 1];
        by_size[0] = f64::from(allows_empty_set);
        Self {
            log_unit: if allows_empty_set { 0.0 } else { f64::NEG_INFINITY },
            by_variant: vec![0.0; n_variants],
            by_size,
            best: vec![
                WeightedSet { log_weight: f64::NEG_INFINITY, variants: Vec::new() };
                max_causal + 1
            ],
        }
    }

    /// Adds the sets of `base` and one of the last `weights.len()` variants. Their weights are at
    /// most 1, in units of exp(`log_unit`).
    pub fn add(&mut self, base: &[usize], log_unit: f64, weights: &[f32]) {
        if log_unit == f64::NEG_INFINITY {
            return;
        }
        if log_unit > self.log_unit {
            let scale = (self.log_unit - log_unit).exp();
            for mass in &mut self.by_variant {
                *mass *= scale;
            }
            for mass in &mut self.by_size {
                *mass *= scale;
            }
            self.log_unit = log_unit;
        }
        let (unit, size) = ((log_unit - self.log_unit).exp(), base.len() + 1);
        let (start, total) = (self.by_variant.len() - weights.len(), unit * vector::sum(weights));
        self.by_size[size] += total;
        for &member in base {
            self.by_variant[member] += total;
        }
        vectorised!(_simd => for (mass, &weight) in self.by_variant[start..].iter_mut().zip(weights) {
            *mass += unit * f64::from(weight);
        });
        if log_unit > self.best[size].log_weight {
            let best_offset = vector::argmax(weights);
            let log_best = log_unit + f64::from(weights[best_offset]).ln();
            if log_best > self.best[size].log_weight {
                self.best[size] = WeightedSet {
                    log_weight: log_best,
                    variants: [base, &[start + best_offset]].concat(),
                };
            }
        }
    }

    pub fn compute_log_total(&self) -> f64 {
        self.log_unit + self.by_size.iter().sum::<f64>().ln()
    }

    fn normalise(&self, masses: &[f64]) -> Vec<f64> {
        let total: f64 = self.by_size.iter().sum();
        masses.iter().map(|mass| (mass / total).min(1.0)).collect()
    }

    pub fn compute_pips(&self) -> Vec<f64> {
        self.normalise(&self.by_variant)
    }

    pub fn compute_size_probabilities(&self) -> Vec<f64> {
        self.normalise(&self.by_size)
    }

    /// The best set of the most probable size.
    pub fn find_best_set(&self) -> &[usize] {
        &self.best[order::argmax(&self.by_size).unwrap_or(0)].variants
    }
}
