//! Fitting, out-of-bag prediction and permutation importance.

use ndarray::ArrayView2;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::bootstrap::BootstrapSampler;
use crate::error::check_length;
use crate::grow::TreeGrower;
use crate::sample::{NodeTotals, WeightedSample};
use crate::tree::DecisionTree;
use crate::{Binned, ClassWeights, Forest, ForestError, ForestParams};

impl ForestParams {
    /// Fits a forest to `x`, whose rows are samples and where NaN is missing.
    ///
    /// Labels are from 0 to 1. Weights default to 1, and a row of weight 0 is excluded.
    pub fn fit(
        &self,
        x: ArrayView2<f32>,
        labels: &[f32],
        weights: Option<&[f32]>,
    ) -> Result<Forest, ForestError> {
        self.check()?;
        Ok(self.fit_binned(&Binned::new(x)?, labels, weights)?.into_forest())
    }

    /// As [`fit`](Self::fit), on rows that are already binned.
    pub fn fit_binned<'a>(
        &self,
        data: &'a Binned,
        labels: &[f32],
        weights: Option<&[f32]>,
    ) -> Result<Fit<'a>, ForestError> {
        self.fit_binned_with(data, labels, weights, &|| ())
    }

    /// As [`fit_binned`](Self::fit_binned), calling `before_tree` on the thread that is about to
    /// grow each tree: to show progress, or to stop the fit by unwinding.
    pub fn fit_binned_with<'a>(
        &self,
        data: &'a Binned,
        labels: &[f32],
        weights: Option<&[f32]>,
        before_tree: &(dyn Fn() + Sync),
    ) -> Result<Fit<'a>, ForestError> {
        self.check()?;
        let mut samples = collect_samples(data.n_rows(), labels, weights)?;
        apply_class_weights(&mut samples, self.class_weights);
        let sampler = BootstrapSampler { samples, bootstrap: self.bootstrap, seed: self.seed };
        let (trees, decreases): (Vec<DecisionTree>, Vec<Vec<f64>>) = (0..self.n_trees)
            .into_par_iter()
            .map_init(
                || TreeGrower::new(self, data),
                |grower, tree| {
                    before_tree();
                    let (counts, mut rng) = sampler.draw_counts(tree);
                    grower.grow_tree(sampler.collect_in_bag(&counts), &mut rng)
                },
            )
            .unzip();
        let fractions = decreases.into_iter().map(normalise_sum);
        let importance = normalise_sum(sum_vectors(data.n_features(), fractions));
        Ok(Fit { forest: Forest::new(trees, importance)?, data, sampler })
    }
}

/// Validates `labels` and `weights`, and returns the rows of positive weight.
fn collect_samples(
    n_rows: usize,
    labels: &[f32],
    weights: Option<&[f32]>,
) -> Result<Vec<WeightedSample>, ForestError> {
    check_length("labels", n_rows, labels.len())?;
    check_length("weights", n_rows, weights.map_or(n_rows, <[f32]>::len))?;
    let mut samples = Vec::with_capacity(n_rows);
    for (row, &label) in labels.iter().enumerate() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        if !(0.0..=1.0).contains(&label) {
            return Err(ForestError::InvalidLabel { row, value: label });
        }
        if !(0.0..f32::INFINITY).contains(&weight) {
            return Err(ForestError::InvalidWeight { row, value: weight });
        }
        if weight > 0.0 {
            samples.push(WeightedSample { row: row as u32, label, weight: weight.into() });
        }
    }
    if samples.is_empty() { Err(ForestError::ZeroTotalWeight) } else { Ok(samples) }
}

/// Multiplies each sample's positive weight (weight × label) and negative weight by their classes'
/// factors.
fn apply_class_weights(samples: &mut [WeightedSample], class_weights: ClassWeights) {
    let (negative, positive) = match class_weights {
        ClassWeights::Unchanged => return,
        ClassWeights::Given { negative, positive } => (negative, positive),
        ClassWeights::Balanced => {
            let NodeTotals { weight, positive, .. } = NodeTotals::from_samples(samples);
            if positive == 0.0 || positive == weight {
                return;
            }
            (0.5 * weight / (weight - positive), 0.5 * weight / positive)
        }
    };
    for sample in samples {
        let label = f64::from(sample.label);
        let factor = positive * label + negative * (1.0 - label);
        sample.label = (positive * label / factor) as f32;
        sample.weight *= factor;
    }
}

fn normalise_sum(mut values: Vec<f64>) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    if total > 0.0 {
        for value in &mut values {
            *value /= total;
        }
    }
    values
}

fn sum_vectors(len: usize, vectors: impl IntoIterator<Item = Vec<f64>>) -> Vec<f64> {
    let mut sums = vec![0.0; len];
    for vector in vectors {
        for (sum, value) in sums.iter_mut().zip(vector) {
            *sum += value;
        }
    }
    sums
}

/// A fitted forest with its training data, for out-of-bag statistics.
pub struct Fit<'a> {
    forest: Forest,
    data: &'a Binned,
    sampler: BootstrapSampler,
}

impl Fit<'_> {
    /// The forest.
    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    /// The forest, without the borrow of the training data.
    pub fn into_forest(self) -> Forest {
        self.forest
    }

    /// Each row's mean prediction over the trees whose bootstrap sample excludes it, or NaN if
    /// there are none. A row of weight 0 is in no sample, so it gets the whole forest's prediction.
    pub fn out_of_bag(&self) -> Vec<f32> {
        let n_rows = self.data.n_rows();
        let mut accumulators = vec![(0.0, 0.0); n_rows];
        let mut is_in_bag = vec![false; n_rows];
        for (index, tree) in self.forest.trees().iter().enumerate() {
            for (sample, count) in
                self.sampler.samples.iter().zip(self.sampler.draw_counts(index).0)
            {
                is_in_bag[sample.row as usize] = count > 0;
            }
            accumulators.par_iter_mut().enumerate().with_min_len(1024).for_each(
                |(row, (sum, n_trees))| {
                    if !is_in_bag[row] {
                        *sum += f64::from(
                            tree.predict(|feature| self.data.bin_upper_bound(row as u32, feature)),
                        );
                        *n_trees += 1.0;
                    }
                },
            );
        }
        accumulators.into_iter().map(|(sum, n_trees)| (sum / n_trees) as f32).collect()
    }

    /// For each feature, the increase in a tree's weighted mean squared error on its out-of-bag
    /// rows when the feature is permuted among them, averaged over trees (Breiman 2001). NaN if no
    /// row is out of bag.
    pub fn permutation_importance(&self) -> Vec<f64> {
        let trees = self.forest.trees().par_iter().enumerate();
        let increases: Vec<Vec<f64>> =
            trees.filter_map(|(i, tree)| self.compute_error_increases(i, tree)).collect();
        let n_trees = increases.len() as f64;
        sum_vectors(self.data.n_features(), increases)
            .into_iter()
            .map(|sum| sum / n_trees)
            .collect()
    }

    /// One tree's term of the permutation importance; `None` if it has no out-of-bag row.
    fn compute_error_increases(&self, index: usize, tree: &DecisionTree) -> Option<Vec<f64>> {
        let (counts, mut rng) = self.sampler.draw_counts(index);
        let samples = self.sampler.collect_out_of_bag(&counts);
        let mut permuted_rows: Vec<u32> = samples.iter().map(|sample| sample.row).collect();
        permuted_rows.shuffle(&mut rng);
        let total_weight = NodeTotals::from_samples(&samples).weight;
        let mut increases = vec![0.0; self.data.n_features()];
        let mut path = Vec::new();
        for (sample, permuted_row) in samples.iter().zip(permuted_rows) {
            let squared_error = |prediction: f32| f64::from(prediction - sample.label).powi(2);
            // Only a feature on the row's path can change its prediction.
            path.clear();
            let before = squared_error(tree.predict(|feature| {
                path.push(feature);
                self.data.bin_upper_bound(sample.row, feature)
            }));
            path.sort_unstable();
            path.dedup();
            for &permuted_feature in &path {
                let after = squared_error(tree.predict(|feature| {
                    self.data.bin_upper_bound(
                        if feature == permuted_feature { permuted_row } else { sample.row },
                        feature,
                    )
                }));
                increases[permuted_feature] += (after - before) * sample.weight / total_weight;
            }
        }
        (!samples.is_empty()).then_some(increases)
    }
}
