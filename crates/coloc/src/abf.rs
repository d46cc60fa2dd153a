//! Approximate Bayes factors from association statistics.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::vectorised;

/// The type of trait, which sets the prior variance of its effects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// Effects are in the trait's units.
    Quantitative {
        /// The trait's standard deviation.
        sd_y: f64,
    },
    /// Effects are log odds ratios.
    CaseControl,
}

impl Outcome {
    /// The prior standard deviation of a causal allele's effect, √W.
    pub fn prior_sd(self) -> f64 {
        match self {
            Self::Quantitative { sd_y } => 0.15 * sd_y,
            Self::CaseControl => 0.2,
        }
    }
}

/// log ABF = ½ [log(1 − r) + r z²], with r = W / (W + V) (Wakefield 2009).
///
/// `variance` is V, the squared standard error. A NaN in either slice gives NaN.
///
/// # Panics
/// If the slices differ in length.
pub fn log_abfs(z: &[f64], variance: &[f64], outcome: Outcome) -> Vec<f64> {
    assert_eq!(z.len(), variance.len(), "one variance for each z-score");
    let w = outcome.prior_sd().powi(2);
    // Only the log, which is small, is taken in single precision.
    let (mut logs, mut one_minus_r) = (vec![0.0; z.len()], vec![0.0_f32; z.len()]);
    vectorised!(simd => {
        for (((log, one_minus_r), z), v) in logs.iter_mut().zip(&mut one_minus_r).zip(z).zip(variance) {
            let inverse = 1.0 / (w + v);
            *log = 0.5 * w * inverse * z * z;
            *one_minus_r = ((v * inverse) as f32).max(f32::MIN_POSITIVE);
        }
        for offset in Lanes::steps(simd, one_minus_r.len()) {
            Lanes::load_or(simd, &one_minus_r[offset..], 1.0).ln().store(&mut one_minus_r[offset..]);
        }
        for (log, one_minus_r) in logs.iter_mut().zip(&one_minus_r) {
            *log += 0.5 * f64::from(*one_minus_r);
        }
    });
    logs
}

/// V where a study gives no standard error: 1 / (2 N f (1 − f)) for a trait of variance 1, and
/// that over s (1 − s) for log odds when a fraction s of the samples are cases.
///
/// With no `frequency` f, effects are taken to be those of a standardised genotype.
pub fn variance_from_frequency(frequency: Option<f64>, n: f64, case_fraction: Option<f64>) -> f64 {
    let genotype = frequency.map_or(1.0, |f| 2.0 * f * (1.0 - f));
    1.0 / (n * genotype * case_fraction.map_or(1.0, |s| s * (1.0 - s)))
}

/// A trait's standard deviation, from each variant's `(se, frequency, n)`: the regression of
/// 2 N f (1 − f) on 1 / se² through the origin has slope sdY². Rows with a NaN are skipped.
pub fn estimate_sd_y(variants: impl IntoIterator<Item = (f64, f64, f64)>) -> Option<f64> {
    let (mut xy, mut xx) = (0.0, 0.0);
    for (se, f, n) in variants {
        let (x, y) = (1.0 / (se * se), 2.0 * n * f * (1.0 - f));
        if (x * y).is_finite() {
            xy += x * y;
            xx += x * x;
        }
    }
    Some((xy / xx).sqrt()).filter(|sd| sd.is_normal())
}
