//! Fine-maps a simulated trait from an array of genotypes.

use locuskit_susie::{Covariates, Error, Genotypes, SusieParams};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};

fn main() -> Result<(), Error> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let x = Array2::from_shape_fn((300, 1000), |_| f64::from(rng.random_range(0..3)));
    let y: Vec<f64> = x.column(42).iter().map(|x| x + 4.0 * rng.random::<f64>()).collect();

    let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(y.len()))?;
    let associations = genotypes.associations(&y)?;
    let fit = SusieParams::default().check()?.fit(&associations.study(&genotypes), None)?;
    for (_, set) in fit.posterior.signals() {
        println!("credible set {:?}, purity {:.2}", set.variants, set.purity);
    }
    Ok(())
}
