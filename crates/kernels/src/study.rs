//! The input of every solver: one study's z-scores and LD at one locus.

use crate::{Error, Ld};

/// The samples that the LD was computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LdOrigin {
    /// The genotypes that gave the z-scores, so the residual variance can be estimated.
    OwnGenotypes,
    /// A matrix that is declared to come from the study's own samples.
    InSample,
    /// A reference panel of other samples, so the LD is noisy.
    Panel {
        /// The panel's size, where known.
        samples: Option<usize>,
    },
}

/// One study at one locus.
#[derive(Clone, Copy)]
pub struct Study<'a> {
    /// Each variant's Wald statistic, beta / SE; NaN where the study lacks the variant.
    pub z: &'a [f64],
    /// The sample size, less one for each covariate; where unknown, it is taken as large.
    pub n: Option<f64>,
    /// The variants' LD, counting the same alleles as `z`.
    pub ld: &'a dyn Ld,
    /// Where that LD comes from.
    pub origin: LdOrigin,
}

impl Study<'_> {
    /// Checks that `z` has a value for each variant of `ld`, and that `z` and the sample sizes
    /// are in range.
    pub fn check(&self) -> Result<(), Error> {
        Error::check_length("z-scores for this LD", self.ld.n_variants(), self.z.len())?;
        // The solvers square scores in single precision.
        if self.z.iter().any(|z| z.abs() > 1e9) {
            return Err(Error::NotFinite("z-scores"));
        }
        match (self.n, self.origin) {
            (Some(n), _) if !(n > 2.0 && n.is_finite()) => Err(Error::SampleSize(n)),
            (_, LdOrigin::Panel { samples: Some(size @ 0..=2) }) => {
                Err(Error::SampleSize(size as f64))
            }
            _ => Ok(()),
        }
    }

    /// The z-scores on the scale of the trait's total variance, z √((n − 1) / (z² + n − 2)),
    /// which is √(n − 1) times the correlation of variant and trait (Zou et al. 2022).
    pub fn compute_scores(&self) -> Vec<f32> {
        let adjust = |z: f64, n: f64| z * ((n - 1.0) / (z * z + n - 2.0)).sqrt();
        self.z.iter().map(|&z| self.n.map_or(z, |n| adjust(z, n)) as f32).collect()
    }

    /// The inverse of [`compute_scores`](Self::compute_scores), for one score.
    pub(crate) fn convert_to_z(&self, score: f64) -> f64 {
        self.n
            .map_or(score, |n| score * ((n - 2.0) / (n - 1.0 - score * score).max(1e-3 * n)).sqrt())
    }

    /// The indices of the variants whose z-score is not NaN.
    pub fn find_typed_variants(&self) -> Vec<usize> {
        (0..self.z.len()).filter(|&j| !self.z[j].is_nan()).collect()
    }
}
