//! Proportions, and 2 × 2 tables whose trials may be clustered.

use locuskit_features::Contingency;

use super::distributions::{Z_95, find_root, log_beta_cdf};
use super::{Finding, GroupSummary};

/// The numbers of successes and of trials in each of two groups.
///
/// Variants of one region, or tissues of one gene, are not independent. Counts are therefore added
/// a cluster at a time, and are divided before a test by the design effect: their variance between
/// clusters over their binomial variance, if that is above 1 (Rao and Scott 1992).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    n_clusters: u64,
    /// The first group's successes and trials, then the second's.
    sums: [u64; 4],
    /// The sums over clusters of the pairwise products of those four counts.
    products: [[f64; 4]; 4],
}

impl Counts {
    /// From each group's `(successes, trials)`, where all trials are independent.
    pub fn independent(groups: [(u64, u64); 2]) -> Self {
        let mut counts = Self::default();
        counts.add_cluster(groups);
        counts
    }

    /// Adds one cluster's `(successes, trials)` in each group.
    pub fn add_cluster(
        &mut self,
        [(successes, trials), (other_successes, other_trials)]: [(u64, u64); 2],
    ) {
        let counts = [successes, trials, other_successes, other_trials];
        self.n_clusters += u64::from(trials + other_trials > 0);
        for ((sum, products), a) in self.sums.iter_mut().zip(&mut self.products).zip(counts) {
            *sum += a;
            for (product, b) in products.iter_mut().zip(counts) {
                *product += a as f64 * b as f64;
            }
        }
    }

    fn group(&self, index: usize) -> GroupSummary {
        let (successes, n) = (self.sums[2 * index], self.sums[2 * index + 1]);
        GroupSummary { n, mean: successes as f64 / n as f64 }
    }

    /// The design effect of the first group's proportion or, if `n_groups` is 2, of the difference
    /// of the two proportions.
    fn compute_design_effect(&self, n_groups: usize) -> f64 {
        if self.n_clusters < 2 {
            return 1.0;
        }
        let (mut weights, mut binomial, mut one_success) = ([0.0; 4], 0.0, 0.0);
        for (index, sign) in [1.0, -1.0].into_iter().enumerate().take(n_groups) {
            let (n, proportion) = (self.group(index).n as f64, self.group(index).mean);
            (weights[2 * index], weights[2 * index + 1]) = (sign / n, -sign * proportion / n);
            binomial += proportion * (1.0 - proportion) / n;
            one_success += (n * n).recip();
        }
        let dot = |values: [f64; 4]| values.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>();
        let between =
            dot(self.products.map(dot)) * self.n_clusters as f64 / (self.n_clusters - 1) as f64;
        // The variance of one independent success keeps the ratio defined for a group with none.
        ((between + one_success) / (binomial + one_success)).max(1.0)
    }

    /// The first group's proportion of successes, with Wilson's interval.
    pub fn estimate_proportion(&self) -> Option<Finding> {
        let group = Some(self.group(0)).filter(|group| group.n > 0)?;
        let (proportion, k) =
            (group.mean, Z_95 * Z_95 * self.compute_design_effect(1) / group.n as f64);
        let margin = (k * proportion * (1.0 - proportion) + k * k / 4.0).sqrt();
        let interval =
            [-margin, margin].map(|x| ((proportion + k / 2.0 + x) / (1.0 + k)).clamp(0.0, 1.0));
        Some(Finding::new("share", proportion, interval, group))
    }

    /// The observed table, and the effective table of counts divided by the design effect.
    fn build_tables(&self) -> Option<[Contingency; 2]> {
        let [positives_in, positives, negatives_in, negatives] = self.sums;
        if positives == 0 || negatives == 0 {
            return None;
        }
        let (observed, design_effect) = (
            Contingency { positives_in, positives, negatives_in, negatives },
            self.compute_design_effect(2),
        );
        let [a, b, c, d] =
            observed.cells().map(|count| (count as f64 / design_effect).round() as u64);
        Some([
            observed,
            Contingency { positives_in: a, positives: a + b, negatives_in: c, negatives: c + d },
        ])
    }

    fn add_fisher_test(
        &self,
        finding: Finding,
        [observed, effective]: [Contingency; 2],
    ) -> Finding {
        let log_p_unclustered =
            if self.n_clusters > 1 { observed.compute_fisher_log_p() } else { f64::NAN };
        let finding = Finding { log_p_unclustered, ..finding }.with_second_group(self.group(1));
        finding.with_test("fisher", effective.compute_fisher_log_p())
    }

    /// Fisher's exact test, with the conditional estimate of the odds ratio and its exact interval.
    pub fn odds_ratio(&self) -> Option<Finding> {
        let tables = self.build_tables()?;
        let interval = compute_exact_interval(&tables[1]);
        let finding = Finding::new(
            "odds_ratio",
            estimate_conditional_odds_ratio(&tables[0]),
            interval,
            self.group(0),
        );
        Some(self.add_fisher_test(finding, tables))
    }

    /// Fisher's exact test, with the first group's proportion divided by the pooled proportion
    /// (Wang et al. 2021). The interval is that of the odds ratio, transformed given the table's
    /// margins.
    pub fn estimate_enrichment(&self) -> Option<Finding> {
        let tables = self.build_tables()?;
        let [successes, trials, other_successes, other_trials] = self.sums.map(|sum| sum as f64);
        let total_successes = Some(successes + other_successes).filter(|&total| total > 0.0)?;
        let feasible = [(total_successes - other_trials).max(0.0), total_successes.min(trials)];
        let expected_successes = |odds: f64| match odds {
            0.0 => feasible[0],
            f64::INFINITY => feasible[1],
            _ => find_root(
                |a| {
                    a * (other_trials - total_successes + a)
                        - odds * (trials - a) * (total_successes - a)
                },
                feasible,
            ),
        };
        let expected = trials * total_successes / (trials + other_trials);
        let interval =
            compute_exact_interval(&tables[1]).map(|odds| expected_successes(odds) / expected);
        Some(self.add_fisher_test(
            Finding::new("enrichment", successes / expected, interval, self.group(0)),
            tables,
        ))
    }
}

/// The root of `increasing`, an increasing function of the odds ratio.
fn solve_odds_ratio(table: &Contingency, increasing: impl Fn(f64) -> f64) -> f64 {
    let [a, b, c, d] = table.cells().map(|count| count as f64 + 0.5);
    let (centre, se) = ((a * d / (b * c)).ln(), (1.0 / a + 1.0 / b + 1.0 / c + 1.0 / d).sqrt());
    find_root(|log| increasing(log.exp()), [centre - 10.0 * se, centre + 10.0 * se]).exp()
}

/// The conditional maximum likelihood estimate of the odds ratio, given the table's margins.
fn estimate_conditional_odds_ratio(table: &Contingency) -> f64 {
    let [a, b, c, d] = table.cells();
    let weighted_deviation = |odds, is_upper| -> f64 {
        table
            .iter_probability_ratios(odds, is_upper)
            .zip(1..)
            .map(|(ratio, step)| ratio * f64::from(step))
            .sum()
    };
    match (a.min(d), b.min(c)) {
        (0, 0) => f64::NAN,
        (0, _) => 0.0,
        (_, 0) => f64::INFINITY,
        _ => solve_odds_ratio(table, |odds| {
            weighted_deviation(odds, true) - weighted_deviation(odds, false)
        }),
    }
}

/// The exact 95% interval: the odds ratios at which each tail has probability 2.5%.
fn compute_exact_interval(table: &Contingency) -> [f64; 2] {
    let [a, b, c, d] = table.cells();
    let tail = |odds, is_upper: bool| {
        let [own, other] = [is_upper, !is_upper]
            .map(|direction| table.iter_probability_ratios(odds, direction).sum::<f64>());
        (1.0 + own) / (1.0 + own + other)
    };
    [
        if a.min(d) == 0 { 0.0 } else { solve_odds_ratio(table, |odds| tail(odds, true) - 0.025) },
        if b.min(c) == 0 {
            f64::INFINITY
        } else {
            solve_odds_ratio(table, |odds| 0.025 - tail(odds, false))
        },
    ]
}

/// The exact binomial test that the `first` and `second` outcomes are equally probable; on
/// discordant pairs it is McNemar's test. The estimate is the proportion of `first`, with the
/// Clopper–Pearson interval.
pub fn run_sign_test(first: u64, second: u64) -> Option<Finding> {
    let (a, b) = (first as f64, second as f64);
    let lower_bound = |own: f64, other: f64| match own {
        0.0 => 0.0,
        _ => find_root(
            |proportion| log_beta_cdf(proportion, own, other + 1.0) - 0.025_f64.ln(),
            [0.0, 1.0],
        ),
    };
    (first + second > 0).then(|| {
        let log_p = (2.0_f64.ln() + log_beta_cdf(0.5, a.max(b), a.min(b) + 1.0)).min(0.0);
        let [first, second] = [first, second].map(|n| GroupSummary { n, mean: f64::NAN });
        Finding::new("share", a / (a + b), [lower_bound(a, b), 1.0 - lower_bound(b, a)], first)
            .with_second_group(second)
            .with_test("sign", log_p)
    })
}

/// Cohen's κ of two binary classifications. `cells` counts the items that are positive in both, in
/// only the first, in only the second, and in neither.
pub fn compute_cohens_kappa(cells: [u64; 4]) -> f64 {
    let [a, b, c, d] = cells.map(|count| count as f64);
    2.0 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
}
