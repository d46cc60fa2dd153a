//! Each allele's best match to transcription factor motifs.

use std::collections::BTreeMap;

use locuskit_numeric::vector::axpy;

use crate::AlleleContext;

/// The pseudocount of each base at each position.
const PSEUDOCOUNT: f32 = 0.2;
/// A site is a match whose p-value in uniformly random sequence is at most this.
const SITE_P_VALUE: f64 = 1e-4;
/// A match counts from this many bits below the score of a site, so that effects are continuous.
const MARGIN: f32 = 4.0;
/// The minimum change in bits of a motif that is made or broken.
const MIN_CHANGE: f32 = 3.0;
/// The resolution of the distribution of scores, in bins per bit.
const BINS_PER_BIT: f32 = 20.0;

/// Position weight matrices, scanned on both strands.
#[derive(Clone, Debug, Default)]
pub struct MotifSet {
    /// In ascending order of length.
    groups: Vec<MotifGroup>,
}

/// The motifs of one length, laid out so that all are scored at once.
#[derive(Clone, Debug)]
struct MotifGroup {
    names: Vec<String>,
    /// The minimum score of a site, for each motif.
    thresholds: Vec<f32>,
    /// For each position and base, the log2 odds of each motif, then of each reverse complement.
    weights: Vec<[Vec<f32>; 4]>,
}

/// A site that one allele has and the other weakens.
#[derive(Clone, Debug, PartialEq)]
pub struct MotifChange<'a> {
    /// The motif's name.
    pub name: &'a str,
    /// The score of ALT minus that of REF, in bits: positive if ALT makes the site.
    pub change: f32,
}

impl MotifSet {
    /// The set of named matrices, which have the counts of A, C, G and T at each position.
    pub fn new(motifs: impl IntoIterator<Item = (String, Vec<[f32; 4]>)>) -> Self {
        let mut by_length = BTreeMap::<usize, (Vec<String>, Vec<Vec<[f32; 4]>>)>::new();
        for (name, counts) in motifs.into_iter().filter(|(_, counts)| !counts.is_empty()) {
            let to_log_odds = |counts: &[f32; 4]| {
                let total = counts.iter().sum::<f32>() + 4.0 * PSEUDOCOUNT;
                counts.map(|count| (4.0 * (count + PSEUDOCOUNT) / total).log2())
            };
            let (names, matrices) = by_length.entry(counts.len()).or_default();
            names.push(name);
            matrices.push(counts.iter().map(to_log_odds).collect());
        }
        let groups = by_length.into_iter().map(|(length, (names, matrices))| {
            let collect_weights = |position: usize, base: usize| {
                let forward = matrices.iter().map(|matrix| matrix[position][base]);
                let reverse = matrices.iter().map(|matrix| matrix[length - 1 - position][3 - base]);
                forward.chain(reverse).collect()
            };
            MotifGroup {
                names,
                thresholds: matrices.iter().map(|matrix| compute_threshold(matrix)).collect(),
                weights: (0..length)
                    .map(|position| std::array::from_fn(|base| collect_weights(position, base)))
                    .collect(),
            }
        });
        Self { groups: groups.collect() }
    }

    /// The number of bases that a context needs on each side of an allele.
    pub fn flank(&self) -> usize {
        self.groups.last().map_or(0, |group| group.weights.len() - 1)
    }

    /// The largest change of any motif, in bits. It does not depend on the order of the alleles.
    pub fn compute_effect(&self, context: &AlleleContext) -> f32 {
        let mut largest = 0.0_f32;
        self.visit_motifs(context, |_, reference, alt| {
            largest = largest.max((alt - reference).abs())
        });
        largest
    }

    /// The motifs that ALT makes or breaks, in descending order of the change's magnitude.
    pub fn find_changes(&self, context: &AlleleContext) -> Vec<MotifChange<'_>> {
        let mut changes = Vec::new();
        self.visit_motifs(context, |name, reference, alt| {
            if reference.max(alt) >= MARGIN && (alt - reference).abs() >= MIN_CHANGE {
                changes.push(MotifChange { name, change: alt - reference });
            }
        });
        changes.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
        changes
    }

    /// Calls `visit` with each motif's name, and the excess of REF's and of ALT's best score over
    /// the threshold less [`MARGIN`], at least 0.
    fn visit_motifs<'a>(
        &'a self,
        context: &AlleleContext,
        mut visit: impl FnMut(&'a str, f32, f32),
    ) {
        for group in &self.groups {
            // Only the windows that overlap the allele are scored.
            let trimmed = self.flank() + 1 - group.weights.len();
            let [reference, alt] = [&context.reference, &context.alt]
                .map(|codes| group.find_best_scores(&codes[trimmed..codes.len() - trimmed]));
            let count = group.names.len();
            for (index, name) in group.names.iter().enumerate() {
                let floor = group.thresholds[index] - MARGIN;
                let excess = |best: &[f32]| best[index].max(best[count + index]).max(floor) - floor;
                visit(name, excess(&reference), excess(&alt));
            }
        }
    }
}

impl MotifGroup {
    /// The maximum over the windows of `codes`, for each motif and strand.
    fn find_best_scores(&self, codes: &[u8]) -> Vec<f32> {
        let mut best = vec![f32::MIN; 2 * self.names.len()];
        let mut scores = best.clone();
        for window in codes.windows(self.weights.len()) {
            scores.fill(0.0);
            for (weights, &code) in self.weights.iter().zip(window) {
                axpy(1.0, &weights[usize::from(code)], &mut scores);
            }
            for (best, &score) in best.iter_mut().zip(&scores) {
                *best = best.max(score);
            }
        }
        best
    }
}

/// The lowest score of a site, from the distribution of scores by dynamic programming. For a motif
/// too short to reach [`SITE_P_VALUE`], only the best match is a site.
fn compute_threshold(matrix: &[[f32; 4]]) -> f32 {
    // The probability of each deficit below the maximum score, in bins.
    let (mut probabilities, mut max_score) = (vec![1.0_f32], 0.0);
    for weights in matrix {
        let max = locuskit_numeric::vector::max(weights);
        let deficits = weights.map(|weight| ((max - weight) * BINS_PER_BIT).round() as usize);
        let mut next = vec![0.0; probabilities.len() + deficits.into_iter().fold(0, usize::max)];
        for deficit in deficits {
            axpy(0.25, &probabilities, &mut next[deficit..deficit + probabilities.len()]);
        }
        (probabilities, max_score) = (next, max_score + max);
    }
    let (mut tail, mut last_site) = (0.0, 0);
    for (deficit, &probability) in probabilities.iter().enumerate().filter(|(_, p)| **p > 0.0) {
        tail += f64::from(probability);
        if tail > SITE_P_VALUE {
            break;
        }
        last_site = deficit;
    }
    max_score - (last_site as f32 + 0.5) / BINS_PER_BIT
}
