//! One study's likelihood, in the form that CAFEH-G and CAFEH-S have in common.
//!
//! With d the precision of each variant's effect b, write u = b √d. Both log likelihoods are then
//! s′u − ½ u′Ru plus a constant, for scores s and LD R.

use locuskit_kernels::ld_qc::SolverInput;
use locuskit_kernels::{Associations, Error, Genotypes, Ld, LdOrigin, Study};

/// One study at one locus. A variant that it lacks has NaN statistics, and no effect in it.
///
/// [`from_study`](Self::from_study) screens summary statistics, as the command does for a project.
/// The other constructors keep every variant, as the authors' program and `cafeh --mode` do.
#[derive(Clone)]
pub struct StudyLikelihood<'a> {
    /// s; 0 for a variant that the study lacks.
    pub(super) scores: Vec<f32>,
    /// d; 0 for a variant that the study lacks.
    pub(super) precisions: Vec<f32>,
    pub(super) ld: &'a dyn Ld,
    /// The trait that gave the scores, for CAFEH-G.
    pub(super) phenotype: Option<TraitSummary>,
}

#[derive(Clone, Copy)]
pub(super) struct TraitSummary {
    pub samples: f64,
    /// The noise variance that the scores and precisions assume.
    pub variance: f64,
    /// y′y once covariates are removed.
    pub squares: f64,
}

impl<'a> StudyLikelihood<'a> {
    /// CAFEH-G for a study with its own genotypes. Otherwise CAFEH-S without the discordant
    /// variants: from effects if `se` is above 0 for every typed variant, or else from z-scores.
    pub fn from_study(study: &impl SolverInput<'a>, se: Option<&[f64]>) -> Result<Self, Error> {
        let qc = study.to_ld_qc();
        let (Study { z, n, origin, .. }, ld) = (qc.exclude_discordant(), qc.ld());
        if let (LdOrigin::OwnGenotypes, Some(n)) = (origin, n) {
            return Self::from_standardised(z, n, ld);
        }
        let sample_sizes = vec![n.unwrap_or(f64::INFINITY); z.len()];
        if let Some(se) = se {
            Error::check_length("standard errors", z.len(), se.len())?;
            if z.iter().zip(se).all(|(z, se)| z.is_nan() || *se > 0.0) {
                let beta: Vec<f64> = z.iter().zip(se).map(|(z, se)| z * se).collect();
                return Self::from_effects(&beta, se, &sample_sizes, ld);
            }
        }
        Self::from_z(z, &sample_sizes, ld)
    }

    /// CAFEH-S from each variant's effect, standard error and sample size. An infinite sample
    /// size leaves the standard error as it is; otherwise it becomes √(β²/n + se²).
    pub fn from_effects(
        beta: &[f64],
        se: &[f64],
        n: &[f64],
        ld: &'a dyn Ld,
    ) -> Result<Self, Error> {
        Error::check_length("standard errors", beta.len(), se.len())?;
        check_sample_sizes(n, beta.len())?;
        let variants = beta.iter().zip(se).zip(n).map(|((beta, se), n)| {
            let precision = (beta * beta / n + se * se).recip();
            (beta * precision.sqrt(), precision)
        });
        Self::new(variants, ld, None)
    }

    /// CAFEH-S from each variant's z-score and sample size. Effects are on the scale of z.
    pub fn from_z(z: &[f64], n: &[f64], ld: &'a dyn Ld) -> Result<Self, Error> {
        check_sample_sizes(n, z.len())?;
        Self::new(z.iter().zip(n).map(|(z, n)| (z / (1.0 + z * z / n).sqrt(), 1.0)), ld, None)
    }

    /// CAFEH-G from genotypes on their own scale and the trait `y`. The noise variance is that of
    /// `y` before the covariates are removed, as in the authors' program.
    pub fn from_genotypes(genotypes: &'a Genotypes, y: &[f64]) -> Result<Self, Error> {
        let associations = genotypes.full_window().compute_uncalibrated_associations(y)?;
        Self::from_associations(genotypes, y, &associations)
    }

    /// [`from_genotypes`](Self::from_genotypes), given the `associations` of `y`.
    pub(super) fn from_associations(
        genotypes: &'a Genotypes,
        y: &[f64],
        associations: &Associations,
    ) -> Result<Self, Error> {
        let variance = ndarray::aview1(y).var(0.0);
        let squares = associations.variance * (associations.n - 1.0);
        let variants = associations
            .beta
            .iter()
            .zip(genotypes.full_window().residual_norms())
            .map(|(beta, norm)| (beta * norm / variance.sqrt(), norm * norm / variance));
        Self::new(
            variants,
            genotypes,
            Some(TraitSummary { samples: y.len() as f64, variance, squares }),
        )
    }

    /// CAFEH-G from the z-scores of `n` samples' own genotypes, with the genotypes and the trait
    /// scaled to variance 1 once covariates are removed.
    pub fn from_standardised(z: &[f64], n: f64, ld: &'a dyn Ld) -> Result<Self, Error> {
        Study { z, n: Some(n), ld, origin: LdOrigin::OwnGenotypes }.check()?;
        let variants = z.iter().map(|z| (z * (n / (z * z + n - 2.0)).sqrt(), n));
        Self::new(variants, ld, Some(TraitSummary { samples: n, variance: 1.0, squares: n }))
    }

    fn new(
        variants: impl Iterator<Item = (f64, f64)>,
        ld: &'a dyn Ld,
        phenotype: Option<TraitSummary>,
    ) -> Result<Self, Error> {
        let (mut scores, mut precisions) = (Vec::new(), Vec::new());
        for (score, precision) in variants {
            let is_typed = !(score.is_nan() || precision.is_nan());
            // The solver squares scores and multiplies by precisions in single precision.
            let in_range = score.abs() <= 1e6 && (1e-24..=1e24).contains(&precision);
            if precision.is_infinite() || is_typed && !in_range {
                return Err(Error::NotFinite("effects and their precisions, in single precision,"));
            }
            scores.push(if is_typed { score as f32 } else { 0.0 });
            precisions.push(if is_typed { precision as f32 } else { 0.0 });
        }
        Error::check_length("statistics for this LD", ld.n_variants(), scores.len())?;
        Ok(Self { scores, precisions, ld, phenotype })
    }
}

fn check_sample_sizes(n: &[f64], n_variants: usize) -> Result<(), Error> {
    Error::check_length("sample sizes", n_variants, n.len())?;
    n.iter().find(|&&n| n <= 2.0).map_or(Ok(()), |&n| Err(Error::SampleSize(n)))
}
