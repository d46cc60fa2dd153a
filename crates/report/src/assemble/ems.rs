//! The tables of `ems train` and `ems evaluate`.

use locuskit_results::rows::{
    EmsCalibrationRow, EmsEnrichmentRow, EmsExplanationRow, EmsImportanceRow, EmsMetricsRow,
    EmsPrecisionRow,
};
use locuskit_results::{LocusPartition, LocusPartitioner, ResultsReader, ResultsTable};

use crate::Result;
use crate::locus::FactorView;
use crate::pages::{CalibrationBin, EmsStudy, EnrichmentBin, ScoreEvaluation};

/// The study of this name, which is appended if it is new.
fn get_study<'a>(studies: &'a mut Vec<EmsStudy>, name: &str) -> &'a mut EmsStudy {
    match studies.iter().position(|study| study.name == name) {
        Some(index) => &mut studies[index],
        None => studies.push_mut(EmsStudy { name: name.into(), ..EmsStudy::default() }),
    }
}

/// The score of this name in `study`. Each is appended if it is new.
fn get_score<'a>(
    studies: &'a mut Vec<EmsStudy>,
    study: &str,
    name: &str,
) -> &'a mut ScoreEvaluation {
    let scores = &mut get_study(studies, study).scores;
    match scores.iter().position(|score| score.name == name) {
        Some(index) => &mut scores[index],
        None => {
            scores.push_mut(ScoreEvaluation { name: name.into(), ..ScoreEvaluation::default() })
        }
    }
}

/// Calls `visit` on each row of `T`, if the directory has that table.
fn scan_optional<T: ResultsTable>(
    reader: &ResultsReader,
    mut visit: impl FnMut(T::Row<'_>),
) -> Result<()> {
    if reader.has_table::<T>() {
        reader.scan::<T>(|row| {
            visit(row);
            Ok(())
        })?;
    }
    Ok(())
}

/// The evaluation of each study's EMS; empty without a `reader`.
pub fn read_ems_studies(reader: Option<&ResultsReader>) -> Result<Vec<EmsStudy>> {
    let mut studies = Vec::new();
    let Some(reader) = reader else { return Ok(studies) };
    scan_optional::<EmsMetricsRow>(reader, |row| {
        let score = get_score(&mut studies, row.study, row.score);
        score.positive_count = row.n_positives as usize;
        (score.auroc, score.auprc, score.gain) = (row.auroc, row.auprc, row.gain);
        score.gain_se = row.gain_se;
        (score.over_distance, score.over_distance_se) = (row.over_distance, row.over_distance_se);
    })?;
    scan_optional::<EmsPrecisionRow>(reader, |row| {
        get_score(&mut studies, row.study, row.score).curve.push((row.recall, row.precision));
    })?;
    scan_optional::<EmsEnrichmentRow>(reader, |row| {
        let EmsEnrichmentRow { from_percentile, to_percentile, enrichment, se, .. } = row;
        let bin = EnrichmentBin { from_percentile, to_percentile, enrichment, se };
        get_score(&mut studies, row.study, row.score).enrichment.push(bin);
    })?;
    scan_optional::<EmsCalibrationRow>(reader, |row| {
        let bin = CalibrationBin {
            pair_count: row.n_pairs,
            predicted: row.predicted,
            observed: row.observed,
        };
        get_study(&mut studies, row.study).calibration.push(bin);
    })?;
    scan_optional::<EmsImportanceRow>(reader, |row| {
        let entry = (row.feature.into(), row.importance.unwrap_or(0.0));
        let study = get_study(&mut studies, row.study);
        study.importance.push(entry);
        study.categories.push(row.category.into());
    })?;
    Ok(studies)
}

/// The rows of `explanations.tsv` by locus; none if the results have no such table.
pub fn partition_explanations(
    reader: Option<&ResultsReader>,
    partitioner: &LocusPartitioner,
) -> Result<LocusPartition<FactorView>> {
    let reader = reader.filter(|reader| reader.has_table::<EmsExplanationRow>());
    Ok(partitioner.partition::<EmsExplanationRow, _>(reader, |row| {
        Ok(Some(FactorView {
            study: row.study.into(),
            variant_id: row.variant_id.into(),
            ems: row.ems,
            feature: row.feature.into(),
            factor: row.factor,
            motifs: [row.makes, row.breaks].map(|names| names.map(String::from)),
        }))
    })?)
}
