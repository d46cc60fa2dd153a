//! All-pairs colocalization against R's coloc and gpu-coloc; the shotgun search; m-values.
//! Everything runs on one thread.

use std::fmt::Write as _;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use locuskit_analysis::MetaParams;
use locuskit_coloc::{BayesFactors, ColocParams, Outcome, SignalFactors, log_abfs};
use locuskit_io::output::read_records;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{LdMatrix, LdOrigin, Study};
use locuskit_numeric::order::median;
use locuskit_search::SearchParams;
use locuskit_simulate::CohortParams;
use ndarray::{Array1, Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::context::{Context, run_command};
use crate::usage::measure_min_seconds;

/// Traits, or signals, on each side.
const TRAIT_COUNT: usize = 100;
const SIGNALS_PER_TRAIT: usize = 5;
const ABF_VARIANT_COUNT: usize = 2_000;
const SIGNAL_VARIANT_COUNT: usize = 6_000;
const SAMPLE_COUNT: usize = 500;
const SE: f64 = 0.05;

pub fn run(context: &Context) -> Result<()> {
    let cohort = CohortParams::default().genes(55).samples(SAMPLE_COUNT).simulate()?;
    let x = cohort.dosages(0..SIGNAL_VARIANT_COUNT).mapv(|dosage| dosage as f32);
    let lengths = x.std_axis(Axis(0), 0.0) * (SAMPLE_COUNT as f32).sqrt();
    let centred = &x - &(x.sum_axis(Axis(0)) / SAMPLE_COUNT as f32);
    let mut simulator = ZScoreSimulator { x: centred / lengths, rng: ChaCha8Rng::seed_from_u64(1) };
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        time_all_pairs(context, &mut simulator)?;
        time_search(context, &mut simulator)?;
        time_m_values(&mut simulator.rng)
    })
}

/// Standardised genotypes, to draw z-scores with realistic LD from.
struct ZScoreSimulator {
    x: Array2<f32>,
    rng: ChaCha8Rng,
}

impl ZScoreSimulator {
    /// The first `m` variants' z-scores, with causal variants of these sizes among them.
    fn draw_z_scores(&mut self, m: usize, effects: &[f32]) -> Vec<f64> {
        let mut y = Array1::from_shape_simple_fn(SAMPLE_COUNT, || self.rng.sample(StandardNormal));
        for &size in effects {
            y.scaled_add(size, &self.x.column(self.rng.random_range(0..m)));
        }
        y.dot(&self.x).iter().take(m).map(|&z| z.into()).collect()
    }

    /// A side's traits, each with one signal whose z is from 6 to 14.
    fn draw_traits(&mut self, m: usize) -> Vec<Vec<f64>> {
        (0..TRAIT_COUNT).map(|t| self.draw_z_scores(m, &[6.0 + (t % 9) as f32])).collect()
    }
}

fn compute_abfs(z: &[f64]) -> Vec<f64> {
    log_abfs(z, &vec![SE * SE; z.len()], Outcome::Quantitative { sd_y: 1.0 })
}

/// Writes a table with a row for each trait and variant.
fn write_table(
    context: &Context,
    file: &str,
    header: &str,
    size: (usize, usize),
    format_cells: impl Fn(usize, usize) -> String,
) -> Result<()> {
    let mut text = header.replace(' ', "\t") + "\n";
    for (t, j) in ndarray::indices(size) {
        writeln!(text, "{file}{t}\tchr1_{}_A_G\t{}", 1_000 + 100 * j, format_cells(t, j))?;
    }
    Ok(fs::write(context.temp_path(&format!("{file}.tsv")), text)?)
}

fn time_all_pairs(context: &Context, simulator: &mut ZScoreSimulator) -> Result<()> {
    let z = [(); 2].map(|()| simulator.draw_traits(ABF_VARIANT_COUNT));
    for (z, (file, group_column)) in z.iter().zip([("qtl", "gene_id"), ("gwas", "study")]) {
        let format_cells = |t: usize, j: usize| format!("{:.7}\t{SE}", z[t][j] * SE);
        write_table(
            context,
            file,
            &format!("{group_column} variant beta se"),
            (TRAIT_COUNT, ABF_VARIANT_COUNT),
            format_cells,
        )?;
    }
    let lbf = [(); 2].map(|()| {
        simulator
            .draw_traits(SIGNAL_VARIANT_COUNT)
            .iter()
            .map(|z| compute_abfs(z))
            .collect::<Vec<_>>()
    });
    let effects: String = (1..=SIGNALS_PER_TRAIT).map(|l| format!(" lbf_variable{l}")).collect();
    for (lbf, file) in lbf.iter().zip(["eqtl", "pqtl"]) {
        let format_cells = |t: usize, j: usize| {
            let signals = lbf[t * SIGNALS_PER_TRAIT..][..SIGNALS_PER_TRAIT].iter();
            signals.map(|lbf| format!("{:.6}", lbf[j])).collect::<Vec<_>>().join("\t")
        };
        let size = (TRAIT_COUNT / SIGNALS_PER_TRAIT, SIGNAL_VARIANT_COUNT);
        write_table(
            context,
            file,
            &format!("molecular_trait_id variant{effects}"),
            size,
            format_cells,
        )?;
    }

    // Loaded: from the numbers in memory to every pair's posteriors, Bayes factors included.
    let (coloc, pairs) = (ColocParams::default().check()?, (TRAIT_COUNT * TRAIT_COUNT) as f64);
    let abf = measure_min_seconds(5, || {
        let [a, b] = z.each_ref().map(|side| {
            side.iter().map(|z| BayesFactors::new(compute_abfs(z))).collect::<Vec<_>>()
        });
        let fit_gene_pairs = |a| b.iter().filter_map(move |b| Some(coloc.fit(a, b)?.hypotheses()));
        Ok(a.iter().flat_map(fit_gene_pairs).collect::<Vec<_>>())
    })?;
    let signals = measure_min_seconds(5, || {
        let signal = |lbf: &Vec<f64>| SignalFactors::new(BayesFactors::new(lbf.clone()), []);
        let [a, b] = lbf.each_ref().map(|side| side.iter().map(signal).collect::<Vec<_>>());
        let fit_signal_pairs =
            |a| b.iter().filter_map(move |b| Some(coloc.fit_signals(a, b)?.hypotheses()));
        Ok(a.iter().flat_map(fit_signal_pairs).collect::<Vec<_>>())
    })?;

    let parse_numbers =
        |text: String| text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>();
    let r = parse_numbers(run_command(&mut context.create_r_command("coloc.R")?)?)?;
    let gpu = parse_numbers(run_command(&mut create_gpu_coloc_command(context)?)?)?;
    let cases = [
        (
            format!("ABF, {ABF_VARIANT_COUNT} variants"),
            "qtl.tsv gwas.tsv --sdy 1",
            abf,
            vec![("coloc.abf", &r[..2])],
        ),
        (
            format!("Signals, {SIGNAL_VARIANT_COUNT} variants"),
            "eqtl.tsv pqtl.tsv",
            signals,
            vec![("coloc.bf_bf", &r[2..]), ("gpu-coloc 0.7.1 on the CPU", &gpu[..])],
        ),
    ];
    for (label, inputs, loaded, peers) in cases {
        let mut command =
            context.create_command(&format!("coloc {inputs} --threads 1 --out pairs"))?;
        let process = measure_min_seconds(3, || run_command(&mut command))?;
        let rows = read_records(&context.temp_path("pairs/coloc.tsv"))?;
        let (loaded, process) = (pairs / loaded, rows.len() as f64 / process);
        println!(
            "{label}, {TRAIT_COUNT} × {TRAIT_COUNT}: {loaded:.0} pairs/s loaded, {process:.0} as a whole process"
        );
        for (peer, result) in peers {
            let (rate, h4) = (result[0], result[1]);
            ensure!(
                (rows[0].number("h4") / h4 - 1.0).abs() < 1e-3,
                "{peer} gives H4 = {h4}: {:?}",
                rows[0]
            );
            println!(
                "  {peer}, loaded: {rate:.0} pairs/s; ratios {:.1} and {:.1}",
                loaded / rate,
                process / rate
            );
        }
    }
    Ok(())
}

/// gpu-coloc has an environment of its own, since PyPI's torch would bring gigabytes of CUDA.
fn create_gpu_coloc_command(context: &Context) -> Result<Command> {
    let prefix = context.peer_path("gpu-coloc");
    if !prefix.join("bin/gpu-coloc").exists() {
        let packages = ["python=3.12", "pytorch-cpu", "pandas", "pyarrow", "tqdm", "pip"];
        context.create_conda_environment("gpu-coloc", &packages)?;
        run_command(Command::new(prefix.join("bin/pip")).args([
            "install",
            "--no-deps",
            "gpu-coloc==0.7.1",
        ]))?;
    }
    Ok(context.create_peer_command(prefix.join("bin/python"), "gpu_coloc_on_cpu.py"))
}

fn time_search(context: &Context, simulator: &mut ZScoreSimulator) -> Result<()> {
    const VARIANT_COUNT: usize = 5_000;
    let x = simulator.x.slice(ndarray::s![.., ..VARIANT_COUNT]);
    let (r, path) = (x.t().dot(&x), context.temp_path("locus.ld"));
    let mut text = String::new();
    for ((_, column), value) in r.indexed_iter() {
        write!(text, "{value:.4}{}", if column + 1 == VARIANT_COUNT { '\n' } else { ' ' })?;
    }
    fs::write(&path, text)?;
    let read_seconds = measure_min_seconds(3, || Ok(locuskit_io::ld::read(&path)?))?;

    let ld = LdMatrix::new(r)?;
    let mut seconds = Vec::new();
    for _ in 0..9 {
        let z = simulator.draw_z_scores(VARIANT_COUNT, &[10.0, -8.0, 7.0]);
        let study = ScreenedStudy::new_unchecked(Study {
            z: &z,
            n: Some(20_000.0),
            ld: &ld,
            origin: LdOrigin::InSample,
        });
        seconds.push(measure_min_seconds(1, || Ok(SearchParams::finemap().fit(&study, None)?))?);
    }
    println!(
        "Search, {VARIANT_COUNT} variants and three signals: {:.3} s (median of 9; longest {:.3} s); \
         reading the matrix as text: {read_seconds:.3} s",
        median(seconds.iter().copied()).unwrap_or(f64::NAN),
        seconds.iter().copied().fold(0.0, f64::max),
    );
    Ok(())
}

fn time_m_values(rng: &mut ChaCha8Rng) -> Result<()> {
    const TISSUE_COUNT: usize = 49;
    const VARIANT_COUNT: usize = 10_000;
    let mut meta = MetaParams::default().check()?;
    for effect in [0.0, 0.3] {
        let mut tissue = |_| {
            let (se, noise): (f64, f64) =
                (rng.random_range(0.03..0.15), rng.sample(StandardNormal));
            (se * noise + effect * f64::from(rng.random::<bool>()), se)
        };
        let variants: Vec<(Vec<f64>, Vec<f64>)> =
            (0..VARIANT_COUNT).map(|_| (0..TISSUE_COUNT).map(&mut tissue).unzip()).collect();
        let seconds = measure_min_seconds(3, || {
            Ok(variants.iter().map(|(beta, se)| meta.fit(beta, se)).collect::<Vec<_>>())
        })?;
        let rate = VARIANT_COUNT as f64 / seconds;
        println!(
            "Meta-analysis with m-values, {TISSUE_COUNT} tissues, effect {effect} in half: {rate:.0} variants/s"
        );
    }
    Ok(())
}
