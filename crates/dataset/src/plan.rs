//! A job's loci, chosen before any genotype is read, and their division into parts.
//!
//! Parts depend on the inputs alone, never on the threads or the shards, and so do the results.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::{
    Chrom, ChromosomeNaming, Region, StudyInfo, StudyKind, retain_named_loci,
};
use locuskit_io::annotations::{Gene, read_intervals};
use locuskit_io::project::{DEFAULT_WINDOW, Project};
use locuskit_io::spool::Spool;
use locuskit_io::{Tally, find_region_build};
use locuskit_runtime::{Fingerprint, RunLog};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::gwas_loci::{CoreLocus, create_core_loci};
use crate::inputs::ProjectInputs;
use crate::ld_directory::LdDirectory;
use crate::loci::UnalignedLocus;
use crate::options::LoadOptions;
use crate::regions::{
    GENOME_WIDE_Z, MATRIX_FLANK, MAX_SINGLE_LOCUS_BASES, RegionSet, SUGGESTIVE_Z, clump_by_z,
    format_region, overlaps,
};
use crate::statistics::LdSource;
use crate::unaligned::{
    OpenGenotypes, SpooledStudy, UnalignedLdMatrix, UnalignedStudy, compute_variant_region,
};

/// The mean spacing of common variants, from which variant counts are estimated.
const BASES_PER_VARIANT: u64 = 200;
/// The memory of a catalogue variant, and of a row of statistics, during alignment.
const VARIANT_BYTES: u64 = 200;
const ROW_BYTES: u64 = 100;
/// A part's estimated size is limited to `TARGET_PART_BYTES`. To give every thread work, the limit
/// is `MAX_PART_BYTES` while it has fewer than `TARGET_PART_LOCI` loci.
const TARGET_PART_BYTES: u64 = 64 << 20;
const MAX_PART_BYTES: u64 = 512 << 20;
const TARGET_PART_LOCI: usize = 16;
const MAX_PART_LOCI: usize = 1_000;
/// The flank of a locus that has a core is widened to this, since LD reaches beyond a small window.
const MIN_CORE_FLANK: u32 = 250_000;
/// It is widened by at most this factor: a far smaller window states that LD is short, and signals
/// that are fitted together needlessly add to each other's noise from a reference panel.
const MAX_FLANK_FACTOR: u32 = 20;

pub(crate) struct LoadPlan {
    pub naming: ChromosomeNaming,
    pub infos: Arc<[StudyInfo]>,
    pub studies: Vec<UnalignedStudy>,
    pub genotypes: Vec<OpenGenotypes>,
    pub ld_directories: Vec<LdDirectory>,
    pub genes: Vec<Gene>,
    /// By locus ID: the part of its window that a locus reports, where windows overlap by design.
    pub cores: FxHashMap<String, Region>,
    /// The bases on each side of a GWAS's lead variant.
    pub gwas_flank: u32,
    /// Whether these are the loci of the GWAS of a project that also has QTL studies.
    pub has_parent: bool,
    /// Whether `only` selects the loci.
    has_selection: bool,
    /// Sorted by position.
    pub loci: Vec<UnalignedLocus>,
    /// Whether the loci's windows and `matrix_regions` contain every variant that the job needs.
    is_bounded: bool,
    matrix_regions: Vec<Region>,
    /// Whether the loci can be loaded in separate parts.
    pub is_divisible: bool,
    /// [`LoadOptions::only`], if it can be applied only after alignment has given the loci IDs.
    pub deferred_only: Vec<String>,
    /// The fingerprint of everything that the loci's data depend on.
    pub fingerprint: Fingerprint,
}

impl LoadPlan {
    /// Reads every file but the genotypes. A plan that has LD matrices is not divisible.
    pub fn new(
        project: &Project,
        options: &LoadOptions,
        spool: &Arc<Spool>,
        log: &mut RunLog,
    ) -> Result<(Self, Vec<UnalignedLdMatrix>)> {
        Self::with_parent(project, options, None, spool, log)
    }

    /// The plan of the GWAS that can be fine-mapped, on loci of their own; `None` if there is no
    /// such GWAS, or no QTL study whose loci they would otherwise be fitted on.
    pub fn create_gwas_plan(
        &self,
        project: &Project,
        options: &LoadOptions,
        spool: &Arc<Spool>,
    ) -> Result<Option<(Self, Vec<UnalignedLdMatrix>)>> {
        let (mut specs, mut infos) = (Vec::new(), Vec::new());
        for (study, info) in self.studies.iter().zip(&*self.infos) {
            let has_positions = study.extents().iter().any(|extent| !extent.regions.is_empty());
            if info.kind == StudyKind::Gwas
                && info.signed
                && has_positions
                && study.ld_source != LdSource::None
            {
                specs.push(study.spec.clone());
                infos.push(info.clone());
            }
        }
        specs.dedup();
        if specs.is_empty() || self.infos.iter().all(|info| info.kind == StudyKind::Gwas) {
            return Ok(None);
        }
        let project = Project { studies: specs, genes: None, ..project.clone() };
        let options = LoadOptions { only: Vec::new(), ..options.clone() };
        let (plan, matrices) =
            Self::with_parent(&project, &options, Some(self), spool, &mut RunLog::default())?;
        // A study's name depends on the other studies of its project.
        Ok((plan.infos.len() == infos.len())
            .then(|| (Self { infos: infos.into(), ..plan }, matrices)))
    }

    /// The windows of some loci, widened by the distance within which a GWAS locus can affect
    /// which signals they are compared with.
    pub fn compute_neighbourhood(&self, loci: impl Iterator<Item = Region>) -> RegionSet {
        RegionSet::new(
            loci.map(|window| window.widened(self.gwas_flank.saturating_mul(2))).collect(),
        )
    }

    fn with_parent(
        project: &Project,
        options: &LoadOptions,
        parent: Option<&Self>,
        spool: &Arc<Spool>,
        log: &mut RunLog,
    ) -> Result<(Self, Vec<UnalignedLdMatrix>)> {
        project.check().map_err(Error::InvalidProject)?;
        log.set("project", project);
        let naming = parent.map(|parent| parent.naming.clone()).unwrap_or_default();
        let parent_studies = parent.map_or(&[][..], |parent| &parent.studies);
        let ProjectInputs {
            naming,
            infos,
            studies,
            genotypes,
            matrices,
            ld_directories,
            qtl_loci,
            genes,
        } = ProjectInputs::read(project, options, naming, parent_studies, spool, log)?;
        if let Some(directory) = ld_directories.first().filter(|_| !matrices.is_empty()) {
            return Err(Error::UndividedLdDirectory { path: directory.path.clone() });
        }
        let matrix_regions: Option<Vec<_>> = matrices
            .iter()
            .map(|matrix| Some(compute_variant_region(&matrix.variants)?.widened(MATRIX_FLANK)))
            .collect();
        let has_matrix_positions = matrix_regions.is_some();
        let has_qtl = infos.iter().any(|info| info.kind == StudyKind::Qtl);
        let mut plan = Self {
            naming,
            infos: infos.into(),
            studies,
            genotypes,
            ld_directories,
            genes,
            cores: FxHashMap::default(),
            gwas_flank: options.window.or(project.window).unwrap_or(DEFAULT_WINDOW) / 2,
            has_parent: parent.is_some(),
            has_selection: !options.only.is_empty(),
            loci: qtl_loci.into_linked_loci(),
            is_bounded: true,
            matrix_regions: matrix_regions.filter(|_| !has_qtl).unwrap_or_default(),
            is_divisible: matrices.is_empty(),
            deferred_only: Vec::new(),
            fingerprint: Fingerprint::default(),
        };
        match &project.blocks {
            Some(_) if has_qtl || !matrices.is_empty() => return Err(Error::BlocksNotApplicable),
            Some(path) => plan.create_block_loci(path, log)?,
            None if has_qtl => {}
            None if matrices.is_empty()
                && (parent.is_some() || !plan.ld_directories.is_empty()) =>
            {
                plan.create_core_loci(parent);
            }
            None => {
                plan.create_gwas_loci(plan.gwas_flank, &options.only);
                plan.is_bounded &= has_matrix_positions;
            }
        }
        if plan.deferred_only.is_empty() {
            retain_named_loci(&mut plan.loci, |unaligned| &unaligned.locus, &options.only)?;
        }
        plan.loci.sort_by(|a, b| a.locus.window.cmp(&b.locus.window));
        plan.update_divisibility();
        for (index, directory) in plan.ld_directories.iter().enumerate() {
            let chosen =
                (0..plan.loci.len()).filter_map(|locus| plan.choose_matrices(locus)[index]);
            for matrix in BTreeSet::from_iter(chosen) {
                log.record_input(&directory.matrices[matrix].path, &Tally::default())?;
            }
        }
        plan.fingerprint = log.fingerprint(plan.collect_settings(project, options));
        Ok((plan, matrices))
    }

    /// What the data depend on, other than the files' contents. Paths are excluded.
    fn collect_settings(&self, project: &Project, options: &LoadOptions) -> impl serde::Serialize {
        let get_settings = |UnalignedStudy { spec, ld_source, .. }: &UnalignedStudy| {
            let mut without_paths = spec.clone();
            for path in without_paths.list_paths() {
                *path = None;
            }
            (without_paths, spec.ignore_signs, *ld_source)
        };
        (
            Vec::from_iter(self.studies.iter().map(get_settings)),
            self.infos.to_vec(),
            options.window.or(project.window),
            options.only.clone(),
            options.max_locus_gb,
        )
    }

    /// Creates a locus for each LD block in which some GWAS has variants.
    fn create_block_loci(&mut self, path: &Path, log: &mut RunLog) -> Result<()> {
        let mut blocks = read_intervals(path)?;
        log.record_input(path, &blocks.dropped)?;
        log.record_build(path, find_region_build(path, blocks.regions.iter())?)?;
        self.naming.rename_chromosomes(&mut blocks.regions, |region| &mut region.chrom);
        blocks.regions.sort();
        blocks.regions.dedup();
        let extents = self.studies.iter().flat_map(UnalignedStudy::extents);
        let covered: Vec<_> = extents.flat_map(|extent| &extent.regions).collect();
        self.loci = (blocks.regions.into_iter())
            .filter(|block| covered.iter().any(|region| overlaps(region, block)))
            .map(|block| UnalignedLocus::from_region(format_region(&block), block))
            .collect();
        if self.loci.is_empty() {
            return Err(Error::NoOverlappingBlock { path: path.into() });
        }
        Ok(())
    }

    /// Creates the loci of [`create_core_loci`]. For the GWAS of a `parent` plan, they are around
    /// suggestive variants, and near its loci if `only` selects those.
    fn create_core_loci(&mut self, parent: Option<&Self>) {
        let min_z = if parent.is_some() { SUGGESTIVE_Z } else { GENOME_WIDE_Z };
        let mut sites = Vec::new();
        for study in &self.studies {
            if let SpooledStudy::Statistics { file, .. } = &study.data {
                let rows = file.significant.iter().filter(|row| row.2 > min_z);
                sites.extend(rows.map(|(chrom, pos, _)| (chrom.clone(), *pos)));
            }
        }
        let selected = parent.filter(|parent| parent.has_selection).map(|parent| {
            parent.compute_neighbourhood(parent.loci.iter().flat_map(|l| l.locus.window.clone()))
        });
        let flank = self
            .gwas_flank
            .max(MIN_CORE_FLANK.min(self.gwas_flank.saturating_mul(MAX_FLANK_FACTOR)));
        for CoreLocus { window, core } in
            create_core_loci(sites, flank, self.ld_directories.first())
        {
            if selected.as_ref().is_none_or(|regions| regions.overlaps(&window)) {
                self.cores.insert(format_region(&window), core);
                self.loci.push(UnalignedLocus::from_region(format_region(&window), window));
            }
        }
    }

    /// For each directory of LD matrices, the matrix that the locus at `index` uses.
    pub fn choose_matrices(&self, index: usize) -> Vec<Option<usize>> {
        let window = self.loci.get(index).and_then(|unaligned| unaligned.locus.window.as_ref());
        self.ld_directories.iter().map(|directory| directory.choose_matrix(window?)).collect()
    }

    /// Reads the matrix of each directory for a range of `loci`, which must all use the same.
    pub fn read_directory_matrices(
        &self,
        loci: &Range<usize>,
        log: &mut RunLog,
    ) -> Result<Vec<UnalignedLdMatrix>> {
        let (chosen, mut matrices) = (self.choose_matrices(loci.start), Vec::new());
        for (index, directory) in self.ld_directories.iter().enumerate() {
            if !self.is_divisible || loci.clone().any(|locus| self.choose_matrices(locus) != chosen)
            {
                return Err(Error::UndividedLdDirectory { path: directory.path.clone() });
            }
            let user = self.studies.iter().find(|study| study.ld_source == LdSource::Matrix(index));
            let Some(SpooledStudy::Statistics { file, .. }) = user.map(|study| &study.data) else {
                unreachable!("a directory is opened for a study given as statistics");
            };
            matrices.push(directory.read_matrix(chosen[index], &file.sample, &self.naming, log)?);
        }
        Ok(matrices)
    }

    /// Creates a locus for each GWAS that covers a single one, and a locus with `flank` bases on
    /// each side of each lead variant of the others.
    fn create_gwas_loci(&mut self, flank: u32, only: &[String]) {
        let without_matrix =
            self.studies.iter().filter(|study| !matches!(study.ld_source, LdSource::Matrix(_)));
        let get_single_locus = |study: &UnalignedStudy| match &study.extents()[0].regions[..] {
            [region] if region.end - region.start <= MAX_SINGLE_LOCUS_BASES => Some(region.clone()),
            _ => None,
        };
        let mut regions = Vec::from_iter(without_matrix.clone().filter_map(get_single_locus));
        let mut previous_file = None;
        for study in without_matrix.clone().filter(|study| get_single_locus(study).is_none()) {
            // The studies of one file are clumped together. Beside an LD matrix, a study without
            // LD serves only the matrix's locus.
            if let SpooledStudy::Statistics { file, .. } = &study.data
                && (self.is_divisible || study.ld_source != LdSource::None)
                && previous_file.replace(file).is_none_or(|previous| !Arc::ptr_eq(previous, file))
            {
                regions.extend(clump_by_z(&file.significant, flank));
            }
        }
        self.is_bounded =
            without_matrix.clone().all(|study| !study.extents()[0].regions.is_empty());

        let requested_starts = Vec::from_iter(only.iter().filter_map(|id| parse_region_start(id)));
        let is_requested = |region: &&Region| {
            requested_starts.iter().any(|(chrom, pos)| region.contains(chrom, *pos))
        };
        let merged = RegionSet::new(regions);
        let mut selected: Vec<_> = merged.regions().iter().filter(is_requested).collect();
        if selected.is_empty() {
            // If `only` matches nothing, the error needs just one locus, as an example of the IDs.
            let count = if only.is_empty() { usize::MAX } else { 1 };
            selected.extend(merged.regions().iter().take(count));
        }
        self.loci = (selected.into_iter())
            .map(|region| UnalignedLocus::from_region(String::new(), region.clone()))
            .collect();
        self.deferred_only = only.into();
    }

    /// Loci can be loaded separately if each is on one chromosome, and every variant has a position
    /// or can get one from the genotypes.
    fn update_divisibility(&mut self) {
        fn get_chrom(window: &Option<Region>) -> Option<&Chrom> {
            window.as_ref().map(|window| &window.chrom)
        }
        for UnalignedLocus { locus, members, .. } in &self.loci {
            self.is_bounded &= members.iter().all(|member| member.window.is_some());
            self.is_divisible &=
                members.iter().all(|member| get_chrom(&member.window) == get_chrom(&locus.window));
        }
        let lacks_positions = self
            .studies
            .iter()
            .flat_map(UnalignedStudy::extents)
            .any(|extent| extent.has_missing_position);
        self.is_divisible &= self.is_bounded
            && self.deferred_only.is_empty()
            && !(lacks_positions && self.genotypes.is_empty());
    }

    /// The number of copies of a genotype file's variants in memory during a fit: one as read, one
    /// packed for each study given as phenotypes, and one packed as a reference panel.
    pub fn count_genotype_copies(&self, file_index: usize) -> usize {
        let (individual, statistics): (Vec<_>, Vec<_>) = (self.studies.iter())
            .filter(|study| study.ld_source == LdSource::Panel(file_index))
            .partition(|study| matches!(study.data, SpooledStudy::Individual(_)));
        1 + individual.len() + usize::from(!statistics.is_empty())
    }

    /// The regions that a range of loci needs; `None` if that may be the whole genome.
    pub fn compute_regions(&self, loci: Range<usize>) -> Option<RegionSet> {
        let windows =
            self.loci[loci].iter().flat_map(|UnalignedLocus { locus, members, .. }| {
                let gwas_window = locus.window.iter().filter(|_| members.is_empty());
                gwas_window.chain(members.iter().flat_map(|member| &member.window))
            });
        self.is_bounded
            .then(|| RegionSet::new(windows.chain(&self.matrix_regions).cloned().collect()))
    }

    /// The position up to which the loci before `locus_index` cover its chromosome.
    pub fn find_last_covered_pos(&self, locus_index: usize) -> u32 {
        let window =
            self.loci.get(locus_index).and_then(|unaligned| unaligned.locus.window.as_ref());
        let chrom = window.map(|window| &window.chrom);
        (self.loci[..locus_index].iter().rev())
            .flat_map(|unaligned| &unaligned.locus.window)
            .take_while(|window| Some(&window.chrom) == chrom)
            .map(|window| window.end)
            .max()
            .unwrap_or(0)
    }

    fn count_gwas(&self) -> u64 {
        self.infos.iter().filter(|info| info.kind == StudyKind::Gwas).count() as u64
    }

    /// The estimated cost of each locus: its number of variants, summed over its studies.
    pub fn estimate_locus_costs(&self) -> Vec<u64> {
        let gwas_count = self.count_gwas();
        let estimate_variant_count = |window: &Option<Region>| {
            window.as_ref().map_or(0, |w| u64::from(w.end - w.start) / BASES_PER_VARIANT)
        };
        let estimate_cost = |UnalignedLocus { locus, members, .. }: &UnalignedLocus| {
            let qtl_costs = members.iter().map(|member| match member.row_count {
                0 => estimate_variant_count(&member.window),
                row_count => row_count as u64,
            });
            qtl_costs.sum::<u64>() + gwas_count * estimate_variant_count(&locus.window)
        };
        self.loci.iter().map(estimate_cost).collect()
    }

    /// Ranges of consecutive loci, each on one chromosome and within the size limits if the plan is
    /// divisible. There is at least one. Also returns whether two of them may be in memory at once.
    pub fn split_into_parts(&self) -> (Vec<Range<usize>>, bool) {
        let sample_count: usize =
            self.genotypes.iter().map(|file| file.source.samples().len()).sum();
        let bytes_per_variant =
            sample_count as u64 / 4 + VARIANT_BYTES + self.count_gwas() * ROW_BYTES;
        // The bytes that a locus adds to a part that covers its chromosome up to `covered_pos`.
        let estimate_bytes = |UnalignedLocus { locus, members, .. }: &UnalignedLocus,
                              covered_pos: u32| {
            let base_count = (locus.window.as_ref())
                .map_or(0, |window| window.end.saturating_sub(window.start.max(covered_pos)));
            let row_count: usize = members.iter().map(|member| member.row_count).sum();
            u64::from(base_count) * bytes_per_variant / BASES_PER_VARIANT
                + row_count as u64 * ROW_BYTES
        };
        let (mut starts, mut part_bytes, mut part_region) = (vec![0], 0, None::<Region>);
        let mut are_small = self.ld_directories.is_empty();
        for (index, unaligned) in self.loci.iter().enumerate().filter(|_| self.is_divisible) {
            let window =
                unaligned.locus.window.clone().expect("a divisible plan's loci have windows");
            let locus_count = index - starts[starts.len() - 1];
            let extendable = (part_region.take())
                .filter(|region| region.chrom == window.chrom && locus_count < MAX_PART_LOCI)
                .filter(|_| self.choose_matrices(index - 1) == self.choose_matrices(index));
            part_bytes +=
                estimate_bytes(unaligned, extendable.as_ref().map_or(0, |region| region.end));
            let limit =
                if locus_count < TARGET_PART_LOCI { MAX_PART_BYTES } else { TARGET_PART_BYTES };
            part_region = match extendable {
                Some(region) if part_bytes <= limit => {
                    Some(Region { end: region.end.max(window.end), ..region })
                }
                _ => {
                    starts.extend((index > 0).then_some(index));
                    part_bytes = estimate_bytes(unaligned, 0);
                    Some(window)
                }
            };
            are_small &= part_bytes <= TARGET_PART_BYTES;
        }
        starts.push(self.loci.len());
        (starts.array_windows().map(|&[start, end]| start..end).collect(), are_small)
    }
}

/// The chromosome and start of a locus ID of the form `chrom:start-end`.
fn parse_region_start(id: &str) -> Option<(Chrom, u32)> {
    let (chrom, range) = id.rsplit_once(':')?;
    Some((Chrom::new(chrom), range.split_once('-')?.0.parse().ok()?))
}
