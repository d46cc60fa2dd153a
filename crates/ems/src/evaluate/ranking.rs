//! Ranking metrics: AUROC, AUPRC and enrichment by percentile.

use locuskit_features::Contingency;

/// The percentiles that bound the enrichment bins.
const PERCENTILE_EDGES: [f64; 8] = [0.0, 50.0, 80.0, 90.0, 95.0, 99.0, 99.9, 100.0];

/// Labelled examples sorted by a score. A NaN score ranks last.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledRanking {
    /// The numbers of positives and negatives at each distinct score, in descending order of score.
    ties: Vec<(u64, u64)>,
    positives: u64,
    negatives: u64,
}

/// The examples between two percentiles of a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PercentileBin {
    /// The lower and upper percentiles.
    pub percentiles: (f64, f64),
    /// The numbers of positives and negatives in the bin, and in total.
    pub counts: Contingency,
}

/// The step of the ROC curve at one distinct score.
#[derive(Clone, Copy, Default)]
struct RocStep {
    /// The fraction of the positives that have this score.
    recall_increase: f64,
    /// The fraction of the negatives that have this score.
    false_positive_increase: f64,
    /// The fraction of the positives with at least this score.
    recall: f64,
    /// The fraction of the negatives with at least this score.
    false_positive_rate: f64,
}

impl LabelledRanking {
    /// The ranking of examples, each a score and whether it is positive.
    pub fn new(examples: impl IntoIterator<Item = (f64, bool)>) -> Self {
        Self::from_counts(examples.into_iter().map(|(x, y)| (x, y.into(), (!y).into())))
    }

    /// The ranking of `(score, positives, negatives)` counts.
    pub fn from_counts(scores: impl IntoIterator<Item = (f64, u64, u64)>) -> Self {
        let nan_last = |score: f64| if score.is_nan() { f64::NEG_INFINITY } else { score };
        let mut scores: Vec<_> = scores.into_iter().map(|(x, p, n)| (nan_last(x), p, n)).collect();
        scores.retain(|&(_, positives, negatives)| positives + negatives > 0);
        scores.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let count = |tied: &[(f64, u64, u64)]| {
            tied.iter().fold((0, 0), |(p, n), entry| (p + entry.1, n + entry.2))
        };
        let (positives, negatives) = count(&scores);
        Self { ties: scores.chunk_by(|a, b| a.0 == b.0).map(count).collect(), positives, negatives }
    }

    /// The numbers of positives and of negatives.
    pub fn class_counts(&self) -> (u64, u64) {
        (self.positives, self.negatives)
    }

    /// The steps of the ROC curve, in descending order of score.
    fn iter_roc_steps(&self) -> impl Iterator<Item = RocStep> {
        self.ties.iter().scan(RocStep::default(), |step, &(positives, negatives)| {
            step.recall_increase = positives as f64 / self.positives as f64;
            step.false_positive_increase = negatives as f64 / self.negatives as f64;
            step.recall += step.recall_increase;
            step.false_positive_rate += step.false_positive_increase;
            Some(*step)
        })
    }

    /// The area under the ROC curve; NaN without both labels.
    pub fn compute_auroc(&self) -> f64 {
        self.sum_over_steps(|step| {
            step.false_positive_increase * (step.recall - step.recall_increase / 2.0)
        })
    }

    /// The average precision with the classes weighted equally, so that it does not depend on the
    /// number of sampled negatives and is 0.5 for an uninformative score; NaN without both labels.
    pub fn compute_auprc(&self) -> f64 {
        self.sum_over_steps(|step| {
            step.recall_increase * step.recall / (step.recall + step.false_positive_rate)
        })
    }

    /// The average precision without class weights; NaN without a positive.
    pub fn compute_average_precision(&self) -> f64 {
        let (mut true_positives, mut predicted_positives, mut sum) = (0, 0, 0.0);
        for &(positives, negatives) in &self.ties {
            (true_positives, predicted_positives) =
                (true_positives + positives, predicted_positives + positives + negatives);
            sum += positives as f64 * true_positives as f64 / predicted_positives as f64;
        }
        sum / self.positives as f64
    }

    /// `(recall, precision)` at each further percent of recall, with precision weighted as in
    /// [`compute_auprc`](Self::compute_auprc). It is empty without both labels.
    pub fn compute_precision_recall_curve(&self) -> Vec<(f64, f64)> {
        let steps =
            self.iter_roc_steps().filter(|step| step.recall_increase > 0.0 && self.negatives > 0);
        let mut points: Vec<(f64, f64)> = steps
            .map(|step| (step.recall, step.recall / (step.recall + step.false_positive_rate)))
            .collect();
        points.dedup_by_key(|point| (100.0 * point.0 + 1e-6) as u32);
        points
    }

    fn sum_over_steps(&self, area: impl Fn(RocStep) -> f64) -> f64 {
        if self.ties.is_empty() { f64::NAN } else { self.iter_roc_steps().map(area).sum() }
    }

    /// The percentile bins of the score, in ascending order. Tied examples are binned by their
    /// midrank.
    pub fn compute_percentile_bins(&self) -> Vec<PercentileBin> {
        let counts =
            Contingency { positives: self.positives, negatives: self.negatives, ..<_>::default() };
        let mut bins: Vec<PercentileBin> = PERCENTILE_EDGES
            .windows(2)
            .map(|edges| PercentileBin { percentiles: (edges[0], edges[1]), counts })
            .collect();
        let (total, mut below) = ((self.positives + self.negatives) as f64, 0.0);
        for &(positives, negatives) in self.ties.iter().rev() {
            let size = (positives + negatives) as f64;
            let percentile = 100.0 * (below + size / 2.0) / total;
            let counts =
                &mut bins[PERCENTILE_EDGES.partition_point(|&edge| edge <= percentile) - 1].counts;
            counts.positives_in += positives;
            counts.negatives_in += negatives;
            below += size;
        }
        bins
    }
}

impl PercentileBin {
    /// The number of examples in the bin.
    pub fn size(&self) -> u64 {
        self.counts.positives_in + self.counts.negatives_in
    }

    /// The fraction of positives in the bin divided by their overall fraction (Wang et al. 2021),
    /// and its standard error with the overall fraction taken as fixed.
    pub fn compute_enrichment(&self) -> (f64, f64) {
        let Contingency { positives_in, positives, negatives, .. } = self.counts;
        let overall = positives as f64 / (positives + negatives) as f64;
        let fraction = positives_in as f64 / self.size() as f64;
        (fraction / overall, (fraction * (1.0 - fraction) / self.size() as f64).sqrt() / overall)
    }

    /// The p-value of Fisher's exact test that this bin and `other`, a bin of another score, have
    /// the same fraction of positives.
    pub fn compute_fisher_p_against(&self, other: &Self) -> f64 {
        let Contingency { positives_in, negatives_in, .. } = self.counts;
        let positives = positives_in + other.counts.positives_in;
        let negatives = negatives_in + other.counts.negatives_in;
        Contingency { positives_in, positives, negatives_in, negatives }.compute_fisher_p()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auroc_equals_fraction_of_concordant_pairs() {
        let examples: Vec<(f64, bool)> =
            (0..200).map(|i| (f64::from(i * 37 % 23 + i % 3 * 4), i % 3 == 2)).collect();
        let (mut n_concordant, mut n_pairs) = (0.0, 0.0);
        for (positive, _) in examples.iter().filter(|example| example.1) {
            for (negative, _) in examples.iter().filter(|example| !example.1) {
                n_concordant +=
                    f64::from(positive > negative) + 0.5 * f64::from(positive == negative);
                n_pairs += 1.0;
            }
        }
        assert!(
            (LabelledRanking::new(examples).compute_auroc() - n_concordant / n_pairs).abs() < 1e-12
        );
        assert!(LabelledRanking::new([(1.0, true)]).compute_auroc().is_nan());
    }

    #[test]
    fn average_precision_weighs_the_classes_equally() {
        let ranking =
            LabelledRanking::new([(4.0, true), (3.0, false), (2.0, true), (f64::NAN, false)]);
        assert!((ranking.compute_auprc() - (0.5 + 0.5 * 2.0 / 3.0)).abs() < 1e-12);
        assert_eq!(ranking.compute_precision_recall_curve(), [(0.5, 1.0), (1.0, 2.0 / 3.0)]);
        assert_eq!(LabelledRanking::new((0..10).map(|i| (1.0, i == 0))).compute_auprc(), 0.5);
        assert_eq!(LabelledRanking::from_counts([(1.0, 1, 9)]).compute_average_precision(), 0.1);
    }

    #[test]
    fn score_with_zero_counts_is_ignored() {
        assert_eq!(
            LabelledRanking::from_counts([(2.0, 0, 0), (1.0, 1, 1)]).compute_percentile_bins()[1]
                .size(),
            2
        );
    }

    #[test]
    fn enrichment_is_bin_fraction_divided_by_overall_fraction() {
        let bins = LabelledRanking::new((0..1000).map(|i| (f64::from(i), i >= 950 && i % 2 == 0)))
            .compute_percentile_bins();
        assert_eq!(
            bins.iter().map(PercentileBin::size).collect::<Vec<_>>(),
            [500, 300, 100, 50, 40, 9, 1]
        );
        let (enrichment, se) = bins[4].compute_enrichment();
        assert!((enrichment - 20.0).abs() < 1e-9 && (se - 10.0_f64.sqrt()).abs() < 1e-9);
    }
}
