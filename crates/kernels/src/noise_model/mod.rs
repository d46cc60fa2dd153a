//! The noise model of summary statistics.
//!
//! [`LdQc::screen`](crate::ld_qc::LdQc::screen) corrects the z-scores that every solver fits: for
//! uneven sample sizes and imputation errors (`measurement`, `proxies`, `precision`), and for a
//! polygenic background (`background`). The joint model takes the likelihood behind those scores
//! (`errors`). After a fit, variants without a statistic or without LD
//! join its signals (`candidates`). The solvers themselves allow for a reference panel's LD.
//!
//! # A reference panel
//!
//! With b the fitted effects on the z scale, the residual z − Rb at variant j has variance
//! τ²ⱼ = 1 + (1/B + λ) ξⱼ, where ξⱼ = (Rb)ⱼ² + b′Rb, B is the panel's size and λ is the mismatch
//! that B does not explain. This is the finite-panel model of susieR.
//!
//! Variants are ranked by small differences in their residuals, which a τ² that differs among them
//! distorts. So the solvers use one τ² = 1 + (1/B + λ) b′Rb for all variants. Throughout this
//! module, `fitted` is Rb, `explained` is b′Rb and `variance` is τ².
//!
//! | Step | Function | Used by |
//! |---|---|---|
//! | τ² | [`PanelNoise::compute_variance`] | All |
//! | λ | [`PanelNoise::estimate_mismatch_by_moments`] | SuSiE, the joint model |
//! | | [`PanelNoise::estimate_mismatch_by_likelihood`] | The search |
//! | Rb | [`PanelNoise::shrink_small_correlations`] | SuSiE |
//! | Bayes factors | [`PanelNoise::temper_log_bayes_factors`], [`compute_evidence_penalty`] | SuSiE |
//! | | [`ReferenceLdAdjustment`] | The search |
//! | Outlier tests | [`PanelNoise::with_screening_floor`] | LD quality control |

mod background;
mod candidates;
mod correction;
mod errors;
mod estimation;
mod measurement;
mod precision;
mod proxies;
pub(crate) mod selection;
mod signals;
mod subset;

pub(crate) use self::background::estimate_inflation;
pub use self::candidates::{CredibleSetParams, UnlinkedVariant, separate_unlinked};
pub(crate) use self::candidates::{add_unlinked_candidates, add_untyped_candidates};
pub use self::correction::{ReferenceLdAdjustment, compute_evidence_penalty};
pub use self::errors::{MeasurementErrors, PooledLikelihood};
pub use self::estimation::EffectFit;
pub(crate) use self::measurement::{correct_scores, estimate_error_rate};
pub use self::precision::{VariantPrecision, compute_median_sample_size};
pub use self::subset::find_better_leads;
use crate::LdOrigin;

/// The λ of a panel of unknown size, until λ is estimated.
const UNKNOWN_SIZE_INITIAL_MISMATCH: f64 = 0.002;
/// The smallest 1/B + λ with which a variant is tested for discordance.
const MIN_SCREENING_RATE: f64 = 0.005;

/// A rate above both this and 2/B is as often an unfitted signal as it is noise, so it is replaced
/// by its geometric mean with the larger of the two.
const TYPICAL_RATE: f64 = 0.01;

/// The noise parameters of one study's LD at one locus.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PanelNoise {
    /// 1/B; 0 if the panel's size is unknown, in which case λ includes it.
    pub sampling: f64,
    /// λ.
    pub mismatch: f64,
}

impl PanelNoise {
    /// A panel's noise with λ = 0; `None` for LD from the study's own samples.
    pub fn from_origin(origin: LdOrigin) -> Option<Self> {
        let LdOrigin::Panel { samples } = origin else { return None };
        Some(Self { sampling: samples.map_or(0.0, |size| 1.0 / size as f64), mismatch: 0.0 })
    }

    /// Sets a starting value of λ if the panel's size is unknown, so that τ² is above 1 before
    /// the first estimate.
    pub fn with_initial_mismatch(self) -> Self {
        if self.sampling == 0.0 {
            Self { mismatch: UNKNOWN_SIZE_INITIAL_MISMATCH, ..self }
        } else {
            self
        }
    }

    /// Raises the rate to a floor that stands in for λ, which is not estimated before a fit.
    pub fn with_screening_floor(self) -> Self {
        Self { sampling: self.rate().max(MIN_SCREENING_RATE), mismatch: 0.0 }
    }

    /// Raises the rate to the most that a fit accepts as typical of such a panel.
    pub(crate) fn with_background_floor(self) -> Self {
        Self { sampling: self.compute_typical_rate(), mismatch: 0.0 }
    }

    fn compute_typical_rate(&self) -> f64 {
        TYPICAL_RATE.max(2.0 * self.sampling)
    }

    /// 1/B + λ.
    pub fn rate(&self) -> f64 {
        self.sampling + self.mismatch
    }

    /// One τ² for all variants, where the other effects have b′Rb = `explained`.
    pub fn compute_variance(&self, explained: f64) -> f64 {
        1.0 + self.rate() * explained.max(0.0)
    }
}
