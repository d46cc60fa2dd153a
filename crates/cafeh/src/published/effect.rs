//! One component's effect in one study, at every variant.
//!
//! For one study and component, let ρ be a variant's score minus the other components, d its
//! precision, c the noise precision over the one that they assume, and a = E[slab precision].
//! If that variant is the causal one and the component is active, its effect has variance
//! v = 1 / (cd + a). With h = cdv, its mean is hρ / √d, and the evidence for it is
//! ℓ = ½ chρ² + ½ ln(av).

use locuskit_numeric::for_each_offset;
use locuskit_numeric::simd::Lanes;
use locuskit_numeric::simd::pulp::Simd;

/// The posterior of one variant's effect in one study, in the module's notation.
pub(super) struct ConditionalEffect<S: Simd> {
    pub variance: Lanes<S>,
    /// hρ: the mean on the scale of scores.
    pub mean: Lanes<S>,
    shrinkage: Lanes<S>,
    /// chρ² = mean² / variance.
    chi_square: Lanes<S>,
}

impl<S: Simd> ConditionalEffect<S> {
    #[inline(always)]
    pub fn new(score: Lanes<S>, precision: Lanes<S>, noise: f32, slab: f32) -> Self {
        let variance = Lanes::splat(score.0, 1.0) / (precision * noise + slab);
        let shrinkage = precision * noise * variance;
        let mean = shrinkage * score;
        Self { variance, mean, shrinkage, chi_square: mean * score * noise }
    }

    /// ℓ.
    #[inline(always)]
    pub fn compute_evidence(&self, slab: f32) -> Lanes<S> {
        let variance_ratio =
            (self.variance * slab).max(Lanes::splat(self.mean.0, f32::MIN_POSITIVE));
        (self.chi_square + variance_ratio.ln()) * 0.5
    }
}

/// What the effects of one component in one study depend on.
#[derive(Clone, Copy)]
pub(super) struct EffectInputs<'a> {
    /// Two vectors that sum to ρ.
    pub scores: [&'a [f32]; 2],
    /// d.
    pub precisions: &'a [f32],
    /// c.
    pub noise: f32,
    /// a.
    pub slab: f32,
}

/// Expectations under α, given that the component is active, and two summaries of the change in
/// its mean effects.
pub(super) struct EffectSums {
    pub second_moment: f64,
    /// cd × effect².
    pub squares: f64,
    pub chi_square: f64,
    /// The dot product of the change with ρ.
    pub gain: f64,
    /// The largest |change| × LD score.
    pub max_shift: f32,
}

impl EffectInputs<'_> {
    #[inline(always)]
    fn truncate(self, len: usize) -> Self {
        let scores = [&self.scores[0][..len], &self.scores[1][..len]];
        Self { scores, precisions: &self.precisions[..len], ..self }
    }

    /// ρ and the effect, for the variants from `offset`.
    #[inline(always)]
    fn load<S: Simd>(self, simd: S, offset: usize) -> (Lanes<S>, ConditionalEffect<S>) {
        let [first, second] = self.scores;
        let score = Lanes::load(simd, &first[offset..]) + Lanes::load(simd, &second[offset..]);
        let precision = Lanes::load(simd, &self.precisions[offset..]);
        (score, ConditionalEffect::new(score, precision, self.noise, self.slab))
    }

    /// Sets `evidence` to ℓ, and adds `activity` × ℓ to `total`.
    #[inline(always)]
    pub fn add_evidence<S: Simd>(
        self,
        simd: S,
        activity: f32,
        evidence: &mut [f32],
        total: &mut [f32],
    ) {
        let len = total.len();
        let (inputs, evidence) = (self.truncate(len), &mut evidence[..len]);
        for_each_offset!(simd, offset in len => {
            let value = inputs.load(simd, offset).1.compute_evidence(inputs.slab);
            value.store(&mut evidence[offset..]);
            (Lanes::load(simd, &total[offset..]) + value * activity).store(&mut total[offset..]);
        });
    }

    /// Sets `change` to the mean effects minus those that have been `applied`.
    #[inline(always)]
    pub fn compute_change<S: Simd>(
        self,
        simd: S,
        alpha: &[f32],
        activity: f32,
        applied: &[f32],
        ld_scores: &[f32],
        change: &mut [f32],
    ) -> EffectSums {
        let len = change.len();
        let inputs = self.truncate(len);
        let (alpha, applied, ld_scores) = (&alpha[..len], &applied[..len], &ld_scores[..len]);
        let [mut second_moment, mut squares, mut chi_square, mut gain, mut max_shift] =
            [Lanes::splat(simd, 0.0); 5];
        for_each_offset!(simd, offset in len => {
            let ((score, effect), alpha) = (inputs.load(simd, offset), Lanes::load(simd, &alpha[offset..]));
            let step = alpha * effect.mean * activity - Lanes::load(simd, &applied[offset..]);
            step.store(&mut change[offset..]);
            let weight = alpha.mul_add(effect.chi_square, alpha);
            second_moment += weight * effect.variance;
            squares += weight * effect.shrinkage;
            chi_square += alpha * effect.chi_square;
            gain += step * score;
            max_shift = max_shift.max(step.abs() * Lanes::load(simd, &ld_scores[offset..]));
        });
        EffectSums {
            second_moment: second_moment.sum(),
            squares: squares.sum(),
            chi_square: chi_square.sum(),
            gain: gain.sum(),
            max_shift: max_shift.largest(),
        }
    }
}
