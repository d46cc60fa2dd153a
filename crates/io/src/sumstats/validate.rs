//! File-level checks and adjustments, which need all rows.

use std::path::Path;

use locuskit_numeric::order::median;

use super::plan::ReadPlan;
use super::store::{Anomaly, RecordStore};
use crate::columns::Layout;
use crate::table::check_usable_rows;
use crate::{Count, DropReason, Error, ErrorKind, Result, Warning};

/// With fewer compared or conflicting rows, a file is not rejected for them.
const MIN_REJECTED_ROWS: u64 = 20;

/// Rejects a file whose dropped rows indicate a wrong column mapping.
pub(super) fn check_usable(store: &RecordStore, path: &Path) -> Result<()> {
    if let Some(Count { count, first }) = store.dropped.get(DropReason::PValueOutOfRange)
        && *count > 2
        && *count as usize * 50 > store.n_rows()
    {
        let message = format!(
            "{count} p-values lie outside 0 to 1 (first at {first}); if they are logarithms, \
             specify --columns log10p=COLUMN or --columns ln_p=COLUMN"
        );
        return Err(Error::from_kind(path, ErrorKind::InvalidValue(message)));
    }
    check_usable_rows(path, store.records.len(), &store.dropped)?;
    match store.anomalies.0.get(&Anomaly::NonAdditiveTerm).filter(|_| store.records.is_empty()) {
        Some(Count { first, .. }) => {
            let message = format!(
                "no row has the test ADD ({first}); to read them all, give --columns test="
            );
            Err(Error::from_kind(path, ErrorKind::Empty(message)))
        }
        None => Ok(()),
    }
}

/// Rejects a file in which most p-values contradict the estimates. A program's own output is
/// exempt, as it may hold p-values of another test, which differ for rare variants.
pub(super) fn check_p_agreement(store: &RecordStore, plan: &ReadPlan, path: &Path) -> Result<()> {
    let [agreeing, disagreeing] = store.p_checks;
    if matches!(plan.columns.spec.layout, Layout::Generic | Layout::GwasSsf)
        && disagreeing > agreeing.max(MIN_REJECTED_ROWS)
        && let Some(rows) = store.anomalies.0.get(&Anomaly::PValueMismatch)
    {
        let fields = plan.estimate_fields;
        let find_column = |field| plan.description.get_column(field).unwrap_or_default().into();
        let kind = ErrorKind::InconsistentPValues {
            rows: rows.clone(),
            compared: agreeing + disagreeing,
            precision_field: fields.precision.name(),
            precision_column: find_column(fields.precision),
        };
        return Err(Error::from_kind(path, kind));
    }
    Ok(())
}

/// A warning if over a fifth of the rows repeat a variant with other statistics, as they do if a
/// column of phenotypes or studies is not read.
pub(super) fn check_conflicts(store: &RecordStore, plan: &ReadPlan) -> Option<Warning> {
    let count = store.dropped.get(DropReason::ConflictingStatistics)?.count;
    (count >= MIN_REJECTED_ROWS.max(store.n_rows() as u64 / 5)).then(|| {
        let suggestion = (plan.group_suggestion.as_ref())
            .map_or("locus=COLUMN or study=COLUMN".into(), ToString::to_string);
        Warning::UngroupedRows { count, suggestion }
    })
}

/// Gives each study's rows its number of cases and controls as their sample size, or NaN.
pub(super) fn assign_total_sample_sizes(store: &mut RecordStore) {
    for counts in &mut store.case_counts {
        // Where the file has no controls, they were derived from the discarded sample size.
        counts[1] = if counts[1] > 0.0 { counts[1] } else { f64::NAN };
    }
    for record in &mut store.records {
        let study = store.groups[record.group as usize].study as usize;
        record.n = store.case_counts[study].iter().sum::<f64>() as f32;
    }
}

/// Gives each study's rows their median sample size, where each is only an estimate of it.
pub(super) fn assign_median_sample_sizes(store: &mut RecordStore) {
    let mut sizes = vec![Vec::new(); store.studies.len()];
    for record in store.records.iter().filter(|record| !record.n.is_nan()) {
        sizes[store.groups[record.group as usize].study as usize].push(record.n.into());
    }
    let medians = sizes.into_iter().map(|sizes| median(sizes).map_or(f32::NAN, |n| n as f32));
    let medians: Vec<f32> = medians.collect();
    for record in &mut store.records {
        record.n = medians[store.groups[record.group as usize].study as usize];
    }
}

/// Whether every row is significant (at 0.05 for 30 rows, or 0.001 for 10), as no whole locus is.
pub(super) fn all_significant(store: &RecordStore) -> bool {
    let all_above = |z: f64| store.records.iter().all(|record| record.z().abs() > z);
    (store.records.len() >= 30 && all_above(1.95)) || (store.records.len() >= 10 && all_above(3.28))
}

/// Warnings about the rows as a whole. `is_estimable` is whether the file has the columns from
/// which the standard error of an underflowed row is estimated.
pub(super) fn collect_warnings(store: &RecordStore, is_estimable: bool) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let [agreeing, disagreeing] = store.p_checks;
    for (anomaly, rows) in store.anomalies.0.clone() {
        warnings.push(match anomaly {
            Anomaly::PValueMismatch if disagreeing * 4 <= agreeing => continue,
            Anomaly::PValueMismatch => {
                Warning::PValueMismatch { rows, compared: agreeing + disagreeing }
            }
            Anomaly::PValueUnderflow if is_estimable => Warning::StandardErrorsEstimated(rows),
            Anomaly::PValueUnderflow => Warning::PValueUnderflow(rows),
            Anomaly::AlleleCountsSwapped => Warning::AlleleCountsSwapped(rows),
            Anomaly::NonAdditiveTerm => Warning::NonAdditiveRowsSkipped(rows),
        });
    }
    warnings
}
