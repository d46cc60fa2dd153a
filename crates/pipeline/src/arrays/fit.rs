//! Fits of studies in memory, with their warnings.

use locuskit_cafeh::{Fit, Learned};
use locuskit_coloc::arrays::impute_prior;
use locuskit_core_types::{FitDetails, Locus, Posterior, StudyKind};
use locuskit_dataset::regions::GENOME_WIDE_Z;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_results::{FitRecord, Reason, Status};
use locuskit_susie_reweight::Linkage;
use rayon::prelude::*;

use super::ArrayStudies;
use crate::cafeh::{JointSolver, to_model_kind};
use crate::finemap::StudySolver;
use crate::warning::ArrayWarning;
use crate::{Error, Options, Result};

/// One study's fit.
#[derive(Clone, Debug, PartialEq)]
pub struct StudyFit {
    /// The PIPs and effects. A variant that was not fitted has a log Bayes factor of NaN.
    pub posterior: Posterior,
    /// For each effect, every variant's correlation with its lead; empty if it has no credible set.
    pub r_lead: Vec<Vec<f32>>,
    /// Each variant's z-score, as given or as computed.
    pub z: Vec<f64>,
    /// The diagnostics of `loci.tsv`. Its variants are indices into the arrays.
    pub details: FitDetails,
    /// The quality-control warnings.
    pub warnings: Vec<ArrayWarning>,
}

/// A joint fit.
#[derive(Clone, Debug, PartialEq)]
pub struct JointFit {
    /// Each study's fit.
    pub studies: Vec<StudyFit>,
    /// The components and the sharing. Its posteriors have been moved to `studies`.
    pub shared: Fit,
}

/// Fine-maps the study at `index`, with prior `weights` on any scale.
///
/// # Panics
/// If `index` is out of range.
pub fn finemap(
    studies: &ArrayStudies<'_>,
    index: usize,
    settings: &crate::finemap::Settings,
    options: &Options,
    weights: Option<&[f64]>,
) -> Result<StudyFit> {
    let solver = StudySolver::new(settings, options)?;
    let (input, variance) = match settings.is_published {
        true => studies.to_uncorrected_input(index),
        false => (studies.to_solver_inputs()[index], None),
    };
    let prior = weights.map(impute_prior).transpose().map_err(Error::new)?;
    let fit = solver.fit(&input, variance, prior.as_ref())?;
    Ok(StudyFit::new(studies, index, input, fit.posterior, fit.converged))
}

/// Fits all the studies jointly, as a single locus. `weights` apply to the signals of QTL studies,
/// or of all studies if `kinds` has no QTL study.
pub fn cafeh(
    studies: &ArrayStudies<'_>,
    kinds: &[StudyKind],
    settings: &crate::cafeh::Settings,
    options: &Options,
    weights: Option<&[f64]>,
) -> Result<JointFit> {
    let solver = JointSolver::new(settings, options, Learned::default())?;
    let prior = weights.map(impute_prior).transpose().map_err(Error::new)?;
    let all_as_qtl = prior.is_some() && !kinds.contains(&StudyKind::Qtl);
    let kinds = kinds.iter().map(|&kind| to_model_kind(kind, all_as_qtl));
    let mut shared = solver.fit_arrays(studies, kinds, prior.as_ref())?.into_fit();
    let (inputs, converged) = (studies.to_solver_inputs(), shared.converged);
    let studies = (std::mem::take(&mut shared.posteriors).into_par_iter().enumerate())
        .map(|(index, posterior)| {
            StudyFit::new(studies, index, inputs[index], posterior, converged)
        })
        .collect();
    Ok(JointFit { studies, shared })
}

/// Reweights a posterior that was fitted with a uniform prior. `r_lead` is that of its
/// [`StudyFit`], and gives a lower bound on each new set's purity.
pub fn reweight(
    posterior: &Posterior,
    r_lead: &[Vec<f32>],
    weights: &[f64],
    settings: &crate::reweight::Settings,
) -> Result<Posterior> {
    let prior = impute_prior(weights).map_err(Error::new)?;
    let reweighter = settings.to_reweighter()?;
    reweighter.apply(posterior, &prior, Linkage::WithLead(r_lead)).map_err(Error::new)
}

impl StudyFit {
    fn new(
        studies: &ArrayStudies<'_>,
        index: usize,
        input: ScreenedStudy<'_>,
        mut posterior: Posterior,
        converged: bool,
    ) -> Self {
        let mut r_lead = vec![Vec::new(); posterior.effects.len()];
        for (effect, r) in posterior.effects.iter_mut().zip(&mut r_lead) {
            for ((lbf, &alpha), z) in effect.lbf.iter_mut().zip(&effect.alpha).zip(input.z) {
                if z.is_nan() && alpha == 0.0 {
                    *lbf = f64::NAN;
                }
            }
            if let Some(&lead) = effect.set.as_ref().and_then(|set| set.variants.first()) {
                r.resize(input.z.len(), 0.0);
                input.ld.column(lead, r);
            }
        }
        let details =
            FitDetails { converged: Some(converged), ..studies.compute_details(index, input) };
        let z = studies.get_given_z(index);
        let warnings =
            list_warnings(&details, studies.has_correlated_sets(index, &posterior), z, input.z);
        Self { posterior, r_lead, z: z.into(), details, warnings }
    }
}

fn list_warnings(
    details: &FitDetails,
    has_correlated_sets: bool,
    given_z: &[f64],
    fitted_z: &[f64],
) -> Vec<ArrayWarning> {
    let FitDetails { n, converged, ld_mismatch, discordant, .. } = details;
    let mut warnings = Vec::new();
    if n.is_none() {
        warnings.push(ArrayWarning::MissingSampleSize);
    }
    if *converged == Some(false) {
        warnings.push(ArrayWarning::NotConverged);
    }
    let reason = has_correlated_sets.then_some(Reason::CorrelatedSingletons);
    let record = FitRecord::empty(&Locus::default(), "", StudyKind::Qtl, Status::Ok, reason);
    if let Some(mismatch) = *ld_mismatch
        && (FitRecord { details: details.clone(), ..record }).fails_ld_qc()
    {
        warnings.push(ArrayWarning::LdQcFailure { mismatch, has_correlated_sets });
    }
    if !discordant.is_empty() {
        warnings.push(ArrayWarning::DiscordantVariants { count: discordant.len() });
    }
    let excluded: Vec<usize> = (0..given_z.len())
        .filter(|&j| fitted_z[j].is_nan() && !given_z[j].is_nan())
        .filter(|&j| discordant.binary_search(&(j as u32)).is_err())
        .collect();
    if !excluded.is_empty() {
        let max_fitted = fitted_z.iter().map(|z| z.abs()).fold(GENOME_WIDE_Z, f64::max);
        let includes_lead = excluded.iter().any(|&j| given_z[j].abs() > max_fitted);
        warnings.push(ArrayWarning::ExcludedVariants { count: excluded.len(), includes_lead });
    }
    warnings
}
