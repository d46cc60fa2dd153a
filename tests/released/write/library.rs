//! Writes the libraries' fixtures into `library/` in the working directory.

use std::fs;

use locuskit_cafeh::{CafehParams, LdMatrix, LdOrigin, Learned, Studies, Study};
use locuskit_core_types::stored::Stored;
use locuskit_forest::ForestParams;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const VARIANT_COUNT: usize = 60;
/// The correlation of neighbouring variants.
const LD_DECAY: f64 = 0.3;
/// The correlation of the first two studies' noise.
const NOISE_CORRELATION: f64 = 0.6;

fn write_both_encodings(name: &str, value: &impl Stored) -> Result<()> {
    fs::write(format!("library/{name}.bin"), value.to_bytes()?)?;
    Ok(fs::write(format!("library/{name}.json"), serde_json::to_vec(value)?)?)
}

/// A draw from N(0, R), where R is the LD matrix. Twelve uniform values approximate a normal one.
fn draw_noise(rng: &mut ChaCha8Rng) -> [f64; VARIANT_COUNT] {
    let mut draw_normal = || (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
    let mut noise = draw_normal();
    std::array::from_fn(|_| {
        noise = LD_DECAY * noise + (1.0 - LD_DECAY.powi(2)).sqrt() * draw_normal();
        noise
    })
}

fn main() -> Result<()> {
    fs::create_dir("library")?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let r = |i: usize, j: usize| LD_DECAY.powi(i.abs_diff(j) as i32);
    let ld = Array2::from_shape_fn((VARIANT_COUNT, VARIANT_COUNT), |(i, j)| r(i, j) as f32);
    let ld = LdMatrix::new(ld)?;
    let (cafeh, mut loci) = (CafehParams::default().check()?, Vec::new());
    for locus in 0..2 {
        let mut z = [(); 3].map(|()| draw_noise(&mut rng));
        for j in 0..VARIANT_COUNT {
            z[1][j] =
                NOISE_CORRELATION * z[0][j] + (1.0 - NOISE_CORRELATION.powi(2)).sqrt() * z[1][j];
            z[0][j] += 8.0 * r(j, 10);
            z[1][j] -= 7.0 * r(j, 10);
            z[2][j] += 6.0 * r(j, 40);
        }
        let origin = LdOrigin::InSample;
        let studies = z.each_ref().map(|z| Study { z, n: Some(5e3), ld: &ld, origin });
        let statistics = cafeh.gather(&Studies::new(&studies))?;
        write_both_encodings(&format!("locus{locus}"), &statistics)?;
        loci.push(statistics);
        if locus == 0 {
            write_both_encodings("fit", &cafeh.fit(&Studies::new(&studies))?)?;
        }
    }
    let learned = Learned::from_loci(&loci);
    write_both_encodings("learned", &learned)?;

    let mut x = Array2::from_shape_simple_fn((40, 3), || rng.random::<f32>());
    let labels: Vec<f32> = x.outer_iter().map(|row| f32::from(row[0] > row[1])).collect();
    x.slice_mut(ndarray::s![..;7, 0]).fill(f32::NAN);
    let forest = ForestParams::default().n_trees(4).fit(x.view(), &labels, None)?;
    fs::write("library/forest.json", serde_json::to_vec(&forest)?)?;

    let expected = json!({
        "rates": learned.rates(2, 1),
        "noise_correlation": learned.noise_correlation(0, 1),
        "forest_rows": Vec::from_iter(x.outer_iter().map(|row| row.to_vec())),
        "forest_predictions": forest.predict(x.view())?,
    });
    Ok(fs::write("expected/library.json", expected.to_string())?)
}
