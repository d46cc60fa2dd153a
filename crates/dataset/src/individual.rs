//! A study given as phenotypes: its samples, joined by ID, and its covariates.

use std::path::Path;
use std::sync::Arc;

use locuskit_core_types::mask_missing_code;
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::phenotypes::Phenotypes;
use locuskit_io::project::{HiddenFactors, StudySpec};
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_io::{Tally, covariates};
use locuskit_kernels::Covariates;
use locuskit_numeric::ranks::compute_normal_scores;
use locuskit_runtime::RunLog;
use ndarray::{Array1, Array2, Axis};
use rustc_hash::FxHashMap;

use crate::error::{Error, FileExamples, Result};
use crate::principal_components::{StandardisedVariables, read_pruned_variants};
use crate::skip_reason::StudySkipReason;
use crate::warning::DatasetWarning;

/// The number of phenotypes in which hidden factors are counted for a warning.
const MAX_SAMPLED_PHENOTYPES: usize = 500;

pub(crate) struct IndividualStudy {
    /// The index of its genotype file among the project's.
    pub file_index: usize,
    /// The samples that have genotypes, phenotypes and complete covariates.
    pub samples: SampleSelection,
    covariate_values: Array2<f64>,
    /// The location in `spool` of each valid phenotype's values for those samples.
    spooled_phenotypes: Vec<ByteRange>,
    /// The reader's message for each invalid phenotype. These are numbered after the valid ones.
    invalid_phenotypes: Vec<String>,
    /// Each phenotype's group.
    pub groups: Vec<Option<String>>,
    /// The number of phenotypes in each group.
    pub group_sizes: FxHashMap<String, usize>,
    spool: Arc<Spool>,
    normalize: bool,
}

/// Some samples of a genotype file, and their covariates.
#[derive(Clone)]
pub(crate) struct SampleSelection {
    /// Their columns in the file, ascending, so that results do not depend on the order of the
    /// phenotype or covariate file.
    pub columns: Vec<usize>,
    pub covariates: Covariates,
}

/// The samples of a genotype file.
#[derive(Clone, Copy)]
pub(crate) struct GenotypedSamples<'a> {
    pub file_index: usize,
    pub path: &'a Path,
    pub source: &'a GenotypeSource,
}

/// One phenotype, without its missing values.
pub(crate) struct PhenotypeValues {
    pub values: Vec<f64>,
    /// The samples that have a value, if not all of the study's do.
    pub subset: Option<SampleSelection>,
}

impl IndividualStudy {
    /// Keeps the samples that have genotypes, phenotypes and complete covariates.
    pub fn join_samples(
        spec: &StudySpec,
        phenotype_path: &Path,
        phenotypes: &Phenotypes,
        genotyped: GenotypedSamples<'_>,
        spool: Arc<Spool>,
        log: &mut RunLog,
    ) -> Result<Self> {
        let ids = genotyped.source.samples();
        let phenotype_columns = index_by_id(&phenotypes.samples);
        let mut columns: Vec<usize> = (0..ids.len()).collect();
        columns.retain(|&i| phenotype_columns.contains_key(ids[i].as_str()));
        if columns.is_empty() {
            return Err(Error::NoSharedSample {
                genotypes: FileExamples::new(genotyped.path, ids),
                phenotypes: FileExamples::new(phenotype_path, &phenotypes.samples),
            });
        }
        let mut dropped = phenotypes.dropped.clone();
        let genotype_columns = index_by_id(ids);
        for id in phenotypes.samples.iter().filter(|id| !genotype_columns.contains_key(id.as_str()))
        {
            dropped.add("a sample without genotypes", || id.clone());
        }

        let mut covariate_values = Array2::zeros((columns.len(), 0));
        if let Some(path) = &spec.covariates {
            let mut table = covariates::read(path, &phenotypes.samples)?;
            let mut masked = MaskedVariables::default();
            for (mut column, name) in table.values.columns_mut().into_iter().zip(&table.names) {
                let mut values = column.to_vec();
                masked.mask(name, &mut values);
                column.assign(&Array1::from(values));
            }
            masked.warn(path, log);
            let covariate_rows = index_by_id(&table.samples);
            let mut rows = Vec::new();
            columns.retain(|&i| {
                let row = covariate_rows.get(ids[i].as_str()).copied();
                let complete_row =
                    row.filter(|&row| table.values.row(row).iter().all(|v| v.is_finite()));
                if complete_row.is_none() {
                    dropped.add("a sample without complete covariates", || ids[i].clone());
                }
                rows.extend(complete_row);
                complete_row.is_some()
            });
            if columns.is_empty() {
                let empty_covariate = (table.values.columns().into_iter())
                    .position(|column| column.iter().all(|v| v.is_nan()))
                    .map(|index| table.names[index].clone());
                return Err(Error::NoCompleteCovariates { path: path.clone(), empty_covariate });
            }
            covariate_values = table.values.select(Axis(0), &rows);
            log.record_input(path, &Tally::default())?;
        }
        log.record_input(phenotype_path, &dropped)?;
        let covariates = Covariates::new(covariate_values.view())
            .map_err(|source| Error::InvalidCovariates { study: spec.name.clone(), source })?;
        log.set_input_field(phenotype_path, "samples_used", columns.len());
        if let Some(path) = &spec.covariates {
            log.set_input_field(path, "covariates", covariate_values.ncols());
            log.set_input_field(path, "independent_covariates", covariates.rank());
        }

        let value_indices: Vec<usize> =
            columns.iter().map(|&i| phenotype_columns[ids[i].as_str()]).collect();
        let (mut spooled_phenotypes, mut masked) = (Vec::new(), MaskedVariables::default());
        for record in &phenotypes.records {
            let mut values = Vec::from_iter(value_indices.iter().map(|&i| record.values[i]));
            masked.mask(&record.id, &mut values);
            spooled_phenotypes.push(spool.put(&values)?);
        }
        masked.warn(phenotype_path, log);
        let unusable = phenotypes.unusable.iter().map(|unusable| &unusable.phenotype);
        let mut group_sizes = FxHashMap::default();
        for group in phenotypes.records.iter().flat_map(|record| &record.group) {
            *group_sizes.entry(group.clone()).or_default() += 1;
        }
        let mut study = Self {
            group_sizes,
            groups: phenotypes.records.iter().chain(unusable).map(|p| p.group.clone()).collect(),
            file_index: genotyped.file_index,
            samples: SampleSelection { columns, covariates },
            covariate_values,
            spooled_phenotypes,
            invalid_phenotypes: phenotypes.unusable.iter().map(ToString::to_string).collect(),
            spool,
            normalize: spec.normalize,
        };
        if let Some(count) = spec.genotype_pcs {
            let columns = &study.samples.columns;
            let sites = phenotypes.records.iter().map(|record| record.region.clone()).collect();
            let intercept = Covariates::intercept(columns.len());
            let variants = read_pruned_variants(genotyped.source, columns, sites, &intercept)?;
            let components = variants.compute_components(HiddenFactors::Count(count));
            let count = study.add_components(spec, "genotype_pcs", components)?;
            log.set_input_field(phenotype_path, "genotype_pcs", count);
        }
        if let Some(count) = spec.hidden_factors {
            let components = study.standardise_phenotypes(usize::MAX)?.compute_components(count);
            let count = study.add_components(spec, "hidden_factors", components)?;
            log.set_input_field(phenotype_path, "hidden_factors", count);
        }
        Ok(study)
    }

    /// Appends the components that the setting `key` requests to the covariates, and returns their
    /// number.
    fn add_components(
        &mut self,
        spec: &StudySpec,
        key: &'static str,
        components: Result<Array2<f64>, usize>,
    ) -> Result<usize> {
        let study = || spec.name.clone();
        let components = components.map_err(|max_count| Error::TooManyComponents {
            study: study(),
            key,
            max_count,
        })?;
        self.covariate_values = ndarray::concatenate![Axis(1), self.covariate_values, components];
        self.samples.covariates = Covariates::new(self.covariate_values.view())
            .map_err(|source| Error::InvalidCovariates { study: study(), source })?;
        Ok(components.ncols())
    }

    /// At most `max_count` of the phenotypes, evenly spread, as they are tested.
    fn standardise_phenotypes(&self, max_count: usize) -> Result<StandardisedVariables<'_>> {
        let mut variables = StandardisedVariables::new(&self.samples.covariates);
        let step = self.spooled_phenotypes.len().div_ceil(max_count).max(1);
        for &location in self.spooled_phenotypes.iter().step_by(step) {
            let mut values: Vec<f64> = self.spool.get(location)?;
            if self.normalize {
                let observed = Vec::from_iter(values.iter().copied().filter(|x| !x.is_nan()));
                let scores = compute_normal_scores(&observed);
                for (value, score) in values.iter_mut().filter(|x| !x.is_nan()).zip(scores) {
                    *value = score;
                }
            }
            variables.push(values);
        }
        Ok(variables)
    }

    /// The number of hidden factors in a sample of the phenotypes, beyond the covariates.
    pub fn count_hidden_factors(&self) -> Result<usize> {
        let phenotypes = self.standardise_phenotypes(MAX_SAMPLED_PHENOTYPES)?;
        Ok(phenotypes.compute_components(HiddenFactors::Auto).map_or(0, |factors| factors.ncols()))
    }

    /// The phenotype with this `index` over the samples that have it, or why it cannot be tested.
    pub fn load_phenotype(&self, index: usize) -> Result<Result<PhenotypeValues, StudySkipReason>> {
        let Some(&location) = self.spooled_phenotypes.get(index) else {
            let message = &self.invalid_phenotypes[index - self.spooled_phenotypes.len()];
            return Ok(Err(StudySkipReason::InvalidPhenotype(message.clone())));
        };
        Ok(self.prepare_phenotype(&self.spool.get::<Vec<f64>>(location)?))
    }

    /// Up to `max_count` evenly spaced phenotypes, with NaN for missing values.
    pub fn sample_phenotypes(&self, max_count: usize) -> Result<Vec<Vec<f64>>> {
        let stride = self.spooled_phenotypes.len().div_ceil(max_count).max(1);
        self.spooled_phenotypes
            .iter()
            .step_by(stride)
            .map(|&range| Ok(self.spool.get(range)?))
            .collect()
    }

    /// Removes missing values, and normalises the rest if the study requests it.
    fn prepare_phenotype(&self, raw_values: &[f64]) -> Result<PhenotypeValues, StudySkipReason> {
        let observed = Vec::from_iter((0..raw_values.len()).filter(|&i| raw_values[i].is_finite()));
        let mut values: Vec<f64> = observed.iter().map(|&i| raw_values[i]).collect();
        let mut subset = None;
        if observed.len() < raw_values.len() {
            subset = Some(SampleSelection {
                columns: observed.iter().map(|&i| self.samples.columns[i]).collect(),
                covariates: Covariates::new(
                    self.covariate_values.select(Axis(0), &observed).view(),
                )?,
            });
        }
        if self.normalize {
            values = compute_normal_scores(&values);
        }
        Ok(PhenotypeValues { values, subset })
    }
}

/// The variables of one file in which a number stands for a missing value.
#[derive(Default)]
struct MaskedVariables {
    count: usize,
    /// The name and the code of the first.
    first: Option<(String, f64)>,
}

impl MaskedVariables {
    fn mask(&mut self, name: &str, values: &mut [f64]) {
        if let Some(code) = mask_missing_code(values) {
            self.count += 1;
            self.first.get_or_insert_with(|| (name.into(), code));
        }
    }

    fn warn(self, path: &Path, log: &mut RunLog) {
        if let Some((example, code)) = self.first {
            log.warn(DatasetWarning::MissingCode {
                path: path.into(),
                code,
                count: self.count,
                example,
            });
        }
    }
}

fn index_by_id(ids: &[String]) -> FxHashMap<&str, usize> {
    ids.iter().map(String::as_str).zip(0..).collect()
}
