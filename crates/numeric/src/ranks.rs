//! Ranks, and the rank-based inverse normal transform.

use statrs::distribution::{ContinuousCDF, Normal};

/// Each value's rank from 1, with ties sharing their mean rank. NaN has no rank, and stays NaN.
pub fn compute_midranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).filter(|&i| !values[i].is_nan()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![f64::NAN; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        for &i in tied {
            ranks[i] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// The normal quantile of each value's rank r, at (r − ½) / n. None may be NaN.
pub fn compute_normal_scores(values: &[f64]) -> Vec<f64> {
    let quantile = |rank: f64| Normal::standard().inverse_cdf((rank - 0.5) / values.len() as f64);
    compute_midranks(values).into_iter().map(quantile).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn normal_scores_follow_ranks_and_share_ties() {
        // qnorm((rank(c(9, 1, 5, 5)) - 0.5) / 4)
        let scores = super::compute_normal_scores(&[9.0, 1.0, 5.0, 5.0]);
        let expected = [1.150_349, -1.150_349, 0.0, 0.0];
        assert!(
            scores.iter().zip(expected).all(|(score, expected)| (score - expected).abs() < 1e-6)
        );
    }
}
