//! The `finemap` step: each study separately, at each locus.

mod solver;
mod sumstats;

use std::path::Path;

use locuskit_core_types::catalogue::{Catalogue, VariantSink};
use locuskit_core_types::{Prior, Variant};
use locuskit_dataset::{LocusData, StudyData};
use locuskit_io::project::Project;
use locuskit_results::plots::{PlotRow, PlotWriter};
use locuskit_results::{
    FitCounts, FitRecord, Journal, PosteriorWriter, Reason, ResultsDir, Status,
};
use locuskit_runtime::{Fingerprint, RunLog};
use locuskit_signals::{GwasFits, SignalSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::solver::StudySolver;
pub use self::solver::{FinemapMethod, Settings};
use self::sumstats::{SumstatsRow, SumstatsWriter};
use crate::error::format_chain;
use crate::fits::{FitSource, create_fitted_record, create_unfitted_record, set_convergence};
use crate::parts::LocusTask;
use crate::prior::{JobPrior, LocusPrior, LookupCounts, PriorFile};
use crate::{Error, JobOutput, Options, Parts, Result};

/// Fine-maps a project into the directory `out`. The summary has the counts of each study.
pub fn project(
    project: &Project,
    options: &Options,
    settings: &Settings,
    out: &Path,
) -> Result<JobOutput<Vec<FitCounts>>> {
    // The settings and `out` are validated before any file is read.
    StudySolver::new(settings, options)?;
    let job = serde_json::json!({"finemap": (project, options, settings)});
    let out = ResultsDir::for_job(out, "finemap", job, &options.division)?;
    let parts = Parts::open(project, options, &out)?;
    locuskit_report::store_genes(&parts, &out)?;
    Ok(run(&parts, options, settings, out)?.0)
}

/// The journal entry of one locus.
#[derive(Serialize, Deserialize)]
struct FinemapEntry {
    records: Vec<FitRecord>,
    plot: PlotRow,
    /// For each study if they are to be written, and otherwise empty.
    statistics: Vec<Vec<SumstatsRow>>,
    lookups: LookupCounts,
}

/// A project's fits, readable until the job that made them commits.
pub(crate) struct ProjectFits<'a> {
    pub parts: &'a Parts,
    pub gwas: GwasFits,
    journal: Journal,
}

impl<'a> ProjectFits<'a> {
    /// Opens the journal of the fits, which shards or an interrupted run may have filled.
    pub fn open(
        parts: &'a Parts,
        options: &Options,
        settings: &Settings,
        prior: JobPrior<'_>,
        out: &ResultsDir,
    ) -> Result<Self> {
        Self::open_stage("finemap", parts, options, settings, prior, out)
    }

    fn open_stage(
        stage: &str,
        parts: &'a Parts,
        options: &Options,
        settings: &Settings,
        prior: JobPrior<'_>,
        out: &ResultsDir,
    ) -> Result<Self> {
        let Options { seed, tolerance, min_pip, .. } = options;
        let dependencies =
            (parts.fingerprint(), settings, seed, tolerance, min_pip, prior.fingerprint());
        let journal = out.journal(stage, Fingerprint::new(dependencies))?;
        Ok(Self { parts, gwas: GwasFits::new(&[], out.spool()), journal })
    }
}

impl FitSource for ProjectFits<'_> {
    fn fingerprint(&self) -> &Fingerprint {
        self.journal.fingerprint()
    }

    fn scan_catalogue(&self, sink: VariantSink<'_, Error>) -> Result<()> {
        self.parts.scan_catalogue(sink)
    }

    fn read_records(&self, number: usize) -> Result<Vec<FitRecord>> {
        Ok(self.journal.require::<FinemapEntry>(number)?.records)
    }

    fn map_loci<T: Serialize + DeserializeOwned + Send>(
        &self,
        label: &str,
        journal: &Journal,
        work: impl Fn(&[Variant], usize) -> Result<T> + Sync,
        sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()> {
        let is_owned = |number| self.parts.owns(number);
        self.parts.map_selected(label, journal, is_owned, LocusTask::OnVariants(&work), sink)
    }
}

/// Fine-maps the loci of `parts`. If they are those of QTL studies, each GWAS is fitted on loci of
/// its own, into the subdirectory `gwas`, and its records at the QTLs' loci are taken from those.
pub(crate) fn run<'a>(
    parts: &'a Parts,
    options: &Options,
    settings: &Settings,
    out: ResultsDir,
) -> Result<(JobOutput<Vec<FitCounts>>, ProjectFits<'a>)> {
    let mut log = parts.log().clone();
    log.set("settings", settings);
    let table = PriorFile::read_for_project(options.prior.as_deref(), parts, &mut log)?;
    let prior = JobPrior::from_table(table.as_ref());
    let step =
        FinemapStep { solver: StudySolver::new(settings, options)?, options, settings, prior };
    let mut fits = ProjectFits::open(parts, options, settings, prior, &out)?;
    let gwas_counts = step.fit_gwas(parts, &mut fits.gwas, &log, &out)?;
    let mut window_fits = fits.gwas.clone();
    let add = |variants: &[Variant], _, records: &[FitRecord]| {
        window_fits.add_window_fits(variants, records);
        Ok(())
    };
    let mut counts = step.fit_loci("Fine-mapping", &fits, None, &out, add)?.finish()?;
    fits.gwas = window_fits;
    for own in gwas_counts {
        if let Some(counts) = counts.iter_mut().find(|counts| counts.study == own.study) {
            *counts = own;
        }
    }
    if let Some(table) = &table {
        table.record_coverage(&mut log, &out)?;
    }
    log.set("summary", &counts);
    Ok((JobOutput::commit(counts, log, out)?, fits))
}

/// The signals of each GWAS of `parts`, which is fine-mapped into the subdirectory `gwas` of `out`.
/// `None` if none has loci of its own.
pub(crate) fn find_gwas_signals(
    parts: &Parts,
    options: &Options,
    out: &ResultsDir,
) -> Result<Option<SignalSet>> {
    let (settings, prior) = (&Settings::default(), JobPrior::default());
    let step =
        FinemapStep { solver: StudySolver::new(settings, options)?, options, settings, prior };
    let mut fits = GwasFits::new(&[], out.spool());
    step.fit_gwas(parts, &mut fits, parts.log(), out)?;
    if !parts.studies().iter().any(|study| fits.has_own_loci(&study.name)) {
        return Ok(None);
    }
    fits.signals.add_project(parts, None)?;
    Ok(Some(fits.signals))
}

struct FinemapStep<'a> {
    solver: StudySolver,
    options: &'a Options,
    settings: &'a Settings,
    prior: JobPrior<'a>,
}

impl FinemapStep<'_> {
    /// Fits each GWAS that has loci of its own, into `fits` and the subdirectory `gwas` of `out`.
    fn fit_gwas(
        &self,
        parts: &Parts,
        fits: &mut GwasFits,
        log: &RunLog,
        out: &ResultsDir,
    ) -> Result<Vec<FitCounts>> {
        let Self { options, settings, prior, .. } = *self;
        let Some(own) = &parts.open_gwas_parts(out)? else { return Ok(Vec::new()) };
        let (directory, mut log) = (out.step("gwas", "finemap")?, log.clone());
        let own_fits = ProjectFits::open_stage("finemap-gwas", own, options, settings, prior, out)?;
        let tags = &out.journal("gwas-tags", own_fits.fingerprint().clone())?;
        *fits = GwasFits::new(own.studies(), out.spool());
        let add = |variants: &[Variant], number, records: &[FitRecord]| {
            Ok(fits.add_own_locus(variants, records, tags.require(number)?)?)
        };
        let mut writer =
            self.fit_loci("Fine-mapping the GWAS", &own_fits, Some(tags), &directory, add)?;
        writer.allow_no_fit();
        let counts = writer.finish()?;
        log.set("summary", &counts);
        directory.commit(&log)?;
        Ok(counts)
    }

    /// Fits each locus, passes its catalogue, number and records to `visit`, and writes them to
    /// `out`. The variants that tag each signal go to `tags`.
    fn fit_loci(
        &self,
        label: &str,
        ProjectFits { parts, gwas, journal }: &ProjectFits<'_>,
        tags: Option<&Journal>,
        out: &ResultsDir,
        mut visit: impl FnMut(&[Variant], usize, &[FitRecord]) -> Result<()> + Send,
    ) -> Result<PosteriorWriter> {
        let Self { ref solver, options, settings, prior } = *self;
        let scan_catalogue = |sink: VariantSink<'_, Error>| parts.scan_catalogue(sink);
        let mut posteriors = PosteriorWriter::create(out, prior.provenance(), scan_catalogue)?;
        let mut plots = PlotWriter::create(out)?;
        let mut sumstats =
            settings.write_sumstats.then(|| SumstatsWriter::create(out)).transpose()?;

        let fit_locus = |locus: &LocusData<'_>| {
            let prior = prior.start_locus();
            let fit = |study: &StudyData<'_>| {
                if gwas.has_own_loci(&study.info.name) && study.solver_input().is_ok() {
                    return Ok(gwas.project(locus, study)?);
                }
                let mut record =
                    fit_study(solver, settings, locus, study, &prior, options.min_pip)?;
                if let Some(core) = parts.get_core(locus.locus) {
                    record.retain_region(locus.catalogue, core);
                }
                Ok(record)
            };
            let records = locus.studies.iter().map(fit).collect::<Result<Vec<_>>>()?;
            if let Some(tags) = tags {
                tags.put(locus.number, &locuskit_signals::find_tags(locus, &records))?;
            }
            let studies = locus.studies.iter().filter(|_| settings.write_sumstats);
            let statistics = studies.map(|study| sumstats::list_rows(locus, study)).collect();
            let plot = locuskit_report::create_plot_row(locus, &records)?;
            Ok(FinemapEntry { records, plot, statistics, lookups: prior.into_lookups() })
        };
        parts.map_loci(label, journal, fit_locus, |catalogue, number, entry| {
            plots.write(&entry.plot)?;
            prior.add_lookups(entry.lookups);
            for (index, record) in entry.records.iter().enumerate() {
                posteriors.write(catalogue, record)?;
                if let Some(writer) = &mut sumstats {
                    writer.write(catalogue, record, &entry.statistics[index])?;
                }
            }
            visit(catalogue.variants, number, &entry.records)
        })?;
        sumstats.map(SumstatsWriter::finish).transpose()?;
        plots.finish()?;
        Ok(posteriors)
    }
}

/// If the fit fails, the record has the reason; only an error of `prior` stops the job.
fn fit_study(
    solver: &StudySolver,
    settings: &Settings,
    locus: &LocusData<'_>,
    study: &StudyData<'_>,
    prior: &LocusPrior<'_>,
    min_pip: f64,
) -> Result<FitRecord> {
    let input =
        if settings.is_published { study.uncorrected_input(false) } else { study.solver_input() };
    let input = match input {
        Ok(input) => input,
        Err(reason) => return Ok(create_unfitted_record(locus, study, Status::Skipped, reason)),
    };
    let weights = prior.get_weights(locus.locus, &study.info.name, &locus.variants)?;
    let prior = weights.map(Prior::from_weights).transpose().map_err(Error::new);
    Ok(match prior.and_then(|prior| solver.fit(&input, study.variance, prior.as_ref())) {
        Err(error) => create_unfitted_record(locus, study, Status::Failed, format_chain(&error)),
        Ok(fit) => {
            let mut record = create_fitted_record(locus, study, &fit.posterior, min_pip);
            set_convergence(&mut record, fit.converged, &Reason::NoConvergence);
            if let (Some(elbo), Some(n), Some(variance)) = (fit.elbo, study.n, study.variance) {
                record.details.elbo = Some(elbo - 0.5 * n * variance.ln());
            }
            record
        }
    })
}
