//! The figures of the CAFEH simulations.

use anyhow::Result;
use locuskit_report::chart::{Chart, Panel, Series};

use super::ExperimentContext;
use super::methods::Method;
use super::results::{CALIBRATION_EDGES, ExperimentResults, PIPS, SHARING, ScoreKind};
use super::score::{Counts, CurvePoint, ScoreHistogram};

/// A calibration bin with fewer cases than this is not drawn.
const MIN_BIN_COUNT: f64 = 10.0;

pub fn get_factor_label(factor: &str) -> &str {
    match factor {
        "causal" => "Causal variants",
        "explained" => "Variance explained",
        "traits" => "Traits",
        "r2" => "r² between the groups' variants",
        "ld_quintile" => "Quintile of LD score",
        "people" => "Second study",
        other => other,
    }
}

/// The methods that give this kind of score, each with its counts. The fixed-prior fit is omitted
/// for legibility.
fn list_scored_methods(
    (_, scores): ScoreKind,
    results: &ExperimentResults,
) -> Vec<(Method, Counts)> {
    let methods = results.methods.iter().filter(|&&method| method != Method::FixedPriors);
    let all_counts = methods.map(|&method| (method, results.sum_counts(method, &[])));
    all_counts.filter(|(_, counts)| !scores(counts).is_empty()).collect()
}

/// `sharing.svg` and `pip.svg`: each method over all thresholds.
pub fn write_curves(experiment: &ExperimentContext<'_>, results: &ExperimentResults) -> Result<()> {
    for (kind, title) in [(SHARING, "Colocalization"), (PIPS, "Fine-mapping")] {
        let all_counts = list_scored_methods(kind, results);
        let add_method_series = |panel: Panel, series: &dyn Fn(&str, &ScoreHistogram) -> Series| {
            let all =
                all_counts.iter().map(|(method, counts)| series(method.name(), kind.1(counts)));
            all.fold(panel, Panel::series)
        };
        let curve = |panel: Panel, get_coordinates: fn(&CurvePoint) -> (f64, f64)| {
            add_method_series(panel, &|name, scores| {
                Series::curve(name, scores.curve().map(|point| get_coordinates(&point)))
            })
        };
        let discoveries =
            Panel::new("False discoveries against power").x("False discovery rate").y("Power");
        let roc = Panel::new("ROC").x("False positive rate").y("True positive rate");
        let calibration =
            Panel::new("Calibration").x("Mean score").y("Fraction that is true").diagonal();
        let panels = [
            curve(discoveries.x_range(0.0..0.3), |p| {
                (
                    p.false_discovery_rate,
                    if p.false_discovery_rate < 0.3 { p.power } else { f64::NAN },
                )
            }),
            curve(Panel::new("Precision and recall").x("Recall").y("Precision"), |p| {
                (p.power, 1.0 - p.false_discovery_rate)
            }),
            curve(if kind.0 == PIPS.0 { roc.log_x() } else { roc }, |p| {
                (p.false_positive_rate, p.power)
            }),
            add_method_series(calibration, &|name, scores| {
                let bins = CALIBRATION_EDGES
                    .windows(2)
                    .map(|edges| scores.count_calls_between(edges[0], edges[1]));
                let bins = bins.filter(|calls| calls.count() >= MIN_BIN_COUNT);
                Series::line(
                    name,
                    bins.map(|c| (c.score_sum / c.count(), c.true_count / c.count())),
                )
            }),
        ];
        experiment.write_chart(kind.0, Chart::new(panels).title(title))?;
    }
    Ok(())
}

/// `by_FACTOR.svg`: accuracy and credible sets at each level.
pub fn write_factor_charts(
    experiment: &ExperimentContext<'_>,
    results: &ExperimentResults,
) -> Result<()> {
    type Measure = (&'static str, ScoreKind, fn(&Counts) -> f64);
    let measures: [Measure; 6] = [
        ("Sharing: average precision", SHARING, |counts| counts.sharing.average_precision()),
        ("Sharing above 0.9: false discovery rate", SHARING, |counts| {
            counts.sharing.count_confident_calls().false_discovery_rate()
        }),
        ("PIPs: average precision", PIPS, |counts| counts.pips.average_precision()),
        ("Sets that hold a causal variant", PIPS, Counts::coverage),
        ("Causal variants in a set", PIPS, Counts::set_power),
        ("Median size of a set", PIPS, Counts::median_size),
    ];
    for factor in &results.factors {
        let levels = results.list_levels(factor);
        let panel = |(title, kind, measure): Measure| {
            let series = |(method, _): (Method, Counts)| {
                let values = levels
                    .iter()
                    .map(|level| measure(&results.sum_counts(method, &[(factor, level)])));
                Series::line(method.name(), (0..).map(f64::from).zip(values))
            };
            let panel = Panel::new(title).x(get_factor_label(factor)).categories(levels.clone());
            list_scored_methods(kind, results).into_iter().map(series).fold(panel, Panel::series)
        };
        experiment.write_chart(&format!("by_{factor}"), Chart::new(measures.map(panel)))?;
    }
    Ok(())
}
