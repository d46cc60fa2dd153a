//! Tests each variant against a trait, with one covariate removed.

use locuskit_kernels::{Covariates, Error, Genotypes};
use ndarray::array;

fn main() -> Result<(), Error> {
    let x = array![[0.0, 1.0], [1.0, 0.0], [2.0, 1.0], [0.0, 2.0], [1.0, 1.0], [2.0, 0.0]];
    let age = array![[31.0], [45.0], [52.0], [38.0], [60.0], [27.0]];
    let genotypes = Genotypes::from_array(x.view(), Covariates::new(age.view())?)?;
    let associations = genotypes.associations(&[0.1, 1.2, 1.9, -0.2, 1.1, 2.2])?;
    println!("beta {:.2?}, z {:.1?}", associations.beta, associations.z);
    Ok(())
}
