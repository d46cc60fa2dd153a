//! The random-effects test of Han and Eskin (2011), whose null hypothesis has neither a mean effect
//! nor heterogeneity.

use std::f64::consts::LN_2;

use locuskit_numeric::log_space::log_add;
use locuskit_numeric::tails::log_chi_square;

use crate::pooled::compute_weighted_mean;
use crate::study_effect::StudyEffect;

/// The likelihood ratio test of βᵢ ~ N(μ, vᵢ + τ²) against μ = τ² = 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Re2Test {
    /// Twice the log likelihood ratio.
    pub statistic: f64,
    /// The natural log of the asymptotic p-value, ½ P(χ²₁ > S) + ½ P(χ²₂ > S).
    /// With few studies it is conservative.
    pub log_p: f64,
}

impl Re2Test {
    pub(crate) fn new(studies: &[StudyEffect]) -> Self {
        let null_deviance: f64 = studies.iter().map(|s| s.beta * s.beta / s.variance).sum();
        let statistic = (null_deviance - minimise_deviance(studies)).max(0.0);
        let log_p = log_add(log_chi_square(statistic, 1), log_chi_square(statistic, 2)) - LN_2;
        Self { statistic, log_p }
    }
}

/// −2 log likelihood at τ², profiled over μ, minus Σ log(2πv).
fn compute_deviance(studies: &[StudyEffect], tau2: f64) -> f64 {
    let (mean, _) = compute_weighted_mean(studies, tau2);
    let weighted_squares: f64 =
        studies.iter().map(|s| s.compute_squared_residual(mean) / (s.variance + tau2)).sum();
    // Multiplying eight factors before each log saves time.
    let inflation =
        |chunk: &[StudyEffect]| chunk.iter().map(|s| 1.0 + tau2 / s.variance).product::<f64>();
    weighted_squares + studies.chunks(8).map(|chunk| inflation(chunk).ln()).sum::<f64>()
}

/// The minimum deviance over τ². There can be several local minima, so each one on a geometric grid
/// is refined.
fn minimise_deviance(studies: &[StudyEffect]) -> f64 {
    let (mean, _) = compute_weighted_mean(studies, 0.0);
    let max_tau2 = studies.iter().map(|s| s.compute_squared_residual(mean)).fold(0.0, f64::max);
    let min_variance = studies.iter().map(|s| s.variance).fold(f64::INFINITY, f64::min);
    let descending = std::iter::successors(Some(max_tau2), |tau2| Some(tau2 / 2.5));
    let grid_points = descending.take_while(|&tau2| tau2 > min_variance / 10.0).chain([0.0]);
    let mut grid = Vec::with_capacity(16);
    grid.extend(grid_points.map(|tau2| (tau2, compute_deviance(studies, tau2))));
    let is_local_minimum = |&i: &usize| {
        grid[i.saturating_sub(1)..grid.len().min(i + 2)].iter().all(|near| grid[i].1 <= near.1)
    };
    let local_minima = (0..grid.len()).filter(is_local_minimum);
    local_minima.map(|i| refine_minimum(studies, grid[i])).fold(f64::INFINITY, f64::min)
}

/// The deviance at the local minimum near the starting point, by Fisher scoring: τ² ← Σu²[(β − μ)²
/// − v] / Σu². A step is halved until it lowers the deviance.
fn refine_minimum(studies: &[StudyEffect], (mut tau2, mut min_deviance): (f64, f64)) -> f64 {
    for _ in 0..200 {
        let (mean, _) = compute_weighted_mean(studies, tau2);
        let (mut excess, mut total) = (0.0, 0.0);
        for study @ StudyEffect { variance, .. } in studies {
            let weight = (variance + tau2).powi(-2);
            excess += weight * (study.compute_squared_residual(mean) - variance);
            total += weight;
        }
        let step = (excess / total).max(0.0) - tau2;
        if step * step * total < 1e-12 {
            break;
        }
        let trials = (0..8).map(|halvings| tau2 + step / f64::from(1 << halvings));
        match trials
            .map(|tau2| (tau2, compute_deviance(studies, tau2)))
            .find(|trial| trial.1 < min_deviance)
        {
            Some(better) => (tau2, min_deviance) = better,
            None => break,
        }
    }
    min_deviance
}
