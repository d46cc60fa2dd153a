//! The page of the learned prior.

use serde_json::json;

use super::ems_text::{Verdict, define_feature};
use super::{SiteMap, render, to_script_json};
use crate::chart::{Chart, Panel, Series};
use crate::numbers::format_number;
use crate::table::{CellFormat, DisplayColumn, DisplayTable};

/// The maximum number of features whose importance is drawn.
const MAX_FEATURES: usize = 12;
/// The maximum number of scores that a panel compares.
const MAX_SCORES: usize = 6;
/// The values of the column `score` that have a label of their own.
const EMS_SCORE: &str = "ems";
const DISTANCE_SCORE: &str = "distance";

/// The evaluation of one study's EMS. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub struct EmsStudy {
    /// The study.
    pub name: String,
    /// The EMS and the scores that it is compared with.
    pub scores: Vec<ScoreEvaluation>,
    /// A bin for each power of ten of the EMS.
    pub calibration: Vec<CalibrationBin>,
    /// Each feature's share, the largest first.
    pub importance: Vec<(String, f64)>,
    /// The category of each of those features.
    pub categories: Vec<String>,
}

/// How well one score finds held-out causal variants.
#[derive(Clone, Debug, Default)]
pub struct ScoreEvaluation {
    /// The score's name.
    pub name: String,
    /// The number of confident pairs.
    pub positive_count: usize,
    /// The area under the ROC curve.
    pub auroc: Option<f64>,
    /// The area under the precision–recall curve.
    pub auprc: Option<f64>,
    /// Its gain as a prior, against a uniform one.
    pub gain: Option<f64>,
    /// The standard error of that gain.
    pub gain_se: Option<f64>,
    /// Its gain over distance alone.
    pub over_distance: Option<f64>,
    /// The standard error of that gain.
    pub over_distance_se: Option<f64>,
    /// Recall and precision.
    pub curve: Vec<(f64, f64)>,
    /// A bin for each range of percentiles.
    pub enrichment: Vec<EnrichmentBin>,
}

/// The variant–gene pairs whose EMS is within one power of ten.
#[derive(Clone, Copy, Debug)]
pub struct CalibrationBin {
    /// Their number.
    pub pair_count: f64,
    /// The number of causal ones that the EMS predicts.
    pub predicted: f64,
    /// The number of causal ones that fine-mapping finds.
    pub observed: f64,
}

/// The variant–gene pairs between two percentiles of a score.
#[derive(Clone, Copy, Debug)]
pub struct EnrichmentBin {
    /// The lower percentile.
    pub from_percentile: f64,
    /// The upper percentile.
    pub to_percentile: f64,
    /// The fold enrichment of confident pairs.
    pub enrichment: f64,
    /// Its standard error.
    pub se: f64,
}

impl EmsStudy {
    /// Precision and recall, calibration, enrichment and importance, as the text of an SVG file.
    pub fn draw_figure(&self) -> Option<String> {
        let panels = [
            self.create_precision_panel(),
            self.create_calibration_panel(),
            self.create_enrichment_panel(),
            self.create_importance_panel(),
        ];
        let panels: Vec<Panel> = panels.into_iter().flatten().collect();
        (!panels.is_empty()).then(|| Chart::new(panels).columns(2).panel_size(500, 320).to_svg())
    }

    /// The scores that are drawn: the EMS, which gets the first colour, and then the baselines.
    fn select_scores(&self) -> impl Iterator<Item = &ScoreEvaluation> + Clone {
        let is_ems = |score: &&ScoreEvaluation| score.name == EMS_SCORE;
        let all =
            self.scores.iter().filter(is_ems).chain(self.scores.iter().filter(move |s| !is_ems(s)));
        all.filter(|score| score.positive_count > 0).take(MAX_SCORES)
    }

    fn create_precision_panel(&self) -> Option<Panel> {
        let curves = self.select_scores().filter(|score| !score.curve.is_empty());
        curves.clone().next()?;
        let panel =
            Panel::new("Precision and recall").x("Recall").y("Precision, classes weighted equally");
        let panel = panel.x_range(0.0..1.0).level(0.5);
        Some(
            curves
                .map(|score| Series::curve(get_label(score), score.curve.clone()))
                .fold(panel, Panel::series),
        )
    }

    fn create_calibration_panel(&self) -> Option<Panel> {
        // A bin with under half a causal variant, both predicted and observed, is uninformative.
        let bins = self.calibration.iter().filter(|bin| bin.predicted.max(bin.observed) >= 0.5);
        bins.clone().next()?;
        let points =
            bins.clone().map(|bin| (bin.predicted / bin.pair_count, bin.observed / bin.pair_count));
        let errors = bins.map(|&CalibrationBin { pair_count, observed, .. }| {
            let error_factor = (1.0 / observed.max(0.25).sqrt()).exp();
            (observed / pair_count / error_factor, observed / pair_count * error_factor)
        });
        let panel =
            Panel::new("Calibration").x("Mean EMS").y("Share that is causal").log_x().log_y();
        Some(panel.diagonal().series(Series::line("EMS", points).intervals(errors)))
    }

    fn create_enrichment_panel(&self) -> Option<Panel> {
        let scores = self.select_scores().filter(|score| !score.enrichment.is_empty());
        let bins = scores.clone().next()?.enrichment.iter().map(|bin| {
            format!("{}–{}", format_number(bin.from_percentile), format_number(bin.to_percentile))
        });
        let panel = Panel::new("Enrichment")
            .x("Percentile of the score")
            .y("Fold enrichment of confident variants");
        let bars = scores.map(|score| {
            let intervals = score
                .enrichment
                .iter()
                .map(|bin| ((bin.enrichment - bin.se).max(0.0), bin.enrichment + bin.se));
            Series::bars(get_label(score), score.enrichment.iter().map(|bin| bin.enrichment))
                .intervals(intervals)
        });
        Some(bars.fold(panel.categories(bins), Panel::series))
    }

    /// The features that the model uses, with their definitions.
    fn create_feature_table(&self) -> Option<DisplayTable> {
        let columns = vec![
            DisplayColumn::new("Feature", CellFormat::Text),
            DisplayColumn::new("Category", CellFormat::Text),
            DisplayColumn::new("Importance", CellFormat::Number).hint("Its share of the model"),
            DisplayColumn::new("Definition", CellFormat::Prose),
        ];
        let used =
            self.importance.iter().zip(&self.categories).filter(|((_, share), _)| *share > 0.0);
        let rows = used.map(|((name, share), category)| {
            let definition = define_feature(name, category);
            vec![name.as_str().into(), category.as_str().into(), (*share).into(), definition.into()]
        });
        Some(DisplayTable::new(columns, rows.collect())).filter(|table| !table.is_empty())
    }

    fn create_importance_panel(&self) -> Option<Panel> {
        let top = self.importance.iter().filter(|feature| feature.1 > 0.0).take(MAX_FEATURES);
        top.clone().next()?;
        let panel = Panel::new("Importance").y("Share of the model").horizontal();
        let bars = Series::bars("", top.clone().map(|feature| feature.1));
        Some(panel.categories(top.map(|feature| &feature.0)).series(bars))
    }
}

fn get_label(score: &ScoreEvaluation) -> &str {
    match &*score.name {
        EMS_SCORE => "EMS",
        DISTANCE_SCORE => "Distance alone",
        other => other,
    }
}

/// The text of `ems.html`.
pub fn render_ems_page(studies: &[EmsStudy], site: SiteMap) -> String {
    let columns = vec![
        DisplayColumn::new("Study", CellFormat::Text),
        DisplayColumn::new("Score", CellFormat::Text),
        DisplayColumn::new("Confident pairs", CellFormat::Count)
            .hint("Variant–gene pairs with a PIP above 0.9"),
        DisplayColumn::new("AUROC", CellFormat::Number),
        DisplayColumn::new("AUPRC", CellFormat::Number)
            .hint("With the classes weighted equally, so that 0.5 is chance"),
        DisplayColumn::new("Gain", CellFormat::Number)
            .hint("The mean log Bayes factor against a uniform prior"),
        DisplayColumn::new("Gain over distance", CellFormat::Number),
        DisplayColumn::new("SE of gain over distance", CellFormat::Number),
    ];
    let rows = studies.iter().flat_map(|study| {
        study.scores.iter().map(|score| {
            let first =
                [study.name.as_str().into(), get_label(score).into(), score.positive_count.into()];
            let over_distance = [score.over_distance, score.over_distance_se]
                .map(|value| value.filter(|_| score.name != DISTANCE_SCORE));
            let values = [score.auroc, score.auprc, score.gain].into_iter().chain(over_distance);
            first.into_iter().chain(values.map(Into::into)).collect()
        })
    });
    let table = DisplayTable::new(columns, rows.collect());
    let section = |study: &EmsStudy| {
        let positive_count = study.scores.first().map(|score| score.positive_count);
        let ems = study.scores.iter().find(|score| score.name == EMS_SCORE);
        let verdict = Verdict::new(
            ems.and_then(|ems| ems.gain.zip(ems.gain_se)),
            ems.and_then(|ems| ems.over_distance.zip(ems.over_distance_se)),
        );
        json!({
            "name": study.name,
            "verdict": verdict,
            "figure": study.draw_figure(),
            "positives": positive_count,
            "features": study.create_feature_table().as_ref().map(to_script_json),
        })
    };
    let context = json!({
        "site": site,
        "table": (!table.is_empty()).then(|| to_script_json(&table)),
        "studies": studies.iter().map(section).collect::<Vec<_>>(),
    });
    render("ems.html", context)
}
