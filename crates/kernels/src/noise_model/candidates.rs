//! Candidates that a solver cannot fit: variants with LD and no statistic, and variants with a
//! statistic and no LD. Each joins the signals that it could explain.

use locuskit_core_types::{CredibleSet, Effect, Posterior, Prior};
use locuskit_numeric::order::argmax;
use locuskit_numeric::tails::GENOME_WIDE_Z;

use super::PanelNoise;
use super::precision::VariantPrecision;
use super::proxies::ProxyModel;
use super::selection::select_closest_variants;
use super::signals::{Lead, LocusScores};
use crate::{Error, Study, compute_credible_set};

/// The r² with a signal's lead from which an untyped variant is a candidate for that signal.
const MIN_UNTYPED_R2: f32 = 0.5;
const MAX_UNTYPED_CANDIDATES: usize = 256;
/// The number of typed variants that the candidates' scores are imputed from.
const MAX_TYPED_PROXIES: usize = 48;
/// The rate of imputation error that those are assumed to have.
const ERROR_RATE: f64 = 0.02;

/// A variant without LD is a candidate if it is genome-wide significant, and its z² is no further
/// than this below that of the strongest variant with LD.
const MAX_UNLINKED_DEFICIT: f64 = 20.0;
/// The smallest ratio of that z² to its own, which is their r² if they are one signal.
const MIN_UNLINKED_R2: f64 = 0.6;

/// A variant that has a statistic and no LD.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnlinkedVariant {
    /// Its index in the study.
    pub variant: usize,
    /// Its z-score.
    pub z: f64,
}

/// Splits `z` into the z-scores that a solver can fit, and the significant variants without LD that
/// compete with the strongest of those.
///
/// # Errors
/// If a variant without LD is so much stronger that the others' sets could be its artefacts.
pub fn separate_unlinked(
    z: &[f64],
    has_ld: impl Fn(usize) -> bool,
) -> Result<(Vec<f64>, Vec<UnlinkedVariant>), Error> {
    let linked = Vec::from_iter((0..z.len()).map(|j| if has_ld(j) { z[j] } else { f64::NAN }));
    let other = linked.iter().map(|z| z.abs()).fold(0.0, f64::max);
    let min_square = (other * other - MAX_UNLINKED_DEFICIT).max(GENOME_WIDE_Z.powi(2));
    let unlinked = (0..z.len()).filter(|&j| !has_ld(j) && z[j] * z[j] > min_square);
    let unlinked =
        Vec::from_iter(unlinked.map(|variant| UnlinkedVariant { variant, z: z[variant] }));
    let lead = unlinked.iter().map(|unlinked| unlinked.z.abs()).fold(0.0, f64::max);
    if other > 0.0 && other * other < MIN_UNLINKED_R2 * lead * lead {
        return Err(Error::UnlinkedLead { lead, other });
    }
    Ok((linked, unlinked))
}

/// What a solver's credible sets are made with.
#[derive(Clone, Copy, Debug)]
pub struct CredibleSetParams<'a> {
    /// The prior on the variants; `None` is uniform.
    pub prior: Option<&'a Prior>,
    /// The probability that a set holds its causal variant.
    pub coverage: f64,
    /// The smallest |r| within a set.
    pub min_purity: f64,
}

/// Adds the untyped variants to each signal of `posterior`, which was fitted to the typed ones.
pub(crate) fn add_untyped_candidates(
    study: &Study<'_>,
    params: CredibleSetParams<'_>,
    posterior: &mut Posterior,
) {
    if posterior.signals().next().is_none() || !study.z.iter().any(|z| z.is_nan()) {
        return;
    }
    let leads = posterior.signals().map(|(_, set)| Lead::new(study.ld, set.variants[0])).collect();
    let noise = PanelNoise::from_origin(study.origin).map(PanelNoise::with_screening_floor);
    let (Posterior { pip, effects }, precision) = (posterior, VariantPrecision::default());
    let scores = study.compute_scores();
    let locus =
        LocusScores::from_leads(scores, leads, study.ld, &precision, noise.unwrap_or_default());
    let LocusScores { rescaled: scores, fit, variance, .. } = &locus;
    for (effect, lead) in effects.iter_mut().filter(|effect| effect.set.is_some()).zip(&fit.leads) {
        let untyped = select_closest_variants(&lead.column, MAX_UNTYPED_CANDIDATES, |j| {
            scores[j].is_nan() && lead.column[j].powi(2) >= MIN_UNTYPED_R2
        });
        if untyped.is_empty() {
            continue;
        }
        let typed =
            select_closest_variants(&lead.column, MAX_TYPED_PROXIES, |j| !scores[j].is_nan());
        let model = ProxyModel::new(&locus, lead, &typed, &untyped);
        let Some(evidence) = model.evaluate(ERROR_RATE) else { continue };
        let max_typed_square =
            evidence.scores[..typed.len()].iter().map(|z| z * z).fold(0.0, f64::max);
        let imputed = evidence.scores.iter().zip(&evidence.information).skip(typed.len());
        let log_ratios = imputed.map(|(z, information)| {
            // A panel's errors must not lift an untyped variant above all that were measured.
            let gain = 0.5 * (z * z - max_typed_square) / variance;
            let gain = if noise.is_some() { gain.min(0.0) } else { gain };
            // A variant that is tagged less well needs a larger, so less probable, effect.
            gain - 0.5 * (information.ln() + information.recip() - 1.0)
        });
        add_candidates(effect, pip, params.prior, untyped.into_iter().zip(log_ratios));
        effect.set =
            compute_credible_set(&effect.alpha, params.coverage, params.min_purity, study.ld);
    }
}

/// Adds the `unlinked` variants to the strongest signal of `posterior`, with the evidence of their
/// own z-scores. Its set's purity remains that of the variants that have LD.
pub(crate) fn add_unlinked_candidates(
    study: &Study<'_>,
    unlinked: &[UnlinkedVariant],
    params: CredibleSetParams<'_>,
    posterior: &mut Posterior,
) {
    let Posterior { pip, effects } = posterior;
    let get_square = |effect: &Effect| {
        let squares = effect.set.iter().flat_map(|set| &set.variants).map(|&j| study.z[j].powi(2));
        squares.fold(f64::NAN, f64::max)
    };
    let Some(index) = argmax(effects.iter().map(get_square)).filter(|_| !unlinked.is_empty())
    else {
        return;
    };
    let effect = &mut effects[index];
    let square = get_square(effect);
    let log_ratios = unlinked.iter().map(|other| (other.variant, 0.5 * (other.z.powi(2) - square)));
    add_candidates(effect, pip, params.prior, log_ratios);
    if let Some(set) = &mut effect.set {
        set.variants = CredibleSet::members(&effect.alpha, params.coverage);
    }
}

/// Adds variants to `effect`, each with the log ratio of its Bayes factor to that of the effect's
/// lead, and updates `pip`.
fn add_candidates(
    effect: &mut Effect,
    pip: &mut [f64],
    prior: Option<&Prior>,
    log_ratios: impl Iterator<Item = (usize, f64)>,
) {
    let Some(lead) = argmax(&effect.alpha) else { return };
    let old_alpha = effect.alpha.clone();
    let get_prior = |j: usize| prior.map_or(1.0, |prior| prior.probabilities()[j]);
    for (j, log_ratio) in log_ratios {
        effect.lbf[j] = effect.lbf[lead] + log_ratio;
        // The bound keeps the sum finite.
        effect.alpha[j] =
            old_alpha[lead] * get_prior(j) / get_prior(lead) * log_ratio.min(500.0).exp();
    }
    let scale = old_alpha.iter().sum::<f64>() / effect.alpha.iter().sum::<f64>();
    for ((alpha, old), pip) in effect.alpha.iter_mut().zip(old_alpha).zip(pip) {
        *alpha *= scale;
        *pip = (*pip + *alpha - old).clamp(0.0, 1.0);
    }
}
