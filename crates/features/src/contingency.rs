//! Two-by-two tables.

/// A 2 × 2 table of labelled examples, by label and by membership in a set, such as a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contingency {
    /// Positives in the set.
    pub positives_in: u64,
    /// All positives.
    pub positives: u64,
    /// Negatives in the set.
    pub negatives_in: u64,
    /// All negatives.
    pub negatives: u64,
}

impl Contingency {
    /// The true and false positive rates of classifying the set as positive.
    fn compute_rates(&self) -> (f64, f64) {
        let rate = |count: u64, total: u64| count as f64 / total.max(1) as f64;
        (rate(self.positives_in, self.positives), rate(self.negatives_in, self.negatives))
    }

    /// The precision of classifying the set as positive, with the classes weighted equally.
    pub(crate) fn compute_precision(&self) -> f64 {
        let (recall, false_positive_rate) = self.compute_rates();
        if recall == 0.0 { 0.0 } else { recall / (recall + false_positive_rate) }
    }

    /// The F1 score of classifying the set as positive, with the classes weighted equally.
    pub(crate) fn compute_f1(&self) -> f64 {
        let (recall, false_positive_rate) = self.compute_rates();
        2.0 * recall / (1.0 + recall + false_positive_rate)
    }

    /// The odds that a positive is in the set, over those that a negative is.
    pub(crate) fn compute_odds_ratio(&self) -> f64 {
        let (positive, negative) = self.compute_rates();
        positive * (1.0 - negative) / (negative * (1.0 - positive))
    }

    /// The two-sided p-value of Fisher's exact test.
    pub fn compute_fisher_p(&self) -> f64 {
        self.compute_fisher_log_p().exp()
    }

    /// The natural log of the p-value of [`compute_fisher_p`](Self::compute_fisher_p). The cost
    /// grows with the square root of the smallest count.
    pub fn compute_fisher_log_p(&self) -> f64 {
        let ln_factorial = |n: u64| libm::lgamma(n as f64 + 1.0);
        let ln_choose = |n, k| ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k);
        let (set_size, total) =
            (self.positives_in + self.negatives_in, self.positives + self.negatives);
        let ln_probability = |k| {
            ln_choose(self.positives, k) + ln_choose(self.negatives, set_size - k)
                - ln_choose(total, set_size)
        };
        let mode = (u128::from(set_size + 1) * u128::from(self.positives + 1)
            / u128::from(total + 2)) as u64;
        // The tolerance includes tables that are equally probable up to rounding error.
        let ln_observed = ln_probability(self.positives_in) + 1e-7;
        if ln_probability(mode) <= ln_observed {
            return 0.0;
        }
        // One tail's probability relative to the observed table's. Bisection finds its first table.
        let tail = |end: u64, increasing: bool| {
            let (mut outside_tail, mut inside_tail) = (mode, end);
            if ln_probability(end) > ln_observed {
                return 0.0;
            }
            while outside_tail.abs_diff(inside_tail) > 1 {
                let middle = outside_tail.midpoint(inside_tail);
                *if ln_probability(middle) > ln_observed {
                    &mut outside_tail
                } else {
                    &mut inside_tail
                } = middle;
            }
            let start =
                Self { positives_in: inside_tail, negatives_in: set_size - inside_tail, ..*self };
            (ln_probability(inside_tail) - ln_observed).exp()
                * (1.0 + start.iter_probability_ratios(1.0, increasing).sum::<f64>())
        };
        let (min_count, max_count) =
            (set_size.saturating_sub(self.negatives), set_size.min(self.positives));
        (ln_observed + (tail(min_count, false) + tail(max_count, true)).ln()).min(0.0)
    }

    /// The probabilities under Fisher's noncentral hypergeometric distribution, relative to this
    /// table's, of the tables with the same margins and 1, 2, … more positives in the set (fewer
    /// unless `increasing`). The iterator ends at the first ratio that is at most 1e-18 or not
    /// finite.
    pub fn iter_probability_ratios(
        &self,
        odds_ratio: f64,
        increasing: bool,
    ) -> impl Iterator<Item = f64> + use<> {
        let [a, b, c, d] = self.cells().map(|count| count as f64);
        let (decreasing_cells, increasing_cells, odds) = if increasing {
            ([b, c], [a, d], odds_ratio)
        } else {
            ([a, d], [b, c], odds_ratio.recip())
        };
        (0_u32..).map(f64::from).scan(1.0, move |ratio, step| {
            *ratio *= odds * (decreasing_cells[0] - step) * (decreasing_cells[1] - step)
                / ((increasing_cells[0] + step + 1.0) * (increasing_cells[1] + step + 1.0));
            (*ratio > 1e-18 && ratio.is_finite()).then_some(*ratio)
        })
    }

    /// The four counts: positives in and outside the set, then negatives in and outside it.
    pub fn cells(&self) -> [u64; 4] {
        let Self { positives_in, positives, negatives_in, negatives } = *self;
        [positives_in, positives - positives_in, negatives_in, negatives - negatives_in]
    }
}
