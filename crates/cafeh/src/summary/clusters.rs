//! One study's signals, found from the draws.
//!
//! Signals have no identity from one draw to the next. So each cluster has a lead variant, and in
//! each draw it is matched with at most one active signal in LD with that lead.

use locuskit_numeric::order::argmax;

use crate::likelihood::Likelihood;
use crate::sampler::state::State;

/// A cluster is a signal of its study if it has a match in this share of the draws.
const MIN_ACTIVITY: f64 = 0.5;
/// The smallest |r| between a cluster's lead and its match.
const MIN_CORRELATION: f32 = 0.3;
/// From this |r|, an earlier cluster is matched even if a later one is closer. The strongest
/// signal then keeps its proxies, whatever weaker ones are near it.
const PRIORITY_CORRELATION: f32 = 0.7;
/// A cluster that has such a close match in this share of the draws takes no others, which would
/// only make its credible set impure.
const SUFFICIENT_ACTIVITY: f64 = 0.96;
/// The power of r by which a signal counts towards a variant's being the centre of a cluster.
const CENTRE_POWER: i32 = 16;
/// The number of equal ranges of |r| in which the share of matches is estimated.
const BIN_COUNT: usize = 10;

pub(super) struct Cluster {
    pub(super) study: usize,
    /// A candidate.
    pub(super) lead: usize,
    /// By candidate: the probability that it is the match, if there is one.
    pub(super) alpha: Vec<f64>,
    /// The probability that there is a match.
    pub(super) activity: f64,
    /// For each draw, the signal that is the match.
    pub(super) signals: Vec<Option<usize>>,
}

/// A signal that is active in the study in one draw.
#[derive(Clone, Copy)]
struct Occurrence {
    draw: usize,
    signal: usize,
    variant: usize,
    /// The absolute effect.
    size: f32,
    /// The index of the lead that it is matched with.
    cluster: Option<usize>,
}

struct Matcher<'a> {
    likelihood: &'a Likelihood,
    pip: &'a [f32],
    draw_count: usize,
    /// In order of draw.
    occurrences: Vec<Occurrence>,
}

impl Matcher<'_> {
    fn get_closeness(&self, lead: usize) -> impl Fn(usize) -> f32 + use<'_> {
        let ld = self.likelihood.get_ld(lead);
        move |variant| if variant == lead { f32::MAX } else { ld[variant].abs() }
    }

    /// In each draw where `cluster` has no match, matches it with the closest unmatched signal that
    /// `is_eligible`, given its variant and closeness. Returns the share of draws with a match.
    fn match_signals(
        &mut self,
        cluster: usize,
        lead: usize,
        is_eligible: impl Fn(&Self, usize, f32) -> bool,
    ) -> f64 {
        let (mut occurrences, mut match_count) = (std::mem::take(&mut self.occurrences), 0);
        for draw in occurrences.chunk_by_mut(|a, b| a.draw == b.draw) {
            let get_closeness = self.get_closeness(lead);
            if draw.iter().all(|occurrence| occurrence.cluster != Some(cluster)) {
                let eligible = draw.iter_mut().map(|o| (get_closeness(o.variant), o));
                let closest = eligible
                    .filter(|(r, o)| o.cluster.is_none() && is_eligible(self, o.variant, *r))
                    .max_by(|a, b| a.0.total_cmp(&b.0));
                let Some((_, occurrence)) = closest else { continue };
                occurrence.cluster = Some(cluster);
            }
            match_count += 1;
        }
        self.occurrences = occurrences;
        f64::from(match_count) / self.draw_count as f64
    }

    /// The centre of the strongest of the unmatched signals that are not on an excluded variant;
    /// `None` if those are too few to form a cluster.
    fn find_next_lead(&self, is_excluded: &[bool]) -> Option<usize> {
        let (mut sizes, mut count) = (vec![0.0; self.pip.len()], 0.0);
        for occurrence in
            self.occurrences.iter().filter(|o| o.cluster.is_none() && !is_excluded[o.variant])
        {
            sizes[occurrence.variant] += occurrence.size.max(f32::EPSILON);
            count += 1.0;
        }
        if count < MIN_ACTIVITY * self.draw_count as f64 {
            return None;
        }
        let variants = Vec::from_iter((0..sizes.len()).filter(|&variant| sizes[variant] > 0.0));
        let sum_nearby_sizes = |&variant: &usize| {
            let ld = self.likelihood.get_ld(variant);
            variants.iter().map(|&j| sizes[j] * ld[j].powi(CENTRE_POWER)).sum::<f32>()
        };
        argmax(variants.iter().map(sum_nearby_sizes)).map(|index| variants[index])
    }

    fn select_leads(&mut self) -> Vec<usize> {
        let (mut leads, mut is_excluded) = (Vec::new(), vec![false; self.pip.len()]);
        for cluster in 0.. {
            let Some(lead) = self.find_next_lead(&is_excluded) else { break };
            if self.match_signals(cluster, lead, |_, _, r| r >= MIN_CORRELATION) >= MIN_ACTIVITY {
                leads.push(lead);
                continue;
            }
            let get_closeness = self.get_closeness(lead);
            for (variant, is_excluded) in is_excluded.iter_mut().enumerate() {
                *is_excluded |= get_closeness(variant) >= PRIORITY_CORRELATION;
            }
        }
        leads
    }

    /// Each variant's PIP times the share of its occurrences that are matched with `cluster`. For a
    /// variant that was seldom drawn, that share is close to the one of variants in similar LD.
    fn compute_alpha(&self, cluster: usize, lead: usize) -> Vec<f64> {
        let get_closeness = self.get_closeness(lead);
        let get_bin =
            |j: usize| ((get_closeness(j) * BIN_COUNT as f32) as usize).min(BIN_COUNT - 1);
        // The numbers of matches and of occurrences.
        let (mut by_variant, mut by_bin) = (vec![[0.0; 2]; self.pip.len()], [[0.0; 2]; BIN_COUNT]);
        for Occurrence { variant, cluster: found, .. } in &self.occurrences {
            for counts in [&mut by_variant[*variant], &mut by_bin[get_bin(*variant)]] {
                *counts = [counts[0] + f64::from(*found == Some(cluster)), counts[1] + 1.0];
            }
        }
        let compute_weight = |(variant, [match_count, count]): (usize, [f64; 2])| {
            let [bin_match_count, bin_count] = by_bin[get_bin(variant)];
            let unobserved_share = f64::from(get_closeness(variant) >= PRIORITY_CORRELATION);
            let bin_share = (bin_match_count + unobserved_share) / (bin_count + 1.0);
            f64::from(self.pip[variant]) * (match_count + bin_share) / (count + 1.0)
        };
        let weights = Vec::from_iter(by_variant.into_iter().enumerate().map(compute_weight));
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.into_iter().map(|weight| weight / total).collect()
    }
}

/// The clusters of `study` that reach [`MIN_ACTIVITY`].
pub(super) fn find_clusters(
    likelihood: &Likelihood,
    draws: &[State],
    study: usize,
    pip: &[f32],
) -> Vec<Cluster> {
    let mut occurrences = Vec::new();
    for (draw, state) in draws.iter().enumerate() {
        for signal in (0..state.len()).filter(|&signal| state.is_active(signal, study)) {
            let (variant, size) =
                (state.signals[signal].variant, state.get_effects(signal)[study].abs());
            occurrences.push(Occurrence { draw, signal, variant, size, cluster: None });
        }
    }
    let mut matcher = Matcher { likelihood, pip, draw_count: draws.len(), occurrences };
    let leads = matcher.select_leads();
    for occurrence in &mut matcher.occurrences {
        occurrence.cluster = None;
    }
    let match_closely = |(cluster, &lead): (usize, &usize)| {
        matcher.match_signals(cluster, lead, |_, _, r| r >= PRIORITY_CORRELATION)
    };
    let close_activities = Vec::from_iter(leads.iter().enumerate().map(match_closely));
    let mut clusters = Vec::new();
    for (cluster, &lead) in leads.iter().enumerate() {
        let is_closest = |matcher: &Matcher<'_>, variant: usize, r: f32| {
            r >= MIN_CORRELATION && leads.iter().all(|&l| matcher.get_closeness(l)(variant) <= r)
        };
        let mut activity = close_activities[cluster];
        if activity < SUFFICIENT_ACTIVITY {
            activity = matcher.match_signals(cluster, lead, is_closest);
        }
        if activity >= MIN_ACTIVITY {
            let mut signals = vec![None; draws.len()];
            for occurrence in matcher.occurrences.iter().filter(|o| o.cluster == Some(cluster)) {
                signals[occurrence.draw] = Some(occurrence.signal);
            }
            let alpha = matcher.compute_alpha(cluster, lead);
            let lead = argmax(alpha.iter().copied()).unwrap_or(lead);
            clusters.push(Cluster { study, lead, alpha, activity, signals });
        }
    }
    clusters
}
