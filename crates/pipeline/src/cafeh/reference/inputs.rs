//! The reference's matrices, read and joined by label.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use locuskit_dataset::record_reader_notes;
use locuskit_io::{Tally, ld, matrix};
use locuskit_kernels::{LdMatrix, LdOrigin};
use locuskit_runtime::RunLog;
use ndarray::{Array2, Axis};

use super::labels::AxisLabels;
use super::{MatrixFiles, MatrixMode};
use crate::array_studies::{ArrayStudies, Correlations, StudyLabels, StudyStatistics};
use crate::error::MatrixError;
use crate::warning::JobWarning;
use crate::{Error, Result};

/// The locus that the matrices describe.
pub(super) struct MatrixLocus {
    pub variant_ids: Vec<String>,
    pub study_names: Vec<String>,
    /// Not screened against their LD.
    pub studies: ArrayStudies<'static>,
}

/// One file's matrix. A row's label is its first.
struct MatrixFile<'a> {
    rows: AxisLabels<'a>,
    columns: AxisLabels<'a>,
    values: Array2<f64>,
}

impl<'a> MatrixFile<'a> {
    fn read(
        path: &'a Path,
        label_count: usize,
        [row_axis, column_axis]: [&'static str; 2],
        log: &mut RunLog,
    ) -> Result<Self> {
        let matrix::LabelledMatrix { rows, columns, values } = matrix::read(path, label_count)?;
        if rows.is_empty() {
            return Err(MatrixError::Empty { path: path.into(), axis: row_axis }.into());
        }
        log.record_input(path, &Tally::default())?;
        let names = rows.into_iter().map(|mut labels| labels.swap_remove(0)).collect();
        let rows = AxisLabels { path, names, axis: row_axis };
        Ok(Self { rows, columns: AxisLabels { path, names: columns, axis: column_axis }, values })
    }

    /// The values in the rows and columns of `target`; NaN where this matrix has none.
    fn align_to(&self, target: &Self, log: &mut RunLog) -> Result<Array2<f64>> {
        let rows = self.rows.find_indices(&target.rows, log)?;
        let columns = self.columns.find_indices(&target.columns, log)?;
        Ok(Array2::from_shape_fn(target.values.dim(), |(i, j)| {
            rows[i].zip(columns[j]).map_or(f64::NAN, |index| self.values[index])
        }))
    }

    /// One study's `samples` × covariates. A missing value becomes the covariate's mean.
    fn select_covariates(
        &self,
        study: &str,
        samples: &[usize],
        log: &mut RunLog,
    ) -> Result<Array2<f64>> {
        let AxisLabels { path, names, .. } = &self.rows;
        let rows: Vec<usize> = (0..names.len()).filter(|&row| names[row] == study).collect();
        if rows.is_empty() {
            let (path, study, first) = (path.into(), study.into(), names[0].clone());
            return Err(MatrixError::MissingCovariates { path, study, first }.into());
        }
        let mut selected = self.values.select(Axis(0), &rows).select(Axis(1), samples);
        for mut row in selected.outer_iter_mut().filter(|row| row.iter().any(|x| x.is_nan())) {
            log.warn(JobWarning::ImputedCovariate { path: path.into() });
            let known = || row.iter().filter(|value| !value.is_nan());
            let mean = known().sum::<f64>() / known().count().max(1) as f64;
            row.mapv_inplace(|value| if value.is_nan() { mean } else { value });
        }
        Ok(selected.reversed_axes())
    }
}

impl MatrixFiles {
    pub(super) fn read(&self, log: &mut RunLog) -> Result<MatrixLocus> {
        match self.mode {
            MatrixMode::Genotype => self.read_individuals(log),
            MatrixMode::Beta | MatrixMode::Z => self.read_statistics(log),
        }
    }

    fn require<'a>(&self, path: &'a Option<PathBuf>, option: &'static str) -> Result<&'a Path> {
        Ok(path.as_deref().ok_or(MatrixError::MissingFile { mode: self.mode.as_str(), option })?)
    }

    fn read_individuals(&self, log: &mut RunLog) -> Result<MatrixLocus> {
        const AXES: [&str; 2] = ["studies", "samples"];
        let x_path = self.require(&self.genotype, "-X")?;
        let y_path = self.require(&self.phenotype, "-Y")?;
        let y = MatrixFile::read(y_path, 1, AXES, log)?;
        y.rows.build_index()?;
        let x = MatrixFile::read(x_path, 1, ["variants", "samples"], log)?;
        let covariates = self
            .covariates
            .as_ref()
            .map(|path| MatrixFile::read(path, 2, AXES, log))
            .transpose()?;

        let x_indices = x.columns.find_indices(&y.columns, log)?;
        let covariate_indices = match &covariates {
            Some(covariates) => covariates.columns.find_indices(&y.columns, log)?,
            None => x_indices.clone(),
        };
        let (mut y_samples, mut dropped) = (Vec::new(), Tally::default());
        for (sample, name) in y.columns.names.iter().enumerate() {
            match x_indices[sample].and(covariate_indices[sample]) {
                Some(_) => y_samples.push(sample),
                None => dropped.add("a sample without genotypes or covariates", || name.clone()),
            }
        }
        log.record_dropped(y_path, &dropped);
        let [x_samples, covariate_samples] = [x_indices, covariate_indices]
            .map(|indices| Vec::from_iter(y_samples.iter().flat_map(|&sample| indices[sample])));

        let mut study_covariates = Vec::new();
        if let Some(covariates) = covariates {
            for study in &y.rows.names {
                study_covariates.push(covariates.select_covariates(
                    study,
                    &covariate_samples,
                    log,
                )?);
            }
        }
        let genotypes = x.values.select(Axis(1), &x_samples);
        let traits = y.values.select(Axis(1), &y_samples);
        let labels = StudyLabels::Names(y.rows.names.clone());
        let studies =
            ArrayStudies::from_individuals(genotypes.t(), traits.t(), &study_covariates, labels)
                .map_err(|error| Error::in_file(y_path, error))?;
        Ok(MatrixLocus { variant_ids: x.rows.names, study_names: y.rows.names, studies })
    }

    fn read_statistics(&self, log: &mut RunLog) -> Result<MatrixLocus> {
        const AXES: [&str; 2] = ["studies", "variants"];
        let ld_path = self.require(&self.ld, "-R")?;
        let sizes = self.require(&self.sample_sizes, "-n")?;
        let (path, se_path) = match (&self.zscores, self.mode) {
            (Some(z), MatrixMode::Z) => (z.as_path(), None),
            (_, mode) => {
                let option = if mode == MatrixMode::Z { "-z, or -B and -S" } else { "-B and -S" };
                let betas = self.require(&self.betas, option)?;
                (betas, Some(self.require(&self.standard_errors, option)?))
            }
        };
        let main = MatrixFile::read(path, 1, AXES, log)?;
        main.rows.build_index()?;
        let mut read_aligned = |path| MatrixFile::read(path, 1, AXES, log)?.align_to(&main, log);
        let se = se_path.map(&mut read_aligned).transpose()?;
        let n = match sizes.to_str().and_then(|text| text.parse::<f64>().ok()) {
            Some(n) if n > 2.0 && n.is_finite() => Array2::from_elem(main.values.dim(), n),
            Some(value) => return Err(MatrixError::SampleSize { value }.into()),
            None => read_aligned(sizes)?,
        };
        let (ld, ld_rows) = read_ld(ld_path, &main.columns, log)?;
        let (study_names, variant_ids) = (main.rows.names, main.columns.names);

        let mut z = if let Some(se) = &se { main.values / se } else { main.values };
        let mut dropped = Tally::default();
        for ((t, j), z) in z.indexed_iter_mut() {
            let reason = match (ld_rows[j], se.as_ref().map_or(1.0, |se| se[[t, j]])) {
                (None, _) => "a statistic without LD",
                (_, se) if z.is_finite() && se > 0.0 && n[[t, j]] > 2.0 => continue,
                _ => "a missing or unusable statistic or sample size",
            };
            dropped.add(reason, || format!("{} in {}", variant_ids[j], study_names[t]));
            *z = f64::NAN;
        }
        log.record_dropped(path, &dropped);
        if let Some(t) = z.outer_iter().position(|z| z.iter().all(|z| z.is_nan())) {
            let study = study_names[t].clone();
            return Err(MatrixError::EmptyStudy { path: path.into(), study }.into());
        }

        let kept: Vec<usize> =
            (0..z.ncols()).filter(|&j| z.column(j).iter().any(|z| !z.is_nan())).collect();
        let select_kept = |values: &Array2<f64>, t: usize| -> Vec<f64> {
            kept.iter()
                .map(|&j| if z[[t, j]].is_nan() { f64::NAN } else { values[[t, j]] })
                .collect()
        };
        let ld = Arc::new(Correlations::from_rows(Box::new(ld), kept.iter().map(|&j| ld_rows[j])));
        let panel = LdOrigin::Panel { samples: self.ld_samples };
        let origin = if self.ld_in_sample { LdOrigin::InSample } else { panel };
        let studies = (0..z.nrows()).map(|t| StudyStatistics {
            z: select_kept(&z, t),
            n: select_kept(&n, t),
            ld: ld.clone(),
            origin,
        });
        let se = se.filter(|_| self.mode == MatrixMode::Beta);
        let se = se.map(|se| (0..z.nrows()).map(|t| select_kept(&se, t)).collect());
        let labels = StudyLabels::Names(study_names.clone());
        Ok(MatrixLocus {
            variant_ids: kept.iter().map(|&j| variant_ids[j].clone()).collect(),
            study_names,
            studies: ArrayStudies::from_unscreened(studies.collect(), se, labels)?,
        })
    }
}

/// The LD matrix, and its row for each of `variants` that has LD.
fn read_ld(
    path: &Path,
    variants: &AxisLabels<'_>,
    log: &mut RunLog,
) -> Result<(LdMatrix<'static>, Vec<Option<usize>>)> {
    let table = ld::read(path)?;
    log.record_input(path, &Tally::default())?;
    record_reader_notes(path, &table.warnings, log);
    let (size, expected) = (table.r.nrows(), variants.names.len());
    let rows = match &table.variants {
        Some(labelled) => {
            let names = labelled.iter().map(|variant| variant.label().into()).collect();
            AxisLabels { path, names, axis: variants.axis }.find_indices(variants, log)?
        }
        None if size == expected => (0..size).map(Some).collect(),
        None => {
            let (path, other) = (path.into(), variants.path.into());
            return Err(MatrixError::LdSize { path, size, other, expected }.into());
        }
    };
    let rows =
        rows.into_iter().map(|row| row.filter(|row| !table.undefined.contains(row))).collect();
    Ok((LdMatrix::new(table.r).map_err(|error| Error::in_file(path, error))?, rows))
}
