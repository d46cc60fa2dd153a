//! The table of `qtl`.

use locuskit_results::ResultsReader;
use locuskit_results::rows::PhenotypesRow;

use crate::Result;
use crate::pages::{QtlStudy, SignificantGroup};

/// The report lists the groups with a q-value of at most this.
pub const REPORTED_FDR: f64 = 0.05;

/// Each study's permutation tests; empty without a `reader`.
pub fn read_qtl_studies(reader: Option<&ResultsReader>) -> Result<Vec<QtlStudy>> {
    let mut studies: Vec<QtlStudy> = Vec::new();
    let Some(reader) = reader else { return Ok(studies) };
    reader.scan::<PhenotypesRow>(|row| {
        let study = match studies.last_mut() {
            Some(study) if study.name == row.study => study,
            _ => studies.push_mut(QtlStudy { name: row.study.into(), ..QtlStudy::default() }),
        };
        let Some(log_p) = row.p_beta.and_then(parse_negative_log10) else { return Ok(()) };
        study.log_p_values.push(log_p);
        if row.q_value <= REPORTED_FDR {
            study.significant.push(SignificantGroup {
                locus: row.locus.into(),
                label: row.gene.unwrap_or(row.group).into(),
                variant_id: row.variant_id.unwrap_or_default().into(),
                beta: row.beta,
                log_p,
                q_value: row.q_value,
            });
        }
        Ok(())
    })?;
    Ok(studies)
}

/// −log₁₀ of a number that may be too small for an `f64`.
fn parse_negative_log10(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    Some(-mantissa.parse::<f64>().ok()?.log10() - exponent.parse::<f64>().ok()?)
}
