//! Each headline benchmark's time, relative to the hardware limit of one core.
//!
//! A fit's work is counted, and its lower bound is the time to read its input once from memory, or to
//! do its arithmetic at the machine's best rate, whichever is longer.

use std::hint::black_box;
use std::sync::Mutex;

use anyhow::{Context as _, Result};
use locuskit_cafeh::{CafehParams, Studies};
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{Covariates, Genotypes, Ld, LdMatrix, LdOrigin, Study, dense};
use locuskit_numeric::vector;
use locuskit_susie::SusieParams;
use ndarray::{Array2, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cafeh::{BenchmarkLocus, read_genotypes};
use super::forest::{FEATURE_COUNT, FEATURE_FRACTION, LabelledRows};
use crate::context::Context;
use crate::usage::measure_min_seconds;

/// Operations per second on one core.
struct CoreThroughput {
    bytes: f64,
    multiply_adds: f64,
    /// Additions at data-dependent addresses, as in a histogram.
    scattered_adds: f64,
}

impl CoreThroughput {
    fn measure() -> Result<Self> {
        let large = vec![1.0_f32; 1 << 27];
        let square = Array2::from_elem((1536, 1536), 0.5);
        let codes: Vec<[u8; 8]> = ChaCha8Rng::seed_from_u64(1).random_iter().take(2000).collect();
        let mut bins = [[0_u64; 8]; 256];
        let scatter = || {
            for codes in std::iter::repeat_n(&codes, 1000).flatten() {
                for lane in 0..8 {
                    bins[usize::from(codes[lane])][lane] += 1;
                }
            }
            Ok(black_box(bins[0][0]))
        };
        let product = || Ok(dense::compute_row_products(square.view(), square.view()));
        Ok(Self {
            bytes: size_of_val(&large[..]) as f64
                / measure_min_seconds(5, || Ok(vector::sum(&large)))?,
            multiply_adds: 1536_f64.powi(3) / measure_min_seconds(5, product)?,
            scattered_adds: 16e6 / measure_min_seconds(5, scatter)?,
        })
    }

    fn print_row(&self, work: &str, seconds: f64, bytes: usize, arithmetic: f64) {
        let memory = bytes as f64 / self.bytes;
        let [elapsed, by_memory, by_arithmetic] = [seconds, memory, arithmetic].map(|s| 1e3 * s);
        let ratio = seconds / memory.max(arithmetic);
        println!("| {work} | {elapsed:.2} | {by_memory:.2} | {by_arithmetic:.2} | {ratio:.1}× |");
    }
}

/// LD that counts the multiply-adds which dense algebra would need for the products requested.
struct CountingLd<'a> {
    ld: &'a dyn Ld,
    /// None for a matrix.
    samples: Option<usize>,
    multiply_adds: Mutex<usize>,
}

impl CountingLd<'_> {
    fn add_count(&self, multiply_adds: usize) {
        *self.multiply_adds.lock().expect("no holder panics") += multiply_adds;
    }

    fn count_product(&self, weights: usize) {
        let m = self.n_variants();
        self.add_count(self.samples.map_or(weights * m, |n| n * (weights + m)));
    }

    /// The seconds that the work so far would take at the machine's best rate.
    fn compute_lower_bound(&self, throughput: &CoreThroughput) -> f64 {
        *self.multiply_adds.lock().expect("no holder panics") as f64 / throughput.multiply_adds
    }
}

impl Ld for CountingLd<'_> {
    fn n_variants(&self) -> usize {
        self.ld.n_variants()
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.count_product(b.iter().filter(|&&weight| weight != 0.0).count());
        self.ld.multiply(b, out);
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        self.add_count(self.samples.unwrap_or(0) * variants.len().pow(2) / 2);
        self.ld.submatrix(variants)
    }
}

pub fn run(context: &Context) -> Result<()> {
    let x = read_genotypes(context)?;
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let throughput = CoreThroughput::measure()?;
        let [bytes, products, scattered] =
            [throughput.bytes, throughput.multiply_adds, throughput.scattered_adds]
                .map(|rate| rate / 1e9);
        println!("Billions a second: {bytes:.1} bytes from memory, {products:.0} multiply-adds,");
        println!("{scattered:.1} scattered additions. Milliseconds:\n");
        println!("| Work | Taken | Memory's floor | Arithmetic's floor | Distance |");
        for (name, studies, variants) in
            [("SuSiE", 1, 5000), ("CAFEH", 4, 1000), ("CAFEH", 49, 8000)]
        {
            let causal = if studies > 4 { 6 } else { 2 };
            let locus =
                BenchmarkLocus::simulate(x.slice(s![..variants, ..]), studies, causal, 20, 1);
            measure_solver(&throughput, &format!("{name}, {studies} × {variants}"), &locus)?;
        }
        measure_forest(&throughput)
    })
}

/// SuSiE for one study and the joint model for more, from genotypes and from an LD matrix.
fn measure_solver(throughput: &CoreThroughput, name: &str, locus: &BenchmarkLocus) -> Result<()> {
    let (m, n) = locus.x.dim();
    let traits: Vec<Vec<f64>> = locus.y.outer_iter().map(|y| y.mapv(f64::from).to_vec()).collect();
    let prepare = || {
        let genotypes = Genotypes::from_array(locus.x.t(), Covariates::intercept(n))?;
        let associations = traits.iter().map(|y| genotypes.associations(y));
        anyhow::Ok((associations.collect::<Result<Vec<_>, _>>()?, genotypes))
    };
    let fit = |studies: Vec<Study>| {
        let studies = Vec::from_iter(studies.into_iter().map(ScreenedStudy::new_unchecked));
        match &studies[..] {
            [study] => anyhow::Ok(SusieParams::default().check()?.fit(study, None).map(drop)?),
            _ => Ok(CafehParams::default().fit(&Studies::new(&studies)).map(drop)?),
        }
    };
    let (associations, genotypes) = prepare()?;

    let counting_ld = CountingLd {
        ld: &genotypes,
        samples: Some(n),
        multiply_adds: (associations.len() * n * m).into(),
    };
    fit(associations.iter().map(|study| study.study(&counting_ld)).collect())?;
    let seconds = measure_min_seconds(10, || {
        let (associations, genotypes) = prepare()?;
        fit(associations.iter().map(|study| study.study(&genotypes)).collect())
    })?;
    throughput.print_row(
        &format!("{name}, genotypes"),
        seconds,
        4 * n * m,
        counting_ld.compute_lower_bound(throughput),
    );

    let r = genotypes.submatrix(&Vec::from_iter(0..m));
    let from_statistics = |ld: &dyn Ld| {
        fit(associations
            .iter()
            .map(|study| Study { origin: LdOrigin::InSample, ..study.study(ld) })
            .collect())
    };
    let counting_ld =
        CountingLd { ld: &LdMatrix::new(r.view())?, samples: None, multiply_adds: 0.into() };
    from_statistics(&counting_ld)?;
    let seconds = measure_min_seconds(10, || from_statistics(&LdMatrix::new(r.view())?))?;
    throughput.print_row(
        &format!("{name}, LD matrix"),
        seconds,
        4 * m * m,
        counting_ld.compute_lower_bound(throughput),
    );
    Ok(())
}

/// A plain histogram search adds each row to each drawn feature at each split that it reaches.
fn measure_forest(throughput: &CoreThroughput) -> Result<()> {
    const TREE_COUNT: usize = 10;
    let (train, held_out) =
        (LabelledRows::simulate(120_000, 1), LabelledRows::simulate(100_000, 0));
    let forest = train.fit(TREE_COUNT)?;
    let stored = serde_json::to_value(&forest)?;
    let trees = stored["trees"].as_array().context("no trees")?;
    let rows_at_splits = |tree: &serde_json::Value| -> Vec<f64> {
        let nodes = tree["nodes"].as_array().into_iter().flatten();
        nodes.filter_map(|node| node["Split"]["rows"].as_f64()).collect()
    };
    let splits: Vec<Vec<f64>> = trees.iter().map(rows_at_splits).collect();
    let additions = splits.iter().flatten().sum::<f64>() * FEATURE_FRACTION * FEATURE_COUNT as f64;
    let seconds = measure_min_seconds(2, || train.fit(TREE_COUNT))?;
    throughput.print_row(
        "Forest, fit",
        seconds,
        4 * train.x.len(),
        additions / throughput.scattered_adds,
    );

    // A step down a tree is, like a scattered addition, a load from a data-dependent address.
    let depths: f64 = splits.iter().map(|rows| rows.iter().sum::<f64>() / rows[0]).sum();
    let steps = depths * held_out.x.nrows() as f64 / throughput.scattered_adds;
    let seconds = measure_min_seconds(5, || Ok(forest.predict(held_out.x.view())?))?;
    throughput.print_row("Forest, prediction", seconds, 4 * held_out.x.len(), steps);
    Ok(())
}
