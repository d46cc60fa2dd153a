//! Infers from the z-scores which allele an LD matrix counts, or statistics that name no allele.
//!
//! PLINK signs r by the major allele by default and by REF on request, and a matrix records neither.
//! The declared signs are kept unless another convention fits decisively better.

mod evidence;

use std::path::Path;

use locuskit_io::sumstats::{CountedAllele, Sumstats};
use locuskit_kernels::{Covariates, Genotypes, Ld, VariantLink};
use locuskit_numeric::order::{argmax, select_top_indices};
use locuskit_runtime::RunLog;

use self::evidence::SignEvidence;
use crate::align::compute_allele_frequency;
use crate::error::Result;
use crate::part::{AlignedGenotypes, AlignedLdMatrix, AlignedPart, AlignedStudy};
use crate::row_map::{RowMap, find_offsets, to_alt_frequency};
use crate::statistics::{LdSource, StatisticsStudy};
use crate::warning::{DatasetWarning, SignConvention};

/// The evidence is that of this many variants with the largest |z|.
const MAX_EVIDENCE_VARIANTS: usize = 512;
/// A panel's correlations are computed from at most this many samples.
const MAX_PANEL_SAMPLES: usize = 2_000;
/// Within this distance of frequency 0.5, the minor allele can differ between two cohorts.
const MIN_FREQUENCY_MARGIN: f64 = 0.05;

/// Whether a convention counts the catalogue's REF at one variant.
#[derive(Clone, Copy)]
struct Orientation {
    flipped: bool,
    is_certain: bool,
}

impl Orientation {
    fn new(flipped: bool) -> Self {
        Self { flipped, is_certain: true }
    }

    /// That of the minor allele, from the `frequency` of the allele whose orientation is `flipped`.
    fn from_frequency(frequency: f64, flipped: bool) -> Self {
        let is_certain = (frequency - 0.5).abs() >= MIN_FREQUENCY_MARGIN;
        Self { flipped: flipped != (frequency > 0.5), is_certain }
    }
}

/// A variant that both a phenotype and its LD have.
struct SharedVariant {
    /// Its catalogue index.
    index: u32,
    statistics_row: VariantLink,
    ld_row: VariantLink,
}

/// The variants with the largest |z| of the strongest phenotype of `studies`, by catalogue index.
fn select_variants<'a>(
    studies: &[&'a StatisticsStudy],
    ld: &RowMap,
) -> Option<(&'a Sumstats, Vec<SharedVariant>)> {
    let phenotypes =
        studies.iter().flat_map(|&study| study.phenotypes.iter().map(move |map| (study, map)));
    let phenotypes = Vec::from_iter(phenotypes);
    let compute_max_z = |(study, map): &(&StatisticsStudy, &RowMap)| {
        map.rows.iter().map(|row| study.table.z(row.index as usize).abs()).fold(0.0, f64::max)
    };
    let (study, map) = phenotypes[argmax(phenotypes.iter().map(compute_max_z))?];
    let entries = find_offsets(&map.indices, &ld.indices).into_iter().enumerate();
    let shared = Vec::from_iter(entries.filter_map(|(entry, ld_entry)| {
        let statistics_row = map.rows[entry];
        study.unoriented.binary_search(&(statistics_row.index as usize)).err()?;
        Some((entry, statistics_row, ld_entry?))
    }));
    let get_abs_z = |row: VariantLink| study.table.z(row.index as usize).abs() as f32;
    let abs_z = Vec::from_iter(shared.iter().map(|&(_, row, _)| get_abs_z(row)));
    let selected = select_top_indices(&abs_z, MAX_EVIDENCE_VARIANTS).into_iter().map(|offset| {
        let (entry, statistics_row, ld_entry) = shared[offset];
        SharedVariant { index: map.indices[entry], statistics_row, ld_row: ld.rows[ld_entry] }
    });
    Some((&study.table, selected.collect()))
}

/// A convention, and its flips of the selected variants.
struct SignChoice {
    /// `None` for the declared signs.
    convention: Option<SignConvention>,
    flips: Vec<bool>,
}

impl SignChoice {
    /// Replaces this with each of `conventions` that fits decisively better.
    fn compare_conventions(
        mut self,
        evidence: &SignEvidence,
        variants: &[SharedVariant],
        conventions: &[SignConvention],
        get_orientation: impl Fn(SignConvention, u32) -> Orientation,
    ) -> Self {
        for &convention in conventions {
            let orientations = variants.iter().map(|v| get_orientation(convention, v.index));
            let (mut flips, is_certain): (Vec<_>, Vec<_>) =
                orientations.map(|o| (o.flipped, o.is_certain)).unzip();
            evidence.resolve_uncertain_flips(&mut flips, &is_certain);
            if evidence.prefers_alternative(&self.flips, &flips) {
                self = Self { convention: Some(convention), flips };
            }
        }
        self
    }

    /// Sets the flips of `map`, unless the declared signs were kept.
    fn apply_to(
        &self,
        map: &mut RowMap,
        variants: &[SharedVariant],
        get_orientation: impl Fn(SignConvention, u32) -> Orientation,
    ) {
        let Some(convention) = self.convention else { return };
        for (&index, row) in map.indices.iter().zip(&mut map.rows) {
            row.flipped = match variants.binary_search_by_key(&index, |variant| variant.index) {
                Ok(offset) => self.flips[offset],
                Err(_) => get_orientation(convention, index).flipped,
            };
        }
    }
}

/// Corrects the signs of `part`'s LD matrices, and of its statistics that have a panel but no
/// alleles. `paths` has each study's file.
pub(crate) fn infer_signs(part: &mut AlignedPart, paths: &[&Path], log: &mut RunLog) -> Result<()> {
    let AlignedPart { infos, studies, genotypes, matrices, .. } = part;
    for (index, file) in matrices.iter_mut().enumerate() {
        let users = studies.iter().zip(infos.iter()).filter_map(|(study, info)| match study {
            AlignedStudy::Statistics(study) if info.signed => Some(study),
            _ => None,
        });
        let users =
            Vec::from_iter(users.filter(|study| study.ld_source == LdSource::Matrix(index)));
        orient_matrix(file, &users, log)?;
    }
    for (study, path) in studies.iter_mut().zip(paths) {
        if let AlignedStudy::Statistics(study) = study
            && let LdSource::Panel(index) = study.ld_source
            && study.table.signed
            && matches!(study.table.effect_allele, CountedAllele::Absent | CountedAllele::Minor)
            && let Some(convention) = orient_statistics(study, &genotypes[index])
        {
            log.warn(DatasetWarning::EffectAlleleInferred { path: path.into(), convention });
        }
    }
    Ok(())
}

fn orient_matrix(
    file: &mut AlignedLdMatrix,
    studies: &[&StatisticsStudy],
    log: &mut RunLog,
) -> Result<()> {
    let Some((table, variants)) = select_variants(studies, &file.row_map) else { return Ok(()) };
    let get_z = |v: &SharedVariant| {
        f64::from(v.statistics_row.sign()) * table.z(v.statistics_row.index as usize)
    };
    let rows = Vec::from_iter(variants.iter().map(|variant| variant.ld_row.index as usize));
    let evidence = SignEvidence {
        z: variants.iter().map(get_z).collect(),
        r: file.matrix.load()?.submatrix(&rows),
    };

    // Each of the matrix's variants' row in the first study that has it.
    let span = file.row_map.span();
    let mut first_rows = vec![None; span.len()];
    for study in studies {
        for map in &study.phenotypes {
            let entries = map.find_entries(&span);
            for (&index, &link) in map.indices[entries.clone()].iter().zip(&map.rows[entries]) {
                first_rows[(index - span.start) as usize].get_or_insert((&study.table, link));
            }
        }
    }
    let get_orientation = |convention, index: u32| {
        let Some((table, link)) = first_rows[(index - span.start) as usize] else {
            return Orientation::new(false);
        };
        let row = link.index as usize;
        match convention {
            SignConvention::Alt => Orientation::new(
                table.counts_reference(row).is_some_and(|is_ref| is_ref != link.flipped),
            ),
            SignConvention::Minor if !table.frequency(row).is_nan() => {
                Orientation::from_frequency(table.frequency(row), link.flipped)
            }
            SignConvention::Minor | SignConvention::EffectAllele => Orientation::new(link.flipped),
        }
    };
    let flips = variants.iter().map(|variant| variant.ld_row.flipped).collect();
    let conventions = [SignConvention::EffectAllele, SignConvention::Alt, SignConvention::Minor];
    let choice = SignChoice { convention: None, flips }.compare_conventions(
        &evidence,
        &variants,
        &conventions,
        get_orientation,
    );
    choice.apply_to(&mut file.row_map, &variants, get_orientation);
    if let Some(convention) = choice.convention {
        log.warn(DatasetWarning::LdSignsInferred { path: file.path.clone(), convention });
    }
    if evidence.has_inconsistent_signs(&choice.flips) {
        log.warn(DatasetWarning::InconsistentLdSigns { path: file.path.clone() });
        file.has_wrong_signs = evidence.has_only_wrong_signs(&choice.flips);
    }
    Ok(())
}

/// Returns the convention of the study's effects, unless they are taken to count the panel's ALT
/// for lack of evidence.
fn orient_statistics(
    study: &mut StatisticsStudy,
    panel: &AlignedGenotypes,
) -> Option<SignConvention> {
    let (table, variants) = select_variants(&[study], &panel.row_map)?;
    let sample_count = panel.matrix.n_samples();
    let samples = Vec::from_iter((0..sample_count).step_by(sample_count / MAX_PANEL_SAMPLES + 1));
    let rows = Vec::from_iter(variants.iter().map(|variant| variant.ld_row.index as usize));
    // A panel that cannot be packed is reported when its loci are assembled.
    let genotypes =
        Genotypes::new(&panel.matrix, &rows, &samples, Covariates::intercept(samples.len()))
            .ok()?;
    let get_z =
        |v: &SharedVariant| f64::from(v.ld_row.sign()) * table.z(v.statistics_row.index as usize);
    let evidence = SignEvidence {
        z: variants.iter().map(get_z).collect(),
        r: genotypes.full_window().submatrix(&Vec::from_iter(0..rows.len())),
    };
    let get_orientation = |convention, index: u32| match panel.row_map.indices.binary_search(&index)
    {
        Ok(entry) if convention == SignConvention::Minor => {
            let link = panel.row_map.rows[entry];
            let frequency =
                compute_allele_frequency(&panel.matrix, link.index as usize, usize::MAX);
            Orientation::from_frequency(to_alt_frequency(frequency, link), false)
        }
        _ => Orientation::new(false),
    };
    let convention = (table.effect_allele == CountedAllele::Minor).then_some(SignConvention::Minor);
    let get_default_flip = |variant: &SharedVariant| {
        convention.is_some_and(|convention| get_orientation(convention, variant.index).flipped)
    };
    let default = SignChoice { convention, flips: variants.iter().map(get_default_flip).collect() };
    let conventions = [SignConvention::Alt, SignConvention::Minor];
    let choice = default.compare_conventions(&evidence, &variants, &conventions, get_orientation);
    for map in &mut study.phenotypes {
        choice.apply_to(map, &variants, get_orientation);
    }
    choice.convention
}
