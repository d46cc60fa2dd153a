//! The `reweight` step: each pure credible set under a prior, without a refit.

mod record;

use std::path::{Path, PathBuf};

use locuskit_annotations::{AnnotationSources, Annotations};
use locuskit_core_types::catalogue::Catalogue;
use locuskit_core_types::{StudyKind, Variant};
use locuskit_dataset::LocusData;
use locuskit_io::columns::ColumnMap;
use locuskit_io::serialize_paths;
pub use locuskit_results::StudyChanges;
use locuskit_results::plots::copy_figure_tables;
use locuskit_results::{
    ChangeWriter, FitRecord, Journal, PosteriorWriter, ResultsDir, ResultsReader, ReweightedRecord,
};
use locuskit_runtime::{Division, Fingerprint, RunLog};
use locuskit_susie_reweight::{ReweightParams, Reweighter};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use self::record::{LocusLd, RecordReweighter};
use crate::finemap::ProjectFits;
use crate::fits::published::{check_uniform_directory, read_uniform_fits};
use crate::fits::{FitSource, InMemoryFits, StoredFits};
use crate::parts::LocusTask;
use crate::prior::{JobPrior, LookupCounts, PriorFile, PriorSource};
use crate::{Error, JobOutput, Options, Result};

/// The step's own options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The probability that a credible set contains its causal variant.
    pub coverage: f64,
    /// A set whose purity is known to have fallen below this is dropped.
    pub min_purity: f64,
    /// The maximum ratio of a locus's largest weight to its smallest.
    pub max_ratio: Option<f64>,
    /// The studies to reweight. If empty: the QTL studies, because a prior on expression does not
    /// apply to a GWAS; or every study if there is no QTL study.
    pub studies: Vec<String>,
    /// Variants with a smaller PIP, and in no set, are not added to `variants.parquet`.
    pub min_pip: f64,
}

impl Default for Settings {
    fn default() -> Self {
        let min_pip = Options::default().min_pip;
        Self { coverage: 0.95, min_purity: 0.0, max_ratio: None, studies: Vec::new(), min_pip }
    }
}

impl Settings {
    pub(crate) fn to_reweighter(&self) -> Result<Reweighter> {
        let params = ReweightParams::default().coverage(self.coverage).min_purity(self.min_purity);
        params.max_ratio(self.max_ratio).check().map_err(Error::new)
    }
}

/// The inputs and settings of a job on files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReweightJob {
    /// A results directory, or a table of PIPs and credible sets.
    #[serde(serialize_with = "serialize_paths")]
    pub results: PathBuf,
    /// The columns of such a table.
    pub columns: ColumnMap,
    /// A table of prior weights, or `builtin`.
    #[serde(serialize_with = "serialize_paths")]
    pub prior: PathBuf,
    /// Gene models, for the built-in prior.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// The loci to keep; all of them if empty.
    pub only: Vec<String>,
    /// The settings.
    pub settings: Settings,
}

/// Runs a job into the directory `out`. Without LD, each new set's purity is a lower bound.
pub fn run(
    job: &ReweightJob,
    division: &Division,
    out: &Path,
) -> Result<JobOutput<Vec<StudyChanges>>> {
    let ReweightJob { results: path, columns, only, settings, .. } = job;
    settings.to_reweighter()?;
    let out = ResultsDir::for_job(out, "reweight", serde_json::json!({"reweight": job}), division)?;
    let mut log = RunLog::default();
    if check_uniform_directory(path, &mut log)? {
        copy_figure_tables(&ResultsReader::open(path)?, &out)?;
        let fits = StoredFits::open(path, only, &out)?;
        return reweight_by_table(&fits, &fits.studies, job, log, out);
    }
    let mut results = read_uniform_fits(path, columns, &mut log)?.swap_remove(0);
    locuskit_core_types::retain_named_loci(&mut results.records, |record| &record.locus, only)?;
    let studies = FxHashSet::from_iter(results.records.iter().map(|r| (r.study.clone(), r.kind)));
    let fingerprint = log.fingerprint((columns, only));
    let fits = InMemoryFits { results: &results, fingerprint, shard: division.shard };
    reweight_by_table(&fits, &Vec::from_iter(studies), job, log, out)
}

fn reweight_by_table(
    fits: &impl FitSource,
    studies: &[(String, StudyKind)],
    job: &ReweightJob,
    mut log: RunLog,
    out: ResultsDir,
) -> Result<JobOutput<Vec<StudyChanges>>> {
    let load_genes = |log: &mut RunLog| {
        let sources = AnnotationSources { genes: job.genes.clone(), tracks: Vec::new() };
        let annotations = Annotations::load(&sources)?;
        annotations.record_inputs(log)?;
        Ok(annotations)
    };
    let table = PriorFile::read_or_builtin(&job.prior, studies, load_genes, &mut log)?;
    let (step, mut writer) = ReweightStep::new(fits, studies, &table, &job.settings, &out)?;
    let reweight = |catalogue: &[Variant], number| {
        step.reweight_locus(catalogue, &fits.read_records(number)?, None)
    };
    fits.map_loci("Reweighting", &step.journal, reweight, |catalogue, number, entry| {
        step.write_locus(&mut writer, catalogue, number, entry)
    })?;
    table.record_coverage(&mut log, &out)?;
    writer.commit(&job.settings, log, out)
}

/// Reweights a project's fits by any prior. Each new set's purity is exact.
pub(crate) fn reweight_project(
    fits: &ProjectFits<'_>,
    prior: &dyn PriorSource,
    settings: &Settings,
    out: ResultsDir,
) -> Result<(JobOutput<Vec<StudyChanges>>, ReweightedFits)> {
    let studies: Vec<_> = fits.parts.studies().iter().map(|s| (s.name.clone(), s.kind)).collect();
    let (step, mut writer) = ReweightStep::new(fits, &studies, prior, settings, &out)?;
    let task = LocusTask::Lazy(&|catalogue, number, batch| {
        let records = fits.read_records(number)?;
        if !records.iter().any(|record| step.is_reweighted(record)) {
            return step.reweight_locus(catalogue, &records, None);
        }
        batch.with_locus(number, |locus| step.reweight_locus(catalogue, &records, Some(locus)))
    });
    let is_owned = |number| fits.parts.owns(number);
    fits.parts.map_selected(
        "Reweighting",
        &step.journal,
        is_owned,
        task,
        |catalogue, number, entry| step.write_locus(&mut writer, catalogue, number, entry),
    )?;
    Ok((writer.commit(settings, RunLog::default(), out)?, ReweightedFits(step.journal)))
}

/// The journal entry of one locus.
#[derive(Serialize, Deserialize)]
struct ReweightEntry {
    /// For each study; `None` if its record is unchanged.
    records: Vec<Option<ReweightedRecord>>,
    lookups: LookupCounts,
}

/// The reweighted fits, readable until the job that made them commits.
pub(crate) struct ReweightedFits(Journal);

impl ReweightedFits {
    pub fn fingerprint(&self) -> &Fingerprint {
        self.0.fingerprint()
    }

    /// A locus's records; `None` for those that are unchanged.
    pub fn read_records(&self, number: usize) -> Result<Vec<Option<FitRecord>>> {
        let entry: ReweightEntry = self.0.require(number)?;
        Ok(entry.records.into_iter().map(|new| Some(new?.record)).collect())
    }
}

struct ReweightStep<'a, F> {
    fits: &'a F,
    prior: JobPrior<'a>,
    reweighter: RecordReweighter,
    selected_studies: FxHashSet<&'a str>,
    journal: Journal,
}

struct ReweightWriter {
    posteriors: PosteriorWriter,
    changes: ChangeWriter,
}

impl<'a, F: FitSource> ReweightStep<'a, F> {
    fn new(
        fits: &'a F,
        studies: &'a [(String, StudyKind)],
        prior: &'a dyn PriorSource,
        settings: &Settings,
        out: &ResultsDir,
    ) -> Result<(Self, ReweightWriter)> {
        let is_unknown = |name: &&String| studies.iter().all(|(study, _)| study != *name);
        if let Some(name) = settings.studies.iter().find(is_unknown) {
            return Err(Error::UnknownStudy { name: name.clone() });
        }
        let has_qtl = studies.iter().any(|&(_, kind)| kind == StudyKind::Qtl);
        let selected = studies.iter().filter(|(name, kind)| match &settings.studies[..] {
            [] => *kind == StudyKind::Qtl || !has_qtl,
            requested => requested.contains(name),
        });
        let dependencies = (fits.fingerprint(), prior.fingerprint(), settings);
        let step = Self {
            fits,
            prior: JobPrior(Some(prior)),
            reweighter: RecordReweighter {
                model: settings.to_reweighter()?,
                min_pip: settings.min_pip,
            },
            selected_studies: selected.map(|(name, _)| name.as_str()).collect(),
            journal: out.journal("reweight", Fingerprint::new(dependencies))?,
        };
        let posteriors =
            PosteriorWriter::create(out, prior.provenance(), |sink| fits.scan_catalogue(sink))?;
        Ok((step, ReweightWriter { posteriors, changes: ChangeWriter::create(out)? }))
    }

    fn is_reweighted(&self, record: &FitRecord) -> bool {
        !record.signals.is_empty() && self.selected_studies.contains(record.study.as_str())
    }

    /// `data` gives the LD. Its studies are in the order of the locus's records.
    fn reweight_locus(
        &self,
        catalogue: &[Variant],
        old_records: &[FitRecord],
        data: Option<&LocusData<'_>>,
    ) -> Result<ReweightEntry> {
        let prior = self.prior.start_locus();
        let records = old_records.iter().enumerate().map(|(index, old)| {
            if !self.is_reweighted(old) {
                return Ok(None);
            }
            let ld = data.and_then(|LocusData { indices, studies, .. }| {
                Some(LocusLd { indices, ld: studies[index].solver_input().ok()?.ld })
            });
            let mut new = self.reweighter.reweight(old, catalogue, &prior, ld)?;
            if let Some((new, data)) = new.as_mut().zip(data) {
                locuskit_signals::set_member_effects(&mut new.record, data, &data.studies[index]);
            }
            Ok(new)
        });
        Ok(ReweightEntry {
            records: records.collect::<Result<_>>()?,
            lookups: prior.into_lookups(),
        })
    }

    fn write_locus(
        &self,
        writer: &mut ReweightWriter,
        catalogue: Catalogue<'_>,
        number: usize,
        entry: ReweightEntry,
    ) -> Result<()> {
        self.prior.add_lookups(entry.lookups);
        for (old, new) in self.fits.read_records(number)?.iter().zip(&entry.records) {
            writer.posteriors.write(catalogue, new.as_ref().map_or(old, |new| &new.record))?;
            writer.changes.write(catalogue, old, new.as_ref())?;
        }
        Ok(())
    }
}

impl ReweightWriter {
    fn commit(
        self,
        settings: &Settings,
        mut log: RunLog,
        out: ResultsDir,
    ) -> Result<JobOutput<Vec<StudyChanges>>> {
        let (counts, mut changes) = (self.posteriors.finish()?, self.changes.finish()?);
        // A GWAS is left alone, and its sets count once however many loci list them.
        for (changes, counts) in changes.iter_mut().zip(counts).filter(|(c, _)| c.sets == 0) {
            (changes.left_alone, changes.confident) = (counts.sets, [counts.confident; 2]);
        }
        log.set("settings", settings);
        log.set("summary", &changes);
        JobOutput::commit(changes, log, out)
    }
}
