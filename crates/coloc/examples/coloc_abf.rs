//! Colocalizes an eQTL with a case-control GWAS that gives only z-scores.

use locuskit_coloc::{
    BayesFactors, ColocParams, Outcome, ParamsError, log_abfs, variance_from_frequency,
};

fn main() -> Result<(), ParamsError> {
    let frequencies = [0.1, 0.3, 0.32, 0.2];
    let compute_factors = |z: [f64; 4], n, case_fraction, outcome| {
        let variance = frequencies.map(|f| variance_from_frequency(Some(f), n, case_fraction));
        BayesFactors::new(log_abfs(&z, &variance, outcome))
    };
    let eqtl =
        compute_factors([1.1, 7.9, 7.6, 0.4], 500.0, None, Outcome::Quantitative { sd_y: 1.0 });
    let gwas = compute_factors([0.3, 5.6, 5.7, 1.2], 40_000.0, Some(0.25), Outcome::CaseControl);

    if let Some(fit) = ColocParams::default().check()?.fit(&eqtl, &gwas) {
        println!("H0 to H4: {:.3?}", fit.hypotheses());
        println!("H4 stays above 0.8 down to p12 = {:.1e}", fit.p12_for(0.8));
        println!("The shared variant: {:.2?}", fit.shared_variants(0.01));
    }
    Ok(())
}
