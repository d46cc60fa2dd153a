//! `ems evaluate`: a model's held-out scores, compared with distance alone and any other score.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locuskit_annotations::{AnnotationSources, TrackSpec, find_declared_build};
use locuskit_core_types::{Locus, Variant};
use locuskit_downstream::ems_tables::{
    DISTANCE_SCORE, EMS_SCORE, EvaluatedScore, MetricsWriter, ScoreMetrics, write_importance,
};
use locuskit_ems::evaluate::{LabelledRanking, Reliability};
use locuskit_ems::{LabelSet, Recipe, Scorer, VariantGenePair};
use locuskit_features::{Annotator, Kind};
use locuskit_io::columns::Field;
use locuskit_io::table::Table;
use locuskit_results::{FitRecord, ResultsDir};
use locuskit_runtime::RunLog;

use super::inputs::{FitInputs, LabelledFits};
use super::priors::{EmsPrior, ModelFile};
use super::tissue::{ScoredLocus, TissueFits, has_sets};
use crate::error::EmsStepError;
use crate::prior::PriorFile;
use crate::{Error, JobOutput, Result};

/// The number of sampled negatives. With the positives, they make about the paper's 100,000 pairs.
const NEGATIVE_COUNT: usize = 100_000;

/// The scores that the EMS is compared with.
struct BaselineScores {
    /// Tables of priors, which may vary by gene and study.
    priors: Vec<PriorFile>,
    /// The other annotations. Each feature is a score.
    tracks: Annotator,
}

impl BaselineScores {
    fn read(paths: &[PathBuf], log: &mut RunLog) -> Result<Self> {
        let (mut priors, mut sources) = (Vec::new(), AnnotationSources::default());
        for path in paths {
            if Table::open(path)
                .is_ok_and(|table| table.find_column(&Field::Prior.synonyms()).is_some())
            {
                priors.push(PriorFile::read(path, &[], log)?);
            } else {
                sources.tracks.push(TrackSpec { path: path.clone(), ..TrackSpec::default() });
            }
        }
        Ok(Self { priors, tracks: sources.load_annotator(log)? })
    }
}

/// Evaluates each of the model's tissues on the study of that name, and writes `metrics.tsv`,
/// `precision.tsv`, `enrichment.tsv`, `calibration.tsv`, `importance.tsv` and `categories.tsv`.
/// `baselines` are files of other scores.
pub fn evaluate(
    inputs: &FitInputs,
    model: &ModelFile,
    baselines: &[PathBuf],
    seed: u64,
    out: &Path,
) -> Result<JobOutput<Vec<ScoreMetrics>>> {
    let (out, mut log) = (ResultsDir::create(out, "ems evaluate")?, RunLog::default());
    let prior = EmsPrior::load(model, &mut log)?;
    let fits = LabelledFits::read(inputs, &prior.genes, &mut log)?;
    if let Some(build) = find_declared_build(&fits.results.catalogue) {
        prior.check_build(build)?;
    }
    let chroms = fits.results.catalogue.iter().filter(|v| v.has_position()).map(|v| &v.chrom);
    prior.check_coverage(&BTreeSet::from_iter(chroms).into_iter().cloned().collect(), &mut log)?;
    let baselines = BaselineScores::read(baselines, &mut log)?;
    let tissues = TissueFits::group(&fits, &prior.genes);
    let (mut writer, mut metrics) = (MetricsWriter::create(&out)?, Vec::new());
    for tissue in &tissues {
        let scorer = match &prior.scorers[..] {
            // A model of one tissue can be evaluated on the studies of another cohort.
            [(name, scorer)] if tissues.iter().all(|tissue| tissue.name != name) => Some(scorer),
            all => all.iter().find(|(name, _)| name == tissue.name).map(|(_, scorer)| scorer),
        };
        let Some(scorer) = scorer else { continue };
        let labels = tissue.sample_labels(NEGATIVE_COUNT, seed);
        let (scores, reliability) = evaluate_tissue(tissue, scorer, &labels, &baselines)?;
        metrics.extend(writer.write(tissue.name, &scores, &reliability)?);
    }
    if metrics.is_empty() {
        return Err(EmsStepError::NoMatchingTissue.into());
    }
    writer.finish()?;
    write_importance(&prior.scorers, &out)?;
    for table in &baselines.priors {
        table.record_coverage(&mut log, &out)?;
    }
    log.set("model", model);
    log.set("seed", seed);
    log.set("summary", &metrics);
    JobOutput::commit(metrics, log, out)
}

/// Distance, the EMS and each baseline, in that order, and the calibration of the EMS.
fn evaluate_tissue(
    tissue: &TissueFits<'_>,
    scorer: &Scorer,
    labels: &LabelSet,
    baselines: &BaselineScores,
) -> Result<(Vec<EvaluatedScore>, Reliability)> {
    let (pairs, is_positive): (Vec<_>, Vec<bool>) =
        labels.collect_sorted_pairs().into_iter().unzip();
    let variants: Vec<&Variant> = pairs.iter().map(|pair| &pair.variant).collect();
    let indexed = pairs
        .iter()
        .enumerate()
        .map(|(variant, pair)| VariantGenePair { variant, target: pair.target });
    let scores = scorer.score(&variants, &Vec::from_iter(indexed))?;

    // The published recipe predicts the label, and the default one a credible set's causal variant.
    let is_default = scorer.model().recipe() == Recipe::Default;
    let mut reliability = Reliability::default();
    for (score, &is_positive) in scores.iter().zip(&is_positive).filter(|_| !is_default) {
        let weight = if is_positive { 1.0 } else { labels.negative_weight() };
        reliability.add(score.ems, weight, f64::from(is_positive));
    }
    let summarise = |locus: ScoredLocus<'_>| {
        let mut gains = vec![locus.compute_ems_gains()];
        for table in &baselines.priors {
            let variants: Vec<Variant> = locus.variants.iter().copied().cloned().collect();
            let weights = table.get_weights(&locus.record.locus, tissue.name, &variants)?;
            gains.push(locus.compute_gains(&weights.unwrap_or_else(|| vec![1.0; variants.len()])));
        }
        Ok((gains, if is_default { locus.compute_causal_counts() } else { Vec::new() }))
    };
    // Of the EMS, and then of each table of priors.
    let mut gains = vec![Vec::new(); 1 + baselines.priors.len()];
    let is_selected = |record: &FitRecord| is_default || has_sets(record);
    tissue.score_loci(scorer, is_selected, summarise, |(locus_gains, causal_counts)| {
        for (gains, locus_gains) in gains.iter_mut().zip(locus_gains) {
            gains.extend(locus_gains);
        }
        for (ems, causal_count) in causal_counts {
            reliability.add(ems, 1.0, causal_count);
        }
    })?;

    let mut evaluated = Vec::new();
    let mut add_score = |name: &str, values: Vec<f64>, gains| {
        let ranking = LabelledRanking::new(values.into_iter().zip(is_positive.iter().copied()));
        evaluated.push(EvaluatedScore::new(name, ranking, gains));
    };
    let distances = pairs.iter().map(|pair| pair.target.distance(pair.variant.pos));
    let proximities = distances.map(|bases| bases.map_or(f64::NAN, |bases| -f64::from(bases)));
    let distance_gains = tissue.compute_distance_gains(scorer.model().folds())?;
    add_score(DISTANCE_SCORE, proximities.collect(), Some(distance_gains));
    // The calibration has flat ranges, so the ranking is that of the raw score.
    let mut gains = gains.into_iter();
    add_score(EMS_SCORE, scores.iter().map(|score| score.raw).collect(), gains.next());
    for table in &baselines.priors {
        let mut weights = Vec::new();
        for pair in &pairs {
            let locus = Locus { id: pair.gene.clone(), ..Locus::default() };
            let listed =
                table.get_weights(&locus, tissue.name, std::slice::from_ref(&pair.variant))?;
            weights.push(listed.map_or(f64::NAN, |listed| listed[0]));
        }
        add_score(&table.path.to_string_lossy(), weights, gains.next());
    }
    let values = baselines.tracks.annotate(&variants).map_err(Error::new)?;
    for (feature, column) in baselines.tracks.features().iter().zip(values.columns()) {
        let to_score =
            |&x: &f32| f64::from(if feature.kind == Kind::Allelic { x.abs() } else { x });
        add_score(&feature.name, column.iter().map(to_score).collect(), None);
    }
    Ok((evaluated, reliability))
}
