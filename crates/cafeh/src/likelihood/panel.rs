//! The likelihood of a study whose LD is from a reference panel.
//!
//! Its noise variance is τ² = 1 + (1/B + λ) b′Rb. But a signal's own errors in LD do not affect
//! how its variants rank, so for each signal g of a stepwise regression the variance is the smaller
//! τ²_g, without that signal. The log likelihood gains (1/τ²_g − 1/τ²) z²/2, for the residual z
//! given the other signals, at the best variant that is active in the study.

use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::noise_model::PanelNoise;
use locuskit_numeric::vector;
use ndarray::Array2;

use super::groups::LdGroup;
use super::regression::GroupRegression;
use super::stepwise::Stepwise;
use crate::rows::row;

/// The maximum number of leads in a study's own regression.
const MAX_LEAD_COUNT: usize = 10;

/// λ is at least the smaller of this and 1/B, because a panel's errors have heavy tails.
const MISMATCH_FLOOR: f64 = 0.002;
/// The typical 1 − r of two variants that compete for one signal.
const PROXY_CONTRAST_VARIANCE: f64 = 0.05;
/// The χ² from which a lead is significant.
const MIN_CHI_SQUARE: f64 = 12.0;
/// The share of a signal's largest gain from which two variants get it all.
const MIN_PAIR_SHARE: f32 = 0.3;

/// One study's own stepwise regression.
pub(super) struct PanelFit {
    pub(super) panel: PanelNoise,
    /// τ².
    pub(super) variance: f64,
    pub(super) signals: Vec<PanelSignal>,
}

pub(super) struct PanelSignal {
    pub(super) variant: usize,
    /// In units of τ.
    effect: f32,
    /// τ²/τ²_g − 1.
    precision_gain: f32,
}

impl PanelFit {
    /// `None` if the LD is not from a panel.
    pub(super) fn new(
        group: &LdGroup<'_>,
        study: usize,
        all: &[ScreenedStudy<'_>],
    ) -> Option<Self> {
        let initial = PanelNoise::from_origin(group.origin)?.with_initial_mismatch();
        let create_regression = || GroupRegression::new(group, &[study], all, |_| Some(initial));
        let leads = Stepwise::run(vec![create_regression()], MAX_LEAD_COUNT).leads;
        // A signal that is not yet fitted inflates λ, which would hide it. So the leads are found
        // without λ, and kept up to the last that is significant under the λ of its own residuals.
        let fit_leads = |count: usize| {
            let (mut regression, mut significant_count) = (create_regression(), 0);
            for (number, lead) in (1..=count).zip(&leads) {
                let before = regression.studies[0].compute_explained();
                regression.add_lead(lead.variant, &lead.columns[0]);
                regression.estimate_mismatch();
                let study = &regression.studies[0];
                let variance = study.panel.unwrap_or(initial).compute_variance(before);
                if study.compute_explained() - before > MIN_CHI_SQUARE * variance {
                    significant_count = number;
                }
            }
            (regression, significant_count)
        };
        let (regression, _) = fit_leads(fit_leads(leads.len()).1);
        let study = &regression.studies[0];
        let (panel, explained) = (study.panel?, study.compute_explained());
        let panel = PanelNoise {
            mismatch: panel.mismatch.max(panel.sampling.min(MISMATCH_FLOOR)),
            ..panel
        };
        let variance = study.compute_variance().max(panel.compute_variance(explained));
        let error_variance =
            group.errors.map_or(0.0, |errors| errors.compute_lead_error_variance());
        // Measurement errors add to the variance of the contrast between two proxies, under either τ².
        let error_share = error_variance / PROXY_CONTRAST_VARIANCE;
        let create_signal = |&variant: &usize| {
            let direction = regression.compute_direction(variant)?;
            let score = direction.compute_score(study);
            let own_variance = panel.compute_variance(explained - f64::from(score * score));
            Some(PanelSignal {
                variant,
                effect: score * direction.coefficient_scale / variance.sqrt() as f32,
                precision_gain: ((panel.compute_variance(explained) - own_variance)
                    / (own_variance + error_share)) as f32,
            })
        };
        Some(Self {
            panel,
            variance,
            signals: regression.pivots.iter().filter_map(create_signal).collect(),
        })
    }

    /// For each signal, the gain in log likelihood at each of the candidate `variants`.
    pub(super) fn compute_gains(
        &self,
        variants: &[usize],
        scores: &[f32],
        gram: &Array2<f32>,
    ) -> Vec<PanelGains> {
        let get_row = |signal: &PanelSignal| {
            row(gram, variants.binary_search(&signal.variant).expect("every lead is a candidate"))
        };
        let mut residuals = scores.to_vec();
        for signal in &self.signals {
            vector::axpy(-signal.effect, get_row(signal), &mut residuals);
        }
        let compute_gains = |signal: &PanelSignal| {
            let variants = residuals.iter().zip(get_row(signal)).zip(gram.diag());
            let gains = Vec::from_iter(variants.map(|((residual, r), information)| {
                let score = residual + signal.effect * r;
                0.5 * signal.precision_gain * score * score / information.max(1e-3)
            }));
            PanelGains { max_gain: vector::max(&gains), gains }
        };
        self.signals.iter().map(compute_gains).collect()
    }
}

/// The gains in log likelihood for one signal of a study's regression.
pub(crate) struct PanelGains {
    /// By candidate.
    pub(crate) gains: Vec<f32>,
    max_gain: f32,
}

impl PanelGains {
    /// The gain of two sets of variants together. Two variants that each explain a good part of the
    /// signal may explain it all, so they get its largest gain.
    #[inline(always)]
    pub(crate) fn combine(&self, a: f32, b: f32) -> f32 {
        let [smaller, larger] = if a < b { [a, b] } else { [b, a] };
        if smaller >= MIN_PAIR_SHARE * self.max_gain { self.max_gain } else { larger }
    }

    /// The gain when `variants` are active in the study.
    pub(crate) fn compute_gain(&self, variants: impl Iterator<Item = usize>) -> f32 {
        variants.fold(0.0, |gain, variant| self.combine(gain, self.gains[variant]))
    }
}
