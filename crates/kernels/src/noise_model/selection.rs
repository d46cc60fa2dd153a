//! Forward selection of signals, by Gram–Schmidt on columns of R.

use locuskit_numeric::vector::{axpy, max};
use locuskit_numeric::vectorised;

/// Added to the diagonal of R, which duplicate variants make singular.
pub(crate) const RIDGE: f64 = 0.01;

/// The variance by which a squared residual is divided, given that of its measurement `error`.
#[inline(always)]
fn regularise_variance(variance: f32, error: f32) -> f32 {
    variance.max(0.0) + error + 10.0 * RIDGE as f32
}

/// The `count` variants that pass `filter` and have the largest |r| in `column`, in that order.
pub(crate) fn select_closest_variants(
    column: &[f32],
    count: usize,
    filter: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut variants = Vec::from_iter((0..column.len()).filter(|&j| filter(j)));
    let compare =
        |&a: &usize, &b: &usize| column[b].abs().total_cmp(&column[a].abs()).then(a.cmp(&b));
    if count < variants.len() {
        variants.select_nth_unstable_by(count, compare);
        variants.truncate(count);
    }
    variants.sort_unstable_by(compare);
    variants
}

/// Every variant's score, conditional on the signals that have been selected.
#[derive(Clone)]
pub(crate) struct ForwardSelection {
    /// Each score given the signals; NaN for a variant that is not a candidate.
    pub residual: Vec<f32>,
    /// Its variance, without measurement errors.
    pub variance: Vec<f32>,
    /// The variance of those errors; empty if there are none.
    error_variances: Vec<f32>,
    pub signals: Vec<SelectedSignal>,
}

#[derive(Clone)]
pub(crate) struct SelectedSignal {
    pub variant: usize,
    /// All variants' correlations with its component orthogonal to the earlier signals.
    direction: Vec<f32>,
}

impl ForwardSelection {
    /// Each score has variance 1, plus its entry of `error_variances`, which may be empty.
    pub fn new(scores: &[f32], error_variances: &[f32]) -> Self {
        let (variance, error_variances) = (vec![1.0; scores.len()], error_variances.to_vec());
        Self { residual: scores.to_vec(), variance, error_variances, signals: Vec::new() }
    }

    /// The variant with the largest conditional z², if that is above `min_chi_square`.
    pub fn find_next_candidate(&self, min_chi_square: f32) -> Option<usize> {
        let mut chi_squares = self.error_variances.clone();
        chi_squares.resize(self.residual.len(), 0.0);
        let inputs = self.residual.iter().zip(&self.variance);
        // `max` turns NaN into 0.
        vectorised!(_simd => for (value, (r, &variance)) in chi_squares.iter_mut().zip(inputs) {
            *value = (r * r / regularise_variance(variance, *value)).max(0.0);
        });
        let best = Some(max(&chi_squares)).filter(|&best| best > min_chi_square)?;
        chi_squares.iter().rposition(|&value| value == best)
    }

    /// Selects `signal`, whose column of R is `column`. Returns the z² that it explains.
    pub fn condition_on(&mut self, signal: usize, column: &[f32]) -> f64 {
        let mut direction = column.to_vec();
        for SelectedSignal { direction: earlier_direction, .. } in &self.signals {
            axpy(-earlier_direction[signal], earlier_direction, &mut direction);
        }
        let scale = (self.variance[signal].max(0.0) + RIDGE as f32).sqrt().recip();
        vectorised!(_simd => for (r, variance) in direction.iter_mut().zip(&mut self.variance) {
            // An indefinite R could otherwise explain more than a variant's remaining variance.
            let limit = (variance.max(0.0) + RIDGE as f32).sqrt();
            *r = (*r * scale).min(limit).max(-limit);
            *variance -= *r * *r;
        });
        // Each residual inherits the error of the signal's score.
        if let Some(signal_error) =
            self.error_variances.get(signal).map(|error| error * scale * scale)
        {
            for (error, r) in self.error_variances.iter_mut().zip(&direction) {
                *error += r * r * signal_error;
            }
        }
        let score = self.residual[signal] * scale;
        axpy(-score, &direction, &mut self.residual);
        self.signals.push(SelectedSignal { variant: signal, direction });
        f64::from(score).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2, Axis, array};

    use super::*;
    use crate::dense::Cholesky;

    #[test]
    fn forward_selection_matches_ridge_regression_on_its_signals() {
        let r = Array2::from_shape_fn((5, 5), |(i, j)| 0.8_f64.powi(i.abs_diff(j) as i32));
        let (z, signals) = (array![4.3, 9.0, 10.0, 6.0, 5.0], [1, 3]);
        let to_f32 = |values: &Array1<f64>| values.mapv(|value| value as f32).to_vec();
        let mut selection = ForwardSelection::new(&to_f32(&z), &[]);
        for j in signals {
            selection.condition_on(j, &to_f32(&r.row(j).to_owned()));
        }

        let cross_ld = r.select(Axis(1), &signals);
        let signal_ld = cross_ld.select(Axis(0), &signals) + Array2::<f64>::eye(2) * RIDGE;
        let weights = cross_ld.dot(&Cholesky::new(signal_ld.view()).unwrap().inverse());
        let residual = to_f32(&(&z - weights.dot(&z.select(Axis(0), &signals))));
        let variance = to_f32(&(1.0 - (weights * cross_ld).sum_axis(Axis(1))));
        for j in [0, 2, 4] {
            assert!((selection.residual[j] - residual[j]).abs() < 1e-4);
            assert!((selection.variance[j] - variance[j]).abs() < 1e-4);
        }
        // Variant 0 is further from its prediction, but variant 2 is the better predicted.
        assert_eq!(selection.find_next_candidate(9.0), Some(2));
        selection.residual[2] = f32::NAN;
        assert_eq!(selection.find_next_candidate(9.0), Some(0));
    }
}
