//! Simulates a small cohort and lists the causal variants of its GWAS.

use locuskit_simulate::{CohortParams, ParamsError};

fn main() -> Result<(), ParamsError> {
    let cohort = CohortParams::default().genes(30).simulate()?;
    println!("{} variants, {} eQTLs", cohort.variants.len(), cohort.truth.eqtls.len());
    for signal in &cohort.truth.gwas {
        let relation = if signal.shared { "acts through" } else { "only lies near" };
        let (variant, gene) = (&cohort.variants[signal.variant], &cohort.genes[signal.gene]);
        println!("{} {relation} {}", variant.id, gene.name);
    }
    Ok(())
}
