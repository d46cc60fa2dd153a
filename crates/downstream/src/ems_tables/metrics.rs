//! The tables that evaluate a model's held-out scores, and those of its features' importance.

use locuskit_ems::Scorer;
use locuskit_ems::evaluate::{Gain, LabelledRanking, Reliability};
use locuskit_features::Feature;
use locuskit_io::output::TsvWriter;
use locuskit_results::rows::{
    EmsCalibrationRow, EmsEnrichmentRow, EmsImportanceRow, EmsMetricsRow, EmsPrecisionRow,
};
use locuskit_results::{Result, ResultsDir};

/// The value of the column `score` for the baseline.
pub const DISTANCE_SCORE: &str = "distance";
/// That for the model.
pub const EMS_SCORE: &str = "ems";

/// The accuracy of one score in one study.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ScoreMetrics {
    /// The study.
    pub study: String,
    /// The score: `distance`, `ems`, or the name of another.
    pub score: String,
    /// The number of pairs with a PIP above 0.9.
    pub positives: usize,
    /// The area under the ROC curve.
    pub auroc: f64,
    /// The average precision, with the classes weighted equally.
    pub auprc: f64,
    /// Its gain, if it can serve as a prior.
    pub gain: Option<Gain>,
    /// Whether it is distance alone, which the other scores' gains are compared with.
    #[serde(skip)]
    pub is_baseline: bool,
}

/// One score of the labelled pairs, and the gain of each credible set if it can serve as a prior.
pub struct EvaluatedScore {
    name: String,
    ranking: LabelledRanking,
    gains: Option<Vec<f64>>,
}

impl EvaluatedScore {
    /// The score `name`, with the gain of each credible set if it has any.
    pub fn new(name: &str, ranking: LabelledRanking, gains: Option<Vec<f64>>) -> Self {
        Self { name: name.into(), ranking, gains }
    }
}

/// Writes `metrics.tsv`, `enrichment.tsv`, `precision.tsv` and `calibration.tsv`.
pub struct MetricsWriter {
    metrics: TsvWriter,
    enrichment: TsvWriter,
    calibration: TsvWriter,
    precision: TsvWriter,
}

impl MetricsWriter {
    /// Creates the tables in `out`.
    pub fn create(out: &ResultsDir) -> Result<Self> {
        Ok(Self {
            metrics: out.create_tsv::<EmsMetricsRow>()?,
            enrichment: out.create_tsv::<EmsEnrichmentRow>()?,
            precision: out.create_tsv::<EmsPrecisionRow>()?,
            calibration: out.create_tsv::<EmsCalibrationRow>()?,
        })
    }

    /// The first of `scores` is distance alone.
    pub fn write(
        &mut self,
        study: &str,
        scores: &[EvaluatedScore],
        reliability: &Reliability,
    ) -> Result<Vec<ScoreMetrics>> {
        let (baseline_bins, baseline_gains) =
            (scores[0].ranking.compute_percentile_bins(), scores[0].gains.as_ref());
        let mut metrics = Vec::new();
        for (index, EvaluatedScore { name, ranking, gains }) in scores.iter().enumerate() {
            let (positives, negatives) = ranking.class_counts();
            let gain = gains.as_ref().zip(baseline_gains).map(|(a, b)| Gain::new(a, b));
            let (auroc, auprc) = (ranking.compute_auroc(), ranking.compute_auprc());
            self.metrics.row(&[
                &study,
                name,
                &positives,
                &negatives,
                &auroc,
                &auprc,
                &gain.map(|gain| gain.prior.mean),
                &gain.map(|gain| gain.prior.se),
                &gain.map(|gain| gain.over_distance.mean),
                &gain.map(|gain| gain.over_distance.se),
            ])?;
            for (bin, baseline_bin) in ranking.compute_percentile_bins().iter().zip(&baseline_bins)
            {
                let (from, to) = &bin.percentiles;
                let (enrichment, se) = &bin.compute_enrichment();
                let (p, p_vs) =
                    (&bin.counts.compute_fisher_p(), &bin.compute_fisher_p_against(baseline_bin));
                let (size, hits) = (&bin.size(), &bin.counts.positives_in);
                self.enrichment
                    .row(&[&study, name, from, to, size, hits, enrichment, se, p, p_vs])?;
            }
            for (recall, precision) in ranking.compute_precision_recall_curve() {
                self.precision.row(&[&study, name, &recall, &precision])?;
            }
            let (study, score, positives) = (study.into(), name.clone(), positives as usize);
            let is_baseline = index == 0;
            metrics.push(ScoreMetrics { study, score, positives, auroc, auprc, gain, is_baseline });
        }
        for (power, decade) in reliability.iter_bins() {
            let [from, to] = [power, power + 1].map(|power| 10.0_f64.powi(power));
            let (pairs, predicted, observed) = (&decade.pairs, &decade.predicted, &decade.observed);
            self.calibration.row(&[&study, &from, &to, pairs, predicted, observed])?;
        }
        Ok(metrics)
    }

    /// Closes the tables.
    pub fn finish(self) -> Result<()> {
        for table in [self.metrics, self.enrichment, self.calibration, self.precision] {
            table.finish()?;
        }
        Ok(())
    }
}

/// Writes each feature's importance to `importance.tsv`, and each category's to `categories.tsv`.
pub fn write_importance(scorers: &[(String, Scorer)], out: &ResultsDir) -> Result<()> {
    let mut by_feature = out.create_tsv::<EmsImportanceRow>()?;
    let mut by_category = out.table("categories.tsv", "study category n_features importance")?;
    for (study, scorer) in scorers {
        let mut rows = scorer.model().compute_importance();
        for row in &rows {
            let Feature { name, category, tissue, .. } = &row.feature;
            by_feature.row(&[study, name, category, tissue, &row.fraction])?;
        }
        rows.sort_by(|a, b| a.feature.category.cmp(&b.feature.category));
        for group in rows.chunk_by(|a, b| a.feature.category == b.feature.category) {
            let total: f64 = group.iter().map(|row| row.fraction).sum();
            by_category.row(&[study, &group[0].feature.category, &group.len(), &total])?;
        }
    }
    by_feature.finish()?;
    Ok(by_category.finish()?)
}
