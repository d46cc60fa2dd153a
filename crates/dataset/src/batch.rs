//! Batches of consecutive loci, whose overlapping windows share packed genotypes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use locuskit_core_types::Variant;
use locuskit_kernels::ld_qc::LdQc;
use locuskit_kernels::noise_model::{VariantPrecision, separate_unlinked};
use locuskit_kernels::{
    CachedLd, Covariates, GenotypeWindow, Genotypes, Ld, LdMatrix, LdOrigin, ReindexedLd,
    VariantLink,
};
use locuskit_numeric::order::argmax;
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::progress::Progress;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::individual::{PhenotypeValues, SampleSelection};
use crate::loci::{AlignedLocus, LocusMember, LocusStudies};
use crate::locus_data::{LocusData, StudyData, StudyQc};
use crate::part::{AlignedGenotypes, AlignedPart, AlignedStudy};
use crate::row_map::{RowMap, find_offsets, to_alt_frequency};
use crate::skip_reason::StudySkipReason;
use crate::statistics::{LdSource, StatisticsStudy};

/// The loci of a batch start within this many variants of the first.
const MAX_BATCH_VARIANTS: u32 = 1 << 15;
const MAX_BATCH_LOCI: usize = 256;
/// Packing starts and ends at multiples of this, so that summation order does not depend on the
/// batches.
const PACKING_ALIGNMENT: usize = 512;
/// A locus with this many variants × studies is a batch of its own.
const LARGE_LOCUS_SIZE: usize = 1 << 22;

impl AlignedPart {
    /// Runs `work` on the loci in parallel, and passes the results to `sink` in order. `label`
    /// names the task in progress events.
    pub fn map_loci<T: Send, E: From<Error> + Send>(
        &self,
        label: &str,
        work: impl Fn(&LocusData<'_>) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let loci: Vec<&AlignedLocus> = self.loci.iter().collect();
        let progress = Progress::start(label, loci.len());
        for loci in split_into_batches(&loci) {
            let batch = PackedBatch::new(self, loci, LocusStudies::Own)?;
            let compute = |locus: &&AlignedLocus| batch.with_locus(locus, &work);
            map_in_order(loci, compute, |result| sink(result).inspect(|()| progress.advance(1)))?;
        }
        Ok(())
    }
}

/// Splits `loci`, which are sorted by position, into batches.
pub(crate) fn split_into_batches<'a, 'b>(
    loci: &'b [&'a AlignedLocus],
) -> impl Iterator<Item = &'b [&'a AlignedLocus]> {
    let mut remaining = loci;
    std::iter::from_fn(move || {
        let start = remaining.first()?.span.start;
        let locus_count = (remaining.iter().take(MAX_BATCH_LOCI))
            .take_while(|locus| locus.span.start.abs_diff(start) < MAX_BATCH_VARIANTS)
            .take_while(|locus| locus.span.len() * locus.members.len() < LARGE_LOCUS_SIZE)
            .count();
        remaining.split_off(..locus_count.max(1))
    })
}

/// A range of a genotype file's entries, packed for one selection of samples.
pub(crate) struct PackedGenotypes {
    pub genotypes: Genotypes,
    first_entry: usize,
}

impl PackedGenotypes {
    /// Packs at least the variants whose catalogue index is in `span`.
    pub fn new(
        file: &AlignedGenotypes,
        span: &Range<u32>,
        SampleSelection { columns, covariates }: SampleSelection,
    ) -> Result<Self, locuskit_kernels::Error> {
        let entries = file.row_map.find_entries(span);
        let first_entry = entries.start / PACKING_ALIGNMENT * PACKING_ALIGNMENT;
        let end = entries.end.next_multiple_of(PACKING_ALIGNMENT).min(file.row_map.rows.len());
        let rows: Vec<usize> =
            file.row_map.rows[first_entry..end].iter().map(|row| row.index as usize).collect();
        Ok(Self {
            genotypes: Genotypes::new(&file.matrix, &rows, &columns, covariates)?,
            first_entry,
        })
    }

    pub fn get_window(&self, entries: &Range<usize>) -> GenotypeWindow<'_> {
        self.genotypes.window(entries.start - self.first_entry..entries.end - self.first_entry)
    }
}

/// One phenotype of a study given as phenotypes, ready for association tests.
struct PreparedPhenotype {
    values: Vec<f64>,
    /// The genotypes of the samples that have a value, if not all of the study's do.
    subset_genotypes: Option<PackedGenotypes>,
}

/// The packed genotypes of a batch of loci.
pub(crate) struct PackedBatch<'a> {
    part: &'a AlignedPart,
    selection: LocusStudies,
    /// For each study given as phenotypes, its genotypes with its covariates projected out.
    study_genotypes: Vec<Option<PackedGenotypes>>,
    /// For each genotype file that is a reference panel, all its samples.
    panels: Vec<Option<PackedGenotypes>>,
}

impl<'a> PackedBatch<'a> {
    pub fn new(
        part: &'a AlignedPart,
        loci: &[&AlignedLocus],
        selection: LocusStudies,
    ) -> Result<Self> {
        let start = loci.iter().map(|locus| locus.span.start).min().unwrap_or(0);
        let span = start..loci.iter().map(|locus| locus.span.end).max().unwrap_or(0);
        let is_member = |study: usize| {
            loci.iter().any(|locus| locus.select_members(selection).any(|m| m.study == study))
        };
        let pack = |file: &AlignedGenotypes, samples| {
            PackedGenotypes::new(file, &span, samples)
                .map_err(|source| Error::InvalidGenotypes { path: file.path.clone(), source })
        };
        let study_genotypes =
            part.studies.par_iter().enumerate().map(|(index, study)| match study {
                AlignedStudy::Individual(study) if is_member(index) => {
                    pack(&part.genotypes[study.file_index], study.samples.clone()).map(Some)
                }
                _ => Ok(None),
            });
        let panels = part.genotypes.par_iter().enumerate().map(|(index, file)| {
            if part.iter_statistics().all(|(_, study)| study.ld_source != LdSource::Panel(index)) {
                return Ok(None);
            }
            let sample_count = file.matrix.n_samples();
            let covariates = Covariates::intercept(sample_count);
            pack(file, SampleSelection { columns: (0..sample_count).collect(), covariates })
                .map(Some)
        });
        Ok(Self {
            part,
            selection,
            study_genotypes: study_genotypes.collect::<Result<_>>()?,
            panels: panels.collect::<Result<_>>()?,
        })
    }

    /// Assembles one of the batch's loci and runs `work` on it.
    pub fn with_locus<T, E: From<Error>>(
        &self,
        aligned: &AlignedLocus,
        work: impl Fn(&LocusData<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let members = aligned.select_members(self.selection);
        let phenotypes = members.clone().map(|member| self.prepare_phenotype(member));
        let phenotypes = phenotypes.collect::<Result<Vec<_>>>()?;
        let indices = self.part.find_usable_variants(aligned);
        let mut studies = (members.zip(&phenotypes))
            .map(|(member, phenotype)| self.assemble_study(member, phenotype.as_ref(), &indices))
            .collect::<Result<Vec<_>>>()?;
        for (study, gene) in studies[aligned.members.len()..].iter_mut().zip(&aligned.gene_members)
        {
            study.gene_locus = Some(&gene.locus_id);
        }
        work(&LocusData {
            locus: &aligned.locus,
            number: aligned.number,
            catalogue: &self.part.catalogue,
            variants: select_variants(&self.part.catalogue, &indices),
            indices,
            studies,
        })
    }

    /// `None` for a study given as statistics.
    fn prepare_phenotype(
        &self,
        member: &LocusMember,
    ) -> Result<Option<Result<PreparedPhenotype, StudySkipReason>>> {
        let AlignedStudy::Individual(study) = &self.part.studies[member.study] else {
            return Ok(None);
        };
        let file = &self.part.genotypes[study.file_index];
        let pack_subset = |PhenotypeValues { values, subset }| {
            let packed = subset.map(|samples| PackedGenotypes::new(file, &member.span, samples));
            Ok(PreparedPhenotype { values, subset_genotypes: packed.transpose()? })
        };
        Ok(Some(study.load_phenotype(member.phenotype)?.and_then(pack_subset)))
    }

    /// One member's statistics and LD over the variants `indices`.
    fn assemble_study<'b>(
        &'b self,
        member: &LocusMember,
        phenotype: Option<&'b Result<PreparedPhenotype, StudySkipReason>>,
        indices: &[u32],
    ) -> Result<StudyData<'b>> {
        let mut data =
            StudyData::empty(member.study, &self.part.infos[member.study], indices.len());
        data.solver = match (&self.part.studies[member.study], phenotype) {
            (AlignedStudy::Statistics(study), _) => {
                let matrix = match study.ld_source {
                    LdSource::Matrix(index) => Some(self.part.matrices[index].matrix.load()?),
                    LdSource::None | LdSource::Panel(_) => None,
                };
                self.fill_from_statistics(&mut data, study, matrix, member, indices)
            }
            (AlignedStudy::Individual(study), Some(Ok(phenotype))) => {
                let row_map = &self.part.genotypes[study.file_index].row_map;
                self.fill_from_genotypes(&mut data, row_map, phenotype, member, indices)
            }
            (AlignedStudy::Individual(_), Some(Err(reason))) => Err(reason.clone()),
            (AlignedStudy::Individual(_), None) => unreachable!("the phenotype was prepared"),
        };
        if let Some(reason) = self.part.find_exceeded_limit(member.study, indices.len()) {
            data.solver = Err(reason);
        }
        Ok(data)
    }

    /// Computes the association tests into `data`, and returns what a solver also needs.
    fn fill_from_genotypes<'b>(
        &'b self,
        data: &mut StudyData<'b>,
        row_map: &RowMap,
        phenotype: &'b PreparedPhenotype,
        member: &LocusMember,
        indices: &[u32],
    ) -> Result<StudyQc<'b>, StudySkipReason> {
        let entries = row_map.find_entries(&member.span);
        if entries.is_empty() {
            return Err(StudySkipReason::NoVariants);
        }
        let packed =
            phenotype.subset_genotypes.as_ref().or(self.study_genotypes[member.study].as_ref());
        let window = packed.expect("the study was packed for this batch").get_window(&entries);
        let tests = if data.info.case_control == Some(true) {
            window.compute_case_control_associations(&phenotype.values)?
        } else {
            window.associations(&phenotype.values)?
        };
        let (calibrated_z, mut z) =
            (tests.calibrated_z.as_ref().unwrap_or(&tests.z), data.z.clone());
        let links = link_to_window(row_map, entries, indices);
        let means = window.means();
        for (j, link) in links.iter().enumerate() {
            let Some(link) = *link else { continue };
            let (offset, sign) = (link.index as usize, f64::from(link.sign()));
            (data.beta[j], data.se[j], data.z[j]) =
                (sign * tests.beta[offset], tests.se[offset], sign * tests.z[offset]);
            z[j] = sign * calibrated_z[offset];
            data.frequency[j] = to_alt_frequency(means[offset] / 2.0, link);
            data.maf[j] = data.frequency[j].min(1.0 - data.frequency[j]);
        }
        (data.n, data.variance) = (Some(tests.n), Some(tests.variance));
        if tests.z.iter().all(|z| z.is_nan()) {
            return Err(StudySkipReason::ConstantGenotypes);
        }
        Ok(LdQc::from_parts(z, data.n, reindex_ld(window, links), LdOrigin::OwnGenotypes))
    }

    /// Copies the statistics into `data`, and returns what a solver also needs.
    fn fill_from_statistics<'b>(
        &'b self,
        data: &mut StudyData<'b>,
        study: &StatisticsStudy,
        matrix: Option<Arc<LdMatrix<'static>>>,
        member: &LocusMember,
        indices: &[u32],
    ) -> Result<StudyQc<'b>, StudySkipReason> {
        let sample_sizes = study.copy_marginals(data, member.phenotype, &member.span, indices);
        let (ld, mut has_ld, panel_size): (Box<dyn Ld>, Vec<bool>, _) = match study.ld_source {
            LdSource::None => return Err(StudySkipReason::NoLd),
            _ if !data.info.signed => return Err(StudySkipReason::UnsignedStatistics),
            _ if study.has_censored_z(member.phenotype, &member.span) => {
                return Err(StudySkipReason::PValueUnderflow);
            }
            LdSource::Matrix(index) if self.part.matrices[index].has_wrong_signs => {
                return Err(StudySkipReason::WrongLdSigns);
            }
            LdSource::Matrix(index) => {
                let file = &self.part.matrices[index];
                let links: Vec<_> = (find_offsets(indices, &file.row_map.indices).into_iter())
                    .map(|entry| Some(file.row_map.rows[entry?]))
                    .collect();
                let has_ld = links.iter().map(Option::is_some).collect();
                let matrix = matrix.expect("the study's matrix was loaded");
                (Box::new(ReindexedLd::new(matrix, links)), has_ld, None)
            }
            LdSource::Panel(index) => {
                let file = &self.part.genotypes[index];
                let entries = file.row_map.find_entries(&member.span);
                let panel =
                    self.panels[index].as_ref().expect("the panel was packed for this batch");
                let window = panel.get_window(&entries);
                let (norms, means) = (window.residual_norms(), window.means());
                let mut links = link_to_window(&file.row_map, entries, indices);
                let get_frequency =
                    |link: VariantLink| to_alt_frequency(means[link.index as usize] / 2.0, link);
                data.panel_frequency =
                    links.iter().map(|link| link.map_or(f64::NAN, get_frequency)).collect();
                // A variant that is constant in the panel has no LD.
                for link in &mut links {
                    link.take_if(|link| norms[link.index as usize].is_nan());
                }
                let has_ld = links.iter().map(Option::is_some).collect();
                (reindex_ld(window, links), has_ld, Some(file.matrix.n_samples()))
            }
        };
        for &j in &data.unoriented {
            has_ld[j] = false;
        }
        data.left_out = study.find_left_out(member.phenotype, &member.span, &has_ld, indices);
        let (z, unlinked) = separate_unlinked(&data.z, |j| has_ld[j]).map_err(|source| {
            let lead = argmax(data.z.iter().map(|z| z.abs())).map_or(0, |j| indices[j]);
            StudySkipReason::UnlinkedLead {
                variant: self.part.catalogue[lead as usize].id.to_string(),
                source,
            }
        })?;
        if z.iter().all(|z| z.is_nan()) {
            return Err(StudySkipReason::NoLdOverlap);
        }
        let origin = study.resolve_ld_origin(panel_size);
        let precision = if sample_sizes.iter().any(|&n| n > 0.0) {
            VariantPrecision::new(&sample_sizes, &data.imputation_quality)
        } else if data.se.iter().zip(&data.maf).any(|(se, maf)| se * maf > 0.0) {
            VariantPrecision::from_standard_errors(&data.z, &data.se, &data.maf, data.n)
        } else {
            VariantPrecision::new(&[], &data.imputation_quality)
        };
        Ok(LdQc::from_parts(z, data.n, ld, origin)
            .with_precision(precision)
            .with_unlinked(unlinked))
    }
}

/// Links each of the variants `indices` to its offset in the window over a file's `entries`.
fn link_to_window(
    row_map: &RowMap,
    entries: Range<usize>,
    indices: &[u32],
) -> Vec<Option<VariantLink>> {
    let rows = &row_map.rows[entries.clone()];
    let to_link =
        |offset: usize| VariantLink { index: offset as u32, flipped: rows[offset].flipped };
    let offsets = find_offsets(indices, &row_map.indices[entries]);
    offsets.into_iter().map(|offset| offset.map(to_link)).collect()
}

fn reindex_ld<'a>(ld: impl Ld + 'a, links: Vec<Option<VariantLink>>) -> Box<dyn Ld + 'a> {
    let is_identity =
        links.iter().copied().eq((0..ld.n_variants()).map(|j| Some(VariantLink::new(j))));
    if is_identity {
        Box::new(CachedLd::new(ld))
    } else {
        Box::new(CachedLd::new(ReindexedLd::new(Box::new(ld), links)))
    }
}

/// The variants at ascending `indices`, borrowed if they are consecutive.
fn select_variants<'a>(catalogue: &'a [Variant], indices: &[u32]) -> Cow<'a, [Variant]> {
    match (indices.first(), indices.last()) {
        (Some(&first), Some(&last)) if (last - first) as usize + 1 == indices.len() => {
            Cow::Borrowed(&catalogue[first as usize..=last as usize])
        }
        _ => indices.iter().map(|&index| catalogue[index as usize].clone()).collect(),
    }
}
