//! The E-step: for each hyperparameter, the expected number of events and their exposure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::statistics::LocusDraws;
use crate::Kind;
use crate::prior::hyperparameters::{
    BAND_COUNT, BREADTH_COUNT, Hyperparameters, MAX_SPECIFIC_STUDIES, RANGE_COUNT,
    SPLIT_RULE_COUNT, UNLINKED_RULE_COUNT,
};
use crate::prior::pattern::Pattern;
use crate::prior::{LocusPrior, Proximity, dot};

/// Signal types with a smaller expected count are skipped.
const MIN_COUNT: f64 = 1e-4;

/// The sufficient statistics of a Poisson rate or of a proportion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Events {
    pub(super) count: f64,
    pub(super) exposure: f64,
}

impl Events {
    pub(super) fn with_exposure(self, exposure: f64) -> Self {
        Self { exposure, ..self }
    }

    /// The posterior mean of the rate, under a prior with this mean that counts as this exposure.
    pub(super) fn estimate_rate(self, prior_mean: f64, prior_exposure: f64) -> f64 {
        (self.count + prior_mean * prior_exposure) / (self.exposure + prior_exposure)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ProfileCounts {
    pub(super) signals: Events,
    /// By study ID.
    pub(super) activity: BTreeMap<usize, Events>,
}

impl ProfileCounts {
    /// The χ² of the hypothesis that every study has the same probability of activity.
    pub(super) fn compute_heterogeneity(&self) -> f64 {
        let sum = |get: fn(&Events) -> f64| self.activity.values().map(get).sum::<f64>();
        let mean = (sum(|events| events.count) + 0.5) / (sum(|events| events.exposure) + 1.0);
        let squares = self
            .activity
            .values()
            .map(|e| (e.count - mean * e.exposure).powi(2) / (e.exposure + 1.0));
        squares.sum::<f64>() / (mean * (1.0 - mean))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct KindCounts {
    pub(super) specific: Events,
    pub(super) shared: [Events; BREADTH_COUNT],
    pub(super) profiles: Vec<ProfileCounts>,
    pub(super) unlinked: [Events; UNLINKED_RULE_COUNT],
    pub(super) split: [[Events; BAND_COUNT]; SPLIT_RULE_COUNT],
    pub(super) concordant: Events,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub(super) kinds: [KindCounts; 2],
    pub(super) colocalized: [Events; BREADTH_COUNT],
    pub(super) linked: [Events; BAND_COUNT],
    pub(super) nearby: [Events; RANGE_COUNT],
}

/// Divides `count` among `events` in proportion to `weights`, of which `total` is the sum or more.
fn distribute(events: &mut [Events], weights: impl Iterator<Item = f64>, count: f64, total: f64) {
    for (events, weight) in events.iter_mut().zip(weights) {
        events.count += count * (weight / total.max(f64::MIN_POSITIVE));
    }
}

fn add_exposure(events: &mut [Events], exposures: impl IntoIterator<Item = f64>) {
    for (events, exposure) in events.iter_mut().zip(exposures) {
        events.exposure += exposure;
    }
}

fn multiply<'a>(a: &'a [f64], b: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    a.iter().zip(b).map(|(a, b)| a * b)
}

impl Counts {
    /// Adds the counts of specific, shared and colocalized signals of `other`.
    pub(super) fn add_root_counts(&mut self, other: &Self) {
        let kinds = self.kinds.iter_mut().zip(&other.kinds);
        let pairs = kinds.flat_map(|(a, b)| {
            a.shared.iter_mut().zip(&b.shared).chain([(&mut a.specific, &b.specific)])
        });
        for (events, other) in pairs.chain(self.colocalized.iter_mut().zip(&other.colocalized)) {
            events.count += other.count;
            events.exposure += other.exposure;
        }
    }

    pub(super) fn add_locus(&mut self, locus: &LocusDraws, hyperparameters: &Hyperparameters) {
        let prior = LocusPrior::new(hyperparameters, &locus.design, locus.variant_counts);
        for kind in Kind::ALL {
            let profile_count = hyperparameters.get_kind(kind).profiles.len();
            self.kinds[kind as usize].profiles.resize_with(profile_count, Default::default);
        }
        // Each pattern's expected number of signals, and of those whose pattern is drawn as a root's.
        let mut pattern_counts = vec![[0.0; 2]; locus.patterns.len()];
        let mut exposures = [1.0; 2];
        let signals = locus.signal_types.iter().zip(locus.compute_expected_counts(&prior));
        for (signal, count) in signals.filter(|(_, count)| *count > MIN_COUNT) {
            let pattern = &locus.patterns[signal.pattern as usize];
            let independent = if let Some((parent, proximity)) = locus.get_parent(signal) {
                // A child with independent activity informs the shares of the rates, not their total.
                let [linked, nearby] = self.add_child(&prior, pattern, parent, proximity, count);
                let kind = pattern.get_primary_kind() as usize;
                exposures[kind] += linked / prior.total_rates[kind];
                exposures = exposures
                    .map(|exposure| exposure + nearby / prior.total_rates.iter().sum::<f64>());
                linked + nearby
            } else {
                self.add_root(&prior, pattern, count);
                count
            };
            let [all, as_root] = &mut pattern_counts[signal.pattern as usize];
            (*all, *as_root) = (*all + count, *as_root + independent);
        }
        let mut profile_counts = Kind::ALL.map(|kind| {
            vec![(0.0, vec![0.0; locus.design.ids.len()]); self.kinds[kind as usize].profiles.len()]
        });
        for (pattern, [all, as_root]) in
            locus.patterns.iter().zip(pattern_counts).filter(|(_, [all, _])| *all > 0.0)
        {
            self.add_signs(&prior, pattern, all);
            self.add_colocalization(&prior, pattern, as_root);
            self.add_classes(
                &prior,
                pattern,
                as_root,
                &mut profile_counts[pattern.get_primary_kind() as usize],
            );
        }
        for kind in Kind::ALL {
            self.add_kind_exposure(
                &prior,
                kind,
                exposures[kind as usize],
                &profile_counts[kind as usize],
            );
        }
        if prior.iter_kinds().count() == 2 {
            add_exposure(&mut self.colocalized, [exposures[Kind::Qtl as usize]; BREADTH_COUNT]);
        }
    }

    /// Adds the exposure of `count` roots to children.
    fn add_root(&mut self, prior: &LocusPrior<'_>, pattern: &Pattern, count: f64) {
        let kind = pattern.get_primary_kind();
        let exposures = prior.compute_rule_exposures(kind, pattern.count(kind)).map(|e| e * count);
        let counts = &mut self.kinds[kind as usize];
        add_exposure(&mut counts.unlinked, exposures);
        for (events, exposure) in counts.split.iter_mut().zip(&exposures[UNLINKED_RULE_COUNT..]) {
            add_exposure(events, prior.band_masses.map(|mass| mass * exposure));
        }
        add_exposure(&mut self.nearby, prior.range_masses.map(|mass| mass * count));
        add_exposure(&mut self.linked, prior.band_masses.map(|mass| mass * count));
    }

    /// Divides `count` children among the rules, and returns the linked and the nearby ones that
    /// have independent activity.
    fn add_child(
        &mut self,
        prior: &LocusPrior<'_>,
        child: &Pattern,
        parent: &Pattern,
        proximity: Proximity,
        count: f64,
    ) -> [f64; 2] {
        let (kind, rate) = (parent.get_primary_kind(), prior.compute_rate(child));
        let (hyperparameters, counts) =
            (prior.hyperparameters.get_kind(kind), &mut self.kinds[kind as usize]);
        let weights = prior.compute_child_weights(child, rate, parent);
        let (total, mut nearby) = (weights.get(proximity, 1.0), 0.0);
        if let Some(range) = proximity.range {
            nearby = count * (weights.nearby[range] / total);
            self.nearby[range].count += nearby;
        }
        let probabilities = prior.compute_rule_probabilities(child, parent);
        let weights = multiply(&probabilities, &hyperparameters.unlinked_rates);
        distribute(&mut counts.unlinked, weights, count * prior.uniform_density, total);
        let Some(band) = proximity.band else { return [0.0, nearby] };
        let scale = count * prior.band_densities[band];
        for (rule, probability) in probabilities[UNLINKED_RULE_COUNT..].iter().enumerate() {
            counts.split[rule][band].count +=
                scale * (probability * hyperparameters.split_rates[rule][band] / total);
        }
        let linked_rate =
            f64::from(child.get_primary_kind() == kind) * prior.hyperparameters.linked_rates[band];
        let independent = scale * (rate / total) * linked_rate / prior.total_rates[kind as usize];
        self.linked[band].count += independent;
        [independent, nearby]
    }

    fn add_signs(&mut self, prior: &LocusPrior<'_>, pattern: &Pattern, count: f64) {
        for kind in Kind::ALL.into_iter().filter(|&kind| pattern.count(kind) > 1) {
            let [independent, concordant] =
                prior.get_kind(kind).compute_sign_terms(pattern.count_signs(kind));
            let events = &mut self.kinds[kind as usize].concordant;
            events.count += count * (concordant / (independent + concordant));
            events.exposure += count;
        }
    }

    fn add_colocalization(&mut self, prior: &LocusPrior<'_>, pattern: &Pattern, count: f64) {
        if pattern.count(Kind::Qtl) > 0 {
            let probabilities =
                &prior.get_kind(Kind::Gwas).breadth_probabilities[pattern.count(Kind::Gwas)];
            let rates = &prior.hyperparameters.colocalized_rates;
            distribute(
                &mut self.colocalized,
                multiply(probabilities, rates),
                count,
                dot(probabilities, rates),
            );
        }
    }

    /// Divides `count` signals among the classes of their kind, unless they are in both kinds.
    /// `profile_counts` receives
    /// each profile's number of signals, and of effects in each study.
    fn add_classes(
        &mut self,
        prior: &LocusPrior<'_>,
        pattern: &Pattern,
        count: f64,
        profile_counts: &mut [(f64, Vec<f64>)],
    ) {
        let kind = pattern.get_primary_kind();
        if pattern.count(kind) < pattern.len() {
            return;
        }
        let (kind_prior, counts) = (prior.get_kind(kind), &mut self.kinds[kind as usize]);
        let total = kind_prior.compute_rate(pattern).max(f64::MIN_POSITIVE);
        if pattern.count(kind) == 1 {
            counts.specific.count += count * (kind_prior.specific_rate / total);
        }
        if kind_prior.study_count < 2 {
            return;
        }
        let rates = &prior.hyperparameters.get_kind(kind).shared_rates;
        distribute(
            &mut counts.shared,
            multiply(&kind_prior.breadth_probabilities[pattern.count(kind)], rates),
            count,
            total,
        );
        for ((signal_count, effect_counts), rate) in
            profile_counts.iter_mut().zip(kind_prior.iter_profile_rates(pattern))
        {
            *signal_count += count * (rate / total);
            for study in pattern.iter_active() {
                effect_counts[study] += count * (rate / total);
            }
        }
    }

    fn add_kind_exposure(
        &mut self,
        prior: &LocusPrior<'_>,
        kind: Kind,
        exposure: f64,
        profile_counts: &[(f64, Vec<f64>)],
    ) {
        let (study_count, counts) =
            (prior.get_kind(kind).study_count, &mut self.kinds[kind as usize]);
        counts.specific.exposure += exposure * study_count.min(MAX_SPECIFIC_STUDIES) as f64;
        if study_count < 2 {
            return;
        }
        add_exposure(&mut counts.shared, [exposure; BREADTH_COUNT]);
        for (profile, (signal_count, effect_counts)) in
            counts.profiles.iter_mut().zip(profile_counts)
        {
            profile.signals.count += signal_count;
            profile.signals.exposure += exposure;
            for study in prior.design.iter_studies(kind) {
                let events = profile.activity.entry(prior.design.ids[study]).or_default();
                events.count += effect_counts[study];
                events.exposure += signal_count;
            }
        }
    }
}
