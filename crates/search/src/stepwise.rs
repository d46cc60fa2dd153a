//! Forward stepwise selection, to estimate a panel's noise before the search.
//!
//! A panel's errors leave part of each strong signal in the residuals, where it is fitted as
//! further signals. Every set must be scored against the same τ², so b′Rb and λ are estimated once,
//! from a stepwise fit.

use locuskit_kernels::noise_model::{PanelNoise, ReferenceLdAdjustment};
use locuskit_numeric::vector;

use crate::scanner::ExtensionScanner;

/// Large enough to shrink no real effect, since the shrunk part would be estimated as mismatch.
pub(crate) const STEPWISE_PRIOR_VARIANCE: f64 = 1e4;
const MAX_STEPWISE_VARIANTS: usize = 10;

/// The adjustment, and `panel` with its mismatch estimated. `z` is NaN for untyped variants.
///
/// A real signal that is not yet fitted also inflates λ. So selection continues past steps that are
/// not significant, and the estimate is that of the last step whose gain is significant under its
/// λ.
pub(crate) fn estimate_panel_noise(
    panel: PanelNoise,
    mut scanner: ExtensionScanner,
    z: &[f64],
) -> (ReferenceLdAdjustment, PanelNoise) {
    let (mut set, mut scores, mut explained) = (Vec::new(), vec![0.0; z.len()], 0.0);
    // The z² that one of this many null variants is unlikely to reach.
    let threshold = 2.0 * (100.0 * z.len() as f64).ln();
    let mut accepted = (ReferenceLdAdjustment::NONE, panel);
    while set.len() < MAX_STEPWISE_VARIANTS {
        scanner.scan(&mut scores);
        let best = vector::argmax(&scores);
        // Twice the score, without its penalty for the prior's width, is about the added b′Rb.
        let gain = 2.0 * f64::from(scores[best]) + STEPWISE_PRIOR_VARIANCE.ln();
        if gain < threshold {
            break;
        }
        set.push(best);
        scanner.set_base(&set);
        let pairs = || z.iter().map(|&z| z as f32).zip(scanner.residual());
        let residual: Vec<f32> = pairs().map(|(z, &e)| if z.is_nan() { z } else { e }).collect();
        let fitted: Vec<f32> = pairs().map(|(z, e)| if z.is_nan() { 0.0 } else { z - e }).collect();
        let mut noise = panel;
        noise.estimate_mismatch_by_likelihood(&residual, &fitted, explained + gain);
        if gain > threshold * noise.compute_variance(explained) {
            accepted = (ReferenceLdAdjustment::new(noise, explained + gain), noise);
        }
        explained += gain;
    }
    accepted
}
