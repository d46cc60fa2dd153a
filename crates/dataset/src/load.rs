//! Loading one part of a plan: select its rows, align their alleles, and locate its loci.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use locuskit_core_types::catalogue::find_index_range;
use locuskit_core_types::{Chrom, GenotypeMatrix, StudyKind, Variant, retain_named_loci};
use locuskit_io::Tally;
use locuskit_io::genotypes::DecodedGenotypes;
use locuskit_io::project::Project;
use locuskit_io::spool::Spool;
use locuskit_io::sumstats::Sumstats;
use locuskit_kernels::VariantLink;
use locuskit_runtime::RunLog;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::align::{Alignment, VariantList, VariantSource, align_variants, check_frequencies};
use crate::builds::record_variant_build;
use crate::error::Result;
use crate::ld_signs::infer_signs;
use crate::loci::{
    AlignedLocus, LocusMember, UnalignedLocus, UnalignedMember, add_gwas, create_loci_from_spans,
};
use crate::options::LoadOptions;
use crate::part::{AlignedGenotypes, AlignedLdMatrix, AlignedPart, AlignedStudy};
use crate::plan::LoadPlan;
use crate::regions::{RegionSet, SUGGESTIVE_Z};
use crate::row_map::RowMap;
use crate::skip_reason::StudySkipReason;
use crate::statistics::{StatisticsRows, StatisticsStudy};
use crate::unaligned::{SpooledStudy, UnalignedLdMatrix, UnalignedStudy};
use crate::validation::ProjectValidator;
use crate::warning::DatasetWarning;

/// Each genotype file's variants in a part, or why they were not read.
pub(crate) type PartGenotypes = Vec<Result<DecodedGenotypes, StudySkipReason>>;

impl AlignedPart {
    /// Reads all of a project's loci at once. For a project that may not fit in memory, use
    /// [`PartitionedProject`](crate::PartitionedProject).
    pub fn load(project: &Project, options: &LoadOptions, mut log: RunLog) -> Result<Self> {
        let spool = Arc::new(Spool::new(&std::env::temp_dir()));
        let (plan, matrices) = LoadPlan::new(project, options, &spool, &mut log)?;
        let regions = plan.compute_regions(0..plan.loci.len());
        let regions = regions.as_ref().map(RegionSet::regions);
        let genotypes = plan.genotypes.iter().map(|file| Ok(Ok(file.source.read(regions)?)));
        let genotypes = genotypes.collect::<Result<_>>()?;
        let part = plan.load_part(0..plan.loci.len(), genotypes, matrices, &mut log)?;
        let mut validator = ProjectValidator::new(&plan);
        validator.add_part(&plan, &part, 0, &mut log)?;
        validator.finish(&plan, &mut log)?;
        Ok(Self { log, ..part })
    }
}

/// The rows that a part needs of a study given as statistics.
struct SelectedStatistics {
    table: Sumstats,
    /// The phenotypes' indices in the file, ascending.
    phenotypes: Vec<usize>,
    /// Rows of `table`, grouped by phenotype.
    rows: Vec<usize>,
    /// The end of each phenotype's group in `rows`.
    phenotype_ends: Vec<usize>,
}

impl LoadPlan {
    /// Aligns a range of `loci`. The counts of each file's matched and dropped rows go to `log`.
    pub fn load_part(
        &self,
        loci: Range<usize>,
        genotypes: PartGenotypes,
        mut matrices: Vec<UnalignedLdMatrix>,
        log: &mut RunLog,
    ) -> Result<AlignedPart> {
        matrices.extend(self.read_directory_matrices(&loci, log)?);
        let regions = self.compute_regions(loci.clone());
        let (mut cohorts, mut skip_reasons) = (Vec::new(), Vec::new());
        for (cohort, file) in genotypes.into_iter().zip(&self.genotypes) {
            skip_reasons.push(cohort.as_ref().err().cloned());
            let matrix = GenotypeMatrix::new(file.source.samples().len());
            let mut cohort =
                cohort.unwrap_or(DecodedGenotypes { matrix, ..DecodedGenotypes::default() });
            record_variant_build(&file.path, &cohort.variants, log)?;
            self.naming.clone().rename_variant_chromosomes(&mut cohort.variants);
            cohorts.push(cohort);
        }
        let select = |study| self.select_statistics(study, &loci, regions.as_ref(), &cohorts);
        let selections: Vec<_> = (0..self.studies.len()).into_par_iter().map(select).collect();
        let selections = selections.into_iter().collect::<Result<Vec<_>>>()?;

        let (catalogue, alignments) =
            self.align_files(loci.start, &cohorts, &selections, &matrices, log)?;
        let mut alignments = alignments.into_iter();
        let mut take_alignment = || alignments.next().expect("each file has an alignment");

        let mut genotypes = Vec::new();
        for ((file, cohort), skip_reason) in self.genotypes.iter().zip(cohorts).zip(skip_reasons) {
            let (row_map, dropped) = map_all_rows(&take_alignment(), &catalogue);
            log.record_dropped(&file.path, &dropped);
            log.record_dropped(&file.path, &cohort.dropped);
            let (path, matrix) = (file.path.clone(), cohort.matrix);
            genotypes.push(AlignedGenotypes { path, matrix, skip_reason, row_map });
        }
        let (mut studies, mut selected_phenotypes) = (Vec::new(), Vec::new());
        for (study, selection) in self.studies.iter().zip(selections) {
            selected_phenotypes
                .push(selection.as_ref().map(|selection| selection.phenotypes.clone()));
            studies.push(match &study.data {
                SpooledStudy::Individual(study) => AlignedStudy::Individual(study.clone()),
                SpooledStudy::Statistics { .. } => {
                    let selection = selection.expect("a study given as statistics has a selection");
                    let alignment = take_alignment();
                    AlignedStudy::Statistics(map_statistics(
                        study, selection, &alignment, &catalogue, log,
                    ))
                }
            });
        }
        let mut aligned_matrices = Vec::new();
        for UnalignedLdMatrix { path, matrix, rows, .. } in matrices {
            let (row_map, dropped) = map_all_rows(&take_alignment(), &catalogue);
            log.record_dropped(&path, &dropped);
            aligned_matrices.push(AlignedLdMatrix {
                path,
                matrix,
                has_wrong_signs: false,
                row_map: row_map.remap_rows(&rows),
            });
        }

        let mut part = AlignedPart {
            catalogue,
            infos: self.infos.clone(),
            studies,
            genotypes,
            matrices: aligned_matrices,
            loci: Vec::new(),
            log: RunLog::default(),
        };
        infer_signs(
            &mut part,
            &Vec::from_iter(self.studies.iter().map(|s| s.path.as_path())),
            log,
        )?;
        part.loci = self.align_loci(loci, &part, &selected_phenotypes, regions.is_some())?;
        Ok(part)
    }

    /// The catalogue of the part that starts at `first_locus`, and the alignment of each genotype
    /// file, each study given as statistics and each LD matrix, in that order.
    fn align_files(
        &self,
        first_locus: usize,
        cohorts: &[DecodedGenotypes],
        selections: &[Option<SelectedStatistics>],
        matrices: &[UnalignedLdMatrix],
        log: &mut RunLog,
    ) -> Result<(Vec<Variant>, Vec<Alignment>)> {
        let last_counted_pos = self.find_last_covered_pos(first_locus);
        let mut sources: Vec<Box<dyn VariantSource>> = Vec::new();
        for (file, cohort) in self.genotypes.iter().zip(cohorts) {
            sources.push(Box::new(VariantList {
                path: &file.path,
                variants: &cohort.variants,
                genotypes: Some(&cohort.matrix),
                is_reference_known: file.source.declares_reference(),
                last_counted_pos,
            }));
        }
        for (index, selection) in selections.iter().enumerate() {
            let Some(SelectedStatistics { table, rows, .. }) = selection else { continue };
            // A QTL study's rows belong to one locus each, so no earlier part has counted them.
            let is_gwas = self.infos[index].kind == StudyKind::Gwas;
            let last_counted_pos = if is_gwas { last_counted_pos } else { 0 };
            let path = &self.studies[index].path;
            sources.push(Box::new(StatisticsRows { path, table, rows, last_counted_pos }));
        }
        for UnalignedLdMatrix { path, variants, .. } in matrices {
            sources.push(Box::new(VariantList {
                path,
                variants,
                genotypes: None,
                is_reference_known: true,
                last_counted_pos,
            }));
        }
        let sources = Vec::from_iter(sources.iter().map(Box::as_ref));
        let (catalogue, alignments) = align_variants(&sources)?;
        check_frequencies(&sources, &catalogue, &alignments, log)?;
        for (source, alignment) in sources.iter().zip(&alignments) {
            log.add_counts(source.path(), "alleles", &alignment.match_counts);
            log.record_dropped(source.path(), &alignment.dropped);
        }
        Ok((catalogue, alignments))
    }

    /// A study's rows for a range of `loci`; `None` for a study given as phenotypes.
    fn select_statistics(
        &self,
        study: usize,
        loci: &Range<usize>,
        regions: Option<&RegionSet>,
        cohorts: &[DecodedGenotypes],
    ) -> Result<Option<SelectedStatistics>> {
        let SpooledStudy::Statistics { file, index_in_file } = &self.studies[study].data else {
            return Ok(None);
        };
        let members = self.loci[loci.clone()].iter().flat_map(UnalignedLocus::iter_all_members);
        let mut phenotypes: Vec<usize> =
            members.filter(|member| member.study == study).map(|member| member.phenotype).collect();
        phenotypes.extend((self.infos[study].kind == StudyKind::Gwas).then_some(0));
        phenotypes.sort_unstable();
        phenotypes.dedup();
        let table = file.select(*index_in_file, &phenotypes, regions.map(RegionSet::regions))?;

        // Of the rows without a position, a part selects those whose ID is in its genotypes.
        let genotyped_ids = LazyLock::new(|| {
            FxHashSet::from_iter(
                cohorts.iter().flat_map(|cohort| &cohort.variants).map(Variant::label),
            )
        });
        let is_only_part = loci.len() == self.loci.len();
        let is_selected = |&row: &usize| match table.position(row) {
            (_, 0) => is_only_part || genotyped_ids.contains(&table.variant(row).label()),
            (chrom, pos) => regions.is_none_or(|set| set.contains(&Chrom::new(chrom), pos)),
        };
        let rows: Vec<usize> = (0..table.len()).filter(is_selected).collect();
        let indices_in_table: FxHashMap<_, _> = table.phenotypes().iter().zip(0..).collect();
        let (mut phenotype_ends, mut end) = (Vec::new(), 0);
        for &phenotype in &phenotypes {
            let id = file.sample.phenotypes().get(phenotype);
            let index_in_table = id.and_then(|id| indices_in_table.get(id)).copied();
            end += rows[end..]
                .iter()
                .take_while(|&&row| table.phenotype(row) == index_in_table)
                .count();
            phenotype_ends.push(end);
        }
        Ok(Some(SelectedStatistics { table, phenotypes, rows, phenotype_ends }))
    }

    /// Locates a range of `loci` in `part`'s catalogue, and adds each GWAS to those that it covers.
    /// `selected_phenotypes` has the loaded phenotypes of each study given as statistics.
    fn align_loci(
        &self,
        loci: Range<usize>,
        part: &AlignedPart,
        selected_phenotypes: &[Option<Vec<usize>>],
        is_bounded: bool,
    ) -> Result<Vec<AlignedLocus>> {
        let (catalogue, unaligned) = (&part.catalogue, &self.loci[loci.clone()]);
        let align_member =
            |&UnalignedMember { study, phenotype, ref window, .. }: &UnalignedMember| {
                let phenotype = selected_phenotypes[study]
                    .as_ref()
                    .map_or(phenotype, |selected| selected.partition_point(|&p| p < phenotype));
                let span = match (&part.studies[study], window) {
                    (_, Some(window)) => find_index_range(catalogue, window),
                    (AlignedStudy::Statistics(study), None) => study.phenotypes[phenotype].span(),
                    (AlignedStudy::Individual(_), None) => 0..0,
                };
                LocusMember { study, phenotype, span }
            };
        let mut aligned: Vec<_> =
            unaligned.iter().map(|locus| locus.align(catalogue, align_member)).collect();
        if unaligned.iter().all(|locus| locus.locus.id.is_empty() && locus.members.is_empty()) {
            let mut spans: Vec<_> = aligned.into_iter().map(|locus| locus.span).collect();
            spans.extend((0..part.matrices.len()).map(|index| part.find_matrix_span(index)));
            if spans.is_empty() && !is_bounded {
                spans.extend(part.iter_statistics().map(|(_, study)| study.phenotypes[0].span()));
            }
            aligned = create_loci_from_spans(spans, catalogue, &self.infos[0].name);
            retain_named_loci(&mut aligned, |aligned| &aligned.locus, &self.deferred_only)?;
        }
        aligned.sort_by(|a, b| a.locus.window.cmp(&b.locus.window));
        let is_own_loci = self.has_parent && !self.cores.is_empty();
        for (index, study) in part.iter_statistics() {
            if self.infos[index].kind == StudyKind::Gwas {
                // A GWAS is not fitted on the loci of another, or their cost would be quadratic.
                let row_map = &study.phenotypes[0];
                add_gwas(&mut aligned, index, |span| {
                    row_map.rows[row_map.find_entries(span)].iter().any(|row| {
                        !is_own_loci || study.table.z(row.index as usize).abs() > SUGGESTIVE_Z
                    })
                });
            }
        }
        aligned.retain(|locus| !locus.members.is_empty());
        for (locus, number) in aligned.iter_mut().zip(loci.start..) {
            locus.number = number;
        }
        Ok(aligned)
    }
}

/// Maps each phenotype's rows to the catalogue. Duplicates with different z-scores are dropped.
fn map_statistics(
    UnalignedStudy { spec, path, ld_source, .. }: &UnalignedStudy,
    SelectedStatistics { table, rows, phenotype_ends, .. }: SelectedStatistics,
    alignment: &Alignment,
    catalogue: &[Variant],
    log: &mut RunLog,
) -> StatisticsStudy {
    let get_z = |link: VariantLink| f64::from(link.sign()) * table.z(rows[link.index as usize]);
    let (mut phenotypes, mut dropped, mut start) = (Vec::new(), Tally::default(), 0);
    for end in phenotype_ends {
        let is_equivalent = |a, b| get_z(a) == get_z(b);
        let row_map = RowMap::new(alignment, start..end, is_equivalent, catalogue, &mut dropped);
        phenotypes.push(row_map.remap_rows(&rows));
        start = end;
    }
    log.record_dropped(path, &dropped);
    if table.signed && !alignment.unoriented.is_empty() {
        log.warn(DatasetWarning::MixedStrands { path: path.clone() });
    }
    StatisticsStudy {
        table: table.into(),
        phenotypes,
        unoriented: alignment.unoriented.iter().map(|&index| rows[index]).collect(),
        ld_source: *ld_source,
        n: spec.n.or(spec.cases.zip(spec.controls).map(|(cases, controls)| cases + controls)),
        ld_samples: spec.ld_samples,
        ld_in_sample: spec.ld_in_sample,
    }
}

/// Maps the first row of each variant to the catalogue, and counts the others as dropped.
fn map_all_rows(alignment: &Alignment, catalogue: &[Variant]) -> (RowMap, Tally) {
    let (rows, mut dropped) = (0..alignment.links.len(), Tally::default());
    (RowMap::new(alignment, rows, |_, _| true, catalogue, &mut dropped), dropped)
}
