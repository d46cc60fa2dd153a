//! The parts of the default model that a tool can read, set or replace, on one small locus.

use std::error::Error;

use locuskit_cafeh::ndarray::array;
use locuskit_cafeh::{
    ActivityPattern, ActivityPrior, CafehParams, Inference, Kind, LdMatrix, LdOrigin, Learned,
    Studies, Study,
};

const STUDY_NAMES: [&str; 3] = ["cortex", "cerebellum", "liver"];

/// The two brain tissues, with IDs 0 and 1, seldom have a signal without each other.
#[derive(Debug)]
struct BrainTissuesAgree;

impl ActivityPrior for BrainTissuesAgree {
    fn compute_rate(&self, pattern: &ActivityPattern<'_>) -> f64 {
        let brain_count = pattern.iter_active_ids().filter(|&id| id < 2).count();
        if brain_count == 1 { 0.002 } else { 0.3 }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let ld = LdMatrix::new(array![[1.0, 0.5, 0.0], [0.5, 1.0, 0.0], [0.0, 0.0, 1.0]])?;
    let z = [[7.0, 3.6, 0.3], [1.4, 0.8, 0.1], [0.2, -0.4, 6.0]];
    let studies =
        z.each_ref().map(|z| Study { z, n: Some(400.0), ld: &ld, origin: LdOrigin::InSample });

    // A known sample overlap: the brain tissues have the same donors.
    let overlap = array![[1.0, 0.1, 0.0], [0.1, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let studies = Studies::new(&studies).noise_correlation(overlap);

    // Read the hyperparameters, and set one.
    let mut hyperparameters = Learned::default().hyperparameters().clone();
    println!("default concordance of signs: {}", hyperparameters.get_kind(Kind::Qtl).concordance);
    hyperparameters.qtl.concordance = 0.95;
    let params = CafehParams::default().hyperparameters(hyperparameters);

    // Each component's effects, with their standard errors and Bayes factors.
    let fit = params.fit(&studies)?;
    for component in &fit.components {
        for (study, name) in STUDY_NAMES.iter().enumerate() {
            let (effect, se) = (component.effect[study], component.effect_se[study]);
            let (variant, log_bf) = (component.lead(), component.log_bf[study]);
            println!("variant {variant} in {name}: {effect:.1} (SE {se:.1}), log BF {log_bf:.1}");
        }
    }

    // A prior of one's own on activity patterns, and the reference sampler's draws.
    let solver = params.activity_prior(BrainTissuesAgree).inference(Inference::Sampler).check()?;
    let (custom_fit, draws) = solver.sample(&studies)?;
    let (default, custom) = (fit.p_any[[0, 1]], custom_fit.p_any[[0, 1]]);
    println!(
        "the brain tissues share a signal: {default:.2} by default, {custom:.2} with this prior"
    );
    let pair_count = draws.iter().filter(|draw| draw.signals.len() == 2).count();
    println!("{pair_count} of {} draws have exactly two causal variants", draws.len());
    println!("{:?}", custom_fit.diagnostics.ok_or("the sampler gives diagnostics")?);
    Ok(())
}
