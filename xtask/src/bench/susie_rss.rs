//! SuSiE from z-scores and an LD matrix in memory, on real genotypes: the crate against susieR,
//! and the Python package against prusie.

use std::collections::HashMap;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{Covariates, Genotypes, Ld, LdMatrix, LdOrigin, Study, dense};
use locuskit_susie::SusieParams;
use ndarray::{Array1, Array2, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::context::{Context, run_command};
use crate::package;
use crate::usage::measure_min_seconds;

/// The count of variants, and the effects in standard deviations.
const LOCI: [(usize, &[f32]); 4] =
    [(1_400, &[0.5, 0.3]), (1_400, &[]), (5_000, &[0.5, 0.3]), (5_000, &[])];

/// The comparison with prusie has traits with these effects, on the z scale, and this sample size.
const SIGNALS: [f32; 3] = [10.0, -8.0, 6.0];
const SAMPLE_COUNT: usize = 10_000;
const TRAIT_COUNT: usize = 5;

pub fn run(context: &Context) -> Result<()> {
    let x = super::cafeh::read_genotypes(context)?;
    compare_with_susie_r(context, &x)?;
    compare_with_prusie(context, &x)
}

fn compare_with_prusie(context: &Context, x: &Array2<f32>) -> Result<()> {
    let peer = env::var_os("PRUSIE_PATH")
        .context("set PRUSIE_PATH to the directory that holds the package prusie 0.3.1")?;
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for variants in [1_000, 5_000] {
        let x = &x.slice(s![..variants, ..]) / (x.ncols() as f32).sqrt();
        let mut y =
            Array2::from_shape_simple_fn((TRAIT_COUNT, x.ncols()), || rng.sample(StandardNormal));
        for mut y in y.outer_iter_mut() {
            for effect in SIGNALS {
                y.scaled_add(effect, &x.row(rng.random_range(0..variants)));
            }
        }
        let [mut r, z] = [&x, &y].map(|rows| dense::compute_row_products(rows.view(), x.view()));
        r.diag_mut().fill(1.0);
        let numbers = r.iter().chain(&z).map(|&value| f64::from(value));
        fs::write(context.temp_path("loci"), Vec::from_iter(numbers.flat_map(f64::to_ne_bytes)))?;
        let mut python = package::create_python_command(context, "susie_rss.py")?;
        python.arg("loci").args([variants, SAMPLE_COUNT].map(|count| count.to_string())).arg(&peer);
        let times: HashMap<String, f64> = serde_json::from_str(&run_command(&mut python)?)?;
        let difference = times["pip_difference"];
        ensure!(difference < 0.02, "a PIP differs from prusie's by {difference}");
        for origin in ["panel", "in_sample"] {
            println!(
                "{variants} variants, {origin}: prusie {:.1} ms, locuskit {:.2} ms: {:.1}×",
                times["prusie"] * 1e3,
                times[origin] * 1e3,
                times["prusie"] / times[origin]
            );
        }
    }
    Ok(())
}

fn compare_with_susie_r(context: &Context, x: &Array2<f32>) -> Result<()> {
    let (mut rng, n) = (ChaCha8Rng::seed_from_u64(2), x.ncols());
    for (variants, effects) in LOCI {
        let x = x.slice(s![..variants, ..]);
        let mut y = Array1::from_shape_simple_fn(n, || rng.sample(StandardNormal));
        for &effect in effects {
            y.scaled_add(effect, &x.row(rng.random_range(0..variants)));
        }
        let genotypes = Genotypes::from_array(x.t(), Covariates::intercept(n))?;
        let z = genotypes.associations(&y.mapv(f64::from).to_vec())?.z;
        let r = genotypes.submatrix(&Vec::from_iter(0..variants));

        let numbers = [n as f64, variants as f64].into_iter().chain(z.iter().copied());
        let numbers = numbers.chain(r.iter().map(|&r| f64::from(r)));
        let bytes: Vec<u8> = numbers.flat_map(f64::to_ne_bytes).collect();
        fs::write(context.temp_path("locus"), bytes)?;
        let output = run_command(context.create_r_command("susie_rss.R")?.arg("locus"))?;
        let (seconds, max_pip) = output.trim().split_once(' ').context("R printed no time")?;
        let (peer_seconds, peer_max_pip): (f64, f64) = (seconds.parse()?, max_pip.parse()?);

        // Like `susie_rss`, this includes a check of the matrix.
        let fit = || {
            let ld = LdMatrix::new(r.view())?;
            let study = ScreenedStudy::new_unchecked(Study {
                z: &z,
                n: Some(n as f64),
                ld: &ld,
                origin: LdOrigin::InSample,
            });
            Ok(SusieParams::default().check()?.fit(&study, None)?)
        };
        let locuskit_seconds = measure_min_seconds(10, fit)?;
        let max_pip = fit()?.posterior.pip.into_iter().fold(0.0, f64::max);
        ensure!(
            (max_pip - peer_max_pip).abs() < 0.02,
            "the top PIP is {max_pip}, and {peer_max_pip} in R"
        );
        println!(
            "{variants} variants, {} signals: susie_rss {peer_seconds:.3} s, locuskit {:.2} ms: {:.0}×",
            effects.len(),
            locuskit_seconds * 1e3,
            peer_seconds / locuskit_seconds
        );
    }
    Ok(())
}
