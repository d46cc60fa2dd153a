//! The stored record of one study at one locus.

use std::fmt::Display;

use locuskit_core_types::Posterior;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_kernels::Study;
use locuskit_results::{FitRecord, Reason, Status};

/// The record of a study that was not fitted at a locus.
pub fn create_unfitted_record(
    locus: &LocusData<'_>,
    study: &StudyData<'_>,
    status: Status,
    reason: impl Display,
) -> FitRecord {
    let reason = Some(Reason::from_text(&reason.to_string()));
    let mut record =
        FitRecord::empty(locus.locus, &study.info.name, study.info.kind, status, reason);
    let typed = locus.indices.iter().zip(&study.z).filter(|(_, z)| !z.is_nan());
    record.set_tested(typed.map(|(&index, _)| index));
    record.details = study.details(&locus.indices);
    record
}

/// The record of a study's posterior over all the locus's variants.
pub fn create_fitted_record(
    locus: &LocusData<'_>,
    study: &StudyData<'_>,
    posterior: &Posterior,
    min_pip: f64,
) -> FitRecord {
    let mut record =
        FitRecord::empty(locus.locus, &study.info.name, study.info.kind, Status::Ok, None);
    let input = study.solver_input().expect("a fitted study has a solver input");
    store_posterior(&mut record, &locus.indices, *input, posterior, min_pip);
    if study.has_correlated_singletons(posterior) {
        record.reason = Some(Reason::CorrelatedSingletons);
    }
    record.details = study.details(&locus.indices);
    locuskit_signals::set_member_effects(&mut record, locus, study);
    record
}

/// Stores the `posterior` of `input`, whose variants have the catalogue `indices`.
pub fn store_posterior(
    record: &mut FitRecord,
    indices: &[u32],
    input: Study<'_>,
    posterior: &Posterior,
    min_pip: f64,
) {
    // A joint fit also gives PIPs to the variants that it imputes.
    let is_tested = |&j: &usize| !input.z[j].is_nan() || posterior.pip[j] > 0.0;
    record.set_tested((0..indices.len()).filter(is_tested).map(|j| indices[j]));
    record.set_posterior(indices, posterior, Some(input.ld), min_pip);
}

/// Records whether the solver met its tolerance, and the `reason` if it did not.
pub fn set_convergence(record: &mut FitRecord, converged: bool, reason: &Reason) {
    record.details.converged = Some(converged);
    if !converged {
        record.reason = Some(reason.clone());
    }
}
