//! The summaries of `finemap`, `cafeh` and `reweight`.

use locuskit_pipeline::cafeh::reference::MatrixSummary;
use locuskit_pipeline::cafeh::{CONFIDENT_SHARING, CafehSummary, SharingCounts};
use locuskit_pipeline::results::FitCounts;
use locuskit_pipeline::reweight::StudyChanges;

use super::{FormatLines, format_count};

impl FormatLines for FitCounts {
    fn format_lines(&self) -> Vec<String> {
        vec![self.to_string()]
    }
}

impl FormatLines for CafehSummary {
    fn format_lines(&self) -> Vec<String> {
        let SharingCounts { loci, loci_with_sharing, .. } = self.sharing;
        let mut lines = self.counts.format_lines();
        lines.push(match loci {
            0 => "No locus has two studies to compare.".into(),
            _ => format!(
                "Two studies share a causal variant at {loci_with_sharing} of {loci} loci (p_any \
                 above {CONFIDENT_SHARING})."
            ),
        });
        lines
    }
}

impl FormatLines for MatrixSummary {
    fn format_lines(&self) -> Vec<String> {
        self.cafeh.format_lines()
    }
}

impl FormatLines for StudyChanges {
    fn format_lines(&self) -> Vec<String> {
        let Self { ref study, sets, left_alone, smaller, larger, impure, dropped, .. } = *self;
        if sets + left_alone == 0 {
            return vec![format!("{study}: no credible set to reweight.")];
        } else if sets == 0 {
            return vec![format!(
                "{study}: unchanged, with {}.",
                format_count(left_alone, "credible set")
            )];
        }
        let [old_size, new_size] =
            self.variants_in_sets.map(|total| total as f64 / (sets - dropped).max(1) as f64);
        let [old_confident, new_confident] = self.confident;
        let mut line = format!(
            "{study}: of {}, {smaller} shrank and {larger} grew (mean size \
             {old_size:.1} to {new_size:.1}); variants with a PIP above 0.9 went from \
             {old_confident} to {new_confident}.",
            format_count(sets, "credible set")
        );
        if impure > 0 {
            line += &format!(" Sets whose purity fell below 0.5: {impure}.");
        }
        if dropped > 0 {
            line += &format!(" Sets dropped for low purity: {dropped}.");
        }
        if left_alone > 0 {
            line += &format!(" Sets that the prior does not cover, left unchanged: {left_alone}.");
        }
        vec![line]
    }
}
