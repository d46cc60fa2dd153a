//! From a study to its posterior.

use locuskit_core_types::{Effect, Posterior, Prior};
use locuskit_kernels::ld_qc::SolverInput;
use locuskit_kernels::noise_model::{CredibleSetParams, PanelNoise, ReferenceLdAdjustment};
use locuskit_kernels::{Ld, Study, compute_credible_set};
use locuskit_numeric::order::argmax;
use locuskit_numeric::vector;

use crate::params::SearchModel;
use crate::posterior_mass::PosteriorMass;
use crate::scanner::ExtensionScanner;
use crate::stepwise::{STEPWISE_PRIOR_VARIANCE, estimate_panel_noise};
use crate::{Error, SearchParams, enumerate, shotgun};

/// CAVIAR's probability that a variant is causal.
const CAVIAR_CAUSAL_PROBABILITY: f64 = 0.01;
/// FINEMAP's standard deviation of an effect, with genotype and trait standardised.
const FINEMAP_EFFECT_SD: f64 = 0.05;
/// FINEMAP's variance is for GWAS. Below this, it makes a causal variant look much like a null one.
const MIN_FINEMAP_VARIANCE: f64 = 2.0;
/// It is also unsuitable if the lead z-score exceeds this many prior standard deviations.
const MAX_LEAD_DEVIATIONS: f64 = 4.0;
/// The smallest variance that replaces it: FINEMAP's for 10,000 samples.
const MIN_FALLBACK_VARIANCE: f64 = 25.0;
/// FINEMAP's largest |r| within a set.
const FINEMAP_MAX_CORRELATION: f32 = 0.95;

/// The result of enumeration or search.
#[derive(Clone, Debug, PartialEq)]
pub struct SearchFit {
    /// PIPs sum over all the sets scored. The effects are the members of the best set of the most
    /// probable size, less any that only repeat a signal, each with its posterior given the others.
    pub posterior: Posterior,
    /// The posterior probability of 0, 1, 2… causal variants.
    pub n_causal: Vec<f64>,
    /// False if the search was still finding mass at its maximum number of steps.
    pub converged: bool,
    /// The estimated noise, where LD comes from a panel.
    pub noise: Option<PanelNoise>,
}

/// FINEMAP's prior variance, or the lead variant's z² where that cannot describe the locus.
fn choose_finemap_variance(n: f64, lead_chi_square: f64) -> f64 {
    let published = n * FINEMAP_EFFECT_SD.powi(2);
    let is_suitable = published >= MIN_FINEMAP_VARIANCE
        && lead_chi_square <= MAX_LEAD_DEVIATIONS.powi(2) * (1.0 + published);
    if is_suitable { published } else { lead_chi_square.max(MIN_FALLBACK_VARIANCE) }
}

/// The z-scores with one residual variance for all: that which the lead variant leaves.
///
/// A Wald statistic has its own, so in a small study it is not linear in the variant's correlation
/// with the trait, as the model takes it to be. Large sets of linked variants then fit the
/// curvature, and outweigh the true set.
fn linearise_scores(study: &Study, lead_chi_square: f64) -> Vec<f64> {
    let rescaled = |z: f64, n: f64| z * ((lead_chi_square + n - 2.0) / (z * z + n - 2.0)).sqrt();
    study.z.iter().map(|&z| study.n.map_or(z, |n| rescaled(z, n))).collect()
}

/// The members of `set` that are signals of their own. Under a narrow prior, several variants share
/// one strong signal, and each then looks uncertain. Under the prior of `wide_scanner`, the
/// redundant members add a Bayes factor that is smaller than the number of variants, and they are
/// dropped one by one.
fn select_signals(wide_scanner: &mut ExtensionScanner, set: &[usize]) -> Vec<usize> {
    let (mut set, mut scores) = (set.to_vec(), vec![0.0; wide_scanner.n_variants()]);
    while set.len() > 1 {
        let compute_gain = |offset: usize| {
            wide_scanner.set_base(&[&set[..offset], &set[offset + 1..]].concat());
            wide_scanner.scan(&mut scores);
            scores[set[offset]] - wide_scanner.log_prior()[set[offset]]
        };
        let gains: Vec<f32> = (0..set.len()).map(compute_gain).collect();
        match argmax(gains.iter().map(|gain| -gain)) {
            Some(weakest) if gains[weakest] < (scores.len() as f32).ln() => set.remove(weakest),
            _ => break,
        };
    }
    set
}

impl SearchParams {
    /// Fine-maps one study. A `prior` shifts each variant's odds of being causal, keeping their
    /// mean. An untyped variant is never causal.
    ///
    /// A [`Study`] of summary statistics is screened first, and its discordant variants are treated
    /// as untyped. [`LdQc`](crate::LdQc) lists them and gives the verdict.
    pub fn fit<'a>(
        &self,
        study: &impl SolverInput<'a>,
        prior: Option<&Prior>,
    ) -> Result<SearchFit, Error> {
        self.check()?;
        let qc = study.to_ld_qc();
        let study = qc.screen();
        let mut fit = self.fit_screened(&study, prior)?;
        let params =
            CredibleSetParams { prior, coverage: self.coverage, min_purity: self.min_purity };
        study.add_candidates(params, &mut fit.posterior);
        Ok(fit)
    }

    fn fit_screened(&self, study: &Study, prior: Option<&Prior>) -> Result<SearchFit, Error> {
        study.check()?;
        let lead_chi_square = study.z.iter().map(|z| z * z).fold(0.0, f64::max).min(1e6);
        let from_n = study.n.map(|n| choose_finemap_variance(n, lead_chi_square));
        let variance = self.prior_variance.or(from_n).ok_or(Error::NoSampleSize)?;
        let log_prior = self.compute_log_prior_odds(study, prior)?;
        let is_caviar = self.model == SearchModel::Caviar;
        let z = if is_caviar { study.z.to_vec() } else { linearise_scores(study, lead_chi_square) };
        let create_scanner = |mut log_prior: Vec<f32>,
                              variance: f64,
                              adjustment: ReferenceLdAdjustment,
                              max_correlation| {
            let z =
                z.iter().map(|&z| if z.is_nan() { 0.0 } else { adjustment.adjust_score(z) as f32 });
            let penalty = adjustment.compute_log_prior_penalty() as f32;
            for log_odds in &mut log_prior {
                *log_odds -= penalty;
            }
            let variance = adjustment.adjust_prior_variance(variance);
            ExtensionScanner::new(study.ld, z.collect(), log_prior, variance, max_correlation)
        };

        let exact = ReferenceLdAdjustment::NONE;
        let (adjustment, noise) =
            PanelNoise::from_origin(study.origin).map_or((exact, None), |panel| {
                let typed =
                    study.z.iter().map(|z| if z.is_nan() { f32::NEG_INFINITY } else { 0.0 });
                let stepwise = create_scanner(
                    typed.collect(),
                    STEPWISE_PRIOR_VARIANCE,
                    exact,
                    FINEMAP_MAX_CORRELATION,
                );
                let (adjustment, noise) = estimate_panel_noise(panel, stepwise, &z);
                (adjustment, Some(noise))
            });

        let max_correlation = if is_caviar { f32::INFINITY } else { FINEMAP_MAX_CORRELATION };
        let mut wide_scanner = create_scanner(
            log_prior.clone(),
            variance.max(lead_chi_square),
            adjustment,
            max_correlation,
        );
        let mut scanner = create_scanner(log_prior, variance, adjustment, max_correlation);
        let mut mass = PosteriorMass::new(study.z.len(), self.max_causal, is_caviar);
        let converged = if self.exhaustive {
            enumerate::enumerate_sets(&mut scanner, self.max_causal, &mut mass).map(|()| true)?
        } else {
            shotgun::run_search(&mut scanner, self.max_causal, self.seed, &mut mass)
        };
        let signals = select_signals(&mut wide_scanner, mass.find_best_set());
        let effects = self.compute_effects(&mut wide_scanner, &signals, study.ld);
        let posterior = Posterior { pip: mass.compute_pips(), effects };
        Ok(SearchFit { posterior, n_causal: mass.compute_size_probabilities(), converged, noise })
    }

    fn compute_log_prior_odds(
        &self,
        study: &Study,
        prior: Option<&Prior>,
    ) -> Result<Vec<f32>, Error> {
        let n_variants = study.z.len();
        let mut weights =
            prior.map_or_else(|| vec![1.0; n_variants], |prior| prior.probabilities().into());
        locuskit_kernels::Error::check_length("prior weights", n_variants, weights.len())?;
        for (weight, z) in weights.iter_mut().zip(study.z) {
            if z.is_nan() {
                *weight = 0.0;
            }
        }
        let (total, typed) =
            (weights.iter().sum::<f64>(), study.find_typed_variants().len() as f64);
        if total == 0.0 {
            return Err(Error::NoVariants);
        }
        let odds = match self.model {
            SearchModel::Caviar => CAVIAR_CAUSAL_PROBABILITY / (1.0 - CAVIAR_CAUSAL_PROBABILITY),
            SearchModel::Finemap => 1.0 / (typed - 1.0).max(1.0),
        };
        Ok(weights.iter().map(|weight| (odds * typed * weight / total).ln() as f32).collect())
    }

    /// Each member's posterior given the others, the strongest first.
    fn compute_effects(
        &self,
        scanner: &mut ExtensionScanner,
        set: &[usize],
        ld: &dyn Ld,
    ) -> Vec<Effect> {
        let mut scores = vec![0.0; scanner.n_variants()];
        let condition_on_others = |&member: &usize| {
            let others: Vec<usize> = set.iter().copied().filter(|&j| j != member).collect();
            scanner.set_base(&others);
            scanner.scan(&mut scores);
            let gains = scores.iter().zip(scanner.log_prior()).map(|(score, prior)| score - prior);
            let lbf = gains.map(|gain| if gain.is_nan() { 0.0 } else { gain.into() }).collect();
            let evidence = vector::softmax(&mut scores);
            (evidence, Effect { alpha: scores.iter().map(|&a| a.into()).collect(), lbf, set: None })
        };
        let mut effects: Vec<(f64, Effect)> = set.iter().map(condition_on_others).collect();
        effects.sort_by(|a, b| b.0.total_cmp(&a.0));

        // No variant is reported in two sets.
        let mut reported_variants: Vec<usize> = Vec::new();
        let with_set = |(_, effect): (f64, Effect)| {
            let set = compute_credible_set(&effect.alpha, self.coverage, self.min_purity, ld)
                .filter(|set| {
                    !set.variants.iter().any(|variant| reported_variants.contains(variant))
                });
            reported_variants.extend(set.iter().flat_map(|set| &set.variants));
            Effect { set, ..effect }
        };
        effects.into_iter().map(with_set).collect()
    }
}
