//! The `meta` step: each variant's effect on each phenotype, pooled over studies or tissues.

mod noise;
mod scale;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use locuskit_analysis::{MetaAnalysis, MetaFit, MetaParams, NoiseCorrelation, ZScoreSample};
use locuskit_core_types::{ChromosomeNaming, StudyKind, VariantMismatch, normalize_gene_id};
use locuskit_dataset::align::{VariantSource, align_variants, check_frequencies};
use locuskit_dataset::{LocusData, RowMap};
use locuskit_io::project::Project;
use locuskit_io::sumstats::{CountedAllele, ReadOptions, Sumstats};
use locuskit_kernels::VariantLink;
use locuskit_results::{ResultsDir, expand_input_paths, is_project};
use locuskit_runtime::RunLog;
use locuskit_runtime::progress::Progress;
use locuskit_signals::TraitFile;
use rayon::prelude::*;

use self::noise::{add_known_correlations, estimate_noise, sample_project, warn_of_m_values};
use self::scale::{estimate_file_factors, estimate_study_factor, warn_of_linear_effects};
use self::write::MetaWriter;
pub use self::write::{MetaSummary, PooledAssociation};
use crate::error::MetaError;
use crate::options::parse_columns;
use crate::warning::JobWarning;
use crate::{Error, JobOutput, Options, Parts, Result, SetOptional};

/// The number of variants that are analysed between writes.
const BATCH_SIZE: usize = 16_384;

/// The step's own options.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Settings {
    /// The prior standard deviation of a non-zero effect, for m-values; by default 0.2.
    pub prior_sd: Option<f64>,
    /// The columns of the tables, as `name=column,…`.
    pub columns: Option<String>,
    /// Whether to take the studies as independent, even if they share samples.
    pub independent: bool,
}

/// Analyses the studies of one project file, or of tables and directories of them, into `out`.
pub fn run(
    inputs: &[PathBuf],
    options: &Options,
    settings: &Settings,
    out: &Path,
) -> Result<JobOutput<MetaSummary>> {
    let params = MetaParams::default().set_optional(settings.prior_sd, MetaParams::prior_sd);
    let meta = params.check().map_err(Error::new)?;
    if options.division.shard.is_some() {
        return Err(MetaError::Sharded.into());
    }
    let out = ResultsDir::create(out, "meta")?;
    let (writer, mut log) = match inputs {
        [path] if is_project(path) && settings.columns.is_some() => {
            return Err(MetaError::ColumnsWithProject.into());
        }
        [path] if is_project(path) => pool_project(
            &Parts::open(&Project::read(path)?, options, &out)?,
            settings,
            &meta,
            &out,
        )?,
        _ => pool_files(inputs, options, settings, &meta, &out)?,
    };
    log.set("settings", settings);
    JobOutput::commit(writer.finish(&mut log)?, log, out)
}

fn pool_project(
    parts: &Parts,
    settings: &Settings,
    meta: &MetaAnalysis,
    out: &ResultsDir,
) -> Result<(MetaWriter, RunLog)> {
    let infos = parts.studies();
    let qtls: Vec<usize> = (0..infos.len()).filter(|&t| infos[t].kind == StudyKind::Qtl).collect();
    if qtls.len() < 2 {
        return Err(MetaError::TooFewQtlStudies.into());
    }
    let (names, mut log) =
        (Vec::from_iter(qtls.iter().map(|&t| &infos[t].name)), parts.log().clone());
    let shared = parts.find_shared_samples();
    let is_unknown = |pair: [usize; 2]| !shared.is_known(pair.map(|t| qtls[t]));
    let estimated =
        estimate_noise(&sample_project(parts, &qtls)?, &names, is_unknown, settings, &mut log)?;
    let (mut writer, mut has_overlap) = (MetaWriter::create(out, names.iter().copied())?, false);
    let fit_locus = |locus: &LocusData<'_>| {
        let studies =
            Vec::from_iter(qtls.iter().map(|&t| locus.studies.iter().find(|s| s.index == t)));
        let noise = (!settings.independent)
            .then(|| add_known_correlations(&estimated, &shared, locus, &qtls))
            .transpose()?;
        let factors =
            Vec::from_iter(studies.iter().map(|study| study.and_then(estimate_study_factor)));
        let fits =
            fit_variants(meta, noise.as_ref(), locus.variants.len(), &factors, &|study, j| {
                studies[study].map(|study| (study.beta[j], study.se[j]))
            });
        let is_overlapping = noise.is_some_and(|noise| noise.overlap.sum() > 0.0);
        Ok((locus.locus.id.clone(), locus.indices.clone(), fits, is_overlapping, factors))
    };
    parts.stream_loci(
        "Meta-analysis",
        fit_locus,
        |catalogue, (locus, indices, fits, is_overlapping, factors)| {
            warn_of_linear_effects(&names, &factors, &mut log);
            has_overlap |= is_overlapping;
            writer.write_locus(&locus, indices.iter().map(|&j| &catalogue[j]).zip(fits))
        },
    )?;
    if has_overlap {
        warn_of_m_values(qtls.len(), &mut log);
    }
    Ok((writer, log))
}

/// One phenotype in the tables.
struct MetaLocus<'a> {
    id: &'a str,
    /// For each study that has the phenotype, its table and its aligned rows.
    studies: Vec<Option<(&'a Sumstats, RowMap)>>,
}

impl MetaLocus<'_> {
    /// The catalogue indices of the variants that any study has, ascending.
    fn list_variants(&self) -> Vec<u32> {
        let rows = self.studies.iter().flatten().map(|(_, rows)| rows);
        let mut indices = Vec::from_iter(rows.flat_map(|rows| &rows.indices).copied());
        indices.sort();
        indices.dedup();
        indices
    }

    fn find_effect(&self, study: usize, index: u32) -> Option<(f64, f64)> {
        let (table, rows) = self.studies[study].as_ref()?;
        Some(get_effect(table, rows.rows[rows.indices.binary_search(&index).ok()?]))
    }
}

fn pool_files(
    inputs: &[PathBuf],
    options: &Options,
    settings: &Settings,
    meta: &MetaAnalysis,
    out: &ResultsDir,
) -> Result<(MetaWriter, RunLog)> {
    let mut log = options.start_log();
    let columns = parse_columns(settings.columns.as_deref())?;
    let read_options = ReadOptions { columns, ..ReadOptions::default() };
    let mut files = (expand_input_paths(inputs, true)?.iter())
        .map(|(path, name)| Ok(TraitFile::read_statistics(path, name, &read_options, &mut log)?))
        .collect::<Result<Vec<_>>>()?;
    let mut naming = ChromosomeNaming::default();
    for file in &mut files {
        file.rename_chromosomes(&mut naming);
    }
    let studies = list_studies(&files)?;
    let sources = Vec::from_iter(files.iter().map(|file| file as &dyn VariantSource));
    let (catalogue, alignments) = align_variants(&sources)?;
    check_frequencies(&sources, &catalogue, &alignments, &mut log)?;
    // Each file's variants are matched to those of the earlier files.
    if let [first, second, ..] = &files[..]
        && studies.len() == files.len()
        && alignments.iter().all(|alignment| alignment.match_counts.total() == 0)
    {
        let mismatch =
            VariantMismatch::diagnose([&first.sample_variants(), &second.sample_variants()]);
        let paths = [first.path.clone(), second.path.clone()];
        return Err(MetaError::NoSharedVariant { paths, mismatch: mismatch.into() }.into());
    }

    let is_requested = |id: &str| {
        options.only.is_empty()
            || options.only.iter().any(|only| normalize_gene_id(only) == normalize_gene_id(id))
    };
    let mut loci = BTreeMap::<&str, MetaLocus<'_>>::new();
    for (file_index, (file, alignment)) in files.iter().zip(&alignments).enumerate() {
        let (table, mut dropped) = (check_table(file, &mut log)?, alignment.dropped.clone());
        log.add_counts(&file.path, "alleles", &alignment.match_counts);
        let agree = |a: VariantLink, b: VariantLink| get_effect(table, a) == get_effect(table, b);
        for source in file.traits.iter().filter(|source| is_requested(&source.locus.id)) {
            let (id, rows) = (&source.locus.id, source.rows.iter().map(|&row| row as usize));
            let placement = RowMap::new(alignment, rows, agree, &catalogue, &mut dropped);
            let create = || MetaLocus { id, studies: studies.iter().map(|_| None).collect() };
            let locus = loci.entry(normalize_gene_id(id)).or_insert_with(create);
            let is_source =
                |s: &FileStudy<'_>| s.file_index == file_index && s.name == source.study;
            match &mut locus.studies[studies.iter().position(is_source).expect("it is listed")] {
                Some(_) => dropped.add("a second version of a gene", || id.clone()),
                empty => *empty = Some((table, placement)),
            }
        }
        log.record_dropped(&file.path, &dropped);
    }
    if let Some(name) = options.only.iter().find(|name| !loci.contains_key(normalize_gene_id(name)))
    {
        return Err(Error::UnknownPhenotype { name: name.clone() });
    }
    // A file of one gene often has no column for it.
    if loci.len() == 2
        && let Some(unnamed) = loci.remove("")
    {
        for (rows, other) in loci.values_mut().flat_map(|l| &mut l.studies).zip(unnamed.studies) {
            *rows = rows.take().or(other);
        }
    }

    let variant_lists = Vec::from_iter(loci.values().map(MetaLocus::list_variants));
    let stride =
        variant_lists.iter().map(Vec::len).sum::<usize>() / ZScoreSample::TARGET_VARIANT_COUNT + 1;
    let mut sample = ZScoreSample::new(studies.len());
    for (locus, indices) in loci.values().zip(&variant_lists) {
        for &index in indices.iter().step_by(stride) {
            sample.push(|study| {
                locus.find_effect(study, index).map_or(f64::NAN, |(beta, se)| beta / se)
            });
        }
    }
    let names = Vec::from_iter(studies.iter().map(|study| &study.unique_name));
    let noise = estimate_noise(&sample, &names, |_| true, settings, &mut log)?;
    let noise = Some(&noise).filter(|noise| noise.null_correlation.sum() > studies.len() as f64);

    let mut writer = MetaWriter::create(out, names.iter().copied())?;
    let progress = Progress::start("Meta-analysis", loci.len());
    for (locus @ MetaLocus { id, .. }, indices) in loci.values().zip(variant_lists) {
        let factors = estimate_file_factors(&locus.studies);
        warn_of_linear_effects(&names, &factors, &mut log);
        let fits = indices.chunks(BATCH_SIZE).flat_map(|batch| {
            fit_variants(meta, noise, batch.len(), &factors, &|t, j| locus.find_effect(t, batch[j]))
        });
        let variants = indices.iter().map(|&j| &catalogue[j as usize]);
        writer.write_locus(if id.is_empty() { "all" } else { id }, variants.zip(fits))?;
        progress.advance(1);
    }
    Ok((writer, log))
}

struct FileStudy<'a> {
    file_index: usize,
    name: &'a str,
    /// `name`, with a number if an earlier file has a study of that name.
    unique_name: String,
}

fn list_studies(files: &[TraitFile]) -> Result<Vec<FileStudy<'_>>, MetaError> {
    let mut studies: Vec<FileStudy<'_>> = Vec::new();
    for (file_index, file) in files.iter().enumerate() {
        if files[..file_index].iter().any(|earlier| earlier.path == file.path) {
            return Err(MetaError::RepeatedFile { path: file.path.clone() });
        }
        for traits in file.traits.chunk_by(|a, b| a.study == b.study) {
            let name = &traits[0].study;
            let unique_name = match studies.iter().filter(|study| study.name == name).count() {
                0 => name.clone(),
                count => format!("{name}.{}", count + 1),
            };
            studies.push(FileStudy { file_index, name, unique_name });
        }
    }
    if studies.len() < 2 { Err(MetaError::TooFewStudies) } else { Ok(studies) }
}

/// The file's table, if it has effects that can be pooled.
fn check_table<'a>(file: &'a TraitFile, log: &mut RunLog) -> Result<&'a Sumstats> {
    let table = file.table().expect("statistics are read as a table");
    if (0..table.len()).all(|row| table.se(row).is_nan()) {
        return Err(MetaError::NoEffects { path: file.path.clone() }.into());
    }
    if matches!(table.effect_allele, CountedAllele::Absent | CountedAllele::Minor) {
        log.warn(JobWarning::MissingAlleles { path: file.path.clone() });
    }
    if table.significant_only {
        log.warn(JobWarning::SignificantOnly { path: file.path.clone() });
    }
    Ok(table)
}

/// The effect of ALT, and its standard error.
fn get_effect(table: &Sumstats, row: VariantLink) -> (f64, f64) {
    (f64::from(row.sign()) * table.beta(row.index as usize), table.se(row.index as usize))
}

/// Analyses each variant, given `get_effect(study, variant)` divided by the study's factor.
fn fit_variants(
    meta: &MetaAnalysis,
    noise: Option<&NoiseCorrelation>,
    variant_count: usize,
    factors: &[Option<f64>],
    get_effect: &(dyn Fn(usize, usize) -> Option<(f64, f64)> + Sync),
) -> Vec<Option<MetaFit>> {
    let fit = |meta: &mut MetaAnalysis, variant: usize| {
        let (beta, se): (Vec<f64>, Vec<f64>) = (factors.iter().enumerate())
            .map(|(study, factor)| {
                let (beta, se) = get_effect(study, variant).unwrap_or((f64::NAN, f64::NAN));
                factor.map_or((beta, se), |factor| (beta / factor, se / factor))
            })
            .unzip();
        meta.fit_correlated(&beta, &se, noise)
    };
    (0..variant_count).into_par_iter().with_min_len(64).map_with(meta.clone(), fit).collect()
}
