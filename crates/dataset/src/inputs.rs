//! Reading a project's files, once each. Data whose size grows with the genome go to a spool.

use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::{ChromosomeNaming, Locus, StudyInfo, StudyKind};
use locuskit_io::annotations::{Gene, read_genes};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::ld::LdTable;
use locuskit_io::phenotypes::{IntronId, Phenotype};
use locuskit_io::project::{DEFAULT_WINDOW, Project, StudySpec};
use locuskit_io::spool::Spool;
use locuskit_io::sumstats::{CountedAllele, Extent, ReadOptions, SpooledSumstats, Sumstats};
use locuskit_io::{InFile, Tally, find_region_build, ld, phenotypes, read_header_build};
use locuskit_runtime::RunLog;

use crate::builds::record_variant_build;
use crate::empty_region::explain_empty_region;
use crate::error::Result;
use crate::groups::GroupAnnotator;
use crate::individual::{GenotypedSamples, IndividualStudy};
use crate::ld_directory::LdDirectory;
use crate::loci::{GeneLookup, UnalignedLoci};
use crate::options::LoadOptions;
use crate::read::{read_statistics, record_statistics};
use crate::regions::{MATRIX_FLANK, SUGGESTIVE_Z};
use crate::sample_size::DeclaredSampleSize;
use crate::statistics::LdSource;
use crate::unaligned::{
    OpenGenotypes, SpooledStudy, UnalignedLdMatrix, UnalignedStudy, compute_variant_region,
};

/// A project with more LD matrices than this keeps them in the spool.
const MAX_RESIDENT_MATRICES: usize = 4;

/// A project's files, read but not yet aligned. Genotype files are only opened.
#[derive(Default)]
pub(crate) struct ProjectInputs {
    pub naming: ChromosomeNaming,
    pub infos: Vec<StudyInfo>,
    pub studies: Vec<UnalignedStudy>,
    pub genotypes: Vec<OpenGenotypes>,
    pub matrices: Vec<UnalignedLdMatrix>,
    /// A project has these or `matrices`. [`LdSource::Matrix`] indexes whichever it has.
    pub ld_directories: Vec<LdDirectory>,
    pub qtl_loci: UnalignedLoci,
    pub genes: Vec<Gene>,
}

struct ProjectReader<'a> {
    inputs: ProjectInputs,
    project: &'a Project,
    options: &'a LoadOptions,
    genes: &'a GeneLookup<'a>,
    gene_models: &'a [Gene],
    spool: &'a Arc<Spool>,
    parent_studies: &'a [UnalignedStudy],
    log: &'a mut RunLog,
}

impl ProjectInputs {
    /// `project` must have passed [`Project::check`]. The statistics of `parent_studies` are not
    /// parsed again.
    pub fn read(
        project: &Project,
        options: &LoadOptions,
        naming: ChromosomeNaming,
        parent_studies: &[UnalignedStudy],
        spool: &Arc<Spool>,
        log: &mut RunLog,
    ) -> Result<Self> {
        let (mut inputs, mut genes) = (Self { naming, ..Self::default() }, Vec::new());
        if let Some(path) = &project.genes {
            genes = read_genes(path)?;
            inputs.naming.rename_chromosomes(&mut genes, |gene| &mut gene.region.chrom);
            log.record_input(path, &Tally::default())?;
            log.record_build(path, find_region_build(path, genes.iter().map(|g| &g.region))?)?;
        }
        let lookup = &GeneLookup::new(&genes);
        let mut reader = ProjectReader {
            inputs,
            project,
            options,
            genes: lookup,
            gene_models: &genes,
            spool,
            parent_studies,
            log,
        };
        for spec in &project.studies {
            match (&spec.sumstats, &spec.phenotypes) {
                (Some(path), _) => reader.add_statistics_studies(spec, path)?,
                (None, Some(path)) => reader.add_individual_study(spec, path)?,
                (None, None) => unreachable!("a checked study has `sumstats` or `phenotypes`"),
            }
        }
        let inputs = reader.inputs;
        Ok(Self { genes, ..inputs })
    }
}

impl ProjectReader<'_> {
    /// Opens a study's genotype file, unless it is open. Returns its index, if there is one.
    fn open_genotypes(&mut self, spec: &StudySpec) -> Result<Option<usize>> {
        let Some(path) = spec.genotypes.as_ref().or(self.project.genotypes.as_ref()) else {
            return Ok(None);
        };
        let files = &mut self.inputs.genotypes;
        if let Some(index) = files.iter().position(|file| file.path == *path) {
            return Ok(Some(index));
        }
        let source = GenotypeSource::open(path)?;
        for file in source.files() {
            self.log.record_input(&file, &Tally::default())?;
            self.log.record_build(&file, read_header_build(&file)?)?;
        }
        files.push(OpenGenotypes { path: path.clone(), source });
        Ok(Some(files.len() - 1))
    }

    /// Lists a directory of LD matrices, unless it is listed. Returns its index.
    fn open_ld_directory(&mut self, path: &Path) -> Result<usize> {
        let ProjectInputs { naming, ld_directories, .. } = &mut self.inputs;
        if let Some(index) = ld_directories.iter().position(|directory| directory.path == path) {
            return Ok(index);
        }
        ld_directories.push(LdDirectory::open(path, naming)?);
        Ok(ld_directories.len() - 1)
    }

    fn add_individual_study(&mut self, spec: &StudySpec, path: &Path) -> Result<()> {
        let info = describe_declared_study(spec);
        let mut table = match &spec.regions {
            Some(regions) => phenotypes::read_trait_table(path, regions, info.case_control)?,
            None => phenotypes::read(path)?,
        };
        if let Some(groups) = &spec.groups {
            phenotypes::apply_group_file(groups, &mut table)?;
        }
        let regions = table.records.iter().map(|record| &record.region);
        let regions_path = spec.regions.as_deref().unwrap_or(path);
        self.log.record_build(regions_path, find_region_build(regions_path, regions)?)?;
        for path in [&spec.regions, &spec.groups].into_iter().flatten() {
            self.log.record_input(path, &Tally::default())?;
        }
        let file_index =
            self.open_genotypes(spec)?.expect("a checked study with `phenotypes` has genotypes");
        let ProjectInputs { naming, infos, studies, genotypes, qtl_loci, .. } = &mut self.inputs;
        let file = &genotypes[file_index];
        let genotyped = GenotypedSamples { file_index, path: &file.path, source: &file.source };
        let study = IndividualStudy::join_samples(
            spec,
            path,
            &table,
            genotyped,
            self.spool.clone(),
            self.log,
        )?;

        let flank = self.options.window.or(self.project.window).unwrap_or(DEFAULT_WINDOW);
        table.records.extend(table.unusable.into_iter().map(|unusable| unusable.phenotype));
        naming.rename_chromosomes(&mut table.records, |record| &mut record.region.chrom);
        let ids = table.records.iter().map(|record| record.id.as_str());
        let groups = GroupAnnotator::new(ids, self.gene_models, self.genes);
        for (phenotype, record) in table.records.iter().enumerate() {
            let mut locus = create_phenotype_locus(record, flank);
            self.genes.annotate_locus(&mut locus);
            let is_gene_part = groups.annotate_locus(&mut locus, record.group.as_deref());
            qtl_loci.add_phenotype(locus, is_gene_part, studies.len(), phenotype, 0);
        }
        let ids = file.source.samples();
        let samples = study.samples.columns.iter().map(|&i| ids[i].clone()).collect();
        infos.push(StudyInfo { case_control: info.case_control.or(Some(false)), samples, ..info });
        let (ld_source, data) =
            (LdSource::Panel(file_index), SpooledStudy::Individual(study.into()));
        studies.push(UnalignedStudy { spec: spec.clone(), path: path.into(), ld_source, data });
        Ok(())
    }

    /// Adds the studies of a statistics file: several, if it has a column of tissues or traits.
    fn add_statistics_studies(&mut self, spec: &StudySpec, path: &Path) -> Result<()> {
        let shared_matrix_index = (self.inputs.matrices.iter())
            .position(|matrix| Some(&matrix.path) == spec.ld.as_ref() && matrix.is_labelled);
        let new_matrix_path =
            spec.ld.as_deref().filter(|path| shared_matrix_index.is_none() && !path.is_dir());
        let mut new_matrix = new_matrix_path.map(ld::read).transpose()?;
        let options = self.choose_read_options(spec, path, new_matrix.as_mut())?;
        let ProjectInputs { naming, matrices, .. } = &mut self.inputs;

        let file = if let Some((ld_path, matrix)) = new_matrix_path.zip(new_matrix) {
            // An unlabelled matrix relies on the order of the rows, which a spool does not keep.
            let labels = matrix.variants.as_deref().unwrap_or_default();
            record_variant_build(ld_path, labels, self.log)?;
            let mut table = read_statistics(path, &options, self.log)
                .map_err(|error| explain_empty_region(error, &options, ld_path, labels))?;
            for renaming in naming.find_renamings(table.chromosomes()) {
                table.rename_chrom(&renaming.from, &renaming.to);
            }
            record_statistics_fields(path, &table, table.len(), self.log);
            matrices.push(UnalignedLdMatrix::new(ld_path, matrix, &table, self.log)?);
            if matrices.len() > MAX_RESIDENT_MATRICES {
                for matrix in matrices {
                    matrix.matrix.move_to_spool(self.spool)?;
                }
            }
            Arc::new(SpooledSumstats::from_sumstats(table, SUGGESTIVE_Z, self.spool.clone())?)
        } else if let Some(SpooledStudy::Statistics { file, .. }) =
            self.parent_studies.iter().find(|study| study.spec == *spec).map(|study| &study.data)
        {
            self.log.record_input(path, &file.sample.dropped)?;
            file.clone()
        } else {
            let mut file = SpooledSumstats::read(path, &options, SUGGESTIVE_Z, self.spool.clone())?;
            let row_count = file.extents.iter().map(|extent| extent.row_count).sum();
            record_statistics(path, &file.sample, row_count, &options, self.log)?;
            for renaming in naming.find_renamings(file.sample.chromosomes()) {
                file.rename_chrom(&renaming.from, &renaming.to);
            }
            record_statistics_fields(path, &file.sample, row_count, self.log);
            Arc::new(file)
        };
        DeclaredSampleSize { n: spec.n, cases_and_controls: spec.cases.zip(spec.controls) }
            .check_against(path, &file.sample, self.log)?;
        let ld_source = match &spec.ld {
            Some(path) if path.is_dir() => LdSource::Matrix(self.open_ld_directory(path)?),
            Some(_) => {
                LdSource::Matrix(shared_matrix_index.unwrap_or(self.inputs.matrices.len() - 1))
            }
            None => self.open_genotypes(spec)?.map_or(LdSource::None, LdSource::Panel),
        };

        let by_study = Vec::from_iter(file.extents.chunk_by(|a, b| a.study == b.study));
        for extents in &by_study {
            let index_in_file = extents[0].study;
            let mut info = describe_statistics_study(spec, &file.sample, &extents[0]);
            if by_study.len() > 1
                && let Some(name) = file.sample.studies().get(index_in_file)
            {
                let is_only_file = self.project.studies.len() == 1;
                info.name =
                    if is_only_file { name.clone() } else { format!("{}.{name}", spec.name) };
            }
            if info.kind == StudyKind::Qtl {
                self.add_statistics_loci(extents, file.sample.phenotypes());
            }
            let data = SpooledStudy::Statistics { file: file.clone(), index_in_file };
            let study = UnalignedStudy { spec: spec.clone(), path: path.into(), ld_source, data };
            self.inputs.infos.push(info);
            self.inputs.studies.push(study);
        }
        Ok(())
    }

    /// A project's only study needs just the rows in the region of its LD matrix, or those of the
    /// phenotypes in `only`. This also unifies the chromosome names of the matrix's labels.
    fn choose_read_options(
        &mut self,
        spec: &StudySpec,
        path: &Path,
        matrix: Option<&mut LdTable>,
    ) -> Result<ReadOptions> {
        let labels = matrix.and_then(|matrix| matrix.variants.as_mut());
        let is_unlabelled = spec.ld.is_some() && labels.is_none();
        let region = labels.and_then(|labels| {
            self.inputs.naming.rename_variant_chromosomes(labels);
            Some(compute_variant_region(labels)?.widened(MATRIX_FLANK))
        });
        let columns = spec.columns.as_deref().unwrap_or("").parse().in_file(path)?;
        let unfiltered = ReadOptions {
            columns,
            allow_ambiguous_alleles: spec.ignore_signs,
            ..ReadOptions::default()
        };
        if self.project.studies.len() > 1 {
            return Ok(unfiltered);
        }
        // An unlabelled matrix needs every row's index, and a gene symbol every phenotype's ID.
        let only = &self.options.only;
        let can_filter_by_id =
            !only.is_empty() && self.project.genes.is_none() && spec.ld.is_none();
        Ok(ReadOptions {
            regions: region
                .filter(|region| region.chrom.list_aliases().next().is_none())
                .map(|region| vec![region]),
            keep_phenotypes_whole: true,
            phenotypes: can_filter_by_id.then(|| only.clone()),
            // FINEMAP's .z and .ld files count the same allele, and no PIP depends on which.
            allow_ambiguous_alleles: spec.ignore_signs || is_unlabelled && is_finemap_z(path),
            ..unfiltered
        })
    }

    /// Adds each phenotype of the next study to the loci.
    fn add_statistics_loci(&mut self, extents: &[Extent], phenotype_ids: &[String]) {
        let (study, flank) =
            (self.inputs.studies.len(), self.options.window.or(self.project.window));
        let ids = extents.iter().map(|extent| phenotype_ids[extent.phenotype].as_str());
        let groups = GroupAnnotator::new(ids, self.gene_models, self.genes);
        for extent in extents {
            let window = match &extent.regions[..] {
                [region] if !extent.has_missing_position => Some(region.clone()),
                _ => None,
            };
            let id = phenotype_ids[extent.phenotype].clone();
            let mut locus = Locus { id, window, ..Locus::default() };
            self.genes.annotate_locus(&mut locus);
            // Statistics come with their own windows, which are narrowed only on request.
            if let (Some(flank), Some(window), Some(tss)) = (flank, &mut locus.window, locus.tss) {
                window.start = window.start.max(tss.saturating_sub(flank));
                window.end = window.end.min(tss.saturating_add(flank)).max(window.start);
            }
            let group = IntronId::parse(&locus.id).map(|intron| intron.format_group());
            let is_gene_part = groups.annotate_locus(&mut locus, group.as_deref());
            self.inputs.qtl_loci.add_phenotype(
                locus,
                is_gene_part,
                study,
                extent.phenotype,
                extent.row_count,
            );
        }
    }
}

/// The properties of a study that the project file declares.
fn describe_declared_study(spec: &StudySpec) -> StudyInfo {
    StudyInfo {
        name: spec.name.clone(),
        kind: StudyKind::Qtl,
        signed: true,
        significant_only: false,
        case_control: spec.case_control.or(spec.cases.map(|_| true)).or(spec.sdy.map(|_| false)),
        cases_and_controls: spec.cases.zip(spec.controls),
        sdy: spec.sdy.or(spec.normalize.then_some(1.0)),
        samples: Vec::new(),
    }
}

/// The declared properties of a study, completed from its statistics. `extent` is its first.
fn describe_statistics_study(spec: &StudySpec, table: &Sumstats, extent: &Extent) -> StudyInfo {
    let declared = describe_declared_study(spec);
    let is_ambiguous = matches!(table.effect_allele, CountedAllele::Ambiguous(..));
    StudyInfo {
        kind: if table.phenotypes().is_empty() { StudyKind::Gwas } else { StudyKind::Qtl },
        signed: table.signed && !(spec.ignore_signs && is_ambiguous),
        significant_only: table.significant_only,
        case_control: declared.case_control.or(table.is_case_control(extent.sample_row)),
        cases_and_controls: declared.cases_and_controls.or(table.case_counts(extent.sample_row)),
        ..declared
    }
}

fn record_statistics_fields(path: &Path, table: &Sumstats, row_count: usize, log: &mut RunLog) {
    log.set_input_field(path, "rows", row_count);
    log.set_input_field(path, "effect_allele", table.effect_allele.to_string());
}

/// A phenotype's locus, with `flank` bases on each side.
fn create_phenotype_locus(record: &Phenotype, flank: u32) -> Locus {
    let (id, window) = (record.id.clone(), Some(record.region.widened(flank)));
    Locus { id, name: None, window, tss: record.tss, strand: record.strand }
}

fn is_finemap_z(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(".gz").ends_with(".z")
}
