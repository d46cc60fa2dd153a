//! The index page: each GWAS signal, the loci that share a signal with a trait, and those with QC warnings.

use std::collections::BTreeSet;

use locuskit_core_types::Text;
use serde_json::json;

use super::entry::{IndexEntry, KeyedRow, StudyTotals};
use super::{BUNDLE_SIZE, LocusPage, SiteMap, render, to_script_json};
use crate::figures::genome::{self, GenomePoint};
use crate::locus::{EVIDENCE_COLUMNS, Severity, SignalView};
use crate::numbers::format_integer;
use crate::table::{CellFormat, DisplayCell, DisplayColumn, DisplayTable};

/// The maximum number of traits that have a headline.
const MAX_HEADLINES: usize = 6;
/// The maximum number of loci that a headline names.
const MAX_HEADLINE_LOCI: usize = 12;

const LOCUS: DisplayColumn = DisplayColumn::new("Locus", CellFormat::Locus);
const TRAIT: DisplayColumn = DisplayColumn::new("Trait", CellFormat::Text);
const SCORE: DisplayColumn = DisplayColumn::new("Gene score", CellFormat::Probability)
    .hint("The ranking key of genes.tsv, not a probability: the mean of H4 and the joint model, or whichever there is, or else CLPP");
const WARNING: DisplayColumn = DisplayColumn::new("Warning", CellFormat::Warning);

/// The index page, accumulated from the loci in the order of their bundles.
#[derive(Debug, Default)]
pub struct IndexPage {
    entries: Vec<IndexEntry>,
    studies: Vec<StudyTotals>,
}

impl IndexPage {
    /// Adds a locus.
    pub fn add(&mut self, LocusPage { mut entry, .. }: LocusPage) {
        for study in std::mem::take(&mut entry.studies) {
            let Some(totals) = self.studies.iter_mut().find(|totals| totals.name == study.name)
            else {
                self.studies.push(study);
                continue;
            };
            totals.is_trait |= study.is_trait;
            totals.locus_count += study.locus_count;
            totals.set_count =
                totals.set_count.into_iter().chain(study.set_count).reduce(|a, b| a + b);
            totals.gwas_leads.extend(study.gwas_leads);
            totals.qc_failure_count += study.qc_failure_count;
            totals.shared_count += study.shared_count;
            totals.best_shared.extend(study.best_shared);
            totals.best_shared.sort_by(|a, b| b.0.total_cmp(&a.0));
            totals.best_shared.truncate(MAX_HEADLINE_LOCI);
        }
        self.entries.push(entry);
    }

    /// Counts the credible sets of the GWAS `name` by the `ids` of its signals, and not by their leads.
    pub fn set_signal_ids(&mut self, name: &str, ids: BTreeSet<Text>) {
        if let Some(totals) = self.studies.iter_mut().find(|totals| totals.name == name) {
            totals.gwas_leads = ids;
        }
    }

    /// The text of `locus.html`, which shows any locus.
    pub fn render_viewer(&self, site: SiteMap) -> String {
        let names =
            self.entries.iter().map(|entry| (&entry.names[0], &entry.names[1], &entry.extent));
        let names = Vec::from_iter(names);
        render(
            "viewer.html",
            json!({ "site": site, "loci": to_script_json(&json!({ "bundle": BUNDLE_SIZE, "names": names })) }),
        )
    }

    /// The text of `loci/variants.js`, which the viewer loads to search for a variant.
    pub fn render_variant_index(&self) -> String {
        let ids = Vec::from_iter(self.entries.iter().map(|entry| &entry.variant_ids));
        format!("searchIndex.variants = {};\n", to_script_json(&ids))
    }

    /// The text of `index.html`. `signals` are in the order of `signals.tsv`. `notes` are the warnings that the job printed.
    pub fn render(mut self, site: SiteMap, signals: &[SignalView], notes: &[String]) -> String {
        let points: Vec<GenomePoint> =
            self.entries.iter_mut().filter_map(|entry| entry.point.take()).collect();
        self.entries.sort_by(|a, b| b.score.total_cmp(&a.score));
        let locus_count = self.entries.len();
        let shared_count = self.entries.iter().filter(|entry| entry.is_shared).count();
        let is_compared = self.entries.iter().any(|entry| entry.score >= 0.0);

        let (mut loci, mut findings, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for entry in self.entries {
            loci.push(entry.row);
            findings.extend(entry.findings);
            warnings.extend(entry.warnings);
        }
        findings.sort_by(|a, b| b.key.total_cmp(&a.key));
        warnings.sort_by_key(|row| row.key);
        let qc_failure_count = warnings.iter().filter(|row| row.key == Severity::Distrust).count();
        let to_json = |columns: Vec<DisplayColumn>, rows: Vec<Vec<DisplayCell>>| {
            (!rows.is_empty()).then(|| to_script_json(&DisplayTable::new(columns, rows)))
        };

        let mut traits: Vec<_> = self.studies.iter().filter(|study| study.is_trait).collect();
        traits.sort_by_key(|study| std::cmp::Reverse(study.shared_count));
        let create_headline = |study: &&StudyTotals| {
            json!({
                "name": study.name,
                "loci": format_integer(study.locus_count),
                "count": format_integer(study.shared_count),
                "best": study.best_shared,
                "more": study.shared_count - study.best_shared.len(),
            })
        };
        let create_study_row = |study: &StudyTotals| {
            vec![
                study.name.as_str().into(),
                study.locus_count.into(),
                study.set_count.map(|count| count + study.gwas_leads.len()).into(),
                is_compared.then_some(study.shared_count).into(),
                study.qc_failure_count.into(),
            ]
        };
        let included = self
            .studies
            .iter()
            .filter(|study| !study.is_trait || traits.len() == self.studies.len());
        let set_count = included
            .filter_map(|study| Some(study.set_count? + study.gwas_leads.len()))
            .reduce(|a, b| a + b);
        let warning_columns =
            vec![LOCUS, WARNING, SCORE, DisplayColumn::new("Reason and advice", CellFormat::Prose)];
        let context = json!({
            "site": site,
            "headlines": traits.iter().take(MAX_HEADLINES).map(create_headline).collect::<Vec<_>>(),
            "signals": super::signals::create_section(signals),
            "is_compared": is_compared,
            "counts": {
                "loci": format_integer(locus_count),
                "studies": format_integer(self.studies.len()),
                "sets": set_count.map(format_integer),
                "shared": format_integer(shared_count),
                "qc_failures": format_integer(qc_failure_count),
                "qc_warnings": format_integer(warnings.len() - qc_failure_count),
            },
            "genome": genome::draw(&points),
            "findings": to_json(list_finding_columns(!traits.is_empty()), into_cells(findings)),
            "warnings": to_json(warning_columns, into_cells(warnings)),
            "loci": to_json(list_locus_columns(!traits.is_empty()), loci),
            "studies": to_json(list_study_columns(), self.studies.iter().map(create_study_row).collect()),
            "notes": notes,
        });
        render("index.html", context)
    }
}

fn into_cells<K>(rows: Vec<KeyedRow<K>>) -> Vec<Vec<DisplayCell>> {
    rows.into_iter().map(|row| row.cells).collect()
}

fn get_trait_column(has_traits: bool) -> DisplayColumn {
    if has_traits { TRAIT } else { DisplayColumn::new("Study", CellFormat::Text) }
}

fn list_finding_columns(has_traits: bool) -> Vec<DisplayColumn> {
    let partners =
        DisplayColumn::new(if has_traits { "Tissue" } else { "Second study" }, CellFormat::Names)
            .hint("The tissues or studies that share the signal, the clearest first");
    [
        &[LOCUS, get_trait_column(has_traits), SCORE, partners],
        &EVIDENCE_COLUMNS[4..6],
        &EVIDENCE_COLUMNS[..4],
        &[WARNING],
    ]
    .concat()
}

fn list_locus_columns(has_traits: bool) -> Vec<DisplayColumn> {
    vec![
        LOCUS,
        DisplayColumn::new("Chr", CellFormat::Text),
        DisplayColumn::new("Position", CellFormat::Count)
            .hint("The start site, or else the middle of the window"),
        SCORE,
        get_trait_column(has_traits),
        DisplayColumn::new("Lead p", CellFormat::PValue)
            .hint("The smallest p-value in its QTL studies, or else in any"),
        DisplayColumn::new("Credible sets", CellFormat::Count)
            .hint("The credible sets of those studies"),
        DisplayColumn::new("Top variant", CellFormat::Text)
            .hint("The variant with the highest PIP in those sets"),
        DisplayColumn::new("PIP", CellFormat::Probability),
        WARNING,
    ]
}

fn list_study_columns() -> Vec<DisplayColumn> {
    vec![
        DisplayColumn::new("Study", CellFormat::Text),
        DisplayColumn::new("Loci", CellFormat::Count),
        DisplayColumn::new("Credible sets", CellFormat::Count)
            .hint("A GWAS's set counts once, however many windows hold it"),
        DisplayColumn::new("Colocalized loci", CellFormat::Count),
        DisplayColumn::new("QC failures", CellFormat::Count),
    ]
}
