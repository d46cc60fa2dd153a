//! The quality control of one study, computed on demand and cached.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::OnceLock;

use locuskit_core_types::{FitDetails, LdVerdict, Posterior};

use super::discordance::find_discordant_variants;
use super::mismatch::{estimate_mismatches, mismatch};
use super::rounding::adjust_origin_for_rounding;
use super::verdict::{classify_ld, get_max_mismatch};
use crate::noise_model::{
    CredibleSetParams, MeasurementErrors, PanelNoise, UnlinkedVariant, VariantPrecision,
    add_unlinked_candidates, add_untyped_candidates, correct_scores, estimate_error_rate,
    estimate_inflation,
};
use crate::{Error, Ld, LdOrigin, Study};

/// Two credible sets of one variant each indicate wrong LD from this |r|.
const MIN_SINGLETON_CORRELATION: f32 = 0.5;

/// The size of a panel whose errors are as large as those of pooled scores.
const POOLED_PANEL_SIZE: usize = 500;

/// A study that a solver accepts: a [`Study`], which it screens, or a [`ScreenedStudy`], which it
/// fits as it is.
pub trait SolverInput<'a> {
    /// The quality control that remains to be applied to the study.
    fn to_ld_qc(&self) -> LdQc<'a>;
}

impl<'a> SolverInput<'a> for Study<'a> {
    fn to_ld_qc(&self) -> LdQc<'a> {
        LdQc::new(self)
    }
}

impl<'a> SolverInput<'a> for ScreenedStudy<'a> {
    fn to_ld_qc(&self) -> LdQc<'a> {
        let (scale, unlinked) = (self.scale, self.unlinked.into());
        LdQc { is_enabled: false, scale, unlinked, errors: self.errors, ..LdQc::new(self) }
    }
}

impl<'a, T: SolverInput<'a>> SolverInput<'a> for &T {
    fn to_ld_qc(&self) -> LdQc<'a> {
        T::to_ld_qc(self)
    }
}

/// A study that solvers fit without screening it. It dereferences to a [`Study`] whose z-score is
/// NaN for each excluded variant.
#[derive(Clone, Copy)]
pub struct ScreenedStudy<'a> {
    study: Study<'a>,
    scale: f64,
    unlinked: &'a [UnlinkedVariant],
    errors: Option<&'a MeasurementErrors>,
}

impl<'a> ScreenedStudy<'a> {
    /// Opts out of screening: solvers fit every variant of `study`, with its declared `origin`.
    pub fn new_unchecked(study: Study<'a>) -> Self {
        Self { study, scale: 1.0, unlinked: &[], errors: None }
    }

    /// The factor, at least 1, that the z-scores were divided by for a polygenic background.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The errors that the z-scores were corrected for, if any.
    pub fn get_errors(&self) -> Option<&'a MeasurementErrors> {
        self.errors
    }

    /// Adds the variants that have LD and no z-score to the signals of `posterior`.
    pub fn add_untyped_candidates(&self, params: CredibleSetParams<'_>, posterior: &mut Posterior) {
        if self.origin != LdOrigin::OwnGenotypes {
            add_untyped_candidates(self, params, posterior);
        }
    }

    /// Adds the untyped variants to `posterior`, and then those that have no LD.
    pub fn add_candidates(&self, params: CredibleSetParams<'_>, posterior: &mut Posterior) {
        self.add_untyped_candidates(params, posterior);
        self.add_unlinked_candidates(params, posterior);
    }

    /// Adds the [variants that have no LD](LdQc::with_unlinked) to the strongest signal of
    /// `posterior`.
    pub fn add_unlinked_candidates(
        &self,
        params: CredibleSetParams<'_>,
        posterior: &mut Posterior,
    ) {
        let rescale =
            |other: &UnlinkedVariant| UnlinkedVariant { z: other.z / self.scale, ..*other };
        add_unlinked_candidates(
            self,
            &Vec::from_iter(self.unlinked.iter().map(rescale)),
            params,
            posterior,
        );
    }
}

impl<'a> Deref for ScreenedStudy<'a> {
    type Target = Study<'a>;

    fn deref(&self) -> &Study<'a> {
        &self.study
    }
}

/// The result of a study's quality control.
#[derive(Clone, Debug, PartialEq)]
pub struct LdQcReport {
    /// The [`mismatch`] of the z-scores before screening.
    pub mismatch: f64,
    /// The classification of the study.
    pub verdict: LdVerdict,
    /// The indices of the excluded variants, ascending.
    pub discordant: Vec<usize>,
}

impl LdQcReport {
    /// Copies the report into `details`. `map_index` converts the index of each excluded variant.
    pub fn write_details(&self, details: &mut FitDetails, map_index: impl Fn(usize) -> u32) {
        details.ld_mismatch = Some(self.mismatch);
        details.ld_verdict = Some(self.verdict);
        details.discordant = self.discordant.iter().copied().map(map_index).collect();
    }
}

/// One study and its quality control. Each step runs at most once, when it is first needed.
///
/// `P` is the pointer to the LD: a reference, or a `Box<dyn Ld>` to store the two together.
#[derive(Clone)]
pub struct LdQc<'a, P = &'a dyn Ld> {
    z: Cow<'a, [f64]>,
    n: Option<f64>,
    ld: P,
    declared_origin: LdOrigin,
    is_enabled: bool,
    precision: VariantPrecision,
    unlinked: Cow<'a, [UnlinkedVariant]>,
    /// The scale and the errors of a study that is already screened.
    scale: f64,
    errors: Option<&'a MeasurementErrors>,
    correction: OnceLock<Correction>,
    screening: OnceLock<ScreeningResult>,
    mismatch: OnceLock<Option<f64>>,
    report: OnceLock<Option<LdQcReport>>,
}

#[derive(Clone)]
struct ScreeningResult {
    /// The origin once rounding is allowed for.
    origin: LdOrigin,
    /// Ascending.
    discordant: Vec<usize>,
    /// The z-scores with NaN for the discordant variants; `None` if there are no such variants.
    masked_z: Option<Vec<f64>>,
    /// The estimated rate of imputation error.
    error_rate: f64,
}

/// The result of the noise model.
#[derive(Clone)]
struct Correction {
    /// `None` if the screened z-scores need no correction.
    z: Option<Vec<f64>>,
    scale: f64,
    origin: LdOrigin,
    errors: Option<MeasurementErrors>,
}

impl<'a> LdQc<'a> {
    /// The quality control of `study`.
    pub fn new(study: &Study<'a>) -> Self {
        Self::from_parts(study.z, study.n, study.ld, study.origin)
    }

    /// The study's LD, which screening does not change.
    pub fn ld(&self) -> &'a dyn Ld {
        self.ld
    }
}

impl<'a, P: Deref<Target = dyn Ld + 'a>> LdQc<'a, P> {
    /// The quality control of the [`Study`] with these fields. `z` and `ld` may be owned.
    pub fn from_parts(
        z: impl Into<Cow<'a, [f64]>>,
        n: Option<f64>,
        ld: P,
        origin: LdOrigin,
    ) -> Self {
        Self {
            z: z.into(),
            n,
            ld,
            declared_origin: origin,
            is_enabled: origin != LdOrigin::OwnGenotypes,
            precision: VariantPrecision::default(),
            unlinked: Cow::Borrowed(&[]),
            scale: 1.0,
            errors: None,
            correction: OnceLock::new(),
            screening: OnceLock::new(),
            mismatch: OnceLock::new(),
            report: OnceLock::new(),
        }
    }

    /// Sets each variant's sample size and imputation quality.
    pub fn with_precision(self, precision: VariantPrecision) -> Self {
        Self { precision, ..self }
    }

    /// Sets the variants that have a z-score and no LD. They must be NaN in the study's z-scores.
    pub fn with_unlinked(self, unlinked: Vec<UnlinkedVariant>) -> Self {
        Self { unlinked: unlinked.into(), ..self }
    }

    /// Estimates the studies' mismatches together, for their later reports. Studies that borrow the
    /// same LD and have the same typed variants share most of the work.
    pub fn precompute_mismatches(studies: &[Self]) -> Result<(), Error> {
        let is_pending = |qc: &&Self| qc.is_enabled && qc.mismatch.get().is_none();
        let pending: Vec<&Self> = studies.iter().filter(is_pending).collect();
        let z = Vec::from_iter(pending.iter().map(|qc| qc.precision.rescale_to_median(&qc.z)));
        let inputs =
            Vec::from_iter(pending.iter().zip(&z).map(|(qc, z)| Study { z, ..qc.get_input() }));
        for (qc, mismatch) in pending.iter().zip(estimate_mismatches(&inputs)?) {
            qc.mismatch.get_or_init(|| Some(mismatch));
        }
        Ok(())
    }

    /// The study as it was given.
    pub fn get_input(&self) -> Study<'_> {
        Study { z: &self.z, n: self.n, ld: &*self.ld, origin: self.declared_origin }
    }

    /// The study without its discordant variants, and with its origin adjusted for rounding.
    /// No variant is excluded from a study that fails [`Study::check`]; the solver returns that
    /// error.
    pub fn exclude_discordant(&self) -> Study<'_> {
        let input = self.get_input();
        if !self.is_enabled {
            return input;
        }
        let ScreeningResult { origin, masked_z, .. } = self.get_screening();
        Study { z: masked_z.as_deref().unwrap_or(input.z), origin: *origin, ..input }
    }

    /// The study [without its discordant variants](Self::exclude_discordant), and with z-scores
    /// that are [corrected](crate::noise_model) for measurement errors and a polygenic background.
    pub fn screen(&self) -> ScreenedStudy<'_> {
        let (study, unlinked) = (self.exclude_discordant(), &*self.unlinked);
        if !self.is_enabled || study.check().is_err() {
            return ScreenedStudy { study, scale: self.scale, unlinked, errors: self.errors };
        }
        let Correction { z, scale, origin, errors } = self.correction.get_or_init(|| {
            correct_study(&study, &self.precision, self.get_screening().error_rate)
        });
        ScreenedStudy {
            study: Study { z: z.as_deref().unwrap_or(study.z), origin: *origin, ..study },
            scale: *scale,
            unlinked,
            errors: errors.as_ref(),
        }
    }

    /// The mismatch, the verdict and the excluded variants. `None` for a study that is not screened
    /// (own genotypes, or a [`ScreenedStudy`]), fails [`Study::check`] or has no typed variant.
    pub fn get_report(&self) -> Option<&LdQcReport> {
        self.report.get_or_init(|| self.is_enabled.then(|| self.compute_report())?).as_ref()
    }

    /// Whether `posterior` has two one-variant credible sets with |r| of 0.5 or more, which is a
    /// sign of wrong LD. Always false for a study that is not screened.
    pub fn has_correlated_singletons(&self, posterior: &Posterior) -> bool {
        let sets = posterior.signals().map(|(_, set)| &set.variants);
        let singletons: Vec<usize> = sets.filter(|set| set.len() == 1).map(|set| set[0]).collect();
        self.is_enabled
            && singletons.len() > 1
            && (self.ld.submatrix(&singletons).indexed_iter())
                .any(|((i, j), r)| i < j && r.abs() >= MIN_SINGLETON_CORRELATION)
    }

    fn get_screening(&self) -> &ScreeningResult {
        self.screening.get_or_init(|| screen_study(self.get_input(), &self.precision))
    }

    fn compute_report(&self) -> Option<LdQcReport> {
        let estimate = |study: Study<'_>| {
            mismatch(&Study { z: &self.precision.rescale_to_median(study.z), ..study })
        };
        let input_mismatch = (*self.mismatch.get_or_init(|| estimate(self.get_input()).ok()))?;
        let ScreeningResult { origin, discordant, .. } = self.get_screening();
        // Unequal precision is a mismatch that the noise model covers, whatever the LD.
        let origin =
            if self.precision.is_uniform() { *origin } else { LdOrigin::Panel { samples: None } };
        // The mismatch without the discordant variants matters only if it can change the verdict.
        let remaining_mismatch =
            if input_mismatch > get_max_mismatch(origin) && !discordant.is_empty() {
                estimate(self.exclude_discordant()).unwrap_or(input_mismatch)
            } else {
                input_mismatch
            };
        let verdict = classify_ld(remaining_mismatch, discordant.len(), origin);
        Some(LdQcReport { mismatch: input_mismatch, verdict, discordant: discordant.clone() })
    }
}

fn screen_study(input: Study<'_>, precision: &VariantPrecision) -> ScreeningResult {
    let study = Study { origin: adjust_origin_for_rounding(input.origin, input.ld), ..input };
    let screen_at = |error_rate| {
        let outliers = find_discordant_variants(&study, precision, error_rate).unwrap_or_default();
        let mut discordant: Vec<usize> = outliers.iter().map(|outlier| outlier.variant).collect();
        discordant.sort_unstable();
        let mut masked_z = None;
        for &variant in &discordant {
            masked_z.get_or_insert_with(|| input.z.to_vec())[variant] = f64::NAN;
        }
        ScreeningResult { origin: study.origin, discordant, masked_z, error_rate }
    };
    // A flipped allele would inflate the error rate, and errors at that rate are not discordant.
    let first = screen_at(0.0);
    if study.check().is_err() {
        return first;
    }
    let scores =
        Study { z: first.masked_z.as_deref().unwrap_or(study.z), ..study }.compute_scores();
    let error_rate =
        estimate_error_rate(&scores, study.ld, precision, get_initial_noise(study.origin));
    if error_rate > 0.0 && !first.discordant.is_empty() {
        screen_at(error_rate)
    } else {
        ScreeningResult { error_rate, ..first }
    }
}

fn get_initial_noise(origin: LdOrigin) -> PanelNoise {
    PanelNoise::from_origin(origin).map(PanelNoise::with_initial_mismatch).unwrap_or_default()
}

fn correct_study(study: &Study<'_>, precision: &VariantPrecision, error_rate: f64) -> Correction {
    let scores = study.compute_scores();
    let (corrected, errors) =
        correct_scores(&scores, study.ld, precision, error_rate, get_initial_noise(study.origin))
            .unzip();
    // A panel's errors are not a background: the solvers model them.
    let noise = PanelNoise::from_origin(study.origin)
        .map(PanelNoise::with_background_floor)
        .unwrap_or_default();
    let scale =
        estimate_inflation(corrected.as_ref().unwrap_or(&scores), study.n, study.ld, noise).sqrt();
    // Pooled scores follow even in-sample LD only roughly.
    let is_inexact = corrected.is_some() && study.origin == LdOrigin::InSample;
    let origin = if is_inexact {
        LdOrigin::Panel { samples: Some(POOLED_PANEL_SIZE) }
    } else {
        study.origin
    };
    let z = match corrected {
        Some(scores) => {
            Some(scores.into_iter().map(|score| study.convert_to_z(score.into()) / scale).collect())
        }
        None => (scale > 1.0).then(|| study.z.iter().map(|z| z / scale).collect()),
    };
    Correction { z, scale, origin, errors }
}
