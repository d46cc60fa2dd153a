//! The example of Wang et al. (2021): a prior selects one of four variants in perfect LD.

use locuskit_core_types::Prior;
use locuskit_susie_reweight::{Linkage, ReweightParams, posterior_from_pips};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let posterior = posterior_from_pips(vec![0.25; 4], &[vec![0, 1, 2, 3]]);
    let prior = Prior::from_weights([1.73e-3, 6.11e-5, 1.00e-5, 8.62e-6])?;
    for max_ratio in [None, Some(100.0)] {
        let reweighter = ReweightParams::default().max_ratio(max_ratio).check()?;
        let reweighted = reweighter.apply(&posterior, &prior, Linkage::Unknown)?;
        println!("ratio cap {max_ratio:?}: PIPs {:.3?}", reweighted.pip);
    }
    Ok(())
}
