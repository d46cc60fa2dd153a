//! The five hypotheses of Giambartolomei et al. (2014).

use locuskit_numeric::log_space::log_sum_exp;

use crate::factors::PairSums;
use crate::{BayesFactors, SignalFactors};

/// The fraction of a signal's posterior that must lie on shared variants for it to be compared.
const MIN_OVERLAP: f64 = 0.5;

/// A prior that is not strictly between 0 and 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the prior {name} must be above 0 and below 1, not {value}")]
pub struct ParamsError {
    name: &'static str,
    value: f64,
}

/// The prior probabilities that a variant is causal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColocParams {
    p1: f64,
    p2: f64,
    p12: f64,
}

impl Default for ColocParams {
    fn default() -> Self {
        Self { p1: 1e-4, p2: 1e-4, p12: 1e-5 }
    }
}

impl ColocParams {
    /// The defaults for pairs of fine-mapped signals, where p12 is 5e-6.
    pub fn per_signal() -> Self {
        Self::default().p12(5e-6)
    }

    /// For the first trait alone (1e-4).
    pub fn p1(self, p1: f64) -> Self {
        Self { p1, ..self }
    }

    /// For the second trait alone (1e-4).
    pub fn p2(self, p2: f64) -> Self {
        Self { p2, ..self }
    }

    /// For both (1e-5).
    pub fn p12(self, p12: f64) -> Self {
        Self { p12, ..self }
    }

    /// The test with these priors, if they are probabilities.
    pub fn check(self) -> Result<Coloc, ParamsError> {
        let priors = [("p1", self.p1), ("p2", self.p2), ("p12", self.p12)];
        match priors.into_iter().find(|&(_, value)| !(value > 0.0 && value < 1.0)) {
            Some((name, value)) => Err(ParamsError { name, value }),
            None => Ok(Coloc(self)),
        }
    }
}

/// The colocalization test, with checked priors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coloc(ColocParams);

impl Coloc {
    /// p1, p2 and p12.
    pub(crate) fn get_priors(&self) -> [f64; 3] {
        [self.0.p1, self.0.p2, self.0.p12]
    }

    /// Compares two traits over the variants that both have; none if there are no such variants.
    pub fn fit<'a>(&self, a: &'a BayesFactors, b: &'a BayesFactors) -> Option<ColocFit<'a>> {
        Some(ColocFit { traits: [a, b], sums: a.compute_sums(b)?, priors: self.0 })
    }

    /// Compares two signals; none if most of either's posterior is on variants that the other
    /// lacks, since the remainder would be reported as a distinct or absent signal.
    pub fn fit_signals<'a>(
        &self,
        a: &'a SignalFactors,
        b: &'a SignalFactors,
    ) -> Option<ColocFit<'a>> {
        let fit = self.fit(&a.factors, &b.factors)?;
        let min_log_overlap = (fit.sums.first - a.log_total).min(fit.sums.second - b.log_total);
        (min_log_overlap >= MIN_OVERLAP.ln()).then_some(fit)
    }
}

/// The comparison of two traits.
#[derive(Clone, Copy, Debug)]
pub struct ColocFit<'a> {
    traits: [&'a BayesFactors; 2],
    sums: PairSums,
    priors: ColocParams,
}

impl ColocFit<'_> {
    /// The number of variants that both traits have.
    pub fn n_variants(&self) -> usize {
        self.sums.variant_count
    }

    /// The posterior probabilities of H0 to H4: no causal variant, one for the first trait only,
    /// one for the second only, one for each, and one for both.
    pub fn hypotheses(&self) -> [f64; 5] {
        self.hypotheses_at(self.priors.p12)
    }

    /// The [`hypotheses`](Self::hypotheses) under another p12.
    pub fn hypotheses_at(&self, p12: f64) -> [f64; 5] {
        let logs = self.compute_log_weights(p12);
        let max_log = logs.into_iter().fold(0.0, f64::max);
        let weights = logs.map(|log| (log - max_log).exp());
        let total: f64 = weights.iter().sum();
        weights.map(|weight| weight / total)
    }

    /// The p12 at which H4 would be `h4`. The smaller it is, the less H4 depends on the prior.
    pub fn p12_for(&self, h4: f64) -> f64 {
        let [others @ .., _] = self.compute_log_weights(self.priors.p12);
        h4 / (1.0 - h4) * (log_sum_exp(others) - self.sums.both).exp()
    }

    /// 1, p1 A, p2 B, p1 p2 (AB − C) and p12 C, as logs.
    fn compute_log_weights(&self, p12: f64) -> [f64; 5] {
        let PairSums { variant_count, first, second, both } = self.sums;
        // A prior that expects a causal variant or more in the region leaves no room for H0.
        let q = variant_count as f64;
        let [p1, p2, p12] = [self.priors.p1, self.priors.p2, p12]
            .map(|p| if q * p >= 1.0 { 1.0 / (q + 1.0) } else { p }.ln());
        let distinct = first + second + (-(both - first - second).exp_m1()).max(0.0).ln();
        [0.0, p1 + first, p2 + second, p1 + p2 + distinct, p12 + both]
    }

    /// Each shared variant's index, and its probability of being the causal one under H4.
    /// Variants below `min_probability` are left out.
    pub fn shared_variants(&self, min_probability: f64) -> Vec<(usize, f64)> {
        let [a, b] = self.traits;
        let logs = a.find_overlap(b).map(|index| (index, a.get_log(index) + b.get_log(index)));
        let total = log_sum_exp(logs.clone().map(|(_, log)| log));
        let min_log = min_probability.ln();
        let kept = logs.filter(|(_, log)| log - total >= min_log);
        kept.map(|(index, log)| (index, (log - total).exp())).collect()
    }
}
