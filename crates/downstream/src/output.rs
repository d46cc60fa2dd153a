//! What every analysis writes: `findings.tsv`, tables of its own, and a summary.

use std::path::Path;

use indexmap::IndexMap;
use locuskit_analysis::stats::{Finding, adjust_benjamini_hochberg, adjust_bonferroni};
use locuskit_io::output::{Cell, LogP, TsvWriter};
use locuskit_results::{JobSummary, ResultsDir, none_if_empty};
use locuskit_runtime::RunLog;

use crate::Result;

const COLUMNS: &str = "question group term test measure estimate lower upper n1 mean1 n2 mean2 \
                       p p_bh p_bonferroni p_unclustered";
/// The summary lists all the findings of a question that has at most this many.
const MAX_UNABRIDGED_FINDINGS: usize = 10;
const ABRIDGED_FINDING_COUNT: usize = 5;
const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// The output directory, log and findings of a running analysis.
pub struct AnalysisOutput {
    out: ResultsDir,
    pub(super) log: RunLog,
    questions: IndexMap<&'static str, FindingFamily>,
}

/// Findings whose p-values are corrected together.
pub(super) struct FindingFamily {
    heading: String,
    /// The term whose findings a shortened summary lists; any term, if no finding has this one.
    headline_term: &'static str,
    rows: Vec<LabelledFinding>,
}

/// A row of `findings.tsv`.
struct LabelledFinding {
    group: String,
    term: String,
    finding: Finding,
}

impl AnalysisOutput {
    pub(super) fn create(out: &Path, command: &str) -> Result<Self> {
        let out = ResultsDir::create(out, command)?;
        Ok(Self { out, log: RunLog::default(), questions: IndexMap::new() })
    }

    /// Creates the table `name`. `columns` are its names, separated by whitespace.
    pub(super) fn create_table(&self, name: &str, columns: &str) -> Result<TsvWriter> {
        Ok(self.out.table(name, columns)?)
    }

    /// The question `name`, which is added with `heading` if it is new.
    pub(super) fn add_question(
        &mut self,
        name: &'static str,
        heading: impl Into<String>,
    ) -> &mut FindingFamily {
        let create_family =
            || FindingFamily { heading: heading.into(), headline_term: "", rows: Vec::new() };
        self.questions.entry(name).or_insert_with(create_family)
    }

    pub(super) fn finish(self) -> Result<JobSummary> {
        let (mut table, mut lines) = (self.create_table("findings.tsv", COLUMNS)?, Vec::new());
        for (name, question) in &self.questions {
            let log_ps: Vec<f64> = question.rows.iter().map(|row| row.finding.log_p).collect();
            let corrected = [adjust_benjamini_hochberg(&log_ps), adjust_bonferroni(&log_ps)];
            for (index, LabelledFinding { group, term, finding }) in
                question.rows.iter().enumerate()
            {
                let [group, term] = [none_if_empty(group), none_if_empty(term)];
                let [first, second] = finding.groups;
                table.row(&[
                    name,
                    &group,
                    &term,
                    &finding.test,
                    &finding.measure,
                    &finding.estimate,
                    &finding.lower,
                    &finding.upper,
                    &first.map(|group| group.n),
                    &first.map(|group| group.mean),
                    &second.map(|group| group.n),
                    &second.map(|group| group.mean),
                    &LogP(finding.log_p),
                    &LogP(corrected[0][index]),
                    &LogP(corrected[1][index]),
                    &LogP(finding.log_p_unclustered),
                ])?;
            }
            lines.extend(question.format_summary(&corrected));
        }
        table.finish()?;
        self.out.commit(&self.log)?;
        Ok(JobSummary { lines, log: self.log })
    }
}

impl FindingFamily {
    /// Adds `finding`, if there is one. An empty label is written as `NA`.
    pub fn add(&mut self, group: &str, term: &str, finding: Option<Finding>) -> &mut Self {
        self.rows.extend(finding.map(|finding| LabelledFinding {
            group: group.into(),
            term: term.into(),
            finding,
        }));
        self
    }

    /// Restricts a shortened summary to the findings with this `term`.
    pub fn set_headline_term(&mut self, term: &'static str) -> &mut Self {
        self.headline_term = term;
        self
    }

    fn format_summary(&self, corrected: &[Vec<f64>; 2]) -> Vec<String> {
        let finding = |index: usize| &self.rows[index].finding;
        let mut shown: Vec<usize> = (0..self.rows.len()).collect();
        let test_count = shown.iter().filter(|&&index| finding(index).test.is_some()).count();
        let heading_suffix = if shown.is_empty() {
            ": too few data to say.".into()
        } else if shown.len() <= MAX_UNABRIDGED_FINDINGS {
            ":".into()
        } else if test_count > 0 {
            shown.retain(|&index| finding(index).test.is_some());
            shown.sort_by(|&a, &b| finding(a).log_p.total_cmp(&finding(b).log_p));
            let is_headline = |index: &usize| self.rows[*index].term == self.headline_term;
            if shown.iter().any(is_headline) {
                shown.retain(is_headline);
            }
            shown.truncate(ABRIDGED_FINDING_COUNT);
            let [fdr_count, bonferroni_count] = corrected.each_ref().map(|log_ps| {
                log_ps.iter().filter(|log_p| log_p.exp() < SIGNIFICANCE_LEVEL).count()
            });
            format!(
                ": {fdr_count} of {test_count} tests pass at a false discovery rate of 5%, and \
                 {bonferroni_count} by Bonferroni. Among the strongest:"
            )
        } else {
            shown.sort_by(|&a, &b| finding(a).estimate.total_cmp(&finding(b).estimate));
            shown = vec![shown[0], shown[shown.len() - 1]];
            format!(": the lowest and highest of {}:", self.rows.len())
        };
        let line = |index: usize| {
            format_finding(&self.rows[index], (test_count > 1).then(|| corrected[0][index]))
        };
        [format!("{}{heading_suffix}", self.heading)]
            .into_iter()
            .chain(shown.into_iter().map(line))
            .collect()
    }
}

fn format_finding(
    LabelledFinding { group, term, finding }: &LabelledFinding,
    corrected: Option<f64>,
) -> String {
    let labels: Vec<&str> =
        [group, term].into_iter().filter_map(|label| none_if_empty(label)).collect();
    let colon = if labels.is_empty() { "" } else { ": " };
    let (measure, estimate) = (finding.measure.replace('_', " "), format_number(finding.estimate));
    let mut line = format!("  {}{colon}{measure} {estimate}", labels.join(", "));
    if !finding.lower.is_nan() {
        line += &format!(" ({} to {})", format_number(finding.lower), format_number(finding.upper));
    }
    let sizes: Vec<String> = finding.groups.iter().flatten().map(|g| g.n.to_string()).collect();
    line += &format!(", n = {}", sizes.join(" and "));
    let p = |log_p: f64| match log_p.exp() {
        p if p < 1e-300 => "< 1e-300".into(),
        p => format!("= {}", format_number(p)),
    };
    if finding.test.is_some() {
        line += &format!(", p {}", p(finding.log_p));
        line.extend(corrected.map(|log_p| format!(", corrected p {}", p(log_p))));
    }
    line
}

/// `value` to three significant digits.
fn format_number(value: f64) -> String {
    let mut text = String::new();
    format!("{value:.2e}").parse().unwrap_or(value).write(&mut text);
    text
}
