//! Linear models, with or without a random intercept.
//!
//! y = Xβ + u + e, where each group's u has variance θ²σ² and each e has σ². With W the products
//! of [X y] within groups, and Bₙ the sum of n m mᵀ over the groups of size n and mean m,
//! σ² [X y]ᵀ V⁻¹ [X y] = W + Σₙ Bₙ / (1 + nθ²). One pass over the rows thus serves every θ.

use std::collections::BTreeMap;

use locuskit_kernels::dense::Cholesky;
use locuskit_numeric::order::argmax;
use ndarray::{Array1, Array2, Axis, s};

use super::{Finding, GroupSummary, Moments};

/// A predictor is collinear with the others if its variance inflation factor exceeds this.
const MAX_VARIANCE_INFLATION: f64 = 1e9;

/// A linear model of `y`, with an intercept. Rows with a value that is not finite are excluded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Regression<'a> {
    /// The response.
    pub y: &'a [f64],
    /// The fixed effects' columns, each as long as `y`.
    pub predictors: &'a [&'a [f64]],
    /// Each row's group, for a random intercept; empty for none.
    pub groups: &'a [u32],
    /// The number of covariates already regressed out of every column, which reduces the residual
    /// degrees of freedom.
    pub n_absorbed_covariates: usize,
}

/// A fitted model.
#[derive(Clone, Debug, PartialEq)]
pub struct RegressionFit {
    /// Each predictor's slope and its Wald test, on Satterthwaite's degrees of freedom.
    pub slopes: Vec<Finding>,
    /// The variance of the random intercept, by REML.
    pub group_variance: f64,
    /// The residual variance.
    pub residual_variance: f64,
}

/// The cross-products of the intercept, the standardised predictors and the standardised response.
struct CrossProducts {
    within: Array2<f64>,
    /// Keyed by the group size n.
    between: BTreeMap<usize, BetweenGroupSums>,
    /// The residual degrees of freedom.
    degrees: f64,
}

/// The sums over the groups of one size n.
struct BetweenGroupSums {
    n_groups: f64,
    /// Bₙ.
    products: Array2<f64>,
}

/// The generalised least squares solution at one θ.
struct GlsSolution {
    beta: Array1<f64>,
    /// The coefficients' variances, over σ².
    variances: Array1<f64>,
    residual_squares: f64,
    /// log |V| + log |Xᵀ V⁻¹ X| at σ = 1.
    log_determinants: f64,
}

impl Regression<'_> {
    /// Fits the model; `None` if a column is constant or collinear, or the residual variance or
    /// degrees of freedom are 0. With one group, or one row in each, it is ordinary least squares.
    ///
    /// # Panics
    /// If a column is shorter than `y`.
    pub fn fit(&self) -> Option<RegressionFit> {
        let columns: Vec<&[f64]> = self.predictors.iter().copied().chain([self.y]).collect();
        let mut rows: Vec<usize> =
            (0..self.y.len()).filter(|&i| columns.iter().all(|c| c[i].is_finite())).collect();
        let moments: Vec<Moments> =
            columns.iter().map(|column| rows.iter().map(|&i| column[i]).collect()).collect();
        let sds: Vec<f64> = moments.iter().map(|moments| moments.variance().sqrt()).collect();
        let degrees = rows.len() as f64 - (columns.len() + self.n_absorbed_covariates) as f64;
        if degrees < 1.0 || !sds.iter().all(|&sd| sd.is_normal()) {
            return None;
        }
        rows.sort_by_key(|&i| self.groups.get(i));
        let mut values = Array2::from_shape_fn((rows.len(), columns.len() + 1), |(row, index)| {
            index
                .checked_sub(1)
                .map_or(1.0, |k| (columns[k][rows[row]] - moments[k].mean()) / sds[k])
        });
        let groups = rows.chunk_by(|&a, &b| self.groups.get(a) == self.groups.get(b));
        let sizes: Vec<usize> = groups.map(<[_]>::len).collect();
        let products = CrossProducts::new(&mut values, &sizes, degrees);

        let ols = products.solve(0.0)?;
        if ols.variances.iter().any(|variance| variance * degrees > MAX_VARIANCE_INFLATION) {
            return None;
        }
        let is_mixed = sizes.len() > 1 && sizes.len() < rows.len();
        let theta = if is_mixed { products.estimate_theta() } else { 0.0 };
        let solution = products.solve(theta)?;
        let (residual_variance, sd_y) =
            (solution.residual_squares / degrees, sds[self.predictors.len()]);
        let slope = |k: usize| {
            let (scale, se) =
                (sd_y / sds[k], (residual_variance * solution.variances[k + 1]).sqrt());
            let degrees = products.compute_satterthwaite_degrees(theta, k + 1).unwrap_or(degrees);
            Finding::from_t_test(
                if is_mixed { "mixed_model" } else { "wald" },
                "slope",
                scale * solution.beta[k + 1],
                scale * se,
                degrees,
                moments[self.predictors.len()].group(),
            )
        };
        let n_groups = is_mixed.then_some(GroupSummary { n: sizes.len() as u64, mean: f64::NAN });
        let with_groups =
            |slope: Finding| n_groups.map_or(slope, |groups| slope.with_second_group(groups));
        Some(RegressionFit {
            slopes: (0..self.predictors.len())
                .map(|k| slope(k).map(with_groups))
                .collect::<Option<_>>()?,
            group_variance: residual_variance * (theta * sd_y).powi(2),
            residual_variance: residual_variance * sd_y * sd_y,
        })
    }

    /// The first predictor's slope.
    pub fn estimate_first_slope(&self) -> Option<Finding> {
        self.fit()?.slopes.first().copied()
    }
}

impl CrossProducts {
    /// `values` has the rows of each group consecutively, `sizes` of them, and is centred within
    /// groups in place.
    fn new(values: &mut Array2<f64>, sizes: &[usize], degrees: f64) -> Self {
        let (mut between, mut first, width) = (BTreeMap::new(), 0, values.ncols());
        for &size in sizes {
            let mut group = values.slice_mut(s![first..first + size, ..]);
            let mean = group.sum_axis(Axis(0)) / size as f64;
            group -= &mean;
            let sums = between.entry(size).or_insert_with(|| BetweenGroupSums {
                n_groups: 0.0,
                products: Array2::zeros((width, width)),
            });
            sums.n_groups += 1.0;
            for ((a, b), sum) in sums.products.indexed_iter_mut() {
                *sum += size as f64 * mean[a] * mean[b];
            }
            first += size;
        }
        Self { within: values.t().dot(values), between, degrees }
    }

    fn solve(&self, theta: f64) -> Option<GlsSolution> {
        let (mut total, mut log_determinant) = (self.within.clone(), 0.0);
        for (&size, BetweenGroupSums { n_groups, products }) in &self.between {
            let ratio = size as f64 * theta * theta;
            total.scaled_add((1.0 + ratio).recip(), products);
            log_determinant += n_groups * ratio.ln_1p();
        }
        let y = total.nrows() - 1;
        let (factor, xy) =
            (Cholesky::new(total.slice(s![..y, ..y])).ok()?, total.slice(s![y, ..y]));
        let inverse = factor.inverse();
        let beta = inverse.dot(&xy);
        let residual_squares = total[[y, y]] - beta.dot(&xy);
        (residual_squares > 1e-12 * total[[y, y]]).then(|| GlsSolution {
            beta,
            variances: inverse.diag().to_owned(),
            residual_squares,
            log_determinants: log_determinant + factor.log_determinant(),
        })
    }

    /// −2 × the restricted log likelihood, profiled over σ, up to a constant.
    fn compute_deviance(&self, theta: f64) -> f64 {
        self.solve(theta)
            .map_or(f64::INFINITY, |s| s.log_determinants + self.degrees * s.residual_squares.ln())
    }

    /// The REML estimate of θ: a coarse grid over log θ, then successively finer grids around the
    /// minimum.
    fn estimate_theta(&self) -> f64 {
        let minimise_on_grid = |centre: f64, step: f64, radius: u32| {
            let log_theta = |index: usize| centre + step * (index as f64 - f64::from(radius));
            let likelihoods = (0..=2 * radius as usize)
                .map(|index| -self.compute_deviance(log_theta(index).exp()));
            argmax(likelihoods).map_or(centre, log_theta)
        };
        let coarse = minimise_on_grid(0.0, 0.5, 18);
        let theta = (2..24).fold(coarse, |log, k| minimise_on_grid(log, 0.5_f64.powi(k), 1)).exp();
        if self.compute_deviance(theta) < self.compute_deviance(0.0) - 1e-7 { theta } else { 0.0 }
    }

    /// Satterthwaite's degrees of freedom for a coefficient whose variance is v = σ² c(θ), which
    /// are 2 / Var(log v). Given θ, log σ² has variance 2 / degrees; log θ has variance 2 / the
    /// deviance's curvature, and affects both c and σ².
    fn compute_satterthwaite_degrees(&self, theta: f64, coefficient: usize) -> Option<f64> {
        const STEP: f64 = 0.01;
        let [down, up] = [-STEP, STEP].map(|step| theta * step.exp());
        let curvature = (self.compute_deviance(up) - 2.0 * self.compute_deviance(theta)
            + self.compute_deviance(down))
            / (STEP * STEP);
        let log_v =
            |theta| self.solve(theta).map(|s| (s.residual_squares * s.variances[coefficient]).ln());
        let slope = (log_v(up)? - log_v(down)?) / (2.0 * STEP);
        (curvature > 0.0).then(|| (self.degrees.recip() + slope * slope / curvature).recip())
    }
}
