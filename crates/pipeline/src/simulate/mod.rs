//! A simulated cohort of any size, as the files that a real study would have.

mod files;
mod genotypes;

use std::borrow::Borrow;
use std::fs;
use std::path::{Path, PathBuf};

pub use genotypes::CohortFormat;
use genotypes::GenotypeWriter;
use locuskit_io::InFile;
use locuskit_results::{ResultsDir, ResultsReader};
use locuskit_runtime::RunLog;
use locuskit_runtime::progress::Progress;
pub use locuskit_simulate::{CohortParams, SimulatedCohort};
use serde::Serialize;

use crate::{Error, Result};

/// The size of a simulated cohort.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CohortSize {
    /// The number of donors.
    pub donors: usize,
    /// The number of variants.
    pub variants: usize,
    /// The number of genes.
    pub genes: usize,
    /// The number of tissues.
    pub tissues: usize,
    /// The sample size of the GWAS.
    pub gwas_samples: usize,
}

/// Simulates a cohort into the directory `out`, one range of the genome at a time.
pub fn run(params: &CohortParams, format: CohortFormat, out: &Path) -> Result<CohortSize> {
    let parts = params.parts().map_err(Error::new)?;
    let directory = ResultsDir::create(out, "simulate")?;
    reject_edited_project(out, None)?;
    let progress = Progress::start("Simulating", parts.len());
    let parts = parts.inspect(|_| progress.advance(1));
    let size = write_parts(parts, format, &directory.file(""))?;
    let mut log = record_project(&directory, out)?;
    log.set("options", params);
    log.set("size", &size);
    directory.commit(&log)?;
    Ok(size)
}

/// Fails if the project file in `out` is not as the previous run wrote it. Where that run's record
/// lacks its text, it must equal `new_text`, if that is given.
pub(crate) fn reject_edited_project(out: &Path, new_text: Option<&str>) -> Result<()> {
    let path = out.join(files::PROJECT_FILE);
    let (Some(reader), Ok(current)) = (ResultsReader::find(out)?, fs::read(&path)) else {
        return Ok(());
    };
    match reader.record().project_text.as_deref().or(new_text) {
        Some(expected) if expected.as_bytes() != current => Err(Error::EditedProject { path }),
        _ => Ok(()),
    }
}

/// A log with the text of the project file that is staged for `out`, unless that would replace an
/// edited one.
pub(crate) fn record_project(directory: &ResultsDir, out: &Path) -> Result<RunLog> {
    let path = directory.file(files::PROJECT_FILE);
    let (text, mut log) = (fs::read_to_string(&path).in_file(&path)?, RunLog::default());
    reject_edited_project(out, Some(&text))?;
    log.set("project_text", text);
    Ok(log)
}

/// Writes the cohort into `directory` as plain text, and returns the path of its project file.
pub fn write_cohort(cohort: &SimulatedCohort, directory: &Path) -> Result<PathBuf> {
    write_parts([cohort], CohortFormat::Vcf, directory)?;
    Ok(directory.join(files::PROJECT_FILE))
}

/// Writes `project.toml`, the genotypes, `genes.gtf`, `peaks/TRACK.bed`, `TISSUE.expression.bed`,
/// `TISSUE.covariates.tsv`, `trait.fastGWA` and `truth.tsv`.
pub(crate) fn write_parts(
    parts: impl IntoIterator<Item = impl Borrow<SimulatedCohort>>,
    format: CohortFormat,
    directory: &Path,
) -> Result<CohortSize> {
    let (mut size, mut genotypes) = (CohortSize::default(), None);
    for part in parts {
        let part = part.borrow();
        let genotypes = match &mut genotypes {
            Some(genotypes) => genotypes,
            None => {
                files::create_all(part, format, directory)?;
                genotypes.insert(GenotypeWriter::create(directory, format, part)?)
            }
        };
        let (calls, text) =
            rayon::join(|| genotypes.append(part), || files::append_part(part, directory));
        calls.and(text)?;
        size = CohortSize {
            donors: part.samples.len(),
            variants: size.variants + part.variants.len(),
            genes: size.genes + part.genes.len(),
            tissues: part.tissues.len(),
            gwas_samples: part.gwas.n,
        };
    }
    genotypes.map_or(Ok(()), GenotypeWriter::finish)?;
    Ok(size)
}
