//! From a trait's association statistics to its approximate Bayes factors.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use locuskit_numeric::order::{argmax, quantile};
use locuskit_numeric::tails::GENOME_WIDE_Z;

use crate::scale::{AbfError, EffectScale, ParameterSyntax, TraitDeclaration};
use crate::{BayesFactors, VariantMap, estimate_sd_y, log_abfs};

/// The standard errors of a common variant in 200 to 20 million samples, if effects are log odds
/// or the trait has variance 1.
const UNIT_SCALE_STANDARD_ERRORS: RangeInclusive<f64> = 3e-4..=0.1;
/// The quantile of the standard errors that stands for a variant with a frequency near 0.5.
const COMMON_VARIANT_QUANTILE: f64 = 0.05;
/// |z| at p = 0.05, less a margin for rounding.
const NOMINAL_Z: f64 = 1.95;

/// A variant tags a lead if its z² is this fraction of the lead's, which is then their r².
const MIN_TAG_R2: f64 = 0.6;
/// A trait's lead is sought within this many variants of the other trait's, which is about 500 kb.
/// The strongest variant of a genome-wide GWAS is usually at another locus.
const LEAD_FLANK_VARIANTS: usize = 2_500;
/// A variant with less than this fraction of the lead's sample size has a low sample size.
const MAX_LOW_SAMPLE_FRACTION: f64 = 0.8;

/// One trait's statistics. Each vector has an element for each variant; NaN is missing.
#[derive(Clone, Debug, Default)]
pub struct TraitStatistics {
    /// beta / SE. The signs are not used.
    pub z: Vec<f64>,
    /// Standard errors.
    pub se: Vec<f64>,
    /// Minor allele frequencies.
    pub maf: Vec<f64>,
    /// Sample sizes.
    pub n: Vec<f64>,
    /// Prior weights, on any scale.
    pub weights: Option<Vec<f64>>,
}

fn has_any_value(values: &[f64]) -> bool {
    values.iter().any(|value| !value.is_nan())
}

fn find_common_variant_value(values: impl Iterator<Item = f64>) -> Option<f64> {
    quantile(values.filter(|value| value.is_finite()), COMMON_VARIANT_QUANTILE)
}

impl TraitStatistics {
    /// Checks that the statistics are those of a whole locus.
    pub(crate) fn check_complete(&self, declaration: &TraitDeclaration) -> Result<(), AbfError> {
        let mut typed = self.z.iter().filter(|z| !z.is_nan());
        if declaration.significant_only {
            Err(AbfError::SignificantOnly)
        } else if typed.clone().nth(1).is_none() {
            Err(AbfError::TooFewVariants)
        } else if typed.all(|z| z.abs() > NOMINAL_Z) {
            Err(AbfError::SignificantOnly)
        } else {
            Ok(())
        }
    }

    /// Checks that the statistics are those of a whole locus, and infers the scale of the effects.
    pub fn infer_scale(&self, declaration: &TraitDeclaration) -> Result<EffectScale, AbfError> {
        self.check_complete(declaration)?;
        self.infer_scale_unchecked(declaration)
    }

    /// For a binary trait, the factor by which its effects are multiples of log odds ratios, if they
    /// are those of a linear model. The statistics need not be those of a whole locus.
    pub fn estimate_linear_factor(&self, cases_and_controls: Option<(f64, f64)>) -> Option<f64> {
        let declaration = TraitDeclaration {
            case_control: Some(true),
            cases_and_controls,
            sdy: None,
            significant_only: false,
            syntax: ParameterSyntax::Arguments,
        };
        match self.infer_scale_unchecked(&declaration) {
            Ok(EffectScale::LinearCaseControl(factor)) => Some(factor),
            _ => None,
        }
    }

    fn infer_scale_unchecked(
        &self,
        declaration: &TraitDeclaration,
    ) -> Result<EffectScale, AbfError> {
        let TraitDeclaration { case_control, cases_and_controls, sdy, syntax, .. } = *declaration;
        let is_binary = case_control == Some(true);
        if !has_any_value(&self.se) {
            let case_fraction =
                cases_and_controls.map(|(cases, controls)| cases / (cases + controls));
            return match (is_binary, case_fraction) {
                (true, None) => Err(AbfError::MissingCaseCounts(syntax)),
                _ if !has_any_value(&self.n) => Err(AbfError::MissingSampleSize(syntax)),
                (true, fraction) => Ok(EffectScale::CaseControl(fraction)),
                (false, _) => Ok(EffectScale::Standardised),
            };
        }
        if let Some(sdy) = sdy.filter(|_| !is_binary) {
            return Ok(EffectScale::Given(sdy));
        }
        let rows = || self.se.iter().zip(&self.maf).zip(&self.n).map(|((&se, &f), &n)| (se, f, n));
        let estimate = estimate_sd_y(rows())
            .or_else(|| find_common_variant_value(rows().map(|(se, _, n)| se * (n / 2.0).sqrt())));
        let common_se = || find_common_variant_value(self.se.iter().copied());
        if is_binary {
            // The sample size may be an effective one, so the counts take precedence over it.
            let n_ratio = cases_and_controls
                .zip(quantile(self.n.iter().copied(), 0.5))
                .map_or(1.0, |((cases, controls), n)| ((cases + controls) / n).max(1.0));
            let deviation = estimate.map(|deviation| deviation * n_ratio.sqrt());
            return EffectScale::from_binary_trait(declaration, common_se(), deviation);
        }
        if let Some(sdy) = estimate {
            return Ok(EffectScale::Estimated(sdy));
        }
        match common_se() {
            Some(se) if UNIT_SCALE_STANDARD_ERRORS.contains(&se) => Ok(EffectScale::Assumed),
            _ => Err(AbfError::UnknownUnits(syntax)),
        }
    }

    /// The z-scores, with those of low sample size raised to what they imply beside the lead.
    ///
    /// With a fraction f of the lead's samples, a causal variant's z / √f estimates the lead's z with
    /// variance 1/f − 1. Its z² is then behind the lead's only by the square of that shortfall in
    /// standard deviations, however much smaller it is itself.
    fn correct_low_sample_sizes(&self) -> Cow<'_, [f64]> {
        let mut corrected = Cow::Borrowed(&self.z[..]);
        let Some(lead) = argmax(self.z.iter().map(|z| z.abs())) else { return corrected };
        let (lead_z, lead_n) = (self.z[lead].abs(), self.n.get(lead).copied().unwrap_or(f64::NAN));
        for (j, (z, n)) in self.z.iter().zip(&self.n).enumerate() {
            let (z, fraction) = (z.abs(), n / lead_n);
            // Without evidence of its own, any variant of very low sample size would qualify.
            if lead_z > GENOME_WIDE_Z
                && z > 3.0
                && fraction > 0.0
                && fraction < MAX_LOW_SAMPLE_FRACTION
            {
                let shortfall = (lead_z - z / fraction.sqrt()).max(0.0);
                let square = lead_z * lead_z - shortfall * shortfall / (fraction.recip() - 1.0);
                corrected.to_mut()[j] = square.max(z * z).sqrt();
            }
        }
        corrected
    }

    /// Each variant's log Bayes factor; NaN where it has no z-score.
    pub fn compute_log_factors(&self, scale: EffectScale) -> Vec<f64> {
        self.to_evidence(scale, &VariantMap::identity(self.z.len())).list_log_factors()
    }

    /// The trait's Bayes factors on the shared variant list.
    pub fn to_evidence(&self, scale: EffectScale, map: &VariantMap) -> AbfEvidence {
        let scatter = |values: &[f64]| map.scatter(values.iter().copied(), f64::NAN);
        let weights =
            self.weights.as_ref().map(|weights| map.scatter(weights.iter().copied(), 0.0));
        let (span, has_maf) = (map.span(), has_any_value(&self.maf));
        let variances: Option<Vec<f64>> = if has_any_value(&self.se) {
            Some(self.se.iter().map(|se| se * se).collect())
        } else {
            let rows = self.maf.iter().zip(&self.n);
            has_maf.then(|| rows.map(|(&maf, &n)| scale.compute_variance(Some(maf), n)).collect())
        };
        let z = self.correct_low_sample_sizes();
        let factors = match variances {
            Some(variances) => {
                let log_factors = scatter(&log_abfs(&z, &variances, scale.to_outcome()));
                AbfFactors::Computed(create_factors(log_factors, weights, span.start))
            }
            None => AbfFactors::Deferred { z: scatter(&z), n: scatter(&self.n), weights },
        };
        let maf = self.maf.iter().map(|&maf| maf as f32);
        AbfEvidence {
            span,
            scale,
            maf: if has_maf { map.scatter(maf, f32::NAN) } else { Vec::new() },
            abs_z: map.scatter(self.z.iter().map(|z| z.abs() as f32), f32::NAN),
            factors,
        }
    }
}

fn create_factors(log_factors: Vec<f64>, weights: Option<Vec<f64>>, start: usize) -> BayesFactors {
    let factors = match weights {
        Some(weights) => BayesFactors::weighted(log_factors, weights),
        None => BayesFactors::new(log_factors),
    };
    factors.starting_at(start)
}

/// A trait's approximate Bayes factors over a range of the shared variant list.
#[derive(Clone, Debug)]
pub struct AbfEvidence {
    span: Range<usize>,
    scale: EffectScale,
    /// Empty if the trait has no frequencies.
    maf: Vec<f32>,
    abs_z: Vec<f32>,
    factors: AbfFactors,
}

#[derive(Clone, Debug)]
enum AbfFactors {
    Computed(BayesFactors),
    /// The trait has neither standard errors nor frequencies, so it uses its partner's frequencies.
    Deferred {
        z: Vec<f64>,
        n: Vec<f64>,
        weights: Option<Vec<f64>>,
    },
}

impl AbfEvidence {
    /// The range of the shared list that the trait covers.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The scale that the factors were computed on.
    pub fn scale(&self) -> EffectScale {
        self.scale
    }

    /// |z| at `index` of the shared list; NaN if the trait lacks that variant.
    pub fn get_abs_z(&self, index: usize) -> f64 {
        self.abs_z.get(index.wrapping_sub(self.span.start)).map_or(f64::NAN, |&z| z.into())
    }

    /// Whether the trait has no significant variant near `partner`, or one that `partner` also has
    /// is nearly as strong as its strongest there.
    pub(crate) fn is_lead_tagged(&self, partner: &Self) -> bool {
        let start = self.span.start.max(partner.span.start.saturating_sub(LEAD_FLANK_VARIANTS));
        let near = start..self.span.end.min(partner.span.end + LEAD_FLANK_VARIANTS);
        let lead = near.clone().map(|index| self.get_abs_z(index)).fold(0.0, f64::max);
        let shared = near.filter(|&index| !partner.get_abs_z(index).is_nan());
        let best_shared = shared.map(|index| self.get_abs_z(index)).fold(0.0, f64::max);
        lead < GENOME_WIDE_Z || (best_shared / lead).powi(2) >= MIN_TAG_R2
    }

    /// The log Bayes factors over the trait's span, without another trait's frequencies.
    pub(crate) fn list_log_factors(&self) -> Vec<f64> {
        let factors = self.resolve_factors(self);
        self.span().map(|index| factors.get_log(index)).collect()
    }

    /// The Bayes factors to compare with those of `partner`.
    pub(crate) fn resolve_factors(&self, partner: &Self) -> Cow<'_, BayesFactors> {
        let (z, n, weights) = match &self.factors {
            AbfFactors::Computed(factors) => return Cow::Borrowed(factors),
            AbfFactors::Deferred { z, n, weights } => (z, n, weights),
        };
        let start = partner.span.start.clamp(self.span.start, self.span.end);
        let overlap = start..partner.span.end.clamp(start, self.span.end);
        let offsets = overlap.start - self.span.start..overlap.end - self.span.start;
        let get_maf = |index: usize| partner.maf.get(index - partner.span.start).map(|&f| f.into());
        let variances: Vec<f64> = (overlap.zip(&n[offsets.clone()]))
            .map(|(index, &n)| self.scale.compute_variance(get_maf(index), n))
            .collect();
        let log_factors = log_abfs(&z[offsets.clone()], &variances, self.scale.to_outcome());
        let weights = weights.as_ref().map(|weights| weights[offsets].into());
        Cow::Owned(create_factors(log_factors, weights, start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scale::ParameterSyntax;

    const UNDECLARED: TraitDeclaration = TraitDeclaration {
        case_control: None,
        cases_and_controls: None,
        sdy: None,
        significant_only: false,
        syntax: ParameterSyntax::Options(2),
    };

    fn create_statistics(z: [f64; 2], se: f64, n: f64) -> TraitStatistics {
        let [se, maf, n] = [se, f64::NAN, n].map(|value| vec![value; 2]);
        TraitStatistics { z: z.into(), se, maf, n, weights: None }
    }

    #[test]
    fn scale_is_given_then_estimated_then_assumed() {
        let infer = |se, n, sdy| {
            create_statistics([0.5, 6.0], se, n)
                .infer_scale(&TraitDeclaration { sdy, ..UNDECLARED })
        };
        assert_eq!(infer(0.5, 200.0, Some(3.0)), Ok(EffectScale::Given(3.0)));
        assert_eq!(infer(0.5, 200.0, None), Ok(EffectScale::Estimated(5.0)));
        assert_eq!(infer(0.01, f64::NAN, None), Ok(EffectScale::Assumed));
        assert_eq!(infer(f64::NAN, 200.0, None), Ok(EffectScale::Standardised));
        assert!(infer(0.5, f64::NAN, None).unwrap_err().to_string().contains("(--sdy2)"));
    }

    #[test]
    fn incomplete_locus_is_rejected() {
        let infer = |z| create_statistics(z, 0.01, 200.0).infer_scale(&UNDECLARED);
        assert_eq!(infer([6.0, f64::NAN]), Err(AbfError::TooFewVariants));
        assert_eq!(infer([6.0, -2.0]), Err(AbfError::SignificantOnly));
    }
}
