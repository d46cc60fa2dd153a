//! What one locus contributes to the index page.

use std::collections::BTreeSet;

use locuskit_core_types::{Chrom, Text};
use serde::Serialize;

use crate::figures::genome::GenomePoint;
use crate::locus::{LIKELY_SCORE, LocusView, Severity, StudyView, TraitFinding};
use crate::table::DisplayCell;

/// The maximum number of warnings that a cell lists.
const MAX_LISTED_WARNINGS: usize = 3;
/// The maximum number of variants by which a search finds one locus.
const MAX_INDEXED_VARIANTS: usize = 300;

/// A locus that shares a signal with a study: its score, name and ID, as the template unpacks them.
#[derive(Clone, Debug, Serialize)]
pub(super) struct SharedLocus(pub f64, String, String);

/// The counts of one study over some loci.
#[derive(Clone, Debug, Default)]
pub(super) struct StudyTotals {
    pub name: String,
    pub is_trait: bool,
    pub locus_count: usize,
    /// The credible sets of a QTL study; 0 for a GWAS that was fitted.
    pub set_count: Option<usize>,
    /// The lead variants of the credible sets of a GWAS, which several loci may list.
    pub gwas_leads: BTreeSet<Text>,
    pub qc_failure_count: usize,
    /// The number of loci that share a signal with it.
    pub shared_count: usize,
    /// Those with the highest scores.
    pub best_shared: Vec<SharedLocus>,
}

/// A row of a table, and the key by which the table is sorted.
#[derive(Debug)]
pub(super) struct KeyedRow<K> {
    pub key: K,
    pub cells: Vec<DisplayCell>,
}

/// The rows and counts of one locus.
#[derive(Debug)]
pub(super) struct IndexEntry {
    /// Its name and its ID.
    pub names: [String; 2],
    /// The chromosome, start and end by which a search for a position finds it.
    pub extent: Option<(String, u32, u32)>,
    /// The IDs by which a search for a variant finds it, separated by spaces.
    pub variant_ids: String,
    /// Its row in the table of all loci.
    pub row: Vec<DisplayCell>,
    /// Its rows in the table of shared signals, keyed by score.
    pub findings: Vec<KeyedRow<f64>>,
    /// Its row in the table of QC warnings.
    pub warnings: Option<KeyedRow<Severity>>,
    pub point: Option<GenomePoint>,
    /// Its highest score; −1 if no studies were compared.
    pub score: f64,
    pub is_shared: bool,
    pub studies: Vec<StudyTotals>,
}

/// The highest severity among the warnings of some studies, and the first few messages.
struct WarningDigest {
    severity: Severity,
    messages: Vec<String>,
}

impl WarningDigest {
    fn new<'a>(studies: impl Iterator<Item = &'a StudyView> + Clone) -> Option<Self> {
        let warnings =
            studies.flat_map(|study| study.warnings.iter().map(move |warning| (study, warning)));
        let severity = warnings.clone().map(|(_, warning)| warning.severity).min()?;
        let messages = warnings.map(|(study, warning)| {
            format!("{}: {}. {}", study.name, warning.message, warning.advice)
        });
        Some(Self { severity, messages: messages.take(MAX_LISTED_WARNINGS).collect() })
    }
}

impl From<&WarningDigest> for DisplayCell {
    fn from(WarningDigest { severity, messages }: &WarningDigest) -> Self {
        Self::List([severity.as_str().into()].into_iter().chain(messages.iter().cloned()).collect())
    }
}

fn create_finding_row(
    view: &LocusView,
    finding: &TraitFinding,
    link: &DisplayCell,
) -> KeyedRow<f64> {
    let get_name = |index: &usize| view.studies[*index].name.clone();
    let [measures @ .., variant, probability, _] = finding.evidence.to_cells();
    let involved =
        finding.partners.iter().chain([&finding.study]).map(|&index| &view.studies[index]);
    let score = finding.evidence.score;
    let mut cells = vec![
        link.clone(),
        DisplayCell::Text(get_name(&finding.study)),
        score.into(),
        DisplayCell::List(finding.partners.iter().map(get_name).collect()),
        variant,
        probability,
    ];
    cells.extend(measures);
    cells.push(WarningDigest::new(involved).as_ref().into());
    KeyedRow { key: score, cells }
}

fn count_study(view: &LocusView, index: usize) -> StudyTotals {
    let study = &view.studies[index];
    let shared = view.findings.iter().find(|finding| {
        finding.evidence.is_shared && (finding.study == index || finding.partners.contains(&index))
    });
    let shared = shared.map(|finding| {
        SharedLocus(finding.evidence.score, view.name().into(), view.locus.id.clone())
    });
    let sets = study.get_primary_fit().map(|fit| &fit.sets);
    let leads = sets.into_iter().flatten().filter_map(|set| set.members.first());
    StudyTotals {
        gwas_leads: (leads.filter(|_| study.is_trait))
            .map(|lead| view.fit_variants[lead].id.clone())
            .collect(),
        name: study.name.clone(),
        is_trait: study.is_trait && view.findings.iter().any(|finding| finding.study == index),
        locus_count: 1,
        set_count: sets.map(|sets| if study.is_trait { 0 } else { sets.len() }),
        qc_failure_count: study.fails_qc().into(),
        shared_count: shared.is_some().into(),
        best_shared: shared.into_iter().collect(),
    }
}

/// The locus's window, or else the range of the GWAS signals that it may share.
fn find_extent(view: &LocusView) -> Option<(String, u32, u32)> {
    if let Some(window) = &view.locus.window {
        return Some((window.chrom.canonical_name().into(), window.start, window.end));
    }
    let (chrom, lead) = view.signals.first()?.site.as_ref()?;
    let positions = || view.x.iter().chain([lead]).copied();
    Some((Chrom::new(chrom).canonical_name().into(), positions().min()?, positions().max()?))
}

/// The variants that the locus's tables name, those with the highest PIPs first.
fn list_variant_ids(view: &LocusView) -> String {
    let fits = view.studies.iter().flat_map(|study| [&study.alone, &study.informed, &study.joint]);
    let mut members =
        Vec::from_iter(fits.flatten().flat_map(|fit| &fit.sets).flat_map(|set| &set.members));
    members.sort_by(|a, b| b.pip.total_cmp(&a.pip));
    let of_signals =
        view.signals.iter().flat_map(|s| [&s.variant, &s.lead].into_iter().chain(&s.rsid));
    let of_pairs = view.pairs.iter().flat_map(|pair| &pair.evidence.variant);
    let leads =
        view.studies.iter().filter_map(|study| Some(study.associations.as_ref()?.top.id.as_str()));
    let of_sets = members.into_iter().map(|member| &view.fit_variants[member].id);
    let mut ids = BTreeSet::new();
    for id in
        of_signals.chain(of_pairs).map(Text::as_str).chain(leads).chain(of_sets.map(Text::as_str))
    {
        if ids.len() < MAX_INDEXED_VARIANTS {
            ids.insert(id);
        }
    }
    Vec::from_iter(ids).join(" ")
}

impl IndexEntry {
    pub fn new(view: &LocusView) -> Self {
        let names = [view.name(), &view.locus.id].map(String::from);
        let (link, best) = (DisplayCell::List(names.to_vec()), view.findings.first());
        let score = best.map(|finding| finding.evidence.score);
        let is_shared = best.is_some_and(|finding| finding.evidence.is_shared);
        let likely = view
            .findings
            .iter()
            .filter(|finding| finding.evidence.is_shared || finding.evidence.score >= LIKELY_SCORE);

        // A trait's signal is not specific to this gene, so the gene's columns use the other studies.
        let has_qtl = view.studies.iter().any(|study| !study.is_trait);
        let gene_studies = || view.studies.iter().filter(|study| !study.is_trait || !has_qtl);
        let sets =
            || gene_studies().filter_map(StudyView::get_primary_fit).flat_map(|fit| &fit.sets);
        let lead =
            sets().filter_map(|set| set.members.first()).max_by(|a, b| a.pip.total_cmp(&b.pip));
        let peaks =
            gene_studies().filter_map(|study| Some(study.associations.as_ref()?.get_peak()));
        let window = view.locus.window.as_ref();
        let position = view.locus.tss.or(window.map(|window| window.start.midpoint(window.end)));
        let digest = WarningDigest::new(view.studies.iter());
        let row = vec![
            link.clone(),
            window.map(|window| window.chrom.canonical_name()).into(),
            position.map(|position| position as usize).into(),
            score.into(),
            best.map(|finding| &*view.studies[finding.study].name).into(),
            peaks.reduce(f64::max).into(),
            gene_studies()
                .any(|study| study.get_primary_fit().is_some())
                .then(|| sets().count())
                .into(),
            lead.map(|lead| view.fit_variants[lead].id.as_str()).into(),
            lead.map(|lead| f64::from(lead.pip)).into(),
            digest.as_ref().into(),
        ];
        let warnings = digest.map(|WarningDigest { severity, messages }| KeyedRow {
            key: severity,
            cells: vec![
                link.clone(),
                DisplayCell::List(vec![severity.as_str().into()]),
                score.into(),
                DisplayCell::Text(messages.join(" ")),
            ],
        });
        Self {
            row,
            extent: find_extent(view),
            variant_ids: list_variant_ids(view),
            findings: likely.map(|finding| create_finding_row(view, finding, &link)).collect(),
            warnings,
            point: window.zip(position).zip(score).map(|((window, position), score)| GenomePoint {
                chrom: window.chrom.clone(),
                position,
                score,
                name: names[0].clone(),
                is_shared,
            }),
            score: score.unwrap_or(-1.0),
            is_shared,
            studies: (0..view.studies.len()).map(|index| count_study(view, index)).collect(),
            names,
        }
    }
}
