//! Per-variant priors, from a table or from a model.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use locuskit_annotations::{Annotations, GeneModels};
use locuskit_core_types::stored::Stored;
use locuskit_core_types::{
    BuildEvidence, Locus, StudyInfo, StudyKind, Variant, VariantMismatch, normalize_gene_id,
};
use locuskit_dataset::PartitionedProject;
use locuskit_ems::{BUILTIN_NAME, Model, Scorer, TissueModel};
use locuskit_io::input::read_prefix;
use locuskit_io::priors::{self, PriorTable};
use locuskit_results::{Provenance, ResultsDir};
use locuskit_runtime::{Fingerprint, RunLog};
use serde::{Deserialize, Serialize};

use crate::warning::JobWarning;
use crate::{Error, Result};

/// The name of an EMS model in a results directory.
pub(crate) const MODEL_FILE: &str = "model.ems";

/// A weight for each variant, on any scale. `None` keeps the uniform prior.
pub type PriorWeights = Option<Vec<f64>>;

/// The numbers of variants that were looked up in a table of weights, and found.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LookupCounts {
    requested: u64,
    found: u64,
}

/// A source of prior weights.
pub trait PriorSource: Sync {
    /// The weights of `variants` in one study, and the lookups that a table made for them.
    fn look_up(
        &self,
        locus: &Locus,
        study: &str,
        variants: &[Variant],
    ) -> Result<(PriorWeights, LookupCounts)>;

    /// The fingerprint of all that the weights depend on.
    fn fingerprint(&self) -> Fingerprint;

    /// What posteriors that are computed with these weights record about their prior.
    fn provenance(&self) -> Provenance;

    /// Adds lookups to the job's total.
    fn add_lookups(&self, _counts: LookupCounts) {}
}

/// A job's prior, if it has one.
#[derive(Clone, Copy, Default)]
pub(crate) struct JobPrior<'a>(pub Option<&'a dyn PriorSource>);

/// A job's prior at one locus. Its lookups are journalled with the locus's result, and added to the
/// job's total when that is written, so that a resumed job counts them all.
pub(crate) struct LocusPrior<'a> {
    source: Option<&'a dyn PriorSource>,
    lookups: Cell<LookupCounts>,
}

impl<'a> JobPrior<'a> {
    pub fn from_table(table: Option<&'a PriorFile>) -> Self {
        Self(table.map(|table| table as _))
    }

    pub fn fingerprint(self) -> Option<Fingerprint> {
        self.0.map(PriorSource::fingerprint)
    }

    pub fn provenance(self) -> Provenance {
        self.0.map_or(Provenance::Uniform, PriorSource::provenance)
    }

    pub fn start_locus(self) -> LocusPrior<'a> {
        LocusPrior { source: self.0, lookups: Cell::default() }
    }

    pub fn add_lookups(self, counts: LookupCounts) {
        if let Some(source) = self.0 {
            source.add_lookups(counts);
        }
    }
}

impl LocusPrior<'_> {
    pub fn get_weights(
        &self,
        locus: &Locus,
        study: &str,
        variants: &[Variant],
    ) -> Result<PriorWeights> {
        let Some(source) = self.source else { return Ok(None) };
        let (weights, new) = source.look_up(locus, study, variants)?;
        self.lookups.update(|old| LookupCounts {
            requested: old.requested + new.requested,
            found: old.found + new.found,
        });
        Ok(weights)
    }

    pub fn into_lookups(self) -> LookupCounts {
        self.lookups.get()
    }
}

/// What `--prior` names.
enum WeightSource {
    Table(Box<PriorTable>),
    Builtin { genes: GeneModels, scorer: Box<Scorer> },
}

/// The table that `--prior` names, or the built-in model.
pub(crate) struct PriorFile {
    source: WeightSource,
    pub path: PathBuf,
    file_fingerprint: Fingerprint,
    /// The job's studies that the table does not apply to.
    excluded_studies: Vec<String>,
    requested_count: AtomicU64,
    found_count: AtomicU64,
    /// Of the loci at which the table has no variant, the one with the smallest ID.
    unmatched: Mutex<Option<(String, Vec<Variant>)>>,
}

impl PriorFile {
    /// Reads the table, and records it in `log`. A table of one study applies to every study,
    /// unless that study is among the job's `studies`; it then applies to that one only.
    pub fn read(path: &Path, studies: &[&str], log: &mut RunLog) -> Result<Self> {
        if path == Path::new(BUILTIN_NAME) {
            return Err(Error::BuiltinNotApplicable);
        }
        if is_ems_model(path) {
            return Err(Error::ModelAsPrior { path: path.into() });
        }
        let (table, mut file_log) = (priors::read(path)?, RunLog::default());
        file_log.record_input(path, &table.dropped)?;
        log.merge_step(&file_log);
        log.record_build(path, table.first_variants.first().and_then(BuildEvidence::from_variant))?;
        let mut others = BTreeSet::from_iter(studies.iter().copied());
        let is_study_specific = matches!(table.studies()[..], [only] if others.remove(only));
        let excluded_studies = others.into_iter().filter(|_| is_study_specific).map(String::from);
        let fingerprint = file_log.fingerprint(());
        Ok(Self::new(
            WeightSource::Table(table.into()),
            path,
            fingerprint,
            excluded_studies.collect(),
        ))
    }

    fn new(
        source: WeightSource,
        path: &Path,
        file_fingerprint: Fingerprint,
        excluded_studies: Vec<String>,
    ) -> Self {
        let (path, (requested_count, found_count, unmatched)) = (path.into(), Default::default());
        Self {
            source,
            path,
            file_fingerprint,
            excluded_studies,
            requested_count,
            found_count,
            unmatched,
        }
    }

    /// As [`read`](Self::read), except that `builtin` is the built-in model, of the genes that
    /// `load_genes` returns. It applies only to the QTL studies.
    pub fn read_or_builtin(
        path: &Path,
        studies: &[(String, StudyKind)],
        load_genes: impl FnOnce(&mut RunLog) -> Result<Annotations>,
        log: &mut RunLog,
    ) -> Result<Self> {
        if path != Path::new(BUILTIN_NAME) {
            return Self::read(path, &Vec::from_iter(studies.iter().map(|s| s.0.as_str())), log);
        }
        let others = studies.iter().filter(|(_, kind)| *kind != StudyKind::Qtl);
        let excluded = Vec::from_iter(others.map(|(name, _)| name.clone()));
        if excluded.len() == studies.len() {
            return Err(Error::BuiltinNotApplicable);
        }
        let Annotations { genes, annotator, .. } = load_genes(log)?;
        let scorer = Scorer::new(TissueModel::builtin().clone(), &annotator)?;
        match scorer.absent_features().to_vec() {
            _ if genes.is_empty() => log.warn(JobWarning::BuiltinWithoutGenes),
            names if !names.is_empty() => log.warn(JobWarning::AbsentFeatures { names }),
            _ => {}
        }
        let fingerprint = log.fingerprint(scorer.model());
        Ok(Self::new(
            WeightSource::Builtin { genes, scorer: scorer.into() },
            path,
            fingerprint,
            excluded,
        ))
    }

    /// The prior of a job on a project, if `path` is given.
    pub fn read_for_project(
        path: Option<&Path>,
        project: &PartitionedProject,
        log: &mut RunLog,
    ) -> Result<Option<Self>> {
        let studies = Vec::from_iter(project.studies().iter().map(|s| (s.name.clone(), s.kind)));
        let load_genes = |_: &mut RunLog| Ok(Annotations::from_genes(project.genes().to_vec()));
        path.map(|path| Self::read_or_builtin(path, &studies, load_genes, log)).transpose()
    }

    /// As [`read`](Self::read), if `path` is given.
    pub fn read_optional(
        path: Option<&Path>,
        studies: &[StudyInfo],
        log: &mut RunLog,
    ) -> Result<Option<Self>> {
        let names = Vec::from_iter(studies.iter().map(|study| study.name.as_str()));
        path.map(|path| Self::read(path, &names, log)).transpose()
    }

    /// The weights, for work that is not journalled: the lookups are counted at once.
    pub fn get_weights(
        &self,
        locus: &Locus,
        study: &str,
        variants: &[Variant],
    ) -> Result<PriorWeights> {
        let (weights, lookups) = self.look_up(locus, study, variants)?;
        self.add_lookups(lookups);
        Ok(weights)
    }

    /// Records the fraction of the job's variants that the table has. Having none is an error,
    /// because the results would appear to have a prior; a shard alone may have none.
    pub fn record_coverage(&self, log: &mut RunLog, out: &ResultsDir) -> Result<()> {
        let (requested, found) =
            (self.requested_count.load(Relaxed), self.found_count.load(Relaxed));
        log.set_input_field(&self.path, "variants_looked_up", requested);
        log.set_input_field(&self.path, "variants_found", found);
        if requested > 0 && found == 0 && !out.division().is_partial() {
            return Err(self.explain_mismatch());
        }
        if found < requested {
            let percentage = 100.0 * found as f64 / requested as f64;
            log.warn(JobWarning::PartialPrior { path: self.path.clone(), percentage });
        }
        Ok(())
    }

    /// The error of a table that has none of the job's variants.
    fn explain_mismatch(&self) -> Error {
        let WeightSource::Table(table) = &self.source else { return Error::BuiltinNotApplicable };
        let unmatched = self.unmatched.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (path, (locus, variants)) = (self.path.clone(), unmatched.unwrap_or_default());
        let loci = table.list_loci();
        if !loci.is_empty()
            && loci.iter().all(|id| normalize_gene_id(id) != normalize_gene_id(&locus))
        {
            return Error::PriorLacksLoci {
                path,
                examples: loci[..loci.len().min(3)].join(", "),
                locus,
            };
        }
        let mismatch = VariantMismatch::diagnose([&table.first_variants, &variants]).into();
        Error::PriorMatchesNothing { path, mismatch }
    }
}

/// Whether `path` is a stored EMS model, or the results directory of one.
fn is_ems_model(path: &Path) -> bool {
    let is_model = |path: &Path| {
        path.is_file() && read_prefix(path, 64).is_ok_and(|bytes| Model::has_header(&bytes))
    };
    is_model(path) || is_model(&path.join(MODEL_FILE))
}

impl PriorSource for PriorFile {
    /// A variant that the table lacks gets the base rate: the table's own if it has one, and
    /// otherwise the mean of the locus's other weights.
    fn look_up(
        &self,
        locus: &Locus,
        study: &str,
        variants: &[Variant],
    ) -> Result<(PriorWeights, LookupCounts)> {
        if self.excluded_studies.iter().any(|name| name == study) {
            return Ok(Default::default());
        }
        let table = match &self.source {
            WeightSource::Table(table) => table,
            WeightSource::Builtin { genes, scorer } => {
                let target = genes.resolve_target(locus);
                let found = variants.iter().filter_map(|v| target.distance(v.pos)).count() as u64;
                let scores =
                    (found > 0).then(|| scorer.score_locus(target, variants)).transpose()?;
                let weights = scores.map(|scores| scores.iter().map(|s| s.normalized).collect());
                return Ok((weights, LookupCounts { requested: variants.len() as u64, found }));
            }
        };
        let listed = table.find_weights(&locus.id, study, variants)?;
        let (sum, found) = listed
            .iter()
            .flatten()
            .fold((0.0, 0), |(sum, count), weight| (sum + weight, count + 1));
        if found == 0 {
            let mut unmatched = self.unmatched.lock().unwrap_or_else(PoisonError::into_inner);
            if unmatched.as_ref().is_none_or(|(id, _)| locus.id < *id) {
                *unmatched = Some((locus.id.clone(), variants.to_vec()));
            }
        }
        let mean = if sum > 0.0 { sum / found as f64 } else { 1.0 };
        let base_rate = table.background.unwrap_or(mean);
        let weights = (found > 0).then(|| listed.iter().map(|w| w.unwrap_or(base_rate)).collect());
        Ok((weights, LookupCounts { requested: listed.len() as u64, found }))
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::new((&self.file_fingerprint, &self.excluded_studies))
    }

    fn provenance(&self) -> Provenance {
        match self.source {
            WeightSource::Table(_) => Provenance::Table,
            WeightSource::Builtin { .. } => Provenance::Ems,
        }
    }

    fn add_lookups(&self, counts: LookupCounts) {
        self.requested_count.fetch_add(counts.requested, Relaxed);
        self.found_count.fetch_add(counts.found, Relaxed);
    }
}
