//! The result of a test.

use super::distributions::{compute_t_critical_value, log_t_tail};

/// An effect size with its 95% confidence interval and, optionally, a p-value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// The test's name; `None` for an estimate without a test.
    pub test: Option<&'static str>,
    /// The name of the estimated quantity, such as `odds_ratio`.
    pub measure: &'static str,
    /// The effect size.
    pub estimate: f64,
    /// The interval's lower bound; NaN if there is no interval.
    pub lower: f64,
    /// The interval's upper bound.
    pub upper: f64,
    /// The one or two groups of observations that the estimate uses.
    pub groups: [Option<GroupSummary>; 2],
    /// The natural log of the p-value; NaN without a test.
    pub log_p: f64,
    /// For clustered counts, `log_p` without the correction for clustering; otherwise NaN.
    pub log_p_unclustered: f64,
}

/// The size and mean of a group of observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupSummary {
    /// The number of observations.
    pub n: u64,
    /// Their mean, or their proportion of successes; NaN if neither applies.
    pub mean: f64,
}

impl Finding {
    pub(super) fn new(
        measure: &'static str,
        estimate: f64,
        [lower, upper]: [f64; 2],
        first: GroupSummary,
    ) -> Self {
        Self {
            test: None,
            measure,
            estimate,
            lower,
            upper,
            groups: [Some(first), None],
            log_p: f64::NAN,
            log_p_unclustered: f64::NAN,
        }
    }

    pub(super) fn with_second_group(self, second: GroupSummary) -> Self {
        Self { groups: [self.groups[0], Some(second)], ..self }
    }

    pub(super) fn with_test(self, test: &'static str, log_p: f64) -> Self {
        Self { test: Some(test), log_p, ..self }
    }

    /// The t interval and test of `estimate`, with standard error `se` and `degrees` degrees of
    /// freedom.
    pub(super) fn from_t_test(
        test: &'static str,
        measure: &'static str,
        estimate: f64,
        se: f64,
        degrees: f64,
        first: GroupSummary,
    ) -> Option<Self> {
        (se > 0.0 && degrees > 0.0 && (se + estimate).is_finite()).then(|| {
            let margin = se * compute_t_critical_value(degrees);
            Self::new(measure, estimate, [estimate - margin, estimate + margin], first)
                .with_test(test, log_t_tail(estimate / se, degrees))
        })
    }
}
