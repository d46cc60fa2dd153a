//! Scheduling a step's work over a project's loci, with a journal for resuming and sharding.

use std::ops::Deref;
use std::sync::Arc;

use locuskit_coloc::pairing::PairingRule;
use locuskit_core_types::Variant;
use locuskit_core_types::catalogue::Catalogue;
use locuskit_dataset::{LoadScope, LocusData, LocusStudies, PartitionedProject, PreparedBatch};
use locuskit_io::project::Project;
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::Progress;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Options, Result};

type LazyWork<'a, T> = dyn Fn(&[Variant], usize, &PreparedBatch<'_>) -> Result<T> + Sync + 'a;

/// The function that is computed at each locus.
pub enum LocusTask<'a, T> {
    OnData(&'a (dyn Fn(&LocusData<'_>) -> Result<T> + Sync)),
    /// Takes the part's catalogue and the locus's number. The locus's statistics are not computed.
    OnVariants(&'a (dyn Fn(&[Variant], usize) -> Result<T> + Sync)),
    /// Also takes the batch, from which it assembles the locus if it needs to.
    Lazy(&'a LazyWork<'a, T>),
}

/// A project's loci as a step takes them: one genomic window is in memory at a time, and each
/// locus's result is journalled.
pub struct Parts(Arc<PartitionedProject>, LocusStudies);

impl Deref for Parts {
    type Target = PartitionedProject;

    fn deref(&self) -> &PartitionedProject {
        &self.0
    }
}

impl Parts {
    /// Reads a project and aligns every part once, so that an invalid file fails the job early.
    /// Temporary files go on the file system of `out`.
    pub fn open(project: &Project, options: &Options, out: &ResultsDir) -> Result<Self> {
        Self::load(LoadScope::Shard, project, options, out)
    }

    /// The loci in `scope`, [as the joint model takes them](Self::to_joint_loci).
    pub(crate) fn open_with_scope(
        scope: LoadScope,
        project: &Project,
        options: &Options,
        out: &ResultsDir,
    ) -> Result<Self> {
        Self::load(scope, project, options, out)?.to_joint_loci()
    }

    /// The same loci for a step that compares studies: an intron's locus also has its gene's
    /// expression. It is an error if two studies are the same.
    pub(crate) fn to_joint_loci(&self) -> Result<Self> {
        self.check_distinct_studies()?;
        Ok(Self(self.0.clone(), LocusStudies::WithGene))
    }

    fn load(
        scope: LoadScope,
        project: &Project,
        options: &Options,
        out: &ResultsDir,
    ) -> Result<Self> {
        let (load_options, log) = (options.to_load_options(), options.start_log());
        let (spool, shard) = (out.spool(), out.division().shard);
        let loci = PartitionedProject::open(project, &load_options, spool, shard, scope, log)?;
        Ok(Self(loci.into(), LocusStudies::Own))
    }

    /// The same loci with the studies that `rule` compares. Only QTL studies that are compared with
    /// each other need the whole genes.
    pub(crate) fn to_paired_loci(&self, rule: PairingRule) -> Self {
        let is_gene_paired = rule == PairingRule::AllPairs;
        Self(
            self.0.clone(),
            if is_gene_paired { LocusStudies::WithGene } else { LocusStudies::Own },
        )
    }

    /// See [`PartitionedProject::open_gwas_loci`].
    pub(crate) fn open_gwas_parts(&self, out: &ResultsDir) -> Result<Option<Self>> {
        Ok(self
            .0
            .open_gwas_loci(out.division().shard)?
            .map(|project| Self(project.into(), LocusStudies::Own)))
    }

    /// Runs `work` in parallel on each of this process's loci that `journal` lacks, and passes each
    /// locus's number and result to `sink` in order.
    pub fn map_loci<T: Serialize + DeserializeOwned + Send>(
        &self,
        label: &str,
        journal: &Journal,
        work: impl Fn(&LocusData<'_>) -> Result<T> + Sync,
        sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()> {
        let is_owned = |number| self.owns(number);
        self.map_selected(label, journal, is_owned, LocusTask::OnData(&work), sink)
    }

    /// As [`map_loci`](Self::map_loci), on the loci in scope whose number `is_selected` accepts.
    pub(crate) fn map_selected<T: Serialize + DeserializeOwned + Send>(
        &self,
        label: &str,
        journal: &Journal,
        is_selected: impl Fn(usize) -> bool,
        task: LocusTask<'_, T>,
        mut sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()> {
        let locus_count = self.numbers().iter().filter(|&&number| is_selected(number)).count();
        let progress = Progress::start(label, locus_count);
        self.for_each_batch(is_selected, |catalogue, loci| {
            let is_pending =
                |number| !matches!(task, LocusTask::OnVariants(_)) && !journal.has(number);
            let prepared = loci.prepare_studies(self.1, is_pending)?;
            let compute = |&number: &usize| {
                let result = journal.get_or(number, || match task {
                    LocusTask::OnData(work) => prepared.with_locus(number, work),
                    LocusTask::OnVariants(work) => work(catalogue.variants, number),
                    LocusTask::Lazy(work) => work(catalogue.variants, number, &prepared),
                })?;
                Ok((number, result))
            };
            map_in_order(&loci.numbers(), compute, |(number, result)| {
                sink(catalogue, number, result).inspect(|()| progress.advance(1))
            })
        })
    }
}
