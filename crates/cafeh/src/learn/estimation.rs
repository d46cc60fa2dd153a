//! Empirical Bayes estimates of the hyperparameters, by EM over each locus's draws.
//!
//! Each rate has a gamma hyperprior whose mean is its default value.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};

use super::counts::{Counts, Events, KindCounts};
use super::statistics::{EFFECT_DRAW_COUNT, LocusDraws};
use crate::Kind;
use crate::prior::effects::MAGNITUDE_COUNT;
use crate::prior::hyperparameters::{
    ActivityProfile, BAND_COUNT, Hyperparameters, KindHyperparameters,
};

/// The number of loci that the default rate of a root signal counts as.
const PRIOR_LOCI: f64 = 5.0;
/// The same for signals that a QTL study and a GWAS share, in a large project.
const COLOCALIZED_PRIOR_LOCI: f64 = 20.0;
/// A few genes are usually chosen for lying near a GWAS signal, so they must not set that rate. With
/// this number of loci its default counts twice as much, and with fewer still more.
const SELECTED_LOCUS_COUNT: f64 = 40.0;
/// The number of signals that the default of any other hyperparameter counts as.
const PRIOR_SIGNALS: f64 = 10.0;
/// The same for the rates of children in the two highest bands of LD.
const HIGH_LD_PRIOR_SIGNALS: f64 = 30.0;
const ITERATION_COUNT: usize = 40;
const MIXTURE_ITERATION_COUNT: usize = 8;
/// Profiles need this many loci, and twice as many studies of one kind as there are profiles.
const MIN_PROFILE_LOCI: usize = 30;
const MAX_PROFILE_COUNT: usize = 6;
/// From this iteration, a profile is dropped unless its χ² of heterogeneity is this much for each
/// study. Chance gives 1, and several times that once EM has fitted the profile to the same draws.
const PRUNING_ITERATION: usize = 15;
const MIN_PROFILE_HETEROGENEITY: f64 = 10.0;

/// Random profiles for EM to start from.
fn create_profiles(loci: &[&LocusDraws], kind: Kind) -> Vec<ActivityProfile> {
    let designs = loci.iter().map(|locus| &locus.design);
    let ids =
        BTreeSet::from_iter(designs.flat_map(|d| d.iter_studies(kind).map(|study| d.ids[study])));
    let count = if loci.len() < MIN_PROFILE_LOCI || ids.len() < 4 { 0 } else { ids.len() / 2 };
    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(0);
    let create_profile = |_| {
        let activity = ids.iter().map(|&id| (id, rng.random_range(0.25..0.75))).collect();
        ActivityProfile { rate: 0.05, activity }
    };
    (0..count.min(MAX_PROFILE_COUNT)).map(create_profile).collect()
}

fn estimate_rates<const N: usize>(
    events: &[Events; N],
    defaults: &[f64; N],
    prior_exposure: f64,
) -> [f64; N] {
    std::array::from_fn(|index| events[index].estimate_rate(defaults[index], prior_exposure))
}

/// Two variants in near-perfect LD look like one, so the data say little about the highest bands.
/// The prior mean of those follows the estimate for the band below.
fn estimate_band_rates(
    events: &[Events; BAND_COUNT],
    defaults: &[f64; BAND_COUNT],
) -> [f64; BAND_COUNT] {
    let mut rates = estimate_rates(events, defaults, PRIOR_SIGNALS);
    for band in BAND_COUNT - 2..BAND_COUNT {
        let prior_mean = rates[band - 1] * defaults[band] / defaults[band - 1];
        rates[band] = events[band].estimate_rate(prior_mean, HIGH_LD_PRIOR_SIGNALS);
    }
    rates
}

fn estimate_kind(
    counts: &KindCounts,
    default: &KindHyperparameters,
    is_pruned: bool,
) -> KindHyperparameters {
    let profiles = counts.profiles.iter().filter(|profile| {
        !is_pruned
            || profile.compute_heterogeneity()
                > MIN_PROFILE_HETEROGENEITY * profile.activity.len() as f64
    });
    let profiles = profiles.map(|profile| ActivityProfile {
        rate: profile.signals.estimate_rate(0.0, PRIOR_LOCI),
        activity: profile
            .activity
            .iter()
            .map(|(&id, events)| (id, events.estimate_rate(0.5, 1.0)))
            .collect(),
    });
    KindHyperparameters {
        specific_rate: counts.specific.estimate_rate(default.specific_rate, PRIOR_LOCI),
        shared_rates: estimate_rates(&counts.shared, &default.shared_rates, PRIOR_LOCI),
        profiles: profiles.collect(),
        unlinked_rates: estimate_rates(&counts.unlinked, &default.unlinked_rates, PRIOR_SIGNALS),
        split_rates: std::array::from_fn(|rule| {
            estimate_band_rates(&counts.split[rule], &default.split_rates[rule])
        }),
        concordance: counts.concordant.estimate_rate(default.concordance, PRIOR_SIGNALS),
        effect_weights: default.effect_weights,
    }
}

/// Sets each kind's effect weights from all of its studies, and each study's from its own effects.
fn estimate_effect_weights(
    loci: &[&LocusDraws],
    kind: Kind,
    hyperparameters: &mut Hyperparameters,
) {
    let mut by_study: BTreeMap<usize, Vec<&[f32; MAGNITUDE_COUNT]>> = BTreeMap::new();
    for locus in loci {
        let effects =
            locus.effects.iter().filter(|e| locus.design.kinds[usize::from(e.study)] == kind);
        for effect in effects {
            by_study
                .entry(locus.design.ids[usize::from(effect.study)])
                .or_default()
                .push(&effect.likelihoods);
        }
    }
    let all = Vec::from_iter(by_study.values().flatten().copied());
    let weights = estimate_mixture(&all, &hyperparameters.get_kind(kind).effect_weights);
    hyperparameters.get_kind_mut(kind).effect_weights = weights;
    let by_study =
        by_study.into_iter().map(|(id, effects)| (id, estimate_mixture(&effects, &weights)));
    hyperparameters.study_effect_weights.extend(by_study);
}

/// The weights of the magnitudes by EM, given each effect's `likelihoods`, under a Dirichlet prior.
fn estimate_mixture(
    likelihoods: &[&[f32; MAGNITUDE_COUNT]],
    prior_mean: &[f64; MAGNITUDE_COUNT],
) -> [f64; MAGNITUDE_COUNT] {
    let (mut weights, share) = (*prior_mean, (EFFECT_DRAW_COUNT as f64).recip());
    for _ in 0..MIXTURE_ITERATION_COUNT {
        let mut events =
            [Events { count: 0.0, exposure: share * likelihoods.len() as f64 }; MAGNITUDE_COUNT];
        for likelihoods in likelihoods {
            let terms: [f64; MAGNITUDE_COUNT] =
                std::array::from_fn(|i| weights[i] * f64::from(likelihoods[i]));
            let scale = share / terms.iter().sum::<f64>().max(1e-100);
            for (events, term) in events.iter_mut().zip(terms) {
                events.count += scale * term;
            }
        }
        weights = estimate_rates(&events, prior_mean, PRIOR_SIGNALS);
    }
    weights
}

/// The hyperparameters that best explain `loci`. `fixed_counts` are those of loci without draws,
/// and `locus_count` counts both.
pub(super) fn estimate_hyperparameters(
    loci: &[&LocusDraws],
    fixed_counts: &Counts,
    locus_count: usize,
) -> Hyperparameters {
    let default = Hyperparameters::default();
    let mut current = default.clone();
    for kind in Kind::ALL {
        current.get_kind_mut(kind).profiles = create_profiles(loci, kind);
    }
    for iteration in 0..ITERATION_COUNT {
        let mut counts = fixed_counts.clone();
        for locus in loci {
            counts.add_locus(locus, &current);
        }
        let [qtl, gwas] = Kind::ALL.map(|kind| {
            estimate_kind(
                &counts.kinds[kind as usize],
                default.get_kind(kind),
                iteration >= PRUNING_ITERATION,
            )
        });
        current = Hyperparameters {
            qtl,
            gwas,
            colocalized_rates: estimate_rates(
                &counts.colocalized,
                &default.colocalized_rates,
                COLOCALIZED_PRIOR_LOCI * (1.0 + SELECTED_LOCUS_COUNT / locus_count as f64),
            ),
            linked_rates: estimate_band_rates(&counts.linked, &default.linked_rates),

            nearby_rates: estimate_rates(&counts.nearby, &default.nearby_rates, PRIOR_SIGNALS),
            study_effect_weights: BTreeMap::new(),
        };
    }
    for kind in Kind::ALL {
        estimate_effect_weights(loci, kind, &mut current);
    }
    current
}
