//! A method's estimates scored against the truth, and against another method's.

use super::locus::{ScenarioLocus, ScoredStudies};
use super::methods::LocusEstimates;
use crate::reproduce::score::{Counts, ScoreHistogram};

pub const TABLE_HEADER: &str = "\
AP is average precision. Calls are false / all, with the expected false count in brackets.

| Family | Method | Sharing AP | Sharing > 0.9 | Sharing 0.5–0.9 | PIP AP | PIP > 0.9 | PIP 0.5–0.9 \
| Sets | Coverage | Power | Median size |
|---|---|---|---|---|---|---|---|---|---|---|---|";

/// Two methods' probabilities are compared where either exceeds this, and must be within it.
const AGREEMENT_THRESHOLD: f64 = 0.1;

pub fn count_locus(locus: &ScenarioLocus, estimates: &LocusEstimates) -> Counts {
    let mut counts = Counts { locus_count: 1, ..Counts::default() };
    let scores_all = locus.scored == ScoredStudies::All;
    for (a, study) in locus.studies.iter().enumerate() {
        if scores_all || study.is_gwas() {
            let sets = Vec::from_iter(estimates.sets[a].values());
            counts.add_study(&estimates.pips[a], &sets, &study.causal);
        }
        for (b, other) in locus.studies.iter().enumerate().skip(a + 1) {
            if scores_all || study.is_gwas() != other.is_gwas() {
                let is_shared = study.causal.iter().any(|variant| other.causal.contains(variant));
                counts.sharing.add(estimates.sharing[a][b], is_shared);
            }
        }
    }
    counts
}

pub fn sum_counts<'a>(loci: impl IntoIterator<Item = &'a Counts>) -> Counts {
    let mut sum = Counts::default();
    for counts in loci {
        sum.merge(counts);
    }
    sum
}

/// A row under [`TABLE_HEADER`].
pub fn format_row(family: &str, method: &str, counts: &Counts) -> String {
    let format_scores = |scores: &ScoreHistogram| {
        let [high, moderate] =
            [scores.count_confident_calls(), scores.count_calls_between(0.5, 0.9)].map(|calls| {
                let expected = calls.count() - calls.score_sum;
                format!("{} / {} ({expected:.1})", calls.false_count, calls.count())
            });
        format!("{:.3} | {high} | {moderate}", scores.average_precision())
    };
    let cells = format!(
        "{} | {} | {} | {:.3} | {:.3} | {}",
        format_scores(&counts.sharing),
        format_scores(&counts.pips),
        counts.set_sizes.len(),
        counts.coverage(),
        counts.set_power(),
        counts.median_size()
    );
    format!("| {family} | {method} | {} |", cells.replace("NaN", "–"))
}

/// The cells for PIPs and for `p_any`: how many differ between two methods, of those compared.
pub fn format_disagreement(first: &[LocusEstimates], second: &[LocusEstimates]) -> String {
    let format_cell = |get_values: fn(&LocusEstimates) -> &Vec<Vec<f64>>| {
        let [first, second] =
            [first, second].map(|loci| loci.iter().flat_map(get_values).flatten());
        let (mut compared_count, mut different_count) = (0_u32, 0_u32);
        for (a, b) in first.zip(second).filter(|(a, b)| a.max(**b) > AGREEMENT_THRESHOLD) {
            compared_count += 1;
            different_count += u32::from((a - b).abs() > AGREEMENT_THRESHOLD);
        }
        let percent = 100.0 * f64::from(different_count) / f64::from(compared_count.max(1));
        format!("{different_count} / {compared_count} ({percent:.1}%)")
    };
    format!("{} | {}", format_cell(|locus| &locus.pips), format_cell(|locus| &locus.sharing))
}

#[cfg(test)]
mod tests {
    use super::super::locus::{ScenarioStudy, SimulatedData};
    use super::*;

    fn create_estimates(first_pips: [f64; 3], sharing: f64) -> LocusEstimates {
        LocusEstimates {
            pips: vec![first_pips.into(), vec![0.0, 0.0, 1.0], vec![0.0; 3]],
            sharing: vec![vec![0.0, sharing, 0.6], vec![0.0, 0.0, 1.0], vec![0.0; 3]],
            sets: vec![
                [("1".into(), vec![0]), ("2".into(), vec![1, 2])].into(),
                [].into(),
                [].into(),
            ],
        }
    }

    #[test]
    fn gwas_scoring_omits_qtl_pips_and_qtl_pairs() {
        let create_qtl = |effects| {
            ScenarioStudy::new(
                0,
                SimulatedData::Phenotype { values: Vec::new(), normalize: false },
                effects,
            )
        };
        let gwas = ScenarioStudy::from_z_scores(0, Vec::new(), 1.0, &[1.0, 0.0, 0.0]);
        let studies = vec![gwas, create_qtl(&[1.0, 0.0, 0.0]), create_qtl(&[0.0, 1.0, 0.0])];
        let locus = ScenarioLocus {
            studies,
            scored: ScoredStudies::Gwas,
            ..ScenarioLocus::new(Vec::new())
        };
        let counts = count_locus(&locus, &create_estimates([0.7, 1.0, 0.0], 1.0));
        assert_eq!(
            format_row("f", "m", &counts),
            "| f | m | 1.000 | 0 / 1 (0.0) | 1 / 1 (0.4) | 0.500 | 1 / 1 (0.0) | 0 / 1 (0.3) \
             | 2 | 0.500 | 1.000 | 2 |"
        );
    }

    #[test]
    fn disagreement_counts_values_above_threshold_in_either_method() {
        let first = create_estimates([0.05, 0.5, 0.09], 0.0);
        let second = create_estimates([0.3, 0.55, 0.0], 0.05);
        assert_eq!(format_disagreement(&[first], &[second]), "1 / 3 (33.3%) | 0 / 2 (0.0%)");
    }
}
