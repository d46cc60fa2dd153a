//! Multiple-testing corrections, on natural logs of p-values. A NaN is not counted as a test, and
//! stays NaN.

/// Each p-value times the number of tests.
pub fn adjust_bonferroni(log_ps: &[f64]) -> Vec<f64> {
    let log_tests = (log_ps.iter().filter(|log_p| !log_p.is_nan()).count() as f64).ln();
    log_ps.iter().map(|log_p| (log_p + log_tests).clamp(f64::NEG_INFINITY, 0.0)).collect()
}

/// The minimum false discovery rate at which each test is rejected (Benjamini and Hochberg 1995).
pub fn adjust_benjamini_hochberg(log_ps: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..log_ps.len()).filter(|&i| !log_ps[i].is_nan()).collect();
    order.sort_by(|&a, &b| log_ps[a].total_cmp(&log_ps[b]));
    let (mut adjusted, mut running_min) = (vec![f64::NAN; log_ps.len()], 0.0_f64);
    for (rank, &i) in order.iter().enumerate().rev() {
        running_min = running_min.min(log_ps[i] + (order.len() as f64 / (rank + 1) as f64).ln());
        adjusted[i] = running_min;
    }
    adjusted
}
