//! The samples, covariates and cell proportions of an interaction model.

use std::path::Path;

use locuskit_analysis::stats::{Finding, run_interaction_test};
use locuskit_io::Tally;
use locuskit_io::columns::normalise_column_name;
use locuskit_io::covariates::{self, CovariateTable};
use locuskit_io::project::StudySpec;
use locuskit_kernels::Covariates;
use locuskit_numeric::ranks::compute_normal_scores;
use locuskit_runtime::RunLog;
use ndarray::{Array2, Axis};
use rustc_hash::FxHashMap;

use crate::{Error, Result};

/// The columns that CIBERSORT writes in addition to the proportions.
const CIBERSORT_DIAGNOSTICS: [&str; 3] = ["pvalue", "correlation", "rmse"];
/// A cell type is estimable if more than 5% of the samples have more than 0.05% of it.
const MIN_PROPORTION: f64 = 0.000_5;
const MIN_SAMPLE_FRACTION: f64 = 0.05;

/// expression ~ covariates + proportions + genotype + genotype × one proportion.
pub struct InteractionDesign {
    /// Each sample's column among the phenotypes, and among the genotypes.
    pub columns: Vec<[usize; 2]>,
    pub cell_type: String,
    proportion: Vec<f64>,
    /// Samples × covariates and estimable proportions.
    values: Array2<f64>,
    covariates: Covariates,
    normalize: bool,
}

impl InteractionDesign {
    /// Keeps the samples that have genotypes, covariates and proportions. The default `cell_type`
    /// is the most abundant.
    pub fn new(
        study: &StudySpec,
        [phenotyped, genotyped]: [&[String]; 2],
        (path, cell_type): (&Path, Option<&str>),
        log: &mut RunLog,
    ) -> Result<Self> {
        let cells = read_proportions(path, phenotyped)?;
        let covariate_table =
            study.covariates.as_ref().map(|path| covariates::read(path, phenotyped)).transpose()?;
        let tables: Vec<&CovariateTable> = [&cells].into_iter().chain(&covariate_table).collect();
        let index_samples =
            |ids: &[String]| FxHashMap::from_iter(ids.iter().cloned().zip(0_usize..));
        let (in_genotypes, in_tables) = (
            index_samples(genotyped),
            Vec::from_iter(tables.iter().map(|t| index_samples(&t.samples))),
        );
        let (mut columns, mut values, mut dropped) = (Vec::new(), Vec::new(), Tally::default());
        for (index, id) in phenotyped.iter().enumerate() {
            let rows = tables
                .iter()
                .zip(&in_tables)
                .map(|(table, rows)| Some(table.values.row(*rows.get(id)?).to_vec()));
            let row = rows.collect::<Option<Vec<_>>>().map(|rows| rows.concat());
            match in_genotypes.get(id).zip(row.filter(|row| row.iter().all(|x| x.is_finite()))) {
                Some((&column, row)) => {
                    columns.push([index, column]);
                    values.extend(row);
                }
                None => dropped
                    .add("a sample without genotypes, covariates or proportions", || id.clone()),
            }
        }
        log.record_input(path, &dropped)?;
        let width = tables.iter().map(|table| table.names.len()).sum();
        let values = Array2::from_shape_vec((columns.len(), width), values)
            .expect("each sample has `width` values");
        let covariates = Covariates::new(values.view())?;

        let totals = values.sum_axis(Axis(0));
        let chosen = match cell_type {
            Some(name) => cells
                .names
                .iter()
                .position(|other| normalise_column_name(other) == normalise_column_name(name)),
            None => (0..cells.names.len()).max_by(|&a, &b| totals[a].total_cmp(&totals[b])),
        };
        let chosen = chosen.ok_or_else(|| Error::UnknownCellType {
            path: path.into(),
            estimable: cells.names.clone(),
        })?;
        log.set_input_field(path, "estimable_cell_types", &cells.names);
        let (cell_type, proportion) = (cells.names[chosen].clone(), values.column(chosen).to_vec());
        Ok(Self { columns, cell_type, proportion, values, covariates, normalize: study.normalize })
    }

    /// The Wald test of the interaction. Both slices are in the order of `columns`. A sample
    /// without expression is excluded, and a missing genotype is imputed as the mean.
    pub fn test(&self, expression: &[f64], dosages: &[f64]) -> Option<Finding> {
        let kept: Vec<usize> =
            (0..expression.len()).filter(|&i| expression[i].is_finite()).collect();
        let covariates = match kept.len() == expression.len() {
            true => self.covariates.clone(),
            false => Covariates::new(self.values.select(Axis(0), &kept).view()).ok()?,
        };
        let [y, dosages, proportion] = [expression, dosages, &self.proportion]
            .map(|column| Vec::from_iter(kept.iter().map(|&i| column[i])));
        let y = if self.normalize { compute_normal_scores(&y) } else { y };
        run_interaction_test(&y, &dosages, &proportion, &covariates)
    }
}

/// The estimable cell types, as fractions.
fn read_proportions(path: &Path, samples: &[String]) -> Result<CovariateTable> {
    let table = covariates::read(path, samples)?;
    let mut kept: Vec<usize> = (0..table.names.len()).collect();
    kept.retain(|&index| {
        !CIBERSORT_DIAGNOSTICS.contains(&normalise_column_name(&table.names[index]).as_str())
    });
    let is_percent =
        kept.iter().any(|&index| table.values.column(index).iter().any(|&value| value > 1.5));
    let values = table.values / if is_percent { 100.0 } else { 1.0 };
    kept.retain(|&index| {
        let present_count =
            values.column(index).iter().filter(|&&value| value > MIN_PROPORTION).count();
        present_count as f64 > MIN_SAMPLE_FRACTION * values.nrows() as f64
    });
    let names = kept.iter().map(|&index| table.names[index].clone()).collect();
    Ok(CovariateTable { samples: table.samples, names, values: values.select(Axis(1), &kept) })
}
