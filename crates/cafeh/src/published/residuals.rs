//! Each study's scores, minus the components' fitted values.
//!
//! Multiplying by LD is most of a fit's cost, and most of a component's mean effects hardly move
//! from one sweep to the next. So a change is applied only once it would shift the scores by more
//! than a threshold. Smaller changes accumulate until they exceed it.

use locuskit_kernels::Ld;
use locuskit_numeric::{vector, vectorised};
use ndarray::{Array2, ArrayView2};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::StudyLikelihood;
use crate::rows::{row, row_mut};

/// One component's effects and fitted values. Rows are studies.
pub(super) struct ComponentContribution {
    /// Its mean effects u, as far as they have been applied.
    pub effects: Array2<f32>,
    /// R u.
    pub scores: Array2<f32>,
}

/// The studies that have one LD.
struct LdGroup<'a> {
    ld: &'a dyn Ld,
    /// Each variant's Σ r². Correlated variants change together, so a change in one's effect
    /// signals a shift in the scores about this many times as large.
    ld_scores: Vec<f32>,
    /// A product with genotypes costs much the same however many variants it has, and shares no
    /// work between studies.
    has_genotypes: bool,
    /// The studies whose changes await [`ResidualScores::apply_pending`].
    pending: Vec<usize>,
}

/// Limits on the scale of z.
#[derive(Clone, Copy)]
struct UpdateThresholds {
    /// Smaller shifts are not applied.
    fine: f32,
    /// With a matrix, only the largest [`compute_row_budget`] of the smaller shifts are applied.
    coarse: f32,
    /// The rounding error that a product with LD may have.
    rounding: f32,
}

/// The rows of LD that an update may spend on small shifts: all of a small matrix.
fn compute_row_budget(n_variants: usize) -> usize {
    (1_500_000 / n_variants).max(192)
}

impl UpdateThresholds {
    /// `tolerance` is that of the ELBO, 1e-5 by default.
    fn new(tolerance: f64) -> Self {
        let unit = tolerance as f32;
        Self { fine: 10.0 * unit, coarse: 5000.0 * unit, rounding: 20.0 * unit }
    }
}

pub(super) struct ResidualScores<'a> {
    groups: Vec<LdGroup<'a>>,
    /// For each study, an index into `groups`.
    group_indices: Vec<usize>,
    thresholds: UpdateThresholds,
    /// s − R Σ u. Rows are studies.
    residual: Array2<f32>,
    components: Vec<ComponentContribution>,
    /// For each study, s′Σu − Σ_{k<l} u_k′ R u_l.
    cross_terms: Vec<f64>,
    /// Buffers for the weights and the results of a product with LD.
    scratch: [Vec<f32>; 2],
}

impl<'a> ResidualScores<'a> {
    pub fn new(studies: &[StudyLikelihood<'a>], n_components: usize, tolerance: f64) -> Self {
        let (mut groups, mut group_indices) = (Vec::<LdGroup>::new(), Vec::new());
        for &StudyLikelihood { ld, phenotype, .. } in studies {
            let index = groups.iter().position(|group| std::ptr::eq(group.ld, ld));
            group_indices.push(index.unwrap_or(groups.len()));
            if index.is_none() {
                let (ld_scores, has_genotypes) = (estimate_ld_scores(ld), phenotype.is_some());
                groups.push(LdGroup { ld, ld_scores, has_genotypes, pending: Vec::new() });
            }
        }
        let shape = (studies.len(), studies[0].scores.len());
        let create_contribution = |_| ComponentContribution {
            effects: Array2::zeros(shape),
            scores: Array2::zeros(shape),
        };
        Self {
            groups,
            group_indices,
            thresholds: UpdateThresholds::new(tolerance),
            residual: Array2::from_shape_fn(shape, |(t, j)| studies[t].scores[j]),
            components: (0..n_components).map(create_contribution).collect(),
            cross_terms: vec![0.0; studies.len()],
            scratch: Default::default(),
        }
    }

    /// Two vectors that sum to study `t`'s scores minus the fit of every component but `k`.
    pub fn get_partial_scores(&self, k: usize, t: usize) -> [&[f32]; 2] {
        [row(&self.residual, t), row(&self.components[k].scores, t)]
    }

    /// The mean effects of component `k` in study `t`, as far as they have been applied.
    pub fn effects(&self, k: usize, t: usize) -> &[f32] {
        row(&self.components[k].effects, t)
    }

    pub fn cross_term(&self, t: usize) -> f64 {
        self.cross_terms[t]
    }

    /// Each variant's Σ r² in study `t`.
    pub fn get_ld_scores(&self, t: usize) -> &[f32] {
        &self.groups[self.group_indices[t]].ld_scores
    }

    /// Applies `change` to the effects of component `k` in study `t`, or defers it to
    /// [`apply_pending`](Self::apply_pending), unless `max_shift` is under the threshold. `gain` is
    /// its dot product with the [partial scores](Self::get_partial_scores). Returns that of the
    /// part that was applied.
    pub fn propose(
        &mut self,
        k: usize,
        t: usize,
        change: &[f32],
        gain: f64,
        max_shift: f32,
    ) -> f64 {
        let group = &mut self.groups[self.group_indices[t]];
        if max_shift <= self.thresholds.fine {
            return 0.0;
        }
        if !group.has_genotypes {
            group.pending.push(t);
            return 0.0;
        }
        let (ComponentContribution { effects, scores }, [_, product]) =
            (&mut self.components[k], &mut self.scratch);
        product.resize(change.len(), 0.0);
        group.ld.multiply_within(change, self.thresholds.rounding, product);
        vector::axpy(1.0, change, row_mut(effects, t));
        transfer(product, row_mut(&mut self.residual, t), row_mut(scores, t));
        self.cross_terms[t] += gain;
        gain
    }

    /// Applies those deferred `changes` to component `k`'s effects that exceed the thresholds. Rows
    /// are studies. Returns each deferred study, with the gain of the part that was applied.
    pub fn apply_pending(&mut self, k: usize, changes: &Array2<f32>) -> Vec<(usize, f64)> {
        let mut gains = Vec::new();
        let ComponentContribution { effects, scores } = &mut self.components[k];
        let [weights, products] = &mut self.scratch;
        for group in self.groups.iter_mut().filter(|group| !group.pending.is_empty()) {
            let variants = group.select_variants(changes, self.thresholds);
            let studies = std::mem::take(&mut group.pending);
            weights.clear();
            for &t in &studies {
                let (change, residual, contribution) =
                    (row(changes, t), row(&self.residual, t), row(scores, t));
                let (effects, mut gain) = (row_mut(effects, t), 0.0);
                weights.extend(variants.iter().map(|&j| change[j]));
                for &j in &variants {
                    effects[j] += change[j];
                    gain += f64::from(change[j] * (residual[j] + contribution[j]));
                }
                self.cross_terms[t] += gain;
                gains.push((t, gain));
            }
            let weights = ArrayView2::from_shape((studies.len(), variants.len()), weights);
            products.resize(products.len().max(studies.len() * changes.ncols()), 0.0);
            let products = &mut products[..studies.len() * changes.ncols()];
            group.ld.multiply_many(&variants, weights.expect("a row for each study"), products);
            for (&t, product) in studies.iter().zip(products.chunks(changes.ncols())) {
                transfer(product, row_mut(&mut self.residual, t), row_mut(scores, t));
            }
        }
        gains
    }

    /// The scores that no component explains, and each component's part.
    pub fn into_parts(self) -> (Array2<f32>, Vec<ComponentContribution>) {
        (self.residual, self.components)
    }
}

/// Subtracts `amounts` from `source`, and adds them to `destination`.
fn transfer(amounts: &[f32], source: &mut [f32], destination: &mut [f32]) {
    let terms = source.iter_mut().zip(destination).zip(amounts);
    vectorised!(_simd => for ((source, destination), &amount) in terms {
        *source -= amount;
        *destination += amount;
    });
}

impl LdGroup<'_> {
    /// The variants whose changes in the pending studies are to be applied.
    fn select_variants(&self, changes: &Array2<f32>, thresholds: UpdateThresholds) -> Vec<usize> {
        let UpdateThresholds { fine, coarse, .. } = thresholds;
        let mut shifts = vec![0.0_f32; changes.ncols()];
        for &t in &self.pending {
            let terms = shifts.iter_mut().zip(row(changes, t)).zip(&self.ld_scores);
            vectorised!(_simd => for ((shift, change), ld_score) in terms {
                *shift = shift.max(change.abs() * ld_score);
            });
        }
        let mut optional: Vec<f32> =
            shifts.iter().copied().filter(|&shift| shift > fine && shift <= coarse).collect();
        let budget = compute_row_budget(shifts.len());
        let threshold = if optional.len() > budget {
            *optional.select_nth_unstable_by(budget, |a, b| b.total_cmp(a)).1
        } else {
            fine
        };
        (0..shifts.len()).filter(|&j| shifts[j] > threshold).collect()
    }
}

/// Estimates each variant's Σ r² as the mean square of R w, over a few fixed vectors w of ±1.
fn estimate_ld_scores(ld: &dyn Ld) -> Vec<f32> {
    const PROBE_COUNT: usize = 10;
    let variants: Vec<usize> = (0..ld.n_variants()).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let signs = Array2::from_shape_simple_fn((PROBE_COUNT, variants.len()), || {
        if rng.random() { 1.0 } else { -1.0 }
    });
    let mut products = vec![0.0; signs.len()];
    ld.multiply_many(&variants, signs.view(), &mut products);
    let mean_square = |j: usize| {
        products[j..].iter().step_by(variants.len()).map(|p| p * p).sum::<f32>()
            / PROBE_COUNT as f32
    };
    variants.iter().map(|&j| mean_square(j).max(1.0)).collect()
}
