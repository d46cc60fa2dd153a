//! The Gibbs update of each signal's variant, given all effects.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::simd::pulp::Simd;
use locuskit_numeric::vector::FINITE_LOG_ZERO;
use locuskit_numeric::vectorised;
use rand::RngExt;

use super::chain::{Chain, Terms};
use super::random::sample_variant;
use super::target::get_local_scale_limits;
use crate::Kind;
use crate::likelihood::Likelihood;
use crate::prior::ChildWeights;
use crate::prior::hyperparameters::{DISTANCE_RANGES, LD_BANDS};
use crate::rows::{dot, row};

pub(super) fn sum_terms(terms: &[(f32, &[f32])], out: &mut [f32]) {
    out.fill(0.0);
    vectorised!(_simd => {
        let (blocks, rest) = terms.as_chunks::<4>();
        for &[(a, w), (b, x), (c, y), (d, z)] in blocks {
            for ((((out, w), x), y), z) in out.iter_mut().zip(w).zip(x).zip(y).zip(z) {
                *out += (a * w + b * x) + (c * y + d * z);
            }
        }
        for &(coefficient, values) in rest {
            for (out, value) in out.iter_mut().zip(values) {
                *out += coefficient * value;
            }
        }
    });
}

/// The value of the last of the ascending `limits` that `x` exceeds, or else `default`.
#[inline(always)]
fn look_up<S: Simd, const N: usize>(
    x: Lanes<S>,
    limits: [f32; N],
    values: [f32; N],
    default: f32,
) -> Lanes<S> {
    let mut result = Lanes::splat(x.0, default);
    for (limit, value) in limits.into_iter().zip(values) {
        result = x.if_above(Lanes::splat(x.0, limit), Lanes::splat(x.0, value), result);
    }
    result
}

/// Adds the log of a child's weight at each candidate, if the other end of its link is at `variant`.
fn add_link(
    weights: &ChildWeights,
    [min_scale, max_scale]: [f32; 2],
    likelihood: &Likelihood,
    variant: usize,
    out: &mut [f32],
) {
    let unit =
        weights.linked.iter().chain(&weights.nearby).fold(weights.unlinked, |a, &b| a.max(b));
    let (linked, nearby) =
        (weights.linked.map(|w| (w / unit) as f32), weights.nearby.map(|w| (w / unit) as f32));
    let (unlinked, band_limits) =
        (((weights.unlinked / unit) as f32).max(1e-30), LD_BANDS.map(f32::next_down));
    // Beyond each range's limit lies the next range.
    let range_limits = DISTANCE_RANGES.map(|limit| limit as f32);
    let outer = std::array::from_fn(|range| nearby.get(range + 1).copied().unwrap_or(0.0));
    let (ld, positions) = (likelihood.get_ld(variant), &likelihood.positions);
    let scales = &likelihood.local_scales;
    let max_scale = max_scale.min(scales[variant]);
    vectorised!(simd => for offset in Lanes::steps(simd, out.len()) {
        let scale = Lanes::load(simd, &scales[offset..]).min(Lanes::splat(simd, max_scale)).max(Lanes::splat(simd, min_scale));
        let r = Lanes::load(simd, &ld[offset..]);
        let distance = (Lanes::load(simd, &positions[offset..]) - positions[variant]).abs();
        let local = look_up(r * r, band_limits, linked, 0.0) + look_up(distance, range_limits, outer, nearby[0]);
        let weight = local * scale + unlinked;
        (Lanes::load(simd, &out[offset..]) + weight.ln()).store(&mut out[offset..]);
    });
}

impl<'a> Chain<'a> {
    /// Samples each signal's variant and orientation. Its conditional distribution is added to the
    /// PIPs of the studies that it is active in.
    pub(super) fn update_locations(&mut self) {
        let likelihood = self.target.likelihood;
        let study_count = likelihood.study_count();
        // Λb of each signal.
        let mut weighted = std::mem::take(&mut self.weighted_effects);
        weighted.resize(self.state.len() * study_count, 0.0);
        for (signal, out) in weighted.chunks_exact_mut(study_count).enumerate() {
            let effects = self.state.get_effects(signal);
            let Some(precision) = &likelihood.precision else {
                out.copy_from_slice(effects);
                continue;
            };
            let active = self.state.signals[signal].pattern.iter_active();
            self.terms.clear();
            self.terms.extend(active.map(|study| (effects[study], row(precision, study))));
            sum_terms(&self.terms, out);
        }
        for signal in 0..self.state.len() {
            self.compute_location_logs(signal, &weighted);
            if self.sample_location(signal) {
                self.state.negate(signal);
                for value in &mut weighted[signal * study_count..][..study_count] {
                    *value = -*value;
                }
            }
        }
        self.weighted_effects = weighted;
    }

    /// Sets the buffers `odd` and `even` to the parts of each variant's log weight that do and do
    /// not change sign with the signal's effects.
    fn compute_location_logs(&mut self, signal: usize, weighted: &[f32]) {
        let (target, likelihood, state) = (self.target, self.target.likelihood, &self.state);
        let get_weighted = |index: usize| {
            &weighted[index * likelihood.study_count()..][..likelihood.study_count()]
        };
        let (own, effects) = (&state.signals[signal], state.get_effects(signal));
        // Adds the rows that multiply the effects of `other`, for each Gram matrix.
        let mut add_gram_terms = |terms: &mut Terms<'a>, other: usize| {
            let (own_weighted, other_effects) = (get_weighted(signal), state.get_effects(other));
            let other_weighted = get_weighted(other);
            self.gram_sums.clear();
            if likelihood.grams.len() == 1 {
                self.gram_sums.push(-dot(own_weighted, other_effects));
            } else {
                self.gram_sums.resize(likelihood.grams.len(), 0.0);
                for (t, &gram) in likelihood.gram_indices.iter().enumerate() {
                    self.gram_sums[gram] -=
                        0.5 * (own_weighted[t] * other_effects[t] + effects[t] * other_weighted[t]);
                }
            }
            for (gram, &sum) in
                likelihood.grams.iter().zip(&self.gram_sums).filter(|(_, sum)| **sum != 0.0)
            {
                terms.push(match other == signal {
                    true => (0.5 * sum, &gram.diagonal),
                    false => (sum, row(&gram.matrix, state.signals[other].variant)),
                });
            }
        };
        self.terms.clear();
        let get_score_term =
            |study: usize| (effects[study], row(&likelihood.weighted_scores, study));
        self.terms.extend(own.pattern.iter_active().map(get_score_term));
        for other in (0..state.len()).filter(|&other| other != signal) {
            add_gram_terms(&mut self.terms, other);
        }
        sum_terms(&self.terms, &mut self.odd);
        self.terms.clear();
        add_gram_terms(&mut self.terms, signal);
        if own.pattern.count(Kind::Qtl) > 0 {
            self.terms.push((1.0, &likelihood.log_enrichment));
        }
        sum_terms(&self.terms, &mut self.even);

        for study in own.pattern.iter_active() {
            for gains in &likelihood.panel_gains[study] {
                let others = (0..state.len()).filter(|&k| k != signal && state.is_active(k, study));
                let before = gains.compute_gain(others.map(|k| state.signals[k].variant));
                vectorised!(_simd => for (log, &gain) in self.even.iter_mut().zip(&gains.gains) {
                    *log += gains.combine(before, gain) - before;
                });
            }
        }
        let links = state.iter_children(signal).map(|child| (child, signal));
        for (child, parent) in links.chain(own.parent.map(|parent| (signal, parent))) {
            let [pattern, parent_pattern] = [child, parent].map(|k| &state.signals[k].pattern);
            let weights = target.prior.compute_child_weights(
                pattern,
                target.prior.compute_rate(pattern),
                parent_pattern,
            );
            let other = if child == signal { parent } else { child };
            let limits = get_local_scale_limits(pattern, parent_pattern);
            add_link(&weights, limits, likelihood, state.signals[other].variant, &mut self.even);
        }
        for other in (0..state.len()).filter(|&other| other != signal) {
            self.even[state.signals[other].variant] = FINITE_LOG_ZERO;
        }
    }

    /// Samples a variant from the buffers, and returns whether the effects change sign.
    fn sample_location(&mut self, signal: usize) -> bool {
        let (odd, weights) = (&self.odd, &mut self.even);
        let total = vectorised!(simd => {
            let (zero, mut maximum) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, f32::MIN));
            for offset in Lanes::steps(simd, odd.len()) {
                let even = Lanes::load_or(simd, &weights[offset..], FINITE_LOG_ZERO);
                maximum = maximum.max(even + Lanes::load(simd, &odd[offset..]).abs());
            }
            let (maximum, mut total) = (maximum.largest(), zero);
            for offset in Lanes::steps(simd, odd.len()) {
                let even = Lanes::load_or(simd, &weights[offset..], FINITE_LOG_ZERO);
                let odd = Lanes::load(simd, &odd[offset..]);
                let weight = (even + odd - maximum).exp() + (even - odd - maximum).exp();
                weight.store(&mut weights[offset..]);
                total += weight;
            }
            total.sum()
        });
        let variant = sample_variant(weights, total, &mut self.rng);
        self.state.signals[signal].variant = variant;
        self.totals.add_location(&self.state.signals[signal].pattern, weights, total);
        self.rng.random::<f64>()
            < locuskit_numeric::log_space::logistic(-2.0 * f64::from(odd[variant]))
    }
}
