//! The forest against four other programs, on one thread, on rows like the EMS's.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use locuskit_ems::evaluate::LabelledRanking;
use locuskit_forest::{Forest, ForestParams};
use ndarray::{Array2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use crate::context::{Context, run_command};
use crate::usage::measure_min_seconds;

const PACKAGES: [&str; 4] = ["scikit-learn", "scikit-learn-intelex", "lightgbm", "ydf"];
const PEERS: [&str; 4] = ["scikit-learn", "scikit-learn-intelex", "LightGBM", "YDF"];
pub(super) const FEATURE_COUNT: usize = 152;
pub(super) const FEATURE_FRACTION: f64 = 0.32;
const MIN_SAMPLES_SPLIT: usize = 8;
const TEST_ROW_COUNT: usize = 100_000;
const GENES_PER_VARIANT: usize = 20;

pub fn run(context: &Context) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let test = LabelledRows::simulate(TEST_ROW_COUNT, 0);
    // The peers would take half an hour over 100 trees at the larger size.
    for (rows, tree_count) in [(12_000, 100), (120_000, 10)] {
        let train = LabelledRows::simulate(rows, 1);
        pool.install(|| {
            compare_with_peers(context, &train, &test, tree_count)?;
            score_one_forest(context, &train, &test)
        })?;
    }
    Ok(())
}

pub(super) struct LabelledRows {
    pub x: Array2<f32>,
    labels: Vec<f32>,
}

impl LabelledRows {
    /// A distance, 100 continuous and 51 binary features, the last two kinds driven by ten latent
    /// activities. A sixth of the rows are positive: mostly nearer, and more active in three.
    pub fn simulate(n: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut rows = Self { x: Array2::zeros((n, FEATURE_COUNT)), labels: Vec::new() };
        for mut row in rows.x.outer_iter_mut() {
            let positive = rng.random_bool(1.0 / 6.0);
            let (near, active) =
                (positive && rng.random_bool(0.7), positive && rng.random_bool(0.6));
            row[0] = if near {
                10_f32.powf(rng.random_range(2.0..6.0))
            } else {
                rng.random_range(0.0..1e6)
            };
            let mut normal = || rng.sample::<f32, _>(StandardNormal);
            let activity: [f32; 10] =
                std::array::from_fn(|i| normal() + f32::from(active && i < 3));
            for j in 1..FEATURE_COUNT {
                row[j] = match j {
                    ..=100 => (1.0 + activity[j % 10].exp() * normal().abs()).log2(),
                    _ => f32::from(activity[j % 10] + normal() > 2.0),
                };
            }
            rows.labels.push(f32::from(positive));
        }
        rows
    }

    pub fn fit(&self, tree_count: usize) -> Result<Forest> {
        let params = ForestParams::default()
            .max_features(FEATURE_FRACTION)
            .min_samples_split(MIN_SAMPLES_SPLIT);
        Ok(params.n_trees(tree_count).fit(self.x.view(), &self.labels, None)?)
    }

    fn compute_auroc(&self, scores: &[f32]) -> f64 {
        let examples = scores.iter().zip(&self.labels);
        LabelledRanking::new(examples.map(|(&score, &label)| (score.into(), label == 1.0)))
            .compute_auroc()
    }
}

struct ForestTiming {
    fit: f64,
    predict: f64,
    scores: Vec<f32>,
}

fn write_floats<'a>(
    context: &Context,
    name: &str,
    values: impl IntoIterator<Item = &'a f32>,
) -> Result<()> {
    let bytes: Vec<u8> = values.into_iter().flat_map(|value| value.to_le_bytes()).collect();
    Ok(fs::write(context.temp_path(name), bytes)?)
}

fn run_peer(context: &Context, program: &str) -> Result<ForestTiming> {
    let output =
        run_command(context.create_python_command(&PACKAGES, "forest.py")?.args([program, "."]))?;
    let times: Value = serde_json::from_str(output.lines().last().unwrap_or_default())?;
    let seconds = |step: &str| times[step].as_f64().context("the peer printed no time");
    let bytes = fs::read(context.temp_path("scores.f32"))?;
    let scores = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    Ok(ForestTiming { fit: seconds("fit")?, predict: seconds("predict")?, scores })
}

/// Every program fits its own forest.
fn compare_with_peers(
    context: &Context,
    train: &LabelledRows,
    test: &LabelledRows,
    tree_count: usize,
) -> Result<()> {
    let settings = json!({ "features": FEATURE_COUNT, "trees": tree_count, "feature_fraction": FEATURE_FRACTION, "min_split": MIN_SAMPLES_SPLIT });
    fs::write(context.temp_path("settings.json"), settings.to_string())?;
    write_floats(context, "train.f32", &train.x)?;
    write_floats(context, "labels.f32", &train.labels)?;
    write_floats(context, "test.f32", &test.x)?;

    let forest = train.fit(tree_count)?;
    let locuskit = ForestTiming {
        fit: measure_min_seconds(1, || train.fit(tree_count))?,
        predict: measure_min_seconds(2, || Ok(forest.predict(test.x.view())?))?,
        scores: forest.predict(test.x.view())?,
    };
    println!(
        "{} x {FEATURE_COUNT}, {tree_count} trees in every program, {TEST_ROW_COUNT} rows predicted",
        train.labels.len()
    );
    println!(
        "{:22}{:>10}{:>8}{:>12}{:>8}{:>8}",
        "", "fit, s", "ratio", "predict, s", "ratio", "AUROC"
    );
    let print_row = |name: &str, ForestTiming { fit, predict, scores }: &ForestTiming| {
        let (fit_ratio, predict_ratio) = (fit / locuskit.fit, predict / locuskit.predict);
        let auroc = test.compute_auroc(scores);
        println!("{name:22}{fit:10.2}{fit_ratio:8.1}{predict:12.3}{predict_ratio:8.1}{auroc:8.4}");
    };
    print_row("locuskit", &locuskit);
    for peer in PEERS {
        print_row(peer, &run_peer(context, peer)?);
    }
    Ok(())
}

/// One forest of 100 trees, loaded into scikit-learn too, scores variant–gene pairs.
fn score_one_forest(context: &Context, train: &LabelledRows, test: &LabelledRows) -> Result<()> {
    let forest = train.fit(100)?;
    let variants = test.x.slice(s![..TEST_ROW_COUNT / GENES_PER_VARIANT, ..]);
    let cases: Vec<(usize, f32)> =
        (0..TEST_ROW_COUNT).map(|i| (i / GENES_PER_VARIANT, test.x[[i, 0]])).collect();
    let mut pairs = test.x.select(Axis(0), &cases.iter().map(|case| case.0).collect::<Vec<_>>());
    pairs.column_mut(0).assign(&test.x.column(0));
    write_floats(context, "test.f32", &pairs)?;
    fs::write(context.temp_path("forest.json"), serde_json::to_vec(&forest)?)?;

    let peer = run_peer(context, "same-forest")?;
    let scores = forest.predict_varying(variants, 0, &cases)?;
    let agreeing_count =
        scores.iter().zip(&peer.scores).filter(|(a, b)| (*a - *b).abs() < 1e-5).count();
    ensure!(agreeing_count == TEST_ROW_COUNT, "scikit-learn agrees on only {agreeing_count} pairs");
    let row_seconds = measure_min_seconds(2, || Ok(forest.predict(pairs.view())?))?;
    let pair_seconds = measure_min_seconds(2, || Ok(forest.predict_varying(variants, 0, &cases)?))?;
    println!(
        "One forest of 100 trees, {GENES_PER_VARIANT} pairs a variant: scikit-learn {:.3} s; \
         locuskit {row_seconds:.3} s as rows ({:.1}x), {pair_seconds:.3} s as pairs ({:.1}x)\n",
        peer.predict,
        peer.predict / row_seconds,
        peer.predict / pair_seconds,
    );
    Ok(())
}
