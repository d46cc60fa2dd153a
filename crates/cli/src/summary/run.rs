//! The summaries of `run`, `demo` and `merge`.

use locuskit_pipeline::demo::{DemoSummary, StepRecovery, TruthRecovery};
use locuskit_pipeline::merge::MergeSummary;
use locuskit_pipeline::run::RunSummary;

use super::FormatLines;

const FINEMAP_HEADING: &str = "Fine-mapping, each study alone (finemap/)";
const AFTER_FINEMAP: &str = "`locuskit merge` of all the shards runs them. To divide those too, \
    use `merge --learn`, and run each shard again with --learned.";
const AFTER_LEARNING: &str =
    "Run each shard again with --learned and this directory, then merge them.";
/// For each of [`TruthRecovery::steps`].
const STEP_LABELS: [&str; 3] = ["Each tissue alone", "With the learned prior", "Jointly"];

/// `lines` indented under `heading`; nothing if there are none.
fn format_section(heading: &str, lines: Vec<String>) -> Vec<String> {
    let heading = (!lines.is_empty()).then(|| heading.into());
    heading.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

impl FormatLines for RunSummary {
    fn format_lines(&self) -> Vec<String> {
        let sections = match self {
            Self::PriorsLearned => vec![("The priors are learned", vec![AFTER_LEARNING.into()])],
            Self::AwaitingMerge(finemap) => vec![
                (FINEMAP_HEADING, finemap.format_lines()),
                ("The other steps learn from all loci", vec![AFTER_FINEMAP.into()]),
            ],
            Self::Complete(steps) => {
                let report =
                    steps.has_report.then(|| "Open report/index.html in a browser.".into());
                vec![
                    ("QTL mapping (qtl/)", steps.qtl.format_lines()),
                    (FINEMAP_HEADING, steps.finemap.format_lines()),
                    ("The learned prior (ems/)", steps.ems.format_lines()),
                    ("Credible sets under the prior (reweight/)", steps.reweight.format_lines()),
                    ("Joint fine-mapping of all studies (cafeh/)", steps.cafeh.format_lines()),
                    ("Colocalization and ranked genes (coloc/)", steps.coloc.format_lines()),
                    ("The report (report/)", Vec::from_iter(report)),
                ]
            }
        };
        sections.into_iter().flat_map(|(heading, lines)| format_section(heading, lines)).collect()
    }
}

impl FormatLines for DemoSummary {
    fn format_lines(&self) -> Vec<String> {
        let mut cohort = self.cohort.format_lines();
        cohort.push(format!(
            "To run your own data, start from a copy of {}.",
            self.project.display()
        ));
        [
            format_section("A simulated cohort (data/)", cohort),
            self.run.format_lines(),
            format_section("Against the truth (data/truth.tsv)", self.recovery.format_lines()),
        ]
        .concat()
    }
}

impl FormatLines for TruthRecovery {
    fn format_lines(&self) -> Vec<String> {
        let Self { eqtls, steps, shared_genes, shared_found, shared_wrongly } = self;
        let mut lines = vec![format!("Causal variants, summed over tissues: {eqtls}.")];
        for (step, label) in steps.iter().zip(STEP_LABELS) {
            let StepRecovery { in_sets, pinpointed, sets, false_sets, .. } = step;
            lines.push(format!(
                "{label}: {in_sets} are in a credible set and {pinpointed} have a PIP above 0.9; \
                 {false_sets} of {sets} sets contain no causal variant."
            ));
        }
        lines.push(format!(
            "{shared_genes} genes share a causal variant with the GWAS: {shared_found} were found, \
             with {shared_wrongly} false calls."
        ));
        lines
    }
}

impl FormatLines for MergeSummary {
    fn format_lines(&self) -> Vec<String> {
        match self {
            Self::Run(summary) => summary.format_lines(),
            Self::Qtl(summary) => summary.format_lines(),
            Self::Finemap(summary) => summary.format_lines(),
            Self::Cafeh(summary) => summary.format_lines(),
            Self::Coloc(summary) => summary.format_lines(),
            Self::Reweight(summary) => summary.format_lines(),
            Self::Score(summary) => summary.format_lines(),
        }
    }
}
