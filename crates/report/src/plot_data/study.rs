//! One study at a locus, as its plots need it.

use locuskit_core_types::StudyKind;
use locuskit_dataset::StudyData;
use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::{LdOrigin, Study};
use locuskit_numeric::order::argmax;
use locuskit_results::{FitRecord, VISIBLE_PIP};

/// One study's statistics and fit. A variant is referred to by its offset in the locus.
pub(super) struct PlotInput<'a> {
    pub name: &'a str,
    pub kind: StudyKind,
    pub z: &'a [f64],
    /// The degrees of freedom, where `z` is known to be Student's t.
    degrees_of_freedom: Option<f64>,
    pub solver: Option<Study<'a>>,
    /// The variant with the largest |z|.
    pub top: usize,
    /// The first variant of each credible set.
    pub set_leads: Vec<usize>,
    pub discordant: Vec<usize>,
    pub pips: Vec<(usize, f32)>,
}

impl<'a> PlotInput<'a> {
    /// A study without LD or a fit; `None` if every z-score is missing.
    pub fn from_z_scores(name: &'a str, kind: StudyKind, z: &'a [f64]) -> Option<Self> {
        let top = argmax(z.iter().map(|z| z.abs()))?;
        let (degrees_of_freedom, solver, set_leads, discordant, pips) = Default::default();
        Some(Self { name, kind, z, degrees_of_freedom, solver, top, set_leads, discordant, pips })
    }

    /// `indices` are the catalogue indices of the locus's variants.
    pub fn new(
        data: &'a StudyData<'a>,
        record: Option<&FitRecord>,
        indices: &[u32],
    ) -> Option<Self> {
        let mut study = Self::from_z_scores(&data.info.name, data.info.kind, &data.z)?;
        study.degrees_of_freedom = data.variance.and(data.n).filter(|&n| n > 4.0).map(|n| n - 2.0);
        study.solver = data.solver_input().ok().map(|input| *input);
        if let Some(FitRecord { signals, details, pips, .. }) = record {
            let find_offset = |index: &u32| indices.binary_search(index).ok();
            study.set_leads =
                signals.iter().filter_map(|signal| find_offset(signal.set.first()?)).collect();
            study.discordant = details.discordant.iter().filter_map(find_offset).collect();
            let likely = pips.iter().filter(|row| row.1 >= VISIBLE_PIP);
            study.pips = likely
                .filter_map(|(index, pip)| Some((find_offset(index)?, *pip as f32)))
                .collect();
        }
        Some(study)
    }

    /// The standard normal z-score that has the variant's p-value.
    pub fn get_normal_z(&self, variant: usize) -> f64 {
        self.degrees_of_freedom.map_or(self.z[variant], |degrees_of_freedom| {
            convert_t_to_z(self.z[variant], degrees_of_freedom)
        })
    }

    /// R_{·S} R_SS⁻¹ z_S: each z-score as the LD predicts it from the signals' lead variants S.
    pub fn predict_z(&self) -> Option<Vec<f32>> {
        const RIDGE: f64 = 0.001;
        let Study { z, ld, .. } = self.solver.filter(|s| s.origin != LdOrigin::OwnGenotypes)?;
        let mut leads: Vec<usize> =
            self.set_leads.iter().copied().filter(|&j| !z[j].is_nan()).collect();
        if leads.is_empty() {
            leads.push(argmax(z.iter().map(|z| z.abs()))?);
        }
        let mut r = ld.submatrix(&leads).mapv(f64::from);
        r.diag_mut().mapv_inplace(|one| one + RIDGE);
        let mut effects: Vec<f64> = leads.iter().map(|&j| self.z[j]).collect();
        Cholesky::new(r.view()).ok()?.solve(&mut effects);
        let (mut b, mut expected) = (vec![0.0; z.len()], vec![0.0; z.len()]);
        for (&j, effect) in leads.iter().zip(effects) {
            b[j] += effect as f32;
        }
        ld.multiply(&b, &mut expected);
        let lacks_ld = |&j: &usize| z[j].is_nan() && !self.discordant.contains(&j);
        for j in (0..z.len()).filter(lacks_ld) {
            expected[j] = f32::NAN;
        }
        Some(expected)
    }
}

/// The normal deviate with the p-value of Student's t, by the first two terms of Hill (1970).
fn convert_t_to_z(t: f64, degrees_of_freedom: f64) -> f64 {
    let a = degrees_of_freedom - 0.5;
    let square = a * (t * t / degrees_of_freedom).ln_1p();
    (square.sqrt() * (1.0 + (square + 3.0) / (48.0 * a * a))).copysign(t)
}

#[cfg(test)]
mod tests {
    #[test]
    fn converted_t_statistic_has_the_same_p_value() {
        // qnorm(pt(-t, degrees, log.p = TRUE), log.p = TRUE)
        for (t, degrees_of_freedom, z) in [
            (2.0, 20.0, -1.8862),
            (8.0, 60.0, -6.5739),
            (20.0, 300.0, -15.9310),
            (45.0, 300.0, -24.7680),
        ] {
            assert!(
                (super::convert_t_to_z(-t, degrees_of_freedom) - z).abs() < 0.002,
                "{t} on {degrees_of_freedom}"
            );
        }
    }
}
