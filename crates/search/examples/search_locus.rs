//! Fine-maps a locus with two signals by the shotgun search.

use locuskit_search::{LdMatrix, LdOrigin, SearchParams, Study};
use ndarray::Array2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let r = Array2::from_shape_fn((200, 200), |(i, j)| 0.97_f32.powi(i.abs_diff(j) as i32));
    let z: Vec<f64> = (0..200).map(|j| f64::from(9.0 * r[[j, 50]] - 7.0 * r[[j, 120]])).collect();
    let ld = LdMatrix::new(r)?;
    let study = Study { z: &z, n: Some(20_000.0), ld: &ld, origin: LdOrigin::InSample };

    let fit = SearchParams::finemap().fit(&study, None)?;
    println!("P(0, 1, 2… causal variants) = {:.3?}", fit.n_causal);
    for (_, set) in fit.posterior.signals() {
        println!("credible set {:?}, purity {:.2}", set.variants, set.purity);
    }
    Ok(())
}
