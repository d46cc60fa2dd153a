//! Colocalization of two traits given as arrays, with the checks and scale rules of the command.
//!
//! The shared variant list is the first trait's. `shared_indices` has the index in it of each of
//! the second trait's variants.

use std::fmt;

use locuskit_core_types::{Posterior, Prior, PriorError};
use locuskit_numeric::tails::z_from_log_p;

use crate::evidence::{NumberedSignal, VariantName};
use crate::scale::{AbfError, EffectScale, ParameterSyntax, TraitDeclaration};
use crate::statistics::{AbfEvidence, TraitStatistics};
use crate::{Coloc, ColocFit, VariantMap};

/// The smallest positive `f64`, which replaces a p-value of 0.
const MIN_P_VALUE: f64 = 5e-324;

/// Why one trait's arrays cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TraitError {
    /// A parameter that must be positive is not.
    #[error("{name} must be above 0, but is {value}")]
    NotPositive {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: f64,
    },
    /// A probability is out of range.
    #[error("{name} must be from 0 to 1, but is {value}")]
    NotProbability {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: f64,
    },
    /// An array does not have one element for each variant.
    #[error("{name}: expected {expected}, found {actual}")]
    Length {
        /// The array.
        name: &'static str,
        /// The number of variants.
        expected: usize,
        /// The array's length.
        actual: usize,
    },
    /// No array gives z-scores.
    #[error("needs beta and se, or z, or p")]
    MissingStatistics,
    /// `sdy` is given for a binary trait.
    #[error("is case-control, and so has no sdy")]
    CaseControlSdy,
    /// The prior weights are invalid.
    #[error(transparent)]
    Prior(#[from] PriorError),
    /// The statistics have no approximate Bayes factors.
    #[error(transparent)]
    Abf(#[from] AbfError),
}

/// One of the two traits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraitPosition {
    /// The trait whose variants are the shared list.
    First,
    /// The other trait.
    Second,
}

impl fmt::Display for TraitPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::First { "the first trait" } else { "the second trait" })
    }
}

/// Why two traits cannot be compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PairError {
    /// One trait's arrays are invalid.
    #[error("{0}")]
    Trait(TraitPosition, #[source] TraitError),
    /// The traits have fewer than two variants in common.
    #[error("the traits share fewer than two variants")]
    NoOverlap,
}

/// One trait's association statistics. An empty slice is unknown, and a slice of one element
/// applies to every variant.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraitArrays<'a> {
    /// Effect sizes.
    pub beta: &'a [f64],
    /// Their standard errors.
    pub se: &'a [f64],
    /// beta / SE; used unless both of those are given.
    pub z: &'a [f64],
    /// Two-sided p-values; used only if there is no other source of z-scores.
    pub p: &'a [f64],
    /// The frequencies of either allele.
    pub maf: &'a [f64],
    /// Sample sizes.
    pub n: &'a [f64],
    /// Prior weights on any scale. NaN is replaced by the mean of the others.
    pub weights: &'a [f64],
    /// A quantitative trait's standard deviation.
    pub sdy: Option<f64>,
    /// Whether the effects are log odds ratios.
    pub case_control: bool,
    /// The numbers of cases and of controls.
    pub cases_and_controls: Option<(f64, f64)>,
}

/// The test of two traits, or of two signals.
#[derive(Clone, Debug, PartialEq)]
pub struct PairTest {
    /// The number of variants that both have.
    pub variant_count: usize,
    /// The posterior probabilities of H0 to H4; NaN for [`UNSHARED_LEAD`](crate::pair::UNSHARED_LEAD).
    pub hypotheses: [f64; 5],
    /// The p12 at which H4 would be 0.8.
    pub p12_needed: f64,
    /// For each variant of the first trait, its probability of being the causal one under H4.
    pub variant_probabilities: Vec<f64>,
}

impl PairTest {
    fn new(fit: &ColocFit<'_>, first_variant_count: usize) -> Self {
        let mut variant_probabilities = vec![0.0; first_variant_count];
        for (index, probability) in fit.shared_variants(0.0) {
            variant_probabilities[index] = probability;
        }
        Self {
            variant_count: fit.n_variants(),
            hypotheses: fit.hypotheses(),
            p12_needed: fit.compute_p12_needed(),
            variant_probabilities,
        }
    }
}

/// The prior in proportion to `weights`, with each NaN replaced by the mean of the other weights.
pub fn impute_prior(weights: &[f64]) -> Result<Prior, PriorError> {
    let known = || weights.iter().filter(|weight| !weight.is_nan());
    let mean = known().sum::<f64>() / known().count() as f64;
    Prior::from_weights(weights.iter().map(|&weight| if weight.is_nan() { mean } else { weight }))
}

/// Expands `values` to `variant_count` elements: from one for all, or from none as NaN.
pub fn broadcast(
    name: &'static str,
    values: &[f64],
    variant_count: usize,
) -> Result<Vec<f64>, TraitError> {
    match *values {
        [] => Ok(vec![f64::NAN; variant_count]),
        [value] => Ok(vec![value; variant_count]),
        _ => check_length(name, variant_count, values.len()).map(|()| values.into()),
    }
}

fn check_length(name: &'static str, expected: usize, actual: usize) -> Result<(), TraitError> {
    if expected == actual { Ok(()) } else { Err(TraitError::Length { name, expected, actual }) }
}

fn replace_infinite(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::NAN }
}

fn divide(numerators: &[f64], denominators: &[f64]) -> impl Iterator<Item = f64> {
    numerators.iter().zip(denominators).map(|(a, b)| replace_infinite(a / b))
}

impl TraitArrays<'_> {
    fn variant_count(&self) -> usize {
        self.beta.len().max(self.z.len()).max(self.p.len())
    }

    fn check_ranges(&self) -> Result<(), TraitError> {
        let (cases, controls) = self.cases_and_controls.unzip();
        let scalars = [("sdy", self.sdy), ("cases", cases), ("controls", controls)];
        let scalars = scalars.iter().map(|(name, value)| (*name, value.as_slice()));
        for (name, values) in scalars.chain([("n", self.n)]) {
            if let Some(&value) = values.iter().find(|x| **x <= 0.0 || x.is_infinite()) {
                return Err(TraitError::NotPositive { name, value });
            }
        }
        for (name, values) in [("p", self.p), ("maf", self.maf)] {
            if let Some(&value) = values.iter().find(|x| !x.is_nan() && !(0.0..=1.0).contains(*x)) {
                return Err(TraitError::NotProbability { name, value });
            }
        }
        Ok(())
    }

    fn to_statistics(self) -> Result<TraitStatistics, TraitError> {
        self.check_ranges()?;
        let expand = |name, values| broadcast(name, values, self.variant_count());
        let beta = expand("effects", self.beta)?;
        let mut se: Vec<f64> = (expand("standard errors", self.se)?.into_iter())
            .map(|se| if se > 0.0 { replace_infinite(se) } else { f64::NAN })
            .collect();
        let z: Vec<f64> = if !self.beta.is_empty() && !self.se.is_empty() {
            divide(&beta, &se).collect()
        } else if !self.z.is_empty() {
            expand("z-scores", self.z)?.into_iter().map(replace_infinite).collect()
        } else if !self.p.is_empty() {
            let to_z = |p: f64| if p.is_nan() { p } else { z_from_log_p(p.max(MIN_P_VALUE).ln()) };
            expand("p-values", self.p)?.into_iter().map(to_z).collect()
        } else {
            return Err(TraitError::MissingStatistics);
        };
        if self.se.is_empty() {
            se = divide(&beta, &z).map(f64::abs).collect();
        }
        let total = self.cases_and_controls.map(|(cases, controls)| cases + controls);
        let weights = match self.weights {
            [] => None,
            weights => {
                Some(impute_prior(&expand("prior weights", weights)?)?.probabilities().into())
            }
        };
        Ok(TraitStatistics {
            z,
            se,
            maf: expand("frequencies", self.maf)?.into_iter().map(|f| f.min(1.0 - f)).collect(),
            n: expand("sample sizes", if self.n.is_empty() { total.as_slice() } else { self.n })?,
            weights,
        })
    }

    fn to_evidence(self, map: &VariantMap) -> Result<AbfEvidence, TraitError> {
        let statistics = self.to_statistics()?;
        let is_binary = self.case_control || self.cases_and_controls.is_some();
        if is_binary && self.sdy.is_some() {
            return Err(TraitError::CaseControlSdy);
        }
        let scale = statistics.infer_scale(&TraitDeclaration {
            case_control: Some(is_binary),
            cases_and_controls: self.cases_and_controls,
            sdy: self.sdy,
            significant_only: false,
            syntax: ParameterSyntax::Arguments,
        })?;
        Ok(statistics.to_evidence(scale, map))
    }
}

/// Tests two traits by approximate Bayes factors. Also returns the scale of each trait's effects.
pub fn test_abf(
    coloc: &Coloc,
    [first, second]: [TraitArrays<'_>; 2],
    shared_indices: &[Option<u32>],
) -> Result<(PairTest, [EffectScale; 2]), PairError> {
    let variant_count = first.variant_count();
    let first = (first.to_evidence(&VariantMap::identity(variant_count)))
        .map_err(|error| PairError::Trait(TraitPosition::First, error))?;
    let second = check_length("variants", shared_indices.len(), second.variant_count())
        .and_then(|()| second.to_evidence(&VariantMap::new(shared_indices.into())))
        .map_err(|error| PairError::Trait(TraitPosition::Second, error))?;
    let test = coloc.test_abf([&first, &second], |fit, is_supported| {
        let test = PairTest::new(fit, variant_count);
        if is_supported {
            test
        } else {
            PairTest { hypotheses: [f64::NAN; 5], p12_needed: f64::NAN, ..test }
        }
    });
    Ok((test.ok_or(PairError::NoOverlap)?, [first.scale(), second.scale()]))
}

/// Tests each pair of signals, and returns their numbers, from 1, with each test. A pair is omitted
/// if most of either signal's posterior is on variants that the other trait lacks.
pub fn test_signals(
    coloc: &Coloc,
    [first, second]: [&Posterior; 2],
    shared_indices: &[Option<u32>],
) -> Result<Vec<([usize; 2], PairTest)>, PairError> {
    check_length("variants", shared_indices.len(), second.pip.len())
        .map_err(|error| PairError::Trait(TraitPosition::Second, error))?;
    let map_signals = |posterior: &Posterior, map: VariantMap| -> Vec<NumberedSignal> {
        let signals = posterior.signals().zip(1..).map(|((effect, _), number)| NumberedSignal {
            number,
            lead: VariantName::default(),
            factors: map.map_signal(&effect.lbf),
        });
        signals.collect()
    };
    let variant_count = first.pip.len();
    let first = map_signals(first, VariantMap::identity(variant_count));
    let second = map_signals(second, VariantMap::new(shared_indices.into()));
    let tests = coloc.test_signals([&first, &second]).map(|(signals, fit)| {
        (signals.map(|signal| signal.number), PairTest::new(&fit, variant_count))
    });
    Ok(tests.collect())
}
