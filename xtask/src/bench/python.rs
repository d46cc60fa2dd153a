//! Calls from Python against the same work in Rust on the same arrays, in CPU time on one thread.

use std::fs;
use std::hint::black_box;
use std::process::Command;

use anyhow::{Context as _, Result};
use locuskit_cafeh::{CafehParams, Studies};
use locuskit_coloc::{BayesFactors, Clpp, ColocParams, Outcome, SignalFactors, log_abfs};
use locuskit_core_types::{Posterior, Prior};
use locuskit_forest::ForestParams;
use locuskit_kernels::ld_qc::LdQc;
use locuskit_kernels::{Covariates, Genotypes, Ld, LdMatrix, LdOrigin, Study};
use locuskit_susie::SusieParams;
use locuskit_susie_reweight::{Linkage, ReweightParams};
use ndarray::{Array2, ArrayView2, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::context::{Context, run_command};
use crate::package;
use crate::usage::read_process_cpu_seconds;

/// Samples and variants.
const SIZES: [(usize, usize); 3] = [(300, 1000), (500, 4000), (5000, 6000)];
const STUDY_COUNT: usize = 10;
const FEATURE_COUNT: usize = 100;
/// Rust and Python alternate, so that a change in the machine's load affects both.
const ROUND_COUNT: usize = 3;
const REPEAT_COUNT: usize = 5;

struct Arrays {
    x: Array2<f64>,
    y: Array2<f64>,
    z: Array2<f64>,
    ld: Array2<f32>,
    /// Each chunk of a hundred genotypes, as a row for the forest.
    rows: Array2<f32>,
    /// SuSiE's, for each study.
    posteriors: Vec<Posterior>,
}

type Call = (&'static str, fn(&Arrays) -> Result<()>);

const CALLS: [Call; 9] = [
    ("susie", |data| {
        let genotypes =
            Genotypes::from_array(data.x.view(), Covariates::intercept(data.x.nrows()))?;
        let associations = genotypes.associations(&data.y.column(0).to_vec())?;
        Ok(SusieParams::default().check()?.fit(&associations.study(&genotypes), None).map(drop)?)
    }),
    ("susie_rss", |data| {
        let ld = LdMatrix::new(data.ld.view())?;
        let studies = create_ld_qcs(data.z.slice(s![..1, ..]), data.x.nrows(), &ld)?;
        Ok(SusieParams::default().check()?.fit(&studies[0].screen(), None).map(drop)?)
    }),
    ("cafeh", |data| {
        let genotypes =
            Genotypes::from_array(data.x.view(), Covariates::intercept(data.x.nrows()))?;
        let associations =
            data.y.columns().into_iter().map(|y| genotypes.associations(&y.to_vec()));
        let associations = associations.collect::<Result<Vec<_>, _>>()?;
        let studies: Vec<_> =
            associations.iter().map(|associations| associations.study(&genotypes)).collect();
        Ok(CafehParams::default().fit(&Studies::new(&studies)).map(drop)?)
    }),
    ("cafeh_rss", |data| {
        let ld = LdMatrix::new(data.ld.view())?;
        let studies = create_ld_qcs(data.z.view(), data.x.nrows(), &ld)?;
        let studies = Vec::from_iter(studies.iter().map(LdQc::screen));
        Ok(CafehParams::default().fit(&Studies::new(&studies)).map(drop)?)
    }),
    ("forest", |Arrays { rows, .. }| {
        let train = rows.slice(s![..2000, ..]);
        let labels: Vec<f32> = train.outer_iter().map(|row| f32::from(row[0] > row[50])).collect();
        let forest = ForestParams::default().n_trees(30).fit(train, &labels, None)?;
        Ok(forest.predict(rows.view()).map(drop)?)
    }),
    ("coloc_abf", |data| {
        let (variances, outcome) =
            (vec![0.01; data.z.ncols()], Outcome::Quantitative { sd_y: 1.0 });
        let [a, b] = [0, 1]
            .map(|t| BayesFactors::new(log_abfs(&data.z.row(t).to_vec(), &variances, outcome)));
        let fit = ColocParams::default().check()?.fit(&a, &b).context("no shared variant")?;
        black_box((fit.hypotheses(), fit.shared_variants(0.0)));
        Ok(())
    }),
    ("coloc_susie", |Arrays { posteriors, .. }| {
        let [first, second] = [0, 1].map(|t| -> Vec<SignalFactors> {
            let effects = posteriors[t].signals().map(|(effect, _)| effect.lbf.clone());
            effects.map(|lbf| SignalFactors::new(BayesFactors::new(lbf), [])).collect()
        });
        let coloc = ColocParams::per_signal().check()?;
        for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))) {
            black_box(
                coloc.fit_signals(a, b).map(|fit| (fit.hypotheses(), fit.shared_variants(0.0))),
            );
        }
        Ok(())
    }),
    ("clpp", |Arrays { posteriors, .. }| {
        let pips = posteriors[0].pip.iter().zip(&posteriors[1].pip).enumerate();
        black_box(Clpp::from_pips(pips.map(|(variant, (&a, &b))| (variant, a, b))));
        Ok(())
    }),
    ("reweight", |Arrays { posteriors, z, .. }| {
        let prior = Prior::from_weights(z.row(2).iter().map(|z| z.abs()))?;
        black_box(ReweightParams::default().check()?.apply(
            &posteriors[0],
            &prior,
            Linkage::Unknown,
        )?);
        Ok(())
    }),
];

/// The studies' LD quality control, with the mismatch that a Python fit reports.
fn create_ld_qcs<'a>(z: ArrayView2<'a, f64>, n: usize, ld: &'a dyn Ld) -> Result<Vec<LdQc<'a>>> {
    let study = |z| LdQc::new(&Study { z, n: Some(n as f64), ld, origin: LdOrigin::InSample });
    let studies: Vec<_> =
        z.to_slice().context("not in row order")?.chunks(z.ncols()).map(study).collect();
    LdQc::precompute_mismatches(&studies)?;
    Ok(studies)
}

/// The processor time that the process spends in `work`, which other jobs do not add to.
fn measure_cpu_seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = read_process_cpu_seconds();
    work()?;
    Ok(read_process_cpu_seconds() - start)
}

impl Arrays {
    /// Haplotypes that repeat their last allele nine times in ten, and three causal variants.
    fn simulate(samples: usize, variants: usize) -> Result<Self> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut alleles = [false; 2];
        let x = Array2::from_shape_simple_fn((samples, variants), || {
            alleles =
                alleles.map(|last| if rng.random_bool(0.9) { last } else { rng.random_bool(0.3) });
            f64::from(alleles[0]) + f64::from(alleles[1])
        });
        let y = Array2::from_shape_fn((samples, STUDY_COUNT), |(i, t)| {
            let signal = x[[i, variants / 4]] + x[[i, variants / 4 * (2 + t % 2)]];
            0.5 * signal + rng.sample::<f64, _>(StandardNormal)
        });
        let genotypes = Genotypes::from_array(x.view(), Covariates::intercept(samples))?;
        let mut z = Array2::zeros((0, variants));
        let (susie, mut posteriors) = (SusieParams::default().check()?, Vec::new());
        for y in y.columns() {
            let associations = genotypes.associations(&y.to_vec())?;
            z.push_row(ndarray::aview1(&associations.z))?;
            posteriors.push(susie.fit(&associations.study(&genotypes), None)?.posterior);
        }
        let ld =
            genotypes.submatrix(&Vec::from_iter(0..variants)).as_standard_layout().into_owned();
        let rows =
            x.mapv(|x| x as f32).into_shape_with_order((x.len() / FEATURE_COUNT, FEATURE_COUNT))?;
        Ok(Self { x, y, z, ld, rows, posteriors })
    }

    fn save(&self, context: &Context) -> Result<()> {
        let arrays =
            [("x", &self.x), ("y", &self.y), ("z", &self.z), ("ld", &self.ld.mapv(f64::from))];
        for (name, array) in arrays {
            let bytes: Vec<u8> = array.iter().flat_map(|value| value.to_ne_bytes()).collect();
            fs::write(context.temp_path(name), bytes)?;
        }
        Ok(())
    }
}

pub fn run(context: &Context) -> Result<()> {
    let mut python = package::create_python_command(context, "calls.py")?;
    python.args([FEATURE_COUNT, REPEAT_COUNT].map(|number| number.to_string()));
    SIZES.into_iter().try_for_each(|size| compare_with_python(context, &mut python, size))
}

fn compare_with_python(
    context: &Context,
    python: &mut Command,
    (samples, variants): (usize, usize),
) -> Result<()> {
    let data = Arrays::simulate(samples, variants)?;
    data.save(context)?;
    fs::write(context.temp_path("shape"), format!("{samples} {variants}"))?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut min_seconds = [[f64::INFINITY; 3]; CALLS.len()];
    for _ in 0..ROUND_COUNT {
        let times: serde_json::Value = serde_json::from_str(&run_command(python)?)?;
        for ((name, call), min_seconds) in CALLS.iter().zip(&mut min_seconds) {
            for _ in 0..REPEAT_COUNT {
                min_seconds[0] =
                    min_seconds[0].min(pool.install(|| measure_cpu_seconds(|| call(&data)))?);
            }
            for input_kind in 0..2 {
                min_seconds[input_kind + 1] = min_seconds[input_kind + 1]
                    .min(times[name][input_kind].as_f64().context(*name)?);
            }
        }
    }
    println!(
        "{samples} samples, {variants} variants and {STUDY_COUNT} studies, with LD as float32"
    );
    for ((name, _), seconds) in CALLS.iter().zip(min_seconds) {
        let [rust, arrays, frames] = seconds.map(|seconds| 1e3 * seconds);
        println!("{name}: {rust:.3} ms in Rust, {arrays:.3} from arrays, {frames:.3} from frames");
    }
    Ok(())
}
