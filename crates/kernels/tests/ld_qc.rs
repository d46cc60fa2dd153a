//! `LdQc`: which studies it screens, what it reports, and that each step runs once.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use locuskit_core_types::{CredibleSet, Effect, Posterior};
use locuskit_kernels::ld_qc::{LdQc, LdVerdict, ScreenedStudy, SolverInput};
use locuskit_kernels::{Ld, LdMatrix, LdOrigin, Study};
use ndarray::Array2;

const VARIANTS: usize = 60;
const CAUSAL: usize = 30;
const FLIPPED: usize = 32;

/// LD that decays with distance, and that counts the calls of its methods.
struct CountingLd {
    matrix: LdMatrix<'static>,
    call_count: AtomicUsize,
}

fn compute_correlation(i: usize, j: usize) -> f32 {
    0.97_f32.powi(i.abs_diff(j) as i32)
}

impl CountingLd {
    fn new() -> Self {
        let r = Array2::from_shape_fn([VARIANTS; 2], |(i, j)| compute_correlation(i, j));
        Self { matrix: LdMatrix::new(r).unwrap(), call_count: AtomicUsize::new(0) }
    }

    fn take_call_count(&self) -> usize {
        self.call_count.swap(0, Relaxed)
    }
}

impl Ld for CountingLd {
    fn n_variants(&self) -> usize {
        VARIANTS
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.call_count.fetch_add(1, Relaxed);
        self.matrix.multiply(b, out);
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        self.call_count.fetch_add(1, Relaxed);
        self.matrix.submatrix(variants)
    }
}

/// The expected z-scores of one causal variant, with the signs of `flipped` reversed.
fn compute_z(flipped: &[usize]) -> Vec<f64> {
    let sign = |j| if flipped.contains(&j) { -1.0 } else { 1.0 };
    (0..VARIANTS).map(|j| sign(j) * 12.0 * f64::from(compute_correlation(CAUSAL, j))).collect()
}

fn create_study<'a>(z: &'a [f64], ld: &'a dyn Ld) -> Study<'a> {
    Study { z, n: None, ld, origin: LdOrigin::InSample }
}

#[test]
fn report_and_screened_study_exclude_exactly_the_flipped_variants() {
    for (flipped, verdict) in
        [(&[][..], LdVerdict::Consistent), (&[FLIPPED], LdVerdict::Discordant)]
    {
        let ld: Box<dyn Ld> = Box::new(CountingLd::new());
        let qc = LdQc::from_parts(compute_z(flipped), None, ld, LdOrigin::InSample);
        let report = qc.get_report().unwrap();
        assert_eq!((&report.discordant[..], report.verdict), (flipped, verdict));
        // The mismatch is that of the input, although the verdict is that of the screened study.
        assert_eq!(report.mismatch > 0.01, !flipped.is_empty(), "{report:?}");
        let untyped = Vec::from_iter((0..VARIANTS).filter(|&j| qc.screen().z[j].is_nan()));
        assert_eq!(untyped, flipped);
        assert_eq!(qc.get_input().z, compute_z(flipped));
    }
}

#[test]
fn each_step_runs_once_and_only_on_demand() {
    let (z, ld) = (compute_z(&[FLIPPED]), CountingLd::new());
    let qc = LdQc::new(&create_study(&z, &ld));
    assert_eq!(ld.take_call_count(), 0);
    let screened = qc.screen();
    assert!(ld.take_call_count() > 0);
    assert!(qc.screen().z[FLIPPED].is_nan() && screened.to_ld_qc().screen().z[FLIPPED].is_nan());
    assert_eq!(ld.take_call_count(), 0);
    for is_first_call in [true, false] {
        assert!(qc.get_report().is_some());
        assert_eq!(ld.take_call_count() > 0, is_first_call);
    }
}

#[test]
fn own_genotypes_and_unchecked_studies_are_not_screened() {
    let (z, ld) = (compute_z(&[FLIPPED]), CountingLd::new());
    let study = create_study(&z, &ld);
    let own_genotypes = Study { origin: LdOrigin::OwnGenotypes, ..study };
    for qc in [own_genotypes.to_ld_qc(), ScreenedStudy::new_unchecked(study).to_ld_qc()] {
        assert_eq!((qc.screen().z, qc.get_report()), (&z[..], None));
    }
    assert_eq!(ld.take_call_count(), 0);
}

#[test]
fn invalid_or_empty_study_has_no_report() {
    let ld = CountingLd::new();
    for z in [&[9.0][..], &[f64::INFINITY; VARIANTS], &[f64::NAN; VARIANTS]] {
        let qc = [LdQc::new(&create_study(z, &ld))];
        assert!(LdQc::precompute_mismatches(&qc).is_err());
        assert_eq!((qc[0].screen().z.len(), qc[0].get_report()), (z.len(), None));
    }
}

#[test]
fn only_correlated_one_variant_sets_are_flagged() {
    let (z, ld) = (compute_z(&[]), CountingLd::new());
    let qc = LdQc::new(&create_study(&z, &ld));
    let is_flagged = |sets: [&[usize]; 2]| {
        let effects = sets.map(|variants| {
            let set = Some(CredibleSet { variants: variants.into(), purity: 1.0 });
            Effect { alpha: Vec::new(), lbf: Vec::new(), set }
        });
        qc.has_correlated_singletons(&Posterior { pip: Vec::new(), effects: effects.into() })
    };
    // r is 0.512 at a distance of 22, and 0.496 at 23.
    assert!(is_flagged([&[0], &[22]]));
    assert!(!is_flagged([&[0], &[23]]) && !is_flagged([&[0], &[1, 2]]));
}
