//! The factors that convert a binary trait's effects from a linear model to log odds ratios.

use locuskit_coloc::statistics::TraitStatistics;
use locuskit_dataset::{RowMap, StudyData};
use locuskit_io::sumstats::Sumstats;
use locuskit_runtime::RunLog;

use crate::warning::JobWarning;

/// `None` unless the study is a binary trait's statistics from a linear model.
pub(super) fn estimate_study_factor(study: &StudyData<'_>) -> Option<f64> {
    if study.info.case_control != Some(true) || study.variance.is_some() {
        return None;
    }
    let (se, maf, n) =
        (study.se.clone(), study.marginals().maf.into(), vec![study.n?; study.z.len()]);
    TraitStatistics { se, maf, n, ..TraitStatistics::default() }
        .estimate_linear_factor(study.info.cases_and_controls)
}

/// The same for the studies of one phenotype, which is binary in all if any file shows that it is.
pub(super) fn estimate_file_factors(studies: &[Option<(&Sumstats, RowMap)>]) -> Vec<Option<f64>> {
    let get_first_row = |map: &RowMap| Some(map.rows.first()?.index as usize);
    let is_binary = (studies.iter().flatten()).any(|(table, map)| {
        get_first_row(map).and_then(|row| table.is_case_control(row)) == Some(true)
    });
    let estimate = |study: &Option<(&Sumstats, RowMap)>| {
        let (table, map) = study.as_ref().filter(|_| is_binary)?;
        let [se, maf, n] = [Sumstats::se, Sumstats::maf, Sumstats::n]
            .map(|get| map.rows.iter().map(|row| get(table, row.index as usize)).collect());
        TraitStatistics { se, maf, n, ..TraitStatistics::default() }
            .estimate_linear_factor(table.case_counts(get_first_row(map)?))
    };
    studies.iter().map(estimate).collect()
}

pub(super) fn warn_of_linear_effects(names: &[&String], factors: &[Option<f64>], log: &mut RunLog) {
    for (&name, _) in names.iter().zip(factors).filter(|(_, factor)| factor.is_some()) {
        log.warn(JobWarning::LinearEffects { study: name.clone() });
    }
}
