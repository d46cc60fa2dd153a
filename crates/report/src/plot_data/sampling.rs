//! Sampling the variants that are plotted.
//!
//! A variant is sampled with a probability proportional to the studies' mean of exp(z² / 2). That
//! cancels the normal density, so the dense points near the axis thin out with no visible
//! threshold. All the studies have the same sample, so any two can be plotted against each other.

use super::leads::LeadCorrelations;
use super::study::PlotInput;

/// A variant with this |z| in some study is always kept: p < 1e-4.
const MIN_UNSAMPLED_Z: f32 = 3.89;
/// The bases on each side of a lead variant that a figure is likely to enlarge.
const DENSE_FLANK_BASES: f32 = 150_000.0;
/// Beyond this many studies, the sample is smaller.
const MAX_STUDIES_AT_FULL_RATE: usize = 8;

/// The indices of the sampled variants, in ascending order.
pub(super) fn sample_variants(
    x: &[u32],
    studies: &[PlotInput<'_>],
    leads: &[LeadCorrelations],
) -> Vec<usize> {
    // The expected sample size if every z is 0, and the additional density near a lead.
    let (null_variant_count, lead_density_factor) =
        if studies.len() <= MAX_STUDIES_AT_FULL_RATE { (400.0, 12.0) } else { (200.0, 3.0) };
    let variant_count = x.len();
    let mut weights = vec![0.0_f32; variant_count];
    for study in studies {
        for (weight, &z) in weights.iter_mut().zip(study.z) {
            *weight += compute_weight(z as f32);
        }
    }
    let required =
        studies.iter().flat_map(|s| [&s.set_leads[..], &s.discordant, &[s.top]].concat());
    for j in required.chain(leads.iter().map(|lead| lead.variant)) {
        weights[j] = f32::INFINITY;
    }

    let rate = null_variant_count / (variant_count * studies.len()) as f32;
    let is_sampled = |&j: &usize| {
        let get_distance = |lead: &LeadCorrelations| x[j].abs_diff(x[lead.variant]);
        let lead_distance = leads.iter().take(2).map(get_distance).min().unwrap_or(u32::MAX) as f32;
        let probability = rate
            * weights[j]
            * (1.0 + lead_density_factor / (1.0 + (lead_distance / DENSE_FLANK_BASES).powi(4)));
        // Multiples of the golden ratio spread evenly over 0 to 1, and need no seed.
        let uniform = (j as u32).wrapping_mul(0x9e37_79b9) as f32 / u32::MAX as f32;
        uniform < probability
    };
    (0..variant_count).filter(is_sampled).collect()
}

/// About exp(z² / 2), without a branch or a call, since it runs on every z-score of a job.
fn compute_weight(z: f32) -> f32 {
    let weight = (1.0 + (z * z).max(0.0) / 32.0).powi(16);
    if z.abs() >= MIN_UNSAMPLED_Z { f32::INFINITY } else { weight }
}
