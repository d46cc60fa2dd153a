//! Builds a posterior from one signal's probabilities, and lists its credible set.

use locuskit_core_types::{Chrom, CredibleSet, Effect, Posterior, Variant};

fn main() {
    let variants =
        [100, 250, 400, 900].map(|pos| Variant::new(".", Chrom::new("1"), pos, "A", "G"));
    let alpha = vec![0.02, 0.7, 0.27, 0.01];
    let set = CredibleSet { variants: CredibleSet::members(&alpha, 0.95), purity: f64::NAN };
    let posterior = Posterior::from_effects(4, vec![Effect { alpha, lbf: vec![], set: Some(set) }]);
    for &member in posterior.signals().flat_map(|(_, set)| &set.variants) {
        println!("{}\t{:.2}", variants[member].label(), posterior.pip[member]);
    }
}
