//! The held-out scores that training writes, and the counts that evaluate them.
//!
//! Training scores only the loci that have a credible set. Those contain nearly every positive, so
//! they suffice for ranking. For calibration, the other loci are assumed to have the same
//! distribution of scores.

use std::ops::Range;

use locuskit_core_types::Variant;
use locuskit_downstream::ems_tables::{
    DISTANCE_SCORE, EMS_SCORE, EvaluatedScore, ExplanationWriter, MetricsWriter, PairExplanation,
};
use locuskit_ems::evaluate::{LabelledRanking, Reliability};
use locuskit_ems::{LabelSet, Recipe, Scorer};
use locuskit_io::output::Column;
use locuskit_results::rows::EmsScoresRow;
use locuskit_results::{ResultsDir, variant_columns};
use locuskit_runtime::Fingerprint;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::priors::EmsPrior;
use super::tissue::{ScoredLocus, has_sets};
use super::{is_fitted_qtl, round_score};
use crate::Result;
use crate::fits::FitSource;

/// Scores that differ only in this many low bits, or by about 2%, share a bin.
const IGNORED_BITS: u32 = 18;

/// A variant is explained if its PIP under the prior is at least this.
const MIN_EXPLAINED_PIP: f64 = 0.1;

/// The numbers of positives and of negatives in each bin of a score.
type LabelHistogram = FxHashMap<i32, [u64; 2]>;

/// One study's counts at some loci.
#[derive(Clone, Default, Serialize, Deserialize)]
struct HeldOutCounts {
    /// Of proximity to the TSS, and of the EMS.
    histograms: [LabelHistogram; 2],
    reliability: Reliability,
    /// The pairs that were fine-mapped, scored or not.
    pair_count: u64,
}

/// Each credible set's held-out gain.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SetGains {
    pub ems: Vec<f64>,
    pub distance: Vec<f64>,
}

/// One study at a locus that has a credible set.
#[derive(Serialize, Deserialize)]
struct LocusScores {
    locus: String,
    /// The study's index in the model.
    tissue: usize,
    tested: Vec<Range<u32>>,
    /// Each variant's `ems` and `ems_normalized`.
    scores: Vec<[f32; 2]>,
    gains: SetGains,
    /// Of the likeliest variants.
    explanations: Vec<PairExplanation>,
}

/// The journal entry of one locus.
#[derive(Default, Serialize, Deserialize)]
struct HeldOutEntry {
    scores: Vec<LocusScores>,
    /// Each study's index in the model, and its counts.
    counts: Vec<(usize, HeldOutCounts)>,
}

/// A bin index that increases with `value`, which must not be negative.
fn find_bin(value: f32) -> i32 {
    (value.to_bits() >> IGNORED_BITS) as i32
}

impl HeldOutCounts {
    /// Counts the pairs of a scored locus, and returns the indices of the
    /// variants to explain: the likeliest one, and any above [`MIN_EXPLAINED_PIP`].
    fn add_locus(&mut self, locus: &ScoredLocus<'_>, recipe: Recipe) -> Vec<usize> {
        let (pips, causal_counts) = (&locus.pips, locus.compute_causal_counts());
        let min_pip =
            causal_counts.iter().map(|pair| pair.1).fold(0.0, f64::max).min(MIN_EXPLAINED_PIP);
        let mut likeliest =
            Vec::from_iter((0..pips.len()).filter(|&j| causal_counts[j].1 >= min_pip));
        likeliest.sort_by(|&a, &b| causal_counts[b].1.total_cmp(&causal_counts[a].1));
        for (j, (ems, causal_count)) in causal_counts.into_iter().enumerate() {
            let is_positive = pips[j] > LabelSet::POSITIVE_PIP;
            let observed =
                if recipe == Recipe::Default { causal_count } else { is_positive.into() };
            self.reliability.add(ems, 1.0, observed);
            if is_positive || pips[j] < LabelSet::NEGATIVE_PIP {
                let (distance, raw) =
                    (locus.target.distance(locus.variants[j].pos), locus.scores[j].raw);
                let proximity_bin = distance.map_or(i32::MIN, |bases| -find_bin(bases as f32));
                let bins = [proximity_bin, find_bin((raw / (1.0 - raw)) as f32)];
                for (histogram, bin) in self.histograms.iter_mut().zip(bins) {
                    histogram.entry(bin).or_default()[usize::from(!is_positive)] += 1;
                }
            }
        }
        likeliest
    }

    fn merge(&mut self, other: Self) {
        for (histogram, other) in self.histograms.iter_mut().zip(other.histograms) {
            for (bin, [positives, negatives]) in other {
                let counts = histogram.entry(bin).or_default();
                *counts = [counts[0] + positives, counts[1] + negatives];
            }
        }
        self.reliability.merge(&other.reliability);
        self.pair_count += other.pair_count;
    }

    fn write(mut self, study: &str, gains: &SetGains, writer: &mut MetricsWriter) -> Result<()> {
        self.reliability.extrapolate(self.pair_count as f64);
        let [distance, ems] = self.histograms.map(|histogram| {
            LabelledRanking::from_counts(
                histogram.into_iter().map(|(bin, [p, n])| (bin.into(), p, n)),
            )
        });
        let scores = [
            EvaluatedScore::new(DISTANCE_SCORE, distance, Some(gains.distance.clone())),
            EvaluatedScore::new(EMS_SCORE, ems, Some(gains.ems.clone())),
        ];
        writer.write(study, &scores, &self.reliability)?;
        Ok(())
    }
}

/// Writes the scores of the loci that have a credible set and the tables that evaluate them, and
/// returns each study's gains. `baselines` has each study's model of distance alone.
pub(super) fn write_scores(
    prior: &EmsPrior,
    baselines: &[Scorer],
    fits: &impl FitSource,
    fingerprint: Fingerprint,
    out: &ResultsDir,
) -> Result<Vec<SetGains>> {
    let mut writer = out.create_parquet::<EmsScoresRow>()?;
    let mut explanation_writer = ExplanationWriter::create(out)?;
    let score_locus = |catalogue: &[Variant], number| {
        let mut entry = HeldOutEntry::default();
        for record in fits.read_records(number)?.iter().filter(|record| is_fitted_qtl(record)) {
            let tissue = prior.scorers.iter().position(|(name, _)| *name == record.study);
            let Some(tissue) = tissue else { continue };
            let pair_count = record.n_variants() as u64;
            let mut counts = HeldOutCounts { pair_count, ..HeldOutCounts::default() };
            if has_sets(record) {
                let (_, scorer) = &prior.scorers[tissue];
                let scored = ScoredLocus::new(record, catalogue, &prior.genes, scorer)?;
                let likeliest = counts.add_locus(&scored, scorer.model().recipe());
                let explain = |&j: &usize| {
                    PairExplanation::new(scorer, &prior.motifs, scored.target, scored.variants[j])
                };
                let baseline = baselines[tissue].score_locus(scored.target, &scored.variants)?;
                let baseline = Vec::from_iter(baseline.iter().map(|score| score.normalized));
                let (ems, distance) = (scored.compute_ems_gains(), scored.compute_gains(&baseline));
                entry.scores.push(LocusScores {
                    locus: record.locus.id.clone(),
                    tissue,
                    tested: record.tested.clone(),
                    scores: scored
                        .scores
                        .iter()
                        .map(|s| [s.ems, s.normalized].map(round_score))
                        .collect(),
                    gains: SetGains { ems, distance },
                    explanations: likeliest.iter().map(explain).collect::<Result<_, _>>()?,
                });
            }
            entry.counts.push((tissue, counts));
        }
        Ok(entry)
    };
    let mut study_counts = vec![HeldOutCounts::default(); baselines.len()];
    let mut study_gains = vec![SetGains::default(); baselines.len()];
    let journal = out.journal("ems-scores", fingerprint)?;
    fits.map_loci("Scoring", &journal, score_locus, |catalogue, _, entry| {
        for (tissue, counts) in entry.counts {
            study_counts[tissue].merge(counts);
        }
        for LocusScores { locus, tissue, tested, scores, gains, explanations } in entry.scores {
            study_gains[tissue].ems.extend(gains.ems);
            study_gains[tissue].distance.extend(gains.distance);
            let (study, _) = &prior.scorers[tissue];
            for explanation in &explanations {
                explanation_writer.write(&locus, study, explanation)?;
            }
            let names = [&locus, study].map(|name| Column::repeated(name, scores.len()));
            let variants = Vec::from_iter(tested.into_iter().flatten().map(|j| &catalogue[j]));
            let values = [0, 1].map(|k| Column::singles(scores.iter().map(|score| score[k])));
            writer.write(
                names.into_iter().chain(variant_columns(variants.into_iter())).chain(values),
            )?;
        }
        Ok(())
    })?;
    writer.finish()?;
    explanation_writer.finish()?;
    let mut metrics = MetricsWriter::create(out)?;
    for (tissue, counts) in study_counts.into_iter().enumerate() {
        counts.write(&prior.scorers[tissue].0, &study_gains[tissue], &mut metrics)?;
    }
    metrics.finish()?;
    Ok(study_gains)
}
