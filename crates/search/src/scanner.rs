//! Scores every set that adds one variant to a base.
//!
//! With prior variance v, a set C has the Bayes factor (Chen et al. 2015)
//!
//! log BF = −½ log det(I + v R_CC) + ½ z_C′ (I/v + R_CC)⁻¹ z_C.
//!
//! Carrying the Cholesky factor of I/v + R_CC on to all variants gives each a residual z-score
//! eⱼ and a residual variance dⱼ, and adding variant j then gains ½ eⱼ²/dⱼ − ½ log(v dⱼ).

use locuskit_kernels::Ld;
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vectorised;
use rustc_hash::FxHashMap;

/// The maximum number of values in cached columns of LD.
const MAX_CACHED_VALUES: usize = 1 << 23;

/// Each variant's statistics, conditional on a prefix of the base.
#[derive(Clone, Default)]
struct ConditionalState {
    /// The last member's column of the Cholesky factor.
    factor: Vec<f32>,
    residual: Vec<f32>,
    /// dⱼ − 1/v.
    variance: Vec<f32>,
    /// −∞ for a variant that may not join.
    log_prior: Vec<f32>,
    /// The log of the members' prior times Bayes factor.
    log_weight: f64,
}

pub(crate) struct ExtensionScanner<'a> {
    ld: &'a dyn Ld,
    prior_variance: f32,
    max_correlation: f32,
    base: Vec<usize>,
    /// One more than the base has members; any further levels are reusable buffers.
    levels: Vec<ConditionalState>,
    columns: FxHashMap<usize, Vec<f32>>,
}

impl<'a> ExtensionScanner<'a> {
    /// `log_prior` is each variant's log odds of being causal.
    pub fn new(
        ld: &'a dyn Ld,
        z: Vec<f32>,
        log_prior: Vec<f32>,
        prior_variance: f64,
        max_correlation: f32,
    ) -> Self {
        let (factor, variance) = (vec![0.0; z.len()], vec![1.0; z.len()]);
        Self {
            ld,
            prior_variance: prior_variance as f32,
            max_correlation,
            base: Vec::new(),
            levels: vec![ConditionalState {
                factor,
                residual: z,
                variance,
                log_prior,
                log_weight: 0.0,
            }],
            columns: FxHashMap::default(),
        }
    }

    pub fn n_variants(&self) -> usize {
        self.levels[0].residual.len()
    }

    fn current_level(&self) -> &ConditionalState {
        &self.levels[self.base.len()]
    }

    /// Each variant's z-score minus its value fitted from the base.
    pub fn residual(&self) -> &[f32] {
        &self.current_level().residual
    }

    /// Each variant's log prior odds of joining the base.
    pub fn log_prior(&self) -> &[f32] {
        &self.current_level().log_prior
    }

    /// Makes `base` the base, reusing the members that it starts with, and returns its log weight.
    pub fn set_base(&mut self, base: &[usize]) -> f64 {
        self.rebase(base, |_| 0)
    }

    /// [`set_base`](Self::set_base) for half the work, if the members ascend and only later
    /// variants are scanned.
    pub fn set_ascending_base(&mut self, base: &[usize]) -> f64 {
        self.rebase(base, |member| member)
    }

    fn rebase(&mut self, base: &[usize], first_needed: impl Fn(usize) -> usize) -> f64 {
        let common_prefix_length =
            self.base.iter().zip(base).take_while(|(old, new)| old == new).count();
        self.base.truncate(common_prefix_length);
        for &member in &base[common_prefix_length..] {
            self.push_member(member, first_needed(member));
        }
        self.current_level().log_weight
    }

    /// Adds a member to the base, updating only the variants with an index of `start` or more.
    fn push_member(&mut self, member: usize, start: usize) {
        let (depth, n_variants) = (self.base.len(), self.n_variants());
        if self.levels.len() == depth + 1 {
            self.levels.push(self.levels[0].clone());
        }
        // Enumeration uses a first member's column only once, so it is not kept in the cache.
        let is_last_use = start > 0 && depth == 0;
        if self.columns.len() * n_variants > MAX_CACHED_VALUES {
            self.columns.clear();
        }
        let r = self.columns.entry(member).or_insert_with(|| {
            let mut column = vec![0.0; n_variants - start];
            self.ld.column(member, &mut column);
            column
        });
        let (earlier, later) = self.levels.split_at_mut(depth + 1);
        let (last, next) = (&earlier[depth], &mut later[0]);

        let v = f64::from(self.prior_variance);
        let e = f64::from(last.residual[member]);
        let d = f64::from(last.variance[member]) + 1.0 / v;
        let gain = 0.5 * (e * e / d - (v * d).ln());
        next.log_weight = last.log_weight + f64::from(last.log_prior[member]) + gain;

        let factor = &mut next.factor[start..];
        factor.copy_from_slice(r);
        let (scale, fitted) = (d.sqrt().recip() as f32, (e / d.sqrt()) as f32);
        let max_correlation = self.max_correlation;
        vectorised!(_simd => {
            for level in &earlier[1..] {
                let loading = level.factor[member];
                for (factor, old) in factor.iter_mut().zip(&level.factor[start..]) {
                    *factor -= loading * old;
                }
            }
            let residuals = next.residual[start..].iter_mut().zip(&last.residual[start..]);
            let variances = next.variance[start..].iter_mut().zip(&last.variance[start..]);
            for ((factor, residual), variance) in factor.iter_mut().zip(residuals).zip(variances) {
                *factor *= scale;
                *residual.0 = residual.1 - *factor * fitted;
                // A rounded matrix can be slightly indefinite.
                *variance.0 = (variance.1 - *factor * *factor).max(0.0);
            }
            for ((new, &old), r) in next.log_prior[start..].iter_mut().zip(&last.log_prior[start..]).zip(r.iter()) {
                *new = if r.abs() > max_correlation { f32::NEG_INFINITY } else { old };
            }
        });
        next.log_prior[member] = f32::NEG_INFINITY;
        self.base.push(member);
        if is_last_use {
            self.columns.remove(&member);
        }
    }

    /// Sets `out` to the log weight that each of the last `out.len()` variants adds to the base's.
    pub fn scan(&self, out: &mut [f32]) {
        let start = self.n_variants() - out.len();
        let (level, v) = (self.current_level(), self.prior_variance);
        let (residual, variance) = (&level.residual[start..], &level.variance[start..]);
        let log_prior = &level.log_prior[start..];
        vectorised!(simd => for offset in Lanes::steps(simd, out.len()) {
            let e = Lanes::load(simd, &residual[offset..]);
            let vd = Lanes::load(simd, &variance[offset..]) * v + 1.0;
            let gain = (e * e * v / vd - vd.ln()) * 0.5;
            (gain + Lanes::load(simd, &log_prior[offset..])).store(&mut out[offset..]);
        });
    }
}
