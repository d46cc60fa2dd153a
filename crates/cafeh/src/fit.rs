//! The result and the progress of a joint fit.

use locuskit_core_types::Posterior;
use locuskit_core_types::stored::{self, Stored, StoredError};
use locuskit_numeric::order::argmax;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// One causal variant of uncertain identity, with its activity and effect in each study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Component {
    /// The probability that each variant is the causal one.
    pub alpha: Vec<f64>,
    /// For each study, the probability that the component is active in it.
    pub activity: Vec<f64>,
    /// For each study, the effect of the [`lead`](Self::lead) variant's counted allele if the
    /// component is active, on the scale of z-scores.
    pub effect: Vec<f64>,
    /// For each study, the posterior standard deviation of `effect`. Empty in a stored fit of format
    /// version 1.
    #[serde(default)]
    pub effect_se: Vec<f64>,
    /// For each study, the natural log Bayes factor of an effect of the lead variant, given the
    /// other components. Empty in a stored fit of format version 1.
    #[serde(default)]
    pub log_bf: Vec<f64>,
}

impl Component {
    /// The most probable variant; the earliest of a tie.
    pub fn lead(&self) -> usize {
        argmax(&self.alpha).unwrap_or(0)
    }
}

/// A joint fit of one locus. Studies and variants are in the order of the input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// Each study's PIPs, signals and credible sets.
    pub posteriors: Vec<Posterior>,
    /// The causal variants, each with the studies that it acts in.
    pub components: Vec<Component>,
    /// For each pair of studies, the probability that they share some causal variant.
    /// The diagonal holds the probability that a study has one at all.
    pub p_any: Array2<f64>,
    /// For each pair of studies, the probability that they share the strongest signal of each.
    pub p_top: Array2<f64>,
    /// The correlation of the studies' noise that the fit allowed for.
    pub noise_correlation: Array2<f64>,
    /// The number of sweeps.
    pub sweeps: usize,
    /// Whether the fit met its tolerance within `max_sweeps`.
    pub converged: bool,
    /// `None` for the published model, and for a stored fit of format version 1.
    #[serde(default)]
    pub diagnostics: Option<Diagnostics>,
}

impl Stored for Fit {
    const KIND: &'static str = "cafeh-fit";
    const VERSION: u32 = 2;

    fn migrate(_version: u32, body: &[u8]) -> Result<Self, StoredError> {
        let (posteriors, components, p_any, p_top, noise_correlation, sweeps, converged) =
            stored::decode(body)?;
        let convert = |[alpha, activity, effect]: [Vec<f64>; 3]| Component {
            alpha,
            activity,
            effect,
            effect_se: Vec::new(),
            log_bf: Vec::new(),
        };
        let components = Vec::into_iter(components).map(convert).collect();
        Ok(Self {
            posteriors,
            components,
            p_any,
            p_top,
            noise_correlation,
            sweeps,
            converged,
            diagnostics: None,
        })
    }
}

/// How well the Markov chains of a fit agree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The root mean square Monte Carlo standard error of the PIPs above 0.1, or that of the `p_any`
    /// values above 0.1 if it is larger. It comes from the differences between the chains.
    pub standard_error: f64,
    /// The largest potential scale reduction factor (Gelman and Rubin 1992) of those that are from
    /// 0.1 to 0.9. It is near 1 if the chains agree.
    pub r_hat: f64,
    /// The number of chains.
    pub chain_count: usize,
    /// The number of iterations of each chain, after its burn-in.
    pub iteration_count: usize,
}

/// One configuration of causal variants from the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// The chain that drew it, from 0.
    pub chain: usize,
    /// The causal variants, in no particular order.
    pub signals: Vec<DrawnSignal>,
}

/// One causal variant of a [`Draw`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DrawnSignal {
    /// The variant's index.
    pub variant: usize,
    /// Its effect in each study, on the scale of z-scores; 0 where it is inactive.
    pub effects: Vec<f64>,
}

/// The state of a fit after one sweep, which is a fixed number of iterations of every chain.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// Its number, from 1.
    pub number: usize,
    /// The current number of signals in the first chain.
    pub components: usize,
    /// The [standard error](Diagnostics::standard_error) so far, which the tolerance applies to.
    pub change: f64,
}
