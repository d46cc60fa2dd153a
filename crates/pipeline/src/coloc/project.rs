//! ABF between the studies of a project, at each of its loci.

use locuskit_coloc::pairing::PairingRule;
use locuskit_coloc::scale::AbfError;
use locuskit_coloc::studies::{AbfStudy, LocusComparison, StudyAbfError};
use locuskit_core_types::StudyKind;
use locuskit_dataset::LocusData;
use locuskit_results::ResultsDir;
use locuskit_results::plots::PlotRow;
use locuskit_runtime::Fingerprint;
use locuskit_signals::{LocusTester, SignalSet};
use serde::{Deserialize, Serialize};

use super::job::{ColocJob, ColocMethod, Settings};
use super::plots;
use super::signals::ProjectSignals;
use super::tables::{ColocSummary, ColocWriter};
use crate::error::ColocError;
use crate::prior::{JobPrior, LocusPrior, LookupCounts, PriorFile};
use crate::{Error, JobOutput, Options, Parts, Result};

/// The journal entry of one locus.
#[derive(Serialize, Deserialize)]
struct ColocEntry {
    comparison: LocusComparison,
    second_lookups: LookupCounts,
    first_lookups: LookupCounts,
    plot: Option<PlotRow>,
}

pub(super) fn run(
    parts: &Parts,
    job: &ColocJob,
    options: &Options,
    out: ResultsDir,
) -> Result<JobOutput<ColocSummary>> {
    if parts.studies().len() < 2 {
        return Err(ColocError::MissingInput.into());
    }
    if let Some(study) = parts.studies().iter().find(|study| study.significant_only) {
        let reason = AbfError::SignificantOnly;
        return Err(Error::new(StudyAbfError { study: study.name.clone(), reason }));
    }
    let mut log = parts.log().clone();
    log.set("job", job);
    let tables = [
        PriorFile::read_optional(options.prior.as_deref(), parts.studies(), &mut log)?,
        PriorFile::read_optional(job.sides[1].prior.as_deref(), &[], &mut log)?,
    ];
    let priors = tables.each_ref().map(|table| JobPrior::from_table(table.as_ref()));
    let Settings { p1, p2, p12, sdy, min_h4, .. } = job.settings;
    let dependencies =
        (parts.fingerprint(), p1, p2, p12, sdy, min_h4, priors.map(JobPrior::fingerprint));
    let journal = out.journal("coloc", Fingerprint::new(dependencies))?;

    locuskit_report::store_genes(parts, &out)?;
    let mut writer = ColocWriter::create(&out, ColocMethod::Abf, false)?;
    let rule = PairingRule::from_kinds(parts.studies().iter().map(|study| study.kind));
    let min_plotted_h4 = plots::choose_min_h4(parts.number_limit(), min_h4);
    let mut signals = SignalSet::default();
    signals.add_project(parts, sdy)?;
    let comparer = job.settings.to_comparer(ColocMethod::Abf)?;
    let tester = LocusTester { project: parts, signals: &signals, comparer, default_sdy: sdy };
    let signal_rows = ProjectSignals::open(tester, &|_| Ok(None), &journal, &out)?;
    let compare = |locus: &LocusData<'_>| {
        signal_rows.test_locus(locus)?;
        let priors = priors.map(JobPrior::start_locus);
        let comparison = compare_studies(locus, &job.settings, &priors, rule)?;
        let mut pairs = comparison.studies.iter().flat_map(|study| &study.pairs);
        let is_plotted = pairs.any(|pair| pair.h4() >= Some(min_plotted_h4));
        let plot = is_plotted.then(|| locuskit_report::create_plot_row(locus, &[])).transpose()?;
        let [first_lookups, second_lookups] = priors.map(LocusPrior::into_lookups);
        Ok(ColocEntry { comparison, second_lookups, first_lookups, plot })
    };
    parts.to_paired_loci(rule).map_loci("Colocalizing", &journal, compare, |_, _, entry| {
        priors[0].add_lookups(entry.first_lookups);
        priors[1].add_lookups(entry.second_lookups);
        writer.write_plot(entry.plot)?;
        writer.write_locus(entry.comparison)
    })?;
    if let Some(message) = writer.scale_errors.pop_first() {
        return Err(ColocError::UnknownScale { message }.into());
    }
    for table in tables.iter().flatten() {
        table.record_coverage(&mut log, &out)?;
    }
    signal_rows.finish(parts, &mut writer.signal_table)?;
    writer.commit((&signals, options), None, log, out)
}

/// Compares the studies of a locus. If `rule` pairs QTLs with GWAS, the second prior is the GWAS's.
pub(super) fn compare_studies(
    locus: &LocusData<'_>,
    settings: &Settings,
    priors: &[LocusPrior<'_>; 2],
    rule: PairingRule,
) -> Result<LocusComparison> {
    let mut studies = Vec::new();
    for study in &locus.studies {
        let is_second = rule == PairingRule::QtlWithGwas && study.info.kind == StudyKind::Gwas;
        let prior = &priors[usize::from(is_second)];
        let weights = prior.get_weights(locus.locus, &study.info.name, &locus.variants)?;
        studies.push(AbfStudy { marginals: study.marginals(), weights, default_sdy: settings.sdy });
    }
    let comparer = settings.to_comparer(ColocMethod::Abf)?;
    let mut comparison =
        LocusComparison::new(locus.locus, &locus.variants, studies, rule, &comparer);
    let genes = locus.studies.iter().filter_map(|s| Some((s.info.name.as_str(), s.gene_locus?)));
    comparison.retain_own_studies(&Vec::from_iter(genes));
    Ok(comparison)
}
