//! A replacement for the command of karltayeb/cafeh (the reference): one locus from its matrices,
//! by either model, with its results table in addition to locuskit's.

mod effects;
mod inputs;
mod labels;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use locuskit_cafeh::{Fit, Kind, Learned};
use locuskit_core_types::catalogue::Catalogue;
use locuskit_core_types::stored::Stored;
use locuskit_core_types::{Locus, StudyKind, Variant};
use locuskit_io::columns::parse_variant_id;
use locuskit_io::{InFile, serialize_paths};
use locuskit_results::{FitRecord, ResultsDir, Status};

use self::inputs::MatrixLocus;
use super::locus::{average_priors, compute_effect_scale};
use super::solver::{JointSolver, ModelFit, Settings};
use super::write::{CafehSummary, CafehWriter, JointRecord};
use crate::error::MatrixError;
use crate::fits::store_posterior;
use crate::prior::{JobPrior, PriorFile};
use crate::{Error, JobOutput, Options, Result};

/// The name of the one locus in the results.
const LOCUS_ID: &str = "locus";

/// The form of the studies' data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MatrixMode {
    /// Genotypes and traits.
    Genotype,
    /// Effects and standard errors.
    Beta,
    /// z-scores.
    Z,
}

impl MatrixMode {
    fn as_str(self) -> &'static str {
        match self {
            Self::Genotype => "genotype",
            Self::Beta => "beta",
            Self::Z => "z",
        }
    }

    fn format_file_name(self, extension: &str) -> String {
        format!("cafeh.{}.{extension}", self.as_str())
    }
}

/// The reference's inputs, each a matrix with labelled rows and columns, and their options.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct MatrixFiles {
    /// Which of them are read.
    pub mode: MatrixMode,
    /// Variants × samples.
    #[serde(serialize_with = "serialize_paths")]
    pub genotype: Option<PathBuf>,
    /// Studies × samples.
    #[serde(serialize_with = "serialize_paths")]
    pub phenotype: Option<PathBuf>,
    /// (Study, covariate) × samples.
    #[serde(serialize_with = "serialize_paths")]
    pub covariates: Option<PathBuf>,
    /// Variants × variants.
    #[serde(serialize_with = "serialize_paths")]
    pub ld: Option<PathBuf>,
    /// Studies × variants.
    #[serde(serialize_with = "serialize_paths")]
    pub zscores: Option<PathBuf>,
    /// Studies × variants.
    #[serde(serialize_with = "serialize_paths")]
    pub betas: Option<PathBuf>,
    /// Studies × variants.
    #[serde(serialize_with = "serialize_paths")]
    pub standard_errors: Option<PathBuf>,
    /// Studies × variants, or one number for all.
    #[serde(serialize_with = "serialize_paths")]
    pub sample_sizes: Option<PathBuf>,
    /// Whether the LD is that of the studies' own samples.
    pub ld_in_sample: bool,
    /// The sample size of the LD panel, if not.
    pub ld_samples: Option<usize>,
    /// Whether to store the fit too.
    pub save_model: bool,
}

/// The counts of the fit, and its convergence.
#[derive(Clone, Debug)]
pub struct MatrixSummary {
    /// The counts.
    pub cafeh: CafehSummary,
    /// The ELBO after each sweep; empty for the default model.
    pub elbo: Vec<f64>,
}

/// Fits the locus into the directory `path`.
pub fn run(
    files: &MatrixFiles,
    options: &Options,
    settings: &Settings,
    path: &Path,
) -> Result<JobOutput<MatrixSummary>> {
    let solver = JointSolver::new(settings, options, Learned::default())?;
    if options.window.is_some() || !options.only.is_empty() {
        return Err(MatrixError::LocusOptions.into());
    } else if options.division.shard.is_some() {
        return Err(MatrixError::Sharded.into());
    }
    let (out, mut log) = (ResultsDir::create(path, "cafeh")?, options.start_log());
    log.set("matrices", files);
    settings.record_in(&mut log);
    let mut data = files.read(&mut log)?;
    // The published model must reproduce the reference, which does not screen its statistics.
    if matches!(solver, JointSolver::Default(_)) {
        data.studies = data.studies.screen_ld()?;
    }
    let locus = Locus { id: LOCUS_ID.into(), ..Locus::default() };
    let variants: Vec<Variant> = data
        .variant_ids
        .iter()
        .map(|id| Variant { id: id.into(), ..parse_variant_id(id) })
        .collect();

    let mut weights = Vec::new();
    let table = PriorFile::read_optional(options.prior.as_deref(), &[], &mut log)?;
    if let Some(table) = &table {
        for study in &data.study_names {
            weights.push((study.as_str(), table.get_weights(&locus, study, &variants)?));
        }
        table.record_coverage(&mut log, &out)?;
    }
    let kinds = data.study_names.iter().map(|_| Kind::Qtl);
    let fit = solver.fit_arrays(&data.studies, kinds, average_priors(weights)?.as_ref())?;

    let mut writer =
        CafehWriter::create(&out, JobPrior::from_table(table.as_ref()).provenance(), |sink| {
            sink(&variants)
        })?;
    let record = create_record(&locus, &data, fit.as_fit(), options.min_pip);
    writer.write(Catalogue::from_variants(&variants), &record)?;
    if settings.inference == super::Inference::Sampler {
        writer.write_diagnostics(&out, &record, fit.as_fit().diagnostics)?;
    }
    let cafeh = writer.finish(&mut log)?;
    table::write_results(&out.file(&files.mode.format_file_name("results")), &data, &fit)?;
    if files.save_model {
        let bytes = fit.as_fit().to_bytes().map_err(Error::new)?;
        let path = out.file(&files.mode.format_file_name("model"));
        fs::write(&path, bytes).in_file(&path)?;
    }
    copy_other_modes(files.mode, path, &out)?;
    let elbo = if let ModelFit::Published(model) = fit { model.elbo } else { Vec::new() };
    JobOutput::commit(MatrixSummary { cafeh, elbo }, log, out)
}

/// The reference lets every mode write to one directory, so the other modes' files are kept.
fn copy_other_modes(mode: MatrixMode, path: &Path, out: &ResultsDir) -> Result<()> {
    for other in [MatrixMode::Genotype, MatrixMode::Beta, MatrixMode::Z] {
        for name in ["results", "model"].map(|extension| other.format_file_name(extension)) {
            let existing = path.join(&name);
            if other != mode && existing.is_file() {
                fs::copy(&existing, out.file(&name)).in_file(&existing)?;
            }
        }
    }
    Ok(())
}

fn create_record(locus: &Locus, data: &MatrixLocus, fit: &Fit, min_pip: f64) -> JointRecord {
    let indices = Vec::from_iter(0..data.variant_ids.len() as u32);
    let inputs = data.studies.to_solver_inputs();
    let records = data.study_names.iter().enumerate().map(|(t, name)| {
        let mut record = FitRecord::empty(locus, name, StudyKind::Qtl, Status::Ok, None);
        store_posterior(&mut record, &indices, *inputs[t], &fit.posteriors[t], min_pip);
        FitRecord { details: data.studies.compute_details(t, inputs[t]), ..record }
    });
    JointRecord::from_fit(records.collect(), &indices, fit, |t, j| {
        let se = data.studies.get_standard_error(t, j).unwrap_or(f64::NAN);
        compute_effect_scale(inputs[t].z[j], se, inputs[t].n)
    })
}
