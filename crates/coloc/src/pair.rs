//! The comparison of two prepared traits.

use locuskit_core_types::Text;
use locuskit_numeric::order::argmax;
use serde::{Deserialize, Serialize};

use crate::evidence::{NumberedSignal, PreparedTrait, TraitEvidence, VariantName};
use crate::statistics::AbfEvidence;
use crate::{Coloc, ColocFit};

/// The probability from which a signal is reported as shared.
pub const SHARING_THRESHOLD: f64 = 0.8;
/// Why ABF gives no probabilities for a pair of traits.
pub const UNSHARED_LEAD: &str = "no shared variant tags the lead variant of one trait";

/// The values of p12 in `sensitivity.tsv`.
const P12_GRID: [f64; 9] = [1e-8, 3e-8, 1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4];
/// Variants with a smaller probability under H4 are not listed.
const MIN_VARIANT_PROBABILITY: f64 = 1e-4;

/// A row of `coloc.tsv` and its details; `None` or empty where the method has no such value.
/// Journals store it, so its field order and types are fixed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PairResult {
    /// The two studies, in the user's order.
    pub studies: [Text; 2],
    /// The partner's locus, if it differs from the one that names the pair.
    pub partner_locus: Option<Text>,
    /// Whether the trait that names the locus is the second of `studies`.
    pub is_swapped: bool,
    /// The number of variants that both traits have.
    pub variant_count: usize,
    /// The posterior probabilities of H0 to H4.
    pub hypotheses: Option<[f64; 5]>,
    /// The p12 at which H4 equals [`SHARING_THRESHOLD`].
    pub p12_needed: Option<f64>,
    /// The number of each trait's signal.
    pub signals: [Option<usize>; 2],
    /// The lead variant of each signal.
    pub leads: [VariantName; 2],
    /// The largest CLPP.
    pub clpp: Option<f64>,
    /// The sum of the CLPPs.
    pub clpp_sum: Option<f64>,
    /// The largest CLPP with the EMS as the QTL's prior.
    pub clpp_ems: Option<f64>,
    /// The most probable shared variant.
    pub top_variant: VariantName,
    /// Its probability under H4.
    pub top_probability: Option<f64>,
    /// The probable shared variants.
    pub shared_variants: Vec<SharedVariant>,
    /// The hypotheses under other values of p12.
    pub sensitivity: Vec<SensitivityRow>,
}

/// A candidate for the shared causal variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedVariant {
    /// The variant.
    pub name: VariantName,
    /// Its probability under H4.
    pub probability: f64,
}

/// A pair's hypotheses under one p12.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SensitivityRow {
    /// The prior probability that a variant is causal for both traits.
    pub p12: f64,
    /// The posterior probabilities of H0 to H4.
    pub hypotheses: [f64; 5],
}

impl PairResult {
    /// The posterior probability of one shared causal variant; `None` under CLPP.
    pub fn h4(&self) -> Option<f64> {
        self.hypotheses.map(|hypotheses| hypotheses[4])
    }

    /// The study that the trait which names the locus was compared with.
    pub fn partner_study(&self) -> &Text {
        &self.studies[usize::from(!self.is_swapped)]
    }
}

/// One trait's pairs. Journals store it, so its field order and types are fixed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TraitPairs {
    /// The pairs, in the order of the partners.
    pub pairs: Vec<PairResult>,
    /// The index of each partner that is in a pair.
    pub partners: Vec<usize>,
}

impl Coloc {
    /// Tests two traits by ABF, and returns `summarise` of the fit and of whether the shared variants
    /// support it. `None` if they share fewer than
    /// two variants: on one, H3 is impossible and distinct signals would be reported as shared.
    pub(crate) fn test_abf<T>(
        &self,
        [first, second]: [&AbfEvidence; 2],
        summarise: impl FnOnce(&ColocFit<'_>, bool) -> T,
    ) -> Option<T> {
        let factors = (first.resolve_factors(second), second.resolve_factors(first));
        let fit = self.fit(&factors.0, &factors.1).filter(|fit| fit.n_variants() > 1)?;
        // Two distinct signals look like one on the variants that tag both.
        let is_supported = fit.hypotheses()[4] < 0.5
            || first.is_lead_tagged(second) && second.is_lead_tagged(first);
        Some(summarise(&fit, is_supported))
    }

    /// Tests each pair of signals that [`fit_signals`](Self::fit_signals) accepts.
    pub(crate) fn test_signals<'a>(
        &self,
        [first, second]: [&'a [NumberedSignal]; 2],
    ) -> impl Iterator<Item = ([&'a NumberedSignal; 2], ColocFit<'a>)> {
        let pairs = first.iter().flat_map(move |a| second.iter().map(move |b| [a, b]));
        pairs.filter_map(|[a, b]| Some(([a, b], self.fit_signals(&a.factors, &b.factors)?)))
    }
}

impl ColocFit<'_> {
    /// The p12 at which H4 equals [`SHARING_THRESHOLD`], capped at 1.
    pub(crate) fn compute_p12_needed(&self) -> f64 {
        self.p12_for(SHARING_THRESHOLD).min(1.0)
    }
}

/// Compares prepared traits by the method that their evidence implies.
#[derive(Clone, Copy, Debug)]
pub struct PairComparer {
    /// The test, with its priors.
    pub coloc: Coloc,
    /// Pairs with at least this H4 get `shared_variants` and `sensitivity`.
    pub min_h4: f64,
    /// Whether the traits that name the loci are the user's second input.
    pub is_swapped: bool,
}

impl PairComparer {
    /// Compares `subject`, which names the locus, with each of `traits` at the indices
    /// `candidates`. `name_variant` takes an index of the shared list.
    pub fn compare(
        &self,
        subject: &PreparedTrait,
        traits: &[PreparedTrait],
        candidates: impl IntoIterator<Item = usize>,
        name_variant: &dyn Fn(usize) -> VariantName,
    ) -> TraitPairs {
        let mut result = TraitPairs::default();
        for index in candidates {
            let pairs = self.compare_pair(subject, &traits[index], name_variant);
            if !pairs.is_empty() {
                result.partners.push(index);
                result.pairs.extend(pairs);
            }
        }
        result
    }

    /// At most one result, or for signals, at most one for each pair of them.
    fn compare_pair(
        &self,
        subject: &PreparedTrait,
        partner: &PreparedTrait,
        name_variant: &dyn Fn(usize) -> VariantName,
    ) -> Vec<PairResult> {
        let (first, second) = if self.is_swapped { (partner, subject) } else { (subject, partner) };
        let has_other_locus = !partner.locus.id.is_empty() && partner.locus.id != subject.locus.id;
        let create_result = || PairResult {
            studies: [first.study.clone(), second.study.clone()],
            partner_locus: has_other_locus.then(|| partner.locus.id.as_str().into()),
            is_swapped: self.is_swapped,
            ..PairResult::default()
        };
        let summarise = |fit: &ColocFit<'_>| self.summarise_fit(fit, create_result(), name_variant);
        match (&first.evidence, &second.evidence) {
            (TraitEvidence::Abf(a), TraitEvidence::Abf(b)) => Vec::from_iter(self.coloc.test_abf(
                [a, b],
                |fit, is_supported| match is_supported {
                    true => summarise(fit),
                    false => PairResult { variant_count: fit.n_variants(), ..create_result() },
                },
            )),
            (TraitEvidence::Signals(a), TraitEvidence::Signals(b)) => {
                let results = self.coloc.test_signals([a, b]).map(|(signals, fit)| PairResult {
                    signals: signals.map(|signal| Some(signal.number)),
                    leads: signals.map(|signal| signal.lead.clone()),
                    ..summarise(&fit)
                });
                results.collect()
            }
            (TraitEvidence::Pips(a), TraitEvidence::Pips(b)) => {
                let clpp = a.compute_clpp(b);
                let top_variant = clpp.map(|clpp| name_variant(clpp.variant as usize));
                vec![PairResult {
                    variant_count: clpp.map_or(0, |clpp| clpp.n_variants),
                    clpp: Some(clpp.map_or(0.0, |clpp| clpp.max)),
                    clpp_sum: Some(clpp.map_or(0.0, |clpp| clpp.sum)),
                    top_variant: top_variant.unwrap_or_default(),
                    ..create_result()
                }]
            }
            _ => Vec::new(),
        }
    }

    fn summarise_fit(
        &self,
        fit: &ColocFit<'_>,
        mut result: PairResult,
        name_variant: &dyn Fn(usize) -> VariantName,
    ) -> PairResult {
        let hypotheses = fit.hypotheses();
        result.variant_count = fit.n_variants();
        result.hypotheses = Some(hypotheses);
        result.p12_needed = Some(fit.compute_p12_needed());
        if hypotheses[4] >= self.min_h4 {
            let variants: Vec<_> = (fit.shared_variants(MIN_VARIANT_PROBABILITY).into_iter())
                .map(|(index, probability)| SharedVariant {
                    name: name_variant(index),
                    probability,
                })
                .collect();
            if let Some(top) = argmax(variants.iter().map(|variant| variant.probability)) {
                result.top_variant = variants[top].name.clone();
                result.top_probability = Some(variants[top].probability);
            }
            result.shared_variants = variants;
            result.sensitivity = P12_GRID
                .map(|p12| SensitivityRow { p12, hypotheses: fit.hypotheses_at(p12) })
                .into();
        }
        result
    }
}
