//! The text summary of a locus.

use super::{AssociationView, Focus, LIKELY_SCORE, QcWarning, Severity, TraitFinding};
use crate::numbers::{format_integer, format_list, format_probability};

/// The maximum number of traits that the summary describes.
const MAX_TRAITS: usize = 5;
/// The |z| from which the direction of an effect is stated.
const MIN_DIRECTION_Z: f32 = 3.0;

impl Focus<'_> {
    /// The locus's ID, if that is not its name, and its window.
    pub(crate) fn format_subtitle(&self) -> String {
        let locus = &self.view.locus;
        let id = (self.view.name() != locus.id).then(|| locus.id.clone());
        let window = locus.window.as_ref().map(|window| {
            let [start, end] = [window.start, window.end].map(|end| format_integer(end as usize));
            format!("chromosome {}, {start} to {end}", window.chrom.canonical_name())
        });
        let build = self.view.build.map(|build| build.to_string());
        id.into_iter().chain(window).chain(build).collect::<Vec<_>>().join(", ")
    }

    /// A few sentences on each GWAS signal that is likely to be shared. Without one, they are on each
    /// study that shares a signal, or else on the one with the highest score.
    pub(crate) fn describe_findings(&self) -> Vec<String> {
        let (signals, mut sentences) = (&self.view.signals, Vec::new());
        for (index, best) in signals.iter().enumerate() {
            let is_first = signals[..index].iter().all(|earlier| earlier.signal != best.signal);
            if is_first && best.probability >= Some(LIKELY_SCORE) && sentences.len() < MAX_TRAITS {
                let others = signals[index + 1..]
                    .iter()
                    .filter(|s| s.signal == best.signal && s.is_shared());
                let tissues = [best].into_iter().chain(others).map(|signal| signal.study.as_str());
                sentences.push(best.describe(&Vec::from_iter(tissues)));
            }
        }
        if !sentences.is_empty() {
            return sentences;
        }
        let findings = &self.view.findings;
        let shared = findings.iter().take_while(|finding| finding.evidence.is_shared).count();
        findings
            .iter()
            .take(shared.clamp(1, MAX_TRAITS))
            .map(|finding| self.describe_finding(finding))
            .collect()
    }

    fn describe_finding(&self, finding: &TraitFinding) -> String {
        let (evidence, name) =
            (&finding.evidence, |index: usize| self.view.studies[index].name.as_str());
        let measures = [("H4", evidence.h4), ("joint model", evidence.p_any)];
        let clpp =
            ("CLPP", evidence.clpp.filter(|_| measures.iter().all(|measure| measure.1.is_none())));
        let measures: Vec<String> = (measures.into_iter().chain([clpp]))
            .filter_map(|(name, value)| Some(format!("{name} {}", format_probability(value?))))
            .collect();
        let (measures, subject) = (measures.join(", "), name(finding.study));
        let partners =
            format_list(&finding.partners.iter().map(|&index| name(index)).collect::<Vec<_>>());
        if !evidence.is_shared {
            let degree =
                if evidence.score >= 0.5 { "may colocalize" } else { "is not shown to colocalize" };
            return format!("{subject} {degree} with {partners} ({measures}).");
        }
        let mut text = format!("{subject} colocalizes with {partners} ({measures}).");
        if let Some(variant) = &evidence.variant {
            let probability = evidence
                .variant_probability
                .map(|p| format!(", with probability {}", format_probability(p)));
            text += &format!(
                " The most probable shared variant is {variant}{}.",
                probability.unwrap_or_default()
            );
        }
        if let Some(is_same_sign) = self.has_same_direction(finding) {
            let verb = if is_same_sign { "raises" } else { "lowers" };
            let (gene, tissue) = (self.view.name(), name(finding.partners[0]));
            text += &format!(" The allele that raises {gene} in {tissue} {verb} {subject}.");
        }
        text
    }

    /// Whether the shared variant's effects on a trait and on its first partner have the same sign.
    fn has_same_direction(&self, finding: &TraitFinding) -> Option<bool> {
        let (view, id) = (self.view, finding.evidence.variant.as_ref()?);
        let x = view.find_x(id)?;
        // Two alleles at one site cannot be told apart by x.
        let [index] = (0..view.x.len()).filter(|&index| view.x[index] == x).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [subject, partner] =
            [finding.study, finding.partners[0]].map(|index| &view.studies[index]);
        let has_signs = |associations: &&AssociationView| associations.z.iter().any(|&z| z < 0.0);
        let [a, b] = [subject, partner].map(|study| {
            Some(study.associations.as_ref().filter(has_signs)?.z[index])
                .filter(|z| z.abs() >= MIN_DIRECTION_Z)
        });
        (subject.is_trait && !partner.is_trait).then_some(a? * b? > 0.0)
    }

    /// The QC warnings of all the studies, as sentences, the most severe first.
    pub(crate) fn list_warnings(&self) -> Vec<QcWarning> {
        let mut warnings = Vec::new();
        for study in &self.view.studies {
            for warning in &study.warnings {
                warnings.push(QcWarning {
                    message: format!("{}: {}. {}", study.name, warning.message, warning.advice),
                    ..warning.clone()
                });
            }
        }
        warnings.sort_by_key(|warning| warning.severity);
        warnings
    }

    /// The findings, the QC warnings and the tables, as lines for a terminal.
    pub fn format_summary(&self) -> String {
        let subtitle = self.format_subtitle();
        let mut lines = vec![match subtitle.is_empty() {
            true => self.view.name().to_owned(),
            false => format!("{} ({subtitle})", self.view.name()),
        }];
        lines.extend(self.describe_findings());
        lines.extend(self.list_warnings().into_iter().map(
            |QcWarning { severity, message, .. }| match severity {
                Severity::Distrust => format!("Distrust {message}"),
                Severity::Check => format!("Check {message}"),
            },
        ));
        for (title, table) in self.view.create_tables() {
            lines.extend([String::new(), title.into()]);
            lines.extend(table.format_lines().iter().map(|line| format!("  {line}")));
        }
        let strip_controls = |line: &String| line.replace(char::is_control, " ");
        lines.iter().map(strip_controls).collect::<Vec<_>>().join("\n")
    }
}
