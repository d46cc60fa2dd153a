//! Tests on ranks.

use std::collections::BTreeMap;

use locuskit_numeric::ranks::compute_midranks;
use locuskit_numeric::tails::log_chi_square_1;

use super::distributions::{Z_95, log_t_tail};
use super::{Finding, GroupSummary, Moments};

/// As in R, the rank-sum test is exact if both groups are smaller than this and have no ties.
const EXACT_TEST_SIZE_LIMIT: usize = 50;

/// For each value, the number of the ascending `cuts`, in [0, 1], that are at most its empirical
/// quantile; `None` for NaN. Tied values have the quantile of their midrank.
pub fn assign_quantile_groups(values: &[f64], cuts: &[f64]) -> Vec<Option<usize>> {
    let n = values.iter().filter(|value| !value.is_nan()).count() as f64;
    let group = |rank: f64| cuts.partition_point(|&cut| cut <= (rank - 0.5) / n);
    compute_midranks(values).into_iter().map(|rank| (!rank.is_nan()).then(|| group(rank))).collect()
}

/// Wilcoxon's rank-sum test. The estimate is the AUC, the probability that a value of `first`
/// exceeds one of `second`, with DeLong's interval on the logit scale. NaN values are skipped.
pub fn run_wilcoxon_test(first: &[f64], second: &[f64]) -> Option<Finding> {
    let [first, second] =
        [first, second].map(|values| Vec::from_iter(values.iter().map(|&x| (x, 0))));
    run_clustered_wilcoxon_test(&first, &second)
}

/// [`run_wilcoxon_test`] on `(value, cluster)` pairs. The variance is multiplied by the design
/// effect, if that is above 1 (Obuchowski 1997).
pub fn run_clustered_wilcoxon_test(
    first: &[(f64, usize)],
    second: &[(f64, usize)],
) -> Option<Finding> {
    let [(x, x_clusters), (y, y_clusters)]: [(Vec<f64>, Vec<usize>); 2] = [first, second]
        .map(|values| values.iter().copied().filter(|value| !value.0.is_nan()).unzip());
    let (ranks, m, n) = (compute_midranks(&[&x[..], &y].concat()), x.len() as f64, y.len() as f64);
    let rank_variance = ranks.iter().copied().collect::<Moments>().variance();
    if m * n == 0.0 || rank_variance == 0.0 {
        return None;
    }
    let u_statistic = ranks[..x.len()].iter().sum::<f64>() - m * (m + 1.0) / 2.0;
    let auc = u_statistic / (m * n);

    // A value's influence on the AUC depends on the fraction of the other group below it.
    let (mut by_cluster, mut variance) = (BTreeMap::<usize, f64>::new(), 0.0);
    let mut add_influences =
        |within: &[f64], pooled: &[f64], clusters: Vec<usize>, mean: f64, sign: f64| {
            let size = within.len() as f64;
            for ((pooled, within), cluster) in
                pooled.iter().zip(compute_midranks(within)).zip(clusters)
            {
                let influence = sign * ((pooled - within) / (m + n - size) - mean) / size;
                variance += influence * influence * size / (size - 1.0);
                *by_cluster.entry(cluster).or_default() += influence;
            }
        };
    add_influences(&x, &ranks[..x.len()], x_clusters, auc, 1.0);
    add_influences(&y, &ranks[x.len()..], y_clusters, 1.0 - auc, -1.0);
    let n_clusters = by_cluster.len() as f64;
    let between =
        by_cluster.values().map(|sum| sum * sum).sum::<f64>() * n_clusters / (n_clusters - 1.0);
    let design_effect = if n_clusters > 1.0 { (between / variance).max(1.0) } else { 1.0 };

    let has_ties = rank_variance < (m + n) * (m + n + 1.0) / 12.0 - 1e-6;
    let is_small = x.len().max(y.len()) < EXACT_TEST_SIZE_LIMIT;
    let log_p = if is_small && !has_ties && design_effect == 1.0 {
        let smaller_u = u_statistic.min(m * n - u_statistic) as usize;
        (2.0 * compute_rank_sum_cdf(x.len(), y.len(), smaller_u)).ln().min(0.0)
    } else {
        let excess = ((u_statistic - m * n / 2.0).abs() - 0.5).max(0.0);
        log_chi_square_1(excess * excess / (design_effect * m * n / (m + n) * rank_variance))
    };
    let margin = Z_95 * (design_effect * variance).sqrt() / (auc * (1.0 - auc));
    let interval = [margin, -margin].map(|step| auc / (auc + (1.0 - auc) * step.exp()));
    let [x, y] = [x, y].map(|values| values.into_iter().collect::<Moments>().group());
    Some(Finding::new("auc", auc, interval, x).with_second_group(y).with_test("wilcoxon", log_p))
}

/// P(U ≤ `u_statistic`). U's generating function is Πᵢ (1 − qⁿ⁺ⁱ) / (1 − qⁱ), for i from 1 to m.
fn compute_rank_sum_cdf(m: usize, n: usize, u_statistic: usize) -> f64 {
    let mut counts = vec![0_i128; m * n + 1];
    counts[0] = 1;
    for i in 1..=m {
        for u in (n + i..counts.len()).rev() {
            counts[u] -= counts[u - n - i];
        }
        for u in i..counts.len() {
            counts[u] += counts[u - i];
        }
    }
    counts[..=u_statistic].iter().sum::<i128>() as f64 / counts.iter().sum::<i128>() as f64
}

/// Spearman's correlation of the complete pairs, with the t approximation of its p-value and
/// Bonett and Wright's (2000) interval.
pub fn run_spearman_test(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<Finding> {
    let (x, y): (Vec<f64>, Vec<f64>) =
        pairs.into_iter().filter(|(x, y)| !x.is_nan() && !y.is_nan()).unzip();
    let (n, x, y) = (x.len() as f64, compute_midranks(&x), compute_midranks(&y));
    let mean_rank = (n + 1.0) / 2.0;
    let product = |a: &[f64], b: &[f64]| -> f64 {
        a.iter().zip(b).map(|(a, b)| (a - mean_rank) * (b - mean_rank)).sum()
    };
    let rho = (product(&x, &y) / (product(&x, &x) * product(&y, &y)).sqrt()).clamp(-1.0, 1.0);
    (n > 3.0 && !rho.is_nan()).then(|| {
        let margin = Z_95 * ((1.0 + rho * rho / 2.0) / (n - 3.0)).sqrt();
        let interval = [-margin, margin].map(|step| (rho.atanh() + step).tanh());
        // The approximation gives p = 0 at |ρ| = 1, but the exact p-value is at least 2 / n!.
        let min_log_p = 2.0_f64.ln() - libm::lgamma(n + 1.0);
        let log_p =
            log_t_tail(rho * ((n - 2.0) / (1.0 - rho * rho)).sqrt(), n - 2.0).max(min_log_p);
        let group = GroupSummary { n: n as u64, mean: f64::NAN };
        Finding::new("rho", rho, interval, group).with_test("spearman", log_p)
    })
}
