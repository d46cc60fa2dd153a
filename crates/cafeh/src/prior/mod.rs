//! The prior of the default model, which `docs/cafeh-model.md` states.
//!
//! Root signals are a Poisson process over variants and activity patterns, and each root has a
//! Poisson number of children. The density of a configuration is the product of its signals'
//! weights and sign factors. Every weight is multiplied by 2 to the power of the number of studies.

pub(crate) mod effects;
pub(crate) mod hyperparameters;
pub(crate) mod kind;
pub(crate) mod pattern;

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use self::hyperparameters::{
    BAND_COUNT, DISTANCE_RANGES, Hyperparameters, LD_BANDS, RANGE_COUNT, SPLIT_RULE_COUNT,
    UNLINKED_RULE_COUNT,
};
use self::kind::{KindPrior, RULE_COUNT};
use self::pattern::{ActivityPattern, ActivityPrior, Pattern};
use crate::Kind;
use crate::design::Design;

/// A band of LD with this many variants has half of the children of an infinitely large one.
pub const HALF_SATURATION: f64 = 8.0;
/// The weight of an excluded pattern. It is not 0, so that a chain can leave such a state.
const MIN_RATE: f64 = 1e-200;

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The index of the band of LD that holds the correlation `r`.
pub(crate) fn find_band(r: f32) -> Option<usize> {
    LD_BANDS.iter().filter(|&&limit| r * r >= limit).count().checked_sub(1)
}

/// Where a child's variant is, relative to its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Proximity {
    /// An index into [`LD_BANDS`].
    pub(crate) band: Option<usize>,
    /// An index into [`DISTANCE_RANGES`].
    pub(crate) range: Option<usize>,
}

impl Proximity {
    pub(crate) fn new(r: f32, distance: usize) -> Self {
        Self {
            band: find_band(r),
            range: DISTANCE_RANGES.iter().position(|&limit| distance <= limit),
        }
    }
}

/// The mean number of variants in each range of distance from one of `total` variants.
fn count_variants_by_range(total: usize) -> [f64; RANGE_COUNT] {
    let count_within = |limit: usize| {
        let limit = limit.min(total - 1) as f64;
        2.0 * limit - limit * (limit + 1.0) / total as f64
    };
    let counts = DISTANCE_RANGES.map(count_within);
    std::array::from_fn(|range| {
        counts[range] - range.checked_sub(1).map_or(0.0, |inner| counts[inner])
    })
}

/// The numbers of variants that a signal may be placed on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VariantCounts {
    pub(crate) total: usize,
    /// The mean number in each band of LD with a signal.
    pub(crate) bands: [f64; BAND_COUNT],
}

/// A child's weight for a given variant, before the prior on variants.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ChildWeights {
    /// The weight at every variant.
    pub(crate) unlinked: f64,
    /// The further weight at a variant in each band of LD with the parent.
    pub(crate) linked: [f64; BAND_COUNT],
    /// The further weight at a variant in each range of distance from the parent.
    pub(crate) nearby: [f64; RANGE_COUNT],
}

impl ChildWeights {
    /// The weight at a variant. `local_scale` multiplies the parts that depend on its proximity.
    pub(crate) fn get(&self, Proximity { band, range }: Proximity, local_scale: f64) -> f64 {
        let linked = band.map_or(0.0, |band| self.linked[band]);
        self.unlinked + local_scale * (linked + range.map_or(0.0, |range| self.nearby[range]))
    }
}

/// The prior at one locus.
pub(crate) struct LocusPrior<'a> {
    pub(crate) hyperparameters: &'a Hyperparameters,
    pub(crate) design: &'a Design,
    custom: Option<&'a dyn ActivityPrior>,
    kinds: [KindPrior; 2],
    /// The probability of one variant for a signal that may be anywhere.
    pub(crate) uniform_density: f64,
    /// That of one variant in each band, for a child in that band.
    pub(crate) band_densities: [f64; BAND_COUNT],
    /// Each band's density times its number of variants.
    pub(crate) band_masses: [f64; BAND_COUNT],
    /// The same for the ranges of distance.
    pub(crate) range_densities: [f64; RANGE_COUNT],
    pub(crate) range_masses: [f64; RANGE_COUNT],
    /// By primary kind: the expected number of root signals.
    pub(crate) total_rates: [f64; 2],
    /// The expected number of signals in both kinds, over that in QTL studies alone.
    colocalized_odds: f64,
    /// By number of active GWAS: the factor of a QTL signal's weight.
    gwas_factors: Vec<f64>,
    /// By primary kind and its number of active studies: the probability of no children.
    childless_probabilities: [Vec<f64>; 2],
}

impl<'a> LocusPrior<'a> {
    pub(crate) fn new(
        hyperparameters: &'a Hyperparameters,
        design: &'a Design,
        variant_counts: VariantCounts,
    ) -> Self {
        let kinds = Kind::ALL.map(|k| KindPrior::new(hyperparameters.get_kind(k), design, k));
        let [qtl, gwas] = &kinds;
        let has_both_kinds = qtl.study_count > 0 && gwas.study_count > 0;
        let odds = hyperparameters.colocalized_rates.map(|rate| match has_both_kinds {
            true => rate / qtl.total_rate,
            false => 0.0,
        });
        let mut gwas_factors =
            Vec::from_iter(gwas.breadth_probabilities.iter().map(|shares| dot(shares, &odds)));
        gwas_factors[0] = gwas.scale;
        let colocalized_odds: f64 = odds.iter().sum();
        let band_densities = variant_counts.bands.map(|count| (count + HALF_SATURATION).recip());
        let range_counts = count_variants_by_range(variant_counts.total);
        let range_densities = range_counts.map(|count| (count + HALF_SATURATION).recip());
        let mut prior = Self {
            range_densities,
            range_masses: std::array::from_fn(|i| range_densities[i] * range_counts[i]),
            hyperparameters,
            design,
            custom: None,
            uniform_density: (variant_counts.total as f64).recip(),
            band_densities,
            band_masses: std::array::from_fn(|i| band_densities[i] * variant_counts.bands[i]),
            total_rates: [qtl.total_rate * (1.0 + colocalized_odds), gwas.total_rate],
            colocalized_odds,
            gwas_factors,
            childless_probabilities: Default::default(),
            kinds,
        };
        prior.tabulate_childless_probabilities();
        prior
    }

    /// Replaces the rates of root signals, and removes the children that follow an activity rule.
    pub(crate) fn with_activity_prior(mut self, custom: Option<&'a dyn ActivityPrior>) -> Self {
        self.custom = custom;
        self.tabulate_childless_probabilities();
        self
    }

    fn tabulate_childless_probabilities(&mut self) {
        let linked_count = dot(&self.hyperparameters.linked_rates, &self.band_masses);
        let nearby_count = dot(&self.hyperparameters.nearby_rates, &self.range_masses);
        self.childless_probabilities = Kind::ALL.map(|kind| {
            let hyperparameters = self.hyperparameters.get_kind(kind);
            let split_rates =
                hyperparameters.split_rates.map(|rates| dot(&rates, &self.band_masses));
            let compute_probability = |parent_count| {
                let exposures = self.compute_rule_exposures(kind, parent_count);
                let (unlinked, split) = exposures.split_at(UNLINKED_RULE_COUNT);
                let count =
                    dot(unlinked, &hyperparameters.unlinked_rates) + dot(split, &split_rates);
                (-count - linked_count - nearby_count).exp()
            };
            (0..=self.get_kind(kind).study_count).map(compute_probability).collect()
        });
    }

    /// The kinds that have a study at the locus.
    pub(crate) fn iter_kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(|&kind| self.get_kind(kind).study_count > 0)
    }

    pub(crate) fn get_kind(&self, kind: Kind) -> &KindPrior {
        &self.kinds[kind as usize]
    }

    /// The expected number of children under each rule, for a rate of 1.
    pub(crate) fn compute_rule_exposures(
        &self,
        kind: Kind,
        parent_count: usize,
    ) -> [f64; RULE_COUNT] {
        let factor = 1.0 + f64::from(kind == Kind::Qtl) * self.colocalized_odds;
        let factor = if self.custom.is_some() { 0.0 } else { factor };
        self.get_kind(kind).compute_nonempty_probabilities(parent_count).map(|p| p * factor)
    }

    /// The factor of a weight for the studies that are not of the pattern's primary kind.
    fn get_secondary_factor(&self, pattern: &Pattern) -> f64 {
        match pattern.get_primary_kind() {
            Kind::Qtl => self.gwas_factors[pattern.count(Kind::Gwas)],
            Kind::Gwas => self.get_kind(Kind::Qtl).scale,
        }
    }

    /// The expected number of root signals with `pattern`, which is not empty.
    pub(crate) fn compute_rate(&self, pattern: &Pattern) -> f64 {
        let rate = match self.custom {
            Some(custom) => {
                let scale: f64 = self.kinds.iter().map(|kind| kind.scale).product();
                custom.compute_rate(&ActivityPattern { pattern, design: self.design }) * scale
            }
            None => {
                self.get_kind(pattern.get_primary_kind()).compute_rate(pattern)
                    * self.get_secondary_factor(pattern)
            }
        };
        rate.max(MIN_RATE)
    }

    /// A root's weight for a given variant, before the prior on variants. `rate` is its
    /// [rate](Self::compute_rate).
    pub(crate) fn compute_root_weight(&self, pattern: &Pattern, rate: f64) -> f64 {
        let kind = pattern.get_primary_kind();
        rate * self.uniform_density
            * self.childless_probabilities[kind as usize][pattern.count(kind)]
    }

    /// The probability of the `child` pattern under each rule.
    pub(crate) fn compute_rule_probabilities(
        &self,
        child: &Pattern,
        parent: &Pattern,
    ) -> [f64; RULE_COUNT] {
        let kind = parent.get_primary_kind();
        let prior = self.get_kind(kind);
        if child.get_primary_kind() != kind || prior.study_count < 2 || self.custom.is_some() {
            return [0.0; RULE_COUNT];
        }
        let factor = self.get_secondary_factor(child);
        prior.compute_rule_probabilities(child, parent).map(|probability| probability * factor)
    }

    /// The weights of a `child` whose [rate](Self::compute_rate) as a root is `rate`.
    pub(crate) fn compute_child_weights(
        &self,
        child: &Pattern,
        rate: f64,
        parent: &Pattern,
    ) -> ChildWeights {
        let hyperparameters = self.hyperparameters.get_kind(parent.get_primary_kind());
        let probabilities = self.compute_rule_probabilities(child, parent);
        let (unlinked, split) = probabilities.split_at(UNLINKED_RULE_COUNT);
        let kind = child.get_primary_kind();
        let independent =
            f64::from(kind == parent.get_primary_kind()) * rate / self.total_rates[kind as usize];
        let compute_linked_weight = |band: usize| {
            let split_rates: [f64; SPLIT_RULE_COUNT] = hyperparameters.split_rates.map(|r| r[band]);
            (dot(split, &split_rates) + independent * self.hyperparameters.linked_rates[band])
                * self.band_densities[band]
        };
        let nearby = rate / self.total_rates.iter().sum::<f64>();
        ChildWeights {
            unlinked: (dot(unlinked, &hyperparameters.unlinked_rates) * self.uniform_density)
                .max(MIN_RATE),
            linked: std::array::from_fn(compute_linked_weight),
            nearby: std::array::from_fn(|range| {
                nearby * self.hyperparameters.nearby_rates[range] * self.range_densities[range]
            }),
        }
    }

    /// A signal's weight under a uniform prior on variants. A child has the pattern of its `parent` and
    /// their proximity.
    pub(crate) fn compute_weight(
        &self,
        pattern: &Pattern,
        parent: Option<(&Pattern, Proximity)>,
    ) -> f64 {
        let rate = self.compute_rate(pattern);
        match parent {
            None => self.compute_root_weight(pattern, rate),
            Some((parent, proximity)) => {
                self.compute_child_weights(pattern, rate, parent).get(proximity, 1.0)
            }
        }
    }

    /// The log probability of a signal's signs, less the log of the scale of its weight.
    pub(crate) fn compute_log_sign_probability(&self, pattern: &Pattern) -> f64 {
        let factors =
            Kind::ALL.map(|k| self.get_kind(k).compute_sign_factor(pattern.count_signs(k)));
        (factors[0] * factors[1]).ln() - (pattern.len() + self.design.kinds.len()) as f64 * LN_2
    }
}
