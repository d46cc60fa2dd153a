//! The summaries of the `ems` commands.

use locuskit_pipeline::ems::{
    ExplanationSummary, NO_GENE_DISTANCE, ScoreMetrics, ScoreSummary, TrainedStudy,
};

use super::FormatLines;

impl FormatLines for TrainedStudy {
    fn format_lines(&self) -> Vec<String> {
        let Self { study, sets, folds, flat_folds, builtin_folds, gain, .. } = self;
        if flat_folds == folds {
            return vec![format!(
                "{study}: too few credible sets in separate regions to learn from, so the prior \
                 is flat."
            )];
        }
        if builtin_folds == folds {
            let gain = if *sets == 0 { String::new() } else { format!("; {gain}") };
            return vec![format!(
                "{study}: {sets} credible sets do not improve on the built-in prior, so it is used{gain}."
            )];
        }
        let mut line = format!("{study}: a prior learned from {sets} credible sets; {gain}.");
        if *builtin_folds > 0 {
            line += &format!(" It is the built-in prior in {builtin_folds} of {folds} regions.");
        }
        if *flat_folds > 0 {
            line += &format!(
                " It is flat in {flat_folds} of {folds} regions, as the others have too few signals."
            );
        }
        vec![line]
    }
}

impl FormatLines for ScoreSummary {
    fn format_lines(&self) -> Vec<String> {
        let Self { tissue, pairs, without_gene, rows } = self;
        let mut line = format!("{tissue}: scored {pairs} pairs and wrote {rows} rows.");
        if *without_gene > 0 {
            line += &format!(
                " {without_gene} have no gene and were scored at a distance of {NO_GENE_DISTANCE} \
                 bases."
            );
        }
        vec![line]
    }
}

impl FormatLines for ExplanationSummary {
    fn format_lines(&self) -> Vec<String> {
        vec![format!("{}: explained the scores of {} pairs.", self.tissue, self.pairs)]
    }
}

impl FormatLines for ScoreMetrics {
    fn format_lines(&self) -> Vec<String> {
        let Self { study, score, positives, auroc, auprc, gain, is_baseline } = self;
        let accuracy = if auroc.is_nan() {
            "too few confident pairs for an AUROC".into()
        } else {
            format!("AUROC {auroc:.3} and AUPRC {auprc:.3} on {positives} positives")
        };
        vec![match gain.filter(|gain| !is_baseline && !gain.prior.mean.is_nan()) {
            Some(gain) => format!("{study}, {score}: {accuracy}; {gain}."),
            None => format!("{study}, {score}: {accuracy}."),
        }]
    }
}
