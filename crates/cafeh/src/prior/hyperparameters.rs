//! The hyperparameters of the default model.

use std::collections::BTreeMap;

use locuskit_kernels::ParameterError;
use serde::{Deserialize, Serialize};

use super::effects::MAGNITUDE_COUNT;
use crate::Kind;

/// Beyond this number of studies of a kind, the expected number of specific signals stops growing.
pub const MAX_SPECIFIC_STUDIES: usize = 16;

/// The factor of `specific_rate` for each of `study_count` studies.
pub(crate) fn compute_specific_share(study_count: usize) -> f64 {
    (MAX_SPECIFIC_STUDIES as f64 / study_count as f64).min(1.0)
}

/// The number of [`BREADTHS`].
pub const BREADTH_COUNT: usize = 5;
/// The probabilities with which a shared signal is active in each study of a kind.
pub const BREADTHS: [f64; BREADTH_COUNT] = [0.05, 0.2, 0.5, 0.8, 0.98];

/// The number of [`LD_BANDS`].
pub const BAND_COUNT: usize = 5;
/// The lower r² limit of each band of LD between a signal and its parent.
pub const LD_BANDS: [f32; BAND_COUNT] = [0.1, 0.3, 0.6, 0.9, 0.98];

/// The number of [`DISTANCE_RANGES`].
pub const RANGE_COUNT: usize = 3;
/// The upper limit of each range of distance between a signal and its parent, in variants.
pub const DISTANCE_RANGES: [usize; RANGE_COUNT] = [16, 64, 256];

/// How a child signal's activity depends on its parent's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActivityRule {
    /// The probability of being active in a study where the parent is active.
    pub if_active: f64,
    /// The probability of being active in a study where the parent is inactive.
    pub if_inactive: f64,
}

/// The number of [`UNLINKED_RULES`].
pub const UNLINKED_RULE_COUNT: usize = 3;
/// The rules of children anywhere in the locus: similar, identical and complementary activity.
pub const UNLINKED_RULES: [ActivityRule; UNLINKED_RULE_COUNT] = [
    ActivityRule { if_active: 0.8, if_inactive: 0.05 },
    ActivityRule { if_active: 0.99, if_inactive: 0.005 },
    ActivityRule { if_active: 0.005, if_inactive: 0.98 },
];

/// The number of [`SPLIT_RULES`].
pub const SPLIT_RULE_COUNT: usize = 2;
/// The rules of children in LD with their parent, which take half or all of the other studies.
pub const SPLIT_RULES: [ActivityRule; SPLIT_RULE_COUNT] = [
    ActivityRule { if_active: 0.005, if_inactive: 0.5 },
    ActivityRule { if_active: 0.005, if_inactive: 0.98 },
];

/// A recurring pattern of activity, such as that of a group of similar tissues.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActivityProfile {
    /// The expected number of such signals at a locus.
    pub rate: f64,
    /// The probability of activity in each study, by [ID](crate::Studies::ids). A study that is
    /// not listed has the mean of the others.
    #[serde(with = "map_entries")]
    pub activity: BTreeMap<usize, f64>,
}

/// The hyperparameters of one [`Kind`] of study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindHyperparameters {
    /// The expected number of signals that are specific to one study, for each study. With more than
    /// [`MAX_SPECIFIC_STUDIES`] studies, that many times this rate is divided among them.
    pub specific_rate: f64,
    /// The expected number of shared signals at a locus, for each of the [`BREADTHS`].
    pub shared_rates: [f64; BREADTH_COUNT],
    /// Further classes of shared signal, with a probability of activity for each study.
    pub profiles: Vec<ActivityProfile>,
    /// A signal's expected number of children under each of the [`UNLINKED_RULES`].
    pub unlinked_rates: [f64; UNLINKED_RULE_COUNT],
    /// A signal's expected number of children under each of the [`SPLIT_RULES`], in each of the
    /// [`LD_BANDS`].
    pub split_rates: [[f64; BAND_COUNT]; SPLIT_RULE_COUNT],
    /// The probability that a signal's effects have concordant signs, not independent ones.
    pub concordance: f64,
    /// The weight of each of the [`MAGNITUDES`](crate::hyperparameters::MAGNITUDES).
    pub effect_weights: [f64; MAGNITUDE_COUNT],
}

/// Every hyperparameter of the default model. `docs/cafeh-model.md` defines them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hyperparameters {
    /// Those of QTL studies.
    pub qtl: KindHyperparameters,
    /// Those of GWAS.
    pub gwas: KindHyperparameters,
    /// The expected number of signals at a locus that a QTL study and a GWAS share, for each of
    /// the [`BREADTHS`] among the GWAS.
    pub colocalized_rates: [f64; BREADTH_COUNT],
    /// A signal's expected number of children of its own kind with independent activity, in each
    /// of the [`LD_BANDS`].
    pub linked_rates: [f64; BAND_COUNT],
    /// A signal's expected number of children of either kind with independent activity, in each of
    /// the [`DISTANCE_RANGES`].
    pub nearby_rates: [f64; RANGE_COUNT],
    /// Effect weights that replace those of a study's kind, by [ID](crate::Studies::ids).
    #[serde(with = "map_entries")]
    pub study_effect_weights: BTreeMap<usize, [f64; MAGNITUDE_COUNT]>,
}

impl Default for Hyperparameters {
    fn default() -> Self {
        let spread = |total: f64| [0.35, 0.3, 0.23, 0.07, 0.05].map(|weight| weight * total);
        let qtl = KindHyperparameters {
            specific_rate: 0.15,
            shared_rates: spread(0.5),
            profiles: Vec::new(),
            unlinked_rates: [0.1, 0.1, 0.1],
            split_rates: [[0.02, 0.03, 0.03, 0.005, 0.001]; SPLIT_RULE_COUNT],
            concordance: 0.5,
            effect_weights: [0.03, 0.22, 0.36, 0.24, 0.1, 0.04, 0.008, 0.002],
        };
        let gwas = KindHyperparameters {
            specific_rate: 0.3,
            shared_rates: spread(0.2),
            concordance: 0.3,
            ..qtl.clone()
        };
        Self {
            qtl,
            gwas,
            colocalized_rates: spread(0.04),
            linked_rates: [0.05, 0.05, 0.03, 0.01, 0.005],
            nearby_rates: [0.03; RANGE_COUNT],
            study_effect_weights: BTreeMap::new(),
        }
    }
}

impl Hyperparameters {
    /// The hyperparameters of one kind of study.
    pub fn get_kind(&self, kind: Kind) -> &KindHyperparameters {
        match kind {
            Kind::Qtl => &self.qtl,
            Kind::Gwas => &self.gwas,
        }
    }

    pub(crate) fn get_kind_mut(&mut self, kind: Kind) -> &mut KindHyperparameters {
        match kind {
            Kind::Qtl => &mut self.qtl,
            Kind::Gwas => &mut self.gwas,
        }
    }

    /// The effect weights of the study with this kind and ID.
    pub fn get_effect_weights(&self, kind: Kind, id: usize) -> &[f64; MAGNITUDE_COUNT] {
        self.study_effect_weights.get(&id).unwrap_or(&self.get_kind(kind).effect_weights)
    }

    /// The expected numbers of signals at a locus with these numbers of studies.
    pub fn compute_rates(&self, qtl_count: usize, gwas_count: usize) -> Rates {
        let compute_totals = |kind: &KindHyperparameters, count: usize| {
            let shared = if count > 1 { kind.sum_shared_rates() } else { 0.0 };
            let per_signal: f64 = kind.split_rates.as_flattened().iter().sum();
            let signal_count = shared + kind.specific_rate * count.min(MAX_SPECIFIC_STUDIES) as f64;
            (shared, if count > 1 { signal_count * per_signal } else { 0.0 })
        };
        let (among_qtl, qtl_splits) = compute_totals(&self.qtl, qtl_count);
        let (among_gwas, gwas_splits) = compute_totals(&self.gwas, gwas_count);
        let has_both_kinds = qtl_count > 0 && gwas_count > 0;
        Rates {
            qtl_own: self.qtl.specific_rate * compute_specific_share(qtl_count),
            gwas_own: self.gwas.specific_rate * compute_specific_share(gwas_count),
            among_qtl,
            among_gwas,
            across_kinds: if has_both_kinds { self.colocalized_rates.iter().sum() } else { 0.0 },
            qtl_splits,
            gwas_splits,
        }
    }

    /// These hyperparameters with many more clustered and broadly shared signals.
    pub(crate) fn with_more_sharing(&self) -> Self {
        let mut wide = self.clone();
        for rate in wide.qtl.shared_rates.iter_mut().chain(&mut wide.gwas.shared_rates) {
            *rate = rate.max(0.15);
        }
        let splits = wide.qtl.split_rates.iter_mut().chain(&mut wide.gwas.split_rates);
        for rate in splits.flatten() {
            *rate = rate.max(0.1);
        }
        wide.nearby_rates = wide.nearby_rates.map(|rate| rate.max(0.4));
        wide
    }

    pub(crate) fn check(&self) -> Result<(), ParameterError> {
        let kinds = [&self.qtl, &self.gwas];
        let profiles = || kinds.iter().flat_map(|kind| &kind.profiles);
        let rates = kinds.iter().flat_map(|kind| {
            kind.shared_rates
                .iter()
                .chain(&kind.unlinked_rates)
                .chain(kind.split_rates.as_flattened())
        });
        let rates = rates
            .chain(&self.colocalized_rates)
            .chain(&self.linked_rates)
            .chain(&self.nearby_rates);
        for &rate in rates.chain(profiles().map(|profile| &profile.rate)) {
            ParameterError::check("a rate", rate, "from 0 to 100", (0.0..=100.0).contains(&rate))?;
        }
        for rate in kinds.map(|kind| kind.specific_rate) {
            let is_valid = rate > 0.0 && rate <= 100.0;
            ParameterError::check("specific_rate", rate, "above 0 and at most 100", is_valid)?;
        }
        let activities = profiles().flat_map(|profile| profile.activity.values());
        for &value in activities.chain(kinds.map(|kind| &kind.concordance)) {
            let is_valid = (0.0..=1.0).contains(&value);
            ParameterError::check("a probability", value, "from 0 to 1", is_valid)?;
        }
        let weights = kinds.map(|kind| &kind.effect_weights).into_iter();
        for weights in weights.chain(self.study_effect_weights.values()) {
            let total: f64 = weights.iter().sum();
            let is_valid = total > 0.0 && total.is_finite() && weights.iter().all(|&w| w >= 0.0);
            let requirement = "above 0, with no negative weight";
            ParameterError::check("the sum of effect weights", total, requirement, is_valid)?;
        }
        Ok(())
    }
}

impl KindHyperparameters {
    pub(crate) fn sum_shared_rates(&self) -> f64 {
        self.shared_rates.iter().chain(self.profiles.iter().map(|profile| &profile.rate)).sum()
    }
}

/// The expected numbers of signals at one locus. Children are counted only in the splits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rates {
    /// Signals that are specific to one QTL study.
    pub qtl_own: f64,
    /// Signals that are specific to one GWAS.
    pub gwas_own: f64,
    /// Signals that the QTL studies may share.
    pub among_qtl: f64,
    /// Signals that the GWAS may share.
    pub among_gwas: f64,
    /// Signals that a QTL study and a GWAS share.
    pub across_kinds: f64,
    /// Pairs of linked variants that divide the QTL studies between them.
    pub qtl_splits: f64,
    /// Pairs of linked variants that divide the GWAS between them.
    pub gwas_splits: f64,
}

/// Stores a map as a list of entries, because JSON would turn its keys into text.
mod map_entries {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(
        map: &BTreeMap<usize, impl Serialize>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<usize, T>, D::Error> {
        Vec::<(usize, T)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
