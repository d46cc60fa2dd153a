//! The EMS as a classifier against distance alone, and its feature importance.

use anyhow::{Context as _, Result};
use locuskit_io::output::{Cell, Record};
use locuskit_report::chart::{Chart, Panel, Series};

use super::super::claims::Claim;
use super::{Chain, RECIPES, list_distinct_values};

/// Each score's name here, the recipe whose evaluation holds it, and its name there.
const SCORES: [(&str, &str, &str); 3] = [
    ("default", "default", "ems"),
    ("published", "published", "ems"),
    ("distance", "default", "distance"),
];
const TOP_FEATURE_COUNT: usize = 10;

pub fn evaluate(chain: &Chain<'_>) -> Result<Vec<Claim>> {
    let combine_scores = |table: &str, columns: &str| {
        let rows = SCORES.map(|(name, recipe, score)| {
            let mut rows = chain.read_study_rows(&format!("{recipe}-evaluation/{table}.tsv"))?;
            rows.retain(|row| row["score"] == score);
            Ok((name, rows))
        });
        write_combined_table(chain, table, "score", columns, rows)
    };
    let combine_recipes = |table: &str, columns: &str| {
        let rows = RECIPES
            .map(|recipe| Ok((recipe, chain.read_study_rows(&format!("{recipe}/{table}.tsv"))?)));
        write_combined_table(chain, table, "recipe", columns, rows)
    };
    let metrics = combine_scores(
        "metrics",
        "n_positives n_negatives auroc auprc gain gain_se over_distance over_distance_se",
    )?;
    let bins = combine_scores(
        "enrichment",
        "from_percentile to_percentile n_pairs n_positives enrichment se p p_vs_distance",
    )?;
    let categories = combine_recipes("categories", "category n_features importance")?;
    let features = combine_recipes("importance", "feature category importance")?;
    chain.experiment.write_chart(
        "enrichment",
        Chart::new([create_enrichment_panel(&bins)]).panel_size(560, 320),
    )?;
    let importance = |(recipe, rows): &NamedRows, column| {
        let mut rows: Vec<&Record> = rows.iter().collect();
        rows.sort_by(|a, b| b.number("importance").total_cmp(&a.number("importance")));
        rows.truncate(TOP_FEATURE_COUNT);
        let panel =
            Panel::new(format!("The {recipe} recipe")).y("Share of importance").horizontal();
        let bars = Series::bars("", rows.iter().map(|row| row.number("importance")));
        panel.categories(rows.iter().map(|row| row[column].as_str())).series(bars)
    };
    let panels = categories.iter().map(|rows| importance(rows, "category"));
    let panels = panels.chain(features.iter().map(|rows| importance(rows, "feature")));
    chain.experiment.write_chart("importance", Chart::new(panels).panel_size(400, 290))?;

    let row = |score: usize| metrics[score].1.first().context("the evaluation has no such score");
    let [default, published, distance] = [row(0)?, row(1)?, row(2)?];
    println!("{} positives", default["n_positives"]);
    for ((name, ..), row) in SCORES.iter().zip([default, published, distance]) {
        let [auroc, auprc, gain] = ["auroc", "auprc", "gain"].map(|column| row.number(column));
        println!("{name:10} AUROC {auroc:.3}, AUPRC {auprc:.3}, gain {gain:.3}");
    }
    let compare_gain = |text, baseline: &Record| {
        Claim::require_greater(text, default.number("gain"), baseline.number("gain"))
    };
    Ok(vec![
        compare_gain("the default recipe gains more than distance alone", distance),
        compare_gain("it gains more than the published recipe", published),
    ])
}

type NamedRows = (&'static str, Vec<Record>);

/// Writes the rows of several tables as one, each after its name.
fn write_combined_table(
    chain: &Chain<'_>,
    table: &str,
    key: &str,
    columns: &str,
    named: impl IntoIterator<Item = Result<NamedRows>>,
) -> Result<Vec<NamedRows>> {
    let named: Vec<NamedRows> = named.into_iter().collect::<Result<_>>()?;
    let mut table = chain.experiment.create_table(table, &format!("{key} {columns}"))?;
    for (name, row) in named.iter().flat_map(|(name, rows)| rows.iter().map(move |row| (name, row)))
    {
        let cells = columns.split(' ').map(|column| &row[column] as &dyn Cell);
        table.row(&Vec::from_iter([name as &dyn Cell].into_iter().chain(cells)))?;
    }
    table.finish()?;
    Ok(named)
}

fn create_enrichment_panel(bins: &[NamedRows]) -> Panel {
    let starts = list_distinct_values(&bins[0].1, "from_percentile");
    let panel = Panel::new("Putative causal pairs, by score").x("From percentile").y("Enrichment");
    bins.iter().fold(panel.categories(starts.clone()).log_y().level(1.0), |panel, (name, rows)| {
        let column = |column| {
            starts.iter().map(move |start| {
                let row = rows.iter().find(|row| row["from_percentile"] == *start);
                row.map_or(f64::NAN, |row| row.number(column))
            })
        };
        panel.series(
            Series::points(*name, (0..).map(f64::from).zip(column("enrichment")))
                .errors(column("se")),
        )
    })
}
