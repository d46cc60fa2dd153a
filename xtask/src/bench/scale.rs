//! The whole chain on a simulated chromosome of GTEx's shape, and on a tenth of one.
//!
//! `$LOCUSKIT_GENES` replaces the 500 genes. Times are CPU seconds, which depend far less on the
//! machine's load than wall time does.

use std::{env, fs};

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::usage::{Usage, count_bytes, monitor_command};

const GENOME_GENE_COUNT: f64 = 20_000.0;
/// Each phase, and the hidden file that appears as the next one starts.
const PHASES: [(&str, &str); 8] = [
    ("reading and aligning", ".partial/finemap"),
    ("finemap", ".partial/finemap/run.json"),
    ("learning the priors", ".partial/ems"),
    ("ems scores", ".partial/ems/run.json"),
    ("reweight", ".partial/reweight/run.json"),
    ("cafeh", ".partial/cafeh/run.json"),
    ("coloc", ".partial/coloc/run.json"),
    ("the rest", "run.json"),
];

pub fn run(context: &Context) -> Result<()> {
    let gene_count: usize =
        env::var("LOCUSKIT_GENES").map_or(Ok(500), |gene_count| gene_count.parse())?;
    let [small, large] =
        [gene_count / 10, gene_count].map(|gene_count| measure_chain(context, gene_count));
    let (small, large) = (small?, large?);
    let (time, memory) =
        (large.cpu_seconds / small.cpu_seconds, large.peak_megabytes / small.peak_megabytes);
    println!("Ten times the genes: {time:.1} times the time, {memory:.2} times the memory");
    let hours = large.cpu_seconds * GENOME_GENE_COUNT / gene_count as f64 / 3600.0;
    println!(
        "{GENOME_GENE_COUNT} genes, in proportion: {hours:.1} CPU hours, or {:.1} on two cores",
        hours / 2.0
    );
    ensure!(time <= 11.0 && memory <= 1.5, "the cost grows faster than the genes");
    ensure!(
        hours / 2.0 < 12.0 && large.peak_megabytes < 4_000.0,
        "the genome must take under 12 hours and 4 GB"
    );
    Ok(())
}

fn measure_chain(context: &Context, gene_count: usize) -> Result<Usage> {
    context.run_locuskit(&format!("simulate --shape gtex --genes {gene_count} --out cohort"))?;
    let mut command = context.create_command("run cohort/project.toml --threads 2 --out chain")?;
    let (out, mut phases) = (context.temp_path("chain"), PHASES.iter().peekable());
    let (mut previous_cpu_seconds, mut journal_bytes) = (0.0, 0);
    println!("{gene_count} genes");
    let mut end_phase = |name: &str, sample: Usage| {
        let seconds =
            sample.cpu_seconds - std::mem::replace(&mut previous_cpu_seconds, sample.cpu_seconds);
        println!("  {name:22} {seconds:7.1} s, {:5.0} MB at most so far", sample.peak_megabytes);
    };
    let usage = monitor_command(&mut command, |sample| {
        journal_bytes = journal_bytes.max(count_bytes(&out.join(".checkpoints")));
        while let Some((name, _)) = phases.next_if(|phase| out.join(phase.1).exists()) {
            end_phase(name, sample);
        }
    })?;
    for (name, _) in phases {
        end_phase(name, usage);
    }
    let [results_gb, journals_gb] =
        [count_bytes(&out), journal_bytes].map(|bytes| bytes as f64 / 1e9);
    println!(
        "  in all {:.0} CPU s ({:.0} s of wall time); {results_gb:.2} GB of results, {journals_gb:.2} GB of checkpoints",
        usage.cpu_seconds, usage.wall_seconds,
    );
    [out, context.temp_path("cohort")].iter().try_for_each(fs::remove_dir_all)?;
    Ok(usage)
}
