//! A project of any size, loaded one part at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use locuskit_core_types::catalogue::{Catalogue, CatalogueMerger, Numbering, VariantSink};
use locuskit_core_types::{Locus, Region, StudyInfo, StudyKind, Variant};
use locuskit_io::annotations::Gene;
use locuskit_io::genotypes::SpooledGenotypes;
use locuskit_io::project::{Project, StudySpec};
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_io::sumstats::SpooledSumstats;
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::Progress;
use locuskit_runtime::{Fingerprint, RunLog, Shard};

use crate::batch::{PackedBatch, split_into_batches};
use crate::error::{Error, Result};
use crate::load::PartGenotypes;
use crate::loci::{AlignedLocus, LocusStudies};
use crate::locus_data::LocusData;
use crate::options::LoadOptions;
use crate::part::AlignedPart;
use crate::plan::LoadPlan;
use crate::read::names_effect_allele;
use crate::regions::RegionSet;
use crate::shared_samples::SharedSamples;
use crate::skip_reason::StudySkipReason;
use crate::statistics::LdSource;
use crate::study_batch::StudyBatch;
use crate::unaligned::{SpooledStudy, UnalignedLdMatrix, UnalignedStudy};
use crate::validation::ProjectValidator;
use crate::warning::DuplicateStudies;

/// Genotypes are spooled if they have fewer samples than this. Otherwise each part reads the file.
const SPOOL_SAMPLE_LIMIT: usize = 20_000;

/// Which loci a shard must be able to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadScope {
    /// Its own.
    Shard,
    /// All of the project's.
    Project,
}

/// All the statistics of one GWAS of a project, as its file gives them.
pub struct GwasStatistics<'a> {
    /// The study.
    pub info: &'a StudyInfo,
    /// Its entry in the project.
    pub spec: &'a StudySpec,
    /// Its file.
    pub file: &'a SpooledSumstats,
    /// Its index among the studies of that file.
    pub index_in_file: usize,
}

/// A part's loci, and the rows of its variants in the job's catalogue.
struct PartLayout {
    loci: Range<usize>,
    numbering: Numbering,
    /// Its data, if the job has just two small parts, which are then aligned only once.
    cached: Option<AlignedPart>,
}

/// A project's loci, of which at most two parts, ranges of consecutive loci, are in memory at a time.
///
/// A locus's *number* is its index among the loci of the whole job, and is the same in every shard.
pub struct PartitionedProject {
    plan: LoadPlan,
    project: Project,
    spool: Arc<Spool>,
    /// For each genotype file, unless it is read as each part is loaded.
    spooled_genotypes: Vec<Option<SpooledGenotypes>>,
    options: LoadOptions,
    /// The parts in scope.
    parts: Vec<PartLayout>,
    /// The data of a job that has one part.
    resident_part: Option<AlignedPart>,
    /// Whether two parts may be in memory at once.
    has_small_parts: bool,
    /// The location in `spool` of each chunk of the catalogue, for a job that has several parts.
    catalogue_chunks: Vec<ByteRange>,
    /// The numbers of the loci that this process computes.
    owned_numbers: Range<usize>,
    /// The loci in scope.
    loci: Vec<Locus>,
    /// Their numbers.
    numbers: Vec<usize>,
    duplicate_studies: Option<DuplicateStudies>,
    log: RunLog,
}

impl PartitionedProject {
    /// Reads a project, and aligns every part once, so that a bad file stops the job at its start.
    /// Temporary files go in `spool`. Inputs and warnings are added to `log`.
    pub fn open(
        project: &Project,
        options: &LoadOptions,
        spool: Arc<Spool>,
        shard: Option<Shard>,
        scope: LoadScope,
        mut log: RunLog,
    ) -> Result<Self> {
        let (plan, matrices) = LoadPlan::new(project, options, &spool, &mut log)?;
        let (partitioned, validator) =
            Self::from_plan((plan, matrices), project, options, spool, (shard, scope), &mut log)?;
        if let Some(validator) = validator {
            validator.finish(&partitioned.plan, &mut log)?;
        }
        Ok(Self { log, ..partitioned })
    }

    /// The project's GWAS on loci of their own, where it also has QTL studies. A shard owns the loci
    /// that are near its own. `None` if no GWAS has LD, signs and positions.
    pub fn open_gwas_loci(&self, shard: Option<Shard>) -> Result<Option<Self>> {
        let Self { project, options, spool, .. } = self;
        let Some(plan) = self.plan.create_gwas_plan(project, options, spool)? else {
            return Ok(None);
        };
        // This project has validated the same files, and its log has their warnings.
        let (division, mut log) = ((None, LoadScope::Project), RunLog::default());
        let (mut gwas, _) =
            Self::from_plan(plan, project, options, spool.clone(), division, &mut log)?;
        gwas.log = self.log.clone();
        if shard.is_some() {
            let near = self.plan.compute_neighbourhood(self.loci().flat_map(|l| l.window.clone()));
            let is_near = |locus: &Locus| locus.window.as_ref().is_none_or(|w| near.overlaps(w));
            let (first, last) =
                (gwas.loci.iter().position(is_near), gwas.loci.iter().rposition(is_near));
            gwas.owned_numbers =
                first.zip(last).map_or(0..0, |(a, b)| gwas.numbers[a]..gwas.numbers[b] + 1);
        }
        Ok(Some(gwas))
    }

    /// The part of a locus's window whose signals it reports, if that is not all of it.
    pub fn get_core(&self, locus: &Locus) -> Option<&Region> {
        self.plan.cores.get(&locus.id)
    }

    /// The bases on each side of a GWAS's lead variant.
    pub fn get_gwas_flank(&self) -> u32 {
        self.plan.gwas_flank
    }

    /// Whether the allele that a study's effects count is known, from its file or from its LD.
    pub fn has_effect_allele(&self, study: usize) -> bool {
        let UnalignedStudy { data, ld_source, .. } = &self.plan.studies[study];
        let SpooledStudy::Statistics { file, .. } = data else { return true };
        self.studies()[study].signed
            && (names_effect_allele(&file.sample) || matches!(ld_source, LdSource::Panel(_)))
    }

    /// The statistics of each GWAS.
    pub fn list_gwas(&self) -> impl Iterator<Item = GwasStatistics<'_>> {
        self.plan.studies.iter().zip(self.studies()).filter_map(|(study, info)| match &study.data {
            SpooledStudy::Statistics { file, index_in_file } if info.kind == StudyKind::Gwas => {
                Some(GwasStatistics {
                    info,
                    spec: &study.spec,
                    file,
                    index_in_file: *index_in_file,
                })
            }
            _ => None,
        })
    }

    /// Aligns the parts in scope. The validator is returned if those are all the parts.
    fn from_plan(
        (plan, matrices): (LoadPlan, Vec<UnalignedLdMatrix>),
        project: &Project,
        options: &LoadOptions,
        spool: Arc<Spool>,
        (shard, scope): (Option<Shard>, LoadScope),
        log: &mut RunLog,
    ) -> Result<(Self, Option<ProjectValidator>)> {
        let owned = Shard::select_range(shard, &plan.estimate_locus_costs());
        let (mut parts, has_small_parts) = plan.split_into_parts();
        let part_count = parts.len();
        parts.retain(|part| {
            part_count == 1
                || scope == LoadScope::Project
                || part.start.max(owned.start) < part.end.min(owned.end)
        });
        let has_all_parts = parts.len() == part_count;

        let loci = parts.first().zip(parts.last()).map(|(first, last)| first.start..last.end);
        let regions = loci.and_then(|loci| plan.compute_regions(loci)).filter(|_| part_count > 1);
        let mut spooled_genotypes = Vec::new();
        for file in &plan.genotypes {
            spooled_genotypes.push(match &regions {
                Some(regions) if file.source.samples().len() < SPOOL_SAMPLE_LIMIT => {
                    let spooled =
                        SpooledGenotypes::new(&file.source, regions.regions(), spool.clone())?;
                    log.record_dropped(&file.path, &spooled.dropped);
                    Some(spooled)
                }
                _ => None,
            });
        }
        let mut partitioned = Self {
            plan,
            project: project.clone(),
            spool,
            spooled_genotypes,
            options: options.clone(),
            parts: Vec::new(),
            resident_part: None,
            has_small_parts,
            catalogue_chunks: Vec::new(),
            owned_numbers: owned,
            loci: Vec::new(),
            numbers: Vec::new(),
            duplicate_studies: None,
            log: RunLog::default(),
        };
        let validator = partitioned.align_parts(parts.into(), matrices, shard, log)?;
        partitioned.duplicate_studies = validator.duplicate_studies.clone();
        Ok((partitioned, has_all_parts.then_some(validator)))
    }

    /// As [`open`](Self::open), for work that has no results directory and no shards. Temporary
    /// files go to the system's temporary directory.
    pub fn open_whole(project: &Project, options: &LoadOptions) -> Result<Self> {
        let spool = Arc::new(Spool::new(&std::env::temp_dir()));
        Self::open(project, options, spool, None, LoadScope::Project, RunLog::default())
    }

    /// Aligns each of the `pending` ranges of loci, and stores their loci and merged catalogue.
    fn align_parts(
        &mut self,
        mut pending: VecDeque<Range<usize>>,
        mut matrices: Vec<UnalignedLdMatrix>,
        shard: Option<Shard>,
        log: &mut RunLog,
    ) -> Result<ProjectValidator> {
        let mut validator = ProjectValidator::new(&self.plan);
        let (mut merger, mut aligned_ranges) = (CatalogueMerger::default(), Vec::new());
        let progress = Progress::start("Aligning", pending.len());
        let is_cached = self.has_small_parts && pending.len() <= 2;
        while let Some(loci) = pending.pop_front() {
            let genotypes = self.read_genotypes(&loci)?;
            // If the genotypes are denser than estimated, bisect the part, so that a locus is
            // skipped only if it exceeds the memory limit by itself.
            if genotypes.iter().any(Result::is_err) && loci.len() > 1 && self.plan.is_divisible {
                self.has_small_parts = false;
                let middle = loci.start.midpoint(loci.end);
                pending.push_front(middle..loci.end);
                pending.push_front(loci.start..middle);
                continue;
            }
            let part =
                self.plan.load_part(loci.clone(), genotypes, std::mem::take(&mut matrices), log)?;
            validator.add_part(&self.plan, &part, loci.start, log)?;
            self.loci.extend(part.loci().cloned());
            self.numbers.extend(part.loci.iter().map(|locus| locus.number));
            if loci.len() == self.plan.loci.len() {
                // With one part, shards are balanced by exact variant counts.
                let costs = (part.loci.iter())
                    .map(|locus| locus.members.iter().map(|member| member.span.len() as u64).sum());
                self.owned_numbers = Shard::select_range(shard, &Vec::from_iter(costs));
                let (loci, numbering) = (0..part.loci.len(), Numbering::default());
                self.parts.push(PartLayout { loci, numbering, cached: None });
                self.resident_part = Some(part);
                break;
            }
            let cached = if is_cached && self.has_small_parts {
                merger.add_part(part.catalogue.clone());
                Some(part)
            } else {
                merger.add_part(part.catalogue);
                None
            };
            let next_window =
                pending.front().and_then(|next| self.plan.loci[next.start].locus.window.as_ref());
            merger.flush(next_window, |chunk| -> Result<()> {
                self.catalogue_chunks.push(self.spool.put(&chunk)?);
                Ok(())
            })?;
            aligned_ranges.push((loci, cached));
            progress.advance(1);
        }
        for ((loci, cached), numbering) in aligned_ranges.into_iter().zip(merger.numberings) {
            self.parts.push(PartLayout { loci, numbering, cached });
        }
        Ok(validator)
    }

    fn read_genotypes(&self, loci: &Range<usize>) -> Result<PartGenotypes> {
        let (regions, max_locus_gb) =
            (self.plan.compute_regions(loci.clone()), self.options.max_locus_gb);
        let regions = regions.as_ref().map(RegionSet::regions);
        let mut cohorts = Vec::new();
        for (index, file) in self.plan.genotypes.iter().enumerate() {
            let max_bytes = (max_locus_gb * 1e9) as usize / self.plan.count_genotype_copies(index);
            let cohort = match self.spooled_genotypes[index].as_ref().zip(regions) {
                Some((spooled, regions)) => spooled.read_up_to(regions, max_bytes)?,
                None => file.source.read_up_to(regions, max_bytes)?,
            };
            cohorts.push(cohort.ok_or(StudySkipReason::GenotypesTooLarge { max_locus_gb }));
        }
        Ok(cohorts)
    }

    /// The studies, in the project's order.
    pub fn studies(&self) -> &[StudyInfo] {
        &self.plan.infos
    }

    /// Fails if two studies are the same, which a step that pools evidence would count twice.
    pub fn check_distinct_studies(&self) -> Result<()> {
        self.duplicate_studies
            .clone()
            .map_or(Ok(()), |studies| Err(Error::DuplicateStudies(studies)))
    }

    /// The correlation of the traits of studies that have the same genotype file.
    pub fn find_shared_samples(&self) -> SharedSamples<'_> {
        SharedSamples::new(&self.plan)
    }

    /// The number of hidden factors in a sample of the phenotypes of a study that has neither
    /// `covariates` nor `hidden_factors`; 0 for any other study.
    pub fn count_unadjusted_factors(&self, study: usize) -> Result<usize> {
        let study = &self.plan.studies[study];
        match (&study.data, &study.spec.covariates, study.spec.hidden_factors) {
            (SpooledStudy::Individual(study), None, None) => study.count_hidden_factors(),
            _ => Ok(0),
        }
    }

    /// The project's gene models.
    pub fn genes(&self) -> &[Gene] {
        &self.plan.genes
    }

    /// This process's loci, by position.
    pub fn loci(&self) -> impl Iterator<Item = &Locus> {
        self.numbers
            .iter()
            .zip(&self.loci)
            .filter(|(number, _)| self.owns(**number))
            .map(|(_, locus)| locus)
    }

    /// The record of the options, the inputs and the dropped rows. A step extends a copy of it.
    pub fn log(&self) -> &RunLog {
        &self.log
    }

    /// The fingerprint of everything that the loci's data depend on.
    pub fn fingerprint(&self) -> &Fingerprint {
        &self.plan.fingerprint
    }

    /// An exclusive upper bound on the locus numbers of the whole job.
    pub fn number_limit(&self) -> usize {
        self.resident_part.as_ref().map_or(self.plan.loci.len(), |part| part.loci.len())
    }

    /// The numbers of the loci in scope.
    pub fn numbers(&self) -> &[usize] {
        &self.numbers
    }

    /// Whether this process computes the locus with this `number`.
    pub fn owns(&self, number: usize) -> bool {
        self.owned_numbers.contains(&number)
    }

    /// The mapping from the variant indices of a locus's part to rows of the job's catalogue.
    pub fn numbering(&self, number: usize) -> &Numbering {
        &self.parts[self.parts.partition_point(|part| part.loci.end <= number)].numbering
    }

    /// Passes the variants of all parts in scope to `sink`, sorted and each once.
    pub fn scan_catalogue<E: From<Error>>(&self, sink: VariantSink<'_, E>) -> Result<(), E> {
        if let Some(part) = &self.resident_part {
            sink(&part.catalogue)?;
        }
        for &location in &self.catalogue_chunks {
            sink(&self.spool.get::<Vec<Variant>>(location).map_err(Error::from)?)?;
        }
        Ok(())
    }

    /// Runs `work` in parallel on each of this process's loci, and passes the results to `sink` in
    /// order.
    pub fn stream_loci<T: Send, E: From<Error> + Send>(
        &self,
        label: &str,
        work: impl Fn(&LocusData<'_>) -> Result<T, E> + Sync,
        mut sink: impl FnMut(Catalogue<'_>, T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let progress = Progress::start(label, self.loci().count());
        self.for_each_batch(
            |number| self.owns(number),
            |catalogue, loci| {
                let prepared = loci.prepare(|_| true)?;
                map_in_order(
                    &loci.numbers(),
                    |&number| prepared.with_locus(number, &work),
                    |result| sink(catalogue, result).inspect(|()| progress.advance(1)),
                )
            },
        )
    }

    /// Loads each part in turn, and visits the loci whose number `is_selected` accepts, in batches.
    pub fn for_each_batch<E: From<Error>>(
        &self,
        is_selected: impl Fn(usize) -> bool,
        mut visit: impl FnMut(Catalogue<'_>, LocusBatch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let selected = self.parts.iter().filter(|layout| layout.loci.clone().any(&is_selected));
        let (mut layouts, mut prefetched) = (selected.peekable(), None);
        while let Some(layout) = layouts.next() {
            let loaded;
            let part = match self.resident_part.as_ref().or(layout.cached.as_ref()) {
                Some(part) => part,
                None => {
                    loaded = prefetched.take().unwrap_or_else(|| self.load_part(layout))?;
                    &loaded
                }
            };
            let catalogue = Catalogue { variants: &part.catalogue, numbering: &layout.numbering };
            let loci: Vec<_> = part.loci.iter().filter(|locus| is_selected(locus.number)).collect();
            // Aligning a part occupies one thread, so it overlaps with the work on the previous one.
            let can_prefetch = self.has_small_parts && rayon::current_num_threads() > 1;
            let next = layouts.peek().copied().filter(|next| can_prefetch && next.cached.is_none());
            rayon::in_place_scope(|scope| {
                if let Some(next) = next {
                    let prefetched = &mut prefetched;
                    scope.spawn(move |_| *prefetched = Some(self.load_part(next)));
                }
                split_into_batches(&loci)
                    .try_for_each(|loci| visit(catalogue, LocusBatch { part, loci }))
            })?;
        }
        Ok(())
    }

    fn load_part(&self, layout: &PartLayout) -> Result<AlignedPart> {
        let genotypes = self.read_genotypes(&layout.loci)?;
        self.plan.load_part(layout.loci.clone(), genotypes, Vec::new(), &mut RunLog::default())
    }
}

/// Consecutive loci, whose overlapping windows share packed genotypes.
#[derive(Clone, Copy)]
pub struct LocusBatch<'a> {
    part: &'a AlignedPart,
    loci: &'a [&'a AlignedLocus],
}

impl<'a> LocusBatch<'a> {
    /// The loci's numbers, in order.
    pub fn numbers(self) -> Vec<usize> {
        self.loci.iter().map(|locus| locus.number).collect()
    }

    /// Packs one study's genotypes for the loci whose number `is_requested` accepts. `None` if it
    /// has no phenotype at any of them, or is given as statistics.
    pub fn pack_study(
        self,
        study: usize,
        is_requested: impl Fn(usize) -> bool,
    ) -> Result<Option<StudyBatch<'a>>> {
        let loci = self.loci.iter().copied().filter(|locus| is_requested(locus.number));
        StudyBatch::new(self.part, loci, study)
    }

    /// Packs the genotypes of the loci whose number `is_requested` accepts.
    pub fn prepare(self, is_requested: impl Fn(usize) -> bool) -> Result<PreparedBatch<'a>> {
        self.prepare_studies(LocusStudies::Own, is_requested)
    }

    /// As [`prepare`](Self::prepare), for a `selection` of each locus's phenotypes.
    pub fn prepare_studies(
        self,
        selection: LocusStudies,
        is_requested: impl Fn(usize) -> bool,
    ) -> Result<PreparedBatch<'a>> {
        let loci: Vec<_> = self.loci.iter().copied().filter(|l| is_requested(l.number)).collect();
        let batch = (!loci.is_empty())
            .then(|| PackedBatch::new(self.part, &loci, selection))
            .transpose()?;
        Ok(PreparedBatch { loci, batch })
    }
}

/// The requested loci of a [`LocusBatch`], with their genotypes packed.
pub struct PreparedBatch<'a> {
    loci: Vec<&'a AlignedLocus>,
    batch: Option<PackedBatch<'a>>,
}

impl PreparedBatch<'_> {
    /// Assembles the locus with this number, and runs `work` on it.
    ///
    /// # Panics
    /// If that locus was not requested.
    pub fn with_locus<T, E: From<Error>>(
        &self,
        number: usize,
        work: impl Fn(&LocusData<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let locus = self.loci.iter().find(|locus| locus.number == number);
        let (batch, locus) = self.batch.as_ref().zip(locus).expect("the locus was requested");
        batch.with_locus(locus, work)
    }
}
