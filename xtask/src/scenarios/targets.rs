//! The targets of the joint model.

use super::families::Family;
use super::methods::ScenarioMethod;
use crate::reproduce::score::Counts;

const MAX_FALSE_CALL_RATE: f64 = 0.1;
const MAX_FALSE_SET_RATE: f64 = 0.08;
/// With fewer calls or sets than this, a rate is judged by a one-sided binomial test.
const MIN_COUNT_FOR_RAW_RATE: u32 = 100;
const SIGNIFICANCE_LEVEL: f64 = 0.05;
const MAX_NULL_CALL_COUNT: f64 = 2.0;
/// The tolerance between the average precision from statistics and that from genotypes.
const MAX_PRECISION_DIFFERENCE: f64 = 0.005;

pub struct AccuracyTarget {
    pub description: String,
    pub is_met: bool,
}

/// Each target that applies to one family and to the methods in `results`.
pub fn evaluate_targets(
    family: Family,
    results: &[(ScenarioMethod, Counts)],
) -> Vec<AccuracyTarget> {
    use ScenarioMethod::{Cafeh, Finemap, Missing, Published, Sampler, Statistics};
    let mut targets = Vec::new();
    let mut require = |is_met, description| targets.push(AccuracyTarget { description, is_met });
    let find_counts =
        |method| results.iter().find(|result| result.0 == method).map(|result| &result.1);
    for method in [Cafeh, Sampler, Missing] {
        let (Some(counts), name) = (find_counts(method), super::format_name(&method)) else {
            continue;
        };
        let (sharing, pips) =
            (counts.sharing.count_confident_calls(), counts.pips.count_confident_calls());
        if family == Family::Null {
            let is_met = sharing.count() + pips.count() <= MAX_NULL_CALL_COUNT;
            require(is_met, format!("{name} makes at most {MAX_NULL_CALL_COUNT} calls"));
            continue;
        }
        for (kind, calls) in [("sharing", sharing), ("PIP", pips)] {
            let is_met =
                is_within_rate(calls.false_count as u32, calls.count() as u32, MAX_FALSE_CALL_RATE);
            let percent = 100.0 * MAX_FALSE_CALL_RATE;
            require(
                is_met,
                format!("{name}: at most {percent:.0}% of {kind} calls above 0.9 are false"),
            );
        }
        if method != Missing {
            let set_count = counts.set_sizes.len() as u32;
            let is_met = is_within_rate(
                set_count - counts.true_set_count as u32,
                set_count,
                MAX_FALSE_SET_RATE,
            );
            let percent = 100.0 * (1.0 - MAX_FALSE_SET_RATE);
            require(is_met, format!("{name}: coverage is at least {percent:.0}%"));
        }
    }
    let Some(default) = find_counts(Cafeh).filter(|_| family.has_two_groups()) else {
        return targets;
    };
    for (method, other) in results {
        let name = super::format_name(method);
        for (kind, scores, other) in
            [("sharing", &default.sharing, &other.sharing), ("PIP", &default.pips, &other.pips)]
        {
            let gain = scores.average_precision() - other.average_precision();
            match method {
                Published | Finemap => {
                    require(gain >= 0.0, format!("{kind} AP is at least that of {name}"))
                }
                Statistics => require(
                    gain.abs() <= MAX_PRECISION_DIFFERENCE,
                    format!("{kind} AP is the same from statistics"),
                ),
                _ => {}
            }
        }
        if *method == Published && family != Family::Linked {
            let [found, published] =
                [default, other].map(|counts| counts.sharing.count_confident_calls().true_count);
            require(
                found >= 0.85 * published,
                "85% of the published model's true sharing calls".into(),
            );
        }
    }
    targets
}

/// Whether `false_count` of `count` is compatible with a rate of at most `max_rate`.
fn is_within_rate(false_count: u32, count: u32, max_rate: f64) -> bool {
    if count >= MIN_COUNT_FOR_RAW_RATE {
        return f64::from(false_count) / f64::from(count) <= max_rate;
    }
    let (mut mass, mut upper_tail) = ((1.0 - max_rate).powf(count.into()), 1.0);
    for k in 0..false_count {
        upper_tail -= mass;
        mass *= f64::from(count - k) / f64::from(k + 1) * max_rate / (1.0 - max_rate);
    }
    upper_tail >= SIGNIFICANCE_LEVEL
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_calls_use_binomial_test_and_many_use_raw_rate() {
        // For Binomial(20, 0.1), P(X ≥ 4) = 0.133 and P(X ≥ 5) = 0.043.
        let cases =
            [(0, 0, true), (4, 20, true), (5, 20, false), (20, 200, true), (21, 200, false)];
        for (false_count, count, expected) in cases {
            assert_eq!(
                is_within_rate(false_count, count, 0.1),
                expected,
                "{false_count} / {count}"
            );
        }
    }
}
