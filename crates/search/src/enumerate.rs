//! Scores every set up to a size.

use locuskit_numeric::vector;

use crate::Error;
use crate::posterior_mass::PosteriorMass;
use crate::scanner::ExtensionScanner;

/// About a minute of CPU time.
const MAX_SETS: f64 = 3e10;

pub(crate) fn enumerate_sets(
    scanner: &mut ExtensionScanner,
    max_causal: usize,
    mass: &mut PosteriorMass,
) -> Result<(), Error> {
    let n_variants = scanner.n_variants();
    let (mut base_count, mut sets) = (1.0, 0.0);
    for size in 1..=max_causal.min(n_variants) {
        // Each base costs a pass over all the variants, however few may follow it.
        sets += base_count * n_variants as f64;
        base_count *= (n_variants + 1 - size) as f64 / size as f64;
    }
    if sets > MAX_SETS {
        return Err(Error::TooManySets { sets, limit: MAX_SETS });
    }
    score_extensions(scanner, &mut Vec::new(), max_causal, mass, &mut vec![0.0; n_variants]);
    Ok(())
}

/// Scores the sets that continue `base` with later variants.
fn score_extensions(
    scanner: &mut ExtensionScanner,
    base: &mut Vec<usize>,
    max_causal: usize,
    mass: &mut PosteriorMass,
    scratch: &mut [f32],
) {
    let log_base = scanner.set_ascending_base(base);
    if log_base == f64::NEG_INFINITY {
        return;
    }
    let start = base.last().map_or(0, |last| last + 1);
    let weights = &mut scratch[start..];
    scanner.scan(weights);
    let max_log_weight = vector::max(weights);
    vector::exp_relative(weights, max_log_weight);
    mass.add(base, log_base + f64::from(max_log_weight), weights);
    if base.len() + 1 < max_causal {
        for next in start..scratch.len() - 1 {
            base.push(next);
            score_extensions(scanner, base, max_causal, mass, scratch);
            base.pop();
        }
    }
}
