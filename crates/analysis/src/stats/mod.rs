//! Statistical tests. Each is two-sided, and returns `None` if it is undefined for the data.

mod adjust;
mod counts;
mod distributions;
mod finding;
mod genetics;
mod means;
mod ranks;
mod regression;

pub use adjust::{adjust_benjamini_hochberg, adjust_bonferroni};
pub use counts::{Counts, compute_cohens_kappa, run_sign_test};
pub use finding::{Finding, GroupSummary};
pub use genetics::{compute_ld_score, run_interaction_test};
pub use means::Moments;
pub use ranks::{
    assign_quantile_groups, run_clustered_wilcoxon_test, run_spearman_test, run_wilcoxon_test,
};
pub use regression::{Regression, RegressionFit};
