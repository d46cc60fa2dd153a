//! The whole chain on GEUVADIS and height, as a user runs it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use locuskit_io::output::read_records;

use crate::context::{Context, run_command};

const CBX6: &str = "ENSG00000183741.7";

/// Returns the chain's results directory. The chain runs once, however many checks call this.
pub fn run_on_geuvadis(context: &Context) -> Result<PathBuf> {
    let results = context.cache_path("geuvadis");
    if !results.join("run.json").exists() {
        let mut command = context.create_command("run @geuvadis.toml --threads 2 --out")?;
        print!("{}", run_command(command.arg(&results))?);
    }
    Ok(results)
}

pub fn check_known_colocalization(context: &Context) -> Result<()> {
    let results = run_on_geuvadis(context)?;
    for step in ["finemap", "reweight", "cafeh"] {
        let fits = read_records(&results.join(step).join("loci.tsv"))?;
        let gene_count = fits.iter().filter(|row| row["study"] == "LCL").count();
        ensure!(gene_count == 608, "{step} has {gene_count} genes; expected 608");
        // Several combinations of linked variants explain this strong eQTL.
        let has_set = fits
            .iter()
            .any(|row| row["gene"] == "SYNGR1" && row["study"] == "LCL" && row["n_sets"] != "0");
        ensure!(has_set, "{step} gives SYNGR1 no credible set");
    }
    let read_cbx6_value = |table, column| {
        let rows = read_records(&results.join(table))?;
        let row = rows.iter().find(|row| row["locus"] == CBX6);
        row.map(|row| row.number(column)).with_context(|| format!("{table} has no row for CBX6"))
    };
    let h4 = read_cbx6_value("coloc/coloc.tsv", "h4")?;
    let p_any = read_cbx6_value("cafeh/coloc.tsv", "p_any")?;
    println!("CBX6 and height: H4 = {h4}, p_any = {p_any}");
    ensure!((h4 - 0.998).abs() < 0.01 && p_any > 0.8, "expected H4 = 0.998 and p_any > 0.8");

    let rows = read_records(&results.join("coloc/signals.tsv"))?;
    let signal_count = rows.chunk_by(|a, b| a["signal"] == b["signal"]).count();
    let cbx6 = rows.iter().find(|row| row["locus"] == CBX6 && row.number("probability") > 0.8);
    let direction = &cbx6.context("CBX6 shares no signal of height")?["direction"];
    println!("Height has {signal_count} signals; the direction of CBX6 is {direction}");
    ensure!(signal_count <= 40 && direction == "-", "expected at most 40, and -");
    Ok(())
}

pub fn compare_thread_counts(context: &Context) -> Result<()> {
    let parallel = run_on_geuvadis(context)?.display().to_string();
    context.run_locuskit("run @geuvadis.toml --threads 1 --out serial")?;
    let file_count = context.ensure_identical_results(&parallel, "serial")?;
    println!("All {file_count} files are the same on one thread as on two");
    Ok(())
}
