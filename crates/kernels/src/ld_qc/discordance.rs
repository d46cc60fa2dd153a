//! Variants whose statistics contradict those of their neighbours in LD.
//!
//! A wrong statistic causes harm if it resembles an independent signal, so the candidates are the
//! variants that forward selection picks. Each is tested against its closest neighbours by kriging
//! (Zou et al. 2022): with Ω = R⁻¹, the others predict zⱼ as μⱼ = zⱼ − cⱼ (Ωz)ⱼ, with conditional
//! variance cⱼ = 1 / Ωⱼⱼ. A causal effect b moves zⱼ − μⱼ by only cⱼ b, which distinguishes a
//! poorly tagged causal variant from an outlier. The result does not depend on the variants' order.

use locuskit_numeric::order::argmax_last;
use ndarray::{Array1, Array2, Axis};

use crate::dense::Cholesky;
use crate::noise_model::selection::{ForwardSelection, RIDGE, select_closest_variants};
use crate::noise_model::{PanelNoise, VariantPrecision};
use crate::{Error, LdOrigin, Study};

/// A variant is a candidate from this conditional z².
const MIN_CANDIDATE_CHI_SQUARE: f32 = 9.0;
/// Selection ends when this many candidates have passed the test.
const MAX_SIGNALS: usize = 12;
/// Selection also ends when this many have failed it.
const MAX_DISCORDANT: usize = 200;
/// The neighbours that predict a candidate, in addition to the signals selected before it.
const NEIGHBOUR_COUNT: usize = 24;
/// How often the ridge is quadrupled if R is indefinite. By Gershgorin's theorem the last suffices.
const MAX_RIDGE_INCREASES: i32 = 7;

/// Prior odds, against a correct statistic with no effect. A flip is given low odds, since
/// a second signal with no proxies can mimic one.
const CAUSAL_PRIOR_ODDS: f64 = 5e-3;
const FLIPPED_PRIOR_ODDS: f64 = 4e-4;
const OUTLIER_PRIOR_ODDS: f64 = 2.5e-3;
/// The prior odds that a second, linked causal variant masks a causal variant's effect.
const MASKED_PRIOR_ODDS: f64 = 0.1;
/// The SD of z − μ, as a fraction of their magnitude, from imputation and uneven sample sizes.
const RELATIVE_ERROR_SD: f64 = 0.03;
/// The same for a variant that is stronger than a panel predicts. A causal variant looks like
/// that wherever the panel overstates its tags.
const PANEL_RELATIVE_ERROR_SD: f64 = 0.1;

/// A variant whose statistic contradicts the LD.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DiscordantVariant {
    /// Its index in the study.
    pub variant: usize,
    /// The z-score that its neighbours predict.
    pub expected: f64,
    /// Whether the other sign would fit, as when its alleles are swapped.
    pub flipped: bool,
}

/// The variants that would be fitted as signals only because their statistics contradict the LD.
/// Solvers exclude them by default: see [`LdQc`](super::LdQc).
pub fn discordant_variants(study: &Study<'_>) -> Result<Vec<DiscordantVariant>, Error> {
    find_discordant_variants(study, &VariantPrecision::default(), 0.0)
}

/// [`discordant_variants`], allowing for the errors that `precision` and a rate of imputation error imply.
pub(super) fn find_discordant_variants(
    study: &Study<'_>,
    precision: &VariantPrecision,
    error_rate: f64,
) -> Result<Vec<DiscordantVariant>, Error> {
    study.check()?;
    let scores = precision.rescale_scores(&study.compute_scores());
    let error_variances = precision.compute_error_variances(&scores, error_rate);
    let mut selection = ForwardSelection::new(&scores, &error_variances);
    let (mut discordant, mut column) = (Vec::new(), vec![0.0; scores.len()]);
    while selection.signals.len() < MAX_SIGNALS && discordant.len() < MAX_DISCORDANT {
        let Some(candidate) = selection.find_next_candidate(MIN_CANDIDATE_CHI_SQUARE) else {
            break;
        };
        study.ld.column(candidate, &mut column);
        let variants = select_neighbourhood(&selection, candidate, &column);
        let z = variants.iter().map(|&j| f64::from(scores[j])).collect();
        let mut r = study.ld.submatrix(&variants).mapv(f64::from);
        for (entry, &j) in r.diag_mut().iter_mut().zip(&variants) {
            *entry += f64::from(error_variances.get(j).copied().unwrap_or(0.0));
        }
        let marginal_chi_square = selection.residual[candidate].powi(2)
            / (selection.variance[candidate].max(0.0) + RIDGE as f32);
        match KrigingModel::new(z, r, study.origin)?
            .test_candidate_outlier(marginal_chi_square.into())
        {
            Some(OutlierTest { expected, flipped, .. }) => {
                discordant.push(DiscordantVariant { variant: candidate, expected, flipped });
            }
            None => _ = selection.condition_on(candidate, &column),
        }
        selection.residual[candidate] = f32::NAN;
    }
    Ok(discordant)
}

/// The candidate, its closest neighbours and the signals.
fn select_neighbourhood(
    selection: &ForwardSelection,
    candidate: usize,
    column: &[f32],
) -> Vec<usize> {
    let is_neighbour = |j: usize| j != candidate && !selection.residual[j].is_nan();
    let mut variants = select_closest_variants(column, NEIGHBOUR_COUNT, is_neighbour);
    variants.insert(0, candidate);
    variants.extend(selection.signals.iter().map(|signal| signal.variant));
    variants
}

/// The test of one variant against its neighbours.
struct OutlierTest {
    /// The log posterior odds that its statistic is wrong.
    log_odds: f64,
    expected: f64,
    flipped: bool,
}

/// The joint distribution of a few variants' scores, the candidate first.
struct KrigingModel {
    z: Array1<f64>,
    /// Ω, with zeros for the variants that were removed.
    precision: Array2<f64>,
    /// The variance of a causal effect, or of an outlier.
    slab_variance: f64,
    /// The variance of a score about what the LD predicts.
    noise_variance: f64,
    is_panel: bool,
}

impl KrigingModel {
    fn new(z: Array1<f64>, r: Array2<f64>, origin: LdOrigin) -> Result<Self, Error> {
        // Rounded or pairwise correlations can be indefinite.
        let factorise = |step| {
            let ridge = Array2::<f64>::eye(z.len()) * RIDGE * 4_f64.powi(step);
            Cholesky::new((ridge + &r).view())
        };
        let factor = (0..MAX_RIDGE_INCREASES)
            .find_map(|step| factorise(step).ok())
            .map_or_else(|| factorise(MAX_RIDGE_INCREASES), Ok)?;
        let slab_variance = z.fold(25.0, |max: f64, z| max.max(z * z));
        let panel = PanelNoise::from_origin(origin);
        let noise_variance =
            panel.map_or(1.0, |panel| panel.with_screening_floor().compute_variance(slab_variance));
        Ok(Self {
            z,
            precision: factor.inverse(),
            slab_variance,
            noise_variance,
            is_panel: panel.is_some(),
        })
    }

    /// The candidate's test, if it is an outlier. One outlier makes its neighbours fail too, so the
    /// variant with the highest log odds is removed repeatedly until the others pass.
    /// `marginal_chi_square` is the candidate's z², given only the earlier signals.
    fn test_candidate_outlier(mut self, marginal_chi_square: f64) -> Option<OutlierTest> {
        let mut members: Vec<usize> = (0..self.z.len()).collect();
        loop {
            let coefficients = self.precision.dot(&self.z);
            let test_member = |j: usize| {
                let marginal = if j == 0 { marginal_chi_square } else { f64::INFINITY };
                self.compute_outlier_log_odds(j, coefficients[j], marginal)
            };
            let worst =
                members.remove(argmax_last(members.iter().map(|&j| test_member(j).log_odds))?);
            let test = test_member(worst);
            if test.log_odds <= 0.0 {
                return None;
            }
            if worst == 0 {
                return Some(test);
            }
            let column = self.precision.column(worst).to_owned();
            for (mut row, weight) in self.precision.axis_iter_mut(Axis(0)).zip(&column) {
                row.scaled_add(-weight / column[worst], &column);
            }
        }
    }

    /// `coefficient` is (Ωz)ⱼ.
    fn compute_outlier_log_odds(
        &self,
        j: usize,
        coefficient: f64,
        marginal_chi_square: f64,
    ) -> OutlierTest {
        let (z, conditional_variance) = (self.z[j], self.precision[[j, j]].recip());
        let expected = z - conditional_variance * coefficient;
        let is_stronger = z * expected > 0.0 && z.abs() > expected.abs();
        let lenient_sd = if self.is_panel { PANEL_RELATIVE_ERROR_SD } else { RELATIVE_ERROR_SD };
        let max_square = (z * z).max(expected * expected);
        let variance = |relative_sd: f64| {
            conditional_variance * self.noise_variance + relative_sd * relative_sd * max_square
        };
        let null_variance = variance(if is_stronger { lenient_sd } else { RELATIVE_ERROR_SD });
        let compute_log_density =
            |odds: f64, x: f64, variance: f64| odds.ln() - 0.5 * (variance.ln() + x * x / variance);
        let null = compute_log_density(1.0, z - expected, null_variance);
        let causal = compute_log_density(
            CAUSAL_PRIOR_ODDS,
            z - expected,
            null_variance + conditional_variance * conditional_variance * self.slab_variance,
        );
        let flipped = compute_log_density(FLIPPED_PRIOR_ODDS, z + expected, variance(lenient_sd));
        let outlier = compute_log_density(OUTLIER_PRIOR_ODDS, z, self.slab_variance);
        // A lone causal variant explains at least as much z² without its neighbours as with them.
        let excess = conditional_variance * coefficient * coefficient - marginal_chi_square;
        let log_masking_odds =
            (-0.5 * excess / self.noise_variance).clamp(MASKED_PRIOR_ODDS.ln(), 0.0);
        OutlierTest {
            log_odds: (flipped - null.max(causal + log_masking_odds))
                .max(outlier - null.max(causal)),
            expected,
            flipped: flipped > outlier,
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn outlier_log_odds_match_four_normal_densities() {
        let panel = LdOrigin::Panel { samples: Some(100) };
        for (origin, rate, lenient_sd) in
            [(LdOrigin::InSample, 0.0, RELATIVE_ERROR_SD), (panel, 0.01, PANEL_RELATIVE_ERROR_SD)]
        {
            for (z, is_stronger) in [(-30.0, true), (-9.0, false), (18.0, false), (25.0, false)] {
                let r = array![[1.0, 0.9], [0.9, 1.0]];
                let model = KrigingModel::new(array![z, -20.0], r, origin).unwrap();
                let actual = model.compute_outlier_log_odds(
                    0,
                    model.precision.dot(&model.z)[0],
                    f64::INFINITY,
                );

                let (mean, conditional_variance) = (-20.0 * 0.9 / 1.01, 1.01 - 0.81 / 1.01);
                let (slab_variance, magnitude) = (f64::max(z * z, 400.0), f64::max(z.abs(), -mean));
                let variance = |relative_sd: f64| {
                    conditional_variance * (1.0 + rate * slab_variance)
                        + (relative_sd * magnitude).powi(2)
                };
                let null_variance =
                    variance(if is_stronger { lenient_sd } else { RELATIVE_ERROR_SD });
                let [null, causal, flipped, outlier] = [
                    (1.0, mean, null_variance),
                    (
                        CAUSAL_PRIOR_ODDS,
                        mean,
                        null_variance + conditional_variance.powi(2) * slab_variance,
                    ),
                    (FLIPPED_PRIOR_ODDS, -mean, variance(lenient_sd)),
                    (OUTLIER_PRIOR_ODDS, 0.0, slab_variance),
                ]
                .map(|(odds, mean, v)| odds * (-(z - mean).powi(2) / v / 2.0).exp() / v.sqrt());
                let log_odds = (flipped.max(outlier) / null.max(causal)).ln();
                assert!((actual.log_odds - log_odds).abs() < 1e-6, "{z} {origin:?}");
                assert!(
                    (actual.expected - mean).abs() < 1e-9 && actual.flipped == (flipped > outlier)
                );
            }
        }
    }
}
