//! The likelihood of one signal, on the variants in LD with its lead.
//!
//! If variant c has the effect b, the measured scores y are normal with mean b R_c and covariance
//! A = τ² R + E, where E is the covariance of their errors. All that they say about b is in
//! s = R_c′ A⁻¹ y, which has variance q = R_c′ A⁻¹ R_c. Without errors, τ s / √q is y_c itself.
//! With them, it pools what c and its proxies measure, and it exists for an untyped c too.

use locuskit_numeric::log_space::log_sum_exp;
use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::precision::VariantPrecision;
use super::signals::{Lead, LocusScores};
use crate::dense::Cholesky;

/// The variance that rounding, and haplotypes that a panel lacks, add to a score at τ² = 1.
const MIN_ERROR_VARIANCE: f64 = 0.002;
/// How often the diagonal of E is raised fourfold if R is indefinite.
const MAX_DIAGONAL_INCREASES: i32 = 6;

/// The measurements near one signal.
pub(super) struct ProxyModel<'a> {
    /// The correlations of the measured variants with each other, and with all candidates.
    own_r: Array2<f64>,
    r: Array2<f64>,
    /// The measured scores, without the other signals' effects.
    scores: Array1<f64>,
    /// The part of E that is known.
    known_errors: Array2<f64>,
    /// The measured variants, and their expected scores under all the signals.
    means: Vec<(usize, f64)>,
    precision: &'a VariantPrecision,
    /// τ².
    variance: f64,
    /// The diagonal of E that stands for the errors of R itself.
    min_error: f64,
}

/// What a [`ProxyModel`] is made from; the last three fields are its own.
pub(super) struct Measurements<'a> {
    pub variants: &'a [usize],
    pub scores: Array1<f64>,
    pub own_r: Array2<f64>,
    pub r: Array2<f64>,
}

/// The evidence for each candidate at one error rate.
pub(super) struct ProxyEvidence {
    /// τ s / √q.
    pub scores: Vec<f64>,
    /// τ² q, which is 1 for a variant that is measured without error.
    pub information: Vec<f64>,
    /// The log likelihood of the measurements, summed over the candidates.
    pub log_likelihood: f64,
}

impl<'a> ProxyModel<'a> {
    /// The signal of one `lead` of `locus`. The candidates are the `measured` variants, then the
    /// `untyped` ones.
    pub fn new(
        locus: &LocusScores<'a>,
        lead: &Lead,
        measured: &[usize],
        untyped: &[usize],
    ) -> Self {
        let LocusScores { ref rescaled, ld, precision, ref fit, variance } = *locus;
        let (r, count) = (ld.submatrix(&[measured, untyped].concat()), measured.len());
        let isolate =
            |&j: &usize| f64::from(rescaled[j] - fit.fitted[j] + lead.effect * lead.column[j]);
        let measurements = Measurements {
            variants: measured,
            scores: measured.iter().map(isolate).collect(),
            own_r: r.slice(s![..count, ..count]).mapv(f64::from),
            r: r.slice(s![..count, ..]).mapv(f64::from),
        };
        Self::from_measurements(measurements, &fit.fitted, precision, variance)
    }

    /// `fitted` is the expected score of each variant of the locus, and `variance` is τ².
    pub fn from_measurements(
        Measurements { variants, scores, own_r, r }: Measurements<'_>,
        fitted: &[f32],
        precision: &'a VariantPrecision,
        variance: f64,
    ) -> Self {
        let mut known_errors = Array2::zeros(own_r.dim());
        for (i, &first) in variants.iter().enumerate() {
            for (j, &second) in variants[..=i].iter().enumerate() {
                let error = precision.compute_error_covariance(first, second, own_r[[i, j]] as f32);
                (known_errors[[i, j]], known_errors[[j, i]]) = (error.into(), error.into());
            }
        }
        Self {
            own_r,
            r,
            scores,
            known_errors,
            means: variants.iter().map(|&j| (j, fitted[j].into())).collect(),
            precision,
            variance,
            min_error: MIN_ERROR_VARIANCE * variance * variance,
        }
    }

    /// The evidence at one rate of imputation error. `None` if R is far from positive definite.
    pub fn evaluate(&self, error_rate: f64) -> Option<ProxyEvidence> {
        self.evaluate_inflated(error_rate, 1.0)
    }

    /// The Cholesky factor L of A, with τ² multiplied by `inflation`, and the columns L⁻¹ [y R].
    pub fn whiten(&self, error_rate: f64, inflation: f64) -> Option<(Cholesky, Array2<f64>)> {
        let count = self.scores.len();
        let mut covariance = &self.own_r * (self.variance * inflation) + &self.known_errors;
        for (entry, &(variant, mean)) in covariance.diag_mut().iter_mut().zip(&self.means) {
            *entry += self.precision.compute_imputation_variance(variant, mean, error_rate);
        }
        let factor = (0..MAX_DIAGONAL_INCREASES).find_map(|step| {
            let diagonal = Array2::<f64>::eye(count) * self.min_error * 4_f64.powi(step);
            Cholesky::new((diagonal + &covariance).view()).ok()
        })?;
        let columns = concatenate![Axis(1), self.scores.view().insert_axis(Axis(1)), self.r];
        let whitened = factor.whiten(columns.view());
        Some((factor, whitened))
    }

    /// [`evaluate`](Self::evaluate) with τ² multiplied by `inflation`.
    pub fn evaluate_inflated(&self, error_rate: f64, inflation: f64) -> Option<ProxyEvidence> {
        let ((factor, whitened), variance) =
            (self.whiten(error_rate, inflation)?, self.variance * inflation);
        let (y, r) = (whitened.column(0), whitened.slice(s![.., 1..]));
        let (mut products, mut squares) = (Array1::zeros(r.ncols()), Array1::zeros(r.ncols()));
        for (row, &y) in r.outer_iter().zip(y) {
            products.scaled_add(y, &row);
            squares.zip_mut_with(&row, |sum: &mut f64, r| *sum += r * r);
        }
        let z = Vec::from_iter(products.iter().zip(&squares).map(|(s, q)| s / q.sqrt()));
        let log_sum = log_sum_exp(z.iter().zip(&squares).map(|(z, q)| 0.5 * (z * z - q.ln())));
        Some(ProxyEvidence {
            scores: z.iter().map(|z| z * variance.sqrt()).collect(),
            information: squares.iter().map(|q| (q * variance).min(1.0)).collect(),
            log_likelihood: log_sum - 0.5 * (factor.log_determinant() + y.dot(&y)),
        })
    }
}
