//! The simulated cohort's LD, effects and sizes against its parameters.

use locuskit_simulate::{CohortParams, SimulatedCohort};
use ndarray::{Array1, ArrayView1};

fn simulate_cohort() -> SimulatedCohort {
    CohortParams::default().genes(60).gwas_samples(10_000).simulate().unwrap()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    Array1::from_iter(values).mean().unwrap()
}

fn covariance(x: ArrayView1<f64>, y: ArrayView1<f64>) -> f64 {
    (&x - x.mean().unwrap()).dot(&y) / x.len() as f64
}

#[test]
fn seed_determines_cohort() {
    let params = CohortParams::default().genes(2).samples(30).gwas_samples(1_000);
    assert_eq!(params.simulate(), params.simulate());
    assert_ne!(params.simulate(), params.clone().seed(2).simulate());
    assert!(params.genes(0).simulate().unwrap_err().to_string().contains("genes"));
}

#[test]
fn ld_decays_with_distance() {
    let x = simulate_cohort().dosages(0..3_000);
    let r2 = |i: usize, j: usize| {
        let (a, b) = (x.column(i), x.column(j));
        covariance(a, b).powi(2) / covariance(a, a) / covariance(b, b)
    };
    let at_lag = |lag: usize| mean((0..2_000).step_by(4).map(|j| r2(j, j + lag)));
    let (near, middle, far) = (at_lag(2), at_lag(80), at_lag(900));
    assert!(near > 0.1 && near > 1.5 * middle && far < 0.01, "{near} {middle} {far}");
    let has_proxy = |j: usize| (j - 30..j + 30).any(|k| k != j && r2(j, k) > 0.8);
    assert!(mean((50..2_000).step_by(20).map(|j| f64::from(has_proxy(j)))) > 0.4);
}

#[test]
fn regressions_recover_the_true_effects() {
    let cohort = simulate_cohort();
    let ratios = cohort.truth.eqtls.iter().filter(|eqtl| eqtl.effects[0] != 0.0).map(|eqtl| {
        let x = cohort.dosages(eqtl.variant..eqtl.variant + 1);
        let (x, y) = (x.column(0), cohort.tissues[0].expression.row(eqtl.gene));
        covariance(x, y) / covariance(x, x) / eqtl.effects[0]
    });
    assert!((mean(ratios) - 1.0).abs() < 0.15);
    let ratios = cohort.truth.gwas.iter().filter_map(|signal| {
        let row = cohort.gwas.associations.iter().find(|row| row.variant == signal.variant)?;
        Some(row.beta / signal.effect)
    });
    assert!((mean(ratios) - 1.0).abs() < 0.15);
}

#[test]
fn the_gwas_is_null_far_from_its_signals() {
    let cohort = simulate_cohort();
    let far = |j: usize| cohort.truth.gwas.iter().all(|signal| signal.variant.abs_diff(j) > 250);
    let rows = cohort.gwas.associations.iter().filter(|row| far(row.variant));
    let chi_square = mean(rows.map(|row| (row.beta / row.se).powi(2)));
    assert!((0.75..1.35).contains(&chi_square), "{chi_square}");
}

#[test]
fn causal_variants_are_enriched_in_peaks_and_shared_flags_are_correct() {
    let SimulatedCohort { variants, tracks, truth, .. } = simulate_cohort();
    let in_dnase_peak = |j: usize| f64::from(tracks[2].covers(&variants[j].chrom, variants[j].pos));
    let background = mean((0..variants.len()).map(in_dnase_peak));
    assert!(mean(truth.eqtls.iter().map(|eqtl| in_dnase_peak(eqtl.variant))) > 4.0 * background);
    for signal in &truth.gwas {
        assert_eq!(signal.shared, truth.eqtls.iter().any(|eqtl| eqtl.variant == signal.variant));
    }
    assert_eq!(truth.gwas.iter().filter(|signal| signal.shared).count(), 8);
}

#[test]
fn parts_have_same_donors_and_match_parameters() {
    let small = CohortParams::default().samples(60).variants(50).gwas_samples(1_000);
    let params = small.clone().genes(500).tissues(4).tissue_samples([20, 50]).causal(vec![2]);
    let params = params.sharing(0.25).gwas_shared(0.1);
    let parts: Vec<SimulatedCohort> = params.parts().unwrap().collect();
    assert_eq!(parts.iter().map(|part| part.genes.len()).collect::<Vec<_>>(), [240, 240, 20]);
    for (first, last) in parts[0].tissues.iter().zip(&parts[2].tissues) {
        assert_eq!((&first.donors, &first.covariates), (&last.donors, &last.covariates));
    }
    let sizes: Vec<usize> = parts[1].tissues.iter().map(|t| t.expression.ncols()).collect();
    assert_eq!(sizes, [50, 40, 30, 20]);

    let eqtls = || parts.iter().flat_map(|part| &part.truth.eqtls);
    assert_eq!(eqtls().count(), 1_000);
    let active = mean(eqtls().map(|e| e.effects.iter().filter(|&&b| b != 0.0).count() as f64));
    assert!((active - 1.75).abs() < 0.08, "{active}");
    assert_eq!(parts.iter().flat_map(|p| &p.truth.gwas).filter(|signal| signal.shared).count(), 10);
    let per_window = mean((1..239).map(|gene| parts[0].cis_variants(gene).len() as f64));
    assert!((per_window - 50.0).abs() < 3.0, "{per_window}");

    assert_eq!(small.parts().unwrap().next(), small.simulate().ok());
    assert!(small.causal(vec![0]).simulate().unwrap().truth.eqtls.is_empty());
}
