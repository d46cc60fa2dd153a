//! A linear mixed model on any table.

use std::path::PathBuf;

use locuskit_analysis::stats::Regression;
use locuskit_io::table::Table;
use locuskit_io::{Tally, serialize_paths};

use crate::inputs::NameInterner;
use crate::{Analysis, AnalysisOutput, AnalysisWarning, Error, Result};

/// `response ~ fixed + (1 | group)`, by REML.
#[derive(Clone, Debug, serde::Serialize)]
pub struct MixedModel {
    /// The table.
    #[serde(serialize_with = "serialize_paths")]
    pub table: PathBuf,
    /// The column of the response.
    pub response: String,
    /// The numeric columns of the fixed effects.
    pub fixed: Vec<String>,
    /// The column whose values each get a random intercept.
    pub group: String,
}

impl Analysis for MixedModel {
    const NAME: &str = "mixed-model";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let table = Table::open_labelled(&self.table)?;
        let names = [&self.group, &self.response].into_iter().chain(&self.fixed);
        let requested = names
            .map(|name| table.require_column(&[name]))
            .collect::<locuskit_io::Result<Vec<_>>>()?;
        let rows = table.map_rows(&requested, |row| {
            let values = requested[1..]
                .iter()
                .map(|&index| row.number(index))
                .collect::<locuskit_io::Result<Vec<_>>>()?;
            let group = row
                .non_missing_text(requested[0])
                .filter(|_| values.iter().all(|value| value.is_finite()));
            Ok((group.map(String::from), values, row.line()))
        })?;
        let (mut labels, mut groups, mut dropped) =
            (NameInterner::default(), Vec::new(), Tally::default());
        let mut columns = vec![Vec::new(); requested.len() - 1];
        for (group, values, line) in rows {
            let Some(group) = group else {
                dropped.add("a missing value", || format!("line {line}"));
                continue;
            };
            groups.push(labels.intern(&group) as u32);
            for (column, value) in columns.iter_mut().zip(values) {
                column.push(value);
            }
        }
        output.log.record_input(&self.table, &dropped)?;

        let predictors: Vec<&[f64]> = columns[1..].iter().map(Vec::as_slice).collect();
        let model = Regression {
            y: &columns[0],
            predictors: &predictors,
            groups: &groups,
            n_absorbed_covariates: 0,
        };
        let fit = model.fit().ok_or(Error::SingularModel { row_count: groups.len() })?;
        if labels.len() == 1 || labels.len() == groups.len() {
            output.log.warn(AnalysisWarning::NoRandomEffect);
        }
        let mut variances = output.create_table("variances.tsv", "term variance")?;
        variances.row(&[&self.group, &fit.group_variance])?;
        variances.row(&[&"residual", &fit.residual_variance])?;
        let question = output.add_question("fixed", format!("Effects on {}", self.response));
        for (name, slope) in self.fixed.iter().zip(fit.slopes) {
            question.add("", name, Some(slope));
        }
        Ok(variances.finish()?)
    }
}
