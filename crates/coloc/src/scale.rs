//! The scale of a trait's effect sizes, which sets the prior variance of its Bayes factors.

use serde::{Deserialize, Serialize};

use crate::{Outcome, variance_from_frequency};

/// The scale of a trait's effect sizes, and how it was determined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum EffectScale {
    /// Log odds ratios, with the case fraction if standard errors must be derived from it.
    CaseControl(Option<f64>),
    /// The user gave this sdY.
    Given(f64),
    /// This sdY was estimated from the statistics.
    Estimated(f64),
    /// There are no effect sizes, or they are those of a trait of variance 1.
    Standardised,
    /// Nothing is declared, but the standard errors are plausible for a trait of variance 1.
    Assumed,
    /// A binary trait's effects from a linear model: this factor times the log odds ratios.
    LinearCaseControl(f64),
}

/// se √(2 N f (1 − f)) is 1 / √(s (1 − s)) ≥ 2 for log odds with a fraction s of cases. For a linear
/// model it is √(s (1 − s)) ≤ 0.5, or 1 if the trait was standardised. The limit between them is
/// lower where s is unknown, because N may then be the number of cases, which gives at least 1.
const MAX_LINEAR_DEVIATION: f64 = 1.25;
const MAX_LINEAR_DEVIATION_WITHOUT_COUNTS: f64 = 0.75;
/// Log odds have a smaller standard error only in a balanced study of over 8 million samples.
const MIN_LOG_ODDS_SE: f64 = 1e-3;

impl EffectScale {
    /// The scale of a binary trait that has standard errors. `common_se` is that of a variant with a
    /// frequency near 0.5, and `deviation` is the sdY that they imply, if there is a sample size.
    pub(crate) fn from_binary_trait(
        declaration: &TraitDeclaration,
        common_se: Option<f64>,
        deviation: Option<f64>,
    ) -> Result<Self, AbfError> {
        let TraitDeclaration { cases_and_controls, syntax, .. } = *declaration;
        match (deviation, cases_and_controls) {
            (Some(deviation), Some((cases, controls))) if deviation < MAX_LINEAR_DEVIATION => {
                let trait_deviation = (cases * controls).sqrt() / (cases + controls);
                Ok(Self::LinearCaseControl(deviation * trait_deviation))
            }
            (Some(deviation), None) if deviation < MAX_LINEAR_DEVIATION_WITHOUT_COUNTS => {
                Ok(Self::LinearCaseControl(deviation * deviation))
            }
            (None, _) if common_se.is_some_and(|se| se < MIN_LOG_ODDS_SE) => {
                Err(AbfError::LinearEffectsWithoutCounts(syntax))
            }
            _ => Ok(Self::CaseControl(None)),
        }
    }

    /// The trait's standard deviation; `None` for a case-control trait.
    pub fn sd_y(self) -> Option<f64> {
        match self {
            Self::CaseControl(_) | Self::LinearCaseControl(_) => None,
            Self::Given(sd) | Self::Estimated(sd) => Some(sd),
            Self::Standardised | Self::Assumed => Some(1.0),
        }
    }

    /// The value of `scale` in `loci.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::CaseControl(_) => "case-control",
            Self::Given(_) => "given",
            Self::Estimated(_) => "estimated",
            Self::Standardised => "standardised",
            Self::Assumed => "assumed",
            Self::LinearCaseControl(_) => "linear case-control",
        }
    }

    pub(crate) fn to_outcome(self) -> Outcome {
        if let Self::LinearCaseControl(factor) = self {
            // The sdY whose prior is that of log odds, in the units of the effects.
            let unit_prior_sd = Outcome::Quantitative { sd_y: 1.0 }.prior_sd();
            let sd_y = factor * Outcome::CaseControl.prior_sd() / unit_prior_sd;
            return Outcome::Quantitative { sd_y };
        }
        self.sd_y().map_or(Outcome::CaseControl, |sd_y| Outcome::Quantitative { sd_y })
    }

    /// The squared standard error that `maf` and `sample_size` imply; NaN if `maf` is 0.
    pub(crate) fn compute_variance(self, maf: Option<f64>, sample_size: f64) -> f64 {
        let case_fraction = if let Self::CaseControl(fraction) = self { fraction } else { None };
        let variance = variance_from_frequency(maf, sample_size, case_fraction);
        if variance.is_finite() { variance } else { f64::NAN }
    }
}

/// What the user or the file declares about a trait.
#[derive(Clone, Copy, Debug)]
pub struct TraitDeclaration {
    /// Whether the trait is binary.
    pub case_control: Option<bool>,
    /// The numbers of cases and of controls.
    pub cases_and_controls: Option<(f64, f64)>,
    /// The trait's standard deviation.
    pub sdy: Option<f64>,
    /// Whether the file contains only significant rows.
    pub significant_only: bool,
    /// How an error names the parameters that the user must give.
    pub syntax: ParameterSyntax,
}

/// How the user's interface spells a trait's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterSyntax {
    /// Command-line options with this suffix, such as `--sdy2`.
    Options(usize),
    /// Keys of a project file.
    ProjectKeys,
    /// Arguments of a function.
    Arguments,
}

impl ParameterSyntax {
    fn format_name(self, name: &str) -> String {
        match self {
            Self::Options(suffix) => format!("--{name}{suffix}"),
            Self::ProjectKeys => format!("`{name}`"),
            Self::Arguments => name.into(),
        }
    }

    fn format_case_counts(self) -> String {
        format!("{} and {}", self.format_name("cases"), self.format_name("controls"))
    }
}

/// Why a trait has no approximate Bayes factors. The subject of each message is the trait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AbfError {
    /// Fewer than two variants have a z-score.
    #[error("has fewer than two variants")]
    TooFewVariants,
    /// The statistics were filtered by significance.
    #[error(
        "holds only significant or selected rows. ABF weighs each hypothesis by a sum over every \
         variant of the locus, and without the others, distinct signals look shared"
    )]
    SignificantOnly,
    /// A binary trait has neither standard errors nor numbers of cases and controls.
    #[error("has no standard errors, so ABF needs {}", .0.format_case_counts())]
    MissingCaseCounts(ParameterSyntax),
    /// The trait has neither standard errors nor a sample size.
    #[error(
        "has no standard errors and no sample size; give {}, or {} for a binary trait",
        .0.format_name("n"), .0.format_case_counts()
    )]
    MissingSampleSize(ParameterSyntax),
    /// sdY is neither given nor estimable.
    #[error(
        "gives effects in unknown units. Give the trait's standard deviation ({}), its sample \
         size ({}) or, if they are log odds, {}",
        .0.format_name("sdy"), .0.format_name("n"), .0.format_case_counts()
    )]
    UnknownUnits(ParameterSyntax),
    /// A binary trait's effects are from a linear model, and it has no sample size.
    #[error(
        "is binary, but its standard errors are too small for log odds. To convert the effects of \
         a linear model, give {}",
        .0.format_case_counts()
    )]
    LinearEffectsWithoutCounts(ParameterSyntax),
}

impl AbfError {
    /// Whether the statistics are not those of a whole locus, which no parameter can correct.
    pub fn is_incomplete_locus(self) -> bool {
        matches!(self, Self::TooFewVariants | Self::SignificantOnly)
    }
}
