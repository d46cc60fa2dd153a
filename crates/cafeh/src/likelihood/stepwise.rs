//! Forward selection of lead variants over the whole locus. Its result selects the candidate
//! variants, estimates the noise and starts the chains; no probability is taken from it.

use locuskit_numeric::simd::Lanes;
use locuskit_numeric::{vector, vectorised};

use super::regression::GroupRegression;
use crate::prior::find_band;
use crate::prior::hyperparameters::BAND_COUNT;

/// The variance of the normal effect prior of a scan, on the scale of z-scores.
const SCAN_VARIANCE: f32 = 20.0;
/// A lead is added while the mean Bayes factor of a further signal is above this.
const MIN_MEAN_BAYES_FACTOR: f64 = 3.0;
/// A log Bayes factor above this is not exponentiated.
const MAX_EXPONENT: f32 = 20.0;

/// The log Bayes factor of a further signal at each variant, summed over its activity patterns.
pub(super) struct Scan {
    /// For signals that are active in about one study, and in half of them.
    sums: [Vec<f32>; 2],
    activities: [f32; 2],
}

impl Scan {
    pub(super) fn new(variant_count: usize, study_count: usize) -> Self {
        let activities = [(study_count as f32 + 1.0).recip(), 0.5];
        Self { sums: [(); 2].map(|()| vec![0.0; variant_count]), activities }
    }

    /// Adds a study whose `residuals` have `variance` times `information` as their variances.
    pub(super) fn add_study(&mut self, residuals: &[f32], information: &[f32], variance: f64) {
        let (gain, activities) = (0.5 * SCAN_VARIANCE / variance as f32, self.activities);
        vectorised!(simd => for offset in Lanes::steps(simd, residuals.len()) {
            let residual = Lanes::load(simd, &residuals[offset..]);
            let total = Lanes::load(simd, &information[offset..]) * SCAN_VARIANCE + 1.0;
            let shrinkage = Lanes::splat(simd, 1.0) / total;
            let exponent = residual * residual * shrinkage * gain;
            let bounded = exponent.min(Lanes::splat(simd, MAX_EXPONENT));
            let factor = bounded.exp() * shrinkage.sqrt();
            for (sums, activity) in self.sums.iter_mut().zip(activities) {
                let term = (factor * activity + (1.0 - activity)).ln() + (exponent - bounded);
                (Lanes::load(simd, &sums[offset..]) + term).store(&mut sums[offset..]);
            }
        });
    }

    /// Each variant's log Bayes factor.
    pub(super) fn finish(self) -> Vec<f32> {
        let [mut narrow, broad] = self.sums;
        vectorised!(simd => for offset in Lanes::steps(simd, broad.len()) {
            let first = Lanes::load(simd, &narrow[offset..]);
            let mean = first + (Lanes::load(simd, &broad[offset..]) - first).softplus() - std::f32::consts::LN_2;
            mean.store(&mut narrow[offset..]);
        });
        narrow
    }
}

pub(super) struct Lead {
    pub(super) variant: usize,
    /// Its LD with every variant, in each group.
    pub(super) columns: Vec<Vec<f32>>,
    /// The scan that selected it.
    pub(super) log_weights: Vec<f32>,
    /// Its largest r² with each variant in any group.
    pub(super) r2: Vec<f32>,
}

pub(super) struct Stepwise<'a> {
    pub(super) groups: Vec<GroupRegression<'a>>,
    pub(super) leads: Vec<Lead>,
    /// The best variant of the last scan, which is not in the regression.
    pub(super) runner_up: Lead,
}

impl<'a> Stepwise<'a> {
    /// Ignores the prior on variants: a sharp one would make a lead of every favoured variant,
    /// whatever its association.
    pub(super) fn run(mut groups: Vec<GroupRegression<'a>>, max_lead_count: usize) -> Self {
        let variant_count = groups[0].information.len();
        let study_count = groups.iter().map(|group| group.studies.len()).sum();
        let mut leads: Vec<Lead> = Vec::new();
        loop {
            let mut scan = Scan::new(variant_count, study_count);
            for group in &groups {
                for study in &group.studies {
                    scan.add_study(&study.residuals, &group.information, study.compute_variance());
                }
            }
            let mut log_weights = scan.finish();
            for lead in &leads {
                log_weights[lead.variant] = vector::FINITE_LOG_ZERO;
            }
            let log_mean = vector::log_sum_exp(&log_weights) - (variant_count as f64).ln();
            let lead = create_lead(&groups, log_weights);
            let mut is_added = false;
            if log_mean > MIN_MEAN_BAYES_FACTOR.ln() && leads.len() < max_lead_count {
                for (group, column) in groups.iter_mut().zip(&lead.columns) {
                    is_added |= group.add_lead(lead.variant, column);
                }
            }
            if !is_added {
                return Self { groups, leads, runner_up: lead };
            }
            leads.push(lead);
        }
    }

    /// The mean number of variants in each band of LD with a lead.
    pub(super) fn count_neighbours(&self) -> [f64; BAND_COUNT] {
        let leads =
            if self.leads.is_empty() { std::slice::from_ref(&self.runner_up) } else { &self.leads };
        let mut counts = [0.0; BAND_COUNT];
        for lead in leads {
            let others = lead.r2.iter().enumerate().filter(|(variant, _)| *variant != lead.variant);
            for band in others.filter_map(|(_, r2)| find_band(r2.sqrt())) {
                counts[band] += (leads.len() as f64).recip();
            }
        }
        counts
    }
}

fn create_lead(groups: &[GroupRegression<'_>], log_weights: Vec<f32>) -> Lead {
    let (variant, mut r2) = (vector::argmax(&log_weights), vec![0.0_f32; log_weights.len()]);
    let compute_column = |group: &GroupRegression<'_>| {
        let mut column = vec![0.0; log_weights.len()];
        group.group.ld.column(variant, &mut column);
        for (r2, r) in r2.iter_mut().zip(&column) {
            *r2 = if r * r > *r2 { r * r } else { *r2 };
        }
        column
    };
    let columns = groups.iter().map(compute_column).collect();
    Lead { variant, columns, log_weights, r2 }
}
