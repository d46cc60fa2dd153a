//! Fits a forest to simulated rows with two informative features of eight, and prints each
//! feature's importance.

use locuskit_forest::{Binned, ForestError, ForestParams};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn main() -> Result<(), ForestError> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let x = Array2::from_shape_simple_fn((5000, 8), || rng.random::<f32>());
    let labels: Vec<f32> =
        x.outer_iter().map(|row| f32::from(rng.random::<f32>() < row[2] * row[5])).collect();

    let data = Binned::new(x.view())?;
    let fit = ForestParams::default().min_leaf_weight(20.0).fit_binned(&data, &labels, None)?;

    let squared_error: f32 =
        fit.out_of_bag().iter().zip(&labels).map(|(p, y)| (p - y).powi(2)).sum();
    println!("out-of-bag Brier score: {:.4}", squared_error / labels.len() as f32);
    println!("feature  impurity  permutation");
    let importances = fit.forest().impurity_importance().iter().zip(fit.permutation_importance());
    for (feature, (impurity, permutation)) in importances.enumerate() {
        println!("{feature:7}  {impurity:8.3}  {permutation:11.4}");
    }
    Ok(())
}
