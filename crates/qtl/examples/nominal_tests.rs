//! Prints a phenotype's association with each of five variants.

use locuskit_kernels::{Covariates, Genotypes};
use locuskit_qtl::{CisScan, QtlModel};
use ndarray::Array2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x = Array2::from_shape_fn((90, 5), |(i, j)| (i * (j + 1) % 97 % 3) as f64);
    let expression = Vec::from_iter((0..90).map(|i| 0.5 * x[[i, 3]] + (i as f64).sin()));
    let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(90))?;
    let scan = CisScan::new(genotypes.full_window(), &expression, QtlModel::Default)?;
    for (variant, beta) in scan.associations.beta.iter().enumerate() {
        println!("{variant}\t{beta:.3}\t{:.2e}", scan.compute_log_p(variant).exp());
    }
    Ok(())
}
