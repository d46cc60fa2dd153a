//! `loci.tsv` of each step: the outcome of each study's fit, and its QC warnings.

use locuskit_results::rows::{ColocLociRow, LociRow};
use locuskit_results::{FitView, LocusPartition, LocusPartitioner, Reason, Status, StepReaders};
use serde::{Deserialize, Serialize};

use super::builder::{FitStep, ViewBuilder};
use super::locus_index::LocusIndex;
use crate::Result;
use crate::locus::{LdAgreement, LocusView, QcWarning, Severity};

/// The maximum number of variants that a warning names.
const MAX_NAMED_VARIANTS: usize = 10;

/// One study at one locus, in one step.
#[derive(Serialize, Deserialize)]
struct FitStatus {
    study_id: u32,
    is_fitted: bool,
    reason: Option<Reason>,
    variant_count: u32,
    ld: Option<LdAgreement>,
    warnings: Vec<QcWarning>,
}

impl FitStatus {
    fn from_fit(study_id: u32, row: LociRow<'_>) -> Self {
        let warnings = [
            warn_of_fit(&row),
            row.discordant.map(warn_of_discordant),
            row.lead_left_out.map(warn_of_lead),
        ];
        let to_agreement = |(mismatch, verdict)| LdAgreement { mismatch, verdict };
        Self {
            study_id,
            is_fitted: row.status == Status::Ok,
            reason: row.reason,
            variant_count: row.n_variants,
            ld: row.ld_mismatch.zip(row.ld_verdict).map(to_agreement),
            warnings: warnings.into_iter().flatten().collect(),
        }
    }

    fn from_coloc(study_id: u32, row: ColocLociRow<'_>) -> Self {
        let warning = (row.reason == Some(Reason::LdQcFailure)).then(warn_of_ld);
        Self {
            study_id,
            is_fitted: row.status == Status::Ok,
            reason: row.reason,
            variant_count: row.n_variants,
            ld: None,
            warnings: warning.into_iter().collect(),
        }
    }
}

const LD_ADVICE: &str = "Do not use these sets until you have checked that the LD has the \
    study's ancestry, the same counted alleles and the same order of variants; prefer in-sample LD.";

fn warn_of_ld() -> QcWarning {
    let message = Reason::LdQcFailure.to_string();
    QcWarning { severity: Severity::Distrust, message, advice: LD_ADVICE.into() }
}

fn warn_of_fit(row: &LociRow<'_>) -> Option<QcWarning> {
    let (severity, message, advice) = if row.status == Status::Failed {
        let message = format!("the fit failed: {}", row.reason.as_ref().map_or("", Reason::as_str));
        (
            Severity::Distrust,
            message,
            "Correct that in the input, and fit the locus again with --only.",
        )
    } else if row.reason == Some(Reason::MonteCarloError) {
        (
            Severity::Check,
            "the sampler did not reach its tolerance".into(),
            "Fit the locus again with --only and a larger --max-iter.",
        )
    } else if row.converged == Some(false) {
        let message = "the fit did not converge".into();
        match row.fails_ld_qc() {
            true => (Severity::Distrust, message, LD_ADVICE),
            false => (Severity::Check, message, "Compare its sets with those of --method finemap."),
        }
    } else if row.reason == Some(Reason::CorrelatedSingletons) {
        (
            Severity::Distrust,
            "it has correlated one-variant sets, as wrong LD gives".into(),
            LD_ADVICE,
        )
    } else {
        return row.fails_ld_qc().then(warn_of_ld);
    };
    Some(QcWarning { severity, message, advice: advice.into() })
}

/// `ids` are separated by commas.
fn warn_of_discordant(ids: &str) -> QcWarning {
    let ids: Vec<&str> = ids.split(',').collect();
    let named = format_variants(&ids);
    let message = match ids.len() {
        1 => format!("{named} contradicts the LD, and was left out"),
        count => format!("{count} variants contradict the LD, and were left out: {named}"),
    };
    let advice = "Check the effect allele and strand of each; the column discordant of loci.tsv lists them all.";
    QcWarning { severity: Severity::Check, message, advice: advice.into() }
}

fn warn_of_lead(id: &str) -> QcWarning {
    let message = format!(
        "its strongest variant, {id}, could not be fitted, so its sets may miss the causal one"
    );
    let advice = "Use LD that includes this variant, or treat it as a candidate beside the sets.";
    QcWarning { severity: Severity::Check, message, advice: advice.into() }
}

fn format_variants(ids: &[&str]) -> String {
    let (named, others) = ids.split_at(ids.len().min(MAX_NAMED_VARIANTS));
    match others.len() {
        0 => named.join(", "),
        count => format!("{} and {count} more", named.join(", ")),
    }
}

/// Adds to each QC failure the lead variants of the study's credible sets, or else its strongest
/// variant.
pub fn name_affected_variants(view: &mut LocusView) {
    for study in view.studies.iter_mut().filter(|study| study.fails_qc()) {
        let sets = study.get_primary_fit().into_iter().flat_map(|fit| &fit.sets);
        let leads =
            sets.filter_map(|set| Some(view.fit_variants[set.members.first()?].id.as_str()));
        let note = match (&Vec::from_iter(leads)[..], &study.associations) {
            ([], None) => continue,
            ([], Some(associations)) => {
                format!(" (its strongest variant is {})", associations.top.id)
            }
            (leads, _) => format!(" (its credible sets are led by {})", format_variants(leads)),
        };
        for warning in study.warnings.iter_mut().filter(|w| w.severity == Severity::Distrust) {
            warning.message += &note;
        }
    }
}

/// The `loci.tsv` of each step, the earliest first. `coloc` has no [`FitStep`].
pub struct StatusTables(Vec<(Option<FitStep>, LocusPartition<FitStatus>)>);

impl StatusTables {
    pub fn read(
        steps: &StepReaders,
        index: &LocusIndex,
        partitioner: &LocusPartitioner,
    ) -> Result<Self> {
        let mut tables = Vec::new();
        for (step, reader) in FitStep::pair_with_readers(steps) {
            let partition = partitioner.partition::<LociRow, _>(reader, |row| {
                Ok(Some(FitStatus::from_fit(index.study_ids.require(row.study)?, row)))
            })?;
            tables.push((Some(step), partition));
        }
        let coloc = partitioner.partition::<ColocLociRow, _>(steps.coloc.as_ref(), |row| {
            Ok(Some(FitStatus::from_coloc(index.study_ids.require(row.study)?, row)))
        })?;
        tables.push((None, coloc));
        Ok(Self(tables))
    }

    /// Adds the studies, each with the warnings of every step, an empty fit for each step that
    /// fitted it, and the other fields from its earliest step.
    pub fn add_to(&self, builder: &mut ViewBuilder<'_>) -> Result<()> {
        for (step, partition) in &self.0 {
            for status in partition.read(builder.locus_index)? {
                let study = builder.get_study(status.study_id);
                if study.variant_count.is_none() {
                    study.variant_count = Some(status.variant_count);
                    (study.reason, study.ld) = (status.reason, status.ld);
                }
                for warning in status.warnings {
                    if !study.warnings.contains(&warning) {
                        study.warnings.push(warning);
                    }
                }
                if let Some(step) = step.filter(|_| status.is_fitted) {
                    *step.get_slot(study) = Some(FitView::default());
                }
            }
        }
        Ok(())
    }
}
