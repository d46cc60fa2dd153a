//! A GWAS signal, and the evidence that a QTL shares it.

use std::cell::LazyCell;

use locuskit_core_types::{Region, Text, Variant};
use locuskit_numeric::log_space::log_sum_exp;
use locuskit_numeric::order::argmax;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A signal keeps the variants with at least this probability of being its causal one.
const MIN_CANDIDATE_ALPHA: f64 = 1e-5;
/// It also keeps those with this fraction of the lead's log Bayes factor, which is about their r².
/// They stand in for the lead where a QTL study lacks it.
const MIN_TAG_FRACTION: f64 = 0.6;
const MAX_CANDIDATES: usize = 2_000;
const SET_COVERAGE: f64 = 0.95;

/// A variant's marginal effect in one study. It counts ALT, and NaN is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantEffect {
    /// The effect.
    pub beta: f64,
    /// Its z-score; NaN if the sign is unknown.
    pub z: f64,
}

impl VariantEffect {
    /// The effect of a variant that was tested, but whose statistics are not available.
    pub const UNKNOWN: Self = Self { beta: f64::NAN, z: f64::NAN };

    /// ±1, if the sign is known and the effect is not 0.
    pub fn get_sign(self) -> Option<f64> {
        [self.beta, self.z].into_iter().find(|value| value.abs() > 0.0).map(f64::signum)
    }

    /// The effect times `sign`, which is ±1.
    pub fn orient(self, sign: f64) -> Self {
        Self { beta: sign * self.beta, z: sign * self.z }
    }
}

/// A variant that may be the causal one of a signal.
#[derive(Clone, Debug)]
pub struct SignalCandidate {
    /// The variant, as the GWAS names it.
    pub variant: Variant,
    /// The natural log of its probability.
    pub log_alpha: f64,
    /// Its effect on the trait.
    pub effect: VariantEffect,
}

/// One causal variant of a GWAS, of uncertain identity.
#[derive(Clone, Debug)]
pub struct GwasSignal {
    /// The study.
    pub gwas: Text,
    /// The probable variants and their close proxies, the most probable first. There is at least one.
    pub candidates: Vec<SignalCandidate>,
    /// The number of candidates in its 95% credible set.
    pub set_size: usize,
    /// The log of the sum of its Bayes factors.
    pub log_total: f64,
    /// The natural log of the smallest p-value in its credible set; NaN where unknown.
    pub log_p: f64,
    /// The region that was searched for its causal variant, where positions are known.
    pub window: Option<Region>,
    /// Whether it was fitted with LD that does not match the statistics; `None` without LD.
    pub fails_ld_qc: Option<bool>,
}

impl GwasSignal {
    /// The signal with these log Bayes factors; `None` if none is finite. `get_variant` takes an
    /// index into them. `log_p`, `window` and `fails_ld_qc` are left unknown.
    pub fn new(
        gwas: &str,
        log_factors: &[f64],
        get_variant: impl Fn(usize) -> (Variant, VariantEffect),
    ) -> Option<Self> {
        let finite = || (0..log_factors.len()).filter(|&j| log_factors[j].is_finite());
        let max_log = finite().map(|j| log_factors[j]).reduce(f64::max)?;
        let log_total = log_sum_exp(finite().map(|j| log_factors[j]));
        let min_log =
            (log_total + MIN_CANDIDATE_ALPHA.ln()).min(MIN_TAG_FRACTION * max_log).min(max_log);
        let mut indices = Vec::from_iter(finite().filter(|&j| log_factors[j] >= min_log));
        indices.sort_by(|&a, &b| log_factors[b].total_cmp(&log_factors[a]));
        indices.truncate(MAX_CANDIDATES);
        let candidates = Vec::from_iter(indices.into_iter().map(|j| {
            let (variant, effect) = get_variant(j);
            SignalCandidate { variant, log_alpha: log_factors[j] - log_total, effect }
        }));
        let mut coverage = 0.0;
        let set = candidates.iter().take_while(|candidate| {
            let is_member = coverage < SET_COVERAGE;
            coverage += candidate.log_alpha.exp();
            is_member
        });
        Some(Self {
            gwas: gwas.into(),
            set_size: set.count(),
            candidates,
            log_total,
            log_p: f64::NAN,
            window: None,
            fails_ld_qc: None,
        })
    }

    /// Its most probable variant.
    pub fn lead(&self) -> &Variant {
        &self.candidates[0].variant
    }

    /// The members of its credible set, the most probable first.
    pub fn iter_members(&self) -> impl Iterator<Item = &Variant> + Clone {
        self.candidates.iter().take(self.set_size).map(|candidate| &candidate.variant)
    }

    /// Each candidate's index in `variants`, which are sorted by position.
    pub fn locate(&self, variants: &[Variant]) -> Vec<Option<usize>> {
        locate_variants(self.candidates.iter().map(|candidate| &candidate.variant), variants)
    }

    /// The probability that its causal variant is outside the range from `first` to `last`, which
    /// is 0 where positions are unknown.
    pub(crate) fn compute_outside_mass(&self, first: &Variant, last: &Variant) -> f64 {
        let outside = self.candidates.iter().filter(|c| is_outside(&c.variant, first, last));
        outside.map(|candidate| candidate.log_alpha.exp()).sum()
    }
}

pub(crate) fn is_outside(variant: &Variant, first: &Variant, last: &Variant) -> bool {
    let site = (&variant.chrom, variant.pos);
    variant.has_position()
        && last.has_position()
        && (site < (&first.chrom, first.pos) || site > (&last.chrom, last.pos))
}

/// The index of each of `queries` in `variants`, which are sorted by position. The two lists have
/// already been aligned with the same files, so this establishes identity only, and no sign.
pub fn locate_variants<'a>(
    queries: impl Iterator<Item = &'a Variant>,
    variants: &[Variant],
) -> Vec<Option<usize>> {
    let by_id = LazyCell::new(|| FxHashMap::from_iter(variants.iter().map(|v| &v.id).zip(0..)));
    let has_positions = variants.first().is_some_and(Variant::has_position);
    let locate = |query: &Variant| {
        let site = (&query.chrom, query.pos);
        let start = variants.partition_point(|variant| (&variant.chrom, variant.pos) < site);
        let at_site = variants[start..].iter().take_while(|v| (&v.chrom, v.pos) == site);
        let ranks = || at_site.clone().map(|variant| rank_allele_match(query, variant));
        if query.has_position() && ranks().any(|rank| rank > 0) {
            argmax(ranks()).map(|offset| start + offset)
        } else if query.id.is_empty() || query.has_position() && has_positions {
            None
        } else {
            by_id.get(&query.id).copied()
        }
    };
    queries.map(locate).collect()
}

/// For two variants at one position: 0 if they differ, and otherwise more for a closer match.
fn rank_allele_match(a: &Variant, b: &Variant) -> u8 {
    let complement = |allele: &Text| match allele.as_str() {
        "A" => "T",
        "C" => "G",
        "G" => "C",
        "T" => "A",
        _ => "",
    };
    let alleles = [b.reference.as_str(), b.alt.as_str()];
    let is_indel_code = |allele: &Text| ["I", "D"].contains(&allele.as_str());
    if [a.reference.as_str(), a.alt.as_str()] == alleles {
        3
    } else if [a.alt.as_str(), a.reference.as_str()] == alleles {
        2
    } else {
        u8::from(
            !a.has_alleles()
                || !b.has_alleles()
                || [&a.reference, &a.alt]
                    .iter()
                    .all(|allele| alleles.contains(&complement(allele)))
                || is_indel_code(&a.alt) && b.reference.len() != b.alt.len(),
        )
    }
}

/// The evidence on which a probability of sharing rests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SharingMethod {
    /// The joint model of all studies.
    Joint,
    /// The QTL's approximate Bayes factors, for one causal variant.
    Abf,
    /// The Bayes factors of each of the QTL's signals.
    Susie,
    /// The PIPs of each of the QTL's credible sets.
    Pip,
}

impl SharingMethod {
    /// The value in `signals.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Joint => "joint",
            Self::Abf => "abf",
            Self::Susie => "susie",
            Self::Pip => "pip",
        }
    }
}

/// Where the two effects of a [`SignalSharing`] come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EffectSource {
    /// Each is the study's marginal effect at the variant, or is unknown.
    Observed,
    /// The QTL study lacks the variant, and its effect is that of this proxy.
    QtlProxy(Text),
    /// The GWAS lacks the variant, and its effect is that of this proxy.
    GwasProxy(Text),
    /// Another signal reverses a marginal effect, so both are those of the joint model.
    Conditional,
}

impl EffectSource {
    /// The value in `signals.tsv`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Observed => "observed",
            Self::QtlProxy(_) => "qtl proxy",
            Self::GwasProxy(_) => "gwas proxy",
            Self::Conditional => "conditional",
        }
    }

    /// The proxy's label.
    pub fn get_proxy(&self) -> Option<&Text> {
        match self {
            Self::QtlProxy(proxy) | Self::GwasProxy(proxy) => Some(proxy),
            Self::Observed | Self::Conditional => None,
        }
    }
}

/// The evidence that one phenotype in one study shares a GWAS signal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalSharing {
    /// The probability that it does; NaN if the study has no variant that tags the signal.
    pub probability: f64,
    /// What that rests on.
    pub method: SharingMethod,
    /// The most probable shared variant; the signal's lead if there is none.
    pub variant: Variant,
    /// Its rsID.
    pub rsid: Option<Text>,
    /// Its probability of being the causal variant, given that the signal is shared.
    pub variant_probability: f64,
    /// The effect of its ALT allele on the phenotype.
    pub qtl_effect: VariantEffect,
    /// The effect of its ALT allele on the trait.
    pub gwas_effect: VariantEffect,
    /// Where the effects come from.
    pub source: EffectSource,
}

impl SignalSharing {
    /// The evidence of a study that has no candidate for a shared variant.
    pub fn without_variant(signal: &GwasSignal, probability: f64, method: SharingMethod) -> Self {
        let SignalCandidate { variant, effect, .. } = &signal.candidates[0];
        Self {
            probability,
            method,
            variant: variant.clone(),
            rsid: find_rsid([variant]),
            variant_probability: f64::NAN,
            qtl_effect: VariantEffect::UNKNOWN,
            gwas_effect: *effect,
            source: EffectSource::Observed,
        }
    }

    /// Whether higher expression goes with a higher trait; `None` if a sign is unknown.
    pub fn is_concordant(&self) -> Option<bool> {
        Some(self.qtl_effect.get_sign()? == self.gwas_effect.get_sign()?)
    }
}

/// The first ID of `variants` that is an rsID.
pub fn find_rsid<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Option<Text> {
    variants.into_iter().map(|variant| &variant.id).find(|id| id.starts_with("rs")).cloned()
}
