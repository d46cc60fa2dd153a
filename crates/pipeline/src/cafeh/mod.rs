//! The `cafeh` step: all the studies of each locus in one joint fit.
//!
//! The default model makes two passes over the loci. The first estimates, by empirical Bayes, how
//! studies share signals and noise; the second fits each locus under those priors.

mod locus;
pub mod reference;
mod solver;
mod write;

use std::path::Path;

pub use locuskit_cafeh::Inference;
use locuskit_cafeh::Learned;
use locuskit_core_types::{StudyInfo, StudyKind};
use locuskit_dataset::{LoadScope, LocusData};
use locuskit_io::project::Project;
use locuskit_results::plots::{PlotRow, PlotWriter};
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::{Fingerprint, RunLog};
use locuskit_signals::{EdgeDiscount, SignalSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::locus::FittableStudies;
pub use self::solver::{JointModel, PublishedSettings, Settings};
pub(crate) use self::solver::{JointSolver, to_model_kind};
pub use self::write::{CONFIDENT_SHARING, CafehSummary, SharingCounts};
use self::write::{CafehWriter, JointRecord};
use crate::parts::LocusTask;
use crate::prior::{JobPrior, LookupCounts, PriorFile};
use crate::{JobOutput, Options, Parts, Result};

/// With more loci than this, the priors are estimated from an evenly spaced subset.
const MAX_TRAINING_LOCI: usize = 2_000;

/// Fits a project jointly, into the directory `out`.
pub fn project(
    project: &Project,
    options: &Options,
    settings: &Settings,
    out: &Path,
) -> Result<JobOutput<CafehSummary>> {
    // The settings and `out` are validated before any file is read.
    JointSolver::new(settings, options, Learned::default())?;
    let job = json!({"cafeh": (project, options, settings)});
    let mut out = ResultsDir::for_job(out, "cafeh", job, &options.division)?;
    // Each shard estimates the priors from all training loci, so none waits for another.
    let scope = if settings.learns_priors() && options.only.is_empty() {
        LoadScope::Project
    } else {
        LoadScope::Shard
    };
    let parts = Parts::open_with_scope(scope, project, options, &out)?;
    locuskit_report::store_genes(&parts, &out)?;
    let mut log = parts.log().clone();
    let table = PriorFile::read_for_project(options.prior.as_deref(), &parts, &mut log)?;
    // If there is no QTL study, a table of weights applies to every study.
    let has_qtl = parts.studies().iter().any(|study| study.kind == StudyKind::Qtl);
    let step =
        CafehStep { parts: &parts, options, settings, all_as_qtl: table.is_some() && !has_qtl };
    let learned =
        step.learn_project_priors(project, scope, &out)?.expect("every training locus is in scope");
    let mut signals = SignalSet::default();
    if settings.model == JointModel::Default
        && let Some(found) = crate::finemap::find_gwas_signals(&parts, options, &out)?
    {
        (out, signals) = (out.with_signal_ids(found.collect_ids()), found);
    }
    let (summary, _) =
        step.fit_loci(learned, JobPrior::from_table(table.as_ref()), &signals, &mut log, &out)?;
    if let Some(table) = &table {
        table.record_coverage(&mut log, &out)?;
    }
    JobOutput::commit(summary, log, out)
}

/// The joint fit of a project's loci.
pub(crate) struct CafehStep<'a> {
    pub parts: &'a Parts,
    pub options: &'a Options,
    pub settings: &'a Settings,
    /// Whether the prior on variants applies to every study.
    pub all_as_qtl: bool,
}

/// The journal entry of one locus.
#[derive(Serialize, Deserialize)]
struct CafehEntry {
    record: JointRecord,
    plot: PlotRow,
    lookups: LookupCounts,
}

/// The joint fits, readable until the job that made them commits.
pub(crate) struct JointFits(Journal);

impl JointFits {
    pub fn fingerprint(&self) -> &Fingerprint {
        self.0.fingerprint()
    }

    pub fn read_record(&self, number: usize) -> Result<JointRecord> {
        Ok(self.0.require::<CafehEntry>(number)?.record)
    }
}

impl CafehStep<'_> {
    fn learns_priors(&self) -> bool {
        self.settings.learns_priors()
            && (self.parts.number_limit() > 1 || !self.options.only.is_empty())
    }

    fn fingerprint(&self) -> Fingerprint {
        let Self { parts, options, settings, all_as_qtl } = self;
        Fingerprint::new((parts.fingerprint(), settings, options.tolerance, all_as_qtl))
    }

    /// Estimates the priors from all the loci of `project`, even if `--only` selects a few: loci
    /// that were chosen for their signals would overstate sharing.
    pub fn learn_project_priors(
        &self,
        project: &Project,
        scope: LoadScope,
        out: &ResultsDir,
    ) -> Result<Option<Learned>> {
        if self.options.only.is_empty() || !self.settings.learns_priors() {
            return self.learn_priors("cafeh", scope, out);
        }
        let options = &Options { only: Vec::new(), ..self.options.clone() };
        let parts = &Parts::open_with_scope(LoadScope::Project, project, options, out)?;
        CafehStep { parts, options, ..*self }.learn_priors("cafeh-project", LoadScope::Project, out)
    }

    /// Estimates the priors from the loci in `scope`; `None` if other shards hold some of the loci.
    /// The prior on variants is not used: it concerns the location of signals, not their sharing,
    /// and computing it can take longer than the fit.
    fn learn_priors(
        &self,
        journal_prefix: &str,
        scope: LoadScope,
        out: &ResultsDir,
    ) -> Result<Option<Learned>> {
        let solver = JointSolver::new(self.settings, self.options, Learned::default())?;
        let (JointSolver::Default(model), true) = (solver, self.learns_priors()) else {
            return Ok(Some(Learned::default()));
        };
        let pooled =
            out.journal(&format!("{journal_prefix}-hyperparameters"), self.fingerprint())?;
        let learned = if let Some(learned) = pooled.get(0)? {
            learned
        } else {
            let stride = self.parts.number_limit().div_ceil(MAX_TRAINING_LOCI);
            let is_training_locus = |number: usize| {
                number.is_multiple_of(stride)
                    && (scope == LoadScope::Project || self.parts.owns(number))
            };
            // A locus that fails here fails again when it is fitted, and is reported then.
            let task = LocusTask::OnData(&|locus| {
                Ok(model
                    .gather(&FittableStudies::new(locus, self.all_as_qtl).to_model_input())
                    .ok())
            });
            let journal = out.journal(&format!("{journal_prefix}-draws"), self.fingerprint())?;
            let (label, mut loci) = ("Estimating sharing", Vec::new());
            self.parts.map_selected(
                label,
                &journal,
                is_training_locus,
                task,
                |_, _, statistics| {
                    loci.extend(statistics);
                    Ok(())
                },
            )?;
            if scope == LoadScope::Shard && out.division().shard.is_some() {
                return Ok(None);
            }
            Learned::from_loci(&loci)
        };
        pooled.put(0, &learned)?;
        Ok(Some(learned))
    }

    /// Fits each locus and writes the tables. `prior` weights the variants of each QTL study.
    pub fn fit_loci(
        &self,
        learned: Learned,
        prior: JobPrior<'_>,
        signals: &SignalSet,
        log: &mut RunLog,
        out: &ResultsDir,
    ) -> Result<(CafehSummary, JointFits)> {
        let Self { parts, options, settings, all_as_qtl } = *self;
        settings.record_in(log);
        if self.learns_priors() {
            log.set("learned", describe_priors(&learned, parts.studies(), all_as_qtl));
        }
        let solver = JointSolver::new(settings, options, learned)?;
        let dependencies = (self.fingerprint(), options.min_pip, prior.fingerprint());
        let journal = out.journal("cafeh", Fingerprint::new(dependencies))?;
        let diagnostics_journal = (settings.inference == Inference::Sampler)
            .then(|| out.journal("cafeh-diagnostics", journal.fingerprint().clone()))
            .transpose()?;
        let mut writer =
            CafehWriter::create(out, prior.provenance(), |sink| parts.scan_catalogue(sink))?;
        let mut plots = PlotWriter::create(out)?;
        let fit_locus = |locus: &LocusData<'_>| {
            let (studies, prior) = (FittableStudies::new(locus, all_as_qtl), prior.start_locus());
            let (mut record, diagnostics) = studies.fit(&solver, &prior, options.min_pip)?;
            record.discount_edges(&EdgeDiscount::for_studies(signals, locus), options.min_pip);
            if let (Some(journal), Some(diagnostics)) = (&diagnostics_journal, diagnostics) {
                journal.put(locus.number, &diagnostics)?;
            }
            let plot = locuskit_report::create_plot_row(locus, &record.studies)?;
            Ok(CafehEntry { record, plot, lookups: prior.into_lookups() })
        };
        parts.map_loci("Fitting jointly", &journal, fit_locus, |catalogue, number, entry| {
            if let Some(journal) = &diagnostics_journal {
                writer.write_diagnostics(out, &entry.record, journal.get(number)?)?;
            }
            plots.write(&entry.plot)?;
            prior.add_lookups(entry.lookups);
            writer.write(catalogue, &entry.record)
        })?;
        plots.finish()?;
        Ok((writer.finish(log)?, JointFits(journal)))
    }
}

/// The value of `learned` in `run.json`.
fn describe_priors(
    learned: &Learned,
    studies: &[StudyInfo],
    all_as_qtl: bool,
) -> serde_json::Value {
    let qtl_count = studies.iter().filter(|s| all_as_qtl || s.kind == StudyKind::Qtl).count();
    let pairs = (0..studies.len()).flat_map(|t| (t + 1..studies.len()).map(move |u| (t, u)));
    let correlations: Vec<_> = pairs
        .map(|(t, u)| (&studies[t].name, &studies[u].name, learned.noise_correlation(t, u)))
        .filter(|&(_, _, correlation)| correlation != 0.0)
        .collect();
    json!({
        "signals_per_locus": learned.rates(qtl_count, studies.len() - qtl_count),
        "noise_correlations": correlations,
        "hyperparameters": learned.hyperparameters(),
    })
}
