//! Log odds ratios of a binary trait.

use ndarray::{Array1, Array2, s};

use super::{Associations, GenotypeWindow};
use crate::Error;
use crate::dense::Cholesky;

/// Under this |z|, the first step of Newton's method is within a few percent of the estimate.
const MIN_ITERATED_SCORE: f64 = 2.0;
/// The precision of a normal prior on each log odds ratio, which keeps it finite under separation.
const PRIOR_PRECISION: f64 = 0.04;
const MAX_ITERATIONS: usize = 25;
/// Iteration ends when no linear predictor moves by this much.
const TOLERANCE: f64 = 1e-4;
/// A step moves no linear predictor by more than this.
const MAX_STEP: f64 = 3.0;

/// Adds the logistic regression of `y` on the rows of `design` to the linear `predictors`, and
/// returns its coefficients. `penalty` is the precision of their prior.
fn fit_logistic(
    design: &Array2<f64>,
    y: &Array1<f64>,
    predictors: &mut Array1<f64>,
    penalty: &Array1<f64>,
) -> Array1<f64> {
    let mut coefficients = Array1::zeros(design.nrows());
    for _ in 0..MAX_ITERATIONS {
        let means = predictors.mapv(|predictor| (1.0 + (-predictor).exp()).recip());
        let weighted = design * &means.mapv(|mean| mean * (1.0 - mean));
        let information = weighted.dot(&design.t()) + Array2::from_diag(penalty);
        let Ok(factor) = Cholesky::new(information.view()) else { break };
        let mut step = (design.dot(&(y - means)) - penalty * &coefficients).to_vec();
        factor.solve(&mut step);
        let change = design.t().dot(&ndarray::aview1(&step));
        let max_change = change.fold(0.0, |max: f64, change| max.max(change.abs()));
        let scale = (MAX_STEP / max_change).min(1.0);
        predictors.scaled_add(scale, &change);
        coefficients.scaled_add(scale, &ndarray::aview1(&step));
        if max_change < TOLERANCE {
            break;
        }
    }
    coefficients
}

impl GenotypeWindow<'_> {
    /// As [`associations`](Self::associations) for a trait with two values, the larger for cases.
    /// `beta` is the log odds ratio, `z` is the calibrated score statistic, and `se` their ratio.
    pub fn compute_case_control_associations(&self, y: &[f64]) -> Result<Associations, Error> {
        let mut tests = self.associations(y)?;
        self.convert_to_log_odds(y, &mut tests)?;
        if let Some(z) = tests.calibrated_z.take() {
            tests.z = z;
        }
        Ok(tests)
    }

    /// Converts `beta` and `se` of `tests`, the [`associations`](Self::associations) of a trait `y`
    /// that has two values, to log odds ratios. The larger value is that of cases.
    pub fn convert_to_log_odds(&self, y: &[f64], tests: &mut Associations) -> Result<(), Error> {
        let [control, case] =
            [f64::min, f64::max].map(|pick| y.iter().copied().reduce(pick).unwrap_or(f64::NAN));
        if let Some(&value) = y.iter().find(|&&y| y != control && y != case) {
            return Err(Error::NotBinary(value));
        }
        let (y, count) =
            (Array1::from_iter(y.iter().map(|&y| f64::from(y == case))), tests.z.len());
        tests.variance /= (case - control).powi(2);

        let basis = Vec::from_iter(self.genotypes.covariates.basis_vectors());
        let scale = (y.len() as f64).sqrt();
        let design =
            Array2::from_shape_fn((basis.len(), y.len()), |(k, i)| f64::from(basis[k][i]) * scale);
        let mut null = Array1::zeros(y.len());
        fit_logistic(&design, &y, &mut null, &Array1::from_elem(basis.len(), PRIOR_PRECISION));
        let mean_weight =
            null.mapv(|predictor| 0.5 / (1.0 + predictor.cosh())).sum() / y.len() as f64;

        let norms = self.residual_norms();
        for j in 0..count {
            let z = tests.calibrated_z.as_ref().map_or(tests.z[j], |z| z[j]);
            if tests.z[j].abs() >= MIN_ITERATED_SCORE {
                let residual = self.decode_residuals(&[j]);
                // The covariates' effects keep their proportions, and their scale is refitted.
                let mut design = Array2::ones((3, y.len()));
                design
                    .row_mut(0)
                    .assign(&residual.slice(s![0, ..y.len()]).mapv(|x| f64::from(x) * norms[j]));
                design.row_mut(1).assign(&null);
                let penalty = Array1::from_elem(3, PRIOR_PRECISION);
                tests.beta[j] = fit_logistic(&design, &y, &mut null.clone(), &penalty)[0];
                tests.se[j] = (tests.beta[j] / z).abs();
            } else {
                let divisor = mean_weight * (case - control);
                (tests.beta[j], tests.se[j]) = (tests.beta[j] / divisor, tests.se[j] / divisor);
            }
        }
        Ok(())
    }
}
