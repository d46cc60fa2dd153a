//! What the CAFEH paper and this project claim of each simulation, and whether it holds.

use super::methods::Method::{self, *};
use super::results::{ExperimentResults, PIPS, SHARING, ScoreKind};
use super::score::Counts;

pub struct Claim {
    pub text: String,
    pub holds: bool,
    pub measured: String,
}

impl Claim {
    /// It fails if either number is NaN.
    pub fn require_greater(text: impl Into<String>, first: f64, second: f64) -> Self {
        let [a, b] = [first, second].map(|x| (x * 1e3).round() / 1e3);
        Self { text: text.into(), holds: first > second, measured: format!("{a} against {b}") }
    }

    /// That at most `max_fraction` of the cases are false. It fails if that would be exceeded by
    /// two standard errors, or if there are no cases.
    pub fn require_at_most(
        text: impl Into<String>,
        false_count: f64,
        case_count: f64,
        max_fraction: f64,
    ) -> Self {
        let limit = max_fraction * case_count
            + 2.0 * (case_count * max_fraction * (1.0 - max_fraction)).sqrt();
        let holds = case_count > 0.0 && false_count <= limit;
        Self { text: text.into(), holds, measured: format!("{false_count} of {case_count}") }
    }
}

fn compare_average_precision(
    results: &ExperimentResults,
    (kind, scores): ScoreKind,
    method: Method,
    baselines: &[Method],
) -> Claim {
    let precision = |method| scores(&results.sum_counts(method, &[])).average_precision();
    let names: Vec<&str> = baselines.iter().map(|baseline| baseline.name()).collect();
    let text = format!("{} has a higher {kind} AP than {}", method.name(), names.join(", "));
    let best = baselines.iter().map(|&baseline| precision(baseline)).fold(0.0, f64::max);
    Claim::require_greater(text, precision(method), best)
}

/// The paper compares colocalization by power at a fixed false discovery rate.
fn compare_sharing_power(results: &ExperimentResults, baseline: Method) -> Claim {
    let power = |method| results.sum_counts(method, &[]).sharing.compute_power_at(0.05);
    let text = format!("at 5% false calls, CAFEH-G finds more sharing than {}", baseline.name());
    Claim::require_greater(text, power(CafehG), power(baseline))
}

/// The default model's probabilities and sets are calibrated.
fn evaluate_calibration(results: &ExperimentResults) -> Vec<Claim> {
    let default_counts = results.sum_counts(Default, &[]);
    let calls = |(kind, scores): ScoreKind| {
        let calls = scores(&default_counts).count_confident_calls();
        let text = format!("at most 10% of Default's {kind} calls above 0.9 are false");
        Claim::require_at_most(text, calls.false_count, calls.count(), 0.1)
    };
    let (sets, true_set_count) =
        (default_counts.set_sizes.len() as f64, default_counts.true_set_count as f64);
    let text = "at most 5% of Default's sets hold no causal variant";
    vec![
        calls(SHARING),
        calls(PIPS),
        Claim::require_at_most(text, sets - true_set_count, sets, 0.05),
    ]
}

pub fn evaluate_main(results: &ExperimentResults) -> Vec<Claim> {
    let [cafeh, susie] = [CafehG, Susie].map(|method| results.sum_counts(method, &[]));
    let mut claims = vec![
        compare_sharing_power(results, Coloc),
        compare_average_precision(results, PIPS, CafehG, &[Susie, SusieSs, Finemap, Caviar]),
        compare_average_precision(results, PIPS, CafehS, &[Susie, SusieSs, Finemap, Caviar]),
        Claim::require_greater(
            "CAFEH-G's sets hold more causal variants than SuSiE's",
            cafeh.set_power(),
            susie.set_power(),
        ),
        compare_average_precision(
            results,
            SHARING,
            Default,
            &[CafehG, CafehS, Susie, Ecaviar, Coloc],
        ),
        compare_average_precision(results, PIPS, Default, &[CafehG, CafehS, Susie]),
    ];
    claims.extend(evaluate_calibration(results));
    claims
}

pub fn evaluate_heterogeneity(results: &ExperimentResults) -> Vec<Claim> {
    let mut claims = vec![
        compare_sharing_power(results, Coloc),
        compare_sharing_power(results, Ecaviar),
        compare_average_precision(results, PIPS, Default, &[Susie, Finemap, Caviar]),
    ];
    claims.extend(evaluate_calibration(results));
    claims
}

pub fn evaluate_traits(results: &ExperimentResults) -> Vec<Claim> {
    let compare_trait_counts = |method: Method| {
        let precision =
            |traits| results.sum_counts(method, &[("traits", traits)]).pips.average_precision();
        let text = format!("{}'s PIP AP is higher with 16 traits than with 4", method.name());
        Claim::require_greater(text, precision("16"), precision("4"))
    };
    let mut claims = vec![
        compare_trait_counts(CafehG),
        compare_trait_counts(Default),
        compare_average_precision(results, SHARING, Default, &[CafehG, Susie]),
    ];
    claims.extend(evaluate_calibration(results));
    claims
}

pub fn evaluate_linked(results: &ExperimentResults) -> Vec<Claim> {
    let count_false_calls = |method, band| {
        results.sum_counts(method, &[("r2", band)]).sharing.count_confident_calls().false_count
    };
    let (low, high) = ("0–0.5", "0.7–0.9");
    let mut claims = vec![
        Claim::require_greater(
            "CAFEH-G calls more false sharing above r² 0.7 than below 0.5",
            count_false_calls(CafehG, high),
            count_false_calls(CafehG, low),
        ),
        Claim::require_greater(
            "above r² 0.7 it calls more than Default",
            count_false_calls(CafehG, high),
            count_false_calls(Default, high),
        ),
    ];
    claims.extend(evaluate_calibration(results));
    claims
}

pub fn evaluate_coloc(results: &ExperimentResults) -> Vec<Claim> {
    let power = |counts: Counts| {
        counts.sharing.count_calls_between(0.5, 1.0).true_count
            / counts.sharing.count_all_calls().true_count
    };
    let get_power_with = |causal| power(results.sum_counts(Coloc, &[("causal", causal)]));
    let mut claims = vec![
        Claim::require_greater(
            "COLOC finds more sharing with one causal variant than with five",
            get_power_with("1"),
            get_power_with("5"),
        ),
        compare_average_precision(results, SHARING, Default, &[Coloc, Susie]),
    ];
    claims.extend(evaluate_calibration(results));
    claims
}

#[cfg(test)]
mod tests {
    use super::Claim;

    #[test]
    fn claim_fails_on_nan_no_cases_or_excess_errors() {
        assert!(
            !Claim::require_greater("", f64::NAN, 0.0).holds
                && !Claim::require_at_most("", 0.0, 0.0, 0.1).holds
        );
        assert!(
            Claim::require_at_most("", 15.0, 100.0, 0.1).holds
                && !Claim::require_at_most("", 17.0, 100.0, 0.1).holds
        );
    }
}
