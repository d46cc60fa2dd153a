//! The correlation of the studies' errors, as `meta` estimates and reports it.

use locuskit_analysis::{MAX_CORRELATED_M_VALUES, NoiseCorrelation, ZScoreSample};
use locuskit_dataset::{LocusData, SharedSamples};
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_all;

use super::Settings;
use crate::error::{Error, MetaError};
use crate::warning::JobWarning;
use crate::{Parts, Result};

/// The number of a project's first loci whose z-scores are sampled.
const MAX_SAMPLED_LOCI: usize = 100;

/// Rejects duplicate studies, and estimates the correlation of the pairs that `is_unknown` accepts.
pub(super) fn estimate_noise(
    sample: &ZScoreSample,
    names: &[&String],
    is_unknown: impl Fn([usize; 2]) -> bool,
    settings: &Settings,
    log: &mut RunLog,
) -> Result<NoiseCorrelation> {
    if let Some(pair) = sample.find_duplicates() {
        return Err(MetaError::DuplicateStudy { studies: pair.map(|t| names[t].clone()) }.into());
    }
    let matrix = sample.estimate_correlation(|pair| !settings.independent && is_unknown(pair));
    let mut pairs = Vec::from_iter(matrix.indexed_iter().filter(|&((a, b), &r)| a < b && r > 0.0));
    let to_record = |&((a, b), r): &((usize, usize), &f64)| (names[a], names[b], *r as f32);
    log.set("estimated_correlations", Vec::from_iter(pairs.iter().map(to_record)));
    pairs.sort_by(|a, b| b.1.total_cmp(a.1));
    if let Some(&((a, b), &correlation)) = pairs.first() {
        let studies = [a, b].map(|t| names[t].clone());
        log.warn(JobWarning::CorrelatedStudies { pair_count: pairs.len(), studies, correlation });
        warn_of_m_values(names.len(), log);
    }
    Ok(NoiseCorrelation::new(matrix))
}

/// For a job that has correlated studies.
pub(super) fn warn_of_m_values(study_count: usize, log: &mut RunLog) {
    if study_count > MAX_CORRELATED_M_VALUES {
        log.warn(JobWarning::IndependentMValues { limit: MAX_CORRELATED_M_VALUES });
    }
}

/// The z-scores of the project's studies `qtls` at its first loci.
pub(super) fn sample_project(parts: &Parts, qtls: &[usize]) -> Result<ZScoreSample> {
    let numbers = &parts.numbers()[..parts.numbers().len().min(MAX_SAMPLED_LOCI)];
    let sample_locus = |locus: &LocusData<'_>| -> Result<Vec<Vec<f64>>> {
        let studies =
            Vec::from_iter(qtls.iter().map(|&t| locus.studies.iter().find(|s| s.index == t)));
        let stride = locus.variants.len() * numbers.len() / ZScoreSample::TARGET_VARIANT_COUNT + 1;
        let get_scores = |j: usize| {
            studies.iter().map(|s| s.map_or(f64::NAN, |s| s.beta[j] / s.se[j])).collect()
        };
        Ok((0..locus.variants.len()).step_by(stride).map(get_scores).collect())
    };
    let mut sample = ZScoreSample::new(qtls.len());
    parts.for_each_batch(
        |number| numbers.contains(&number),
        |_, loci| {
            let prepared = loci.prepare(|_| true)?;
            for rows in
                map_all(&loci.numbers(), |&number| prepared.with_locus(number, sample_locus))
            {
                for scores in rows? {
                    sample.push(|study| scores[study]);
                }
            }
            Ok::<_, Error>(())
        },
    )?;
    Ok(sample)
}

/// `estimated`, with the exact correlations at `locus` of the `qtls` whose samples are known.
pub(super) fn add_known_correlations(
    estimated: &NoiseCorrelation,
    shared: &SharedSamples<'_>,
    locus: &LocusData<'_>,
    qtls: &[usize],
) -> Result<NoiseCorrelation> {
    let mut noise = estimated.clone();
    let find_index = |study: usize| qtls.partition_point(|&t| t < study);
    for pair in shared.compute_correlations(&locus.locus.id)? {
        let [a, b] = pair.studies.map(find_index);
        for entry in [[a, b], [b, a]] {
            (noise.null_correlation[entry], noise.overlap[entry]) =
                (pair.correlation, pair.overlap);
        }
    }
    for study in locus.studies.iter().filter(|study| qtls.contains(&study.index)) {
        noise.sample_sizes[find_index(study.index)] = study.n.map_or(f64::INFINITY, |n| n - 2.0);
    }
    Ok(noise)
}
