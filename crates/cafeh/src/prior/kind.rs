//! The prior on the activity and signs of a signal among the studies of one kind.
//!
//! With n studies, every probability of a pattern is multiplied by 2ⁿ, which keeps it within the
//! range of `f64` up to [`MAX_STUDIES`](crate::MAX_STUDIES).

use super::hyperparameters::{
    ActivityProfile, ActivityRule, BREADTH_COUNT, BREADTHS, KindHyperparameters, SPLIT_RULE_COUNT,
    SPLIT_RULES, UNLINKED_RULE_COUNT, UNLINKED_RULES, compute_specific_share,
};
use super::pattern::Pattern;
use crate::Kind;
use crate::design::Design;

/// The probability that an effect of a concordant signal has the opposite sign.
pub const DISCORDANCE: f64 = 0.02;
/// A profile's probabilities are kept this far from 0 and 1, so that their logs are finite.
const MIN_PROBABILITY: f64 = 1e-9;

/// A root that is active in a smaller share of the studies has proportionally fewer children that
/// follow a rule. Otherwise any broad signal could be explained as the child of a weak specific one.
const FULL_BREADTH: f64 = 0.25;

/// The [`UNLINKED_RULES`], then the [`SPLIT_RULES`].
pub(crate) const RULE_COUNT: usize = UNLINKED_RULE_COUNT + SPLIT_RULE_COUNT;

fn get_rule(index: usize) -> ActivityRule {
    index.checked_sub(UNLINKED_RULE_COUNT).map_or_else(|| UNLINKED_RULES[index], |i| SPLIT_RULES[i])
}

/// Row k holds the k-th power of each base.
fn tabulate_powers<const N: usize>(bases: [f64; N], max_exponent: usize) -> Vec<[f64; N]> {
    let multiply = |powers: &[f64; N]| Some(std::array::from_fn(|i| powers[i] * bases[i]));
    std::iter::successors(Some([1.0; N]), multiply).take(max_exponent + 1).collect()
}

/// A profile's log probability of a pattern, as a sum over its active studies.
struct ProfileLogs {
    /// Includes the profile's rate, and the condition that some study is active.
    intercept: f64,
    /// 0 for the studies of the other kind.
    log_odds: Vec<f64>,
}

impl ProfileLogs {
    fn new(profile: &ActivityProfile, design: &Design, kind: Kind) -> Self {
        let mean = profile.activity.values().sum::<f64>() / profile.activity.len().max(1) as f64;
        let (mut log_odds, mut log_empty, mut log_scale) = (vec![0.0; design.ids.len()], 0.0, 0.0);
        for study in design.iter_studies(kind) {
            let activity = profile.activity.get(&design.ids[study]).unwrap_or(&mean);
            let activity = activity.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
            log_odds[study] = locuskit_numeric::log_space::logit(activity);
            log_empty += (-activity).ln_1p();
            log_scale += std::f64::consts::LN_2;
        }
        let intercept = (profile.rate / -f64::exp_m1(log_empty)).ln() + log_empty + log_scale;
        Self { intercept, log_odds }
    }
}

pub(crate) struct KindPrior {
    kind: Kind,
    pub(crate) study_count: usize,
    /// The bits of this kind's studies.
    mask: Vec<u64>,
    /// 2ⁿ.
    pub(crate) scale: f64,
    /// The expected number of root signals that are active in this kind alone.
    pub(crate) total_rate: f64,
    /// The rate of a pattern of one study, as a specific signal.
    pub(crate) specific_rate: f64,
    /// By number of active studies: a pattern's probability under each breadth.
    pub(crate) breadth_probabilities: Vec<[f64; BREADTH_COUNT]>,
    /// By number of active studies: a pattern's rate, apart from the profiles.
    exchangeable_rates: Vec<f64>,
    profiles: Vec<ProfileLogs>,
    /// By the parent's activity and the child's: the powers of each rule's probability.
    rule_powers: [[Vec<[f64; RULE_COUNT]>; 2]; 2],
    /// The powers of the probabilities of a concordant and a discordant sign, over ½.
    sign_powers: Vec<[f64; 2]>,
    concordance: f64,
}

impl KindPrior {
    pub(super) fn new(hyperparameters: &KindHyperparameters, design: &Design, kind: Kind) -> Self {
        let mut mask = vec![0; design.kinds.len().div_ceil(64)];
        for study in design.iter_studies(kind) {
            mask[study / 64] |= 1 << (study % 64);
        }
        let study_count = design.iter_studies(kind).count();
        let (scale, can_share) = (2_f64.powi(study_count as i32), study_count > 1);
        let active = tabulate_powers(BREADTHS.map(|p| 2.0 * p), study_count);
        let inactive = tabulate_powers(BREADTHS.map(|p| 2.0 * (1.0 - p)), study_count);
        let compute_probabilities = |count: usize| {
            std::array::from_fn(|index| {
                let nonempty = 1.0 - inactive[study_count][index] / scale;
                let probability = active[count][index] * inactive[study_count - count][index];
                if count == 0 { 0.0 } else { probability / nonempty }
            })
        };
        let breadth_probabilities = Vec::from_iter((0..=study_count).map(compute_probabilities));
        let study_rate = hyperparameters.specific_rate * compute_specific_share(study_count);
        let specific_rate = study_rate * scale;
        let compute_rate = |(count, probabilities): (usize, &[f64; BREADTH_COUNT])| {
            let shared = super::dot(probabilities, &hyperparameters.shared_rates);
            f64::from(can_share) * shared + f64::from(count == 1) * specific_rate
        };
        let tabulate_rules = |is_parent_active: bool, is_child_active: bool| {
            let compute_base = |index| {
                let rule = get_rule(index);
                let activity = if is_parent_active { rule.if_active } else { rule.if_inactive };
                2.0 * if is_child_active { activity } else { 1.0 - activity }
            };
            tabulate_powers(std::array::from_fn(compute_base), study_count)
        };
        let profiles = hyperparameters.profiles.iter().filter(|_| can_share);
        Self {
            kind,
            study_count,
            mask,
            scale,
            total_rate: study_rate * study_count as f64
                + f64::from(can_share) * hyperparameters.sum_shared_rates(),
            specific_rate,
            exchangeable_rates: breadth_probabilities
                .iter()
                .enumerate()
                .map(compute_rate)
                .collect(),
            breadth_probabilities,
            profiles: profiles.map(|profile| ProfileLogs::new(profile, design, kind)).collect(),
            rule_powers: [false, true]
                .map(|parent| [false, true].map(|c| tabulate_rules(parent, c))),
            sign_powers: tabulate_powers([2.0 - 2.0 * DISCORDANCE, 2.0 * DISCORDANCE], study_count),
            concordance: hyperparameters.concordance,
        }
    }

    /// The rate of `pattern` under each profile.
    pub(crate) fn iter_profile_rates(&self, pattern: &Pattern) -> impl Iterator<Item = f64> {
        self.profiles.iter().map(|profile| {
            let log_odds: f64 = pattern.iter_active().map(|study| profile.log_odds[study]).sum();
            (profile.intercept + log_odds).exp()
        })
    }

    /// The rate of root signals with this kind's part of `pattern`, which is not empty.
    pub(crate) fn compute_rate(&self, pattern: &Pattern) -> f64 {
        self.exchangeable_rates[pattern.count(self.kind)]
            + self.iter_profile_rates(pattern).sum::<f64>()
    }

    /// The probability of this kind's part of the `child` pattern, under each rule.
    pub(crate) fn compute_rule_probabilities(
        &self,
        child: &Pattern,
        parent: &Pattern,
    ) -> [f64; RULE_COUNT] {
        let both = child.count_common(parent, &self.mask);
        let [child_only, parent_only] = [child, parent].map(|p| p.count(self.kind) - both);
        let neither = self.study_count - both - child_only - parent_only;
        let [[a, b], [c, d]] = &self.rule_powers;
        let (a, b, c, d) = (&a[neither], &b[child_only], &c[parent_only], &d[both]);
        let factor = self.compute_breadth_factor(both + parent_only);
        std::array::from_fn(|index| (a[index] * b[index]) * (c[index] * d[index]) * factor)
    }

    /// The factor of the rules' rates for a parent that is active in `parent_count` studies.
    fn compute_breadth_factor(&self, parent_count: usize) -> f64 {
        (parent_count as f64 / (FULL_BREADTH * self.study_count as f64)).min(1.0)
    }

    /// Under each rule, the probability that a child is active in some study, if its parent is
    /// active in `parent_count` studies.
    pub(crate) fn compute_nonempty_probabilities(&self, parent_count: usize) -> [f64; RULE_COUNT] {
        let [[outside, _], [inside, _]] = &self.rule_powers;
        let (outside, inside) = (&outside[self.study_count - parent_count], &inside[parent_count]);
        let factor = f64::from(self.study_count > 1) * self.compute_breadth_factor(parent_count);
        std::array::from_fn(|index| factor * (1.0 - outside[index] * inside[index] / self.scale))
    }

    /// The prior probabilities of independent and of concordant signs, each times the probability
    /// of these numbers of positive and negative effects over that under independence.
    pub(crate) fn compute_sign_terms(&self, [positive, negative]: [usize; 2]) -> [f64; 2] {
        let (positive, negative) = (self.sign_powers[positive], self.sign_powers[negative]);
        let ratio = (positive[0] * negative[1]).midpoint(positive[1] * negative[0]);
        [(1.0 - self.concordance).max(MIN_PROBABILITY), self.concordance * ratio]
    }

    /// The sum of the [sign terms](Self::compute_sign_terms).
    pub(crate) fn compute_sign_factor(&self, counts: [usize; 2]) -> f64 {
        self.compute_sign_terms(counts).iter().sum()
    }
}
